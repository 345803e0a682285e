"""Models, data and a plain SciPy oracle for the tests of inference."""

from itertools import pairwise

import numpy as np
from scipy import integrate, optimize

from intrinsic_sym import Model, integers

REAL, POSITIVE, UNIT = ("-oo", "oo"), (0, "oo"), (0, 1)

bernoulli = Model("p^x * (1-p)^(1-x)", {"x": integers(0, 1)}, {"p": UNIT})
poisson = Model("t^x * exp(-t) / factorial(x)", {"x": integers(0, "oo")}, {"t": POSITIVE})
exponential = Model("t * exp(-t*x)", {"x": POSITIVE}, {"t": POSITIVE})
uniform = Model("1/t", {"x": (0, "t")}, {"t": POSITIVE})
cauchy = Model("1 / (pi*(1 + (x-t)^2))", {"x": REAL}, {"t": REAL})
normal = Model("exp(-(x-mu)^2/(2*s^2)) / (s*sqrt(2*pi))", {"x": REAL}, {"mu": REAL, "s": POSITIVE})
gamma = Model("b^a * x^(a-1) * exp(-b*x) / gamma(a)", {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE})
weibull = Model("a/b * (x/b)^(a-1) * exp(-(x/b)^a)", {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE})
poisson_ratio = Model(
    "exp(-phi*mu - mu) * (phi*mu)^x * mu^y / (factorial(x)*factorial(y))",
    {"x": integers(0, "oo"), "y": integers(0, "oo")},
    {"phi": POSITIVE, "mu": POSITIVE},
)

DARWIN = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]  # Darwin (1876), maize
AIRCONDIT = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]  # Proschan (1963), hours to failure


def quad(f, edges):
    return sum(
        integrate.quad(f, lo, hi, epsabs=1e-14, epsrel=1e-11, limit=200)[0] for lo, hi in pairwise(edges)
    )


def line_loss(density, kl, n, edges):
    """The expected loss as a function of the action, from an unnormalised density and a divergence."""
    mass = quad(density, edges)

    def loss(a):
        return n * quad(lambda t: density(t) * min(kl(t, a), kl(a, t)), sorted({*edges, a})) / mass

    return loss


def argmin(loss, lo, hi):
    return optimize.minimize_scalar(loss, bounds=(lo, hi), method="bounded", options={"xatol": 1e-9}).x


def grid(log_density, first, second):
    """An even grid with its normalised weights, which is very accurate for a smooth integrand."""
    u, v = np.meshgrid(first, second, indexing="ij")
    logs = log_density(u, v)
    weights = np.exp(logs - logs.max())
    kept = weights > 1e-18
    return u[kept], v[kept], weights[kept] / weights.sum()
