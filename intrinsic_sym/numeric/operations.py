"""Arithmetic, comparisons, and the steps that work on logarithms, each with its error rule."""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from flint import arb

from .balls import NAN, Ball, compare, is_defined, power
from .tape import EPS, SAME_CUT, Array, Operation

TINY = 5e-324  # what an underflow may lose
NOTHING = 1e-320  # an error below this is only the allowance for underflow
ONE = np.float64(1)


def _exact(*_: Array) -> float:
    return 0.0


def _unchanged(_: Array, __: Array, error: Array) -> Array:
    return error


def _sum_error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
    return da + db + EPS * abs(out)


def _product_error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
    return da * (abs(b) + db) + db * abs(a) + EPS * abs(out) + TINY


def _quotient_error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
    return (da + db * abs(out)) / np.maximum(abs(b) - db, 0) + EPS * abs(out) + TINY


def _power_error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
    size = abs(a)
    spread = abs(b) * da / np.maximum(size - da, 0) + db * abs(np.log(size))
    near_zero = np.where(b > 0, (size + da) ** b, np.inf)
    return np.where(size > da, abs(out) * (np.expm1(spread) + 2 * EPS), near_zero) + TINY


def _exp_error(out: Array, a: Array, da: Array) -> Array:
    growth = np.where(da < 1, out * (da * (1 + da) + 2 * EPS), np.exp(a + da))
    return np.where(a == -np.inf, 0, growth) + TINY


def _log_error(out: Array, a: Array, da: Array) -> Array:
    return da / np.maximum(a - da, 0) + 2 * EPS * abs(out)


ADD = Operation(operator.add, _sum_error, operator.add)
MULTIPLY = Operation(operator.mul, _product_error, operator.mul)
DIVIDE = Operation(operator.truediv, _quotient_error, operator.truediv)
NEGATE = Operation(operator.neg, _unchanged, operator.neg)
ABS = Operation(abs, _unchanged, abs)
SQUARE = Operation(np.square, lambda out, a, da: _product_error(out, a, a, da, da), lambda a: a * a)
POWER = Operation(np.power, _power_error, power)
EXP = Operation(np.exp, _exp_error, arb.exp)
SQRT = Operation(
    np.sqrt, lambda out, a, da: np.fmin(da / out, np.sqrt(da)) + EPS * out, lambda a: power(a, arb(0.5))
)
LOG = Operation(np.log, _log_error, arb.log)


def _log_ratio_error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
    return _log_error(out, a / b, _quotient_error(a / b, a, b, da, db))


def _log_ratio_ball(above: arb, below: arb) -> Ball:
    """Infinite, not undefined, where the second of two models has no mass."""
    return math.inf if below.is_zero() and above != 0 else (above / below).log()


LOG_RATIO = Operation(lambda a, b: np.log(a / b), _log_ratio_error, _log_ratio_ball)


# Conditions. The error of a truth value is whether it is in doubt; as a ball, doubt is None.


