"""The numbers in a delimited text file. What cannot be read for certain is refused, with its line."""

import csv
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from ...algebra.grammar import suggestion
from ...errors import DataError
from .numerals import cleaned, is_number, is_word, read_numbers

_DELIMITERS = "\t;|, "  # the later ones also occur inside cells
_UNSPLIT = "\x1f"  # the delimiter of a file with one column
_SAMPLE = 200  # lines enough to show the layout
_TOTAL = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def at(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


class Columns(NamedTuple):
    """A row of ``values`` for each observation, with the file's line for each and its title for each column."""

    values: np.ndarray
    titles: list[str]
    lines: list[int]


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
    return Columns(
        np.reshape(numbers, (len(body), -1)), [titles[i] for i in places], [row.line for row in body]
    )


def _text(path: str) -> str:
    raw = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    found = charset_normalizer.from_bytes(raw).best()
    if found is None or "\0" in str(found):
        raise DataError(f"{path} is not a text file. Save it from the spreadsheet as CSV.")
    return str(found)


def _rows(text: str, delimiter: str, limit: int | None = None) -> list[Row]:
    """The rows that hold something. A lone ``""`` does: it is how a missing value is written in one column."""
    lines = [line.strip(" \n") + "\n" for line in io.StringIO(text, newline=None).readlines()[:limit]]
    lines = ["\n" if line.startswith("# ") else line for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [*map(cleaned, cells)]) for cells in reader]
    except csv.Error as error:
        raise DataError(
            f"Line {reader.line_num} cannot be read: {error}. Look for an unclosed quote."
        ) from None
    return [row for row in rows if any(row.cells) or lines[row.line - 1] == '""\n']


def _delimiter(text: str, single: bool, wanted: Sequence[str], decimal: str | None) -> str:
    """The first mark that splits most lines with a digit in them, unless it is a part of the numbers."""
    whole = [row for row in _rows(text, _UNSPLIT, _SAMPLE) if re.search(r"\d", row.cells[0])]
    for mark in _DELIMITERS:
        rows = _rows(text, mark, _SAMPLE)
        split = [row for row in rows if len(row.cells) > 1 and any(map(is_number, row.cells))]
        if 2 * len(split) > len(whole) and not (single and _is_one_column(rows, mark, wanted, decimal)):
            return mark
    return _UNSPLIT


def _is_one_column(rows: list[Row], mark: str, wanted: Sequence[str], decimal: str | None) -> bool:
    """Whether lines such as ``3,5`` or ``1 200`` are single numbers."""
    words = [row for row in rows if any(map(is_word, row.cells))]
    lines = [(row.line, mark.join(row.cells)) for row in rows if not words or row.line > words[-1].line]
    if not lines or not all(is_number(text) for _, text in lines) or any(map(str.isdecimal, wanted)):
        return False
    if words and len(words[-1].cells) > 1:
        return False
    if words or decimal or not all(mark in text for _, text in lines):
        return True
    raise DataError(
        f"Line {lines[0][0]}, {lines[0][1]!r}, may be one number or several, and no header tells which. For one "
        "number give --decimal comma or --decimal point; for the first of several, --column 1."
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
    names = {_key(name) for name in wanted if not name.isdecimal()}
    worded = [any(is_word(row.at(i)) for i in numeric) for row in rows[:_SAMPLE]]
    first = next((i for i, words in enumerate(worded) if not words and any(map(is_number, rows[i].cells))), 0)
    headers = [i for i in range(first) if worded[i]]
    named = [i for i, row in enumerate(rows[:_SAMPLE]) if not names.isdisjoint(map(_key, row.cells))]
    if found := [i for i in named if i < first] or named[:1] or headers:
        return rows[found[-1]], rows[found[-1] + 1 :]
    titles = [i for i in range(first) if len(rows[i].cells) == 1 and is_word(rows[i].cells[0])]
    return None, [row for i, row in enumerate(rows) if i not in titles]


def _check_layout(header: Row | None, body: list[Row], delimiter: str) -> None:
    if not body:
        raise DataError("The file has no rows below its header. Give at least one observation.")
    model_row = header or body[0]
    width = len(model_row.cells)
    for row in body:
        # A spreadsheet may leave off empty cells at the end; between spaces, any of them could be the gap.
        if any(row.cells[width:]) or (delimiter == " " and len(row.cells) < width):
            raise DataError(
                f"Line {row.line} has {len(row.cells)} cells, and line {model_row.line} has {width}. Give each "
                "row the same columns, and put quotes around a cell that holds the separator."
            )
    labelled = [row for row in body if _TOTAL.fullmatch(row.cells[0])]
    if labelled:
        raise DataError(
            f"Line {labelled[0].line} is a {labelled[0].cells[0]!r} row, not an observation. Remove it."
        )


def _titles(header: Row | None, body: list[Row]) -> list[str]:
    cells = header.cells if header else [""] * len(body[0].cells)
    return [cell or str(i + 1) for i, cell in enumerate(cells)]


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", cleaned(name)).casefold()


def _place(name: str, titles: list[str]) -> int:
    if name.isdecimal() and 1 <= int(name) <= len(titles):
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
            f"The file has numbers in column {', '.join(titles[i] for i in numeric if i < len(titles))}. Choose "
            f"with --column, once for each of the model's variables: {', '.join(variables)}."
        )
    return numeric
