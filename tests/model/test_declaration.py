import pickle

import pytest
import sympy as sp
from oracle import COUNTS, POSITIVE, REAL, UNIT, model

from intrinsic_sym import Model, ModelError, integers, kl_divergence

x, a, b, t = sp.symbols("x a b t")
EXPONENTIAL = model("a*exp(-a*x)", POSITIVE, a=POSITIVE)
BERNOULLI = model("p^x*(1-p)^(1-x)", integers(0, 1), p=UNIT)


@pytest.mark.parametrize(
    ("density", "support", "params", "message"),
    [
        ("exp(-a*x)", {"x": POSITIVE}, {"a": POSITIVE}, "mass .* normalize=True"),
        ("a^x/factorial(x)", {"x": COUNTS}, {"a": POSITIVE}, "mass"),
        ("1 + a*x - a/2", {"x": UNIT}, {"a": (0, 5)}, "negative"),
        ("b*exp(-b*x)", {"x": POSITIVE}, {"a": POSITIVE}, "b is not declared"),
        ("1", {"x": (1, 0)}, {}, "empty"),
        ("1", {"x": UNIT}, {"x": UNIT}, "declared twice"),
        ("1", {}, {}, "support is empty"),
        ("1", ["x"], {}, "is a dict"),
        ("1", {"x": 1}, {}, "Write \\(lo, hi\\)"),
        ("1", {"x": integers(0, 0.5)}, {}, "whole number"),
        ("1/a", {"x": (0, "a")}, {"a": ("x", "oo")}, "mentions the data variable x"),
        ("1", {"x": UNIT}, {"a": (0, "b"), "b": ("a", 1)}, "depend on themselves"),
        (sp.Function("f")(x), {"x": UNIT}, {}, "undefined function"),
        (1, {"x": UNIT}, {sp.Symbol("a", positive=True): (-1, 1)}, "assumptions"),
    ],
)
def test_a_bad_declaration_names_its_cause(density, support, params, message):
    with pytest.raises(ModelError, match=message):
        Model(density, support, params)


def test_a_density_is_not_refused_for_what_quadrature_misses_at_far_parameters():
    density = "4*a*exp(b)*(-log(x^2))^(exp(b) - 1)*exp(-a*(-log(x^2))^exp(b))/(2*x)"
    assert len(model(density, UNIT, a=POSITIVE, b=REAL).params) == 2
    with pytest.raises(ModelError, match="mass"):  # right at ordinary values, and wrong beyond them
        model("a*exp(-Min(a, 30)*x)", POSITIVE, a=POSITIVE)


def test_text_and_expressions_declare_the_same_model():
    assert Model(a * sp.exp(-a * x), {x: (0, sp.oo)}, {a: (0, sp.oo)}) == EXPONENTIAL


def test_results_are_in_the_callers_symbols():
    rate, other = sp.symbols("rate other", positive=True)
    family = Model(rate * sp.exp(-rate * x), {x: POSITIVE}, {"rate": POSITIVE})
    assert kl_divergence(family, family(rate=other)).free_symbols == {rate, other}


def test_normalize_derives_the_constant():
    found = Model("x^(a-1)*exp(-b*x)", {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE}, normalize=True)
    assert found.density == b**a * x ** (a - 1) * sp.exp(-b * x) / sp.gamma(a)
    with pytest.raises(ModelError, match="cannot be normalised"):
        Model("1/x", {"x": POSITIVE}, normalize=True)


def test_binding_is_simultaneous():
    uniform = model("1/(a+b)", ("-a", "b"), a=POSITIVE, b=POSITIVE)
    assert uniform(a=b, b=a).support[x].lo == -b


def test_two_renamings_never_share_a_name():
    family = model("1/(a+a2)", ("-a", "a2"), a=POSITIVE, a2=POSITIVE)
    names = [*family.params, *family.renamed("1").params, *family.renamed("2").params]
    assert len(set(names)) == 6


def test_a_new_symbol_gets_the_range_that_keeps_the_value_valid():
    assert EXPONENTIAL(a="t").params[t] == EXPONENTIAL.params[a]
    assert str(EXPONENTIAL(a="exp(t)").params[t]) == "(-oo, oo)"
    assert str(BERNOULLI(p="t/(1+t)").params[t]) == "(0, oo)"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": -1}, "outside its range"),
        ({"a": 0}, "no limiting"),
        ({"x": 1}, "data variable"),
        ({"aa": 1}, "mean a"),
    ],
)
def test_a_bad_value_is_refused(values, message):
    with pytest.raises(ModelError, match=message):
        EXPONENTIAL(**values)


def test_a_boundary_value_gives_the_limit():
    assert kl_divergence(BERNOULLI(p=0), BERNOULLI) == -sp.log(1 - sp.Symbol("p"))
    assert kl_divergence(BERNOULLI, BERNOULLI(p=0)) == sp.oo
    lomax = model("(1 + x/a)^(-a-1)", POSITIVE, a=POSITIVE)
    assert lomax(a=sp.oo).density == sp.exp(-x)


def test_a_model_is_immutable_and_pickles():
    with pytest.raises(AttributeError):
        EXPONENTIAL.density = 1
    with pytest.raises(TypeError):
        EXPONENTIAL.params[b] = REAL
    bound = EXPONENTIAL(a=t)
    assert pickle.loads(pickle.dumps(bound)) == bound


def test_a_name_stays_text_in_latex():
    odd = sp.Symbol(r"\input{file}")
    assert r"\input" not in Model(odd * sp.exp(-odd * x), {x: POSITIVE}, {odd: POSITIVE})._repr_latex_()
    assert r"\mathrm{focal}" in EXPONENTIAL(a="focal")._repr_latex_()  # SymPy prints a script "fo"
