"""Reference priors of regular models, against published forms and the algorithm done by quadrature."""

import pickle

import mpmath as mp
import pytest
import sympy as sp
from prior_models import COUNTS, POSITIVE, REAL, UNIT, assert_proportional, joint, normal, poisson

import intrinsic_sym as isym
from intrinsic_sym import Model, ModelError, models, reference_prior
from intrinsic_sym.algebra.domain import Domain
from intrinsic_sym.algebra.ranges import Range
from intrinsic_sym.priors.compacts import Compacts
from intrinsic_sym.priors.curvature import Information
from intrinsic_sym.priors.reference import derive_default, derive_reference
from intrinsic_sym.priors.sequential import berger_bernardo


def means(span):
    return joint(normal("x", "a"), normal("y", "b"), a=span, b=span)


def two_counts():
    return joint(poisson("x", "a"), poisson("y", "b"), support=COUNTS, a=POSITIVE, b=POSITIVE)


def variance_components():
    """The sum and the difference of a pair of observations that share a random effect."""
    return joint(normal("x", "m", "sqrt(v + 2*w)"), normal("y", 0, "sqrt(v)"), m=REAL, v=POSITIVE, w=POSITIVE)


def argument(model, **options):
    return " ".join(step.sentence for step in derive_reference(model, **options).steps)


@pytest.mark.parametrize(
    ("name", "order", "expected"),
    [
        ("normal", ["sigma"], "1/sigma"),
        ("normal", [["mu", "sigma"]], "1/sigma^2"),
        ("gamma", ["alpha"], "sqrt(polygamma(1, alpha) - 1/alpha)/beta"),
        ("gamma", ["beta"], "sqrt(polygamma(1, alpha))/beta"),
        ("weibull", ["theta"], "1/(k*theta)"),
        ("lomax", ["sigma"], "1/(alpha*sigma)"),
        ("inverse_gaussian", None, "1/(lam*mu^(3/2))"),
        ("laplace", None, "1/b"),
        ("poisson_ratio", None, "1/sqrt(mu*phi*(1 + phi))"),
        ("bivariate_normal", ["rho"], "1/(sigma_1*sigma_2*(1 - rho^2))"),
        ("bivariate_normal", ["sigma_1", "sigma_2"], "sqrt(1 + rho^2)/(sigma_1*sigma_2*(1 - rho^2))"),
        ("bivariate_normal", ["sigma_1", "rho"], "1/(sigma_1*sigma_2*(1 - rho^2)*sqrt(2 - rho^2))"),
    ],
)
def test_orders_and_groups(name, order, expected):
    assert_proportional(reference_prior(models[name], order), expected, models[name])


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (["theta_1"], "1/sqrt(theta_1*(1 - theta_1)*theta_2*(1 - theta_1 - theta_2))"),
        (["theta_2"], "1/sqrt(theta_2*(1 - theta_2)*theta_1*(1 - theta_1 - theta_2))"),
    ],
)
def test_ranges_that_depend_on_other_parameters(order, expected):
    model = models.multinomial(3)
    assert_proportional(reference_prior(model, order), expected, model)
    assert "Every conditional prior is proper" in argument(model, order=order)


def test_a_range_that_is_even_in_an_earlier_parameter():
    """The prior for the order sigma_2, sigma_1, rho, carried over to the covariance matrix."""
    model = models.multivariate_normal(2)
    expected = "sqrt(sigma_11*sigma_22 + sigma_12^2)/(sigma_11*sigma_22*(sigma_11*sigma_22 - sigma_12^2))"
    assert_proportional(reference_prior(model, ["sigma_22", "sigma_11"]), expected, model)


def test_variance_components_have_the_irrational_exponent_of_berger_and_bernardo():
    model = variance_components()
    power = "(1 - 1/(1 + sqrt(2))^3)/2"
    expected = f"w^(-{power})*sqrt(1/v^2 + 1/(v + 2*w)^2)"
    assert_proportional(reference_prior(model, ["w", "v"]), expected, model)


