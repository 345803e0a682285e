"""Formulas that hold smooth integrals, at many points at once.

On an unbounded scale the trapezoid rule converges geometrically, so a few dozen nodes do the work of an
adaptive rule's hundreds. The adaptive rule takes the points where they do not, and checks a few others.
"""

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.ranges import Range
from ...algebra.trees import BINDERS, holds, nodes, substitute, symbols_in
from ...numeric.compile import compile_fast
from ...numeric.quadrature import SLIGHT
from .bounds import unbounded
from .panels import Array

_FEW = 48  # points, below which the adaptive rule is as quick
_CHECKS = 5
_BLOCK = 2048
_KINKED = (sp.Piecewise, sp.Abs, sp.Min, sp.Max, sp.sign, sp.Heaviside)


def _readings(size: int) -> Array:
    """Signs for the sum, for the error of twice the step, and for that of three times in two phases."""
    turns = 2 * np.pi * np.arange(size)
    return np.transpose([np.ones(size), np.cos(turns / 2), np.cos(turns / 3), np.sin(turns / 3)])


_RULES = [_readings(size) for size in (60, 72, 168)]
_FIRST_PLACE = np.array([[0.0], [2.0], [-45.0], [45.0]])


def _nodes(size: int, place: Array) -> tuple[Array, Array]:
    """Nodes and weights at ``centre + scale * sinh(t)`` for even steps in t, from ``lo`` to ``hi``."""
    centre, scale, lo, hi = place[..., None]
    start, end = np.arcsinh((lo - centre) / scale), np.arcsinh((hi - centre) / scale)
    step = (end - start) / (size - 1)
    t = start + step * np.arange(size)
    return centre + scale * np.sinh(t), scale * step * np.cosh(t)


def _better_place(w: Array, shares: Array, place: Array) -> Array:
    """The centre, scale and ends that suit integrands with these shares of their mass at the nodes."""
    w, each = np.broadcast_to(w, shares.shape), np.arange(len(shares))
    centre = np.vecdot(shares, w)
    scale = np.maximum(2 * np.vecdot(shares, abs(w - centre[:, None])), place[1] / 20)
    ends = []
    for side in (slice(None), slice(None, None, -1)):
        empty = (shares[:, side] > 1e-12).argmax(axis=1)
        end = w[:, side][each, np.maximum(empty - 1, 0)]
        ends.append(np.where(empty > 0, end, 2 * end - w[:, side][:, -1]))
    return np.where(np.isfinite(scale), [centre, scale, *ends], place)


class _Integrals:
    """Integrals over one range, on the same nodes."""

    def __init__(self, symbols: Sequence[sp.Symbol], integrals: Sequence[sp.Integral]):
        w = sp.Dummy("w", real=True)
        x = unbounded(Range(*integrals[0].limits[0][1:]), w, w)[0]
        stretch = abs(sp.factor(derivative(x, w)))
        self.integrands = compile_fast(
            [*symbols, w], [substitute(i.function, {i.variables[0]: x}) * stretch for i in integrals]
        )

    def __call__(self, points: Array, typical: Array) -> Array:
        """A row for each integral, with nan where it did not settle. ``typical`` points place the nodes."""
        place = _FIRST_PLACE
        for _ in range(2):
            place = self._apply(_RULES[1], typical, place)[1]
        centre, scale, lo, hi = place
        place = np.array([[np.median(centre)], [np.median(scale)], [lo.min()], [hi.max()]])
        blocks = np.array_split(points, -(-points.shape[1] // _BLOCK), axis=1)
        return np.hstack([self._settled(block, place) for block in blocks])

    def _settled(self, points: Array, place: Array) -> Array:
        values, place = self._apply(_RULES[0], points, place)
        for rule in _RULES[1:]:
            if (again := np.isnan(values[0])).any():
                values[:, again], place[:, again] = self._apply(rule, points[:, again], place[:, again])
        return values

    def _apply(self, rule: Array, points: Array, place: Array) -> tuple[Array, Array]:
        """The integrals, and a better place for each point's nodes."""
        w, weights = _nodes(len(rule), place)
        terms = np.array(self.integrands(*points[..., None], w)) * weights
        unknown = ~np.isfinite(terms).all(axis=0)
        terms[:, unknown] = 0
        rim = np.ones_like(unknown)
        rim[:, 1:-1] = unknown[:, 2:] | unknown[:, :-2]
        sizes = abs(terms)
        masses = sizes.sum(axis=-1) + 1e-300
        masses += SLIGHT * masses[0]  # a slope may all but vanish
        shares = np.einsum("kij,ki->ij", sizes, 1 / masses)
        values, *errors = np.moveaxis(terms @ rule, -1, 0)
        smooth = (abs(errors[0]) < 1e-5 * masses) & (np.hypot(*errors[1:]) < 1e-3 * masses)
        settled = (smooth & (masses > 1e-250)).all(axis=0) & (np.vecdot(shares, rim) < 1e-9)
        shares /= shares.sum(axis=-1, keepdims=True)
        return np.where(settled, values, np.nan), _better_place(w, shares, place)


class _Formulas:
    def __init__(
        self,
        symbols: Sequence[sp.Symbol],
        exprs: Sequence[sp.Expr],
        integrals: Sequence[sp.Integral],
        adaptive: Callable[..., Sequence],
    ):
        by_range: dict[sp.Tuple, list[sp.Integral]] = {}
        for integral in integrals:
            by_range.setdefault(integral.limits[0][1:], []).append(integral)
        names = {integral: sp.Dummy(real=True) for group in by_range.values() for integral in group}
        self.adaptive, self.groups = adaptive, [_Integrals(symbols, group) for group in by_range.values()]
        self.outer = compile_fast([*symbols, *names.values()], [expr.xreplace(names) for expr in exprs])

    def __call__(self, *arguments: Array) -> Sequence[Array]:
        whole = np.broadcast(*arguments)
        if whole.size < _FEW:
            return self.adaptive(*arguments)
        points = np.array([np.broadcast_to(argument, whole.shape).ravel() for argument in arguments])
        checks = ((np.arange(1, _CHECKS + 1) * 0.618 % 1) * whole.size).astype(int)
        integrals = np.vstack([group(points, points[:, checks]) for group in self.groups])
        values = np.array(self.outer(*points, *integrals))
        again = ~np.isfinite(np.vstack([values, integrals])).all(axis=0)
        quick, again[checks] = values[:, checks], True
        values[:, again] = self.adaptive(*points[:, again])
        if (abs(quick - values[:, checks]) > 1e-7 * (1 + abs(quick))).any():  # as when a spike is missed
            return self.adaptive(*arguments)
        return [*values.reshape(-1, *whole.shape)]


def on_even_nodes(
    symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr], adaptive: Callable[..., Sequence]
) -> Callable[..., Sequence]:
    """A quicker form of ``adaptive``, which works these expressions, if their integrals allow one."""
    binders = list(dict.fromkeys(node for node in nodes(sp.Tuple(*exprs)) if isinstance(node, BINDERS)))
    usable = binders and all(map(_is_plain, binders))
    return _Formulas(symbols, exprs, binders, adaptive) if usable else adaptive


def _is_plain(node: sp.Expr) -> bool:
    """Whether it is one integral of a smooth function, between fixed ends."""
    if not isinstance(node, sp.Integral) or len(node.limits) > 1:
        return False
    _, lo, hi = node.limits[0]
    return not (symbols_in(lo) or symbols_in(hi) or holds(node.function, *BINDERS, *_KINKED)) and lo < hi
