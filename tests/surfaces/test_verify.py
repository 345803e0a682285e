"""``verify`` on identities from the handbooks, and on formulas made to slip through a numerical check."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import oo
from sympy.logic.boolalg import Boolean

import intrinsic_sym as isym
from intrinsic_sym.surfaces.verification.equations import read_equations
from intrinsic_sym.surfaces.verification.proof import are_equal

POSITIVE, REAL, UNIT = (0, oo), (-oo, oo), (0, 1)
DOMAIN = {
    **dict.fromkeys(["a", "b", "c", "t", "s"], POSITIVE),
    **dict.fromkeys(["u", "v"], REAL),
    **dict.fromkeys(["p", "q"], UNIT),
    "n": isym.integers(1, oo),
    "k": isym.integers(0, "n"),
    "bit": isym.integers(0, 1),
    "above": ("t", oo),
}
UNIFORM_LOSS = (
    "Piecewise((2*exp(n*log(t) - n*log({0})) + n*log({0}/t) - 1, {0} >= t), (1 + n*log(t/{0}), True))"
)
BOTH_DIRECTIONS = "Min(u + (exp(-2*u) - 1)/2, -u + (exp(2*u) - 1)/2)"
a, b, t, p = sp.symbols("a b t p")

PROVED = [
    ("polygamma(1, a + 1)", "polygamma(1, a) - 1/a^2"),
    ("loggamma(a + 2)", "log(gamma(a)) + log(a^2 + a)"),
    ("gamma(2*a)", "2^(2*a - 1)*gamma(a)*gamma(a + 1/2)/sqrt(pi)"),
    ("polygamma(0, 2*a)", "(polygamma(0, a) + polygamma(0, a + 1/2))/2 + log(2)"),
    ("gamma(p)*gamma(1 - p)", "pi/sin(pi*p)"),
    ("polygamma(0, 1 - p) - polygamma(0, p)", "pi*cot(pi*p)"),
    ("polygamma(1, 1 - p) + polygamma(1, p)", "pi^2/sin(pi*p)^2"),
    ("beta(a + 1, b)", "beta(a, b)*a/(a + b)"),
    ("binomial(n + 1, k + 1)", "binomial(n, k)*(n + 1)/(k + 1)"),
    ("harmonic(n)", "polygamma(0, n + 1) + EulerGamma"),
    ("sqrt(1/(p*(1 - p)))", "1/(sqrt(p)*sqrt(1 - p))"),
    ("sqrt((1 - p)^2)", "1 - p"),
    ("sqrt(u^2)", "Abs(u)"),
    ("log(u^2 + 2*u^2*t + u^2*t^2)", "2*log(Abs(u)) + 2*log(1 + t)"),
    ("sqrt(3 + 2*sqrt(2))", "sqrt(2*sqrt(2) + 3)"),
    ("log(1 + exp(u))", "u + log(1 + exp(-u))"),
    ("tanh(u/2)", "2/(1 + exp(-u)) - 1"),
    ("sin(u)^2 + cos(u)^2", "1"),
    ("sin(2*u)", "2*sin(u)*cos(u)"),
    ("atan(t) + atan(1/t)", "pi/2"),
    ("asin(p) + acos(p)", "pi/2"),
    ("erfc(-u)", "1 + erf(u)"),
    ("besselk(a + 1, t) - besselk(a - 1, t)", "2*a/t*besselk(a, t)"),
    ("uppergamma(a + 1, t)", "a*uppergamma(a, t) + t^a*exp(-t)"),
    ("hyper([a], [b], u)", "exp(u)*hyper([b - a], [b], -u)"),
    ("hyper([a, b], [c], p)", "(1 - p)^(c - a - b)*hyper([c - a, c - b], [c], p)"),
    ("hyper([a, b], [c], -t)", "(1 + t)^(-a)*hyper([a, c - b], [c], t/(1 + t))"),
    ("b*hyper([a], [b], u) - b*hyper([a - 1], [b], u)", "u*hyper([a], [b + 1], u)"),
    ("(b - a)*hyper([a - 1], [b], u) + (2*a - b + u)*hyper([a], [b], u)", "a*hyper([a + 1], [b], u)"),
    ("hyper([1], [2], t)", "(exp(t) - 1)/t"),
    ("p*hyper([1, 1], [2], p)", "-log(1 - p)"),
    ("besseli(a, t)", "(t/2)^a*hyper([], [a + 1], t^2/4)/gamma(a + 1)"),
    ("cos(pi*n)^2", "1"),
    ("(-1)^(2*n)", "1"),
    ("bit^3", "bit"),
    ("p^bit*(1 - p)^(1 - bit)", "bit*p + (1 - bit)*(1 - p)"),
    ("Max(u, v)", "(u + v + Abs(u - v))/2"),
    ("Min(a, b, c) + Max(a, b, c)", "Min(a, Min(b, c)) + Max(Max(a, b), c)"),
    ("Min(a, b)*Max(a, b)", "a*b"),
    ("sign(u)*u", "Abs(u)"),
    ("Abs(log(a/b))", "Piecewise((log(a/b), a >= b), (log(b) - log(a), True))"),
    ("Piecewise((log(b/a), a <= b), (oo, True))", "Piecewise((oo, b < a), (log(b) - log(a), True))"),
    ("Piecewise((exp(u), exp(u) < v + u), (v + u, True))", "Min(exp(u), u + v)"),
    ("2*(t/above)^n - n*log(t/above) - 1", UNIFORM_LOSS.format("above")),
    ("(2*Abs(u) + exp(-2*Abs(u)) - 1)/2", BOTH_DIRECTIONS),
    ("a < b", "log(a) < log(b)"),
    ("True", "log(1 + t) < t"),
    ("(t^2 - 1)/(t - 1)", "t + 1"),
    ("oo", "oo"),
    ("gamma(3*a)", "3^(3*a - 1/2)*gamma(a)*gamma(a + 1/3)*gamma(a + 2/3)/(2*pi)"),
    ("3*polygamma(0, 3*a)", "polygamma(0, a) + polygamma(0, a + 1/3) + polygamma(0, a + 2/3) + log(27)"),
    ("beta(1/2, 201/2)", "gamma(1/2)*gamma(201/2)/gamma(101)"),
    ("polygamma(1, a)", "zeta(2, a)"),
    ("polygamma(1, n + 1)", "pi^2/6 - harmonic(n, 2)"),
    ("tan(pi*p/2)", "sin(pi*p)/(1 + cos(pi*p))"),
    ("a^log(b)", "b^log(a)"),
    ("exp(-n*(t + s)/2)*hyper([], [1], n^2*t*s/4)", "exp(-n*(t + s)/2)*besseli(0, n*sqrt(t*s))"),
    ("Min(a/b - log(a/b), b/a - log(b/a))", "Piecewise((a/b - log(a/b), a <= b), (b/a - log(b/a), True))"),
]
REFUTED = [
    ("Abs(u)^3", "u^3"),
    ("Abs(t - 10^6)", "10^6 - t"),
    ("Abs(t - 10^50)", "10^50 - t"),
    ("Max(t, 10^-25)", "t"),
    ("t*exp(pi*sqrt(163))", "t*(640320^3 + 744)"),
    ("t + 10^-120", "t"),
    ("sqrt(t^2 + 10^-100)", "t"),
    ("t + exp(-10^6*(t - 1234)^2)", "t"),
    ("Piecewise((0, Abs(t - 3.7) < 10^-9), (t, True))", "t"),
    ("Piecewise((0, Abs(log(t) - 7) < 10^-9), (t, True))", "t"),
    ("Piecewise((0, (t - 5)^2 < 10^-12), (t, True))", "t"),
    ("Piecewise((0, Eq(t, 17/7)), (t, True))", "t"),
    ("Piecewise((0, Eq(t, pi)), (t, True))", "t"),
    ("Piecewise((0, Eq(a, b)), (a, True))", "a"),
    ("Piecewise((0, Eq(n, 1001)), (n, True))", "n"),
    ("Piecewise((0, (a > 10^4) & (b < 10^-4) & (Abs(c - 77) < 1)), (a, True))", "a"),
    ("Piecewise((1, t > 2), (0, True))", "Piecewise((1, t >= 2), (0, True))"),
    ("Piecewise((log(b/a), a <= b), (oo, True))", "Abs(log(b/a))"),
    ("cos(pi*t)^2", "1"),
    ("cos(pi*n)", "1"),
    ("floor(t)", "t"),
    ("atan(u) + atan(1/u)", "pi/2"),
    ("atan(a) + atan(b)", "atan((a + b)/(1 - a*b))"),
    ("asin(sin(t))", "t"),
    ("log(u^2)", "2*log(u)"),
    ("sqrt(u)*sqrt(v)", "sqrt(u*v)"),
    ("(u^3)^(1/3)", "u"),
    ("log(u*v)", "log(u) + log(v)"),
    ("polygamma(0, a)", "log(a) - 1/(2*a)"),
    ("hyper([a], [b], u)", "exp(u)*hyper([b - a], [b], u)"),
    ("2*(t/s)^n - n*log(t/s) - 1", UNIFORM_LOSS.format("s")),
    ("2*Abs(u) + 2*exp(-2*Abs(u)) - 1", BOTH_DIRECTIONS),
    ("gamma(a + 1)*(1 + 10^-12)", "a*gamma(a)"),
    ("ceiling(t)", "floor(t) + 1"),
    ("floor(t + 10^-9)", "floor(t)"),
    ("Piecewise((0, (t > 40) & Eq(t, floor(t))), (t, True))", "t"),
    ("Piecewise((0, Eq(u^2 - u, 1)), (1, True))", "1"),
    ("Heaviside(log(t) - 1)", "Piecewise((1, log(t) > 1), (0, True))"),
    ("Max((a - b - 1/7)^2 + (a + b - 11)^2, 10^-4)", "(a - b - 1/7)^2 + (a + b - 11)^2"),
    ("Max(gamma(a), 0.885604)", "gamma(a)"),
    ("Abs(log(log(t + 3)) - 6)", "6 - log(log(t + 3))"),
    ("Min(t, 10^-80)", "10^-80"),
    ("n + Max(0, k - 10^4)", "n"),
    ("log(Abs(u - 10^9))", "log(10^9 - u)"),
    ("True", "p*log(p/q) + (1 - p)*log((1 - p)/(1 - q)) >= 2.001*(p - q)^2"),
    ("True", "(t - n)^2 + (n - 37)^2 > 10^-3"),
    ("True", "Abs(sin(n)) > 10^-4"),
]


def reference_gap(claim, derived, point):
    """The difference by SymPy's parser and mpmath, which share nothing with ``verify``."""
    names = {name: sp.Symbol(name) for name in DOMAIN}
    sides = [sp.S(sp.sympify(side, locals=names, rational=True)).subs(point) for side in (claim, derived)]
    if isinstance(sides[1], Boolean):
        return int(bool(sides[0]) != bool(sides[1]))
    values = [side.evalf(200) for side in sides]
    return max(map(abs, (values[0] - values[1]).as_real_imag()))


