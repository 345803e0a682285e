"""Arithmetic on asymptotic series in powers, logarithms and exponentials of a large variable t.

A monomial is stored as its logarithm: a set of (scale, coefficient). The scale k stands for the k-fold
logarithm of t, so t**p is {(1, p)}; any other scale is itself a large monomial, so exp(c*t**2) is
{({(1, 2)}, c)}.
"""

from collections.abc import Iterable
from functools import cache, cmp_to_key
from typing import NamedTuple

import sympy as sp

from ...algebra.powers import settle
from ...algebra.rational import expand
from .witness import Unresolved, Witness

Monomial = frozenset[tuple["int | Monomial", sp.Expr]]
Scale = int | Monomial
Term = tuple[Monomial, sp.Expr]

UNIT: Monomial = frozenset()
t = sp.Dummy("t")


class TooShort(Unresolved):
    """Every known term has cancelled; a longer expansion may do."""

    def __str__(self) -> str:
        return "its leading terms cancel"


class Series(NamedTuple):
    """Terms from the largest down, and the order of what is left out."""

    terms: tuple[Term, ...] = ()
    error: Monomial | None = None

    @property
    def leading(self) -> Term:
        if not self.terms:
            raise Unresolved("the expression is zero") if self.error is None else TooShort()
        return self.terms[0]

    @property
    def size(self) -> Monomial | None:
        return self.terms[0][0] if self.terms else self.error

    def expression(self) -> sp.Expr:
        return sp.Add(*[coefficient * written(monomial) for monomial, coefficient in self.terms])


def constant(value: sp.Expr) -> Series:
    return Series(((UNIT, value),) if value != 0 else ())


def as_monomial(scale: Scale) -> Monomial:
    return frozenset({(scale + 1, sp.S.One)}) if isinstance(scale, int) else scale


def as_scale(monomial: Monomial) -> Scale:
    match list(monomial):
        case [(int(depth), sp.S.One)]:
            return depth - 1 if depth > 1 else monomial
    return monomial


def written(monomial: Monomial) -> sp.Expr:
    def factor(scale: Scale, coefficient: sp.Expr) -> sp.Expr:
        if not isinstance(scale, int):
            return sp.exp(coefficient * written(scale))
        base = t
        for _ in range(scale - 1):
            base = sp.log(base)
        return base**coefficient

    return sp.Mul(*[factor(*pair) for pair in monomial])


def raised(monomial: Monomial, power: sp.Expr) -> Monomial:
    return frozenset((scale, expand(coefficient * power)) for scale, coefficient in monomial)


