"""The forms that data may take, and every way in which they are refused."""

import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from inference_models import (
    AIRCONDIT,
    DARWIN,
    bernoulli,
    cauchy,
    exponential,
    normal,
    poisson,
    poisson_ratio,
    uniform,
)

from intrinsic_sym import DataError, Model, Summary, posterior

FORMS = [
    tuple,
    np.array,
    pd.Series,
    pl.Series,
    lambda x: np.array(x, np.uint16)[:, None],
    lambda x: np.array(x, np.float32),
    lambda x: [Fraction(v) for v in x],
    lambda x: [Decimal(v) for v in x],
    lambda x: pd.Series(x, dtype="Int64"),
    lambda x: pd.DataFrame({"hours": x}),
    lambda x: pl.DataFrame({"plane": ["a"] * len(x), "x": x}),
    lambda x: {"x": x},
    lambda x: Summary(n=len(x), sums={"x": sum(x)}),
    lambda x: Summary(n=len(x), sums={"2*x + 1": 2 * sum(x) + len(x)}),
]


@pytest.mark.parametrize("form", FORMS)
def test_forms(form):
    assert posterior(exponential, form(AIRCONDIT)).expectation("t") == pytest.approx(
        12 / sum(AIRCONDIT), rel=1e-10
    )


def test_columns_are_matched_by_name():
    post = posterior(poisson_ratio, pd.DataFrame({"y": [10, 3], "x": [5, 1]}), prior=1)
    assert post.expectation("phi*mu") == pytest.approx(7 / 2, rel=1e-6)


def test_a_summary_of_squares():
    summary = Summary(n=15, sums={"x": sum(DARWIN), "x^2": sum(x * x for x in DARWIN)})
    assert posterior(normal, summary).expectation("s^2") == pytest.approx(15 * np.var(DARWIN) / 12, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (bernoulli, [1, 0, 2], "value 2 at position 2 is outside the support"),
        (exponential, [1.0] * 40_000 + [-3.5], "value -3.5 at position 40000 is outside"),
        (poisson, [1, 2.5], "value 2.5 at position 1 is not a whole number"),
        (poisson, [1, np.nan], "position 1 is missing"),
        (poisson, [1, None], "position 1 is missing"),
        (poisson, pd.Series([1, None], dtype="Int64"), "position 1 is missing"),
        (poisson, pl.Series([1, None]), "position 1 is missing"),
        (poisson, np.ma.array([1, 2], mask=[0, 1]), "position 1 is missing"),
        (cauchy, [np.inf, 1], "position 0 is infinite"),
        (cauchy, [1, "2"], "'2' at position 1 is not a real number"),
        (cauchy, [1, 2j], "position 1 is not a real number"),
        (cauchy, np.array(["2020-01-01"], "datetime64[D]"), "dates"),
        (cauchy, [], "no data"),
        (cauchy, 3.0, "Give a list"),
        (cauchy, [[1, 2], [3, 4]], "shape"),
        (cauchy, [[1], [3, 4]], "differ in length"),
        (cauchy, pd.DataFrame({"a": [1], "b": [2]}), "columns a, b"),
        (poisson_ratio, [[1, 2], [3, -1]], r"row \(3, -1\) at position 1"),
        (Model("1/t", {"x": (0, "t")}, {"t": (0, 2)}), [1, 3], "value 3 at position 1"),
        (bernoulli, Summary(n=3, sums={"x": 4}), "impossible"),
        (bernoulli, Summary(n=3, sums={"x": 1.5}), "whole number"),
        (bernoulli, Summary(n=2.5, sums={"x": 1}), "sample size"),
        (normal, Summary(n=2, sums={"x": 4, "x^2": 1}), "Jensen"),
        (normal, Summary(n=2, sums={"x": 4}), r"also needs the sum of x\*\*2"),
        (normal, Summary(n=2, sums={"x": 4, "2*x": 9, "x^2": 30}), "contradict"),
        (uniform, Summary(n=3, sums={"x": 4}), "needs the max of x"),
        (uniform, Summary(n=3, min=2, max=1), "impossible"),
        (cauchy, Summary(n=3, sums={"x": 4}), "No summary is sufficient"),
    ],
)
def test_refusals(model, data, message):
    with pytest.raises(DataError, match=message):
        posterior(model, data)


@pytest.mark.parametrize(("model", "n", "share"), [(normal, 10**7, 0.5), (cauchy, 100_000, 6)])
def test_memory_is_bounded(model, n, share):
    data = np.random.default_rng(0).normal(size=n)
    posterior(model, data[:20]).estimate()
    tracemalloc.start()
    try:
        centre = next(iter(posterior(model, data).estimate().values()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < share * data.nbytes
    assert abs(centre) < 5 / n**0.5
