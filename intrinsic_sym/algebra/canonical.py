"""One spelling for each function value, so that rational algebra can see what cancels."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

import sympy as sp

from .calculus import in_order, order_derivative
from .domain import Domain
from .field import expand
from .logs import split_log
from .powers import KINKS, as_gammas, factorise, product, settle
from .rational import factor
from .series import shifted
from .trees import BINDERS, PLACE, build, holds, mapped, nodes, reads_backwards, symbols_in

MAX_SHIFT = 24
_GAMMAS = (sp.gamma, sp.loggamma, sp.polygamma)
_BESSELS = (sp.besseli, sp.besselk)
_ODD = (sp.erf, sp.erfi, sp.atan, sp.asin, sp.asinh, sp.atanh, sp.sin, sp.Si)
_EXPONENTIAL: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    sp.sinh: lambda e: (e - 1 / e) / 2,
    sp.cosh: lambda e: (e + 1 / e) / 2,
    sp.tanh: lambda e: (e**2 - 1) / (e**2 + 1),
    sp.coth: lambda e: (e**2 + 1) / (e**2 - 1),
    sp.sech: lambda e: 2 / (e + 1 / e),
    sp.csch: lambda e: 2 / (e - 1 / e),
}
_CIRCULAR: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
    sp.cot: lambda z: sp.cos(z) / sp.sin(z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
}


def canonical(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The expression with logs split, arguments expanded and recurrences applied."""
    expr = respelled(expr, domain)
    for relations in (_bessel_shifts, _incomplete_gammas, _gamma_shifts, _complements):
        if replacements := dict(relations(expr, domain)):
            expr = respelled(expr.xreplace(replacements), domain)
    return expr


