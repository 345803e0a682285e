"""Bernardo and Juárez's section 4.3: the discrepancy is a constant quadratic form in all the parameters.

Its reference prior is flat in the distance from the action. In polar coordinates around the action, the
normal likelihood averages over each sphere to a 0F1 in that distance, and the loss is a ratio of two
integrals.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.ranges import Range
from ..algebra.rational import determinant, factor, inverse
from ..algebra.tidy import tidy
from ..algebra.trees import fresh_symbol, holds, substitute, symbols_in
from ..information.divergence import kl_divergence
from ..model.closing import checked_integral
from ..numeric.compile import compile_fast
from ..numeric.lambdify import NumericFunction, lambdify
from .evidence import Evidence
from .intervals import Level
from .likelihood import Likelihood

_Z, _K = sp.Symbol("z"), sp.Symbol("k")


class Quadratic(NamedTuple):
    """One observation's discrepancy is ``d' matrix d / 2``. The likelihood peaks at ``centre``."""

    params: tuple[sp.Symbol, ...]
    matrix: sp.ImmutableMatrix
    centre: tuple[sp.Expr, ...]

    def distance(self, a: Sequence[sp.Expr], b: Sequence[sp.Expr]) -> sp.Expr:
        gap = [x - y for x, y in zip(a, b, strict=True)]
        return sp.Add(
            *(gap[i] * self.matrix[i, j] * gap[j] for i in range(len(gap)) for j in range(len(gap)))
        )

    @property
    def prior(self) -> sp.Expr:
        """As a density in the parameters, around an action whose symbols end in _e."""
        action = [fresh_symbol(f"{p}_e", set(self.params)) for p in self.params]
        return self.distance(self.params, action) ** sp.Rational(1 - len(action), 2)

    def _exact_centre(self, data: Evidence) -> list[sp.Expr]:
        values = dict(zip(data.likelihood.constants, data.exact.values, strict=True))
        return [factor(substitute(entry, values)) for entry in self.centre]

    def _numbers(self, data: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """The centre, and the whole sample's matrix."""
        centre = _compiled(data.likelihood.constants, self.centre)(*data.sample.constants)
        return np.array(centre), data.size * np.array(self.matrix, float)

    def loss(self, data: Evidence, action: Sequence[sp.Expr]) -> sp.Expr:
        squared = data.size * self.distance(action, self._exact_centre(data))
        found = substitute(_radial()[0], {_Z: squared, _K: sp.Integer(len(action))})
        return found.replace(sp.hyper, lambda a, b, z: sp.hyper(a, b, z) if a or b else sp.exp(z))

    def losses(self, data: Evidence, action: Sequence[np.ndarray]) -> np.ndarray:
        centre, matrix = self._numbers(data)
        gap = np.stack(action, axis=-1) - centre
        return np.asarray(_numeric_loss()(np.vecdot(gap @ matrix, gap), len(action)))

    def density(self, data: Evidence, action: Sequence[sp.Expr]) -> sp.Expr:
        """The posterior of the parameters under the prior around this action."""
        n, k, centre = data.size, sp.Integer(len(action)), self._exact_centre(data)
        squared = n * self.distance(action, centre)
        sphere = sp.pi ** (k / 2) / sp.gamma(k / 2)
        mass = (
            sphere
            * sp.exp(-squared / 2)
            * substitute(_radial()[1], {_Z: squared, _K: k})
            / sp.sqrt(n * determinant(self.matrix))
        )
        return (
            sp.exp(-n * self.distance(self.params, centre) / 2)
            * self.distance(self.params, action) ** ((1 - k) / 2)
            / mass
        )

    def estimate(self, data: Evidence) -> tuple[list[Any], Any]:
        """The loss grows with the distance from the centre."""
        least = substitute(_radial()[0], {_Z: sp.S.Zero, _K: sp.Integer(len(self.params))})
        return (
            (self._exact_centre(data), least)
            if data.symbolic
            else (self._numbers(data)[0].tolist(), float(least))
        )

    def region(self, data: Evidence, level: float) -> Level:
        """An ellipsoid, with its probability under the ordinary reference posterior, which is normal."""
        from scipy.special import chdtri

        centre, matrix = self._numbers(data)
        squared, turn = chdtri(len(centre), 1 - level), np.linspace(0, 2 * np.pi, 241)
        circle = np.sqrt(squared) * np.column_stack([np.cos(turn), np.sin(turn)])
        edge = [centre + circle @ np.linalg.inv(np.linalg.cholesky(matrix))] if len(centre) == 2 else []
        return Level(float(_numeric_loss()(squared, len(centre))), level, 1e-10, edge)


_compiled = lru_cache(maxsize=128)(compile_fast)


@lru_cache(maxsize=128)
def quadratic_of(likelihood: Likelihood) -> Quadratic | None:
    model, params = likelihood.model, tuple(likelihood.model.params)
    whole = Range(-sp.oo, sp.oo)
    if (
        len(params) < 2
        or likelihood.rest != 0
        or model.moving
        or any(span != whole for span in model.params.values())
    ):
        return None
    score = sp.Matrix([derivative(likelihood.collapsed / likelihood.size, p) for p in params])
    matrix = sp.ImmutableMatrix([[factor(-derivative(entry, p)) for p in params] for entry in score])
    if not symbols_in(sp.Tuple(*matrix)) <= set(model.known) or holds(
        sp.Tuple(*score), sp.Piecewise, sp.sign
    ):
        return None
    if determinant(matrix) == 0:
        return None
    centre = inverse(matrix) * score.applyfunc(
        lambda entry: substitute(entry, dict.fromkeys(params, sp.S.Zero))
    )
    form, twin = Quadratic(params, matrix, tuple(map(factor, centre))), model.renamed("_0")
    return (
        form
        if factor(kl_divergence(model, twin) - form.distance(params, list(twin.params)) / 2) == 0
        else None
    )


@lru_cache(maxsize=1)
def _radial() -> tuple[sp.Expr, sp.Expr]:
    """The expected loss and the posterior's mass. z is n times the squared distance from the centre."""
    phi = sp.Symbol("phi")  # twice the discrepancy, and so the square of the distance
    positive = Range(sp.S.Zero, sp.oo)
    domain = Domain({_K: Range(sp.S.One, sp.oo, True), _Z: positive})
    weight = sp.exp(-phi / 2) * sp.hyper([], [_K / 2], _Z * phi / 4) / sp.sqrt(phi)
    mean, mass = (checked_integral(term * weight, {phi: positive}, domain).result for term in (phi / 2, 1))
    return tidy(mean / mass, domain), mass


@lru_cache(maxsize=1)
def _numeric_loss() -> NumericFunction:
    return lambdify([_Z, _K], _radial()[0])
