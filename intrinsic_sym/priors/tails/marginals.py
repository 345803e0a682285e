"""Numerical evidence: the tails of each parameter's marginal posterior, for one seeded sample.

One parameter is stepped outwards on a logarithmic scale. The others are integrated by importance sampling,
with a proposal that follows the ridge from step to step, however narrow it becomes.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from ...algebra.domain import Domain
from ...algebra.logs import split_log
from ...algebra.rational import is_finite
from ...algebra.trees import substitute, symbols_in
from ...model.declaration import Model
from ...numeric.compile import compile_fast
from ...numeric.points import sample_points
from ..asymptotics.expansion import towards
from ..asymptotics.witness import witnesses
from ..regions import REAL, end_of

LogDensity = Callable[[np.ndarray], np.ndarray]
_STEP, _REACH, _NEGLIGIBLE = 0.5, 14.0, 80.0
_DRAWS, _ROUNDS, _FREEDOM = 512, 4, 4.0
_OVERFLOW = 250.0


class Tail(NamedTuple):
    """The log of a marginal density falls at ``rate`` per unit of log distance, ``reach`` units out."""

    symbol: sp.Symbol
    side: int
    rate: float
    reach: float

    @property
    def falls(self) -> bool:
        return self.rate * self.reach > 1.3

    @property
    def stays(self) -> bool:
        return self.rate * self.reach < 0.6


def measured_tails(model: Model, prior: sp.Expr, n: int) -> list[Tail]:
    log_density = _log_posterior(model, prior, n)
    normal = np.random.default_rng(0).standard_normal((len(model.params), _DRAWS))
    draws = normal / np.sqrt(np.random.default_rng(1).chisquare(_FREEDOM, _DRAWS) / _FREEDOM)
    with np.errstate(all="ignore"):
        points = 1.5 * draws
        start = points[:, np.argmax(log_density(points))]
        return [
            _tail(symbol, side, list(_marginal(log_density, start, i, side, np.delete(draws, i, axis=0))))
            for i, symbol in enumerate(model.params)
            for side in (-1, 1)
        ]


def _tail(symbol: sp.Symbol, side: int, levels: list[float]) -> Tail:
    reach = _STEP * len(levels)
    if levels and (levels[-1] == -np.inf or levels[-1] < max(levels) - _NEGLIGIBLE):
        return Tail(
            symbol, side, np.inf if levels[-1] == -np.inf else (levels[-2] - levels[-1]) / _STEP, reach
        )
    if len(levels) < 6:
        return Tail(symbol, side, np.nan, reach)
    last = levels[-max(4, len(levels) // 3) :]
    return Tail(symbol, side, -float(np.polyfit(_STEP * np.arange(len(last)), last, 1)[0]), reach)


def _marginal(
    log_density: LogDensity, start: np.ndarray, i: int, side: int, draws: np.ndarray
) -> Iterator[float]:
    """The log marginal density of coordinate i, step by step, for as long as it can be followed."""
    centre = previous = np.delete(start, i)
    root, highest = np.eye(len(centre)), -np.inf
    log_proposal = -(_FREEDOM + len(centre)) / 2 * np.log1p((draws**2).sum(axis=0) / _FREEDOM)
    for step, u in enumerate(start[i] + side * np.arange(0, _REACH, _STEP)):
        centre, previous = 2 * centre - previous if step > 1 else centre, centre
        for _ in range(_ROUNDS * (1 if step else 3) if len(centre) else 1):
            points = centre[:, None] + root @ draws if len(centre) else draws[:, :1]
            logs = log_density(np.insert(points, i, u, axis=0)) - log_proposal[: points.shape[1]]
            level = float(np.logaddexp.reduce(logs) + np.linalg.slogdet(root)[1])
            centre, root = _refitted(points, logs) if level > -np.inf and len(centre) else (centre, 4 * root)
        if np.abs(root).sum() + np.abs(centre).sum() > _OVERFLOW and level > -np.inf:
            return
        yield level
        if level == -np.inf or level < (highest := max(highest, level)) - _NEGLIGIBLE:
            return


def _refitted(points: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and a root of the covariance, with the weights tempered until enough points count."""
    for power in 0.5 ** np.arange(40):
        weights = np.exp(power * (logs - logs.max()))
        weights /= weights.sum()
        if 1 / (weights**2).sum() > _DRAWS / 16:
            break
    centre = points @ weights
    spread = (points - centre[:, None]) * np.sqrt(weights + 1e-9)
    return centre, np.linalg.qr(spread.T, mode="r").T


def _log_posterior(model: Model, prior: sp.Expr, n: int) -> LogDensity:
    """As a function of unbounded coordinates, which are the logs of the distances to the ends."""
    truth = {
        symbol: sp.Rational(f"{float(v):.4g}") for symbol, v in next(witnesses(model.domain)).point.items()
    }
    known = {symbol: truth[symbol] for symbol in model.known}
    data = sample_points({x: span.xreplace(truth) for x, span in model.support.items()}, max(n, 1))
    coordinates = [sp.Dummy(symbol.name) for symbol in model.params]
    values: dict[sp.Symbol, sp.Expr] = dict(known)
    volume = sp.S.One
    for u, (symbol, span) in zip(coordinates, model.params.items(), strict=True):
        value = sp.sinh(u) if span.lo == -sp.oo == -span.hi else towards(span.xreplace(values), 1, sp.exp(u))
        values[symbol] = sp.floor(value + sp.S.Half) if span.integer else value
        volume *= sp.factor(value.diff(u))
    domain = Domain(dict.fromkeys(coordinates, REAL))
    weight = compile_fast(coordinates, [split_log(substitute(prior, values), domain) + sp.log(volume)])
    gaps = [
        substitute(side * (end_of(span, side) - x), values)
        for x, span in model.support.items()
        for side in (-1, 1)
        if is_finite(end_of(span, side)) and symbols_in(end_of(span, side)) & set(model.params)
    ]
    likelihood = compile_fast([*coordinates, *data], [substitute(model.log_density, values), *gaps])

    def log_density(points: np.ndarray) -> np.ndarray:
        total = weight(*points)[0] + np.zeros(points.shape[1])
        for row in list(zip(*data.values(), strict=True))[:n]:
            value, *inside = likelihood(*points, *row)
            total = total + np.where(np.all([gap + 0 * total >= 0 for gap in inside], axis=0), value, -np.inf)
        return np.where(np.isfinite(total), total, -np.inf)

    return log_density
