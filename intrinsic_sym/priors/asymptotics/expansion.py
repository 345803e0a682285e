"""The asymptotic series of an expression in t, as t grows.

SymPy's ``limit`` and ``series`` cannot use the ranges of the other symbols, and take seconds.
"""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.logs import split_log
from ...algebra.powers import as_gammas
from ...algebra.ranges import Range
from ...algebra.rational import expand, is_finite
from ...algebra.trees import BINDERS, build, substitute, symbols_in
from . import special
from .series import UNIT, Arithmetic, Monomial, Series, TooShort, as_monomial, constant, t
from .witness import Unresolved, Witness

T = TypeVar("T")
DEPTHS = (2, 4, 7, 12)
_ARGUMENT = sp.Dummy("z")


class Vanishes(Unresolved):
    """The log was asked of something that is exactly zero for large t."""


class Expansion(Arithmetic):
    def __init__(self, witness: Witness, depth: int) -> None:
        super().__init__(witness, depth)
        self._known: dict[sp.Expr, Series] = {t: Series(((as_monomial(0), sp.S.One),))}

    def of(self, expr: sp.Expr) -> Series:
        if expr not in self._known:
            self._known[expr] = self._expand(expr)
        return self._known[expr]

    def _expand(self, expr: sp.Expr) -> Series:
        args = expr.args
        if isinstance(expr, sp.Piecewise):
            return self.of(self._branch(expr))
        if t not in symbols_in(expr):
            if not is_finite(expr):
                raise Unresolved(f"{expr} is not finite")
            return constant(expr)
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul:
            return reduce(self.multiply, map(self.of, args))
        if expr.is_Pow and t not in symbols_in(expr.exp):
            return self.power(self.of(expr.base), expr.exp)
        if expr.is_Pow or isinstance(expr, sp.exp):
            return self.exp(self.log_of(expr))
        if isinstance(expr, sp.log):
            return self.log_of(args[0])
        if isinstance(expr, special.Rest):
            return Series((), self.of(args[0]).size)
        if isinstance(expr, sp.Abs | sp.sign | sp.Heaviside):
            side = self.sign(self.of(args[0]))
            return self.of(side * args[0] if isinstance(expr, sp.Abs) else expr.func(side))
        if isinstance(expr, sp.Min | sp.Max):
            relation = sp.Le if isinstance(expr, sp.Min) else sp.Ge
            return self.of(reduce(lambda a, b: a if self.holds(relation(a, b, evaluate=False)) else b, args))
        return self._function(expr)

    def _sum(self, expr: sp.Add) -> Series:
        """Terms that cancel exactly must do so before they are cut short."""
        series = self.add(*map(self.of, expr.args))
        if series.terms or series.error is None:
            return series
        calls = [call for call in expr.atoms(sp.erfc) if self.sign(self.of(call.args[0])) < 0]
        mirrored = expr.xreplace({call: special.at_minus_infinity(call, self.depth) for call in calls})
        return self.add(*map(self.of, sp.Add.make_args(expand(mirrored))))

    def log_of(self, expr: sp.Expr) -> Series:
        """The series of log|expr|, taken factor by factor so that huge factors need few terms."""
        if expr == 0:
            raise Vanishes
        if isinstance(expr, sp.Piecewise):
            return self.log_of(self._branch(expr))
        if expr.is_Mul:
            return self.add(*map(self.log_of, expr.args))
        if expr.is_Pow:
            return self.multiply(self.of(expr.exp), self.log_of(expr.base))
        if isinstance(expr, sp.exp):
            return self.of(expr.args[0])
        if isinstance(expr, sp.Abs):
            return self.log_of(expr.args[0])
        if t in symbols_in(expr):
            if isinstance(expr, sp.gamma):
                return self.of(sp.loggamma(expr.args[0], evaluate=False))
            if (gammas := as_gammas(expr)) is not None:
                return self.log_of(gammas)
        series = self.of(expr)
        if series.size is None:
            raise Vanishes
        return self.log(series, self._log_of_constant(series.leading[1]))

    def _log_of_constant(self, value: sp.Expr) -> sp.Expr:
        domain = self.witness.domain
        side = domain.sign(value)
        return split_log(side * value if side else build(sp.Abs, value), domain)

    def holds(self, condition: sp.Basic) -> bool:
        """Whether a condition is true for all large t."""
        if condition.is_Relational:
            return bool(condition.func(self.sign(self.of(condition.lhs - condition.rhs)), 0))
        return bool(condition.func(*map(self.holds, condition.args)) if condition.args else condition)

    def _branch(self, expr: sp.Piecewise) -> sp.Expr:
        return next((value for value, condition in expr.args if self.holds(condition)), sp.nan)

    def _function(self, expr: sp.Expr) -> Series:
        if (simpler := special.in_simpler_functions(expr)) is not None:
            return self.of(simpler)
        if isinstance(expr, (*BINDERS, sp.floor, sp.ceiling)) or t in symbols_in(sp.Tuple(*expr.args[:-1])):
            raise Unresolved(f"no expansion of this {type(expr).__name__} is known")
        argument = self.of(expr.args[-1])
        if argument.terms and self.compare(argument.leading[0]) > 0:
            rule = special.at_infinity if self.sign(argument) > 0 else special.at_minus_infinity
            if (far := rule(expr, self.depth)) is None:
                raise Unresolved(f"no expansion of {type(expr).__name__} at infinity is known")
            return self.of(far)
        _, limit, small = self.split(argument)
        if (near := special.at_pole(expr, limit, self.depth)) is not None:
            return self.of(near)
        return self.taylor(self._derivatives(expr, limit), small)

    def _derivatives(self, expr: sp.Expr, limit: sp.Expr) -> list[sp.Expr]:
        function, found = build(expr.func, *expr.args[:-1], _ARGUMENT), []
        for k in range(1, self.depth + 1):
            found.append(substitute(function, {_ARGUMENT: limit}))
            function = derivative(function, _ARGUMENT) / k
        if not all(map(is_finite, found)):
            raise Unresolved(f"no expansion of {type(expr).__name__} at {limit} is known")
        return found

    def integrable(self, monomial: Monomial) -> bool:
        """Whether the monomial has a finite integral against dt/t."""
        return self.compare(reduce(self.times, map(as_monomial, (1, 2, 3)), monomial), UNIT) < 0

    def converges(self, expr: sp.Expr) -> bool:
        """The same for any expression."""
        try:
            return self.integrable(self.exp(self.growth(expr)).leading[0])
        except Vanishes:
            return True

    def growth(self, expr: sp.Expr) -> Series:
        """The terms of log|expr| that grow. One that outgrows log t need not be followed by the rest."""
        factors = [f for f in sp.Mul.make_args(expr) if t in symbols_in(f) or self._may_vanish(f)]
        series = self.add(*map(self.log_of, factors))
        fast = series.terms and self.compare(series.leading[0], as_monomial(1)) > 0
        if not fast and series.error is not None and self.compare(series.error) > 0:
            raise TooShort
        return Series(tuple(term for term in series.terms if self.compare(term[0]) > 0))

    def _may_vanish(self, factor: sp.Expr) -> bool:
        if isinstance(factor, sp.binomial) and self.witness.sign(factor) == 0:
            raise Vanishes
        return factor == 0 or isinstance(factor, sp.Piecewise)


def deepening(job: Callable[[Expansion], T]) -> Callable[[Witness], T]:
    """The job, run with longer and longer series until its terms stop cancelling."""

    def run(witness: Witness) -> T:
        for depth in DEPTHS[:-1]:
            try:
                return job(Expansion(witness, depth))
            except TooShort:
                continue
        return job(Expansion(witness, DEPTHS[-1]))

    return run


def towards(span: Range, side: int, pace: sp.Expr = t) -> sp.Expr:
    """A point of a range that tends to its upper (1) or lower (-1) end as ``pace`` grows."""
    odds = pace**side
    if span.lo == -sp.oo:
        return side * pace if span.hi == sp.oo else span.hi - 1 / odds
    if span.hi == sp.oo:
        return span.lo + odds
    return span.end(side) - side * (span.hi - span.lo) / (1 + pace)
