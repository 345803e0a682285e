"""Inequalities between parameters, solved into one range for each, in a chosen order."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.domain import Domain, linear_in
from ...algebra.powers import piecewise, settle
from ...algebra.ranges import Range
from ...algebra.rational import expand
from ...algebra.solving import INFINITE, end_value, invert
from ...algebra.trees import symbols_in


class Arrangement(NamedTuple):
    """Ranges that mention only earlier symbols, and what must be non-negative besides.

    ``leftover`` is what the ranges could not express. ``conditions`` are on the constants alone.
    """

    ranges: dict[sp.Symbol, Range]
    leftover: tuple[sp.Expr, ...]
    conditions: tuple[sp.Expr, ...]


class _Bound(NamedTuple):
    value: sp.Expr
    lower: bool
    exact: bool


def arrange(domain: Domain, constraints: Iterable[sp.Expr], order: Sequence[sp.Symbol]) -> Arrangement:
    """Fourier-Motzkin elimination of the domain's own ranges and of ``constraints``, each non-negative.

    Symbols outside ``order`` are constants.
    """
    own = [gap for symbol in order for gap in gaps(symbol, domain[symbol]) if len(symbols_in(gap)) > 1]
    pending = [*constraints, *own]
    ranges, leftover = {}, []
    for symbol in reversed(order):
        hull = constant_part(domain[symbol])
        mine = {gap: _solve(gap, symbol, hull, domain) for gap in pending if symbol in symbols_in(gap)}
        leftover += [gap for gap, bound in mine.items() if bound is None or not bound.exact]
        bounds = [_Bound(hull.lo, True, True), _Bound(hull.hi, False, True), *filter(None, mine.values())]
        lower, upper = (
            [b for b in bounds if b.lower == side and b.value not in INFINITE] for side in (True, False)
        )
        pending = [gap for gap in pending if gap not in mine]
        pending += [hi.value - lo.value for lo in lower for hi in upper if lo.exact and hi.exact]
        ranges[symbol] = Range(
            _tightest(sp.Max, lower, domain), _tightest(sp.Min, upper, domain), hull.integer
        )
    return Arrangement(
        {symbol: ranges[symbol] for symbol in order}, tuple(leftover), tuple(filter(symbols_in, pending))
    )


def gaps(value: sp.Expr, span: Range) -> list[sp.Expr]:
    """What must be non-negative for the value to lie in the range."""
    ends = ((span.lo, value - span.lo), (span.hi, span.hi - value))
    return [part for end, gap in ends if end not in INFINITE for part in _conjuncts(gap)]


def _conjuncts(gap: sp.Expr) -> list[sp.Expr]:
    """``a - Max(b, c)`` is non-negative where both ``a - b`` and ``a - c`` are."""
    for term in sp.Add.make_args(gap):
        weight, extreme = term.as_coeff_Mul()
        if isinstance(extreme, sp.Min if weight > 0 else sp.Max):
            return [part for arg in extreme.args for part in _conjuncts(gap - term + weight * arg)]
    return [gap]


def constant_part(span: Range) -> Range:
    """The range without any end that depends on another symbol."""
    return Range(
        -sp.oo if symbols_in(span.lo) else span.lo, sp.oo if symbols_in(span.hi) else span.hi, span.integer
    )


def unbounded(span: Range, w: sp.Symbol, value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A map from the real ``w`` onto the range, and the ``w`` of a value."""
    lo, hi = span.lo, span.hi
    if lo in INFINITE:
        return (w, value) if hi in INFINITE else (hi - sp.exp(w), sp.log(hi - value))
    if hi in INFINITE:
        return lo + sp.exp(w), sp.log(value - lo)
    return lo + (hi - lo) / (1 + sp.exp(-w)), sp.log((value - lo) / (hi - value))


def _solve(gap: sp.Expr, symbol: sp.Symbol, hull: Range, domain: Domain) -> _Bound | None:
    if (line := linear_in(gap, symbol)) and (side := domain.sign(line[0])):
        return _Bound(expand(-line[1] / line[0]), side > 0, True)
    side = domain.sign(derivative(gap, symbol))
    root = invert(gap, symbol, sp.S.Zero, domain) if side else None
    if side is None or root is None:
        return None
    failing, holding = (hull.lo, hull.hi) if side > 0 else (hull.hi, hull.lo)
    worst, best = (end_value(gap, symbol, end, domain) for end in (failing, holding))
    if worst is None or best is None:
        return None
    if worst == -sp.oo or domain.sign(worst) in (0, -1):
        return _Bound(root, side > 0, best == sp.oo or domain.is_nonnegative(best))
    if worst == sp.oo or (hull.lo, hull.hi) == (-sp.oo, sp.oo):
        return None
    # The root means nothing where the inequality holds on the whole range.
    return _Bound(piecewise([(root, worst < 0), (failing, sp.true)]), side > 0, False)


def _tightest(extreme: type[sp.Min | sp.Max], bounds: list[_Bound], domain: Domain) -> sp.Expr:
    values = list(dict.fromkeys(bound.value for bound in bounds))
    if len(values) < 2:
        return values[0] if values else extreme.identity
    constants = Domain({s: r for s, r in domain.items() if not r.free_symbols}, domain.facts)
    return settle(extreme(*values, evaluate=False), constants)
