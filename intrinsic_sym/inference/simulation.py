"""Simulation studies: the bias, intrinsic risk and coverage of rival estimators and priors."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from ..errors import IntrinsicError, ModelError
from ..model.declaration import Model
from .arguments import count, probability
from .batch import Estimator
from .data import read_samples
from .evidence import Evidence, given_prior, likelihood_of
from .loss import Null, loss_of
from .posterior import Posterior, posterior_from
from .quadrature.panels import Array
from .quadrature.target import Kernel, Sample, Target
from .results import Table
from .sampling import sample

_CHUNK = 250  # replicates in one task. Each task has its own seed, so no executor can change the numbers.
_REGIONS = ("intrinsic", "central")


@dataclass(frozen=True)
class _Design:
    model: Model
    priors: Mapping[str, sp.Expr | None]
    estimators: Mapping[str, Callable[[Array], Any]]
    level: float | None
    region: str


@dataclass(frozen=True, repr=False)
class Study(Table):
    """What ``simulate`` returns: a table that knows the nominal ``level`` of its regions."""

    level: float | None = None


def simulate(
    model: Model,
    truth: Mapping[Any, Any],
    n: int | Iterable[int],
    replicates: int = 1000,
    *,
    priors: Mapping[str, Any] | None = None,
    estimators: Mapping[str, Callable[[Array], Any]] | None = None,
    level: float | None = 0.95,
    region: str = "intrinsic",
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> Study:
    """A table with a row for each true value, sample size, method and parameter.

    ``truth`` gives each parameter a value or several, and every combination is tried with each ``n``. The
    methods, which all see the same samples, are the intrinsic estimator under each of ``priors`` (None is
    the default prior) and each of ``estimators``, a function from a sample to the parameters' values.
    ``risk`` is the mean intrinsic discrepancy of the whole sample between estimate and truth. ``coverage``
    is that of each parameter's ``"intrinsic"`` or ``"central"`` region; ``level=None`` skips it.
    Each figure comes with its standard error. The time limit applies to each estimate, not to the study.

    >>> uniform = Model("1/theta", support={"x": (0, "theta")}, params={"theta": (0, "oo")})
    >>> options = {"estimators": {"mle": max}, "level": None, "progress": False}
    >>> study = simulate(uniform, {"theta": 2}, n=5, replicates=200, **options)
    >>> study.column("risk").round(1)
    array([0.6, 0.9])
    """
    from tqdm import tqdm

    design = _design(
        model, {"intrinsic": None} if priors is None else priors, estimators or {}, level, region
    )
    sizes = [count(size, "n") for size in (n if isinstance(n, Iterable) else [n])]
    replicates, seed = count(replicates, "replicates", least=2), count(seed, "seed", least=0)
    if not sizes:
        raise ModelError("A study needs a sample size. Give n.")
    settings = list(product(_truths(model, truth), sizes))
    lengths = [min(_CHUNK, replicates - done) for done in range(0, replicates, _CHUNK)]
    tasks = [
        (design, *setting, length, (seed, i, j))
        for i, setting in enumerate(settings)
        for j, length in enumerate(lengths)
    ]
    results = (map if executor is None else executor.map)(_replicate, *zip(*tasks, strict=True))
    outcomes = list(tqdm(results, total=len(tasks), disable=not progress, desc="simulate", unit="batch"))
    rows = []
    for i, setting in enumerate(settings):
        rows += _rows(
            design, *setting, np.concatenate(outcomes[i * len(lengths) : (i + 1) * len(lengths)], axis=2)
        )
    notes = [f"Prior of {name}: {Estimator(model, prior).prior}" for name, prior in design.priors.items()]
    regions = f", {100 * design.level:g}% {region} regions" if design.level else ""
    return Study(f"Simulation of {replicates} replicates, seed {seed}{regions}", rows, notes, design.level)


def _design(
    model: Model, priors: Mapping[str, Any], estimators: Mapping[str, Any], level: float | None, region: str
) -> _Design:
    likelihood_of(model)
    if (
        not isinstance(priors, Mapping)
        or not isinstance(estimators, Mapping)
        or not all(map(callable, estimators.values()))
    ):
        raise ModelError(
            "priors is a dict from a name to a prior, and estimators a dict from a name to a function of a "
            "sample."
        )
    if region not in _REGIONS:
        raise ModelError(f"region is {region!r}. Choose {' or '.join(map(repr, _REGIONS))}.")
    if not (priors or estimators) or not priors.keys().isdisjoint(estimators):
        raise ModelError("Give at least one prior or estimator, and each a name of its own.")
    read = {name: given_prior(model, prior) for name, prior in priors.items()}
    return _Design(
        model, read, dict(estimators), None if level is None else probability(level, "level"), region
    )


def _truths(model: Model, truth: Mapping[Any, Any]) -> list[tuple[float, ...]]:
    given = (
        {model.symbol(name): values for name, values in truth.items()} if isinstance(truth, Mapping) else {}
    )
    if given.keys() != model.params.keys() or not all(np.size(values) for values in given.values()):
        raise ModelError(
            "truth is a dict with a value, or a list of values, for each of "
            f"{', '.join(map(str, model.params))}."
        )
    return list(
        product(*([float(model.read(value)) for value in np.ravel(given[p]).tolist()] for p in model.params))
    )


@np.errstate(all="ignore")
def _replicate(
    design: _Design, truth: tuple[float, ...], n: int, replicates: int, seed: tuple[int, ...]
) -> Array:
    """Errors, losses and whether the region covered, each by method, replicate and parameter."""
    model = design.model
    samples = sample(model(dict(zip(model.params, truth, strict=True))), (replicates, n), seed)
    try:
        estimates = [Estimator(model, prior)(samples) for prior in design.priors.values()]
        covered = [_covered(design, prior, samples, truth) for prior in design.priors.values()]
    except IntrinsicError as error:
        raise type(error)(
            f"With true values {truth} and n = {n}, no replicate may be left out. {error}"
        ) from None
    estimates += [_rival(name, function, samples, len(truth)) for name, function in design.estimators.items()]
    covered += [np.full(estimates[0].shape, np.nan)] * len(design.estimators)
    losses = [
        np.broadcast_to(n * _discrepancies(model, truth, found)[:, None], found.shape) for found in estimates
    ]
    return np.array([np.subtract(estimates, truth), losses, covered])


def _rival(name: str, function: Callable[[Array], Any], samples: Array, width: int) -> Array:
    found = np.array([np.ravel(function(one.copy())) for one in samples], float)
    if found.shape[1] != width or np.isnan(found).any():
        raise ModelError(
            f"The estimator {name} must give {width} number(s) for each sample, one for each parameter as "
            "declared, and no nan."
        )
    return found


def _discrepancies(model: Model, truth: tuple[float, ...], estimates: Array) -> Array:
    """In careful arithmetic, since a rival may land on the boundary. Beyond it they are nan."""
    loss = loss_of(model, Null(tuple(range(len(truth)))), False, True)
    point = Target(Kernel(model.domain), Sample(), tuple(range(len(truth)))).point(
        [np.array([value]) for value in truth]
    )
    return loss.joined(loss.parts(point, estimates.T))[0][0]


def _covered(design: _Design, prior: sp.Expr | None, samples: Array, truth: tuple[float, ...]) -> Array:
    if design.level is None:
        return np.full((len(samples), len(truth)), np.nan)
    model, likelihood = design.model, likelihood_of(design.model)
    batch = likelihood.collapse(read_samples(samples, [x.name for x in model.support]))
    first, again = batch.distinct()
    posteriors = (posterior_from(Evidence.of(likelihood, batch.one(row)), prior) for row in first)
    found = [
        [
            _covers(post, p.name, value, design.level, design.region)
            for p, value in zip(model.params, truth, strict=True)
        ]
        for post in posteriors
    ]
    return np.array(found, float)[again]


def _covers(post: Posterior, name: str, value: float, level: float, region: str) -> bool:
    if region == "intrinsic":
        return post.region(level, name).contains(**{name: value})
    lo, hi = post.quantile([(1 - level) / 2, (1 + level) / 2], name)
    return lo <= value <= hi


@np.errstate(all="ignore")
def _rows(design: _Design, truth: tuple[float, ...], n: int, outcomes: Array) -> list[dict[str, Any]]:
    means, errors = outcomes.mean(axis=2), outcomes.std(axis=2, ddof=1) / np.sqrt(outcomes.shape[2])
    names, rows = [p.name for p in design.model.params], []
    for (i, method), (j, name) in product(enumerate([*design.priors, *design.estimators]), enumerate(names)):
        row: dict[str, Any] = {"n": n, "method": method, "parameter": name}
        for k, title in enumerate(("bias", "risk", "coverage")[: 2 + bool(design.level)]):
            row |= {title: float(means[k, i, j]), f"{title}_se": float(errors[k, i, j])}
        rows.append(
            {f"true {p}" if p in row else p: value for p, value in zip(names, truth, strict=True)} | row
        )
    return rows
