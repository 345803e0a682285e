"""A hunt, in floating point, for a small region in which a switch takes a sign that no sample has shown."""

import time
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy as sp

from ...algebra.domain import Domain
from ...numeric.compile import compile_fast
from ...numeric.points import Kind, draw
from .verdict import Point

_SAMPLES = 8192
_DESCENTS = 3  # from the lowest samples of each kind
_STEPS = 150  # for each coordinate
_SECONDS = 0.6  # of processor time, which only a gap with slow special functions uses up
_KINDS: tuple[Kind, ...] = ("ordinary", "wide")


def lowest_points(gap: sp.Expr, domain: Domain) -> Iterator[Point]:
    """Where the gap seems lowest. These are only guesses, to be read exactly."""
    for values in _Hunt(gap, domain).guesses():
        for largest in (10**3, 10**12):
            rounded = (Fraction(value).limit_denominator(largest) or Fraction(value) for value in values)
            yield Point(zip(domain, map(sp.Rational, rounded), strict=True))


class _Hunt:
    def __init__(self, gap: sp.Expr, domain: Domain) -> None:
        ends = [(x, end, side) for x, span in domain.items() for end, side in ((span.lo, 1), (span.hi, -1))]
        margins = [
            side * (x - end) + sp.S.Half * int(domain[x].integer)
            for x, end, side in ends
            if not end.is_infinite
        ]
        self.domain, self.function = domain, compile_fast(list(domain), [gap, *margins])
        self.end = time.thread_time() + _SECONDS
        self.whole = np.array([span.integer for span in domain.values()])

    def height(self, values: np.ndarray) -> np.ndarray:
        if time.thread_time() > self.end:
            return np.full(values.shape[1:], np.inf)
        value, *margins = self.function(*values)
        return np.where(np.isfinite(value) & np.all(np.greater(margins, 0), axis=0), value, np.inf)

    @np.errstate(all="ignore")
    def guesses(self) -> list[np.ndarray]:
        ordinary, wide = (np.array(list(draw(self.domain, [kind] * _SAMPLES).values())) for kind in _KINDS)
        wider = wide * 10 ** np.random.default_rng(0).uniform(-2, 3, wide.shape)
        found = []
        for samples in (ordinary, wide, np.where(self.whole[:, None], np.round(wider), wider)):
            heights = np.concatenate([self.height(batch) for batch in np.array_split(samples, 16, axis=1)])
            for start in samples.T[np.argsort(heights)[:_DESCENTS]]:
                relaxed = self.descend(start, np.ones_like(self.whole))
                rounded = np.where(self.whole, np.round(relaxed), relaxed)
                found += [start, self.descend(rounded, ~self.whole) if self.whole.any() else relaxed]
        return [values for values in found if np.isfinite(values).all()]

    def descend(self, start: np.ndarray, free: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize

        def moved(values: np.ndarray) -> np.ndarray:
            point = start.copy()
            point[free] = values
            return point

        if not free.any():
            return start
        options = {"maxfev": _STEPS * free.sum(), "xatol": 1e-10, "fatol": np.inf}
        found = minimize(
            lambda v: float(self.height(moved(v))), start[free], method="Nelder-Mead", options=options
        )
        return moved(found.x)  # a guess, whether or not it has converged
