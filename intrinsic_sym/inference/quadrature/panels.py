"""Adaptive Gauss quadrature of many integrals at once, cut where their integrands have kinks.

SciPy's rules take one integral at a time or cannot cut, and an estimate needs both: each slice of a
posterior is a row here, and each round of refinement is one vectorised call for all the rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre

Array = np.ndarray
# From each panel's row and its nodes: the integrands, and smooth functions whose zeros are their kinks.
Integrands = Callable[[Array, Array], tuple[Array, Array | None]]

FIRST = np.zeros(1, int)  # the row index where there is only one row
_ROUNDS = 50
_SPLITS = 96  # a row that wants more splits in one round is chasing rounding noise
_MANY = 200  # points, from which a recurrence is quicker than cosines
_TINY = 1e-300


class Rule:
    """A Gauss-Legendre rule on (0, 1), the relative error to aim for, and how many nats of tail to keep."""

    def __init__(self, size: int, tolerance: float, depth: float):
        x, weights = legendre.leggauss(size)
        self.tolerance, self.depth = tolerance, depth
        self.nodes, self.weights = (x + 1) / 2, weights / 2
        to_legendre = np.linalg.inv(legendre.legvander(x, size - 1)).T
        self.to_chebyshev = np.linalg.inv(chebyshev.chebvander(x, size - 1)).T
        self.to_integral = chebyshev.chebint(self.to_chebyshev, lbnd=-1, scl=0.5, axis=1)
        # The integral, and the two last coefficients, which bound its error.
        self.readings = np.column_stack([self.weights, to_legendre[:, -2:]])
        self.grid = np.linspace(-1, 1, 49)
        self.to_grid = self.to_chebyshev @ chebyshev.chebvander(self.grid, size - 1).T


class Panels(NamedTuple):
    row: Array
    lo: Array
    hi: Array

    @classmethod
    def between(cls, edges: Array) -> "Panels":
        """The panels between the sorted edges of each row. A repeated edge is padding."""
        lo, hi = edges[:, :-1], edges[:, 1:]
        wide = hi > lo
        return cls(wide.nonzero()[0], lo[wide], hi[wide])

    def nodes(self, rule: Rule) -> Array:
        return self.lo[:, None] + (self.hi - self.lo)[:, None] * rule.nodes


class Integrals(NamedTuple):
    """Arrays indexed by integrand and row. ``rim`` is what the outermost nodes suggest lies beyond them."""

    values: Array
    errors: Array
    rim: Array
    pieces: list[tuple[Panels, Array, Array]]  # each round's panels, samples, and which of them were kept


def integrate(
    f: Integrands, panels: Panels, rule: Rule, tolerance: Array, unit: Array, steering: int | None = None
) -> Integrals:
    """Integrate to a relative ``tolerance`` per row, judged on the first ``steering`` integrands.

    Where an integrand is nan, its neighbouring values times the row's ``unit`` of length count as error.
    """
    rows = len(tolerance)
    pieces: list[tuple[Panels, Array, Array]] = []
    for remaining in reversed(range(_ROUNDS)):
        samples, switches = f(panels.row, panels.nodes(rule))
        sums, errors, doubt = _read(samples, panels, rule, unit)
        sizes = abs(sums[:steering])
        if not pieces:
            allowed = tolerance * _by_row(sizes, panels.row, rows) + _TINY
            rim, totals = _rim(samples, panels, rows), np.zeros(1)
        limit = allowed[:, panels.row]
        rough = (errors[:steering] > limit).any(axis=0)
        cuts = _crossings(switches, (limit / (sizes + _TINY)).min(axis=0), rule)
        again = rough if cuts is None else rough | (cuts > 0)
        if more := bool(remaining and again.any()):
            again &= (np.bincount(panels.row, again, rows) <= _SPLITS)[panels.row]
            more = bool(again.any())
        kept = ~again if more else np.ones(len(again), bool)
        pieces.append((panels, samples, kept))
        found = np.concatenate([sums, errors + doubt])
        totals = totals + _by_row(np.where(kept, found, 0) if more else found, panels.row, rows)
        if not more:
            break
        panels = _split(panels, again, cuts)
    return Integrals(totals[: len(sums)], totals[len(sums) :], rim, pieces)


def _read(samples: Array, panels: Panels, rule: Rule, unit: Array) -> tuple[Array, Array, Array | float]:
    """Each panel's integral, its error, and the doubt that unknown samples leave. Zeroes those samples."""
    width = panels.hi - panels.lo
    read, doubt = samples @ rule.readings, 0.0
    if not np.isfinite(read.sum()):
        unknown, infinite = np.isnan(samples).any(axis=-1), np.isinf(samples).any(axis=-1)
        samples[~np.isfinite(samples)] = 0
        read = samples @ rule.readings
        doubt = unknown * abs(samples).max(axis=-1) * unit[panels.row]
        read[infinite] = np.inf, 0, 0
    return read[..., 0] * width, (abs(read[..., 1]) + abs(read[..., 2])) * width, doubt


