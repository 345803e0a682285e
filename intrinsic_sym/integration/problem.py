"""One monomial to integrate or sum over one variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from ..algebra.domain import Domain
from ..algebra.ranges import Range
from ..algebra.terms import Monomial, Terms, monomial, terms

Polynomial = dict[sp.Expr, sp.Expr]  # power of x -> coefficient; the powers may be any expressions


@dataclass(frozen=True)
class Problem:
    integrand: Monomial
    x: sp.Symbol
    span: Range
    constants: Domain

    @cached_property
    def domain(self) -> Domain:
        return self.constants | {self.x: self.span}

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        return self.span.lo, self.span.hi

    def terms(self, expr: sp.Expr) -> Terms:
        return terms(expr, frozenset([self.x]), self.domain)

    def posed(self, integrand: Monomial) -> "Problem":
        """Another integrand on the same range."""
        return Problem(integrand, self.x, self.span, self.constants)

    def times(self, part: Monomial) -> "Problem":
        return self.posed(self.integrand * part)

    def on(self, span: Range, expr: sp.Expr) -> tuple[sp.Expr, "Problem"]:
        """A coefficient, and the problem of an expression's monomial on another range."""
        coefficient, integrand = monomial(expr, frozenset([self.x]), self.constants | {self.x: span})
        return coefficient, Problem(integrand, self.x, span, self.constants)

    def polynomial(self, parts: Terms) -> Polynomial | None:
        degrees = [part.degree_in(self.x) for part in parts]
        return None if None in degrees else dict(zip(degrees, parts.values(), strict=True))

    @cached_property
    def shape(self) -> "Shape":
        power, log_power = sp.S.Zero, 0
        sums, logs, others = list[Factor](), list[Factor](), []
        for base, exponent in self.integrand.powers.items():
            is_log = isinstance(base, sp.log) and exponent.is_Integer and exponent > 0
            inside = base.args[0] if is_log else base
            if base == self.x:
                power = exponent
            elif inside == self.x:
                log_power = int(exponent)
            elif inside.is_Add and (polynomial := self.polynomial(self.terms(inside))):
                (logs if is_log else sums).append(Factor(inside, polynomial, exponent))
            else:
                others.append((base, exponent))
        return Shape(power, log_power, self.polynomial(self.integrand.rates), sums, logs, others)


class Factor(NamedTuple):
    base: sp.Expr
    polynomial: Polynomial
    power: sp.Expr

    def binomial(self) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
        """``(a, b, p)`` if the base is ``a + b*x**p``."""
        degrees = [p for p in self.polynomial if p != 0]
        if len(degrees) != 1 or 0 not in self.polynomial:
            return None
        return self.polynomial[sp.S.Zero], self.polynomial[degrees[0]], degrees[0]

    def coefficients(self, degree: int) -> list[sp.Expr] | None:
        """The coefficients from the constant up, if the base is a polynomial of this degree."""
        if degree not in self.polynomial or not set(self.polynomial) <= set(range(degree + 1)):
            return None
        return [self.polynomial.get(sp.S(k), sp.S.Zero) for k in range(degree + 1)]


class Shape(NamedTuple):
    """``x**power * log(x)**log_power * exp(rates) * sums * logs of sums * others``."""

    power: sp.Expr
    log_power: int
    rates: Polynomial | None  # None if the exponent is not a sum of powers of x
    sums: list[Factor]
    logs: list[Factor]
    others: list[tuple[sp.Expr, sp.Expr]]

    def has(self, rates: int = 0, sums: int = 0, logs: int = 0, others: int = 0) -> bool:
        """Whether there are exactly so many factors of each kind."""
        counts = (len(self.sums), len(self.logs), len(self.others))
        return self.rates is not None and len(self.rates) == rates and counts == (sums, logs, others)

    @property
    def whole_power(self) -> int | None:
        """``n`` if the powers and logs of x itself come to ``x**n`` with a whole ``n >= 0``."""
        return int(self.power) if self.power.is_Integer and self.power >= 0 and not self.log_power else None

    @property
    def rate(self) -> tuple[sp.Expr, sp.Expr]:
        """``(p, b)`` of the one exponential ``exp(-b*x**p)``."""
        ((p, c),) = (self.rates or {}).items()
        return p, -c


class Reduction(NamedTuple):
    """A problem's value as ``constant + sum(coefficient * part)``."""

    text: str
    parts: list[tuple[sp.Expr, Problem]]
    formulas: tuple[sp.Expr, ...] = ()
    constant: sp.Expr = sp.S.Zero
