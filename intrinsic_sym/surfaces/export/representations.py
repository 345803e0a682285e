"""Special functions as integrals, for the languages that lack them.

Outside the range in which one holds, its integral diverges: the exported function then gives no number.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import sympy as sp

from ...algebra.domain import Domain


def _lerch(t: sp.Dummy, z: sp.Expr, s: sp.Expr, a: sp.Expr) -> sp.Expr:
    return sp.Integral(t ** (s - 1) * sp.exp(-a * t) / (1 - z * sp.exp(-t)), (t, 0, sp.oo)) / sp.gamma(s)


def _bessel_k(t: sp.Dummy, order: sp.Expr, z: sp.Expr) -> sp.Expr:
    return sp.Integral(sp.exp(order * t - z * sp.cosh(t)), (t, -sp.oo, sp.oo)) / 2


def _upper_gamma(t: sp.Dummy, a: sp.Expr, z: sp.Expr) -> sp.Expr:
    return sp.Integral((z + t) ** (a - 1) * sp.exp(-z - t), (t, 0, sp.oo))


def _exponential_integral(t: sp.Dummy, z: sp.Expr) -> sp.Expr:
    series = sp.EulerGamma + sp.log(z) + sp.Integral((sp.exp(z * t) - 1) / t, (t, 0, 1))
    return sp.Piecewise((series, z > 0), (-_upper_gamma(t, sp.S.Zero, -z), True))


def _cosine_integral(t: sp.Dummy, z: sp.Expr) -> sp.Expr:
    return sp.EulerGamma + sp.log(z) - 2 * sp.Integral(sp.sin(z * t / 2) ** 2 / t, (t, 0, 1))


def _incomplete_beta(t: sp.Dummy, a: sp.Expr, b: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    return sp.Integral(t ** (a - 1) * (1 - t) ** (b - 1), (t, lo, hi))


_INTEGRALS: dict[Any, Callable[..., sp.Expr]] = {
    sp.lerchphi: _lerch,
    sp.polylog: lambda t, s, z: z * _lerch(t, z, s, sp.S.One),
    sp.zeta: lambda t, s, a=sp.S.One: _lerch(t, sp.S.One, s, a),
    sp.polygamma: lambda t, n, z: (-1) ** (n + 1) * sp.gamma(n + 1) * _lerch(t, sp.S.One, n + 1, z),
    sp.besselk: _bessel_k,
    sp.uppergamma: _upper_gamma,
    sp.lowergamma: lambda t, a, z: z**a * sp.Integral(t ** (a - 1) * sp.exp(-z * t), (t, 0, 1)),
    sp.expint: lambda t, n, z: sp.Integral(sp.exp(-z * (1 + t)) / (1 + t) ** n, (t, 0, sp.oo)),
    sp.Ei: _exponential_integral,
    sp.Si: lambda t, z: sp.Integral(sp.sin(z * t) / t, (t, 0, 1)),
    sp.Ci: _cosine_integral,
    sp.betainc: _incomplete_beta,
    sp.betainc_regularized: lambda t, a, b, *ends: _incomplete_beta(t, a, b, *ends) / sp.beta(a, b),
}


def _hypergeometric(t: sp.Dummy, function: sp.hyper, domain: Domain) -> sp.Expr | None:
    """Euler's integral, which takes away one upper order b and one lower order c, with c > b > 0."""
    upper, lower, z = [*function.ap], [*function.bq], function.argument
    if not lower:
        return None if len(upper) > 1 else (1 - z) ** -upper[0] if upper else sp.exp(z)
    if not upper:
        term = z**t / sp.Mul(*(sp.RisingFactorial(c, t) for c in (*lower, 1)))
        return sp.Sum(term, (t, 0, sp.oo))
    b, c = max(
        product(upper, lower), key=lambda p: domain.is_positive(p[0]) + domain.is_positive(p[1] - p[0])
    )
    upper.remove(b)
    lower.remove(c)
    rest = sp.hyper(upper, lower, z * t)
    rest = rest if lower else _hypergeometric(t, rest, domain)
    if rest is None:
        return None
    return sp.Integral(t ** (b - 1) * (1 - t) ** (c - b - 1) * rest, (t, 0, 1)) / sp.beta(b, c - b)


def as_integral(expr: sp.Expr, domain: Domain) -> sp.Expr | None:
    """A special function, or a derivative of one, through an integral; None if none is known."""
    t = sp.Dummy("t")
    if isinstance(expr, sp.Subs):
        found = as_integral(expr.expr, domain)
        return None if found is None else found.xreplace(dict(zip(expr.variables, expr.point, strict=True)))
    if isinstance(expr, sp.Derivative):
        found = as_integral(expr.expr, domain)
        return None if found is None else found.diff(*expr.variables, simplify=False)
    if isinstance(expr, sp.hyper):
        return _hypergeometric(t, expr, domain)
    return _INTEGRALS[type(expr)](t, *expr.args) if type(expr) in _INTEGRALS else None
