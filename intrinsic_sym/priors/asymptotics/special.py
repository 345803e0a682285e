"""Special functions at the points where they have no Taylor series, as expressions in their argument."""

import sympy as sp

from ...algebra.powers import as_gammas


class Rest(sp.Function):
    """A remainder of the order of its argument."""


def in_simpler_functions(expr: sp.Expr) -> sp.Expr | None:
    match expr.func, expr.args:
        case ((sp.sinh | sp.cosh | sp.tanh | sp.coth | sp.sech | sp.csch), _):
            return expr.rewrite(sp.exp, deep=False)
        case ((sp.asinh | sp.acosh | sp.atanh), _):
            return expr.rewrite(sp.log, deep=False)
        case sp.tan, (z,):
            return sp.sin(z) / sp.cos(z)
        case sp.expint, (order, z):
            return z ** (order - 1) * sp.uppergamma(1 - order, z, evaluate=False)
        case sp.harmonic, (z,):
            return sp.polygamma(0, z + 1) + sp.EulerGamma
    return as_gammas(expr)


def at_infinity(expr: sp.Expr, depth: int) -> sp.Expr | None:
    """As the last argument tends to +oo."""
    z, ks = expr.args[-1], range(depth)
    rest = Rest(z**-depth)
    match expr.func, expr.args[:-1]:
        case sp.gamma, ():
            return sp.exp(sp.loggamma(z, evaluate=False), evaluate=False)
        case sp.loggamma, ():
            tail = sum(sp.bernoulli(k + 1) / (k * (k + 1) * z**k) for k in ks[1::2])
            return (z - sp.S.Half) * sp.log(z) - z + sp.log(2 * sp.pi) / 2 + tail + rest
        case sp.polygamma, (sp.S.Zero,):
            return sp.log(z) - 1 / (2 * z) - sum(sp.bernoulli(k) / (k * z**k) for k in ks[2::2]) + rest
        case sp.polygamma, (m,) if m.is_Integer:
            tail = sum(sp.bernoulli(k) * sp.factorial(k + m - 1) / (sp.factorial(k) * z**k) for k in ks[::2])
            return (-1) ** (m + 1) * z**-m * (tail + sp.factorial(m) / (2 * z) + rest)
        case sp.besseli, (order,):
            return sp.exp(z) / sp.sqrt(2 * sp.pi * z) * (_hankel(order, -z, depth) + rest)
        case sp.besselk, (order,):
            return sp.exp(-z) * sp.sqrt(sp.pi / (2 * z)) * (_hankel(order, z, depth) + rest)
        case sp.uppergamma, (a,):
            return _upper_gamma(a, z, depth)
        case sp.lowergamma, (a,):
            return sp.gamma(a) - _upper_gamma(a, z, depth)
        case sp.erfc, ():
            return _upper_gamma(sp.S.Half, z**2, depth) / sp.sqrt(sp.pi)
        case sp.erf, ():
            return 1 - sp.erfc(z)
        case sp.Ei, ():
            return sp.exp(z) / z * (sum(sp.factorial(k) / z**k for k in ks) + rest)
        case sp.atan, ():
            return sp.pi / 2 - sp.atan(1 / z)
        case sp.zeta, ():
            return sum(sp.S(k + 1) ** -z for k in ks) + Rest(sp.S(depth + 1) ** -z)
    return None


def at_minus_infinity(expr: sp.Expr, depth: int) -> sp.Expr | None:
    z = expr.args[-1]
    match expr.func:
        case sp.erf | sp.atan:
            return -expr.func(-z, evaluate=False)
        case sp.erfc:
            return 2 - sp.erfc(-z, evaluate=False)
        case sp.Ei:
            return -_upper_gamma(sp.S.Zero, -z, depth)
    return None


def at_pole(expr: sp.Expr, limit: sp.Expr, depth: int) -> sp.Expr | None:
    """As the last argument tends to a finite limit, where the function is not analytic there."""
    z, ks = expr.args[-1], range(depth)
    rest = Rest(z**depth)
    match limit, expr.func, expr.args[:-1]:
        case 0, sp.gamma, ():
            return sp.gamma(z + 1) / z
        case 0, sp.loggamma, ():
            return sp.loggamma(z + 1) - sp.log(z)
        case 0, sp.polygamma, (m,):
            return sp.polygamma(m, z + 1) - (-1) ** m * sp.factorial(m) / z ** (m + 1)
        case 0, sp.besseli, (order,):
            tail = sum((z / 2) ** (2 * k) / (sp.factorial(k) * sp.gamma(order + k + 1)) for k in ks)
            return (z / 2) ** order * (tail + rest)
        case 0, sp.besselk, (sp.S.Zero,):
            return -sp.log(z / 2) - sp.EulerGamma + Rest(z)
        case 0, sp.besselk, (order,):
            return sp.gamma(abs(order)) / 2 * (2 / z) ** abs(order) * (1 + Rest(z) + Rest(z ** abs(order)))
        case 0, sp.lowergamma, (a,):
            return z**a * (sum((-z) ** k / (sp.factorial(k) * (a + k)) for k in ks) + rest)
        case 0, sp.uppergamma, (sp.S.Zero,):
            return -sp.Ei(-z, evaluate=False)
        case 0, sp.uppergamma, (a,):
            return sp.gamma(a) - sp.lowergamma(a, z, evaluate=False)
        case 0, sp.Ei, ():
            return sp.EulerGamma + sp.log(z**2) / 2 + sum(z**k / (k * sp.factorial(k)) for k in ks[1:]) + rest
        case 0, sp.polylog, (order,):
            return sum(z**k / sp.S(k) ** order for k in ks[1:]) + rest
        case 1, sp.zeta, ():
            return 1 / (z - 1) + sp.EulerGamma + Rest(z - 1)
    return None


def _hankel(order: sp.Expr, z: sp.Expr, depth: int) -> sp.Expr:
    terms = [sp.S.One]
    for k in range(1, depth):
        terms.append(terms[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * z))
    return sp.Add(*terms)


def _upper_gamma(a: sp.Expr, z: sp.Expr, depth: int) -> sp.Expr:
    return z ** (a - 1) * sp.exp(-z) * (sum(sp.ff(a - 1, k) / z**k for k in range(depth)) + Rest(z**-depth))
