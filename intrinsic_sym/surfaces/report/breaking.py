"""Equations that fit a page: a long sum is broken over lines, and a part still too wide gets a name."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import sympy as sp
from sympy.logic.boolalg import BooleanFunction

from ...algebra.trees import BINDERS, mapped, symbols_in
from .notation import MathPrinter, free_letter, named, split_at_binder

LINE = 40.0  # in ems
_SMALL = 6.0  # a part narrower than this is not worth a name
_TOKEN = re.compile(r"\\\\(?:\[\w+\])?|\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\S")
_WIDTHS = {
    **dict.fromkeys(["+", "-", r"\cdot", r"\times"], 1.2),
    **dict.fromkeys(["=", "<", ">", r"\leq", r"\geq", r"\neq", r"\in", r"\mid"], 1.35),
    **dict.fromkeys([r"\displaystyle", r"\mathrm", r"\text", r"\operatorname"], 0.0),
    **dict.fromkeys([r"\left", r"\right", r"\,"], 0.15),
    **dict.fromkeys([r"\log", r"\exp", r"\sin", r"\cos", r"\tan", r"\sum"], 1.6),
    **dict.fromkeys([r"\min", r"\max", r"\sinh", r"\cosh", r"\tanh"], 2.0),
    **dict.fromkeys([r"\sqrt", r"\int", r"\infty", r"\quad", "m", "M"], 1.0),
}


def width(tex: str) -> float:
    """About how many ems a formula takes."""
    return _run(iter(_TOKEN.findall(tex)))


def _run(tokens: Iterator[str]) -> float:
    """The width up to the end of a group or an environment, whose rows share their columns."""
    columns, column, cell, script = [0.0], 0, 0.0, 0.0
    for token in tokens:
        if token == "}" or token.startswith(r"\end"):
            break
        if token == "&" or token.startswith("\\\\"):
            column, cell = (column + 1 if token == "&" else 0), 0.0
            columns += [0.0] * (column + 1 - len(columns))
        elif token in "^_":  # a subscript and a superscript stand in one place
            wide = 0.72 * _item(next(tokens), tokens)
            cell, script = cell + max(wide - script, 0), wide
        else:
            cell, script = cell + _item(token, tokens), 0.0
        columns[column] = max(columns[column], cell)
    return sum(columns) + len(columns) - 1


def _item(token: str, tokens: Iterator[str]) -> float:
    if token == "{" or token.startswith(r"\begin"):
        return _run(tokens) + (0 if token == "{" else 2)
    if token in (r"\frac", r"\binom"):
        return max(_item(next(tokens), tokens) for _ in range(2)) + (0.3 if token == r"\frac" else 1.5)
    return _WIDTHS.get(token, 0.75 if token.isupper() else 0.56)


class Typesetter:
    """Sets the equations of one report. A long part keeps its name, so it is written out only once."""

    def __init__(self, formulas: Iterable[Any]) -> None:
        exprs = [formula for formula in formulas if isinstance(formula, sp.Basic)]
        self.printer = MathPrinter()
        self.letter = free_letter("ABCDUVW", {symbol for expr in exprs for symbol in expr.atoms(sp.Symbol)})
        self.bound = {x for expr in exprs for binder in expr.atoms(*BINDERS) for x in binder.variables}
        self.names: dict[sp.Basic, sp.Expr] = {}
        self._undefined: list[sp.Basic] = []

    def inline(self, formula: Any) -> str:
        return self.printer.doprint(formula)

    def display(self, lhs: Any, rhs: Any, mark: str) -> list[str]:
        """The equation, then the definitions of the names that it needs. The last ends with the mark."""
        rows = [self._equation("" if lhs is None else self._fitted(lhs, LINE), "=", rhs)]
        while self._undefined:
            part = self._undefined.pop(0)
            opening = r"\text{where}\quad " * (len(rows) == 1) + self.inline(self.names[part])
            rows.append(self._equation(opening, "=" if isinstance(part, sp.Expr) else r"\iff", part, part))
        marks = [","] * (len(rows) - 1) + [mark]
        return [_aligned([*row[:-1], row[-1] + end]) for row, end in zip(rows, marks, strict=True)]

    def _equation(self, left: str, relation: str, rhs: Any, defining: sp.Basic | None = None) -> list[str]:
        """Lines that hold ``&`` where they align."""
        relation, beside = relation if left else "", LINE - width(left) - 1.5
        if width(self.inline(rhs)) <= beside:
            return [f"{left} &{relation} {self.inline(rhs)}"]
        if beside < 0.7 * LINE:
            first, *rest = self._lines(rhs, LINE - 3, defining)
            return [f"&{left}", rf"&\quad {relation} {first}", *(rf"&\qquad {line}" for line in rest)]
        first, *rest = self._lines(rhs, beside - 1, defining)
        return [f"{left} &{relation} {first}", *(rf"&\quad {line}" for line in rest)]

    def _lines(self, expr: Any, room: float, defining: sp.Basic | None) -> list[str]:
        lines = [""]
        for joint, part in self._pieces(expr, room):
            tex = self._fitted(part, room - width(joint) - 1, defining)
            if part is not expr and isinstance(part, sp.Add | BooleanFunction):
                tex = rf"\left({tex}\right)"
            if lines[-1] and width(f"{lines[-1]} {joint} {tex}") > room:
                lines.append("")
            lines[-1] = f"{lines[-1]} {joint} {tex}".strip()
        return lines

    def _pieces(self, expr: sp.Basic, room: float) -> Iterator[tuple[str, sp.Basic]]:
        """The parts between which a line may end, each after its operator."""
        if isinstance(expr, sp.And | sp.Or):
            word = rf"\text{{ {expr.func.__name__.lower()} }}"
            yield from (
                (word * (i > 0), part) for i, part in enumerate(sorted(expr.args, key=sp.default_sort_key))
            )
        elif expr.is_Add or expr.is_Mul:
            for i, term in enumerate(self.printer._as_ordered_terms(expr)):
                joint, term = (
                    ("-", _negated(term)) if term.could_extract_minus_sign() else ("+" * (i > 0), term)
                )
                front, binder = split_at_binder(term)
                wide = binder is not None and width(self.inline(term)) > room - 3
                yield from [(joint, front), (r"\times", binder)] if wide else [(joint, term)]
        else:
            yield "", expr

    def _fitted(self, expr: sp.Basic, room: float, defining: sp.Basic | None = None) -> str:
        while width(tex := self.inline(expr)) > room and (part := self._widest(expr, defining)) is not None:
            if part not in self.names:
                self.names[part] = self._new_name(part)
                self._undefined.append(part)
            expr = _replaced(expr, part, self.names[part])
        return tex

    def _new_name(self, part: sp.Basic) -> sp.Expr:
        """A letter, which shows any variable of integration that it hides."""
        name = sp.Symbol(f"{self.letter}_{len(self.names) + 1}")
        hidden = sorted(symbols_in(part) & self.bound, key=str)
        return named("of", name, hidden) if hidden and isinstance(part, sp.Expr) else name

    def _widest(self, expr: sp.Basic, defining: sp.Basic | None) -> sp.Basic | None:
        """A sum or a compound condition, since those can be broken; failing that, another part."""
        if isinstance(expr, sp.And | sp.Or) and expr != defining:
            return expr
        for candidates in (_breakable(expr), _inner(expr), _halves(expr)):
            wide = {part: width(self.inline(part)) for part in candidates if part not in (expr, defining)}
            if wide and wide[best := max(wide, key=wide.__getitem__)] > _SMALL:
                return best
        return None


def _negated(term: sp.Expr) -> sp.Expr:
    """Minus a term, without multiplying a bracket out."""
    number, factors = term.as_coeff_mul()
    return sp.Mul(*[-number] * (number != -1), *factors, evaluate=False)


def _breakable(expr: sp.Basic) -> Iterator[sp.Basic]:
    for arg in expr.args:
        yield from [arg] if isinstance(arg, sp.Add | sp.And | sp.Or) else _breakable(arg)


def _inner(expr: sp.Basic) -> Iterator[sp.Basic]:
    for arg in expr.args:
        yield from [arg] if isinstance(arg, sp.Expr) and not arg.is_Matrix else _inner(arg)


def _halves(expr: sp.Basic) -> Iterator[sp.Basic]:
    """Each half of a long product."""
    if expr.is_Mul and (middle := len(expr.args) // 2) > 1:
        yield from (sp.Mul(*half, evaluate=False) for half in (expr.args[:middle], expr.args[middle:]))


def _replaced(expr: sp.Basic, part: sp.Basic, name: sp.Expr) -> sp.Basic:
    if expr.is_Mul and part.is_Mul and set(part.args) < set(expr.args):
        return sp.Mul(name, *(factor for factor in expr.args if factor not in part.args))
    return name if expr == part else mapped(lambda arg: _replaced(arg, part, name), expr)


def _aligned(lines: list[str]) -> str:
    if len(lines) == 1:
        return re.sub(r"(?<!\\)&", "", lines[0], count=1).strip()
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
