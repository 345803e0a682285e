"""Checks of densities and closed forms by quadrature, which share nothing with the symbolic route."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy as sp

from ..algebra.domain import Domain
from ..algebra.ranges import Range
from ..algebra.trees import holds, nodes
from ..deadline import attempt
from .balls import AccuracyError, is_defined
from .compile import compile_fast
from .lambdify import Stable
from .measuring import Measured, Over, Rule, rule_for
from .points import Kind, Points, draw, select, with_free_symbols
from .tape import Array

Point = dict[sp.Symbol, float]
_AGREEMENT = 1e-8
_MASS_AGREEMENT = 1e-6
_SAFETY = 10  # how many times its error estimate a quadrature must be off to count against a formula
_PATIENCE = 5.0  # seconds, for a second look at one point

# The points to use, by the cost of the rule.
_CLAIM_POINTS: list[list[Kind]] = [["ordinary"] * 4 + ["awkward"] * 6, ["ordinary"] * 2 + ["awkward"] * 2]
_MASS_POINTS: list[list[Kind]] = [["ordinary"] * 2 + ["wide"] * 8, ["ordinary"] * 3]
_POOL: list[Kind] = [*["ordinary"] * 96, *["awkward"] * 96, *["wide"] * 96]
_SIGN_POINTS: list[Kind] = [*["ordinary"] * 64, *["wide"] * 448]


@dataclass(frozen=True)
class Check:
    """How a closed form compares with quadrature.

    ``points`` is how many were compared. ``error`` is the largest difference, and ``tolerance`` the largest
    that would have passed, both relative to the integral of the absolute value. ``limits`` are the points
    at which the claim is right only as a limit, because plain substitution leaves it undefined.
    """

    status: Literal["agrees", "fails", "unchecked"]
    points: int = 0
    error: float = 0.0
    counterexample: Point | None = None
    limits: tuple[Point, ...] = ()
    tolerance: float = _AGREEMENT


def _point(points: Points, row: int) -> Point:
    return {s: int(v[row]) if v[row].is_integer() else float(v[row]) for s, v in points.items()}


def _count(points: Points) -> int:
    return len(next(iter(points.values()), [None]))


def _measure(rule: Rule, points: Points, careful: bool = False) -> Measured:
    return rule([*points.values()], _count(points), careful)


def _second_look(rule: Rule, points: Points, row: int) -> Measured | None:
    return attempt(_PATIENCE, lambda: _measure(rule, select(points, [row]), careful=True))


def _some_points(domain: Over, kinds: list[Kind]) -> Points:
    points = draw(domain, kinds)
    if 2 * _count(points) < len(kinds) and domain:
        points = select(draw(domain, kinds * 64), slice(len(kinds)))
    return points


def _on_every_branch(points: Points, claims: Sequence[sp.Expr], domain: Over, most: int) -> Points:
    """The points, with more from each way in which the claims' conditions can fall."""
    cases = [claim for claim in claims if holds(claim, sp.Piecewise, sp.Min, sp.Max, sp.Abs)]
    tests = [test for claim in cases for node in nodes(claim) for test in _tests(node)]
    if not (tests and points):
        return points
    pool = {symbol: np.concatenate([points[symbol], more]) for symbol, more in draw(domain, _POOL, 1).items()}
    seen: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.transpose(compile_fast(pool, tests)(*pool.values()))):
        seen.setdefault(pattern.tobytes(), []).append(row)
    extra = [
        rows[i] for i in range(3) for rows in seen.values() if len(rows) > i and rows[i] >= _count(points)
    ]
    return select(pool, [*range(_count(points)), *extra[:most]])


def _tests(node: sp.Basic) -> list[sp.Basic]:
    if node.is_Relational:
        return [node, sp.Eq(*node.args, evaluate=False)]
    if isinstance(node, sp.Min | sp.Max):
        return [sp.Eq(node, arg, evaluate=False) for arg in node.args]
    return [sp.Lt(node.args[0], 0, evaluate=False)] if isinstance(node, sp.Abs) else []


def _compare(found: Measured, claimed: Array, usable: float) -> tuple[Array, Array, Array]:
    """Where the quadrature is good enough, and there the relative difference and how large it may be."""
    value, yardstick = found.value[1:], found.yardstick[1:]
    error = np.where(np.isinf(value) & (found.error[1:] == 0), 0, found.error[1:] / yardstick)
    difference = np.where(value == claimed, 0, abs(value - claimed) / yardstick)
    return (error <= usable) & ~np.isnan(value), difference, _AGREEMENT + _SAFETY * error


def _careful_value(claim: Stable, point: list[Array]) -> tuple[float, bool] | None:
    """The claim's value and whether it is only a limit, or None if it cannot be found."""
    try:
        value = float(claim(point))
        if holds(claim.expr, sp.Integral, sp.Sum):
            return None if np.isnan(value) else (value, False)
        return value, np.isfinite(value) and not is_defined(
            claim.enclosure.at([float(point[i]) for i in claim.used])
        )
    except AccuracyError:
        return None


