"""One prior with one sample: the posterior in quick arithmetic, and in careful arithmetic where that fails."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NoReturn, TypeVar

import numpy as np
import sympy as sp

from ..deadline import attempt
from ..errors import ImproperPosteriorError, IntrinsicError
from ..numeric.balls import AccuracyError
from ..priors.guard import advice, require_proper
from .likelihood import Likelihood
from .quadrature.distribution import Distribution, distribution
from .quadrature.panels import Array
from .quadrature.tails import Divergent, Unresolved
from .quadrature.target import Sample

T = TypeVar("T")

_PATIENCE = 5.0  # seconds of careful arithmetic, where the quick kind has already given a verdict
_USELESS = 1e-3


class Fit:
    def __init__(self, likelihood: Likelihood, sample: Sample, prior: sp.Expr):
        self.model, self.sample, self.prior = likelihood.model, sample, prior
        self.kernel = likelihood.kernel(prior)
        require_proper(self.model, prior, int(sample.size))
        try:
            self.posterior = distribution(self.kernel, sample, careful=False)
        except Unresolved as failure:
            self.posterior = self._second_opinion(failure)

    def _second_opinion(self, failure: Unresolved) -> Distribution:
        """Cancellation can feign a divergence, or hide a peak in noise."""
        try:
            found = attempt(_PATIENCE * (1 if isinstance(failure, Divergent) else 6), lambda: self._careful)
        except Unresolved as confirmed:
            self._refuse(confirmed)
        except AccuracyError:
            self._refuse(failure)
        return found or self._refuse(failure)

    @cached_property
    def _careful(self) -> Distribution:
        return distribution(self.kernel, self.sample, careful=True)

    def _refuse(self, failure: Unresolved) -> NoReturn:
        hint = advice(self.model, self.prior, int(self.sample.size))
        if isinstance(failure, Divergent):
            raise ImproperPosteriorError(
                f"The posterior under the prior {self.prior} is improper: its mass does not fall off {failure}. {hint}"
            ) from None
        raise ImproperPosteriorError(
            f"The posterior under the prior {self.prior} could not be normalised, and may be improper: {failure}. {hint}"
        ) from None

    def admits(self, places: tuple[int, ...], values: Sequence[Array]) -> Array:
        """Whether values of these parameters lie in the posterior's support."""
        target = self.posterior.target
        inside = np.isfinite(
            target.reordered((*places, *(i for i in target.order if i not in places))).fold(values)
        ).all(axis=1)
        for place, value in zip(places, values, strict=True):
            inside &= (value == np.rint(value)) | (not list(self.model.params.values())[place].integer)
        return (
            inside & (target.log(target.point(values)) > -np.inf)
            if len(places) == len(target.order)
            else inside
        )

    def pdf(self, *values: Array) -> Array:
        """The joint density."""
        target = self.posterior.target
        return np.where(
            self.admits(tuple(range(len(values))), values),
            np.exp(target.log(target.point(values)) - self.posterior.log_mass),
            0,
        )

    def run(self, job: Callable[[Distribution], tuple[T, float]]) -> T:
        """The result of a job that also reports its relative error. A poor one is done again with care."""
        result, error = job(self.posterior)
        enough = min(30 * self.posterior.tolerance, max(_USELESS, self.posterior.tolerance))
        if error <= enough:
            return result
        if not self.posterior.target.careful:
            try:
                second = attempt(_PATIENCE * (1 if error < _USELESS else 6), lambda: job(self._careful))
            except (Unresolved, AccuracyError):
                second = None
            if second is not None and not second[1] >= error:
                result, error = second
        if not error <= 30 * max(_USELESS, enough):
            raise IntrinsicError(
                f"An expectation under the posterior did not settle: its relative error is {np.nan_to_num(error, nan=np.inf, posinf=np.inf):.1g}. "
                "It may be infinite. Give more data, or a prior with lighter tails."
            )
        return result
