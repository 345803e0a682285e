"""Proofs of the sign of an expression on a domain. An answer is the set of signs not ruled out."""

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import TYPE_CHECKING

import sympy as sp

from .field import Field
from .fractions import Fraction, Polynomial, by_degree, used
from .ranges import INFINITE, Range
from .trees import symbols_in

if TYPE_CHECKING:
    from .domain import Domain

Signs = frozenset[int]
POSITIVE, NEGATIVE, ZERO = frozenset({1}), frozenset({-1}), frozenset({0})
NONNEGATIVE, ANY = frozenset({0, 1}), frozenset({-1, 0, 1})
MAX_TERMS = 400
MAX_WORK = 10_000  # terms written in one proof: the cases double with each symbol

_ODD = (sp.erf, sp.erfi, sp.erfinv, sp.atan, sp.asin, sp.sinh, sp.tanh, sp.asinh, sp.atanh, sp.sign)
_ALWAYS_POSITIVE = (sp.exp, sp.cosh, sp.sech, sp.erfc)
_BOUNDS = {
    **dict.fromkeys((sp.erf, sp.tanh), (-1, 1, False)),
    **dict.fromkeys((sp.sin, sp.cos, sp.sign), (-1, 1, True)),
    sp.erfc: (0, 2, False),
    sp.atan: (-sp.pi / 2, sp.pi / 2, False),
    sp.cosh: (1, sp.oo, True),
}


def _product(parts: Iterable[Signs]) -> Signs:
    return reduce(lambda a, b: frozenset(i * j for i in a for j in b), parts, POSITIVE)


def _sum(parts: Iterable[Signs]) -> Signs:
    def add(a: Signs, b: Signs) -> Signs:
        return frozenset().union(*(ANY if i * j < 0 else {i or j} for i in a for j in b))

    return reduce(add, parts, ZERO)


def _raised(base: Signs, power: int) -> Signs:
    return frozenset(s ** abs(power) for s in base if s or power > 0) or ANY


@lru_cache(maxsize=1 << 15)
def signs(expr: sp.Expr, domain: "Domain") -> Signs:
    if expr.is_Rational:
        return frozenset({(expr.p > 0) - (expr.p < 0)})
    if not symbols_in(expr):
        return POSITIVE if expr.is_extended_positive else NEGATIVE if expr.is_extended_negative else ANY
    if expr in domain.facts:
        return POSITIVE
    if expr.is_Symbol:
        return _of_symbol(expr, domain)
    if expr.is_Mul:
        return _product(signs(arg, domain) for arg in expr.args)
    if expr.is_Pow:
        base = signs(expr.base, domain)
        return _raised(base, int(expr.exp)) if expr.exp.is_Integer else base if -1 not in base else ANY
    if expr.is_Add:
        found = _sum(signs(arg, domain) for arg in expr.args)
        return found if len(found) == 1 or _are_squares(expr, domain) else found & _of_sum(expr, domain)
    return _of_function(expr, domain)


def _are_squares(total: sp.Expr, domain: "Domain") -> bool:
    """Whether it is a sum of even powers of unrestricted symbols, of which no more can be proved."""
    powers = [term.as_base_exp() for term in total.args]
    return not domain.facts and all(b.is_Symbol and e.is_even and signs(b, domain) == ANY for b, e in powers)


def _of_symbol(symbol: sp.Symbol, domain: "Domain") -> Signs:
    if symbol not in domain:
        return POSITIVE if symbol.is_positive else NONNEGATIVE if symbol.is_nonnegative else ANY
    span = domain[symbol]
    lo, hi = (signs(end, domain.up_to(end)) for end in (span.lo, span.hi))
    step = NONNEGATIVE if span.integer else POSITIVE
    found = _sum([lo, step]) & _sum([hi, _product([step, NEGATIVE])])
    return found & NEGATIVE if -symbol in domain.facts else found


