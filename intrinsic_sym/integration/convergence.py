"""Where an integral or a sum converges, from the behaviour at its ends."""

from contextlib import suppress
from functools import lru_cache

import sympy as sp

from ..algebra.cases import all_of, compare
from ..algebra.domain import Domain, linear_in
from ..algebra.field import expand
from ..algebra.growth import Lead, T, Unknown, lead, near, swift_parts
from ..algebra.logs import split_log
from ..algebra.ranges import INFINITE, Range
from ..algebra.terms import Monomial, Terms, is_count, total
from .problem import Problem

_BOUNDED = (sp.sin, sp.cos, sp.erf, sp.erfc, sp.atan)


@lru_cache(maxsize=1 << 12)
def convergence(problem: Problem) -> sp.Basic | None:
    """The condition for absolute convergence, or None if it could not be established."""
    if problem.span.integer:
        return _of_series(problem)
    bounded = [b for b, k in problem.integrand.powers.items() if isinstance(b, _BOUNDED) and is_count(k)]
    if bounded and convergence(problem.posed(problem.integrand.without(*bounded))) is sp.true:
        return sp.true
    poles = (
        base
        for base, power in problem.integrand.powers.items()
        if not problem.constants.is_nonnegative(power)
    )
    if any(problem.domain.sign(base) is None for base in poles):
        return None
    try:
        found = [
            condition
            for condition, _ in at_ends(problem.integrand.expr, problem.x, problem.span, problem.constants)
        ]
    except Unknown:
        return None
    return all_of(found, problem.constants)


def jointly(weight: Problem, parts: Terms) -> tuple[sp.Basic | None, sp.Expr | None]:
    """Where a sum of terms is integrable under a weight, and its integral elsewhere; None if unknown."""
    if not weight.span.integer:
        with suppress(Unknown):
            ends = at_ends(weight.integrand.expr * total(parts), weight.x, weight.span, weight.constants)
            signs = {weight.constants.sign(size) for converges, size in ends if converges is not sp.true}
            infinity = sp.nan if signs == {1, -1} else _infinity(signs)
            return all_of([converges for converges, _ in ends], weight.constants), infinity
    # Terms of one sign cannot cancel.
    return None, _infinity(
        {weight.domain.sign(c * weight.times(part).integrand.expr) for part, c in parts.items()}
    )


def _infinity(signs: set[int | None]) -> sp.Expr | None:
    return sp.oo if signs == {1} else -sp.oo if signs == {-1} else None


def at_ends(expr: sp.Expr, x: sp.Symbol, span: Range, domain: Domain) -> list[tuple[sp.Basic, sp.Expr]]:
    """For each end, the condition for convergence there and a quantity with the integrand's sign."""
    found = []
    for end, side in ((span.lo, 1), (span.hi, -1)):
        term = Lead(sp.S.One, sp.S(-2 if end in INFINITE else 0))
        for part in sp.Mul.make_args(expr):
            term = term.times(lead(near(part, x, end, side), domain))
        found.append((_integrable(term, domain), term.coefficient))
    return found


def _integrable(term: Lead, domain: Domain) -> sp.Basic:
    by_power = compare(term.order, ">=" if domain.is_positive(-1 - term.logs) else ">", -1, domain)
    if expand(term.order + 1) == 0:
        by_power = compare(term.logs, "<", -1, domain)
    if term.rate == 0:
        return by_power
    swift = swift_parts(term.rate, domain)
    if not swift:
        raise Unknown
    if all(domain.is_positive(-part.coefficient) for part in swift):
        return sp.true
    strength = lead(term.rate, domain).coefficient
    return compare(strength, "<=" if by_power is sp.true and len(swift) == 1 else "<", 0, domain)


def _of_series(problem: Problem) -> sp.Basic | None:
    """By Stirling's formula, the log of a term is ``a*x*log(x) + b*x + c*log(x)`` and a bounded rest."""
    x, domain = problem.x, problem.constants
    if problem.span.lo == -sp.oo:
        return None
    if problem.span.hi != sp.oo:
        return sp.true
    rates = problem.shape.rates
    if rates is None or not set(rates) <= {1}:
        return None
    a, b, c = sp.S.Zero, rates.get(sp.S.One, sp.S.Zero), sp.S.Zero
    if b.has(sp.I):  # an alternating series may converge where the sum of its sizes does not
        sizes = Monomial(
            problem.integrand.powers, {g: r.subs(sp.I, 0) for g, r in problem.integrand.rates.items()}
        )
        return sp.true if _of_series(problem.posed(sizes)) is sp.true else None
    for base, power in problem.integrand.powers.items():
        if isinstance(base, sp.gamma):
            line = linear_in(base.args[0], x)
            if line is None or not domain.is_positive(line[0]):
                return None
            a, b = a + power * line[0], b + power * line[0] * (split_log(line[0], domain) - 1)
            c += power * (line[1] - sp.S.Half)
            continue
        try:
            term = lead(base.xreplace({x: 1 / T}), domain)
        except Unknown:
            return None
        if term.rate != 0:
            return None
        c -= power * term.order
    for growth in (a, b):
        if expand(growth) != 0:
            return compare(growth, "<", 0, domain)
    return compare(c, "<", -1, domain)
