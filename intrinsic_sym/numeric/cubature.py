"""Rules for several variables that do not separate: enumeration, and a lattice fitted to the weight."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import sympy as sp
from scipy import special as sc

from ..algebra.ranges import Range
from .compile import compile_fast
from .logspace import LogBuilder
from .tape import Array

_MOST_TERMS = 200_000
_PILOT = 1021
_LATTICES = (2039, 8191, 32749)  # primes
_SHIFTS = 4
_RIM = 8  # every shift misses the same heavy tail, so what this many outermost nodes add counts as error
_EXTREME = 18  # beyond this on the unbounded scale, a point may round onto an end of its range


@lru_cache(maxsize=32)
def _lattice(size: int, dimension: int) -> Array:
    """The best of some Korobov lattices, by their error on a product of Bernoulli polynomials."""

    def nodes(multiplier: int) -> Array:
        generator = np.array([pow(multiplier, j, size) for j in range(dimension)])
        return generator[:, None] * np.arange(size) % size / size

    def badness(multiplier: int) -> float:
        u = nodes(multiplier)
        return float((1 + 2.16 - 64.9 * (u * (1 - u)) ** 2).prod(axis=0).mean())

    return nodes(min(np.random.default_rng(0).integers(2, size // 2, 24).tolist(), key=badness))


class Cubature:
    """Integrals of the weight, and of the weight times each integrand, at one parameter point at a time."""

    def __init__(
        self,
        weight: sp.Expr,
        integrands: Sequence[sp.Expr],
        over: Mapping[sp.Symbol, Range],
        params: Sequence[sp.Symbol],
    ) -> None:
        variables = [*over]
        self._whole = [span.integer for span in over.values()]
        self._ends = [
            compile_fast([*params, *variables[:i]], [s.lo, s.hi]) for i, s in enumerate(over.values())
        ]
        self._integrands = compile_fast([*params, *variables], integrands)
        builder = LogBuilder([*params, *variables])
        size, sign = builder.size(weight)
        self._tape, self._outputs = builder.tape, [size, builder.definite(sign)]

    def __call__(self, point: list[Array], tolerance: float) -> tuple[Array, Array, Array]:
        """The values, the integrals of the absolute values, and the errors."""
        return self._enumerate(point) if all(self._whole) else self._sample(point, tolerance)

    def _log_weight(self, point: list[Array], xs: list[Array]) -> list[Array]:
        return self._tape.run_blocks([*point, *xs], xs[0].shape, self._outputs)

    def _terms(self, point: list[Array], xs: list[Array], log_measure: Array) -> Array:
        size, sign = self._log_weight(point, xs)
        weights = sign * np.exp(size + log_measure)
        matter = ~(abs(weights) < 1e-22)
        terms = np.zeros((1 + len(self._integrands.exprs), len(weights)))
        terms[:, matter] = weights[matter]
        for row, values in zip(terms[1:], self._integrands(*point, *(x[matter] for x in xs)), strict=True):
            row[matter] *= values
        return terms

    def _enumerate(self, point: list[Array]) -> tuple[Array, Array, Array]:
        """All the terms, or a box of them with the outermost layers as the error."""
        xs: list[Array] = []
        outermost, reach = np.zeros(1, bool), min(max(int(_MOST_TERMS ** (1 / len(self._ends))), 12), 120)
        for ends in self._ends:
            lo, hi = (np.broadcast_to(end, outermost.shape) for end in ends(*point, *xs))
            start = np.where(np.isinf(lo), np.minimum(hi - reach + 1, -reach // 2), np.ceil(lo))
            stop = np.minimum(np.floor(hi), start + reach - 1)
            counts = np.maximum(stop - start + 1, 0).astype(int)
            if counts.sum() > 4 * _MOST_TERMS:
                return (np.full(1 + len(self._integrands.exprs), np.nan),) * 3
            row = np.arange(len(counts)).repeat(counts)
            x = start[row] + np.arange(len(row)) - (counts.cumsum() - counts)[row]
            cut_off = ((x > stop[row] - 2) & (stop < np.floor(hi))[row]) | (
                (x < start[row] + 2) & np.isinf(lo)[row]
            )
            xs, outermost = [*(earlier[row] for earlier in xs), x], outermost[row] | cut_off
        terms = self._terms(point, xs, np.zeros(len(outermost)))
        mass = abs(terms).sum(axis=1)
        return terms.sum(axis=1), mass, reach * abs(terms[:, outermost]).sum(axis=1) + 1e-13 * mass

    def _place(self, point: list[Array], z: Array) -> tuple[list[Array], Array]:
        """The variables, and the log Jacobian, at points of the unbounded scale."""
        xs: list[Array] = []
        log_jacobian = np.zeros(z.shape[1])
        for t, ends, whole in zip(z, self._ends, self._whole, strict=True):
            lo, hi = ends(*point, *xs)
            hi = hi + whole
            if np.isfinite(hi - lo).any():
                share = sc.expit(t)
                x, stretch = lo + (hi - lo) * share, np.log((hi - lo) * share * share) - t
            elif np.isinf(lo).all() and np.isinf(hi).all():
                x, stretch = t, 0
            else:
                x, stretch = np.where(np.isinf(hi), lo + np.exp(t), hi - np.exp(t)), t
            xs.append(np.floor(x) if whole else x)
            log_jacobian += stretch
        return xs, log_jacobian

    def _nodes(self, size: int, seed: int, centre: Array, root: Array) -> tuple[Array, Array]:
        """Points with logistic tails around the centre, and the log of the volume that each stands for."""
        u = (_lattice(size, len(centre)) + np.random.default_rng(seed).random((len(centre), 1))) % 1
        spread = max(4 / len(centre), 0.7) ** 0.7 * 1.2
        log_volume = np.log(spread * root.diagonal()).sum() - np.log(size * (u * (1 - u)).prod(axis=0))
        return centre[:, None] + spread * root @ np.log(u / (1 - u)), log_volume

    def _fit(self, point: list[Array]) -> tuple[Array, Array]:
        """The weight's mean and the Cholesky root of its covariance, on the unbounded scale."""
        dimension = len(self._ends)
        centre, root = np.zeros(dimension), np.eye(dimension)
        for seed in range(12):
            z, log_volume = self._nodes(_PILOT, seed, centre, root)
            xs, log_jacobian = self._place(point, z)
            logs = np.nan_to_num(
                self._log_weight(point, xs)[0] + log_jacobian + log_volume, nan=-1e9, posinf=-1e9
            )
            # Flatten the weights until enough points count.
            cooling = min(1, 3 / (logs.max() - np.partition(logs, -12 * dimension)[-12 * dimension] + 1e-9))
            share = sc.softmax(cooling * logs)
            centre = z @ share
            centred = z - centre[:, None]
            root = np.linalg.cholesky((centred * share) @ centred.T + 1e-4 * root @ root.T)
            if cooling == 1 and seed:
                break
        return centre, root

    def _sample(self, point: list[Array], tolerance: float) -> tuple[Array, Array, Array]:
        """Shifted lattices of growing size; their spread gives the error."""
        centre, root = self._fit(point)
        for size in _LATTICES:
            sums = []
            for seed in range(_SHIFTS):
                z, log_volume = self._nodes(size, seed, centre, root)
                xs, log_jacobian = self._place(point, z)
                terms = self._terms(point, xs, log_jacobian + log_volume)
                terms[~np.isfinite(terms) & (abs(z).sum(axis=0) > _EXTREME)] = 0
                outermost = np.argpartition(log_volume, -_RIM)[-_RIM:]
                sums.append([part.sum(axis=1) for part in (terms, abs(terms), abs(terms[:, outermost]))])
            values, masses, rims = np.array(sums).transpose(1, 0, 2)
            mass, error = masses.mean(axis=0), np.ptp(values, axis=0) + rims.max(axis=0)
            if (error <= tolerance * (mass + 1e-3 * mass[0])).all():
                break
        return values.mean(axis=0), mass, error + 1e-9 * mass + (0 if mass[0] > 0 else np.inf)