def _of_function(expr: sp.Expr, domain: "Domain") -> Signs:
    head, args = expr.func, expr.args
    if head in _ALWAYS_POSITIVE:
        return POSITIVE
    if head in _ODD:
        return signs(args[0], domain)
    if head is sp.Abs:
        return _raised(signs(args[0], domain), 2)
    if head is sp.log:
        return signs(args[0] - 1, domain)
    if head in (sp.Min, sp.Max):
        pick = min if head is sp.Min else max
        return reduce(
            lambda a, b: frozenset(pick(i, j) for i in a for j in b), (signs(a, domain) for a in args)
        )
    if head is sp.Piecewise:
        return frozenset().union(*(signs(value, domain) for value, _ in args))
    if head in (sp.Integral, sp.Sum) and all(len(limit) == 3 for limit in expr.limits):
        inner = domain | {x: Range(lo, hi, head is sp.Sum) for x, lo, hi in expr.limits}
        ordered = all(lo == -sp.oo or hi == sp.oo or inner.is_positive(hi - lo) for _, lo, hi in expr.limits)
        return signs(expr.function, inner) if ordered else ANY
    if head is sp.polygamma and args[0].is_Integer and args[0] > 0 and domain.is_positive(args[1]):
        return POSITIVE if args[0] % 2 else NEGATIVE
    needs = _positive_if(expr)
    return POSITIVE if needs is not None and all(map(domain.is_positive, needs)) else ANY


def _positive_if(expr: sp.Expr) -> list[sp.Expr] | None:
    """Quantities whose being positive makes a special function positive."""
    match expr.func, expr.args:
        case ((sp.gamma | sp.beta | sp.lowergamma | sp.rf | sp.LambertW), args):
            return list(args)
        case sp.factorial, (n,):
            return [n + 1]
        case sp.binomial, (n, k):
            return [n + 1, k + 1, n - k + 1]
        case ((sp.besselk | sp.uppergamma | sp.expint), (_, z)):
            return [z]
        case sp.besseli, (order, z):
            return [order + 1, z]
        case sp.zeta, (s, *shift):
            return [s - 1, *shift]
        case sp.polylog, (_, z):
            return [z, 1 - z]
        case sp.sin, (angle,):
            return [angle, sp.pi - angle]
        case sp.cos, (angle,):
            return [sp.pi / 2 + angle, sp.pi / 2 - angle]
        case sp.tan, (angle,):
            return [angle, sp.pi / 2 - angle]
        case sp.hyper, (above, below, z):
            return [*above, *below, z, *([1 - z] if len(above) > len(below) else [])]
    return None


def _of_sum(expr: sp.Expr, domain: "Domain") -> Signs:
    prover = _Prover(expr, domain)
    value = prover.field.fraction(expr)
    if not value:
        return ZERO
    if len(value.num) + len(value.den) > MAX_TERMS:
        return ANY
    number, factors = prover.field.factors(value)
    return _product([signs(number, domain), *(_raised(prover.irreducible(f), k) for f, k in factors)])


def _bounds(generator: sp.Expr, domain: "Domain") -> tuple[sp.Expr, sp.Expr, bool]:
    """The ends between which a generator lies, and whether it may reach them."""
    if generator in domain:
        return domain[generator].lo, domain[generator].hi, domain[generator].integer
    if not symbols_in(generator) and generator.is_extended_real and generator.is_finite:
        return _around(generator)
    domain = domain.up_to(generator)
    known = signs(generator, domain)
    lo, hi, closed = _BOUNDS.get(generator.func, (-sp.oo, sp.oo, False))
    base, exponent = generator.as_base_exp()
    if exponent != 1 and known == POSITIVE:
        known = _product([signs(base - 1, domain), signs(exponent, domain)])
        lo, hi = (1, sp.oo) if -1 not in known else (0, 1) if known == NEGATIVE else (0, sp.oo)
        closed = known == NONNEGATIVE
    elif -1 not in known or 1 not in known:
        lo, hi = (max(lo, 0), hi) if -1 not in known else (lo, min(hi, 0))
        closed = closed or 0 in known
    return sp.S(lo), sp.S(hi), closed


@lru_cache(maxsize=1024)
def _around(constant: sp.Expr) -> tuple[sp.Expr, sp.Expr, bool]:
    """SymPy gives 0 or noise for a value that cancels, and seldom says so. Two precisions must agree."""
    value, finer = (sp.Rational(str(constant.evalf(digits))) for digits in (20, 40))
    margin = abs(value) / 10**15
    if abs(value - finer) < margin / 10:
        return value - margin, value + margin, True
    return -sp.oo, sp.oo, False


