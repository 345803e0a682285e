"""Numerical stand-ins for an expansion, where an expression holds an unsolved integral."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy as sp

from ...algebra.domain import Domain
from ...algebra.trees import symbols_in
from ...numeric.logspace import LogBuilder
from .series import t
from .witness import Unresolved, witnesses

_LOGS_OF_T = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 30])
_RELIABLE = 1e-4
_STEEP = 6.0


def reliable_logs(expr: sp.Expr, points: Mapping[sp.Symbol, np.ndarray]) -> np.ndarray:
    """log|expr| in floats, and nan wherever rounding or quadrature leaves it in doubt."""
    builder = LogBuilder(list(points))
    slot = builder.value(sp.log(sp.Abs(expr, evaluate=False), evaluate=False))
    with np.errstate(all="ignore"):
        values, errors = builder.tape.run_tracked(list(points.values()), [0.0] * len(points))
        return np.where(errors[slot] < _RELIABLE, values[slot], np.nan) + 0 * sum(points.values())


def _far_out(expr: sp.Expr, domain: Domain) -> list[tuple[np.ndarray, np.ndarray]]:
    """At each of a few points of the domain: log t and log|expr|, for the last four t that are reliable."""
    points = [witness.point for witness in witnesses(domain, 3 if symbols_in(expr) - {t} else 1)]
    columns = {s: np.repeat([float(point[s]) for point in points], len(_LOGS_OF_T)) for s in domain}
    logs = reliable_logs(expr, {**columns, t: np.tile(np.exp(_LOGS_OF_T), len(points))})
    rows = logs.reshape(len(points), -1)
    return [(_LOGS_OF_T[np.isfinite(row)][-4:], row[np.isfinite(row)][-4:]) for row in rows]


def clearly_falls(expr: sp.Expr, domain: Domain) -> bool:
    """Whether the expression falls as a power of t or faster, with no sign of levelling off."""
    slopes = [np.diff(logs) / np.diff(u) for u, logs in _far_out(expr, domain)]
    return all(len(row) == 3 and row[-1] < min(-0.2, 0.9 * row[-2]) for row in slopes)


@lru_cache(maxsize=512)
def measured_growth(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """A simple function of t that grows as the expression does."""
    found = {_fitted(*row) for row in _far_out(expr, domain)}
    if len(found) > 1:
        raise Unresolved("its measured growth is not the same everywhere")
    return found.pop()


def _fitted(u: np.ndarray, logs: np.ndarray) -> sp.Expr:
    """t**p * log(t)**q through the points, with p and q in quarters; or exp(-t)."""
    slopes = np.diff(logs) / np.diff(u)
    if len(u) == 4 and slopes[-1] < min(-_STEEP, 1.3 * slopes[-2]):
        return sp.exp(-t)
    if len(u) == 4:
        p = round(4 * slopes[-1]) / 4
        before, last = np.diff(logs - p * u)[-2:] / np.diff(np.log(u))[-2:]
        # Near by, a correction of order 1/t looks like a logarithm, but it dies away.
        q = round(4 * last) / 4 if u[-1] >= 15 else 0
        if abs(last - q) < (0.1 if u[-1] >= 15 or abs(last) > 0.7 * abs(before) else 0.25):
            return t ** sp.Rational(p) * sp.log(t) ** sp.Rational(q)
    raise Unresolved("its growth could not be measured")
