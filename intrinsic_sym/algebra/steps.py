"""The record of how a result was reached."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    """One thing that the engine did: a sentence, and the equation ``lhs = rhs`` where there is one.

    ``formulas`` are SymPy objects that fill the ``{}`` in the sentence, so that each format can
    typeset them in its own way.
    """

    text: str
    formulas: tuple[Any, ...] = ()
    lhs: Any = None
    rhs: Any = None

    @property
    def sentence(self) -> str:
        return self.text.format(*self.formulas)


@dataclass(frozen=True)
class Derivation:
    """A result with the steps that gave it, its check included."""

    result: Any
    steps: tuple[Step, ...] = ()


def listed(items: Iterable[object]) -> str:
    """``a, b and c``."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def slots(count: int) -> str:
    """Places for so many formulas in a step's sentence."""
    return listed(["{}"] * count)


def verbatim(text: str) -> str:
    """Text for a step in which a brace is no place for a formula."""
    return text.replace("{", "{{").replace("}", "}}")
