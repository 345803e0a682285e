"""The shortest way found to write a rational function: factored, collected, and with logs joined."""

from functools import lru_cache
from itertools import starmap
from operator import sub

import sympy as sp

from .calculus import in_order, order_derivative
from .domain import Domain
from .field import Field, rational
from .fractions import Fraction, Polynomial, by_monomial
from .joining import joined, with_joined_powers
from .splitting import Splitter
from .trees import BINDERS, mapped, reads_backwards, size, symbols_in


def arranged(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The same expression, canonical on entry, as a reader would want it."""
    return expr if expr.is_Atom else _Layout(expr, domain).result


def merged(number: sp.Expr, factors: list[sp.Expr], domain: Domain) -> sp.Expr:
    """A product with its powers joined."""
    return with_joined_powers(number, factors, lambda exponent: arranged(exponent, domain), domain)


class _Layout:
    def __init__(self, expr: sp.Expr, domain: Domain) -> None:
        self.domain, self.field = domain, Field([expr])
        generators = self.field.generators
        self.splitter = Splitter(self.field)
        self.marks = self.splitter.marks
        self.shown = [_dressed(g, domain) for g in generators]
        self.exponentials = {i for i, (_, e) in enumerate(self.field.roots) if not e.is_Rational}
        self._written: dict[str, sp.Expr] = {}
        self.result = self.whole(self.field.fraction(expr))

    def whole(self, value: Fraction) -> sp.Expr:
        """A sum over the logs and like functions with their coefficients, unless another form is shorter."""
        if not value:
            return sp.S.Zero
        marks = self.marks(value.num, value.den)
        collected = self.collected(value, marks)
        if collected is None:
            return self.shortest(value)
        linear = all(sum(powers[i] for i in marks) < 2 for powers in value.num.monoms())
        if linear and sum(isinstance(self.field.generators[i], sp.log) for i in marks) > 1:
            return collected
        quotient, remainder = divmod(value.num, value.den)
        if not linear and len(value.den) == 1 and self.marks(quotient) and not remainder.is_zero():
            return self.whole(Fraction(quotient)) + self.whole(Fraction(remainder, value.den))
        return min(self.product(value), collected, self.shortest(value), key=length)

    def collected(self, value: Fraction, marks: list[int]) -> sp.Expr | None:
        parts = by_monomial(value.num, marks)
        if len(parts) == 1:
            return None
        return joined([self.split_off(Fraction(part, value.den), marks) for part in parts], self.domain)

    def split_off(self, part: Fraction, marks: list[int]) -> tuple[sp.Expr, sp.Expr]:
        powers = [k if i in marks else 0 for i, k in enumerate(part.num.monoms()[0])]
        mark = part.num.context().from_dict({tuple(powers): 1})
        coefficient = self.shortest(Fraction(part.num / mark, part.den), scaled=any(powers))
        return coefficient, self.monomial(powers, 1)

    def shortest(self, value: Fraction, scaled: bool = False) -> sp.Expr:
        """``scaled`` says that a factor will follow, so that ``(a - b)/2`` need not become two terms."""
        parts = self.splitter.summands(value)
        whole = sp.Add(*map(self.product, parts))
        if not (scaled and whole.is_Add):
            return whole
        number, rest = whole.primitive() if len(parts) == 1 else (sp.S.One, whole)
        if self.domain.sign(rest) == -1 or all(term.as_coeff_Mul()[0] < 0 for term in rest.args):
            number, rest = -number, -rest
        return rest if number == 1 else sp.Mul(number, rest, evaluate=False)

    def product(self, value: Fraction) -> sp.Expr:
        number, factors = self.field.factors(value)
        outside = [
            sum(k * int(f.degrees()[i]) for f, k in factors if len(f) == 1) for i in range(len(self.shown))
        ]
        number, sums = self.oriented(
            number, [pair for pair in factors if len(pair[0]) > 1], len(factors) == 1
        )
        parts = []
        for poly, power in sums:
            if unit := self.divisor(poly, power, outside):
                outside = [k + power * u for k, u in zip(outside, unit, strict=True)]
                terms = [self.monomial(list(map(sub, powers, unit)), c) for powers, c in poly.terms()]
                parts.append(sp.Add(*terms) ** power)
            else:
                parts.append(self.irreducible(poly) ** power)
        parts += [self.shown[i] ** k for i, k in enumerate(outside) if k]
        return merged(number, parts, self.domain)

    def oriented(
        self, number: sp.Expr, sums: list[tuple[Polynomial, int]], alone: bool
    ) -> tuple[sp.Expr, list]:
        """Each sum the positive way round. One of either sign takes the minus, if that leaves it readable."""
        found: list[tuple[Polynomial, int]] = []
        free = []
        for poly, power in sums:
            total = self.field.polynomial(poly)
            sign = self.domain.sign(total)
            if sign == -1 or (sign is None and reads_backwards(total)):
                poly, number = -poly, number * (-1) ** abs(power)
            balanced = 2 * sum(c < 0 for c in poly.coeffs()) == len(poly)
            if sign is None and power == 1 and (alone or balanced or not self.marks(poly)):
                free.append(len(found))
            found.append((poly, power))
        if number < 0 and free:
            number, found[free[0]] = -number, (-found[free[0]][0], 1)
        return number, found

    def divisor(self, poly: Polynomial, power: int, outside: list[int]) -> list[int] | None:
        """Powers to take out of a short sum, so that ``exp(a)/(exp(a) - exp(b))`` has one exponential."""
        if len(poly) > 3 or not self.exponentials:
            return None
        units = [
            [int(k) * (i in self.exponentials) for i, k in enumerate(powers)] for powers in poly.monoms()
        ]

        def count(unit: list[int]) -> int:
            rows = [[k + power * u for k, u in zip(outside, unit, strict=True)]]
            rows += [[k - u for k, u in zip(row, unit, strict=True)] for row in units]
            return sum(any(row[i] for i in self.exponentials) for row in rows)

        best = min(units, key=count)
        return best if count(best) < count([0] * len(outside)) else None

    def irreducible(self, poly: Polynomial) -> sp.Expr:
        if (key := str(poly)) not in self._written:
            summands = self.splitter.summands(Fraction(poly)) if len(poly) > 3 else []
            terms = map(self.product, summands) if len(summands) > 1 else starmap(self.monomial, poly.terms())
            forms = (self.collected(Fraction(poly), self.marks(poly)), sp.Add(*terms))
            self._written[key] = min((form for form in forms if form is not None), key=length)
        return self._written[key]

    def monomial(self, powers: list[int], coefficient: object) -> sp.Expr:
        number = sp.S.One if coefficient == 1 else rational(coefficient)
        return merged(number, [self.shown[i] ** int(k) for i, k in enumerate(powers) if k], self.domain)


@lru_cache(maxsize=1 << 12)
def _dressed(generator: sp.Expr, domain: Domain) -> sp.Expr:
    """A generator with its arguments arranged."""
    if isinstance(generator, sp.Derivative | sp.Subs) and (parts := order_derivative(generator)):
        return in_order(_dressed(parts[0], domain), *parts[1:])
    if not generator.args or isinstance(generator, (*BINDERS, sp.Piecewise)) or not symbols_in(generator):
        return generator
    if isinstance(generator, sp.hyper):
        above, below = ([arranged(a, domain) for a in row] for row in (generator.ap, generator.bq))
        return sp.hyper(above, below, arranged(generator.argument, domain))
    return mapped(lambda arg: arg if size(arg) < 4 else arranged(arg, domain), generator)


def length(expr: sp.Expr) -> int:
    """The number of atoms and calls: a quotient or a minus sign costs the reader nothing more."""
    if not expr.args:
        return int(expr != -1)
    return int(not (expr.is_Add or expr.is_Mul or expr.is_Pow)) + sum(map(length, expr.args))
