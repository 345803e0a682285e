"""Expressions as sums of coefficient times monomial, in chosen variables."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import sympy as sp

from .canonical import respelled
from .domain import Domain
from .field import expand
from .logs import split_log
from .powers import factorise, multiply
from .trees import build, holds, mapped, symbols_in

MAX_EXPANDED_POWER = 24
Variables = frozenset[sp.Symbol]


class Monomial:
    """``prod(base**power) * exp(sum(rate * g))``: each base and each monomial ``g`` holds a variable."""

    def __init__(self, powers: Mapping[sp.Expr, sp.Expr], rates: Mapping["Monomial", sp.Expr] | None = None):
        self.powers, self.rates = powers, rates or {}
        self._key = (frozenset(powers.items()), frozenset(self.rates.items()))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Monomial) and self._key == other._key

    def __bool__(self) -> bool:
        return bool(self.powers or self.rates)

    def __mul__(self, other: "Monomial") -> "Monomial":
        if not (self and other):
            return self or other
        return Monomial(_added(self.powers, other.powers), _added(self.rates, other.rates))

    def __truediv__(self, other: "Monomial") -> "Monomial":
        return self * Monomial(
            *({key: -value for key, value in part.items()} for part in (other.powers, other.rates))
        )

    def __repr__(self) -> str:
        return str(self.expr)

    def without(self, *bases: sp.Expr) -> "Monomial":
        return Monomial({b: e for b, e in self.powers.items() if b not in bases}, self.rates)

    def degree_in(self, x: sp.Symbol) -> sp.Expr | None:
        """``p`` if this is ``x**p``."""
        return None if self.rates or set(self.powers) - {x} else self.powers.get(x, sp.S.Zero)

    @cached_property
    def exponent(self) -> sp.Expr:
        return sp.Add(*[rate * g.expr for g, rate in self.rates.items()])

    @cached_property
    def expr(self) -> sp.Expr:
        exponential = sp.exp(self.exponent, evaluate=False) if self.rates else sp.S.One
        return sp.Mul(exponential, *[base**power for base, power in self.powers.items()])


Terms = Mapping[Monomial, sp.Expr]
UNIT = Monomial({})


def _added(first: Mapping, second: Mapping) -> dict:
    total = dict(first)
    for key, value in second.items():
        total[key] = expand(total[key] + value) if key in total else value
    return {key: value for key, value in total.items() if value is not sp.S.Zero}


def _collected(pairs: list[tuple[Monomial, sp.Expr]]) -> Terms:
    parts: dict[Monomial, list[sp.Expr]] = {}
    for key, coefficient in pairs:
        parts.setdefault(key, []).append(coefficient)
    totals = {key: sp.Add(*row) for key, row in parts.items()}
    return {key: c for key, c in totals.items() if c != 0 and (len(parts[key]) == 1 or expand(c) != 0)}


def times(first: Terms, second: Terms) -> Terms:
    return _collected([(m * n, a * b) for m, a in first.items() for n, b in second.items()])


def total(parts: Terms) -> sp.Expr:
    return sp.Add(*[coefficient * key.expr for key, coefficient in parts.items()])


def terms(expr: sp.Expr, variables: Variables, domain: Domain) -> Terms:
    """The expression multiplied out, as far as it holds the variables."""
    return _terms(_prepared(expr, variables, domain), variables, domain)


def monomial(expr: sp.Expr, variables: Variables, domain: Domain) -> tuple[sp.Expr, Monomial]:
    """The expression as one coefficient and one monomial: sums are factored, not multiplied out."""
    return _monomial(_prepared(expr, variables, domain), variables, domain)


def _prepared(expr: sp.Expr, variables: Variables, domain: Domain) -> sp.Expr:
    expr = respelled(expr, domain)
    return _angles_apart(expr, variables) if holds(expr, sp.sin, sp.cos) else expr


def _angles_apart(expr: sp.Expr, variables: Variables) -> sp.Expr:
    """``cos(x - a)`` by the addition formula, with the constant angle kept whole."""
    if symbols_in(expr).isdisjoint(variables) or not holds(expr, sp.sin, sp.cos):
        return expr
    if not isinstance(expr, sp.sin | sp.cos):
        return mapped(lambda arg: _angles_apart(arg, variables), expr)
    fixed, moving = expr.args[0].as_independent(*variables, as_Add=True)
    held = sp.Dummy() if fixed else fixed
    return sp.expand_trig(expr.func(moving + held)).xreplace({held: fixed})


@lru_cache(maxsize=1 << 14)
def _terms(expr: sp.Expr, variables: Variables, domain: Domain) -> Terms:
    if symbols_in(expr).isdisjoint(variables):
        return {UNIT: expr} if expr != 0 else {}
    if expr.is_Add:
        return _collected([pair for arg in expr.args for pair in _terms(arg, variables, domain).items()])
    if expr.is_Mul or (expr.is_Pow and expr.base.is_Add and is_count(expr.exp)):
        factors = expr.args if expr.is_Mul else [expr.base] * int(expr.exp)
        found: Terms = {UNIT: sp.Mul(*[f for f in factors if symbols_in(f).isdisjoint(variables)])}
        for part in factors:
            if not symbols_in(part).isdisjoint(variables):
                found = times(found, _terms(part, variables, domain))
        return found
    coefficient, key = _monomial(expr, variables, domain)
    return {key: coefficient}


def is_count(power: sp.Expr) -> bool:
    """Whether a power is a small positive whole number."""
    return bool(power.is_Integer) and 0 < power.p <= MAX_EXPANDED_POWER


@lru_cache(maxsize=1 << 14)
def _monomial(expr: sp.Expr, variables: Variables, domain: Domain) -> tuple[sp.Expr, Monomial]:
    parts = sp.Mul.make_args(expr)
    constants = [part for part in parts if symbols_in(part).isdisjoint(variables)]
    powers, exponent = {}, []
    for base, power in multiply(
        *(factorise(part, domain) for part in parts if part not in constants)
    ).items():
        if not symbols_in(power).isdisjoint(variables):
            spread = dict(terms(power, variables, domain))
            power = spread.pop(UNIT, sp.S.Zero)
            log = sp.S.One if base is sp.E else split_log(base, domain) if base != -1 else build(sp.log, base)
            exponent.append(times(spread, _terms(log, variables, domain)))
        if symbols_in(base).isdisjoint(variables):
            constants.append(base**power)
        elif base.is_Mul and power.is_Integer and not (-base).is_Mul:  # -log(x) matters only under a root
            constants.append(sp.S.NegativeOne**power)
            powers[-base] = power
        elif power != 0:
            powers[base] = expand(power)
    rates = dict(_collected([pair for part in exponent for pair in part.items()]))
    # exp(rate*log(base)) is a power of the base, though the rate holds other logs.
    for g in [g for g in rates if isinstance(g.expr, sp.log)]:
        powers = _added(powers, {g.expr.args[0]: expand(rates.pop(g))})
    return sp.Mul(*constants), Monomial(powers, {g: expand(rate) for g, rate in rates.items()})
