"""A target along one parameter, with the earlier ones held: a row for each sample or each slice."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from .axis import pick
from .panels import Array, Integrals, Panels, Rule, integrate
from .peaks import LogDensity, Mesh, locate
from .tails import Unresolved, failure, open_side, towards
from .target import Point, Target

_KINKS = 256  # with more kinks than this under the peak, each is too slight to be worth a panel
UNSEEN = 100.0  # the error charged per unit of mass on which an integrand is undefined
_ROUNDING = 16 * np.finfo(float).eps


class Integrand(Protocol):
    """Functions of a point and an action, to be averaged over the points."""

    places: Sequence[int]  # for each part of the action, the parameter that has a kink at its value
    width: int  # how many values it has
    costly: bool  # it holds an integral or a sum
    dear: bool  # it is costly, or it has a search inside

    def parts(self, point: Point, action: Iterable[Array]) -> Sequence[Array]:
        """Smooth functions from which the values follow."""

    def joined(self, parts: Sequence[Array]) -> tuple[Sequence[Array], Sequence[Array]]:
        """The values, and the switches: smooth functions whose zeros are the values' kinks."""


class Section:
    def __init__(self, target: Target, earlier: Sequence[Array] = ()):
        self.target, self.earlier = target, earlier
        self.rows = len(earlier[0]) if earlier else target.sample.rows
        self.axis = target.axis(earlier)
        self.index = target.order[len(earlier)]
        self.linear = not self.axis.anchor

    def at(self, row: Array, u: Array) -> tuple[Point, Array | float]:
        """The points at these coordinates, and the log Jacobian."""
        value, above, below, log_jacobian = self.axis.place(row, u)
        if self.earlier:
            return self.target.declared([*(held[row, None] for held in self.earlier), value]), log_jacobian
        if (ends := self.target.form.declared) is None:
            return [value], log_jacobian
        if self.target.kernel.constraints:
            above, below = (
                above + (pick(self.axis.lo, row) - ends[0]),
                below + (ends[1] - pick(self.axis.hi, row)),
            )
        return [value, above, below], log_jacobian

    def log(self, row: Array, u: Array) -> Array:
        """The log density of the coordinate, where this is the last parameter."""
        point, log_jacobian = self.at(row, u)
        found = self.target.log(point, row) + log_jacobian
        return found if found.shape == u.shape else np.broadcast_to(found, u.shape)

    def mesh(self, log_f: LogDensity, rule: Rule) -> Mesh:
        """Panels over the mass of each row, with an edge at each kink of the likelihood or the prior."""
        kinks, hints = self._landmarks(True), self._landmarks(False)
        if 1 < kinks.shape[1] < 8:  # a prior may live only between two of them
            hints = np.hstack([hints, (kinks[:, 1:] + kinks[:, :-1]) / 2])
        mesh = locate(log_f, hints, self.linear, rule.depth)
        if not kinks.shape[1]:
            return mesh
        inside = (kinks > mesh.edges[:, :1]) & (kinks < mesh.edges[:, -1:])
        return (
            mesh if inside.sum(axis=1).max() > _KINKS else mesh._replace(edges=with_cuts(mesh.edges, kinks))
        )

    def _landmarks(self, kinks: bool) -> Array:
        values = self.target.landmarks(self.earlier, self.rows, kinks)
        return np.sort(self.axis.coordinate(np.arange(self.rows), values)) if values.shape[1] else values

    def checked_mesh(self, log_f: LogDensity, rule: Rule) -> Mesh:
        """The same, once each row is seen to have some mass and not infinitely much."""
        mesh = self.mesh(log_f, rule)
        if not (found := mesh.top > -np.inf).all():
            raise Unresolved("it was zero or undefined at every point tried", int(found.argmin()))
        if end := open_side(log_f, mesh, self.linear, self.target.careful):
            row, side, verdict = end
            raise failure(verdict, towards(self.target.form.symbols[0], self.axis, side, row), row)
        return mesh

    def noise(self, mesh: Mesh) -> Array:
        """The relative error that rounding puts into each row's density."""
        return _ROUNDING * (
            abs(mesh.top) + self.target.sample.size + (abs(mesh.centre) + (not self.linear)) / mesh.unit
        )

    def integrals(
        self, integrand: Integrand, actions: Array, row: Array, mesh: Mesh, rule: Rule, tolerance: Array
    ) -> Integrals:
        """For each action, the integral against its row's density, which is scaled down by ``mesh.top``."""
        own = [i for i, place in enumerate(integrand.places) if place == self.index]
        edges = (
            with_cuts(mesh.edges[row], self.axis.coordinate(row, actions[:, own])) if own else mesh.edges[row]
        )
        top, columns, unseen = mesh.top[row], actions.T, np.zeros(len(row))

        def weighted(which: Array, u: Array) -> tuple[Array, Array | None]:
            point, log_jacobian = self.at(mine := row[which], u)
            weight = np.exp(self.target.log(point, mine) + (log_jacobian - top[which, None]))
            values, switches = integrand.joined(integrand.parts(point, columns[:, which, None]))
            samples = stacked(values, u.shape) * weight
            if not np.isfinite(samples.sum()):
                samples = np.where(weight == 0, 0, np.where(weight < np.inf, samples, np.nan))
                blind = np.where(np.isnan(samples).any(axis=0) & (weight < np.inf), weight, 0)
                np.add.at(unseen, which, blind @ rule.weights * (u[:, -1] - u[:, 0]))
                samples[:, blind > 0] = 0
            return samples, stacked(switches, u.shape) if switches else None

        found = integrate(weighted, Panels.between(edges), rule, tolerance, mesh.unit[row])
        return found._replace(errors=found.errors + UNSEEN * unseen)


def stacked(arrays: Sequence[Array], shape: tuple[int, ...]) -> Array:
    found = np.empty((len(arrays), *shape))
    for i, array in enumerate(arrays):
        found[i] = array
    return found


def with_cuts(edges: Array, cuts: Array) -> Array:
    edges = np.concatenate([edges, np.fmin(np.fmax(cuts, edges[:, :1]), edges[:, -1:])], axis=1)
    edges.sort()
    return edges


def averages(integrals: Integrals) -> tuple[Array, Array]:
    """Values and errors. A value to which the outermost nodes still contribute is infinite."""
    endless = integrals.rim[0] > 1e-3 * abs(integrals.values[0]) + 1e-9
    return np.where(endless, np.inf, integrals.values), integrals.errors + integrals.rim
