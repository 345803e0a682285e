"""Identities that serve only to compare two formulas: hypergeometric relations, reflection, whole numbers."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ...algebra.domain import Domain
from ...algebra.rational import cancel, expand, factor
from ...algebra.trees import holds, nodes, symbols_in

MAX_SHIFT = 8


def restatements(expr: sp.Expr, domain: Domain) -> Iterator[sp.Expr]:
    """The expression, then other ways to write it, in one of which more may cancel."""
    yield expr
    for rewrite in (
        _on_integers,
        _in_gammas,
        _reflected,
        _multiplied,
        _in_exponentials,
        _contiguous,
        _elementary,
    ):
        if (other := rewrite(expr, domain)) != expr:
            yield other


def _on_integers(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """SymPy knows cos(pi*n) and floor(n), but only of a symbol that carries the assumption."""
    whole = {s: sp.Dummy(s.name, integer=True) for s, span in domain.items() if span.integer}
    return expr.xreplace(whole).xreplace({dummy: s for s, dummy in whole.items()})


def _in_gammas(expr: sp.Expr, _: Domain) -> sp.Expr:
    """Beta functions of numbers, Hurwitz's zeta function and harmonic numbers, by their gamma functions."""
    found = {}
    for call in nodes(expr):
        if isinstance(call, sp.beta):
            found[call] = call.rewrite(sp.gamma)
        elif isinstance(call, sp.zeta | sp.harmonic) and len(call.args) == 2:
            order, z = call.args if isinstance(call, sp.zeta) else (call.args[1], call.args[0] + 1)
            if order.is_Integer and order > 1:
                tail = (-1) ** order * sp.polygamma(order - 1, z) / sp.factorial(order - 1)
                found[call] = tail if isinstance(call, sp.zeta) else sp.zeta(order) - tail
    return expr.xreplace(found)


