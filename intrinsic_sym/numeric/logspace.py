"""Compiling for floats: whatever may overflow or underflow is worked as a sign and a logarithm."""

import operator
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Self

import sympy as sp

from ..algebra.trees import holds, symbols_in
from . import operations as op
from .builder import ONE, ZERO, Builder
from .halves import Body
from .integrals import TOLERANCE, FloatIntegral
from .rewriting import GAMMA_RATIOS, REWRITES, as_tail, count_and_rest, leading_term, without_exponentials
from .special import GAMMA_SIGN, LOG_GAMMA, LOG_RISING, LOGARITHMS, hypergeometric
from .tape import Slot

Signed = tuple[Slot, Slot | None]  # the logarithm of the size, and the sign unless it is surely positive
_FAR = sp.S(200)  # beyond this logarithm, a series in the number or its reciprocal is its first term
_WIDE = frozenset({sp.exp, sp.hyper, sp.Integral, sp.Sum, sp.sech, sp.csch, *GAMMA_RATIOS, *LOGARITHMS})


@lru_cache(maxsize=1 << 14)
def is_wide(expr: sp.Basic) -> bool:
    """Whether ordinary arguments can take the expression beyond the range of floats."""
    if expr.is_Pow:
        return not expr.exp.is_Rational or abs(expr.exp.p) > 8 * expr.exp.q or is_wide(expr.base)
    if expr.is_Add and as_tail(expr) is not None:
        return True
    if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Abs):
        return any(map(is_wide, expr.args))
    if isinstance(expr, sp.Piecewise):
        return any(is_wide(case.expr) for case in expr.args)
    if expr.is_Rational:
        return max(abs(expr.p), expr.q).bit_length() > 500
    return type(expr) in _WIDE


