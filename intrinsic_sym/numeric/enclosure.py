"""An expression at one point, in ball arithmetic at whatever precision it takes, limits included."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from flint import arb

from ..algebra.trees import holds
from ..errors import AccuracyError
from .balls import NAN, Ball, is_defined, precision, to_ball
from .builder import Builder
from .precise import UNSETTLED

Number: TypeAlias = float | sp.Expr
_MOST_PATHS = 40
_INTEGRALS = (sp.Integral, sp.Sum, sp.Product)


def _ladder(expr: sp.Expr, start: int) -> list[int]:
    """The working precisions to try in turn."""
    if holds(expr, *_INTEGRALS):  # quadrature delivers half the precision, and costs its square
        return [start + 32, 2 * start + 96]
    if holds(expr, sp.besselk) or any(len(function.bq) == 1 for function in expr.atoms(sp.hyper)):
        # For these Arb may turn to quadrature, in a long call that cannot be stopped.
        return [start, start + 256, start + 512]
    return [start, start + 256, start + 1280, 4 * start + 8192]


class Enclosure:
    """Evaluates one expression to a number of correct ``bits``."""

    def __init__(self, symbols: Sequence[sp.Symbol], expr: sp.Expr, bits: int) -> None:
        builder = Builder(symbols)
        self._output = builder.value(expr)
        self._tape, self._decisions, self._bits = builder.tape, builder.decisions, bits
        self._has_integral = holds(expr, *_INTEGRALS)
        self._ladder = _ladder(expr, 64 * math.ceil(bits / 64) + 64)

    def __call__(self, point: Sequence[Number]) -> Ball:
        """The value; the limit, where the formula is undefined at the point itself; else nan."""
        if any(value != value or value is sp.nan for value in point):
            return NAN
        found = self.at(point)
        if not is_defined(found):
            found = self._limit(point)
        if not is_defined(found) and self._tape.lost_precision(self._run(point, self._ladder[1])):
            raise AccuracyError(
                f"At {[*point]} a part of the formula cannot be told from 0. Simplify the formula."
            )
        return found

    def at(self, point: Sequence[Number]) -> Ball:
        """The value by plain substitution."""
        for rung, bits in enumerate(self._ladder):
            balls = self._run(point, bits)
            found = balls[self._output]
            if isinstance(found, float) or (found.is_finite() and found.rel_accuracy_bits() >= self._bits):
                return found
            if found.is_finite() and found.contains(0) and found.rad() < arb((1, -1024 - self._bits)):
                return arb(0)
            if rung == 2 and not (found.is_finite() or self._tape.lost_precision(balls)):
                break
        if not found.is_finite():
            return NAN
        if found.contains(0) and found.rad() < arb((1, -bits // 4)):
            return arb(0)
        if found.rel_accuracy_bits() >= self._bits * 3 // 4:
            return found
        raise AccuracyError(
            UNSETTLED if self._has_integral else f"The terms cancel beyond {bits} bits at {point}."
        )

    def _run(self, point: Sequence[Number], bits: int) -> list[Any]:
        with precision(bits), np.errstate(all="ignore"):
            return self._tape.run_enclosed([to_ball(value) for value in point])

    def _limit(self, point: Sequence[Number]) -> Ball:
        """Approach the point within its own branch, along the first path on which the formula is real."""
        balls = self._run(point, self._ladder[1])
        branch = {slot: balls[slot] for slot in self._decisions if balls[slot] is not None}
        for path in islice(_paths(point), 2 * len(point) + 1 if self._has_integral else _MOST_PATHS):
            found = self._approach(point, path, branch)
            if found is None:
                continue
            if sum(map(bool, path)) == 1:
                return found
            other = self._approach(point, [step * (i + 2) for i, step in enumerate(path)], branch)
            return found if other is not None and self._agree(found, other) else NAN
        return NAN

    def _agree(self, a: Ball, b: Ball) -> bool:
        if isinstance(a, float) or isinstance(b, float):
            return a == b
        with precision(self._ladder[0]):
            return bool(abs(a - b) <= abs(a) * arb((1, -self._bits)))

    def _approach(self, point: Sequence[Number], path: Sequence[int], branch: dict) -> Ball | None:
        """The limit along a path; nan if it shows none; None if the formula is undefined on the path."""
        depths = (24, 48, 72) if self._has_integral else tuple(k * (self._bits + 200) for k in (1, 2, 3))
        values = []
        for depth in depths:
            with precision(4 * depth + 2 * self._bits), np.errstate(all="ignore"):
                near = [_moved(to_ball(value), step, depth) for value, step in zip(point, path, strict=True)]
                values.append(self._tape.run_enclosed(near, branch)[self._output])
            if not is_defined(values[-1]):
                return None
        first, second, last = values
        if any(isinstance(value, float) for value in values):
            return last if first == last else NAN
        with precision(self._ladder[0]):
            if abs(last - second) <= abs(last) * arb((1, -min(self._bits, depths[1] - 10))):
                return last
            if last.contains(0) or abs(last) < abs(second) / 16 < abs(first) / 256:
                return arb(0) if abs(last) < 1e-6 else NAN
            growing = (last - second) / (second - first) > 0.5
            return math.copysign(math.inf, 1 if last > second else -1) if growing else NAN


def _moved(value: Ball, step: int, depth: int) -> Ball:
    if isinstance(value, float):
        return arb((int(math.copysign(abs(step), value)), depth)) if step else value
    return value + arb((step, -depth)) * (arb(1) if value.is_zero() else abs(value).min(arb(1)))


def _paths(point: Sequence[Number]) -> Iterator[tuple[int, ...]]:
    """Directions of approach: few coordinates before many; towards 1/2 first, as ranges end at 0 and 1."""
    inward = [1 if value < 0.5 else -1 for value in point]
    edges = [value in (0, 1) or math.isinf(value) for value in map(float, point)]
    order = sorted(range(len(point)), key=lambda i: (point[i] != 0, not edges[i]))
    for i in order:
        yield tuple(inward[i] * (i == j) for j in range(len(point)))
    yield tuple(step * edge for step, edge in zip(inward, edges, strict=True))
    for i in order:
        yield tuple(-inward[i] * (i == j) for j in range(len(point)))
    for flips in product((1, -1), repeat=len(point)):
        yield tuple(flip * step * (i + 1) for i, (flip, step) in enumerate(zip(flips, inward, strict=True)))
