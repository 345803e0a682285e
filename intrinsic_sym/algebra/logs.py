"""Logarithms of products, split factor by factor."""

from functools import lru_cache

import sympy as sp

from .domain import Domain
from .powers import factorise, piecewise, positive
from .trees import build


@lru_cache(maxsize=1 << 13)
def split_log(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The log of a positive expression, as a sum of logs of positive irreducible bases.

    >>> from intrinsic_sym.algebra.ranges import Range
    >>> p = sp.Symbol("p")
    >>> split_log(p**2 - p**3, Domain({p: Range(sp.S(0), sp.S(1))}))
    2*log(p) + log(1 - p)
    """
    powers = positive(factorise(expr, domain), domain)
    return sp.Add(*[exponent * _log(base, domain) for base, exponent in powers.items()])


def _log(base: sp.Expr, domain: Domain) -> sp.Expr:
    if isinstance(base, sp.Piecewise):
        return piecewise([(split_log(value, domain), condition) for value, condition in base.args])
    if isinstance(base, sp.gamma):
        return sp.loggamma(base.args[0], evaluate=False)
    return -sp.oo if base == 0 else build(sp.log, base)
