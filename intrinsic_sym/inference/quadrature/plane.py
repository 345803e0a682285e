"""Distributions of two real parameters, integrated slice by slice."""

from functools import cached_property

import numpy as np

from .cloud import Cloud
from .curve import Curve
from .line import CurveMarginal
from .panels import FIRST, Array, Panels, Rule, integrate
from .section import Integrand, Section, averages, stacked, with_cuts
from .surrogate import Box, fitted
from .tails import Divergent
from .target import Target

RULE = Rule(size=18, tolerance=3e-8, depth=30)
# Where each value is itself an integral. Gauss rules are far more accurate than the bound that steers them.
FRUGAL = Rule(size=12, tolerance=3e-5, depth=24)
_BESIDE = np.array([-0.5, 0, 0.5])
_SLICES = 2048  # at a time, to bound the memory


class _Slices:
    """The conditional densities of the inner parameter at some coordinates of the outer one."""

    def __init__(self, outer: Section, u: Array, rule: Rule):
        value, _, _, log_jacobian = outer.axis.place(FIRST, u.reshape(1, -1))
        self.section = section = Section(outer.target, [value[0]])
        mesh = section.mesh(section.log, rule)
        empty = section.axis.width == 0
        blank = (mesh.top == -np.inf) | empty
        # Where the arithmetic fails at or beside a slice's peak, its mass is unknown, not small.
        beside = section.log(np.arange(section.rows), mesh.centre[:, None] + mesh.unit[:, None] * _BESIDE)
        height = np.where(np.isnan(beside).any(axis=1) & ~empty, np.nan, np.where(blank, -np.inf, mesh.top))
        self.log_scale = height + np.ravel(log_jacobian)
        self.mesh = mesh._replace(
            edges=np.where(blank[:, None], 0, mesh.edges), top=np.where(blank, 0, mesh.top)
        )
        self.noise = section.noise(self.mesh)

    def masses(self, rule: Rule, tolerance: float) -> Array:
        """Each slice's mass over its height: nan where much of it is unknown."""

        def density(row: Array, u: Array) -> tuple[Array, None]:
            found = np.exp(self.section.log(row, u) - self.mesh.top[row, None])
            return np.where(found < np.inf, found, np.nan)[None], None  # a value may round to a pole

        tolerances = np.maximum(tolerance, self.noise)
        found = integrate(density, Panels.between(self.mesh.edges), rule, tolerances, self.mesh.unit)
        return np.where(found.errors[0] <= 1e5 * tolerances * found.values[0], found.values[0], np.nan)


