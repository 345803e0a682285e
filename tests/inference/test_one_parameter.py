"""Estimates, regions and tests for one real parameter, against closed forms and SciPy."""

import math

import numpy as np
import pytest
from inference_models import (
    AIRCONDIT,
    DARWIN,
    POSITIVE,
    REAL,
    UNIT,
    argmin,
    bernoulli,
    cauchy,
    exponential,
    line_loss,
    quad,
    uniform,
)
from scipy import optimize, special, stats

from intrinsic_sym import Model, Summary, posterior, sample

laplace = Model("exp(-Abs(x-t)/30)/60", {"x": REAL}, {"t": REAL})
weibull_shape = Model("t * x^(t-1) * exp(-x^t)", {"x": POSITIVE}, {"t": POSITIVE})
von_mises = Model("exp(t*cos(x)) / (2*pi*besseli(0, t))", {"x": ("-pi", "pi")}, {"t": POSITIVE})
ANGLES = [0.3, -0.8, 0.1, 1.2, -0.4, 0.6, -0.2, 0.9, -1.5, 0.05, 0.4, -0.7]
TWO_CLUSTERS = [-6.1, -5.7, -6.4, 5.2, 5.6, 6.9]
FAILURES = [0.31, 0.92, 1.4, 0.77, 1.05, 0.58, 1.9, 0.66]

# From high-precision quadrature of the definitions: the estimate, its loss and the 95% region.
KNOWN = [
    (bernoulli, [0] * 100, 0.003239993017363912, 0.2634135757953596, None),
    (
        bernoulli,
        [1] * 3 + [0] * 7,
        0.31365423121495023,
        0.42239456515158935,
        (0.0818128444090376, 0.5878177502970634),
    ),
    (
        exponential,
        AIRCONDIT,
        0.008895566884645352,
        0.44871245209832394,
        (0.0049963477724629685, 0.01579569860137914),
    ),
    (exponential, [2.5], 0.25457437785363085, 0.4501144196759876, (0.020115214462563185, 2.7813205788926996)),
    (laplace, DARWIN, 24.634113735130825, 0.4390303417375495, (8.937172711424521, 40.358862603949476)),
    (cauchy, TWO_CLUSTERS, -5.637191256464983, 7.995969679435255, None),
    (
        weibull_shape,
        FAILURES,
        1.9218942875993186,
        0.37903699551488856,
        (1.1591382625983366, 3.1613050807977605),
    ),
    (von_mises, ANGLES, 2.3155079139236445, 0.4189504836823056, (1.131284113598731, 4.7098869731026705)),
]


@pytest.mark.parametrize(("model", "data", "value", "loss", "interval"), KNOWN)
def test_nine_digits(model, data, value, loss, interval):
    post = posterior(model, data)
    estimate = post.estimate()
    assert [*estimate.values(), estimate.expected_loss] == pytest.approx([value, loss], rel=1e-9)
    assert estimate.error < 1e-9 * abs(value)
    if interval:
        assert post.region(0.95).intervals == [pytest.approx(interval, rel=1e-9)]


@pytest.mark.parametrize("n", [1, 12, 10**4, 10**8])
@pytest.mark.parametrize("top", [1e-30, 1.897, 1e30])
def test_errors_bound_the_distance_from_closed_forms(n, top):
    post = posterior(uniform, Summary(n=n, max=top))
    estimate = post.estimate()
    assert abs(estimate["t"] - 2 ** (1 / n) * top) <= estimate.error < 1e-9 * top
    test = post.test(t=2 * top)
    assert abs(test.expected_loss - (2 * 0.5**n + n * math.log(2) - 1)) <= test.error


