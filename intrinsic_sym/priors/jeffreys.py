"""Jeffreys' rule, for all the parameters together or for independent groups of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy as sp

from ..algebra.powers import multiply
from ..algebra.steps import Derivation
from ..deadline import bounded
from ..model.declaration import Model, require_model
from .curvature import regular_information
from .kernels import involving
from .ordering import completed, read_groups


@bounded
def jeffreys_prior(model: Model) -> sp.Expr:
    """The root of the determinant of the Fisher information, up to a constant.

    >>> from intrinsic_sym import integers
    >>> jeffreys_prior(Model("p^x * (1-p)^(1-x)", support={"x": integers(0, 1)}, params={"p": (0, 1)}))
    1/sqrt(p*(1 - p))
    """
    return derive_jeffreys(model).result


def derive_jeffreys(model: Model) -> Derivation:
    """``jeffreys_prior`` with the steps taken."""
    return _jeffreys(require_model(model))


@lru_cache(maxsize=256)
def _jeffreys(model: Model) -> Derivation:
    information = regular_information(model)
    return information.prior(
        "The root of its determinant, up to a constant:", information.volume(information.params)
    )


@bounded
def independence_jeffreys_prior(model: Model, groups: Sequence[Any] | None = None) -> sp.Expr:
    """The product of the Jeffreys priors of each group of parameters, with the others held fixed.

    Parameters that ``groups`` leaves out stand alone. A factor that is constant within a group is dropped.

    >>> gamma = Model("b^a*x^(a-1)*exp(-b*x)/gamma(a)", {"x": (0, "oo")}, {"a": (0, "oo"), "b": (0, "oo")})
    >>> independence_jeffreys_prior(gamma)
    sqrt(polygamma(1, a))/b
    """
    information = regular_information(require_model(model))
    blocks = completed(read_groups(model, groups), information.params)
    kernels = [involving(information.volume(block), block) for block in blocks]
    return information.prior("The product of the groups' priors:", multiply(*kernels)).result
