"""What users hand in (text, numbers, SymPy expressions, ranges) as exact expressions in declared symbols."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import ModelError, suggestion
from .domain import Domain
from .grammar import CONSTANTS, NAME, parse
from .limits import check_count, check_size
from .ranges import Integers, Range
from .trees import substitute, symbols_in


def read(value: Any, names: Iterable[sp.Symbol] = (), open: bool = False) -> sp.Expr:
    """An exact expression. A symbol is matched to the declared one of its name; ``open`` admits others."""
    declared = {symbol.name: symbol for symbol in names}

    def symbol(name: str, given: sp.Symbol | None = None) -> sp.Expr:
        if name in declared:
            return declared[name]
        if given is None and name in CONSTANTS:
            return CONSTANTS[name]
        if open:
            return sp.Symbol(name) if given is None else given
        hint = " Write exp(...) for the exponential." if name == "e" else suggestion(name, [*declared])
        raise ModelError(
            f"{name} is not declared: the names here are {', '.join(declared) or 'none'}.{hint} "
            "Declare it as a parameter or a known constant."
        )

    expr = parse(value, symbol, declared) if isinstance(value, str) else _as_sympy(value)
    check_size(expr)
    if expr.has(sp.nan, sp.zoo):
        raise ModelError(f"{value} is undefined: it divides by zero or holds a nan.")
    for call in sorted(expr.atoms(AppliedUndef), key=str):
        raise ModelError(f"{call.func} is an undefined function. Write out its formula.")
    if floats := expr.atoms(sp.Float):
        expr = expr.xreplace({number: _exact(float(number)) for number in floats})
    matched = {s: symbol(s.name, s) for s in sorted(symbols_in(expr), key=lambda s: s.name)}
    return substitute(expr, {old: new for old, new in matched.items() if old != new})


def _as_sympy(value: Any) -> sp.Basic:
    if isinstance(value, sp.Basic):
        return value
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real | Decimal):
        return _exact(float(value))
    raise ModelError(f"{value!r} is not a number, a SymPy expression or the text of a formula.")


def _exact(number: float) -> sp.Expr:
    """The simple fraction that a float stands for (1/3), or else its shortest decimal."""
    if not math.isfinite(number):
        return sp.S(number)
    simple = Fraction(number).limit_denominator(1000)
    return sp.Rational(simple if float(simple) == number else Fraction(repr(number)))


def read_symbols(keys: Iterable[Any], *expressions: Any) -> list[sp.Symbol]:
    """The symbols that keys declare. A name takes the symbol that the expressions already use for it."""
    given = [e for e in expressions if isinstance(e, sp.Basic | sp.MatrixBase)]
    for expr in given:
        check_size(sp.ImmutableMatrix(expr) if isinstance(expr, sp.MatrixBase) else expr)
    used = {s.name: s for expr in given for s in expr.free_symbols}
    found: dict[str, sp.Symbol] = {}
    for key in keys:
        if isinstance(key, str) and re.fullmatch(NAME, key.strip()):
            key = used.get(key.strip(), sp.Symbol(key.strip()))
        if not isinstance(key, sp.Symbol):
            raise ModelError(f"{key!r} cannot be declared. Use a SymPy symbol, or a name such as 'theta_1'.")
        if key.name in found:
            raise ModelError(f"{key.name} is declared twice. Give each quantity a name of its own.")
        found[key.name] = key
    check_count(len(found))
    return list(found.values())


def read_range(symbol: sp.Symbol, spec: Any, names: Iterable[sp.Symbol], open: bool = False) -> Range:
    if isinstance(spec, Range):
        ends, integer = (spec.lo, spec.hi), spec.integer
    elif isinstance(spec, sp.Interval):
        ends, integer = (spec.start, spec.end), False
    elif isinstance(spec, tuple | list | sp.Tuple) and len(spec) == 2:
        ends, integer = (spec[0], spec[1]), isinstance(spec, Integers)
    else:
        raise ModelError(f"The range of {symbol} is {spec!r}. Write (lo, hi), or integers(lo, hi).")
    lo, hi = (read(end, names, open) for end in ends)
    for end in (lo, hi):
        if not isinstance(end, sp.Expr) or (end.is_number and not end.is_extended_real):
            raise ModelError(f"The range of {symbol} ends at {end}, which is not a real number.")
        if integer and end.is_number and end.is_finite and not end.is_Integer:
            raise ModelError(f"The integer range of {symbol} ends at {end}. Use a whole number.")
    return Range(lo, hi, integer)


def require_dict(value: Any, role: str, example: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise ModelError(f"{role} is a dict, such as {example}, not {value!r}.")
    return value


def read_domain(ranges: Mapping[Any, Any], *expressions: Any) -> Domain:
    """A user's ``{name: range}``, in the symbols that the expressions use."""
    require_dict(ranges, "The domain", "{'theta': (0, oo)}")
    symbols = read_symbols(ranges, *expressions)
    specs = zip(symbols, ranges.values(), strict=True)
    domain = Domain({symbol: read_range(symbol, spec, symbols) for symbol, spec in specs})
    check_ranges(domain)
    return domain


def check_ranges(domain: Domain) -> None:
    """Refuse a range that is empty, or that its symbol's own assumptions contradict."""
    earlier = Domain()
    for symbol, span in domain.items():
        empty = sp.Lt if span.integer else sp.Le
        if sp.oo in (span.lo, -span.hi) or earlier.decide(empty(span.hi, span.lo, evaluate=False)):
            raise ModelError(f"The range of {symbol}, {span}, is empty. Put the lower end first.")
        earlier |= {symbol: span}
        sign = 1 if symbol.is_nonnegative else -1 if symbol.is_nonpositive else 0
        if (sign and earlier.is_positive(-sign * (span.lo if sign > 0 else span.hi))) or (
            symbol.is_integer and not span.integer
        ):
            raise ModelError(
                f"The symbol {symbol} was made with assumptions that its range {span} contradicts. "
                f"Use a plain Symbol('{symbol}'): the range carries the assumptions."
            )
