"""What a posterior starts from: the data, reduced once, and the prior."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ..algebra.domain import Domain
from ..algebra.parser import read
from ..algebra.trees import substitute
from ..errors import DataError, ModelError
from ..model.declaration import Model, require_model
from ..priors.reading import read_prior
from ..priors.reference import derive_default
from .data import Summary, read_sample
from .likelihood import Likelihood, likelihood
from .quadrature.target import Sample
from .summaries import Exact, read_summary

_WRITTEN_OUT = 200  # observations that a formula may hold one by one


def likelihood_of(model: Model, symbolic: bool = False) -> Likelihood:
    if not require_model(model).params:
        raise ModelError(
            "The model has no parameters, so there is nothing to infer. Leave at least one unbound."
        )
    if model.known and not symbolic:
        name = next(iter(model.known))
        raise ModelError(
            f"The known constant {name} has no value. "
            f"Bind it, as in model({name}=...), or give a Summary to work in symbols."
        )
    return likelihood(model)


class Evidence:
    """The likelihood with its constants: in floats, and exactly for formulas."""

    def __init__(self, model: Model, data: Any):
        self.likelihood = likelihood_of(model, symbolic=isinstance(data, Summary))
        self._sample: Sample | None = None
        if isinstance(data, Summary):
            self.exact = read_summary(data, self.likelihood)
            if not self.exact.domain:
                constants = tuple(np.float64(value) for value in self.exact.values)
                self._sample = Sample(
                    int(self.exact.values[0]), constants, np.zeros((len(model.support), 1, 1))
                )
                self.likelihood.require_possible(self._sample)
        else:
            self._sample = self.likelihood.collapse(read_sample(data, [x.name for x in model.support]))
        self.symbolic = self._sample is None
        self.size = self.exact.values[0] if self._sample is None else self._sample.size

    @classmethod
    def of(cls, likelihood: Likelihood, sample: Sample) -> "Evidence":
        """From a sample that has been checked and reduced already."""
        found = object.__new__(cls)
        found.likelihood, found._sample, found.symbolic, found.size = likelihood, sample, False, sample.size
        return found

    @property
    def sample(self) -> Sample:
        if self._sample is None:
            names = ", ".join(map(str, self.exact.domain))
            raise DataError(
                f"This needs numbers, but the data or the model hold the symbols {names}. Give them values."
            )
        return self._sample

    @cached_property
    def exact(self) -> Exact:
        """Means and covariances of decimals are short decimals over n squared, which rounding recovers."""
        n, *others = self.sample.constants
        count = len(others) - len(self.likelihood.extremes)
        moments = (sp.Rational(f"{value * n**2:.14e}") / int(n) ** 2 for value in others[:count])
        return Exact((sp.Integer(int(n)), *moments, *(read(float(end)) for end in others[count:])), Domain())

    @cached_property
    def rest(self) -> sp.Expr:
        """The part of the log likelihood that no statistic holds, written out."""
        if self.likelihood.rest == 0:
            return sp.S.Zero
        rows, counts = self.sample.data[..., 0].T, self.sample.counts
        if len(rows) > _WRITTEN_OUT:
            raise DataError(
                f"With no sufficient statistic, a formula would hold all {len(rows)} observations. "
                "Use .pdf for numbers."
            )
        terms = (
            substitute(
                self.likelihood.rest, dict(zip(self.likelihood.variables, map(read, row), strict=True))
            )
            for row in rows.tolist()
        )
        return sp.Add(*(term * (1 if counts is None else int(counts[i])) for i, term in enumerate(terms)))


class Prior(NamedTuple):
    """A prior, with a sentence on it if it stands in for the usual default."""

    density: sp.Expr
    remark: str = ""


@lru_cache(maxsize=256)
def default_prior(model: Model, places: tuple[int, ...]) -> Prior:
    """The one-at-a-time reference prior, with these parameters first and the rest as declared."""
    first = [] if places == tuple(range(len(places))) else [list(model.params)[place] for place in places]
    found = derive_default(model, first)
    remarks = [step.sentence for step in found.steps[:1] if step.text.startswith("The one-at-a-time")]
    return Prior(found.result, *remarks)


def given_prior(model: Model, prior: Any) -> sp.Expr | None:
    """The user's prior, checked once, or None for the default."""
    return None if prior is None else _checked_prior(model, require_model(model).read(prior))


_checked_prior = lru_cache(maxsize=256)(read_prior)
