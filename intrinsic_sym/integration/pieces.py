"""Cutting a range where the integrand has a kink or a jump."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.cases import all_of, compare
from ..algebra.domain import Domain
from ..algebra.powers import KINKS, factorise, settle
from ..algebra.ranges import Range
from ..algebra.solving import invert
from ..algebra.trees import holds, nodes, symbols_in

MAX_ORDERINGS = 64
HALF = sp.S.Half


def switches(expr: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    """Each quantity whose sign chooses a branch, with how it is compared to 0."""
    for node in nodes(expr) if holds(expr, *KINKS) else ():
        if node.is_Relational:
            yield node.lhs - node.rhs, node.rel_op
        elif isinstance(node, sp.Min | sp.Max):
            yield from ((a - b, "<") for a, b in combinations(node.args, 2))
        elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            yield node.args[0], "<" if isinstance(node, sp.Abs) else "=="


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
            elif (
                points := _between_integers(
                    root, mark if scope.sign(derivative(gap, x)) == 1 else "==", domain
                )
            ) is None:
                return None
            else:
                found |= {point: x - point for point in points}
    return found


def _between_integers(root: sp.Expr, mark: str, domain: Domain) -> list[sp.Expr] | None:
    if not domain.is_integer(root):
        return [sp.floor(root) + HALF] if root.is_number else None
    return (
        [root - HALF]
        if mark in ("<", ">=")
        else [root + HALF]
        if mark in ("<=", ">")
        else [root - HALF, root + HALF]
    )


def orderings(
    points: list[sp.Expr], span: Range, domain: Domain
) -> list[tuple[sp.Basic, Domain, list[sp.Expr]]]:
    """Each way for the points to fall: its condition given that no earlier one holds, its domain, its cuts."""
    margin = HALF if span.integer else 0
    found = [([], domain, [span.lo - margin, span.hi + margin])]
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


def pieces(row: list[sp.Expr], integer: bool) -> list[Range]:
    margin = HALF if integer else 0
    return [Range(lo + margin, hi - margin, integer) for lo, hi in pairwise(row)]


def on_piece(
    expr: sp.Expr, x: sp.Symbol, span: Range, turning: dict[sp.Expr, sp.Expr], domain: Domain
) -> sp.Expr:
    """The expression with its branches chosen."""
    scope = domain | {x: span}
    for point, quantity in turning.items():
        if side := scope.sign(x - point):
            scope = scope.assuming(side * quantity)
    return settle(expr, scope)
