"""What users hand to ``verify``, as equations between exact scalar expressions."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...algebra.domain import Domain
from ...algebra.parser import read, read_domain
from ...algebra.powers import piecewise
from ...algebra.trees import symbols_in
from ...errors import ModelError, suggestion

# The relative error allowed to a derived value that was computed in floating point.
FLOAT_ACCURACY = sp.Rational(1, 10**9)
_ROUNDING_ERROR = sp.Rational(1, 10**13)
_DECIMAL = re.compile(r"\s*[-+]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d{1,3})?\s*")

Table = list[list[Any]]


@dataclass(frozen=True)
class Equation:
    """``claim = derived`` on a domain. A condition is held as its indicator.

    ``printed`` is the claim where that is a rounded number, and ``computed`` marks a derived value that
    came from floating point. With ``up_to_constant``, the derived side has been scaled to match somewhere.
    """

    claim: sp.Expr
    derived: sp.Expr
    domain: Domain
    printed: Decimal | None = None
    computed: bool = False
    is_condition: bool = False
    up_to_constant: bool = False

    @property
    def absolute_tolerance(self) -> sp.Rational:
        """Half a unit in the last printed place."""
        return sp.S.Zero if self.printed is None else sp.S(10) ** int(self.printed.as_tuple().exponent) / 2

    @property
    def relative_tolerance(self) -> sp.Rational:
        if not self.computed:
            return sp.S.Zero
        return FLOAT_ACCURACY if self.printed is None else _ROUNDING_ERROR


def as_table(value: Any, names: Iterable[sp.Symbol]) -> Table:
    """The rows of a matrix, array or nested list. A flat list is a column, and a scalar is 1 by 1."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = read(value, names, open=True)
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple | sp.Tuple):
        return [[value]]
    rows = [list(row) if isinstance(row, list | tuple | sp.Tuple) else [row] for row in value]
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        raise ModelError(f"{value} is not a matrix. Give it at least one entry, and rows of one length.")
    return rows


def read_equations(claims: list[Any], derived: list[Any], ranges: Mapping[Any, Any]) -> list[Equation]:
    """One equation for each pair, all on the part of the domain that they mention."""
    domain = read_domain(ranges, *claims, *derived)
    sides = [[_read_side(value, domain) for value in values] for values in (claims, derived)]
    domain = _restricted(domain, {s for side in sides for expr in side for s in symbols_in(expr)})
    return [_equation(domain, *parts) for parts in zip(claims, derived, *sides, strict=True)]


def _equation(
    domain: Domain, raw_claim: Any, raw_derived: Any, claim: sp.Basic, derived: sp.Basic
) -> Equation:
    if _is_condition(claim) != _is_condition(derived):
        raise ModelError(f"{claim} and {derived} cannot be compared: give two formulas, or two conditions.")
    if _is_condition(claim):
        left, right = (piecewise([(sp.S.One, c), (sp.S.Zero, sp.true)]) for c in (claim, derived))
        return Equation(left, right, domain, is_condition=True)
    printed = None if symbols_in(derived) else _printed_number(raw_claim)
    claim = claim if printed is None else sp.Rational(*printed.as_integer_ratio())
    return Equation(claim, derived, domain, printed, _is_computed(raw_derived))


def _is_condition(expr: sp.Basic) -> bool:
    return isinstance(expr, Boolean) and not expr.is_Symbol


def _read_side(value: Any, domain: Domain) -> sp.Basic:
    expr = sp.S(value) if isinstance(value, bool) else read(value, domain, open=True)
    if not isinstance(expr, sp.Expr | Boolean):
        raise ModelError(f"{value} is not a formula, a condition or a matrix of formulas.")
    for name in sorted(s.name for s in symbols_in(expr) - set(domain)):
        raise ModelError(
            f"{name} has no range.{suggestion(name, [s.name for s in domain])} Give every symbol one in "
            f"the domain, such as {{'{name}': (0, oo)}}."
        )
    return expr


def _restricted(domain: Domain, needed: set[sp.Symbol]) -> Domain:
    for symbol in reversed(list(domain)):
        if symbol in needed:
            needed = needed | domain[symbol].free_symbols
    return Domain({symbol: span for symbol, span in domain.items() if symbol in needed})


def _printed_number(value: Any) -> Decimal | None:
    """The digits of a bare decimal. Only text and ``Decimal`` remember their trailing zeros."""
    if isinstance(value, sp.Float):
        value = float(value) if sp.Float(float(value)) == value else str(value)
    if isinstance(value, float):
        return Decimal(repr(value)) if math.isfinite(value) else None
    text = str(value).replace("−", "-") if isinstance(value, str | Decimal) else ""
    return Decimal(text) if _DECIMAL.fullmatch(text) else None


def _is_computed(value: Any) -> bool:
    """A bare float, or a formula with a float that nobody typed."""
    if isinstance(value, float | sp.Float):
        return math.isfinite(value)
    floats = value.atoms(sp.Float) if isinstance(value, sp.Basic) else ()
    return any(read(number).q > 10**10 for number in floats)
