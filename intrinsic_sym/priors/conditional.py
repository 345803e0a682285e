"""The conditional reference prior of one parameter given the earlier ones: its mass, and means under it.

Where its mass is infinite both are limits over compact sets, found by integrating the asymptotic series at
each open end term by term. Terms that grow but are the same for all earlier values cancel in the prior.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain, difference, linear_in
from ..algebra.powers import Powers, piecewise, product
from ..algebra.ranges import POSITIVE, REAL, Range
from ..algebra.rational import expand, factor, is_finite
from ..algebra.steps import Step
from ..algebra.tidy import tidy
from ..algebra.trees import build, fresh_symbol, holds, substitute, symbols_in
from ..deadline import attempt
from ..errors import ModelError
from .asymptotics.expansion import Expansion, deepening, towards
from .asymptotics.measured import clearly_falls
from .asymptotics.series import Monomial, Series, as_monomial, t, written
from .asymptotics.special import Rest
from .asymptotics.witness import Unresolved, cases, witnesses
from .compacts import Compacts
from .kernels import finite_integral, involving, is_elementary, kernel_of, substituted, symbols_of
from .regions import LARGE

End = tuple[Range, int]  # a range, and its side: -1 below and 1 above

_FINITE_PART = sp.Dummy("d")
_SECONDS_TO_MEASURE = 3.0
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
    def _pieces(self) -> list[Range]:
        """The range, cut at the poles that a change of coordinates can leave inside it."""
        cuts = set()
        for base, exponent in self.kernel.items():
            line = linear_in(base.args[0] if isinstance(base, sp.Abs) else base, self.symbol)
            if line and (exponent + 1).is_nonpositive and (root := -line[1] / line[0]).is_number:
                gaps = (difference(root, self.span.lo), difference(self.span.hi, root))
                cuts |= {root} if all(map(self.earlier.is_positive, gaps)) else set()
        return [Range(*ends) for ends in pairwise([self.span.lo, *sorted(cuts), self.span.hi])]

    @property
    def _ends(self) -> list[End]:
        return [(piece, side) for piece in self._pieces for side in (-1, 1)]

    @cached_property
    def open_ends(self) -> list[End]:
        """The ends at which the mass is infinite."""
        return [end for end in self._ends if not self._converges(self._tail(end))]

    def _tail(self, end: End, function: sp.Expr = sp.S.One) -> sp.Expr:
        """The integrand near one end, against dt/t."""
        point = towards(*end)
        stretch = end[1] * derivative(point, t) * t
        return substitute(product(self.kernel) * function, {self.symbol: point}) * stretch

    def _converges(self, tail: sp.Expr) -> bool:
        verdict, remark = _tail_verdict(tail, self.earlier)
        if verdict is None:
            raise self._no_limit(remark)
        if remark:
            self.steps.append(Step(remark, (self.symbol,)))
        return verdict

    def mass(self, relevant: Collection[sp.Symbol]) -> Powers:
        """The normalising constant, up to a factor free of the relevant symbols."""
        if self.open_ends:
            value = build(sp.exp, self._limit(Expansion.log_of, relevant))
            text = "Given the earlier parameters, {} has infinite mass; on compact sets it grows as {} does."
        else:
            value = self._whole_mass
            text = "Given the earlier parameters, the prior of {} is proper, with normalising constant {}."
        self.steps.append(Step(text, (self.symbol, tidy(value, self.earlier))))
        return kernel_of(value, self.earlier)

    def geometric_mean(self, kernel: Powers, relevant: Collection[sp.Symbol]) -> Powers:
        """exp E[log kernel], up to a factor free of the relevant symbols."""
        logarithm = sp.Add(*[exponent * sp.log(base) for base, exponent in kernel.items()])

        def ratio(expansion: Expansion, total: sp.Expr) -> Series:
            parts = [self._grown(end, logarithm, expansion) for end in self.open_ends]
            return expansion.of(sp.Add(*parts, Rest(1 + 1 / t)) / total)

        mean = self._limit(ratio, relevant) if self.open_ends else self._proper_mean(logarithm)
        mean = _without_constant_integrals(mean)
        text = "Under the conditional prior of {}, the mean of {} is, but for a constant, {}."
        self.steps.append(Step(text, (self.symbol, logarithm, tidy(mean, self.earlier))))
        return kernel_of(build(sp.exp, mean), self.earlier)

    def _proper_mean(self, logarithm: sp.Expr) -> sp.Expr:
        for end in self._ends:
            if not self._converges(self._tail(end, logarithm)):
                raise self._no_limit(f"does not exist, since the mean of {logarithm} is infinite")
        # Where the mass has no closed form, a search for this one would be time lost.
        search = not holds(self._whole_mass, sp.Integral)
        total = self._integral(product(self.kernel) * logarithm, self.symbol, self.span, search)
        return total / self._whole_mass

    @cached_property
    def _whole_mass(self) -> sp.Expr:
        return self._integral(product(self.kernel), self.symbol, self.span)

    def _integral(self, integrand: sp.Expr, variable: sp.Symbol, span: Range, search: bool = True) -> sp.Expr:
        bound = fresh_symbol("u", {*self.earlier, self.symbol} | integrand.atoms(sp.Symbol))
        return finite_integral(substitute(integrand, {variable: bound}), bound, span, self.earlier, search)

    def _limit(
        self, quantity: Callable[[Expansion, sp.Expr], Series], relevant: Collection[sp.Symbol]
    ) -> sp.Expr:
        """The finite part of a quantity, given the mass of the compact set of size t."""

        def job(expansion: Expansion) -> tuple[sp.Expr, sp.Expr]:
            total = _FINITE_PART + sp.Add(*[self._grown(end, sp.S.One, expansion) for end in self.open_ends])
            large, level, _ = expansion.split(quantity(expansion, total))
            parts = sp.Tuple(level, *(coefficient for _, coefficient in large.terms))
            if _FINITE_PART in symbols_in(parts):
                if (
                    self.compacts.simple
                    and len(self.open_ends) > 1
                    and not is_elementary(product(self.kernel))
                ):
                    raise self._no_limit("needs integrals of special functions")
                parts = substitute(parts, {_FINITE_PART: self._finite_part(expansion)})
            if any(symbols_in(tidy(part, self.earlier)) & set(relevant) for part in parts[1:]):
                raise self._no_limit("does not exist on these sets")
            return tidy(parts[0], self.earlier), large.expression()

        try:
            found = cases(deepening(job), witnesses(self.earlier | {_FINITE_PART: REAL}))
        except Unresolved as reason:
            raise self._no_limit(f"was not found, since {reason}") from None
        levels, growths = zip(*(case.result for case in found), strict=True)
        conditions = [case.condition for case in found]
        if symbols_in(sp.Tuple(*conditions)) & set(relevant) and len(set(map(expand, growths))) > 1:
            raise self._no_limit("does not exist on these sets")
        return piecewise(list(zip(levels, [*conditions[:-1], sp.true], strict=True)))

    def _grown(self, end: End, function: sp.Expr, expansion: Expansion) -> sp.Expr:
        """The unbounded part of the integral of a function, out to one end of the compact set of size t."""
        series = expansion.of(self._tail(end, function))
        parts = [
            c * _antiderivative(m, expansion.depth) for m, c in series.terms if not expansion.integrable(m)
        ]
        if series.error is not None and not expansion.integrable(series.error):
            parts.append(Rest(written(series.error) * sp.log(t)))
        return substitute(sp.Add(*parts), {t: self.compacts.cut(self.symbol, *end, expansion)})

    def _finite_part(self, expansion: Expansion) -> sp.Expr:
        """What is left of the mass once its unbounded terms are taken away."""
        middles = [Range(*(towards(piece, side, sp.S.One) for side in (-1, 1))) for piece in self._pieces]
        parts = [self._integral(product(self.kernel), self.symbol, m) for m in middles if m.lo != m.hi]
        for end in self._ends:
            tail, start = self._tail(end), self._scale ** end[1]
            large = [(m, c) for m, c in expansion.of(tail).terms if not expansion.integrable(m)]
            rest = substitute(tail - Series(tuple(large)).expression(), {t: start * t})
            parts.append(self._integral(tidy(rest / t, self.earlier | {t: LARGE}), t, LARGE))
            parts += [-c * substitute(_antiderivative(m, expansion.depth), {t: start}) for m, c in large]
        if holds(total := sp.Add(*parts), Rest) or not is_finite(total):
            raise Unresolved("the terms that grow have no elementary integral")
        return total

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
            f"The limit over compact sets for the conditional prior of {self.symbol} {reason}. Put it "
            "earlier in order=, group it with the parameters before it, or pass other compacts=."
        )


def _without_constant_integrals(mean: sp.Expr) -> sp.Expr:
    """Those that only add a constant. Inside an exponential SymPy would evaluate them at every turn."""
    for integral in mean.atoms(sp.Integral):
        marked = mean.xreplace({integral: _FINITE_PART})
        if not symbols_in(integral) and not symbols_in(factor(derivative(marked, _FINITE_PART))):
            mean = substitute(marked, {_FINITE_PART: sp.S.Zero})
    return mean


@lru_cache(maxsize=256)
def _tail_verdict(tail: sp.Expr, domain: Domain) -> tuple[bool | None, str]:
    """Whether the integral against dt/t converges, with a remark where that is unknown or only measured."""
    try:
        job = deepening(partial(Expansion.converges, expr=tail))
        found = {case.result for case in cases(job, witnesses(domain))}
    except Unresolved as reason:
        if attempt(_SECONDS_TO_MEASURE, partial(clearly_falls, tail, domain)):
            return True, "Measured numerically, a tail of the prior of {} falls off."
        return None, f"was not found, since {reason}"
    if len(found) > 1:
        return None, "was not found, since its mass is finite for some earlier values only"
    return found.pop(), ""


def _antiderivative(monomial: Monomial, depth: int) -> sp.Expr:
    """The integral against dt/t, by parts in w, which is t, log t or log log t."""
    powers = dict(monomial)
    if all(isinstance(scale, int) or scale == as_monomial(0) for scale in powers):
        for scale, w in ((as_monomial(0), t), (1, sp.log(t)), (2, sp.log(sp.log(t)))):
            if (c := powers.pop(scale, sp.S.Zero) + int(scale == 2)) != 0:
                terms = [written(frozenset(powers.items())) / (c * t if w == t else c)]
                for _ in range(depth):
                    terms.append(expand(-derivative(terms[-1], t) / (c * derivative(w, t))))
                rest = Rest(terms[-1]) if terms[-1] != 0 else 0
                return sp.exp(c * w) * (sp.Add(*terms[:-1]) + rest)
        if not powers:
            return w
    raise Unresolved("a term that grows has no elementary integral")
