"""Expected losses, estimates, regions and modes of one fit, as numbers."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from ..algebra.powers import piecewise
from .descent import Actions, Descent
from .fit import Fit
from .loss import Loss, Null, function_of, loss_of
from .quadrature.climb import climb
from .quadrature.distribution import Distribution
from .quadrature.line import Line
from .quadrature.panels import Array
from .quadrature.target import Kernel, Target
from .intervals import IntervalSearch, Level
from .regions import lowest_set
from .search import Minimum, minimise_on_line
from .symbolic import infinite_loss

_ACTIONS = 512  # at a time, to bound the memory
_ATOMS = 400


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


def expected_losses(fit: Fit, null: Null, actions: Array) -> tuple[Array, Array]:
    """The whole sample's expected loss for each row of actions, and bounds on the errors."""

    def job(careful: bool) -> tuple[tuple[Array, Array], float]:
        loss = loss_of(fit.model, null, False, careful)
        values, errors = (fit.sample.size * part for part in _losses(fit.posterior, loss, actions))
        return (values, errors), _relative(values, errors, floor=0.01)

    return fit.run(job)


def expectation(fit: Fit, expr: sp.Expr) -> float:
    """Positive and negative parts apart, so that a mean that does not exist is not a number."""

    def job(careful: bool) -> tuple[float, float]:
        parts = [
            piecewise([(side * expr, side * expr > 0), (sp.S.Zero, side * expr <= 0), (sp.nan, sp.true)])
            for side in (1, -1)
        ]
        integrands = (function_of(fit.model, part, careful) for part in parts)
        values, errors = np.array(
            [_losses(fit.posterior, integrand, np.empty((1, 0))) for integrand in integrands]
        )[..., 0].T
        return float(values[0] - values[1]), _relative(
            values, errors, floor=np.nan_to_num(values, posinf=0).sum() + 1e-300
        )

    return fit.run(job)


def minimum(fit: Fit, places: tuple[int, ...]) -> Minimum:
    """The estimate of the parameters at these places."""

    def job(careful: bool) -> tuple[Minimum, float]:
        if isinstance(fit.posterior, Line):
            found = minimise_on_line(fit.posterior, loss_of(fit.model, Null(places), True, careful))
            found = Minimum(found.action, found.errors, found.loss[0], found.loss_error[0])
        else:
            found = Descent(fit.model, Null(places), fit.posterior, careful).minimum()
        error = _relative(found.loss, found.loss_error, floor=1e-3 / fit.sample.size)
        return found, error if error == np.inf or np.isfinite(found.errors).all() else np.nan

    if places not in fit.minima:
        fit.minima[places] = fit.run(job)
    if fit.minima[places].loss == np.inf:
        raise infinite_loss(fit.model)
    return fit.minima[places]


def region(fit: Fit, places: tuple[int, ...], level: float) -> Level:
    """The region of lowest loss for the parameters at these places."""
    best, posterior = minimum(fit, places), fit.posterior

    def job(careful: bool) -> tuple[Level, float]:
        loss, worst = loss_of(fit.model, Null(places), False, careful), []
        if len(places) > 1:
            return lowest_set(posterior, loss, Actions(fit.kernel, fit.sample, places), level), 0.0

        def loss_at(actions: Array) -> tuple[Array, Array]:
            values, errors = _losses(posterior, loss, actions[:, None])
            worst.append(_relative(values[np.isfinite(values)], errors[np.isfinite(values)], best.loss))
            return values, errors

        def guess_at(actions: Array) -> tuple[Array, Array]:
            return posterior.cloud.thinned(_ATOMS // (1 + 3 * loss.costly)).expect(loss, actions[:, None])[0][0], 0 * actions

        search = IntervalSearch(posterior.marginal(places[0]), level, best.action[0])
        dear = len(fit.model.params) > 1 or loss.costly
        found = search.solve(loss_at, min(posterior.tolerance, 1e-7), guess_at if dear else None)
        return found, worst[-1] if found.threshold < 1e99 else np.inf

    found = fit.run(job)
    if not found.threshold < 1e99:
        raise infinite_loss(fit.model, f"a set of actions with probability above {1 - level:.3g}")
    return found


def peak(fit: Fit, kernel: Kernel) -> Sequence[float]:
    """Where a kernel with the posterior's ranges is greatest, which may be at the end of a range."""
    from scipy.optimize import minimize

    cloud, known = fit.posterior.cloud, fit.posterior.target
    target = Target(kernel, fit.sample, known.order, known.careful)
    best = np.nanargmax(np.broadcast_to(target.log(cloud.point), cloud.weights.shape))
    if all(span.integer for span in kernel.params.values()):
        return [part[best] for part in cloud.point]

    def height(u: Array, relaxed: bool = False) -> Array:
        found = target.log(target.point(target.declared(target.unfold(u, relaxed=relaxed)[0])))
        return np.nan_to_num(found, nan=-np.inf, posinf=np.inf, neginf=-np.inf)

    u = target.fold([cloud.thinned(64).point[i] for i in target.order])
    u = u[np.isfinite(u).all(axis=1)]
    start = np.nan_to_num(target.fold([cloud.point[i][[best]] for i in target.order]), posinf=30, neginf=-30)
    (start,), _, (frame,) = climb(lambda u: height(u, True), start, np.diag(u.std(axis=0))[None], rounds=10)
    frame, size = frame * min(1, 3 * (u.std(axis=0) / np.linalg.norm(frame, axis=1)).min()), len(start)
    options = {
        "initial_simplex": np.eye(size + 1, size, -1) / 4,
        "xatol": 1e-8,
        "fatol": np.inf,
        "adaptive": size > 2,
        "maxfev": 400 * size,
    }
    # Running out of steps means a plateau towards an end, which the loop below settles.
    place = (
        start
        + frame
        @ minimize(
            lambda z: -min(height((start + frame @ z)[None])[0], 1e300),
            np.zeros(size),
            method="Nelder-Mead",
            options=options,
        ).x
    )
    for level in np.flatnonzero(target.form.anchors):
        outward = np.eye(size)[level] * np.sign(place[level] - u[:, level].mean())
        here, further = height(np.array([place, place + 10 * outward]))
        if further >= here - 1e-9 * (1 + abs(here)) or here == np.inf or abs(place[level]) > 600:
            place[level] = np.copysign(1e3, outward[level])
    return [float(value[0]) for value in target.declared(target.unfold(place[None])[0])]
