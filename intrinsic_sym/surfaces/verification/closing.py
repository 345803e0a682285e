"""Carrying out the integrals, sums and derivatives that a formula only states."""

from functools import lru_cache

import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.domain import Domain
from ...algebra.ranges import Range
from ...algebra.trees import holds, mapped
from ...model.closing import checked_integral


def closed(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The expression, with closed forms from the engine wherever it has checked ones."""
    if not holds(expr, sp.Integral, sp.Sum, sp.Derivative):
        return expr
    if isinstance(expr, sp.Integral | sp.Sum):
        return _integrated(expr, domain)
    if isinstance(expr, sp.Derivative):
        found = closed(expr.expr, domain)
        for variable in expr.variables:
            found = derivative(found, variable)
        return found
    return expr if isinstance(expr, sp.Subs) else mapped(lambda arg: closed(arg, domain), expr)


@lru_cache(maxsize=256)
def _integrated(expr: sp.Integral | sp.Sum, domain: Domain) -> sp.Expr:
    is_sum = isinstance(expr, sp.Sum)
    if any(len(limit) != 3 or limit[0] in domain for limit in expr.limits):
        return expr
    over = {x: Range(lo, hi, is_sum) for x, lo, hi in reversed(expr.limits)}
    if not all(
        (domain | over).decide(sp.Le(s.lo, s.hi + int(is_sum), evaluate=False)) for s in over.values()
    ):
        return expr
    return checked_integral(expr.function, over, domain).result
