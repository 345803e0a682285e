"""Each rule, without the check that would hide its mistakes behind an unsolved integral."""

import pytest
import sympy as sp
from oracle import exact, is_closed, total, value

from intrinsic_sym import integers, lambdify
from intrinsic_sym.algebra.parser import read, read_domain, read_range
from intrinsic_sym.algebra.tidy import tidy
from intrinsic_sym.integration.engine import integrate

x, y = sp.symbols("x y")
DOMAIN = read_domain(
    {"a": (0, "oo"), "b": (0, "oo"), "c": (0, "oo"), "p": (0, 1), "m": ("-oo", "oo"), "n": integers(1, "oo")}
)
POINTS = [
    {"a": 1.3, "b": 2.6, "c": 0.7, "p": 0.35, "m": -0.4, "n": 5},
    {"a": 2, "b": 3, "c": 1.5, "p": 0.6, "m": 1.2, "n": 2},
]
HALF_LINE, LINE, COUNTS = (0, "oo"), ("-oo", "oo"), integers(0, "oo")

CLOSED = [
    ("x^(a-1)*log(x)^2", (0, "b")),
    ("x^2*exp(-b*x)", ("m", "oo")),
    ("x^(a-1)*exp(-b*x^c)*log(x)^2", HALF_LINE),
    ("x^(-a-1)*exp(-b/x)", HALF_LINE),
    ("x^(a-1)*exp(-b*x)", ("c", "oo")),
    ("x^2*exp(-a*x^2 + m*x)", (0, "b")),
    ("x^c*exp(-a*log(x)^2)", HALF_LINE),
    ("x^(a-1)*(1-x)^(b-1)*log(x)*log(1-x)", (0, 1)),
    ("sqrt(1-x)*log(1-x)", (0, 1)),
    ("(1+x^2/a)^(-(b+1)/2)*log(1+x^2/a)", LINE),
    ("x^2*exp(x)/(1+exp(x))^2", LINE),
    ("x*exp(-x-a*exp(-x))", LINE),
    ("x^(m-1)*exp(-a*x-b/x)", HALF_LINE),
    ("log(x)*x^(-3/2)*exp(-a*x-b/x)", HALF_LINE),
    ("cos(x)^2*exp(a*cos(x))", ("-pi", "pi")),
    ("1/(1+p*cos(x))^2", (0, "2*pi")),
    ("exp(-a*x)/(b+x)^2", HALF_LINE),
    ("exp(-a*x)*log(1+b*x^2)", HALF_LINE),
    ("log(b^2+(x-m)^2)/(a^2+x^2)", LINE),
    ("x*log(x)/(1+x)^3", HALF_LINE),
    ("log(x)^2/(1+p*x)", (0, 1)),
    ("log(1+(2*p-1)*x)/x", (-1, 1)),
    ("x*exp(-a*x^2)*besseli(0, b*x)", HALF_LINE),
    ("x^(a-1)*(1-x)^(b-1)*(1-p*x)^m", (0, 1)),
    ("(1+x)^(-a-1)*log(1+c*x)", HALF_LINE),
    ("x^2*exp(-x+a*exp(-x))", HALF_LINE),
    ("x^2/(exp((a+b)*x)-exp(b*x))", HALF_LINE),
    ("x*exp(-a*x)*sin(b*x)", HALF_LINE),
    ("x*cos(x)^2", (0, "b")),
    ("x*exp(-a*x^2+m*x)*erf(b*x+c)", LINE),
    ("exp(-a*x^2+m*x)*cos(b*x)", LINE),
    ("sin(x)*log(sin(x))", (0, "pi")),
    ("cosh(x)*exp(-a*Abs(sinh(x)))/2^sinh(x)^2", (-2, 2)),
    ("Abs(x-m)*exp(-a*x)", HALF_LINE),
    ("x^3", integers(1, "n")),
    ("x^2*a^x/factorial(x)", COUNTS),
    ("a^x/(factorial(x)*(x+1)*(x+2))", COUNTS),
    ("x*binomial(n,x)*p^x*(1-p)^(n-x)", integers(0, "n")),
    ("binomial(n,x)*p^x/(x+1)", integers(0, "n")),
    ("x*gamma(x+a)*p^x/factorial(x)", COUNTS),
    ("x*p^x", integers(0, "n")),
    ("p^x/(x+a)", COUNTS),
    ("log(x)/x^(a+6)", integers(1, "oo")),
    ("Abs(x)*p^Abs(x)", integers("-oo", "oo")),
]
OPEN = [
    ("x^(a-1)*exp(-x)*log(b+x^c)", HALF_LINE),
    ("(1+(x-m)^2/a)^(-b)*log(c+x^2)", LINE),
    ("a^x*loggamma(x+1)/factorial(x)", COUNTS),
]


