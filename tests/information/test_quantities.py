import numpy as np
import oracle
import pytest
import sympy as sp
from oracle import COUNTS, POSITIVE, REAL, SIGNED, UNIT, is_closed, model, value

import intrinsic_sym as isym
from intrinsic_sym.algebra.steps import Derivation
from intrinsic_sym.information import moments

# Each family's density, support, and its parameters' ranges with two values.
FAMILIES = {
    "normal": ("exp(-(x-m)^2/(2*s^2))/(s*sqrt(2*pi))", REAL, {"m": (REAL, 0, 1.2), "s": (POSITIVE, 0.8, 2)}),
    "gamma": ("b^a*x^(a-1)*exp(-b*x)/gamma(a)", POSITIVE, {"a": (POSITIVE, 2, 3.5), "b": (POSITIVE, 3, 1)}),
    "weibull": ("a/s*(x/s)^(a-1)*exp(-(x/s)^a)", POSITIVE, {"a": (POSITIVE, 2, 1.3), "s": (POSITIVE, 1, 2)}),
    "laplace": ("exp(-Abs(x-m)/s)/(2*s)", REAL, {"m": (REAL, 0, 1), "s": (POSITIVE, 0.8, 2)}),
    "cauchy": ("s/(pi*(s^2+(x-m)^2))", REAL, {"m": (REAL, 0, 1), "s": (POSITIVE, 0.8, 2)}),
    "lomax": ("a/s*(1+x/s)^(-a-1)", POSITIVE, {"a": (POSITIVE, 2, 1), "s": (POSITIVE, 1, 3)}),
    "linear": ("(1+r*x)/2", SIGNED, {"r": (SIGNED, 0, 0.6)}),
    "von mises": (
        "exp(k*cos(x-m))/(2*pi*besseli(0,k))",
        ("-pi", "pi"),
        {"m": (SIGNED, 0, 0.5), "k": (POSITIVE, 1, 3)},
    ),
    "borel": ("exp(-a*x)*(a*x)^(x-1)/factorial(x)", isym.integers(1, "oo"), {"a": (UNIT, 0.2, 0.4)}),
    "inflated": (
        "Piecewise((p + (1-p)*exp(-a), Eq(x, 0)), ((1-p)*a^x*exp(-a)/factorial(x), True))",
        COUNTS,
        {"p": (UNIT, 0.2, 0.6), "a": (POSITIVE, 1, 2.5)},
    ),
    "student": ("(1+x^2/v)^(-(v+1)/2)/(sqrt(v)*beta(1/2,v/2))", REAL, {"v": (POSITIVE, 3, 4.5)}),
}


def family(name):
    density, span, params = FAMILIES[name]
    return model(density, span, **{p: row[0] for p, row in params.items()})


def pair(name):
    return family(name).renamed("1"), family(name).renamed("2")


def point(name, first, second):
    params = FAMILIES[name][2]
    return {f"{p}{i}": row[k] for p, row in params.items() for i, k in (("", first), (1, first), (2, second))}


def number(expr, at):
    if is_closed(expr):
        return value(expr, at)
    symbols = sorted(expr.free_symbols, key=str)
    return isym.lambdify(symbols, expr)(*[at[s.name] for s in symbols])


@pytest.mark.parametrize("name", FAMILIES)
def test_kl_and_discrepancy(name):
    p, q = pair(name)
    kl, discrepancy = isym.kl_divergence(p, q), isym.intrinsic_discrepancy(p, q, n=3)
    assert is_closed(kl) == (name != "student")
    there, back = (oracle.kl(p, q, point(name, *order)) for order in ((1, 2), (2, 1)))
    for order, wanted in (((1, 2), there), ((2, 1), back), ((1, 1), 0)):
        assert number(kl, point(name, *order)) == pytest.approx(wanted, rel=1e-9, abs=1e-13)
    for order in ((1, 2), (2, 1)):
        assert number(discrepancy, point(name, *order)) == pytest.approx(3 * min(there, back), rel=1e-9)


