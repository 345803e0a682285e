"""Joint estimates, nuisance parameters and constraint nulls."""

import math

import numpy as np
import pytest
from inference_models import (
    AIRCONDIT,
    DARWIN,
    POSITIVE,
    REAL,
    UNIT,
    gamma,
    grid,
    normal,
    poisson_ratio,
    quad,
    weibull,
)
from scipy import optimize, special, stats

from intrinsic_sym import Model, Summary, integers, models, posterior, sample

shifted = Model("r * exp(-r*(x-m))", {"x": ("m", "oo")}, {"m": REAL, "r": POSITIVE})
X = np.array(DARWIN, float)
STUDENT = stats.t(14, X.mean(), stats.sem(X))


def normal_grid(size=241):
    def log_density(mu, log_s):
        return stats.norm.logpdf(X[:, None, None], mu, np.exp(log_s)).sum(axis=0)

    mu, log_s, weights = grid(log_density, np.linspace(-100, 140, size), np.linspace(2.6, 5.4, size))
    return mu, np.exp(log_s), weights


def normal_kl(mu, s, mu0, s0):
    return np.log(s0 / s) + (s**2 + (mu - mu0) ** 2) / (2 * s0**2) - 0.5


@pytest.mark.parametrize(
    ("model", "data", "prior", "values", "loss"),
    [  # from high-precision quadrature of the definitions
        (normal, DARWIN, None, [20.933333333333184, 39.75159823247296], 0.9069160570382624),
        (gamma, AIRCONDIT, None, [0.6029484749833637, 0.005233824298238939], 0.8960290365734903),
        (
            shifted,
            [3.4, 2.9, 5.1, 3.0, 4.2],
            "1/r",
            [2.741206781822224, 0.8251552274752546],
            1.320638063907608,
        ),
    ],
)
def test_six_digits(model, data, prior, values, loss):
    estimate = posterior(model, data, prior).estimate()
    assert [*estimate.values(), estimate.expected_loss] == pytest.approx([*values, loss], rel=1e-6)


def test_errors_bound_the_distance_from_a_root_found_on_a_grid():
    """Cauchy's divergence is symmetric and smooth, so the trapezoid rule gives twelve digits."""

    def log_density(t, log_b):
        return np.log(np.cosh(t)) + stats.cauchy.logpdf(
            X[:, None, None], 25 + 7 * np.sinh(t), np.exp(log_b)
        ).sum(axis=0)

    t, log_b, weights = grid(log_density, np.linspace(-4.5, 4.5, 500), np.linspace(-1.5, 7, 300))
    a, b = 25 + 7 * np.sinh(t), np.exp(log_b)

    def slope(action):
        squared = (b + action[1]) ** 2 + (a - action[0]) ** 2
        return weights @ ((action[0] - a) / squared), weights @ (2 * (b + action[1]) / squared) - 1 / action[
            1
        ]

    wanted = optimize.root(slope, [25, 18], tol=1e-12).x
    model = Model("b / (pi*(b^2 + (x-a)^2))", {"x": REAL}, {"a": REAL, "b": POSITIVE})
    estimate = posterior(model, DARWIN).estimate()
    for name, value in zip("ab", wanted, strict=True):
        assert abs(estimate[name] - value) <= estimate.errors[name] < 1e-6 * value


def test_region_for_a_normal_mean_is_students_interval():
    region = posterior(normal, DARWIN).region(0.95, "mu")
    assert abs(np.subtract(region.intervals, [STUDENT.interval(0.95)])).max() <= region.error < 1e-4


def test_nuisance_far_from_zero():
    region = posterior(normal, X + 1e9).region(0.95, "mu")
    assert np.ravel(region.intervals) - 1e9 == pytest.approx(STUDENT.interval(0.95), abs=1e-4)


def test_poisson_ratio_agrees_with_the_r_package_brr():
    post = posterior(poisson_ratio, [[5, 10]])
    assert post.estimate("phi")["phi"] == pytest.approx(0.510407, rel=1e-5)
    assert post.region(0.95, "phi").intervals == [pytest.approx((0.145438, 1.313381), rel=1e-5)]
    one_sided = posterior(poisson_ratio, [[10, 20]]).test(phi=(1, "oo"))
    assert one_sided.expected_loss == pytest.approx(2.093822020169259, rel=1e-6)


