"""Points where a formula is 0/0."""

from collections.abc import Iterator

import sympy as sp

from .cases import Case, branches, compare, nested
from .conditions import zeros
from .domain import Domain
from .powers import factorise
from .rational import is_finite
from .series import laurent_coefficient
from .tidy import tidy
from .trees import substitute, symbols_in

MAX_PATCHES = 3
_STEP = sp.Symbol("_h")


def patched(expr: sp.Expr, domain: Domain, depth: int = MAX_PATCHES) -> sp.Expr:
    """The tidy expression with a case of its own, the limit, wherever it is 0/0 inside the domain."""
    cases: list[Case] = []
    for value, condition, part in branches(expr, domain, exact=True):
        limits = list(_limits(value, part, depth)) if depth and is_finite(value) else []
        cases.append((nested([*limits, (value, sp.true)]), condition))
    return nested(cases)


def _limits(expr: sp.Expr, domain: Domain, depth: int) -> Iterator[Case]:
    unsolved = frozenset().union(*map(symbols_in, expr.atoms(sp.Integral, sp.Sum)))
    for divisor in _divisors(expr, domain):
        if symbols_in(divisor) & unsolved or (root := root_of(divisor, domain)) is None:
            continue
        symbol, value = root
        rest = Domain({s: span.xreplace({symbol: value}) for s, span in domain.items() if s != symbol})
        found = laurent_coefficient(substitute(expr, {symbol: value + _STEP}), _STEP, 0, rest)
        if found and not found[1]:
            yield patched(tidy(found[0], rest), rest, depth - 1), sp.Eq(symbol, value, evaluate=False)


def _divisors(expr: sp.Expr, domain: Domain) -> list[sp.Expr]:
    """The factors of denominators that are not known to stay away from 0."""
    found: dict[sp.Expr, None] = {}
    waiting = [expr]
    while waiting:
        node = waiting.pop()
        if node.is_Pow and node.exp.is_negative and not domain.is_nonzero(node.base):
            found |= {base: None for base in factorise(node.base, domain) if not domain.is_nonzero(base)}
        elif node.is_Add or node.is_Mul or node.is_Pow:
            waiting += node.args
    return list(found)


def root_of(expr: sp.Expr, domain: Domain) -> tuple[sp.Symbol, sp.Expr] | None:
    """The last symbol for which ``expr = 0`` can be solved, and its value, unless that is out of range."""
    for symbol in reversed([s for s in domain if s in symbols_in(expr)]):
        dependants = any(symbol in span.free_symbols for span in domain.values())
        for value in zeros(expr, symbol, domain):
            if dependants and symbol in domain.up_to(value):
                continue  # the value would put a later symbol into an earlier range
            span = domain[symbol]
            mark = ">=" if span.integer else ">"
            inside = compare(value, mark, span.lo, domain), compare(span.hi, mark, value, domain)
            return None if sp.false in inside else (symbol, value)
    return None
