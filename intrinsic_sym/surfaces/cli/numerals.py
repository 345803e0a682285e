"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Sequence

from ...errors import DataError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}
# The typographic minus and the full-width forms. NFKC would also turn 10³ into 103.
_ASCII = {ord("−"): ord("-")} | {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}
_MARKS = {"point": ".", "comma": ","}


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_PLAIN = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}


def cleaned(cell: str) -> str:
    """A cell without the invisible differences: padding, no-break spaces and look-alike characters."""
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", cell)).translate(_ASCII).strip()


def _value(cell: str, decimal: str) -> float | None:
    if cell.replace(_MARKS[decimal], "", 1).isdecimal():  # most cells, and several times quicker
        number = float(cell.replace(",", "."))
    else:
        number = float(cell.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(cell) else math.nan
    return number if math.isfinite(number) else None


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def is_word(cell: str) -> bool:
    """Whether a cell can be a heading: neither a number, a mistyped one, nor the mark of a missing one."""
    letters = sum(map(str.isalpha, cell))
    return letters > (0 if cell[:1].isalpha() else 2) and cell.lower() not in {
        *_MISSING,
        "inf",
        "-inf",
        "infinity",
    }


def read_numbers(cells: Sequence[tuple[int, str]], decimal: str | None, usual: str) -> list[float]:
    """Cells, given with their lines, under one decimal mark. The layout suggests the ``usual`` one."""
    other = "comma" if usual == "point" else "point"
    doubtful = not decimal and any(_MARKS[other] in cell for _, cell in cells)
    marks = [usual, other] if doubtful else [decimal or usual]
    readings = {mark: [_value(cell, mark) for _, cell in cells] for mark in marks}
    best = min(marks, key=lambda mark: readings[mark].count(None))
    if None in readings[best]:
        line, cell = cells[readings[best].index(None)]
        raise DataError(
            f"The value {cell!r} on line {line} {_fault(cell, best)}. Correct it or remove the line."
        )
    if doubtful and not any(None in numbers for numbers in readings.values()):
        line, cell = next((line, cell) for line, cell in cells if _MARKS[other] in cell)
        raise DataError(
            f"{cell} on line {line} may be {_value(cell, 'point'):g} or {_value(cell, 'comma'):g}. "
            "Say which with --decimal point or --decimal comma."
        )
    return [number for number in readings[best] if number is not None]


def _fault(cell: str, decimal: str) -> str:
    if cell.lower() in _MISSING:
        return "is missing"
    if _PATTERNS[decimal].fullmatch(cell):
        return "is too large"
    return f"is not a number with a decimal {decimal}" if is_number(cell) else "is not a number"
