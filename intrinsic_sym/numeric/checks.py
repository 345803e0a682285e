"""Checks of densities and closed forms by quadrature, which share nothing with the symbolic route."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np
import sympy as sp

from ..algebra.domain import Domain
from ..algebra.trees import holds, nodes, symbols_in
from ..deadline import attempt
from ..errors import AccuracyError
from .compile import compile_fast
from .lambdify import Stable
from .measuring import Measured, Over, Rule, rule_for
from .points import Kind, Points, draw, mixed, select, with_free_symbols
from .tape import Array

Point = dict[sp.Symbol, float]
_AGREEMENT = 1e-8
_MASS_AGREEMENT = 1e-6
_SAFETY = 10  # how many times its error estimate a quadrature must be off to count against a formula
_FIRST_PATIENCE = 4.0  # seconds
_PATIENCE = 1.5  # seconds, for a second look at one point

# The points to use, by the cost of the rule.
_CLAIM_POINTS = [mixed(4, awkward=6), mixed(2, awkward=2)]
_ORDINARY_MASSES = 2
_MASS_POINTS = [mixed(_ORDINARY_MASSES, wide=8), mixed(3)]
_POOL = mixed(96, awkward=96, wide=96)
_SIGN_POINTS = mixed(64, wide=448)


@dataclass(frozen=True)
class Check:
    """How a closed form compares with quadrature.

    ``points`` is how many were compared. ``error`` is the largest difference, relative to the integral of
    the absolute value.
    """

    status: Literal["agrees", "fails", "unchecked"]
    points: int = 0
    error: float = 0.0
    counterexample: Point | None = None


def _point(points: Points, row: int) -> Point:
    return {s: int(v[row]) if v[row].is_integer() else float(v[row]) for s, v in points.items()}


def _count(points: Points) -> int:
    return len(next(iter(points.values()), [None]))


def _first_look(rule: Rule, points: Points) -> tuple[Points, Measured] | None:
    """The quadrature at all the points, or if that is too slow at the first two."""
    for some in (points, select(points, slice(2))) if _count(points) else ():
        if found := attempt(_FIRST_PATIENCE, partial(rule, [*some.values()], _count(some), False)):
            return some, found
    return None


def _second_look(rule: Rule, points: Points, row: int) -> Measured | None:
    return attempt(_PATIENCE, lambda: rule([*select(points, [row]).values()], 1, True).at(0))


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


class _Comparison(NamedTuple):
    """Whether the quadrature is good enough, the relative difference, and how large that may be."""

    usable: Array
    difference: Array
    allowed: Array

    @property
    def refutes(self) -> Array:
        return self.usable & ~(self.difference <= self.allowed)


def _compare(found: Measured, index: int, claimed: Array, usable: float) -> _Comparison:
    value, mass, error, yardstick = (field[index] for field in (*found, found.yardstick))
    error = np.where(np.isinf(value) & (error == 0), 0, error / yardstick)
    difference = np.where(value == claimed, 0, abs(value - claimed) / yardstick)
    unsure = np.isnan(value) | (np.isinf(value) & np.isfinite(claimed) & (mass < 2 * abs(claimed)))
    return _Comparison((error <= usable) & ~unsure, difference, _AGREEMENT + _SAFETY * error)


def _careful_value(claim: sp.Expr, points: Points, row: int) -> float | None:
    """A stable value, or None if it cannot be found in good time."""
    stable = Stable([*points], claim)
    try:
        value = attempt(_PATIENCE, lambda: float(stable([values[row] for values in points.values()])))
    except AccuracyError:
        return None
    return None if value != value and holds(claim, sp.Integral, sp.Sum) else value


class _Trial:
    """One quadrature of several integrands, against which each claim is judged."""

    def __init__(self, rule: Rule, points: Points, found: Measured) -> None:
        self.rule, self.points, self.found = rule, points, found
        self.second_look = cache(partial(_second_look, rule, points))

    def judge(self, index: int, claim: sp.Expr, claimed: Array) -> Check:
        """Plain floats can acquit a claim. To convict it takes stable values and a careful quadrature."""
        verdict = _compare(self.found, index, claimed, self.rule.usable)
        for row in np.flatnonzero(verdict.refutes).tolist():
            for field, better in zip(verdict, self._retried(index, claim, row), strict=True):
                field[row] = better
            if verdict.refutes[row]:
                error = float(np.nan_to_num(verdict.difference[row], nan=np.inf))
                return Check("fails", int(verdict.usable.sum()), error, _point(self.points, row))
        if not verdict.usable.any():
            return Check("unchecked")
        return Check("agrees", int(verdict.usable.sum()), float(verdict.difference[verdict.usable].max()))

    def _retried(self, index: int, claim: sp.Expr, row: int) -> _Comparison:
        """If the second look takes too long the first stands, since an integral left in is always safe."""
        value = _careful_value(claim, self.points, row)
        if value is None:
            return _Comparison(False, 0, 0)
        verdict = _compare(self.found.at(row), index, value, self.rule.usable)
        again = self.second_look(row) if verdict.refutes else None
        return verdict if again is None else _compare(again, index, value, self.rule.usable)


def _parameters(domain: Over, over: Over, exprs: Sequence[sp.Expr]) -> Over:
    ends = [end for span in over.values() for end in (span.lo, span.hi)]
    return with_free_symbols(domain, [*exprs, *ends], [*over])


def check_integrals(
    weight: sp.Expr, integrands: Sequence[sp.Expr], claims: Sequence[sp.Expr], over: Over, domain: Over
) -> list[Check]:
    """Whether each claim is, on the domain, the integral or sum of the weight times its integrand.

    The points are ordinary ones, whole numbers, 0, equal values, and some from each branch of the claims. A
    point where the quadrature is poor is skipped, and never counts against a claim.

    >>> from intrinsic_sym.algebra.ranges import Range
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
        if (look := _first_look(rule, points)) is None:
            return [Check("unchecked") for _ in claims]
        trial = _Trial(rule, *look)
        claimed = attempt(_FIRST_PATIENCE, lambda: compile_fast(points, claims, 1e-10)(*look[0].values()))
        if claimed is None:
            return [Check("unchecked") for _ in claims]
        return [trial.judge(i + 1, claim, claimed[i]) for i, claim in enumerate(claims)]


