"""How many observations it takes to make the posterior's mass finite along a path.

Against dt/t the posterior is about exp((base + the sum of one term for each observation) * scale), where the
scale is log t or something faster. An observation's term is never positive, except for the one that anchors
the path: a density cannot grow without bound on a set of positive measure.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import sympy as sp

from ...algebra.domain import Domain
from ...algebra.ranges import POSITIVE, Range
from ...algebra.rational import factor, is_finite
from ...algebra.solving import plain_end_value
from ...algebra.trees import substitute, symbols_in
from ...model.declaration import Model
from ..asymptotics.expansion import Expansion, Vanishes, deepening
from ..asymptotics.series import Monomial, Series, as_monomial, constant, t
from ..asymptotics.witness import Case, Unresolved, cases, exhaustive, witnesses
from ..regions import NotReordered, reordered
from .paths import Path, first_observation

Kind = tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, Range], sp.Basic]  # values, ranges and condition

LOG, LOG_LOG = as_monomial(1), as_monomial(2)
ORDER = sp.Dummy("k")  # of a moment


class Balance(NamedTuple):
    """The mass is finite if ``base`` plus ``each`` per observation is negative, or zero when ``closed``."""

    base: sp.Expr
    each: sp.Expr
    closed: bool = False
    scale: Monomial = LOG


class Branch(NamedTuple):
    """The balance for the observations that meet a condition, and the same for each parameter's moments."""

    condition: sp.Basic
    balance: Balance
    moments: Mapping[sp.Symbol, Balance]
    domain: Domain


@dataclass(frozen=True)
class Tube:
    """A path whose constants are held to given signs. It is ``complete`` if the branches cover all data."""

    path: Path
    signs: Mapping[sp.Expr, int]
    branches: tuple[Branch, ...]
    complete: bool

    @cached_property
    def needs(self) -> list[float | None]:
        """The sample size that each branch needs."""
        needs = [self.need(branch.balance, branch.domain) for branch in self.branches]
        return [need and need + self.path.anchored for need in needs]

    @property
    def needs_of_prior(self) -> set[float | None]:
        """The same if observations counted for nothing: 0 for a finite mass, and inf for an infinite one."""
        return {self.need(b.balance._replace(each=sp.S.Zero), b.domain) for b in self.branches}

    @property
    def fewest(self) -> float:
        """The sample size that the most favourable of the branches needs."""
        return min(need or 0 for need in self.needs)

    @property
    def least(self) -> float:
        """Below this sample size the mass is proved infinite, whatever the data."""
        return self.fewest if self.complete and self.path.measured is None else 0

    @property
    def most(self) -> float:
        """From this sample size the mass is finite, whatever the data."""
        return max(math.inf if need is None else need for need in self.needs)

    def need(self, balance: Balance, domain: Domain) -> float | None:
        """The number of observations that makes the mass finite; None if it varies with the data."""
        base, each, closed, _ = balance
        if domain.is_positive(-base) or (base == 0 and closed):
            return 0
        if each == -sp.oo or (base == 0 and domain.is_positive(-each)):
            return 1
        if each == 0 and domain.is_nonnegative(base):
            return math.inf
        ratio = base if each == 0 else factor(-base / each)
        if not symbols_in(ratio) <= set(self.path.constants):
            return None
        reached, limits = self.values(ratio, domain)
        if each == 0:
            return math.inf if max([*reached, *limits]) > 0 else 0
        needs = [sp.ceiling(value) if closed else sp.floor(value) + 1 for value in reached]
        return max(0, *map(float, [*needs, *map(sp.ceiling, limits)]))

    def values(self, expr: sp.Expr, domain: Domain) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """An expression at points of the tube, and its limits as one constant tends to an end."""
        free = [symbol for symbol in self.path.constants if symbol in symbols_in(expr)]
        if not free:
            return [expr], []
        inside = [w for w in witnesses(domain) if Case(None, self.signs).holds_at(w)]
        points = [{symbol: w.point[symbol] for symbol in free} for w in inside]
        ends = [
            plain_end_value(expr, symbol, domain[symbol].end(side), domain)
            for symbol in free
            for side in (-1, 1)
            if not any(symbol in symbols_in(e) for e in self.signs)
        ]
        limits = [substitute(end, points[0]) for end in ends if end is not None]
        return [substitute(expr, point) for point in points], limits


