"""Sums over any number of integers.

The terms near each cut are added one by one under a window that fades out, and what the window leaves
is integrated. The fading is so smooth that, by Poisson's summation formula, the integral of a smooth
summand differs from its sum by less than rounding. That serves far peaks and slow tails alike.
"""

from typing import NamedTuple

import numpy as np
from scipy import special as sc

from .halves import Halves, Sampler, on_log_scale
from .quadrature import FLOOR, MASS, NOISE, TOP, Estimate, Panels, Result, integrate
from .tape import Array

HEADS = (48, 384, 6144, 98304)  # how many terms to take from each cut, tried in turn
_SHARPEST = 0.2  # a term with this share of the total belongs to a peak too narrow to integrate


class Window(NamedTuple):
    """erfc((distance - centre) / width) / 2, which falls from 1 to 0 over the second half of the head."""

    head: int

    @property
    def centre(self) -> float:
        return 0.75 * self.head

    @property
    def width(self) -> float:
        return float(np.sqrt(self.head / 12))

    def kept(self, distance: Array) -> Array:
        return sc.erfc((distance - self.centre) / self.width) / 2

    def log_left(self, distance: Array) -> Array:
        fading = distance < self.head
        logs = np.zeros(distance.shape)
        logs[fading] = sc.log_ndtr(np.sqrt(2) * (distance[fading] - self.centre) / self.width)
        return logs


def head_counts(halves: Halves, head: int) -> Array:
    """How many terms each half adds one by one. A short piece is taken from its start."""
    return np.where(halves.direction > 0, np.minimum(halves.gap, head), np.clip(halves.gap - head, 0, head))


def tail_units(gap: Array, head: int) -> Array:
    return np.where(np.isinf(gap), head, (gap - 1) / 2)


def _head(
    sampler: Sampler, halves: Halves, parts: Array, shape: tuple[int, int], head: int, rough: bool
) -> Estimate:
    counts = head_counts(halves, head)
    parts = parts[counts[parts] > 0]
    distance = np.arange(counts[parts].max(initial=1))[None, :]
    logs, signs, doubts = sampler(parts, distance, np.log(distance))
    logs = np.where(distance < counts[parts, None], logs, -np.inf)
    index: Array = (slice(None), halves.owner[parts])
    scale = np.full(shape, FLOOR)
    np.maximum.at(scale, index, np.where(logs < np.inf, logs, FLOOR).max(axis=2))
    sizes = np.exp(logs - scale[index][..., None])
    long = halves.gap[parts, None] > 2 * head
    kept = np.where(long, Window(head).kept(distance), 1)
    error = 0 * sizes[..., 0] if doubts is None else np.where(sizes > 0, sizes * doubts, 0).sum(axis=2)
    if rough and long.any():
        error += np.where(long[:, 0], _unsummed(sizes, signs, distance, head), 0)
    totals = np.zeros((3, *shape))
    terms = (sizes * signs * kept).sum(axis=2), (sizes * kept).sum(axis=2), error
    for total, term in zip(totals, terms, strict=True):
        np.add.at(total, index, term)
    totals[2][np.isinf(totals[0])] = 0
    return Estimate(scale, *totals)


def _unsummed(sizes: Array, signs: Array, distance: Array, head: int) -> Array:
    """What a rough series may still add: nothing, if it decays and two windows give the same sum."""
    wider = Window(head).kept(distance) - Window(head // 2).kept(distance)
    last, earlier = sizes[..., 3 * head // 4 :].max(axis=2), sizes[..., head // 4 : head // 2].max(axis=2)
    return abs((sizes * signs * wider).sum(axis=2)) + np.where(last < 0.99 * earlier, 0, last)


def tail(sampler: Sampler, halves: Halves, parts: Array, known: Array, head: int, tolerance: float) -> Result:
    """The integral of what the window leaves."""
    units = tail_units(halves.gap, head)
    start, faded = np.log(head / 2 / units[parts]), np.log(head / units[parts])
    endless = np.isinf(halves.gap[parts])
    near = np.concatenate([start, faded])
    far = np.concatenate([faded, np.where(endless, 2.0, 0.0)])
    panels = Panels(np.tile(parts, 2), near, far, np.concatenate([np.zeros_like(endless), endless]))

    def faded_in(part: Array, distance: Array, log_distance: Array) -> tuple[Array, Array, Array]:
        logs, signs, doubts = sampler(part, distance, log_distance)
        return logs + Window(head).log_left(distance), signs, doubts

    return integrate(on_log_scale(faded_in, units), panels.take(near < far), halves.owner, known, tolerance)


def _sum(
    sampler: Sampler,
    halves: Halves,
    parts: Array,
    shape: tuple[int, int],
    head: int,
    rough: bool,
    tolerance: float,
) -> tuple[Estimate, Array]:
    """The sums, and which of them need a longer head."""
    found = _head(sampler, halves, parts, shape, head, rough)
    long = parts[halves.gap[parts] > 2 * head]
    if not len(long):
        return found, np.zeros(shape[1], bool)
    if rough:
        return found, (found.error > 100 * tolerance * found.mass).any(axis=0)
    known = np.fmax(found.scale + np.log(found.mass), FLOOR)
    rest, panels, summary = tail(
        sampler, halves, long, np.where(known < np.inf, known, FLOOR), head, tolerance
    )
    found = found.plus(rest)
    owner = halves.owner[panels.part]
    log_distance = np.maximum(panels.near, panels.far) + np.log(tail_units(halves.gap, head)[panels.part])
    share = summary[TOP] - log_distance - (found.scale + np.log(found.yardstick))[:, owner]
    signal = (summary[TOP] > FLOOR) & (summary[NOISE] < summary[MASS] / 2)
    sharp = np.bincount(owner, (signal & (share > np.log(_SHARPEST))).any(axis=0), shape[1]) > 0
    sharp &= np.isfinite(found.value).all(axis=0)
    return found._replace(error=np.where(sharp, np.inf, found.error)), sharp


def add_up(
    sampler: Sampler, halves: Halves, shape: tuple[int, int], rough: bool, tolerance: float
) -> Estimate:
    """The sums, of shape (summands, sums)."""
    found, pending = _sum(sampler, halves, np.arange(len(halves.owner)), shape, HEADS[0], rough, tolerance)
    for head in HEADS[1:]:
        owners = np.flatnonzero(pending)
        batch = max(HEADS[-1] // head, 1)  # to bound the memory
        for start in range(0, len(owners), batch):
            chosen = owners[start : start + batch]
            parts = np.flatnonzero(np.isin(halves.owner, chosen))
            again, unsettled = _sum(sampler, halves, parts, shape, head, rough, tolerance)
            pending[chosen] = unsettled[chosen]
            for field, better in zip(found, again, strict=True):
                field[:, chosen] = better[:, chosen]
    return found
