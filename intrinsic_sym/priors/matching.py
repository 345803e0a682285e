"""Whether a prior's one-sided credible bounds have frequentist coverage to order 1/n."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.rational import factor, inverse
from ..algebra.steps import Step
from ..algebra.tidy import is_zero, tidy
from ..deadline import bounded
from ..model.declaration import Model, require_model
from ..numeric.lambdify import lambdify
from .asymptotics.witness import witnesses
from .curvature import regular_information
from .reading import read_function, read_prior

_POINTS = 12
_AGREES, _DIFFERS = 1e-8, 1e-5


@dataclass(frozen=True)
class Matching:
    """``status`` is "proved", "agrees" (numerically), "refuted" or "undecided". True for the first two."""

    status: str
    residual: sp.Expr
    counterexample: Mapping[sp.Symbol, float] | None
    steps: tuple[Step, ...]

    def __bool__(self) -> bool:
        return self.status in ("proved", "agrees")

    def __repr__(self) -> str:
        return self.steps[-1].sentence


@bounded
def probability_matching(model: Model, prior: Any, interest: Any) -> Matching:
    """Check the equation of first-order matching for a parameter, or a function g of the parameters.

    With I the Fisher information and v = I⁻¹∇g, the vector field prior·v/√(∇g·v) must have no divergence.

    >>> normal = Model("exp(-(x - mu)^2/(2*sigma^2))/(sigma*sqrt(2*pi))",
    ...                support={"x": ("-oo", "oo")}, params={"mu": ("-oo", "oo"), "sigma": (0, "oo")})
    >>> [probability_matching(normal, prior, "sigma").status for prior in ("1/sigma", "1/sigma^2")]
    ['proved', 'refuted']
    """
    information = regular_information(require_model(model))
    density, focus = read_prior(model, prior), read_function(model, interest, "interest")
    gradient = sp.Matrix([derivative(focus, symbol) for symbol in model.params])
    direction = (inverse(information.matrix) * gradient).applyfunc(factor)
    variance = factor(gradient.dot(direction))
    terms = [
        term
        for v, s in zip(direction, model.params, strict=True)
        for term in (
            derivative(v, s),
            v * derivative(density, s) / density,
            -v * derivative(variance, s) / (2 * variance),
        )
    ]
    proved = is_zero(sp.Add(*terms), information.domain)
    residual = sp.S.Zero if proved else tidy(sp.Add(*terms), information.domain)
    status, point = ("proved", None) if proved else _at_points(terms, information.domain)
    conclusion = {
        "proved": "The prior is first-order matching for {}: proved.",
        "agrees": "The prior is first-order matching for {} at every point tried; this is not a proof.",
        "refuted": "The prior is not first-order matching for {}.",
        "undecided": "Whether the prior is first-order matching for {} is undecided.",
    }[status]
    steps = (
        Step(
            "The estimate of {} has asymptotic variance {} per observation.",
            (focus, tidy(variance, information.domain)),
        ),
        Step(
            "The matching equation, divided by the prior and the standard deviation, leaves {}.", (residual,)
        ),
        Step(conclusion, (focus,)),
    )
    return Matching(status, residual, point, steps)


def _at_points(terms: list[sp.Expr], domain: Domain) -> tuple[str, dict[sp.Symbol, float] | None]:
    points = [
        {s: float(value) for s, value in witness.point.items()} for witness in witnesses(domain, _POINTS)
    ]
    columns = [np.array([point[symbol] for point in points]) for symbol in domain]
    values = np.array([lambdify(list(domain), term)(*columns) for term in terms])
    with np.errstate(all="ignore"):
        gaps = np.abs(values.sum(axis=0)) / np.abs(values).sum(axis=0)
    if (gaps > _DIFFERS).any():
        return "refuted", points[int(np.nanargmax(gaps))]
    return "agrees" if (gaps < _AGREES).all() else "undecided", None
