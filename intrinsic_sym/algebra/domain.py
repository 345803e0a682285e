"""Symbols with their ranges, and what follows from them."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from ..errors import ModelError
from .field import Field
from .fractions import Fraction, by_degree
from .ranges import INFINITE, Range
from .signs import NEGATIVE, POSITIVE, ZERO, signs
from .trees import is_rational, symbols_in

_TRUE_FOR = {">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}}


class Domain(Mapping[sp.Symbol, Range]):
    """An immutable map from symbols to ranges, in which a range mentions only earlier symbols.

    ``facts`` are further expressions known to be positive. A symbol that is not listed is any real number.
    """

    def __init__(self, ranges: Mapping[sp.Symbol, Range] | None = None, facts: tuple[sp.Expr, ...] = ()):
        self._ranges = _in_order(ranges or {})
        self.facts = facts
        self._key = (tuple(self._ranges.items()), facts)
        self._hash = hash(self._key)

    def __getitem__(self, symbol: sp.Symbol) -> Range:
        return self._ranges[symbol]

    def __iter__(self) -> Iterator[sp.Symbol]:
        return iter(self._ranges)

    def __len__(self) -> int:
        return len(self._ranges)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Domain) and self._key == other._key

    def __reduce__(self) -> tuple:
        return Domain, (self._ranges, self.facts)

    def __or__(self, other: Mapping[sp.Symbol, Range]) -> "Domain":
        facts = dict.fromkeys(self.facts + getattr(other, "facts", ()))
        return Domain({**self._ranges, **other}, tuple(facts))

    def __repr__(self) -> str:
        return f"Domain({self._ranges})"

    def up_to(self, expr: sp.Expr) -> "Domain":
        """The ranges as far as an expression's last symbol, with the rational facts about them.

        Its bounds can rest on this much without resting on themselves.
        """
        names = list(self._ranges)
        kept = names[: max((i + 1 for i, s in enumerate(names) if s in symbols_in(expr)), default=0)]
        later = set(names[len(kept) :])
        facts = tuple(f for f in self.facts if is_rational(f) and later.isdisjoint(symbols_in(f)))
        return Domain({s: self._ranges[s] for s in kept}, facts)

    def sign(self, expr: sp.Expr) -> int | None:
        """1 if provably never negative, -1 if never positive, 0 if zero, else None."""
        possible = signs(sp.S(expr), self)
        if possible == ZERO:
            return 0
        return 1 if -1 not in possible else -1 if 1 not in possible else None

    def is_positive(self, expr: sp.Expr) -> bool:
        return signs(sp.S(expr), self) == POSITIVE

    def is_nonnegative(self, expr: sp.Expr) -> bool:
        return -1 not in signs(sp.S(expr), self)

    def is_nonzero(self, expr: sp.Expr) -> bool:
        return 0 not in signs(sp.S(expr), self)

    def is_integer(self, expr: sp.Expr) -> bool:
        if expr.is_Symbol:
            return expr in self and self[expr].integer
        if expr.is_Add or expr.is_Mul:
            return all(map(self.is_integer, expr.args))
        if expr.is_Pow:
            return bool(expr.exp.is_Integer and expr.exp > 0) and self.is_integer(expr.base)
        return bool(expr.is_Integer) or isinstance(expr, sp.floor | sp.ceiling)

    def decide(self, condition: sp.Basic) -> bool | None:
        """Whether a condition holds everywhere on the domain, nowhere, or neither provably."""
        reduced = self.reduce(condition)
        return True if reduced is sp.true else False if reduced is sp.false else None

    def reduce(self, condition: sp.Basic) -> sp.Basic:
        """The condition without the comparisons that the domain decides."""
        condition = sp.S(condition)
        if isinstance(condition, sp.And | sp.Or | sp.Not | sp.ITE):
            return condition.func(*map(self.reduce, condition.args))
        if not condition.is_Relational:
            return condition
        if isinstance(condition, sp.Eq) and all(side.is_Symbol for side in condition.args):
            condition = sp.Eq(*sorted(condition.args, key=lambda s: s.name), evaluate=False)
        possible = signs(difference(condition.lhs, condition.rhs), self)
        wanted = _TRUE_FOR[condition.rel_op]
        return sp.true if possible <= wanted else condition if possible & wanted else sp.false

    def given(self, condition: sp.Basic, exact: bool = False) -> "Domain":
        """The part of the domain where a condition holds, as far as that can be expressed.

        A weak inequality between real symbols is taken as strict, which suits a continuous formula. To
        decide further conditions ask for ``exact``, which ignores it instead.
        """
        domain = self
        for part in sp.And.make_args(self.reduce(condition)):
            if part.is_Relational and part.rel_op not in ("==", "!="):
                gap, weak = difference(part.gts, part.lts), "=" in part.rel_op
                if weak and self.is_integer(gap):
                    domain = domain.assuming(gap + 1)
                elif not weak or not (exact or all(map(self.is_integer, symbols_in(gap)))):
                    domain = domain.assuming(gap)
        return domain

    def assuming(self, positive: sp.Expr) -> "Domain":
        """The part of the domain where an expression is positive."""
        fact = self.open_factor(positive)
        if fact.is_number or self.is_positive(fact):
            return self
        return Domain({**self._ranges, **self._narrowed(fact)}, (*self.facts, fact))

    def open_factor(self, expr: sp.Expr) -> sp.Expr:
        """An expression of the same sign, without the factors whose sign is known."""
        field = Field([expr])
        number, factors = field.factors(field.fraction(expr))
        kept = field.constant(int(sp.sign(number)))
        for poly, power in factors:
            known = signs(field.polynomial(poly), self)
            if known == NEGATIVE:
                kept = kept * (-1) ** abs(power)
            elif known != POSITIVE:
                kept = kept * Fraction(poly) ** (2 - power % 2)
        return field.polynomial(kept.num)

    def _narrowed(self, fact: sp.Expr) -> dict[sp.Symbol, Range]:
        """The tighter range of the fact's last symbol, where the fact is linear in it."""
        last = next((s for s in reversed(self._ranges) if s in symbols_in(fact)), None)
        line = linear_in(fact, last) if last is not None else None
        if line is None or not (side := self.sign(line[0])):
            return {}
        old, edge = self[last], -line[1] / line[0]
        if old.integer and self.is_integer(edge):
            edge += side
        if not self.is_nonnegative(difference(edge, old.lo) if side > 0 else difference(old.hi, edge)):
            return {}
        return {last: Range(edge, old.hi, old.integer) if side > 0 else Range(old.lo, edge, old.integer)}


