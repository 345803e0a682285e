"""The three methods for an integer parameter."""

import pytest
from prior_models import COUNTS, POSITIVE, UNIT, assert_proportional, poisson

from intrinsic_sym import Model, ModelError, integers, models, reference_prior
from intrinsic_sym.priors.reference import derive_reference

FROM_ONE = integers(1, "oo")
URN = "binomial(R, x)*binomial(N - R, n - x)/binomial(N, n)"


def urn(lo=0, hi="n"):
    return Model(
        URN, {"x": integers(lo, hi)}, {"R": integers(0, "N")}, {"N": FROM_ONE, "n": integers(1, "N")}
    )


def hierarchy(hi="N"):
    density = f"binomial({hi}, R)*p^R*(1 - p)^({hi} - R)"
    return Model(density, {"R": integers(0, hi)}, {"p": UNIT}, {"N": FROM_ONE})


def steps(model, **options):
    return " ".join(step.sentence for step in derive_reference(model, **options).steps)


@pytest.mark.parametrize(
    ("density", "support", "params", "expected"),
    [
        ("k*(k + 1)/(x + k)^2", UNIT, {}, "1/(k*(k + 1))"),
        (poisson("x", "k"), COUNTS, {}, "1/sqrt(k)"),
        ("x^(k - 1)*exp(-x/s)/(s^k*gamma(k))", POSITIVE, {"s": POSITIVE}, "sqrt(polygamma(1, k) - 1/k)/s"),
    ],
)
def test_embedding_comes_first(density, support, params, expected):
    model = Model(density, {"x": support}, {"k": FROM_ONE, **params})
    assert_proportional(reference_prior(model), expected, model)
    assert "Method: embedding" in steps(model)


@pytest.mark.parametrize(
    ("make", "reason"), [(urn, "negative"), (lambda: models.binomial_size, "support of x")]
)
def test_embedding_is_refused_with_the_reason(make, reason):
    with pytest.raises(ModelError, match=reason):
        reference_prior(make(), method="embedding")


@pytest.mark.parametrize("support", [(0, "n"), ("Max(0, n - N + R)", "Min(n, R)")])
def test_a_hierarchy(support):
    prior = reference_prior(urn(*support), hierarchy=hierarchy())
    assert_proportional(prior, "gamma(R + 1/2)*gamma(N - R + 1/2)/(gamma(R + 1)*gamma(N - R + 1))", urn())


def test_a_poisson_hierarchy_for_the_size_of_a_binomial():
    model = Model("binomial(k, x)*p^x*(1 - p)^(k - x)", {"x": integers(0, "k")}, {"k": COUNTS}, {"p": UNIT})
    prior = reference_prior(model, hierarchy=Model(poisson("k", "m"), {"k": COUNTS}, {"m": POSITIVE}))
    assert_proportional(prior, "gamma(k + 1/2)/gamma(k + 1)", model)


def test_the_estimator_is_next():
    assert_proportional(reference_prior(models.binomial_size), "1/sqrt(N)", models.binomial_size)
    assert "cannot be treated as real" in (text := steps(models.binomial_size))
    assert "Method: a consistent estimator" in text


def test_an_unknown_probability_is_averaged_out():
    model = Model("binomial(k, x)*p^x*(1 - p)^(k - x)", {"x": integers(0, "k")}, {"k": FROM_ONE, "p": UNIT})
    assert_proportional(reference_prior(model), "1/sqrt(k*(k + 1)*p*(1 - p))", model)


def test_the_users_estimator():
    """The mean of x*(x - 1) is k**2, and its variance 4*k**3 + 2*k**2."""
    model = Model(poisson("x", "k"), {"x": COUNTS}, {"k": FROM_ONE})
    assert_proportional(reference_prior(model, estimator="x*(x - 1)"), "1/sqrt(2*k + 1)", model)


def test_the_prior_is_finite_where_the_data_have_no_spread():
    prior, size = reference_prior(models.discrete_uniform), models.discrete_uniform.symbol("N")
    values = [float(prior.subs(size, k)) for k in (1, 2, 3)]
    assert values == pytest.approx([(1.25**2 - 1) ** -0.5, 3**-0.5, 8**-0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"method": "guess"}, "no method"),
        (lambda: {"method": "hierarchy"}, "Choose one"),
        (lambda: {"method": "estimator", "hierarchy": hierarchy()}, "Choose one"),
        (lambda: {"hierarchy": models.binomial}, "A hierarchy is"),
        (lambda: {"hierarchy": hierarchy("N + 1")}, "Make them agree"),
        (lambda: {"estimator": "x + R"}, "not of the parameters"),
        (lambda: {"estimator": "n"}, "does not estimate"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ModelError, match=message):
        reference_prior(urn(), **options())
