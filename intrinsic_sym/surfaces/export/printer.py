"""What the three languages share: safe names, arithmetic, and the helpers that a function needs."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import ClassVar, TypeAlias

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ...errors import ModelError
from .lowering import Routine

Result: TypeAlias = sp.Expr | list[list[sp.Symbol]]  # a value, or the names of a matrix's entries
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def words(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", code))


@cache
def _helpers(file: str) -> dict[str, str]:
    """The definitions in a file of helpers. Each is headed by ``== name``, and ``$`` marks its prefix."""
    parts = re.split(r"^== (\w+)\n", (files(__package__) / "helpers" / file).read_text("utf-8"), flags=re.M)
    return {name: code.strip() for name, code in zip(parts[1::2], parts[2::2], strict=True)}


def _spelled(letter: str) -> str:
    """A Greek letter by its name."""
    found = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, ""))
    if not found:
        return "" if unicodedata.combining(letter) else letter
    name = found[2].lower().replace("lamda", "lambda")
    return name if found[1] == "SMALL" else name.title()


def _plain(name: str) -> str:
    """Letters and digits of ASCII, joined by single underscores and starting with a letter."""
    letters = "".join(map(_spelled, unicodedata.normalize("NFKD", name)))
    plain = "_".join(re.findall("[A-Za-z0-9]+", letters))[:40].rstrip("_")
    return plain if plain[:1].isalpha() else f"x{plain}"


class Printer(StrPrinter):
    """Prints lowered expressions. A subclass gives one language's tables and its layout of functions."""

    helper_file: ClassVar[str]
    builtins: ClassVar[dict[str, str]]  # a function's name in the language, or a template for its arguments
    keywords: ClassVar[frozenset[str]]  # also the names that the layout itself uses
    constants: ClassVar[dict[sp.Expr, str]]
    comment: ClassVar[str] = "#"
    power: ClassVar[str] = "^"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.helpers = name, _helpers(self.helper_file)
        self.functions = self.builtins.keys() | self.helpers.keys()
        self.names: dict[sp.Symbol, str] = {}
        self.taken = {name, *self.keywords, *(f"{name}_{helper}" for helper in self.helpers)}
        self.called: set[str] = set()

    def declare(self, symbols: Iterable[sp.Symbol]) -> None:
        """Give each symbol a name of its own. Those that can keep theirs choose first."""
        for symbol in sorted(symbols, key=lambda s: s.name != _plain(s.name) or s.name in self.taken):
            if symbol not in self.names:
                stem = name = _plain(symbol.name)
                for i in range(1, len(self.taken) + 2):
                    if name not in self.taken:
                        break
                    name = f"{stem}_" if i == 1 else f"{stem}_{i}"
                self.names[symbol] = name
                self.taken.add(name)

    def listed(self, exprs: Iterable[sp.Basic], prefix: str = "") -> str:
        return ", ".join(prefix + self._print(expr) for expr in exprs)

    def after_ends(self, routine: Routine, prefix: str = "") -> str:
        return ", ".join(prefix + name for name in ("lo", "hi", *map(self._print, routine.arguments)))

    def use(self, function: str) -> str:
        """A function's name or template. A helper bears the exported name, so that exports never clash."""
        self.called.add(function)
        return (
            f"{self.name}_{function}" if function in self.helpers else self.builtins.get(function, function)
        )

    def needed(self) -> list[str]:
        """The definitions of the helpers in use."""
        return [
            code.replace("$", f"{self.name}_") for name, code in self.helpers.items() if name in self.called
        ]

    def routine(self, name: str, routine: Routine) -> str:
        """The function that gives one integral or sum."""
        raise NotImplementedError

    def function(self, arguments: Sequence[sp.Symbol], body: dict[sp.Symbol, sp.Expr], result: Result) -> str:
        """The exported function, which assigns the ``body`` and returns the ``result``."""
        raise NotImplementedError

    def source(self, definitions: list[str]) -> str:
        """The whole text, given the definitions in order."""
        raise NotImplementedError

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names[symbol]

    _print_Dummy = _print_Symbol

    def _print_Function(self, expr: sp.Function) -> str:
        name, args = type(expr).__name__, [self._print(arg) for arg in expr.args]
        if name in _COMPARISONS:
            return f"({args[0]} {name} {args[1]})"
        form = self.use(name)
        return form.format(*args) if "{" in form else f"{form}({', '.join(args)})"

    def _print_Pow(self, expr: sp.Pow) -> str:
        if expr.exp.is_Rational and expr.exp < 0:
            below = sp.Pow(expr.base, -expr.exp, evaluate=False) if expr.exp != -1 else expr.base
            return f"{self._print(sp.S.One)}/{self.parenthesize(below, PRECEDENCE['Mul'])}"
        if expr.exp is sp.S.Half:
            return f"{self.builtins['sqrt']}({self._print(expr.base)})"
        return self.power.join(self.parenthesize(arg, PRECEDENCE["Pow"]) for arg in expr.args)

    def _print_Float(self, number: sp.Expr) -> str:
        if math.isinf(float(number)):
            raise ModelError(
                f"{number.evalf(3)} is beyond the range of floats. Rescale the result, or use log=True."
            )
        return repr(float(number))

    def _print_Integer(self, number: sp.Integer) -> str:
        return str(number.p) if abs(number.p) < 2**53 else self._print_Float(number)

    _print_Zero = _print_Integer

    def _print_Rational(self, number: sp.Rational) -> str:
        return f"{self._print(sp.S(number.p))}/{self._print(sp.S(number.q))}"

    def _print(self, expr: sp.Basic, **settings: object) -> str:
        if expr in self.constants:
            return self.constants[expr]
        if expr.is_NumberSymbol:
            return self._print_Float(expr)
        if expr.is_Atom and not (expr.is_Symbol or expr.is_Number):
            raise ModelError(f"{expr} is not a real number, so it cannot be exported. Rewrite the result.")
        return super()._print(expr, **settings)
