"""What ``verify`` answers."""

from dataclasses import dataclass
from typing import Any, Literal

import sympy as sp

Status = Literal["proved", "agrees", "refuted", "undecided"]


class Point(dict[sp.Symbol, sp.Expr]):
    """Exact values of symbols. A value can be looked up by its symbol's name too."""

    def __missing__(self, name: object) -> sp.Expr:
        return {symbol.name: value for symbol, value in self.items()}[str(name)]

    def __str__(self) -> str:
        return ", ".join(f"{symbol} = {value}" for symbol, value in self.items())


@dataclass(frozen=True)
class Verdict:
    """The status of a claim, with its reason. True only if the claim is proved or agrees.

    A refutation has a ``counterexample``, and a ``diagnosis`` where one was found.
    """

    status: Status
    reason: str
    counterexample: Point | None = None
    diagnosis: str = ""

    def __bool__(self) -> bool:
        return self.status in ("proved", "agrees")

    def __repr__(self) -> str:
        return f"{self.status}: {self.reason}. {self.diagnosis}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        point = self.counterexample
        return {
            "status": self.status,
            "reason": self.reason,
            "counterexample": None if point is None else {str(s): str(value) for s, value in point.items()},
            "diagnosis": self.diagnosis or None,
        }
