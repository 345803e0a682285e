"""Intrinsic estimates for many samples at once."""

from typing import Any

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from ..errors import IntrinsicError
from ..model.declaration import Model
from ..priors.guard import require_proper
from .arguments import entry
from .data import read_samples
from .evidence import Evidence, default_prior, given_prior, likelihood_of
from .loss import Null, loss_of
from .posterior import posterior_from
from .quadrature.line import Line
from .quadrature.panels import Array
from .quadrature.tails import Unresolved
from .quadrature.target import Sample, Target
from .search import minimise_on_line

_ROWS = 128  # posteriors solved together: more would leave the processor's cache
_NODES = chebyshev.chebpts2(25)


class Estimator:
    """What ``estimator`` returns: a function from m samples to an (m, parameters) array."""

    def __init__(self, model: Model, prior: sp.Expr | None):
        self.model, self._given, self._likelihood = model, prior, likelihood_of(model)
        self.prior = default_prior(model, (0,)).density if prior is None else prior
        self._on_line = [span.integer for span in model.params.values()] == [False]

    def __reduce__(self) -> tuple:
        return Estimator, (self.model, self._given)

    def __repr__(self) -> str:
        return f"Intrinsic estimator of {', '.join(map(str, self.model.params))} under the prior {self.prior}"

    @np.errstate(all="ignore")
    def __call__(self, samples: Any) -> Array:
        """The time limit applies to each small group of samples, since the whole may rightly take long."""
        batch = self._likelihood.collapse(read_samples(samples, [x.name for x in self.model.support]))
        require_proper(self.model, self.prior, int(batch.size))
        if self._on_line and self._likelihood.rest == 0 and batch.rows > 1 and len(batch.constants) > 1:
            table = np.transpose(batch.constants[1:])
            if _follows(table, pivot := table[:, np.ptp(table, axis=0).argmax()]):
                _, first, again = np.unique(pivot, return_index=True, return_inverse=True)
                return self._interpolate(batch, first, pivot)[again]
        first, again = batch.distinct()
        return self._solve(batch, first)[again]

    def _interpolate(self, batch: Sample, row: Array, pivot: Array) -> Array:
        """With one sufficient statistic the estimate is a smooth function of it, so a few solutions give all.

        The rows are sorted by that statistic. Where the series has not converged, they are halved.
        """
        if len(row) <= 2 * len(_NODES):
            return self._solve(batch, row)
        first, last = pivot[row[[0, -1]]]
        stretch, shrink = (np.log, np.exp) if first > 0 and last > 2 * first else (np.positive, np.positive)
        lo, hi = stretch(first), stretch(last)
        share = (shrink(lo + (hi - lo) * (_NODES + 1) / 2) - first) / (last - first)
        constants = (c[row[0]] * (1 - share) + c[row[-1]] * share for c in batch.constants[1:])
        values, settled = self._together(
            batch._replace(constants=(batch.constants[0], *constants), rows=len(_NODES))
        )
        if settled.all():
            series = chebyshev.chebfit(_NODES, values, len(_NODES) - 1)
            size = abs(values).min() if values.min() * values.max() > 0 else np.ptp(values) / 100
            if abs(series[-3:]).sum() < 1e-11 * size:
                return chebyshev.chebval(2 * (stretch(pivot[row]) - lo) / (hi - lo) - 1, series)[:, None]
        return np.vstack([self._interpolate(batch, half, pivot) for half in np.array_split(row, 2)])

    def _solve(self, batch: Sample, row: Array) -> Array:
        found, settled = np.empty((len(row), len(self.model.params))), np.zeros(len(row), bool)
        stride = max(2, _ROWS * 16 // max(16, batch.data.shape[1] // 16))
        for start in range(0, len(row) if self._on_line else 0, stride):
            if len(block := row[start : start + stride]) > 1:
                found[start : start + stride, 0], settled[start : start + stride] = self._together(
                    batch.take(block)
                )
        for i in np.flatnonzero(~settled):
            found[i] = self._alone(batch, row[i])
        return found

    @entry
    def _together(self, batch: Sample) -> tuple[Array, Array]:
        """Estimates in quick arithmetic, and which of them can be trusted."""
        try:
            line = Line(Target(self._likelihood.kernel(self.prior), batch, (0,)))
        except Unresolved:  # each sample then gets its own careful attempt, and its own error
            return np.zeros(batch.rows), np.zeros(batch.rows, bool)
        found = minimise_on_line(line, loss_of(self.model, Null((0,)), True, False))
        return found.action, (found.loss_error <= 30 * line.tolerances * found.loss) & np.isfinite(
            found.loss + found.errors
        )

    def _alone(self, batch: Sample, row: int) -> list[float]:
        try:
            post = posterior_from(Evidence.of(self._likelihood, batch.one(row)), self._given)
            return list(post.estimate().values())
        except IntrinsicError as error:
            raise type(error)(f"Sample {row}: {error}") from None


def _follows(table: Array, pivot: Array) -> bool:
    """Whether every column is an affine function of the pivot."""
    first, last = pivot.argmin(), pivot.argmax()
    share = np.nan_to_num((pivot - pivot[first]) / (pivot[last] - pivot[first]))[:, None]
    return bool(
        (
            abs(table[first] * (1 - share) + table[last] * share - table) <= 1e-14 * abs(table).max(axis=0)
        ).all()
    )


@entry
def estimator(model: Model, prior: Any = None) -> Estimator:
    """The intrinsic estimator as a function: from m samples of size n to an (m, parameters) array.

    With several variables, each observation is a row of its sample, so the input has three axes.

    >>> uniform = Model("1/theta", support={"x": (0, "theta")}, params={"theta": (0, "oo")})
    >>> estimator(uniform)([[0.5, 1.0], [2.0, 0.1]]).round(6)
    array([[1.414214],
           [2.828427]])
    """
    return Estimator(model, given_prior(model, prior))
