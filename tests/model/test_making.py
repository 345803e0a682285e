"""Made models have the densities of SciPy's distributions."""

import pytest
import sympy as sp
from oracle import COUNTS, POSITIVE, REAL, UNIT, model, value
from scipy import stats
from sympy import stats as sympy_stats

import intrinsic_sym as isym

NORMAL = model("exp(-(x-m)^2/(2*s^2))/(s*sqrt(2*pi))", REAL, m=REAL, s=POSITIVE)
GAMMA = model("b^a*x^(a-1)*exp(-b*x)/gamma(a)", POSITIVE, a=POSITIVE, b=POSITIVE)
POISSON = model("a^x*exp(-a)/factorial(x)", COUNTS, a=POSITIVE)
POINT = {"x": 2, "y": 0.8, "x1": 0.3, "x2": 4, "m": 0.4, "s": 1.5, "a": 2.5, "b": 0.7, "w": 0.3, "mean": 3}
a, b = sp.symbols("a b", positive=True)


@pytest.mark.parametrize(
    ("make", "wanted"),
    [
        (
            lambda: isym.transform(NORMAL, {"y": "exp(x)"}),
            stats.lognorm(1.5, scale=2.718281828459045**0.4).pdf(0.8),
        ),
        (lambda: isym.transform(GAMMA, {"y": "1/x"}), stats.invgamma(2.5, scale=0.7).pdf(0.8)),
        (lambda: isym.transform(POISSON, {"x": "x + 1"}), stats.poisson(2.5, loc=1).pmf(2)),
        (
            lambda: isym.reparametrize(GAMMA, {"b": "a/mean"}, {"mean": POSITIVE}),
            stats.gamma(2.5, scale=1.2).pdf(2),
        ),
        (
            lambda: isym.truncate(NORMAL, {"x": (0, 3)}),
            stats.truncnorm(-0.4 / 1.5, 2.6 / 1.5, 0.4, 1.5).pdf(2),
        ),
        (
            lambda: isym.truncate(POISSON, {"x": isym.integers(1, "oo")}),
            stats.poisson(2.5).pmf(2) / stats.poisson(2.5).sf(0),
        ),
        (
            lambda: isym.mixture(NORMAL, GAMMA),
            0.3 * stats.norm(0.4, 1.5).pdf(2) + 0.7 * stats.gamma(2.5, scale=1 / 0.7).pdf(2),
        ),
        (
            lambda: isym.independent(NORMAL, POISSON),
            stats.norm(0.4, 1.5).pdf(0.3) * stats.poisson(2.5).pmf(4),
        ),
        (lambda: isym.from_random_variable(sympy_stats.Gamma("x", a, b)), stats.gamma(2.5, scale=0.7).pdf(2)),
        (lambda: isym.from_random_variable(sympy_stats.Poisson("x", a)), stats.poisson(2.5).pmf(2)),
        (lambda: isym.from_random_variable(sympy_stats.Uniform("x", 0, a)), 0.4),
        (lambda: isym.from_random_variable(sympy_stats.Die("x", 6)), 1 / 6),
    ],
)
def test_density(make, wanted):
    assert value(make().density, POINT) == pytest.approx(wanted)


def test_a_transformed_support_follows():
    assert str(isym.transform(GAMMA, {"y": "exp(-x)"}).support[sp.Symbol("y")]) == "(0, 1)"


def test_sympys_wrong_support_is_caught():
    kumaraswamy = sympy_stats.Kumaraswamy("x", a, b)
    with pytest.raises(isym.ModelError, match="support="):
        isym.from_random_variable(kumaraswamy)
    assert isym.from_random_variable(kumaraswamy, support=UNIT).support[sp.Symbol("x")].hi == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: isym.transform(NORMAL, {"y": "x^2"}), "monotone"),
        (lambda: isym.transform(POISSON, {"y": "2*x"}), "count"),
        (lambda: isym.transform(NORMAL, {"m": "2*x"}), "taken"),
        (lambda: isym.truncate(NORMAL, {"m": UNIT}), "not a data variable"),
        (lambda: isym.truncate(POISSON, {"x": POSITIVE}), "includes both ends"),
        (lambda: isym.truncate(NORMAL, {"x": COUNTS}), "a pair"),
        (lambda: isym.truncate(NORMAL, UNIT), "is a dict"),
        (lambda: isym.transform(NORMAL, "exp(x)"), "is a dict"),
        (lambda: isym.reparametrize(NORMAL, "1/c", {"c": POSITIVE}), "is a dict"),
        (lambda: NORMAL(2), "is a dict"),
        (lambda: isym.mixture(NORMAL, POISSON), "one sample space"),
        (lambda: isym.mixture(NORMAL, NORMAL, weights=[2]), "negative"),
        (lambda: isym.independent(GAMMA, NORMAL(m="a")), "rename"),
        (lambda: isym.from_random_variable(sympy_stats.Normal("x", 0, 1) + 1), "single"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(isym.ModelError, match=message):
        make()
