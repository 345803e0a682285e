"""Adaptive quadrature of many integrals at once, on the logarithms of their integrands.

An integral is a set of panels, each holding a Gauss-Lobatto rule. Every round evaluates all new panels of
all integrals in one pass, splits those whose error matters, and adds a panel beyond each open end whose
tail matters. Logarithms never underflow, so refining the largest panel climbs to a peak however narrow
and far it is; and neighbours share their end nodes, so a peak cannot hide between them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from .tape import EPS, Array

ORDER = 24
_ROUNDS = 60
_MOST_PANELS = 600  # for each integral
_FARTHEST = 1e12
SLIGHT = 1e-3  # later integrands are expectations under the first, and are never judged below this size
_BLOCK = 1024  # panels in one pass: small enough for the processor's cache


def _lobatto() -> tuple[Array, Array, Array]:
    """Nodes and weights on (0, 1), and the rules that give the highest Legendre coefficients."""
    top = legendre.Legendre.basis(ORDER - 1)
    nodes = np.concatenate([[-1], top.deriv().roots().real, [1]])  # newer NumPy gives complex roots
    nodes -= np.pad(top.deriv()(nodes[1:-1]) / top.deriv(2)(nodes[1:-1]), 1)
    weights = 1 / (ORDER * (ORDER - 1) * top(nodes) ** 2)
    return (nodes + 1) / 2, weights, np.linalg.inv(legendre.legvander(nodes, ORDER - 1))[-2:].T


NODES, WEIGHTS, _NULL_RULES = _lobatto()
_RULES = np.column_stack([WEIGHTS, _NULL_RULES])
_THIRDS = np.linspace(0, 1, 4)

# Takes each panel's part and its nodes. Gives logarithms of sizes, signs, and the errors of the
# logarithms (or None), each of shape (integrands, panels, nodes).
Integrand = Callable[[Array, Array], tuple[Array, Array, Array]]


class Panels(NamedTuple):
    """Intervals from ``near`` to ``far``. Beyond an ``open`` one the integral goes on for ever."""

    part: Array
    near: Array
    far: Array
    open: Array

    def take(self, which: Array) -> "Panels":
        return Panels(*(field[which] for field in self))

    def join(self, other: "Panels") -> "Panels":
        return Panels(*map(np.concatenate, zip(self, other, strict=True)))


class Estimate(NamedTuple):
    """Integrals as ``exp(scale) * value``. ``mass`` is that of the absolute value; all share the scale."""

    scale: Array
    value: Array
    mass: Array
    error: Array

    @property
    def yardstick(self) -> Array:
        """What an error is compared with."""
        return self.mass + SLIGHT * self.mass[0] * np.exp(self.scale[0] - self.scale)

    def plus(self, other: "Estimate") -> "Estimate":
        scale = np.maximum(self.scale, other.scale)
        rescaled = (
            [np.where(np.isinf(field), field, field * np.exp(each.scale - scale)) for field in each[1:]]
            for each in (self, other)
        )
        return Estimate(scale, *map(np.add, *rescaled))


# The rows of a summary of panels. TOP, HIDDEN and TAIL are logarithms; the next four are relative to TOP.
TOP, HIDDEN, TAIL, VALUE, MASS, ERROR, NOISE, RISE, BROKEN, SIGN = range(10)
FLOOR = -1e300  # stands for the logarithm of 0


def _summarise(integrand: Integrand, panels: Panels) -> Array:
    width = abs(panels.far - panels.near)
    nodes = panels.near[:, None] + (panels.far - panels.near)[:, None] * NODES
    logs, signs, doubts = integrand(panels.part, nodes)
    summary = np.zeros((10, *logs.shape[:2]))
    top = logs.max(axis=2)
    if not (top < np.inf).all():
        valid = logs < np.inf
        summary[BROKEN] = np.where((logs == np.inf).all(axis=2), 2, ~valid.all(axis=2))
        logs = np.where(valid, logs, -np.inf)
        top = logs.max(axis=2)
    summary[TOP] = top = np.maximum(top, FLOOR)
    sizes = np.exp(logs - top[..., None])
    rules = (sizes * signs) @ _RULES
    mass, roughness = sizes @ WEIGHTS, abs(rules[..., 1]) + abs(rules[..., 2])
    summary[VALUE], summary[MASS] = rules[..., 0] * width, mass * width
    # The rule's degree is twice the interpolant's, so a smooth panel is far better than its roughness.
    summary[ERROR] = width * roughness * np.fmin(1, np.sqrt(100 * roughness / mass))
    if doubts is not None:
        summary[NOISE] = np.where(sizes > 0, sizes * doubts, 0) @ WEIGHTS * width
    summary[HIDDEN] = FLOOR
    summary[HIDDEN, 0] = _hidden_peak(logs[0])
    edge, slope = logs[..., -1], (logs[..., -3] - logs[..., -1]) / (width * (1 - NODES[-3]))
    tail = np.where(slope > 0, edge - np.log(np.minimum(slope, 1)), -FLOOR)
    summary[TAIL] = np.where(edge > FLOOR, tail, FLOOR)
    summary[RISE] = edge - logs[..., 0]
    summary[SIGN] = signs[..., -1]
    return summary


def _hidden_peak(logs: Array) -> Array:
    """How high the integrand may rise between the nodes around a sharp local maximum."""
    steps = logs[:, 1:] - logs[:, :-1]
    up, down = steps[:, :-1], -steps[:, 1:]
    drop = np.maximum(up, down)
    sharp = (np.minimum(up, down) > 0) & (drop > 8) & (drop < np.inf)
    return np.where(sharp, logs[:, 1:-1] + drop, FLOOR).max(axis=1) if sharp.any() else FLOOR


def _evaluate(integrand: Integrand, panels: Panels) -> Array:
    if len(panels.part) <= _BLOCK:
        return _summarise(integrand, panels)
    blocks = (panels.take(slice(i, i + _BLOCK)) for i in range(0, len(panels.part), _BLOCK))
    return np.concatenate([_summarise(integrand, block) for block in blocks], axis=2)


def split(panels: Panels) -> Panels:
    edges = panels.near[:, None] + (panels.far - panels.near)[:, None] * _THIRDS
    edges[:, -1] = panels.far
    still_open = panels.open[:, None] & (_THIRDS[1:] == 1)
    return Panels(panels.part.repeat(3), edges[:, :-1].ravel(), edges[:, 1:].ravel(), still_open.ravel())


def extend(panels: Panels) -> Panels:
    reach = np.maximum(abs(panels.far), 2)
    step = np.copysign(reach * np.where(reach > 500, 7, 1), panels.far - panels.near)
    return Panels(panels.part, panels.far, panels.far + step, np.ones(len(step), bool))


class _Survey:
    """The panels of every integral, weighed against that integral's total so far."""

    def __init__(self, panels: Panels, summary: Array, owner: Array, known: Array, tolerance: float) -> None:
        self.panels, self.summary, self.owner, self.shape = panels, summary, owner, known.shape
        self.index = owner + known.shape[1] * np.arange(len(known))[:, None]
        self.scale = known.copy()
        np.maximum.at(self.scale.reshape(-1), self.index.ravel(), summary[TOP].ravel())
        scale = self.scale.take(self.index)
        self.weight = np.exp(summary[TOP] - scale)
        self.mass = self.total(summary[MASS] * self.weight)
        found = self.mass + np.exp(known - self.scale)
        allowed = tolerance * (found + SLIGHT * found[0] * np.exp(self.scale[0] - self.scale)).take(
            self.index
        )
        self.tail = np.where(panels.open & (summary[TAIL] > FLOOR), np.exp(summary[TAIL] - scale), 0)
        self.unfinished = self.tail > allowed
        self.cliff = (summary[BROKEN] > 0) & (summary[TOP] > scale - 60) & (summary[TOP] > FLOOR)
        self.hidden = summary[HIDDEN] > scale - 30
        self.rough = (summary[ERROR] - summary[NOISE]) * self.weight > allowed

    def total(self, terms: Array) -> Array:
        return np.bincount(self.index.ravel(), terms.ravel(), self.scale.size).reshape(self.shape)

    def diverging(self) -> Array:
        """Open ends at which the integrand falls no faster than 1/t, as far out as can be seen."""
        far, near, summary = abs(self.panels.far), abs(self.panels.near), self.summary
        level = (far >= _FARTHEST) & (summary[RISE] + np.log(far / near) > -0.01)
        soaring = (far > 2000) & (summary[RISE] > 0) & (summary[TOP] > 1000)
        overflowing = self.cliff & (summary[TOP] > 700) & (abs(far - near) < 1e-3)
        known = (summary[NOISE] <= summary[MASS]) | (summary[TOP] > 1e-3 / EPS)
        boundless = summary[TOP] > 1 / EPS  # even its logarithm has no digits left
        return known & ((self.unfinished & (level | soaring)) | overflowing | boundless)

    def plan(self) -> tuple[Array, Array]:
        """Which panels to split, and which to extend."""
        panels, wanted = self.panels, self.rough | self.hidden | self.cliff
        if not (wanted.any() or self.unfinished.any()):
            return wanted[0], wanted[0]
        busy = (np.bincount(self.owner) < _MOST_PANELS)[self.owner]
        unfinished, far = self.unfinished, abs(panels.far)
        if far.max() > 100 or self.cliff.any() or self.scale.max() > 1 / EPS:
            busy = busy & (self.total(self.diverging()) == 0).take(self.index)
            # While the integrand still climbs far out, its shape on the way does not matter.
            climbing = unfinished & (self.summary[RISE] > 0) & (far > 100)
            wanted = wanted & (self.total(climbing) == 0).take(self.index)
        divisible = abs(panels.far - panels.near) > 1e-14 * (1 + far)
        return (wanted & busy).any(axis=0) & divisible, (unfinished & busy).any(axis=0) & (far < _FARTHEST)

    def estimate(self) -> Estimate:
        summary, weight = self.summary, self.weight
        value = self.total(summary[VALUE] * weight)
        doubt = (summary[ERROR] + summary[NOISE]) * weight + self.tail
        error = self.total(np.where(self.cliff | self.hidden, np.inf, doubt))
        if summary[BROKEN].any():
            broken = self.total(summary[BROKEN] * (abs(self.panels.far) < 100)) > 0
            error[(self.scale == FLOOR) & broken] = np.inf
        if (error < np.inf).all() and not self.unfinished.any():
            return Estimate(self.scale, value, self.mass, error)
        # Infinite throughout, and at an ordinary distance: further out that may be an overflow.
        solid = (summary[BROKEN] == 2) & (abs(self.panels.near) <= 2) & np.isinf(error).take(self.index)
        ends = self.diverging() | solid
        up, down = (self.total(ends & (summary[SIGN] == sign)) > 0 for sign in (1, -1))
        value = np.where(up & down, np.nan, np.where(up, np.inf, np.where(down, -np.inf, value)))
        # The mass that was really seen tells a sure divergence from a tail that may end beyond our sight.
        seen = np.where(self.total(solid) > 0, -FLOOR, np.minimum(self.mass * np.exp(self.scale), -FLOOR))
        scale, mass = np.where(up | down, 0, self.scale), np.where(up | down, seen, self.mass)
        return Estimate(scale, value, mass, np.where(up ^ down, 0, error))


class Result(NamedTuple):
    estimate: Estimate
    panels: Panels
    summary: Array


def integrate(integrand: Integrand, panels: Panels, owners: Array, known: Array, tolerance: float) -> Result:
    """Refine the panels until each one's error is below ``tolerance`` times its integral's mass.

    ``owners`` says which integral each part belongs to. ``known``, of shape (integrands, integrals), is
    the logarithm of any mass that has been found by other means.
    """
    summary = _evaluate(integrand, panels)
    for rounds_left in reversed(range(_ROUNDS)):
        survey = _Survey(panels, summary, owners[panels.part], known, tolerance)
        to_split, to_extend = survey.plan()
        if not (rounds_left and (to_split.any() or to_extend.any())):
            break
        beyond = extend(panels.take(to_extend))
        panels = panels._replace(open=panels.open & ~to_extend)
        new = split(panels.take(to_split)).join(beyond)
        panels = panels.take(~to_split).join(new)
        summary = np.concatenate([summary[..., ~to_split], _evaluate(integrand, new)], axis=2)
    return Result(survey.estimate(), panels, summary)
