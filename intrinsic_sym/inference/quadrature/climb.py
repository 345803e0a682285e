"""Newton's method on a log density in several dimensions, from many starts at once."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from .panels import Array

_LENGTHS = np.array([0, 1 / 256, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16])
_STEP = 0.25  # of a standard deviation: wide enough to step over kinks and rounding noise


def climb(
    log_f: Callable[[Array], Array], start: Array, frame: Array, rounds: int = 40
) -> tuple[Array, Array, Array]:
    """The peaks reached along each frame's columns, their heights, and frames that whiten them.

    ``log_f`` takes one point per row. Derivatives are finite differences in the frame, which follows the
    curvature, so no scale or correlation matters.
    """
    place, frame = start.astype(float), frame.astype(float)
    stencil = _STEP * _stencil(frame.shape[-1])

    def heights(points: Array) -> Array:
        found = log_f(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])
        return np.where(found < np.inf, found, -np.inf)

    top, active = heights(place), np.arange(len(place))
    for _ in range(rounds):
        here, axes = place[active], frame[active]
        gradient, curvature = _derivatives(
            heights(here[:, None] + stencil @ axes.mT) - top[active, None], axes.shape[-1]
        )
        sizes, directions = np.linalg.eigh(curvature)
        stretch = directions / np.sqrt(np.clip(abs(sizes), 1 / 64, 1e4))[:, None]
        step = np.einsum("mij,mjk,mlk,ml->mi", axes, stretch, stretch, gradient)
        trials = here[:, None] + _LENGTHS[:, None] * step[:, None]
        found = heights(trials)
        best = np.arange(len(active)), found.argmax(axis=1)
        gain = found[best] - top[active]
        place[active], top[active], frame[active] = trials[best], found[best], axes @ stretch
        active = active[(gain > 1e-3) | (abs(np.log(abs(sizes))) > 0.5).any(axis=1) & (found[best] > -np.inf)]
        if not len(active):
            break
    return place, top, frame


def _stencil(size: int) -> Array:
    unit = np.eye(size)
    half = np.array([*unit, *(unit[i] + unit[j] for i, j in combinations(range(size), 2))])
    return np.vstack([half, -half])


def _derivatives(rises: Array, size: int) -> tuple[Array, Array]:
    """The gradient and minus the Hessian. A wall reads as a steep fall, so the frame shrinks away from it."""
    ahead, behind = np.split(np.where(np.isfinite(rises), rises.clip(-1e100, 1e100), -4.0), 2, axis=1)
    bends = -(ahead + behind) / _STEP**2
    curvature = bends[:, :size, None] * np.eye(size)
    i, j = np.triu_indices(size, 1)
    curvature[:, i, j] = curvature[:, j, i] = (bends[:, size:] - bends[:, i] - bends[:, j]) / 2
    return (ahead - behind)[:, :size] / (2 * _STEP), curvature


def log_volume(frame: Array) -> Array:
    """The log of the volume that each frame spans."""
    return np.log(abs(np.diagonal(np.linalg.qr(frame, mode="r"), axis1=-2, axis2=-1))).sum(axis=-1)
