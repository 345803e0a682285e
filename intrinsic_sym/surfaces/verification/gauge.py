"""The two sides of an equation at one point, with error bounds, so that rounding never refutes a claim."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb
from mpmath.libmp import NoConvergence
from sympy.functions.special.bessel import BesselBase

from ...algebra.rational import is_finite
from ...algebra.tidy import is_zero
from ...algebra.trees import holds, nodes, substitute, symbols_in
from ...deadline import attempt
from ...errors import AccuracyError, ModelError
from ...numeric.balls import NAN, Ball, is_defined, precision, to_ball
from ...numeric.enclosure import Enclosure
from ...numeric.lambdify import Stable
from .equations import Equation
from .kinks import kinks_in
from .verdict import Point

QUADRATURE_DIGITS = 8
_BITS = 60
_LARGEST_INDEX = 1000
_INDEXED = (
    sp.hyper,
    BesselBase,
    sp.uppergamma,
    sp.lowergamma,
    sp.expint,
    sp.polygamma,
    sp.polylog,
    sp.lerchphi,
    sp.zeta,
)
_MODEST = 50  # SymPy's exact arithmetic is safe at fractions of this height


class Reading(NamedTuple):
    """The two values at a point, and whether they are the same: None where that cannot be told."""

    point: Point
    claim: sp.Expr
    derived: sp.Expr
    same: bool | None
    gap: sp.Expr = sp.nan


def needs_quadrature(*exprs: sp.Expr) -> bool:
    return any(holds(expr, sp.Integral, sp.Sum, sp.Product) for expr in exprs)


def height(value: sp.Expr) -> int:
    """How far a number is from being simple."""
    return max(abs(value.p), value.q) if value.is_Rational else _MODEST


def ball_at(expr: sp.Expr, point: Point, by_balls: bool = False, bits: int = _BITS) -> Ball:
    """A ball around the value; nan where it is undefined, not real or out of reach."""
    if any(_is_out_of_reach(call, point) for call in _series_in(expr)):
        return NAN
    try:
        symbols, function = _compiled(expr, needs_quadrature(expr) and not by_balls, bits)
        with np.errstate(all="ignore"):
            return function([point[symbol] for symbol in symbols])
    except (AccuracyError, ModelError):  # a reading that is missing counts neither for nor against
        return NAN


@lru_cache(maxsize=512)
def _series_in(expr: sp.Expr) -> list[sp.Expr]:
    return [node for node in dict.fromkeys(nodes(expr)) if isinstance(node, _INDEXED) and symbols_in(node)]


def _is_out_of_reach(call: sp.Expr, point: Point) -> bool:
    """Arb cannot be interrupted, and a series costs more as its parameters and its argument grow."""
    indices = (*call.ap, *call.bq) if isinstance(call, sp.hyper) else call.args[:-1] or call.args
    sizes = [abs(ball_at(index, point)) for index in indices if symbols_in(index)]
    if any(value > _LARGEST_INDEX for value in sizes):
        return True
    return any(value > _MODEST for value in sizes) and abs(ball_at(call.args[-1], point)) > _LARGEST_INDEX


@lru_cache(maxsize=512)
def _compiled(
    expr: sp.Expr, by_floats: bool, bits: int
) -> tuple[list[sp.Symbol], Callable[[list[sp.Expr]], Ball]]:
    symbols = sorted(symbols_in(expr), key=sp.default_sort_key)
    if not by_floats:
        return symbols, Enclosure(symbols, expr, bits).at
    stable = Stable(symbols, expr)

    def by_quadrature(values: list[sp.Expr]) -> Ball:
        if any(v.is_Rational and min(abs(v.p), v.q) > 2**53 for v in values):
            return NAN  # as a float, it would fall on the switch or the end that it is meant to be beside
        value = float(stable([np.float64(float(v)) for v in values]))
        if math.isinf(value):  # an overflow looks the same, so only balls can say
            return Enclosure(symbols, expr, bits).at(values)
        return arb(value, (abs(value) or 1) * 10.0 ** -(QUADRATURE_DIGITS + 1))

    return symbols, by_quadrature


def sign_at(expr: sp.Expr, point: Point) -> int | None:
    ball = ball_at(expr, point)
    return int(ball > 0) - int(ball < 0) if is_defined(ball) else None


def read_at(equation: Equation, point: Point) -> Reading:
    """Compare the sides to about 30 digits, or to those that the equation or a quadrature has."""
    reading = _compared(equation.claim, equation.derived, equation, point)
    return _without_false_ties(reading, equation) if reading.same is False else reading


def read_closely(equation: Equation, reading: Reading) -> Reading:
    """Look at the difference itself, where hundreds of digits can cancel before anything is left."""
    gap = ball_at(equation.claim - equation.derived, reading.point, by_balls=True)
    if not isinstance(gap, arb) or not gap.is_finite() or gap.contains(0):
        return reading
    return _without_false_ties(reading._replace(same=False, gap=_as_number(gap)), equation, closely=True)


def read_by_balls(equation: Equation, point: Point) -> Reading:
    """The same by a second quadrature, which is slow but works in high precision."""
    loose = replace(equation, computed=True)  # its error bound is an estimate
    return _compared(equation.claim, equation.derived, loose, point, by_balls=True)


def _compared(
    claim: sp.Expr, derived: sp.Expr, equation: Equation, point: Point, by_balls: bool = False
) -> Reading:
    left, right = (_confirmed_at(side, point, by_balls) for side in (claim, derived))
    reading = Reading(point, _as_number(left), _as_number(right), None)
    if not (is_defined(left) and is_defined(right)):
        return reading
    if isinstance(left, float) or isinstance(right, float):
        return reading._replace(same=reading.claim == reading.derived, gap=sp.oo)
    with precision(4 * _BITS):
        allowed = to_ball(equation.absolute_tolerance) + to_ball(equation.relative_tolerance) * abs(right)
        if left.is_zero() or right.is_zero():  # a value lost in cancellation is reported as 0
            allowed += to_ball(equation.relative_tolerance) + arb((1, -1000))
        return reading._replace(same=not abs(left - right) > allowed, gap=_as_number(left - right))


def _confirmed_at(expr: sp.Expr, point: Point, by_balls: bool) -> Ball:
    """Arb's bound on a series can be too small where its argument is huge and inexact, which shows as a 0."""
    ball = ball_at(expr, point, by_balls)
    doubtful = isinstance(ball, arb) and ball.is_zero() and _series_in(expr) and not needs_quadrature(expr)
    return ball_at(expr, point, bits=5 * _BITS) if doubtful and not is_modest(point) else ball


