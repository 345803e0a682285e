"""Writing functions of some variables as linear combinations of others."""

from collections import defaultdict
from collections.abc import Sequence

import sympy as sp

from .field import Field
from .fractions import Fraction, eliminate, times
from .trees import symbols_in


class Span:
    """The combinations of ``basis``, with coefficients free of ``variables``, that give each target."""

    def __init__(self, targets: Sequence[sp.Expr], basis: Sequence[sp.Expr], variables: frozenset[sp.Symbol]):
        self.field = Field([*basis, *targets])
        self._size = len(basis)
        self._rows = self._equations([self.field.fraction(f) for f in (*basis, *targets)], variables)
        self.pivots, _ = eliminate(self._rows, self._size)

    def _equations(self, functions: list[Fraction], variables: frozenset[sp.Symbol]) -> list[list[Fraction]]:
        """One row for each monomial in the variables, once denominators are cleared."""
        moving = [bool(symbols_in(g) & variables) for g in self.field.generators] or [False]
        common = self.field.constant(1).num
        for function in functions:
            for poly, power in function.den.factor()[1] if not function.den.is_one() else ():
                if any(m and d for m, d in zip(moving, poly.degrees(), strict=True)):
                    common = times(common, poly**power / common.gcd(poly**power))
        rows: dict[tuple, list[Fraction]] = defaultdict(lambda: [self.field.constant(0)] * len(functions))
        for column, function in enumerate(functions):
            cleared = self.field.reduced(function * Fraction(common))
            parts: dict[tuple, dict] = defaultdict(dict)
            for powers, c in cleared.num.terms():
                key = tuple(k for k, m in zip(powers, moving, strict=True) if m)
                parts[key][tuple(0 if m else k for k, m in zip(powers, moving, strict=True))] = c
            for key, terms in parts.items():
                rows[key][column] = Fraction(common.context().from_dict(terms), cleared.den)
        return list(rows.values())

    def weights(self, target: int) -> dict[int, Fraction] | None:
        """The nonzero weights by position in the basis, or None if the target is outside the span."""
        column = self._size + target
        if any(row[column] for row in self._rows[len(self.pivots) :]):
            return None
        return {
            pivot: row[column] for pivot, row in zip(self.pivots, self._rows, strict=False) if row[column]
        }


def combination(
    target: sp.Expr, basis: Sequence[sp.Expr], variables: frozenset[sp.Symbol]
) -> dict[int, sp.Expr] | None:
    span = Span([target], basis, variables)
    weights = span.weights(0)
    return None if weights is None else {i: span.field.expression(w) for i, w in weights.items()}
