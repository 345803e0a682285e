"""Integrals and sums over one variable, of several functions against one weight."""

from collections.abc import Sequence

import sympy as sp

from ..algebra.cases import nested
from ..algebra.domain import Domain
from ..algebra.powers import settle
from ..algebra.ranges import Range
from ..algebra.rational import is_finite
from ..algebra.steps import Step
from ..algebra.trees import nodes, substitute, symbols_in
from .changes import is_periodic
from .jacobians import undone
from .pieces import MAX_ORDERINGS, cuts, orderings, pieces, poles
from .remainder import is_closed, unsolved
from .weight import Weight

MAX_LISTED = 12
Functions = Sequence[sp.Expr]


def along(
    weight: sp.Expr, functions: Functions, x: sp.Symbol, span: Range, domain: Domain, steps: list[Step]
) -> list[sp.Expr]:
    """The integral of ``weight * f`` for each function ``f``."""
    if _is_short(span):
        steps.append(Step("Add the terms for {} from {} to {}.", (x, span.lo, span.hi)))
        return _listed(weight, functions, x, span, domain)
    if change := undone(weight, functions, x, span, domain):
        inner, weight, functions, span = change
        steps.append(Step("Integrate in {}, and call it {}.", (inner, x)))
    turning = cuts([weight, *functions], x, span, domain)
    if not turning or len(found := orderings(list(turning), span, domain)) > MAX_ORDERINGS:
        return _smooth(weight, functions, x, span, domain, steps)
    cases: list[tuple[list[sp.Expr], sp.Basic]] = []
    for condition, part, row in found:
        if len(row) > 2:
            steps.append(_cutting(condition, x, sp.Tuple(*row[1:-1]), first=not cases))
        values = []
        for piece, scope in pieces(row, x, span.integer, turning, part):
            exprs = [settle(e, scope) for e in (weight, *functions)]
            if piece.hi in poles(exprs, x, span, domain) and piece.lo != -sp.oo:  # terms cancel best about it
                exprs = [substitute(e, {x: piece.hi - x}) for e in exprs]
                piece = Range(sp.S.Zero, piece.hi - piece.lo)
            values.append(_smooth(exprs[0], exprs[1:], x, piece, part, steps))
        cases.append(([sp.Add(*column) for column in zip(*values, strict=True)], condition))
    joined = [nested([(values[i], condition) for values, condition in cases]) for i in range(len(functions))]
    return [
        value if is_closed(value) or len(cases) == 1 else _uncut(weight, f, x, span, domain, steps)
        for f, value in zip(functions, joined, strict=True)
    ]


def _cutting(condition: sp.Basic, x: sp.Symbol, points: sp.Tuple, first: bool) -> Step:
    if condition is sp.true:
        return Step(("Cut" if first else "Otherwise, cut") + " the range of {} at {}.", (x, points))
    return Step("Where {}, cut the range of {} at {}.", (condition, x, points))


def _uncut(
    weight: sp.Expr, function: sp.Expr, x: sp.Symbol, span: Range, domain: Domain, steps: list[Step]
) -> sp.Expr:
    """One integral across the kinks is smaller than one for each piece of each case."""
    if function.is_Add:
        return sp.Add(*[along(weight, [part], x, span, domain, steps)[0] for part in function.args])
    if not is_finite(function):
        return unsolved(weight * function, x, span)
    return _smooth(weight, [function], x, span, domain, steps)[0]


def _is_short(span: Range) -> bool:
    return span.integer and bool((span.hi - span.lo).is_Integer) and span.hi - span.lo < MAX_LISTED


def _listed(
    weight: sp.Expr, functions: Functions, x: sp.Symbol, span: Range, domain: Domain
) -> list[sp.Expr]:
    points = [span.lo + k for k in range(int(span.hi - span.lo) + 1)]
    masses = [(mass, at) for at in points if (mass := settle(_term(weight, x, at, domain), domain)) != 0]
    return [sp.Add(*[mass * _term(f, x, at, domain) for mass, at in masses]) for f in functions]


def _term(expr: sp.Expr, x: sp.Symbol, at: sp.Expr, domain: Domain) -> sp.Expr:
    zeros = dict.fromkeys(_vanishing(expr, x, at, domain), sp.S.Zero)  # first, so that x**b*log(x) is 0
    return substitute(expr.xreplace(zeros), {x: at}).xreplace({sp.zoo: sp.oo})


def _vanishing(expr: sp.Expr, x: sp.Symbol, at: sp.Expr, domain: Domain) -> list[sp.Expr]:
    """The real powers that are 0 at a point."""
    powers = (n for n in nodes(expr) if n.is_Pow and not n.exp.is_Integer and x in symbols_in(n.base))
    return [n for n in powers if domain.is_positive(n.exp) and substitute(n.base, {x: at}) == 0]


def _smooth(
    weight: sp.Expr, functions: Functions, x: sp.Symbol, span: Range, domain: Domain, steps: list[Step]
) -> list[sp.Expr]:
    if weight == 0:
        return [sp.S.Zero] * len(functions)
    if _is_short(span):
        return _listed(weight, functions, x, span, domain)
    if (
        span.integer
        and span.lo != -sp.oo
        and any(_vanishing(e, x, span.lo, domain) for e in (weight, *functions))
    ):
        first = _listed(weight, functions, x, Range(span.lo, span.lo, True), domain)
        rest = _smooth(weight, functions, x, Range(span.lo + 1, span.hi, True), domain, steps)
        return [a + b for a, b in zip(first, rest, strict=True)]
    under = Weight(weight, x, span, domain, all(is_periodic(f, x) for f in (weight, *functions)), steps)
    return [
        under.integral(f) if is_finite(f) else sp.Add(*[t for t in sp.Add.make_args(f) if not is_finite(t)])
        for f in functions
    ]
