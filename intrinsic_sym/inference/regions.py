"""Regions of lowest expected loss for several parameters."""

from collections.abc import Callable, Sequence

import numpy as np

from .descent import Actions
from .intervals import Level
from .loss import Loss
from .quadrature.distribution import Distribution
from .quadrature.panels import Array

_GRID = np.sinh(np.linspace(-2.6, 2.6, 29)) * 1.3
_FINE = 241


def lowest_set(posterior: Distribution, loss: Loss, actions: Actions, level: float) -> Level:
    """The threshold for several parameters, as a quantile of the loss over the posterior's own points."""
    cloud, places = posterior.cloud, list(loss.places)
    atoms = cloud.thinned(4096 // (1 + 7 * loss.costly))
    if len(places) == 2 and not actions.integers:
        v = actions.fold(np.transpose(cloud.point)[:, places])
        kept = np.isfinite(v).all(axis=1)
        return _on_grid(
            lambda v: atoms.expect(loss, actions.unfold(v))[0][0],
            v[kept],
            cloud.weights[kept],
            actions,
            level,
        )
    draws = cloud.thinned(2048)
    values = atoms.thinned(2048).expect(loss, np.transpose(draws.point)[:, places])[0][0]
    threshold = _quantile(values, draws.weights, level)
    return Level(
        threshold, float(draws.weights @ (values <= threshold)), 3 * (level * (1 - level) / 2048) ** 0.5, []
    )


def _quantile(values: Array, weights: Sequence[float] | Array, level: float) -> float:
    return float(
        np.quantile(
            np.nan_to_num(values, nan=np.inf, posinf=np.inf), level, weights=weights, method="inverted_cdf"
        )
    )


def _on_grid(
    loss_at: Callable[[Array], Array], v: Array, weights: Array, actions: Actions, level: float
) -> Level:
    """With two parameters a spline through a whitened grid stands in for the loss, and gives the contour."""
    from contourpy import contour_generator
    from scipy.interpolate import RectBivariateSpline

    centre = np.average(v, axis=0, weights=weights)
    core = weights * (abs(v - centre) <= 4 * np.average(abs(v - centre), axis=0, weights=weights)).all(axis=1)
    frame = np.linalg.cholesky(np.cov(v.T, aweights=core))
    z = np.linalg.solve(frame, (v - centre).T)
    grid = _GRID * max(1, _quantile(abs(z).max(axis=0), weights, 1 - (1 - level) / 50) / _GRID[-1])
    values = loss_at(
        centre + np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1).reshape(-1, 2) @ frame.T
    )
    finite = np.isfinite(values)
    heights = np.log(np.where(finite, values, 10 * values[finite].max())).reshape(len(grid), -1)
    spline = RectBivariateSpline(grid, grid, heights)
    cut = _quantile(spline.ev(*z), weights, level)
    fine = np.interp(np.linspace(0, len(grid) - 1, _FINE), np.arange(len(grid)), grid)
    surface = spline(fine, fine).T
    surface[[0, -1]] = surface[:, [0, -1]] = cut + 1e3  # closes the contour along the support's edge
    lines = contour_generator(fine, fine, surface).lines(cut)
    return Level(
        float(np.exp(cut)),
        level,
        3 * (level * (1 - level) / 2048) ** 0.5,
        [actions.unfold(centre + np.asarray(line) @ frame.T) for line in lines],
    )
