"""How an expression behaves at an end of its variable's range."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from .calculus import derivative
from .domain import Domain
from .field import expand
from .ranges import INFINITE
from .rational import factor, is_finite
from .trees import build, substitute, symbols_in

T = sp.Symbol("_t")  # the distance to the end, which tends to 0 from above
ZERO, ONE = sp.S.Zero, sp.S.One
MAX_DERIVATIVES = 3


class Lead(NamedTuple):
    """``coefficient * t**order * log(1/t)**logs * exp(rate)``, where ``rate`` is 0 or unbounded."""

    coefficient: sp.Expr
    order: sp.Expr = ZERO
    logs: sp.Expr = ZERO
    rate: sp.Expr = ZERO

    def times(self, other: "Lead") -> "Lead":
        scales = (
            a + b if a == 0 or b == 0 else expand(a + b) for a, b in zip(self[1:], other[1:], strict=True)
        )
        return Lead(self.coefficient * other.coefficient, *scales)

    def power(self, exponent: sp.Expr) -> "Lead":
        return Lead(self.coefficient**exponent, *(scale * exponent for scale in self[1:]))


class Unknown(Exception):
    """The behaviour could not be established."""


def near(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int) -> sp.Expr:
    """The expression in ``T``, as ``x`` nears an end from above (side 1) or below (side -1)."""
    return substitute(expr, {x: -side / T if end in INFINITE else end + side * T})


def known_sign(expr: sp.Expr, domain: Domain) -> int:
    sign = domain.sign(expr)
    if sign is None:
        raise Unknown
    return sign


def trend(term: Lead, domain: Domain) -> int:
    """1 if the term grows without bound, -1 if it vanishes, 0 if it settles."""
    if term.rate != 0:
        if signs := {known_sign(part.coefficient, domain) for part in swift_parts(term.rate, domain)}:
            return signs.pop() if len(signs) == 1 else known_sign(lead(term.rate, domain).coefficient, domain)
        raise Unknown
    return known_sign(-term.order, domain) or known_sign(term.logs, domain)


def swift_parts(rate: sp.Expr, domain: Domain) -> list[Lead]:
    """The terms of an exponent that outgrow every multiple of log(1/t)."""
    parts = [lead(part, domain) for part in sp.Add.make_args(rate)]
    return [part for part in parts if trend(part._replace(logs=part.logs - 1), domain) > 0]


@lru_cache(maxsize=1 << 13)
def lead(expr: sp.Expr, domain: Domain, tries: int = MAX_DERIVATIVES) -> Lead:
    """The leading term as ``T`` tends to 0. Raises ``Unknown`` rather than guess."""
    if T not in symbols_in(expr):
        return Lead(expr)
    if expr == T:
        return Lead(ONE, ONE)
    if expr.is_Mul:
        found = Lead(ONE)
        for arg in expr.args:
            found = found.times(lead(arg, domain, tries))
        return found
    if isinstance(expr, sp.exp):
        return _exponential(expr.args[0], domain, tries)
    if expr.is_Pow and T in symbols_in(expr.exp):
        return _exponential(expr.exp * build(sp.log, expr.base), domain, tries)
    if expr.is_Pow:
        return lead(expr.base, domain, tries).power(expr.exp)
    if expr.is_Add:
        return _sum(expr, domain, tries)
    if (
        not expr.is_Function
        or any(T in symbols_in(arg) for arg in expr.args[:-1])
        or isinstance(expr, sp.Piecewise)
    ):
        raise Unknown
    return _function(expr, domain, tries)


def _exponential(argument: sp.Expr, domain: Domain, tries: int) -> Lead:
    limit, rate = [], []
    for term in sp.Add.make_args(argument):
        part = lead(term, domain, tries)
        if (direction := trend(part, domain)) > 0:
            rate.append(term)
        elif direction == 0:
            limit.append(part.coefficient)
    return Lead(sp.exp(sp.Add(*limit)), rate=sp.Add(*rate))


def _sum(expr: sp.Expr, domain: Domain, tries: int) -> Lead:
    best, *others = (lead(arg, domain, tries) for arg in expr.args)
    for other in others:
        ratio = other._replace(coefficient=ONE).times(best._replace(coefficient=ONE).power(-ONE))
        direction = trend(ratio, domain)
        if direction >= 0:
            best = other if direction else best._replace(coefficient=best.coefficient + other.coefficient)
    if (coefficient := factor(best.coefficient)) != 0:
        return best._replace(coefficient=coefficient)
    if trend(best, domain) <= 0:
        return _from_derivative(expr, domain, tries)
    if (factored := factor(expr)).is_Add:
        raise Unknown
    return lead(factored, domain, tries)


def _from_derivative(expr: sp.Expr, domain: Domain, tries: int) -> Lead:
    """L'Hopital's rule, for an expression that tends to 0 or to infinity."""
    if not tries:
        raise Unknown
    slope = lead(derivative(expr, T), domain, tries - 1)
    if slope.rate != 0:
        return slope.times(lead(derivative(slope.rate, T), domain).power(-ONE))
    if (order := expand(slope.order + 1)) != 0:
        return Lead(slope.coefficient / order, order, slope.logs)
    if slope.logs == -1:
        raise Unknown
    return Lead(-slope.coefficient / (slope.logs + 1), ZERO, slope.logs + 1)


def _function(call: sp.Expr, domain: Domain, tries: int) -> Lead:
    inner = lead(call.args[-1], domain, tries)
    direction = trend(inner, domain)
    if isinstance(call, sp.Abs):
        return inner._replace(coefficient=sp.Abs(inner.coefficient))
    if isinstance(call, sp.log) and direction:
        if inner.rate == 0 and inner.order == 0:  # log log(1/t): far below any power that could matter
            return Lead(inner.logs, logs=sp.Rational(1, 1000))
        return lead(inner.rate, domain) if inner.rate != 0 else Lead(-inner.order, logs=ONE)
    if direction and (equivalent := _equivalent(call, direction, inner, domain)) is not None:
        return lead(equivalent, domain, tries)
    at = {
        1: lambda: known_sign(inner.coefficient, domain) * sp.oo,
        0: lambda: inner.coefficient,
        -1: lambda: ZERO,
    }
    value = call.func(*call.args[:-1], at[direction]())
    if value in (ZERO, sp.oo, -sp.oo, sp.zoo):
        return _from_derivative(call, domain, tries)
    if not is_finite(value) or value.has(sp.AccumBounds):
        raise Unknown
    return Lead(value)


def _equivalent(call: sp.Expr, direction: int, inner: Lead, domain: Domain) -> sp.Expr | None:
    """The standard form of a special function at a large or small argument."""
    z, large = call.args[-1], direction > 0
    if large and domain.sign(inner.coefficient) != 1:
        return None
    match call.func, call.args:
        case sp.besseli, (order, _):
            return sp.exp(z) / sp.sqrt(2 * sp.pi * z) if large else (z / 2) ** order / sp.gamma(order + 1)
        case sp.besselk, (order, _):
            small = -build(sp.log, z) if order == 0 else sp.gamma(abs(order)) * (z / 2) ** -abs(order) / 2
            return sp.exp(-z) * sp.sqrt(sp.pi / (2 * z)) if large else small
        case sp.hyper, (above, below, _) if not large or len(above) <= len(below):
            k = len(below) - len(above) + 1
            power = (sum(above) - sum(below) + sp.Rational(k - 1, 2)) / k
            return z**power * sp.exp(k * z ** sp.Rational(1, k)) if large else ONE
        case sp.uppergamma, (order, _) if large:
            return z ** (order - 1) * sp.exp(-z)
        case sp.lowergamma, (order, _) if large:
            return sp.gamma(order)
    return None
