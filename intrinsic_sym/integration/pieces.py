"""Cutting a range where the integrand has a kink, a jump or a pole."""

from collections.abc import Iterator
from itertools import pairwise

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.cases import all_of, compare, switches
from ..algebra.domain import Domain, difference, linear_in
from ..algebra.powers import factorise
from ..algebra.ranges import Range
from ..algebra.solving import invert
from ..algebra.trees import nodes, symbols_in

MAX_ORDERINGS = 64
HALF = sp.S.Half


def cuts(exprs: list[sp.Expr], x: sp.Symbol, span: Range, domain: Domain) -> dict[sp.Expr, sp.Expr] | None:
    """Each point at which to cut, with a quantity that turns positive there; None if one can't be found.

    On the integers a cut falls halfway between two of them.
    """
    found, scope = {}, domain | {x: span}
    for gap, mark in dict.fromkeys(pair for expr in exprs for pair in switches(expr)):
        for base in factorise(gap, scope) if x in symbols_in(gap) else ():
            if x not in symbols_in(base) or (scope.sign(base) and scope.is_nonzero(base)):
                continue
            root, side = invert(base, x, sp.S.Zero, scope), scope.sign(derivative(base, x))
            if root is None or not side:
                return None
            if not span.integer:
                found[root] = side * base
                continue
            rising = scope.sign(derivative(gap, x)) == 1
            if (points := _between_integers(root, mark if rising else "==", domain)) is None:
                return None
            found |= {point: x - point for point in points}
    return found if span.integer else found | {pole: x - pole for pole in poles(exprs, x, span, domain)}


def poles(exprs: list[sp.Expr], x: sp.Symbol, span: Range, domain: Domain) -> Iterator[sp.Expr]:
    """The roots of linear divisors that lie inside the range: convergence is decided only at the ends."""
    divisors = (n.base for expr in exprs for n in nodes(expr) if n.is_Pow and n.exp.is_negative)
    for base in dict.fromkeys(divisors):
        if symbols_in(base) == {x} and (line := linear_in(base, x)):
            root = -line[1] / line[0]
            if domain.is_positive(difference(root, span.lo)) and domain.is_positive(
                difference(span.hi, root)
            ):
                yield root


def _between_integers(root: sp.Expr, mark: str, domain: Domain) -> list[sp.Expr] | None:
    """Where to cut for ``x mark root``."""
    if not domain.is_integer(root):
        return [sp.floor(root) + HALF] if root.is_number else None
    return [root + side * HALF for side in {"<": [-1], ">=": [-1], "<=": [1], ">": [1]}.get(mark, [-1, 1])]


def orderings(
    points: list[sp.Expr], span: Range, domain: Domain
) -> list[tuple[sp.Basic, Domain, list[sp.Expr]]]:
    """Each way for the points to fall: its condition if no earlier one holds, its domain and its cuts."""
    margin = HALF if span.integer else 0
    found: list[tuple[list, Domain, list]] = [([], domain, [span.lo - margin, span.hi + margin])]
    for point in points:
        found = [placed for case in found[:MAX_ORDERINGS] for placed in _placed(point, *case)]
    return [(all_of(conditions, domain), part, row) for conditions, part, row in found]


def _placed(
    point: sp.Expr, conditions: list, domain: Domain, row: list[sp.Expr]
) -> Iterator[tuple[list, Domain, list]]:
    for i, edge in enumerate(row):
        if domain.sign(point - edge) == 0:
            break
        before = compare(point, "<=" if i == 0 else "<", edge, domain)
        if before is not sp.false:
            yield [*conditions, before], domain.given(before), [*row[:i], point, *row[i:]] if i else row
        if before is sp.true:
            return
        domain = domain.given(before.negated) if before is not sp.false else domain
    yield conditions, domain, row


def pieces(
    row: list[sp.Expr], x: sp.Symbol, integer: bool, turning: dict[sp.Expr, sp.Expr], domain: Domain
) -> Iterator[tuple[Range, Domain]]:
    """Each range between two cuts, with a domain that knows which branches hold on it."""
    margin = HALF if integer else 0
    for i, (lo, hi) in enumerate(pairwise(row)):
        span = Range(lo + margin, hi - margin, integer)
        scope = domain | {x: span}
        for point, quantity in turning.items():
            side = scope.sign(x - point) if point not in row else 1 if row.index(point) <= i else -1
            scope = scope.assuming(side * quantity) if side else scope
        yield span, scope
