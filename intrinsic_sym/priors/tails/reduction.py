"""Proofs that an integral over the parameters is finite: exact integration, then the ends of what is left."""

from collections.abc import Mapping
from functools import partial

import sympy as sp

from ...algebra.domain import Domain
from ...algebra.powers import factorise, product
from ...algebra.ranges import Range
from ...algebra.rational import is_finite
from ...algebra.steps import Step
from ...algebra.trees import fresh_symbol, holds, substitute
from ...deadline import attempt
from ...model.closing import checked_integral
from ...model.declaration import Model
from ..asymptotics.expansion import Expansion, deepening
from ..asymptotics.witness import Unresolved, cases, exhaustive, witnesses
from ..kernels import divided, involving, symbols_of
from .paths import poles, rays

_SECONDS_EACH = 1.5


def posterior_proof(model: Model, prior: sp.Expr, n: int) -> list[Step] | None:
    """Steps that show the posterior of n observations to be proper for almost all data, or None."""
    if n and (model.moving or any(span.integer for span in model.support.values())):
        return None
    data: dict[sp.Symbol, Range] = {}
    integrand = prior
    for i in range(1, n + 1):
        names = {x: fresh_symbol(f"{x.name}_{i}", {*model.full_domain, *data}) for x in model.support}
        data |= {names[x]: span.xreplace(names) for x, span in model.support.items()}
        integrand *= substitute(model.density, names)
    return _proof(integrand, model.params, Domain({**model.known, **data}))


def _proof(integrand: sp.Expr, params: Mapping[sp.Symbol, Range], outer: Domain) -> list[Step] | None:
    if not params:
        return []
    domain = outer | params
    kernel = involving(factorise(integrand, domain), params)
    loose = [s for s in reversed(list(params)) if not any(s in span.free_symbols for span in params.values())]
    for symbol in loose:
        own, rest = involving(kernel, {symbol}), {s: span for s, span in params.items() if s != symbol}
        if (symbols_of(own) | params[symbol].free_symbols).isdisjoint(rest):
            if not _ends_converge(product(own), symbol, params[symbol], outer):
                return None
            step = Step("The factor that holds {} is integrable at both ends of its range.", (symbol,))
            return _then(step, _proof(product(divided(kernel, own)), rest, outer))
    for symbol in sorted(loose, key=lambda s: is_finite(params[s].lo)):
        rest = {s: span for s, span in params.items() if s != symbol}
        if (value := _closed_integral(product(kernel), symbol, params[symbol], outer | rest)) is not None:
            step = Step("Integrating out {} leaves, up to a constant, {}.", (symbol, value))
            return _then(step, _proof(value, rest, outer))
    return None


def _then(step: Step, later: list[Step] | None) -> list[Step] | None:
    return None if later is None else [step, *later]


def _closed_integral(integrand: sp.Expr, symbol: sp.Symbol, span: Range, domain: Domain) -> sp.Expr | None:
    found = attempt(_SECONDS_EACH, lambda: checked_integral(integrand, {symbol: span}, domain).result)
    usable = found is not None and is_finite(found) and not holds(found, sp.Integral, sp.Sum, sp.Piecewise)
    return found if usable else None


def _ends_converge(density: sp.Expr, symbol: sp.Symbol, span: Range, outer: Domain) -> bool:
    cuts, complete = poles(density, {symbol: span}, outer | {symbol: span})
    for path in rays({symbol: span}, cuts, set(outer), thorough=False) if complete else ():
        tail = substitute(density, path.values) * path.volume
        try:
            found = cases(deepening(partial(Expansion.converges, expr=tail)), witnesses(outer))
        except Unresolved:
            return False
        if not (all(case.result for case in found) and exhaustive(case.signs for case in found)):
            return False
    return complete
