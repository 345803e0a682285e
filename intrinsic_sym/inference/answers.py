"""Expected losses, estimates and regions of one fit, as numbers."""

import numpy as np
import sympy as sp

from ..algebra.powers import piecewise
from ..algebra.trees import symbols_in
from ..deadline import attempt
from ..priors.tails.boundary import examine
from .descent import Actions, Descent
from .fit import Fit
from .intervals import IntervalSearch, Level
from .loss import Loss, Null, function_of
from .quadrature.distribution import Distribution
from .quadrature.line import Line
from .quadrature.panels import Array
from .quadrature.plane import Plane
from .regions import lowest_set
from .results import Approximate
from .search import Minimum, minimise_on_line
from .symbolic import infinite_loss

_ACTIONS = 512  # at a time, to bound the memory
_ATOMS = 400
_SECONDS = 5.0


def _relative(values: Array, errors: Array, floor: float) -> float:
    """The worst relative error: nan if any is unknown or above 1, and else inf if any value is."""
    worst = float(np.max(np.where(np.isinf(values), 0, errors / (abs(values) + floor)), initial=0))
    return np.nan if not worst < 1 else np.inf if worst < 0.03 and np.isinf(values).any() else worst


def _losses(posterior: Distribution, loss: Loss, actions: Array) -> tuple[Array, Array]:
    blocks = [
        posterior.expect(loss, actions[start : start + _ACTIONS])
        for start in range(0, len(actions), _ACTIONS)
    ]
    values, errors = np.concatenate(blocks, axis=2)[:, 0]
    return np.maximum(values, 0), errors


def _guess(posterior: Distribution, loss: Loss, actions: Array) -> Array:
    """Expected losses to about two digits."""
    return posterior.cloud.thinned(_ATOMS // (1 + 3 * loss.costly)).expect(loss, actions)[0][0]


def expected_losses(fit: Fit, null: Null, actions: Array) -> tuple[Array, Array]:
    """The whole sample's expected loss for each row of actions, and bounds on the errors."""

    def job(careful: bool) -> tuple[tuple[Array, Array], float]:
        loss = fit.loss(null, False, careful)
        values, errors = (fit.sample.size * part for part in _losses(fit.posterior, loss, actions))
        return (values, errors), _relative(values, errors, floor=0.01)

    return fit.run(job)


def expectation(fit: Fit, expr: sp.Expr) -> float:
    """A posterior mean, with its error where that shows. It is nan if both signed parts are infinite."""
    if (sign := fit.model.domain.sign(expr)) and symbols_in(expr) and _has_no_mean(fit, sign * expr):
        return sign * np.inf
    parts = [piecewise([(e, e > 0), (sp.S.Zero, e <= 0), (sp.nan, sp.true)]) for e in (expr, -expr)]

    def job(careful: bool) -> tuple[float, float]:
        found = [
            _losses(fit.posterior, function_of(fit.model, part, careful), np.empty((1, 0))) for part in parts
        ]
        values, errors = np.array(found)[..., 0].T
        size, mean = values[np.isfinite(values)].sum() + 1e-300, float(values[0] - values[1])
        if 1e-5 * size < errors.sum() < np.inf and np.isfinite(mean):
            mean = Approximate(mean, float(errors.sum()))
        return mean, _relative(values, errors, floor=size)

    return fit.run(job)


def _has_no_mean(fit: Fit, size: sp.Expr) -> bool:
    """Whether a positive function's mean is proved infinite. The cause may lie where no quadrature looks."""
    boundary = attempt(_SECONDS, lambda: examine(fit.model, fit.prior * size, thorough=False))
    return boundary is not None and any(tube.least > fit.sample.size for tube in boundary.tubes)


def minimum(fit: Fit, places: tuple[int, ...]) -> Minimum:
    """The estimate of the parameters at these places."""

    def job(careful: bool) -> tuple[Minimum, float]:
        if isinstance(fit.posterior, Line):
            found = minimise_on_line(fit.posterior, fit.loss(Null(places), True, careful))
            found = Minimum(found.action, found.errors, found.loss[0], found.loss_error[0])
        else:
            found = Descent(fit, Null(places), careful).minimum()
        error = _relative(found.loss, found.loss_error, floor=1e-3 / fit.sample.size)
        return found, error if error == np.inf or np.isfinite(found.errors).all() else np.nan

    if places not in fit.minima:
        fit.minima[places] = fit.run(job)
    if fit.minima[places].loss == np.inf:
        raise infinite_loss(fit.model)
    return fit.minima[places]


def _centre(fit: Fit, places: tuple[int, ...], level: float) -> Minimum:
    """The estimate, or where that is dear an action near it, which is all that a wide interval needs."""
    if isinstance(fit.posterior, Plane) and len(places) == 1 and level >= 0.5:
        loss = fit.loss(Null(places), False, False)
        if loss.costly and not loss.can_be_infinite:
            actions = fit.posterior.marginal(places[0]).quantile(np.linspace(0.1, 0.9, 9))[:, None]
            values = _guess(fit.posterior, loss, actions)
            if np.isfinite(values).all() and 0 < (best := values.argmin()) < len(values) - 1:
                return Minimum(actions[best], np.ptp(actions, axis=0), values[best], values[best])
    return minimum(fit, places)


def region(fit: Fit, places: tuple[int, ...], level: float) -> Level:
    """The region of lowest loss for the parameters at these places."""
    best, posterior = _centre(fit, places, level), fit.posterior

    def job(careful: bool) -> tuple[Level, float]:
        loss, seen = fit.loss(Null(places), False, careful), []
        if len(places) > 1:
            return lowest_set(posterior, loss, Actions(fit.kernel, fit.sample, places), level), 0.0

        def loss_at(actions: Array) -> tuple[Array, Array]:
            seen.append(_losses(posterior, loss, actions[:, None]))
            return seen[-1]

        def guess_at(actions: Array) -> tuple[Array, Array]:
            return _guess(posterior, loss, actions[:, None]), 0 * actions

        search = IntervalSearch(posterior.marginal(places[0]), level, best.action[0])
        dear = len(fit.model.params) > 1 or loss.costly
        found = search.solve(loss_at, min(posterior.tolerance, 1e-7), guess_at if dear else None)
        values, errors = np.hstack(seen)
        matter = np.isfinite(values) & ~(values - errors > 1.5 * found.threshold)
        return found, _relative(
            values[matter], errors[matter], best.loss
        ) if found.threshold < 1e99 else np.inf

    found = fit.run(job)
    if not found.threshold < 1e99:
        raise infinite_loss(fit.model, f"a set of actions with probability above {1 - level:.3g}")
    return found


def contains(fit: Fit, places: tuple[int, ...], threshold: float, actions: Array) -> Array:
    """Whether each action's expected loss is at most the threshold. Only close calls are worked in full."""
    loss = fit.loss(Null(places), False, False)
    losses = fit.sample.size * _guess(fit.posterior, loss, actions)
    if (close := ~(abs(losses / threshold - 1) > 0.15) | np.isinf(losses)).any():
        losses[close] = expected_losses(fit, Null(places), actions[close])[0]
    return losses <= threshold
