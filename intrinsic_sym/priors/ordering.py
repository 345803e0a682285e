"""Ordered groups of parameters."""

from collections.abc import Collection, Iterable
from typing import Any

import sympy as sp

from ..errors import ModelError
from ..model.declaration import Model

Groups = tuple[tuple[sp.Symbol, ...], ...]


def read_groups(model: Model, order: Any) -> Groups:
    """Names or groups of names, as tuples of the model's parameters."""
    items = [] if order is None else as_list(order)
    groups = tuple(tuple(map(model.symbol, as_list(item))) for item in items)
    named = flat(groups)
    for symbol in named:
        if symbol not in model.params or named.count(symbol) > 1:
            fault = "is named twice" if symbol in model.params else "is not a parameter"
            raise ModelError(f"{symbol} {fault}. Name each of {tuple(model.params)} at most once.")
    if not all(groups):
        raise ModelError(f"{order} holds an empty group. Leave it out.")
    return groups


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def flat(groups: Groups) -> list[sp.Symbol]:
    return [symbol for group in groups for symbol in group]


def without(groups: Groups, dropped: Collection[sp.Symbol]) -> Groups:
    return tuple(kept for group in groups if (kept := tuple(s for s in group if s not in dropped)))


def completed(groups: Groups, params: Iterable[sp.Symbol]) -> Groups:
    """The groups, and then the other parameters one at a time."""
    return (*groups, *without(tuple((symbol,) for symbol in params), flat(groups)))
