"""Undoing a transformation of the data that a density shows by its Jacobian, or an angle's unit."""

from collections.abc import Sequence

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import canonical
from ..algebra.domain import Domain, linear_in
from ..algebra.powers import KINKS
from ..algebra.ranges import Range
from ..algebra.rational import expand, factor, is_finite
from ..algebra.solving import plain_end_value
from ..algebra.trees import holds, nodes, substitute, symbols_in

_NEW = sp.Symbol("_u")


def undone(
    weight: sp.Expr, functions: Sequence[sp.Expr], x: sp.Symbol, span: Range, domain: Domain
) -> tuple[sp.Expr, sp.Expr, list[sp.Expr], Range] | None:
    """A function of ``x`` through which alone it enters, and the weight, functions and range in that.

    This reads the declared spelling, before hyperbolic functions become exponentials, and inverts nothing.
    """
    if span.integer:
        return None
    if (slope := _radians(weight, x, span, domain)) is not None:
        weight, *others = (substitute(e, {x: x / slope}) for e in (weight, *functions))
        return slope * x, weight / slope, others, Range(expand(slope * span.lo), expand(slope * span.hi))
    scope = domain | {x: span}
    calls = [n for n in nodes(weight) if n.is_Function and symbols_in(n) == {x} and not holds(n, *KINKS)]
    for inner in dict.fromkeys(calls):
        renamed, *others = (e.xreplace({inner: _NEW}) for e in (weight, *functions))
        rest, jacobian = renamed.as_independent(x, as_Add=False)
        if any(x in symbols_in(f) for f in others) or _NEW in symbols_in(jacobian):
            continue
        slope = derivative(inner, x)
        ratio, side = factor(canonical(jacobian / slope, scope)), scope.sign(slope)
        if x in symbols_in(ratio) or not side:
            continue
        lo, hi = (
            pole if substitute(inner, {x: end}) is sp.zoo else plain_end_value(inner, x, end, scope)
            for end, pole in zip((span.lo, span.hi)[::side], (-sp.oo, sp.oo), strict=True)
        )
        if lo is not None and hi is not None:
            rest, *others = (substitute(e, {_NEW: x}) for e in (rest, *others))
            return inner, side * ratio * rest, others, Range(lo, hi)
    return None


def _radians(weight: sp.Expr, x: sp.Symbol, span: Range, domain: Domain) -> sp.Expr | None:
    """The radians in one unit of ``x``, if its range is a whole turn in other units."""
    for node in nodes(weight):
        if isinstance(node, sp.sin | sp.cos) and (line := linear_in(node.args[0], x)):
            slope = line[0] * (domain.sign(line[0]) or 0)
            whole = is_finite(length := span.hi - span.lo) and expand(slope * length) == 2 * sp.pi
            return slope if whole and length != 2 * sp.pi else None
    return None
