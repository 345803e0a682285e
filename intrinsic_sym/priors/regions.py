"""The same region described in another order, where ranges depend on one another."""

from collections.abc import Sequence

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain, difference
from ..algebra.powers import settle
from ..algebra.ranges import Range
from ..algebra.rational import factor
from ..algebra.solving import end_value, invert
from ..algebra.trees import symbols_in
from ..errors import ModelError

LARGE = Range(sp.S.One, sp.oo)
_TIGHTEST = {-1: sp.Max, 1: sp.Min}


class NotReordered(ModelError):
    """An end of a range could not be solved for an earlier symbol."""


def reordered(domain: Domain, order: Sequence[sp.Symbol]) -> Domain:
    """The domain with these symbols last and in this order, by swapping neighbours."""
    rank = {symbol: i for i, symbol in enumerate([*(s for s in domain if s not in order), *order])}
    pairs = list(domain.items())
    for last in range(len(pairs), 1, -1):
        for i in range(last - 1):
            if rank[pairs[i][0]] > rank[pairs[i + 1][0]]:
                pairs[i : i + 2] = _swapped(Domain(dict(pairs[: i + 2])))
    return Domain(dict(pairs))


def _swapped(domain: Domain) -> list[tuple[sp.Symbol, Range]]:
    """The last two symbols u and v, as the widest range of v and the range of u given v."""
    *earlier, (u, old), (v, span) = domain.items()
    if u not in span.free_symbols:
        return [(v, span), (u, old)]
    if old.lo == -old.hi and span.xreplace({u: -u}) == span:  # even in u: solve one half, and mirror it
        outside, (_, half) = _swapped(domain | {u: Range(sp.S.Zero, old.hi, old.integer)})
        if half.lo == 0:
            return [outside, (u, Range(-half.hi, half.hi, old.integer))]
    limits = [(side, bound, _slope(bound, u, v, domain)) for side in (-1, 1) for bound in _bounds(span, side)]
    widest = {
        side: _TIGHTEST[side](*[_at_end(b, u, side * slope, domain) for s, b, slope in limits if s == side])
        for side in (-1, 1)
    }
    lo, hi = (settle(widest[side], domain) for side in (-1, 1))
    outer = Domain({**dict(earlier), v: Range(lo, hi, span.integer)})
    ends = {-1: old.lo, 1: old.hi}
    for side, bound, slope in limits:
        if any(s == side and other * slope < 0 for s, _, other in limits):
            raise _failure(u, v, domain)
        if slope:
            cut = _solved(bound, side, -side * slope, domain, outer)
            ends[-side * slope] = settle(_TIGHTEST[-side * slope](ends[-side * slope], cut), outer)
    return [(v, outer[v]), (u, Range(ends[-1], ends[1], old.integer))]


def _bounds(span: Range, side: int) -> tuple[sp.Expr, ...]:
    end = span.end(side)
    return end.args if isinstance(end, _TIGHTEST[side]) else (end,)


def _slope(bound: sp.Expr, u: sp.Symbol, v: sp.Symbol, domain: Domain) -> int:
    rate = factor(derivative(bound, u))
    slope = domain.sign(rate)
    if slope is None or (domain[u].integer and rate not in (-1, 0, 1)):
        raise _failure(u, v, domain)
    return slope


def _at_end(bound: sp.Expr, u: sp.Symbol, side: int, domain: Domain) -> sp.Expr:
    value = end_value(bound, u, domain[u].end(side), domain)
    if value is None:
        raise _failure(u, list(domain)[-1], domain)
    return value


def _solved(bound: sp.Expr, side: int, cut_side: int, domain: Domain, outer: Domain) -> sp.Expr:
    """The value of u at which a bound reaches v. Where it never does, the old end of u."""
    *_, u, v = domain
    inverse = invert(bound, u, v, domain)
    if inverse is None:
        raise _failure(u, v, domain)
    reached = side * difference(v, _at_end(bound, u, cut_side, domain))
    if u not in symbols_in(derivative(bound, u)) or outer.is_nonnegative(reached):
        return inverse
    return sp.Piecewise((inverse, reached > 0), (domain[u].end(cut_side), True))


def _failure(u: sp.Symbol, v: sp.Symbol, domain: Domain) -> NotReordered:
    return NotReordered(
        f"The range of {v}, {domain[v]}, could not be solved for {u}. Declare the model with {v} first "
        f"and the range of {u} in terms of it."
    )
