"""Quotients of polynomials in several generators, on FLINT."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import flint

from ..errors import ModelError

Polynomial = Any  # flint.fmpq_mpoly
MAX_PRODUCT = 20_000_000  # one product is a single call into C, which no time limit can interrupt


def times(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(a) * len(b) > MAX_PRODUCT:
        raise ModelError("An expression grew too large to expand. Bind some parameters to numbers.")
    return a * b


def by_degree(poly: Polynomial, index: int) -> dict[int, Polynomial]:
    """The coefficient of each power of one generator."""
    groups: dict[int, dict] = defaultdict(dict)
    for powers, coefficient in poly.terms():
        groups[int(powers[index])][(*powers[:index], 0, *powers[index + 1 :])] = coefficient
    return {degree: poly.context().from_dict(terms) for degree, terms in groups.items()}


def by_monomial(poly: Polynomial, indices: Iterable[int]) -> list[Polynomial]:
    """The parts of a polynomial that share their powers of the chosen generators."""
    chosen = list(indices)
    groups: dict[tuple, dict] = defaultdict(dict)
    for powers, coefficient in poly.terms():
        groups[tuple(powers[i] for i in chosen)][powers] = coefficient
    return [poly.context().from_dict(terms) for terms in groups.values()]


def unconnected(poly: Polynomial) -> list[Polynomial]:
    """The parts of a polynomial that have no generator in common."""
    groups: list[tuple[set[int], dict]] = []
    for powers, coefficient in poly.terms():
        indices, terms = {i for i, k in enumerate(powers) if k}, {powers: coefficient}
        for group in [group for group in groups if group[0] & indices]:
            groups.remove(group)
            indices, terms = indices | group[0], terms | group[1]
        groups.append((indices, terms))
    return [poly.context().from_dict(terms) for _, terms in groups]


def used(poly: Polynomial) -> list[int]:
    """The indices of the generators that a polynomial involves."""
    return [i for i, degree in enumerate(poly.degrees()) if degree > 0]


class Fraction:
    """A rational function in lowest terms, with a monic denominator."""

    __slots__ = ("den", "num")

    def __init__(self, num: Polynomial, den: Polynomial | None = None) -> None:
        if den is None:
            den = num.context().constant(1)
        elif not den.is_one():
            if den.is_zero():
                raise ZeroDivisionError("a rational function with denominator 0")
            common = num.gcd(den) * den.leading_coefficient()
            num, den = num / common, den / common
        self.num, self.den = num, den

    def _lift(self, other: "Fraction | int") -> "Fraction":
        return other if isinstance(other, Fraction) else Fraction(self.num.context().constant(other))

    def __repr__(self) -> str:
        return f"({self.num})/({self.den})"

    def __bool__(self) -> bool:
        return not self.num.is_zero()

    def __neg__(self) -> "Fraction":
        return Fraction(-self.num, self.den)

    def __add__(self, other: "Fraction | int") -> "Fraction":
        other = self._lift(other)
        if self.den == other.den:
            return Fraction(self.num + other.num, self.den)
        common = self.den.gcd(other.den)
        mine, theirs = self.den / common, other.den / common
        return Fraction(times(self.num, theirs) + times(other.num, mine), times(self.den, theirs))

    __radd__ = __add__

    def __sub__(self, other: "Fraction | int") -> "Fraction":
        return self + -other

    def __mul__(self, other: "Fraction | int") -> "Fraction":
        other = self._lift(other)
        return Fraction(times(self.num, other.num), times(self.den, other.den))

    def __truediv__(self, other: "Fraction | int") -> "Fraction":
        other = self._lift(other)
        return Fraction(times(self.num, other.den), times(self.den, other.num))

    def __pow__(self, exponent: int) -> "Fraction":
        if exponent < 0:
            return Fraction(self.den, self.num) ** -exponent
        if exponent < 3 or len(self.num) + len(self.den) == 2:
            return Fraction(self.num**exponent, self.den**exponent)
        half = self ** (exponent // 2)
        return half * half * self ** (exponent % 2)

    def derivative(self, index: int) -> "Fraction":
        top = self.num.derivative(index) * self.den - self.num * self.den.derivative(index)
        return Fraction(top, self.den**2)

    def at(self, index: int, value: "Fraction") -> "Fraction":
        """The function with one generator replaced."""
        return _horner(self.num, index, value) / _horner(self.den, index, value)


def _horner(poly: Polynomial, index: int, value: Fraction) -> Fraction:
    coefficients = by_degree(poly, index)
    top = max(coefficients, default=0)
    total = sum((c * value.num**k * value.den ** (top - k) for k, c in coefficients.items()), poly * 0)
    return Fraction(total, value.den**top)


def context(size: int) -> Any:
    return flint.fmpq_mpoly_ctx.get(("g", max(size, 1)), "lex")


def eliminate(rows: list[list[Fraction]], columns: int) -> tuple[list[int], Fraction | int]:
    """Gauss-Jordan elimination in place on the first columns: the pivot columns, and their determinant."""
    pivots: list[int] = []
    product: Any = 1
    for column in range(columns):
        rank = len(pivots)
        live = [i for i in range(rank, len(rows)) if rows[i][column]]
        if not live:
            continue
        best = min(live, key=lambda i: len(rows[i][column].num) + len(rows[i][column].den))
        rows[rank], rows[best] = rows[best], rows[rank]
        pivot = rows[rank][column]
        product = pivot * product * (1 if best == rank else -1)
        rows[rank] = [entry / pivot if entry else entry for entry in rows[rank]]
        for i, row in enumerate(rows):
            if i != rank and row[column]:
                rows[i] = [a - row[column] * b if b else a for a, b in zip(row, rows[rank], strict=True)]
        pivots.append(column)
    return pivots, product