@cache
def relation(holds: Callable[[Any, Any], Any]) -> Operation:
    def doubt(_: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
        return ~((abs(a - b) >= da + db) | ((a == b) & (da + db < NOTHING)))

    def decide(a: Ball, b: Ball) -> bool | None:
        order = compare(a, b)
        return None if order is None else holds(order, 0)

    return Operation(holds, doubt, decide, total=True)


def _connective(join: np.ufunc, decisive: bool) -> Operation:
    def decide(a: bool | None, b: bool | None) -> bool | None:
        return decisive if decisive in (a, b) else None if None in (a, b) else a

    return Operation(join, lambda out, a, b, da, db: da | db, decide, total=True)


def _choice_error(_: Array, test: Array, a: Array, b: Array, doubt: Array, da: Array, db: Array) -> Array:
    return np.where(doubt, abs(a - b) + da + db, np.where(test, da, db))


def _extreme(pick: np.ufunc, pick_ball: Callable[[arb, arb], arb], order: int) -> Operation:
    def error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
        return np.where(abs(a - b) > da + db, np.where(out == a, da, db), da + db)

    def ball(a: Ball, b: Ball) -> Ball:
        if not (is_defined(a) and is_defined(b)):
            return NAN
        if isinstance(a, float) or isinstance(b, float):
            return a if compare(a, b) == order else b
        return pick_ball(a, b)

    return Operation(pick, error, ball, total=True)


AND = _connective(np.logical_and, False)
OR = _connective(np.logical_or, True)
NOT = Operation(np.logical_not, _unchanged, lambda a: None if a is None else not a, total=True)
CHOOSE = Operation(np.where, _choice_error, lambda c, a, b: NAN if c is None else a if c else b, total=True)
MIN = _extreme(np.minimum, arb.min, -1)
MAX = _extreme(np.maximum, arb.max, 1)


def _floor_ball(a: arb) -> arb:
    nearest = (a.mid() + 0.5).floor()
    order = compare(a, nearest)
    return NAN if order is None or a.rad() > 0.25 else nearest - (order < 0)


FLOOR = Operation(np.floor, lambda out, a, da: np.floor(a + da) - np.floor(a - da), _floor_ball)


# A line a*x + b near a point where an integral is cut: its value at the cut is exactly 0 at its own root.


def _offset(slope: Array, intercept: Array, cut: Array) -> Array:
    total = slope * cut + intercept
    return np.where(abs(total) <= 2 * SAME_CUT * abs(intercept), 0.0, total)


def _offset_error(out: Array, a: Array, b: Array, cut: Array, da: Array, db: Array, dcut: Array) -> Array:
    rounding = EPS * (abs(out) + (abs(a) != 1) * abs(a * cut))
    return np.where(out == 0, 0.0, da * abs(cut) + db + abs(a) * dcut + rounding)


def _offset_ball(slope: arb, intercept: arb, cut: arb) -> arb:
    total = slope * cut + intercept
    return arb(0) if total.is_finite() and total.contains(0) else total


def _log_line(offset: Array, slope: Array, distance: Array, log_distance: Array) -> Array:
    """log|offset + slope*distance|, where the distance may be beyond the range of floats."""
    far = np.log(abs(slope)) + log_distance
    if not offset.any():
        return far
    ratio = slope / offset * distance
    near = np.log(abs(offset)) + np.log1p(np.maximum(ratio, -2 - ratio))
    return np.where(abs(ratio) < 1e200, near, np.where(slope == 0, np.log(abs(offset)), far))


def _log_line_error(
    out: Array, a: Array, b: Array, d: Array, t: Array, da: Array, db: Array, dd: Array, _: Array
) -> Array:
    moved = (db + 2 * EPS * abs(b)) * d + abs(b) * dd
    relative = np.where((a == 0) | (d > 1e200), db / abs(b), (da + moved) / abs(a + b * d))
    return relative + 2 * EPS * (abs(out) + np.where(a == 0, abs(t), abs(np.log(abs(a)))))


OFFSET = Operation(_offset, _offset_error, _offset_ball)
EXACT_OFFSET = Operation(lambda slope, intercept, cut: slope * cut + intercept, _offset_error, _offset_ball)
LOG_LINE = Operation(_log_line, _log_line_error)


# Numbers held as a sign, 1 or -1, and the logarithm of their size.


def _sign(a: Array) -> Array:
    negative = a < 0
    return 1.0 - 2.0 * negative if negative.any() else ONE


def _sign_power(sign: Array, exponent: Array, log_size: Array) -> Array:
    if sign is ONE or not (sign < 0).any():
        return ONE
    return np.where(log_size == -np.inf, 1.0, sign**exponent)


def _scale(factor: Array, log_size: Array) -> Array:
    """The logarithm of a power, with 0**0 = 1."""
    return factor * log_size if factor.all() else np.where(factor == 0, 0.0, factor * log_size)


def _two_sided(log_size: Array, error: Array) -> Array:
    """A size that is all rounding error is only an upper bound, which is of no use to a root or a log."""
    return np.where((error > 0.5) & (error > 1e-6 * abs(log_size)), np.inf, error)


def _scale_error(out: Array, a: Array, b: Array, da: Array, db: Array) -> Array:
    db = np.where(a < 1, _two_sided(b, db), db)
    return _scale(np.asarray(da), abs(b)) + _scale(abs(a), db) + EPS * abs(out)


def _real_log(log_size: Array, sign: Array) -> Array:
    if sign is ONE or (sign > 0).all():
        return log_size
    return np.where((sign > 0) | (log_size == -np.inf), log_size, np.nan)


def _log_one_plus(a: Array) -> Array:
    return np.log1p(np.maximum(a, -2 - a))


class _LogSize:
    """log|a|. A value that is all rounding error is replaced by that error, so the bound survives."""

    @staticmethod
    def value(a: Array) -> Array:
        return np.log(abs(a))

    @staticmethod
    def tracked(values: list[Array], errors: list[Array]) -> tuple[Array, Array]:
        size = np.maximum(abs(values[0]), np.minimum(errors[0], 1e300))
        out = np.log(size)
        return out, 2 * errors[0] / (size + TINY) + 2 * EPS * abs(out)


class _LogSum:
    """The logarithm and sign of a sum, from those of its terms: log, sign, log, sign, ..."""

    @staticmethod
    def value(*terms: Array) -> tuple[Array, Array]:
        if len(terms) == 4:
            return _log_pair(*terms)
        top = terms[0]
        for log_size in terms[2::2]:
            top = np.maximum(top, log_size)
        top = np.clip(top, -1e308, 1e308)
        total = sum(sign * np.exp(size - top) for size, sign in zip(terms[::2], terms[1::2], strict=True))
        return top + np.log(abs(total)), _sign(total)

    def tracked(self, values: list[Array], errors: list[Array]) -> tuple[Any, Any]:
        out, sign = self.value(*values)
        mixing = 0.0 if len(values) == 4 else 4 * EPS
        slack = [
            np.where(size == -np.inf, size, size + np.log(np.expm1(np.minimum(d, 1)) + mixing) + d)
            for size, d in zip(values[::2], errors[::2], strict=True)
        ]
        log_error = np.logaddexp.reduce(np.broadcast_arrays(*slack))
        out = np.maximum(out, log_error)
        relative = np.where(log_error == -np.inf, 0, np.exp(log_error - out))
        inherited = sum(
            np.where(size + d >= out, d, 0) for size, d in zip(values[::2], errors[::2], strict=True)
        )
        rounding = EPS * (2 * abs(out) + abs(out - np.maximum(values[0], values[2])) * (mixing == 0))
        return (out, sign), (np.maximum(2 * relative, inherited) + rounding, 0.0)


def _log_pair(a: Array, sign_a: Array, b: Array, sign_b: Array) -> tuple[Array, Array]:
    """Keeps full relative accuracy in the logarithm of 1 + tiny, and in 1 - exp(tiny)."""
    top, gap = np.maximum(a, b), np.fmin(-abs(a - b), 0)
    alike = sign_a * sign_b
    rest = np.log1p(alike * np.exp(gap))
    if (alike > 0).all():
        return top + rest, sign_a
    rest = np.where((alike < 0) & (gap > -0.5), np.log(-np.expm1(gap)), rest)
    return top + rest, np.where(a >= b, sign_a, sign_b)


@cache
def part(index: int) -> Operation:
    return Operation(operator.itemgetter(index), lambda out, pair, errors: errors[index])


SIGN = Operation(_sign, _exact)
SIGN_PRODUCT = Operation(lambda a, b: b if a is ONE else a if b is ONE else a * b, _exact)
SIGN_POWER = Operation(_sign_power, _exact)
SCALE = Operation(_scale, _scale_error)
REAL_LOG = Operation(_real_log, lambda out, size, sign, error, _: _two_sided(size, error))
DEFINED = Operation(lambda size, sign: size if sign is ONE else size + 0 * sign, lambda *given: given[3])
RECIPROCAL = Operation(operator.neg, lambda out, size, error: _two_sided(size, error))
# A term of weight 0 adds nothing, whatever it multiplies: in logarithms, and in balls.
LOG_WEIGHTED = Operation(
    lambda weight, size: np.where(weight == -np.inf, weight, weight + size),
    lambda out, weight, *rest: np.where(weight == -np.inf, 0, _sum_error(out, weight, *rest)),
)
WEIGHTED = Operation(
    operator.mul, _product_error, lambda a, b: a if a == 0 else MULTIPLY.enclosed([a, b]), total=True
)
LOG_ONE_PLUS = Operation(_log_one_plus, lambda out, a, da: 2 * da / abs(1 + a) + 2 * EPS * abs(out))
LOG_SIZE = _LogSize()
LOG_SUM = _LogSum()
