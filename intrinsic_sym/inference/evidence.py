"""What a posterior starts from: the data, reduced once, and the prior."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from ..algebra.domain import Domain
from ..algebra.parser import read
from ..algebra.trees import substitute, symbols_in
from ..errors import DataError, ModelError
from ..model.declaration import Model, require_model
from ..numeric.points import sampled_sign
from ..priors.reference import reference_prior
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
            f"The known constant {name} has no value. Bind it, as in model({name}=...), or give a Summary to work in symbols."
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
        values = (sp.Rational(f"{value * n**2:.14e}") / int(n) ** 2 for value in others)
        return Exact((sp.Integer(int(n)), *values), Domain())

    @cached_property
    def rest(self) -> sp.Expr:
        """The part of the log likelihood that no statistic holds, written out."""
        if self.likelihood.rest == 0:
            return sp.S.Zero
        rows, counts = self.sample.data[..., 0].T, self.sample.counts
        if len(rows) > _WRITTEN_OUT:
            raise DataError(
                f"With no sufficient statistic, a formula would hold all {len(rows)} observations. Use .pdf for numbers."
            )
        terms = (
            substitute(
                self.likelihood.rest, dict(zip(self.likelihood.variables, map(read, row), strict=True))
            )
            for row in rows.tolist()
        )
        return sp.Add(*(term * (1 if counts is None else int(counts[i])) for i, term in enumerate(terms)))


@lru_cache(maxsize=256)
def default_prior(model: Model, places: tuple[int, ...]) -> sp.Expr:
    """The one-at-a-time reference prior, with these parameters first and the rest as declared."""
    if places == tuple(range(len(places))):
        return reference_prior(model)
    return reference_prior(model, order=[symbol for i, symbol in enumerate(model.params) if i in places])


def read_prior(model: Model, prior: Any) -> sp.Expr:
    return _checked_prior(model, require_model(model).read(prior))


@lru_cache(maxsize=256)
def _checked_prior(model: Model, prior: sp.Expr) -> sp.Expr:
    if observed := symbols_in(prior) & set(model.support):
        raise ModelError(
            f"The prior mentions the data variable {min(observed, key=str)}. Write it in the parameters."
        )
    if not isinstance(prior, sp.Expr) or prior == 0 or prior.has(sp.I) or prior.is_infinite:
        raise ModelError(f"The prior {prior} is not a positive formula in the parameters.")
    if not model.domain.is_nonnegative(prior) and sampled_sign(prior, model.domain) not in (0, 1):
        raise ModelError(
            f"The prior {prior} is negative or undefined on part of the parameters' ranges. Correct it, or narrow them."
        )
    return prior