@pytest.mark.parametrize(("claim", "derived"), PROVED)
def test_identities_are_proved(claim, derived):
    verdict = isym.verify(claim, derived, DOMAIN)
    assert verdict.status == "proved", verdict
    assert verdict


@pytest.mark.parametrize(("claim", "derived"), REFUTED)
def test_false_formulas_get_a_true_counterexample(claim, derived):
    verdict = isym.verify(claim, derived, DOMAIN)
    assert verdict.status == "refuted", verdict
    assert not verdict
    assert reference_gap(claim, derived, verdict.counterexample) > 1e-150


# The prover works where both sides are real, so these rest on the search alone.
NOT_REAL = ("log(u^2)", "log(u*v)", "sqrt(u)*sqrt(v)", "(u^3)^(1/3)", "log(Abs(u - 10^9))")


@pytest.mark.parametrize(("claim", "derived"), [pair for pair in REFUTED if pair[0] not in NOT_REAL])
def test_the_prover_alone_proves_nothing_false(claim, derived):
    (equation,) = read_equations([claim], [derived], DOMAIN)
    assert not are_equal(equation.claim, equation.derived, equation.domain)


@pytest.mark.parametrize(
    ("claim", "derived"),
    [
        ("LambertW(t)*exp(LambertW(t))", "t"),
        ("True", "p*log(p/q) + (1 - p)*log((1 - p)/(1 - q)) >= 2*(p - q)^2"),
        ("floor(n/2) + ceiling(n/2)", "n"),
        ("True", "a*polygamma(1, a) > 1"),
        ("True", "erfc(t)*exp(t^2)*sqrt(pi)*t < 1"),
    ],
)
def test_numerical_agreement_is_not_called_a_proof(claim, derived):
    verdict = isym.verify(claim, derived, DOMAIN)
    assert verdict.status == "agrees", verdict
    assert verdict


