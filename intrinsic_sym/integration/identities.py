"""Means that follow from a density's mass being 1 at every value of its parameters."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import canonical
from ..algebra.cases import switches
from ..algebra.domain import Domain
from ..algebra.logs import split_log
from ..algebra.ranges import Range
from ..algebra.rational import is_finite
from ..algebra.spans import Span
from ..algebra.trees import symbols_in

MAX_SECOND_ORDER = 3


def by_identities(
    density: sp.Expr,
    functions: Sequence[sp.Expr],
    over: Mapping[sp.Symbol, Range],
    domain: Domain,
    order: int,
) -> list[sp.Expr | None]:
    """The mean of each function that is a constant plus a combination of the density's relative derivatives.

    Each of those has mean 0. The first ones are the scores, which settle every full exponential family.
    """
    scope, variables = domain | over, frozenset(over)
    log_density = split_log(density, scope)
    fixed = variables.union(
        *(span.free_symbols for span in over.values()), *(symbols_in(g) for g, _ in switches(density))
    )
    free = [s for s in domain if s in symbols_in(density) and s not in fixed and not domain[s].integer]
    scores = [derivative(log_density, s) for s in free]
    basis = [sp.S.One, *scores]
    if order == 2 and len(free) <= MAX_SECOND_ORDER:
        pairs = combinations_with_replacement(zip(free, scores, strict=True), 2)
        basis += [first * second + derivative(second, s) for (s, first), (_, second) in pairs]
    usable = [f for f in functions if is_finite(f)] if all(map(is_finite, basis)) else []
    if not usable:
        return [None] * len(functions)
    together = canonical(sp.Tuple(*usable, *basis), scope)
    span = Span(together[: len(usable)], together[len(usable) :], variables)
    weights = {f: span.weights(i) for i, f in enumerate(usable)}
    return [
        None if (w := weights.get(f)) is None else span.field.expression(w[0]) if 0 in w else sp.S.Zero
        for f in functions
    ]