class _Nest:
    """One order of integration."""

    def __init__(self, target: Target, rule: Rule):
        self.outer, self.rule = Section(target), rule
        self.coarse = self.outer.checked_mesh(lambda _, u: self._log_marginal(u, 1.0), rule)

    def _log_marginal(self, u: Array, tolerance: float) -> Array:
        found = []
        for start in range(0, u.size, _SLICES):
            slices = _Slices(self.outer, u.ravel()[start : start + _SLICES], self.rule)
            found.append(slices.log_scale + np.log(slices.masses(self.rule, tolerance)))
        return np.concatenate(found).reshape(u.shape)

    @cached_property
    def marginal(self) -> CurveMarginal:
        fine = self.rule.tolerance / 30
        return CurveMarginal(self.outer, lambda _, u: self._log_marginal(u, fine), self.coarse, self.rule)

    def expect(self, integrand: Integrand, action: Array) -> tuple[Array, Array]:
        mesh, rule = self.marginal.mesh, FRUGAL if integrand.costly else self.rule
        own = [i for i, place in enumerate(integrand.places) if place == self.outer.index]
        edges = with_cuts(mesh.edges, self.outer.axis.coordinate(FIRST, action[None, own]))
        steering = integrand.width
        found = integrate(
            lambda _, u: (self._across(integrand, action, u, rule), self._switches(integrand, action, u)),
            Panels.between(edges), rule, np.maximum(rule.tolerance, self.marginal.noise), mesh.unit, steering,
        )  # fmt: skip
        values, errors = averages(found)
        values, inner_errors = values[:steering, 0], values[steering:, 0]
        return values, errors[:steering, 0] + inner_errors + abs(values) * self.marginal.error

    def _across(self, integrand: Integrand, action: Array, u: Array, rule: Rule) -> Array:
        """The integrals over the inner parameter, then their errors, at these outer coordinates."""
        slices = _Slices(self.outer, u, rule)
        weight = np.exp(slices.log_scale - self.marginal.mesh.top)
        share = weight * slices.mesh.unit * np.repeat(u[:, -1] - u[:, 0], u.shape[1])
        tolerance = np.fmax(rule.tolerance / np.minimum(1, 30 * share), slices.noise)
        actions = np.broadcast_to(action, (u.size, len(action)))
        found = slices.section.integrals(integrand, actions, np.arange(u.size), slices.mesh, rule, tolerance)
        samples = np.concatenate([found.values, found.errors + found.rim]) * weight
        return np.where(weight == 0, 0, samples).reshape(-1, *u.shape)

    def _switches(self, integrand: Integrand, action: Array, u: Array) -> Array | None:
        """The switches along one line across the slices: a kink that runs along a slice shows only there."""
        values = [self.outer.axis.place(FIRST, u)[0], self._middle]
        switches = integrand.joined(integrand.parts(self.outer.target.declared(values), action))[1]
        return stacked(switches, u.shape) if switches else None

    @cached_property
    def _middle(self) -> Array:
        return self.cloud.marginal(self.outer.target.order[1]).quantile(np.array([0.4]))

    @cached_property
    def cloud(self) -> Cloud:
        panels, rule = self.marginal.curve.panels, self.rule
        slices = _Slices(self.outer, panels.nodes(rule), rule)
        scale = ((panels.hi - panels.lo)[:, None] * rule.weights).ravel() * np.exp(
            slices.log_scale - self.marginal.mesh.top
        )
        inner = Panels.between(slices.mesh.edges)
        u = inner.nodes(rule)
        weights = np.exp(slices.section.log(inner.row, u) - slices.mesh.top[inner.row, None]) * rule.weights
        weights *= ((inner.hi - inner.lo) * scale[inner.row])[:, None]
        kept = (weights > 1e-12) & (weights < np.inf)
        return Cloud(
            [np.broadcast_to(part, u.shape)[kept] for part in slices.section.at(inner.row, u)[0]],
            weights[kept],
        )

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        outer = self.marginal.curve.quantile(FIRST, rng.random(size))
        slices, row = _Slices(self.outer, outer, self.rule), np.arange(size)
        curve = Curve(
            slices.section.log, slices.mesh, self.rule, np.maximum(self.rule.tolerance, slices.noise)
        )
        return np.hstack(slices.section.at(row, curve.quantile(row, rng.random(size))[:, None])[0])


class Plane:
    """Expectations to about eight digits. Both marginals must fall off, which rules out endless ridges."""

    def __init__(self, target: Target):
        rule = FRUGAL if target.form.costly else RULE
        self.nests, open_ends = [], []
        for outer in (0, 1):
            try:
                self.nests.append(_Nest(target.led_by(outer), rule))
            except Divergent as divergent:
                open_ends.append(str(divergent))
        if open_ends:
            raise Divergent(" and ".join(open_ends))
        self._nest = max(self.nests, key=lambda nest: nest.outer.target.form.exact)
        self.target, self.error = self._nest.outer.target, self._nest.marginal.error
        self.tolerance = max(FRUGAL.tolerance, self._nest.marginal.noise.item())
        self.log_mass = self._nest.marginal.mesh.top.item()

    @property
    def cloud(self) -> Cloud:
        return self._nest.cloud

    def marginal(self, index: int) -> CurveMarginal:
        return self.nests[index].marginal

    def expect(self, integrand: Integrand, actions: Array) -> tuple[Array, Array]:
        values, errors = zip(*(self._expect(integrand, action) for action in actions), strict=True)
        return np.transpose(values), np.transpose(errors)

    def _expect(self, integrand: Integrand, action: Array) -> tuple[Array, Array]:
        if not integrand.dear or not (stand_in := fitted(integrand, action, self._box)):
            return self._nest.expect(integrand, action)
        values, errors = self._nest.expect(stand_in.integrand, action)
        return values, errors + stand_in.errors

    @cached_property
    def _box(self) -> Box:
        return Box([nest.outer.axis for nest in self.nests], self.cloud, self.target.order[0])

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        return np.vstack(
            [self._nest.sample(rng, min(_SLICES, size - done)) for done in range(0, size, _SLICES)]
        )
