"""Regions of lowest expected loss for one parameter."""

from bisect import bisect_left
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .quadrature.distribution import Marginal
from .quadrature.panels import Array

LossAt = Callable[[Array], tuple[Array, Array]]  # from actions, their expected losses and the errors

_ROUNDS = 16
_GUESS = 0.015  # how far a guessed end may be out, in units of its distance from the estimate


class Level(NamedTuple):
    """The loss of one observation on a region's edge, its probability, and its intervals or contours."""

    threshold: float
    probability: float
    error: float
    pieces: list


class _Table(NamedTuple):
    """Sorted actions with their losses."""

    actions: Array
    values: Array
    errors: Array

    @classmethod
    def at(cls, loss_at: LossAt, actions: Array) -> "_Table":
        values, errors = loss_at(actions)
        return cls(actions, np.nan_to_num(values, nan=np.inf, posinf=np.inf), errors)

    def joined(self, other: "_Table") -> "_Table":
        """Where both have an action, the other's loss counts."""
        both = np.hstack([other, self])
        return _Table(*both[:, np.unique(both[0], return_index=True)[1]])


class _Solution(NamedTuple):
    """The region if the loss is interpolated in a table. The arrays have an entry for each inner end."""

    threshold: float
    intervals: Array
    ends: Array
    room: Array  # the length over which the loss bends
    reach: Array  # what the interpolation may have cost
    noise: Array  # what the errors of the losses may have cost


class IntervalSearch:
    """Solves the problem for the loss interpolated between known actions, then learns more at each end."""

    def __init__(self, marginal: Marginal, level: float, best: float):
        self.marginal, self.level, self.best = marginal, level, best
        self.scale = np.subtract(*marginal.quantile(np.array([0.84, 0.16]))) / 2

    def solve(self, loss_at: LossAt, tolerance: float, guess_at: LossAt | None = None) -> Level:
        """``guess_at`` is a cheap stand-in for the loss, trusted only for what is well inside or outside."""
        table = _Table.at(guess_at or loss_at, self._first_actions())
        if guess_at:
            guess = self._refined(table, guess_at, _GUESS)
            doubtful = (abs(np.log(table.values / guess.threshold)) < 0.15) | (table.actions == self.best)
            ends = self._around(guess.ends, _GUESS * guess.room, table)
            table = table.joined(_Table.at(loss_at, np.union1d(table.actions[doubtful], ends)))
        found = self._refined(table, loss_at, tolerance)
        probability, intervals = self._mass(found.intervals), found.intervals
        if self.marginal.integer:
            intervals = np.column_stack([np.ceil(intervals[:, 0]), np.floor(intervals[:, 1])])
        error = 0.0 if self.marginal.integer else self._error(found, probability)
        pieces = [(lo, hi) for lo, hi in intervals.tolist() if lo <= hi]
        return Level(found.threshold, probability, error, pieces)

    def _first_actions(self) -> Array:
        """Quantiles far into both tails, and even steps across any valley between peaks."""
        normal, (lo, hi) = NormalDist(), self.marginal.ends
        far = -normal.inv_cdf((1 - self.level) * 1e-3)
        levels = [normal.cdf(z) for z in np.linspace(-far, far, 13)]
        quantiles = self.marginal.quantile(np.array([1e-11, *levels, 1 - 1e-11]))
        actions = np.concatenate([quantiles, np.linspace(quantiles[4], quantiles[-5], 6)[1:-1], [self.best]])
        return np.unique(
            np.rint(actions) if self.marginal.integer else actions[(lo < actions) & (actions < hi)]
        )

    def _refined(self, table: _Table, loss_at: LossAt, tolerance: float) -> _Solution:
        for _ in range(_ROUNDS):
            found = self._interpolated(table)
            unsettled = (
                self.marginal.integer or (found.reach > np.maximum(tolerance * found.room, found.noise)).any()
            )
            if not unsettled or not len(fresh := self._around(found.ends, found.reach / 2, table)):
                break
            table = table.joined(_Table.at(loss_at, fresh))
        return found

    def _around(self, ends: Array, reach: Array, table: _Table) -> Array:
        """New actions on both sides of each end."""
        fresh = [ends - reach, ends + reach]
        if self.marginal.integer:
            fresh = [np.floor(fresh[0]), np.floor(ends), np.ceil(ends), np.ceil(fresh[1])]
        return np.setdiff1d(np.clip(fresh, table.actions[0], table.actions[-1]), table.actions)

    def _interpolated(self, table: _Table) -> _Solution:
        known, least, (lo, hi) = table.actions, table.values.min(), self.marginal.ends
        heights = np.sqrt(np.fmin(table.values - least, 1e100))  # nearly linear on each side of a minimum
        cut = self._cut(known, heights)
        intervals, ends, cell = self._below(known, heights, cut)
        left, right, distance = known[cell], known[cell + 1], abs(ends - self.best)
        room = np.minimum(np.minimum(ends - lo, hi - ends), np.maximum(self.scale, distance))
        doubt = np.minimum(right - left, 2 * (ends - left) * (right - ends) / room)
        reach = np.maximum(doubt, np.max(doubt / room, initial=0) * room / 2)  # one end moves the others
        noise = np.maximum(table.errors[cell], table.errors[cell + 1]) / (cut**2 + 1e-300) * distance
        return _Solution(least + cut**2, intervals, ends, room, reach, np.nan_to_num(noise, posinf=0))

    def _below(self, known: Array, heights: Array, cut: float) -> tuple[Array, Array, Array]:
        """The intervals on which the interpolant is at most the cut, their inner ends, and their cells."""
        inside, (lo, hi) = heights <= cut, self.marginal.ends
        cell = (inside[1:] != inside[:-1]).nonzero()[0]
        share = np.clip((cut - heights[cell]) / (heights[cell + 1] - heights[cell]), 0, 1)
        ends = known[cell] + share * (known[cell + 1] - known[cell])
        return np.array([*[lo] * int(inside[0]), *ends, *[hi] * int(inside[-1])]).reshape(-1, 2), ends, cell

    def _mass(self, intervals: Array) -> float:
        if self.marginal.integer:
            intervals = np.column_stack([np.ceil(intervals[:, 0]) - 1, intervals[:, 1]])
        levels = self.marginal.cdf(intervals.ravel())
        return float((levels[1::2] - levels[::2]).sum())

    def _cut(self, known: Array, heights: Array) -> float:
        """The least height below which the probability reaches the level."""
        from scipy.optimize import brentq

        def excess(cut: float) -> float:
            return self._mass(self._below(known, heights, cut)[0]) - self.level

        steps = np.unique(heights)
        index = bisect_left(steps, 0.0, key=excess)
        if index in (0, len(steps)):
            return steps[min(index, len(steps) - 1)]
        lo, hi = steps[index - 1 : index + 1]
        cut = brentq(excess, lo, hi, xtol=1e-13 * hi, rtol=1e-13)
        return min(cut + 1e-12 * hi, hi) if self.marginal.integer and excess(cut) < 0 else cut

    def _error(self, found: _Solution, probability: float) -> float:
        if not len(found.ends):
            return 0.0
        missed = 2 * self.marginal.error + abs(probability - self.level)
        shift = missed / max(self.marginal.pdf(found.ends).sum(), 1e-300)
        shared = np.max(found.noise / found.room) * found.room
        return float(np.max(found.reach + found.noise + shared + 1e-15 * abs(found.ends)) + shift)
