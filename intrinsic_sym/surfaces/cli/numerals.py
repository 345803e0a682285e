"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Sequence

from ...errors import DataError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "inf", "-inf"}


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_PLAIN = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}


def cleaned(cell: str) -> str:
    """A cell without the invisible differences: padding, no-break spaces and the typographic minus."""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    return text.strip()


def value(cell: str, decimal: str) -> float | None:
    number = float(cell.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(cell) else math.nan
    return number if math.isfinite(number) else None


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def is_word(cell: str) -> bool:
    """Whether a cell can be a heading: neither a number, a mistyped one, nor the mark of a missing one."""
    letters = sum(map(str.isalpha, cell))
    return letters > (0 if cell[:1].isalpha() else 2) and cell.lower() not in _MISSING


def read_numbers(cells: Sequence[tuple[int, str]], decimal: str | None, usual: str) -> list[float]:
    """Cells, given with their lines, under one decimal mark. ``usual`` is the mark that the layout suggests."""
    readings = {
        mark: [value(cell, mark) for _, cell in cells] for mark in ([decimal] if decimal else _PATTERNS)
    }
    best = min(readings, key=lambda mark: (readings[mark].count(None), mark != usual))
    for (line, cell), number in zip(cells, readings[best], strict=True):
        if number is None:
            fault = (
                "is missing"
                if cell.lower() in _MISSING
                else f"is not a number{f' with a decimal {best}' * is_number(cell)}"
            )
            raise DataError(f"The value {cell!r} on line {line} {fault}. Correct it or remove the line.")
    if not decimal and not any(None in numbers for numbers in readings.values()):
        for (line, cell), point, comma in zip(cells, readings["point"], readings["comma"], strict=True):
            if point != comma and {"point": ",", "comma": "."}[usual] in cell:
                raise DataError(
                    f"{cell} on line {line} may be {point:g} or {comma:g}. Say which with --decimal point or --decimal comma."
                )
    return [number for number in readings[best] if number is not None]
