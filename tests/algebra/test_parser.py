import contextlib

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from intrinsic_sym import Model, ModelError
from intrinsic_sym.algebra.grammar import FUNCTIONS
from intrinsic_sym.algebra.parser import read

x, a, b = sp.symbols("x a b")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("-x^2", -(x**2)),
        ("a^b^x", a ** (b**x)),
        ("a/b/x", a / (b * x)),
        ("x^-a*b", b / x**a),
        ("0.1*x + 1e-3", x / 10 + sp.Rational(1, 1000)),
        ("a − b·x²", a - b * x**2),
        ("ln(abs(x)) + Γ(a)", sp.log(abs(x)) + sp.gamma(a)),
        ("Piecewise((1, a < x <= b), (0, True))", sp.Piecewise((1, (a < x) & (x <= b)), (0, True))),
        ("hyper([a], [b], x)", sp.hyper([a], [b], x)),
    ],
)
def test_text_means_what_a_reader_expects(text, wanted):
    assert read(text, [x, a, b]) == wanted


@pytest.mark.parametrize("name", ["beta", "gamma", "lambda", "E", "I", "N", "S", "self", "θ", "µ", "pi"])
def test_any_name_can_be_declared(name):
    model = Model(f"{name}^2 * x * exp(-{name}*x) / gamma(2)", {"x": (0, "oo")}, {name: (0, "oo")})
    rate = sp.Symbol(name)
    assert model.density == rate**2 * x * sp.exp(-rate * x)
    assert model({name: 2}).density == 4 * x * sp.exp(-2 * x)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("2x", "write products with \\*"),
        ("a(1 - x)", "write a\\*\\(...\\)"),
        ("e^x", "Write exp"),
        ("exp(x", "missing"),
        ("x)", "never opened"),
        ("gama(x)", "Did you mean gamma"),
        ("y + 1", "y is not declared"),
        ("1/0", "undefined"),
        ("", "should come here"),
    ],
)
def test_a_slip_gets_a_hint(text, hint):
    with pytest.raises(ModelError, match=hint):
        read(text, [x, a, b])


def test_text_is_never_executed(tmp_path):
    target = tmp_path / "touched"
    for text in (f"open({str(target)!r}, 'w')", "__import__('os')", "x.__class__", "lambda: 1"):
        with pytest.raises(ModelError):
            read(text, [x])
    assert not target.exists()


def test_floats_become_the_numbers_that_were_meant():
    assert read(1 / 3) == sp.Rational(1, 3)
    assert read(0.1 * x + 0.123456789, [x]) == x / 10 + sp.Rational(123456789, 10**9)


WORDS = st.sampled_from(["x", "a", "0", "1", "2", "0.5", "-1", "oo", "pi", "99", "True"])
FORMULAS = st.recursive(
    WORDS,
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([*"+-*/^<&,", "=="]), inner).map(
            lambda parts: f"({''.join(parts)})"
        ),
        st.tuples(st.sampled_from(sorted(FUNCTIONS)), st.lists(inner, min_size=1, max_size=2)).map(
            lambda call: f"{call[0]}({', '.join(call[1])})"
        ),
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.one_of(st.text(max_size=20), st.text("xa012+-*/^(), .e", max_size=12), FORMULAS))
def test_any_text_gives_a_model_or_a_model_error(text):
    with contextlib.suppress(ModelError):
        assert isinstance(Model(text, {"x": (0, 1)}, {"a": (0, "oo")}).density, sp.Expr)