def test_no_evaluated_point_is_undecided():
    verdict = isym.verify(sp.Integral(t / (a + t**2), (t, -oo, oo)), 0, {"a": POSITIVE})
    assert verdict.status == "undecided"
    assert not verdict


def test_a_missing_case_is_refuted():
    verdict = isym.verify("Piecewise((t, t < 1))", "t", DOMAIN)
    assert verdict.status == "refuted"
    assert verdict.counterexample["t"] >= 1


def test_counterexamples_are_simple_and_in_the_domain():
    point = isym.verify("above + k", "t + n", DOMAIN).counterexample
    assert point["above"] > point["t"] > 0
    assert 0 <= point["k"] <= point["n"]
    assert all(value.is_Rational and max(abs(value.p), value.q) <= 3 for value in point.values())


@pytest.mark.parametrize(
    ("claim", "derived", "words"),
    [
        ("n*(n + a + b)/(a + b)^2", "a*b*n*(n + a + b)/(a + b)^2", "1/(a*b) times"),
        ("2*polygamma(1, a)", "polygamma(1, a)", "2 times"),
        ("log(a/b) + b/a", "log(a/b) + b/a - 1", "plus 1"),
        ("log(a/b) + b/a + 1", "log(a/b) + b/a - 1", "The term 1 has the wrong sign"),
        ("exp(a - t)*t", "exp(-a - t)*t", "The term a in a - t has the wrong sign"),
        ("log(a/b) + b/a - 1", "log(b/a) + a/b - 1", "a and b exchanged"),
        ("log(a/b) + (b^2 + (u - v)^2)/(2*a^2)", "log(a/b) + (b^2 + (u - v)^2)/(2*b^2)", "the a should be b"),
        ("gamma(n/s)*t", "gamma(n/2)*t", "the s should be 2"),
        ("t^3 + log(t)", "t^2 + log(t)", "the 3 should be 2"),
        ("2*(t/s)^n - n*log(t/s) - 1", UNIFORM_LOSS.format("s"), "holds only where s >= t"),
        ("Piecewise((0, Eq(t, 3)), (t, True))", "t", "fails only where t = 3"),
        ("cos(pi*t)^2", "1", "holds where t is an integer"),
        ("ceiling(t)", "floor(t) + 1", "fails only where t is an integer"),
        ("3.14159*t", "pi*t", "share 6 digits"),
        ("2.178", "2.17896", "cut short"),
    ],
)
def test_diagnosis_names_the_slip(claim, derived, words):
    verdict = isym.verify(claim, derived, DOMAIN)
    assert words in verdict.diagnosis, verdict


