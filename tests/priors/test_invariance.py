"""Priors do not depend on how the data are recorded, and move with each parameter as densities do."""

import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from prior_models import POSITIVE, REAL, UNIT, assert_proportional

from intrinsic_sym import jeffreys_prior, models, reference_prior, reparametrize, transform

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
REGULAR = [
    "normal",
    "gamma",
    "weibull",
    "lomax",
    "inverse_gaussian",
    "gumbel",
    "laplace",
    "lindley",
    "nakagami",
]
MOVING = ["uniform", "pareto", "scaled_power_function"]
COUNTS = ["geometric", "poisson_ratio", "two_binomials"]

# By range: one-to-one functions of the data, and old parameters in terms of a new one, w, with its range.
OF_DATA = {
    (0, sp.oo): ["{c}*x", "log(x)", "x^{c}", "1/x", "sqrt(x)", "x + {c}"],
    (-sp.oo, sp.oo): ["{c}*x - 1", "-x", "exp(x)", "exp(-x/{c})"],
}
OF_PARAMETER = {
    (0, sp.oo): [
        ("exp(w)", REAL),
        ("1/w", POSITIVE),
        ("w^{c}", POSITIVE),
        ("w/(1 - w)", UNIT),
        ("w - {c}", None),
    ],
    (-sp.oo, sp.oo): [("{c}*w + 1", REAL), ("log(w)", POSITIVE), ("-w", REAL), ("log(w/(1 - w))", UNIT)],
    (0, 1): [("1/(1 + exp(-w))", REAL), ("1 - w", UNIT), ("w^{c}", UNIT), ("exp(-w)", POSITIVE)],
}


def rules(name, order):
    return [lambda model: reference_prior(model, order)] + [jeffreys_prior] * (name not in MOVING)


@quick
@given(st.sampled_from(REGULAR + MOVING), st.integers(2, 4), st.data())
def test_a_change_of_the_data_changes_nothing(name, c, data):
    model = models[name]
    (span,) = model.support.values()
    change = data.draw(st.sampled_from(OF_DATA[(-sp.oo if span.lo == -sp.oo else 0, sp.oo)]))
    changed = transform(model, {"y": change.format(c=c)})
    for rule in rules(name, data.draw(st.permutations(list(model.params)))):
        assert_proportional(rule(changed), rule(model), model)


@settings(quick, max_examples=40)
@given(st.sampled_from(REGULAR + MOVING + COUNTS), st.integers(2, 4), st.data())
def test_a_change_of_one_parameter_brings_its_jacobian(name, c, data):
    model = models[name]
    order = data.draw(st.permutations(list(model.params)))
    old = data.draw(st.sampled_from(order))
    text, span = data.draw(st.sampled_from(OF_PARAMETER[(model.params[old].lo, model.params[old].hi)]))
    changed = reparametrize(model, {old: text.format(c=c)}, {"w": span or (c, "oo")})
    new, value = changed.symbol("w"), changed.read(text.format(c=c))
    new_order = [new if symbol == old else symbol for symbol in order]
    for before, after in zip(rules(name, order), rules(name, new_order), strict=True):
        assert_proportional(after(changed), before(model).subs(old, value) * abs(value.diff(new)), changed)


@settings(quick, max_examples=10)
@given(st.sampled_from(REGULAR + MOVING), st.data())
def test_names_do_not_matter(name, data):
    model = models[name]
    order = data.draw(st.permutations(list(model.params)))
    names = dict(zip(order, sp.symbols("u t"), strict=False))  # the engine's own favourites
    renamed = model(names)
    expected = reference_prior(model, order).subs(names, simultaneous=True)
    assert_proportional(reference_prior(renamed, list(names.values())), expected, renamed)
