"""Integrals and sums left in a result, against their known values."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy import special, stats
from sympy import Abs, Integral, Sum, binomial, exp, factorial, gamma, log, loggamma, oo, pi, sqrt

import intrinsic_sym as isym
from intrinsic_sym.numeric.compile import compile_fast

a, b, n, x, y = sp.symbols("a b n x y")
NORMAL = exp(-((x - a) ** 2) / 2) / sqrt(2 * pi)
POISSON = exp(-a) * a**x / factorial(x)
YULE_SIMON = a * gamma(x) * gamma(a + 1) / gamma(a + x + 1)

CASES = {
    "far peak": (Integral(x * NORMAL, (x, -oo, oo)), 8e5, 8e5),
    "far peak with no landmark": (Integral(NORMAL.expand(), (x, -oo, oo)), 800, 1),
    "two far peaks": (Integral(NORMAL + 2 * NORMAL.subs(a, 0), (x, -oo, oo)), 1e6, 3),
    "narrow peak": (Integral(exp(-(((x - 0.3) / a) ** 2)) / a, (x, 0, 1)), 1e-6, mp.sqrt(mp.pi)),
    "huge shape": (Integral(log(x) * x ** (a - 1) * exp(-x) / gamma(a), (x, 0, oo)), 1e7, mp.digamma(1e7)),
    "kink": (Integral(Abs(x - 1) * NORMAL, (x, -oo, oo)), 0, 2 * mp.npdf(1) + mp.erf(1 / mp.sqrt(2))),
    "both ends singular": (Integral((x * (1 - x)) ** (a - 1), (x, 0, 1)), 0.001, mp.beta(0.001, 0.001)),
    "singular logarithm": (
        Integral(log(1 / x) ** (a - 1) / (1 + x), (x, 0, 1)), 1 / 80, mp.gamma(1 / 80) * mp.altzeta(1 / 80),
    ),
    "singular 1 - exp": (Integral((1 - exp(-x)) ** (a - 1) * exp(-x), (x, 0, oo)), 0.002, 500),
    "singular 1 - power": (Integral((1 - x**3) ** (a - 1) * x**2, (x, 0, 1)), 0.002, 500 / 3),
    "heavy tail": (Integral((1 + x) ** (-a - 1), (x, 0, oo)), 0.001, 1000),
    "tiny value": (Integral(a * exp(-x) * x**5, (x, 0, oo)), 1e-200, 120e-200),
    "cancelling": (Integral(exp(-x) * (1 + a * x), (x, 0, oo)) - 1, 1e-12, 1e-12),
    "backwards": (Integral(x**2, (x, a, 0)), 3, -9),
    "divergent at an end": (Integral(x**-a, (x, 0, 1)), 1, np.inf),
    "divergent far out": (Integral(-(x**2) / (1 + x**2) ** a, (x, -oo, oo)), 1.25, -np.inf),
    "far count": (Sum(x * POISSON, (x, 0, oo)), 1e6, 1e6),
    "slow series": (Sum(x**-a, (x, 1, oo)), 1.01, mp.zeta(1.01)),
    "slow series of gamma ratios": (Sum(YULE_SIMON, (x, 1, oo)), 0.03, 1),
    "slow series of log gammas": (
        Sum((loggamma(x + 1) - loggamma(x)) * x**-a, (x, 1, oo)), 1.05, -mp.zeta(1.05, 1, 1),
    ),
    "alternating series": (Sum((-a) ** x / factorial(x), (x, 0, oo)), 2, mp.exp(-2)),
    "all integers": (Sum(a ** Abs(x), (x, -oo, oo)), 0.5, 3),
    "long finite sum": (Sum(x * binomial(a, x) / 2**a, (x, 0, a)), 1e5, 5e4),
    "divergent series": (Sum(x**-a, (x, 1, oo)), 1, np.inf),
    "nested integrals": (Integral(exp(-a * y) * x, (x, 0, y), (y, 0, oo)), 2, 1 / 8),
    "nested sums": (Sum(x * y, (x, 0, y), (y, 0, a)), 3, 25),
    "a sum in an integral": (Integral(exp(-a) * Sum(x * POISSON, (x, 0, oo)), (a, 0, oo)), 0, 1),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_known_values(case):
    expr, at, wanted = CASES[case]
    assert isym.lambdify([a], expr)(at) == pytest.approx(float(wanted), rel=1e-9, abs=0)


def test_an_array_of_integrals():
    shapes = np.geomspace(0.01, 1000, 30)
    mean_log = Integral(log(x) * x ** (a - 1) * exp(-x) / gamma(a), (x, 0, oo))
    wanted = [float(mp.digamma(shape)) for shape in shapes]
    np.testing.assert_allclose(isym.lambdify([a], mean_log)(shapes), wanted, rtol=1e-9)
    np.testing.assert_allclose(compile_fast([a], [mean_log])(shapes)[0], wanted, rtol=1e-8)


def test_many_digits():
    integral = isym.lambdify([a], Integral(x ** (a - 1) * exp(-x), (x, 0, oo)), digits=30)(0.25)
    series = isym.lambdify([a], Sum(x**-a, (x, 1, oo)), digits=30)(1.5)
    with mp.workdps(40):
        assert abs(integral / mp.gamma(0.25) - 1) < 1e-29
        assert abs(series / mp.zeta(1.5) - 1) < 1e-29


@pytest.mark.parametrize("digits", [None, 20])
def test_a_term_of_weight_zero_adds_nothing_even_at_a_pole(digits):
    """The part of a hypergeometric divergence that depends on the second model."""
    weight = binomial(a, x) * binomial(10 - a, 5 - x) / 252
    f = isym.lambdify([a, b], Sum(weight * loggamma(b - x + 1), (x, 0, 5)), digits)
    wanted = sum(stats.hypergeom.pmf(k, 10, 2, 5) * float(mp.loggamma(4 - k)) for k in range(3))
    assert float(f(2, 3)) == pytest.approx(wanted, rel=1e-9)
    assert f(4, 2) == np.inf


def test_a_hypergeometric_divergence_at_every_pair():
    model = isym.Model(
        "binomial(K, x) * binomial(5 - K, n - x) / binomial(5, n)",
        support={"x": isym.integers(0, "n")},
        params={"K": isym.integers(0, 5)},
        known={"n": isym.integers(0, 5)},
    )
    draws, first, second, count = np.ogrid[:6, :6, :6, :6]
    p, q = (stats.hypergeom.pmf(count, 5, marked, draws) for marked in (first, second))
    found = isym.lambdify("n K L", isym.kl_divergence(model, model(K="L")))(draws, first, second)
    np.testing.assert_allclose(found[..., 0], special.rel_entr(p, q).sum(axis=-1), rtol=1e-9)


def test_an_integral_that_does_not_settle_is_refused():
    with pytest.raises(isym.AccuracyError, match="does not settle"):
        isym.lambdify([a], Integral(sp.sin(a * x) ** 2 / sqrt(Abs(sp.cos(x))), (x, 0, 2)))(1)


def test_an_unsettled_float_is_not_taken_for_an_infinite_one():
    """Far out the two terms cancel, and then overflow."""
    root = sqrt(sp.polygamma(1, a / (x + 1)) + sp.polygamma(1, a * x / (x + 1)))
    integrand = root / (x + 1) ** 2 - 1 / (a * x)
    with mp.workdps(25):
        wanted = mp.quad(sp.lambdify(x, integrand.subs(a, 1), "mpmath"), [1, 10, mp.inf])
    assert isym.lambdify([a], exp(Integral(integrand, (x, 1, oo))))(1) == pytest.approx(
        float(mp.exp(wanted)), rel=1e-9
    )


def logistic_kl(gap):
    def log_density(t):
        return -t - 2 * mp.log1p(mp.exp(-t))

    return mp.quad(
        lambda t: mp.exp(log_density(t)) * (log_density(t) - log_density(t * (1 + gap)) - mp.log1p(gap)),
        [-mp.inf, 0, mp.inf],
    )


@pytest.mark.parametrize("gap", [0, 2.0**-52, 2.0**-30, 2.0**-10, 1])
def test_a_derived_divergence_near_equal_parameters(gap):
    model = isym.Model("r*exp(-r*x)/(1 + exp(-r*x))^2", {"x": (-oo, oo)}, {"r": (0, oo)})
    found = isym.lambdify("r s", isym.kl_divergence(model, model(r="s")))(1, 1 + gap)
    with mp.workdps(55):
        assert found == pytest.approx(float(logistic_kl(mp.mpf(gap))), rel=1e-9, abs=0)
