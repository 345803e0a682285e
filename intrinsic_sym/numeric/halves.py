"""A range cut at its landmarks into halves, each measured by the distance from its own cut.

Ends, kinks and centres are where integrands are singular or narrow. Held as a cut and a distance, a point
keeps its full accuracy however close to the cut it lies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .quadrature import Panels
from .tape import SAME_CUT, Array, Slot, Tape


@dataclass(frozen=True, eq=False)
class Body:
    """Compiled integrands. The tape takes a cut, a direction, a distance, its log, and then the ``imports``.

    ``imports`` and ``landmarks`` are slots of the enclosing tape. A ``rough`` summand is not a smooth
    function between the integers.
    """

    tape: Tape
    outputs: tuple[Slot, ...]
    imports: tuple[Slot, ...]
    landmarks: tuple[Slot, ...]
    integer: bool
    rough: bool


class Halves(NamedTuple):
    """``column`` is the position of each half's cut, and ``gap`` the length of the piece it is half of."""

    owner: Array
    column: Array
    direction: Array
    gap: Array


# Takes halves, distances and their logarithms; gives what a quadrature's integrand gives, without a Jacobian.
Sampler = Callable[[Array, Array, Array], tuple[Array, Array, Array]]

NEAREST = 1e-300  # a smaller distance is known only by its logarithm

# Edges of the first panels, in log(distance / unit).
_INWARDS = np.array([0, -2.5, -9, -32, -600])
_OUTWARDS = np.array([0, 1.5, 2.75, 4, 16, 600])


def sorted_cuts(lo: Array, hi: Array, landmarks: list[Array], integer: bool) -> Array:
    """One row for each integral. On the integers, each cut is the first term of a piece."""
    if integer:
        lo, hi, landmarks = np.ceil(lo), np.floor(hi) + 1, [np.ceil(mark) for mark in landmarks]
    cuts = np.empty((len(lo), len(landmarks) + 3))
    for column, cut in enumerate([lo, lo, hi, *landmarks]):
        cuts[:, column] = cut
    cuts = np.fmin(np.fmax(cuts, lo[:, None]), hi[:, None])
    if landmarks and not integer:
        same = abs(cuts[:, 3:, None] - cuts[:, None, :]) <= SAME_CUT * abs(cuts[:, 3:, None])
        merged = cuts[np.arange(len(cuts))[:, None], same.argmax(axis=2)]
        cuts[:, 3:] = np.where(np.isinf(cuts[:, 3:]), cuts[:, 3:], merged)
    cuts[np.isinf(cuts).all(axis=1) & (lo < hi), 0] = 0
    cuts.sort(axis=1)
    return cuts


def halve(finite: Array, gaps: Array) -> Halves:
    """The halves that start at the finite cuts, given the gaps between neighbouring cuts."""
    owner, piece, backward = np.nonzero(np.stack([finite[:, :-1], finite[:, 1:]], 2) & (gaps > 0)[..., None])
    return Halves(owner, piece + backward, 1.0 - 2 * backward, gaps[owner, piece])


def _chain(parts: Array, edges: Array) -> Panels:
    place = np.arange(len(parts) * (len(edges) - 1)) % (len(edges) - 1)
    return Panels(parts.repeat(len(edges) - 1), edges[place], edges[place + 1], place == len(edges) - 2)


def first_panels(gap: Array, thorough: bool) -> Panels:
    """A thorough start looks as far as floats reach, in case an integrand that has died away revives."""
    inwards, outwards = (_INWARDS, _OUTWARDS) if thorough else (_INWARDS[:-1], _OUTWARDS[:-2])
    return _chain(np.arange(len(gap)), inwards).join(_chain(np.flatnonzero(np.isinf(gap)), outwards))


def on_log_scale(sampler: Sampler, units: Array) -> Callable[[Array, Array], tuple[Array, Array, Array]]:
    """The integrand in t, where the distance is ``unit * exp(t)``."""
    log_units = np.log(units)

    def integrand(part: Array, t: Array) -> tuple[Array, Array, Array]:
        log_distance = t + log_units[part, None]
        distance = np.maximum(np.exp(t) * units[part, None], NEAREST)
        logs, signs, doubts = sampler(part, distance, log_distance)
        return logs + log_distance, signs, doubts

    return integrand
