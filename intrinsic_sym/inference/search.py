"""The action with the least expected loss, for one real parameter and for whole batches of posteriors."""

from typing import Any, NamedTuple

import numpy as np

from .loss import Loss
from .quadrature.line import Line
from .quadrature.panels import Array
from .quadrature.section import stacked

_ATOMS = (np.arange(24) + 0.5) / 24
_CANDIDATES = np.array([0.004, 0.03, 0.1, 0.2, 0.3, 0.41, 0.5, 0.59, 0.7, 0.8, 0.9, 0.97, 0.996])
_LEVELS = np.concatenate([_ATOMS, _CANDIDATES])
_VALLEYS = np.array([0.2, 0.4, 0.6, 0.8])
_STENCIL = np.array([-1.0, 0.0, 1.0])
_ROUNDS = 60


class Minimum(NamedTuple):
    """An action and the loss of one observation there, each with a bound on its error."""

    action: Array
    errors: Array
    loss: Any
    loss_error: Any


def minimise_on_line(line: Line, loss: Loss) -> Minimum:
    """For each row, the best zero of the loss's slope. A zero gives all the digits, a minimum half."""
    row, u, scale = _starts(line, loss)
    lo, hi, step = np.full(len(u), -np.inf), np.full(len(u), np.inf), 0.05 * scale
    found, active = np.empty((4, len(u))), np.arange(len(u))
    for _ in range(_ROUNDS):
        move, slope, scale[active], settled, found[:, active] = _halley(
            line, loss, row[active], u[active], step[active], scale[active]
        )
        if settled.all():
            break
        active, move, slope = active[~settled], move[~settled], slope[~settled]
        here = u[active]
        lo[active], hi[active] = np.where(slope < 0, here, lo[active]), np.where(slope < 0, hi[active], here)
        inside = (here + move > lo[active]) & (here + move < hi[active])
        u[active] = np.where(inside, here + move, (lo[active] + hi[active]) / 2)
        step[active] = scale[active] * np.minimum(np.maximum((move / scale[active]) ** 2 / 8, 1e-4), 0.05)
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


def _halley(line: Line, loss: Loss, row: Array, u: Array, step: Array, scale: Array) -> tuple[Array, ...]:
    """From three nearby slopes: a move, the slope, the scale, whether it is the last, and its result."""
    axis = line.section.axis
    actions, _, _, log_jacobian = axis.place(row, u[:, None] + step[:, None] * _STENCIL)
    values, errors = line.expect(loss, actions.reshape(-1, 1), row.repeat(3))
    jacobian = np.exp(log_jacobian + np.zeros(actions.shape))
    before, slope, after = (values[1].reshape(-1, 3) * jacobian).T
    bend, twist = (after - before) / (2 * step), (after - 2 * slope + before) / step**2
    # Between distant peaks the posterior's spread is no guide to the loss's own scale.
    scale = np.fmin(scale, 4 / np.sqrt(abs(bend)))
    newton = -slope / bend
    skew = newton * twist / bend
    move = np.where(abs(skew) < 0.4, 2 * newton / (1 + np.sqrt(abs(1 + 2 * skew))), newton)
    move = np.where((bend > 0) & (abs(move) < 2 * scale), move, np.copysign(2 * scale, -slope))
    noise = errors[1, 1::3] * jacobian[:, 1] / abs(bend)
    truncation = 4 * abs(move) * (abs(move) + step) ** 2 * (scale**-2 + (twist / bend) ** 2)
    action, value = axis.place(row, (u + move)[:, None])[0][:, 0], values[0, 1::3]
    stalled = abs(action - actions[:, 1]) <= 4e-16 * abs(action)  # as at the boundary of the range
    converged = (
        (bend > 0) & (step < 0.06 * scale) & (truncation < 1e-10 * scale + np.fmin(noise, 1e-4 * scale))
    )
    error = noise * (1 + abs(move) / step) + truncation
    error = np.where(stalled, np.fmin(error, 1.0), error) * jacobian[:, 1]
    error += 8e-16 * abs(action) * (1 + abs(u) * abs(axis.anchor))
    fall = np.where(stalled, 0, move * (slope + move * bend / 2))
    found = np.array([action, error, value + fall, errors[0, 1::3] + abs(fall * move / scale)])
    hopeless = ~np.isfinite(value + slope) | (errors[0, 1::3] > 0.1 * abs(value))
    return move, slope, scale, converged | stalled | hopeless, found
