"""The posterior's own quantities, formulas, refusals and printing."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from inference_models import (
    AIRCONDIT,
    DARWIN,
    POSITIVE,
    REAL,
    bernoulli,
    cauchy,
    exponential,
    normal,
    poisson,
    uniform,
    weibull,
)
from scipy import stats

from intrinsic_sym import (
    DataError,
    ImproperPosteriorError,
    InfiniteLossError,
    IntrinsicError,
    Model,
    ModelError,
    Summary,
    integers,
    lambdify,
    models,
    posterior,
)

n, r, t_max, action = sp.symbols("n r t_max t_e")
RATE = stats.gamma(12, scale=1 / sum(AIRCONDIT))
STUDENT = stats.t(14, np.mean(DARWIN), stats.sem(DARWIN))


@pytest.mark.parametrize(
    ("model", "data", "name", "known", "rel"),
    [(exponential, AIRCONDIT, "t", RATE, 1e-9), (normal, DARWIN, "mu", STUDENT, 1e-6)],
)
def test_marginals(model, data, name, known, rel):
    post, p = posterior(model, data), np.array([0.001, 0.3, 0.975])
    assert post.quantile(p, name) == pytest.approx(known.ppf(p), rel=rel)
    assert post.cdf(**{name: known.ppf(p)}) == pytest.approx(p, rel=rel)
    assert post.pdf(**{name: known.ppf(p)}) == pytest.approx(known.pdf(known.ppf(p)), rel=rel)
    draws = post.sample(2000, seed=1)
    assert stats.kstest(draws[:, 0], known.cdf).pvalue > 0.01
    assert (post.sample(2000, seed=1) == draws).all()


def test_summary():
    (row,) = posterior(exponential, AIRCONDIT).summary(0.9).rows
    total = sum(AIRCONDIT)
    wanted = {
        "intrinsic": 0.008895566884645352,
        "mle": 12 / total,
        "mean": 12 / total,
        "median": RATE.median(),
    }
    wanted |= {"mode": 11 / total, "5%": RATE.ppf(0.05), "95%": RATE.ppf(0.95)}
    assert row.pop("parameter") == "t"
    assert row == pytest.approx(wanted, rel=1e-6)


def test_summary_at_a_boundary_and_without_means():
    (row,) = posterior(bernoulli, [0] * 5).summary().rows
    assert (row["mle"], row["mode"]) == (0, 0)
    mu, s = posterior(normal, [1, 2]).summary().rows
    assert math.isnan(mu["mean"])
    assert (s["mean"], s["mle"]) == (math.inf, pytest.approx(0.5))


def test_uniform_in_symbols():
    """Bernardo and Juárez, section 4.1."""
    post = posterior(uniform, Summary(n=n, max=t_max))
    assert post.estimate()["t"] == 2 ** (1 / n) * t_max
    loss = lambdify([n, t_max, action], post.expected_loss(t=action))
    assert loss(3, 2, [5, 1]) == pytest.approx([2 * 0.4**3 - 3 * math.log(0.4) - 1, 1 + 3 * math.log(2)])
    integrand = lambdify([n, t_max, action, "t"], post.integrand(t=action))
    assert integrand(3, 2, 5, 4) == pytest.approx(3 * math.log(5 / 4) * stats.pareto(3, scale=2).pdf(4))
    with pytest.raises(DataError, match="needs numbers"):
        post.region(0.95)


def test_densities_in_symbols():
    p = bernoulli.symbol("p")
    density = posterior(bernoulli, Summary(n=n, sums={"x": r})).density()
    assert lambdify([n, r, p], density)(10, 3, 0.2) == pytest.approx(stats.beta(3.5, 7.5).pdf(0.2))
    assert density.has((1 - p) ** (n - r - sp.S.Half))
    exact = posterior(bernoulli, [0, 0, 1]).density()
    assert sp.simplify(exact.subs(p, sp.Rational(1, 5)) - 128 / (25 * sp.pi)) == 0


def test_nuisance_is_minimised_in_symbols():
    mu, s = normal.params
    found = posterior(normal, Summary(n=n, sums={"x": r, "x^2": t_max})).discrepancy(mu=action)
    assert sp.simplify(found - n / 2 * sp.log(1 + (mu - action) ** 2 / s**2)) == 0


def test_no_closed_form_is_said():
    with pytest.raises(IntrinsicError, match="No closed form"):
        posterior(bernoulli, Summary(n=n, sums={"x": r})).estimate()


gompertz = Model("a*exp(b*x) * exp(-a/b*(exp(b*x) - 1))", {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE})
lomax = Model("a * s^a / (s + x)^(a + 1)", {"x": POSITIVE}, {"a": POSITIVE, "s": POSITIVE})


@pytest.mark.parametrize(
    ("model", "data", "prior"),
    [
        (poisson, [0, 0], "1/t"),
        (bernoulli, [1, 1], "1/(p*(1-p))"),
        (normal, [1.0], None),
        (normal, [2, 2, 2], None),
        (weibull, [2, 2], None),
        (cauchy, [0, 1], "1 + t^4"),
        (lomax, AIRCONDIT, "1/(a*s)"),
        (gompertz, np.linspace(1, 1.3, 40), "1/(a*b)"),  # the ridge lies far below the peak
    ],
)
def test_an_improper_posterior_gives_no_numbers(model, data, prior):
    with pytest.raises(ImproperPosteriorError):
        posterior(model, data, prior)


def test_the_numerical_guard_needs_no_help_from_the_symbolic_one(monkeypatch):
    monkeypatch.setattr("intrinsic_sym.inference.fit.require_proper", lambda *_: None)
    monkeypatch.setattr("intrinsic_sym.inference.fit.advice", lambda *_: "")
    for model, data, prior in ((cauchy, [0, 1], "1 + Abs(t)^3"), (lomax, AIRCONDIT * 9, "1/(a*s)")):
        with pytest.raises(ImproperPosteriorError):
            posterior(model, data, prior)


def test_infinite_loss():
    with pytest.raises(InfiniteLossError, match="neither contains the other"):
        posterior(Model(1, {"x": ("t", "t + 1")}, {"t": REAL}), [0.1, 0.5]).estimate()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda post: post.estimate("sigma"), "no sigma"),
        (lambda post: post.estimate("mu", "mu"), "named twice"),
        (lambda post: post.region(95), "level is 95"),
        (lambda post: post.test(), "at least one"),
        (lambda post: post.test(s=-1), "outside its range"),
        (lambda post: post.test(mu=(2, 1)), "two numbers"),
        (lambda post: post.test(s=(0, "oo")), "all of its range"),
        (lambda post: post.test(mu="x"), "cannot be x"),
        (lambda post: post.test(mu="s", s="mu"), "leaves free"),
        (lambda post: post.expected_loss(mu=[1, 2], s=[1, 2, 3]), "shapes"),
        (lambda post: post.pdf(mu="high"), "real number"),
        (lambda post: post.quantile(0.5), "Name one parameter"),
        (lambda post: post.quantile(2, "mu"), "from 0 to 1"),
        (lambda post: post.sample(3, seed=-1), "seed"),
        (lambda post: posterior(normal, DARWIN, prior="mu"), "negative"),
        (lambda post: posterior(normal(mu=0, s=1), DARWIN), "no parameters"),
    ],
)
def test_bad_questions(ask, message):
    with pytest.raises(ModelError, match=message):
        ask(posterior(normal, DARWIN))


@pytest.mark.parametrize(("null", "words"), [(20, "no"), (-5, "mild"), (-25, "strong"), (-40, "decisive")])
def test_evidence_in_words(null, words):
    assert posterior(normal, DARWIN).test(mu=null).evidence == f"{words} evidence against the null"


def test_results_name_their_prior_print_and_pickle():
    post = posterior(normal, DARWIN)
    results = [post.estimate(), post.region(0.9, "s"), post.region(0.9), post.test(mu=0.5)]
    for result in (*results, post.summary()):
        assert "Prior: 1/s" in repr(result)
        assert "<div>Prior: 1/s</div>" in result._repr_html_()
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert all(json.loads(json.dumps(result.to_dict()))["prior"] == "1/s" for result in results)
    assert "mu = 0.5" in repr(results[-1])


def test_html_escapes_text():
    post = posterior(exponential, AIRCONDIT, prior="Piecewise((1, t < 1), (0, True))")
    assert "t &lt; 1" in post.estimate()._repr_html_()


def test_the_default_prior_puts_the_named_parameter_first():
    """For a gamma's shape with its rate as nuisance, Liseo's prior; for the rate, another."""
    post = posterior(models.gamma, AIRCONDIT)
    shape, rate = models.gamma.params
    prior = lambdify([shape, rate], post.estimate(shape).prior)
    wanted = [math.sqrt(float(sp.polygamma(1, a)) - 1 / a) / b for a, b in ((1, 1), (2, 3))]
    assert prior(2, 3) / prior(1, 1) == pytest.approx(wanted[1] / wanted[0])
    assert post.estimate(rate).prior != post.prior


def test_threads_share_a_posterior():
    post = posterior(exponential, AIRCONDIT)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: post.estimate()["t"], range(8)))
    assert found == pytest.approx([0.008895566884645352] * 8, rel=1e-9)


def test_improper_with_three_parameters(monkeypatch):
    monkeypatch.setattr("intrinsic_sym.inference.fit.require_proper", lambda *_: None)
    monkeypatch.setattr("intrinsic_sym.inference.fit.advice", lambda *_: "")
    counts = {f"x{i}": integers(0, "oo") for i in "abc"}
    density = "*".join(f"{i}^x{i} * exp(-{i}) / factorial(x{i})" for i in "abc")
    with pytest.raises(ImproperPosteriorError, match="as c goes to 0"):
        posterior(Model(density, counts, dict.fromkeys("abc", POSITIVE)), [[2, 3, 0]], "1/(a*b*c)")
