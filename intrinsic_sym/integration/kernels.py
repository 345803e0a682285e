"""Integrals known in closed form. Each rule returns the value wherever the integral converges, or None.

A power of a logarithm is a derivative of the kernel's integral in the matching exponent.
"""

import math

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.field import expand
from ..algebra.ranges import INFINITE
from ..algebra.rational import is_finite
from ..algebra.series import laurent_coefficient
from ..algebra.trees import build, substitute
from .problem import Problem

S, R, A, B, P, Z = sp.symbols("_S _R _A _B _P _Z")
HALF_LINE = (0, sp.oo)


def differentiated(formula: sp.Expr, symbol: sp.Symbol, count: int) -> sp.Expr:
    for _ in range(count):
        formula = derivative(formula, symbol)
    return formula


def log_moment(formula: sp.Expr, orders: dict, values: dict, problem: Problem) -> sp.Expr | None:
    """Derivatives of a formula at a point; at a pole of its gamma functions, their finite part."""
    values = {symbol: expand(value) for symbol, value in values.items()}
    whole = formula
    for symbol, count in orders.items():
        whole = differentiated(whole, symbol, count)
    if is_finite(plain := substitute(whole, values)) and not _on_pole(whole, values):
        return plain
    for pole in orders:
        held = substitute(whole, {**values, pole: values[pole] + Z})
        if is_finite(held) and (found := laurent_coefficient(held, Z, 0, problem.constants)):
            return found[0]
    return None


def _on_pole(formula: sp.Expr, values: dict) -> bool:
    arguments = (expand(substitute(call.args[0], values)) for call in formula.atoms(sp.gamma))
    return any(z.is_Integer and z <= 0 for z in arguments)


def magnitude(value: sp.Expr, problem: Problem) -> sp.Expr:
    sign = problem.constants.sign(value)
    return sign * value if sign else sp.Abs(value)


def power(problem: Problem) -> sp.Expr | None:
    """``x**(s - 1) * log(x)**k`` on any range."""
    shape = problem.shape
    if not shape.has():
        return None
    s, k = expand(shape.power + 1), shape.log_power
    if not (shape.power.is_Integer and s != 0 and not k) and problem.domain.sign(problem.x) != 1:
        return None
    primitive = sp.log(Z) ** (k + 1) / (k + 1) if s == 0 else differentiated(Z**S / S, S, k)
    lo, hi = (0 if end in (0, *INFINITE) else substitute(primitive, {S: s, Z: end}) for end in problem.ends)
    return sp.S(hi - lo)


def exponential(problem: Problem) -> sp.Expr | None:
    """``x**n * exp(-b*x)`` on any range."""
    shape = problem.shape
    if not shape.has(rates=1) or shape.rate[0] != 1 or (n := shape.whole_power) is None:
        return None
    b = shape.rate[1]

    def tail(end: sp.Expr) -> sp.Expr:
        parts = [math.perm(n, j) * end ** (n - j) / b ** (j + 1) for j in range(n + 1)]
        return sp.exp(-b * end) * sp.Add(*parts)

    lo, hi = (sp.S.Zero if end in INFINITE else tail(end) for end in problem.ends)
    return lo - hi


def gaussian(problem: Problem) -> sp.Expr | None:
    """``x**n * exp(-a*x**2 + b*x)`` on any range, by its recurrence."""
    shape, rates = problem.shape, problem.shape.rates or {}
    if (
        2 not in rates
        or not set(rates) <= {1, 2}
        or not shape.has(rates=len(rates))
        or shape.whole_power is None
    ):
        return None
    a, b = -rates[sp.S(2)], rates.get(sp.S.One, sp.S.Zero)
    if not set(problem.ends) & set(INFINITE) and not problem.constants.is_positive(a):
        return None
    lo, hi = (e if e in INFINITE else sp.sqrt(a) * (e - b / (2 * a)) for e in problem.ends)
    mass = sp.erfc(lo) if hi == sp.oo and problem.constants.sign(lo) == 1 else sp.erf(hi) - sp.erf(lo)
    before, moment = sp.S.Zero, sp.sqrt(sp.pi / a) * sp.exp(b**2 / (4 * a)) * mass / 2
    for n in range(shape.whole_power):
        lo, hi = (0 if e in INFINITE else e**n * sp.exp(b * e - a * e**2) for e in problem.ends)
        before, moment = moment, (b * moment + n * before + lo - hi) / (2 * a)
    return moment


