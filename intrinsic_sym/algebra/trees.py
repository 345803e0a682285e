"""Quick walks over expression trees, where SymPy's own spend their time on assumptions."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import sympy as sp

# These have nothing to evaluate at a symbolic argument, and are slow to find that out.
_INERT = (sp.gamma, sp.loggamma, sp.polygamma, sp.besseli, sp.besselk, sp.factorial, sp.binomial, sp.zeta)
PLACE = sp.Symbol("_s")  # stands for the order in which a function is differentiated
BINDERS = (sp.Integral, sp.Sum, sp.Derivative, sp.Subs)


@lru_cache(maxsize=1 << 16)
def symbols_in(expr: sp.Basic) -> frozenset[sp.Symbol]:
    """The free symbols, remembered."""
    if not expr.args or isinstance(expr, BINDERS):
        return frozenset(expr.free_symbols)
    return frozenset().union(*map(symbols_in, expr.args))


@lru_cache(maxsize=1 << 16)
def kinds_in(expr: sp.Basic) -> frozenset[type]:
    """The classes of all the nodes."""
    return frozenset([type(expr)]).union(*map(kinds_in, expr.args))


def holds(expr: sp.Basic, *kinds: type) -> bool:
    return not kinds_in(expr).isdisjoint(kinds)


def size(expr: sp.Basic) -> int:
    """The number of nodes."""
    return 1 + sum(map(size, expr.args))


def nodes(expr: sp.Basic) -> Iterator[sp.Basic]:
    """Every node outside integrals and sums, outermost first, in an order that no hash seed changes."""
    yield expr
    if not isinstance(expr, BINDERS):
        for arg in expr.args:
            yield from nodes(arg)


def build(head: type, *args: sp.Basic) -> sp.Expr:
    """``head(*args)``, without the evaluation where it can find nothing."""
    if head in _INERT and all(symbols_in(arg) for arg in (args if head is sp.binomial else args[-1:])):
        return head(*args, evaluate=False)
    if head is sp.log and (args[0].is_Symbol or args[0].is_Add) and symbols_in(args[0]):
        return head(*args, evaluate=False)
    if head is sp.Abs and (args[0].is_Symbol or args[0].is_Add) and symbols_in(args[0]):
        return head(-args[0] if args[0].could_extract_minus_sign() else args[0], evaluate=False)
    return head(*args)


def mapped(function: Callable[[sp.Basic], sp.Basic], expr: sp.Basic) -> sp.Expr:
    """The node with a function applied to each argument."""
    args = tuple(map(function, expr.args))
    return expr if args == expr.args else build(expr.func, *args)


def substitute(expr: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Replace free symbols, all at once."""
    if symbols_in(expr).isdisjoint(values):
        return expr
    if expr.is_Symbol:
        return values[expr]
    if isinstance(expr, sp.Integral | sp.Sum):
        return _substitute_under(expr, values)
    if isinstance(expr, sp.Subs):
        inner = {s: v for s, v in values.items() if s not in expr.variables}
        point = dict(zip(expr.variables, substitute(expr.point, values), strict=True))
        return derivative_at(substitute(expr.expr, inner), point)
    if isinstance(expr, sp.Derivative):
        held = {v: sp.Dummy(v.name) for v in expr.variables if v in values}
        moved = substitute(expr.expr, {**values, **held})
        inner = sp.Derivative(moved, *[(held.get(v, v), n) for v, n in expr.variable_count])
        return derivative_at(inner, {dummy: values[v] for v, dummy in held.items()})
    return mapped(lambda arg: substitute(arg, values), expr)


def derivative_at(derivative: sp.Derivative, point: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """A derivative in placeholder variables at a point, with ``Subs`` only where it is needed."""
    for dummy, value in point.items():
        if value.is_Symbol and value not in symbols_in(derivative):
            derivative = derivative.xreplace({dummy: value})
    left = [dummy for dummy in point if dummy in symbols_in(derivative)]
    if len(left) == 1 and PLACE not in symbols_in(derivative):
        return sp.Subs(derivative.xreplace({left[0]: PLACE}), PLACE, point[left[0]])
    return sp.Subs(derivative, left, [point[dummy] for dummy in left]) if left else derivative


def _substitute_under(expr: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    free = {s: v for s, v in values.items() if s in symbols_in(expr)}
    incoming = frozenset().union(*map(symbols_in, free.values()))
    for variable in expr.variables:
        if variable in incoming:
            free[variable] = fresh_symbol(variable.name, incoming | expr.atoms(sp.Symbol))
    return expr.func(substitute(expr.function, free), *(substitute(limit, free) for limit in expr.limits))


def fresh_symbol(name: str, taken: frozenset[sp.Symbol] | set[sp.Symbol]) -> sp.Symbol:
    """A symbol with this name, numbered if need be so that it prints like none of ``taken``."""
    names = {symbol.name for symbol in taken}
    candidates = (name if i == 0 else f"{name}{i}" for i in range(len(names) + 1))
    return sp.Symbol(next(candidate for candidate in candidates if candidate not in names))
