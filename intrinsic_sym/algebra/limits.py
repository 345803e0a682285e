"""Limits on the size of what users declare, well above real use."""

import math

import sympy as sp

from ..errors import ModelError

MAX_CHARACTERS = 20_000
MAX_NODES = 10_000
MAX_DEPTH = 60
MAX_DIGITS = 2_000
MAX_WORKING_DIGITS = 100_000  # of a number that arises from bound values
MAX_EXPONENT = 1_000_000
MAX_SYMBOLS = 64
# SymPy works out these functions exactly at whole numbers, in a time that no limit could interrupt.
MAX_EXACT_ARGUMENT = 500
_AS_A_SYMBOL = "Keep the large number as a symbol, and give its value to lambdify."


def digits(number: sp.Rational) -> float:
    return math.log10(max(abs(number.p), number.q))


def check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    """Refuse a power before SymPy starts to multiply it out."""
    if exponent.is_Rational:
        if abs(exponent) > MAX_EXPONENT:
            raise ModelError(f"A power is too large: exponents go up to {MAX_EXPONENT:,}. {_AS_A_SYMBOL}")
        check_digits(base, exponent, MAX_DIGITS)


def check_digits(base: sp.Expr, exponent: sp.Rational, most: int) -> None:
    numbers = [f.as_base_exp() for f in sp.Mul.make_args(base)]
    length = sum(digits(b) * float(abs(e)) for b, e in numbers if b.is_Rational and e.is_Rational)
    if length and length * abs(exponent) > most:
        raise ModelError(f"A power is too large: it would have over {most:,} digits. {_AS_A_SYMBOL}")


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
