"""Weighted points that stand in for a distribution."""

from collections.abc import Iterator, Sequence

import numpy as np

from .panels import Array
from .section import Integrand, stacked

_BLOCK = 1 << 15
_GOLDEN = (5**0.5 - 1) / 2


class CloudMarginal:
    """One coordinate of a cloud. Between real points its distribution function is linear."""

    def __init__(self, values: Array, weights: Array, integer: bool, ends: tuple[float, float], error: float):
        self.integer, self.ends, self.error = integer, ends, error
        self.values, group = np.unique(values, return_inverse=True)
        masses = np.bincount(group, weights)
        self.levels = masses.cumsum() - (0 if integer else masses / 2)
        if integer:  # a point may stand for the block of integers that ends halfway to the next
            self.values = np.floor((self.values + np.append(self.values[1:], self.values[-1])) / 2)
            self.values, self.levels = np.append(values.min() - 1, self.values), np.append(0, self.levels)

    def cdf(self, values: Array) -> Array:
        return np.interp(
            np.floor(values) if self.integer else values, self.values, self.levels, left=0, right=1
        )

    def quantile(self, p: Array) -> Array:
        found = np.interp(p, self.levels, self.values)
        return np.maximum(np.ceil(found - 1e-9), self.values[0] + 1) if self.integer else found

    def pdf(self, values: Array) -> Array:
        if self.integer:
            return (self.cdf(values) - self.cdf(values - 1)) * (values == np.floor(values))
        p = self.cdf(values)
        reach = 0.15 * np.minimum(p, 1 - p) ** 0.8 / 2
        lo, hi = np.maximum(p - reach, 0), np.minimum(p + reach, 1)
        return np.where(reach > 0, (hi - lo) / (self.quantile(hi) - self.quantile(lo)), 0)


class Cloud:
    def __init__(self, point: Sequence[Array], weights: Array):
        self.point, self.weights = point, weights / weights.sum()

    def thinned(self, size: int, power: float = 1) -> "Cloud":
        """At most ``size`` of the points, picked evenly by weight. A ``power`` below 1 favours the tails."""
        if size >= len(self.weights):
            return self
        chances = self.weights**power
        # Uneven steps, or the picks would fall into step with the rows of a grid.
        wanted = (np.arange(size) + np.arange(1, size + 1) * _GOLDEN % 1) * (chances.sum() / size)
        index, counts = np.unique(np.searchsorted(chances.cumsum()[:-1], wanted), return_counts=True)
        return Cloud([part[index] for part in self.point], counts * self.weights[index] / chances[index])

    def samples(self, integrand: Integrand, actions: Array) -> Iterator[tuple[Array, Array]]:
        """The integrand's values by part, action and point, a few actions at a time.

        An undefined value reads as 0, and the mass of the points that gave one comes second.
        """
        stride = max(1, _BLOCK // len(self.weights))
        for start in range(0, len(actions), stride):
            block = actions[start : start + stride]
            values, _ = integrand.joined(integrand.parts(self.point, block.T[..., None]))
            found = stacked(values, (len(block), len(self.weights)))
            found[unknown := np.isnan(found)] = 0
            yield found, unknown @ self.weights

    def expect(self, integrand: Integrand, actions: Array) -> tuple[Array, Array]:
        """Rough averages, with no claim about their errors. A few points may be undefined."""
        blocks = self.samples(integrand, actions)
        values = np.hstack(
            [np.where(unseen < 0.02, found @ self.weights, np.nan) for found, unseen in blocks]
        )
        return values, np.zeros_like(values)

    def marginal(self, index: int) -> CloudMarginal:
        return CloudMarginal(self.point[index], self.weights, False, (-np.inf, np.inf), 0.0)
