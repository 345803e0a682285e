"""What inference hands back. Each result names its prior, prints as text and HTML, and pickles."""

import html
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from ..errors import ModelError
from .arguments import real_array


def _shown(value: Any, digits: int = 6) -> str:
    return "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def prior_notes(prior: sp.Expr, remark: str) -> list[str]:
    return [f"Prior: {prior}", *filter(None, [remark])]


def _plain(value: Any) -> Any:
    """A number or text that JSON can hold."""
    return (
        value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else str(value)
    )


def _to_error(value: Any, error: float, width: float = math.inf) -> str:
    """A value with no more digits than its error allows: ten at most, unless a narrow interval needs more."""
    if not (isinstance(value, float) and value and math.isfinite(value) and error > 0):
        return _shown(value, 10)
    resolution = max(error, min(2e-10 * abs(value), 1e-4 * width))
    return _shown(value, max(2, int(math.log10(abs(value)) - math.log10(resolution)) + 1))


class Approximate(float):
    """A number with fewer than five sure digits. It prints with ``error``, a bound on its error.

    >>> Approximate(19.97612, 0.0831)
    19.976 +/- 0.083
    """

    error: float

    def __new__(cls, value: float, error: float) -> "Approximate":
        digits = 1 - math.floor(math.log10(error))
        found = super().__new__(cls, round(value, digits))
        found.error = round(error, digits)
        return found

    def __reduce__(self) -> tuple:
        return Approximate, (float(self), self.error)

    def __repr__(self) -> str:
        return f"{float(self)} +/- {self.error}"


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of named values. ``pandas.DataFrame(table.rows)`` makes a frame of it.

    >>> Table("Counts", ({"name": "a", "value": 0.25},))
    Counts
    name  value
    a     0.25
    """

    title: str
    rows: Sequence[Mapping[str, Any]]
    notes: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def column(self, name: str) -> np.ndarray:
        return np.array([row[name] for row in self.rows])

    def _cells(self) -> list[list[str]]:
        return [self.columns, *([_shown(row.get(name)) for name in self.columns] for row in self.rows)]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
        return "\n".join([self.title, *lines, *self.notes])

    def _repr_html_(self) -> str:
        head, *body = self._cells()
        rows = [("th", head), *(("td", row) for row in body)]
        lines = (
            "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for tag, row in rows
        )
        notes = "".join(f"<div>{html.escape(note)}</div>" for note in self.notes)
        return f"<table><caption>{html.escape(self.title)}</caption>{''.join(lines)}</table>{notes}"


class _Shown:
    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(_Shown, Mapping):
    """The action with the least expected intrinsic discrepancy, indexed by parameter name.

    ``errors`` bounds the numerical error of each value, and ``error`` is the largest of those.
    """

    action: Mapping[str, Any]
    expected_loss: Any
    errors: Mapping[str, float]
    prior: sp.Expr
    remark: str  # on the prior, if it is not the usual default

    @property
    def error(self) -> float:
        return max(self.errors.values())

    def __getitem__(self, name: str | sp.Symbol) -> Any:
        return self.action[getattr(name, "name", name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.action)

    def __len__(self) -> int:
        return len(self.action)

    def to_dict(self) -> dict[str, Any]:
        return {
            "estimate": {name: _plain(value) for name, value in self.items()},
            "errors": dict(self.errors),
            "expected_loss": _plain(self.expected_loss),
            "prior": str(self.prior),
        }

    def _table(self) -> Table:
        rows = [
            {"parameter": name, "estimate": _to_error(value, self.errors[name])}
            for name, value in self.items()
        ]
        return Table(
            "Intrinsic estimate",
            rows,
            [f"Expected loss: {_shown(self.expected_loss)}", *prior_notes(self.prior, self.remark)],
        )


@dataclass(frozen=True, repr=False, eq=False)
class Region(_Shown):
    """The values in the posterior's support whose expected loss is at most ``threshold``.

    ``probability`` exceeds ``level`` only for an integer parameter. ``error`` bounds the error of the
    ends for one parameter, and estimates that of the probability for several.
    """

    names: tuple[str, ...]
    level: float
    probability: float
    threshold: float
    error: float
    prior: sp.Expr
    remark: str  # on the prior, if it is not the usual default
    _pieces: list
    _contains: Callable[[Mapping[str, Any], float], Any]

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """The pieces of a region for one parameter, from left to right. Integer ends are included."""
        if len(self.names) != 1:
            raise ModelError(
                f"A region for {', '.join(self.names)} has no intervals. "
                "Use .contains, or name one parameter."
            )
        return self._pieces

    @property
    def contour(self) -> list[np.ndarray]:
        """The edge of a region for two real parameters: curves with a column for each of ``names``."""
        if len(self.names) != 2 or not self._pieces:
            raise ModelError(
                "Only a region for two real parameters has a contour. Use .intervals or .contains."
            )
        return self._pieces

    def contains(self, /, **point: Any) -> Any:
        """Whether a point lies in the region. Arrays broadcast."""
        if sorted(point) != sorted(self.names):
            raise ModelError(f"Give one value for each of {', '.join(self.names)}, by name.")
        if len(self.names) > 1:
            return self._contains(point, self.threshold)
        value = real_array(self.names[0], point[self.names[0]])
        found = np.any([(lo <= value) & (value <= hi) for lo, hi in self._pieces], axis=0)
        return found if found.ndim else bool(found)

    def to_dict(self) -> dict[str, Any]:
        numbers = {
            name: _plain(getattr(self, name)) for name in ("level", "probability", "threshold", "error")
        }
        pieces = (
            {"intervals": [list(map(_plain, pair)) for pair in self._pieces]}
            if len(self.names) == 1
            else {"contour": [c.tolist() for c in self._pieces]}
        )
        return {"names": list(self.names), **pieces, **numbers, "prior": str(self.prior)}

    def _table(self) -> Table:
        pairs = self._pieces if len(self.names) == 1 else []
        spans = [(self.names[0], lo, hi, self.error) for lo, hi in pairs]
        if len(self.names) == 2 and self._pieces:
            sides = zip(self.names, np.vstack(self._pieces).T, strict=True)
            spans = [(name, side.min(), side.max(), np.ptp(side) / 500) for name, side in sides]
        rows = [
            {"parameter": name, "from": _to_error(lo, error, hi - lo), "to": _to_error(hi, error, hi - lo)}
            for name, lo, hi, error in spans
        ]
        notes = [
            f"Expected loss at most {self.threshold:.4g}, with probability {self.probability:.4g}",
            *prior_notes(self.prior, self.remark),
        ]
        return Table(
            f"{100 * self.level:g}% intrinsic region",
            rows or [{"parameter": name} for name in self.names],
            notes,
        )


@dataclass(frozen=True, repr=False)
class Test(_Shown):
    """The Bayesian reference criterion: the expected log likelihood ratio against the null."""

    __test__ = False  # not a test for pytest to collect
    THRESHOLDS: ClassVar = (math.log(10), math.log(100), math.log(1000))
    _WORDS: ClassVar = ("no evidence", "mild evidence", "strong evidence", "decisive evidence")

    null: str
    expected_loss: Any
    error: float
    prior: sp.Expr
    remark: str  # on the prior, if it is not the usual default

    @property
    def evidence(self) -> str:
        """The expected loss in words: mild from log 10, strong from log 100, decisive from log 1000."""
        if not isinstance(self.expected_loss, float):
            return "depends on the symbols"
        return f"{self._WORDS[sum(self.expected_loss >= bar for bar in self.THRESHOLDS)]} against the null"

    def to_dict(self) -> dict[str, Any]:
        loss = _plain(self.expected_loss)
        return {
            "null": self.null,
            "expected_loss": loss,
            "error": _plain(self.error),
            "evidence": self.evidence,
            "prior": str(self.prior),
        }

    def _table(self) -> Table:
        row = {"null": self.null, "expected loss": self.expected_loss, "reading": self.evidence}
        return Table("Bayesian reference criterion", [row], [*prior_notes(self.prior, self.remark)])
