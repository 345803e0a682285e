"""Changes of variable that an integrand suggests."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import respelled
from ..algebra.logs import split_log
from ..algebra.powers import Powers
from ..algebra.ranges import INFINITE, REAL, Range
from ..algebra.rational import factor
from ..algebra.solving import invert, plain_end_value
from ..algebra.terms import UNIT, Monomial, Terms, is_count
from ..algebra.trees import holds, nodes, substitute, symbols_in
from .problem import Problem

_NEW = sp.Symbol("_u")


class Change(NamedTuple):
    """The old variable in terms of the new, which has the same symbol, and the problem that results."""

    old: sp.Expr
    coefficient: sp.Expr
    problem: Problem


@lru_cache(maxsize=1 << 12)
def changed(problem: Problem, new: sp.Expr) -> Change | None:
    """The problem in the variable ``new``, if that is monotone and can be inverted."""
    x, domain = problem.x, problem.domain
    side = domain.sign(derivative(new, x))
    ends = [plain_end_value(new, x, end, domain) for end in problem.ends] if side else [None]
    if None in ends or (old := invert(new, x, _NEW, domain)) is None:
        return None
    old = substitute(old, {_NEW: x})
    ends = [end if end in INFINITE else factor(respelled(end, problem.constants)) for end in ends]
    integrand = substitute(problem.integrand.expr, {x: old}) * derivative(old, x) * side
    return Change(old, *problem.on(Range(*ends[::side]), integrand))


def complexity(integrand: Monomial, problem: Problem) -> int:
    """How far a monomial is from a bare power of x."""
    total = sum(1 + complexity(g, problem) for g in integrand.rates)
    for base, power in integrand.powers.items():
        if base.is_Add:
            inner = sum(complexity(part, problem) + 1 for part in problem.terms(base))
            total += inner - is_count(power)
        elif base != problem.x:
            moving = _arguments(base, problem.x)
            inner = sum(
                complexity(part, problem) + (not part) for arg in moving for part in problem.terms(arg)
            )
            total += 1 + inner + 2 * (not is_count(power))
    return total


def _arguments(base: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    calls = [call for call in sp.Mul.make_args(base) if call.is_Function]
    return [arg for call in calls for arg in call.args if isinstance(arg, sp.Expr) and x in symbols_in(arg)]


def _positive(expr: sp.Expr, problem: Problem) -> sp.Expr:
    return -expr if problem.domain.sign(expr) == -1 else expr


def _sums_in(integrand: Monomial, problem: Problem) -> Iterator[tuple[Terms, bool]]:
    """Every exponent, base and argument, outermost first; True marks a base, whose scale is immaterial."""
    found: list[tuple[Terms, bool]] = [(integrand.rates, False)] if integrand.rates else []
    for base in integrand.powers:
        if base.is_Add:
            found.append((problem.terms(base), True))
        else:
            is_log = isinstance(base, sp.log) or isinstance(-base, sp.log)
            found += [(problem.terms(arg), is_log and arg.is_Add) for arg in _arguments(base, problem.x)]
    yield from found
    for parts, _ in found:
        for part in parts:
            yield from _sums_in(part, problem)


def inner_variables(problem: Problem) -> Iterator[sp.Expr]:
    """The terms of exponents and arguments, and each term of a base relative to another."""
    x = problem.x
    for parts, is_base in _sums_in(problem.integrand, problem):
        unit = (UNIT if UNIT in parts else list(parts)[-1]) if is_base else None
        for part, coefficient in parts.items():
            if not part or part == unit:
                continue
            scale = factor(coefficient / parts[unit] if unit is not None else coefficient)
            scale = scale if problem.constants.sign(scale) else sp.S.One
            part = part / unit if unit else part
            if (p := part.degree_in(x)) is not None and problem.domain.sign(x) is None:
                yield x * _positive(scale, problem) ** (1 / p)
            else:
                yield _positive(scale * part.expr, problem)


def centres(problem: Problem) -> Iterator[sp.Expr]:
    """Points from which it may pay to measure x."""
    for parts, is_base in _sums_in(problem.integrand, problem):
        c = problem.polynomial(parts) or {}
        if 1 in c and set(c) <= {0, 1, 2} and (2 in c or 0 in c):
            yield factor(-c[sp.S.One] / (2 * c[sp.S(2)]) if 2 in c else -c[sp.S.Zero] / c[sp.S.One])
        for part, coefficient in parts.items():
            line = problem.polynomial(part.rates) if not part.powers else None
            ratio = factor(coefficient / parts.get(UNIT, sp.S.One) if is_base else coefficient)
            if line and list(line) == [1] and problem.constants.sign(ratio):
                yield factor(-split_log(_positive(ratio, problem), problem.constants) / line[sp.S.One])
    yield from (end for end in problem.ends if end not in INFINITE)


@lru_cache(maxsize=1 << 11)
def candidates(problem: Problem) -> list[sp.Expr]:
    """New variables worth trying, the likeliest first. A mere change of scale is not one."""
    x, powers = problem.x, problem.integrand.powers
    found = [
        *inner_variables(problem),
        *[base for base, power in powers.items() if not is_count(power)],
        *[_positive(x - centre, problem) for centre in centres(problem)],
        *[_positive(base.args[0], problem) for base in powers if isinstance(base, sp.log)],
        *[_positive(call, problem) for call in _calls(problem)],
        *_shared_power(powers),
        *_from_ends(problem),
    ]
    return [
        new
        for new in dict.fromkeys(found)
        if x in symbols_in(factor(new / x)) or problem.domain.sign(new / x) == -1
    ]


def _calls(problem: Problem) -> Iterator[sp.Expr]:
    """Logs under an exponential, and the functions whose derivatives a density is likely to hold."""
    yield from (base for g in problem.integrand.rates for base in g.powers if isinstance(base, sp.log))
    for node in nodes(problem.integrand.expr):
        if isinstance(node, sp.sin | sp.cos | sp.erf | sp.atan) and problem.x in symbols_in(node):
            yield sp.cos(node.args[0]) if isinstance(node, sp.sin) else node


def _shared_power(powers: Powers) -> Iterator[sp.Expr]:
    """``f*g**k`` where ``f**a * g**(k*a)`` is there."""
    symbolic = [(base, power.as_coeff_Add()[1]) for base, power in powers.items() if not power.is_Rational]
    if len(symbolic) == 2 and (count := factor(symbolic[1][1] / symbolic[0][1])).is_Rational:
        yield symbolic[0][0] * symbolic[1][0] ** count


def _from_ends(problem: Problem) -> Iterator[sp.Expr]:
    x, (lo, hi) = problem.x, problem.ends
    if lo not in INFINITE and hi not in INFINITE and not holds(problem.integrand.expr, sp.sin, sp.cos):
        yield (x - lo) / (hi - x)
    elif problem.constants.is_positive(lo):
        yield lo / x


def half_angle(problem: Problem) -> Change | None:
    """Weierstrass's substitution, over a whole turn."""
    x, expr = problem.x, problem.integrand.expr
    if problem.ends != (-sp.pi, sp.pi) or problem.integrand.rates or not is_periodic(expr, x):
        return None
    rational = expr.xreplace({sp.cos(x): (1 - x**2) / (1 + x**2), sp.sin(x): 2 * x / (1 + x**2)})
    return Change(2 * sp.atan(x), *problem.on(REAL, 2 * rational / (1 + x**2)))


def is_periodic(expr: sp.Expr, x: sp.Symbol) -> bool:
    """Whether x enters only through sines and cosines of whole multiples of it."""
    if isinstance(expr, sp.sin | sp.cos) and derivative(expr.args[0], x).is_Integer:
        return True
    return expr != x and all(is_periodic(arg, x) for arg in expr.args if x in symbols_in(arg))
