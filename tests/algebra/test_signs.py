import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from intrinsic_sym import integers
from intrinsic_sym.algebra.cases import all_of
from intrinsic_sym.algebra.conditions import with_solved_conditions
from intrinsic_sym.algebra.parser import read, read_domain
from intrinsic_sym.algebra.signs import signs

DOMAIN = read_domain(
    {"a": (0, "oo"), "b": ("a", "oo"), "p": (0, 1), "r": (-1, 1), "m": ("-oo", "oo"), "n": integers(0, "oo")}
)
a, b, p, r, m, n = sp.symbols("a b p r m n")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1 - p", {1}),
        ("a - b", {-1}),
        ("1 - r^2", {1}),
        ("1 - 2*r*p + p^2", {1}),
        ("m^2 + m + 1", {1}),
        ("log(p)", {-1}),
        ("1 - exp(-a)", {1}),
        ("exp(b) - exp(a)", {1}),
        ("sqrt(m^2 + 1) - m", {1}),
        ("1 + r*cos(m)", {1}),
        ("n", {0, 1}),
        ("m^2", {0, 1}),
        ("a - 1", {-1, 0, 1}),
        ("(1 + p)^2 - 1 - p*(2 + p)", {0}),
    ],
)
def test_ranges_settle_signs(text, wanted):
    assert signs(read(text, DOMAIN), DOMAIN) == wanted


EXPRESSIONS = st.recursive(
    st.sampled_from([a, b, p, r, m, n, sp.S(1), sp.S(2), sp.S(-1), sp.S.Half]),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map(lambda pair: pair[0] + pair[1]),
        st.tuples(inner, inner).map(lambda pair: pair[0] - pair[1]),
        st.tuples(inner, inner).map(lambda pair: pair[0] * pair[1]),
        inner.map(lambda e: sp.sqrt(1 + e**2)),
        inner.map(lambda e: p**e),
        st.tuples(st.sampled_from([sp.exp, sp.cos, sp.atan, sp.Abs]), inner).map(lambda c: c[0](c[1])),
    ),
    max_leaves=7,
)
POINTS = [
    dict(zip((a, b, p, r, m, n), map(sp.Rational, row.split()), strict=True))
    for row in ("1/9 1/8 1/10 -9/10 -2 0", "1 2 1/2 0 0 1", "3 4 9/10 9/10 3/2 3", "1/2 3 4/5 -1/2 1 2")
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(EXPRESSIONS)
def test_no_sign_that_occurs_is_ruled_out(expr):
    seen = {int(sp.sign(sp.N(expr.xreplace(point), 30, chop=1e-60))) for point in POINTS}
    assert seen - {0} <= signs(expr, DOMAIN)


def test_a_condition_narrows_the_domain():
    assert not DOMAIN.is_positive(a - 1)
    assert DOMAIN.given(a > 2).is_positive(b - 1)
    assert DOMAIN.given(n >= 1).is_positive(n)
    assert not DOMAIN.given(n >= 1).is_positive(n - 1)


def test_conjunctions_lose_what_is_implied():
    assert all_of([a > 1, a > 2], DOMAIN) == (a > 2)
    assert all_of([a > 2, a < 1], DOMAIN) is sp.false
    assert all_of([a >= p, a <= p], DOMAIN) in (sp.Eq(a, p), sp.Eq(p, a))


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [(sp.exp(m) > 1, m > 0), (sp.log(a) < sp.log(2), a < 2), (sp.exp(-a) < sp.exp(-p), a > p)],
)
def test_monotone_conditions_are_solved(condition, wanted):
    assert with_solved_conditions(sp.Piecewise((1, condition), (0, True)), DOMAIN).args[0].cond == wanted


def test_a_constant_that_sympy_rounds_to_zero_proves_no_sign():
    tiny = sp.log(1 + sp.exp(-1000))  # about 5e-435
    assert tiny.evalf(20) == 0
    assert DOMAIN.sign(tiny * (a + 1) - tiny * a - sp.S(10) ** -600) != -1