@pytest.mark.parametrize(
    ("make", "interest", "expected"),
    [
        (lambda: models.normal, "mu/sigma", "1/(sigma*sqrt(mu^2 + 2*sigma^2))"),
        (lambda: models.normal, "sigma/mu", "1/(sigma*sqrt(mu^2 + 2*sigma^2))"),
        (lambda: models.normal, "mu + 2*sigma", "1/sigma"),
        (lambda: models.lognormal, "exp(mu + sigma^2/2)", "sqrt(2 + sigma^2)/sigma"),
        (lambda: models.gamma, "alpha/beta", "sqrt(polygamma(1, alpha) - 1/alpha)/beta"),
        (lambda: models.weibull, "theta*log(2)^(1/k)", "1/(k*theta)"),
        (two_counts, "a/b", "1/sqrt(a*b*(a + b))"),
        (two_counts, "a + b", "1/sqrt(a*b*(a + b))"),
        (lambda: means(REAL), "a/b", "1/sqrt(a^2 + b^2)"),
        (lambda: models.normal_means(3), "mu_1^2 + mu_2^2 + mu_3^2", "1/(mu_1^2 + mu_2^2 + mu_3^2)"),
        (variance_components, "w/v", "1/(v*(v + 2*w))"),
    ],
)
def test_quantities_of_interest(make, interest, expected):
    assert_proportional(reference_prior(make(), interest=interest), expected, make())


@pytest.mark.parametrize(
    ("span", "compacts", "expected"),
    [
        (POSITIVE, {"a": (0, "l"), "b": (0, "l")}, "sqrt(a^2 + b^2)"),
        (REAL, {"a": ("-l", "l"), "b": ("-l", "l")}, "sqrt(a^2 + b^2)"),
        (POSITIVE, {"a*b": ("1/l", "l"), "a/b": ("1/l", "l")}, "sqrt(a^2 + b^2)/(a*b)"),
        (POSITIVE, None, "sqrt(a^2 + b^2)/(a*b)"),
    ],
)
def test_the_prior_of_a_product_depends_on_the_compact_sets(span, compacts, expected):
    assert_proportional(
        reference_prior(means(span), interest="a*b", compacts=compacts), expected, means(span)
    )


def test_the_steps_name_the_nuisance_and_the_sets():
    assert "nuisance" in (default := argument(means(POSITIVE), interest="a*b"))
    assert "rectangles" in default
    assert "those given" in argument(means(POSITIVE), interest="a*b", compacts=dict.fromkeys("ab", (0, "l")))


def test_the_odds_ratio_has_no_closed_form_but_has_numbers():
    model = models.two_binomials(m_1=7, m_2=7)
    prior = reference_prior(model, interest="theta_1*(1 - theta_2)/(theta_2*(1 - theta_1))")
    density = isym.lambdify(list(model.params), prior)

    def in_log_odds_ratio(ratio):
        def at(logit):
            first, second = (1 / (1 + mp.exp(-logit) / factor) for factor in (ratio, 1))
            return float(density(float(first), float(second))) * first * (1 - first) * second * (1 - second)

        # The conditional prior of the logit is this over its mass.
        def root(logit):
            return mp.sqrt(sum(o / (1 + o) ** 2 for o in (ratio * mp.exp(logit), mp.exp(logit))))

        return at(0) / root(0) * mp.quad(root, [-mp.inf, -mp.log(ratio), 0, mp.inf])

    relative = [float(in_log_odds_ratio(ratio) / in_log_odds_ratio(1)) for ratio in (2, 5, 20, 100)]
    assert relative == pytest.approx([0.967119, 0.841286, 0.582612, 0.329638], abs=1e-6)


def on_rectangles(information, first, second, reach):
    """The log prior by Berger and Bernardo's algorithm, with the second parameter within exp(±reach)."""

    def kernel(u):
        return mp.sqrt(information(first, mp.exp(u))[2]) * mp.exp(u)

    def log_root(u):
        i, j, k = information(first, mp.exp(u))
        return mp.log(i - j**2 / k) / 2

    cuts = [-reach, -20, -5, 0, 5, 20, reach]
    mass = mp.quad(kernel, cuts, maxdegree=4)
    mean = mp.quad(lambda u: kernel(u) * log_root(u), cuts, maxdegree=4) / mass
    return mean + mp.log(mp.sqrt(information(first, second)[2]) / mass)


