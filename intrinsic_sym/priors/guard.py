"""The refusal of a posterior that is improper whatever the data, and the advice that goes with a refusal."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial

import sympy as sp

from ..deadline import attempt
from ..errors import ImproperPosteriorError, ModelError, NonRegularModelError
from ..model.declaration import Model
from .jeffreys import jeffreys_prior
from .propriety import Study
from .reference import reference_prior
from .tails.boundary import direction, examine
from .tails.tubes import Tube

_SECONDS_TO_EXAMINE, _SECONDS_TO_ADVISE = 5.0, 3.0


def require_proper(model: Model, prior: sp.Expr, n: int) -> None:
    """Raise if every sample of size n has an improper posterior. Passing is no proof of propriety."""
    tube = _obstruction(model, prior)
    if tube and n < (least := tube.least):
        text, formulas = direction(tube, model)
        when = "for every sample size" if least == math.inf else f"with {n} observation{'s' * (n != 1)}"
        raise ImproperPosteriorError(
            f"Under the prior {prior} the posterior is improper {when}: its mass is infinite along "
            f"{text.format(*formulas)}. {advice(model, prior, n)}"
        )


@lru_cache(maxsize=256)
def _obstruction(model: Model, prior: sp.Expr) -> Tube | None:
    """The tube that is proved to need most observations."""
    boundary = attempt(_SECONDS_TO_EXAMINE, lambda: examine(model, prior, thorough=False))
    return max(boundary.tubes if boundary else (), key=lambda tube: tube.least, default=None)


def advice(model: Model, prior: sp.Expr, n: int) -> str:
    """What this prior asks of the data, and another prior that works for n observations."""
    parts = [
        attempt(_SECONDS_TO_ADVISE, partial(job, model, prior, n)) for job in (_on_the_data, _on_the_prior)
    ]
    return " ".join(filter(None, parts)) or "Use more observations, or a proper prior."


def _on_the_data(model: Model, prior: sp.Expr, n: int) -> str | None:
    study = Study(model, prior)
    size = study.of_posterior.value
    if size in (None, sp.oo):
        return None
    if size > n or study.conditions:
        return study.posterior_verdict.sentence
    return (
        "It is proper for almost all samples of this size: look for ties, or values at an end of the range."
    )


def _on_the_prior(model: Model, prior: sp.Expr, n: int) -> str | None:
    for name, other in _alternatives(model):
        study, tube = Study(model, other), _obstruction(model, other)
        if other == prior or (tube and tube.least > n):
            continue
        if (study.of_posterior.value or math.inf) <= n and not study.conditions:
            return f"{name}, {other}, gives a proper posterior from n = {study.of_posterior.value}."
    return "Any proper prior would work."


def _alternatives(model: Model) -> Iterator[tuple[str, sp.Expr]]:
    with suppress(ModelError, NonRegularModelError):  # a rule that does not apply is no advice
        yield "Jeffreys' prior", jeffreys_prior(model)
    for symbol in model.params:
        with suppress(ModelError, NonRegularModelError):
            yield f"The reference prior for {symbol}", reference_prior(model, order=[symbol])
