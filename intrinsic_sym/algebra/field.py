"""SymPy expressions as rational functions of whatever in them is not rational."""

import math
from collections.abc import Iterable
from functools import lru_cache, reduce
from operator import add, mul

import flint
import sympy as sp

from .fractions import Fraction, Polynomial, by_degree, context
from .trees import raise_to, reads_backwards, symbols_in

MAX_EXPANDED_POWER = 64
MAX_DEGREE = 200
ONE = sp.S.One
Root = tuple[sp.Expr, sp.Expr]  # (base, exponent) with no numerical factor in the exponent


@lru_cache(maxsize=4096)
def primes(number: sp.Rational) -> dict[sp.Expr, int]:
    """A positive rational's small prime factors with their powers; a large cofactor stays whole."""
    found: dict[sp.Expr, int] = {}
    for whole, side in ((number.p, 1), (number.q, -1)):
        for prime, power in flint.fmpz(whole).factor(trial_limit=200):
            found[sp.Integer(int(prime))] = side * int(power)
    return found


@lru_cache(maxsize=8192)
def _roots(power: sp.Expr) -> tuple[tuple[Root, sp.Rational], ...]:
    """``x**(2*a + 1/2)`` as ``(x**a)**2 * x**(1/2)``."""
    base, exponent = (sp.E, power.args[0]) if isinstance(power, sp.exp) else power.args
    bases = primes(base) if base.is_Rational and base.p > 0 else {base: 1}
    terms = [term.as_coeff_Mul(rational=True) for term in _independent_terms(exponent)]
    return tuple(_bounded(b, rest, count * k) for b, k in bases.items() for count, rest in terms)


def _bounded(base: sp.Expr, unit: sp.Expr, count: sp.Rational) -> tuple[Root, sp.Rational]:
    """A high power is a generator of its own: factoring is a call into C, which nothing can interrupt."""
    too_long = base.is_Add and unit is ONE and abs(count.p) > MAX_EXPANDED_POWER * count.q
    if too_long or max(abs(count.p), count.q) > MAX_DEGREE:
        return (base, unit * abs(count)), sp.sign(count)
    return (base, unit), count


def _independent_terms(exponent: sp.Expr) -> tuple[sp.Expr, ...]:
    """The terms after long division, so that ``a/(a - 1)`` and ``1/(a - 1)`` are seen to differ by 1."""
    terms = sp.Add.make_args(expand(exponent))
    if not any(f.is_Pow and f.base.is_Add and f.exp.is_negative for f in sp.Mul.make_args(terms[0])):
        return terms
    # A remainder depends on the order of the generators, so fix that by name.
    field = Field([*sorted(symbols_in(exponent), key=lambda s: s.name), exponent])
    value = field.fraction(exponent)
    quotient, remainder = divmod(value.num, value.den)
    return sp.Add.make_args(field.polynomial(quotient) + field.termwise(Fraction(remainder, value.den)))


def _is_compound(base: sp.Expr) -> bool:
    return bool(base.is_Add or base.is_Mul or base.is_Rational or _is_power(base))


def _is_power(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow) or isinstance(expr, sp.exp)


def _square(expr: sp.Expr) -> sp.Expr | None:
    """The square of a function, where it has a simpler spelling."""
    if isinstance(expr, sp.Abs):
        return expr.args[0] ** 2
    return 1 - sp.cos(expr.args[0]) ** 2 if isinstance(expr, sp.sin) else None


