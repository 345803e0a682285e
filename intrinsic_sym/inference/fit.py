"""One prior with one sample: in quick arithmetic, and in careful arithmetic where that fails."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NoReturn, TypeVar

import numpy as np
import sympy as sp

from ..deadline import attempt
from ..errors import AccuracyError, ImproperPosteriorError, IntrinsicError
from ..priors.guard import advice, require_proper
from .likelihood import Likelihood
from .loss import Loss, Null, has_plain_definition, loss_of
from .quadrature.distribution import Distribution, distribution
from .quadrature.panels import Array
from .quadrature.plane import Plane
from .quadrature.tails import Divergent, Unresolved
from .quadrature.target import Sample
from .search import Minimum

T = TypeVar("T")

_PATIENCE = 5.0  # seconds of careful arithmetic, where the quick kind has already given a verdict
_USELESS = 1e-3
_LONG = 30  # the log of the range of scales in a posterior


class Fit:
    """The numerical posterior. Raises ``ImproperPosteriorError`` unless its mass is seen to be finite."""

    def __init__(self, likelihood: Likelihood, sample: Sample, prior: sp.Expr):
        self.model, self.sample, self.prior = likelihood.model, sample, prior
        self.kernel = likelihood.kernel(prior)
        self.minima: dict[tuple[int, ...], Minimum] = {}
        self._needs_care = False
        require_proper(self.model, prior, int(sample.size))
        try:
            self.posterior = distribution(self.kernel, sample, careful=False)
        except Unresolved as failure:
            self.posterior = self._second_opinion(failure)
            return
        if self.posterior.error > self._enough:
            with suppress(Unresolved, AccuracyError):
                second = attempt(_PATIENCE, self._careful) or self.posterior
                self.posterior = min(self.posterior, second, key=lambda found: found.error)

    @property
    def _enough(self) -> float:
        """The relative error that the method alone can account for."""
        return min(30 * self.posterior.tolerance, max(_USELESS, self.posterior.tolerance))

    def _careful(self) -> Distribution:
        return distribution(self.kernel, self.sample, careful=True)

    def _second_opinion(self, failure: Unresolved) -> Distribution:
        """Cancellation can feign a divergence, or hide a peak in noise."""
        try:
            found = attempt(_PATIENCE * (1 if isinstance(failure, Divergent) else 3), self._careful)
        except Unresolved as confirmed:
            self._refuse(confirmed)
        except AccuracyError:
            self._refuse(failure)
        return found or self._refuse(failure)

    def _refuse(self, failure: Unresolved) -> NoReturn:
        verdict = (
            "is improper: its mass does not fall off"
            if isinstance(failure, Divergent)
            else "could not be normalised, and may be improper:"
        )
        hint = advice(self.model, self.prior, int(self.sample.size))
        raise ImproperPosteriorError(
            f"The posterior under the prior {self.prior} {verdict} {failure}. {hint}"
        ) from None

    def loss(self, null: Null, slopes: bool, careful: bool) -> Loss:
        return loss_of(self.model, null, slopes, careful, not careful and self._formula_cancels)

    @cached_property
    def _formula_cancels(self) -> bool:
        """Whether rounding spoils the divergence's formula in a long tail, as towards a limiting family.

        Its definition then does better, since the log densities stay moderate.
        """
        if not isinstance(self.posterior, Plane) or not has_plain_definition(self.model):
            return False
        nests = self.posterior.nests
        if not any(nest.outer.axis.anchor and np.ptp(nest.coarse.edges) > _LONG for nest in nests):
            return False
        plain = partial(loss_of, self.model, Null((0, 1)), False, False)
        if (formula := plain(False)).costly:
            return True
        return (noise := self._noise(formula)) > 1e-6 and self._noise(plain(True)) < noise / 10

    def _noise(self, loss: Loss) -> float:
        """How much a loss's parts change, on average over the tails, when the point all but stays."""
        target, cloud = self.posterior.target, self.posterior.cloud
        tails = cloud.thinned(200, power=0.1)
        action = [cloud.marginal(i).quantile(np.array([0.5])) for i in (0, 1)]
        u = target.fold([tails.point[i] for i in target.order])
        here, beside = (
            np.array(loss.parts(target.declared(target.unfold(v)[0]), action)) for v in (u, u + 1e-11)
        )
        return float(np.fmin(abs(here - beside) / (1 + abs(here)), 1).mean())

    def admits(self, places: tuple[int, ...], values: Sequence[Array]) -> Array:
        """Whether values of these parameters lie in the posterior's support."""
        target = self.posterior.target
        inside = np.isfinite(target.led_by(*places).fold(values)).all(axis=1)
        for place, value in zip(places, values, strict=True):
            inside &= (value == np.rint(value)) | (not list(self.model.params.values())[place].integer)
        if len(places) == len(target.order):
            inside &= target.log(target.point(values)) > -np.inf
        return inside

    def pdf(self, *values: Array) -> Array:
        """The joint density."""
        target = self.posterior.target
        heights = np.exp(target.log(target.point(values)) - self.posterior.log_mass)
        return np.where(self.admits(tuple(range(len(values))), values), heights, 0)

    def run(self, job: Callable[[bool], tuple[T, float]]) -> T:
        """The result of a job that also gives its relative error: nan if unknown, inf if it is infinite.

        A poor result is done again with care. So is an infinite one, which cancellation can feign.
        """
        result, error = job(self._needs_care)
        if error <= self._enough or (error == np.inf and self.model.moving):
            return result
        if not self._needs_care:
            with suppress(AccuracyError):
                second = attempt(
                    _PATIENCE * (1 if error < _USELESS or error == np.inf else 4), lambda: job(True)
                )
                if second is not None and (second[1] < error or np.isnan(error)):
                    (result, error), self._needs_care = second, second[1] <= self._enough
        if np.isnan(error) or 30 * max(_USELESS, self._enough) < error < np.inf:
            raise IntrinsicError(
                "An expectation under the posterior did not settle, and may be infinite. "
                "Give more data, or a prior with lighter tails."
            )
        return result
