"""What has no closed form, written as a small integral in a standard variable."""

from collections import defaultdict

import sympy as sp

from ..algebra.canonical import canonical
from ..algebra.layout import arranged, length, merged
from ..algebra.logs import split_log
from ..algebra.ranges import Range
from ..algebra.rational import factor
from ..algebra.terms import Monomial, Terms, monomial, total
from ..algebra.trees import fresh_symbol, holds, nodes, size, substitute, symbols_in
from .changes import centres, changed, inner_variables
from .convergence import convergence
from .problem import Problem
from .search import solve

_HELD = sp.Function("held")  # keeps a log from being split again


def unsolved(integrand: sp.Expr, x: sp.Symbol, span: Range) -> sp.Expr:
    return (sp.Sum if span.integer else sp.Integral)(integrand, (x, span.lo, span.hi))


def unsolved_parts(expr: sp.Expr) -> list[sp.Expr]:
    return list(dict.fromkeys(node for node in nodes(expr) if isinstance(node, sp.Integral | sp.Sum)))


def unsolved_size(expr: sp.Expr) -> int:
    return sum(map(size, unsolved_parts(expr)))


def is_closed(expr: sp.Expr) -> bool:
    return not holds(expr, sp.Integral, sp.Sum)


def _symbols(problem: Problem) -> frozenset[sp.Symbol]:
    return (symbols_in(problem.integrand.expr) | problem.span.free_symbols) - {problem.x}


def standardised(weight: Problem) -> tuple[sp.Expr, sp.Expr, Problem]:
    """The variable in which the weight has the fewest symbols: the old one in it, a factor, the weight."""
    x = weight.x
    old, scale = x, sp.S.One
    while not weight.span.integer:
        ends = [x / end for end in weight.ends if symbols_in(end)]
        moves = dict.fromkeys([*(x - centre for centre in centres(weight)), *inner_variables(weight), *ends])
        changes = [c for new in moves if symbols_in(new) != {x} and (c := changed(weight, new))]
        best = min(changes, key=lambda c: (len(_symbols(c.problem)), size(c.old)), default=None)
        if best is None or len(_symbols(best.problem)) >= len(_symbols(weight)):
            break
        old, scale, weight = substitute(old, {x: best.old}), scale * best.coefficient, best.problem
    return old, scale, weight


def visible(weight: Problem, parts: Terms, spelling: sp.Expr, name: str) -> sp.Expr:
    """The unsolved integral of the parts under a weight, whose formula is ``spelling``.

    Symbols that only scale some of the terms come outside, where priors and determinants can cancel them.
    """
    if not all(convergence(weight.times(part)) is sp.true for part in parts):
        return _written(weight, total(parts), spelling, name, {})
    inner = _symbols(weight).union(*(symbols_in(part.expr) for part in parts))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    closed, logs = [], dict[sp.Expr, sp.Expr]()
    for part, coefficient in parts.items():
        shown = part.expr
        if (split := _relative_log(part, weight)) and (mass := solve(weight)):
            closed.append(coefficient * split[0] * mass.value)
            shown = _HELD(weight.x, len(logs))
            logs[shown] = split[1]
        outside, inside = factor(coefficient).as_independent(*inner, as_Add=False)
        number, outside = outside.as_coeff_Mul()
        if symbols_in(inside) <= inner:
            groups[outside] += number * inside * shown
        else:
            groups[sp.S.One] += coefficient * shown
    return sp.Add(*closed, *[c * _written(weight, f, spelling, name, logs) for c, f in groups.items()])


def _relative_log(part: Monomial, weight: Problem) -> tuple[sp.Expr, sp.Expr] | None:
    """``log(a + b)`` as ``log(a)`` and ``log(1 + b/a)``, for a positive constant ``a``."""
    domain = weight.domain
    if weight.span.integer or not isinstance(part.expr, sp.log):
        return None
    fixed, moving = arranged(part.expr.args[0], domain).as_independent(weight.x, as_Add=True)
    if fixed.is_Add or not symbols_in(fixed) or not domain.is_positive(fixed):
        return None
    ratio = arranged(canonical(moving / fixed, domain), domain)
    return split_log(fixed, domain), sp.log(1 + ratio, evaluate=False)


def _written(weight: Problem, function: sp.Expr, spelling: sp.Expr, name: str, logs: dict) -> sp.Expr:
    x, domain = weight.x, weight.domain
    constant, function = _constant_out(arranged(canonical(function, domain), domain), weight)
    forms = [merged(sp.S.One, [spelling, function], domain)]
    if not weight.span.integer:
        forms.append(arranged(canonical(spelling * function, domain), domain))
    front, body = min(forms, key=length).xreplace(logs).as_independent(x, as_Add=False)
    variable = x if name == x.name else fresh_symbol(name, symbols_in(body) | set(domain))
    return constant * front * unsolved(substitute(body, {x: variable}), variable, weight.span)


def _constant_out(function: sp.Expr, weight: Problem) -> tuple[sp.Expr, sp.Expr]:
    if not function.is_Add:
        return sp.S.One, function
    constant, _ = monomial(function, frozenset([weight.x]), weight.domain)
    return constant, arranged(canonical(function / constant, weight.domain), weight.domain)
