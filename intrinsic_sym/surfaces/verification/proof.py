"""Exact proofs of equality: split into cases at each kink, and rewrite each smooth case to zero."""

from collections.abc import Iterator

import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.canonical import canonical
from ...algebra.domain import Domain, linear_in
from ...algebra.powers import settle
from ...algebra.rational import cancel, factor, is_finite
from ...algebra.solving import end_value, invert
from ...algebra.tidy import is_zero, tidy
from ...algebra.trees import holds, nodes, size, substitute, symbols_in
from .identities import restatements
from .kinks import SIDES, Kink, kinks_in

MAX_LISTED = 40
MAX_DERIVATIVES = 3
_ENTIRE = (
    sp.Add,
    sp.Mul,
    sp.exp,
    sp.sinh,
    sp.cosh,
    sp.tanh,
    sp.asinh,
    sp.sin,
    sp.cos,
    sp.atan,
    sp.erf,
    sp.erfc,
)

Zeros = tuple[sp.Expr, ...]


def are_equal(left: sp.Expr, right: sp.Expr, domain: Domain, zeros: Zeros = ()) -> bool:
    """Whether the two are provably equal on the part of the domain where the ``zeros`` vanish."""
    if left == right:
        return True
    left, right = settle(left, domain), settle(right, domain)
    kinks = kinks_in(left, right)
    if (
        not holds(left, sp.Piecewise)
        and not holds(right, sp.Piecewise)
        and _rewrites(left, right, domain, zeros)
    ):
        return True
    if kinks:
        # A simple cut first: on each side of it, the sign of a harder gap may follow.
        first = min(
            kinks, key=lambda kink: (bool(kinks_in(kink.gap)), not kink.gap.is_polynomial(), size(kink.gap))
        )
        return all(_equal_on_side(left, right, first, side, domain, zeros) for side in SIDES)
    return _equal_at_each_integer(left, right, domain) or _equal_by_slope(left, right, domain)


def _rewrites(left: sp.Expr, right: sp.Expr, domain: Domain, zeros: Zeros) -> bool:
    if not (is_finite(left) and is_finite(right)):
        return tidy(left, domain) == tidy(right, domain)
    gap = left - right
    return any(is_zero(form, domain) for form in restatements(gap, domain)) or _follows(gap, zeros, domain)


def _follows(expr: sp.Expr, zeros: Zeros, domain: Domain) -> bool:
    """Whether the expression is a finite multiple of one of the zeros."""
    ratios = (cancel(canonical(expr / zero, domain)) for zero in zeros if is_finite(expr))
    return any(domain.is_nonzero(ratio.as_numer_denom()[1]) for ratio in ratios)


def _equal_on_side(
    left: sp.Expr, right: sp.Expr, kink: Kink, side: int, domain: Domain, zeros: Zeros
) -> bool:
    if _rules_out(kink.gap, side, domain, zeros):
        return True
    left, right = (expr.xreplace({kink.node: kink.forms[side]}) for expr in (left, right))
    if not is_finite(kink.gap):
        return are_equal(left, right, domain, zeros)
    if side:
        return are_equal(left, right, domain.assuming(side * kink.gap), zeros)
    roots = _roots(kink.gap, domain)
    if roots is None:
        return are_equal(left, right, domain, (*zeros, kink.gap))
    return all(_equal_at(left, right, x, root, domain, zeros) for x, root in roots)


def _rules_out(gap: sp.Expr, side: int, domain: Domain, zeros: Zeros) -> bool:
    if domain.decide(sp.Rel(gap, 0, {1: ">", -1: "<", 0: "=="}[side], evaluate=False)) is False:
        return True
    if side and _follows(gap, zeros, domain):
        return True
    return is_finite(gap) and _strict_sign(gap, domain, MAX_DERIVATIVES) not in (None, side)


def _roots(gap: sp.Expr, domain: Domain) -> list[tuple[sp.Symbol, sp.Expr]] | None:
    """Equations ``x = root`` that together cover the zeros of the gap."""
    found = []
    for part in sp.Mul.make_args(factor(gap)):
        base, power = part.as_base_exp()
        if domain.is_nonzero(part) or power.is_negative:
            continue
        base = base if power.is_positive else part
        x = next((s for s in reversed(list(domain)) if s in symbols_in(base)), None)
        root = None if x is None else _root(base, x, domain)
        if root is None:
            return None
        found.append((x, root))
    return found


