"""Rational functions, alone or times a power of log(x).

The partial fractions of a convergent integral may each diverge. So every piece is given its finite part,
without the powers and logs of the cut-off, which cancel in the total.
"""

import math

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import coefficients_in
from ..algebra.field import Field
from ..algebra.fractions import used
from ..algebra.logs import split_log
from ..algebra.ranges import INFINITE
from ..algebra.rational import factor, is_finite
from ..algebra.series import laurent_coefficient
from ..algebra.spans import combination
from ..algebra.trees import build, substitute
from .kernels import HALF_LINE, Z
from .problem import Problem

MAX_DEGREE = 24
Pole = tuple[sp.Expr, int, int]  # an irreducible factor of the denominator, its degree and its power


class NotElementary(Exception):
    """A piece has no known primitive."""


def poles_of(function: sp.Expr, x: sp.Symbol) -> tuple[list[Pole], int]:
    """The poles, and the degree at infinity."""
    field = Field([x, function])
    value = field.fraction(function)
    factors = [(f, int(k)) for f, k in value.den.factor()[1] if 0 in used(f)]
    poles = [(field.polynomial(f), int(f.degrees()[0]), k) for f, k in factors]
    return poles, int(value.num.degrees()[0] - value.den.degrees()[0])


def rational_part(problem: Problem) -> dict[sp.Expr, sp.Expr]:
    """The factors that are polynomials to whole powers."""
    shape = problem.shape
    whole = [
        f for f in shape.sums if f.power.is_Integer and all(p.is_Integer and p >= 0 for p in f.polynomial)
    ]
    found = {f.base: f.power for f in whole} | ({problem.x: shape.power} if shape.power.is_Integer else {})
    degree = sum(abs(f.power) * max(f.polynomial) for f in whole) + abs(found.get(problem.x, 0))
    return found if degree <= MAX_DEGREE else {}


def rational(problem: Problem) -> sp.Expr | None:
    shape, factors = problem.shape, rational_part(problem)
    if not shape.has(sums=len(factors) - 1) or not shape.power.is_Integer or not shape.sums:
        return None
    try:
        return _finite_part(sp.Mul(*[b**e for b, e in factors.items()]), shape.log_power, problem)
    except NotElementary:
        return None


def _finite_part(function: sp.Expr, k: int, problem: Problem) -> sp.Expr:
    """Hermite's reduction: a rational primitive, which is taken by parts, and simple poles."""
    x = problem.x
    poles, degree = poles_of(function, x)
    primitives = [x ** (i + 1) for i in range(degree + 1)]
    primitives += [x**i / f**j for f, d, m in poles for j in range(1, m) for i in range(d)]
    simple = [(f, top) for f, d, _ in poles for top in [derivative(f, x), sp.S.One][: min(d, 2)]]
    weights = combination(
        function, [*(derivative(g, x) for g in primitives), *(top / f for f, top in simple)], frozenset([x])
    )
    if weights is None:
        raise NotElementary
    primitive = sp.Add(*[weights.get(i, 0) * g for i, g in enumerate(primitives)])
    lo, hi = (_end_part(primitive, k, end, problem) for end in problem.ends)
    found = hi - lo - (k * _finite_part(primitive / x, k - 1, problem) if k and primitive != 0 else 0)
    for i, (f, top) in enumerate(simple, start=len(primitives)):
        if i in weights:
            found += weights[i] * _simple_pole(f, top, k, problem)
    return found


def _end_part(primitive: sp.Expr, k: int, end: sp.Expr, problem: Problem) -> sp.Expr:
    if k and end in HALF_LINE:
        return sp.S.Zero
    whole = primitive * build(sp.log, problem.x) ** k
    nearby = substitute(whole, {problem.x: 1 / Z if end in INFINITE else end + Z})
    if (found := laurent_coefficient(nearby, Z, 0, problem.constants)) is None:
        raise NotElementary
    return found[0]


def _simple_pole(f: sp.Expr, top: sp.Expr, k: int, problem: Problem) -> sp.Expr:
    """``top/f * log(x)**k``, where ``top`` is the derivative of ``f``, or 1 over a quadratic."""
    c = coefficients_in(f, problem.x) or {}
    if k:
        if max(c) > 1:
            raise NotElementary
        return _polylogs(c.get(0, 0) / c[1], k, problem)
    if max(c) == 2 and top == 1:
        return _over_quadratic(c[2], c.get(1, sp.S.Zero), c.get(0, sp.S.Zero), problem)
    lo, hi = (_log_part(f, c[max(c)], end, problem) for end in problem.ends)
    return hi - lo


def _log_part(f: sp.Expr, leading: sp.Expr, end: sp.Expr, problem: Problem) -> sp.Expr:
    value = leading if end in INFINITE else factor(substitute(f, {problem.x: end}))
    if value == 0:
        value = substitute(derivative(f, problem.x), {problem.x: end})
    return split_log(sp.Abs(value, evaluate=False), problem.constants)


def _over_quadratic(a: sp.Expr, b: sp.Expr, c: sp.Expr, problem: Problem) -> sp.Expr:
    gap, domain = factor(4 * a * c - b**2), problem.constants
    side, bend = domain.sign(gap), domain.sign(a)
    if not side or not bend:
        raise NotElementary
    root = sp.sqrt(side * gap)

    def primitive(end: sp.Expr) -> sp.Expr:
        if end in INFINITE:
            return bend * sp.sign(end) * sp.pi / root if side > 0 else sp.S.Zero
        slope = 2 * a * end + b
        return (
            2 * sp.atan(slope / root) / root
            if side > 0
            else sp.log(sp.Abs((slope - root) / (slope + root))) / root
        )

    found = primitive(problem.span.hi) - primitive(problem.span.lo)
    if not is_finite(found):
        raise NotElementary
    return found


def _polylogs(c: sp.Expr, k: int, problem: Problem) -> sp.Expr:
    """``log(x)**k / (x + c)`` on a positive range."""
    domain, (lo, hi) = problem.constants, problem.ends
    if c != 0 and (lo, hi) == HALF_LINE:
        mellin = -(c**Z) * build(sp.gamma, Z) * build(sp.gamma, 1 - Z)
        if (found := laurent_coefficient(mellin, Z, k, domain)) is None:
            raise NotElementary
        return math.factorial(k) * found[0]
    inward = c != 0 and hi != sp.oo and (lo == 0 or domain.is_nonnegative(1 + hi / c))

    def primitive(end: sp.Expr) -> sp.Expr:
        if end in HALF_LINE:
            return sp.S.Zero
        log, z = build(sp.log, end), factor(-end / c if inward else -c / end)
        parts = [
            (-1 if inward else 1) ** j
            * math.perm(k, j)
            * log ** (k - j)
            * sp.polylog(j + 1, z, evaluate=bool(z.is_number))
            for j in range(k + 1)
            if log != 0 or j == k
        ]
        return (0 if inward else log ** (k + 1) / (k + 1)) - sp.Add(*parts)

    if not is_finite(value := primitive(hi) - primitive(lo)):
        raise NotElementary
    return value