_GAMMA = build(sp.gamma, S / P) * B ** (-S / P)


def gamma(problem: Problem) -> sp.Expr | None:
    """``x**(s - 1) * log(x)**k * exp(-b*x**p)`` on the half line."""
    shape = problem.shape
    if not shape.has(rates=1) or problem.ends != HALF_LINE:
        return None
    p, b = shape.rate
    found = log_moment(_GAMMA, {S: shape.log_power}, {S: shape.power + 1, P: p, B: b}, problem)
    return found and found / magnitude(p, problem)


def incomplete_gamma(problem: Problem) -> sp.Expr | None:
    """The same without the log, on part of the half line."""
    shape, domain = problem.shape, problem.domain
    if not shape.has(rates=1) or shape.log_power or domain.sign(problem.x) != 1:
        return None
    p, b = shape.rate
    s, side = expand((shape.power + 1) / p), domain.sign(p)
    lo, hi = (
        b * e**p if e not in HALF_LINE else e if side == 1 else sp.oo if e == 0 else 0
        for e in problem.ends[:: side or 1]
    )
    if not side or (hi != sp.oo and not domain.is_positive(b)):
        return None
    part = (
        sp.lowergamma(s, hi)
        if lo == 0
        else sp.uppergamma(s, lo) - (0 if hi == sp.oo else sp.uppergamma(s, hi))
    )
    return part * b**-s / (side * p)


def beta(problem: Problem) -> sp.Expr | None:
    """``x**(s - 1) * (a + b*x**p)**r`` with logs of both, from 0 to the root or to infinity."""
    shape = problem.shape
    factors = shape.sums + shape.logs
    if shape.rates != {} or shape.others or len({f.base for f in factors}) != 1 or problem.span.lo != 0:
        return None
    if (parts := factors[0].binomial()) is None:
        return None
    (a, b, p), domain = parts, problem.constants
    if not domain.is_positive(p):
        return None
    if problem.span.hi == sp.oo and domain.is_positive(a) and domain.is_positive(b):
        formula = build(sp.gamma, -R - S / P) / build(sp.gamma, -R)
    elif (
        problem.span.hi != sp.oo
        and domain.sign(factors[0].base.xreplace({problem.x: problem.span.hi})) == 0
        and domain.is_positive(a)
    ):
        formula, b = build(sp.gamma, R + 1) / build(sp.gamma, R + 1 + S / P), -b
    else:
        return None
    formula *= A**R * B ** (S / P) * build(sp.gamma, S / P) / P
    values = {S: shape.power + 1, R: sp.Add(*[f.power for f in shape.sums]), A: a, B: a / b, P: p}
    return log_moment(
        formula, {S: shape.log_power, R: sum(int(f.power) for f in shape.logs)}, values, problem
    )


def dilogarithm(problem: Problem) -> sp.Expr | None:
    """``log(1 + b*x**p) / x`` from 0."""
    shape, (lo, hi) = problem.shape, problem.ends
    if not shape.has(logs=1) or (shape.power, shape.log_power, shape.logs[0].power, lo) != (-1, 0, 1, 0):
        return None
    if (parts := shape.logs[0].binomial()) is None:
        return None
    a, b, p = parts
    if a != 1 or hi == sp.oo or not problem.constants.is_positive(p):
        return None
    return -sp.polylog(2, z := expand(-b * hi**p), evaluate=bool(z.is_number)) / p


