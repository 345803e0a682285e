"""Textbook forms, and the exact test for zero."""

from collections import defaultdict
from functools import lru_cache

import sympy as sp

from .canonical import canonical, respelled
from .cases import by_case
from .domain import Domain
from .field import Field
from .layout import arranged
from .logs import split_log
from .rational import factor, is_finite
from .series import shifted
from .trees import holds, nodes, symbols_in, unrelated


@lru_cache(maxsize=1 << 11)
def tidy(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The expression collected and factored, with whatever the ranges settle removed."""
    return by_case(_tidy, expr, domain)


def _tidy(expr: sp.Expr, domain: Domain) -> sp.Expr:
    groups = unrelated(_folded(canonical(expr, domain), domain))
    return sp.Add(*[arranged(_stepped_up(group, domain), domain) for group in groups])


def _stepped_up(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """``psi(z) + 1/z`` reads better as ``psi(z + 1)``, and so for the log-gamma function."""
    groups: dict[tuple, dict] = defaultdict(dict)
    for call in nodes(expr) if holds(expr, sp.polygamma, sp.loggamma) else ():
        if isinstance(call, sp.loggamma) or (isinstance(call, sp.polygamma) and call.args[0].is_Integer):
            groups[call.func, call.args[-1]][call] = None
    for (head, z), calls in groups.items():
        if symbols_in(z) and symbols_in(z) <= _symbols_beside(head, expr):
            moved = expr.xreplace({call: respelled(shifted(call, 1), domain) for call in calls})
            expr = min(expr, moved, key=_count_terms)
    return expr


def _symbols_beside(head: type, expr: sp.Expr) -> frozenset[sp.Symbol]:
    """The symbols in the logs, or the divisors, that a step of the function could absorb."""
    if head is sp.loggamma:
        found = (n for n in nodes(expr) if isinstance(n, sp.log))
    else:
        found = (n for n in nodes(expr) if n.is_Pow and n.exp.is_Integer and n.exp < 0)
    return frozenset().union(*map(symbols_in, found))


def _count_terms(expr: sp.Expr) -> tuple[int, int]:
    value = Field([expr]).fraction(expr)
    return len(value.num) + len(value.den), value.den.total_degree()


def _folded(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Split a log or a root of ``1 - r**2`` too, where one of its factors has one of its own."""
    calls = {
        n: n.args[0] for n in nodes(expr) if isinstance(n, sp.log) or (n.is_Pow and not n.exp.is_Integer)
    }
    insides, wholes = set(calls.values()), {}
    for call, inside in calls.items() if len(insides) > 1 else ():
        if (
            inside.is_Add
            and (product := factor(inside)).is_Mul
            and any({f, -f} & insides for f in product.args if f.is_Add)
        ):
            wholes[call] = canonical(call.func(product, *call.args[1:], evaluate=False), domain)
    return expr.xreplace(wholes)


def is_zero(expr: sp.Expr, domain: Domain) -> bool:
    """Whether exact rewriting shows the expression to be 0 on the whole domain. False proves nothing."""
    return by_case(lambda value, part: sp.S(int(not _vanishes(value, part))), sp.S(expr), domain) == 0


def _vanishes(expr: sp.Expr, domain: Domain) -> bool:
    for rewrite in (lambda e, _: e, _in_full):
        expr = canonical(rewrite(expr, domain), domain)
        if is_finite(expr) and _is_identically_zero(expr):
            return True
    return False


def _is_identically_zero(expr: sp.Expr) -> bool:
    if len(groups := unrelated(expr)) == 1:
        return not Field([expr]).fraction(expr)
    return sp.Add(*map(factor, groups)) == 0


def _in_full(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Identities that lengthen an expression, and so serve only to compare."""
    found: dict[sp.Expr, sp.Expr] = {}
    for node in nodes(expr):
        if isinstance(node, sp.log) and node.args[0].is_Add:
            found[node] = split_log(factor(node.args[0]), domain)
        elif node.is_Pow and node.base.is_Add and not node.exp.is_Integer:
            found[node] = factor(node.base) ** node.exp
        elif isinstance(node, sp.erfc):
            found[node] = 1 - sp.erf(node.args[0])
        elif isinstance(node, sp.sin | sp.cos):
            found[node] = sp.expand_trig(node)
        elif isinstance(node, sp.asinh | sp.atanh):
            found[node] = node.rewrite(sp.log)
        elif isinstance(node, sp.gamma | sp.loggamma | sp.polygamma) and _has_half(node, expr):
            found[node] = _duplicated(node)
    return expr.xreplace(found)


def _has_half(call: sp.Expr, expr: sp.Expr) -> bool:
    others = (n.args[-1] for n in nodes(expr) if n.func is call.func)
    return bool(symbols_in(call)) and any((call.args[-1] - 2 * z).is_Integer for z in others)


def _duplicated(call: sp.Expr) -> sp.Expr:
    """Legendre's duplication formula."""
    z = call.args[-1]
    first, second = (call.func(*call.args[:-1], w) for w in (z / 2, z / 2 + sp.S.Half))
    if isinstance(call, sp.gamma):
        return 2 ** (z - 1) * first * second / sp.sqrt(sp.pi)
    if isinstance(call, sp.loggamma):
        return (z - 1) * sp.log(2) + first + second - sp.log(sp.pi) / 2
    n = call.args[0]
    return (first + second) / 2 ** (n + 1) + (sp.log(2) if n == 0 else 0)