@pytest.mark.parametrize(
    ("claim", "derived", "status"),
    [
        ("2.033", 2.0331542584, "agrees"),
        ("2.034", 2.0331542584, "refuted"),
        ("2.080", 2.0799, "agrees"),
        ("2.080", 2.084, "refuted"),
        (2.08, 2.084, "agrees"),
        (Decimal("2.080"), 2.084, "refuted"),
        (sp.Float("0.00324"), np.float64(0.00323999), "agrees"),
        ("3.24e-3", 0.003246, "refuted"),
        ("3.14159265358979323846264338327950288", sp.pi, "agrees"),
        ("3.14159265358979323846264338327950289", sp.pi, "refuted"),
        ("0.5", sp.S.Half, "proved"),
        ("2", 2.03, "refuted"),
        (sp.S.Half, 0.5000000000001, "agrees"),
        (sp.S.Half, 0.500001, "refuted"),
        ("0.5*t", "0.54*t", "refuted"),
        (sp.sqrt(2) * t, 2**0.5 * t, "agrees"),
        (["2.18", "2.080"], [2.178, 2.0799], "agrees"),
    ],
)
def test_numbers_are_held_to_their_printed_digits(claim, derived, status):
    assert isym.verify(claim, derived, DOMAIN).status == status


@pytest.mark.parametrize(
    ("claim", "derived", "constant_in", "status"),
    [
        ("1/(t*(t + 1))", "sqrt(1/(3*t^2*(t + 1)^2))", True, "proved"),
        ("1/(p*sqrt(1 - p))", "1/sqrt(p*(1 - p))", True, "refuted"),
        ("sqrt(a*polygamma(1, a) - 1)/b", "sqrt(2*a*polygamma(1, a + 1) + 2/a - 2)/(pi*b)", True, "proved"),
        ("Abs(u)", "3*sqrt(u^2)", True, "proved"),
        ("1/t", "a/t", True, "refuted"),
        ("1/t", "a/t", ["t"], "proved"),
        ("1/t", "1/(a + t)", ["t"], "refuted"),
        ("1/above", "t/above", ["above"], "proved"),
        ("1/(p - 1)", "1/(1 - p)", True, "refuted"),
        ("0", "1/t", True, "refuted"),
        ("1", "7", True, "proved"),
        ("1/t", "(a - 1)/t", ["t"], "refuted"),
        ("1/t", "1/t^(1 + 10^-12)", True, "refuted"),
        ("1", "sign(u)", True, "refuted"),
        ("1", "Piecewise((1, t < 10^9), (2, True))", True, "refuted"),
        ("[[1/t, 0], [0, 2]]", "[[3/t, 0], [0, 6]]", True, "proved"),
        ("[[1/t, 0], [0, 2]]", "[[3/t, 0], [0, 2]]", True, "refuted"),
    ],
)
def test_up_to_a_constant(claim, derived, constant_in, status):
    verdict = isym.verify(claim, derived, DOMAIN, up_to_constant=constant_in)
    assert verdict.status == status, verdict


