"""Integrals of a weight times several integrands, at many parameter points, by whichever rule suits."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
import sympy as sp

from ..algebra.ranges import Range
from .cubature import Cubature
from .halves import Body
from .integrals import estimate
from .logspace import LogBuilder
from .quadrature import SLIGHT
from .separation import separate
from .tape import Array, Slot

Over = Mapping[sp.Symbol, Range]
_FINE = 1e-9
_COARSE = 1e-5


class Measured(NamedTuple):
    """Of shape (1 + integrands, points), the weight's first. ``mass`` integrates the absolute value."""

    value: Array
    mass: Array
    error: Array

    @property
    def yardstick(self) -> Array:
        return self.mass + SLIGHT * self.mass[0]

    def at(self, point: int) -> "Measured":
        return Measured(*(field[:, point] for field in self))

    def times(self, other: "Measured") -> "Measured":
        error = self.error * other.mass + other.error * self.mass
        return Measured(self.value * other.value, self.mass * other.mass, error)


class Rule(Protocol):
    """``cost`` is 0 where many points cost no more than one, and ``usable`` is the worst usable error."""

    cost: int
    usable: float

    def __call__(self, point: list[Array], count: int, careful: bool) -> Measured:
        """A careful run bounds rounding errors too, and looks further."""


class Adaptive:
    """Adaptive quadrature, one variable inside another."""

    usable = 1e-7

    def __init__(
        self, weight: sp.Expr, integrands: Sequence[sp.Expr], over: Over, params: Sequence[sp.Symbol]
    ) -> None:
        self.cost = len(over) - 1
        builder = LogBuilder(params, _FINE)
        self._body, ends = _nest(builder, [*over.items()], weight, integrands)
        self._tape, self._arguments = builder.tape, [*ends, *self._body.landmarks, *self._body.imports]

    def __call__(self, point: list[Array], count: int, careful: bool) -> Measured:
        values, errors = (
            self._tape.run_tracked(point, [0.0] * len(point)) if careful else (self._tape.run(point), None)
        )
        arguments = [values[slot] for slot in self._arguments]
        arguments[0] = arguments[0] + np.zeros(count)
        found = estimate(self._body, arguments, errors and [errors[slot] for slot in self._arguments], _FINE)
        unit = np.exp(found.scale)
        underflow = (unit < 1e-300) * 1e-310
        return Measured(found.value * unit, found.mass * unit, found.error * unit + underflow)


def _nest(
    builder: LogBuilder, over: list[tuple[sp.Symbol, Range]], weight: sp.Expr, integrands: Sequence[sp.Expr]
) -> tuple[Body, list[Slot]]:
    (variable, span), *rest = over
    inner = builder.enter(variable)
    if rest:
        sizes = inner.integrated(*_nest(inner, rest, weight, integrands))
    else:
        base = inner.size(weight)
        sizes = [base, *(inner.weighted(base, inner.size(integrand)) for integrand in integrands)]
    return inner.signed_body(sizes, span.integer), [builder.value(span.lo), builder.value(span.hi)]


class Coupled:
    """Cubature; with two variables, nested quadrature wherever that is poor or is to be confirmed."""

    cost = 1
    usable = 1e-3

    def __init__(
        self, weight: sp.Expr, integrands: Sequence[sp.Expr], over: Over, params: Sequence[sp.Symbol]
    ) -> None:
        self._cubature = Cubature(weight, integrands, over, params)
        self._nested = Adaptive(weight, integrands, over, params) if len(over) == 2 else None

    def __call__(self, point: list[Array], count: int, careful: bool) -> Measured:
        if careful and self._nested:
            return self._nested(point, count, False)  # a second rule is care enough, and far quicker
        columns = [self._cubature([values[i] for values in point], _COARSE) for i in range(count)]
        found = Measured(*np.array(columns).transpose(1, 2, 0))
        poor = np.flatnonzero(~(found.error <= _COARSE * found.yardstick).all(axis=0))
        if self._nested and 2 * len(poor) > count:
            poor = poor[:2]
            for field, better in zip(
                found, self._nested([v[poor] for v in point], len(poor), False), strict=True
            ):
                field[:, poor] = better
        return found


class Separated:
    """Sums of products of integrals over independent groups of variables."""

    def __init__(self, rules: list[Rule], terms: list[list[list[int]]]) -> None:
        self._rules, self._terms = rules, [[[0] * len(rules)], *terms]
        self.cost, self.usable = max(rule.cost for rule in rules), max(rule.usable for rule in rules)

    def __call__(self, point: list[Array], count: int, careful: bool) -> Measured:
        found = [rule(point, count, careful) for rule in self._rules]
        totals = []
        for terms in self._terms:
            rows = zip(found, np.array(terms).T, strict=True)
            products = reduce(
                Measured.times, (Measured(*(field[row] for field in part)) for part, row in rows)
            )
            totals.append([field.sum(axis=0) for field in products])
        value, mass, error = np.array(totals).transpose(1, 0, 2)
        return Measured(value, mass, np.where(np.isinf(value) & np.isnan(error), 0, error))


def _joint_rule(
    weight: sp.Expr, integrands: Sequence[sp.Expr], over: Over, params: Sequence[sp.Symbol]
) -> Rule:
    mixed_pair = len(over) == 2 and len({span.integer for span in over.values()}) == 2
    return (Adaptive if len(over) == 1 or mixed_pair else Coupled)(weight, integrands, over, params)


def rule_for(weight: sp.Expr, integrands: Sequence[sp.Expr], over: Over, params: Sequence[sp.Symbol]) -> Rule:
    """The rule for these integrals. In ``over``, a range mentions only earlier variables."""
    if len(over) == 1:
        return Adaptive(weight, integrands, over, params)
    groups, weights, sums = separate(weight, integrands, over)
    if len(groups) == 1:
        return _joint_rule(weight, integrands, over, params)
    rows: list[dict[sp.Expr, int]] = [{sp.S.One: 0} for _ in groups]
    terms = [
        [[row.setdefault(f, len(row)) for f, row in zip(term, rows, strict=True)] for term in s] for s in sums
    ]
    rules = [
        _joint_rule(part, [*row][1:], {x: span for x, span in over.items() if x in group}, params)
        for group, part, row in zip(groups, weights, rows, strict=True)
    ]
    return Separated(rules, terms)
