"""Sums known in closed form. Each rule returns the value wherever the sum converges, or None."""

import math

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from ..algebra.canonical import respelled
from ..algebra.domain import linear_in
from ..algebra.field import expand
from ..algebra.powers import factorise, product
from ..algebra.rational import is_finite
from ..algebra.terms import is_count
from ..algebra.trees import substitute
from .hypergeometric import MAX_TERMS, moved, term
from .kernels import S, differentiated
from .problem import Problem

MAX_SLOPE = 4


def _ratio(problem: Problem) -> sp.Expr | None:
    """``z`` of the factor ``z**x``."""
    rates = problem.shape.rates
    if rates is None or not set(rates) <= {1}:
        return None
    rate = rates.get(sp.S.One, sp.S.Zero)
    turns = rate.coeff(sp.I * sp.pi)
    return (-1) ** turns * product(
        factorise(sp.exp(expand(rate - turns * sp.I * sp.pi), evaluate=False), problem.constants)
    )


def polynomial(problem: Problem) -> sp.Expr | None:
    """Faulhaber's sum of a power."""
    if not problem.shape.has() or (n := problem.shape.whole_power) is None:
        return None
    return (sp.bernoulli(n + 1, problem.span.hi + 1) - sp.bernoulli(n + 1, problem.span.lo)) / (n + 1)


def dirichlet(problem: Problem) -> sp.Expr | None:
    """``z**x / (x + a)**s`` and, where z is 1, its derivatives in s."""
    shape, z, (lo, hi) = problem.shape, _ratio(problem), problem.ends
    factors = shape.sums + shape.logs
    if (
        z is None
        or shape.others
        or len({f.base for f in factors}) + bool(shape.power or shape.log_power) != 1
    ):
        return None
    line = factors[0].coefficients(1) if factors else [sp.S.Zero, sp.S.One]
    s, k = (
        -shape.power - sum(f.power for f in shape.sums),
        shape.log_power + sum(int(f.power) for f in shape.logs),
    )
    if line is None or (s.is_Integer and s <= 0 and not k) or not problem.constants.is_positive(line[1]):
        return None
    if (z != 1 and (k or hi != sp.oo)) or (k and s.is_Integer and s <= 1):
        return None
    a = line[0] / line[1]

    def tail(start: sp.Expr) -> sp.Expr:
        first = expand(start + a)
        if z == 1 and s == 1:
            return -sp.polygamma(0, first) / line[1]
        if first.is_Integer and 0 < first <= MAX_TERMS:
            whole = sp.zeta(S) if z == 1 else sp.polylog(S, z, evaluate=False)
            value = (whole - sp.Add(*[z**j * sp.S(j) ** -S for j in range(1, int(first))])) / z**a
        elif z == 1:
            value = sp.zeta(S, first)
        else:
            value = z**start * (
                sp.hyper([1, first], [first + 1], z) / first if s == 1 else sp.lerchphi(z, S, first)
            )
        return (-1) ** k * substitute(differentiated(value / line[1] ** S, S, k), {S: s})

    return tail(lo) - (tail(hi + 1) if hi != sp.oo else 0)


def hypergeometric(problem: Problem) -> sp.Expr | None:
    """A power of x times a term whose ratio is rational in x."""
    shape, domain, (lo, hi) = problem.shape, problem.constants, problem.ends
    if _ratio(problem) is None or shape.log_power or shape.logs or not shape.power.is_Integer:
        return None
    if any(is_count(f.power) for f in shape.sums) or (indices := _indices(problem, lo)) is None:
        return None
    above, below, z = indices
    if (found := _from_natural_start(problem)) is None or hi == sp.oo:
        return found
    if any(
        domain.is_integer(a) and domain.is_nonnegative(-a) and domain.is_nonnegative(hi - lo + a)
        for a in above
    ):
        return None if found.has(sp.hyper) else found  # the series stops by itself within the range
    geometric = not shape.others and not shape.sums and z != 1
    rest = _tail(problem, hi + 1) if len(above) <= len(below) or geometric else None
    return None if rest is None else found - rest


def _from_natural_start(problem: Problem) -> sp.Expr | None:
    """The sum to the series' own end, begun where a factorial in the denominator lets the terms begin."""
    x, lo, domain = problem.x, problem.span.lo, problem.constants
    lines = [
        linear_in(b.args[0], x)
        for b, power in problem.shape.others
        if isinstance(b, sp.gamma) and power.is_negative
    ]
    starts = [1 - line[1] for line in lines if line and line[0] == 1 and domain.is_integer(line[1])]
    for start in starts:
        if domain.is_nonnegative(start - lo):
            lo = start
    if (
        starts
        and lo not in starts
        and is_count(extra := lo - starts[0])
        and (whole := _tail(problem, starts[0]))
    ):
        head = sp.Add(*[substitute(problem.integrand.expr, {x: starts[0] + k}) for k in range(extra)])
        if is_finite(head) and is_finite(whole):
            return whole - head
    return _tail(problem, lo)


def _indices(problem: Problem, start: sp.Expr) -> tuple[list, list, sp.Expr] | None:
    """The series whose terms are, from ``start`` on, proportional to ours without its positive power of x."""
    x, z = problem.x, _ratio(problem)
    above, below = [sp.S.One], []
    for base, power in problem.integrand.powers.items():
        is_gamma = isinstance(base, sp.gamma)
        line = linear_in(base.args[0] if is_gamma else base, x)
        if line is None or not power.is_Integer or abs(power) > MAX_TERMS:
            return None
        slope, first = line[0], expand(line[1] + line[0] * start)
        if not is_gamma:
            top, bottom = ([], []) if base == x and power > 0 else ([first / slope + 1], [first / slope])
        elif slope.is_Integer and abs(slope) <= MAX_SLOPE:
            row = [((first if slope > 0 else 1 - first) + j) / abs(slope) for j in range(abs(slope))]
            top, bottom = (row, []) if slope > 0 else ([], row)
            z *= slope ** (slope * power)
        else:
            return None
        above += (top if power > 0 else bottom) * abs(int(power))
        below += (bottom if power > 0 else top) * abs(int(power))
    for a in list(above):
        if a in below:
            above.remove(a)
            below.remove(a)
    return above, below, z


def _tail(problem: Problem, start: sp.Expr) -> sp.Expr | None:
    """The sum from ``start`` on, with the power of x in falling factorials."""
    x, n, domain = problem.x, max(int(problem.shape.power), 0), problem.constants
    rest = problem.integrand.without(x) if n else problem.integrand
    first = respelled(substitute(sp.Mul(*[b**e for b, e in rest.powers.items()]), {x: start}), domain)
    if first == 0 or not is_finite(first) or (indices := _indices(problem, start)) is None:
        return None
    parts = []
    for k in range(n + 1):
        weight = sp.Add(*[math.comb(n, j) * start ** (n - j) * stirling(j, k) for j in range(k, n + 1)])
        if (front := weight * math.factorial(k) * term(*indices, k)) != 0:
            parts.append(front * moved(*indices, k, domain))
    return first * _ratio(problem) ** start * sp.Add(*parts)
