"""Expressions that a user gives along with a model."""

from typing import Any

import numpy as np
import sympy as sp

from ..algebra.trees import symbols_in
from ..errors import ModelError
from ..model.declaration import Model
from ..numeric.lambdify import lambdify
from ..numeric.points import sample_points


def read_function(model: Model, value: Any, role: str) -> sp.Expr:
    """A function of the parameters, and not of the data."""
    expr = model.read(value)
    if not _is_free_of_data(expr, model) or symbols_in(expr).isdisjoint(model.params):
        raise ModelError(f"{role} must be a function of the parameters {tuple(model.params)}, not {expr}.")
    return expr


def read_prior(model: Model, value: Any) -> sp.Expr:
    """A density in the parameters, up to a positive constant."""
    prior = model.read(value)
    if not _is_free_of_data(prior, model) or prior == 0:
        raise ModelError(
            f"A prior is a positive function of the parameters {tuple(model.params)}, not {prior}."
        )
    if not model.domain.is_nonnegative(prior) and not prior.has(sp.Integral, sp.Sum):
        points = sample_points(model.domain, 16)
        values = lambdify(list(points), prior)(*points.values())
        for i in np.flatnonzero(values < 0):
            where = ", ".join(f"{symbol} = {at[i]:.4g}" for symbol, at in points.items())
            raise ModelError(
                f"The prior {prior} is negative at {where}. Give a density, or narrow the ranges."
            )
    return prior


def _is_free_of_data(expr: sp.Basic, model: Model) -> bool:
    return isinstance(expr, sp.Expr) and symbols_in(expr).isdisjoint(model.support)