def test_interval_null_with_a_nuisance():
    mu, s, weights = normal_grid()
    wanted = 15 / 2 * weights @ np.log1p(np.maximum(abs(mu) - 5, 0) ** 2 / s**2)
    assert posterior(normal, DARWIN).test(mu=(-5, 5)).expected_loss == pytest.approx(wanted, rel=1e-4)


def test_constraint_null_is_minimised_in_each_direction():
    mu, s, weights = (part[:, None] for part in normal_grid(101))
    along = np.geomspace(3, 400, 1500)
    nearest = np.minimum(normal_kl(mu, s, along, along), normal_kl(along, along, mu, s)).min(axis=1)
    post = posterior(normal, DARWIN)
    for null in ({"mu": "s"}, {"s": "mu"}):
        assert post.test(**null).expected_loss == pytest.approx(15 * nearest @ weights[:, 0], rel=5e-4)


def test_nuisance_minimised_numerically():
    def log_density(log_a, log_b):
        return stats.weibull_min.logpdf(
            np.array(AIRCONDIT)[:, None, None], np.exp(log_a), scale=np.exp(log_b)
        ).sum(axis=0)

    def kl(a, b, a0, b0):
        power = np.exp(np.minimum(a0 * np.log(b / b0) + special.gammaln(1 + a0 / a), 50))
        return np.log(a / a0) - a0 * np.log(b / b0) - np.euler_gamma * (1 - a0 / a) + power - 1

    log_a, log_b, weights = grid(log_density, np.linspace(-2.2, 0.9, 70), np.linspace(0, 9, 90))
    a, b, a0 = np.exp(log_a)[:, None], np.exp(log_b)[:, None], np.geomspace(0.05, 4, 700)
    wanted = 12 * weights @ np.minimum(kl(a, b, a0, 40), kl(a0, 40, a, b)).min(axis=1)
    assert posterior(weibull, AIRCONDIT).expected_loss(b=40) == pytest.approx(wanted, rel=3e-4)


def test_divergence_that_is_an_integral():
    data = sample(models.logistic(mu=0.4, s=2), 25, seed=3)

    def log_density(mu, log_s):
        return stats.logistic.logpdf(data[:, None, None], mu, np.exp(log_s)).sum(axis=0)

    mu, log_s, weights = grid(log_density, np.linspace(-6, 6, 121), np.linspace(-0.4, 2.2, 121))
    z = np.linspace(-30, 30, 201)

    def kl(mu, s, mu0, s0):
        return (stats.logistic.logpdf(mu + s * z, mu, s) - stats.logistic.logpdf(mu + s * z, mu0, s0)) @ (
            0.3 * stats.logistic.pdf(z)
        )

    point = mu[:, None], np.exp(log_s)[:, None]
    wanted = 25 * weights @ np.minimum(kl(*point, 1, 2), kl(1, 2, *point))
    test = posterior(models.logistic, data).test(mu=1, s=2)
    assert test.expected_loss == pytest.approx(wanted, rel=1e-4)
    assert test.error < 1e-5


def test_region_for_two_parameters():
    region = posterior(normal, DARWIN).region(0.9)
    mu, s, weights = normal_grid(81)

    def loss(mu0, s0):
        return 15 * np.minimum(normal_kl(mu, s, mu0, s0), normal_kl(mu0, s0, mu, s)) @ weights

    (curve,) = region.contour
    assert [loss(*action) for action in curve[::20]] == pytest.approx(
        [region.threshold] * len(curve[::20]), rel=0.01
    )
    # The marginal of s is known, and given s the region is an interval of mu that the contour gives.
    right = curve[curve[:, 0] > X.mean()]
    s0, half = right[np.argsort(right[:, 1])].T[::-1]
    heights = (2 * stats.norm.cdf((half - X.mean()) * 15**0.5 / s0) - 1) * stats.chi2.pdf(
        15 * X.var() / s0**2, 14
    )
    assert abs(np.trapezoid(heights * 30 * X.var() / s0**3, s0) - 0.9) < region.error
    centre = np.array([21, 39])
    for factor, inside in ((0.98, True), (1.02, False)):
        points = centre + factor * (curve[::40] - centre)
        assert (region.contains(mu=points[:, 0], s=points[:, 1]) == inside).all()
    assert region.contains(mu=21, s=-1) is False


