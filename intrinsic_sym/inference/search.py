"""The action with the least expected loss, for one real parameter and for whole batches of posteriors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from .loss import Loss
from .quadrature.line import Line
from .quadrature.panels import Array, series_at
from .quadrature.section import stacked

_ATOMS = (np.arange(24) + 0.5) / 24
_CANDIDATES = np.array([0.004, 0.03, 0.1, 0.2, 0.3, 0.41, 0.5, 0.59, 0.7, 0.8, 0.9, 0.97, 0.996])
_LEVELS = np.concatenate([_ATOMS, _CANDIDATES])
_VALLEYS = np.array([0.2, 0.4, 0.6, 0.8])
_STENCIL = chebyshev.chebpts1(7)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_STENCIL, len(_STENCIL) - 1)).T
_TO_BEND = chebyshev.chebder(np.eye(len(_STENCIL)), axis=1)
_REACH = 0.08  # of the stencil, in units of the posterior's scale
_ROUNDS = 60


class Minimum(NamedTuple):
    """An action and the loss of one observation there, each with a bound on its error."""

    action: Array
    errors: Array
    loss: Any
    loss_error: Any


class _Probe(NamedTuple):
    """What the slopes around each search's coordinate show. ``found`` has the rows of a ``Minimum``."""

    move: Array
    falling: Array
    scale: Array
    settled: Array
    found: Array


def minimise_on_line(line: Line, loss: Loss) -> Minimum:
    """For each row, the best zero of the loss's slope. A zero gives all the digits, a minimum half."""
    row, u, scale = _starts(line, loss)
    lo, hi, step = np.full(len(u), -np.inf), np.full(len(u), np.inf), _REACH * scale
    found, active = np.empty((4, len(u))), np.arange(len(u))
    for _ in range(_ROUNDS):
        probe = _probe(line, loss, row[active], u[active], step[active], scale[active])
        found[:, active], scale[active] = probe.found, probe.scale
        if probe.settled.all():
            break
        active, move, falling = (part[~probe.settled] for part in (active, probe.move, probe.falling))
        here = u[active]
        lo[active], hi[active] = np.where(falling, here, lo[active]), np.where(falling, hi[active], here)
        inside = (here + move >= lo[active]) & (here + move <= hi[active])
        u[active] = np.where(inside, here + move, (lo[active] + hi[active]) / 2)
        # A zero within the stencil that did not settle is near a kink, which a narrower one avoids.
        narrower = np.where(abs(move) < step[active], step[active] / 8, np.inf)
        step[active] = np.clip(narrower, 1e-4 * scale[active], _REACH * scale[active])
    if len(row) > line.section.rows:
        order = np.lexsort((found[2], row))
        found = found[:, order[np.searchsorted(row[order], np.arange(line.section.rows))]]
    return Minimum(*found)


def _starts(line: Line, loss: Loss) -> tuple[Array, Array, Array]:
    """The row, coordinate and scale of each local minimum that a coarse scan finds worth polishing."""
    levels = line.curve.rough_quantiles(_LEVELS)
    atoms, u = levels[:, : len(_ATOMS)], levels[:, len(_ATOMS) :]
    u = np.concatenate([u, u[:, 1:2] + (u[:, -2:-1] - u[:, 1:2]) * _VALLEYS], axis=1)
    u.sort()
    rows = np.arange(len(u))
    point, _ = line.section.at(rows, atoms)
    actions, _, _, log_jacobian = line.section.axis.place(rows, u)
    parts = loss.parts([part[:, None] for part in point], [actions[..., None]])
    found = stacked(loss.joined(parts)[0], (*u.shape, len(_ATOMS)))
    values, slopes = np.where(np.isnan(found), 0, found).sum(axis=-1)
    falling = np.ones((len(u), u.shape[1] + 2), bool)
    falling[:, 1:-1], falling[:, -1] = slopes < 0, False
    row, after = (falling[:, :-1] > falling[:, 1:]).nonzero()
    left, right = (row, np.maximum(after - 1, 0)), (row, np.minimum(after, u.shape[1] - 1))
    slopes = slopes * np.exp(log_jacobian)
    share = np.fmin(np.fmax(slopes[left] / (slopes[left] - slopes[right]), 0), 1)
    start, scale = u[left] + share * (u[right] - u[left]), (atoms[:, 19] - atoms[:, 4])[row] / 1.8
    if len(row) == len(u):
        return row, start, scale
    height, best = np.minimum(values[left], values[right]), np.full(len(u), np.inf)
    np.minimum.at(best, row, height)
    kept = height <= best[row] + abs(best[row]) / 2
    return (
        row[kept],
        start[kept],
        np.minimum(scale, 8 * (u[right] - u[left]) + scale * (left[1] == right[1]))[kept],
    )


def _probe(line: Line, loss: Loss, row: Array, u: Array, step: Array, scale: Array) -> _Probe:
    """The zero of a polynomial through nearby slopes, or a move towards it if it lies beyond them."""
    axis, size = line.section.axis, len(_STENCIL)
    actions, _, _, log_jacobian = axis.place(row, u[:, None] + step[:, None] * _STENCIL)
    values, errors = (
        a.reshape(2, -1, size) for a in line.expect(loss, actions.reshape(-1, 1), row.repeat(size))
    )
    jacobian = np.exp(log_jacobian + np.zeros(actions.shape))
    values[1] *= jacobian
    series = values @ _TO_SERIES
    value, slope, stretch = values[0, :, size // 2], values[1, :, size // 2], jacobian[:, size // 2]
    x = linear = -slope / series[1, :, 1]
    bends = series[1] @ _TO_BEND
    for _ in range(3):
        x = np.fmin(np.fmax(x, -1), 1)
        bend = series_at(bends, x)
        x = x - (last := series_at(series[1], x) / bend)
    inside, bend = (abs(x) <= 1) & (bend > 0), bend / step
    # Between distant peaks the posterior's spread is no guide to the loss's own scale.
    scale = np.fmin(scale, 4 / np.sqrt(abs(bend)))
    downhill = np.where(series[1, :, 1] > 0, np.fmin(abs(linear) * step, 2 * scale), 2 * scale)
    move = np.where(inside, x * step, np.copysign(downhill, -slope))
    noise = 2 * (errors[1] * jacobian).max(axis=1) / abs(bend)
    truncation = 2 * abs(series[1, :, -1] / bend) + abs(last) * step
    converged = (
        inside & (step < 2 * _REACH * scale) & (truncation < 1e-10 * scale + np.fmin(noise, 1e-4 * scale))
    )
    action = axis.place(row, (u + move)[:, None])[0][:, 0]
    stalled = ~inside & (
        abs(action - actions[:, size // 2]) <= 4e-16 * abs(action)
    )  # as at an end of the range
    error = np.where(inside, noise + truncation, np.where(stalled, 1, abs(move))) * stretch
    error += 8e-16 * abs(action) * (1 + abs(u) * abs(axis.anchor))
    least = np.where(inside, series_at(series[0], np.where(inside, x, 0)), value)
    doubt = 2 * errors[0].max(axis=1) + np.where(inside, abs(series[0, :, -1]), abs(slope * move) * ~stalled)
    hopeless = ~np.isfinite(value + slope) | (errors[0, :, size // 2] > 0.1 * abs(value))
    return _Probe(
        move, slope < 0, scale, converged | stalled | hopeless, np.array([action, error, least, doubt])
    )