def bessel_k(problem: Problem) -> sp.Expr | None:
    """``x**(s - 1) * log(x)**k * exp(-a*x**p - b/x**p)`` on the half line."""
    shape = problem.shape
    if not shape.has(rates=2) or problem.ends != HALF_LINE:
        return None
    (p, a), (q, b) = sorted(
        (shape.rates or {}).items(), key=lambda pair: problem.constants.sign(pair[0]) != 1
    )
    if expand(p + q) != 0:
        return None
    formula = 2 * (b / a) ** (S / 2) * build(sp.besselk, S, 2 * sp.sqrt(a * b))
    found = substitute(differentiated(formula, S, shape.log_power), {S: expand((shape.power + 1) / p)})
    return found / (magnitude(p, problem) * p**shape.log_power)


def bessel_i(problem: Problem) -> sp.Expr | None:
    """``x**n * (1 - x**2)**r * exp(b*x)`` from -1 to 1."""
    shape = problem.shape
    if not shape.has(rates=1, sums=1) or problem.ends != (-1, 1) or shape.whole_power is None:
        return None
    (p, b), r = shape.rate, shape.sums[0].power
    side = problem.constants.sign(-b)
    if p != 1 or not side or shape.sums[0].binomial() != (1, -1, 2) or r.is_Integer:
        return None
    order = r + sp.S.Half
    formula = sp.sqrt(sp.pi) * sp.gamma(r + 1) * (2 / B) ** order * build(sp.besseli, order, B)
    return side**shape.whole_power * substitute(differentiated(formula, B, shape.whole_power), {B: -side * b})


def stieltjes(problem: Problem) -> sp.Expr | None:
    """``x**(s - 1) * exp(-b*x**p) / (a + c*x**p)**n`` on the half line."""
    shape = problem.shape
    if not shape.has(rates=1, sums=1) or problem.ends != HALF_LINE or shape.log_power:
        return None
    (p, b), pole, parts = shape.rate, -shape.sums[0].power, shape.sums[0].binomial()
    if (
        parts is None
        or not (pole.is_Integer and pole > 0)
        or not problem.constants.is_positive(parts[0] * parts[1])
    ):
        return None
    a, c, q = parts
    if q == p:
        s = expand((shape.power + 1) / p)
        formula = build(sp.gamma, s) * A ** (s - 1) * sp.exp(b * A) * sp.uppergamma(1 - s, b * A)
    elif expand(q - 2 * p) == 0 and (s := expand((shape.power + 1) / p)) in (1, 2):
        z = b * sp.sqrt(A)
        sine, cosine = sp.Si(z) - sp.pi / 2, sp.Ci(z)
        formula = (
            (cosine * sp.sin(z) - sine * sp.cos(z)) / sp.sqrt(A)
            if s == 1
            else -cosine * sp.cos(z) - sine * sp.sin(z)
        )
    else:
        return None
    n = int(pole) - 1
    found = substitute(differentiated(formula, A, n), {A: a / c})
    return (-1) ** n * found / (math.factorial(n) * c**pole * magnitude(p, problem))


def poisson_kernel(problem: Problem) -> sp.Expr | None:
    """The log of one positive quadratic over a power of another, on the whole line."""
    shape = problem.shape
    if not shape.has(sums=1, logs=1) or shape.whole_power != 0 or shape.logs[0].power != 1:
        return None
    pole = -shape.sums[0].power
    below, inside = shape.sums[0].coefficients(2), shape.logs[0].coefficients(2)
    if not (below and inside and pole.is_Integer and pole > 0):
        return None
    half = problem.ends == HALF_LINE and below[1] == inside[1] == 0
    if not (half or problem.ends == (-sp.oo, sp.oo)) or not all(
        problem.domain.is_positive(f.base) for f in shape.sums + shape.logs
    ):
        return None
    (c1, b1, a1), (c2, b2, a2) = (A, *below[1:]), inside
    width = sp.sqrt(4 * a1 * c1 - b1**2)
    overlap = (2 * a1 * c2 + 2 * a2 * c1 - b1 * b2 + width * sp.sqrt(4 * a2 * c2 - b2**2)) / (2 * a1)
    n = int(pole) - 1
    found = substitute(
        differentiated(2 * sp.pi * sp.log(overlap, evaluate=False) / width, A, n), {A: below[0]}
    )
    return (-1) ** n * found / (math.factorial(n) * (2 if half else 1))