def _judge(rule: Rule, points: Points, found: Measured, index: int, claim: sp.Expr, claimed: Array) -> Check:
    """Plain floats can acquit a claim. To convict it takes stable values and a careful quadrature."""
    good, difference, allowed = (row[index] for row in _compare(found, claimed, rule.usable))
    doubtful, limits = np.flatnonzero(good & ~(difference <= allowed)), []
    stable = Stable([*points], claim) if len(doubtful) else None
    for row in doubtful:
        careful = attempt(_PATIENCE, lambda: _careful_value(stable, [v[row] for v in points.values()]))  # noqa: B023
        verdict = careful and _compare(Measured(*(f[:, [row]] for f in found)), careful[0], rule.usable)
        if careful and verdict and not (verdict[1] <= verdict[2])[index, 0]:
            again = _second_look(rule, points, row)
            verdict = again and _compare(again, careful[0], rule.usable)
        good[row], difference[row], allowed[row] = (
            (f[index, 0] for f in verdict) if verdict else (False, 0, 0)
        )
        if good[row] and not difference[row] <= allowed[row]:
            error = float(np.nan_to_num(difference[row], nan=np.inf))
            return Check("fails", int(good.sum()), error, _point(points, row), tolerance=float(allowed[row]))
        if good[row] and careful and careful[1]:
            limits.append(_point(points, row))
    if not good.any():
        return Check("unchecked")
    worst = float(difference[good].max())
    return Check("agrees", int(good.sum()), worst, None, tuple(limits), float(allowed[good].max()))


def _parameters(domain: Over, over: Over, exprs: Sequence[sp.Expr]) -> Over:
    ends = [end for span in over.values() for end in (span.lo, span.hi)]
    return with_free_symbols(domain, [*exprs, *ends], [*over])


def check_integrals(
    weight: sp.Expr, integrands: Sequence[sp.Expr], claims: Sequence[sp.Expr], over: Over, domain: Over
) -> list[Check]:
    """Whether the integral, or sum, of ``weight * integrands[i]`` over ``over`` is ``claims[i]`` on ``domain``.

    The points are ordinary ones, whole numbers, 0, equal values, and some from each branch of the claims. A
    point where the quadrature is poor is skipped, and never counts against a claim.

    >>> x, b = sp.symbols("x b")
    >>> positive = Range(sp.S(0), sp.oo)
    >>> checks = check_integrals(b * sp.exp(-b * x), [x, x], [1 / b, b], {x: positive}, {b: positive})
    >>> [check.status for check in checks]
    ['agrees', 'fails']
    """
    domain = _parameters(domain, over, [weight, *integrands, *claims])
    with np.errstate(all="ignore"):
        rule = rule_for(weight, integrands, over, [*domain])
        points = _some_points(domain, _CLAIM_POINTS[rule.cost])
        points = _on_every_branch(points, claims, domain, 4 if rule.cost else 24)
        if not _count(points):
            return [Check("unchecked") for _ in claims]
        found = _measure(rule, points)
        claimed = compile_fast(points, claims, 1e-10)(*points.values())
        return [
            _judge(rule, points, found, i, *pair) for i, pair in enumerate(zip(claims, claimed, strict=True))
        ]


def _at(point: Point) -> str:
    return " at " + ", ".join(f"{symbol} = {value:.10g}" for symbol, value in point.items()) if point else ""


def _sign_defect(density: sp.Expr, everything: Over) -> str | None:
    points = draw(everything, _SIGN_POINTS)
    (values,) = compile_fast(points, [density], 1e-8)(*points.values())
    suspects = np.flatnonzero(~(values >= 0))[:8]
    stable = Stable([*points], density) if len(suspects) else None
    for row in suspects:
        careful = attempt(_PATIENCE, lambda: _careful_value(stable, [v[row] for v in points.values()]))  # noqa: B023
        if careful and not careful[0] >= 0:
            what = f"negative ({careful[0]:.6g})" if careful[0] < 0 else "not a real number"
            return f"The density is {what}{_at(_point(points, row))}. Correct it, or narrow the ranges."
    return None


def _mass_defect(found: Measured, usable: float) -> Array:
    """For each point: 1 for a wrong mass, 2 for a negative part, else 0."""
    value, mass, error = (field[0] for field in found)
    allowed = np.where(error <= 100 * usable * np.maximum(mass, 1), _MASS_AGREEMENT + _SAFETY * error, np.inf)
    return np.where(np.isfinite(value) & (mass - value > allowed), 2, abs(value - 1) > allowed)


def density_defect(density: sp.Expr, support: Over, domain: Over) -> str | None:
    """What stops the expression from being a density on all of the domain, with a point that shows it.

    >>> x, b = sp.symbols("x b")
    >>> density_defect(sp.exp(-x) / 2, {x: Range(sp.S(0), sp.oo)}, {})[:32]
    'The density has mass 0.5, not 1.'
    """
    domain = _parameters(domain, support, [density])
    with np.errstate(all="ignore"):
        if defect := _sign_defect(density, Domain({**domain, **support}, getattr(domain, "facts", ()))):
            return defect
        rule = rule_for(density, [], support, [*domain])
        points = _some_points(domain, _MASS_POINTS[rule.cost])
        suspects = np.flatnonzero(_mass_defect(_measure(rule, points), rule.usable)) if _count(points) else []
        for row in suspects:
            again = _second_look(rule, points, row)
            if again and (defect := _mass_defect(again, rule.usable)[0]):
                where = _at(_point(points, row))
                if defect == 2:
                    return f"The density is negative on part of its support{where}. Correct it, or narrow the ranges."
                return (
                    f"The density has mass {again.value[0, 0]:.7g}, not 1{',' * bool(where)}{where}. Correct its "
                    "constant or its ranges, or pass normalize=True to have the constant derived."
                )
    return None
