"""The conditional reference prior of one parameter given the earlier ones: its mass, and means under it.

Where its mass is infinite both are limits over compact sets, found by integrating the asymptotic series at
each open end term by term. Terms that grow but are the same for all earlier values cancel in the prior.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.cases import cases_of
from ..algebra.domain import Domain
from ..algebra.powers import Powers, piecewise, product
from ..algebra.ranges import Range
from ..algebra.rational import is_finite
from ..algebra.steps import Step
from ..algebra.tidy import tidy
from ..algebra.trees import fresh_symbol, substitute, symbols_in
from ..errors import ModelError
from ..information.moments import checked_integral
from .asymptotics.expansion import Expansion, deepening, towards
from .asymptotics.measured import measured_power
from .asymptotics.series import Monomial, Series, as_monomial, t, written
from .asymptotics.special import Rest
from .asymptotics.witness import Unresolved, cases, witnesses
from .compacts import Compacts
from .kernels import involving, kernel_of, substituted, symbols_of
from .regions import LARGE, POSITIVE, REAL

_FINITE_PART = sp.Dummy("d")
_CLEARLY_FALLING = -0.2
_SCALE_POWERS = (1, -1, 2, -2, sp.S.Half, -sp.S.Half)


class NoLimit(ModelError):
    """The priors on the compact sets do not converge, or their limit was not found."""


@dataclass(frozen=True)
class Conditional:
    """``earlier`` holds the ranges of the known constants and earlier parameters. ``steps`` is added to."""

    symbol: sp.Symbol
    span: Range
    kernel: Powers
    earlier: Domain
    compacts: Compacts
    steps: list[Step]

    @cached_property
    def open_ends(self) -> tuple[int, ...]:
        """The sides, -1 below and 1 above, on which the mass is infinite."""
        return tuple(side for side in (-1, 1) if not self._converges(self._tail(side)))

    def _tail(self, side: int, function: sp.Expr = sp.S.One) -> sp.Expr:
        """The integrand near one end, against dt/t."""
        point = towards(self.span, side)
        return (
            substitute(product(self.kernel) * function, {self.symbol: point})
            * side
            * derivative(point, t)
            * t
        )

    def _converges(self, tail: sp.Expr) -> bool:
        job = deepening(lambda e: e.converges(tail))
        try:
            found = {case.result for case in cases(job, witnesses(self.earlier))}
        except Unresolved as reason:
            if all(measured_power(tail, w.point) < _CLEARLY_FALLING for w in witnesses(self.earlier, 3)):
                return True
            raise self._no_limit(f"was not found, since {reason}") from None
        if len(found) > 1:
            raise self._no_limit("does not exist, since its mass is finite for some earlier values only")
        return found.pop()

    def mass(self, relevant: Collection[sp.Symbol]) -> Powers:
        """The normalising constant, up to a factor free of the relevant symbols."""
        if self.open_ends:
            value = sp.exp(self._limit(lambda e, total: e.log_of(total), relevant))
            text = "Given the earlier parameters, {} has infinite mass; on compact sets it grows in proportion to {}."
        else:
            value = self._whole_mass
            text = "Given the earlier parameters, the prior of {} is proper, with normalising constant {}."
        self.steps.append(Step(text, (self.symbol, tidy(value, self.earlier))))
        return kernel_of(value, self.earlier)

    def geometric_mean(self, kernel: Powers, relevant: Collection[sp.Symbol]) -> Powers:
        """exp E[log kernel], up to a factor free of the relevant symbols."""
        logarithm = sp.Add(*[exponent * sp.log(base) for base, exponent in kernel.items()])

        def ratio(expansion: Expansion, total: sp.Expr) -> Series:
            parts = [self._grown(side, logarithm, expansion) for side in self.open_ends]
            return expansion.of(sp.Add(*parts, Rest(1 + 1 / t)) / total)

        if self.open_ends:
            mean = self._limit(ratio, relevant)
        else:
            mean = self._integral(product(self.kernel) * logarithm, self.symbol, self.span) / self._whole_mass
        text = "Under the conditional prior of {}, the mean of {} is, but for a constant, {}."
        self.steps.append(Step(text, (self.symbol, logarithm, tidy(mean, self.earlier))))
        return kernel_of(sp.exp(mean), self.earlier)

    @cached_property
    def _whole_mass(self) -> sp.Expr:
        return self._integral(product(self.kernel), self.symbol, self.span)

    def _integral(self, integrand: sp.Expr, variable: sp.Symbol, span: Range) -> sp.Expr:
        bound = fresh_symbol("u", {*self.earlier, self.symbol} | integrand.atoms(sp.Symbol))
        value = checked_integral(substitute(integrand, {variable: bound}), {bound: span}, self.earlier).result
        if not all(is_finite(branch) for branch, _ in cases_of(value)):
            raise self._no_limit(f"does not exist, since the integral of {integrand} diverges")
        return value

    def _limit(
        self, quantity: Callable[[Expansion, sp.Expr], Series], relevant: Collection[sp.Symbol]
    ) -> sp.Expr:
        """The finite part of a quantity, given the mass of the compact set of size t."""

        def job(expansion: Expansion) -> sp.Expr:
            total = _FINITE_PART + sp.Add(
                *[self._grown(side, sp.S.One, expansion) for side in self.open_ends]
            )
            large, level, _ = expansion.split(quantity(expansion, total))
            parts = sp.Tuple(level, *(coefficient for _, coefficient in large.terms))
            if _FINITE_PART in symbols_in(parts):
                parts = substitute(parts, {_FINITE_PART: self._finite_part(expansion)})
            if any(symbols_in(tidy(part, self.earlier)) & set(relevant) for part in parts[1:]):
                raise self._no_limit("does not exist on these sets")
            return tidy(parts[0], self.earlier)

        try:
            found = cases(deepening(job), witnesses(self.earlier | {_FINITE_PART: REAL}))
        except Unresolved as reason:
            raise self._no_limit(f"was not found, since {reason}") from None
        return piecewise(
            [*((case.result, case.condition) for case in found[:-1]), (found[-1].result, sp.true)]
        )

    def _grown(self, side: int, function: sp.Expr, expansion: Expansion) -> sp.Expr:
        """The unbounded part of the integral of a function, out to one end of the compact set of size t."""
        series = expansion.of(self._tail(side, function))
        parts = [
            c * _antiderivative(m, expansion.depth) for m, c in series.terms if not expansion.integrable(m)
        ]
        if series.error is not None and not expansion.integrable(series.error):
            parts.append(Rest(written(series.error) * sp.log(t)))
        return substitute(sp.Add(*parts), {t: self.compacts.cut(self.symbol, self.span, side, expansion)})

    def _finite_part(self, expansion: Expansion) -> sp.Expr:
        """What is left of the mass once its unbounded terms are taken away."""
        middle = Range(*(towards(self.span, side, sp.S.One) for side in (-1, 1)))
        parts = [self._integral(product(self.kernel), self.symbol, middle)] if middle.lo != middle.hi else []
        for side in (-1, 1):
            tail, start = self._tail(side), self._scale**side
            large = [(m, c) for m, c in expansion.of(tail).terms if not expansion.integrable(m)]
            rest = substitute(tail - Series(tuple(large)).expression(), {t: start * t})
            parts.append(self._integral(tidy(rest / t, self.earlier | {t: LARGE}), t, LARGE))
            parts += [-c * substitute(_antiderivative(m, expansion.depth), {t: start}) for m, c in large]
        return sp.Add(*parts)

    @cached_property
    def _scale(self) -> sp.Expr:
        """A power of an earlier parameter that acts as a pure scale, and so can be taken out of integrals."""
        domain = self.earlier | {self.symbol: self.span}
        others = [s for s in self.earlier if s in symbols_of(self.kernel) and self.earlier.is_positive(s)]
        for scale in (s**k for s in others for k in _SCALE_POWERS) if self.span == POSITIVE else ():
            scaled = substituted(self.kernel, {self.symbol: scale * self.symbol}, domain)
            if symbols_of(involving(scaled, {self.symbol})) == {self.symbol}:
                return scale
        return sp.S.One

    def _no_limit(self, reason: str) -> NoLimit:
        return NoLimit(
            f"The limit over compact sets for the conditional prior of {self.symbol} {reason}. Put "
            f"{self.symbol} earlier in order=, group it with the parameters before it, or pass other compacts=."
        )


def _antiderivative(monomial: Monomial, depth: int) -> sp.Expr:
    """The integral against dt/t of a monomial of the form u**k * exp(c*u), where u is t or log t."""
    powers, zero = dict(monomial), sp.S.Zero
    if set(powers) <= {1, 2}:
        u, c, k = sp.log(t), powers.get(1, zero), powers.get(2, zero)
    elif set(powers) <= {as_monomial(0), 1}:
        u, c, k = t, powers[as_monomial(0)], powers.get(1, zero) - 1
    else:
        raise Unresolved(f"{written(monomial)} has no elementary integral")
    if c == 0:
        return sp.log(u) if k == -1 else u ** (k + 1) / (k + 1)
    terms = [sp.ff(k, i) / (-c * u) ** i for i in range(depth)]
    return sp.exp(c * u) * u**k / c * (sp.Add(*terms) + (Rest(u**-depth) if sp.ff(k, depth) != 0 else 0))