def _root(expr: sp.Expr, x: sp.Symbol, domain: Domain) -> sp.Expr | None:
    if line := linear_in(expr, x):
        return -line[1] / line[0] if domain.is_nonzero(line[0]) else None
    monotone = _is_smooth(expr, domain) and _strict_sign(derivative(expr, x), domain, 0)
    return invert(expr, x, sp.S.Zero, domain) if monotone else None


def _equal_at(
    left: sp.Expr, right: sp.Expr, x: sp.Symbol, value: sp.Expr, domain: Domain, zeros: Zeros = ()
) -> bool:
    span, point = domain[x], {x: value}
    slack = int(span.integer)
    facts = [value - span.lo + slack, span.hi - value + slack, *(substitute(f, point) for f in domain.facts)]
    rest = Domain({s: r.xreplace(point) for s, r in domain.items() if s != x})
    for fact in filter(is_finite, facts):
        if rest.sign(fact) in (-1, 0):
            return True  # the value is outside the domain
        rest = rest.assuming(fact)
    if span.integer and value.is_Rational and not value.is_Integer:
        return True
    left, right, *moved = (substitute(expr, point) for expr in (left, right, *zeros))
    return are_equal(left, right, rest, tuple(zero for zero in moved if zero != 0))


def _equal_at_each_integer(left: sp.Expr, right: sp.Expr, domain: Domain) -> bool:
    for x, span in domain.items():
        count = span.hi - span.lo + 1
        if (
            span.integer
            and count.is_Integer
            and count <= MAX_LISTED
            and x in symbols_in(left) | symbols_in(right)
        ):
            return all(_equal_at(left, right, x, span.lo + k, domain) for k in range(count))
    return False


def _equal_by_slope(left: sp.Expr, right: sp.Expr, domain: Domain) -> bool:
    """Two smooth functions with the same derivative are equal if they meet at an end."""
    gap = left - right
    if not _is_smooth(gap, domain):
        return False
    return any(
        is_zero(derivative(gap, x), domain) and any(is_zero(end, domain) for _, end in _ends(gap, x, domain))
        for x in _free_to_move(gap, domain)
    )


def _strict_sign(expr: sp.Expr, domain: Domain, derivatives: int) -> int | None:
    """The sign, from the ranges or from the value at one end and the sign of the slope."""
    if not _is_smooth(expr, domain):
        return None
    plain = canonical(expr, domain)
    if domain.is_nonzero(plain) and (side := domain.sign(plain)):
        return side
    for x in _free_to_move(expr, domain) if derivatives else ():
        if slope := _strict_sign(derivative(expr, x), domain, derivatives - 1):
            for inward, end in _ends(expr, x, domain):
                if domain.is_nonnegative(inward * slope * canonical(end, domain)):
                    return inward * slope
    return None


def _free_to_move(expr: sp.Expr, domain: Domain) -> list[sp.Symbol]:
    """The real symbols that can run over their whole range, whatever the others are."""
    tied = set().union(*(span.free_symbols for span in domain.values()))
    loose = [fact for fact in domain.facts if not Domain(domain).is_positive(fact)]
    tied = tied.union(*map(symbols_in, loose))
    return [x for x, span in domain.items() if x in symbols_in(expr) and x not in tied and not span.integer]


def _ends(expr: sp.Expr, x: sp.Symbol, domain: Domain) -> Iterator[tuple[int, sp.Expr]]:
    for inward, end in ((1, domain[x].lo), (-1, domain[x].hi)):
        value = end_value(expr, x, end, domain)
        if value is not None and is_finite(value):
            yield inward, value


def _is_smooth(expr: sp.Expr, domain: Domain) -> bool:
    """Whether the expression provably has no pole, jump or branch point on the domain."""

    def regular(node: sp.Basic) -> bool:
        if node.is_Pow and node.exp.is_Integer:
            return bool(node.exp > 0) or domain.is_nonzero(node.base)
        if node.is_Pow or isinstance(node, sp.log | sp.gamma | sp.loggamma):
            return domain.is_positive(node.args[0])
        if isinstance(node, sp.polygamma):
            return domain.is_positive(node.args[1])
        if isinstance(node, sp.asin | sp.acos | sp.atanh | sp.polylog):
            return domain.is_positive(1 - node.args[-1] ** 2)
        return node.is_Atom or isinstance(node, _ENTIRE)

    return is_finite(expr) and all(map(regular, nodes(expr)))
