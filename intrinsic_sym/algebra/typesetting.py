"""LaTeX in which a user's names stay text."""

import re
import unicodedata
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary

from .ranges import Range

_GREEK = greek_letters_set - {"omicron"} | {"varepsilon", "varphi", "vartheta", "varrho", "ell"}
_GREEK |= {name for name, tex in tex_greek_dictionary.items() if name.istitle() and tex.startswith("\\")}
_GREEK -= {name for name, tex in tex_greek_dictionary.items() if "mathrm" in tex}
IN_MATH = {c: "\\" + c for c in "_{}#%&$ "} | {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}"}
IN_MATH |= {c: f"{{{c}}}" for c in "<>*[]"} | {"`": "'", "|": r"{\vert}", '"': "''"}


class Printer(LatexPrinter):
    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        """SymPy would read the name ``local`` as a script ``lo``, and would let a backslash through."""
        if not (parts := re.fullmatch(r"([^\W\d_]+)(\d*)((?:_[^\W_]+)*)", expr.name)):
            return self._word(expr.name)
        below = ",".join(map(self._word, filter(None, [parts[2], *parts[3].split("_")])))
        return self._word(parts[1]) + (f"_{{{below}}}" if below else "")

    _print_Dummy = _print_Symbol

    def _word(self, word: str) -> str:
        if word in _GREEK:
            return f"\\{word}"
        if word.isascii() and (word.isdigit() or (len(word) == 1 and word.isalpha())):
            return word
        if len(word) == 1 and (letter := greek(word)):
            return letter
        return r"\mathrm{" + "".join(IN_MATH.get(c) or self._character(c) for c in word) + "}"

    def _character(self, character: str) -> str:
        if character.isascii() and character.isprintable():
            return character
        letter = greek(character)
        return f"{{{letter}}}" if letter else rf"\text{{{self.spelled(character)}}}"

    def spelled(self, character: str) -> str:
        """A character that is neither plain ASCII nor Greek, in text mode. A screen shows it as it is."""
        return character if character.isprintable() else " "

    def _print_Range(self, span: Range) -> str:
        lo, hi = self._print(span.lo), self._print(span.hi)
        return rf"\{{{lo}, \dots, {hi}\}}" if span.integer else rf"\left({lo}, {hi}\right)"


def latex(expr: Any) -> str:
    return Printer().doprint(expr)


def greek(character: str) -> str:
    """The command for a Greek letter, or nothing."""
    words = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").lower().split()
    if words[:1] != ["greek"]:
        return ""
    name = words[-1].replace("lamda", "lambda")
    name = name.title() if "capital" in words else name
    return f"\\{name}" if name in _GREEK else ""
