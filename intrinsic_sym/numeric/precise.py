"""One integral or sum in ball arithmetic: the float rules find where the mass is, and Gauss's rule weighs it.

The radius of the result includes an estimate of the quadrature's error, not a rigorous bound.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb, ctx

from ..errors import AccuracyError
from .balls import NAN, Ball, is_defined, precision
from .halves import Body, first_panels, halve, on_log_scale
from .integrals import TOLERANCE, units_of
from .quadrature import FLOOR, TAIL, TOP, Panels, Result, extend, integrate, split
from .series import HEADS, Window, add_up, head_counts, tail, tail_units
from .tape import Array

_MOST_PANELS = 3000
_MOST_LOST_BITS = 2000
UNSETTLED = (
    "An integral or sum does not settle: it may oscillate, be singular inside its range, or be on the edge "
    "of diverging. Split its range at the trouble, or bind its parameters and derive it again."
)


@cache
def _gauss(order: int, bits: int) -> list[tuple[arb, arb]]:
    with precision(bits):
        return [((x + 1) / 2, w / 2) for x, w in (arb.legendre_p_root(order, k, True) for k in range(order))]


def _cuts(lo: Ball, hi: Ball, landmarks: list[Ball], integer: bool) -> list[Ball]:
    if integer:
        lo, hi = (end if isinstance(end, float) else arb(math.floor(float(end) + 1e-9)) for end in (lo, hi))
        hi += 1
        landmarks = [arb(math.ceil(float(mark))) for mark in landmarks if math.isfinite(float(mark))]
    inside = sorted((mark for mark in landmarks if is_defined(mark) and lo < mark < hi), key=arb.mid)
    return [lo, *(inside or [arb(0)] * (math.isinf(lo) and math.isinf(hi) and lo < hi)), hi]


def _gap(start: Ball, end: Ball) -> Ball:
    if not start < end:
        return arb(0)
    return math.inf if isinstance(start, float) or isinstance(end, float) else end - start


class _Problem:
    """A body with its arguments, aiming at half the working precision."""

    def __init__(self, body: Body, cuts: list[Ball], imports: list[Any]) -> None:
        self.body, self.imports, self.bits = body, imports, ctx.prec // 2
        gaps = [_gap(*ends) for ends in pairwise(cuts)]
        finite = np.array([[isinstance(cut, arb) for cut in cuts]])
        self.halves = halve(finite, np.array([[float(gap) for gap in gaps]]))
        self.starts, self.gaps = [], []
        for column, direction in zip(self.halves.column, self.halves.direction, strict=True):
            self.starts.append(cuts[column] - int(body.integer and direction < 0))
            self.gaps.append(gaps[column - (direction < 0)])
        self.defined = False

    def at(self, part: int, distance: arb) -> Ball:
        inputs = [self.starts[part], arb(self.halves.direction[part]), distance, None, *self.imports]
        found = self.body.tape.run_enclosed(inputs)[self.body.outputs[0]]
        if isinstance(found, float) or found.rel_accuracy_bits() >= self.bits or distance.is_zero():
            return found
        # Far out and close in, terms may cancel in as many bits as the distance has.
        lost = abs(float(distance.log())) / math.log(2)
        if not 16 < lost < _MOST_LOST_BITS:
            return found
        with precision(ctx.prec + int(2 * lost)):
            inputs[2] = distance.mid()
            return self.body.tape.run_enclosed(inputs)[self.body.outputs[0]]

    def sample(self, parts: Array, distance: Array, log_distance: Array) -> tuple[Array, Array, Array]:
        shape = (len(parts), distance.shape[1])
        distance, log_distance = np.broadcast_to(distance, shape), np.broadcast_to(log_distance, shape)
        logs, signs, doubts = np.full(shape, np.nan), np.ones(shape), np.zeros(shape)
        for i, d in np.ndenumerate(distance):
            ball = self.at(
                parts[i[0]], arb(d) if d == 0 or 1e-300 < d < 1e300 else arb(log_distance[i]).exp()
            )
            if isinstance(ball, float):
                logs[i], signs[i] = math.inf, math.copysign(1, ball)
            elif ball.is_finite():
                size = ball.abs_upper()
                logs[i] = -math.inf if size.is_zero() else float(size.log())
                signs[i], doubts[i] = -1 if ball < 0 else 1, 0 if size.is_zero() else float(ball.rad() / size)
        self.defined |= not np.isnan(logs).all()
        return logs[None], signs[None], doubts[None]

    def integral(self) -> Ball:
        integrand = on_log_scale(self.sample, units_of(self.halves.gap))
        found = integrate(
            integrand, first_panels(self.halves.gap, False), self.halves.owner, np.full((1, 1), FLOOR), 1e-8
        )
        units = [arb(1) if isinstance(gap, float) else gap / 2 for gap in self.gaps]
        verdict = self.verdict(found.estimate)
        return self.refine(found, units, None) if verdict is None else verdict

    def verdict(self, found: Any) -> Ball | None:
        """The answer if it is infinite, undefined, or nothing but rounding error."""
        scale, value, mass, error = (float(field[0, 0]) for field in found)
        if math.isinf(value):
            return value
        if not self.defined:
            return NAN
        if error <= 1e-3 * mass:
            return None
        return arb(0, arb(scale).exp() * (mass + error)) if scale < -self.bits * math.log(2) else NAN

    def series(self) -> Ball:
        rough = self.body.rough
        found = add_up(self.sample, self.halves, (1, 1), rough, TOLERANCE)
        if (verdict := self.verdict(found)) is not None:
            return verdict
        # The window must fade to the working precision, and a longer one shows the error of a shorter.
        head = 48 * math.ceil(self.bits / 50)
        total = self.windowed(head)
        while (self.halves.gap > 2 * head).any() and head < HEADS[-1]:
            head *= 2
            total, before = self.windowed(head), total
            total += arb(0, (total.mid() - before.mid()).abs_upper())
            if total.rad() <= arb(found.scale[0, 0]).exp() * arb((1, 16 - self.bits)) + 8 * before.rad():
                break
        return total

    def windowed(self, head: int) -> arb:
        window, total, mass = Window(head), arb(0), arb(0)
        long = self.halves.gap > 2 * head
        for part, count in enumerate(head_counts(self.halves, head)):
            for distance in map(arb, range(int(count))):
                term = self.at(part, distance)
                total += term * ((distance - window.centre) / window.width).erfc() / 2 if long[part] else term
                mass += abs(term)
        if self.body.rough or not long.any():
            return total
        known = np.full((1, 1), float(mass.abs_upper().log()) if mass > 0 else FLOOR)
        found = tail(self.sample, self.halves, np.flatnonzero(long), known, head, 1e-8)
        return total + self.refine(found, [arb(unit) for unit in tail_units(self.halves.gap, head)], window)

    def weigh(self, panel: Panels, unit: arb, window: Window | None, order: int) -> tuple[arb, arb]:
        """The panel's integral, and the size of the integrand at its far end."""
        near, width, terms = arb(panel.near[0]), arb(panel.far[0]) - panel.near[0].item(), []
        rule = _gauss(order, ctx.prec)
        for node, _ in rule:
            distance = unit * (near + width * node).exp()
            term = self.at(panel.part[0], distance) * distance
            if window and distance < 2 * window.head:
                term *= ((window.centre - distance) / window.width).erfc() / 2
            terms.append(term)
        total = sum((term * weight for term, (_, weight) in zip(terms, rule, strict=True)), arb(0))
        return total * abs(width), abs(terms[0])

    def refine(self, found: Result, units: list[arb], window: Window | None) -> arb:
        scale, mass = found.estimate.scale[0, 0], found.estimate.mass[0, 0]
        if scale == FLOOR:
            return arb(0)
        log_allowed = scale + math.log(max(mass, float(window is not None))) - self.bits * math.log(2)
        allowed, order = arb(log_allowed).exp(), 12 + self.bits // 4
        reach = np.maximum(found.summary[TOP, 0], np.where(found.panels.open, found.summary[TAIL, 0], FLOOR))
        waiting = [found.panels.take([i]) for i in np.flatnonzero(reach > log_allowed - 10)]
        total = arb(0, allowed)
        for _ in range(_MOST_PANELS):
            if not waiting:
                return total
            panel = waiting.pop()
            unit = units[panel.part[0]]
            (fine, edge), (coarse, _) = (self.weigh(panel, unit, window, n) for n in (order, 3 * order // 4))
            if not (fine + coarse).is_finite():
                return NAN
            change = (fine.mid() - coarse.mid()).abs_upper()
            if change > allowed + 2 * (fine.rad() + coarse.rad()) and abs(panel.far - panel.near) > 1e-13:
                waiting += [split(panel).take([i]) for i in range(3)]
                continue
            total += fine + arb(0, change)
            beyond = edge * abs(panel.far[0].item()) * int(panel.open[0])
            if beyond > allowed:
                waiting.append(extend(panel))
            else:
                total += arb(0, beyond.abs_upper())
        raise AccuracyError(UNSETTLED)


@dataclass(frozen=True, eq=False)
class BallIntegral:
    """The step of a tape that integrates or sums a body in ball arithmetic."""

    body: Body

    def enclosed(self, balls: list[Any]) -> Ball:
        (lo, hi), first, step = balls[:2], 2 + len(self.body.landmarks), int(self.body.integer)
        if not (is_defined(lo) and is_defined(hi)):
            return NAN
        if hi + step < lo:
            return -self.enclosed([hi + step, lo - step, *balls[2:]])
        landmarks = [mark for mark in balls[2:first] if isinstance(mark, arb)]
        problem = _Problem(self.body, _cuts(lo, hi, landmarks, self.body.integer), balls[first:])
        if not problem.starts:
            return arb(0)
        return problem.series() if self.body.integer else problem.integral()
