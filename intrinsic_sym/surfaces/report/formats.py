"""A report's sections as plain text, Markdown, LaTeX and JSON."""

import json
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import sympy as sp

from ...algebra.steps import Step
from .breaking import Typesetter
from .notation import MathPrinter, TextPrinter, glossary, latex_text
from .section import NEW_PARAGRAPH, Display, Prose, Row, Section, blocks, pieces

COLUMNS = 100
_UNBROKEN = "\N{NO-BREAK SPACE}"
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=1.1in]{geometry}
\usepackage{amsmath,amssymb}
\setlength{\parindent}{0pt}
\setlength{\emergencystretch}{4em}
\setlength{\jot}{1.2ex}
\allowdisplaybreaks
\begin{document}
"""


def _joined(prose: Iterable[Any], words: Callable[[str], str], formula: Callable[[Any], str]) -> str:
    return "".join(words(piece) if isinstance(piece, str) else formula(piece) for piece in prose).strip()


def _numbered(sections: Sequence[Section], prefix: str = "") -> Iterator[tuple[str, Section]]:
    for i, section in enumerate(sections, start=1):
        yield f"{prefix}{i}", section
        yield from _numbered(section.parts, f"{prefix}{i}.")


def _plain(prose: Iterable[Any], space: str = " ") -> str:
    return _joined(prose, str, lambda formula: TextPrinter().doprint(formula).replace(" ", space))


def _paragraph(prose: Prose) -> str:
    lines = textwrap.wrap(_plain(prose, _UNBROKEN), COLUMNS, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines).replace(_UNBROKEN, " ")


def _broken(formula: str, indent: int) -> str:
    """A formula over several lines, each ended at the outermost operator that leaves it reasonably full."""
    depths = list(accumulate((c in "([") - (c in ")]") for c in formula))
    breaks = [
        found.start() for found in re.finditer(r" (?=[-+=&|] |if )|(?<=,) |(?<=\))(?=[*/][^*])", formula)
    ]
    lines, start = list[str](), 0
    while len(formula) - start > (room := COLUMNS - indent - 4 * bool(lines)):
        if not (near := [i for i in breaks if start + room // 4 < i <= start + room]):
            break
        end = min(near, key=lambda i: (depths[i - 1], formula[i] != " ", formula[i + 1] != "=", -i))
        lines, start = [*lines, formula[start:end].strip()], end
    return " " * indent + ("\n" + " " * (indent + 4)).join([*lines, formula[start:].strip()])


def as_text(title: str, sections: Sequence[Section]) -> str:
    parts = [f"{title}\n{'=' * len(title)}"]
    for number, section in _numbered(sections):
        heading = f"{number}  {_plain(pieces(section.title))}"
        parts.append(heading if "." in number else f"\n{heading}\n{'-' * len(heading)}")
        for block in blocks(section.steps):
            parts.append(_paragraph(block) if isinstance(block, Prose) else "\n".join(map(_text_row, block)))
    return "\n\n".join(parts)


def _text_row(row: Row) -> str:
    show = TextPrinter().doprint
    left = "" if row.lhs is None else f"{show(row.lhs)} = "
    if isinstance(row.rhs, sp.MatrixBase):
        lines = row.rhs.table(TextPrinter(), colsep=",  ", align="center").splitlines()
    elif isinstance(row.rhs, sp.Piecewise):
        cases = [(show(v), "otherwise" if c is sp.true else f"if {show(c)}") for v, c in row.rhs.args]
        wide = max((len(value) for value, _ in cases if len(value) < COLUMNS // 2), default=0)
        lines = [f"{value:{wide}}   {condition}" for value, condition in cases]
    else:
        return _broken(left + show(row.rhs), 4)
    if len(left) + max(map(len, lines)) + 4 <= COLUMNS:
        return "\n".join(f"    {' ' * len(left) if i else left}{line}" for i, line in enumerate(lines))
    return "\n".join([_broken(left, 4)] * bool(left) + [_broken(line, 8) for line in lines])


class _Typeset:
    """What Markdown and LaTeX share: the mathematics."""

    def __init__(self, sections: Sequence[Section], escape: Callable[[str], str]) -> None:
        formulas = [formula for section in sections for formula in section.formulas()]
        self.setter, self.escape, self.terms = Typesetter(formulas), escape, glossary(formulas)

    def prose(self, prose: Iterable[Any]) -> str:
        return _joined(prose, self._words, lambda formula: f"${self.setter.inline(formula)}$")

    def _words(self, text: str) -> str:
        return re.sub(r"\b(\d)e-0?(\d+)\b", r"${\1 \\times 10^{-\2}}$", self.escape(text))

    def rows(self, display: Display) -> list[str]:
        return [tex for row in display for tex in self.setter.display(*row)]

    @property
    def notation(self) -> str:
        meanings = "; ".join(f"${tex}$ is {meaning}" for tex, meaning in self.terms)
        return f"Logarithms are natural{'; ' * bool(meanings)}{meanings}."


def _markdown_text(text: str) -> str:
    """Character references, which no dialect of Markdown or MathJax acts on."""
    return re.sub(r"[\\`*_\[\]<>&$#|~\n]", lambda found: f"&#{ord(found[0])};", text).replace(
        "&#36;", "<span>&#36;</span>"
    )


def as_markdown(title: str, sections: Sequence[Section]) -> str:
    page = _Typeset(sections, _markdown_text)
    parts = [f"# {_markdown_text(title)}", page.notation]
    for number, section in _numbered(sections):
        parts.append(f"{'#' * (2 + number.count('.'))} {number} {page.prose(pieces(section.title))}")
        for block in blocks(section.steps):
            parts += (
                [page.prose(block)]
                if isinstance(block, Prose)
                else [f"$$\n{r}\n$$" for r in page.rows(block)]
            )
    return "\n\n".join(parts) + "\n"


def as_latex(title: str, sections: Sequence[Section]) -> str:
    page = _Typeset(sections, latex_text)
    parts = [rf"\begin{{center}}\Large {latex_text(title)}\end{{center}}", page.notation]
    for number, section in _numbered(sections):
        parts.append(f"\n\\{'sub' * number.count('.')}section{{{page.prose(pieces(section.title))}}}")
        for block in blocks(section.steps):
            if isinstance(block, Prose):
                parts.append("\n\\medskip " * block.opens + page.prose(block))
            else:
                parts.append("\\begin{gather*}\n" + " \\\\\n".join(page.rows(block)) + "\n\\end{gather*}")
    return _PREAMBLE + "\n".join(parts) + "\n\n\\end{document}\n"


def as_json(title: str, sections: Sequence[Section]) -> str:
    return (
        json.dumps({"title": title, "sections": [_section_data(each) for each in sections]}, indent=2) + "\n"
    )


def _section_data(section: Section) -> dict[str, Any]:
    return {
        "name": section.name,
        "title": _plain(pieces(section.title)),
        "status": section.status,
        "result": _data(section.result),
        "steps": [_step_data(step) for step in section.steps if step != NEW_PARAGRAPH],
        "parts": [_section_data(part) for part in section.parts],
    }


def _step_data(step: Step) -> dict[str, Any]:
    return {"text": _plain(pieces(step)), "lhs": _data(step.lhs), "rhs": _data(step.rhs)}


def _data(value: Any) -> Any:
    """A formula as text and as LaTeX, and a matrix as a list of rows."""
    value = value.tolist() if isinstance(value, sp.MatrixBase) else value
    if isinstance(value, Mapping):
        return {str(key): _data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_data(entry) for entry in value]
    if isinstance(value, sp.Basic):
        return {"text": TextPrinter().doprint(value), "latex": MathPrinter().doprint(value)}
    return value


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex, "json": as_json}
