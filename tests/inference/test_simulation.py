"""Sampling, the batch estimator and simulation studies."""

import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from inference_models import (
    POSITIVE,
    bernoulli,
    cauchy,
    exponential,
    gamma,
    normal,
    poisson,
    poisson_ratio,
    uniform,
)
from scipy import stats

from intrinsic_sym import (
    DataError,
    ImproperPosteriorError,
    Model,
    ModelError,
    estimator,
    integers,
    posterior,
    sample,
    simulate,
)


@pytest.mark.parametrize(
    ("model", "known"),
    [
        (gamma(a=0.05, b=1e-6), stats.gamma(0.05, scale=1e6)),
        (cauchy(t=1e6), stats.cauchy(1e6)),
        (uniform(t=3), stats.uniform(0, 3)),
        (Model("(exp(-x^2/2) + exp(-(x-50)^2/2)) / sqrt(8*pi)", {"x": ("-oo", "oo")}), None),
    ],
)
def test_continuous_samples(model, known):
    cdf = known.cdf if known else lambda x: (stats.norm.cdf(x) + stats.norm.cdf(x, 50)) / 2
    assert stats.kstest(sample(model, 5000, seed=2), cdf).pvalue > 0.01


def test_samples_of_counts_and_of_pairs():
    counts = sample(poisson(t=2), 20_000)
    assert counts.dtype.kind == "i"
    assert np.bincount(counts)[:6] / 20_000 == pytest.approx(stats.poisson.pmf(range(6), 2), abs=0.01)
    pairs = sample(poisson_ratio(phi=2, mu=3), (50, 100))
    assert pairs.mean(axis=(0, 1)) == pytest.approx([6, 3], abs=0.12)
    ordered = sample(Model("exp(-y)", {"x": POSITIVE, "y": ("x", "oo")}), 2000)
    assert stats.kstest(ordered[:, 1] - ordered[:, 0], stats.expon.cdf).pvalue > 0.01


def test_estimator_in_closed_form():
    samples = np.random.default_rng(0).uniform(0, 3, (500, 4))
    assert estimator(uniform)(samples)[:, 0] == pytest.approx(2 ** (1 / 4) * samples.max(axis=1), rel=1e-9)


@pytest.mark.parametrize(
    ("model", "truth", "count"),
    [
        (bernoulli, {"p": 0.2}, 300),
        (exponential, {"t": 2}, 300),
        (cauchy, {"t": 0}, 60),
        (normal, {"mu": 0, "s": 1}, 3),
    ],
)
def test_estimator_agrees_with_single_posteriors(model, truth, count):
    samples = sample(model(truth), (count, 4), seed=1)
    found = pickle.loads(pickle.dumps(estimator(model)))(samples)
    for row in range(0, count, 1 + count // 20):
        assert found[row] == pytest.approx(
            list(posterior(model, samples[row]).estimate().values()), rel=1e-8, abs=1e-9
        )


def test_estimator_names_the_sample_at_fault():
    with pytest.raises(DataError, match="position 0 of sample 1"):
        estimator(poisson)([[1, 2], [-1, 2]])
    with pytest.raises(ImproperPosteriorError, match="Sample 1"):
        estimator(poisson, prior="1/t")([[1, 2], [0, 0], [3, 0]])


def test_study_agrees_with_theory():
    """For the uniform, n log(t / max) is exponential, and the region's coverage is exact."""
    study = simulate(
        uniform, {"t": 2}, n=5, replicates=300, estimators={"mle": max}, level=0.8, progress=False
    )
    intrinsic, mle = study.rows
    for row, name, wanted in (
        (intrinsic, "risk", math.log(2)),
        (intrinsic, "bias", 2 * (2**0.2 * 5 / 6 - 1)),
        (intrinsic, "coverage", 0.8),
        (mle, "risk", 1),
        (mle, "bias", -1 / 3),
    ):
        assert abs(row[name] - wanted) < 3 * row[f"{name}_se"] < 0.2
    assert study.level == 0.8


def study(**options):
    priors = {"reference": None, "flat": 1}
    return simulate(bernoulli, {"p": [0.1, 0.5]}, [3], 300, priors=priors, seed=7, progress=False, **options)


def test_executors_give_the_same_numbers():
    with (
        ThreadPoolExecutor(2) as threads,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes,
    ):
        assert study(executor=threads).rows == study(executor=processes).rows == study().rows


def test_a_local_dask_cluster_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
    }
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster) as client:
        assert study(executor=client.get_executor()).rows == study().rows


def test_progress_bar(capsys):
    simulate(uniform, {"t": 2}, n=2, replicates=2, level=None)
    assert "100%" in capsys.readouterr().err


def test_beta_binomial_coverage():
    """The slides' claim, against the coverage summed exactly over all samples of one count."""
    model = Model(
        "6*(x + 1)*(N - x + 1) / ((N + 1)*(N + 2)*(N + 3))",  # both shapes are 2
        {"x": integers(0, "N")},
        {"N": integers(1, "oo")},
    )
    sizes, counts = np.arange(1, 20_000), np.arange(21)
    covered = 0.0
    for x in counts:
        weights = stats.betabinom.pmf(x, sizes, 2, 2) / np.sqrt(sizes * (sizes + 4.0))
        lo, hi = sizes[np.searchsorted(weights.cumsum() / weights.sum(), [0.025, 0.975])]
        covered += stats.betabinom.pmf(x, 20, 2, 2) * (lo <= 20 <= hi)
    priors = {"slides": "1/sqrt(N*(N + 4))"}
    (row,) = simulate(model, {"N": 20}, 1, 250, priors=priors, region="central", progress=False).rows
    assert abs(row["coverage"] - covered) < 3 * row["coverage_se"]
    assert covered > 0.93


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": {}}, "truth"),
        ({"replicates": 1}, "at least 2"),
        ({"region": "hpd"}, "region"),
        ({"priors": {}}, "at least one"),
        ({"estimators": {"bad": lambda x: [1, 2]}}, "estimator bad"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(ModelError, match=message):
        simulate(uniform, **{"truth": {"t": 2}, "n": 3, "replicates": 2, "progress": False} | options)
