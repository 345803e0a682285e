"""The action with the least expected loss, where there are several parameters or integer ones."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..algebra.domain import Domain
from .fit import Fit
from .loss import Null
from .quadrature.climb import climb
from .quadrature.cloud import Cloud
from .quadrature.panels import Array
from .quadrature.plane import Plane
from .quadrature.target import Kernel, Sample, Target
from .search import Minimum

Expect = Callable[..., tuple[Array, Array]]

_CANDIDATES = 48
_ATOMS = 400
_STARTS = 3
_MARGIN = 3  # standard deviations beyond the candidates


class Actions:
    """Unbounded coordinates for the values that the named parameters may take. Integers come first."""

    def __init__(self, kernel: Kernel, sample: Sample, places: Sequence[int]):
        spans = list(kernel.params.values())
        self.order = sorted(places, key=lambda place: not spans[place].integer)
        self.integers = sum(spans[place].integer for place in places)
        others = [place for place in range(len(spans)) if place not in places]
        self.chart = Target(kernel, sample, (*self.order, *others))

    def unfold(self, v: Array, whole: Sequence[float] = ()) -> Array:
        """Actions, in the declared order, from given integers and the coordinates of what follows them."""
        values = self.chart.unfold(v, [np.full(len(v), value) for value in whole])[0]
        return np.transpose(values)[:, np.argsort(self.order)]

    def fold(self, actions: Array) -> Array:
        return self.chart.fold(list(actions[:, np.argsort(np.argsort(self.order))].T))


class Descent:
    """A scan and a climb on a few of the posterior's points, then quasi-Newton steps on the true loss."""

    def __init__(self, fit: Fit, null: Null, careful: bool):
        posterior = fit.posterior
        self.posterior, self.size = posterior, posterior.target.sample.size
        self.actions = Actions(Kernel(Domain(fit.model.params)), Sample(), null.fixed)
        self.loss = fit.loss(null, False, careful)
        self.sloped = None if self.actions.integers else fit.loss(null, True, careful)
        self.atoms = posterior.cloud.thinned(_ATOMS // (1 + 5 * self.loss.costly))
        self.rough = posterior.cloud.thinned(
            int(_ATOMS * (0.5 if self.loss.costly else 4 if self.loss.dear else 32))
        )
        self.places = list(null.fixed)
        self.candidates = np.transpose(posterior.cloud.thinned(_CANDIDATES // (1 + self.loss.costly)).point)[
            :, self.places
        ]
        self.spread = self.candidates.std(axis=0) + 1e-300

    def minimum(self) -> Minimum:
        values = np.nan_to_num(self.atoms.expect(self.loss, self.candidates)[0][0], nan=np.inf, posinf=np.inf)
        ranked = self.candidates[np.argsort(values)]
        if self.actions.integers:
            return self._among_integers(ranked[0])
        found = [self._polish(*start) for start in self._climb(ranked, ())] if values.min() < np.inf else []
        finite = [minimum for minimum in found if not np.isposinf(minimum.loss)]
        return min(finite, key=lambda minimum: minimum.loss) if finite else self._from_corner()

    def _climb(self, ranked: Array, whole: Sequence[float]) -> list[tuple[Array, Array]]:
        """The rough minima that could be the best, each with a frame in which the loss is round."""
        cloud, v = (self.actions.fold(actions)[:, len(whole) :] for actions in (self.candidates, ranked))
        cloud, v = cloud[np.isfinite(cloud).all(axis=1)], v[np.isfinite(v).all(axis=1)]
        scale, starts = cloud.std(axis=0), [v[0]]
        for candidate in v[: len(v) // 2]:
            if len(starts) < _STARTS and all(
                np.linalg.norm((candidate - other) / scale) > 1.5 for other in starts
            ):
                starts.append(candidate)

        height = self._height(self.atoms, whole)
        places, tops, frames = climb(
            height, np.array(starts), np.tile(np.diag(scale), (len(starts), 1, 1)), rounds=12
        )
        kept: list[tuple[Array, Array]] = []
        for i in np.argsort(-tops):
            apart = all(
                np.linalg.norm(np.linalg.solve(frame, places[i] - place)) > 0.7 for place, frame in kept
            )
            if apart and tops[i] >= tops.max() - 0.1 * abs(tops.max()):
                kept.append((places[i], frames[i]))
        return kept

    def _height(self, cloud: Cloud, whole: Sequence[float]) -> Callable[[Array], Array]:
        """Minus the loss, near the posterior. Far along a ridge, rounding would feign a better action."""
        known = self.actions.fold(self.candidates)[:, len(whole) :]
        known = known[np.isfinite(known).all(axis=1)]
        lo, hi = (
            known.min(axis=0) - _MARGIN * known.std(axis=0),
            known.max(axis=0) + _MARGIN * known.std(axis=0),
        )

        def height(v: Array) -> Array:
            found = np.full(len(v), -np.inf)
            if (near := ((lo <= v) & (v <= hi)).all(axis=1)).any():
                found[near] = -self.size * cloud.expect(self.loss, self.actions.unfold(v[near], whole))[0][0]
            return found

        return height

    def _polish(self, v: Array, frame: Array) -> Minimum:
        if self.loss.jumps:
            return self._newton(self.posterior.expect, v, frame, np.eye(len(v)), 1e-6)[0]
        # The cloud gives the curvature, and all but the last step or two, at a fraction of the cost.
        expect, probes = self.rough.expect, 0.1 * np.eye(len(v))
        v = self._newton(expect, v, frame, np.eye(len(v)), 0.03)[1]
        slopes = np.array([self._slope(expect, v + frame @ z, frame)[2] for z in (*probes, *-probes)])
        hessian = (slopes[: len(v)] - slopes[len(v) :]) / 0.2
        hessian = (hessian + hessian.T) / 2
        usable = np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian).min() > 0
        inverse = np.linalg.inv(hessian) if usable else np.eye(len(v))
        v = self._newton(expect, v, frame, inverse, 0.01)[1]
        return self._newton(self.posterior.expect, v, frame, inverse, 1e-6)[0]

    def _slope(self, expect: Expect, v: Array, frame: Array) -> tuple[float, float, Array, Array, Array]:
        """The sample's loss and its gradient in the frame, each with its error, and the Jacobian."""
        action, *nearby = self.actions.unfold(v + np.vstack([0 * v, 1e-3 * frame.T, -1e-3 * frame.T]))
        jacobian = np.subtract(nearby[: len(v)], nearby[len(v) :]).T / 2e-3
        values, errors = (self.size * part[:, 0] for part in expect(self.sloped, action[None]))
        for i in self.loss.jumps:
            values[1 + i], errors[1 + i] = self._across_jump(
                action, i, np.linalg.norm(jacobian[i]), values[0]
            )
        return values[0], errors[0], values[1:] @ jacobian, errors[1:] @ abs(jacobian), jacobian

    def _across_jump(self, action: Array, i: int, scale: Any, here: float) -> tuple[float, float]:
        """A slope by differences: where supports swap the discrepancy jumps, and its slope misses that."""
        share, doubt = (1e-3, 1e-2) if isinstance(self.posterior, Plane) else (0.1, 0.1)
        step = np.eye(len(action))[i] * scale * share
        found = self.posterior.expect(self.loss, np.array([action + step, action - step]))
        (ahead, behind), noise = (self.size * part[0] for part in found)
        return (ahead - behind) / (2 * step[i]), (
            noise.sum() * doubt + abs(ahead + behind - 2 * here) * share
        ) / step[i]

    def _newton(
        self, expect: Expect, v: Array, frame: Array, inverse: Array, tolerance: float
    ) -> tuple[Minimum, Array]:
        """BFGS steps, halved while they go uphill. The error bound includes the whole of the last step."""
        value, error, slope, slope_error, jacobian = self._slope(expect, v, frame)
        for _ in range(50):
            step = -inverse @ slope
            step /= max(1, np.linalg.norm(step) / 2)
            doubt = abs(jacobian @ inverse) @ slope_error
            if not (abs(jacobian @ step) > np.maximum(tolerance * self.spread, doubt / 20)).any():
                break
            for _ in range(6):
                trial = self._slope(expect, v + frame @ step, frame)
                if trial[0] <= value + error + trial[1] + 1e-2 * tolerance and np.isfinite(trial[2]).all():
                    break
                step /= 3
            else:
                step = -inverse @ slope
                break
            if (turn := step @ (change := trial[2] - slope)) > 0:
                keep = np.eye(len(v)) - np.outer(step, change) / turn
                inverse = keep @ inverse @ keep.T + np.outer(step, step) / turn
            v, (value, error, slope, slope_error, jacobian) = v + frame @ step, trial
        v, fall = v + frame @ step, np.nan_to_num(slope @ step / 2, posinf=0, neginf=0)
        action = self.actions.unfold(v[None])[0]
        errors = np.linalg.norm(jacobian, axis=1) * np.linalg.norm(step) + doubt + 1e-15 * abs(action)
        return Minimum(action, errors, (value + fall) / self.size, (error + abs(fall)) / self.size), v

    def _exact(self, action: Array) -> Minimum:
        value, error = self.posterior.expect(self.loss, action[None])
        return Minimum(action, 0 * action, np.nan_to_num(value[0, 0], nan=np.inf, posinf=np.inf), error[0, 0])

    def _from_corner(self) -> Minimum:
        """Where supports cross, the loss may be finite only at a corner of the posterior's, and beyond it."""
        finite = [c for c in self._corners() if self.atoms.expect(self.loss, c[None])[0].item() < np.inf]
        best = min(map(self._exact, finite or self.candidates[:1]), key=lambda m: m.loss)
        step = self.spread / 2
        while best.loss < np.inf and (step > 1e-7 * self.spread).any():
            nearby = min(
                (self._exact(best.action + move) for move in (*np.diag(step), *-np.diag(step))),
                key=lambda m: m.loss,
            )
            best, step = (nearby, step) if nearby.loss < best.loss - best.loss_error else (best, step / 16)
        return best._replace(errors=16 * step)

    def _corners(self) -> Array:
        target, found = self.posterior.target, []
        far = np.array([*product((-60.0, 0.0, 60.0), repeat=len(target.order))])
        for chart in (target.led_by(place) for place in target.order):
            found.append(np.transpose(chart.declared(chart.unfold(far)[0]))[:, self.places])
        values = np.unique(np.vstack(found), axis=0)
        return values[(abs(values - self.candidates.mean(axis=0)) < 1e3 * self.spread).all(axis=1)]

    def _among_integers(self, start: Array) -> Minimum:
        """A pattern search over the integers, each with its best real parameters."""
        count, seen = self.actions.integers, {}
        columns = [self.places.index(place) for place in self.actions.order[:count]]

        def best_at(whole: Array) -> Minimum:
            if (key := tuple(whole)) not in seen:
                seen[key] = self._given_integers(whole, columns)
            return seen[key]

        quartiles = np.quantile(self.candidates[:, columns], [0.25, 0.75], axis=0)
        here, step = start[columns], np.maximum(1, np.diff(quartiles, axis=0)[0] // 2)
        moves = np.array([move for move in product((-1, 0, 1), repeat=count) if any(move)])
        while True:
            nearby = min((here + move * step for move in moves), key=lambda whole: best_at(whole).loss)
            if best_at(nearby).loss < best_at(here).loss:
                here = nearby
            elif (step > 1).any():
                step = np.ceil(step / 2)
            else:
                break
        best = best_at(here)
        rivals = [m for m in seen.values() if m.loss <= best.loss + best.loss_error]
        return best._replace(
            errors=np.max([best.errors + abs(m.action - best.action) for m in rivals or [best]], axis=0)
        )

    def _given_integers(self, whole: Array, columns: list[int]) -> Minimum:
        nearest = self.candidates[np.argsort(abs(self.candidates[:, columns] - whole).sum(axis=1))[:1]]
        action = nearest[0].copy()
        action[columns] = whole
        if not np.isfinite(self.actions.fold(action[None])[0, : len(whole)]).all():
            return Minimum(action, 0 * action, np.inf, 0.0)
        if len(whole) == len(action):
            return self._exact(action)
        v, frame = self._climb(nearest, list(whole))[0]
        v, _, frame = climb(self._height(self.rough, list(whole)), v[None], frame[None], rounds=2)
        action, *nearby = self.actions.unfold(v + np.vstack([0 * v, 0.05 * frame[0].T]), list(whole))
        return self._exact(action)._replace(errors=np.linalg.norm(nearby - action, axis=0))
