"""Where a density on the real line has its mass, for many rows at once and at any location and scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .axis import LIMIT
from .panels import Array

LogDensity = Callable[[Array, Array], Array]  # from rows, and an array of coordinates for each

_HALF = np.array([0.6, 1.2, 1.8, 2.5, 3.3, 4.2, 5.3, 7, 9, 12, 17, 24])
_WINDOW = np.concatenate([-_HALF[::-1], [0], _HALF])
_SLIDES = 12
_ZOOM = np.linspace(0, 1, 17)
_ZOOMS = 24
_PEAKS = 12
_RUNGS = 2.0 ** np.arange(10)
SIDES = np.array([[-1.0], [1.0]])
_LADDERS = 12


class Mesh(NamedTuple):
    """For each row: the edges of panels that hold its mass, and its peak's place, height and width."""

    edges: Array
    centre: Array
    top: Array
    unit: Array


def locate(log_f: LogDensity, hints: Array, linear: bool, depth: float) -> Mesh:
    """Find every peak, then lay panels that double in width until ``depth`` nats below the highest.

    ``hints`` has a row of places to look for each density. ``linear`` says that the coordinate is not a log.
    """
    centre, top, step = _zoom(log_f, *_brackets(*_survey(log_f, hints, linear)))
    best = top.argmax(axis=1)
    each = np.arange(len(best))
    summit = top[each, best]
    if top.shape[1] > 1:
        minor = ~(top > summit[:, None] - depth)
        centre, top, step = (np.where(minor, a[each, best, None], a) for a in (centre, top, step))
    edges, unit = _ladder(log_f, centre, top, step, summit - depth, linear)
    return Mesh(edges, centre[each, best], summit, unit[each, best])


def _heights(log_f: LogDensity, row: Array, u: Array) -> Array:
    """The log density, with nan and infinity read as nothing there."""
    found = log_f(row, u)
    return np.where(found < np.inf, found, -np.inf)


def _survey(log_f: LogDensity, hints: Array, linear: bool) -> tuple[Array, Array]:
    """A coarse grid and the heights on it. The window is moderate, since far out formulas cancel badly,
    and slides while its highest point is at an end."""
    row = np.arange(len(hints))
    origin = np.zeros((len(row), 1))
    if linear and hints.shape[1]:
        origin = np.nan_to_num(np.sort(hints)[:, [(hints.shape[1] - 1) // 2]], posinf=0, neginf=0)
    shift = np.zeros((len(row), 1))
    grid = _grid(origin, shift, hints, linear)
    heights = _heights(log_f, row, grid)
    for _ in range(_SLIDES):
        best = heights.argmax(axis=1)
        last = best == grid.shape[1] - 1
        row = (last | ((best == 0) & (heights[:, 0] > -np.inf))).nonzero()[0]
        if not len(row):
            break
        shift[row, 0] += np.where(last[row], _WINDOW[-1], _WINDOW[0])
        grid[row] = _grid(origin[row], shift[row], hints[row], linear)
        heights[row] = _heights(log_f, row, grid[row])
    return grid, heights


def _grid(origin: Array, shift: Array, hints: Array, linear: bool) -> Array:
    grid = origin + np.sinh(shift + _WINDOW) if linear else shift + _WINDOW
    if not hints.shape[1]:
        return grid
    grid = np.sort(np.concatenate([grid, np.where(np.isfinite(hints), hints, grid[:, :1])], axis=1))
    # A repeated point would make a one-sided bracket, so it goes to the front.
    repeated = grid[:, 1:] - grid[:, :-1] <= 1e-13 * abs(grid[:, 1:])
    grid[:, 1:] = np.where(repeated, grid[:, :1], grid[:, 1:])
    return np.sort(grid)


def _brackets(grid: Array, heights: Array) -> tuple[Array, Array]:
    """Three places and heights around each local maximum. A row with fewer repeats its highest."""
    middle, left, right = heights[:, 1:-1], heights[:, :-2], heights[:, 2:]
    peaks = (middle > left + 1e-9) & (middle >= right) & (grid[:, 1:-1] > grid[:, :-2])
    index = middle.argmax(axis=1)[:, None]
    each = np.arange(len(grid))[:, None]
    peaks[each, index] = True
    if (count := min(peaks.sum(axis=1).max(), _PEAKS)) > 1:
        ranked = np.argsort(np.where(peaks, -middle, np.nan))[:, :count]
        index = np.where(peaks[each, ranked], ranked, index)
    around = each[..., None], index[..., None] + np.arange(3)
    return grid[around], heights[around]


def _zoom(log_f: LogDensity, places: Array, heights: Array) -> tuple[Array, Array, Array]:
    """Narrow each bracket until the density is nearly level across it: the place, height and a small step."""
    for _ in range(_ZOOMS):
        lo, hi = places[..., 0], places[..., 2]
        steep = heights[..., 1] > heights.min(axis=-1) + 3
        row, peak = (steep & (hi - lo > 1e-14 * abs(hi))).nonzero()
        if not len(row):
            break
        grid = lo[row, peak, None] + (hi - lo)[row, peak, None] * _ZOOM
        each = np.arange(len(row))[:, None]
        # The best point so far stays in the grid: a needle that a hint found must not be lost.
        known = places[row, peak, 1:2]
        grid[each, abs(grid[:, 1:-1] - known).argmin(axis=1)[:, None] + 1] = known
        found = _heights(log_f, row, grid)
        around = each, found[:, 1:-1].argmax(axis=1)[:, None] + np.arange(3)
        places[row, peak], heights[row, peak] = grid[around], found[around]
    return places[..., 1], heights[..., 1], (places[..., 2] - places[..., 0]) / 2


def _ladder(
    log_f: LogDensity, centre: Array, top: Array, step: Array, floor: Array, linear: bool
) -> tuple[Array, Array]:
    """Edges at doubling distances from each peak, from where it starts to fall to where no mass is left."""
    centre, top, step = (a[..., None, None] for a in (centre, top, step))
    heights = _climb_down(log_f, centre, step, floor, linear)
    rungs = 2.0 ** np.arange(heights.shape[-1])
    alive = heights + np.log(rungs) > floor[:, None, None, None]
    beyond = (alive * rungs).max(axis=-1, keepdims=True) * 2
    first = rungs[(abs(heights - top) > 2).argmax(axis=-1)][..., None]
    distance = step * np.minimum(np.maximum(rungs, first), np.maximum(beyond, first))
    edges = np.concatenate([centre[..., 0, 0], (centre + SIDES * distance).reshape(len(floor), -1)], axis=1)
    edges.sort()
    if not linear:
        edges = np.minimum(np.maximum(edges, -LIMIT), LIMIT)
    return edges, (step * first).max(axis=(-2, -1))


def _climb_down(log_f: LogDensity, centre: Array, step: Array, floor: Array, linear: bool) -> Array:
    """Heights indexed by row, peak, side and rung, with as many rungs as the longest tail needs."""
    row, blocks = np.arange(len(floor)), []
    for block in range(_LADDERS):
        rungs = _RUNGS * 2.0 ** (block * len(_RUNGS))
        u = centre[row] + step[row] * SIDES * rungs
        found = _heights(log_f, row, u.reshape(len(row), -1)).reshape(u.shape)
        if not linear:
            found[abs(u) > LIMIT] = -np.inf
        blocks.append(np.full((len(floor), *u.shape[1:]), -np.inf))
        blocks[-1][row] = found
        row = row[found[..., -1].max(axis=(1, 2)) + np.log(rungs[-1]) > floor[row]]
        if not len(row):
            break
    return np.concatenate(blocks, axis=-1) if block else blocks[0]
