"""A polynomial stand-in for an integrand of two parameters that is dear to work out.

The density and the kinks call for tens of thousands of points. The integrand's smooth parts need only
a few hundred.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import chebyshev

from .axis import Axis
from .cloud import Cloud
from .panels import FIRST, Array
from .section import Integrand, stacked
from .target import Point

_COARSEST, _FINEST = 26, 50  # nodes along each side of the grid
_STENCIL = np.arange(10)
_TO_WEIGHTS = np.linalg.inv(chebyshev.chebvander(np.linspace(-1, 1, len(_STENCIL)), len(_STENCIL) - 1))
_CHECKS = 96
_GOOD, _USABLE = 3e-7, 1e-4
_SLIGHT = 1e-9  # what one cell may add to the error of an expectation
_UNKNOWN = 1e100  # unlike nan, it vanishes under a weight of zero
_TAME = 4.0  # larger values are interpolated by their logs


class Box:
    """Coordinates in which a cloud is uncorrelated and fills the unit square, with its tails drawn in."""

    def __init__(self, axes: Sequence[Axis], cloud: Cloud, outer: int):
        self.axes, self.outer = axes, outer
        self.cloud, self.checks = cloud, cloud.thinned(_CHECKS, power=0.5)
        u, v = self._unbounded(cloud.point)
        covariance = np.cov(u, v, aweights=cloud.weights**2)
        self.slope = covariance[0, 1] / covariance[0, 0]
        sheared = np.array([u, v - self.slope * u])
        quartiles = [
            np.quantile(w, [0.25, 0.75], weights=cloud.weights, method="inverted_cdf") for w in sheared
        ]
        self.centre, self.scale = np.mean(quartiles, axis=1), 1.5 * np.ptp(quartiles, axis=1)
        ends = np.arcsinh((np.array([sheared.min(axis=1), sheared.max(axis=1)]) - self.centre) / self.scale)
        self.start, self.length = ends[0] - 0.05, ends[1] - ends[0] + 0.1

    def _unbounded(self, point: Point) -> list[Array]:
        return [self.axes[i].coordinate(FIRST, point[i]) for i in (self.outer, 1 - self.outer)]

    def fold(self, point: Point) -> list[Array]:
        u, v = self._unbounded(point)
        return [
            (np.arcsinh((w - self.centre[i]) / self.scale[i]) - self.start[i]) / self.length[i]
            for i, w in enumerate((u, v - self.slope * u))
        ]

    def unfold(self, *sides: Array) -> list[Array]:
        u, w = (
            self.centre[i] + self.scale[i] * np.sinh(self.start[i] + self.length[i] * side)
            for i, side in enumerate(sides)
        )
        return [self.axes[i].place(FIRST, u if i == self.outer else w + self.slope * u)[0] for i in (0, 1)]


class Surrogate:
    """The integrand at one action, with its parts interpolated in the box. Outside, it is nan.

    Each value comes from nearby nodes alone, so that wild ones in the corners do no harm.
    """

    costly = dear = False

    def __init__(self, integrand: Integrand, action: Array, box: Box, size: int):
        self.box, self.action, self.joined = box, action, integrand.joined
        self.places, self.width = integrand.places, integrand.width
        nodes = np.linspace(0, 1, size)
        values = stacked(integrand.parts(box.unfold(nodes[:, None], nodes), action), (size, size))
        self.table = np.arcsinh(values / _TAME).transpose(1, 2, 0)
        self.table[~np.isfinite(self.table)] = _UNKNOWN
        known = np.where(self.table == _UNKNOWN, 0, self.table)
        self.least, self.most = known.min(axis=(0, 1)) - 0.1, known.max(axis=(0, 1)) + 0.1

    def parts(self, point: Point, action: Iterable[Array]) -> Sequence[Array]:
        first, second = (_weights(side, len(self.table)) for side in self.box.fold(point))
        rows = np.tensordot(first, self.table, 1)
        along_rows = rows.ndim == 4 and rows.shape[1] == 1  # the usual shape, and much the quicker
        found = second @ rows[:, 0] if along_rows else (second[..., None, :] @ rows)[..., 0, :]
        found = np.where((self.least <= found) & (found <= self.most), found, np.nan)
        return [*np.moveaxis(_TAME * np.sinh(found), -1, 0)]


def _weights(side: Array, size: int) -> Array:
    """Lagrange's weights for the nodes nearest each point, with zeros for the others."""
    inside, last = (side >= 0) & (side <= 1), len(_STENCIL) - 1
    place = np.where(inside, side, 0) * (size - 1)
    start = np.clip(place.astype(int) - last // 2, 0, size - 1 - last)
    local = chebyshev.chebvander(np.where(inside, 2 * (place - start) / last - 1, np.nan), last) @ _TO_WEIGHTS
    weights = np.zeros((*side.shape, size))
    np.put_along_axis(weights, start[..., None] + _STENCIL, local, axis=-1)
    return weights


class Patched:
    """A surrogate, but the integrand itself in the cells where a kink or a jump spoils the interpolation."""

    costly, dear = True, False

    def __init__(self, surrogate: Surrogate, integrand: Integrand):
        self.surrogate, self.integrand, self.joined = surrogate, integrand, integrand.joined
        self.places, self.width = integrand.places, integrand.width
        cloud, roughness = surrogate.box.cloud, _roughness(surrogate.table)
        masses = np.zeros_like(roughness)
        np.add.at(masses, self._cells(cloud.point), cloud.weights)
        self.spoilt = roughness * _nearby_maximum(masses, (3, 3)) > _SLIGHT

    def _cells(self, point: Point) -> tuple[Array, ...]:
        count = len(self.surrogate.table) - 1
        sides = np.nan_to_num(np.broadcast_arrays(*self.surrogate.box.fold(point)))
        return tuple(np.clip(sides * count, 0, count - 1).astype(int))

    def parts(self, point: Point, action: Iterable[Array]) -> Sequence[Array]:
        found = np.array(self.surrogate.parts(point, action))
        if (spoilt := self.spoilt[self._cells(point)]).any():
            there = [np.broadcast_to(part, spoilt.shape)[spoilt] for part in point]
            found[:, spoilt] = stacked(self.integrand.parts(there, self.surrogate.action), there[0].shape)
        return [*found]


def _roughness(table: Array) -> Array:
    """The error of interpolation in each cell, from the first difference that the stencil leaves out."""
    order, size = len(_STENCIL), len(table)
    window = np.clip(np.arange(size - 1) - order // 2, 0, size - order - 1)
    down, across = (
        _nearby_maximum(abs(np.diff(side, order, axis=0)).max(axis=-1)[window], (3, order - 3))[:, :-1]
        for side in (table, table.swapaxes(0, 1))
    )
    return np.minimum(1e-3 * (down + across.T), 1)


def _nearby_maximum(values: Array, window: tuple[int, int]) -> Array:
    padded = np.pad(values, [(length // 2,) for length in window])
    return sliding_window_view(padded, window).max(axis=(-2, -1))


class Fitted(NamedTuple):
    """A stand-in, and the mean error of each of its values."""

    integrand: Integrand
    errors: Array


def fitted(integrand: Integrand, action: Array, box: Box) -> Fitted | None:
    """A stand-in that agrees with the integrand at points of the cloud, if there is one."""
    point, weights = box.checks.point, box.checks.weights
    wanted = stacked(integrand.joined(integrand.parts(point, action))[0], weights.shape)
    sizes = np.nan_to_num(abs(wanted))

    def judged(stand_in: Integrand) -> tuple[Fitted, float]:
        found = stacked(stand_in.joined(stand_in.parts(point, action))[0], weights.shape)
        errors = np.where(np.isfinite(found - wanted), abs(found - wanted), sizes + 1) @ weights
        return Fitted(stand_in, errors), np.max(errors / (sizes @ weights + 1e-300))

    size = _COARSEST
    while True:
        found, error = judged(surrogate := Surrogate(integrand, action, box, size))
        if error <= _GOOD or size == _FINEST:
            break
        # The error falls nearly as the step to the power of the stencil's length.
        size = int(np.fmin(1.12 * size * (error / _GOOD) ** (1 / 9), _FINEST))
    if error > _USABLE:
        found, error = judged(Patched(surrogate, integrand))
    return found if error <= _USABLE else None
