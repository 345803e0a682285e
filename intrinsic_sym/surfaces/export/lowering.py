"""From a result to arithmetic and plain calls, with whatever may overflow worked in logarithms."""

from collections.abc import Callable, Container, Iterator
from copy import copy
from functools import reduce
from typing import NamedTuple

import sympy as sp

from ...algebra.cases import switches
from ...algebra.domain import Domain, linear_in
from ...algebra.ranges import Range
from ...algebra.trees import holds, symbols_in
from ...errors import ModelError
from ...numeric.lambdify import lambdify
from ...numeric.logspace import is_wide
from ...numeric.rewriting import GAMMA_RATIOS, REWRITES, as_tail, peeled
from .representations import as_integral

ZERO, ONE = sp.S.Zero, sp.S.One
_FOLDED = (sp.Min, sp.Max, sp.And, sp.Or)


def call(name: str, *args: sp.Basic) -> sp.Expr:
    """A call that SymPy leaves as it is."""
    return sp.Function(name)(*args)


class Routine(NamedTuple):
    """The integral or sum of ``exp(log_weight) * factor``, as a function of its ends and its ``arguments``.

    ``rest`` stands for the distance to the upper end, which the variable itself cannot hold accurately.
    """

    kind: str
    variable: sp.Symbol
    rest: sp.Symbol
    arguments: tuple[sp.Symbol, ...]
    log_weight: sp.Expr
    factor: sp.Expr

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return (self.variable, self.rest) if self.kind == "quadrature" else (self.variable,)


