"""Distributions of one real parameter: one, or one for each sample of a batch."""

from functools import cached_property

import numpy as np

from .cloud import Cloud
from .curve import Curve
from .panels import FIRST, Array, Rule
from .peaks import LogDensity, Mesh
from .section import Integrand, Section, averages
from .tails import Unresolved
from .target import Target

RULE = Rule(size=24, tolerance=1e-10, depth=40)
_DRAWS = 4096  # at a time, to bound the memory


class CurveMarginal:
    """The distribution of a section's parameter, from the log density of its coordinate."""

    integer = False

    def __init__(self, section: Section, log_f: LogDensity, mesh: Mesh, rule: Rule):
        self.axis, self.log_f = section.axis, log_f
        self.noise = section.noise(mesh)
        self.curve = Curve(log_f, mesh, rule, np.maximum(rule.tolerance / 30, self.noise))
        self.error = float(self.curve.error.max())
        if not self.error < 1e-3:
            row = int(np.nan_to_num(self.curve.error, nan=np.inf).argmax())
            raise Unresolved(f"its integral over {section.target.form.symbols[0]} did not settle", row)
        self.mesh = Mesh(self.curve.edges, mesh.centre, self.curve.log_mass, mesh.unit)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """Those of the range, unless a prior or an unsolved constraint cuts the density off before them."""
        inner = self.curve.quantile(FIRST, np.array([1e-13, 1 - 1e-13]))
        beyond = self.log_f(FIRST, inner[None] + 1e-3 * self.mesh.unit * [-1, 1])[0]
        cut = beyond == -np.inf
        lo, hi = np.where(
            cut, self.axis.place(FIRST, inner[None])[0][0], [self.axis.lo.item(), self.axis.hi.item()]
        )
        return float(lo), float(hi)

    def cdf(self, values: Array) -> Array:
        return self.curve.cdf(self.axis.coordinate(FIRST, values[None])[0])

    def quantile(self, p: Array) -> Array:
        return self.axis.place(FIRST, self.curve.quantile(FIRST, p)[None])[0][0]

    def pdf(self, values: Array) -> Array:
        u = self.axis.coordinate(FIRST, values[None])
        inside = np.isfinite(u)
        u = np.where(inside, u, self.mesh.centre)
        log_density = self.log_f(FIRST, u) - self.axis.place(FIRST, u)[3] - self.curve.log_mass
        return np.where(inside, np.exp(log_density), 0)[0]


class Line:
    """Expectations to ten digits, by Gauss panels that are cut at the action and wherever a branch swaps."""

    def __init__(self, target: Target):
        self.target, self.section = target, Section(target)
        log_f = self.section.log
        self._marginal = CurveMarginal(self.section, log_f, self.section.checked_mesh(log_f, RULE), RULE)
        self.curve, self.error = self._marginal.curve, self._marginal.error
        self.tolerances = np.maximum(RULE.tolerance, self._marginal.noise)
        self.tolerance = float(self.tolerances.max())

    @property
    def log_mass(self) -> float:
        return self.curve.log_mass.item()

    def marginal(self, index: int) -> CurveMarginal:
        return self._marginal

    def expect(self, integrand: Integrand, actions: Array, row: Array | None = None) -> tuple[Array, Array]:
        row = np.zeros(len(actions), int) if row is None else row
        found = self.section.integrals(
            integrand, actions, row, self._marginal.mesh, RULE, self.tolerances[row]
        )
        values, errors = averages(found)
        return values, errors + abs(values) * self.curve.error[row]

    @cached_property
    def cloud(self) -> Cloud:
        point, _ = self.section.at(self.curve.panels.row, self.curve.panels.nodes(RULE))
        return Cloud([part.ravel() for part in point], (self.curve.samples * RULE.weights).ravel())

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        blocks = np.array_split(rng.random(size), 1 + size // _DRAWS)
        return np.concatenate([self._marginal.quantile(p) for p in blocks])[:, None]
