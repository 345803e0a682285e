"""Numerical stand-ins for an expansion, where an expression holds an unsolved integral."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from ...numeric.lambdify import lambdify
from .series import t
from .witness import Point

_FAR = np.array([1e2, 1e3, 1e4])


def values_at(expr: sp.Expr, points: Sequence[Point]) -> np.ndarray:
    symbols = list(points[0])
    values = lambdify(symbols, expr)(*(np.array([float(point[s]) for point in points]) for s in symbols))
    return np.broadcast_to(values, len(points))


def measured_power(expr: sp.Expr, point: Point) -> float:
    """The slope of log|expr| against log t far out; nan if it is not measured, or is still rising."""
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(values_at(expr, [{**point, t: far} for far in _FAR])))
        if logs[-1] == -np.inf:
            return -np.inf
        before, last = np.diff(logs) / np.diff(np.log(_FAR))
    return float(last) if last < before + 0.15 or last > 0 else np.nan
