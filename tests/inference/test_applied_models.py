"""Two-parameter models whose divergences or priors are hard to work, against sums over plain grids."""

import pickle

import numpy as np
import pytest
import sympy as sp
from inference_models import POSITIVE, UNIT, grid
from scipy import special, stats

from intrinsic_sym import Model, integers, models, posterior
from intrinsic_sym.inference.quadrature.trapezoid import on_even_nodes
from intrinsic_sym.numeric.compile import compile_fast

TIMES = np.array([0.31, 0.52, 0.66, 0.9, 1.07, 1.21, 1.48, 1.6, 2.02, 2.35, 2.9, 4.1])
COUNTS = np.array([0] * 14 + [1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6])


def expected_loss(log_f, points, weights, action, x, dx, n):
    """The definition, with the observable on the nodes x."""
    kept = weights > 1e-13
    own, other = log_f(x, *(part[kept][:, None] for part in points)), log_f(x, *action)
    forward, backward = (np.exp(own) * (own - other)) @ dx, (np.exp(other) * (other - own)) @ dx
    return n * weights[kept] @ np.minimum(forward, backward)


def test_a_divergence_that_cancels_towards_a_limiting_family():
    model = Model("(a+1)/a*l*exp(-l*x)*(1-exp(-a*l*x))", {"x": POSITIVE}, {"a": POSITIVE, "l": POSITIVE})

    def log_f(x, a, rate):
        return np.log1p(1 / a) + np.log(rate) - rate * x + np.log(-np.expm1(-a * rate * x))

    def log_density(u, v):
        return log_f(TIMES[:, None, None], np.exp(u), np.exp(v)).sum(axis=0) + u - 1.5 * np.logaddexp(0, u)

    u, v, weights = grid(log_density, np.linspace(-18, 36, 271), np.linspace(-3, 2, 161))
    x = np.exp(np.arange(-24, 7, 0.25))

    def loss(*action):
        return expected_loss(log_f, (np.exp(u), np.exp(v)), weights, action, x, x / 4, len(TIMES))

    estimate = posterior(model, TIMES, prior="1/(l*(1+a)^(3/2))").estimate()
    a, rate = estimate.values()
    assert estimate.error < 1e-4
    assert estimate.expected_loss == pytest.approx(loss(a, rate), rel=1e-5)
    assert min(loss(a * 1.03, rate), loss(a / 1.03, rate), loss(a, rate * 1.003)) > loss(a, rate)


def test_a_nuisance_search_that_ends_at_an_edge_for_some_of_the_posterior():
    model = Model("a*exp(-a*x)*(1-l+2*l*exp(-a*x))", {"x": POSITIVE}, {"a": POSITIVE, "l": (-1, 1)})
    x = np.exp(np.arange(-16, 5, 0.25))

    def log_f(x, a, share):
        return np.log(a) - a * x + np.log1p(share * (2 * np.exp(-a * x) - 1))

    nodes, widths = np.polynomial.legendre.leggauss(80)
    a, share = (part.reshape(-1, 1) for part in np.meshgrid(np.exp(np.linspace(-2.6, 1.2, 160)), nodes))
    weights = np.exp(log_f(TIMES, a, share).sum(axis=1)) * widths.repeat(160)
    own, nulls = log_f(x, a, share), log_f(x, 0.9, np.linspace(-1, 1, 801)[:, None].clip(max=1 - 1e-12))
    p, q = np.exp(own) * x / 4, np.exp(nulls) * x / 4
    forward = (p * own).sum(axis=1) - (p @ nulls.T).max(axis=1)
    backward = ((q * nulls).sum(axis=1) - own @ q.T).min(axis=1)
    wanted = len(TIMES) * weights @ np.minimum(forward, backward) / weights.sum()
    assert posterior(model, TIMES, prior="1/a").test(a=0.9).expected_loss == pytest.approx(wanted, rel=1e-4)


def test_an_interval_under_a_divergence_in_integrals_has_equal_losses_at_its_ends():
    post = posterior(models.logistic, [-1.3, -0.4, 0.4, 1.3, -2.6, 2.6, -0.1, 0.1])
    name = str(next(iter(models.logistic.params)))
    region = post.region(0.9, name)
    ((lo, hi),) = region.intervals
    assert abs(lo + hi) <= 2 * region.error < 1e-4  # by symmetry
    assert post.cdf(**{name: hi}) == pytest.approx(0.95, abs=1e-6)


