"""Quick walks over expression trees, where SymPy's own spend their time on assumptions."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import sympy as sp

from .limits import MAX_WORKING_DIGITS, check_digits

# These have nothing to evaluate at a symbolic argument, and are slow to find that out.
_INERT = (sp.gamma, sp.loggamma, sp.polygamma, sp.besseli, sp.besselk, sp.factorial, sp.binomial, sp.zeta)
PLACE = sp.Symbol("_s")  # stands for the order in which a function is differentiated
NOT_FINITE = tuple(map(type, (sp.oo, -sp.oo, sp.zoo, sp.nan)))
_IMAGINARY = type(sp.I)
MAX_SYMBOLS_TOGETHER = 10
_LARGEST_WORKED_OUT = 30  # gamma(1000) reads better than its digits, and gamma(10**9) would never end
BINDERS = (sp.Integral, sp.Sum, sp.Product, sp.Derivative, sp.Subs)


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


def is_rational(expr: sp.Basic) -> bool:
    """Whether the symbols enter through sums, products and whole powers alone."""
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return all(map(is_rational, expr.args))
    return bool(expr.is_Symbol) or not symbols_in(expr)


@lru_cache(maxsize=1 << 16)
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
    if head is sp.Abs and (args[0].is_Symbol or args[0].is_Add) and symbols_in(args[0]):
        return head(-args[0] if reads_backwards(args[0]) else args[0], evaluate=False)
    if head is sp.Pow and args[1].is_Rational:
        check_digits(args[0], args[1], MAX_WORKING_DIGITS)
    return head(*args, evaluate=False) if _is_inert(head, args) else head(*args)


def raise_to(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent is sp.S.One:
        return base
    return build(sp.exp, exponent) if base is sp.E else build(sp.Pow, base, exponent)


def _is_inert(head: type, args: tuple[sp.Basic, ...]) -> bool:
    if head is sp.Pow:
        return (args[0].is_Symbol or args[0].is_Add) and _is_generic(*args) and not holds(args[1], sp.log)
    if head is sp.log or head is sp.exp:
        return _is_generic(args[0]) and not holds(args[0], sp.exp if head is sp.log else sp.log)
    if head in _INERT and any(arg.is_Rational and abs(arg) > _LARGEST_WORKED_OUT for arg in args):
        return True
    return head in _INERT and _is_generic(*(args if head is sp.binomial else args[-1:]))


def _is_generic(*args: sp.Basic) -> bool:
    return all(symbols_in(arg) and not holds(arg, *NOT_FINITE, _IMAGINARY) for arg in args)


@lru_cache(maxsize=4096)
def reads_backwards(expr: sp.Expr) -> bool:
    """Picks one of an expression and its negative, the same one wherever it is met."""
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(expr)]
    if balance := sum(1 if c.is_extended_negative else -1 for c, _ in terms):
        return balance > 0
    names = [sorted(s.name for s in symbols_in(term)) or ["\U0010ffff"] for _, term in terms]
    first = [pair for pair, key in zip(terms, names, strict=True) if key == min(names)]
    return bool((first[0] if len(first) == 1 else max(first, key=lambda pair: pair[1].sort_key()))[0] < 0)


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
    if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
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


def unrelated(expr: sp.Expr) -> list[sp.Expr]:
    """A long sum in groups that share no symbol, whose common denominator would multiply out for nothing."""
    if len(symbols_in(expr)) <= MAX_SYMBOLS_TOGETHER:
        return [expr]
    groups: dict[frozenset, list[sp.Expr]] = {}
    for term in sp.Add.make_args(expr):
        linked = [symbols for symbols in groups if symbols & symbols_in(term) or symbols == symbols_in(term)]
        members = [member for symbols in linked for member in groups.pop(symbols)]
        groups[symbols_in(term).union(*linked)] = [*members, term]
    return [sp.Add(*members) for members in groups.values()]
