"""How a report writes formulas and words, as plain text and as LaTeX."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter

from ...algebra.calculus import order_derivative
from ...algebra.ranges import Range
from ...algebra.trees import PLACE, size
from ...algebra.typesetting import IN_MATH, Printer, greek

# The names that steps use for quantities, each an undefined function: as text, and as LaTeX.
_FORMS = {
    "E": ("E[{}]", r"\operatorname{{E}}\left[{}\right]"),
    "KL": ("KL({} || {})", r"\operatorname{{KL}}({} \,\Vert\, {})"),
    "discrepancy": ("delta({}, {})", r"\delta({}, {})"),
    "given": ("{}({} | {})", r"{}({} \mid {})"),
    "of": ("{}({})", "{}({})"),
    "log_density": ("l", r"\ell"),
    "score": ("dl/d{}", r"\frac{{\partial \ell}}{{\partial {}}}"),
    "entry": ("{}[{}, {}]", "{{{}}}_{{{},{}}}"),
    "member": ("{} in {}", r"{} \in {}"),
    "interval": ("({}, {})", r"\left({}, {}\right)"),
    "onwards": ("{{{}, {}, ...}}", r"\{{{}, {}, \dots\}}"),
    "whole": ("{{{}, ..., {}}}", r"\{{{}, \dots, {}\}}"),
}
_SPECIAL = {
    sp.polygamma: (r"\psi", "the digamma function, with derivatives shown by primes"),
    type(sp.EulerGamma): (r"\gamma_{\mathrm{E}}", "Euler's constant"),
    sp.besseli: (r"I_{\nu}", "the modified Bessel function of the first kind"),
    sp.besselk: (r"K_{\nu}", "the modified Bessel function of the second kind"),
    sp.uppergamma: (r"\Gamma(a, z)", "the upper incomplete gamma function"),
    sp.lowergamma: (r"\gamma(a, z)", "the lower incomplete gamma function"),
    sp.expint: (r"\operatorname{E}_{n}", "the generalised exponential integral"),
    sp.polylog: (r"\operatorname{Li}_{s}", "the polylogarithm"),
    sp.zeta: (r"\zeta", "the zeta function"),
    sp.hyper: (r"{}_{p}F_{q}", "the generalised hypergeometric function"),
}
_IN_TEXT = {c: "\\" + c for c in "_{}#%&$"} | {c: f"${IN_MATH[c]}$" for c in "\\^~<>|"}
_IN_TEXT |= {
    '"': "''",
    "`": "{`}",
    "–": "--",
    "—": "---",
    "’": "'",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "ł": r"{\l}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030a\u030b\u030c\u0327", "`'^~=u\"rHvc", strict=True)
)


def named(form: str, *args: Any) -> sp.Expr:
    """A quantity's name, such as ``KL(p || q)``, which can stand in a formula."""
    return sp.Function(form)(*(sp.Tuple(*arg) if isinstance(arg, list) else arg for arg in args))


def member(symbol: sp.Symbol, span: Range) -> sp.Expr:
    if span.integer and span.hi == sp.oo and span.lo != -sp.oo:
        return named("member", symbol, named("onwards", span.lo, span.lo + 1))
    return named("member", symbol, named("whole" if span.integer else "interval", span.lo, span.hi))


def free_letter(letters: str, symbols: Iterable[sp.Symbol]) -> str:
    """The first of the letters that is no symbol's name, with or without a subscript."""
    taken = {re.split(r"[\d_]", symbol.name)[0] for symbol in symbols}
    return next((letter for letter in letters if letter not in taken), letters)


def glossary(formulas: Iterable[Any]) -> list[tuple[str, str]]:
    """The special functions in the formulas, as LaTeX and in words."""
    exprs = [formula for formula in formulas if isinstance(formula, sp.Basic)]
    return [entry for kind, entry in _SPECIAL.items() if any(expr.has(kind) for expr in exprs)]