def test_a_default_prior_that_holds_integrals():
    """The conditional reference prior of p is proper, so the one-at-a-time prior follows by quadrature."""
    model = Model(
        "Piecewise((w+(1-w)*(1-p)^6, Eq(x,0)), ((1-w)*binomial(6,x)*p^x*(1-p)^(6-x), True))",
        {"x": integers(0, 6)},
        {"w": UNIT, "p": UNIT},
    )
    nodes, widths = np.polynomial.legendre.leggauss(300)
    angle = (nodes + 1) * np.pi / 4
    p, widths, x = np.sin(angle) ** 2, widths * np.sin(2 * angle), np.arange(7)[:, None]

    def marginal(w):
        plain = stats.binom.pmf(x, 6, p)
        mass = w * (x == 0) + (1 - w) * plain
        by_w, by_p = (x == 0) - plain, (1 - w) * plain * (x - 6 * p) / (p * (1 - p))
        ww, wp, pp = (
            (one * two / mass).sum(axis=0) for one, two in ((by_w, by_w), (by_w, by_p), (by_p, by_p))
        )
        given = np.sqrt(pp) * widths / (np.sqrt(pp) @ widths)
        return (
            np.exp(given @ np.log(np.maximum(ww - wp**2 / pp, 1e-30)) / 2) * given @ mass[COUNTS].prod(axis=0)
        )

    wanted = marginal(0.3) / marginal(0.6)
    post = posterior(model, COUNTS)
    assert post.pdf(w=0.3) / post.pdf(w=0.6) == pytest.approx(wanted, rel=1e-4)


def test_a_default_prior_that_holds_a_hypergeometric_series():
    post = posterior(models.zero_inflated_poisson, COUNTS)
    assert 65 < posterior(models.zero_inflated_poisson, [0, 0, 0, 70, 81, 66, 75]).quantile(0.5, "mu") < 81
    prior = sp.lambdify(list(post.model.params), post.prior, "mpmath")

    def height(mu, p):
        return float(prior(mu, p)) * np.prod(p * (COUNTS == 0) + (1 - p) * stats.poisson.pmf(COUNTS, mu))

    ratio = post.pdf(mu=3.5, p=0.5) / post.pdf(mu=2, p=0.4)
    assert ratio == pytest.approx(height(3.5, 0.5) / height(2, 0.4), rel=1e-8)


def test_even_nodes_agree_with_a_closed_form_over_many_scales():
    x, a, b = sp.symbols("x a b", positive=True)
    formula = [sp.Integral(x ** (a - 1) * sp.exp(-b * x), (x, 0, sp.oo))]
    shapes, rates = np.geomspace(0.05, 60, 20)[:, None], np.geomspace(1e-3, 1e3, 20)
    (found,) = on_even_nodes([a, b], formula, compile_fast([a, b], formula))(shapes, rates)
    assert found == pytest.approx(special.gamma(shapes) / rates**shapes, rel=1e-8, abs=0)


def test_even_nodes_do_not_miss_a_spike():
    x, a = sp.symbols("x a", real=True)
    formula = [sp.Integral(sp.exp(-(x**2)) + 1e4 * sp.exp(-1e8 * (x - a) ** 2), (x, -sp.oo, sp.oo))]
    (found,) = on_even_nodes([a], formula, compile_fast([a], formula))(np.linspace(0.1, 2, 100))
    assert found == pytest.approx(2 * np.sqrt(np.pi), rel=1e-8)


def test_a_mean_that_diverges_where_the_posterior_has_almost_no_mass():
    """Given a shape k, the scale's mean holds gamma(n + 1/k), which outgrows any power as k goes to 0."""
    post = posterior(models.frechet, 1 / np.random.default_rng(0).weibull(3, 40))
    assert post.expectation("s") == np.inf == -post.expectation("-s")
    assert 2 < post.expectation("alpha") < 4


def test_a_rough_mean_shows_its_error():
    model = models.normal_means(10)
    mean = posterior(model, [[1] * 10], prior=1).expectation(sum(mu**2 for mu in model.params))
    assert abs(mean - 20) <= mean.error < 0.2
    assert f"{pickle.loads(pickle.dumps(mean))}" == f"{float(mean)} +/- {mean.error}"
