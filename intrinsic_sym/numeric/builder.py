"""From a SymPy expression to a tape, operation by operation."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Self

import sympy as sp

from ..algebra.trees import symbols_in
from ..errors import ModelError
from . import operations as op
from .halves import Body
from .precise import BallIntegral
from .rewriting import DEFAULTS, REWRITES, as_tail, count_and_rest, peeled
from .special import FUNCTIONS, derivative, hypergeometric, pointwise
from .tape import Slot, Tape

_RELATIONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_FOLDS = {sp.Min: op.MIN, sp.Max: op.MAX, sp.And: op.AND, sp.Or: op.OR}
_UNARY = {sp.exp: op.EXP, sp.log: op.LOG, sp.Abs: op.ABS, sp.floor: op.FLOOR, sp.Not: op.NOT}
_OSCILLATING = (sp.floor, sp.sin, sp.cos, sp.tan, sp.besselj, sp.bessely)
ZERO, ONE = sp.S.Zero, sp.S.One


class Builder:
    """Compiles expressions in ``symbols`` as they are written, for ball arithmetic.

    Inside an integral there is one more builder, whose only symbol is the ``variable``. It leaves all that
    is free of the variable to the ``outer`` one, and notes the roots of the lines in it as landmarks.
    """

    def __init__(self, symbols: Sequence[sp.Symbol]) -> None:
        self.tape = Tape()
        self.apply = self.tape.apply
        self.values: dict[sp.Basic, Slot] = {symbol: self.tape.input() for symbol in symbols}
        self.decisions: list[Slot] = []
        self.variable: sp.Symbol | None = None

    def enter(self, variable: sp.Symbol) -> Self:
        """The builder for an integrand."""
        inner = type(self)([])
        inner.outer, inner.variable = self, variable
        inner.cut, inner.direction, inner.distance, inner.log_distance = (
            inner.tape.input() for _ in range(4)
        )
        inner.imports, inner.landmarks, inner.lines, inner.rough = {}, {}, {}, False
        return inner

    outer: Self
    cut: Slot
    direction: Slot
    distance: Slot
    log_distance: Slot
    imports: dict[Slot, Slot]
    landmarks: dict[Slot, None]
    lines: dict[sp.Expr, tuple[Slot, Slot] | None]
    rough: bool

    def body(self, outputs: Iterable[Slot], integer: bool) -> Body:
        return Body(
            self.tape, tuple(outputs), tuple(self.imports), tuple(self.landmarks), integer, self.rough
        )

    def moves(self, expr: sp.Basic) -> bool:
        return self.variable in symbols_in(expr)

    def is_outer(self, expr: sp.Basic) -> bool:
        return self.variable is not None and self.variable not in symbols_in(expr)

    def imported(self, slot: Slot) -> Slot:
        if slot not in self.imports:
            self.imports[slot] = self.tape.input()
        return self.imports[slot]

    def fold(self, operation: Any, slots: Iterable[Slot]) -> Slot:
        return reduce(lambda a, b: self.apply(operation, a, b), slots)

    def grouped(self, expr: sp.Expr) -> Sequence[sp.Expr]:
        """The terms or factors, with those that are free of the variable joined into the first."""
        fixed = [arg for arg in expr.args if self.is_outer(arg)]
        if not fixed:
            return expr.args
        return [expr.func._from_args(fixed, True), *filter(self.moves, expr.args)]

    def value(self, expr: sp.Basic) -> Slot:
        slot = self.values.get(expr)
        if slot is None:
            if expr.is_Number or expr.is_NumberSymbol:
                slot = self.tape.constant(expr)
            elif self.is_outer(expr):
                slot = self.imported(self.outer.value(expr))
            elif line := self.line(expr):
                slot = self.apply(op.ADD, line[0], self.apply(op.MULTIPLY, line[1], self.distance))
            else:
                slot = self.compute(expr)
            self.values[expr] = slot
        return slot

    def compute(self, expr: sp.Basic) -> Slot:
        head = type(expr)
        if expr.is_Add and (tail := as_tail(expr)) is not None:
            return self.value(tail)
        if method := _METHODS.get(head):
            return getattr(self, method)(expr)
        if expr.is_Relational:
            return self.relation(expr)
        if head in REWRITES:
            return self.value(REWRITES[head](*expr.args))
        self.note(expr)
        if head is sp.log and self.moves(expr):
            return self.apply(op.LOG_RATIO, *map(self.value, sp.fraction(expr.args[0], exact=True)))
        if head in _FOLDS:
            return self.fold(_FOLDS[head], map(self.value, expr.args))
        if head in _UNARY or head in FUNCTIONS:
            return self.apply(_UNARY.get(head) or FUNCTIONS[head], *self.arguments(expr))
        if isinstance(expr, sp.logic.boolalg.BooleanAtom):
            return self.relation(sp.Eq(ZERO, ZERO if expr else ONE, evaluate=False))
        if expr is sp.zoo:
            return self.value(sp.nan)
        if expr.is_Symbol:
            raise ModelError(
                f"The expression holds {expr}, which is not among the symbols given. Add it to them."
            )
        raise ModelError(f"{expr} has no real numerical value here. Rewrite it in standard real functions.")

    def arguments(self, expr: sp.Basic) -> list[Slot]:
        args = [*expr.ap, *expr.bq, expr.argument] if isinstance(expr, sp.hyper) else [*expr.args]
        if len(args) == 1 and (type(expr) in DEFAULTS or isinstance(expr, sp.beta)):
            args.append(DEFAULTS.get(type(expr), args[0]))
        return [self.value(arg) for arg in args]

    def add(self, expr: sp.Add) -> Slot:
        return self.fold(op.ADD, map(self.value, self.grouped(expr)))

    def multiply(self, expr: sp.Mul) -> Slot:
        above, below, negative = [], [], False
        for factor in self.grouped(expr):
            if factor is sp.S.NegativeOne:
                negative = not negative
            elif factor.is_Pow and factor.exp is sp.S.NegativeOne:
                self.mark(factor.base)
                below.append(self.value(factor.base))
            else:
                above.append(self.value(factor))
        product = self.fold(op.MULTIPLY, above or [self.value(ONE)])
        product = self.fold(op.DIVIDE, [product, *below])
        return self.apply(op.NEGATE, product) if negative else product

    def power(self, expr: sp.Pow) -> Slot:
        self.note(expr)
        base, exponent = self.value(expr.base), expr.exp
        if exponent.is_Rational and abs(exponent.p) * exponent.q <= 2:
            simple = op.SQRT if exponent.q == 2 else op.SQUARE if abs(exponent.p) == 2 else None
            base = self.apply(simple, base) if simple else base
            if exponent.p:
                return base if exponent.p > 0 else self.apply(op.DIVIDE, self.value(ONE), base)
        return self.apply(op.POWER, base, self.value(exponent))

    def relation(self, expr: sp.Rel) -> Slot:
        sides = expr.args
        if self.moves(expr) and self.switch(gap := expr.lhs - expr.rhs):
            sides = (gap, ZERO)
        self.decisions.append(self.apply(op.relation(_RELATIONS[expr.rel_op]), *map(self.value, sides)))
        return self.decisions[-1]

    def choose(self, expr: sp.Piecewise, branch: Callable[[sp.Expr], Slot] | None = None) -> Slot:
        branch, cases = branch or self.value, [*expr.args]
        chosen = branch(cases.pop().expr if cases[-1].cond is sp.true else sp.nan)
        for case in reversed(cases):
            chosen = self.apply(op.CHOOSE, self.value(case.cond), branch(case.expr), chosen)
        return chosen

    def hyper(self, expr: sp.hyper) -> Slot:
        return self.apply(hypergeometric(expr)[0], *self.arguments(expr))

    def differentiate(self, expr: sp.Derivative | sp.Subs) -> Slot:
        at = dict(zip(expr.variables, expr.point, strict=True)) if isinstance(expr, sp.Subs) else {}
        inner = expr.expr if at else expr
        variables = inner.variables if isinstance(inner, sp.Derivative) else ()
        function = inner.expr if variables else inner
        symbols = sorted(symbols_in(function) | {*variables}, key=sp.default_sort_key)
        builder = Builder(symbols)
        output = builder.value(function)
        ball = reduce(
            derivative, map(symbols.index, variables), lambda *p: builder.tape.run_enclosed(p)[output]
        )
        return self.apply(pointwise(ball), *(self.value(at.get(symbol, symbol)) for symbol in symbols))

    def integral(self, expr: sp.Integral | sp.Sum) -> Slot:
        variable, integrand, ends = self.peel(expr)
        inner = self.enter(variable)
        counted = count_and_rest(integrand)
        term = inner.apply(op.WEIGHTED, *map(inner.value, counted)) if counted else inner.value(integrand)
        body = inner.body([term], isinstance(expr, sp.Sum))
        return self.apply(BallIntegral(body), *ends, *body.landmarks, *body.imports)

    def peel(self, expr: sp.Integral | sp.Sum) -> tuple[sp.Symbol, sp.Expr, list[Slot]]:
        variable, integrand, lo, hi = peeled(expr)
        return variable, integrand, [self.value(lo), self.value(hi)]

    # Lines in the variable, and the landmarks that they give.

    def line(self, expr: sp.Expr) -> tuple[Slot, Slot] | None:
        """The value at the cut and the rate of change with the distance, of the variable or a linear sum."""
        if expr == self.variable:
            return self.cut, self.direction
        if not (self.variable is not None and expr.is_Add and self.mark(expr)):
            return None
        slope, intercept = map(self.imported, self.coefficients(expr) or ())
        if len(expr.args) == 2 and all(map(_is_exact, expr.args)):
            offset = self.apply(op.EXACT_OFFSET, slope, intercept, self.cut)
        else:
            offset = self.apply(op.OFFSET, slope, intercept, self.cut)
        return offset, self.apply(op.MULTIPLY, slope, self.direction)

    def coefficients(self, expr: sp.Expr) -> tuple[Slot, Slot] | None:
        """The slope and intercept of a line in the variable, as slots of the outer tape."""
        if expr not in self.lines:
            self.lines[expr] = self._coefficients(expr) if self.is_line(expr) else None
        return self.lines[expr]

    def is_line(self, expr: sp.Expr) -> bool:
        if not (expr.is_Add or expr.is_Mul):
            return expr == self.variable
        moving = [arg for arg in expr.args if self.moves(arg)]
        return (len(moving) == 1 or (expr.is_Add and bool(moving))) and all(map(self.is_line, moving))

    def _coefficients(self, expr: sp.Expr) -> tuple[Slot, Slot]:
        outer, zero, one = self.outer, self.outer.value(ZERO), self.outer.value(ONE)
        if expr == self.variable:
            return one, zero
        parts = [
            self._coefficients(a) if self.moves(a) else (zero, outer.value(a)) for a in self.grouped(expr)
        ]
        if expr.is_Add:
            slopes, intercepts = (
                [slot for slot in slots if slot != zero] or [zero] for slots in zip(*parts, strict=True)
            )
            return outer.fold(op.ADD, slopes), outer.fold(op.ADD, intercepts)
        (_, factor), (slope, intercept) = parts
        slope = factor if slope == one else outer.apply(op.MULTIPLY, factor, slope)
        return slope, zero if intercept == zero else outer.apply(op.MULTIPLY, factor, intercept)

    def mark(self, expr: sp.Expr) -> bool:
        """Cut the range at the root of the expression, if it is a line."""
        line = self.coefficients(expr) if self.variable is not None else None
        if line:
            self.landmarks[self.outer.apply(op.NEGATE, self.outer.apply(op.DIVIDE, line[1], line[0]))] = None
        return bool(line)

    def switch(self, expr: sp.Expr) -> bool:
        """Note that the integrand changes its form where the expression changes sign."""
        found = self.mark(expr)
        self.rough |= not found and self.moves(expr)
        return found

    def note(self, expr: sp.Basic) -> None:
        """Look out for what makes an integrand singular, kinked, or unsmooth between the integers."""
        if self.variable is None:
            return
        if isinstance(expr, sp.Abs):
            self.switch(expr.args[0])
        elif isinstance(expr, sp.Min | sp.Max):
            for i, first in enumerate(expr.args):
                for second in expr.args[:i]:
                    self.switch(first - second)
        elif isinstance(expr, sp.log):
            self.mark(expr.args[0])
        elif expr.is_Pow:
            self.mark(expr.base)
            negative = not expr.base.is_Add and expr.base.could_extract_minus_sign()
            self.rough |= negative and self.moves(expr.exp)
        self.rough |= isinstance(expr, _OSCILLATING)


def _is_exact(term: sp.Expr) -> bool:
    """Whether it is a whole number or a symbol, up to sign, so that no rounding has touched it."""
    factor, rest = term.as_coeff_Mul()
    return term.is_Integer or (rest.is_Symbol and factor in (1, -1))


_METHODS = {
    sp.Add: "add",
    sp.Mul: "multiply",
    sp.Pow: "power",
    sp.Piecewise: "choose",
    sp.hyper: "hyper",
    sp.Derivative: "differentiate",
    sp.Subs: "differentiate",
    sp.Integral: "integral",
    sp.Sum: "integral",
}