@pytest.mark.parametrize("n", [1, 7, 10**6])
@pytest.mark.parametrize("mean", [0.0, -3.25, 1e9])
def test_errors_bound_the_distance_from_the_normal_interval(n, mean):
    model = Model("exp(-(x-t)^2/2)/sqrt(2*pi)", {"x": REAL}, {"t": REAL})
    post = posterior(model, np.full(n, mean))
    estimate, region = post.estimate(), post.region(0.9)
    assert abs(estimate["t"] - mean) <= estimate.error
    wanted = stats.norm(mean, n**-0.5).interval(0.9)
    assert abs(np.subtract(region.intervals, [wanted])).max() <= region.error < 1e-8 + 1e-12 * mean


def test_region_is_one_sided_at_a_boundary():
    ((lo, hi),) = posterior(bernoulli, [0] * 25).region(0.95).intervals
    assert (lo, hi) == (0, pytest.approx(stats.beta(0.5, 25.5).ppf(0.95), rel=1e-9))


def test_region_stays_in_the_support():
    intervals = posterior(uniform, Summary(n=12, max=1.806)).region(0.95).intervals
    assert intervals == [pytest.approx((1.806, 1.806 * 20 ** (1 / 12)), rel=1e-9)]


def test_region_stays_where_the_prior_lives():
    prior = "Piecewise((1/t, t > 0.012), (0, True))"
    ((lo, hi),) = posterior(exponential, AIRCONDIT, prior).region(0.9).intervals
    whole = stats.gamma(12, scale=1 / sum(AIRCONDIT))
    assert (lo, hi) == pytest.approx((0.012, whole.isf(0.1 * whole.sf(0.012))), rel=1e-8)


def test_estimate_beside_a_boundary_that_the_data_press_against():
    model = Model("t * exp(-t*x)", {"x": POSITIVE}, {"t": (0, 1)})
    loss = line_loss(
        lambda t: t**199 * math.exp(-20 * (t - 1)), lambda p, q: math.log(p / q) + q / p - 1, 200, [0.5, 1]
    )
    assert posterior(model, [0.1] * 200).estimate()["t"] == pytest.approx(argmin(loss, 0.9, 1), rel=1e-7)


def test_region_in_two_pieces():
    data = np.array([-6.1, -5.7, -6.4, 5.7, 6.1, 6.5])
    region = posterior(cauchy, data).region(0.8)

    def density(t):
        return 1e6 / np.prod(1 + (data - t) ** 2)

    edges = [-np.inf, -6, 6, np.inf]
    loss = line_loss(density, lambda p, q: math.log(1 + (p - q) ** 2 / 4), 6, edges)
    assert len(region.intervals) == 2
    assert [loss(end) for end in np.ravel(region.intervals)] == pytest.approx(
        [region.threshold] * 4, rel=1e-8
    )
    assert sum(quad(density, piece) for piece in region.intervals) / quad(density, edges) == pytest.approx(
        0.8, rel=1e-8
    )
    assert region.contains(t=[-6, 0, 6]).tolist() == [True, False, True]


def test_the_better_of_two_distant_modes_wins():
    assert posterior(cauchy, [-1e6, -1e6 + 3, 1e6, 1e6 + 0.5]).estimate()["t"] == pytest.approx(1e6, abs=1)


def test_data_far_from_zero_keep_their_digits_without_a_sufficient_statistic():
    data = np.array([-0.5, 1.125, 0.75, 2.25, 14.0, 0.25])
    near, far = (posterior(cauchy, data + shift).estimate()["t"] for shift in (0, 1e7))
    assert far - 1e7 == pytest.approx(near, abs=1e-7)


def test_own_prior():
    density = stats.beta(2 + 3, 5 + 7).pdf
    loss = line_loss(density, lambda p, q: special.rel_entr([p, 1 - p], [q, 1 - q]).sum(), 10, [0, 0.8, 1])
    test = posterior(bernoulli, [1] * 3 + [0] * 7, prior="p * (1-p)^4").test(p=0.2)
    assert test.expected_loss == pytest.approx(loss(0.2), rel=1e-9)
    assert test.prior == bernoulli.read("p * (1-p)^4")