class Lowering:
    """Rewrites expressions in the ``functions`` of one language, and collects their integrals and sums."""

    def __init__(self, name: str, functions: Container[str], domain: Domain) -> None:
        self.name, self.functions, self.domain = name, functions, domain
        self.routines: dict[Routine, str] = {}
        self._rest = sp.Dummy("rest")
        self._distances_to_one: dict[sp.Symbol, sp.Symbol] = {}

    def value(self, expr: sp.Basic) -> sp.Expr:
        if expr.is_Atom:
            return expr
        if isinstance(expr, sp.log) and (is_wide(expr.args[0]) or not expr.args[0].is_Mul):
            return self.log(expr.args[0])
        if isinstance(expr, sp.Piecewise):
            return self._choose(expr, self.value)
        if isinstance(expr, sp.Integral | sp.Sum):
            return self._accumulate(expr, ONE)
        if expr.is_Add:
            return self._add(expr)
        if expr.is_Mul:
            return self._multiply(expr)
        if expr.is_Pow:
            return self.value(expr.base) ** self.value(expr.exp)
        if expr.is_Relational:
            return call(expr.rel_op, *map(self.value, expr.args))
        if isinstance(expr, _FOLDED):
            return reduce(lambda a, b: call(type(expr).__name__, a, b), map(self.value, expr.args))
        return self._function(expr)

    def _choose(self, expr: sp.Piecewise, branch: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        chosen = sp.nan
        for value, condition in reversed(expr.args):
            found = branch(value)
            chosen = found if condition is sp.true else call("where", self.value(condition), found, chosen)
        return chosen

    def _add(self, expr: sp.Add) -> sp.Expr:
        if (tail := as_tail(expr)) is not None:
            return self.value(tail)
        if found := self._as_expm1(expr):
            return found[0] * call("expm1", self.value(found[1]))
        return sp.Add(*map(self.value, expr.args))

    def _as_expm1(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """The c and y of ``c*(exp(y) - 1)``."""
        constant, rest = expr.as_coeff_Add()
        base, exponent = (-rest / constant if constant else ONE).as_base_exp()
        tame = exponent.is_Rational and (exponent == 1 or base not in self._distances_to_one)
        if tame or not self.domain.is_positive(base):
            return None
        return -constant, exponent * sp.log(base)

    def _multiply(self, expr: sp.Mul) -> sp.Expr:
        wide = [factor for factor in expr.args if is_wide(factor)]
        if len(wide) < 2:
            return sp.Mul(*map(self.value, expr.args))
        tame = self.value(sp.Mul(*(factor for factor in expr.args if factor not in wide)))
        integrals = [factor for factor in wide if isinstance(factor, sp.Integral | sp.Sum)]
        others = [factor for factor in wide if factor not in integrals]
        if len(integrals) == 1 and not any(holds(factor, sp.Integral, sp.Sum) for factor in others):
            return tame * self._accumulate(integrals[0], sp.Mul(*others))
        return tame * self._joined(sp.Mul(*wide))

    def _joined(self, expr: sp.Expr) -> sp.Expr:
        log, rest = self.split(expr)
        return call("exp", log) * rest if log else rest

    def _function(self, expr: sp.Expr) -> sp.Expr:
        name, args = type(expr).__name__, expr.args
        if isinstance(expr, sp.polygamma) and args[0] in (0, 1):
            name, args = ("digamma", "trigamma")[args[0]], args[1:]
        elif isinstance(expr, sp.hyper):
            args = (sp.S(len(expr.ap)), *expr.ap, *expr.bq, expr.argument)
        if name in self.functions:
            return call(name, *map(self.value, args))
        if type(expr) in REWRITES:
            return self.value(REWRITES[type(expr)](*args))
        if not symbols_in(expr):
            return sp.Float(lambdify([], expr)())
        if type(expr) in GAMMA_RATIOS or self._has_log(expr):
            return self._joined(expr)
        if (integral := as_integral(expr, self.domain)) is not None:
            return self.value(integral)
        raise ModelError(
            f"{expr} cannot be exported: the language has no such function, and no integral for it is known. "
            "Bind its symbols to numbers, or evaluate the result with lambdify."
        )

    def _has_log(self, expr: sp.Expr) -> bool:
        incomplete = isinstance(expr, sp.uppergamma | sp.lowergamma)
        return f"log_{type(expr).__name__}" in self.functions and (
            not incomplete or self.domain.is_positive(expr.args[0])
        )

    def log(self, expr: sp.Expr) -> sp.Expr:
        """The logarithm of a positive expression."""
        if isinstance(expr, sp.Piecewise):
            return self._choose(expr, self.log)
        if (rest := self._distances_to_one.get(expr)) is not None:
            return call("where", call("<", rest, expr), call("log1p", -rest), call("log", expr))
        total, unsigned = ZERO, ONE
        for factor in sp.Mul.make_args(expr):
            base, exponent = factor.args if factor.is_Pow and factor.exp.is_Rational else (factor, ONE)
            if base != expr and (self.domain.is_nonnegative(base) or not exponent.is_Integer):
                total += exponent * self.log(base)
            else:
                log, rest = self.split(factor)
                total, unsigned = total + log, unsigned * rest
        if unsigned.is_Add and ONE in unsigned.args:
            return total + call("log1p", unsigned - 1)
        return total if unsigned == 1 else total + call("log", unsigned) if unsigned != 0 else -sp.oo

    def split(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """A logarithm and a factor of moderate size, such that the expression is ``exp(log) * factor``."""
        if isinstance(expr, sp.exp):
            return self.value(expr.args[0]), ONE
        if expr.is_Mul:
            logs, rests = zip(*map(self.split, expr.args), strict=True)
            return sp.Add(*logs), sp.Mul(*rests)
        if expr.is_Pow:
            return self._split_power(*expr.args)
        if type(expr) in GAMMA_RATIOS:
            above, below = GAMMA_RATIOS[type(expr)](*expr.args)
            signs = [
                call("gamma_sign", self.value(z)) for z in above + below if not self.domain.is_positive(z)
            ]
            above, below = ([call("loggamma", self.value(z)) for z in side] for side in (above, below))
            return sp.Add(*above) - sp.Add(*below), sp.Mul(*signs)
        if self._has_log(expr):
            return call(f"log_{type(expr).__name__}", *map(self.value, expr.args)), ONE
        if expr.is_Add and (tail := as_tail(expr)) is not None:
            return self.split(tail)
        if expr.is_Add and is_wide(expr) and all(map(self.domain.is_nonnegative, expr.args)):
            return reduce(lambda a, b: call("logaddexp", a, b), map(self.log, expr.args)), ONE
        for term in expr.args if expr.is_Add else ():
            for power in sp.Mul.make_args(term):
                if isinstance(power, sp.exp) and self.domain.is_positive(power.args[0]):
                    return self.value(power.args[0]), self.value(sp.Add(*(t / power for t in expr.args)))
        return ZERO, self.value(expr)

    def _split_power(self, base: sp.Expr, exponent: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        power = self.value(exponent)
        if not exponent.is_Rational and self.domain.is_nonnegative(base):
            return power * self.log(base), ONE
        log, rest = self.split(base)
        if exponent.is_Rational or rest == 1:
            return power * log, rest**power
        return power * (log + call("log", call("Abs", rest))), call("sign", rest) ** power

    def _unused(self, symbol: sp.Symbol) -> sp.Symbol:
        return sp.Dummy(symbol.name) if symbol in self.domain else symbol

    def _accumulate(self, expr: sp.Integral | sp.Sum, scale: sp.Expr) -> sp.Expr:
        """An integral or sum times a factor, which goes inside in case the two balance each other's size."""
        variable, body, lo, hi = peeled(expr)
        if isinstance(expr, sp.Sum) and lo == -sp.oo:  # terms are added upwards, so mirror the lower part
            middle = sp.Min(hi, 0)
            below = sp.Sum(body.xreplace({variable: -variable}), (variable, -middle, sp.oo))
            above = sp.Sum(body, (variable, middle + 1, hi))
            return self._accumulate(below, scale) + self._accumulate(above, scale)
        whole, x, rest = isinstance(expr, sp.Sum), self._unused(variable), self._unused(self._rest)
        body = body.xreplace({variable: x})
        pieces = [(lo, hi)] if whole else _pieces(body, x, lo, hi)
        inner = copy(self)
        inner.domain = self.domain | {x: Range(lo, hi, whole), rest: Range(ZERO, sp.oo)}
        if len(pieces) == 1 and not whole and hi is not sp.oo:
            body = body.xreplace({hi - x: rest, x - hi: -rest})
            inner._distances_to_one = self._distances_to_one | ({x: rest} if hi == 1 else {})
        terms = inner.split(scale * body)
        arguments = tuple(sorted(symbols_in(sp.Tuple(*terms)) - {x, rest}, key=sp.default_sort_key))
        routine = Routine("summation" if whole else "quadrature", x, rest, arguments, *terms)
        title = f"{self.name}_{type(expr).__name__.lower()}_{len(self.routines) + 1}"
        title = self.routines.setdefault(routine, title)
        return sp.Add(*(call(title, *map(self.value, piece), *arguments) for piece in pieces))


def _clipped(value: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    value = value if lo == -sp.oo else sp.Max(value, lo, evaluate=False)
    return value if hi == sp.oo else sp.Min(value, hi, evaluate=False)


def _pieces(body: sp.Expr, x: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The range cut at each kink, wherever that falls."""
    pieces = [(lo, hi)]
    for kink in dict.fromkeys(_kinks(body, x)):
        cuts = [_clipped(kink, a, b) for a, b in pieces]
        pieces = [piece for (a, b), cut in zip(pieces, cuts, strict=True) for piece in ((a, cut), (cut, b))]
    return pieces


def _kinks(body: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Where the integrand changes its form, as far as that happens at the root of a line."""
    for gap, _ in switches(body):
        if x in symbols_in(gap) and (line := linear_in(gap, x)):
            yield -line[1] / line[0]
