"""Numerical checks of the results that the engine gets by algebra alone, and so does not check itself."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from ...algebra.domain import Domain
from ...algebra.steps import Step
from ...algebra.trees import substitute
from ...deadline import attempt
from ...numeric.lambdify import lambdify
from ...numeric.points import draw

POINTS = 24
SECONDS = 3
_AGREEMENT = 1e-7
_UNDERFLOW = 1e-290


class FailedCheckError(Exception):
    """A result disagreed with its check."""


def spot_check(
    result: sp.Expr, reference: sp.Expr, domain: Domain, about: str, up_to_constant: Sequence[sp.Symbol] = ()
) -> Step:
    """A sentence on how the two compare at seeded points. Any factor must be free of ``up_to_constant``."""
    errors = attempt(SECONDS, lambda: _differences(result, reference, domain, up_to_constant))
    if errors is None or len(errors) < 2:
        return Step(f"It could not be compared with {about} numerically.")
    if errors.max() > _AGREEMENT:
        raise FailedCheckError(f"The result disagreed with {about} by {errors.max():.0e}, so it is withheld.")
    outcome = f"the largest relative difference was {errors.max():.0e}" if errors.any() else "they were equal"
    return Step(f"Checked against {about} at {len(errors)} points: {outcome}.")


def _differences(
    result: sp.Expr, reference: sp.Expr, domain: Domain, varying: Sequence[sp.Symbol]
) -> np.ndarray:
    if varying and (constants := {s: span for s, span in domain.items() if s not in varying}):
        fixed = {
            s: sp.Rational(f"{values[-1]:.6g}")
            for s, values in draw(constants, ["ordinary"] * POINTS).items()
        }
        result, reference = substitute(result, fixed), substitute(reference, fixed)
        domain = Domain({s: domain[s].xreplace(fixed) for s in domain if s in varying})
    points = draw(domain, ["ordinary"] * POINTS)
    left, right = (
        np.atleast_1d(lambdify(list(points), side)(*points.values())) for side in (result, reference)
    )
    with np.errstate(all="ignore"):
        usable = ~(np.isnan(left) | np.isnan(right))
        left, right = left[usable], right[usable]
        if varying and len(left):
            right = right * np.median(left / right)
        return np.where(left == right, 0, np.nan_to_num(abs(left - right) / (abs(right) + _UNDERFLOW), nan=1))
