"""The shortest way found to write a rational function: factored, collected, and with logs joined."""

from collections import defaultdict
from functools import lru_cache
from itertools import combinations

import sympy as sp

from .calculus import in_order, order_derivative
from .domain import Domain
from .field import Field, expand, rational, reads_backwards
from .fractions import Fraction, Polynomial, by_degree, by_monomial, unconnected, used
from .rational import factor
from .trees import BINDERS, build, mapped, size, symbols_in

MAX_SEARCHED_TERMS = 400
_COLLECTED = (
    sp.log,
    sp.loggamma,
    sp.polygamma,
    sp.expint,
    sp.polylog,
    sp.hyper,
    sp.Si,
    sp.Ci,
    type(sp.EulerGamma),
    *BINDERS,
)


def arranged(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The same expression, canonical on entry, as a reader would want it."""
    return expr if expr.is_Atom else _Layout(expr, domain).result


class _Layout:
    def __init__(self, expr: sp.Expr, domain: Domain) -> None:
        self.domain, self.field = domain, Field([expr])
        generators = self.field.generators
        self.special = [
            i for i, (g, (_, e)) in enumerate(zip(generators, self.field.roots, strict=True))
            if (g.args and not (g.is_Pow and e.is_Rational)) or g is sp.EulerGamma
        ]  # fmt: skip
        self.weights = [min(size(g), 8) for g in generators]
        self.shown = [_dressed(g, domain) for g in generators]
        self.exponentials = {i for i, (_, e) in enumerate(self.field.roots) if not e.is_Rational}
        self._written: dict[str, sp.Expr] = {}
        self.result = self.whole(self.field.fraction(expr))

    def whole(self, value: Fraction) -> sp.Expr:
        """A sum over the logs and like functions, each with its coefficient, unless another form is shorter."""
        if not value:
            return sp.S.Zero
        marks = self.marks(value.num, value.den)
        collected = self.collected(value, marks)
        if collected is None:
            return self.shortest(value)
        linear = all(sum(powers[i] for i in marks) < 2 for powers in value.num.monoms())
        if linear and sum(isinstance(self.field.generators[i], sp.log) for i in marks) > 1:
            return collected
        return min(self.product(value), collected, self.shortest(value), key=length)

    def marks(self, num: Polynomial, den: Polynomial | None = None) -> list[int]:
        below = used(den) if den is not None else []
        return [i for i in used(num) if i not in below and isinstance(self.field.generators[i], _COLLECTED)]

    def collected(self, value: Fraction, marks: list[int]) -> sp.Expr | None:
        parts = [Fraction(part, value.den) for part in by_monomial(value.num, marks)]
        return (
            _join_logs([self.split_off(part, marks) for part in parts], self.domain)
            if len(parts) > 1
            else None
        )

    def split_off(self, part: Fraction, marks: list[int]) -> tuple[sp.Expr, sp.Expr]:
        powers = [k if i in marks else 0 for i, k in enumerate(part.num.monoms()[0])]
        mark = part.num.context().from_dict({tuple(powers): 1})
        return self.shortest(Fraction(part.num / mark, part.den), scaled=any(powers)), self.monomial(
            powers, 1
        )

    def cost(self, value: Fraction) -> int:
        """About how many nodes the factored form has."""
        number, factors = self.field.factors(value)
        total = int(abs(number) != 1)
        for poly, power in factors:
            total += power != 1
            for powers, c in poly.terms():
                total += (abs(c) != 1 or not any(powers)) + 1 * (len(poly) > 1)
                total += sum(self.weights[i] + (k > 1) for i, k in enumerate(powers) if k)
        return total

    def plan(self, value: Fraction) -> tuple[int, list[Fraction]]:
        """Summands for the value: split by the generator that pays most, and so on within each part."""
        plain = self.cost(value)
        if not 1 < len(value.num) <= MAX_SEARCHED_TERMS:
            return plain, [value]
        choices = [[i] for i in used(value.num)] + [self.special] * bool(self.special)
        splits = [[Fraction(p, value.den) for p in by_monomial(value.num, c)] for c in choices]
        splits.append([Fraction(p, value.den) for p in unconnected(value.num)])
        splits = [parts for parts in splits if len(parts) > 1] + self.divided(value) + self.squared(value)
        if not splits:
            return plain, [value]
        plans = [self.plan(part) for part in min(splits, key=lambda parts: sum(map(self.cost, parts)))]
        total = sum(cost + 1 for cost, _ in plans)
        return (total, [p for _, parts in plans for p in parts]) if total < plain else (plain, [value])

    def squared(self, value: Fraction) -> list[list[Fraction]]:
        """A completed square and the rest, for each function that appears to the second power."""
        found = []
        for index in self.marks(value.num, value.den):
            c = by_degree(value.num, index)
            if max(c) == 2 and 1 in c and len(c[2]) == 1:
                square = Fraction(value.num.derivative(index) ** 2, 4 * c[2] * value.den)
                if (rest := value - square) and max(len(rest.num) + 1, len(square.num)) < len(value.num):
                    found.append([square, rest])
        return found

    def divided(self, value: Fraction) -> list[list[Fraction]]:
        """A polynomial part and a proper fraction, where the denominator is a sum."""
        quotient, remainder = divmod(value.num, value.den)
        if len(value.den) == 1 or quotient.is_zero() or len(remainder) >= len(value.num):
            return []
        return [[Fraction(quotient), Fraction(remainder, value.den)]]

    def shortest(self, value: Fraction, scaled: bool = False) -> sp.Expr:
        """``scaled`` says that another factor will follow, so that ``(a - b)/2`` need not become two terms."""
        parts = self.plan(value)[1]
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
        parts = []
        for poly, power in (pair for pair in factors if len(pair[0]) > 1):
            if self.is_negative(self.field.polynomial(poly)):
                poly, number = -poly, number * (-1) ** abs(power)
            if unit := self.divisor(poly, power, outside):
                outside = [k + power * u for k, u in zip(outside, unit, strict=True)]
                lowered = (
                    ([k - u for k, u in zip(powers, unit, strict=True)], c) for powers, c in poly.terms()
                )
                parts.append((sp.Add(*[self.monomial(*term) for term in lowered]), power))
            else:
                parts.append((self.irreducible(poly), power))
        for i, (part, power) in enumerate(parts):  # a sum of either sign can take the minus
            if (
                number < 0
                and power == 1
                and part.is_Add
                and not self.marks(value.num)
                and self.domain.sign(part) is None
            ):
                parts[i], number = (-part, 1), -number
        parts += [(self.shown[i], k) for i, k in enumerate(outside) if k]
        return merged(number, [part**power for part, power in parts], self.domain)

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

    def is_negative(self, total: sp.Expr) -> bool:
        sign = self.domain.sign(total)
        return sign == -1 or (sign is None and reads_backwards(total))

    def irreducible(self, poly: Polynomial) -> sp.Expr:
        if (key := str(poly)) not in self._written:
            summands = self.plan(Fraction(poly))[1] if len(poly) > 3 else []
            parts = (
                map(self.product, summands)
                if len(summands) > 1
                else (self.monomial(*term) for term in poly.terms())
            )
            forms = (self.collected(Fraction(poly), self.marks(poly)), sp.Add(*parts))
            self._written[key] = min((form for form in forms if form is not None), key=length)
        return self._written[key]

    def monomial(self, powers: list[int], coefficient: object) -> sp.Expr:
        number = sp.S.One if coefficient == 1 else rational(coefficient)
        return merged(number, [self.shown[i] ** int(k) for i, k in enumerate(powers) if k], self.domain)


def _rejoined(whole: sp.Expr) -> sp.Expr:
    """Write ``1 - r**2``, not ``(1 - r)*(1 + r)``."""
    pairs = [part.as_base_exp() for part in sp.Mul.make_args(whole)]
    binomials = [(base, power) for base, power in pairs if base.is_Add and len(base.args) == 2]
    for (a, power), (b, other) in combinations(binomials, 2):
        if power == other and symbols_in(a) == symbols_in(b) and len((joined := expand(a * b)).args) == 2:
            return _rejoined(sp.Mul(joined**power, *[c**k for c, k in pairs if c not in (a, b)]))
    return whole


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


def merged(number: sp.Expr, factors: list[sp.Expr], domain: Domain) -> sp.Expr:
    """A product with one exponential, and one power for the bases that share a symbolic exponent."""
    flat = [f for part in factors for f in sp.Mul.make_args(part)]
    exponents: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
    for part in flat:
        base, exponent = (part.base, part.exp) if part.is_Pow else part.as_base_exp()
        exponents[base].append(exponent)
    roots = sum(e.is_Rational and e.q == 2 for row in exponents.values() for e in row)
    if (
        all(e.is_Rational for row in exponents.values() for e in row)
        and len(exponents.get(sp.E, ())) < 2 > roots
    ):
        return _rejoined(sp.Mul(number, *_absorbed(flat)))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.One)
    plain = []
    for base, row in exponents.items():
        total = sp.Add(*row) if len(row) == 1 else arranged(sp.Add(*row), domain)
        is_root = total in (sp.S.Half, -sp.S.Half) and symbols_in(base)
        if (total.is_Rational and not is_root) or base is sp.E or not domain.is_nonnegative(base):
            plain.append(base**total)
        elif (opposite := next((e for e in groups if expand(e + total) == 0), None)) is not None:
            groups[opposite] /= base
        else:
            groups[total] *= base
    plain += [(1 / b) ** -e if _has_divisor(b) and reads_backwards(e) else _rejoined(b) ** e for e, b in groups.items()]
    return _rejoined(sp.Mul(number, *_absorbed(plain)))


def _has_divisor(base: sp.Expr) -> bool:
    return any(part.is_Pow and part.exp.is_negative for part in sp.Mul.make_args(base))


def length(expr: sp.Expr) -> int:
    """The number of atoms and calls: a quotient or a minus sign costs the reader nothing more."""
    if not expr.args:
        return int(expr != -1)
    return int(not (expr.is_Add or expr.is_Mul or expr.is_Pow)) + sum(map(length, expr.args))


def _absorbed(factors: list[sp.Expr]) -> list[sp.Expr]:
    """``z*gamma(z)`` as ``gamma(z + 1)``, where all of ``z`` is there to take."""
    for i, part in enumerate(factors):
        call, power = part.as_base_exp()
        if isinstance(call, sp.gamma) and power in (1, -1) and symbols_in(call):
            number, rest = call.args[0].as_coeff_Mul()
            needed = [f**power for f in sp.Mul.make_args(rest)]
            if all(f in factors for f in needed):
                others = [f for k, f in enumerate(factors) if k != i and f not in needed]
                return _absorbed([*others, number**-power, build(sp.gamma, call.args[0] + 1) ** power])
    return factors


def _join_logs(terms: list[tuple[sp.Expr, sp.Expr]], domain: Domain) -> sp.Expr:
    """The sum of coefficient times mark, with the logs whose coefficients are in proportion made one."""
    groups: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = defaultdict(list)
    others = []
    for coefficient, mark in terms:
        if not isinstance(mark, sp.log | sp.polygamma) and mark is not sp.EulerGamma:
            others.append(coefficient * mark if mark != 1 else coefficient)
            continue
        same = (
            c
            for c in groups
            if isinstance(groups[c][0][1], sp.log) == isinstance(mark, sp.log) and symbols_in(c) == symbols_in(coefficient)
        )
        ratios = ((c, coefficient / c if c.is_Rational else factor(coefficient / c)) for c in same)
        unit, ratio = next(((c, r) for c, r in ratios if r.is_Rational), (None, None))
        if unit is None and coefficient in groups:
            others.append(coefficient * mark)
        else:
            groups[coefficient if unit is None else unit].append((ratio or sp.S.One, mark))
    return sp.Add(*others, *[_one_group(unit, members, domain) for unit, members in groups.items()])


def _one_group(unit: sp.Expr, members: list[tuple[sp.Expr, sp.Expr]], domain: Domain) -> sp.Expr:
    apart = sp.Add(*[sp.Mul(unit, ratio, mark) for ratio, mark in members])
    if len(members) == 1:
        return apart
    if not isinstance(members[0][1], sp.log):
        return apart if unit.is_Rational else unit * sp.Add(*[ratio * mark for ratio, mark in members])
    step = sp.gcd_list([ratio for ratio, _ in members])
    if max(abs(ratio / step) for ratio, _ in members) > 6:
        return apart
    forms = []
    for side in (step, -step):
        inside = merged(sp.S.One, [mark.args[0] ** (ratio / side) for ratio, mark in members], domain)
        scale = unit * side
        upside_down = domain.sign(scale) == -1 or (domain.sign(scale) is None and reads_backwards(scale))
        all_below = all(ratio / side < 0 for ratio, _ in members)
        forms.append(
            ((all_below, upside_down), sp.Mul(unit, side, sp.log(inside, evaluate=not symbols_in(inside))))
        )
    return min(forms, key=lambda form: form[0])[1]
