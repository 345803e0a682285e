"""The growing compact sets over which an improper reference prior is a limit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from ..algebra.domain import Domain, difference
from ..algebra.parser import read_range
from ..algebra.ranges import Range
from ..algebra.solving import end_value, invert
from ..algebra.steps import Step
from ..algebra.trees import substitute, symbols_in
from ..errors import ModelError
from ..model.declaration import Model
from .asymptotics.expansion import Expansion, towards
from .asymptotics.series import t
from .asymptotics.witness import Unresolved
from .reading import read_function
from .regions import LARGE

_EXAMPLE = "such as compacts={'a': (0, 'l'), 'b': ('1/l', 'l')}"


@dataclass(frozen=True)
class Compacts:
    """Sets on which functions of the parameters lie between bounds that widen as t grows.

    An end that no bound cuts recedes as in (1/t, t) or (-t, t), or on the ``lagging`` side as log t does.
    ``simple`` sets are given up if the prior would hang on their pace through unsolved integrals.
    """

    bounds: tuple[tuple[sp.Expr, Range], ...] = ()
    lagging: int = 0
    simple: bool = False

    def in_terms_of(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Compacts":
        return replace(self, bounds=tuple((substitute(g, values), span) for g, span in self.bounds))

    def on(self, symbol: sp.Symbol, earlier: Collection[sp.Symbol]) -> "Compacts":
        """The bounds that limit a parameter once the earlier ones are fixed."""
        kept = [(g, span) for g, span in self.bounds if symbols_in(g) - set(earlier) == {symbol}]
        return replace(self, bounds=tuple(kept))

    @property
    def symbols(self) -> frozenset[sp.Symbol]:
        return frozenset().union(*(symbols_in(g) for g, _ in self.bounds))

    def cut(self, symbol: sp.Symbol, span: Range, side: int, expansion: Expansion) -> sp.Expr:
        """How far towards one end the set of size t reaches, as the pace in ``towards``."""
        pace, cuts = sp.Dummy("pace"), []
        for function, bounds in self.bounds:
            along = substitute(function, {symbol: towards(span, side, pace)})
            for bound in (bounds.lo, bounds.hi):
                if t in symbols_in(bound) and _meet(substitute(along, {pace: t}), bound, expansion):
                    cuts.append(invert(along, pace, bound, expansion.witness.domain | {pace: LARGE}))
        if None in cuts:
            raise Unresolved(f"the bounds of the compact sets cannot be solved for {symbol}")
        default = sp.log(t) if side == self.lagging else t
        return sp.Min(*cuts, evaluate=False) if len(cuts) > 1 else cuts[0] if cuts else default

    def described(self, symbols: Collection[sp.Symbol]) -> Step:
        if self.bounds:
            size = {t: sp.Symbol("l")}
            sides = [part for g, span in self.bounds for part in (g, span.xreplace(size))]
            where = ", ".join(["{} in {}"] * len(self.bounds))
            return Step(f"The compact sets are those given: {where}, as {{}} grows.", (*sides, size[t]))
        pace = {0: "the same pace", -1: "a logarithmic pace below", 1: "a logarithmic pace above"}[
            self.lagging
        ]
        return Step(
            f"The compact sets are rectangles in {{}}. The ends of each side recede at {pace}, and later "
            "sides grow first. Other sets can give another prior; pass them as compacts=.",
            (sp.Tuple(*symbols),),
        )


def _meet(first: sp.Expr, second: sp.Expr, expansion: Expansion) -> bool:
    """Whether two expressions have the same limit, finite or not."""

    def limit(expr: sp.Expr) -> tuple[int, sp.Expr]:
        large, level, _ = expansion.split(expansion.of(expr))
        return expansion.sign(large), sp.S.Zero if large.terms else level

    (a, level), (b, other) = limit(first), limit(second)
    return a == b and expansion.witness.vanishes(level - other)


def read_compacts(model: Model, compacts: Any) -> Compacts:
    """A user's ``{function of the parameters: (lo, hi)}``, whose ends hold one new, growing symbol."""
    if compacts is None:
        return Compacts()
    if not isinstance(compacts, Mapping):
        raise ModelError(f"compacts is a dict of bounds, {_EXAMPLE}, not {compacts!r}.")
    functions = [read_function(model, key, "A key of compacts") for key in compacts]
    spans = [
        read_range(g, spec, model.domain, open=True)
        for g, spec in zip(functions, compacts.values(), strict=True)
    ]
    sizes = set().union(*(span.free_symbols for span in spans)) - set(model.known)
    if len(sizes) != 1 or sizes & set(model.full_domain):
        raise ModelError(f"The bounds in compacts must hold exactly one new symbol, which grows, {_EXAMPLE}.")
    (size,) = sizes
    for function, span in zip(functions, spans, strict=True):
        _check_exhausts(function, span, size, model.domain | {size: LARGE})
    return Compacts(tuple((g, span.xreplace({size: t})) for g, span in zip(functions, spans, strict=True)))


def _check_exhausts(function: sp.Expr, span: Range, size: sp.Symbol, domain: Domain) -> None:
    for side in (-1, 1):
        limit = end_value(span.end(side), size, sp.oo, domain)
        if limit is None or not domain.is_nonnegative(side * difference(limit, function)):
            raise ModelError(
                f"As {size} grows, {span} does not come to hold every value of {function}. "
                "The compact sets must fill the parameter space."
            )
