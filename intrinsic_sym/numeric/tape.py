"""A straight-line program that runs in three arithmetics: floats, floats with error bounds, and balls."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from .balls import NAN, Ball, is_defined, to_ball

Array = Any  # a NumPy array or scalar
Slot = int
EPS = 2.0**-52
SAME_CUT = 8 * EPS  # two computed roots this close, relative to their size, are one root
BLOCK = 1 << 14


@dataclass(frozen=True, eq=False)
class Operation:
    """One step in each arithmetic.

    ``error`` takes the result, the arguments and then their absolute errors. ``ball`` sees only finite
    balls unless the operation is ``total``.
    """

    value: Callable[..., Any]
    error: Callable[..., Any]
    ball: Callable[..., Any] | None = None
    total: bool = False

    def tracked(self, values: list[Array], errors: list[Array]) -> tuple[Array, Array]:
        result = self.value(*values)
        return result, self.error(result, *values, *errors)

    def enclosed(self, balls: list[Any]) -> Any:
        assert self.ball is not None, "operations on logarithms are never run on balls"
        if self.total or float not in map(type, balls):
            return self.ball(*balls)
        if not all(map(is_defined, balls)):
            return NAN
        # At infinity only infinite and whole results are exact.
        result = float(self.value(*(np.float64(float(ball)) for ball in balls)))
        return to_ball(result) if math.isinf(result) or result in (-1, 0, 1, 2) else NAN


class Tape:
    """Steps that each fill one slot. A step that is asked for twice is recorded once."""

    def __init__(self) -> None:
        self.inputs: list[Slot] = []
        self._steps: list[tuple[Slot, Any, tuple[Slot, ...]]] = []
        self._constants: dict[Slot, sp.Expr] = {}
        self._known: dict[Any, Slot] = {}
        self._values: list[Any] = []
        self._errors: list[Any] = []

    def _slot(self, value: Any = None, error: float = 0.0) -> Slot:
        self._values.append(value)
        self._errors.append(error)
        return len(self._values) - 1

    def input(self) -> Slot:
        self.inputs.append(self._slot())
        return self.inputs[-1]

    def constant(self, number: sp.Expr) -> Slot:
        if number not in self._known:
            if number.is_Rational and max(abs(number.p), number.q) < 2**53:
                value, exact = number.p / number.q, number.q.bit_count() == 1
            else:
                value, exact = float(number), number in (sp.oo, -sp.oo)
            error = 0.0 if exact else EPS * abs(value) + math.ulp(0.0)
            self._known[number] = slot = self._slot(np.float64(value), error)
            self._constants[slot] = number
        return self._known[number]

    def apply(self, operation: Any, *arguments: Slot) -> Slot:
        key = (operation, arguments)
        if key not in self._known:
            self._known[key] = slot = self._slot()
            self._steps.append((slot, operation, arguments))
        return self._known[key]

    def _filled(self, start: list[Any], inputs: Sequence[Any]) -> list[Any]:
        slots = start.copy()
        for slot, given in zip(self.inputs, inputs, strict=True):
            slots[slot] = given
        return slots

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """The value of every slot."""
        values = self._filled(self._values, inputs)
        for slot, operation, arguments in self._steps:
            values[slot] = operation.value(*[values[i] for i in arguments])
        return values

    def run_blocks(
        self, inputs: Sequence[Array], shape: tuple[int, ...], outputs: Sequence[Slot]
    ) -> list[Array]:
        """The chosen slots, worked a block of rows at a time to bound the memory and stay in the cache."""
        if math.prod(shape) <= 2 * BLOCK or not outputs:
            values = self.run(inputs)
            return [values[slot] for slot in outputs]
        axis = next(i for i, length in enumerate(shape) if length > 1)
        rows = max(BLOCK * shape[axis] // math.prod(shape), 1)
        inputs = [given.reshape((1,) * (len(shape) - given.ndim) + given.shape) for given in inputs]
        results = [np.empty(shape) for _ in outputs]
        for start in range(0, shape[axis], rows):
            block = (slice(None),) * axis + (slice(start, start + rows),)
            parts = [given[block] if given.shape[axis] > 1 else given for given in inputs]
            values = self.run_blocks(parts, results[0][block].shape, outputs)
            for result, value in zip(results, values, strict=True):
                result[block] = value
        return results

    def run_tracked(
        self, inputs: Sequence[Array], doubts: Sequence[Array]
    ) -> tuple[list[Array], list[Array]]:
        """The value of every slot and a first-order bound on its error, given those of the inputs."""
        values, errors = self._filled(self._values, inputs), self._filled(self._errors, doubts)
        for slot, operation, arguments in self._steps:
            values[slot], errors[slot] = operation.tracked(
                [values[i] for i in arguments], [errors[i] for i in arguments]
            )
        return values, errors

    def run_enclosed(self, inputs: Sequence[Ball], fixed: dict[Slot, Any] | None = None) -> list[Any]:
        """A ball for every slot, at the working precision. The ``fixed`` slots are taken as given."""
        balls = self._filled(self._values, inputs)
        for slot, number in self._constants.items():
            balls[slot] = to_ball(number)
        for slot, operation, arguments in self._steps:
            if fixed and slot in fixed:
                balls[slot] = fixed[slot]
            else:
                balls[slot] = operation.enclosed([balls[i] for i in arguments])
        return balls

    def lost_precision(self, balls: list[Any]) -> bool:
        """Whether some step is undefined only because an argument could not be told from 0."""
        for slot, _, arguments in self._steps:
            given = [balls[i] for i in arguments if isinstance(balls[i], arb)]
            first_undefined = (
                isinstance(balls[slot], arb) and not balls[slot].is_finite() and all(map(is_defined, given))
            )
            if first_undefined and any(ball.contains(0) and not ball.is_zero() for ball in given):
                return True
        return False
