"""The actions of lowest expected loss that together have a given posterior probability."""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .descent import Actions
from .loss import Loss
from .quadrature.distribution import Distribution, Marginal
from .quadrature.panels import Array

_ROUNDS = 14
_GRID = np.sinh(np.linspace(-2.6, 2.6, 29)) * 1.3
_FINE = 241


class Level(NamedTuple):
    """The loss of one observation on a region's edge, its probability, and its intervals or contours."""

    threshold: float
    probability: float
    error: float
    pieces: list


def lowest_intervals(
    loss_at: Callable[[Array], tuple[Array, Array]],
    marginal: Marginal,
    level: float,
    best: float,
    tolerance: float,
) -> Level:
    """Solve the problem for the loss interpolated between known actions, then learn more around each end."""
    known = _first_actions(marginal, level, best)
    values, errors = loss_at(known)
    ends = np.empty(0)
    scale = np.subtract(*marginal.quantile(np.array([0.84, 0.16]))) / 2
    for _ in range(_ROUNDS):
        least = values.min()
        heights = np.sqrt(np.minimum(values - least, 1e100))  # nearly linear on each side of a minimum
        cut = _cut(known, heights, marginal, level)
        old, (intervals, ends, cell) = ends, _below(known, heights, cut, marginal)
        width = known[cell + 1] - known[cell]
        room = np.minimum(
            np.minimum(ends - marginal.ends[0], marginal.ends[1] - ends), np.maximum(scale, abs(ends - best))
        )
        doubt = np.minimum(width, 2 * (ends - known[cell]) * (known[cell + 1] - ends) / room)
        noise = np.nan_to_num(
            np.maximum(errors[cell], errors[cell + 1]) / (cut**2 + 1e-300) * abs(ends - best), posinf=0
        )
        reach = np.maximum(doubt, np.max(doubt / room, initial=0) * room / 2)
        if marginal.integer:
            fresh = np.concatenate(
                [np.floor(ends - reach), np.floor(ends), np.ceil(ends), np.ceil(ends + reach)]
            )
        else:
            fresh = (
                np.concatenate([ends - reach / 2, ends + reach / 2])
                if (reach > np.maximum(tolerance * room, noise)).any()
                else old[:0]
            )
        fresh = np.setdiff1d(np.clip(fresh, known[0], known[-1]), known)
        if not len(fresh):
            break
        order = np.argsort(known := np.concatenate([known, fresh]))
        known, values, errors = (
            part[order] for part in (known, *np.hstack([[values, errors], loss_at(fresh)]))
        )
    probability = _mass(intervals, marginal)
    if marginal.integer:
        whole = np.column_stack([np.ceil(intervals[:, 0]), np.floor(intervals[:, 1])])
        return Level(least + cut**2, probability, 0.0, [(lo, hi) for lo, hi in whole.tolist() if lo <= hi])
    shift = (
        (2 * marginal.error + abs(probability - level)) / max(marginal.pdf(ends).sum(), 1e-300)
        if len(ends)
        else 0
    )
    error = (
        np.max(reach + noise + np.max(noise / room, initial=0) * room + 1e-15 * abs(ends), initial=0) + shift
    )
    return Level(least + cut**2, probability, float(error), [(lo, hi) for lo, hi in intervals.tolist()])


def _first_actions(marginal: Marginal, level: float, best: float) -> Array:
    """Quantiles far into both tails, and even steps across any valley between peaks."""
    normal = NormalDist()
    far = -normal.inv_cdf((1 - level) * 1e-3)
    levels = [normal.cdf(z) for z in np.linspace(-far, far, 13)]
    quantiles = marginal.quantile(np.array([1e-11, *levels, 1 - 1e-11]))
    actions = np.concatenate([quantiles, np.linspace(quantiles[4], quantiles[-5], 6)[1:-1], [best]])
    if marginal.integer:
        return np.unique(np.rint(actions))
    return np.unique(actions[(actions > marginal.ends[0]) & (actions < marginal.ends[1])])


def _below(known: Array, heights: Array, cut: float, marginal: Marginal) -> tuple[Array, Array, Array]:
    """The intervals on which the interpolant is at most the cut, their inner ends, and the cells of those."""
    inside = heights <= cut
    cell = (inside[1:] != inside[:-1]).nonzero()[0]
    share = np.clip((cut - heights[cell]) / (heights[cell + 1] - heights[cell]), 0, 1)
    ends = known[cell] + share * (known[cell + 1] - known[cell])
    lo, hi = marginal.ends
    return np.array([*[lo] * int(inside[0]), *ends, *[hi] * int(inside[-1])]).reshape(-1, 2), ends, cell


def _mass(intervals: Array, marginal: Marginal) -> float:
    if marginal.integer:
        intervals = np.column_stack([np.ceil(intervals[:, 0]) - 1, intervals[:, 1]])
    levels = marginal.cdf(intervals.ravel())
    return float((levels[1::2] - levels[::2]).sum())


def _cut(known: Array, heights: Array, marginal: Marginal, level: float) -> float:
    """The least height below which the probability reaches the level."""
    from scipy.optimize import brentq

    def excess(cut: float) -> float:
        return _mass(_below(known, heights, cut, marginal)[0], marginal) - level

    steps = np.unique(heights)
    first, last = 0, len(steps) - 1
    if excess(steps[0]) >= 0:
        return steps[0]
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (first, middle) if excess(steps[middle]) >= 0 else (middle, last)
    if excess(steps[last]) <= 0:
        return steps[last]
    cut = brentq(excess, steps[first], steps[last], xtol=1e-13 * steps[last], rtol=1e-13)
    return cut if excess(cut) >= 0 or not marginal.integer else min(cut + 1e-12 * steps[last], steps[last])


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
    lines = contour_generator(fine, fine, spline(fine, fine).T).lines(cut)
    return Level(
        float(np.exp(cut)),
        level,
        3 * (level * (1 - level) / 2048) ** 0.5,
        [actions.unfold(centre + np.asarray(line) @ frame.T) for line in lines],
    )
