"""Numerical evidence: the tails of each parameter's marginal posterior, for one seeded sample.

One parameter is stepped outwards on a logarithmic scale. The others are integrated by importance sampling,
with a proposal that follows the ridge from step to step, however narrow it becomes. A ridge that is
lost would look like a tail that falls, so the walk stops as soon as the weights are too uneven to trust.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy.interpolate import make_interp_spline
from scipy.special import softmax

from ...algebra.domain import Domain
from ...algebra.logs import split_log
from ...algebra.ranges import REAL
from ...algebra.rational import is_finite
from ...algebra.trees import substitute, symbols_in
from ...model.declaration import Model
from ...numeric.compile import compile_fast
from ...numeric.points import sample_points
from ..asymptotics.expansion import towards
from ..asymptotics.measured import reliable_logs
from ..asymptotics.witness import witnesses
from ..kernels import is_elementary

LogDensity = Callable[[np.ndarray], np.ndarray]
_STEP, _REACH, _NEGLIGIBLE = 0.5, 14.0, 80.0
_DRAWS, _ROUNDS, _FREEDOM = 512, 4, 4.0
_OVERFLOW = 250.0
_FEWEST_EFFECTIVE, _MOST_UNKNOWN = 3, 0.25
_SHORTEST_REACH, _LARGE_DROP = 5.0, 10.0
_GRID = np.arange(-30, 30.1, 0.5)


class Tail(NamedTuple):
    """The log of a marginal density falls at ``rate`` per unit of log distance, ``reach`` units out.

    The thresholds lie on either side of rate * reach = 1, the slowest fall whose mass is still infinite.
    """

    symbol: sp.Symbol
    side: int
    rate: float
    reach: float
    noise: float = 0.0

    @property
    def falls(self) -> bool:
        return (self.rate - self.noise) * self.reach > 1.3

    @property
    def stays(self) -> bool:
        return (self.rate + self.noise) * self.reach < 0.6


def measured_tails(model: Model, prior: sp.Expr, n: int) -> list[Tail]:
    log_density = _log_posterior(model, prior, n)
    normal = np.random.default_rng(0).standard_normal((len(model.params), _DRAWS))
    draws = normal / np.sqrt(np.random.default_rng(1).chisquare(_FREEDOM, _DRAWS) / _FREEDOM)
    with np.errstate(all="ignore"):
        points = 1.5 * draws
        start = points[:, np.argmax(np.nan_to_num(log_density(points), nan=-np.inf))]
        walks = {
            (symbol, side): list(_marginal(log_density, start, i, side, np.delete(draws, i, axis=0)))
            for i, symbol in enumerate(model.params)
            for side in (-1, 1)
        }
    # On a fixed support a density of exactly 0 is the work of an overflow.
    return [_tail(*end, [v for v in levels if model.moving or v > -np.inf]) for end, levels in walks.items()]


def _tail(symbol: sp.Symbol, side: int, levels: list[float]) -> Tail:
    reach = _STEP * len(levels)
    if levels and (levels[-1] == -np.inf or levels[-1] < max(levels) - _NEGLIGIBLE):
        return Tail(symbol, side, -float(np.diff([np.inf, *levels])[-3:].min()) / _STEP, reach)
    if reach < _SHORTEST_REACH and not (len(levels) > 3 and levels[-1] < max(levels) - _LARGE_DROP):
        return Tail(symbol, side, np.nan, reach)
    last = np.array(levels[-max(4, len(levels) // 2) :])
    (slope, _), covariance = np.polyfit(_STEP * np.arange(len(last)), last, 1, cov=True)
    return Tail(symbol, side, -float(slope), reach, 2 * float(np.sqrt(covariance[0, 0])))


def _marginal(
    log_density: LogDensity, start: np.ndarray, i: int, side: int, draws: np.ndarray
) -> Iterator[float]:
    """The log marginal density of coordinate i, step by step, for as long as it can be followed."""
    centre = previous = np.delete(start, i)
    root, highest = np.eye(len(centre)), -np.inf
    log_proposal = -(_FREEDOM + len(centre)) / 2 * np.log1p((draws**2).sum(axis=0) / _FREEDOM)
    for step, u in enumerate(start[i] + side * np.arange(0, _REACH, _STEP)):
        centre, previous = 2 * centre - previous if step > 1 else centre, centre
        for attempt in range(4 * _ROUNDS if len(centre) else 1):
            points = centre[:, None] + root @ draws if len(centre) else draws[:, :1]
            logs = log_density(np.insert(points, i, u, axis=0)) - log_proposal[: points.shape[1]]
            unknown, logs = np.isnan(logs).mean(), np.where(np.isnan(logs), -np.inf, logs)
            level = float(np.logaddexp.reduce(logs) + np.linalg.slogdet(root)[1])
            centre, root = _refitted(points, logs) if level > -np.inf and len(centre) else (centre, 4 * root)
            if attempt >= _ROUNDS * (1 if step else 3) - 1 and _effective(logs) > _DRAWS / 8:
                break
        lost = len(centre) and level > -np.inf and _effective(logs) < _FEWEST_EFFECTIVE
        overflows = np.abs(root).sum() + np.abs(centre).sum() > _OVERFLOW and level > -np.inf
        if lost or overflows or unknown > _MOST_UNKNOWN:
            return
        yield level
        if level == -np.inf or level < (highest := max(highest, level)) - _NEGLIGIBLE:
            return


def _effective(logs: np.ndarray) -> float:
    """The effective sample size of these log weights."""
    return float(1 / (softmax(logs) ** 2).sum())


def _refitted(points: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and a root of the covariance, with the weights tempered until enough points count."""
    for power in 0.5 ** np.arange(40):
        if _effective(power * logs) > _DRAWS / 16:
            break
    weights = softmax(power * logs)
    centre = points @ weights
    spread = (points - centre[:, None]) * np.sqrt(weights + 1e-9)
    return centre, np.linalg.qr(spread.T).R.T


