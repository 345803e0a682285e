"""The Kullback-Leibler divergence."""

from functools import lru_cache

import sympy as sp

from ..algebra.cases import all_of, compare, nested
from ..algebra.conditions import with_solved_conditions
from ..algebra.domain import Domain, difference, linear_in
from ..algebra.logs import split_log
from ..algebra.ranges import INFINITE
from ..algebra.removable import root_of
from ..algebra.steps import Derivation, Step
from ..algebra.trees import nodes, substitute, symbols_in
from ..deadline import bounded
from ..errors import ModelError
from ..model.declaration import Model, require_model
from ..model.making import extended
from .moments import as_defined, checked_mean, vanishes_by_poles
from .unwieldy import by_symbols


@bounded
def kl_divergence(p: Model, q: Model) -> sp.Expr:
    """The mean of ``log(p/q)`` under ``p``, for any two models on one sample space; ``oo`` where infinite.

    A name that both models use is one quantity.

    >>> from intrinsic_sym import Model
    >>> uniform = Model("1/a", {"x": (0, "a")}, {"a": (0, "oo")})
    >>> kl_divergence(uniform, uniform(a="b"))
    Piecewise((log(b/a), a <= b), (oo, True))
    """
    return derive_kl(require_model(p), require_model(q)).result


def aligned(p: Model, q: Model) -> tuple[Model, Domain]:
    """``q`` in the symbols of ``p``, and the domain of the pair."""
    if [span.integer for span in p.support.values()] != [span.integer for span in q.support.values()] and (
        {(x.name, r.integer) for x, r in p.support.items()}
        != {(x.name, r.integer) for x, r in q.support.items()}
    ):
        raise ModelError(
            f"The two models are not on one sample space: {dict(p.support)} and {dict(q.support)}. They need "
            "as many variables, discrete or continuous alike."
        )
    mine = {symbol.name: symbol for symbol in p.full_domain}
    by_name = {x.name for x in q.support} == {x.name for x in p.support}
    names = {s: mine[s.name] for s in q.full_domain if s.name in mine}
    if clash := [s for s in q.domain if names.get(s) in p.support]:
        raise ModelError(
            f"{clash[0]} is a data variable of one model and a parameter of the other. Rename it."
        )
    names |= {} if by_name else dict(zip(q.support, p.support, strict=True))
    q = Model.from_parts(q.parts.replaced(names), q.origin) if any(a != b for a, b in names.items()) else q
    domain = Domain({**p.domain, **{s: span for s, span in q.domain.items() if s not in p.domain}})
    for symbol, span in q.domain.items():
        if span != domain[symbol]:
            domain = domain.given(
                sp.And(*[compare(a, ">=", b, domain) for a, b in ((symbol, span.lo), (span.hi, symbol))])
            )
    return q, domain


@lru_cache(maxsize=256)
def derive_kl(p: Model, q: Model) -> Derivation:
    if found := by_symbols(derive_kl, p, q):
        return found
    q, domain = aligned(p, q)
    if p.parts[:2] == q.parts[:2]:
        return Derivation(sp.S.Zero, (Step("The two densities are the same."),))
    if vanishes_by_poles(p) or vanishes_by_poles(q):
        return as_defined(p, sp.log(p.density / extended(q, p.support), evaluate=False))
    inside = _containment(p, q, domain)
    if inside is None:
        return _mean_log_ratio(p, extended(q, p.support), domain)
    if inside is sp.false:
        return Derivation(sp.oo, (Step("The first model has mass outside the support of the second."),))
    if inside is sp.true:
        return _mean_log_ratio(p, q.density, domain, q.log_density)
    step = Step("The divergence is infinite unless the second support holds the first: {}.", (inside,))
    found = _where_nested(p, q, domain, inside)
    cases = nested([(found.result, inside), (sp.oo, sp.true)])
    return Derivation(with_solved_conditions(cases, domain), (step, *found.steps))


def _mean_log_ratio(p: Model, other: sp.Expr, domain: Domain, log_other: sp.Expr | None = None) -> Derivation:
    log_other = split_log(other, domain | p.support) if log_other is None else log_other
    definition = sp.log(sp.Mul(p.density, sp.Pow(other, -1, evaluate=False), evaluate=False), evaluate=False)
    return checked_mean(p, p.log_density - log_other, definition, domain)


def _where_nested(p: Model, q: Model, domain: Domain, inside: sp.Basic) -> Derivation:
    """Supports that nest only when they are equal tie one symbol to the others."""
    equalities = [c for c in sp.And.make_args(inside) if isinstance(c, sp.Eq)]
    if equalities and (root := root_of(equalities[0].lhs - equalities[0].rhs, domain)):
        return derive_kl(*(m({root[0]: root[1]}) if root[0] in m.domain else m for m in (p, q)))
    return _mean_log_ratio(p, q.density, domain.given(inside), q.log_density)


def _containment(p: Model, q: Model, domain: Domain) -> sp.Basic | None:
    """The condition for the support of ``q`` to hold that of ``p``; None if the ranges alone can't tell."""
    scope, conditions = domain | p.support, []
    for x, span in p.support.items():
        for gap in (difference(span.lo, q.support[x].lo), difference(q.support[x].hi, span.hi)):
            lowest = [gap] if not scope.is_nonnegative(gap) else []
            for y in reversed(p.support):
                if any(y in symbols_in(g) and linear_in(g, y) is None for g in lowest):
                    return None
                ends = p.support[y].lo, p.support[y].hi
                lowest = [_at(g, y, end, scope) for g in lowest for end in ends]
            conditions += [compare(g, ">=", 0, domain) for g in dict.fromkeys(lowest)]
    inside = all_of(conditions, domain)
    return None if inside is not sp.true and _has_holes(p) else inside


def _at(line: sp.Expr, y: sp.Symbol, end: sp.Expr, domain: Domain) -> sp.Expr:
    if y not in symbols_in(line) or end not in INFINITE:
        return substitute(line, {y: end})
    return (domain.sign(line.diff(y)) or -sp.sign(end)) * end


def _has_holes(model: Model) -> bool:
    """Whether the density may be 0 on part of its declared support."""
    for node in nodes(model.density):
        if isinstance(node, sp.Piecewise) and any(value == 0 for value, _ in node.args):
            return True
        if isinstance(node, sp.Heaviside | sp.Max) and not model.full_domain.is_positive(node):
            return True
    return False
