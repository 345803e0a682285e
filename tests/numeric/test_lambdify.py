"""lambdify against mpmath, on formulas that plain floats get wrong."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Piecewise, besseli, besselk, erf, erfc, exp, gamma, hyper, log, loggamma, oo, polygamma

import intrinsic_sym as isym

a, b, c, d, p, q, x = sp.symbols("a b c d p q x")
BERNOULLI = p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))
GAMMA = (a - c) * polygamma(0, a) - loggamma(a) + loggamma(c) + c * log(b / d) + a * (d - b) / b
STUDENT = (polygamma(1, a / 2) - polygamma(1, (a + 1) / 2)) / 4 - (a + 5) / (2 * a * (a + 1) * (a + 3))


def by_mpmath(expr, point, digits=120):
    with mp.workdps(digits):
        return mp.re(sp.lambdify([*point], expr, "mpmath")(*map(mp.mpf, point.values())))


def close(wanted):
    return pytest.approx(float(wanted), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("expr", "point"),
    [
        (BERNOULLI, {p: 0.3, q: 0.3 + 1e-9}),
        (BERNOULLI, {p: 1e-300, q: 1 - 1e-16}),
        (GAMMA, {a: 2.5, b: 1, c: 2.5 + 1e-12, d: 1}),
        (GAMMA, {a: 1e15, b: 3, c: 1e15 + 1e7, d: 3}),
        (STUDENT, {a: 1e7}),
        (a + loggamma(a) + (1 - a) * polygamma(0, a), {a: 1e17}),
        (log(besseli(0, a)) - a * besseli(1, a) / besseli(0, a), {a: 1e9}),
        (log(besseli(a, b)), {a: 5000, b: 0.01}),
        (log(besselk(a, b)), {a: 700, b: 90}),
        (besseli(a + 1, b) / besseli(a, b), {a: 150, b: 170}),
        (log(erfc(a)), {a: 30}),
        (log(1 + erf(a)), {a: -12}),
        (exp(-(a**2)) / erfc(a) - a * sp.sqrt(sp.pi), {a: 1e12}),
        (log(1 + exp(a)), {a: 800}),
        (log(1 - exp(-a)), {a: 1e-30}),
        (exp(-a) * a**b / sp.factorial(b), {a: 2000, b: 2000}),
        (sp.binomial(a, b), {a: 200, b: 100}),
        (gamma(a + sp.S.Half) / gamma(a), {a: 1e12}),
        (hyper([100, 100], [300], a), {a: -0.5}),
        (hyper([1, 1 + 1 / a], [2 + 1 / a], 1 - b), {a: 1.28, b: 1e-12}),
        (sp.uppergamma(a, b), {a: -1 / 3, b: 1.5}),
        (sp.Mul(-1, -1, a, evaluate=False), {a: 2}),
    ],
    ids=str,
)
def test_nine_digits_where_floats_fail(expr, point):
    assert isym.lambdify([*point], expr)(*point.values()) == close(by_mpmath(expr, point))


UNARY = """exp log sqrt Abs sign floor ceiling frac sin cos tan cot sec csc asin acos atan acot sinh cosh tanh
coth sech csch asinh atanh erf erfc erfi erfinv gamma loggamma factorial digamma trigamma harmonic zeta
LambertW Ei Si Ci Shi Chi li airyai airybi elliptic_k"""
BINARY = "besseli besselk besselj bessely beta binomial rf ff uppergamma lowergamma expint polylog zeta atan2"


@pytest.mark.parametrize(
    "expr",
    [
        *(getattr(sp, name)(x) for name in UNARY.split()),
        *(getattr(sp, name)(a, x) for name in BINARY.split()),
        sp.acosh(a),
        polygamma(3, x),
        sp.lerchphi(x, 2, a),
        hyper([a], [2], x),
        hyper([1, 1, a], [2, 4], x),
        sp.betainc(a, 2, 0, x),
        sp.Min(a, x),
        sp.Max(a, x),
        sp.Heaviside(x - a),
    ],
    ids=str,
)
def test_every_function_in_floats_and_to_many_digits(expr):
    wanted = expr.subs({a: sp.Rational(5, 2), x: sp.Rational(3, 8)}).evalf(40, chop=True)
    assert isym.lambdify([a, x], expr)(2.5, 0.375) == close(wanted)
    precise = isym.lambdify([a, x], expr, digits=30)(2.5, 0.375)
    assert abs(sp.Float(precise, 40) - wanted) <= 1e-29 * abs(wanted)


def test_derivatives_in_an_order():
    at_next = sp.Subs(sp.Derivative(besselk(x, b), x), x, a + 1)
    assert isym.lambdify([a, b], at_next)(0.3, 2) == close(mp.diff(lambda v: mp.besselk(v, 2), 1.3))
    assert isym.lambdify([a], sp.Derivative(sp.zeta(a), (a, 2)))(1.5) == close(mp.zeta(1.5, 1, 2))


@pytest.mark.parametrize(
    ("expr", "point", "wanted"),
    [
        (BERNOULLI, {p: 0, q: 0.5}, np.log(2)),
        (BERNOULLI, {p: 1, q: 1}, 0),
        (BERNOULLI, {p: 0.5, q: 0}, np.inf),
        (GAMMA, {a: 1.7, b: 0.3, c: 1.7, d: 0.3}, 0),
        ((exp(a) - 1) / a, {a: 0}, 1),
        (a / (a + 1), {a: np.inf}, 1),
        (Piecewise((0, Eq(a, 0)), (1 / a, True)), {a: 0}, 0),
        (Piecewise((log(b / a), a <= b), (oo, True)), {a: 2, b: 1}, np.inf),
        (loggamma(a), {a: -3}, np.inf),
    ],
    ids=str,
)
def test_boundaries_take_their_limits(expr, point, wanted):
    assert isym.lambdify([*point], expr)(*point.values()) == close(wanted)


@pytest.mark.parametrize(
    ("expr", "value"),
    [(log(a), -1), (sp.sqrt(a), -1), (a + 1, np.nan), (sp.nan, 1), (Piecewise((1, a > 0)), -1)],
    ids=str,
)
def test_what_is_not_a_real_number_is_nan(expr, value):
    assert np.isnan(isym.lambdify([a], expr)(value))
    assert mp.isnan(isym.lambdify([a], expr, digits=20)(value))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-20, 30), st.floats(-20, 20), st.floats(-15, 1), st.sampled_from([-1, 1]))
def test_a_divergence_is_accurate_and_never_negative(shape, rate, gap, side):
    point = {a: np.exp(shape), b: np.exp(rate), c: np.exp(shape + side * 10**gap), d: np.exp(rate)}
    found = isym.lambdify([*point], GAMMA)(*point.values())
    assert found >= 0
    assert found == pytest.approx(float(by_mpmath(GAMMA, point)), rel=1e-9, abs=1e-90)


def test_a_function_that_arb_cannot_bound_is_not_taken_for_zero():
    f = isym.lambdify([a], exp(-2 * a) * hyper([], [1], a**2 + sp.S(1) / 3), digits=15)
    assert f(2e40) == close(1 / np.sqrt(8e40 * np.pi))


def test_equal_values_that_make_a_condition_undefined():
    total = sp.Sum(b**x, (x, 0, oo))
    expr = total - 1 / (1 - a) + Piecewise((0, (a - b) * log(a - b) + total <= 0), (a - b, True))
    assert isym.lambdify([a, b], expr)(0.5, 0.5) == 0


def test_broadcasting():
    f = isym.lambdify("a b", sp.Matrix([[1 / a, 0], [0, b]]))
    found = f([[1], [2]], b=[3, 4, 5])
    assert found.shape == (2, 3, 2, 2)
    assert found[1, 2].tolist() == [[0.5, 0], [0, 5]]
    assert isym.lambdify([a], sp.S(2))(np.ones(3)).tolist() == [2, 2, 2]
    assert isym.lambdify([a], log(a))([]).shape == (0,)
    assert isym.lambdify([a, b], a**-b)(np.array([10]), np.array([30])) == close(1e-30)


def test_arrays_longer_than_a_block():
    values = np.linspace(1, 2, 40_001)
    np.testing.assert_allclose(isym.lambdify([a], log(a))(values), np.log(values), rtol=1e-12)


def test_names_are_only_names():
    e, named, own = sp.symbols("e gamma self")
    f = isym.lambdify([e, named, own], e + sp.E * named * gamma(own))
    assert f(10, gamma=2, self=3) == close(10 + 4 * np.e)


def test_digits_take_fractions_exactly_and_leave_the_libraries_alone():
    before = mp.mp.prec, flint.ctx.prec
    found = isym.lambdify([p, q], BERNOULLI, digits=50)(Fraction(3, 10), sp.Rational(1, 3))
    assert (mp.mp.prec, flint.ctx.prec) == before
    with mp.workdps(70):
        wanted = mp.mpf(3) / 10 * mp.log(mp.mpf(9) / 10) + mp.mpf(7) / 10 * mp.log(mp.mpf(21) / 20)
        assert abs(found / wanted - 1) < 1e-49


def test_pickles_and_serves_several_threads():
    f = pickle.loads(pickle.dumps(isym.lambdify([a], STUDENT)))
    shapes = [10.0**k for k in range(3, 19)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(f, shapes))
    assert found == [close(by_mpmath(STUDENT, {a: shape})) for shape in shapes]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([a], a * b), "holds b"),
        (([a, a], a), "distinct"),
        (([a], [a, a]), "Matrix"),
        (([a], sp.Function("g")(a)), "no real numerical value"),
        (([a], sp.Integral(a, a)), "no limits"),
        (([a], a, 0), "digits"),
    ],
)
def test_a_bad_expression_is_refused(arguments, words):
    with pytest.raises(isym.ModelError, match=words):
        isym.lambdify(*arguments)


@pytest.mark.parametrize("digits", [None, 20])
@pytest.mark.parametrize("values", [(1,), (1, 2, 3), (1, 2j), (1, "two"), (1, None), ([1, 2], [1, 2, 3])])
def test_bad_values_are_refused(values, digits):
    with pytest.raises(isym.DataError, match="one real number or array for each"):
        isym.lambdify([a, b], a + b, digits)(*values)
