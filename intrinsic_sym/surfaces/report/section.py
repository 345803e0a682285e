"""One part of a report, and the paragraphs and displays in which its steps are set."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from string import Formatter
from typing import Any, Literal, NamedTuple

import sympy as sp

from ...algebra.steps import Step
from ...algebra.trees import size
from .notation import named

Status = Literal["done", "unavailable", "out of time", "failed"]
NEW_PARAGRAPH = Step("")
_INLINE_SIZE = 18  # nodes; a larger formula is displayed
_LEGIBLE_SIZE = 300  # nodes; a larger formula within a sentence helps no reader
_MATRIX_SIZE = 56  # nodes across a row; a wider matrix is given entry by entry


@dataclass(frozen=True)
class Section:
    """A ``result`` with the ``steps`` that state it, derive it and check it.

    Unless the ``status`` is "done", the result is None and the steps say why.
    """

    name: str
    title: Step
    status: Status
    result: Any
    steps: tuple[Step, ...]
    parts: tuple["Section", ...] = ()

    def formulas(self) -> Iterator[Any]:
        for step in (self.title, *self.steps):
            yield from (step.lhs, step.rhs, *step.formulas)
        for part in self.parts:
            yield from part.formulas()


class Row(NamedTuple):
    """A displayed formula, or equation, with the punctuation that follows it."""

    lhs: Any
    rhs: Any
    mark: str


class Prose(list[Any]):
    """Words, as strings, and the formulas among them. They may open a new paragraph."""

    def __init__(self, opens: bool = False) -> None:
        super().__init__()
        self.opens = opens


class Display(list[Row]):
    """Consecutive displayed formulas."""


def pieces(step: Step) -> Iterator[Any]:
    """The words and formulas of a step's sentence, in turn."""
    formulas = iter(step.formulas)
    for words, field, _, _ in Formatter().parse(step.text):
        yield words
        if field is not None:
            yield next(formulas)


def blocks(steps: tuple[Step, ...]) -> list[Prose | Display]:
    """The steps as running text. A sentence is said once for all the equations that follow from it."""
    items: list[Any] = []
    for _, run in groupby(steps, lambda step: (step.text, step.formulas, step.rhs is None)):
        first, *others = run
        if first == NEW_PARAGRAPH:
            items.append(NEW_PARAGRAPH)
            continue
        items += [" ", *(part for piece in pieces(first) for part in _placed(piece))]
        if first.rhs is not None:
            for step, mark in zip((first, *others), "," * len(others) + ".", strict=True):
                items += _displayed(step.lhs, step.rhs, mark)
    return _grouped(items)


def _placed(piece: Any) -> list[Any]:
    if isinstance(piece, sp.Basic) and size(piece) > _LEGIBLE_SIZE:
        return ["[a long formula, which the JSON form of this report gives]"]
    if isinstance(piece, sp.Basic) and (size(piece) > _INLINE_SIZE or piece.has(sp.Piecewise, sp.MatrixBase)):
        return _displayed(None, piece, "")
    return [piece]


def _displayed(lhs: Any, rhs: Any, mark: str) -> list[Any]:
    if not isinstance(rhs, sp.MatrixBase):
        return [Row(lhs, rhs, mark)]
    if rhs.shape == (1, 1):
        return [Row(lhs, rhs[0], mark)]
    if sum(max(map(size, column)) + 4 for column in rhs.T.tolist()) <= _MATRIX_SIZE:
        return [Row(lhs, rhs, mark)]
    name, symmetric = sp.Symbol("M") if lhs is None else lhs, rhs == rhs.T
    entries = {(i, j): value for (i, j), value in sorted(rhs.todok().items()) if i <= j or not symmetric}
    rows = [Row(named("entry", name, i + 1, j + 1), value, ",") for (i, j), value in entries.items()]
    others = ["given by symmetry"] * symmetric + ["equal to 0"] * (0 in list(rhs))
    ending = f"with the other entries {' or '.join(others)}"
    return (
        [*rows, ending + mark, *[NEW_PARAGRAPH] * bool(mark)]
        if others
        else [*rows[:-1], rows[-1]._replace(mark=mark)]
    )


def _grouped(items: list[Any]) -> list[Prose | Display]:
    found: list[Any] = [Prose()]
    for item in items:
        if item is NEW_PARAGRAPH:
            found.append(Prose(opens=True))
            continue
        if isinstance(item, str) and isinstance(found[-1], Display):
            if item.startswith((".", ",", ";")):  # punctuation belongs to the display before it
                found[-1][-1] = found[-1][-1]._replace(mark=item[0])
            if not (item := item.lstrip(".,;: ")):
                continue
        kind = Display if isinstance(item, Row) else Prose
        if not isinstance(found[-1], kind):
            found.append(kind())
        found[-1].append(item)
    return [block for block in found if any(not isinstance(item, str) or item.strip() for item in block)]
