"""The numbers in a delimited text file. What cannot be read for certain is refused, with its line."""

import csv
import io
import re
import sys
from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from ...errors import DataError, suggestion
from .numerals import cleaned, is_number, is_word, read_numbers

_DELIMITERS = "\t;|, "  # the later ones also occur inside cells
_UNSPLIT = "\x1f"  # the delimiter of a file with one column
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # given a free choice, a short file is often taken for Big5
_SAMPLE = 200  # lines enough to show the layout
_SPOILT = re.compile(r"^#[A-Z]|^\d[\d.,]*( |$)| \d[\d.,]*$")
_TOTAL = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def at(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


class Columns(NamedTuple):
    """A row of ``values`` and a line for each observation, and the rows above that were taken for a title."""

    values: np.ndarray
    titles: list[str]
    lines: list[int]
    skipped: list[Row]


def read_columns(
    path: str, variables: Sequence[str], wanted: Sequence[str] = (), decimal: str | None = None
) -> Columns:
    """A column for each variable: those wanted, those named like the variables, or all that hold numbers."""
    if wanted and len(wanted) != len(variables):
        raise DataError(f"Give one --column for each of the model's variables: {', '.join(variables)}.")
    text = _text(path)
    delimiter = _delimiter(text, len(variables) == 1, wanted, decimal)
    rows = _rows(text, delimiter)
    if len(rows) == len(variables) == 1 and not wanted:  # the sample on one line
        rows = [Row(rows[0].line, [cell]) for cell in rows[0].cells]
    numeric = _numeric_places(rows)
    header, body = _header_and_body(rows, numeric, wanted)
    _check_layout(header, body, delimiter)
    titles = _titles(header, body)
    places = [_place(name, titles) for name in wanted] or _unnamed_places(variables, titles, numeric)
    cells = [(row.line, row.at(place)) for row in body for place in places]
    numbers = read_numbers(cells, decimal, usual="comma" if delimiter == ";" else "point")
    skipped = [row for row in rows[: len(rows) - len(body)] if row is not header]
    values = np.reshape(numbers, (len(body), -1))
    return Columns(values, [titles[i] for i in places], [row.line for row in body], skipped)


def _text(path: str) -> str:
    raw = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    found = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None:
        raise DataError(f"{path} is not text in a usual encoding. Save it as CSV UTF-8.")
    return str(found)


def _rows(text: str, delimiter: str, trial: bool = False) -> list[Row]:
    """The rows that hold something. A ``trial`` of a delimiter reads the top alone, and forgives quotes."""
    stream = islice(io.StringIO(text, newline=None), _SAMPLE if trial else None)
    lines = ["\n" if line.startswith("# ") else line.strip(" \n") + "\n" for line in stream]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=not trial)
    rows, start, clean = [], 1, str.strip if text.isascii() else cleaned
    try:
        for cells in reader:
            if reader.line_num > start and not trial and _holds_a_row(cells, delimiter):
                raise DataError(f"A quote on line {start} runs on over the next row. Close it or remove it.")
            cells = [*map(clean, cells)]
            if any(cells) or lines[start - 1] == '""\n':  # how a lone missing value is written
                rows.append(Row(start, cells))
            start = reader.line_num + 1
    except csv.Error:
        raise DataError(f"Line {start} has a quote that does not enclose a whole cell. Mend it.") from None
    return rows