def _at(point: Point) -> str:
    return " at " + ", ".join(f"{symbol} = {value:.10g}" for symbol, value in point.items()) if point else ""


def _is_inside(domain: Over, points: Points, row: int) -> bool:
    """Whether rounding has left the point within the ranges whose ends had to be computed."""
    moving = {s: span for s, span in domain.items() if span.free_symbols and not span.integer}
    gaps = [gap for s, span in moving.items() for gap in (s - span.lo, span.hi - s)]
    return all((_careful_value(gap, points, row) or 0) > 0 for gap in gaps)


def _is_extreme(density: sp.Expr, points: Points, row: int) -> bool:
    """Whether some constant in the density is so large or small that a peak may be out of reach."""
    constants = [
        e for e in nodes(density) if isinstance(e, sp.Expr) and e.args and symbols_in(e) <= {*points}
    ]
    sizes = np.abs(compile_fast(points, constants)(*select(points, row).values()))
    return not ((sizes > 1e-6) & (sizes < 1e6)).all()


def _sign_defect(density: sp.Expr, everything: Over) -> str | None:
    points = draw(everything, _SIGN_POINTS)
    (values,) = compile_fast(points, [density], 1e-8)(*points.values())
    for row in np.flatnonzero(~(values >= 0))[:8].tolist():
        value = _careful_value(density, points, row)
        if value is not None and not value >= 0 and _is_inside(everything, points, row):
            what = f"negative ({value:.6g})" if value < 0 else "not a real number"
            return f"The density is {what}{_at(_point(points, row))}. Correct it, or narrow the ranges."
    return None


def _is_unlike_one(found: Measured, usable: float) -> Array:
    """Whether the integral of the density, or that of its absolute value, is surely not 1."""
    value, mass, error = (field[0] for field in found)
    allowed = np.where(error <= 100 * usable * mass, _MASS_AGREEMENT + _SAFETY * error, np.inf)
    return np.where(np.isinf(value), mass > 2, (abs(value - 1) > allowed) | (mass - value > allowed))


def _mass_defect(found: Measured, where: str) -> str:
    value, mass, error = (field[0] for field in found)
    if mass - value > _MASS_AGREEMENT + _SAFETY * error and np.isfinite(value):
        return f"The density is negative on part of its support{where}. Correct it, or narrow the ranges."
    return (
        f"The density has mass {value:.7g}, not 1{',' * bool(where)}{where}. Correct its constant or its "
        "ranges, or pass normalize=True to have the constant derived."
    )


def density_defect(
    density: sp.Expr, support: Over, domain: Over, is_exactly_one: Callable[[], bool] = lambda: False
) -> str | None:
    """What stops the expression from being a density on all of the domain, with a point that shows it.

    At far parameters quadrature can be wrong and not know it, so there ``is_exactly_one`` may overrule it.

    >>> from intrinsic_sym.algebra.ranges import Range
    >>> x = sp.Symbol("x")
    >>> density_defect(sp.exp(-x) / 2, {x: Range(sp.S(0), sp.oo)}, {})[:32]
    'The density has mass 0.5, not 1.'
    """
    domain = _parameters(domain, support, [density])
    with np.errstate(all="ignore"):
        if defect := _sign_defect(density, Domain({**domain, **support}, getattr(domain, "facts", ()))):
            return defect
        rule = rule_for(density, [], support, [*domain])
        if (look := _first_look(rule, _some_points(domain, _MASS_POINTS[rule.cost]))) is None:
            return None
        points, found = look
        for row in np.flatnonzero(_is_unlike_one(found, rule.usable)).tolist():
            all_or_nothing = not 1e-6 < found.mass[0, row] < 1e6 or np.isinf(found.value[0, row])
            if all_or_nothing and row >= _ORDINARY_MASSES and _is_extreme(density, points, row):
                continue
            again = _second_look(rule, points, row)
            if again and _is_unlike_one(again, rule.usable):
                overruled = row >= _ORDINARY_MASSES and is_exactly_one()
                return None if overruled else _mass_defect(again, _at(_point(points, row)))
    return None
