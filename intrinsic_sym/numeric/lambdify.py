"""Stable numbers from any result."""

import math
import numbers
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from ..algebra.parser import read
from ..algebra.trees import holds, substitute, symbols_in
from ..deadline import bounded
from ..errors import AccuracyError, DataError, ModelError
from .balls import Ball, is_defined
from .compile import common_shape
from .enclosure import Enclosure, Number
from .logspace import LogBuilder
from .operations import NOTHING
from .precise import UNSETTLED
from .tape import BLOCK, Array

ACCURACY = 1e-10  # a float is kept where the bound on its relative error is below this
_BITS = 50


class Stable:
    """One scalar expression: floats with a running error bound, and balls where that bound is too wide."""

    def __init__(self, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> None:
        self.used = [i for i, symbol in enumerate(symbols) if symbol in symbols_in(expr)]
        self.symbols, self.expr = [symbols[i] for i in self.used], expr
        builder = LogBuilder(self.symbols)
        self._output, self._tape = builder.value(expr), builder.tape
        self._mergers: dict[tuple[int, ...], Stable | None] = {}

    @cached_property
    def enclosure(self) -> Enclosure:
        return Enclosure(self.symbols, self.expr, _BITS)

    def __call__(self, arrays: Sequence[Array]) -> Array:
        arrays = [arrays[i] for i in self.used]
        shape = common_shape(arrays)
        flat = [np.broadcast_to(array, shape).ravel() if array.ndim else array for array in arrays]
        result = np.empty(math.prod(shape))
        for start in range(0, len(result), BLOCK):
            block = slice(start, start + BLOCK)
            self._fill(result[block], [array[block] if array.ndim else array for array in flat])
        return result.reshape(shape)

    def _fill(self, result: Array, arrays: list[Array]) -> None:
        values, errors = self._tape.run_tracked(arrays, [0.0] * len(arrays))
        result[:], error = values[self._output], np.broadcast_to(errors[self._output], result.shape)
        trusted = (error <= NOTHING) | ((error <= ACCURACY * abs(result)) & np.isfinite(result))
        for i in np.flatnonzero(~trusted | np.isnan(result)):
            point = [float(array[i] if array.ndim else array) for array in arrays]
            result[i] = self._repaired(point, result[i], error[i])

    def _repaired(self, point: list[float], value: float, error: float) -> float:
        if any(map(math.isnan, point)):
            return math.nan
        depth = _depth(self.expr)
        if depth and (merged := self._merged(tuple(map(point.index, point)))):
            return float(merged([np.float64(given) for given in point]))
        if depth < 2:
            # An integral that floats can reach is defined here, and needs no limit.
            ball = self.enclosure.at(point) if depth and math.isfinite(error) else self.enclosure(point)
            if is_defined(ball):
                return float(ball)
        if math.isnan(value) or not depth:
            return math.nan
        # Balls have failed, or are too slow because the integrals are nested, so the floats' word is final.
        if abs(value) <= error < ACCURACY:
            return 0.0
        if error <= 100 * ACCURACY * abs(value) and (math.isfinite(value) or depth > 1):
            return value
        raise AccuracyError(f"At {dict(zip(self.symbols, point, strict=True))}: {UNSETTLED}")

    def _merged(self, firsts: tuple[int, ...]) -> "Stable | None":
        """The expression with one symbol for those of equal value, so that integrands can cancel exactly."""
        if firsts not in self._mergers:
            same = {symbol: self.symbols[i] for symbol, i in zip(self.symbols, firsts, strict=True)}
            try:
                expr = substitute(self.expr, same)
            except (TypeError, ValueError):  # SymPy refuses to compare a nan
                expr = sp.nan
            simpler = expr != self.expr and not expr.has(sp.nan, sp.zoo)
            self._mergers[firsts] = Stable(self.symbols, expr) if simpler else None
        return self._mergers[firsts]


def _depth(expr: sp.Basic, outer: frozenset[sp.Symbol] = frozenset()) -> int:
    """How many integrals and sums are truly nested."""
    if not holds(expr, sp.Integral, sp.Sum) or (outer and outer.isdisjoint(symbols_in(expr))):
        return 0
    if isinstance(expr, sp.Integral | sp.Sum):
        return len(expr.limits) + _depth(expr.function, outer | {*expr.variables})
    return max(_depth(arg, outer) for arg in expr.args)


class _Precise:
    """One scalar expression to many digits, element by element."""

    def __init__(self, symbols: Sequence[sp.Symbol], expr: sp.Expr, digits: int) -> None:
        self._used = [i for i, symbol in enumerate(symbols) if symbol in symbols_in(expr)]
        self._bits = math.ceil(digits * math.log2(10)) + 4
        self._enclosure = Enclosure([symbols[i] for i in self._used], expr, self._bits)

    def __call__(self, arrays: Sequence[Array]) -> Array:
        def one(*point: Any) -> mpmath.mpf:
            return self._to_mpf(self._enclosure(point))

        return np.frompyfunc(one, len(self._used), 1)(*(arrays[i] for i in self._used))

    def _to_mpf(self, ball: Ball) -> mpmath.mpf:
        if isinstance(ball, float) or not is_defined(ball):
            return mpmath.mpf(ball if isinstance(ball, float) else "nan")
        return mpmath.mpf(tuple(map(int, ball.mid().man_exp())), prec=self._bits)


def _exact(value: Any) -> Number:
    if isinstance(value, numbers.Rational):
        return sp.Rational(Fraction(value))
    if isinstance(value, sp.Expr) and value.is_number:
        return value
    if hasattr(value, "_mpf_") and mpmath.isfinite(value):
        return sp.Float(value._mpf_, precision=max(value._mpf_[3], 53))
    return float(value)


def _real_array(value: Any, kind: type) -> Array:
    if value is None or np.iscomplexobj(value):
        raise TypeError(f"{value} is not real.")
    if kind is float:
        return np.asarray(value, dtype=float)[()]
    return np.asarray(np.frompyfunc(_exact, 1, 1)(np.asarray(value, dtype=object)), dtype=object)


class NumericFunction:
    """What ``lambdify`` returns."""

    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Any, digits: int | None) -> None:
        self.symbols, self.expr, self.digits = symbols, expr, digits
        entries = [*expr] if isinstance(expr, sp.MatrixBase) else [expr]
        compiled: dict[sp.Expr, Stable | _Precise] = {
            e: Stable(symbols, e) if digits is None else _Precise(symbols, e, digits) for e in set(entries)
        }
        self._entries = [compiled[entry] for entry in entries]

    @bounded
    def __call__(self, /, *values: Any, **named: Any) -> Any:
        kind = float if self.digits is None else object
        try:
            arrays = [_real_array(value, kind) for value in self._in_order(values, named)]
            shape = common_shape(arrays)
        except (TypeError, ValueError, OverflowError) as error:
            raise DataError(
                f"This function takes one real number or array for each of {list(self.symbols)}, in order or "
                f"by name, with shapes that broadcast: {error}"
            ) from None
        with np.errstate(all="ignore"):
            found = {entry: entry(arrays) for entry in set(self._entries)}
        result = np.empty((*shape, len(self._entries)), dtype=kind)
        for i, entry in enumerate(self._entries):
            result[..., i] = found[entry]
        return result.reshape(shape + getattr(self.expr, "shape", ()))[()]

    def _in_order(self, values: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        rest = [symbol.name for symbol in self.symbols[len(values) :]]
        if len(values) > len(self.symbols) or sorted(rest) != sorted(named):
            raise TypeError(f"it was given {len(values)} in order, and {[*named] or 'none'} by name.")
        return [*values, *(named[name] for name in rest)]

    def __reduce__(self) -> tuple:
        return NumericFunction, (self.symbols, self.expr, self.digits)

    def __repr__(self) -> str:
        return f"lambdify({list(self.symbols)}, {self.expr})"


def match_symbols(symbols: Any, expr: Any) -> tuple[tuple[sp.Symbol, ...], Any]:
    """The symbols, with names resolved to the expression's own, and the expression, with text read."""
    given = symbols.replace(",", " ").split() if isinstance(symbols, str) else symbols
    given = [*given] if isinstance(given, Iterable) else [given]
    if isinstance(expr, list | tuple):
        raise ModelError("Give one expression or a Matrix, not a list: Matrix([...]) makes one from a list.")
    own = {symbol.name: symbol for symbol in getattr(expr, "free_symbols", ())}
    found = tuple(own.get(s, sp.Symbol(s)) if isinstance(s, str) else s for s in given)
    if not all(isinstance(symbol, sp.Symbol) for symbol in found) or len(set(found)) < len(found):
        raise ModelError(f"The arguments must be distinct symbols or names, not {given}.")
    expr = expr if isinstance(expr, sp.Basic | sp.MatrixBase) else read(expr, found)
    if missing := sorted(map(str, expr.free_symbols - set(found))):
        raise ModelError(
            f"The expression holds {', '.join(missing)}, not among the arguments {list(found)}. List each "
            "of its symbols: a name as text also matches a symbol that has assumptions."
        )
    return found, expr


@bounded
def lambdify(symbols: Any, expr: Any, digits: int | None = None) -> NumericFunction:
    """A vectorised function of ``symbols`` that gives any result to nine digits or more.

    It takes numbers or arrays, in order or by name, and broadcasts them; a matrix adds its two axes last.
    Where the formula is undefined but has a limit, as 0*log(0) does, it gives the limit. A divergent integral
    is infinite, a value that is not real is nan, and an integral that does not settle raises
    ``AccuracyError``. With ``digits``, it takes fractions exactly and gives mpmath numbers of that precision.

    >>> p, q = sp.symbols("p q")
    >>> kl = lambdify([p, q], p * sp.log(p / q) + (1 - p) * sp.log((1 - p) / (1 - q)))
    >>> kl([0, 0.5, 0.5 + 1e-9], 0.5)
    array([6.93147181e-01, 0.00000000e+00, 1.99999989e-18])
    """
    if digits is not None and not (isinstance(digits, numbers.Integral) and 1 <= digits <= 10_000):
        raise ModelError(f"digits is a whole number from 1 to 10,000, not {digits!r}.")
    return NumericFunction(*match_symbols(symbols, expr), digits)
