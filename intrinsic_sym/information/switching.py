"""Where the two directed divergences swap. Each rule gives the condition for KL(p, q) <= KL(q, p)."""

from collections.abc import Iterator

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import canonical
from ..algebra.cases import compare
from ..algebra.domain import Domain, linear_in
from ..algebra.ranges import Range
from ..algebra.rational import factor, is_finite
from ..algebra.solving import invert
from ..algebra.steps import Derivation, Step
from ..algebra.terms import UNIT
from ..algebra.tidy import is_zero, tidy
from ..algebra.trees import MAX_SYMBOLS_TOGETHER, holds, kinds_in, substitute, symbols_in
from ..integration.changes import centres, is_periodic
from ..integration.problem import Problem
from ..model.declaration import Model
from ..numeric.points import sampled_sign
from .fisher import score_covariance
from .sufficiency import separate


def forward_is_smaller(p: Model, q: Model, forward: sp.Expr, reverse: sp.Expr, domain: Domain) -> Derivation:
    """The condition, or None where it has no closed form."""
    if is_zero(forward - reverse, domain):
        return Derivation(sp.true, (Step("The two directions are equal."),))
    for rule in (_by_reflection, _by_cumulants):
        if found := rule(p, q, domain):
            return found
    return _by_difference(forward, reverse, domain)


def _by_difference(forward: sp.Expr, reverse: sp.Expr, domain: Domain) -> Derivation:
    gap = canonical(forward - reverse, domain)
    if len(symbols_in(gap)) <= MAX_SYMBOLS_TOGETHER and not holds(gap, sp.Piecewise, sp.Integral, sp.Sum):
        condition = compare(gap, "<=", 0, domain)
        if not any(issubclass(kind, sp.Function) for kind in kinds_in(condition)):
            step = Step("The first direction less the second is {}.", (tidy(gap, domain),))
            return Derivation(condition, (step,))
    return Derivation(None, (Step("No closed form was found for where the two directions swap."),))


def _by_reflection(p: Model, q: Model, domain: Domain) -> Derivation | None:
    """A reflection of the data that exchanges the two densities exchanges the two directions."""
    if len(p.support) != 1 or p.support != q.support:
        return None
    ((x, span),) = p.support.items()
    for mirror in _mirrors(p, q, x, span, domain):
        moved = substitute(p.density, {x: mirror}) * (1 if span.integer else -derivative(mirror, x))
        if is_zero(sp.log(moved, evaluate=False) - q.log_density, domain | p.support):
            step = Step(
                "Replacing {} by {} exchanges the two densities, so the directions are equal.", (x, mirror)
            )
            return Derivation(sp.true, (step,))
    return None


def _mirrors(p: Model, q: Model, x: sp.Symbol, span: Range, domain: Domain) -> Iterator[sp.Expr]:
    """Decreasing maps of the support onto itself that are their own inverses."""
    moved = [(a, b) for (_, a), (_, b) in zip(p.origin.values, q.origin.values, strict=False) if a != b]
    if (span.lo, span.hi) == (-sp.oo, sp.oo) or (
        span.hi - span.lo == 2 * sp.pi and is_periodic(p.density, x)
    ):
        middles = [next(centres(Problem(UNIT, x, span, domain).on(span, m.density)[1]), None) for m in (p, q)]
        for a, b in [*moved[:1], *[middles] * (None not in middles)]:
            if not span.integer or domain.is_integer(a + b):
                yield a + b - x
    elif (span.lo, span.hi) == (0, sp.oo) and not span.integer:
        for a, b in moved[:1]:
            yield from (c / x for c in (a * b, 1 / (a * b), sp.exp(a + b)) if domain.is_positive(c))


