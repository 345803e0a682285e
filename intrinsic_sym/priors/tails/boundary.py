"""The behaviour of a posterior along every path that is tried, and what follows from it."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import sympy as sp

from ...algebra.cases import compare
from ...algebra.domain import Domain, linear_in
from ...algebra.powers import piecewise, settle
from ...algebra.ranges import POSITIVE, Range
from ...algebra.rational import factor
from ...algebra.steps import Step, slots
from ...algebra.tidy import tidy
from ...algebra.trees import fresh_symbol, substitute, symbols_in
from ...deadline import attempt
from ...model.declaration import Model
from ..asymptotics.measured import measured_growth
from ..asymptotics.series import t, written
from ..asymptotics.witness import Case, Unresolved
from ..kernels import is_elementary
from ..regions import LARGE
from .paths import Path, atoms, first_observation, poles, rays, ridges
from .tubes import LOG, ORDER, Balance, Tube, domain_of, tubes_along

_SECONDS_EACH, _SECONDS_IN_ALL = 2.0, 15.0


@dataclass(frozen=True)
class Boundary:
    """``complete`` if every path was expanded exactly, for all data, and they miss no pole of the prior."""

    model: Model
    tubes: tuple[Tube, ...]
    paths: int
    unresolved: tuple[Path, ...]
    complete: bool

    @property
    def n(self) -> sp.Symbol:
        return fresh_symbol("n", set(self.model.full_domain))

    @property
    def worst(self) -> Tube | None:
        """The tube that needs most observations, whatever their values. A proved one comes first."""
        return max(self.tubes, key=lambda tube: (tube.fewest, tube.least), default=None)

    @property
    def fewest(self) -> float:
        return max(1, self.worst.fewest) if self.worst else 1

    @property
    def conditional(self) -> list[Tube]:
        """The tubes whose mass is finite for some data or constants only."""
        return [tube for tube in self.tubes if tube.most > self.fewest]

    def condition(self, tube: Tube) -> sp.Basic | None:
        """When the mass is finite; None if that cannot be said without the path's own symbols."""
        balances = [branch.balance for branch in tube.branches]
        if _ended_by_one(tube):
            base, total = sp.S.One, self._decisive(tube)
            relation = sp.Ge
        else:
            base, total = self._base(tube, balances), self._total(tube, [-b.each for b in balances])
            relation = sp.Ge if all(balance.closed for balance in balances) else sp.Gt
        if not self._can_be_stated(sp.Tuple(total, base)):
            return None
        if total.has(sp.Sum, sp.Piecewise) or base.has(sp.Piecewise):
            return relation(total, base, evaluate=False)
        return compare(total, relation.rel_op, base, self._domain)

    def _decisive(self, tube: Tube) -> sp.Expr:
        """The number of observations that cut the tube off altogether."""
        kinds = sp.Or(*[branch.condition for branch in tube.branches if branch.balance.each == -sp.oo])
        return self._summed(piecewise([(sp.S.One, kinds), (sp.S.Zero, sp.true)]), tube)

    def _can_be_stated(self, expr: sp.Basic) -> bool:
        names = {symbol for symbol in expr.free_symbols if not isinstance(symbol, sp.Indexed)}
        labels = {base.label for base in expr.atoms(sp.IndexedBase)}
        return not expr.has(sp.nan) and names - labels <= {self.n, *self.model.known}

    @property
    def _domain(self) -> Domain:
        return Domain(
            {**self.model.known, self.n: Range(sp.S(int(min(self.fewest, 1e9))), sp.oo, integer=True)}
        )

    def _base(self, tube: Tube, balances: list[Balance]) -> sp.Expr:
        return _by_branch(tube, [balance.base for balance in balances])

    def _total(self, tube: Tube, terms: list[sp.Expr]) -> sp.Expr:
        return self._summed(_by_branch(tube, terms), tube)

    def _summed(self, term: sp.Expr, tube: Tube) -> sp.Expr:
        """The sum of a term over the observations."""
        if symbols_in(term).isdisjoint(self.model.support):
            return (self.n - int(tube.path.anchored)) * term
        i = fresh_symbol("i", set(self.model.full_domain))
        indexed = {x: sp.IndexedBase(x.name)[i] for x in self.model.support}
        return sp.Sum(term.xreplace(indexed), (i, 1 + int(tube.path.anchored), self.n))

    def moment_bound(self, symbol: sp.Symbol) -> sp.Expr | None:
        """The order from which the absolute moments are infinite along some path, if it can be stated."""
        found = {pair for tube in self.tubes for pair in self._bounds(tube, symbol)}
        bounds = {bound for bound, _ in found if self._can_be_stated(bound)}
        for bound, floor in found:
            if bound not in bounds and not any(self._domain.is_nonnegative(floor - b) for b in bounds):
                return None
        # No term of these sums is negative, which settles most of the comparisons.
        sums = {total: sp.Dummy() for total in sp.Tuple(*bounds).atoms(sp.Sum)}
        domain = self._domain | dict.fromkeys(sums.values(), POSITIVE)
        lowest = settle(sp.Min(*(bound.xreplace(sums) for bound in bounds)), domain)
        return substitute(lowest, {name: total for total, name in sums.items()})

    def _bounds(self, tube: Tube, symbol: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
        """The orders at which the tube's moments diverge, each with what it would be without any data."""
        required = {self._decisive(other) for other in self.conditional if _ended_by_one(other)}
        if not all(symbol in branch.moments for branch in tube.branches) or self._decisive(tube) in required:
            return []
        balances = [branch.moments[symbol] for branch in tube.branches]
        lines = [
            (line, b.each, branch.domain)
            for b, branch in zip(balances, tube.branches, strict=True)
            if (line := linear_in(b.base, ORDER)) and b.each != -sp.oo
        ]
        if len(lines) == len(balances) and len({line for line, _, _ in lines}) == 1:
            totals = [(lines[0][0], self._total(tube, [-b.each for b in balances]), lines[0][2])]
        else:  # the least favourable data
            totals = [
                (line, -each * (self.n - int(tube.path.anchored)), domain) for line, each, domain in lines
            ]
        return [
            (self._lowest(tube, (total - level) / slope, domain), self._lowest(tube, -level / slope, domain))
            for (slope, level), total, domain in totals
        ]

    def _lowest(self, tube: Tube, bound: sp.Expr, domain: Domain) -> sp.Expr:
        """The bound at the least favourable constants of the path."""
        tied = symbols_in(sp.Tuple(*(branch.condition for branch in tube.branches))) - set(self.model.known)
        bound = bound if bound.has(sp.Sum) else factor(bound)
        if bound.has(sp.Sum) or not symbols_in(bound) <= {*tube.path.constants, *self._domain} - tied:
            return bound
        reached, limits = tube.values(bound, domain | self._domain)
        large = {symbol: sp.S(10) for symbol in symbols_in(bound) - set(tube.path.constants)}
        lowest = min([*limits, *reached], key=lambda value: substitute(value, large))
        return tidy(lowest, self._domain)

    def described(self, tube: Tube) -> Step:
        """The direction, and how the posterior behaves along it."""
        text, formulas = direction(tube, self.model)
        if tube.path.atom:
            return Step(f"The prior is infinite at {text}.", formulas)
        balances = [branch.balance for branch in tube.branches]
        if all(balance.each == -sp.oo for balance in balances):
            others = "another" if tube.path.anchored else "an"
            return Step(f"Along {text}, the mass is infinite until {others} observation ends it.", formulas)
        if _ended_by_one(tube):
            return Step(f"Along {text}, the mass is infinite until a suitable observation ends it.", formulas)
        power = self._base(tube, balances) - self._total(tube, [-balance.each for balance in balances])
        scale = balances[0].scale
        size = t ** (power - 1) if scale == LOG else sp.exp(power * written(scale)) / t
        text = f"Along {text}, the posterior's mass is like the integral of {{}}."
        return Step(text, (*formulas, size.xreplace(_shown(self.model))))


def _ended_by_one(tube: Tube) -> bool:
    """Whether one observation of some kinds makes the mass finite, and no number of the others does."""
    decisive = [branch.balance.each == -sp.oo for branch in tube.branches]
    return (
        any(decisive)
        and not all(decisive)
        and all(ends or need == math.inf for ends, need in zip(decisive, tube.needs, strict=True))
    )


def _by_branch(tube: Tube, values: list[sp.Expr]) -> sp.Expr:
    """One formula for all the branches, where one fits them all."""
    conditions = [branch.condition for branch in tube.branches]
    points = [
        {eq.lhs: eq.rhs for eq in sp.And.make_args(c) if isinstance(eq, sp.Eq) and eq.lhs.is_Symbol}
        for c in conditions
    ]
    candidates = list(reversed(values))
    if len(values) == 2 and len(points[0]) == 1 and points[0].keys() == points[1].keys():
        ((x, lo),), (hi,) = points[0].items(), points[1].values()
        candidates.append(sp.expand(values[0] + (values[1] - values[0]) * (x - lo) / (hi - lo)))
    for formula in candidates:
        if all(substitute(formula, point) == value for point, value in zip(points, values, strict=True)):
            return formula
    return piecewise(list(zip(values, [*conditions[:-1], sp.true], strict=True)))


def _shown(model: Model) -> dict[sp.Symbol, sp.Symbol]:
    return {t: fresh_symbol("t", set(model.full_domain))}


def direction(tube: Tube, model: Model) -> tuple[str, tuple[sp.Basic, ...]]:
    """A path in words, with a slot for each formula."""
    path, shown = tube.path, _shown(model)
    domain = domain_of(model, path) | {t: LARGE}
    formulas = [part for s, value in path.values.items() for part in (s, tidy(value, domain).xreplace(shown))]
    text = ", ".join(["{} = {}"] * len(path.values))
    if not path.atom:
        text, formulas = text + " as {} grows", [*formulas, shown[t]]
    if fixed := list(path.constants):
        text, formulas = text + " with " + slots(len(fixed)) + " fixed", [*formulas, *fixed]
    if path.anchored:
        which = "the most extreme" if path.extreme else "any one"
        text, formulas = (
            f"{text}, where {{}} is {which} observation",
            [*formulas, *list(first_observation(model).values())[:1]],
        )
    if signs := {e: sign for e, sign in tube.signs.items() if ORDER not in symbols_in(e)}:
        text, formulas = text + ", and {}", [*formulas, Case(None, signs).condition]
    return text, tuple(formulas)


@lru_cache(maxsize=256)
def examine(model: Model, prior: sp.Expr, thorough: bool) -> Boundary:
    """Expand the posterior along each path. Without ``thorough``, fewer paths and no moments."""
    cuts, complete = poles(prior, model.params, model.domain)
    paths: list[Path] = [*atoms(model, prior), *rays(model.params, cuts, set(model.full_domain), thorough)]
    paths += ridges(model, thorough) if len(model.params) > 1 else []
    paths.sort(key=lambda path: not path.plain)  # these matter most, should time run out
    tubes: list[Tube] = []
    unresolved: list[Path] = []
    stop = time.monotonic() + _SECONDS_IN_ALL
    for path in paths:
        seconds = min(_SECONDS_EACH, stop - time.monotonic())
        found = attempt(seconds, partial(_tubes, model, prior, path, thorough)) if seconds > 0 else None
        tubes += found or []
        unresolved += [path] * (found is None)
        if not thorough and any(tube.least == math.inf for tube in tubes):
            break
    exact = all(tube.complete and tube.path.measured is None for tube in tubes)
    return Boundary(model, tuple(tubes), len(paths), tuple(unresolved), complete and exact and not unresolved)


def _tubes(model: Model, prior: sp.Expr, path: Path, thorough: bool) -> list[Tube] | None:
    with suppress(Unresolved):
        return tubes_along(model, prior, path, moments=thorough)
    if thorough and path.plain and not is_elementary(prior):
        with suppress(Unresolved):
            # Elementary factors of other parameters are left exact, since they may grow at any speed.
            factors = sp.Mul.make_args(prior)
            hard = symbols_in(sp.Tuple(*(part for part in factors if not is_elementary(part))))
            easy = sp.Mul(*(part for part in factors if not symbols_in(part) <= hard))
            growth = measured_growth(substitute(prior / easy, path.values), domain_of(model, path))
            growth *= substitute(easy, path.values)
            return tubes_along(model, prior, replace(path, measured=growth), moments=True)
    return None