class Field:
    """The rational functions of the symbols, functions and powers that some expressions hold.

    Powers of one base share generators, so ``exp(2*a)`` is the square of ``exp(a)``. Roots of sums are
    reduced by their defining equation.
    """

    def __init__(self, exprs: Iterable[sp.Expr]) -> None:
        self._orders: dict[Root, int] = {}
        self._seen: set[sp.Expr] = set()
        for expr in exprs:
            self._scan(expr)
        self._index = {root: i for i, root in enumerate(self._orders)}
        self.roots = [(base, unit if q == 1 else unit / q) for (base, unit), q in self._orders.items()]
        self.generators = [raise_to(*root) for root in self.roots]
        self._context = context(len(self.roots))
        self._known: dict[sp.Expr, Fraction] = {}
        self.relations = {  # generator ** order == expression
            self._index[base, unit]: (q, base) if _is_compound(base) else (2 * q, _square(base))
            for (base, unit), q in self._orders.items()
            if unit is ONE and (q > 1 if _is_compound(base) else _square(base) is not None)
        }

    def _scan(self, expr: sp.Expr) -> None:
        if expr.is_Rational or expr in self._seen:
            return
        self._seen.add(expr)
        if expr.is_Add or expr.is_Mul:
            for arg in expr.args:
                self._scan(arg)
        elif _is_power(expr):
            for root, count in _roots(expr):
                self._scan_root(root, count)
        else:
            self._orders.setdefault((expr, ONE), 1)
            if (square := _square(expr)) is not None:
                self._scan(square)

    def _scan_root(self, root: Root, count: sp.Rational) -> None:
        base, unit = root
        if unit is ONE:
            self._scan(base)
            if count.q == 1:
                return
        self._orders[root] = math.lcm(self._orders.get(root, 1), count.q)

    def constant(self, p: int, q: int = 1) -> Fraction:
        return Fraction(self._context.constant(flint.fmpq(p, q)))

    def generator(self, index: int) -> Fraction:
        return Fraction(self._context.gen(index))

    def _raised(self, root: Root, count: sp.Rational) -> Fraction:
        base, unit = root
        if unit is ONE and _is_compound(base):
            whole = self._convert(base) ** (count.p // count.q)
            if count.q == 1:
                return whole
            steps = count.p % count.q * self._orders[root] // count.q
            return whole * self.generator(self._index[root]) ** steps
        return self.generator(self._index[root]) ** (count.p * self._orders[root] // count.q)

    def _convert(self, expr: sp.Expr) -> Fraction:
        if (found := self._known.get(expr)) is not None:
            return found
        if expr.is_Rational:
            found = self.constant(expr.p, expr.q)
        elif expr.is_Add:
            found = reduce(add, map(self._convert, expr.args))
        elif expr.is_Mul:
            found = reduce(mul, map(self._convert, expr.args))
        elif _is_power(expr):
            found = reduce(mul, (self._raised(*part) for part in _roots(expr)), self.constant(1))
        else:
            found = self._raised((expr, ONE), ONE)
        self._known[expr] = found
        return found

    def fraction(self, expr: sp.Expr) -> Fraction:
        return self.reduced(self._convert(expr))

    def reduced(self, value: Fraction) -> Fraction:
        """The same function with each root's powers brought below its order."""
        for index, (order, power) in reversed(self.relations.items()):
            if max(value.num.degrees()[index], value.den.degrees()[index]) >= order:
                top, bottom = (self._lowered(p, index, order, power) for p in (value.num, value.den))
                value = top / bottom
        return value

    def _lowered(self, poly: Polynomial, index: int, order: int, power: sp.Expr) -> Fraction:
        root, whole = self.generator(index), self._convert(power)
        parts = by_degree(poly, index).items()
        return sum((Fraction(c) * root ** (k % order) * whole ** (k // order) for k, c in parts), root * 0)

    def polynomial(self, poly: Polynomial) -> sp.Expr:
        return sp.Add(*[self.monomial(powers, c) for powers, c in poly.terms()])

    def termwise(self, value: Fraction) -> sp.Expr:
        """The function as a sum of terms, each over the factored denominator."""
        if value.den.is_one():
            return self.polynomial(value.num)
        below = self.expression(Fraction(value.den) ** -1)
        return sp.Add(*[self.monomial(powers, c) * below for powers, c in value.num.terms()])

    def monomial(self, powers: Iterable[int], coefficient: flint.fmpq) -> sp.Expr:
        factors = [
            self.generators[i] if k == 1 else self.generators[i] ** int(k) for i, k in enumerate(powers) if k
        ]
        return sp.Mul(rational(coefficient), *factors)

    def factors(self, value: Fraction) -> tuple[sp.Rational, list[tuple[Polynomial, int]]]:
        """A number, and the irreducible factors with their powers."""
        (top, above), (bottom, below) = value.num.factor(), value.den.factor()
        return rational(top / bottom), [(f, int(k)) for f, k in above] + [(f, -int(k)) for f, k in below]

    def expression(self, value: Fraction) -> sp.Expr:
        """The function as a product of irreducible factors."""
        number, factors = self.factors(value)
        parts = []
        for poly, power in factors:
            part = self.polynomial(poly)
            if part.is_Add and reads_backwards(part):
                part, number = -part, number * (-1) ** abs(power)
            parts.append(part**power)
        return sp.Mul(number, *parts)


def rational(number: flint.fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))


@lru_cache(maxsize=8192)
def expand(expr: sp.Expr) -> sp.Expr:
    """A sum of terms over one factored denominator, with common factors cancelled."""
    if expr.is_Atom:
        return expr
    field = Field([expr])
    return field.termwise(field.fraction(expr))
