"""Undoing a transformation of the data that a density shows by its Jacobian."""

from collections.abc import Sequence

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import canonical
from ..algebra.domain import Domain
from ..algebra.powers import KINKS
from ..algebra.ranges import Range
from ..algebra.rational import factor
from ..algebra.solving import plain_end_value
from ..algebra.trees import nodes, substitute, symbols_in

_NEW = sp.Symbol("_u")


def undone(
    weight: sp.Expr, functions: Sequence[sp.Expr], x: sp.Symbol, span: Range, domain: Domain
) -> tuple[sp.Expr, sp.Expr, list[sp.Expr], Range] | None:
    """A function of ``x`` through which alone it enters, and the weight, functions and range in that.

    This reads the declared spelling, before hyperbolic functions become exponentials, and inverts nothing.
    """
    scope = domain | {x: span}
    calls = [n for n in nodes(weight) if n.is_Function and symbols_in(n) == {x} and not isinstance(n, KINKS)]
    for inner in dict.fromkeys(calls) if not span.integer else ():
        renamed, *others = (e.xreplace({inner: _NEW}) for e in (weight, *functions))
        rest, jacobian = renamed.as_independent(x, as_Add=False)
        if any(x in symbols_in(f) for f in others) or _NEW in symbols_in(jacobian):
            continue
        slope = derivative(inner, x)
        ratio, side = factor(canonical(jacobian / slope, scope)), scope.sign(slope)
        if x in symbols_in(ratio) or not side:
            continue
        lo, hi = (plain_end_value(inner, x, end, scope) for end in (span.lo, span.hi)[::side])
        if lo is not None and hi is not None:
            rest, *others = (substitute(e, {_NEW: x}) for e in (rest, *others))
            return inner, side * ratio * rest, others, Range(lo, hi)
    return None
