"""Conditions solved for a symbol, and pairs of cases that one absolute value covers."""

from collections.abc import Iterator

import sympy as sp

from .calculus import derivative
from .cases import cases_of, compare
from .domain import Domain, difference
from .powers import piecewise
from .ranges import Range
from .rational import is_finite
from .solving import invert
from .tidy import is_zero, tidy
from .trees import holds, is_rational, substitute, symbols_in

_GAP = sp.Symbol("_h")


def with_solved_conditions(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The expression with ``exp(a) < exp(b)`` as ``a < b``, and likewise for any monotone function."""
    return piecewise([(value, _solved(condition, domain)) for value, condition in cases_of(expr)])


def _solved(condition: sp.Basic, domain: Domain) -> sp.Basic:
    if isinstance(condition, sp.And | sp.Or):
        return condition.func(*[_solved(part, domain) for part in condition.args])
    if not condition.is_Relational or is_rational(gap := condition.lhs - condition.rhs):
        return condition
    for symbol in reversed([s for s in domain if s in symbols_in(gap)]):
        side = domain.sign(derivative(gap, symbol))
        for root in zeros(gap, symbol, domain) if side else ():
            if is_rational(root) and _is_inside(root, domain[symbol], domain):
                return compare(side * (symbol - root), condition.rel_op, 0, domain)
    return condition


def zeros(expr: sp.Expr, symbol: sp.Symbol, domain: Domain) -> Iterator[sp.Expr]:
    """Values of a symbol at which an expression is shown to be 0: another symbol, or what inversion gives."""
    for other in (s for s in domain if s in symbols_in(expr) - {symbol}):
        if is_zero(substitute(expr, {symbol: other}), domain):
            yield other
    inverse = invert(expr, symbol, sp.S.Zero, domain)
    if inverse is not None and is_finite(inverse) and not inverse.has(sp.I):
        root = tidy(inverse, domain)
        if is_zero(substitute(expr, {symbol: root}), domain):
            yield root


def _is_inside(value: sp.Expr, span: Range, domain: Domain) -> bool:
    return domain.is_nonnegative(difference(value, span.lo)) and domain.is_nonnegative(
        difference(span.hi, value)
    )


def with_absolute_value(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """One formula in ``|a - b|``, where the cases ``a < b`` and ``a > b`` mirror each other."""
    if not isinstance(expr, sp.Piecewise) or len(expr.args) != 2 or not is_finite(expr):
        return expr
    (first, condition), (second, _) = expr.args
    if not isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge) or holds(expr, sp.Integral, sp.Sum):
        return expr
    gap = condition.gts - condition.lts
    symbol = next((s for s in reversed(list(domain)) if s in symbols_in(gap)), None)
    if symbol is None or (moved := invert(gap, symbol, _GAP, domain)) is None:
        return expr
    scope = domain.assuming(_GAP)
    first, second = (
        substitute(v, {symbol: substitute(moved, {_GAP: side * _GAP})})
        for v, side in ((first, 1), (second, -1))
    )
    return substitute(tidy(first, scope), {_GAP: sp.Abs(gap)}) if is_zero(first - second, scope) else expr
