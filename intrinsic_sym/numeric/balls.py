"""Ball arithmetic: Arb's numbers, which carry a rigorous bound on their own error.

An infinite value is a Python float, so that it stays distinct from a ball that is merely too wide.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import sympy as sp
from flint import acb, arb, ctx

Ball: TypeAlias = arb | float
NAN = arb("nan")
# A real number of which nothing is known. The radius outweighs exp(-x) for any product x of 60 floats.
VAGUE = arb(0, (1, 1 << 65536))
# From this precision on, two balls that overlap count as equal.
DECISIVE_BITS = 256
_lock = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work at this precision. Arb has one precision per process, so threads take turns."""
    with _lock:
        before = ctx.prec
        try:
            ctx.prec = bits
            yield
        finally:
            ctx.prec = before


def to_ball(number: float | sp.Expr) -> Ball:
    """A float, or a SymPy number or named constant, at the working precision."""
    if isinstance(number, float):
        return arb(number) if math.isfinite(number) else NAN if math.isnan(number) else float(number)
    if number.is_Rational:
        return arb(number.p) / number.q
    if number in (sp.oo, -sp.oo, sp.nan):
        return to_ball(float(number))
    exact = number if number.is_Float else number.evalf(ctx.dps + 10)
    sign, mantissa, exponent, _ = exact._mpf_
    ball = arb(((-1) ** sign * int(mantissa), int(exponent)))
    return ball if number.is_Float else ball * arb(1, (1, -ctx.prec))


def is_defined(ball: Ball) -> bool:
    return isinstance(ball, float) or ball.is_finite()


def real(ball: acb) -> arb:
    return ball.real if ball.imag.contains(0) else NAN


def compare(left: Ball, right: Ball) -> int | None:
    """The sign of ``left - right``, or None where that takes more precision or is undefined."""
    if not (is_defined(left) and is_defined(right)):
        return None
    if left > right or left < right:
        return 1 if left > right else -1
    return 0 if left == right or ctx.prec >= DECISIVE_BITS else None


def power(base: arb, exponent: arb) -> arb:
    """Arb's own power is undefined on a ball around 0, even for a square."""
    if base.contains(0) and exponent > 0 and not base.is_zero():
        return arb(0, (base.abs_upper() ** exponent).abs_upper())
    return base**exponent
