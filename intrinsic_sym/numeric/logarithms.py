"""Logarithms of special functions, with expansions for the places where SciPy's own overflow or cancel."""

from functools import cache

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special as sc

from .tape import Array

_DEBYE_FROM = 100  # from this hypot(order, z) on, the terms below give full precision
_DEBYE_TERMS = 9


def rising(z: Array, gap: Array) -> Array:
    """log|gamma(z + gap)/gamma(z)|, by Stirling's series where the two logarithms would cancel."""
    top = z + gap
    series = gap * (np.log(z) - 1) + (top - 0.5) * np.log1p(gap / z) + (1 / top - 1 / z) / 12
    series -= (1 / (top * top * top) - 1 / (z * z * z)) / 360
    return np.where(np.minimum(z, top) > 500, series, sc.gammaln(top) - sc.gammaln(z))


def rising_floor(z: Array, gap: Array) -> Array:
    small = np.minimum(abs(z), 500) + abs(gap) + 2
    return small * np.log(small)


@cache
def _debye_polynomials() -> list[Polynomial]:
    """Debye's u_k(p) / p**k, highest first."""
    p, terms = Polynomial([0, 1]), [Polynomial([1])]
    for _ in range(_DEBYE_TERMS - 1):
        terms.append(p**2 * (1 - p**2) * terms[-1].deriv() / 2 + ((1 - 5 * p**2) * terms[-1]).integ() / 8)
    return [Polynomial(term.coef[k:]) for k, term in enumerate(terms)][::-1]


def _debye(order: Array, z: Array, side: int) -> Array:
    """log I (side 1) or log(K / pi) (side -1), where either the order or z is large."""
    radius, series = np.hypot(order, z), 0
    for polynomial in _debye_polynomials():
        series = polynomial(order / radius) + side * series / radius
    exponent = radius - order * (np.log(order + radius) - np.log(z))
    exponent = np.where(order < z, radius - order * np.arcsinh(order / z), exponent)
    return side * exponent - np.log(2 * np.pi * radius) / 2 + np.log(series)


def bessel_i(order: Array, z: Array) -> Array:
    far = (np.hypot(order, z) > _DEBYE_FROM) & ((order >= 0) | (z > _DEBYE_FROM - 2 * order)) & (z > 0)
    small = order * (np.log(z) - np.log(2)) - sc.gammaln(order + 1)
    near = np.where((z < 1e-9) & (order > 0), small, np.log(abs(sc.ive(order, z))) + abs(z))
    return np.where(far, _debye(abs(order), z, 1), near) if far.any() else near


def bessel_k(order: Array, z: Array) -> Array:
    order = abs(order)
    far = np.hypot(order, z) > _DEBYE_FROM
    small = sc.gammaln(order) - np.log(2) - order * (np.log(z) - np.log(2))
    near = np.where((z < 1e-17) & (order > 0.5), small, np.log(sc.kve(order, z)) - z)
    return np.where(far, _debye(order, z, -1) + np.log(np.pi), near) if far.any() else near


def upper_gamma(order: Array, z: Array) -> Array:
    large = (order - 1) * np.log(z) - z + np.log1p((order - 1) / z)
    usual = np.log(np.where(order == 0, sc.exp1(z), sc.gammaincc(order, z)))
    return np.where(z > 1e8 * (1 + abs(order)), large, usual + np.where(order == 0, 0, sc.gammaln(order)))


def lower_gamma(order: Array, z: Array) -> Array:
    small = order * np.log(z) - np.log(order)
    return np.where(z < 1e-17, small, np.log(sc.gammainc(order, z)) + sc.gammaln(order))


def erfc(z: Array) -> Array:
    return np.where(abs(z) < 0.5, np.log1p(-sc.erf(z)), sc.log_ndtr(-np.sqrt(2) * z) + np.log(2))
