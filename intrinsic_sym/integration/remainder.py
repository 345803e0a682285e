"""What has no closed form, written as a small integral in a standard variable."""

from collections import defaultdict

import sympy as sp

from ..algebra.canonical import canonical
from ..algebra.layout import arranged, length, merged
from ..algebra.rational import factor
from ..algebra.terms import Terms, monomial, total
from ..algebra.trees import fresh_symbol, size, substitute, symbols_in
from .changes import centres, changed, inner_variables
from .convergence import convergence
from .problem import Problem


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
    x, domain = weight.x, weight.domain
    inner = _symbols(weight).union(*(symbols_in(part.expr) for part in parts))
    groups: dict[sp.Expr, dict] = defaultdict(lambda: defaultdict(int))
    apart = all(convergence(weight.posed(weight.integrand * part)) is sp.true for part in parts)
    for part, coefficient in parts.items():
        outside, inside = factor(coefficient).as_independent(*inner, as_Add=False)
        number, outside = outside.as_coeff_Mul()
        if apart and symbols_in(inside) <= inner:
            groups[outside][part] += number * inside
        else:
            groups[sp.S.One][part] += coefficient
    found = []
    for outside, group in groups.items():
        function = arranged(canonical(total(group), domain), domain)
        constant, function = _constant_out(function, weight)
        forms = [merged(sp.S.One, [spelling, function], domain), arranged(canonical(spelling * function, domain), domain)]
        front, body = min(forms[: 1 if weight.span.integer else 2], key=length).as_independent(x, as_Add=False)
        variable = x if name == x.name else fresh_symbol(name, symbols_in(body) | set(domain))
        unsolved = sp.Sum if weight.span.integer else sp.Integral
        found.append(
            outside * constant * front * unsolved(substitute(body, {x: variable}), (variable, *weight.ends))
        )
    return sp.Add(*found)


def _constant_out(function: sp.Expr, weight: Problem) -> tuple[sp.Expr, sp.Expr]:
    if not function.is_Add:
        return sp.S.One, function
    constant, _ = monomial(function, frozenset([weight.x]), weight.domain)
    return constant, arranged(canonical(function / constant, weight.domain), weight.domain)
