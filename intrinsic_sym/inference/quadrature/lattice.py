"""Distributions of one integer parameter."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .cloud import Cloud, CloudMarginal
from .line import RULE
from .panels import FIRST, Array
from .section import UNSEEN, Integrand, Section
from .tails import Divergent, Unresolved
from .target import Target

_DENSE = 512  # every integer this near the mode is summed; further out, one stands for a block
_SPARSE = 64  # the same, for an integrand that is itself a sum


class _Sum(NamedTuple):
    """Weighted integers, a bound on the relative error of each one's term, and the log of their mass."""

    cloud: Cloud
    coarseness: Array
    log_mass: float


class Lattice:
    """Exact sums near the mode. A long tail is summed in blocks whose widths grow with the distance."""

    tolerance = 2e-5

    def __init__(self, target: Target):
        self.target = target
        section = Section(target)
        self.ends = section.axis.lo.item() + 0.5, section.axis.hi.item() - 0.5
        self._reach = self._extent(section)
        self._fine = self._sum(_DENSE)
        self.cloud, coarseness, self.log_mass = self._fine
        self.error = float(self.cloud.weights @ coarseness)

    @cached_property
    def _coarse(self) -> _Sum:
        return self._sum(_SPARSE)

    def _sum(self, dense: int) -> _Sum:
        values, widths, coarseness = _blocks(*self._reach, dense)
        logs = np.broadcast_to(self.target.log([values]), values.shape)
        if np.isposinf(logs).any():
            raise Divergent(f"at {self.target.form.symbols[0]} = {values[np.isposinf(logs)][0]:.0f}")
        if not (logs > -np.inf).any():
            raise Unresolved("it was zero or undefined at every point tried")
        weights = np.exp(logs - np.nanmax(logs)) * widths
        mass, unknown = np.nansum(weights), np.isnan(weights)
        # Where the arithmetic gives out in a tail, the last blocks known say how much may be missing.
        last = (widths > 1) & (np.append(unknown[1:], False) | np.append(False, unknown[:-1]))
        doubt, kept = dense * np.nansum(weights[last]) / mass, weights > 1e-16 * mass
        cloud = Cloud([values[kept]], weights[kept])
        return _Sum(cloud, coarseness[kept] + doubt + 1e-13, float(np.nanmax(logs) + np.log(mass)))

    def _extent(self, section: Section) -> tuple[float, float, float]:
        """The least and greatest values that matter, and the mode."""
        lo, hi = self.ends
        if hi - lo <= 4 * _DENSE:
            return lo, hi, (lo + hi) // 2
        mesh = section.checked_mesh(section.log, RULE)
        first, last, mode = section.axis.place(
            FIRST, np.array([[mesh.edges[0, 0], mesh.edges[0, -1], mesh.centre[0]]])
        )[0][0]
        return max(lo, first - 1, -(2.0**53)), min(hi, last + 1, 2.0**53), mode

    def expect(self, integrand: Integrand, actions: Array) -> tuple[Array, Array]:
        cloud, coarseness, _ = self._coarse if integrand.dear else self._fine
        found = [
            (f @ cloud.weights, abs(f) @ (cloud.weights * coarseness) + UNSEEN * unseen)
            for f, unseen in cloud.samples(integrand, actions)
        ]
        values, errors = (np.concatenate(part, axis=1) for part in zip(*found, strict=True))
        return values, errors + abs(values) * (cloud.weights @ coarseness)

    def marginal(self, index: int) -> CloudMarginal:
        return CloudMarginal(self.cloud.point[0], self.cloud.weights, True, self.ends, self.error)

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        return self.marginal(0).quantile(rng.random(size))[:, None]


def _blocks(lo: float, hi: float, mode: float, dense: int) -> tuple[Array, Array, Array]:
    """The middle and the odd width of each block, and a bound on the relative error of using its middle."""
    reach = max(hi - mode, mode - lo, 1)
    count = 2 * dense + int(dense * max(0, np.log(reach / dense)) * 1.1)
    widths = 2 * np.floor(np.exp(np.maximum(np.arange(count) / dense - 2, 0)) * np.e / 2 - 0.4) + 1
    outward = widths.cumsum() + 0.5
    edges = np.unique(np.clip(mode + np.concatenate([-outward, [-0.5, 0.5], outward]), lo - 0.5, hi + 0.5))
    middles, widths = np.floor((edges[1:] + edges[:-1]) / 2), np.diff(edges)
    return middles, widths, (widths**2 - 1) / (abs(middles - mode) + 1) ** 2