def _subfamily(p: Model, q: Model) -> tuple[Model, sp.Symbol, dict, dict] | None:
    """The one-parameter family that holds both models: its parameter, and each model's values."""
    first, second = p.origin, q.origin
    if len(first.values) != len(second.values) or len(first.family.support) != len(second.family.support):
        return None
    names = {b: a for (a, _), (b, _) in zip(first.values, second.values, strict=True)}
    names |= dict(zip(second.family.support, first.family.support, strict=True))
    mine, theirs = dict(first.values), {names[s]: value for s, value in second.values}
    differing = [s for s in mine if mine[s] != theirs[s]]
    if second.family.replaced(names)[:2] != first.family[:2] or len(differing) != 1:
        return None
    (theta,), ranges = differing, first.family.domain
    parts = first.family._replace(
        params={theta: ranges[theta]}, known={s: r for s, r in ranges.items() if s != theta}
    )
    return Model.from_parts(parts), theta, mine, theirs


def _by_cumulants(p: Model, q: Model, domain: Domain) -> Derivation | None:
    """In an exponential family, the smaller direction averages under the smaller variance of the statistic.

    The two directions weight that variance, along the natural parameter, towards opposite ends. So the rule
    holds where the variance is monotone, or has one turning point about which it is symmetric.
    """
    if (found := _subfamily(p, q)) is None:
        return None
    family, theta, mine, theirs = found
    if (
        family.moving
        or family.params[theta].integer
        or (natural := _natural_parameter(family, theta)) is None
    ):
        return None
    scope, slope = family.domain, derivative(natural, theta)
    variance = tidy(score_covariance(family, [theta])[0, 0] / slope**2, scope)
    if not is_finite(variance) or not (scope.sign(slope) or sampled_sign(slope, scope)):
        return None
    a, b, growth = mine[theta], theirs[theta], tidy(derivative(variance, theta), scope)
    opening = "In this exponential family the natural parameter is {}, and its statistic has variance {}"
    if turn := _turning_point(natural, variance, growth, theta, scope):
        centre, mirror = (substitute(e, {**mine, theta: a}) for e in turn[:2])
        if linear_in(turn[1], theta):
            condition = sp.Le(*(sp.Abs(v - centre) for v in (b, a)[:: turn[2]]))
        else:
            sides = (domain.open_factor(turn[2] * (b - a)), domain.open_factor(mirror - b))
            condition = sp.Ge(sp.Mul(*sides), 0, evaluate=False)
        step = Step(
            opening + ", which is symmetric about its one turning point {}.", (natural, variance, turn[0])
        )
        return Derivation(condition, (step,))
    if side := scope.sign(growth) or sampled_sign(growth, scope):
        how = "" if scope.sign(growth) else " at every point sampled"
        step = Step(
            f"{opening}, which {'rises' if side > 0 else 'falls'} with {{}}{how}.", (natural, variance, theta)
        )
        return Derivation(compare(a, "<=" if side > 0 else ">=", b, domain), (step,))
    return None


def _natural_parameter(family: Model, theta: sp.Symbol) -> sp.Expr | None:
    """The one function of theta that multiplies the data in the log density, if there is just one."""
    parts = separate(family)
    if parts.rest != 0 or not parts.statistics:
        return None
    first, *others = parts.statistics.values()
    ratios = (factor(derivative(other, theta) / derivative(first, theta)) for other in others)
    return None if any(theta in symbols_in(ratio) for ratio in ratios) else first


def _turning_point(
    natural: sp.Expr, variance: sp.Expr, growth: sp.Expr, theta: sp.Symbol, domain: Domain
) -> tuple[sp.Expr, sp.Expr, int] | None:
    """The point, the reflection about it, and 1 for a peak or -1 for a trough."""
    if domain.sign(growth) is not None:
        return None
    crossing = domain.open_factor(growth)
    peak, centre = domain.sign(-derivative(crossing, theta)), invert(crossing, theta, sp.S.Zero, domain)
    if not peak or centre is None:
        return None
    if (mirror := invert(natural, theta, 2 * substitute(natural, {theta: centre}) - natural, domain)) is None:
        return None
    mirror = tidy(mirror, domain)
    return (
        (centre, mirror, peak) if is_zero(substitute(variance, {theta: mirror}) - variance, domain) else None
    )