@lru_cache(maxsize=1 << 14)
def respelled(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The rewriting that looks at one node at a time."""
    if isinstance(expr, sp.Derivative | sp.Subs) and (parts := order_derivative(expr)):
        function, count, order = parts
        inner = mapped(
            lambda arg: expand(respelled(arg, domain)) if isinstance(arg, sp.Expr) else arg, function
        )
        return in_order(inner, count, expand(order))
    if not expr.args or isinstance(expr, BINDERS):
        return expr
    if isinstance(expr, sp.Piecewise):
        return settle(expr, domain)
    if isinstance(expr, sp.log):
        inside = respelled(expr.args[0], domain)
        found = split_log(inside, domain)
        return found.xreplace({g: respelled(g, domain) for g in found.atoms(sp.loggamma)})
    expr = mapped(lambda arg: respelled(arg, domain), expr)
    if isinstance(expr, sp.exp):
        return product(factorise(expr, domain)) if holds(expr, sp.log) else expr
    if expr.is_Pow and not expr.exp.is_Integer and not expr.base.is_Atom:
        return product(factorise(expr, domain))
    if expr.is_Pow or isinstance(expr, KINKS):
        return settle(expr, domain)
    return _function(expr, domain) if expr.is_Function and not isinstance(expr, sp.hyper) else expr


def _function(call: sp.Expr, domain: Domain) -> sp.Expr:
    if (gammas := as_gammas(call)) is not None:
        return respelled(gammas, domain)
    head, args = call.func, [expand(arg) for arg in call.args]
    if head in _EXPONENTIAL:
        return respelled(_EXPONENTIAL[head](sp.exp(args[0])), domain)
    if head in _CIRCULAR:
        return respelled(_CIRCULAR[head](args[0]), domain)
    if head is sp.harmonic and len(args) == 1:
        return build(sp.polygamma, sp.S.Zero, args[0] + 1) + sp.EulerGamma
    if head in (*_ODD, sp.cos) and _is_negated(args[0], domain):
        return head(-args[0], evaluate=not symbols_in(call)) * (1 if head is sp.cos else -1)
    if head is sp.besselk and _is_negated(args[0], domain):
        args[0] = -args[0]
    if head is sp.Ei and domain.sign(args[0]) == -1:
        return -sp.expint(1, -args[0])
    if head is sp.polylog and args[0] == 1:
        return -split_log(1 - args[1], domain)
    if head in _ODD and symbols_in(call):  # SymPy would take a sign out, by a rule of its own
        return head(*args, evaluate=False)
    found = build(head, *args) if tuple(args) != call.args or not symbols_in(call) else call
    return found if found.func is head else respelled(found, domain)


def _is_negated(argument: sp.Expr, domain: Domain) -> bool:
    return reads_backwards(argument) and domain.sign(argument) != 1


def _calls(expr: sp.Expr, heads: tuple[type, ...]) -> list[sp.Expr]:
    return list(dict.fromkeys(n for n in nodes(expr) if isinstance(n, heads))) if holds(expr, *heads) else []


def _offset(argument: sp.Expr) -> tuple[sp.Expr, int]:
    """An argument as a representative of its class modulo 1, and a whole number."""
    constant = argument.as_coeff_Add()[0]
    whole = constant.p // constant.q
    return argument - whole, whole


def _gamma_shifts(expr: sp.Expr, domain: Domain) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Move the arguments that differ by whole numbers to the first positive one from offset 0 on."""
    classes: dict[sp.Expr, list[tuple[sp.Expr, int]]] = defaultdict(list)
    for call in _calls(expr, _GAMMAS):
        if isinstance(call, sp.polygamma) and not call.args[0].is_Integer:
            continue
        argument, whole = _offset(call.args[-1])
        for other in classes:  # a quotient can hide the whole number: (a + b)/(a + b)
            if (
                argument not in classes
                and holds(argument, sp.Pow)
                and (gap := factor(argument - other)).is_Integer
            ):
                argument, whole = other, whole + int(gap)
        classes[argument].append((call, whole))
    for argument, calls in classes.items():
        lowest, highest = min(w for _, w in calls), max(w for _, w in calls)
        start = 0 if abs(lowest) <= MAX_SHIFT else lowest
        steps = range(start, max(highest, 0) + 2)[: 2 * MAX_SHIFT]
        target = next((k for k in steps if domain.is_positive(argument + k)), highest)
        for call, whole in calls:
            safe = not isinstance(call, sp.loggamma) or domain.is_positive(argument + min(whole, target))
            if whole != target and abs(target - whole) <= MAX_SHIFT and safe:
                yield call, shifted(call, target - whole)


def _incomplete_gammas(expr: sp.Expr, domain: Domain) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Bring the order of an exponential integral to 1, and of an incomplete gamma to its lowest."""
    calls = _calls(expr, (sp.expint, sp.uppergamma, sp.lowergamma))
    for call in calls:
        order, z = call.args
        if isinstance(call, sp.expint):
            if order.is_Integer and 1 < order <= MAX_SHIFT:
                value = sp.expint(1, z)
                for k in range(1, int(order)):
                    value = (sp.exp(-z) - z * value) / k
                yield call, value
            continue
        gaps = [order - c.args[0] for c in calls if c.func is call.func and c.args[1] == z]
        steps = max(int(gap) for gap in gaps if gap.is_Integer and gap <= MAX_SHIFT)
        value, side = call.func(order - steps, z), 1 if isinstance(call, sp.uppergamma) else -1
        for k in range(steps, 0, -1):
            value = (order - k) * value + side * z ** (order - k) * sp.exp(-z)
        if steps:
            yield call, value


def _bessel_shifts(expr: sp.Expr, domain: Domain) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Express Bessel functions, and their derivatives in the order, by two neighbouring orders."""
    if not holds(expr, *_BESSELS):
        return
    for call in _calls(expr, (*_BESSELS, sp.Derivative, sp.Subs)):
        function, count, order = order_derivative(call) or (call, 0, call.args[0])
        if not isinstance(function, _BESSELS):
            continue
        lowest, whole = _offset(expand(order))
        head, z = function.func, function.args[1]
        if not count and lowest == sp.S.Half:
            yield call, _bessel_from(head, -lowest, whole + 1, z, _half_orders(head, z))
        elif count == 1 and lowest == sp.S.Half and head is sp.besselk:
            yield call, _slope_at_half_order(whole, z)
        elif whole not in (0, 1) and abs(whole) <= MAX_SHIFT:
            base = function.args[0] if count else lowest
            value = _bessel_from(head, base, whole, z, (build(head, base, z), build(head, base + 1, z)))
            yield call, in_order(value, count, lowest) if count else value


def _half_orders(head: type, z: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    if head is sp.besselk:
        return (sp.sqrt(sp.pi / (2 * z)) * sp.exp(-z),) * 2
    return sp.sqrt(2 / (sp.pi * z)) * sp.cosh(z), sp.sqrt(2 / (sp.pi * z)) * sp.sinh(z)


def _slope_at_half_order(whole: int, z: sp.Expr) -> sp.Expr:
    """The derivative of K in its order at ``whole + 1/2``, from K to first order about -1/2 and 1/2."""
    value, slope = _half_orders(sp.besselk, z)[0], sp.exp(2 * z) * sp.expint(1, 2 * z)
    pair = (value * (1 - slope * PLACE), value * (1 + slope * PLACE))
    return in_order(_bessel_from(sp.besselk, PLACE - sp.S.Half, whole + 1, z, pair), 1, sp.S.Zero)


def _bessel_from(
    head: type, order: sp.Expr, steps: int, z: sp.Expr, pair: tuple[sp.Expr, sp.Expr]
) -> sp.Expr:
    """The function at ``order + steps``, from its values at ``order`` and ``order + 1``."""
    (below, above), side = pair, 1 if head is sp.besselk else -1
    for k in range(1, steps + 1):
        below, above = above, below + side * 2 * (order + k) / z * above
    for k in range(0, steps, -1):
        below, above = above - side * 2 * (order + k) / z * below, below
    return below


def _complements(expr: sp.Expr, domain: Domain) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Where a function and its complement both appear, keep one."""
    calls = _calls(expr, (sp.erf, sp.erfc, sp.uppergamma, sp.lowergamma))
    for call in calls:
        if isinstance(call, sp.erfc):
            z = call.args[0]
            if any(isinstance(c, sp.erf | sp.erfc) and c != call and c.args[0] in (z, -z) for c in calls):
                yield call, 1 - sp.erf(z)
        elif isinstance(call, sp.uppergamma) and sp.lowergamma(*call.args) in calls:
            yield call, build(sp.gamma, call.args[0]) - sp.lowergamma(*call.args)
