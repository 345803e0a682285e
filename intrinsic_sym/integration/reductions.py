"""Rules that turn one problem into simpler ones on the same variable."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from ..algebra.ranges import Range
from ..algebra.spans import combination
from ..algebra.terms import Monomial, Terms, is_count, times
from ..algebra.trees import holds, substitute
from .fractions import poles_of, rational_part
from .problem import Problem, Reduction


def spread(problem: Problem, rest: Monomial, parts: Terms) -> list[tuple[sp.Expr, Problem]]:
    return [(c, problem.posed(part)) for part, c in times({rest: sp.S.One}, parts).items()]


def multiplied_out(problem: Problem) -> Iterator[Reduction]:
    """Sums of logs come first: they must be opened whatever else is done."""
    sums = {b: e for b, e in problem.integrand.powers.items() if b.is_Add and is_count(e)}
    chosen = {b: e for b, e in sums.items() if holds(b, sp.log)} or sums
    if chosen:
        parts = problem.terms(sp.Mul(*[base**power for base, power in chosen.items()]))
        yield Reduction("", spread(problem, problem.integrand.without(*chosen), parts))


def reflected(problem: Problem) -> tuple[sp.Expr, Problem]:
    span = problem.span
    return problem.on(
        Range(-span.hi, -span.lo, span.integer), substitute(problem.integrand.expr, {problem.x: -problem.x})
    )


def parity(problem: Problem) -> int | None:
    """1 for an even integrand on a symmetric range, -1 for an odd one."""
    if problem.span.lo != -problem.span.hi or problem.span.integer:
        return None
    sign, mirror = reflected(problem)
    return int(sign) if mirror.integrand == problem.integrand and sign in (1, -1) else None


def odd(problem: Problem) -> sp.Expr | None:
    return sp.S.Zero if parity(problem) == -1 else None


def folded(problem: Problem) -> Iterator[Reduction]:
    if parity(problem) == 1:
        coefficient, half = problem.on(Range(sp.S.Zero, problem.span.hi), problem.integrand.expr)
        yield Reduction("fold the range at 0", [(2 * coefficient, half)])
    elif problem.span.integer and problem.span.lo == -sp.oo and problem.span.hi != sp.oo:
        yield Reduction("reflect the range", [reflected(problem)])


def from_zero(problem: Problem) -> Iterator[Reduction]:
    """A finite range as the difference of two that start at 0, where the tables' integrals do."""
    (lo, hi), sums = problem.ends, problem.shape.sums
    if problem.span.integer or hi == sp.oo or not problem.constants.is_positive(lo):
        return
    wide, narrow = (replace(problem, span=Range(sp.S.Zero, end)) for end in (hi, lo))
    if sums and problem.shape.has(sums=len(sums)) and all(wide.domain.is_positive(f.base) for f in sums):
        yield Reduction("subtract two integrals from 0", [(sp.S.One, wide), (sp.S.NegativeOne, narrow)])


def partial_fractions(problem: Problem) -> Iterator[Reduction]:
    x, factors = problem.x, rational_part(problem)
    if not any(power < 0 for base, power in factors.items() if base != x):
        return
    function = sp.Mul(*[base**power for base, power in factors.items()])
    poles, degree = poles_of(function, x)
    basis = [x**i for i in range(degree + 1)] + [
        x**i / f**j for f, d, m in poles for j in range(1, m + 1) for i in range(d)
    ]
    weights = combination(function, basis, frozenset([x])) or {}
    if len(weights) > 1:
        parts = problem.terms(sp.Add(*[weight * basis[i] for i, weight in weights.items()]))
        yield Reduction(
            "split into partial fractions", spread(problem, problem.integrand.without(*factors), parts)
        )
