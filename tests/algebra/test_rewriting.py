"""Derivatives, logs, tidy forms and limits keep the value that SymPy's own evaluation gives."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import value

from intrinsic_sym import lambdify
from intrinsic_sym.algebra.calculus import derivative
from intrinsic_sym.algebra.logs import split_log
from intrinsic_sym.algebra.parser import read, read_domain
from intrinsic_sym.algebra.rational import determinant, factor, inverse
from intrinsic_sym.algebra.removable import patched
from intrinsic_sym.algebra.solving import end_value, invert
from intrinsic_sym.algebra.tidy import is_zero, tidy
from intrinsic_sym.algebra.trees import substitute

DOMAIN = read_domain({"a": (0, "oo"), "b": (0, "oo"), "p": (0, 1), "m": ("-oo", "oo")})
POINTS = [{"a": 0.7, "b": 2.3, "p": 0.35, "m": -1.4}, {"a": 3, "b": 0.5, "p": 0.8, "m": 0.6}]
a, b, p, m = sp.symbols("a b p m")


def formula(text):
    return read(text, DOMAIN)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("sqrt(1/(p^2*(1 - p)^2))", "1/(p*(1 - p))"),
        ("sqrt(a^2*m^2)", "a*Abs(m)"),
        ("log(a) - log(b) + (b - a)/a", "log(a/b) + b/a - 1"),
        ("polygamma(0, a) + 1/a", "polygamma(0, a + 1)"),
        ("loggamma(a) + log(a)", "loggamma(a + 1)"),
        ("gamma(a + 2)/gamma(a)", "a*(a + 1)"),
        ("(a*b*m^2 - 2*a*b*m*p + a*b*p^2 - a + b)/a", "b*(m - p)^2 + b/a - 1"),
        ("besselk(3/2, a)/besselk(1/2, a)", "1 + 1/a"),
    ],
)
def test_textbook_forms(text, wanted):
    assert tidy(formula(text), DOMAIN) == formula(wanted)


POSITIVE = st.recursive(
    st.sampled_from([a, b, p, 1 - p, sp.S(2), sp.exp(m), m**2]),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map(lambda pair: pair[0] + pair[1]),
        st.tuples(inner, inner).map(lambda pair: pair[0] * pair[1]),
        st.tuples(inner, inner).map(lambda pair: pair[0] / pair[1]),
        st.tuples(inner, st.sampled_from([a, m, a / (a + 1), sp.S.Half])).map(
            lambda pair: pair[0] ** pair[1]
        ),
    ),
    max_leaves=4,
)
CALLS = st.tuples(st.sampled_from([sp.log, sp.loggamma, sp.digamma, sp.tanh, sp.erf, sp.sqrt]), POSITIVE)
SUMS = st.lists(st.tuples(POSITIVE, st.sampled_from([1, -1]), CALLS), min_size=1, max_size=3).map(
    lambda terms: sum(weight * sign * head(inside) for weight, sign, (head, inside) in terms)
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(SUMS)
def test_tidying_keeps_the_value(expr):
    neat = tidy(sp.S(expr), DOMAIN)
    for point in POINTS:
        assert value(neat, point) == pytest.approx(value(expr, point), rel=1e-12, abs=1e-15)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(POSITIVE)
def test_split_logs_stay_real(expr):
    for point in POINTS:
        assert value(split_log(expr, DOMAIN), point) == pytest.approx(value(sp.log(expr), point), abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "a^(a*m)*exp(-b*a)",
        "Abs(a - 1)^3 + log(Abs(m*a))",
        "besselk(a, b*a) + besseli(2, a)",
        "zeta(a + 1) + polygamma(1, a^2)*gamma(a)",
        "hyper([a], [b], a*p)",
        "uppergamma(b, a) + Max(a, b)",
    ],
)
def test_derivatives_match_differences(text):
    expr, h = formula(text), sp.Rational(1, 10**8)
    for point in POINTS:
        slope = derivative(expr, a)
        if slope.has(sp.Derivative):  # SymPy cannot evaluate a derivative in an order
            found = lambdify([a, b, p, m], slope)(*point.values())
        else:
            found = value(slope, point)
        assert found == pytest.approx(value((expr.subs(a, a + h) - expr.subs(a, a - h)) / (2 * h), point))


@pytest.mark.parametrize(
    ("text", "zero"),
    [
        ("polygamma(1, a + 1) - polygamma(1, a) + 1/a^2", True),
        ("loggamma(a) - log(gamma(a))", True),
        ("gamma(2*a)*sqrt(pi) - 2^(2*a - 1)*gamma(a)*gamma(a + 1/2)", True),
        ("b^(a/(a + 1))*b^(1/(a + 1)) - b", True),
        ("erf(m - a) + erf(a - m)", True),
        ("sqrt(m^2) - m", False),
        ("log(m^2) - 2*log(a)", False),
    ],
)
def test_exact_zero(text, zero):
    assert is_zero(formula(text), DOMAIN) is zero


def test_a_removable_singularity_gets_its_limit():
    assert patched(formula("log(a/b)/(a - b)"), DOMAIN).subs({a: 4, b: 4}) == sp.Rational(1, 4)
    assert patched(formula("(polylog(2, m/9) - m/9)/m^2"), DOMAIN).subs(m, 0) == sp.Rational(1, 324)
    assert patched(formula("1/(a - b)"), DOMAIN) == 1 / (a - b)


@pytest.mark.parametrize("text", ["log(p/(1 - p))", "(1 - p^a)^b", "p*(2 - p)", "tan(p)", "exp(p) - exp(-p)"])
def test_inverses(text):
    expr = formula(text)
    assert value(invert(expr, p, sp.Symbol("y"), DOMAIN).subs("y", expr), POINTS[0]) == pytest.approx(0.35)


def test_no_inverse_where_two_values_meet():
    assert invert(m**2, m, a, DOMAIN) is None
    assert invert(sp.Piecewise((m, m < 0), (2 * m, True)), m, a, DOMAIN) is None


def test_limits_at_the_ends():
    assert end_value(a / (a + b), a, sp.oo, DOMAIN) == 1
    assert end_value(p * sp.log(p), p, sp.S.Zero, DOMAIN) == 0
    assert end_value(p**a, a, sp.oo, DOMAIN) == 0


def test_matrices():
    matrix = sp.Matrix([[a, 1, 0], [1, sp.log(b), p], [0, p, m]])
    assert sp.expand(determinant(matrix) - matrix.det()) == 0
    assert (inverse(matrix) * matrix).applyfunc(sp.cancel) == sp.eye(3)


def test_substitution_avoids_capture():
    inside = sp.Integral(sp.exp(-a * m), (m, 0, sp.oo))
    assert substitute(inside, {a: m}).subs(m, 2).doit() == sp.S.Half


@pytest.mark.parametrize("text", ["exp(0.12345678901234567*a) - exp(a)", "a^999983 - 1", "(a + b + p)^5000"])
def test_high_powers_never_reach_flint(text):
    """FLINT would take hours, in C, or overflow."""
    assert factor(formula(text)) == formula(text)
