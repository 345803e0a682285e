"""The checks convict planted faults, and acquit valid densities and right formulas."""

import pytest
import sympy as sp
from sympy import Abs, Eq, Piecewise, Rational, exp, factorial, gamma, log, loggamma, oo, pi, polygamma, sqrt

from intrinsic_sym.algebra.ranges import Range
from intrinsic_sym.numeric import checks
from intrinsic_sym.numeric.checks import check_integrals, density_defect
from intrinsic_sym.numeric.points import sample_points, sampled_sign

a, b, c, d, x, y, z = sp.symbols("a b c d x y z")
REAL, POSITIVE, UNIT = Range(-oo, oo), Range(sp.S(0), oo), Range(sp.S(0), sp.S(1))
MIRRORED = Range(sp.S(-1), sp.S(0))
ARC = Range(-pi / 2, pi / 2)
COUNT = Range(sp.S(0), oo, integer=True)


def gamma_density(shape, rate, at=x):
    return rate**shape * at ** (shape - 1) * exp(-rate * at) / gamma(shape)


def log_ratio(p, q):
    return log(sp.Mul(p, 1 / q, evaluate=False), evaluate=False)


def status(weight, integrand, claim, over, domain):
    return check_integrals(weight, [integrand], [claim], over, domain)[0].status


def poisson(mean):
    return exp(-mean) * mean**x / factorial(x)


def inflated(mean):
    return Piecewise((1 + exp(-mean), Eq(x, 0)), (poisson(mean), True)) / 2


LAPLACE, GUMBEL = exp(-Abs(x) / a) / (2 * a), exp(-x / c - exp(-x / c)) / c
NORMAL_GAMMA = gamma_density(a, 1, y) * sqrt(y / (2 * pi)) * exp(-y * x**2 / 2)
# The weight, the integrand, their integral, and the variables. Each has the parameters a and c.
TRUTHS = {
    "gamma": (
        gamma_density(a, 1), log_ratio(gamma_density(a, 1), gamma_density(c, 1)),
        (a - c) * polygamma(0, a) - loggamma(a) + loggamma(c), {x: POSITIVE},
    ),
    "poisson": (poisson(a), log_ratio(poisson(a), poisson(c)), a * log(a / c) - a + c, {x: COUNT}),
    "inflated": (inflated(a), c * x, a * c / 2, {x: COUNT}),
    "kink": (LAPLACE, Abs(x - c), c + a * exp(-c / a), {x: REAL}),
    "overflowing tail": (
        LAPLACE, log_ratio(LAPLACE, GUMBEL),
        Piecewise((c**2 / (c**2 - a**2) + log(c / (2 * a)) - 1, a < c), (oo, True)), {x: REAL},
    ),
    "independent": (gamma_density(a, 1) * gamma_density(c, 1, y), x * y, a * c, {x: POSITIVE, y: POSITIVE}),
}  # fmt: skip
FAULTS = {
    "a small term": Rational(1, 10**5),
    "on one branch": Piecewise((1, 3 * a < c), (0, True)),
    "at an integer": Piecewise((1, Eq(a, 2)), (0, True)),
    "undefined": sp.nan,
    "infinite": oo,
}


@pytest.mark.parametrize("name", TRUTHS)
def test_a_right_form_agrees(name):
    weight, integrand, claim, over = TRUTHS[name]
    (check,) = check_integrals(weight, [integrand], [claim], over, {a: POSITIVE, c: POSITIVE})
    assert check.status == "agrees"
    assert check.points >= 7


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", TRUTHS)
def test_a_planted_fault_is_caught(name, fault):
    weight, integrand, claim, over = TRUTHS[name]
    assert status(weight, integrand, claim + FAULTS[fault], over, {a: POSITIVE, c: POSITIVE}) == "fails"


@pytest.mark.parametrize("name", ["gamma", "poisson"])
def test_a_fault_at_equal_parameters_alone_is_caught(name):
    weight, integrand, claim, over = TRUTHS[name]
    wrong = Piecewise((Rational(1, 1000), Eq(a, c)), (claim, True))
    (check,) = check_integrals(weight, [integrand], [wrong], over, {a: POSITIVE, c: POSITIVE})
    assert check.status == "fails"
    assert check.counterexample[a] == check.counterexample[c]


@pytest.mark.parametrize(
    ("claim", "wanted"),
    [
        (Piecewise((a / (a - 1), a > 1), (oo, True)), "agrees"),
        (a / (a - 1), "fails"),
        (Piecewise((a / (a - 1), a > 2), (oo, True)), "fails"),
    ],
    ids=str,
)
def test_conditions_for_convergence(claim, wanted):
    assert status(a / x ** (a + 1), x, claim, {x: Range(sp.S(1), oo)}, {a: POSITIVE}) == wanted