def difference(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """``a - b``, where an infinite end absorbs a finite one and equals itself."""
    if a == b:
        return sp.S.Zero
    return a if a in INFINITE else -b if b in INFINITE else a - b


def coefficients_in(expr: sp.Expr, x: sp.Expr) -> dict[int, sp.Expr] | None:
    """The coefficient of each power of ``x``, or None if the expression is not a polynomial in it."""
    field = Field([x, expr])
    value = field.fraction(expr)
    others = [i for i, g in enumerate(field.generators) if i and symbols_in(x) & symbols_in(g)]
    if field.generators[0] != x or value.den.degrees()[0] > 0:
        return None
    if any(value.num.degrees()[i] > 0 or value.den.degrees()[i] > 0 for i in others):
        return None
    return {k: field.expression(Fraction(c, value.den)) for k, c in by_degree(value.num, 0).items()}


def linear_in(expr: sp.Expr, x: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and intercept, if the expression is of degree one in ``x``."""
    found = coefficients_in(expr, x)
    return (found[1], found.get(0, sp.S.Zero)) if found and max(found) == 1 else None


def _in_order(ranges: Mapping[sp.Symbol, Range]) -> dict[sp.Symbol, Range]:
    needs = {s: [t for t in ranges if t in symbols_in(r.lo) | symbols_in(r.hi)] for s, r in ranges.items()}
    place = {symbol: i for i, symbol in enumerate(ranges)}
    if all(place[t] < place[s] for s in needs for t in needs[s]):
        return dict(ranges)
    try:
        return {symbol: ranges[symbol] for symbol in TopologicalSorter(needs).static_order()}
    except CycleError as cycle:
        names = " and ".join(map(str, dict.fromkeys(cycle.args[1])))
        raise ModelError(
            f"The ranges of {names} depend on themselves. Give the first its widest range, and let only "
            "the later ones mention it."
        ) from None
