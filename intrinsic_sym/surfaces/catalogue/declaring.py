"""A model whose ranges are text too, as in the catalogue's files and on the command line."""

import re
from collections.abc import Iterable, Mapping

import sympy as sp

from ...algebra.parser import read, read_symbols
from ...algebra.ranges import integers
from ...errors import ModelError
from ...model.declaration import Model

Spelled = Mapping[str, str]


def declare(
    density: str, support: Spelled, params: Spelled, known: Spelled | None = None, normalize: bool = False
) -> Model:
    """The model whose ranges are spelled ``(lo, hi)``, ``lo, hi`` or ``integers(lo, hi)``."""
    groups = (support, params, known or {})
    names = read_symbols([name for group in groups for name in group])
    ranges = [{name: _range(name, text, names) for name, text in group.items()} for group in groups]
    return Model(density, *ranges, normalize=normalize)


def read_ends(text: str, names: Iterable[sp.Symbol]) -> tuple | None:
    """The two ends that ``lo, hi`` or ``(lo, hi)`` spells; None for a single formula."""
    ends = read(f"({text})", names) if "," in text else None
    return tuple(ends) if isinstance(ends, sp.Tuple) and len(ends) == 2 else None


def _range(name: str, text: str, names: list[sp.Symbol]) -> tuple:
    whole = re.fullmatch(r"\s*integers\s*(\(.*\))\s*", text)
    if (ends := read_ends(whole[1] if whole else text, names)) is None:
        raise ModelError(f"The range of {name} is {text!r}. Write lo,hi or integers(lo,hi).")
    return integers(*ends) if whole else ends
