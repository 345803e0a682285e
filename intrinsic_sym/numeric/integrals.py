"""Integrals and sums in floating point, for whole arrays of parameters."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .halves import NEAREST, Body, Halves, Sampler, first_panels, halve, on_log_scale, sorted_cuts
from .quadrature import FLOOR, Estimate, integrate
from .series import add_up
from .tape import EPS, Array

TOLERANCE = 1e-12
_USABLE = 1e-6  # the worst error, relative to the mass, of a value that is given without a bound
_BATCH = 2048
_OVERFLOWING = 150  # beyond this log distance, a zero may be the work of an overflow


def _sampler(
    body: Body, halves: Halves, cuts: Array, imports: list[Array], errors: list[Array] | None
) -> Sampler:
    starts = cuts[halves.owner, halves.column] - (body.integer & (halves.direction < 0))

    def sample(part: Array, distance: Array, log_distance: Array) -> tuple[Array, Array, Array]:
        rows = part[:, None]
        owner = halves.owner[rows]
        inputs = [starts[rows], halves.direction[rows], distance, log_distance]
        inputs += [value[owner] if value.ndim else value for value in imports]
        shape = (len(body.outputs) // 2, len(part), distance.shape[1])
        if errors is None:
            values, doubts = body.tape.run(inputs), None
        else:
            doubts = [0.0, 0.0, np.where(distance == NEAREST, NEAREST, 0), 0.0]
            doubts += [error[owner] if error.ndim else error for error in errors]
            values, doubts = body.tape.run_tracked(inputs, doubts)
        logs = _stack(values, body.outputs[::2], shape)
        if log_distance.max() > _OVERFLOWING:
            logs[(logs == -np.inf) & (log_distance > _OVERFLOWING)] = np.nan
        if doubts is not None:
            doubts = _stack(doubts, body.outputs[::2], shape)
            # A logarithm that is mostly rounding error says nothing, not even that the integrand is large.
            logs[np.isfinite(logs) & ~(doubts < 0.1 * np.maximum(abs(logs), 1))] = np.nan
        return logs, _stack(values, body.outputs[1::2], shape), doubts

    return sample


def _stack(values: list[Array], slots: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    stacked = np.empty(shape)
    for row, slot in enumerate(slots):
        stacked[row] = values[slot]
    return stacked


def units_of(gap: Array) -> Array:
    return np.where(np.isinf(gap), 1, gap / 2)


def _batch(
    body: Body, count: int, values: list[Array], errors: list[Array] | None, tolerance: float
) -> Estimate:
    lo, hi = values[0] + np.zeros(count), values[1] + np.zeros(count)
    backwards = hi + body.integer < lo
    if backwards.any():
        lo, hi = np.where(backwards, hi + body.integer, lo), np.where(backwards, lo - body.integer, hi)
    first = 2 + len(body.landmarks)
    cuts = sorted_cuts(lo, hi, values[2:first], body.integer)
    halves = halve(np.isfinite(cuts), cuts[:, 1:] - cuts[:, :-1])
    sampler = _sampler(body, halves, cuts, values[first:], errors and errors[first:])
    shape = (len(body.outputs) // 2, count)
    if not len(halves.owner):
        found = Estimate(*np.zeros((4, *shape)))
    elif body.integer:
        found = add_up(sampler, halves, shape, body.rough, tolerance)
    else:
        integrand = on_log_scale(sampler, units_of(halves.gap))
        found = integrate(
            integrand, first_panels(halves.gap, bool(errors)), halves.owner, np.full(shape, FLOOR), tolerance
        )[0]
    if errors and not body.integer:
        moved = np.where(np.isfinite(hi - lo) & (lo < hi), (errors[0] + errors[1]) / (hi - lo), 0)
        found = found._replace(error=found.error + found.mass * moved)
    value = np.where(lo <= hi + body.integer, np.where(backwards, -found.value, found.value), np.nan)
    return found._replace(scale=np.where(found.scale > FLOOR, found.scale, 0), value=value)


def estimate(body: Body, values: list[Array], errors: list[Array] | None, tolerance: float) -> Estimate:
    """The integrals of a body, given its limits, landmarks and imports, and if wanted their errors.

    Each field has one row for each integrand, of the shape to which the values broadcast.
    """
    shape = np.broadcast_shapes(*{np.shape(value) for value in values + (errors or [])})
    count = math.prod(shape)

    def flat(array: Array) -> Array:
        if not np.ndim(array):
            return array if isinstance(array, np.generic) else np.asarray(array)[()]
        return (array if array.shape == shape else np.broadcast_to(array, shape)).ravel()

    def rows(arrays: list[Array], start: int) -> list[Array]:
        return [array[start : start + _BATCH] if array.ndim else array for array in arrays]

    values, errors = [flat(value) for value in values], errors and [flat(error) for error in errors]
    batches = [
        _batch(body, min(_BATCH, count - i), rows(values, i), errors and rows(errors, i), tolerance)
        for i in range(0, max(count, 1), _BATCH)
    ]
    fields = batches[0] if len(batches) == 1 else [np.hstack(field) for field in zip(*batches, strict=True)]
    return Estimate(*(field.reshape(len(field), *shape) for field in fields))


@dataclass(frozen=True, eq=False)
class FloatIntegral:
    """The step of a tape that integrates a body. It gives each integrand's log scale and value in turn."""

    body: Body
    tolerance: float

    def value(self, *values: Array) -> list[Array]:
        found = estimate(self.body, [*values], None, self.tolerance)
        usable = np.isinf(found.value) | (found.error <= max(_USABLE, 100 * self.tolerance) * found.yardstick)
        return _interleaved(found.scale, np.where(usable, found.value, np.nan))

    def tracked(self, values: list[Array], errors: list[Array]) -> tuple[Any, Any]:
        scale, value, mass, error = estimate(self.body, values, errors, self.tolerance)
        return _interleaved(scale, value), _interleaved(0 * scale, error + 8 * EPS * mass)


def _interleaved(first: Array, second: Array) -> list[Array]:
    return [row for pair in zip(first, second, strict=True) for row in pair]
