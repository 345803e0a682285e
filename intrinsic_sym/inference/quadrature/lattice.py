"""Distributions of one integer parameter."""

import numpy as np

from .cloud import Cloud, CloudMarginal
from .line import RULE
from .panels import FIRST, Array
from .section import UNSEEN, Integrand, Section
from .tails import Divergent, Unresolved
from .target import Target

_DENSE = 512  # every integer this near the mode is summed; further out, one stands for a block


class Lattice:
    """Exact sums near the mode. A long tail is summed in blocks whose widths grow with the distance."""

    tolerance = 1e-6

    def __init__(self, target: Target):
        self.target = target
        section = Section(target)
        self.ends = section.axis.lo.item() + 0.5, section.axis.hi.item() - 0.5
        values, widths, coarseness = _blocks(*self._extent(section))
        logs = np.broadcast_to(target.log([values]), values.shape)
        if np.isposinf(logs).any():
            raise Divergent(f"at {target.form.symbols[0]} = {values[np.isposinf(logs)][0]:.0f}")
        if not (logs > -np.inf).any():
            raise Unresolved("it was zero or undefined at every point tried")
        weights = np.exp(logs - np.nanmax(logs)) * widths
        self.log_mass = float(np.nanmax(logs) + np.log(np.nansum(weights)))
        weights /= np.nansum(weights)
        unknown = np.isnan(weights)
        doubt = (
            np.nansum(
                weights[1:] * unknown[:-1] * (widths[1:] > 1) + weights[:-1] * unknown[1:] * (widths[1:] > 1)
            )
            * _DENSE
        )
        kept = weights > 1e-16
        self.cloud, self.coarseness = Cloud([values[kept]], weights[kept]), coarseness[kept] + doubt + 1e-13
        self.error = float(self.cloud.weights @ self.coarseness)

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
        weights = self.cloud.weights
        found = [
            (f @ weights, abs(f) @ (weights * self.coarseness) + UNSEEN * unseen)
            for f, unseen in self.cloud.samples(integrand, actions)
        ]
        values, errors = (np.concatenate(part, axis=1) for part in zip(*found, strict=True))
        return values, errors + abs(values) * self.error

    def marginal(self, index: int) -> CloudMarginal:
        return CloudMarginal(self.cloud.point[0], self.cloud.weights, True, self.ends, self.error)

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        return self.marginal(0).quantile(rng.random(size))[:, None]


def _blocks(lo: float, hi: float, mode: float) -> tuple[Array, Array, Array]:
    """The middle and the odd width of each block, and a bound on the relative error of using its middle."""
    reach = max(hi - mode, mode - lo, 1)
    count = 2 * _DENSE + int(_DENSE * max(0, np.log(reach / _DENSE)) * 1.1)
    widths = 2 * np.floor(np.exp(np.maximum(np.arange(count) / _DENSE - 2, 0)) * np.e / 2 - 0.4) + 1
    outward = widths.cumsum() + 0.5
    edges = np.unique(np.clip(mode + np.concatenate([-outward, [-0.5, 0.5], outward]), lo - 0.5, hi + 0.5))
    middles, widths = np.floor((edges[1:] + edges[:-1]) / 2), np.diff(edges)
    return middles, widths, (widths**2 - 1) / (abs(middles - mode) + 1) ** 2
