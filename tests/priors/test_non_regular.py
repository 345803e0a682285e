"""Moving ends, jumps and kinks."""

import numpy as np
import pytest
import sympy as sp
from prior_models import POSITIVE, REAL, assert_proportional

from intrinsic_sym import Model, NonRegularModelError, jeffreys_prior, models, reference_prior

ABOVE_ONE = (1, "oo")


@pytest.mark.parametrize(
    ("density", "support", "params", "expected"),
    [
        ("1/t", (0, "t"), {"t": POSITIVE}, "1/t"),
        ("exp(-x)/(1 - exp(-t))", (0, "t"), {"t": POSITIVE}, "1/(exp(t) - 1)"),
        ("1/t", ("t", "2*t"), {"t": POSITIVE}, "1/t"),
        ("1", ("t", "t + 1"), {"t": REAL}, "1"),
        ("1/(t - 1/t)", ("1/t", "t"), {"t": ABOVE_ONE}, "(t^2 + 1)/(t*(t^2 - 1))"),
        (
            "1/(t^2 - t)",
            ("t", "t^2"),
            {"t": ABOVE_ONE},
            "(2*t - 1)/(t*(t - 1))*exp(polygamma(0, 2*t/(2*t - 1)))",
        ),
        ("1/(2*h)", ("c - h", "c + h"), {"c": REAL, "h": POSITIVE}, "1/h"),
        ("a*s^a/x^(a + 1)", ("s", "oo"), {"s": POSITIVE, "a": POSITIVE}, "1/(a*s)"),
        ("2*b*x*exp(-b*(x^2 - t^2))", ("t", "oo"), {"t": POSITIVE, "b": POSITIVE}, "t/b"),
        ("2*sqrt(r^2 - x^2)/(pi*r^2)", ("-r", "r"), {"r": POSITIVE}, "1/r"),
        ("Piecewise((exp(-x), x < t), (2*exp(t - 2*x), True))", POSITIVE, {"t": POSITIVE}, "exp(-t)"),
        ("Piecewise((2*x/c, x < c), (2*(1 - x)/(1 - c), True))", (0, 1), {"c": (0, 1)}, "1/sqrt(c*(1 - c))"),
    ],
)
def test_reference_priors(density, support, params, expected):
    model = Model(density, {"x": support}, params)
    assert_proportional(reference_prior(model), expected, model)


def test_an_end_that_depends_on_other_data():
    support = {"x": ("-r", "r"), "y": ("-sqrt(r^2 - x^2)", "sqrt(r^2 - x^2)")}
    disc = Model("1/(pi*r^2)", support, {"r": POSITIVE})
    assert_proportional(reference_prior(disc), "1/r", disc)


def test_a_moving_end_outweighs_regular_information():
    """With the mean fixed, the shape moves the end at the rate 1/(a*(a - 1)), where the density is a."""
    model = Model("a*s^a/x^(a + 1)", {"x": ("s", "oo")}, {"s": POSITIVE, "a": ABOVE_ONE})
    assert_proportional(reference_prior(model, interest="a*s/(a - 1)"), "1/(s*(a - 1))", model)


def test_two_moving_ends_match_the_definition():
    """The prior is exp E[log posterior at the truth], here simulated for large samples under a flat prior."""
    model = Model("1/(t^3 - t)", {"x": ("t", "t^3")}, {"t": ABOVE_ONE})
    prior, n = sp.lambdify(list(model.params), reference_prior(model)), 100_000
    lower, upper = np.random.default_rng(0).exponential(size=(2, 100_000)) / n
    nodes, weights = np.polynomial.legendre.leggauss(32)

    def height(t):
        width = t**3 - t
        lo, hi = np.cbrt(t**3 - width * upper), t + width * lower
        grid = lo + (hi - lo) * (nodes[:, None] + 1) / 2
        mass = (hi - lo) / 2 * (weights @ (width / (grid**3 - grid)) ** n)
        return np.exp(-np.log(mass).mean())

    assert height(1.2) / height(3.0) == pytest.approx(prior(1.2) / prior(3.0), rel=5e-3)


def test_a_density_that_vanishes_fast_at_its_end_is_as_good_as_regular():
    density = "k/s*((x - m)/s)^(k - 1)*exp(-((x - m)/s)^k)"
    model = Model(density, {"x": ("m", "oo")}, {"m": REAL, "s": POSITIVE, "k": (2, "oo")})
    assert_proportional(reference_prior(model), "1/(k*s)", model)


def test_a_rate_of_learning_that_changes_with_a_parameter_is_refused():
    model = Model("(x - m)^(k - 1)*exp(m - x)/gamma(k)", {"x": ("m", "oo")}, {"m": REAL, "k": POSITIVE})
    with pytest.raises(NonRegularModelError, match="k - 1 > 1"):
        reference_prior(model)


def test_jeffreys_rule_points_to_the_reference_prior():
    with pytest.raises(NonRegularModelError, match="reference_prior"):
        jeffreys_prior(models.uniform)


def test_a_jump_that_cannot_be_placed_is_refused():
    density = "Piecewise((1/(4*sqrt(t)), x^2 < t), (1/(4 - 4*sqrt(t)), True))"
    with pytest.raises(NonRegularModelError, match="bound on the variable"):
        reference_prior(Model(density, {"x": (-1, 1)}, {"t": (0, 1)}))