@pytest.mark.parametrize("name", FAMILIES)
def test_fisher_and_entropy(name):
    declared = family(name)
    matrix, at = isym.fisher_information(declared), point(name, 1, 1)
    assert is_closed(matrix)
    found = [[value(entry, at) for entry in row] for row in matrix.tolist()]
    np.testing.assert_allclose(found, oracle.fisher(declared, at), rtol=1e-9, atol=1e-12)
    assert number(isym.entropy(declared), at) == pytest.approx(
        oracle.mean(declared, -sp.log(declared.density), at)
    )


@pytest.mark.parametrize(
    ("first", "second"), [("gamma", "weibull"), ("normal", "laplace"), ("gamma", "normal")]
)
def test_kl_between_families(first, second):
    p, q, at = pair(first)[0], pair(second)[1], point(second, 2, 2) | point(first, 1, 1)
    at |= {name: number for name, number in point(second, 2, 2).items() if name.endswith("2")}
    kl = isym.kl_divergence(p, q)
    assert is_closed(kl)
    assert value(kl, at) == pytest.approx(oracle.kl(p, q, at), rel=1e-9)


def test_kl_is_infinite_exactly_where_it_is():
    assert isym.kl_divergence(pair("normal")[0], pair("gamma")[1]) == sp.oo
    assert isym.kl_divergence(pair("cauchy")[0], pair("normal")[1]) == sp.oo
    tails = isym.kl_divergence(family("student"), family("normal")(m=0, s=1))
    assert tails.subs("v", 2) == sp.oo
    assert value(tails, {"v": 5}) == pytest.approx(
        oracle.kl(family("student"), family("normal"), {"v": 5, "m": 0, "s": 1})
    )


def test_tails_that_cancel_between_terms_are_not_called_infinite():
    lomax = model("(1+x)^(-a) - (2+x)^(-a)", COUNTS, a=POSITIVE)
    assert not isym.fisher_information(lomax).has(sp.nan, sp.Piecewise)


def test_large_bound_values():
    poisson = model("a^x*exp(-a)/factorial(x)", COUNTS, a=POSITIVE)
    entropy = isym.entropy(poisson(a=1000))
    assert str(entropy).startswith("Sum(")
    assert isym.lambdify([], entropy)() == pytest.approx(np.log(2e3 * np.pi * np.e) / 2 - 1 / 12e3, rel=1e-7)
    kl = isym.kl_divergence(family("gamma")(a=10**9, b=1), family("gamma")(a=10**9 + 1, b=1))
    assert isym.lambdify([], kl)() == pytest.approx(0.5e-9)  # log(a) - psi(a)
    assert isym.entropy(family("gamma")(a=5000, b=2)).has(sp.loggamma(5000, evaluate=False))
    coin = model("p^x*(1-p)^(1-x)", isym.integers(0, 1), p=UNIT)
    assert str(isym.kl_divergence(coin(p=0.3), coin(p=0.41))) == "3*log(30/41)/10 + 7*log(70/59)/10"
    with pytest.raises(isym.ModelError, match="as a symbol"):
        family("gamma")(a=10**9, b=2)


def test_nested_supports():
    uniform = model("1/(b-a)", ("a", "b"), a=REAL, b=("a", "oo"))
    kl = isym.kl_divergence(uniform(a=0, b=1), uniform)
    assert [kl.subs({"a": lo, "b": hi}) for lo, hi in ((-1, 1), (0, 1), (0.5, 3))] == [sp.log(2), 0, sp.oo]
    assert isym.intrinsic_discrepancy(uniform(a=0, b=2), uniform(a=1, b=3)) == sp.oo


def test_a_density_that_vanishes_inside_its_declared_support():
    urn = model("binomial(R,x)*binomial(6-R,3-x)/20", isym.integers(0, 3), R=isym.integers(0, 6))
    kl = isym.lambdify(sp.symbols("R S"), isym.kl_divergence(urn, urn(R="S")))
    # With R = 1 the count is 0 or 1, equally likely; with R = 2 those have chances 1/5 and 3/5.
    assert kl(1, 2) == pytest.approx(np.log(2.5 * 5 / 6) / 2)
    assert kl(2, 1) == np.inf