def _multiplied(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Gauss's multiplication formula, for a function of m z beside the same function of z."""
    calls = [n for n in nodes(expr) if isinstance(n, sp.gamma | sp.loggamma | sp.polygamma) and symbols_in(n)]
    found = {}
    for call, other, m in product(calls, calls, range(3, MAX_SHIFT + 1)):
        *order, z = call.args
        if call.func is not other.func or not expand(z - m * other.args[-1]).is_Integer:
            continue
        parts = [call.func(*order, expand((z + j) / m)) for j in range(m)]
        front = (z - sp.S.Half) * sp.log(m) + (1 - m) * sp.log(2 * sp.pi) / 2
        if isinstance(call, sp.gamma):
            found[call] = sp.exp(front) * sp.Mul(*parts)
        elif not order and domain.is_positive(z):
            found[call] = front + sp.Add(*parts)
        elif order and order[0].is_Integer:
            found[call] = sp.Add(*parts) / m ** (order[0] + 1) + (sp.log(m) if order[0] == 0 else 0)
    return expr.xreplace(found)


def _in_exponentials(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Circular functions of related angles, and powers with a logarithm in the exponent."""
    powers = [n for n in nodes(expr) if n.is_Pow and holds(n.exp, sp.log) and domain.is_positive(n.base)]
    expr = expr.xreplace({n: sp.exp(n.exp * sp.log(n.base), evaluate=False) for n in powers})
    circular = [n for n in nodes(expr) if isinstance(n, TrigonometricFunction)]
    if not circular:
        return expr
    numerator = expr.xreplace({n: n.rewrite(sp.exp) for n in circular}).as_numer_denom()[0]
    return sp.S.Zero if sp.expand(numerator) == 0 else expr


def _reflected(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Euler's reflection formula, for one of each two gamma functions whose arguments add to an integer."""
    calls = list(dict.fromkeys(n for n in nodes(expr) if isinstance(n, sp.gamma | sp.polygamma)))
    found = {}
    for i, call in enumerate(calls):
        *order, z = call.args
        mirrored = any(
            c.func is call.func and c not in found and (c.args[-1] + z).is_Integer for c in calls[:i]
        )
        if not mirrored or domain.is_integer(z):
            continue
        if not order:
            found[call] = sp.pi / (sp.sin(expand(sp.pi * z)) * sp.gamma(1 - z))
        elif order[0].is_Integer:
            w = sp.Dummy()
            cotangent = sp.cot(sp.pi * w).diff(w, order[0]).xreplace({w: z})
            found[call] = (-1) ** order[0] * sp.polygamma(order[0], 1 - z) - sp.pi * cotangent
    return expr.xreplace(found)


def _elementary(expr: sp.Expr, _: Domain) -> sp.Expr:
    if not holds(expr, sp.hyper):
        return expr
    found = sp.hyperexpand(expr)
    return expr if found.has(sp.exp_polar, sp.I) else found


class _Series(NamedTuple):
    """``weight * pFq(above; below; z)``."""

    above: tuple[sp.Expr, ...]
    below: tuple[sp.Expr, ...]
    z: sp.Expr
    weight: sp.Expr = sp.S.One


def _contiguous(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Write hypergeometric functions whose parameters differ by integers in one basis."""
    if not holds(expr, sp.hyper):
        return expr
    families: list[dict[sp.Expr, _Series]] = []
    for call in dict.fromkeys(n for n in nodes(expr) if isinstance(n, sp.hyper | sp.besseli)):
        forms = list(_transformations(call, domain))
        for family in families:
            first = next(iter(family.values()))
            if match := next((m for form in forms if (m := _aligned(form, first))), None):
                family[call] = match
                break
        else:
            families += [{call: form} for form in forms[:1]]
    found = {call: _in_basis(form, family) for family in families for call, form in family.items()}
    return expr.xreplace(found)


def _transformations(call: sp.Expr, domain: Domain) -> Iterator[_Series]:
    """The function itself, then Kummer's, Euler's and Pfaff's forms of it."""
    if isinstance(call, sp.besseli):
        order, z = call.args
        if domain.is_positive(z) and domain.is_positive(order + 1):
            yield _Series((), (order + 1,), z**2 / 4, (z / 2) ** order / sp.gamma(order + 1))
        return
    above, below, z = tuple(call.ap), tuple(call.bq), call.argument
    if any(domain.is_integer(b) and not domain.is_positive(b) for b in below):
        return  # the relations fail where a series is cut short by its own denominator
    yield _Series(above, below, z)
    match above, below:
        case (a,), (b,):
            yield _Series((b - a,), below, -z, sp.exp(z))
        case (a, b), (c,) if domain.is_positive(1 - z):
            yield _Series((c - a, c - b), below, z, (1 - z) ** (c - a - b))
            yield _Series((a, c - b), below, z / (z - 1), (1 - z) ** -a)
            yield _Series((c - a, b), below, z / (z - 1), (1 - z) ** -b)


def _aligned(series: _Series, other: _Series) -> _Series | None:
    """The series with its parameters in the order of the other's, if they differ by small integers."""
    above, below = _paired(series.above, other.above), _paired(series.below, other.below)
    if above is None or below is None or factor(series.z - other.z) != 0:
        return None
    return _Series(above, below, other.z, series.weight)


def _paired(values: tuple[sp.Expr, ...], targets: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...] | None:
    left, found = list(values), []
    for target in targets:
        near = [v for v in left if (gap := expand(v - target)).is_Integer and abs(gap) <= MAX_SHIFT]
        if not near:
            return None
        left.remove(near[0])
        found.append(target + expand(near[0] - target))
    return None if left else tuple(found)


def _in_basis(series: _Series, family: dict[sp.Expr, _Series]) -> sp.Expr:
    """A member of a family in terms of one function F and its derivatives, with D = z d/dz.

    ``1 + D/a`` raises an upper parameter a, and ``1 + D/(b - 1)`` lowers a lower parameter b. The
    hypergeometric equation then bounds the order of the derivatives.
    """
    members = family.values()
    above = [
        min(column, key=lambda a: expand(a - column[0]))
        for column in zip(*(m.above for m in members), strict=True)
    ]
    below = [
        max(column, key=lambda b: expand(b - column[0]))
        for column in zip(*(m.below for m in members), strict=True)
    ]
    steps = [a + k for a, top in zip(above, series.above, strict=True) for k in range(expand(top - a))]
    steps += [b - 1 - k for b, low in zip(below, series.below, strict=True) for k in range(expand(b - low))]
    z = sp.Dummy()
    highest = _highest_derivative(above, below, z)
    vector = [sp.S.One] + [sp.S.Zero] * (len(highest) - 1)
    for step in steps:
        moved = [
            z * c.diff(z) + before + vector[-1] * h
            for c, before, h in zip(vector, [0, *vector], highest, strict=False)
        ]
        vector = [cancel(c + d / step) for c, d in zip(vector, moved, strict=True)]
    basis = [sp.Function(f"D{k}")(*above, z, *below) for k in range(len(vector))]
    return series.weight * sp.Add(*map(sp.Mul, vector, basis)).xreplace({z: series.z})


def _highest_derivative(above: list[sp.Expr], below: list[sp.Expr], z: sp.Symbol) -> list[sp.Expr]:
    """The coefficients of F, DF, ... in the first power of D that the hypergeometric equation removes."""
    d = sp.Dummy()
    equation = d * sp.Mul(*[d + b - 1 for b in below]) - z * sp.Mul(*[d + a for a in above])
    lead, *rest = sp.Poly(equation, d).all_coeffs()
    return [-c / lead for c in reversed(rest)]