def _as_number(ball: Ball) -> sp.Expr:
    if isinstance(ball, float) or not ball.is_finite():
        return sp.S(ball) if isinstance(ball, float) else sp.nan
    mantissa, exponent = map(int, ball.mid().man_exp())
    return sp.Float((int(mantissa < 0), abs(mantissa), exponent, mantissa.bit_length()), precision=4 * _BITS)


def _without_false_ties(reading: Reading, equation: Equation, closely: bool = False) -> Reading:
    """Balls take ``erf(1000) < 1`` for a tie. So settle each comparison by its own gap, and look again."""
    sides, point = [equation.claim, equation.derived], reading.point
    while jumps := [k for k in kinks_in(*sides) if not isinstance(k.node, sp.Abs | sp.Min | sp.Max)]:
        side = sign_at(jumps[0].gap, point)
        if side is None or (side == 0 and not _is_exact_tie(jumps[0].gap, equation, point)):
            return reading._replace(same=None)
        sides = [expr.xreplace({jumps[0].node: jumps[0].forms[side]}) for expr in sides]
    if closely:
        return reading._replace(same=not sign_at(sides[0] - sides[1], point) and not needs_quadrature(*sides))
    return _compared(sides[0], sides[1], equation, point)


def _is_exact_tie(gap: sp.Expr, equation: Equation, point: Point) -> bool:
    if gap.is_rational_function(*point):
        return True
    return is_modest(point) and bool(attempt(2, lambda: is_zero(substitute(gap, point), equation.domain)))


def is_modest(point: Point) -> bool:
    return all(height(value) <= _MODEST for value in point.values())


def second_opinion(equation: Equation, reading: Reading) -> Reading:
    """Where a side has no real value, SymPy can tell a complex value or a missing case from 0/0."""
    sides, point = (equation.claim, equation.derived), reading.point
    exact = is_modest(point)
    if needs_quadrature(*sides) or not (exact or all(height(value) < 10**15 for value in point.values())):
        return reading
    values = attempt(2, lambda: [_complex_value(side, point, exact) for side in sides])
    if values is None:
        return reading
    left, right = values
    reading = reading._replace(claim=left, derived=right)
    if all(value.is_number and is_finite(value) for value in values):
        # Floats may turn a pole into a huge number, so they can show only that a value is not real.
        gap = abs(left - right if exact else sp.im(left - right)).evalf(20)
        same = bool(gap <= max(1, abs(right).evalf(20)) / 10**12)
        return reading._replace(same=same if exact or not same else None, gap=gap)
    cases = [_has_no_case(side, point) for side in sides]
    return reading._replace(same=False, gap=sp.oo) if cases[0] != cases[1] else reading


def _complex_value(expr: sp.Expr, point: Point, exact: bool) -> sp.Expr:
    try:
        return substitute(expr, point if exact else {x: v.evalf(60) for x, v in point.items()}).evalf(30)
    except (ArithmeticError, NoConvergence, TypeError, ValueError):
        # SymPy's ways to say: a pole, a slow series, a complex comparison.
        return sp.nan


def _has_no_case(expr: sp.Expr, point: Point) -> bool:
    if not isinstance(expr, sp.Piecewise):
        return any(_has_no_case(arg, point) for arg in expr.args)
    for value, condition in expr.args:
        if (holds_here := sign_at(sp.Piecewise((1, condition), (0, True)), point)) != 0:
            return bool(holds_here) and _has_no_case(value, point)
    return True
