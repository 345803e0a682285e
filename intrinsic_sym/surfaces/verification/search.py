"""Exact points at which two formulas may part: simple ones, far ones, and those around every switch.

The search starts from a few points and walks along each axis. A point that gives the switches a new pattern
of signs becomes a start in turn, which leads into narrow windows and into corners.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import islice, pairwise

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ...algebra.domain import Domain, linear_in
from ...algebra.ranges import Range
from ...algebra.rational import is_finite
from ...algebra.solving import invert
from ...algebra.trees import nodes, size, substitute, symbols_in
from ...numeric.points import Kind, draw
from .gauge import height, is_modest, needs_quadrature, sign_at
from .kinks import kinks_in
from .pockets import lowest_points
from .verdict import Point

MAX_STARTS = 24
_FULL_WALKS = 2  # later walks visit only the landmarks
_ALIKE = 24  # and add a point only to a pattern that has fewer than this
_SIMPLE = [
    sp.Rational(v) for v in ["1", "2", "1/2", "3", "1/3", "3/2", "2/3", "4", "1/4", "3/4", "5", "7", "10"]
]
_FAR = [sp.Rational(7, 3) * sp.S(10) ** k for k in (1, -2, 2, -3, 3, -6, 6, -12, 12, -40, 40)]
_NEAR = [sp.S(10) ** -k for k in (1, 4, 30)]
_REMOTE = [sp.S(10) ** k for k in (100, -100, 300, -300)]  # visited only where a switch lies beyond _FAR
_BISECTIONS = 50

Pattern = tuple[int | None, ...]


class Search:
    """The points for one pair of formulas."""

    def __init__(self, exprs: tuple[sp.Expr, ...], domain: Domain) -> None:
        self.domain = domain
        self.costly = needs_quadrature(*exprs)
        self.switches = list(dict.fromkeys(kink.gap for kink in kinks_in(*exprs) if symbols_in(kink.gap)))
        self.landmarks = list(dict.fromkeys([*self.switches, *(g for e in exprs for g in _landmarks(e))]))

    def pattern(self, point: Point) -> Pattern:
        return tuple(sign_at(gap, point) for gap in self.switches)

    def points(self) -> dict[Pattern, list[Point]]:
        """The points, by their pattern of signs. Few of each are kept where each costs a quadrature."""
        drawn = list(self._drawn())
        found: dict[Pattern, dict[tuple, Point]] = {}

        def is_new(point: Point, most: float = math.inf) -> bool:
            alike = found.setdefault(self.pattern(point), {})
            before = len(alike)
            if before < most:
                alike[tuple(point.values())] = point
            return not before

        starts = [point for i, point in enumerate(drawn) if is_new(point) or i < 2]
        starts[2:2] = filter(None, [self.nearest(dict.fromkeys(self.domain, sp.S.One))])
        for count, start in enumerate(islice(starts, MAX_STARTS)):  # the list grows as it is walked
            first = count < _FULL_WALKS
            for x in self.domain:
                walk = [p for p in self._along(start, x, first) if is_new(p, math.inf if first else _ALIKE)]
                starts += filter(_is_rational, walk)
        for point in self._pockets(list(found)):
            is_new(point)
        kept = 16 // len(found) + 2 if self.costly and found else None
        return {pattern: list(points.values())[:kept] for pattern, points in found.items()}

    def _pockets(self, patterns: list[Pattern]) -> Iterator[Point]:
        for i, gap in enumerate(self.switches):
            for side in {1, -1} - {pattern[i] for pattern in patterns}:
                if is_finite(gap) and not needs_quadrature(gap) and not self.domain.is_positive(-side * gap):
                    yield from filter(None, map(self.nearest, lowest_points(-side * gap, self.domain)))

    def _drawn(self) -> Iterator[Point]:
        if not self.domain:
            yield Point()
            return
        kinds: list[Kind] = ["ordinary", "awkward", "wide", "ordinary"]
        columns = draw(self.domain, kinds * 12)
        for row in zip(*columns.values(), strict=True):
            wanted = {s: sp.Rational(f"{value:.12g}") for s, value in zip(columns, row, strict=True)}
            if (point := self.nearest(wanted)) is not None:
                yield point
        for far in [*_SIMPLE[:1], *(() if self.costly else _FAR)]:  # also finds a domain that draws miss
            for x in self.domain:
                for value in (far, -far):
                    if (point := self.nearest(dict.fromkeys(self.domain, far) | {x: value})) is not None:
                        yield point

    def nearest(self, wanted: dict[sp.Symbol, sp.Expr]) -> Point | None:
        """The wanted point, with a simple value for each coordinate that is out of its range."""
        point = Point()
        for symbol in self.domain:
            span = self._span(symbol, point)
            value = sp.floor(wanted[symbol]) if span.integer else wanted[symbol]
            value = value if _inside(value, span) else next(_ladder(span, _SIMPLE), None)
            if value is None:
                return None
            point[symbol] = value
        return point

    def _span(self, symbol: sp.Symbol, point: Point) -> Range:
        span = self.domain[symbol]
        return Range(substitute(span.lo, point), substitute(span.hi, point), span.integer)

    def simpler(self, point: Point, x: sp.Symbol) -> Iterator[Point]:
        """The point with simpler values of one coordinate, simplest first."""
        rounded = [sp.Rational(f"{float(point[x]):.{digits}g}") for digits in range(1, 9)]
        span = self._span(x, point)
        values = dict.fromkeys([*_ladder(span, _SIMPLE), *(v for v in rounded if _inside(v, span))])
        for value in sorted(values, key=complexity):
            if complexity(value) < complexity(point[x]) and (moved := self.nearest(point | {x: value})):
                yield moved

    def _solved(self, start: Point, x: sp.Symbol) -> Iterator[sp.Expr]:
        """The irrational zeros of the switches, at which alone an equality can be seen to hold."""
        others = {s: value for s, value in start.items() if s != x}
        if self.costly or self.domain[x].integer or not is_modest(Point(others)):
            return
        line = Domain({x: self._span(x, start)})
        for gap in self.switches:
            if x in symbols_in(gap) and is_finite(along := substitute(gap, others)) and symbols_in(along):
                quadratic = along.is_polynomial(x) and sp.degree(along, x) == 2
                roots = sp.roots(along, x) if quadratic else [invert(along, x, sp.S.Zero, line)]
                yield from (
                    root for root in roots if root is not None and root.is_real and not root.is_Rational
                )

    def _along(self, start: Point, x: sp.Symbol, fully: bool) -> Iterator[Point]:
        span = self._span(x, start)
        rungs = _rungs(span, remote=False)
        gaps = [g for g in self.landmarks if x in symbols_in(g) and not needs_quadrature(g)]
        brackets = _rungs(span, remote=True)
        roots = sorted({root for gap in gaps for root in _roots(gap, x, start, brackets)})
        between = [(a + b) / 2 for a, b in pairwise(roots)]
        values = [
            *roots,
            *self._solved(start, x),
            *between,
            *(v for root in roots for v in _around(root, span)),
        ]
        if span.integer:
            values = [sp.floor(value) for value in values]
        for value in dict.fromkeys(values + rungs * (fully and not self.costly)):
            if _inside(value, span) and (point := self.nearest(start | {x: value})) is not None:
                yield point


def complexity(value: sp.Expr) -> tuple[int, bool, int]:
    """Orders 1, -1, 0, 2, 1/2, ... with 0 held back, since so much agrees or is undefined there."""
    return (
        height(value) if value.is_Rational else 100 ** size(value),
        value == 0,
        int(bool(value < 0)) + 2 * (not value.is_Integer),
    )


def _is_rational(point: Point) -> bool:
    return all(value.is_Rational for value in point.values())


def _landmarks(expr: sp.Expr) -> Iterator[sp.Expr]:
    """Sums at whose zeros a formula may have a pole, a branch point, a step or a narrow peak."""
    for node in nodes(expr):
        if node.is_Pow or (node.is_Function and not isinstance(node, sp.Piecewise)):
            yield from (arg for arg in node.args if arg.is_Add and symbols_in(arg))
        if isinstance(node, sp.floor | sp.ceiling | TrigonometricFunction) and symbols_in(node):
            step = sp.pi / 2 if isinstance(node, TrigonometricFunction) else 1
            yield from (node.args[0] - k * step for k in (1, 2, 0, -1))


def _inside(value: sp.Expr, span: Range) -> bool:
    if not (span.lo.is_extended_real and span.hi.is_extended_real):
        return False
    return bool(
        value.is_Integer and span.lo <= value <= span.hi if span.integer else span.lo < value < span.hi
    )


def _ladder(span: Range, steps: list[sp.Expr]) -> Iterator[sp.Expr]:
    """Values of a range at these distances from 0 and from each end."""
    values = [*steps, sp.S.Zero, *(-step for step in steps)]
    width = span.hi - span.lo
    for end, inward in ((span.lo, 1), (span.hi, -1)):
        if end.is_finite:
            scaled = [width * s / (1 + s) if width.is_finite and not span.integer else s for s in steps]
            values += [end, *(end + inward * step for step in scaled)]
    if span.integer:
        values = [sp.floor(value) for value in values]
    return (value for value in values if _inside(value, span))


@lru_cache(maxsize=256)
def _rungs(span: Range, remote: bool) -> list[sp.Expr]:
    return sorted(set(_ladder(span, _SIMPLE + _FAR + _REMOTE * remote)))


def _around(root: sp.Expr, span: Range) -> list[sp.Expr]:
    steps = [1, 2] if span.integer else [max(abs(root), 1) / 2, abs(root) / 2, *_NEAR]
    whole = sp.floor(root)
    return [*(root + side * step for step in steps for side in (1, -1)), whole, whole + 1]


def _roots(gap: sp.Expr, x: sp.Symbol, start: Point, rungs: list[sp.Expr]) -> Iterator[sp.Expr]:
    """Where the gap changes sign along one axis: exactly where it is rational, else between two rungs."""
    others = {s: value for s, value in start.items() if s != x}
    if is_modest(Point(others)) or gap.is_rational_function(*start):
        exact = _exact_roots(substitute(gap, others), x)
        if exact is not None:
            yield from exact
            return
    sides = [sign_at(gap, Point(start | {x: value})) for value in rungs]
    for (lo, below), (hi, above) in pairwise(zip(rungs, sides, strict=True)):
        if below == 0 and above:
            yield lo
        elif below and above == -below and lo.is_Rational and hi.is_Rational:
            yield _bisected(gap, x, start, lo, hi, below)


def _exact_roots(gap: sp.Expr, x: sp.Symbol) -> list[sp.Expr] | None:
    if not gap.is_rational_function(x) or any(
        p.exp.is_Integer and abs(p.exp) > 20 for p in gap.atoms(sp.Pow)
    ):
        return None
    if line := linear_in(gap, x):
        root = -line[1] / line[0]
        return [root] if root.is_real else []
    polynomial = sp.Poly(sp.Mul(*gap.as_numer_denom()), x)
    if not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        return None
    roots = polynomial.real_roots(multiple=False, radicals=False)
    return [root if root.is_Rational else sp.Rational(root.evalf(40)) for root, _ in roots]


def _bisected(gap: sp.Expr, x: sp.Symbol, start: Point, lo: sp.Expr, hi: sp.Expr, below: int) -> sp.Expr:
    halvings = 0
    while halvings < _BISECTIONS:
        far_apart = lo * hi > 0 and not sp.Rational(1, 16) < lo / hi < 16
        middle = lo * sp.S(2) ** ((_magnitude(hi) - _magnitude(lo)) // 2) if far_apart else (lo + hi) / 2
        lo, hi = (middle, hi) if sign_at(gap, Point(start | {x: middle})) == below else (lo, middle)
        halvings += not far_apart
    simple = sp.Rational(Fraction(lo.p, lo.q).limit_denominator(10**5))
    return simple if lo <= simple <= hi else lo


def _magnitude(number: sp.Rational) -> int:
    return number.p.bit_length() - number.q.bit_length()
