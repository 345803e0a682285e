"""The paper's central claim: estimates, regions and tests do not depend on the parametrisation."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from inference_models import POSITIVE, REAL, UNIT, exponential, gamma, normal, poisson, uniform

from intrinsic_sym import Model, posterior, sample

# Each gives a positive parameter in terms of a new one, w, with that one's range.
MAPS = [("exp(w)", REAL), ("1/w", POSITIVE), ("w^3", POSITIVE), ("w/(1-w)", UNIT), ("-log(w)", UNIT)]
lindley = Model("t^2/(1+t) * (1+x) * exp(-t*x)", {"x": POSITIVE}, {"t": POSITIVE})
rayleigh_shape = Model("t * x^(t-1) * exp(-x^t)", {"x": POSITIVE}, {"t": POSITIVE})
seeds = st.integers(0, 10**6)


def redeclared(model, old, params):
    """Declared afresh, so that nothing is shared with the first model."""
    values = {model.symbol(name): sp.sympify(expr) for name, expr in old.items()}
    support = {x: span.xreplace(values) for x, span in model.support.items()}
    return Model(model.density.xreplace(values), support, params)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from([exponential, poisson, uniform, lindley, rayleigh_shape]),
    st.sampled_from(MAPS),
    st.integers(2, 40),
    seeds,
)
def test_one_parameter(model, change, n, seed):
    data, back = sample(model(t=1.5), n, seed), sp.lambdify("w", change[0].replace("^", "**"))
    first = posterior(model, data)
    second = posterior(redeclared(model, {"t": change[0]}, {"w": change[1]}), data)
    w = second.estimate()["w"]
    assert back(w) == pytest.approx(first.estimate()["t"], rel=1e-9)
    with np.errstate(divide="ignore"):
        ends = np.sort(back(np.ravel(second.region(0.9).intervals)))
    assert ends == pytest.approx(np.ravel(first.region(0.9).intervals), rel=1e-8)
    assert second.test(w=0.6).expected_loss == pytest.approx(first.test(t=back(0.6)).expected_loss, rel=1e-9)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.sampled_from(MAPS), st.integers(5, 30), seeds)
def test_each_of_two_parameters_apart_under_the_default_prior(change, n, seed):
    data, back = sample(normal(mu=1, s=0.8), n, seed), sp.lambdify("w", change[0].replace("^", "**"))
    first = posterior(normal, data)
    second = posterior(
        redeclared(normal, {"mu": "3 - 2*v", "s": change[0]}, {"v": REAL, "w": change[1]}), data
    )
    v, w = second.estimate().values()
    assert [3 - 2 * v, back(w)] == pytest.approx(list(first.estimate().values()), rel=1e-6)
    ends = np.sort(back(np.ravel(second.region(0.9, "w").intervals)))
    assert ends == pytest.approx(np.ravel(first.region(0.9, "s").intervals), rel=1e-6)
    assert second.test(v=1).expected_loss == pytest.approx(first.test(mu=1).expected_loss, rel=1e-6)


@settings(derandomize=True, deadline=None, max_examples=4)
@given(st.integers(5, 30), seeds)
def test_a_map_that_mixes_parameters_with_the_prior_carried_over(n, seed):
    data = sample(gamma(a=2, b=3), n, seed)
    first = posterior(gamma, data, prior="1/(a*b)")
    by_mean = redeclared(gamma, {"b": "a/m"}, {"a": POSITIVE, "m": POSITIVE})
    second = posterior(by_mean, data, prior="1/(a*m)")
    a, m = second.estimate().values()
    assert [a, a / m] == pytest.approx(list(first.estimate().values()), rel=1e-6)
    assert second.test(m=1).expected_loss == pytest.approx(first.test(b="a").expected_loss, rel=1e-6)
    assert second.region(0.9).threshold == pytest.approx(first.region(0.9).threshold, rel=0.02)