def test_contour_stays_in_the_support():
    region = posterior(shifted, [3.4, 2.9, 5.1, 3.0, 4.2]).region(0.9)
    assert np.vstack(region.contour)[:, 0].max() == pytest.approx(2.9, abs=1e-3)
    assert not region.contains(m=2.91, r=0.8)


def test_moving_end_with_a_nuisance():
    """The gap below the least observation, over the summed excess, has a Lomax posterior."""
    data = np.array([3.4, 2.9, 5.1, 3.0, 4.2])
    ((lo, hi),) = posterior(shifted, data).region(0.95, "m").intervals
    assert (lo, hi) == pytest.approx((2.9 - stats.lomax(4).ppf(0.95) * (data - 2.9).sum() / 5, 2.9), rel=1e-6)


def test_a_prior_with_a_pole_at_one():
    model = Model(
        "p^x*(1-p)^(1-x) * q^y*(1-q)^(1-y)",
        {"x": integers(0, 1), "y": integers(0, 1)},
        {"p": UNIT, "q": UNIT},
    )
    post = posterior(model, [[1, 1], [0, 1], [1, 1]])
    assert post.quantile(0.3, "p") == pytest.approx(stats.beta(2.5, 1.5).ppf(0.3), rel=1e-6)
    assert post.quantile(0.3, "q") == pytest.approx(stats.beta(3.5, 0.5).ppf(0.3), rel=1e-6)


def test_three_observations_leave_a_weibull_posterior_proper():
    data = np.array([1.0, 3.0, 2.0])

    def density(a):  # the scale integrates out
        return a * np.exp(a * np.log(data).sum() - 3 * special.logsumexp(a * np.log(data)))

    wanted = quad(density, [0, 2]) / quad(density, [0, 2, 100])
    assert posterior(weibull, data).cdf(a=2) == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("k", [3, 10])
def test_quasi_monte_carlo_errors_bound_the_distance_from_closed_forms(k):
    centre = np.arange(k) / 2
    post = posterior(models.normal_means(k), [centre, centre], prior=1)
    estimate, test = post.estimate(), post.test(mu_1=1)
    assert abs(np.array(list(estimate.values())) - centre).max() <= estimate.error < 0.05
    assert abs(test.expected_loss - 1.5) <= test.error < 0.05
    assert dict(posterior(models.normal_means(k), [centre, centre], prior=1).estimate()) == dict(estimate)


def test_region_for_three_parameters():
    region = posterior(models.normal_means(3), [[0, 0, 0]], prior=1).region(0.9)
    assert abs(stats.chi2.cdf(2 * region.threshold - 3, 3) - 0.9) < region.error


def test_quadratic_discrepancy_takes_the_papers_prior():
    """Bernardo and Juárez, section 4.3."""
    post = posterior(models.normal_means(4), Summary(n=5, sums={f"x_{i}": 5 * i for i in range(1, 5)}))
    estimate = post.estimate()
    assert [*estimate.values(), estimate.expected_loss] == pytest.approx([1, 2, 3, 4, 0.5])
    z = 5 * 30 / 2
    wanted = special.hyp1f1(1.5, 2, z) / special.hyp1f1(0.5, 2, z) / 2
    assert post.test(mu_1=0, mu_2=0, mu_3=0, mu_4=0).expected_loss == pytest.approx(wanted, rel=1e-9)
    assert estimate.prior != post.prior == 1
    edge = 1 + math.sqrt(stats.chi2(4).ppf(0.9) / 5)
    assert post.region(0.9).contains(mu_1=[edge - 1e-6, edge + 1e-6], mu_2=2, mu_3=3, mu_4=4).tolist() == [
        True,
        False,
    ]


def test_five_parameters_with_a_curved_range():
    data = np.random.default_rng(0).normal(size=(25, 2)) @ [[2, 1], [0, 1]]
    estimate = posterior(models.multivariate_normal(2), data).estimate()
    for name, mean in zip(("mu_1", "mu_2"), data.mean(axis=0), strict=True):  # by symmetry
        assert abs(estimate[name] - mean) <= estimate.errors[name] < 0.15
