"""Regions of lowest expected loss for several parameters."""

from collections.abc import Callable

import numpy as np

from .descent import Actions
from .intervals import Level
from .loss import Loss
from .quadrature.cloud import Cloud
from .quadrature.distribution import Distribution
from .quadrature.panels import Array

_CHECKS = 6  # actions on the edge at which the true loss is worked out
_FINE = 241  # points along each side of the grid that gives a contour


def lowest_set(posterior: Distribution, loss: Loss, actions: Actions, level: float) -> Level:
    """The threshold is a quantile of the loss over the posterior's own points."""
    if len(loss.places) == 2 and not actions.integers:
        return _with_contour(posterior, loss, actions, level)
    count = 512 if loss.dear else 2048
    draws, atoms = posterior.cloud.thinned(count), posterior.cloud.thinned(128 if loss.dear else 1024)
    points = np.transpose(draws.point)[:, list(loss.places)]
    values = atoms.expect(loss, points)[0][0]
    threshold = _quantile(values, draws.weights, level)
    probability = float(draws.weights @ (values <= threshold))
    edge = points[np.argsort(abs(values - threshold))[:_CHECKS]]
    return Level(
        _corrected(threshold, edge, posterior, atoms, loss), probability, _doubt(level, count // 2), []
    )


def _with_contour(posterior: Distribution, loss: Loss, actions: Actions, level: float) -> Level:
    cloud = posterior.cloud
    atoms = cloud.thinned(128 if loss.dear else 1024)
    v = actions.fold(np.transpose(cloud.point)[:, list(loss.places)])
    kept = np.isfinite(v).all(axis=1)
    threshold, curves = _on_grid(
        lambda v: atoms.expect(loss, actions.unfold(v))[0][0],
        Cloud([*v[kept].T], cloud.weights[kept]),
        17 if loss.dear else 29,
        level,
    )
    if curves := [actions.unfold(curve) for curve in curves]:
        edge = np.vstack(curves)
        threshold = _corrected(threshold, edge[:: 1 + len(edge) // _CHECKS], posterior, atoms, loss)
    return Level(threshold, level, _doubt(level, 2048 if loss.dear else 8192), curves)


def _corrected(threshold: float, edge: Array, posterior: Distribution, atoms: Cloud, loss: Loss) -> float:
    """The threshold for the true loss. A few atoms find the edge more surely than the loss on it."""
    rough = atoms.expect(loss, edge)[0][0]
    if not (near := abs(rough / threshold - 1) < 0.05).any():
        return threshold
    ratios = posterior.expect(loss, edge[near])[0][0] / rough[near]
    return threshold * float(np.mean(np.where(np.isfinite(ratios), ratios, 1)))


def _doubt(level: float, draws: int) -> float:
    """Three standard errors of a probability that this many independent draws would give."""
    return 3 * (level * (1 - level) / draws) ** 0.5


def _quantile(values: Array, weights: Array, level: float) -> float:
    known = np.nan_to_num(values, nan=np.inf, posinf=np.inf)
    return float(np.quantile(known, level, weights=weights, method="inverted_cdf"))


def _on_grid(
    loss_at: Callable[[Array], Array], cloud: Cloud, size: int, level: float
) -> tuple[float, list[Array]]:
    """The threshold and the contour of a spline through a whitened grid of losses."""
    from contourpy import contour_generator
    from scipy.interpolate import RectBivariateSpline

    v, weights = np.transpose(cloud.point), cloud.weights
    centre = weights @ v
    core = weights * (abs(v - centre) <= 4 * (weights @ abs(v - centre))).all(axis=1)
    frame = np.linalg.cholesky(np.cov(v.T, aweights=core))
    z = np.linalg.solve(frame, (v - centre).T)
    grid = np.sinh(np.linspace(-2.6, 2.6, size))
    grid *= max(8.7, _quantile(abs(z).max(axis=0), weights, 1 - (1 - level) / 50)) / grid[-1]
    values = loss_at(centre + np.dstack(np.meshgrid(grid, grid, indexing="ij")).reshape(-1, 2) @ frame.T)
    usable = np.isfinite(values) & (values > 0)
    if not usable.any():
        return np.inf, []
    heights = np.log(np.where(usable, values, 10 * values[usable].max())).reshape(size, size)
    spline = RectBivariateSpline(grid, grid, heights)
    cut = _quantile(spline.ev(*z), weights, level)
    if cut > np.log(values[usable].max()):
        return np.inf, []
    fine = np.interp(np.linspace(0, size - 1, _FINE), np.arange(size), grid)
    surface = spline(fine, fine).T
    surface[[0, -1]] = surface[:, [0, -1]] = cut + 1e3  # closes the contour along the support's edge
    lines = contour_generator(fine, fine, surface).lines(cut)
    return float(np.exp(cut)), [centre + np.asarray(line) @ frame.T for line in lines]