def _by_row(values: Array, row: Array, rows: int) -> Array:
    if rows == 1:
        return values.sum(axis=1, keepdims=True)
    cells = row + np.arange(0, len(values) * rows, rows)[:, None]
    return np.bincount(cells.ravel(), values.ravel(), len(values) * rows).reshape(-1, rows)


def _rim(samples: Array, panels: Panels, rows: int) -> Array:
    first, last = np.ones((2, len(panels.row)), bool)
    first[1:] = last[:-1] = panels.row[1:] != panels.row[:-1]
    ends = abs(samples[..., 0]) * first + abs(samples[..., -1]) * last
    return _by_row(ends * (panels.hi - panels.lo), panels.row, rows)


def _crossings(switches: Array | None, slack: Array, rule: Rule) -> Array | None:
    """For each panel, the fraction of its width at which some switch changes sign, or 0."""
    if switches is None:
        return None
    fine = switches @ rule.to_grid
    top, depth = fine.max(axis=-1), -fine.min(axis=-1)
    noise = 4 * abs(switches @ rule.readings[:, 1:]).sum(axis=-1) + slack * (top + depth)
    which, panel = (np.minimum(top, depth) > noise).nonzero()
    if not len(panel):
        return None
    fine, each = fine[which, panel], np.arange(len(panel))
    clear = np.sign(fine) * (abs(fine) > noise[which, panel, None])
    fine = fine * clear[each, (clear != 0).argmax(axis=1), None]  # now it starts clearly positive
    after = ((fine < 0) & (np.cumsum(clear != 0, axis=1) > 0)).argmax(axis=1)
    cuts = np.zeros(len(slack))
    cuts[panel] = (
        _zero(switches[which, panel] @ rule.to_chebyshev, rule.grid[after - 1], rule.grid[after]) + 1
    ) / 2
    return cuts


def series_at(series: Array, x: Array) -> Array:
    """Each Chebyshev series, along the last axis, at its own point."""
    if x.size > _MANY:
        return chebyshev.chebval(x, np.moveaxis(series, -1, 0), tensor=False)
    return np.vecdot(np.cos(np.arccos(x)[..., None] * np.arange(series.shape[-1])), series)


def _zero(series: Array, lo: Array, hi: Array) -> Array:
    """The zero of each Chebyshev series in a narrow bracket, by secants."""
    old, x, before = lo, hi, series_at(series, lo)
    for _ in range(4):
        now = series_at(series, x)
        step = now * (x - old) / (now - before + _TINY)
        old, before, x = x, now, np.fmin(np.fmax(x - step, lo), hi)
    return x


def _split(panels: Panels, again: Array, cuts: Array | None) -> Panels:
    row, lo, hi = (part[again] for part in panels)
    middle = lo + (hi - lo) * (0.5 if cuts is None else np.where(cuts > 0, cuts, 0.5)[again])
    return Panels(np.concatenate([row, row]), np.concatenate([lo, middle]), np.concatenate([middle, hi]))


def settled(integrals: Integrals) -> tuple[Panels, Array]:
    """The panels that were kept, sorted by row and place, with the samples of the first integrand."""
    if len(integrals.pieces) == 1:
        panels, samples, _ = integrals.pieces[0]
        return panels, samples[0]
    kept = [
        (*(part[keep] for part in panels), samples[0, keep]) for panels, samples, keep in integrals.pieces
    ]
    row, lo, hi, samples = map(np.concatenate, zip(*kept, strict=True))
    order = np.lexsort((lo, row))
    return Panels(row[order], lo[order], hi[order]), samples[order]