def test_several_variables():
    ranges = {"x": UNIT, "y": (0, "1-x")}
    dirichlet = model("gamma(a+b+1)/(gamma(a)*gamma(b))*x^(a-1)*y^(b-1)", ranges, a=POSITIVE, b=POSITIVE)
    a, b = dirichlet.params
    assert isym.expectation(dirichlet, "x*y") == a * b / ((a + b + 1) * (a + b + 2))
    assert isym.fisher_information(dirichlet)[0, 1] == -sp.polygamma(1, a + b + 1)


@pytest.mark.parametrize(
    ("density", "span", "param"),
    [
        ("t^x*(1-t)^(1-x)", isym.integers(0, 1), UNIT),
        ("exp(t*x)/(1+exp(t))", isym.integers(0, 1), REAL),
        ("exp(-x/t)/t", POSITIVE, POSITIVE),
        ("t^x*exp(-t)/factorial(x)", COUNTS, POSITIVE),
        ("exp(-t*x)*t", POSITIVE, POSITIVE),
        ("-1/log(t)", (0, "-log(t)"), UNIT),
    ],
)
def test_branches_are_solved(density, span, param):
    declared = model(density, span, t=param)
    p, q = declared.renamed("1"), declared.renamed("2")
    found, kl = isym.intrinsic_discrepancy(p, q), isym.kl_divergence(p, q)
    assert not found.has(sp.Min)
    assert not any(condition.has(sp.log, sp.exp) for _, condition in found.args)
    values = [0.1, 0.3, 0.6, 0.95] + [-0.4, -2] * (param == REAL)
    for s, t in ((s, t) for s in values for t in values):
        both = value(kl, {"t1": s, "t2": t}), value(kl, {"t1": t, "t2": s})
        assert value(found, {"t1": s, "t2": t}) == pytest.approx(min(both))


@pytest.mark.parametrize(
    ("density", "span", "param", "cause"),
    [
        ("1/t", (0, "t"), POSITIVE, "support"),
        ("Piecewise((1/(2*t), x < t), (1/(2*(1-t)), True))", UNIT, UNIT, "jumps"),
        ("Piecewise((1/(4*sqrt(t)), x^2 < t), (1/(4 - 4*sqrt(t)), True))", SIGNED, UNIT, "jumps"),
        ("exp(-floor(x/t))*(1 - exp(-1))/t", POSITIVE, POSITIVE, "jumps"),
        ("binomial(9,x)/2^9", isym.integers(0, 9), COUNTS, "integer"),
    ],
)
def test_fisher_refuses_what_is_not_regular(density, span, param, cause):
    with pytest.raises(isym.NonRegularModelError, match=f"{cause}.*reference_prior"):
        isym.fisher_information(model(density, span, t=param))


def test_a_wrong_closed_form_is_dropped_for_the_integral(monkeypatch):
    monkeypatch.setattr(
        moments, "means", lambda *_: Derivation([sp.Rational(1000001, 10**6) / sp.Symbol("q")])
    )
    found = moments.derive_expectation(model("q*exp(-q*x)", POSITIVE, q=POSITIVE), sp.Symbol("x"))
    assert value(found.result.subs("q", 4).doit(), {}) == 0.25
    assert "disagreed with quadrature" in found.steps[-1].sentence


def test_a_kink_that_is_solved_only_for_the_parameter_is_no_jump():
    density = "Piecewise((t, x^2 < t), (x^2, True))*3/(2 + 4*t^(3/2))"
    found = isym.fisher_information(model(density, SIGNED, t=UNIT))[0]
    # At t = 1/4 the density is 0.3 on (-1/2, 1/2), and the score is 2.8 there and -1.2 outside.
    assert isym.lambdify("t", found)(0.25) == pytest.approx(0.3 * 2.8**2 + 0.7 * 1.2**2)