def test_a_spike_in_the_prior_is_not_missed():
    model = Model("exp(-(x-t)^2/2)/sqrt(2*pi)", {"x": REAL}, {"t": REAL})
    post = posterior(model, [0.0], prior="exp(-t^2/2) + 1000*exp(-(1000*(t - 1.3))^2/2)")
    wide, spike = stats.norm(0, 2**0.5).pdf(0), stats.norm(1.3, (1 + 1e-6) ** 0.5).pdf(0)
    assert post.expectation("t") == pytest.approx(spike / (wide + spike) * 1.3 / (1 + 1e-6), rel=1e-8)


def test_composite_null():
    density = stats.gamma(12, scale=1 / sum(AIRCONDIT)).pdf
    wanted = 12 * quad(lambda t: density(t) * (math.log(t / 0.005) + 0.005 / t - 1), [0.005, 0.1])
    found = posterior(exponential, AIRCONDIT).test(t=(0, 0.005))
    assert found.expected_loss == pytest.approx(wanted, rel=1e-9)


def _student(v, x):
    return stats.t.logpdf(x, v)


def _skew(shape, x):
    return math.log(2) + stats.norm.logpdf(x) + special.log_ndtr(shape * x)


def _mixture(w, x):
    return np.logaddexp(np.log(w) + stats.norm.logpdf(x), np.log1p(-w) + stats.norm.logpdf(x, 2))


def _truncated(t, x):
    return np.log(t / -np.expm1(-t)) - t * x


_STEPS = np.linspace(-9, 9, 1201)
_LINE = 0.1 * np.sinh(2 * _STEPS), 0.2 * np.cosh(2 * _STEPS) * 0.015
_GAUSS = special.roots_sh_legendre(60)
UNSOLVED = [  # each with a quadrature for x, a map onto the parameter, and a range of that
    (
        "gamma((t+1)/2)/(gamma(t/2)*sqrt(t*pi)) * (1+x^2/t)^(-(t+1)/2)",
        REAL,
        POSITIVE,
        3,
        _student,
        _LINE,
        np.exp,
        (-1, 16),
    ),
    ("exp(-x^2/2)/sqrt(2*pi) * (1 + erf(t*x/sqrt(2)))", REAL, REAL, 1, _skew, _LINE, np.sinh, (-2, 4)),
    (
        "(t*exp(-x^2/2) + (1-t)*exp(-(x-2)^2/2))/sqrt(2*pi)",
        REAL,
        UNIT,
        0.3,
        _mixture,
        _LINE,
        special.expit,
        (-12, 6),
    ),
    ("t*exp(-t*x)/(1 - exp(-t))", UNIT, POSITIVE, 0.5, _truncated, _GAUSS, np.exp, (-16, 2.5)),
]


@pytest.mark.parametrize("case", UNSOLVED, ids=["student", "skew", "mixture", "truncated"])
def test_models_whose_divergence_or_prior_is_an_integral_or_cancels(case):
    density, support, span, truth, logpdf, (x, dx), stretch, ends = case
    model = Model(density, {"x": support}, {"t": span})
    data = sample(model(t=truth), 30, seed=1)
    u = np.linspace(*ends, 901)
    logs = logpdf(stretch(u)[:, None], x)
    masses = np.exp(logs) * dx
    scores = (logpdf(stretch(u + 1e-3)[:, None], x) - logpdf(stretch(u - 1e-3)[:, None], x)) / 2e-3
    weights = np.sqrt((masses * scores**2).sum(axis=1)) * np.exp(
        logpdf(stretch(u)[:, None], data).sum(axis=1)
    )

    def loss(a):
        gap = logs - logpdf(a, x)
        return 30 * np.average(
            np.minimum((masses * gap).sum(axis=1), -gap @ (np.exp(logpdf(a, x)) * dx)), weights=weights
        )

    estimate = posterior(model, data).estimate()
    best = optimize.minimize_scalar(loss, bounds=(0.5 * estimate["t"], 1.5 * estimate["t"]))
    assert (estimate["t"], estimate.expected_loss) == pytest.approx((best.x, best.fun), rel=3e-4)
    assert estimate.error < 1e-8 * estimate["t"]