class _Prover:
    """Maps each generator's range onto the positive numbers, then reads the coefficients' signs."""

    def __init__(self, expr: sp.Expr, domain: "Domain") -> None:
        self.domain, self.work = domain, 0
        exprs = [expr, *domain.facts]
        while True:  # the ends of a range bring generators of their own
            self.field = Field(exprs)
            self.bounds = [_bounds(g, domain) for g in self.field.generators]
            ends = [e for b in self.bounds for e in b[:2] if not e.is_Number and e not in exprs]
            if not ends:
                break
            exprs += ends
        place = {symbol: i for i, symbol in enumerate(domain)}
        self.rank = [
            (max((place.get(s, -1) for s in symbols_in(g)), default=-2), not g.is_Symbol, bool(g.args))
            for g in self.field.generators
        ]

    def irreducible(self, poly: Polynomial) -> Signs:
        found = self._mapped(poly, frozenset())
        for route in (self._by_facts, self._by_logs, self._by_squares):
            if found == ANY:
                found = route(poly)
        return found

    def _mapped(self, poly: Polynomial, done: frozenset[int]) -> Signs:
        waiting = [i for i in used(poly) if i not in done]
        if not waiting:
            return _sum(POSITIVE if c > 0 else NEGATIVE for c in poly.coeffs())
        index = max(waiting, key=self.rank.__getitem__)
        found: Signs = frozenset()
        for value in self._places(index):
            self.work += len(poly) * (len(value.num) + len(value.den) - 1) ** min(
                int(poly.degrees()[index]), 2
            )
            if len(poly) > MAX_TERMS or self.work > MAX_WORK:
                return ANY
            moved = Fraction(poly).at(index, value)
            found |= _product(self._mapped(part, done | {index}) for part in (moved.num, moved.den))
            if found >= {-1, 1}:
                return self._by_discriminant(poly, index, done)
        return found

    def _places(self, index: int) -> list[Fraction]:
        """Values that cover the generator's range while the generator itself runs over (0, oo)."""
        (lo, hi, closed), t = self.bounds[index], self.field.generator(index)
        ends = [self.field.fraction(end) for end in (lo, hi) if end not in INFINITE]
        if not ends:
            return [t, -t, t * 0]
        inside = (
            (ends[0] + ends[1] * t) / (t + 1) if len(ends) == 2 else ends[0] + t * (1 if hi == sp.oo else -1)
        )
        return [inside, *ends] if closed else [inside]

    def _by_discriminant(self, poly: Polynomial, index: int, done: frozenset[int]) -> Signs:
        c = by_degree(poly, index)
        if max(c) != 2 or 0 not in c:
            return ANY
        gap = Fraction(4 * c[2] * c[0] - c.get(1, 0) ** 2)
        gap = gap if done else self.field.reduced(gap)
        return self._mapped(c[2], done) if self._mapped(gap.num * gap.den, done) == POSITIVE else ANY

    def _by_facts(self, poly: Polynomial) -> Signs:
        for fact in map(self.field.fraction, self.domain.facts):
            for side in (1, -1):
                rest = Fraction(poly) * side - fact
                if rest.den.is_one() and -1 not in self._mapped(rest.num, frozenset()):
                    return frozenset({side})
        return ANY

    def _by_logs(self, poly: Polynomial) -> Signs:
        """Compare two products of powers through their logs, and a sum of logs through its product."""
        generators = self.field.generators
        terms = [([i for i, k in enumerate(p) if k], p, c) for p, c in poly.terms()]
        if all(len(at) == 1 == p[at[0]] and isinstance(generators[at[0]], sp.log) for at, p, _ in terms):
            if any(c.q != 1 or abs(c) > 8 for *_, c in terms):
                return ANY
            ratio = sp.Mul(*[generators[at[0]].args[0] ** int(c.p) for at, _, c in terms])
            return signs(ratio - 1, self.domain)
        roots = [self.field.roots[i] for i in used(poly)]
        if len(terms) != 2 or terms[0][2] != -terms[1][2] or all(e.is_Rational for _, e in roots):
            return ANY
        if not all(self.domain.is_positive(base) for base, _ in roots):
            return ANY
        (_, first, lead), (_, second, _) = terms
        logs = [
            int(a - b) * e * sp.log(base)
            for a, b, (base, e) in zip(first, second, self.field.roots, strict=True)
            if a != b
        ]
        return signs(sp.Add(*logs) * (1 if lead > 0 else -1), self.domain)

    def _by_squares(self, poly: Polynomial) -> Signs:
        """``a + b*sqrt(c)`` has the sign of whichever term has the larger square."""
        for index, (order, square) in self.field.relations.items():
            c = by_degree(poly, index)
            if order == 2 and set(c) == {0, 1} and self.domain.is_nonnegative(self.field.generators[index]):
                a, b = self.field.polynomial(c[0]), self.field.polynomial(c[1])
                gap = signs(b**2 * square - a**2, self.domain)
                if gap in (POSITIVE, NEGATIVE):
                    return signs(b if gap == POSITIVE else a, self.domain)
        return ANY