def _log_posterior(model: Model, prior: sp.Expr, n: int) -> LogDensity:
    """As a function of unbounded coordinates, the logs of the distances to the ends. nan is unknown."""
    truth = {s: sp.Rational(f"{float(v):.4g}") for s, v in next(witnesses(model.domain)).point.items()}
    data = sample_points({x: span.xreplace(truth) for x, span in model.support.items()}, max(n, 1))
    coordinates = [sp.Dummy(symbol.name) for symbol in model.params]
    values: dict[sp.Symbol, sp.Expr] = {symbol: truth[symbol] for symbol in model.known}
    volume = sp.S.One
    for u, (symbol, span) in zip(coordinates, model.params.items(), strict=True):
        value = sp.sinh(u) if span == REAL else towards(span.xreplace(values), 1, sp.exp(u))
        values[symbol] = sp.floor(value + sp.S.Half) if span.integer else value
        volume *= sp.factor(value.diff(u))
    weight = _log_weight(substitute(prior, values) * volume, coordinates)
    gaps = [
        substitute(side * (span.end(side) - x), values)
        for x, span in model.support.items()
        for side in (-1, 1)
        if is_finite(span.end(side)) and symbols_in(span.end(side)) & set(model.params)
    ]
    likelihood = compile_fast([*coordinates, *data], [substitute(model.log_density, values), *gaps])

    def log_density(points: np.ndarray) -> np.ndarray:
        logs, *inside = likelihood(*points, *(column[:n, None] for column in data.values()))
        outside = np.any([gap < 0 for gap in inside], axis=0)
        total = weight(points) + logs.sum(axis=0)
        total = np.where(np.any(outside | (logs == -np.inf), axis=0), -np.inf, total)
        return np.where(total == np.inf, np.nan, total)

    return log_density


def _log_weight(weight: sp.Expr, coordinates: list[sp.Symbol]) -> LogDensity:
    """Special functions of one coordinate are slow and cancel far out, so they are read from a table."""
    factors, tables = list(sp.Mul.make_args(weight)), {}
    for i, u in enumerate(coordinates):
        own = sp.Mul(*[part for part in factors if symbols_in(part) == {u}])
        if not is_elementary(own):
            logs = reliable_logs(own, {u: _GRID})
            if (known := np.isfinite(logs)).sum() > len(_GRID) / 8:
                tables[i] = make_interp_spline(_GRID[known], logs[known], k=1)
                factors = [part for part in factors if symbols_in(part) != {u}]
    domain = Domain(dict.fromkeys(coordinates, REAL))
    rest = compile_fast(coordinates, [split_log(sp.Mul(*factors), domain)])
    return lambda points: rest(*points)[0] + sum(table(points[i]) for i, table in tables.items())