class LogBuilder(Builder):
    """Compiles expressions for floats."""

    def __init__(self, symbols: Sequence[sp.Symbol], tolerance: float = TOLERANCE) -> None:
        super().__init__(symbols)
        self.sizes: dict[sp.Basic, Signed] = {}
        self.tolerance = tolerance

    def enter(self, variable: sp.Symbol) -> Self:
        inner = super().enter(variable)
        inner.tolerance = self.tolerance
        return inner

    def signed_body(self, integrands: Sequence[Signed], integer: bool) -> Body:
        return self.body([slot for size, sign in integrands for slot in (size, self.definite(sign))], integer)

    def definite(self, sign: Slot | None) -> Slot:
        return self.value(ONE) if sign is None else sign

    def compute(self, expr: sp.Basic) -> Slot:
        if isinstance(expr, sp.log) and self.prefers_logs(expr.args[0]):
            self.note(expr)
            size, sign = self.vanishing_size(expr.args[0])
            return size if sign is None else self.apply(op.REAL_LOG, size, sign)
        if self.needs_logs(expr):
            size, sign = self.size(expr)
            value = self.apply(op.EXP, size)
            return value if sign is None else self.apply(op.MULTIPLY, sign, value)
        return super().compute(expr)

    def prefers_logs(self, expr: sp.Expr) -> bool:
        return is_wide(expr) or self.moves(expr) or (expr.is_Add and expr.args[0] is ONE)

    def needs_logs(self, expr: sp.Basic) -> bool:
        """Whether the value itself is best found from its logarithm."""
        if expr.is_Mul:
            wide = sum(map(is_wide, expr.args))
            return wide > 1 or (wide == 1 and sum(map(self.moves, expr.args)) > 1)
        if expr.is_Pow:
            return is_wide(expr.base) or (not expr.exp.is_Rational and self.prefers_logs(expr.base))
        if expr.is_Add:
            return len(expr.args) == 2 and expr.args[0] in (ONE, sp.S.NegativeOne) and is_wide(expr)
        return isinstance(expr, sp.Integral | sp.Sum | sp.binomial | sp.beta | sp.RisingFactorial)

    def size(self, expr: sp.Expr) -> Signed:
        found = self.sizes.get(expr)
        if found is None:
            if expr.is_Rational and expr.p:
                found = self.rational_size(expr)
            elif self.is_outer(expr):
                size, sign = self.outer.size(expr)
                found = self.imported(size), None if sign is None else self.imported(sign)
            else:
                found = self.compute_size(expr)
            self.sizes[expr] = found
        return found

    def rational_size(self, number: sp.Rational) -> Signed:
        sign = None if number.p > 0 else self.value(sp.S.NegativeOne)
        if is_wide(number):
            return self.tape.constant(sp.log(abs(number), evaluate=False)), sign
        unit = abs(number.p) == number.q
        return self.value(ZERO) if unit else self.apply(op.LOG_SIZE, self.value(number)), sign

    def compute_size(self, expr: sp.Expr) -> Signed:
        head = type(expr)
        if line := self.line(expr):
            size = self.apply(op.LOG_LINE, *line, self.distance, self.log_distance)
            return size, self.apply(op.SIGN, self.value(expr))
        if expr.is_Mul or head in GAMMA_RATIOS:
            return self.product_size(self.grouped(expr) if expr.is_Mul else [expr])
        if expr.is_Pow:
            self.note(expr)
            steep = self.moves(expr.base) and not expr.exp.is_Integer
            return self.power_size(
                self.vanishing_size(expr.base) if steep else self.size(expr.base), expr.exp
            )
        if expr.is_Add:
            return self.sum_size(expr) if as_tail(expr) is None else self.size(as_tail(expr))
        if head is sp.log and self.moves(expr) and (total := without_exponentials(expr.args[0])) is not None:
            return self.size(total)
        if head is sp.exp:
            return self.value(expr.args[0]), None
        if head is sp.Abs:
            self.note(expr)
            return self.size(expr.args[0])[0], None
        if head is sp.Piecewise:
            sign = self.choose(expr, lambda branch: self.definite(self.size(branch)[1]))
            return self.choose(expr, lambda branch: self.size(branch)[0]), sign
        if head in LOGARITHMS or head is sp.hyper:
            log, signer = LOGARITHMS.get(head) or hypergeometric(expr)[1:]
            arguments = self.arguments(expr)
            return self.apply(log, *arguments), self.apply(signer, *arguments) if signer else None
        if head in (sp.Integral, sp.Sum):
            return self.integral_size(expr)
        if head in REWRITES:
            return self.size(REWRITES[head](*expr.args))
        return self.plain_size(self.value(expr))

    def vanishing_size(self, expr: sp.Expr) -> Signed:
        """The size of something like ``exp(y) - 1``, also where y is too small for a float."""
        if not self.moves(expr):
            return self.size(expr)
        if expr.is_Mul and not holds(expr, *GAMMA_RATIOS):
            return self.times([self.vanishing_size(factor) for factor in self.grouped(expr)])
        if (leading := leading_term(expr)) is None:
            return self.size(expr)
        small = self.vanishing_size(leading)
        return self.switched(
            self.apply(op.relation(operator.lt), small[0], self.value(-_FAR)), small, self.size(expr)
        )

    def switched(self, test: Slot, yes: Signed, no: Signed) -> Signed:
        signs = self.definite(yes[1]), self.definite(no[1])
        return self.apply(op.CHOOSE, test, yes[0], no[0]), self.apply(op.CHOOSE, test, *signs)

    def weighted(self, weight: Signed, factor: Signed) -> Signed:
        return self.apply(op.LOG_WEIGHTED, weight[0], factor[0]), self.times([weight, factor])[1]

    def add(self, expr: sp.Add) -> Slot:
        """Log gammas that grow together with the variable are paired, as in ``gamma_sizes``."""
        terms = [term.as_coeff_Mul() for term in expr.args if self.moves(term)]
        logs = [(factor, log) for factor, log in terms if isinstance(log, sp.loggamma)]
        for (a, top), (b, bottom) in combinations(logs, 2):
            if a == -b and not self.moves(top.args[0] - bottom.args[0]):
                pair = self.apply(op.MULTIPLY, self.value(a), self.log_gamma_ratio(*top.args, *bottom.args))
                return self.apply(op.ADD, pair, self.value(expr - a * top - b * bottom))
        return super().add(expr)

    def log_gamma_ratio(self, top: sp.Expr, bottom: sp.Expr) -> Slot:
        z, gap, size = self.value(bottom), self.value(top - bottom), self.size(bottom)[0]
        huge = self.apply(op.relation(operator.gt), size, self.value(_FAR))
        return self.apply(op.CHOOSE, huge, self.apply(op.MULTIPLY, gap, size), self.apply(LOG_RISING, z, gap))

    def plain_size(self, value: Slot) -> Signed:
        return self.apply(op.LOG_SIZE, value), self.apply(op.SIGN, value)

    def times(self, factors: Sequence[Signed]) -> Signed:
        zero, signs = self.value(ZERO), [sign for _, sign in factors if sign is not None]
        sizes = [size for size, _ in factors if size != zero]
        return self.fold(op.ADD, sizes or [zero]), self.fold(op.SIGN_PRODUCT, signs) if signs else None

    def power_size(self, base: Signed, exponent: sp.Expr) -> Signed:
        size, sign = base
        if exponent.is_Integer:
            sign = sign if exponent.p % 2 else None
        elif sign is not None and exponent.is_Rational:
            size, sign = self.apply(op.REAL_LOG, size, sign), None
        elif sign is not None:
            sign = self.apply(op.SIGN_POWER, sign, self.value(exponent), size)
            size, sign = self.apply(op.DEFINED, size, sign), self.apply(op.SIGN, sign)
        if exponent is sp.S.NegativeOne:
            return self.apply(op.RECIPROCAL, size), sign
        return self.apply(op.SCALE, self.value(exponent), size), sign

    def product_size(self, factors: Sequence[sp.Expr]) -> Signed:
        sizes, above, below = [], [], []
        for factor in factors:
            inverted = factor.is_Pow and factor.exp is sp.S.NegativeOne
            base = factor.base if inverted else factor
            if type(base) in GAMMA_RATIOS and not self.is_outer(base):
                up, down = GAMMA_RATIOS[type(base)](*base.args)
                above += down if inverted else up
                below += up if inverted else down
            else:
                sizes.append(self.size(factor))
        return self.times(sizes + self.gamma_sizes(above, below))

    def gamma_sizes(self, above: list[sp.Expr], below: list[sp.Expr]) -> list[Signed]:
        """Gamma functions that grow together with the variable are paired, lest their logs cancel."""
        sizes = []
        for top in above:
            partners = (z for z in below if self.moves(top) and self.moves(z) and not self.moves(top - z))
            if (bottom := next(partners, None)) is None:
                sizes.append(self.gamma_size(top))
                continue
            below.remove(bottom)
            signs = (self.apply(GAMMA_SIGN, self.value(z)) for z in (top, bottom))
            sizes.append((self.log_gamma_ratio(top, bottom), self.apply(op.SIGN_PRODUCT, *signs)))
        return sizes + [self.power_size(self.gamma_size(z), sp.S.NegativeOne) for z in below]

    def gamma_size(self, z: sp.Expr) -> Signed:
        return self.apply(LOG_GAMMA, self.value(z)), self.apply(GAMMA_SIGN, self.value(z))

    def sum_size(self, expr: sp.Add) -> Signed:
        if is_wide(expr) or any(map(self.is_steep, expr.args)):
            terms = [self.size(term) for term in self.grouped(expr)]
            both = self.apply(
                op.LOG_SUM, *(slot for size, sign in terms for slot in (size, self.definite(sign)))
            )
            positive = all(sign is None for _, sign in terms)
            return self.apply(op.part(0), both), None if positive else self.apply(op.part(1), both)
        if expr.args[0] is ONE:
            rest = self.value(sp.Add._from_args(expr.args[1:], True))
            return self.apply(op.LOG_ONE_PLUS, rest), self.apply(
                op.SIGN, self.apply(op.ADD, self.value(ONE), rest)
            )
        return self.plain_size(self.value(expr))

    def is_steep(self, term: sp.Expr) -> bool:
        """Whether a term overflows as the variable goes far out, or close to a cut."""
        factors = (f.args[0] if isinstance(f, sp.Abs) else f for f in sp.Mul.make_args(term))
        return any(self.moves(f) and not isinstance(f, sp.Function) for f in factors)

    def integral_size(self, expr: sp.Integral | sp.Sum) -> Signed:
        variable, integrand, ends = self.peel(expr)
        if self.variable is not None and (parts := self.separated(expr)):
            return self.times([self.size(part) for part in parts])
        inner = self.enter(variable)
        counted = count_and_rest(integrand)
        size = inner.weighted(*map(inner.size, counted)) if counted else inner.size(integrand)
        return self.integrated(inner.signed_body([size], isinstance(expr, sp.Sum)), ends)[0]

    def integrated(self, body: Body, ends: Sequence[Slot]) -> list[Signed]:
        found = self.apply(FloatIntegral(body, self.tolerance), *ends, *body.landmarks, *body.imports)
        parts = [self.apply(op.part(i), found) for i in range(len(body.outputs))]
        pairs = zip(parts[::2], parts[1::2], strict=True)
        return [self.times([(scale, None), self.plain_size(value)]) for scale, value in pairs]

    def separated(self, expr: sp.Integral | sp.Sum) -> tuple[sp.Expr, sp.Expr] | None:
        """An inner integral as a factor and an integral that need not be repeated at every outer node."""
        factors, variables = sp.Mul.make_args(expr.function), set(expr.variables)
        outside = [f for f in factors if self.moves(f) and variables.isdisjoint(symbols_in(f))]
        if not outside:
            return None
        return sp.Mul(*outside), expr.func(sp.Mul(*(f for f in factors if f not in outside)), *expr.limits)
