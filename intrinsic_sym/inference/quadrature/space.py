"""Distributions of three or more parameters, or of integers beside others, by quasi-Monte Carlo."""

from typing import NamedTuple

import numpy as np

from .axis import Axis
from .climb import climb, log_volume
from .cloud import Cloud, CloudMarginal
from .panels import Array
from .peaks import locate
from .section import UNSEEN, Integrand
from .tails import NEAR, Unresolved, failure, roughly_falls, towards
from .target import Target

REPLICATES = 16
_POINTS = 12  # log2 of the points in each replicate
_FEW = 512  # those of them that a dear integrand gets
_FREEDOM = 4.0
_STARTS = 12
_COVER = 4.0  # standard errors in an error bound
_MOVES = 40


class _Proposal(NamedTuple):
    """An even mixture of multivariate Student densities, one on each peak."""

    centres: Array
    frames: Array

    def draw(self, uniform: Array) -> Array:
        """Points from uniform numbers: a column for each dimension, and one for the radius."""
        from scipy import special

        uniform = np.clip(uniform, 1e-16, 1 - 1e-16)
        peak, radial = np.divmod(uniform[:, 0] * len(self.centres), 1)
        z = special.ndtri(uniform[:, 1:]) / np.sqrt(special.chdtri(_FREEDOM, radial) / _FREEDOM)[:, None]
        peak = peak.astype(int)
        return self.centres[peak] + np.einsum("nij,nj->ni", self.frames[peak], z)

    def logs(self, u: Array) -> Array:
        """Each component's share of the log density."""
        from scipy.stats import multivariate_t

        unit = multivariate_t(np.zeros(u.shape[1]), df=_FREEDOM)
        z = (u - self.centres[:, None]) @ np.linalg.inv(self.frames).mT
        found = unit.logpdf(z).reshape(len(self.centres), -1)
        return found - log_volume(self.frames)[:, None] - np.log(len(self.centres))


