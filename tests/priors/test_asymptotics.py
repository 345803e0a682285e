"""Asymptotic series, against mpmath far out."""

import mpmath as mp
import pytest
import sympy as sp
from sympy import besseli, besselk, erfc, exp, gamma, log, polygamma, sqrt

from intrinsic_sym.algebra.domain import Domain
from intrinsic_sym.algebra.ranges import POSITIVE
from intrinsic_sym.priors.asymptotics.expansion import deepening
from intrinsic_sym.priors.asymptotics.measured import measured_growth
from intrinsic_sym.priors.asymptotics.series import t, written
from intrinsic_sym.priors.asymptotics.witness import Unresolved, cases, witnesses

a, u = sp.symbols("a u")
THIRD = sp.Rational(1, 3)


@pytest.mark.parametrize(
    "expr",
    [
        t * polygamma(1, t) - 1,
        polygamma(1, t / 2) - polygamma(1, (t + 1) / 2) - 2 * (t + 5) / (t * (t + 1) * (t + 3)),
        polygamma(0, 1 / t) + t,
        gamma(t + THIRD) / gamma(t),
        1 - besseli(1, t) / besseli(0, t),
        besselk(THIRD, t) * exp(t),
        besselk(0, 1 / t),
        1 - sqrt(sp.pi) * t * exp(t**2) * erfc(t),
        sp.uppergamma(THIRD, t) * exp(t),
        sp.lowergamma(THIRD, 1 / t),
        sp.expint(1, t) * exp(t) - 1 / t,
        sp.pi / 2 - sp.atan(t),
        sp.zeta(1 + 1 / t),
        (1 + 1 / t) ** t - sp.E,
        log(1 + t) / log(t) - 1,
        sp.Min(t, sqrt(t)) + sp.Abs(1 - t),
    ],
)
def test_leading_terms(expr):
    monomial, coefficient = deepening(lambda e: e.of(expr).leading)(next(witnesses(Domain())))
    with mp.workdps(200):
        exact, leading = (
            sp.lambdify(t, e, "mpmath")(mp.mpf(10) ** 30) for e in (expr, coefficient * written(monomial))
        )
        assert mp.almosteq(exact / leading, 1, 0.01)


def test_an_answer_that_depends_on_a_symbol_comes_in_cases():
    found = cases(deepening(lambda e: e.converges(t**a / (1 + t**2))), witnesses(Domain({a: POSITIVE})))
    assert [[case.result for case in found if case.condition.subs(a, v)] for v in (1, 3)] == [[True], [False]]


@pytest.mark.parametrize(
    ("integrand", "growth"),
    [(exp(-u) / (1 + t * u), log(t) / t), (exp(-t * u) * sqrt(u) / (1 + u), t ** sp.Rational(-3, 2))],
)
def test_measured_growth(integrand, growth):
    assert measured_growth(sp.Integral(integrand, (u, 0, sp.oo)), Domain()) == growth


def test_a_growth_that_varies_is_not_guessed():
    with pytest.raises(Unresolved):
        measured_growth(sp.Integral(exp(-t * u) * u**a, (u, 0, sp.oo)), Domain({a: POSITIVE}))
