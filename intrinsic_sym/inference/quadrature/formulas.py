"""Expressions in the parameters as NumPy functions, in a quick form and a careful one."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import sympy as sp

from ...algebra.domain import Domain, linear_in
from ...algebra.rational import factor
from ...algebra.trees import BINDERS, holds, mapped, nodes, substitute, symbols_in
from ...numeric.compile import compile_fast
from ...numeric.lambdify import lambdify
from .trapezoid import on_even_nodes

Compiled = Callable[..., Sequence]

ONE_BY_ONE = (sp.hyper, sp.Derivative, sp.Subs)  # these are worked one number at a time
SLOW = (sp.Integral, sp.Sum, *ONE_BY_ONE)
_LOOSE = 1e-9  # for integrals within formulas, where several parameters make six digits the aim

# A float near 1 cannot say how near, and a posterior like (1 - p)**(-1/2) has 1e-8 of its mass where p
# rounds to 1. So a lone parameter travels with its distances from the ends of its range.
_ABOVE, _BELOW = sp.Dummy("above"), sp.Dummy("below")
_POWER = sp.Dummy("power")


def has_gaps(params: Domain) -> bool:
    (span, *others) = params.values()
    return not others and not span.integer and any(end.is_finite and end != 0 for end in (span.lo, span.hi))


def compiled(
    params: Domain, others: Sequence[sp.Symbol], exprs: Sequence[sp.Expr], careful: bool
) -> Compiled:
    """A function of a point and of ``others``. The careful one is slower, and survives cancellation."""
    symbols = [*params, *others]
    if has_gaps(params):
        symbols[1:1] = _ABOVE, _BELOW
        exprs = [(_from_gaps if careful else _near_ends)(expr, params) for expr in exprs]
    if not careful and len(params) == 1:
        return compile_fast(symbols, exprs)
    if not careful:
        exprs = [_paired(expr) for expr in exprs]
        return on_even_nodes(symbols, exprs, compile_fast(symbols, exprs, _LOOSE))
    functions = [lambdify(symbols, expr) for expr in exprs]
    return lambda *values: [function(*values) for function in functions]


@lru_cache(maxsize=4096)
def _paired(expr: sp.Expr) -> sp.Expr:
    """Write ``c*exp(z) - c`` within a sum as ``c*(exp(z) - 1)``, which keeps its digits for small z."""
    if not holds(expr, sp.exp):
        return expr
    for power in sp.ordered(expr.atoms(sp.exp)) if expr.is_Add and len(expr.args) <= 3 else ():
        if line := linear_in(expr.xreplace({power: _POWER}), _POWER):
            slope, rest = map(sp.Add.make_args, line)
            common = sp.Add(*(term for term in slope if -term in rest and not term.is_number))
            if common != 0:
                return common * (power - 1) + (line[0] - common) * power + line[1] + common
    return mapped(_paired, expr)


def _from_gaps(expr: sp.Expr, params: Domain) -> sp.Expr:
    ((symbol, span),) = params.items()
    if span.lo.is_finite and span.hi.is_finite:
        return substitute(expr, {symbol: span.lo + (span.hi - span.lo) * _ABOVE / (_ABOVE + _BELOW)})
    return substitute(expr, {symbol: span.lo + _ABOVE if span.lo.is_finite else span.hi - _BELOW})


def _near_ends(expr: sp.Expr, params: Domain) -> sp.Expr:
    """Write each polynomial that vanishes at an end of the range as a multiple of the distance from it."""
    ((symbol, span),) = params.items()
    if symbol not in symbols_in(expr) or not expr.args or isinstance(expr, BINDERS):
        return expr
    if expr.is_Add and expr.is_polynomial(symbol):
        for end, gap in ((span.lo, _ABOVE), (span.hi, -_BELOW)):
            if end.is_finite and end != 0 and factor(substitute(expr, {symbol: end})) == 0:
                line = linear_in(expr, symbol)
                return gap * (line[0] if line else _near_ends(factor(expr / (symbol - end)), params))
    return mapped(lambda arg: _near_ends(arg, params), expr)


def kinks_of(expr: sp.Expr) -> list[sp.Expr]:
    """Expressions whose zeros are where this one changes formula."""
    found = []
    for node in nodes(expr):
        if isinstance(node, sp.Integral):
            found += [kink for limit in node.limits for end in limit[1:] for kink in kinks_of(end)]
        elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            found.append(node.args[0])
        elif isinstance(node, sp.Min | sp.Max):
            found += [a - b for i, a in enumerate(node.args) for b in node.args[:i]]
        elif node.is_Relational and node.rel_op not in ("==", "!="):
            found.append(node.lhs - node.rhs)
    return distinct(found)


def distinct(switches: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Without constants and repeats, since a switch and its negative have the same zeros."""
    return list(dict.fromkeys(-s if s.could_extract_minus_sign() else s for s in switches if symbols_in(s)))
