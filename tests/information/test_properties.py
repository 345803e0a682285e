"""What must hold for every model, tried on generated changes of data, parameters and names."""

import os
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import intrinsic_sym as isym

quick = settings(derandomize=True, deadline=None, max_examples=15)
POSITIVE, REAL = (0, "oo"), ("-oo", "oo")
BASES = [
    "b^a*x^(a-1)*exp(-b*x)/gamma(a)",
    "a*b*x^(a-1)*exp(-b*x^a)",
    "a*b*(1+b*x)^(-a-1)",
    "x^(a-1)*(1+x)^(-a-b)/beta(a,b)",
    "sqrt(a/(2*pi*x^3))*exp(-a*(x-b)^2/(2*b^2*x))",
    "b*(a+b*x)*exp(-b*x)/(a+1)",
]
DATA = ["x", "log(x)", "1/x", "sqrt(x)", "x/(1+x)", "3 - 2*x"]
PARAMETERS = [("{}", POSITIVE), ("1/{}", POSITIVE), ("exp({})", REAL), ("{}^2", POSITIVE)]
VALUES = st.tuples(*[st.sampled_from([0.6, 1.0, 1.3, 2.0])] * 2)


def base(density):
    return isym.Model(density, {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE})


@st.composite
def models(draw):
    model = isym.transform(base(draw(st.sampled_from(BASES))), {"y": draw(st.sampled_from(DATA))})
    (f, first), (g, second) = draw(st.sampled_from(PARAMETERS)), draw(st.sampled_from(PARAMETERS))
    return isym.reparametrize(model, {"a": f.format("s"), "b": g.format("t")}, {"s": first, "t": second})


def function(quantity, model):
    p, q = model.renamed("_1"), model.renamed("_2")
    return isym.lambdify([*p.params, *q.params], quantity(p, q))


def information(model, at):
    return np.array(
        [
            [isym.lambdify([*model.params], e)(*at) for e in row]
            for row in isym.fisher_information(model).tolist()
        ]
    )


@quick
@given(models(), VALUES, VALUES)
def test_kl_is_positive_off_the_diagonal_and_the_discrepancy_symmetric(model, u, v):
    kl, discrepancy = function(isym.kl_divergence, model), function(isym.intrinsic_discrepancy, model)
    assert kl(*u, *u) == pytest.approx(0, abs=1e-13)
    assert u == v or kl(*u, *v) > 1e-4
    assert discrepancy(*u, *v) == pytest.approx(discrepancy(*v, *u))
    assert discrepancy(*u, *v) == pytest.approx(min(kl(*u, *v), kl(*v, *u)))


@quick
@given(models(), VALUES, st.sampled_from([(1, 0), (0, 1), (1, -2)]))
def test_the_curvature_of_kl_is_the_fisher_matrix(model, at, direction):
    kl, step = function(isym.kl_divergence, model), 1e-4 * np.array(direction)
    curvature = kl(*at, *(at + step)) + kl(*at, *(at - step))
    assert curvature == pytest.approx(step @ information(model, at) @ step, rel=1e-5)


@quick
@given(st.sampled_from(BASES), st.sampled_from(DATA), VALUES, VALUES)
def test_a_change_of_the_data_changes_nothing(density, change, u, v):
    before, after = base(density), isym.transform(base(density), {"y": change})
    assert function(isym.kl_divergence, after)(*u, *v) == pytest.approx(
        function(isym.kl_divergence, before)(*u, *v)
    )
    assert not isym.kl_divergence(after, after.renamed("2")).has(sp.Integral)


@settings(quick, max_examples=5)
@given(models(), st.sampled_from(BASES), VALUES, VALUES)
def test_kl_adds_over_independent_parts(first, density, u, v):
    second = base(density)
    parts = function(isym.kl_divergence, first)(*u, *v) + function(isym.kl_divergence, second)(*v, *u)
    assert function(isym.kl_divergence, isym.independent(first, second))(*u, *v, *v, *u) == pytest.approx(
        parts
    )


@quick
@given(st.sampled_from(BASES), st.permutations(["u", "E", "lambda", "ζ", "x1", "S"]), VALUES)
def test_names_and_their_order_do_not_matter(density, names, at):
    model, (x, a, b) = base(density), map(sp.Symbol, names[:3])
    spelled = model.density.xreplace(dict(zip(sp.symbols("x a b"), (x, a, b), strict=True)))
    renamed = isym.Model(spelled, {x: POSITIVE}, {b: POSITIVE, a: POSITIVE})
    np.testing.assert_allclose(information(renamed, at[::-1])[::-1, ::-1], information(model, at), atol=1e-13)


def test_the_hash_seed_does_not_change_a_formula():
    script = (
        "import intrinsic_sym as i\n"
        "for m in (i.models.weibull, i.models.student_t, i.models.laplace, i.models.lomax):\n"
        "    print(i.intrinsic_discrepancy(m, m.renamed('2')), i.fisher_information(m), i.reference_prior(m))"
    )
    runs = [
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        )
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout != b""
