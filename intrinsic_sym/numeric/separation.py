"""An integrand in several variables as a sum of products, each factor in one group of the variables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import sympy as sp

from ..algebra.ranges import Range
from ..algebra.trees import symbols_in

Group = frozenset[sp.Symbol]
Term = tuple[sp.Expr, ...]  # factors
_MOST_TERMS = 400


def _terms(expr: sp.Expr, groups: Sequence[Group]) -> list[Term]:
    """The expression multiplied out, wherever it spans several groups and that is possible."""
    if sum(not group.isdisjoint(symbols_in(expr)) for group in groups) < 2:
        return [(expr,)]
    if expr.is_Add:
        return [term for arg in expr.args for term in _terms(arg, groups)]
    if isinstance(expr, sp.log):
        return [term for factor in factors(expr.args[0], groups) for term in _terms_of_log(factor, groups)]
    repeated = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp.p < 5
    parts = [expr.base] * expr.exp.p if repeated else [*factors(expr, groups)]
    if len(parts) == 1:
        return [(expr,)]
    sums = [_terms(part, groups) for part in parts]
    return (
        [(expr,)]
        if math.prod(map(len, sums)) > _MOST_TERMS
        else [sum(choice, ()) for choice in product(*sums)]
    )


def _terms_of_log(factor: sp.Expr, groups: Sequence[Group]) -> list[Term]:
    if isinstance(factor, sp.exp):
        return _terms(factor.args[0], groups)
    return [(sp.log(sp.Abs(factor, evaluate=False), evaluate=False),)]


def factors(expr: sp.Expr, groups: Sequence[Group]) -> Iterator[sp.Expr]:
    """The factors, with an exponential of a sum taken apart."""
    for factor in sp.Mul.make_args(expr):
        if isinstance(factor, sp.exp):
            yield from (sp.exp(sp.Mul(*term), evaluate=False) for term in _terms(factor.args[0], groups))
        else:
            yield factor


def _merged(groups: Sequence[Group], links: Sequence[Group]) -> list[Group]:
    merged = [*groups]
    for link in links:
        if linked := [group for group in merged if group & link]:
            merged = [
                frozenset().union(*linked) if g is linked[0] else g for g in merged if g not in linked[1:]
            ]
    return merged


def separate(
    weight: sp.Expr, integrands: Sequence[sp.Expr], over: Mapping[sp.Symbol, Range]
) -> tuple[list[Group], list[sp.Expr], list[list[list[sp.Expr]]]]:
    """The independent groups, the weight's factor for each, and each integrand's terms factored likewise.

    Factors that are free of the variables go to the first group.
    """
    groups = _merged(
        [frozenset([x]) for x in over], [frozenset({x, *span.free_symbols}) for x, span in over.items()]
    )
    parts = [*factors(weight, groups)]
    groups = _merged(groups, [symbols_in(part) for part in parts])
    sums = [_terms(integrand, groups) for integrand in integrands]
    groups = _merged(groups, [symbols_in(factor) for terms in sums for term in terms for factor in term])
    if len(groups) == 1:
        return groups, [weight], [[[integrand]] for integrand in integrands]

    def by_group(term: Sequence[sp.Expr]) -> list[sp.Expr]:
        places = [next((i for i, group in enumerate(groups) if group & symbols_in(f)), 0) for f in term]
        return [
            sp.Mul(*(f for f, at in zip(term, places, strict=True) if at == i)) for i in range(len(groups))
        ]

    return groups, by_group(parts), [[by_group(term) for term in terms] for terms in sums]
