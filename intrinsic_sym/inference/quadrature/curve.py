"""Densities on the real line, tabulated on panels: their masses, distribution functions and quantiles."""

from functools import cached_property

import numpy as np

from .panels import Array, Panels, Rule, integrate, series_at, settled
from .peaks import LogDensity, Mesh


class Curve:
    """One density for each row of a mesh. ``edges`` are the mesh's, refined until the density is resolved."""

    def __init__(self, log_f: LogDensity, mesh: Mesh, rule: Rule, tolerance: Array):
        def density(row: Array, u: Array) -> tuple[Array, None]:
            return np.exp(log_f(row, u) - mesh.top[row, None])[None], None

        found = integrate(density, Panels.between(mesh.edges), rule, tolerance, mesh.unit)
        mass = found.values[0]
        self.rule = rule
        self.log_mass = mesh.top + np.log(mass)
        self.error = np.where(mass < np.inf, (found.errors[0] + found.rim[0]) / mass, np.inf)
        self.panels, samples = settled(found)
        self.samples = samples * ((self.panels.hi - self.panels.lo) / mass[self.panels.row])[:, None]
        self.edges = mesh.edges if len(found.pieces) == 1 else _edges(self.panels, len(mass))

    def rough_quantiles(self, p: Array) -> Array:
        """Quantiles to two or three digits, for every row."""
        weights = (self.samples * self.rule.weights).ravel()
        wanted = np.arange(len(self.edges))[:, None] + p
        return np.interp(wanted, weights.cumsum() - weights / 2, self.panels.nodes(self.rule).ravel())

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """The mass before each panel, counting earlier rows, and the series of the mass within it."""
        masses = self.samples @ self.rule.weights
        return masses.cumsum() - masses, self.samples @ self.rule.to_integral

    def cdf(self, u: Array) -> Array:
        """The first row's distribution function."""
        (before, series), (_, lo, hi) = self._table, self.panels
        panel = np.searchsorted(hi[:-1], u)
        x = (2 * (u - lo[panel]) / (hi - lo)[panel] - 1).clip(-1, 1)
        return (before[panel] + series_at(series[panel], x)).clip(0, 1)

    def quantile(self, row: Array, p: Array) -> Array:
        (before, series), (owner, lo, hi) = self._table, self.panels
        panel = np.searchsorted(before, row + p, side="right") - 1
        panel = np.clip(panel, np.searchsorted(owner, row), np.searchsorted(owner, row, side="right") - 1)
        wanted, series = row + p - before[panel], series[panel]
        slopes = self.samples[panel] @ self.rule.to_chebyshev / 2
        left, right, x = np.full(panel.shape, -1.0), np.ones(panel.shape), np.zeros(panel.shape)
        for _ in range(60):
            excess = series_at(series, x) - wanted
            left, right = np.where(excess < 0, x, left), np.where(excess < 0, right, x)
            newton = x - excess / series_at(slopes, x)
            old, x = x, np.where((left <= newton) & (newton <= right), newton, (left + right) / 2)
            if not (abs(x - old) > 1e-10).any():
                break
        return lo[panel] + (hi - lo)[panel] * (x + 1) / 2


def _edges(panels: Panels, rows: int) -> Array:
    """The sorted edges of each row, padded with its last."""
    counts = np.bincount(panels.row, minlength=rows)
    ends = counts.cumsum()
    index = (ends - counts)[:, None] + np.arange(counts.max() + 1)
    inner = index < ends[:, None]
    return np.where(inner, panels.lo[index * inner], panels.hi[ends - 1, None])
