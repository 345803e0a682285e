"""The range of one variable, parameter or constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp

INFINITE = (sp.oo, -sp.oo)


@dataclass(frozen=True)
class Range:
    """An open real interval, or the integers from ``lo`` to ``hi`` inclusive."""

    lo: sp.Expr
    hi: sp.Expr
    integer: bool = False

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.lo.free_symbols | self.hi.free_symbols

    def end(self, side: int) -> sp.Expr:
        """The upper end for side 1, and the lower for -1."""
        return self.hi if side > 0 else self.lo

    def xreplace(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Range":
        return Range(self.lo.xreplace(values), self.hi.xreplace(values), self.integer)

    def __repr__(self) -> str:
        return f"{'integers' * self.integer}({self.lo}, {self.hi})"


REAL, POSITIVE = Range(-sp.oo, sp.oo), Range(sp.S.Zero, sp.oo)


class Integers(NamedTuple):
    """A range of integers as the user wrote it: its ends may still be text."""

    lo: Any
    hi: Any


def integers(lo: Any, hi: Any) -> Integers:
    """The integers from ``lo`` to ``hi``, both included. An end is a number, an expression or text."""
    return Integers(lo, hi)


def assumed_range(symbol: sp.Symbol) -> Range:
    """The range that an undeclared symbol's own assumptions give it."""
    integer = bool(symbol.is_integer)
    lo = sp.S(int(integer)) if symbol.is_positive else sp.S.Zero if symbol.is_nonnegative else -sp.oo
    hi = -sp.S(int(integer)) if symbol.is_negative else sp.S.Zero if symbol.is_nonpositive else sp.oo
    return Range(lo, hi, integer)
