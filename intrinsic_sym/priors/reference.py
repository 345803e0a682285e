"""The reference prior: reads the request, and sends it to the rule that applies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from ..algebra.steps import Derivation, Step
from ..algebra.trees import holds, symbols_in
from ..deadline import bounded
from ..errors import ModelError
from ..model.declaration import Model, require_model
from . import discrete
from .compacts import Compacts, read_compacts
from .conditional import NoLimit
from .edges import any_information
from .interest import for_interest
from .ordering import Groups, as_list, completed, flat, read_groups
from .reading import read_function
from .regions import NotReordered, reordered
from .sequential import berger_bernardo

METHODS = ("embedding", "estimator", "hierarchy")
RECTANGLES = Compacts()


@bounded
def reference_prior(
    model: Model,
    order: Sequence[Any] | None = None,
    interest: Any = None,
    compacts: Any = None,
    method: str | None = None,
    hierarchy: Model | None = None,
    estimator: Any = None,
) -> sp.Expr:
    """The prior that maximises the information missing about each group of parameters in turn.

    The result is a density in the declared parameters, up to a constant. ``order`` lists names or groups of
    names, the most important first; those left out follow one at a time, as declared. ``interest`` is a
    function of the parameters that comes before them all. ``compacts`` maps functions of the parameters to
    bounds that widen with one new symbol, such as ``{"a": (0, "l"), "b": (0, "l")}``. The default is
    rectangles.

    An integer parameter takes ``method="embedding"``, ``method="estimator"`` (from the sample mean of
    ``estimator``, by default of the data), or a ``hierarchy``: a model whose variable is that parameter.

    >>> normal = Model("exp(-(x - mu)^2/(2*sigma^2))/(sigma*sqrt(2*pi))",
    ...                support={"x": ("-oo", "oo")}, params={"mu": ("-oo", "oo"), "sigma": (0, "oo")})
    >>> reference_prior(normal)
    1/sigma
    >>> reference_prior(normal, interest="mu/sigma")
    1/(sigma*sqrt(mu**2 + 2*sigma**2))
    """
    return derive_reference(model, order, interest, compacts, method, hierarchy, estimator).result


def derive_reference(
    model: Model,
    order: Sequence[Any] | None = None,
    interest: Any = None,
    compacts: Any = None,
    method: str | None = None,
    hierarchy: Model | None = None,
    estimator: Any = None,
) -> Derivation:
    """``reference_prior`` with the steps taken: the method, the nuisance parameters and the compact sets."""
    groups = read_groups(require_model(model), order)
    focus = None if interest is None else read_function(model, interest, "interest")
    sets = read_compacts(model, compacts)
    if not discrete.integer_params(model):
        if any(option is not None for option in (method, hierarchy, estimator)):
            raise ModelError("method=, hierarchy= and estimator= are for a model with an integer parameter.")
        return _for_real(model, groups, focus, sets)
    hierarchy = None if hierarchy is None else require_model(hierarchy)
    method = _read_method(method, hierarchy, estimator)
    return _for_integer(model, groups, focus, sets, method, hierarchy, _read_statistics(model, estimator))


def derive_default(model: Model, first: Sequence[sp.Symbol] = ()) -> Derivation:
    """The prior for inference: the one-at-a-time reference prior, with these parameters first.

    If that is not found, or nests one integral in another, all the parameters form one group instead.
    This is Jeffreys' rule in a regular model, and the first step says so.
    """
    try:
        found = derive_reference(model, list(first))
        if len(model.params) == 1 or not _nests_integrals(found.result):
            return found
        reason = "nests one integral in another"
    except (NoLimit, NotReordered):
        reason = "was not found"
    found = derive_reference(model, [list(model.params)])
    step = Step(f"The one-at-a-time reference prior {reason}, so all the parameters form one group.")
    return Derivation(found.result, (step, *found.steps))


def _nests_integrals(prior: sp.Expr) -> bool:
    return any(holds(outer.function, sp.Integral, sp.Sum) for outer in prior.atoms(sp.Integral))


def _read_method(method: Any, hierarchy: Model | None, estimator: Any) -> str | None:
    if method is not None and method not in METHODS:
        raise ModelError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    implied = {
        name for name, given in (("hierarchy", hierarchy), ("estimator", estimator)) if given is not None
    }
    chosen = implied | ({method} if method else set())
    if len(chosen) > 1 or (method == "hierarchy" and hierarchy is None):
        raise ModelError(
            "Choose one of method='embedding', method='estimator', estimator=... and hierarchy=Model(...)."
        )
    return next(iter(chosen), None)


def _read_statistics(model: Model, estimator: Any) -> tuple[sp.Expr, ...]:
    if estimator is None:
        return tuple(model.support)
    statistics = tuple(map(model.read, as_list(estimator)))
    if not statistics or any(symbols_in(statistic) & set(model.params) for statistic in statistics):
        raise ModelError(
            f"An estimator is a function of one observation and not of the parameters: {estimator}."
        )
    return statistics


@lru_cache(maxsize=256)
def _for_real(
    model: Model, groups: Groups = (), focus: sp.Expr | None = None, sets: Compacts = RECTANGLES
) -> Derivation:
    information = any_information(model)
    if focus is not None:
        found = for_interest(information, focus, groups, sets)
    else:
        groups = completed(groups, information.params)
        domain = reordered(information.domain, flat(groups))
        found = berger_bernardo(replace(information, domain=domain), groups, sets)
    return information.prior("The reference prior, up to a constant:", found.result, found.steps)


@lru_cache(maxsize=64)
def _for_integer(
    model: Model,
    groups: Groups,
    focus: sp.Expr | None,
    sets: Compacts,
    method: str | None,
    hierarchy: Model | None,
    statistics: tuple[sp.Expr, ...],
) -> Derivation:
    tried: tuple[Step, ...] = ()
    if method in (None, "embedding"):
        try:
            rule = partial(_for_real, groups=groups, focus=focus, sets=sets)
            return discrete.finished(discrete.by_embedding(model, rule), model)
        except discrete.NoEmbedding as reason:
            if method:
                raise ModelError(f"{reason} Use method='estimator', or pass a hierarchy=.") from None
            tried = (Step(str(reason).replace("{", "{{").replace("}", "}}")),)
    first = tuple(discrete.integer_params(model))
    if focus is not None or sets.bounds or groups[:1] not in ((), (first,)):
        raise ModelError(
            f"Only embedding can put anything before the integer parameter {first[0]}, or use compact sets. "
            "Leave out order=, interest= and compacts=."
        )
    if hierarchy is None:
        found = discrete.by_estimator(model, statistics, partial(_for_real, groups=groups[1:]))
    else:
        found = discrete.by_hierarchy(model, hierarchy, _for_real)
    return discrete.finished(Derivation(found.result, (*tried, *found.steps)), model)