class Arithmetic:
    """Operations on series, with signs read at a witness and Taylor series cut at ``depth`` terms."""

    def __init__(self, witness: Witness, depth: int) -> None:
        self.witness, self.depth = witness, depth
        self.times, self.compare = cache(self._times), cache(self._compare)
        self.by_size = cmp_to_key(self.compare)

    def _times(self, a: Monomial, b: Monomial, power: int = 1) -> Monomial:
        """``a * b**power``."""
        total = dict(a)
        for scale, coefficient in b:
            total[scale] = expand(total.get(scale, sp.S.Zero) + power * coefficient)
            if self.witness.vanishes(total[scale]):
                del total[scale]
        return frozenset(total.items())

    def _compare(self, a: Monomial, b: Monomial = UNIT) -> int:
        """1 if a/b grows without bound, -1 if it tends to zero, 0 if they are the same."""
        ratio = dict(self.times(a, b, -1)) if a != b else {}
        return self.witness.sign(ratio[self.largest(ratio)]) if ratio else 0

    def largest(self, scales: Iterable[Scale]) -> Scale:
        scales = list(scales)
        if all(isinstance(scale, int) for scale in scales):
            return min(scales)
        ordered = sorted(scales, key=lambda scale: sp.default_sort_key(written(as_monomial(scale))))
        return max(ordered, key=lambda scale: self.by_size(as_monomial(scale)))

    def collect(self, terms: Iterable[Term], errors: Iterable[Monomial | None]) -> Series:
        error = max((e for e in errors if e is not None), key=self.by_size, default=None)
        groups: dict[Monomial, list[sp.Expr]] = {}
        for monomial, coefficient in terms:
            groups.setdefault(monomial, []).append(coefficient)
        kept = []
        for monomial, parts in groups.items():
            if error is None or self.compare(monomial, error) > 0:
                total = parts[0] if len(parts) == 1 else expand(sp.Add(*parts))
                if len(parts) == 1 or not self.witness.vanishes(total):
                    kept.append((monomial, total))
        return Series(tuple(sorted(kept, key=lambda term: self.by_size(term[0]), reverse=True)), error)

    def add(self, *parts: Series) -> Series:
        return self.collect([term for part in parts for term in part.terms], [part.error for part in parts])

    def multiply(self, a: Series, b: Series) -> Series:
        pairs = ((a.size, b.error), (b.size, a.error))
        errors = [self.times(size, error) for size, error in pairs if size is not None and error is not None]
        return self.collect([(self.times(m, n), c * d) for m, c in a.terms for n, d in b.terms], errors)

    def taylor(self, coefficients: list[sp.Expr], small: Series) -> Series:
        """A power series in a quantity that tends to zero."""
        if small.size is None:
            return constant(coefficients[0])
        error = Series((), raised(small.size, sp.S(len(coefficients))))
        parts, power = [constant(coefficients[0]), error], constant(sp.S.One)
        for coefficient in coefficients[1:]:
            power = self.add(self.multiply(power, small), error)
            parts.append(self.multiply(power, constant(coefficient)))
        return self.add(*parts)

    def split(self, series: Series) -> tuple[Series, sp.Expr, Series]:
        """The part that grows, the constant, and the part that tends to zero."""
        if series.error is not None and self.compare(series.error) >= 0:
            raise TooShort
        large, small = (tuple(p for p in series.terms if self.compare(p[0]) == side) for side in (1, -1))
        return Series(large), dict(series.terms).get(UNIT, sp.S.Zero), Series(small, series.error)

    def relative(self, series: Series) -> Series:
        """The small e in ``series = leading term * (1 + e)``."""
        monomial, coefficient = series.leading
        inverse = Series(((raised(monomial, sp.S.NegativeOne), 1 / coefficient),))
        return self.multiply(Series(series.terms[1:], series.error), inverse)

    def power(self, series: Series, exponent: sp.Expr) -> Series:
        if exponent.is_Integer and 1 <= exponent <= 4:
            return series if exponent == 1 else self.multiply(series, self.power(series, exponent - 1))
        if not series.terms and self.witness.sign(exponent) > 0:
            return series if series.error is None else Series((), raised(series.error, exponent))
        monomial, coefficient = series.leading
        binomials = [sp.S.One]
        for k in range(self.depth - 1):
            binomials.append(binomials[-1] * (exponent - k) / (k + 1))
        leading = Series(((raised(monomial, exponent), settle(coefficient**exponent, self.witness.domain)),))
        return self.multiply(leading, self.taylor(binomials, self.relative(series)))

    def exp(self, series: Series) -> Series:
        if series.terms and series.error is not None and self.compare(series.error) >= 0:
            monomial, coefficient = series.leading
            if self.compare(monomial, as_monomial(1)) > 0 and self.witness.sign(coefficient) < 0:
                return Series((), frozenset({(as_scale(monomial), coefficient / 2)}))
        large, level, small = self.split(series)
        monomial = frozenset((as_scale(m), expand(c)) for m, c in large.terms)
        rest = self.taylor([1 / sp.factorial(k) for k in range(self.depth)], small)
        return self.multiply(Series(((monomial, sp.exp(level)),)), rest)

    def log(self, series: Series, of_coefficient: sp.Expr) -> Series:
        """The log of a series, given the log of its leading coefficient."""
        large = Series(tuple((as_monomial(scale), c) for scale, c in series.leading[0]))
        coefficients = [of_coefficient, *(sp.Rational((-1) ** (k + 1), k) for k in range(1, self.depth))]
        return self.add(large, self.taylor(coefficients, self.relative(series)))

    def sign(self, series: Series) -> int:
        return 0 if series.size is None else self.witness.sign(series.leading[1])
