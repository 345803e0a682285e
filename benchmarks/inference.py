"""Posteriors, estimates, regions, tests and studies. Each is timed on new data, for a model already seen.

The peer is SciPy, given the solved divergence and posterior.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import integrate, optimize

import intrinsic_sym as isym
from intrinsic_sym import models

from .harness import Call, Case, Setup

Question = Callable[[isym.Posterior], object]


def draw(name: str, size: Any, seed: int = 0) -> np.ndarray:
    model = models[name]
    return isym.sample(model(dict.fromkeys(model.params, 2)), size, seed)


def asking(question: Question, name: str, n: int) -> Setup:
    def setup() -> Call:
        model, data = models[name], np.resize(draw(name, min(n, 10**5)), n)
        question(isym.posterior(model, draw(name, 20, seed=1)))
        return lambda: question(isym.posterior(model, data))

    return setup


def in_batch(name: str, samples: int) -> Setup:
    def setup() -> Call:
        estimator = isym.estimator(models[name])
        estimator(draw(name, (2, 10), seed=1))
        return partial(estimator, draw(name, (samples, 10)))

    return setup


def maxwell_by_scipy(data: np.ndarray) -> float:
    """The estimate of the log of the variance, by quad inside minimize_scalar."""
    n, mode = len(data), math.log(np.mean(data**2) / 3)
    reach = 12 / math.sqrt(n)

    def weighted_loss(u: float, action: float) -> float:
        gap = abs(u - action)
        return (gap + math.expm1(-gap)) * math.exp(-1.5 * n * (u + math.expm1(-u)))

    def loss(action: float) -> float:
        return integrate.quad(
            weighted_loss, -reach, reach, (action,), points=[action], epsabs=0, epsrel=1e-11
        )[0]

    best = optimize.minimize_scalar(loss, bounds=(-reach / 2, reach / 2), options={"xatol": 1e-9})
    return math.exp((mode + best.x) / 2)


def by_scipy(samples: int, n: int) -> Setup:
    def setup() -> Call:
        data = draw("maxwell", (samples, n))
        return lambda: [maxwell_by_scipy(row) for row in data]

    return setup


def study(replicates: int) -> Setup:
    truth = dict.fromkeys(models.maxwell.params, 2)
    return lambda: partial(isym.simulate, models.maxwell, truth, 10, replicates, progress=False)


def in_symbols(name: str, question: Question, **summary: Any) -> Setup:
    return lambda: lambda: question(isym.posterior(models[name], isym.Summary(n="n", **summary)))


def first(post: isym.Posterior) -> str:
    return next(iter(post.model.params)).name


estimate: Question = isym.Posterior.estimate
QUESTIONS: dict[str, Question] = {
    "estimate": estimate,
    "estimate of one parameter": lambda post: post.estimate(first(post)),
    "region": lambda post: post.region(0.95),
    "region for one parameter": lambda post: post.region(0.95, first(post)),
    "test": lambda post: post.test(**{first(post): 2}),
    "quantile": lambda post: post.quantile(0.9, first(post)),
    "sample of 1,000": lambda post: post.sample(1000),
    "summary": isym.Posterior.summary,
}

CASES = [
    *(
        Case(
            "Posterior.estimate", f"Maxwell, n = {n}", asking(estimate, "maxwell", n), by_scipy(1, n), "SciPy"
        )
        for n in (20, 200)
    ),
    *(
        Case("Posterior.estimate", f"{name}, n = {n:,}", asking(estimate, name, n))
        for name, sizes in (("maxwell", [10**7]), ("half_cauchy", [10**4, 10**5]), ("logistic", [20, 200]))
        for n in sizes
    ),
    *(
        Case(f"Posterior.{title}", f"inverse_gamma, n = {n}", asking(question, "inverse_gamma", n))
        for title, question in QUESTIONS.items()
        for n in (20, 200)
    ),
    *(
        Case("Posterior.region", f"Maxwell, n = {n}", asking(QUESTIONS["region"], "maxwell", n))
        for n in (20, 200)
    ),
    Case("Posterior.estimate", "uniform, in symbols", in_symbols("uniform", estimate, max="t")),
    Case(
        "Posterior.density",
        "normal, in symbols",
        in_symbols("normal", isym.Posterior.density, sums={"x": "r", "x^2": "s"}),
    ),
    *(
        Case("estimator", f"Maxwell, {m:,} samples", in_batch("maxwell", m), by_scipy(m, 10), "SciPy")
        for m in (200, 2000)
    ),
    *(Case("estimator", f"half_cauchy, {m:,} samples", in_batch("half_cauchy", m)) for m in (200, 2000)),
    *(
        Case("sample", f"gamma, {size:,} draws", lambda size=size: partial(draw, "gamma", size))
        for size in (10**4, 10**5)
    ),
    *(Case("simulate", f"Maxwell, {count} replicates", study(count)) for count in (50, 500)),
]
