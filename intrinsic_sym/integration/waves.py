"""Integrals with a bounded factor: a sine, a cosine or an error function."""

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import linear_in
from ..algebra.ranges import INFINITE
from ..algebra.spans import combination
from ..algebra.terms import is_count
from ..algebra.trees import substitute
from .kernels import B, differentiated
from .problem import Problem


def damped(problem: Problem) -> sp.Expr | None:
    """``x**n * exp(b*x)`` times a polynomial in the sine and cosine of one angle, on any range."""
    shape, x = problem.shape, problem.x
    n, waves = shape.whole_power, shape.others
    if n is None or not waves or shape.sums or shape.logs or shape.rates is None or set(shape.rates) - {1}:
        return None
    if not all(isinstance(base, sp.sin | sp.cos) and is_count(power) for base, power in waves):
        return None
    angle, degree = waves[0][0].args[0], sum(int(power) for _, power in waves)
    if linear_in(angle, x) is None:
        return None
    # These span a space that differentiation maps into itself, so the primitive is among them.
    circle = [sp.sin(angle) ** i * sp.cos(angle) ** j for i in (0, 1) for j in range(degree + 1 - i)]
    basis = [x**k * wave * sp.exp(problem.integrand.exponent) for k in range(n + 2) for wave in circle]
    weights = combination(problem.integrand.expr, [derivative(f, x) for f in basis], frozenset([x]))
    if weights is None:
        return None
    primitive = sp.Add(*[weight * basis[i] for i, weight in weights.items()])
    lo, hi = (sp.S.Zero if end in INFINITE else substitute(primitive, {x: end}) for end in problem.ends)
    return hi - lo


def smoothed(problem: Problem) -> sp.Expr | None:
    """``x**n * exp(-a*x**2 + b*x)`` times such a function of ``c*x + d``, on the whole line."""
    shape, rates = problem.shape, problem.shape.rates or {}
    if 2 not in rates or set(rates) - {1, 2} or not shape.has(rates=len(rates), others=1):
        return None
    (call, power), a = shape.others[0], -rates[sp.S(2)]
    if not isinstance(call, sp.sin | sp.cos | sp.erf | sp.erfc) or problem.ends != (-sp.oo, sp.oo):
        return None
    if power != 1 or shape.whole_power is None or (line := linear_in(call.args[0], problem.x)) is None:
        return None
    centre, spread = line[0] * B / (2 * a) + line[1], line[0] ** 2 / a
    if isinstance(call, sp.sin | sp.cos):
        mean = call.func(centre) * sp.exp(-spread / 4)
    else:
        mean = call.func(centre / sp.sqrt(1 + spread))
    formula = sp.sqrt(sp.pi / a) * sp.exp(B**2 / (4 * a)) * mean
    return substitute(differentiated(formula, B, shape.whole_power), {B: rates.get(sp.S.One, sp.S.Zero)})
