"""Expectations and entropy."""

from functools import lru_cache
from typing import Any

import sympy as sp

from ..algebra.domain import Domain
from ..algebra.ranges import assumed_range
from ..algebra.rational import expand
from ..algebra.steps import Derivation, Step
from ..algebra.trees import nodes, symbols_in
from ..deadline import bounded
from ..integration.engine import means, plain_integral
from ..model.closing import checked
from ..model.declaration import Model, require_model
from .unwieldy import by_symbols


def checked_mean(model: Model, function: sp.Expr, definition: sp.Expr, domain: Domain) -> Derivation:
    """The mean of ``function``, checked against that of ``definition``, its spelling before any algebra."""
    found = means(model.density, [function], model.support, domain)
    found = checked(model.density, [definition], found, model.support, domain)
    return Derivation(found.result[0], found.steps)


def vanishes_by_poles(model: Model) -> bool:
    """Whether a binomial coefficient may be 0 on the declared support, where its log-gammas have poles."""
    scope = model.full_domain
    for n, k in (node.args for node in nodes(model.density) if isinstance(node, sp.binomial)):
        counts = [c for c in (k, expand(n - k)) if scope.is_integer(c) and symbols_in(c) & set(model.support)]
        if not all(map(scope.is_nonnegative, counts)):
            return True
    return False


def as_defined(model: Model, function: sp.Expr) -> Derivation:
    step = Step("The density is 0 on part of its declared support, so the sum is kept as it is defined.")
    return Derivation(plain_integral(model.density * function, model.support), (step,))


@bounded
def expectation(model: Model, expr: Any) -> sp.Expr:
    """The mean of an expression in the data variables: ``oo`` where it diverges, ``nan`` if undefined.

    Text may use only declared names. In a SymPy expression, any other symbol has the range that its own
    assumptions give.

    >>> from intrinsic_sym import Model
    >>> expectation(Model("a/x^(a + 1)", {"x": (1, "oo")}, {"a": (0, "oo")}), "x")
    Piecewise((a/(a - 1), a > 1), (oo, True))
    """
    return derive_expectation(require_model(model), model.read(expr, open=not isinstance(expr, str))).result


@lru_cache(maxsize=256)
def derive_expectation(model: Model, expr: sp.Expr) -> Derivation:
    extra = sorted(expr.free_symbols - set(model.full_domain), key=str)
    if not extra and (found := by_symbols(lambda general: derive_expectation(general, expr), model)):
        return found
    return checked_mean(model, expr, expr, model.domain | {symbol: assumed_range(symbol) for symbol in extra})


@bounded
def entropy(model: Model) -> sp.Expr:
    """The mean of minus the log density, in nats.

    >>> from intrinsic_sym import Model
    >>> entropy(Model("r*exp(-r*x)", {"x": (0, "oo")}, {"r": (0, "oo")}))
    1 - log(r)
    """
    return derive_entropy(require_model(model)).result


@lru_cache(maxsize=256)
def derive_entropy(model: Model) -> Derivation:
    if found := by_symbols(derive_entropy, model):
        return found
    definition = -sp.log(model.density, evaluate=False)
    if vanishes_by_poles(model):
        return as_defined(model, definition)
    return checked_mean(model, -model.log_density, definition, model.domain)