def domain_of(model: Model, path: Path) -> Domain:
    """The ranges of everything that stays fixed along a path, but for the ordinary observations."""
    first = first_observation(model) if path.anchored else {}
    anchors = {first[x]: widest_support(model)[x].xreplace(first) for x in first}
    return Domain({**model.known, **path.constants, **anchors})


def tubes_along(model: Model, prior: sp.Expr, path: Path, moments: bool) -> list[Tube]:
    """Raises ``Unresolved`` if an expansion is out of reach."""
    found: list[tuple[int, sp.Basic, Domain, Case]] = []
    for kind, (values, ranges, condition) in enumerate(_observations(model)):
        domain = domain_of(model, path) | {**ranges, ORDER: POSITIVE}
        job = deepening(_Along(model, prior, path, values, moments))
        found += [(kind, condition, domain, case) for case in cases(job, witnesses(domain))]
    found = [entry for entry in found if entry[-1].result is not None]

    def signs_of(case: Case, of_constants: bool) -> dict[sp.Expr, int]:
        constants = {*path.constants, ORDER}
        return {e: sign for e, sign in case.signs.items() if (symbols_in(e) <= constants) == of_constants}

    tubes = []
    for signs in map(dict, dict.fromkeys(tuple(signs_of(case, True).items()) for *_, case in found)):
        members = [entry for entry in found if all(signs.get(e, s) == s for e, s in entry[-1].signs.items())]
        branches = [
            Branch(
                condition & Case(None, signs_of(case, False)).condition,
                case.result[0],
                case.result[1],
                domain,
            )
            for _, condition, domain, case in members
        ]
        complete = path.extreme or all(
            exhaustive(signs_of(case, False) for own, *_, case in members if own == kind)
            for kind in range(len(_observations(model)))
        )
        tubes.append(Tube(path, signs, tuple(branches), complete))
        tubes += _holding_every_sample(tubes[-1]) if len(_observations(model)) == 1 else []
    return tubes


def _holding_every_sample(tube: Tube) -> Iterator[Tube]:
    """The branches that hold for a whole sample, once a constant is near enough to an end."""
    for branch in tube.branches if len(tube.branches) > 1 and not tube.path.anchored else ():
        parts = sp.And.make_args(branch.condition)
        if not all(isinstance(part, sp.Gt | sp.Lt) for part in parts):
            continue
        gaps = [part.gts - part.lts for part in parts]
        used = symbols_in(sp.Tuple(*tube.signs, branch.balance.base, branch.balance.each))
        for symbol, side in product(set(tube.path.constants) - used, (-1, 1)):
            end = branch.domain[symbol].end(side)
            limits = [plain_end_value(gap, symbol, end, branch.domain) for gap in gaps]
            if all(v is not None and branch.domain.is_positive(v) for v in limits):
                yield Tube(tube.path, {**tube.signs, **dict.fromkeys(gaps, 1)}, (branch,), complete=True)
                break


@dataclass(frozen=True)
class _Along:
    """The job of expanding along a path. Its result is None where the path leaves the posterior's support."""

    model: Model
    prior: sp.Expr
    path: Path
    observed: Mapping[sp.Symbol, sp.Expr]
    moments: bool

    def __call__(self, expansion: Expansion) -> tuple[Balance, dict[sp.Symbol, Balance]] | None:
        path = self.path
        try:
            base = self._base(expansion)
        except Vanishes:
            return None
        alone = _balance(expansion, base, Series())
        if not self.moments and expansion.witness.domain.is_positive(-alone.base):
            return alone, {}
        try:
            each: Series | None = self._observation(expansion, self.observed)
        except Vanishes:
            each = None
        if each is None and path.extreme:  # the anchor is the most extreme observation
            return None
        found = {}
        for symbol, value in path.values.items() if self.moments else ():
            if value != 0 and expansion.sign(size := expansion.growth(value)) > 0:
                found[symbol] = _balance(
                    expansion, expansion.add(base, expansion.multiply(size, constant(ORDER))), each
                )
        return _balance(expansion, base, each), found

    def _base(self, expansion: Expansion) -> Series:
        """The prior, the volume of the tube and the anchoring observation."""
        path = self.path
        prior = substitute(self.prior, path.values) if path.measured is None else path.measured
        weight = t if path.atom else prior * path.volume
        if not path.anchored:
            return expansion.growth(weight)
        self._check_inside(expansion, self.model.params, {})
        first = first_observation(self.model)
        self._check_inside(expansion, self.model.support, first)
        return expansion.growth(weight * substitute(self.model.density, {**path.values, **first}))

    def _observation(self, expansion: Expansion, values: Mapping[sp.Symbol, sp.Expr]) -> Series:
        self._check_inside(expansion, self.model.support, values)
        return expansion.growth(substitute(substitute(self.model.density, values), self.path.values))

    def _check_inside(
        self, expansion: Expansion, ranges: Mapping[sp.Symbol, Range], values: Mapping[sp.Symbol, sp.Expr]
    ) -> None:
        for symbol, span in ranges.items():
            for side in (-1, 1):
                end = span.end(side)
                if is_finite(end) and not (symbols_in(end) | {symbol}).isdisjoint(self.model.params):
                    gap = substitute(side * (end - symbol), {**self.path.values, **values})
                    if expansion.sign(expansion.of(gap)) < 0:
                        raise Vanishes


