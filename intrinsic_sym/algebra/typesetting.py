"""LaTeX in which a user's names stay text."""

import re
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter

from .ranges import Range


class Printer(LatexPrinter):
    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        if re.fullmatch(r"[^\W_]+(_[^\W_]+)*", expr.name):
            return super()._print_Symbol(expr, style)
        return r"\mathrm{" + r"\,".join(re.findall(r"[^\W_]+", expr.name)) + "}"

    _print_Dummy = _print_Symbol

    def _print_Range(self, span: Range) -> str:
        lo, hi = self._print(span.lo), self._print(span.hi)
        return rf"\{{{lo}, \dots, {hi}\}}" if span.integer else rf"\left({lo}, {hi}\right)"


def latex(expr: Any) -> str:
    return Printer().doprint(expr)
