"""Densities up to a constant, kept as products of powers so that factors are easy to sort and drop."""

from collections.abc import Collection, Iterable, Mapping

import sympy as sp

from ..algebra.canonical import canonical
from ..algebra.cases import is_always_finite
from ..algebra.domain import Domain
from ..algebra.layout import merged
from ..algebra.powers import Powers, factorise, multiply, positive, raised
from ..algebra.ranges import Range
from ..algebra.rational import expand, factor
from ..algebra.steps import Step
from ..algebra.tidy import tidy
from ..algebra.trees import BINDERS, build, holds, nodes, substitute, symbols_in
from ..deadline import attempt
from ..errors import AccuracyError
from ..model.closing import checked_integral
from ..numeric.points import sampled_sign

_SECONDS_TO_CLOSE = 1.0


def kernel_of(expr: sp.Expr, domain: Domain) -> Powers:
    """A positive expression as powers of positive, irreducible bases."""
    parts: list[Powers] = []
    for base, exponent in positive(factorise(factor(canonical(expr, domain)), domain), domain).items():
        factors = [part for part in sp.Mul.make_args(base) if part != -1]
        if len(factors) == 1:
            parts.append({base: exponent})
        else:  # the ranges prove the sign of none of them
            parts += [{build(sp.Abs, inner): k * exponent} for inner, k in (f.as_base_exp() for f in factors)]
    return multiply(
        *({_without_abs(base, domain): exponent} for part in parts for base, exponent in part.items())
    )


def _without_abs(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """A product without the bars round its factors, such as a*ψ′(a) - 1, if no sampled point needs them.

    A rational function keeps its bars: a zero far out is likelier than a failure of the sign prover.
    """
    bases = (part.as_base_exp()[0] for part in sp.Mul.make_args(expr))
    bars = {base: base.args[0] for base in bases if isinstance(base, sp.Abs)}
    if all(inside.is_rational_function() for inside in bars.values()):
        return expr
    try:
        side = sampled_sign(expr.xreplace(bars), domain)
    except AccuracyError:
        return expr
    return side * expr.xreplace(bars) if side else expr


def finite_integral(
    integrand: sp.Expr, x: sp.Symbol, span: Range, domain: Domain, search: bool = True
) -> sp.Expr:
    """An integral that is known to converge: in closed form if a short search finds one, or as it stands."""
    if integrand == 0:
        return integrand
    if search and not holds(integrand, sp.Integral, sp.Sum):
        found = attempt(_SECONDS_TO_CLOSE, lambda: checked_integral(integrand, {x: span}, domain).result)
        if found is not None and not holds(found, sp.Integral) and is_always_finite(found):
            return found
    front, rest = sp.factor_terms(integrand).as_independent(x, as_Add=False)
    return front * sp.Integral(rest, (x, span.lo, span.hi))


def involving(kernel: Powers, symbols: Collection[sp.Symbol]) -> Powers:
    """The factors that vary with some of the symbols."""
    kept = {}
    for base, exponent in kernel.items():
        if symbols_in(base).isdisjoint(symbols):
            terms = sp.Add.make_args(expand(exponent))
            exponent = sp.Add(*[term for term in terms if not symbols_in(term).isdisjoint(symbols)])
        if exponent != 0:
            kept[base] = exponent
    return kept


def is_elementary(expr: sp.Expr) -> bool:
    """Whether no symbol is inside a special function, an integral or a sum."""
    calls = (node for node in nodes(expr) if node.is_Function or isinstance(node, BINDERS))
    return all(".elementary." in type(call).__module__ or not symbols_in(call) for call in calls)


def divided(kernel: Powers, other: Powers) -> Powers:
    return multiply(kernel, raised(other, sp.S.NegativeOne))


def symbols_of(kernel: Powers) -> frozenset[sp.Symbol]:
    return frozenset().union(*(symbols_in(base) | symbols_in(exponent) for base, exponent in kernel.items()))


def substituted(kernel: Powers, values: Mapping[sp.Symbol, sp.Expr], domain: Domain) -> Powers:
    pairs = [(substitute(base, values), substitute(exponent, values)) for base, exponent in kernel.items()]
    return multiply(*(raised(kernel_of(base, domain), exponent) for base, exponent in pairs))


def written(kernel: Powers, domain: Domain) -> sp.Expr:
    """The kernel as a textbook prints it: plain powers, and one square root."""
    kernel = _conjugates_joined(kernel)
    rooted = [
        base
        for base, exponent in kernel.items()
        if abs(exponent) == sp.S.Half or _odd_in_bars(base, exponent)
    ]
    special = frozenset().union(*(symbols_in(base) for base in rooted if not base.is_rational_function()))
    # sqrt(a**2*ψ′(a) - 1)/a is shorter with the a under the root.
    related = [
        b for b, e in kernel.items() if symbols_in(b) <= special and e.is_Rational and e.q <= 2 and e < 0
    ]
    forms = [
        _with_root(kernel, inside, domain)
        for inside in ([rooted, [*rooted, *related]] if related else [rooted])
    ]
    return min(forms, key=sp.count_ops)


def _odd_in_bars(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Under one root, such factors may turn out to need no bars."""
    return isinstance(base, sp.Abs) and exponent.is_Rational and exponent.q == 2


def _with_root(kernel: Powers, inside: list[sp.Expr], domain: Domain) -> sp.Expr:
    outside = [_power(base, exponent, domain) for base, exponent in kernel.items() if base not in inside]
    square = merged(sp.S.One, [_power(b, 2 * e, domain) for b, e in kernel.items() if b in inside], domain)
    square = _without_abs(square, domain)
    if not square.is_rational_function():
        square = min(square, tidy(square, domain), key=sp.count_ops)
    square = _without_number(square)
    root = 1 / sp.sqrt(sp.denom(square)) if sp.numer(square) == 1 else sp.sqrt(square)
    return _without_number(merged(sp.S.One, outside, domain) * root)


def _power(base: sp.Expr, exponent: sp.Expr, domain: Domain) -> sp.Expr:
    even = isinstance(base, sp.Abs) and exponent.is_even
    return tidy(base.args[0] if even else base, domain) ** tidy(exponent, domain)


def _without_number(expr: sp.Expr) -> sp.Expr:
    number, rest = expr.as_coeff_Mul()
    return rest if number > 0 else -rest


def _conjugates_joined(kernel: Powers) -> Powers:
    """``1 - r**2`` for ``(1 - r)*(1 + r)``."""
    sums = [(base, exponent) for base, exponent in kernel.items() if base.is_Add and len(base.args) == 2]
    for i, (first, exponent) in enumerate(sums):
        for second, other in sums[:i]:
            if exponent == other and len((joined := expand(first * second)).args) == 2:
                change = {first: -exponent, second: -exponent, joined: exponent}
                return _conjugates_joined(multiply(kernel, change))
    return kernel


def density_step(text: str, symbols: Iterable[sp.Symbol], density: sp.Expr, *formulas: object) -> Step:
    """A step whose equation gives a prior density."""
    return Step(text, formulas, lhs=sp.Function("pi")(*symbols), rhs=density)