class _Conventions:
    """What both printers share: the report's names, and sums that open with a positive term."""

    column: int
    _print: Callable[..., str]

    def _as_ordered_terms(self, expr: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        terms = expr.as_ordered_terms(order=order)
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return sorted(terms, key=lambda term: term is not first)

    def _named(self, call: AppliedUndef) -> str:
        args = [", ".join(map(self._print, arg if isinstance(arg, sp.Tuple) else [arg])) for arg in call.args]
        if call.name in _FORMS:
            return _FORMS[call.name][self.column].format(*args)
        return f"{self._print(sp.Symbol(call.name))}({', '.join(args)})"

    def _print_Tuple(self, items: sp.Tuple) -> str:
        return self._print(items[0]) if len(items) == 1 else f"({', '.join(map(self._print, items))})"


class TextPrinter(_Conventions, StrPrinter):
    """SymPy's own spelling, so that a formula can be pasted back."""

    column = 0

    def _print_AppliedUndef(self, call: AppliedUndef) -> str:
        return self._named(call)

    def _print_Equality(self, equality: sp.Eq) -> str:
        return f"{self._print(equality.lhs)} = {self._print(equality.rhs)}"

    def _print_Dummy(self, symbol: sp.Dummy) -> str:
        return symbol.name

    def _print_Function(self, call: sp.Function) -> str:
        return self._named(call) if isinstance(call, AppliedUndef) else super()._print_Function(call)


class MathPrinter(_Conventions, Printer):
    """LaTeX as a statistics journal writes it, within what both pdfLaTeX and MathJax know."""

    column = 1

    def spelled(self, character: str) -> str:
        return _in_text(character)

    def _print_Function(self, call: sp.Function, exp: str | None = None) -> str:
        if isinstance(call, AppliedUndef):
            return _raised(self._named(call), exp)
        return super()._print_Function(call, exp)

    def _call(self, head: str, argument: sp.Expr, exp: str | None) -> str:
        return _raised(rf"{head}{{\left({self._print(argument)}\right)}}", exp)

    def _print_polygamma(self, call: sp.polygamma, exp: str | None = None) -> str:
        order, z = call.args
        primes = "'" * int(order) if order in (0, 1, 2) else f"^{{({self._print(order)})}}"
        return self._call(rf"\psi{primes}", z, exp)

    def _print_loggamma(self, call: sp.loggamma, exp: str | None = None) -> str:
        plain = self._call(r"\log\Gamma", call.args[0], None)
        return rf"\left[{plain}\right]^{{{exp}}}" if exp else plain

    def _print_ExpBase(self, call: sp.exp, exp: str | None = None) -> str:
        power = call.args[0]
        if size(power) > 7 or r"\frac" in self._print(power):
            return self._call(r"\exp", power, exp)
        return super()._print_ExpBase(call, exp)

    def _print(self, expr: Any, **options: Any) -> str:
        """SymPy's constants print themselves, so no method of a printer can override them."""
        if expr is sp.EulerGamma:
            return _SPECIAL[type(expr)][0]
        return r"\text{undefined}" if expr is sp.nan else super()._print(expr, **options)

    def _print_Add(self, total: sp.Add, order: str | None = None) -> str:
        """Halves share one fraction, as in the (n + 1)/2 of a gamma function."""
        numbers, rests = zip(*(term.as_coeff_Mul(rational=True) for term in total.args), strict=True)
        if {number.q for number in numbers} != {2} or not all(rest.is_Atom for rest in rests):
            return super()._print_Add(total, order)
        sign = -1 if max(numbers) < 0 else 1
        return "- " * (sign < 0) + rf"\frac{{{self._print(2 * sign * total)}}}{{2}}"

    def _print_Mul(self, product: sp.Mul) -> str:
        front, binder = split_at_binder(product)
        if binder is None:
            return super()._print_Mul(product)
        return f"{self.coefficient(front)} {self._print(binder)}".strip()

    def coefficient(self, front: sp.Expr) -> str:
        if front.is_Add:
            return rf"\left({self._print(front)}\right)"
        return {1: "", -1: "-"}[front] if front in (1, -1) else self._print(front)

    def _print_Integral(self, integral: sp.Integral) -> str:
        return super()._print_Integral(integral).replace(r"\int\limits", r"\int")

    def _print_Subs(self, at: sp.Subs) -> str:
        """A derivative in a function's order has a placeholder for its variable, which needs a plain name."""
        if order_derivative(at) is None:
            return super()._print_Subs(at)
        taken = {symbol.name for symbol in at.free_symbols}
        letter = next(name for name in ("s", "r", "v", "w", PLACE.name) if name not in taken)
        return super()._print_Subs(at).replace(self._print(PLACE), self._print(sp.Symbol(letter)))

    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        conditions = [
            r"\text{otherwise}" if condition is sp.true else rf"\text{{if }} {self._print(condition)}"
            for _, condition in cases.args
        ]
        rows = [
            rf"\displaystyle {self._print(case.expr)} & {c}"
            for case, c in zip(cases.args, conditions, strict=True)
        ]
        return r"\begin{cases} " + r" \\[1ex] ".join(rows) + r" \end{cases}"

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        rows = (
            " & ".join(rf"\displaystyle {self._print(entry)}" for entry in row) for row in matrix.tolist()
        )
        return r"\begin{pmatrix} " + r" \\[2ex] ".join(rows) + r" \end{pmatrix}"

    def _print_And(self, condition: sp.And) -> str:
        return self._print_LogOp(sorted(condition.args, key=sp.default_sort_key), r"\text{ and }")

    def _print_Or(self, condition: sp.Or) -> str:
        return self._print_LogOp(sorted(condition.args, key=sp.default_sort_key), r"\text{ or }")


def split_at_binder(term: sp.Expr) -> tuple[sp.Expr, sp.Expr | None]:
    """A product's one integral or sum, which is written after the other factors and their fraction."""
    binders = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.Integral | sp.Sum)]
    if len(binders) != 1 or not term.is_Mul:
        return term, None
    return sp.Mul(*(factor for factor in term.args if factor is not binders[0]), evaluate=False), binders[0]


def _raised(tex: str, exp: str | None) -> str:
    return tex if exp is None else f"{{{tex}}}^{{{exp}}}"


def _in_text(character: str) -> str:
    """What pdfLaTeX's standard fonts lack is shown by its code point."""
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character in _IN_TEXT:
        return _IN_TEXT[character]
    if character.isspace() or (character.isascii() and character.isprintable()):
        return " " if character.isspace() else character
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"${letter}$" if (letter := greek(character)) else f"[U+{ord(character):04X}]"


def latex_text(text: str) -> str:
    """Words, with nothing in them that LaTeX would obey."""
    return "".join(map(_in_text, text))