def test_dependent_variables():
    over, domain = {y: POSITIVE, x: REAL}, {a: POSITIVE}
    found = check_integrals(NORMAL_GAMMA, [x**2 * y**2] * 2, [a, a * Rational(101, 100)], over, domain)
    assert [check.status for check in found] == ["agrees", "fails"]
    simplex = {x: UNIT, y: Range(sp.S(0), 1 - x), z: Range(sp.S(0), 1 - x - y)}
    found = check_integrals(sp.S(6), [a * z] * 2, [a / 4, a / 5], simplex, domain)
    assert [check.status for check in found] == ["agrees", "fails"]


def test_a_lattice_that_misses_the_mass_is_no_verdict():
    parts = sp.symbols("x1:20")
    simplex = {part: Range(sp.S(0), 1 - sp.Add(*parts[:i])) for i, part in enumerate(parts)}
    dirichlet = gamma(20 * a) / gamma(a) ** 20 * sp.Mul(*(t ** (a - 1) for t in (*parts, 1 - sum(parts))))
    assert density_defect(dirichlet, simplex, {a: POSITIVE}) is None


def test_a_doubt_that_cannot_be_cleared_in_time_counts_against_the_form(monkeypatch):
    monkeypatch.setattr(checks, "_second_look", lambda *_: None)
    assert status(exp(-x), a * x, 2 * a, {x: POSITIVE}, {a: POSITIVE}) == "fails"


def test_poor_quadrature_is_no_verdict():
    assert status(1 / (1 + x), sp.sin(x), sp.S(7), {x: POSITIVE}, {}) == "unchecked"


@pytest.mark.parametrize(
    ("density", "support", "domain"),
    [
        (gamma_density(exp(a), b), POSITIVE, {a: REAL, b: POSITIVE}),
        (exp(-(log(x) ** 2) / (2 * exp(2 * a))) / (x * exp(a) * sqrt(2 * pi)), POSITIVE, {a: REAL}),
        (2 * x ** (2 * a - 1) * (1 - x**2) ** (b - 1) / sp.beta(a, b), UNIT, {a: POSITIVE, b: POSITIVE}),
        (a * b * (-log(x)) ** (b - 1) * exp(-a * (-log(x)) ** b) / x, UNIT, {a: POSITIVE, b: POSITIVE}),
        (a * exp(b) * (-x) ** (a - 1) * (1 - (-x) ** a) ** (exp(b) - 1), MIRRORED, {a: POSITIVE, b: REAL}),
        (a * (1 - exp(-x)) ** (a - 1) * exp(-x), POSITIVE, {a: POSITIVE}),
        (x ** (-a - 1) / sp.zeta(a + 1), Range(sp.S(1), oo, integer=True), {a: POSITIVE}),
        (exp(-2 * a) * sp.besseli(Abs(x), 2 * a), Range(-oo, oo, integer=True), {a: POSITIVE}),
        (inflated(a), COUNT, {a: POSITIVE}),
        (b * exp(-2 * b * Abs(sp.tan(x) - sp.sinh(a))) / sp.cos(x) ** 2, ARC, {a: REAL, b: POSITIVE}),
    ],
    ids=str,
)  # fmt: skip
def test_a_valid_density_is_accepted(density, support, domain):
    assert density_defect(density, {x: support}, domain) is None


@pytest.mark.parametrize(
    ("density", "support", "words"),
    [
        (gamma_density(a, 1) * Rational(10001, 10000), POSITIVE, "mass 1.0001"),
        (inflated(a) * Rational(1001, 1000), COUNT, "mass 1.001"),
        (a * exp(-x), POSITIVE, "not 1, at a ="),
        (1 / x, POSITIVE, "mass inf"),
        (Abs(a - 1) / x**a, Range(sp.S(1), oo), "mass inf"),
        (1 + a * (2 * x - 1), UNIT, "negative"),
        (sqrt(x - 1), POSITIVE, "not a real number"),
    ],
    ids=str,
)
def test_an_invalid_density_is_refused(density, support, words):
    assert words in density_defect(density, {x: support}, {a: POSITIVE})


@pytest.mark.parametrize("kind", ["ordinary", "wide", "awkward"])
def test_points_respect_dependent_ranges(kind):
    points = sample_points({a: Range(sp.S(1), oo, integer=True), b: Range(sp.S(0), a)}, 20, kind)
    assert len(points[a]) == 20
    assert ((points[a] % 1 == 0) & (points[b] > 0) & (points[b] < points[a])).all()


@pytest.mark.parametrize(
    ("expr", "sign"),
    [(a - 1 - log(a), 1), (polygamma(2, a), -1), (log(a), None), (log(a**2) - 2 * log(a), 0)],
)
def test_sampled_sign(expr, sign):
    assert sampled_sign(expr, {a: POSITIVE}) == sign