def solved(text, span):
    integrand, span = read(text, [*DOMAIN, x]), read_range(x, span, DOMAIN)
    return integrand, span, tidy(integrate(integrand, {x: span}, DOMAIN).result, DOMAIN)


def by_quadrature(integrand, span, point):
    lo, hi = (exact(end, point) for end in (span.lo, span.hi))
    if integrand.has(sp.exp(-x)) or integrand.has(sp.exp(x)):  # a double exponential overflows far out
        lo, hi = max(lo, -80), min(hi, 80)
    return total(exact(integrand, point), x, sp.S(lo), sp.S(hi), span.integer, [point["m"]])


@pytest.mark.parametrize(("text", "span"), CLOSED + OPEN, ids=lambda case: str(case).replace(" ", ""))
def test_against_quadrature(text, span):
    integrand, ends, found = solved(text, span)
    assert is_closed(found) == ((text, span) in CLOSED)
    for point in POINTS:
        plain = is_closed(found) and not found.has(sp.Derivative)
        number = value(found, point) if plain else lambdify([*DOMAIN], found)(*point.values())
        assert number == pytest.approx(by_quadrature(integrand, ends, point), rel=1e-9)


@pytest.mark.parametrize(
    ("text", "span", "wanted"),
    [
        ("x^(-a)", (1, "oo"), "Piecewise((1/(a - 1), a > 1), (oo, True))"),
        ("exp(m*x)", HALF_LINE, "Piecewise((-1/m, m < 0), (oo, True))"),
        ("-1/x", (0, 1), "-oo"),
        ("x^(-a)", integers(1, "oo"), "Piecewise((zeta(a), a > 1), (oo, True))"),
        ("1/(x*log(x)^2)", (2, "oo"), "1/log(2)"),
    ],
)
def test_convergence_is_decided(text, span, wanted):
    assert solved(text, span)[2] == read(wanted, DOMAIN)


def test_opposite_infinities_are_undefined():
    assert solved("x/(1+x^2)", LINE)[2] is sp.nan


def test_a_pole_inside_the_range_is_never_integrated_across():
    assert solved("1/(2*x-1)^2", (0, 1))[2] == sp.oo
    found = solved("1/(x-m)^2", (-1, 1))[2].subs("m", 0)
    assert found == sp.oo or not is_closed(found)


def test_a_series_that_converges_only_by_its_signs_is_not_called_infinite():
    assert isinstance(solved("(-1)^x/(x+a)", COUNTS)[2], sp.Sum)


def test_dependent_ranges():
    over = {x: read_range(x, (0, 1), []), y: read_range(y, (0, "1 - x"), [x])}
    found = integrate(read("x^(a-1)*y^(b-1)*(1-x-y)^(c-1)", [*DOMAIN, x, y]), over, DOMAIN).result
    wanted = read("gamma(a)*gamma(b)*gamma(c)/gamma(a+b+c)", DOMAIN)
    assert value(found, POINTS[0]) == pytest.approx(value(wanted, POINTS[0]))
