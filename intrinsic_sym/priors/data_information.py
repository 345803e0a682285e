"""Zellner's maximal data information prior."""

import sympy as sp

from ..algebra.rational import is_finite
from ..deadline import bounded
from ..errors import ModelError
from ..information.moments import entropy
from ..model.declaration import Model, require_model
from .curvature import require_params
from .kernels import involving, kernel_of, written


@bounded
def maximal_data_information_prior(model: Model) -> sp.Expr:
    """exp(-entropy of one observation), up to a constant. It changes under re-parametrisation.

    >>> from intrinsic_sym import integers
    >>> maximal_data_information_prior(Model("p^x * (1-p)^(1-x)", {"x": integers(0, 1)}, {"p": (0, 1)}))
    p**p*(1 - p)**(1 - p)
    """
    require_params(require_model(model))
    value = entropy(model)
    if not is_finite(value):
        raise ModelError(
            f"The entropy is {value}, so this prior does not exist. Declare ranges on which it is finite."
        )
    return written(involving(kernel_of(sp.exp(-value), model.domain), model.params), model.domain)