def _balance(expansion: Expansion, base: Series, each: Series | None) -> Balance:
    """Compare the two at the larger of log t and the scale on which the base grows."""
    fast = base.terms and expansion.compare(base.leading[0], LOG) > 0
    scale = base.leading[0] if fast else LOG
    if fast and expansion.compare(scale, LOG) > 0 and expansion.sign(base) < 0:
        return Balance(sp.S.NegativeOne, sp.S.Zero, scale=scale)
    first, zero = dict(base.terms), sp.S.Zero
    if each is None or (each.terms and expansion.compare(each.leading[0], scale) > 0):
        slower = each is not None and not fast and first.get(LOG_LOG, zero).is_number
        return Balance(first.get(scale, zero), -sp.oo, slower and bool(first.get(LOG_LOG, zero) < -1), scale)
    other = dict(each.terms)
    b, g = first.get(scale, zero), other.get(scale, zero)
    if not fast and (set(first) | set(other)) - {LOG, LOG_LOG} and b == 0:
        raise Unresolved("the mass is decided by terms slower than a power")
    if fast or (g == 0 and b.is_number and b != 0):
        return Balance(b, g, scale=scale)
    if b == g == 0 and LOG_LOG in other:
        return Balance(first.get(LOG_LOG, zero) + 1, other[LOG_LOG], scale=LOG_LOG)
    tie = first.get(LOG_LOG, zero) + 1 - (other.get(LOG_LOG, zero) * b / g if g != 0 else 0)
    return Balance(b, g, expansion.witness.sign(factor(tie)) < 0)


@lru_cache(maxsize=64)
def _observations(model: Model) -> list[Kind]:
    """The kinds of observation. An integer at an end of its range has an expansion of its own."""
    kinds: list[Kind] = [({}, {}, sp.true)]
    for x, widest in widest_support(model).items():
        kinds = [
            ({**values, **value}, {**ranges, **span}, condition & own)
            for values, ranges, condition in kinds
            for value, span, own in _parts(x, widest.xreplace(values))
        ]
    return [kind for kind in kinds if next(witnesses(Domain({**model.known, **kind[1]}), 8), None)]


def _parts(x: sp.Symbol, span: Range) -> Iterator[Kind]:
    if not span.integer:
        yield {}, {x: span}, sp.true
        return
    ends = dict.fromkeys(filter(is_finite, (span.lo, span.hi)))
    for end in ends:
        yield {x: end}, {}, sp.Eq(x, end)
    yield {}, {x: Range(span.lo + 1, span.hi - 1, integer=True)}, sp.And(*[sp.Ne(x, end) for end in ends])


@lru_cache(maxsize=64)
def widest_support(model: Model) -> dict[sp.Symbol, Range]:
    """Ranges that hold the data for every value of the parameters."""
    with suppress(NotReordered):
        domain = (
            reordered(model.full_domain, [*model.support, *model.params])
            if model.moving
            else model.full_domain
        )
        return {x: domain[x] for x in model.support}

    def end(span: Range, side: int) -> sp.Expr:
        return side * sp.oo if symbols_in(span.end(side)) & set(model.params) else span.end(side)

    return {x: Range(end(span, -1), end(span, 1), span.integer) for x, span in model.support.items()}
