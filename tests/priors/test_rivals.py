"""Jeffreys' prior, and the others that papers compare with the reference prior."""

import pytest
from prior_models import assert_proportional

import intrinsic_sym as isym
from intrinsic_sym import models


@pytest.mark.parametrize(
    ("rule", "name", "expected"),
    [
        (isym.jeffreys_prior, "normal", "1/sigma^2"),
        (isym.jeffreys_prior, "gamma", "sqrt(alpha*polygamma(1, alpha) - 1)/beta"),
        (isym.jeffreys_prior, "lomax", "1/(sigma*(alpha + 1)*sqrt(alpha*(alpha + 2)))"),
        (isym.jeffreys_prior, "generalized_pareto", "1/(sigma*(1 + xi)*sqrt(1 + 2*xi))"),
        (isym.jeffreys_prior, "negative_binomial", "1/(theta*sqrt(1 - theta))"),
        (isym.independence_jeffreys_prior, "normal", "1/sigma"),
        (isym.independence_jeffreys_prior, "lomax", "1/(alpha*sigma)"),
        (isym.maximal_data_information_prior, "normal", "1/sigma"),
        (isym.maximal_data_information_prior, "generalized_pareto", "exp(-xi)/sigma"),
        (isym.maximal_data_information_prior, "weibull", "k/theta*exp(EulerGamma/k)"),
        (isym.maximal_data_information_prior, "uniform", "1/theta"),
    ],
)
def test_published_forms(rule, name, expected):
    assert_proportional(rule(models[name]), expected, models[name])


def test_independence_jeffreys_by_groups():
    prior = isym.independence_jeffreys_prior(models.student_t, [["sigma", "nu"]])
    trigammas = "polygamma(1, nu/2) - polygamma(1, (nu + 1)/2)"
    expected = f"sqrt(nu/(nu + 3)*({trigammas} - 2*(nu + 3)/(nu*(nu + 1)^2)))/sigma"
    assert_proportional(prior, expected, models.student_t)


def test_infinite_information_is_refused_with_its_condition():
    model = isym.Model(
        models.exponential_power.density,
        {"x": ("-oo", "oo")},
        {"mu": ("-oo", "oo")} | dict.fromkeys(["alpha", "beta"], (0, "oo")),
    )
    with pytest.raises(isym.NonRegularModelError, match="beta > 1/2"):
        isym.jeffreys_prior(model)


@pytest.mark.parametrize(
    ("name", "prior", "interest", "matches"),
    [
        ("normal", "1/sigma", "mu", True),
        ("normal", "1/sigma", "mu/sigma", True),
        ("normal", "1/sigma^2", "sigma", False),
        ("exponential", "1/theta", "theta", True),
        ("exponential", "1", "theta", False),
        ("weibull", "1/(k*theta)", "k", True),
        ("weibull", "1/theta", "k", False),
        ("gamma", "sqrt(polygamma(1, alpha) - 1/alpha)/beta", "alpha", True),
        ("gamma", "1/(alpha*beta)", "alpha", False),
    ],
)
def test_probability_matching(name, prior, interest, matches):
    found = isym.probability_matching(models[name], prior, interest)
    assert found.status == ("proved" if matches else "refuted")
    assert bool(found) is matches
    assert (found.counterexample is None) is matches