class Space:
    """Scrambled Sobol points under a heavy-tailed proposal. Errors come from independent scrambles."""

    tolerance = 0.01

    def __init__(self, target: Target):
        self.target = target = _best_order(target)
        self.proposal = self._peaks()
        self._require_tails()
        for seed in range(3):
            self.proposal = self._adapted(self.proposal.draw(_sobol(len(target.order) + 1, 12, [seed])))
        points = _POINTS - 3 * target.form.costly
        u = self.proposal.draw(_sobol(len(target.order) + 1, points, list(range(3, 3 + REPLICATES))))
        logs = self._log_weights(u)
        weights = np.exp(logs - logs.max())
        if not weights.sum() ** 2 > 100 * (weights @ weights):
            raise Unresolved(
                "it is too far from normal for quasi-Monte Carlo; re-parametrise, or bind a parameter"
            )
        self.log_mass = float(logs.max() + np.log(weights.mean()))
        self._u, self._weights = u, weights.reshape(REPLICATES, -1)
        self.cloud, self._starts = self._first(1 << points)
        shares = np.add.reduceat(self.cloud.weights, self._starts)
        self.error = float(_COVER * shares.std(ddof=1) * REPLICATES**0.5)

    def _first(self, count: int) -> tuple[Cloud, Array]:
        """The first points of each replicate, which are evenly spread too, and where each one starts."""
        length = self._weights.shape[1]
        kept = ((self._weights > 1e-14) & (np.arange(length) < count)).ravel()
        cloud = Cloud(self.target.declared(self.target.unfold(self._u[kept])[0]), self._weights.ravel()[kept])
        return cloud, np.searchsorted(kept.nonzero()[0], np.arange(REPLICATES) * length)

    def _raw_log(self, u: Array, relaxed: bool) -> Array:
        values, log_jacobian = self.target.unfold(u, relaxed=relaxed)
        return self.target.log(self.target.declared(values)) + log_jacobian

    def _log(self, u: Array, relaxed: bool = False) -> Array:
        found = self._raw_log(u, relaxed)
        return np.where(found < np.inf, found, -np.inf)

    def _relaxed(self, u: Array) -> Array:
        return self._log(u, relaxed=True)

    def _log_weights(self, u: Array) -> Array:
        return self._log(u) - np.logaddexp.reduce(self.proposal.logs(u))

    def _peaks(self) -> _Proposal:
        """Climb from where searches along each axis lead, and from there with the landmarks shuffled."""
        size, rng = len(self.target.order), np.random.default_rng(0)
        start, scale = np.zeros(size), np.ones(size)
        for level in range(size):
            if (hints := self._hints(start, level)).size:
                start[level] = np.median(hints)
        for level in [*range(size)] * 2:
            start[level], scale[level] = self._along(start, level)
        starts = np.tile(start, (_STARTS if self.target.form.rest else 1, 1))
        for level in range(size):
            hints = self._hints(start, level)
            starts[1:, level] = (
                rng.choice(hints, len(starts) - 1)
                if hints.size
                else starts[1:, level] + rng.normal(size=len(starts) - 1)
            )
        centres, tops, frames = climb(
            self._relaxed, starts, np.tile(np.diag(scale), (len(starts), 1, 1)), rounds=100
        )
        if not tops.max() > -np.inf:
            raise Unresolved("it was zero or undefined at every point tried")
        masses = np.nan_to_num(tops + log_volume(frames), nan=-np.inf)
        kept: list[int] = []
        for i in np.argsort(-tops):
            apart = (np.linalg.norm(np.linalg.solve(frames[j], centres[i] - centres[j])) > 2 for j in kept)
            if masses[i] > masses[tops.argmax()] - 12 and all(apart):
                kept.append(i)
        return _Proposal(centres[kept], frames[kept])

    def _hints(self, u: Array, level: int) -> Array:
        earlier = self.target.unfold(u[None, :level], relaxed=True)[0]
        found = self.target.axis(earlier).coordinate(
            np.zeros(1, int), self.target.landmarks(earlier, 1, False)
        )
        return found[np.isfinite(found)]

    def _along(self, u: Array, level: int) -> tuple[float, float]:
        def log_f(_: Array, line: Array) -> Array:
            points = np.tile(u, (line.size, 1))
            points[:, level] = line.ravel()
            return self._relaxed(points).reshape(line.shape)

        mesh = locate(log_f, self._hints(u, level)[None], not self.target.form.anchors[level], depth=4)
        # Far from the joint peak a conditional one can run away.
        usable = mesh.top[0] > -np.inf and (abs(mesh.centre[0]) < 100 or not self.target.form.anchors[level])
        return (mesh.centre[0], mesh.unit[0] / 3) if usable else (u[level], 1.0)

    def _require_tails(self) -> None:
        size = len(self.target.order)
        level, side = np.repeat(np.arange(size), 2), np.tile([-1.0, 1.0], size)
        heights = self._ridges(level, side)
        verdicts = roughly_falls(heights[-len(NEAR) :].T, heights[0])
        if (worst := verdicts.min()) < 1:
            ends = (
                towards(self.target.form.symbols[j], self._own_axis(self.target.order[j]), int(s > 0))
                for j, s in zip(level[verdicts == worst], side[verdicts == worst], strict=True)
            )
            raise failure(worst, " and ".join(ends))

    def _ridges(self, level: Array, side: Array) -> Array:
        """Log masses by Laplace's approximation, following the ridge outwards along each axis and side."""
        centre, frame = self.proposal.centres[0], self.proposal.frames[0]
        size, far = len(centre), np.concatenate([[0, 1, 2, 3], NEAR])
        linear = np.array(self.target.form.anchors)[level] == 0
        covariance, each = frame @ frame.T, np.arange(2 * size)
        offsets = np.where(linear, np.sqrt(np.diag(covariance))[level] * np.expm1(far[:, None]), far[:, None])
        frames = np.array([frame @ np.linalg.svd(frame[[i]])[2][1:].T for i in level])
        frames[each, level] = 0
        place = np.tile(centre, (2 * size, 1))
        heading = covariance[level] / np.diag(covariance)[level, None] * side[:, None]
        heights: list[Array] = []
        for stride in np.diff(offsets, axis=0, prepend=0):
            guesses = np.array([place + heading * stride[:, None], place])
            guesses[1, each, level] = guesses[0, each, level]
            start = guesses[np.array([self._relaxed(guess) for guess in guesses]).argmax(axis=0), each]
            reached, tops, frames = climb(self._relaxed, start, frames, rounds=80)
            heading = np.where(stride[:, None] > 0, (reached - place) / stride[:, None], heading)
            place = reached
            beside = place[:, None] + np.concatenate([frames.mT, -frames.mT], axis=1) / 2
            unknown = (
                np.isnan(self._raw_log(beside.reshape(-1, size), True)).reshape(2 * size, -1).any(axis=1)
            )
            heights.append(np.where(unknown, np.nan, tops + log_volume(frames) + linear * far[len(heights)]))
        return np.array(heights)

    def _own_axis(self, index: int) -> Axis:
        """A parameter's range when nothing is known of the others."""
        return self.target.led_by(index).axis([])

    def _adapted(self, u: Array) -> _Proposal:
        """Each component moved to the mean and covariance of the mass that it accounts for."""
        shares = self.proposal.logs(u)
        logs = self._log(u) + shares - 2 * np.logaddexp.reduce(shares)
        centres, frames = self.proposal.centres.copy(), self.proposal.frames.copy()
        for i, row in enumerate(logs):
            weights = np.exp(row - np.sort(row)[-8]).clip(max=1)  # no few points may decide the shape
            if weights.sum() > 2 * u.shape[1]:
                z = (u - centres[i]) @ np.linalg.inv(frames[i]).T
                centres[i] += frames[i] @ np.average(z, axis=0, weights=weights)
                frames[i] = frames[i] @ np.linalg.cholesky(
                    np.cov(z.T, aweights=weights) + 0.01 * np.eye(u.shape[1])
                )
        return _Proposal(centres, frames)

    def expect(self, integrand: Integrand, actions: Array) -> tuple[Array, Array]:
        cloud, starts = (
            self._first(_FEW >> 2 * integrand.costly) if integrand.dear else (self.cloud, self._starts)
        )
        found = [
            (f @ cloud.weights, _bound(f, cloud.weights, starts) + UNSEEN * unseen)
            for f, unseen in cloud.samples(integrand, actions)
        ]
        values, errors = (np.concatenate(part, axis=1) for part in zip(*found, strict=True))
        return values, errors

    def marginal(self, index: int) -> CloudMarginal:
        first = self._own_axis(index)
        ends = first.lo.item() + first.integer / 2, first.hi.item() - first.integer / 2
        values = self.cloud.point[index]
        below = values <= self.cloud.marginal(index).quantile(np.array([[0.05], [0.5], [0.95]]))
        error = float(_bound(below, self.cloud.weights, self._starts).max())
        return CloudMarginal(values, self.cloud.weights, first.integer, ends, error)

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        """Independent Metropolis chains, one for each draw, that start from the weighted points."""
        u = rng.choice(self._u, size, p=self._weights.ravel() / self._weights.sum())
        logs = self._log_weights(u)
        for _ in range(_MOVES):
            trial = self.proposal.draw(rng.random((size, u.shape[1] + 1)))
            trial_logs = self._log_weights(trial)
            moved = np.log(rng.random(size)) < trial_logs - logs
            u[moved], logs[moved] = trial[moved], trial_logs[moved]
        return np.column_stack(self.target.declared(self.target.unfold(u)[0]))


def _bound(samples: Array, weights: Array, starts: Array) -> Array:
    """A bound on the error of a weighted mean, from its spread over the replicates."""
    deviations = np.add.reduceat((samples - (samples @ weights)[..., None]) * weights, starts, axis=-1)
    return _COVER * deviations.std(axis=-1, ddof=1) * REPLICATES**0.5


def _best_order(target: Target) -> Target:
    """The declared order, or one in which the constraints solve exactly."""
    options = (target.led_by(*(i for i in target.order if i != last)) for last in reversed(target.order))
    return next((option for option in options if option.form.exact), target)


def _sobol(size: int, points: int, seeds: list[int]) -> Array:
    from scipy.stats import qmc

    return np.vstack([qmc.Sobol(size, rng=seed).random_base2(points) for seed in seeds])
