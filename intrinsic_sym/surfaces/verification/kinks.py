"""The places where a formula changes its form."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sympy as sp

from ...algebra.domain import difference
from ...algebra.trees import nodes

SIDES = (1, -1, 0)


class Kink(NamedTuple):
    """A node that takes one form for each sign of its gap."""

    node: sp.Basic
    gap: sp.Expr
    forms: Mapping[int, sp.Basic]


def kinks_in(*exprs: sp.Basic) -> list[Kink]:
    """Every comparison, Abs, sign, step, Min and Max, each after those inside it."""
    inner_first = dict.fromkeys(node for expr in exprs for node in reversed(list(nodes(expr))))
    return [kink for node in inner_first for kink in _kinks_of(node)]


def _kinks_of(node: sp.Basic) -> Iterator[Kink]:
    if node.is_Relational:
        yield Kink(node, difference(node.lhs, node.rhs), {side: node.func(side, 0) for side in SIDES})
    elif isinstance(node, sp.Abs):
        yield Kink(node, node.args[0], {side: side * node.args[0] for side in SIDES})
    elif isinstance(node, sp.sign | sp.Heaviside):
        yield Kink(node, node.args[0], {side: node.func(side, *node.args[1:]) for side in SIDES})
    elif isinstance(node, sp.Min | sp.Max):
        wins = 1 if isinstance(node, sp.Max) else -1
        for i, first in enumerate(node.args):
            for second in node.args[i + 1 :]:
                forms = {side: _without(node, second if side == wins else first) for side in SIDES}
                yield Kink(node, difference(first, second), forms)


def _without(extreme: sp.Expr, loser: sp.Expr) -> sp.Expr:
    rest = [arg for arg in extreme.args if arg is not loser]
    return rest[0] if len(rest) == 1 else extreme.func(*rest, evaluate=False)
