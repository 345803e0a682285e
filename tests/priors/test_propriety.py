"""Propriety. Each expected answer comes from integrating the posterior by hand."""

import pickle

import numpy as np
import pytest
import sympy as sp
from prior_models import POSITIVE, REAL, joint, normal

import intrinsic_sym as isym
from intrinsic_sym import ImproperPosteriorError, ModelError, jeffreys_prior, models, propriety
from intrinsic_sym.priors.guard import require_proper
from intrinsic_sym.priors.tails.marginals import measured_tails

n = sp.Symbol("n")


def moments(found):
    return {symbol.name: bound for symbol, bound in found.moments.items()}


@pytest.mark.parametrize(
    ("name", "prior", "size"),
    [
        ("normal", "1/sigma", 2),
        ("normal", "1", 3),
        ("exponential_mean", "1", 2),
        ("cauchy", "1/sigma^2", 3),
        ("logistic", "1/s^2", 2),
        ("weibull", "1/theta", 2),
        ("gamma", "1/(alpha*beta)", 2),
        ("generalized_pareto", "1/sigma", 3),
        ("von_mises", "1/(1 + kappa)", 2),
        ("uniform_interval", "1", 3),
        ("normal_scale", "sigma^3", 5),
    ],
)
def test_the_smallest_sample_size(name, prior, size):
    found = propriety(models[name], prior)
    assert (found.prior_is_proper, found.sample_size, found.conditions) == (False, size, ())


@pytest.mark.parametrize(
    ("name", "prior"),
    [
        ("lomax", "1/(alpha*sigma)"),
        ("birnbaum_saunders", "1/(alpha*beta)"),
        ("inverse_gaussian", "1/(mu*lam)"),
        ("negative_binomial_mean", "1/(mu*r)"),
        ("split_normal", "1/(sigma_1*sigma_2*(sigma_1 + sigma_2))"),
        ("normal_mean", "1/Abs(mu - 1)"),
        ("normal_mean", "Piecewise((1/(1 - mu), mu < 1), (1, True))"),
    ],
)
def test_improper_for_every_sample_size(name, prior):
    found = propriety(models[name], prior)
    assert (found.sample_size, found.status["posterior"]) == (sp.oo, "proved")


def test_the_lomax_diverges_along_a_ridge_but_not_under_jeffreys_prior():
    assert "alpha = t, sigma = c*t" in propriety(models.lomax, "1/(alpha*sigma)").argument
    assert propriety(models.lomax, jeffreys_prior(models.lomax)).sample_size == 1


def test_a_ridge_of_a_ratio():
    model = joint(normal("x", "r*b"), normal("y", "b"), r=REAL, b=REAL)
    assert propriety(model, "1").sample_size == sp.oo


def test_a_random_effect_needs_a_prior_that_is_finite_at_zero():
    model = joint(normal("x", "m", "sqrt(1 + s^2)"), m=REAL, s=POSITIVE)
    assert [propriety(model, prior).sample_size for prior in ("1/s", "1")] == [sp.oo, 3]


@pytest.mark.parametrize(("power", "proper"), [(1, False), (2, True)])
def test_logarithms_decide_a_borderline_prior(power, proper):
    found = propriety(models.exponential, f"1/((theta + 2)*log(theta + 2)^{power})")
    assert (found.prior_is_proper, found.status["prior"]) == (proper, "proved")


@pytest.mark.parametrize(
    ("name", "prior", "good", "bad"),
    [
        ("bernoulli", "1/(theta*(1 - theta))", [0, 1, 1], [[0, 0, 0], [1, 1, 1]]),
        ("poisson", "1/mu", [0, 0, 4], [[0, 0, 0]]),
        ("exponential", "exp(theta)", [0.5, 0.4, 0.2], [[0.5, 0.2, 0.2]]),
        ("zero_inflated_poisson", "1/sqrt(mu)", [0, 2, 0], [[0, 0, 0]]),
    ],
)
def test_conditions_on_the_data(name, prior, good, bad):
    conditions = sp.Tuple(*propriety(models[name], prior).conditions)

    def met(data):
        written = conditions.subs(n, len(data)).replace(sp.Sum, lambda *args: sp.Sum(*args).doit(deep=False))
        return all(
            c.doit() for c in written.xreplace({sp.IndexedBase("x")[i]: v for i, v in enumerate(data, 1)})
        )

    assert met(good)
    assert not any(map(met, bad))


@pytest.mark.parametrize(
    ("name", "prior", "expected"),
    [
        ("normal", "1/sigma", {"mu": n - 1, "sigma": n - 1}),
        ("rayleigh", "1/sigma", {"sigma": 2 * n}),
        ("uniform", "1/theta", {"theta": n}),
        ("weibull", "1/(k*theta)", {"k": sp.oo, "theta": 0}),
        ("generalized_pareto", "1/sigma", {"sigma": n - 1, "xi": n - 2}),
        ("inverse_gaussian", "1/(lam*mu^(3/2))", {"mu": sp.S.Half, "lam": sp.oo}),
    ],
)
def test_moments(name, prior, expected):
    assert moments(propriety(models[name], prior)) == expected


def test_a_prior_with_an_integral_is_measured_and_never_proved():
    """Jeffreys' prior of the skewness falls as its power -3/2, and the likelihood need not fall at all."""
    found = propriety(models.skew_normal, jeffreys_prior(models.skew_normal))
    assert found.prior_is_proper
    assert moments(found) == {"alpha": sp.S.Half}
    assert set(found.status.values()) == {"numerical evidence"}


def test_an_overflow_is_not_taken_for_a_tail_that_falls():
    model = models.noncentral_chi_square
    assert propriety(model, jeffreys_prior(model)).prior_is_proper is False


def test_a_narrow_ridge_is_not_taken_for_a_tail_that_falls():
    """Two points lie on a line, so the mass towards a correlation of 1 or -1 is infinite."""
    model = models.bivariate_normal
    tails = measured_tails(model, model.read("1/(sigma_1*sigma_2*(1 - rho^2))"), 2)
    assert not all(tail.falls for tail in tails if tail.symbol.name == "rho")


def test_what_cannot_be_expanded_is_undecided():
    found = propriety(models.normal_mean, "2 + sin(mu^2)/(1 + Abs(mu))^(1/100)")
    assert "proved" not in found.status.values()
    assert found.prior_is_proper is not True


def test_the_result_prints_and_pickles():
    found = propriety(models.poisson, "1/mu")
    assert "provided that" in repr(found)
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    ("prior", "message"), [("x*mu", "function of the parameters"), ("mu", "negative at")]
)
def test_bad_priors(prior, message):
    with pytest.raises(ModelError, match=message):
        propriety(models.normal, prior)


def test_the_refusal_names_the_direction_and_a_way_out():
    with pytest.raises(ImproperPosteriorError, match=r"alpha = t, sigma = c\*t.*Jeffreys' prior"):
        isym.posterior(models.lomax, np.arange(1.0, 9.0), prior="1/(alpha*sigma)").estimate()
    with pytest.raises(ImproperPosteriorError, match=r"with 2 observations.*from n = 3"):
        require_proper(models.normal, sp.S.One, 2)
    assert require_proper(models.normal, sp.S.One, 3) is None
