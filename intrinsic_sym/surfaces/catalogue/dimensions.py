"""Families that are declared at a given dimension."""

from numbers import Integral

import sympy as sp

from ...algebra.ranges import integers
from ...algebra.rational import determinant, factor, inverse
from ...errors import ModelError
from ...model.declaration import Model

REAL, POSITIVE = (-sp.oo, sp.oo), (0, sp.oo)
MAX_DIMENSION = 20
MAX_COVARIANCE = 5  # the inverse of a symbolic covariance matrix grows factorially


def normal_means(k: int) -> Model:
    """k independent normals with means mu_i and variance 1."""
    _require(k, least=1)
    x, mu = _numbered("x", k), _numbered("mu", k)
    squares = sum((x_i - mu_i) ** 2 for x_i, mu_i in zip(x, mu, strict=True))
    density = sp.exp(-squares / 2) / sp.sqrt(2 * sp.pi) ** k
    return Model(density, dict.fromkeys(x, REAL), dict.fromkeys(mu, REAL))


def multivariate_normal(k: int) -> Model:
    """k variables with means mu_i and covariances sigma_ij."""
    _require(k, least=1, most=MAX_COVARIANCE)
    x, mu = _numbered("x", k), _numbered("mu", k)
    sigma = sp.Matrix(k, k, lambda i, j: sp.Symbol(f"sigma_{min(i, j) + 1}{max(i, j) + 1}"))
    params = dict.fromkeys(mu, REAL)
    for j in range(k):
        # The matrix is positive definite when each variance exceeds what the earlier variables explain.
        explained = (sigma[j, :j] * inverse(sigma[:j, :j]) * sigma[:j, j])[0] if j else sp.S.Zero
        params |= dict.fromkeys(sigma[:j, j], REAL) | {sigma[j, j]: (factor(explained), sp.oo)}
    gap, volume = sp.Matrix(x) - sp.Matrix(mu), determinant(sigma)
    adjugate = (inverse(sigma) * volume).applyfunc(factor)
    squares = sum(adjugate[i, j] * gap[i] * gap[j] for i in range(k) for j in range(k))
    density = sp.exp(-squares / (2 * volume)) / (sp.sqrt(2 * sp.pi) ** k * sp.sqrt(volume))
    return Model(density, dict.fromkeys(x, REAL), params)


def multinomial(k: int) -> Model:
    """m trials in k cells with probabilities theta_i; the last cell takes what is left."""
    _require(k, least=2)
    x, theta, m = _numbered("x", k - 1), _numbered("theta", k - 1), sp.Symbol("m")
    cells = zip([*x, m - sum(x)], [*theta, 1 - sum(theta)], strict=True)
    density = sp.factorial(m) * sp.prod(chance**count / sp.factorial(count) for count, chance in cells)
    support = {count: integers(*ends) for count, ends in _simplex(x, m).items()}
    return Model(density, support, _simplex(theta, 1), {m: integers(1, sp.oo)})


def dirichlet(k: int) -> Model:
    """k proportions with shapes alpha_i; the last proportion is what is left."""
    _require(k, least=2)
    x, alpha = _numbered("x", k - 1), _numbered("alpha", k)
    shares = zip([*x, 1 - sum(x)], alpha, strict=True)
    density = sp.gamma(sum(alpha)) * sp.prod(share ** (a - 1) / sp.gamma(a) for share, a in shares)
    return Model(density, _simplex(x, 1), dict.fromkeys(alpha, POSITIVE))


def _require(k: int, least: int, most: int = MAX_DIMENSION) -> None:
    if not isinstance(k, Integral) or not least <= k <= most:
        raise ModelError(f"The dimension is {k!r}. Give a whole number from {least} to {most}.")


def _numbered(stem: str, count: int) -> list[sp.Symbol]:
    return [sp.Symbol(f"{stem}_{i + 1}") for i in range(count)]


def _simplex(parts: list[sp.Symbol], total: sp.Expr) -> dict[sp.Symbol, tuple]:
    return {part: (0, total - sum(parts[:i])) for i, part in enumerate(parts)}


BY_DIMENSION = {make.__name__: make for make in (normal_means, multivariate_normal, multinomial, dirichlet)}
