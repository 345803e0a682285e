"""Data as users hold them: a summary, or observations in lists, arrays, columns and frames."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from ..errors import DataError


@dataclass(frozen=True)
class Summary:
    """A sample given by its size, some sums over it, and its least and greatest values.

    Each key of ``sums`` is a function of one observation, as an expression or as text. Values are numbers
    or symbols. With several variables, ``min`` and ``max`` are dicts by variable.

    >>> Summary(n=25, sums={"x": 0.6, "x^2": 29.01}).n
    25
    """

    n: Any
    sums: Mapping[Any, Any] = field(default_factory=dict)
    min: Any = None
    max: Any = None


def read_sample(data: Any, names: Sequence[str]) -> np.ndarray:
    """One sample, indexed by variable, sample and observation. An array is not copied."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        columns = [
            _numbers(column, f" of {name}") for name, column in zip(names, _columns(data, names), strict=True)
        ]
        if any(column.shape != (len(columns[0].ravel()),) for column in columns):
            raise DataError(
                f"The columns have shapes {[c.shape for c in columns]}. Give flat columns of one length."
            )
        table = np.transpose(columns) if len(columns) > 1 else columns[0]
    else:
        table = _numbers(data)
    return _by_variable(table[None], names, "one observation in each row", table.shape)


def read_samples(data: Any, names: Sequence[str]) -> np.ndarray:
    """Samples of one size, indexed in the same way."""
    table = _numbers(data)
    return _by_variable(table, names, "one sample in each row", table.shape)


def _by_variable(table: np.ndarray, names: Sequence[str], layout: str, shape: tuple[int, ...]) -> np.ndarray:
    if not table.size:
        raise DataError("There are no data. Give at least one observation.")
    if table.ndim == 2 and len(names) == 1:
        return table[None]
    if table.ndim != 3 or table.shape[2] != len(names):
        each = (
            f", each observation with its {len(names)} values ({', '.join(names)})" if len(names) > 1 else ""
        )
        raise DataError(f"The data have shape {shape}. Give {layout}{each}.")
    return table.transpose(2, 0, 1)


def _columns(frame: Any, names: Sequence[str]) -> list[Any]:
    """The columns named like the variables; failing that, all of them in order."""
    labels = list(frame if isinstance(frame, Mapping) else frame.columns)
    titles = [str(label) for label in labels]
    if all(titles.count(name) == 1 for name in names):
        return [frame[labels[titles.index(name)]] for name in names]
    if len(set(titles)) == len(titles) == len(names) and all(
        t == n or t not in names for t, n in zip(titles, names, strict=True)
    ):
        return [frame[label] for label in labels]
    raise DataError(
        f"The data have columns {', '.join(titles)}, and the model's variables are {', '.join(names)}. "
        "Select one column for each variable, or name them alike."
    )


def _numbers(data: Any, where: str = "") -> np.ndarray:
    """A real array, with nan for whatever is marked as missing."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError(
            "The rows of the data differ in length. Give each the same number of values."
        ) from None
    if not array.ndim:
        raise DataError(f"The data are {data!r}. Give a list, an array, a column, a frame or a Summary.")
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "mM":
        raise DataError(
            f"The data{where} are dates or durations. Convert them to numbers in a unit of your choice."
        )
    cells = np.asarray(data, dtype=object)
    for index, value in np.ndenumerate(cells):
        if not (
            isinstance(value, numbers.Real | Decimal | np.bool_) or getattr(value, "is_comparable", False)
        ):
            fault = "is missing" if str(value) in ("None", "<NA>") else "is not a real number"
            raise DataError(
                f"The value {value!r} at position {', '.join(map(str, index))}{where} {fault}. "
                "Correct it or remove it."
            )
    return cells.astype(float)