def _holds_a_row(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines has swallowed data, as it does between two ditto marks."""
    later = [line.split(delimiter) for cell in cells for line in cell.splitlines()[1:]]
    return any(len(parts) >= len(cells) and any(map(is_number, parts)) for parts in later)


def _delimiter(text: str, single: bool, wanted: Sequence[str], decimal: str | None) -> str:
    """The first mark that splits most lines with a digit in them, unless it is a part of the numbers."""
    for mark in _DELIMITERS:
        rows = _rows(text, mark, trial=True)
        whole = [row for row in rows if re.search(r"\d", "".join(row.cells))]
        split = [row for row in rows if len(row.cells) > 1 and any(map(is_number, row.cells))]
        if 2 * len(split) > len(whole) and not (single and _is_one_column(rows, mark, wanted, decimal)):
            return mark
    return _UNSPLIT


def _is_one_column(rows: list[Row], mark: str, wanted: Sequence[str], decimal: str | None) -> bool:
    """Whether lines such as ``3,5`` or ``1 200`` are single numbers."""
    words = [row for row in rows if any(map(is_word, row.cells))]
    lines = [(row.line, mark.join(row.cells)) for row in rows if not words or row.line > words[-1].line]
    if not lines or not all(is_number(text) for _, text in lines):
        return False
    if words:
        return len(words[-1].cells) == 1
    if decimal == "comma" or not all(mark in text for _, text in lines):
        return True
    if wanted or decimal:
        return not wanted
    raise DataError(
        f"Line {lines[0][0]}, {lines[0][1]!r}, may be one number or several, and no header tells which. "
        "For one number give --decimal comma or --decimal point; for the first of several, --column 1."
    )


def _numeric_places(rows: list[Row]) -> list[int]:
    filled = [row for row in rows[:_SAMPLE] if any(map(is_number, row.cells))]
    if not filled:
        raise DataError(
            "The file holds no column of numbers. Give plain numbers, without units, one row each."
        )
    places = range(max(len(row.cells) for row in filled))
    return [i for i in places if 2 * sum(is_number(row.at(i)) for row in filled) >= len(filled)]


def _header_and_body(
    rows: list[Row], numeric: list[int], wanted: Sequence[str]
) -> tuple[Row | None, list[Row]]:
    """The header is the row with a wanted name, or else the last row with words above the numbers."""
    top = rows[:_SAMPLE]
    names = {_key(name) for name in wanted if not _is_position(name, max(len(row.cells) for row in top))}
    worded = [any(is_word(row.at(i)) for i in numeric) for row in top]
    first = next((i for i, row in enumerate(top) if not worded[i] and any(map(is_number, row.cells))), 0)
    named = [i for i, row in enumerate(top) if not names.isdisjoint(map(_key, row.cells))]
    headers = [i for i in range(first) if worded[i]]
    # Below another heading, "about 3" or "#DIV/0!" is more likely a spoilt value, and must not be lost.
    plain = [i for i in headers if not any(_SPOILT.search(top[i].at(place)) for place in numeric)]
    if found := [i for i in named if i < first] or named[:1] or plain or headers:
        return rows[found[-1]], rows[found[-1] + 1 :]
    titles = takewhile(lambda row: len(row.cells) == 1 and is_word(row.cells[0]), top)
    return None, rows[len(list(titles)) :]


def _check_layout(header: Row | None, body: list[Row], delimiter: str) -> None:
    if not body:
        raise DataError("The file has no rows below its header. Give at least one observation.")
    model_row = header or body[0]
    width = len(model_row.cells)
    for row in body:
        # A spreadsheet may leave off empty cells at the end; between spaces, any of them could be the gap.
        if any(row.cells[width:]) or (delimiter == " " and len(row.cells) < width):
            raise DataError(
                f"Line {row.line} has {len(row.cells)} cells, and line {model_row.line} has {width}. "
                "Give each row the same columns, and put quotes around a cell that holds the separator."
            )
        if _TOTAL.fullmatch(label := next(filter(None, row.cells), "")):
            raise DataError(f"Line {row.line} is a {label!r} row, not an observation. Remove it.")


def _titles(header: Row | None, body: list[Row]) -> list[str]:
    cells = header.cells if header else [""] * len(body[0].cells)
    return [cell or str(i + 1) for i, cell in enumerate(cells)]


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", cleaned(name)).casefold()


def _is_position(name: str, width: int) -> bool:
    """A greater number, such as a year, is a heading."""
    return name in map(str, range(1, width + 1))


def _place(name: str, titles: list[str]) -> int:
    if _is_position(name, len(titles)):
        return int(name) - 1
    places = [i for i, title in enumerate(titles) if title == name]
    places = places or [i for i, title in enumerate(titles) if _key(title) == _key(name)]
    if len(places) > 1:
        raise DataError(
            f"Several columns are called {name}. Give a position, such as --column {places[0] + 1}."
        )
    if not places:
        raise DataError(
            f"There is no column {name}: the file has {', '.join(titles)}.{suggestion(name, titles)}"
        )
    return places[0]


def _unnamed_places(variables: Sequence[str], titles: list[str], numeric: list[int]) -> list[int]:
    named = [_key(name) in map(_key, titles) for name in variables]
    if all(named):
        return [_place(name, titles) for name in variables]
    if len(numeric) != len(variables) or any(named):
        raise DataError(
            f"The columns with numbers are: {', '.join(titles[i] for i in numeric if i < len(titles))}. "
            f"Choose with --column, once for each of the model's variables: {', '.join(variables)}."
        )
    return numeric
