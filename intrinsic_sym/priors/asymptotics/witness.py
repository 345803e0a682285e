"""Signs that an expansion depends on, decided at one point and proved afterwards where they can be."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Generic, TypeVar

import sympy as sp

from ...algebra.domain import Domain
from ...algebra.tidy import is_zero
from ...algebra.trees import holds, substitute
from ...numeric.points import Kind, sample_points

T = TypeVar("T")
Point = Mapping[sp.Symbol, sp.Expr]
DIGITS = 50


class Unresolved(Exception):
    """An expansion is out of reach."""


class Witness:
    """A point of a domain, with a record of the signs that were read there."""

    def __init__(self, domain: Domain, point: Point) -> None:
        self.domain, self.point = domain, point
        self.read: dict[sp.Expr, int] = {}
        self.value = cache(self._value)

    def _value(self, expr: sp.Expr) -> sp.Expr:
        if expr.is_Rational:
            return expr
        if holds(expr, sp.Integral, sp.Sum):
            raise Unresolved(f"{expr} has no closed form")
        found = substitute(expr, self.point).evalf(DIGITS)
        if not (found.is_Number and found.is_finite):
            raise Unresolved(f"{expr} is not a real number")
        return found

    def peek(self, expr: sp.Expr) -> int:
        """The sign at the point, unrecorded. A sum whose terms cancel to rounding error is zero."""
        values = [self.value(term) for term in sp.Add.make_args(expr)]
        total = sp.Add(*values)
        if abs(total) * 10 ** (DIGITS - 12) <= max(map(abs, values)):
            return 0
        return 1 if total > 0 else -1

    def sign(self, expr: sp.Expr) -> int:
        if expr.is_Rational:
            return (expr.p > 0) - (expr.p < 0)
        if expr not in self.read:
            self.read[expr] = self.peek(expr)
        return self.read[expr]

    def vanishes(self, expr: sp.Expr) -> bool:
        """What is not zero here is not zero almost anywhere, so only zeros are recorded."""
        if expr.is_Rational:
            return not expr.p
        return not holds(expr, sp.Integral, sp.Sum) and self.peek(expr) == 0 and self.sign(expr) == 0

    def unproved(self) -> dict[sp.Expr, int]:
        """The signs read that follow neither from the ranges nor from those read before."""
        domain, kept = self.domain, {}
        for expr, sign in self.read.items():
            if domain.sign(expr) != sign and not (sign == 0 and is_zero(expr, domain)):
                kept[expr] = sign
                domain = domain.assuming(sign * expr)
        return kept


def witnesses(domain: Domain, count: int = 32) -> Iterator[Witness]:
    """Seeded points: a few of order 1, then some far out."""
    for point in _points(domain, min(count, 8), "ordinary"):
        yield Witness(domain, point)
    for point in _points(domain, count - 8, "wide") if count > 8 and domain else ():
        yield Witness(domain, point)


@lru_cache(maxsize=512)
def _points(domain: Domain, count: int, kind: Kind) -> list[Point]:
    def exact(value: float, place: int, integer: bool) -> sp.Expr:
        nudge = (place + 2) ** 0.37 * 1e-7  # off the round numbers, where terms vanish by accident
        return sp.Integer(int(value)) if integer else sp.Float(value + nudge * (abs(value) or 1), DIGITS)

    columns = [
        [exact(float(v), i, domain[s].integer) for v in vs]
        for i, (s, vs) in enumerate(sample_points(domain, count, kind).items())
    ]
    return [dict(zip(domain, row, strict=True)) for row in zip(*columns, strict=True)] if domain else [{}]


@dataclass(frozen=True)
class Case(Generic[T]):
    """A result that holds wherever some expressions have given signs."""

    result: T
    signs: Mapping[sp.Expr, int]

    @property
    def condition(self) -> sp.Basic:
        relation = {1: sp.Gt, 0: sp.Eq, -1: sp.Lt}
        return sp.And(*[relation[sign](expr, 0) for expr, sign in self.signs.items()])

    def holds_at(self, witness: Witness) -> bool:
        return all(witness.peek(expr) == sign for expr, sign in self.signs.items())


def cases(job: Callable[[Witness], T], witnesses: Iterable[Witness]) -> list[Case[T]]:
    """The job's result in each part of the domain that the witnesses reach."""
    found: list[Case[T]] = []
    for witness in witnesses:
        if not any(case.holds_at(witness) for case in found):
            found.append(Case(job(witness), witness.unproved()))
            if exhaustive(case.signs for case in found):
                break
    return found


def exhaustive(found: Iterable[Mapping[sp.Expr, int]]) -> bool:
    """Whether the cases are all the leaves of their tree of signs, and so cover the domain."""
    leaves = {frozenset(signs.items()) for signs in found if all(signs.values())}
    return sum(0.5 ** len(leaf) for leaf in leaves) >= 1
