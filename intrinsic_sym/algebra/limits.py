"""Limits on the size of what users declare, well above real use."""

import math

import sympy as sp

from ..errors import ModelError

MAX_CHARACTERS = 20_000
MAX_NODES = 10_000
MAX_DEPTH = 60
MAX_DIGITS = 2_000
MAX_EXPONENT = 1_000_000
MAX_SYMBOLS = 64
# SymPy works out these functions exactly at whole numbers, in a time that no limit could interrupt.
MAX_EXACT_ARGUMENT = 500


def digits(number: sp.Rational) -> float:
    return math.log10(max(abs(number.p), number.q))


def check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    """Refuse a power before SymPy starts to multiply it out."""
    whole = exponent.as_coeff_Add()[0]
    if not whole.is_Rational:
        return
    numbers = [f.as_base_exp() for f in sp.Mul.make_args(base)]
    length = sum(digits(b) * float(abs(e)) for b, e in numbers if b.is_Rational and e.is_Rational)
    if exponent.is_Rational and (abs(whole) > MAX_EXPONENT or length * abs(whole) > MAX_DIGITS):
        raise ModelError(
            f"A power is too large: exponents go up to {MAX_EXPONENT:,} and exact numbers up to "
            f"{MAX_DIGITS:,} digits. Declare the large number as a known constant."
        )


def check_size(expr: sp.Basic) -> None:
    count, waiting = 0, [(expr, 1)]
    while waiting:
        node, depth = waiting.pop()
        count += 1
        if count > MAX_NODES or depth > MAX_DEPTH:
            raise ModelError(
                f"The expression is too large: the limits are {MAX_NODES:,} operations, nested "
                f"{MAX_DEPTH} deep. Name its repeated parts as known constants."
            )
        if node.is_Pow:
            check_power(*node.args)
        waiting += [(arg, depth + 1) for arg in node.args]


def check_count(symbols: int) -> None:
    if symbols > MAX_SYMBOLS:
        raise ModelError(
            f"A model may declare {MAX_SYMBOLS} variables, parameters and constants in all, not {symbols}. "
            "Split it into independent parts."
        )