def test_matrices():
    information = sp.Matrix([[sp.polygamma(1, a), -1 / b], [-1 / b, a / b**2]])
    assert (
        isym.verify("[[polygamma(1, a + 1) + 1/a^2, -1/b], [-1/b, a/b^2]]", information, DOMAIN).status
        == "proved"
    )
    assert "inverse" in isym.verify(information.inv(), information, DOMAIN).diagnosis
    assert "reverse order" in isym.verify(information[::-1, ::-1], information, DOMAIN).diagnosis
    assert (
        "entry (1, 2)"
        in isym.verify(information + sp.Matrix([[0, 2 / b], [0, 0]]), information, DOMAIN).reason
    )
    assert isym.verify(information[:, 0], information, DOMAIN).status == "refuted"
    assert isym.verify(1 / a, sp.Matrix([[1 / a]]), DOMAIN).status == "proved"


def test_integrals_sums_and_derivatives():
    x, j = sp.symbols("x j")
    mass = sp.Integral(x ** (a - 1) * sp.exp(-x), (x, 0, oo))
    assert isym.verify(sp.gamma(a), mass, DOMAIN).status == "proved"
    assert isym.verify(sp.gamma(a + 1), mass, DOMAIN).status == "refuted"
    assert isym.verify(1 / (1 - p), sp.Sum(p**j, (j, 0, oo)), DOMAIN).status == "proved"
    assert isym.verify(sp.Derivative(a**3, a), 3 * a**2, DOMAIN).status == "proved"
    with mpmath.workdps(30):
        digits = mpmath.nstr(mpmath.quad(lambda y: y**y, [0, 1]), 8)
    assert isym.verify(digits, sp.Integral(x**x, (x, 0, 1))).status == "agrees"


def test_an_integral_is_closed_before_it_is_compared():
    x = sp.Symbol("x")
    mass = sp.Integral(x ** (a - 1) * sp.exp(-x), (x, 0, oo))
    assert isym.verify(sp.gamma(a) * (1 + sp.S(10) ** -12), mass, DOMAIN).status == "refuted"
    assert isym.verify(1 / (1 - t), sp.Sum(t**x, (x, 0, oo)), DOMAIN).counterexample[t] >= 1


def test_a_singular_integral_does_not_refute_a_true_claim():
    x = sp.Symbol("x")
    plain = sp.Integral(x ** (a - 1) / (sp.exp(x) + 1), (x, 0, oo))
    singular = sp.Integral(sp.log(1 / x) ** (a - 1) / (1 + x), (x, 0, 1))
    assert isym.verify(plain, singular, DOMAIN).status != "refuted"
    assert isym.verify(plain * sp.Rational("1.00001"), singular, DOMAIN).status == "refuted"


def test_symbols_match_by_name_whatever_their_assumptions():
    assert isym.verify(sp.sqrt(sp.Symbol("t", positive=True) ** 2), t, {"t": POSITIVE}).status == "proved"
    assert isym.verify("lambda*gamma + E", "gamma*lambda + E", dict.fromkeys(["lambda", "gamma", "E"], UNIT))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("theta", "theta", {"thetta": UNIT}), "theta has no range. Did you mean thetta"),
        (("t < 1", "t", DOMAIN), "two conditions"),
        (("t", "t", {"t": (1, 0)}), "empty"),
        ((None, "t", DOMAIN), "not a number"),
        (([[1, 2], [3]], 1), "not a matrix"),
        (("__import__('os').getcwd()", "1"), "not a function"),
        (("t", "t", DOMAIN, ["w"]), "w is not declared"),
        (("t", "t", DOMAIN, None), "up_to_constant"),
    ],
)
def test_bad_input_is_refused(arguments, words):
    with pytest.raises(isym.ModelError, match=words):
        isym.verify(*arguments)


def test_verdicts_pickle_and_threads_agree():
    def run(_):
        return isym.verify("Abs(t - 10^6)", "10^6 - t", DOMAIN)

    with ThreadPoolExecutor(3) as pool:
        verdicts = list(pool.map(run, range(3)))
    assert verdicts == [pickle.loads(pickle.dumps(run(0)))] * 3
