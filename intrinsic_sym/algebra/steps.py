"""The record of how a result was reached."""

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
