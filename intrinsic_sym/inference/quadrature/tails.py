"""The numerical guard that a density's mass is finite: far out, it must be seen to fall."""

import numpy as np

from .axis import LIMIT, Axis, pick
from .panels import Array
from .peaks import SIDES, LogDensity, Mesh

NEAR = np.array([4.0, 8, 12, 16, 20, 24])
# Only careful arithmetic can look further, which a vague but proper prior needs.
_FAR = np.array([*NEAR, 60, 96, 132])


class Unresolved(ArithmeticError):
    """This arithmetic could not integrate the density. The message says where it failed."""

    def __init__(self, message: str, row: int = 0):
        super().__init__(message)
        self.row = row


class Divergent(Unresolved):
    """The density does not fall off in some direction."""


def towards(name: object, axis: Axis, side: int, row: int = 0) -> str:
    """An end of an axis, in words."""
    end = pick(axis.hi if side else axis.lo, np.array([row])).item() + axis.integer * (0.5 - side)
    return f"as {name} goes to " + f"{end:g}".replace("inf", "oo")


def falls(heights: Array, top: Array, far: Array) -> Array:
    """Whether log masses at the distances ``far``, along the last axis, fall fast enough in the end.

    1 if they do, -1 if not, and 0 if the arithmetic gives out before that can be told. The level says
    nothing: a ridge a thousand nats below the peak still has infinite mass.
    """
    if far[-1] >= 16 and (heights[..., -2] - heights[..., -1] > 0.7).all():
        return np.ones(heights.shape[:-1], int)
    known = np.cumprod(heights < np.inf, axis=-1).sum(axis=-1)
    padded = np.concatenate([top[..., None] + np.zeros((*heights.shape[:-1], 3)), heights], axis=-1)
    first, second, last = (
        np.take_along_axis(padded, known[..., None] + i, axis=-1)[..., 0] for i in range(3)
    )
    drop = second - last
    steady = (drop > 0.7) | ((first - second > 1e-4) & (drop > 0.95 * (first - second)))
    powers = -np.diff(heights[..., -3:]) / np.diff(np.log(far[-3:]))  # of the distance, which must pass 1
    steady |= (powers[..., 1] > 1.3) & (powers[..., 1] > 0.97 * powers[..., 0])
    finite = (last == -np.inf) | (steady & ((np.append(0, far)[known] >= 16) | (last < top - 15)))
    return np.where(finite, 1, np.where(steady | (known < 2), 0, -1))


def roughly_falls(heights: Array, top: Array) -> Array:
    """The same at the distances ``NEAR``, for noisy heights that are far too low where a search stalls."""
    ceiling = np.fmax.accumulate(heights[..., ::-1].clip(min=-1e300), axis=-1)[..., ::-1]
    falling = (ceiling[..., 1:3] - ceiling[..., 4:] > 1.5) | (ceiling[..., 4:] == -1e300)
    level = abs(heights[..., -1] - heights[..., -2]) < 0.3
    return np.where(
        np.isnan(ceiling[..., -1]), falls(heights, top, NEAR), np.where(falling.all(axis=-1) & ~level, 1, -1)
    )


def failure(verdict: int, where: str, row: int = 0) -> Unresolved:
    """The exception for an end at which the mass is not seen to fall."""
    return Divergent(where, row) if verdict < 0 else Unresolved(f"it cannot be worked out {where}", row)


def open_side(log_f: LogDensity, mesh: Mesh, linear: bool, careful: bool) -> tuple[int, int, int] | None:
    """A row, a side (0 below, 1 above) on which its mass is not seen to be finite, and the verdict."""
    verdicts = _verdicts(log_f, mesh, linear, NEAR)
    if verdicts.min() > 0:
        return None
    if (verdicts == 0).any():  # the arithmetic gives out early, but perhaps after the mass has gone
        verdicts[(verdicts == 0) & (_verdicts(log_f, mesh, linear, NEAR / 8) > 0)] = 1
    if careful and verdicts.min() < 0:
        verdicts[(verdicts < 0) & (_verdicts(log_f, mesh, linear, _FAR) > 0)] = 1
    if verdicts.min() > 0:
        return None
    # A peak that ran away shows no fall on either side; blame the side that it ran to.
    row = int(verdicts.min(axis=1).argmin())
    side = int(mesh.centre[row] > 0) if verdicts[row].max() < 1 else int(verdicts[row].argmin())
    return row, side, int(verdicts[row].min())


def _verdicts(log_f: LogDensity, mesh: Mesh, linear: bool, far: Array) -> Array:
    u = mesh.centre[:, None, None] + SIDES * (mesh.unit[:, None, None] * np.exp(far) if linear else far)
    heights = log_f(np.arange(len(u)), u.reshape(len(u), -1)).reshape(u.shape)
    heights = heights + far if linear else np.where(abs(u) < LIMIT, heights, np.nan)
    return falls(heights, mesh.top[:, None], far)