@pytest.mark.parametrize(
    ("density", "support", "information"),
    [
        (  # competing risks: the mass grows as a logarithm, and its finite part matters
            "exp(-(a + b)*x)*a^y*b^(1 - y)",
            {"x": POSITIVE, "y": isym.integers(0, 1)},
            lambda a, b: (1 / (a * (a + b)), 0, 1 / (b * (a + b))),
        ),
        (  # a signal over a background: the mass grows as a power
            f"{poisson('x', 'a + b')}*{poisson('y', 'b')}",
            {"x": COUNTS, "y": COUNTS},
            lambda a, b: (1 / (a + b), 1 / (a + b), 1 / (a + b) + 1 / b),
        ),
    ],
)
def test_limits_match_large_rectangles(density, support, information):
    model = Model(density, support, {"a": POSITIVE, "b": POSITIVE})
    prior = sp.lambdify(list(model.params), reference_prior(model), "mpmath")
    gaps = [on_rectangles(information, 3, 1, r) - on_rectangles(information, 0.5, 1, r) for r in (100, 200)]
    assert float(2 * gaps[1] - gaps[0]) == pytest.approx(float(mp.log(prior(3, 1) / prior(0.5, 1))), abs=1e-3)


def test_a_proper_conditional_prior_is_normalised():
    prior = sp.lambdify(list(models.generalized_poisson.params), reference_prior(models.generalized_poisson))

    def marginal(theta):
        return mp.quad(lambda s: 2 * s * prior(theta, float(1 - s * s)), [1e-7, 1], method="gauss-legendre")

    # With lam unknown, the information on theta is 2/(theta*(theta + 2)).
    assert float(marginal(4.0) / marginal(1.0)) == pytest.approx((3 / 24) ** 0.5, rel=1e-5)


@pytest.mark.parametrize(
    ("density", "params", "named"),
    [
        ("a*b*exp(-a*b*x)", {"a": POSITIVE, "b": POSITIVE}, "a and b"),
        ("c*a*b*x^(c - 1)*exp(-a*b*x^c)", {"a": POSITIVE, "c": POSITIVE, "b": POSITIVE}, "a and b"),
        ("(1 + a^2)*exp(-(1 + a^2)*x)", {"a": REAL}, "in a"),
    ],
)
@pytest.mark.parametrize("rule", [reference_prior, isym.jeffreys_prior])
def test_a_model_that_is_not_identifiable_is_refused(rule, density, params, named):
    with pytest.raises(ModelError, match=f"not identifiable.*{named}"):
        rule(Model(density, {"x": POSITIVE}, params))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": ["mu", "mu"]}, "named twice"),
        ({"order": ["x"]}, "not a parameter"),
        ({"order": ["sigmo"]}, "no sigmo"),
        ({"order": [[]]}, "empty group"),
        ({"interest": "x + mu"}, "function of the parameters"),
        ({"interest": "2"}, "function of the parameters"),
        ({"interest": "sin(mu*sigma) + mu^2*sigma"}, "could not be solved"),
        ({"compacts": [1]}, "dict of bounds"),
        ({"compacts": {"mu": (-5, 5)}}, "one new symbol"),
        ({"compacts": {"mu": (0, "l")}}, "must fill"),
        ({"method": "embedding"}, "integer parameter"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ModelError, match=message):
        reference_prior(models.normal, **options)


def test_a_limit_that_grows_differently_in_two_regions_does_not_exist():
    """The mass of b grows as l where a is negative, and as l**2 elsewhere."""
    a, b = sp.symbols("a b")
    domain = Domain({a: Range(-sp.S.One, sp.S.One), b: Range(sp.S.One, sp.oo)})
    growth = sp.Piecewise((1, a < 0), (b**2, True))
    with pytest.raises(ModelError, match="does not exist"):
        berger_bernardo(Information(sp.diag(1, growth), (a, b), domain), ((a,), (b,)), Compacts())


def test_a_model_without_parameters_has_no_prior():
    with pytest.raises(ModelError, match="no parameters"):
        reference_prior(models.exponential(theta=2))


def test_the_default_for_inference_groups_the_parameters_only_if_it_must():
    assert derive_default(models.normal).result == reference_prior(models.normal)
    with pytest.raises(ModelError, match="was not found"):
        reference_prior(models.rice)
    found = derive_default(models.rice)
    assert found.result == isym.jeffreys_prior(models.rice)
    assert "form one group" in found.steps[0].sentence


def test_priors_are_tidy_and_pickle():
    found = derive_reference(Model("p^x*(1 - p)^(1 - x)", {"x": isym.integers(0, 1)}, {"p": UNIT}))
    assert str(found.result) == "1/sqrt(p*(1 - p))"
    assert pickle.loads(pickle.dumps(found)) == found
    assert not isym.jeffreys_prior(models.linear).has(sp.Abs)
