"""Densities up to a constant, kept as products of powers so that factors are easy to sort and drop."""

from collections.abc import Collection, Iterable, Mapping

import sympy as sp

from ..algebra.canonical import canonical
from ..algebra.domain import Domain
from ..algebra.layout import merged
from ..algebra.powers import Powers, factorise, multiply, positive, raised
from ..algebra.rational import expand, factor
from ..algebra.steps import Step
from ..algebra.tidy import tidy
from ..algebra.trees import build, substitute, symbols_in
from ..numeric.points import sampled_sign


def kernel_of(expr: sp.Expr, domain: Domain) -> Powers:
    """A positive expression as powers of positive, irreducible bases."""
    parts: list[Powers] = []
    for base, exponent in positive(factorise(factor(canonical(expr, domain)), domain), domain).items():
        for inner, power in (part.as_base_exp() for part in base.args) if base.is_Mul else [(base, None)]:
            parts.append({base: exponent} if power is None else {_unsigned(inner, domain): power * exponent})
    return multiply(*parts)


def _unsigned(base: sp.Expr, domain: Domain) -> sp.Expr:
    """One of several factors whose product is positive, though the ranges prove the sign of none."""
    side = sp.sign(base) if base.is_number else sampled_sign(base, domain)
    return side * base if side else build(sp.Abs, base)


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


def divided(kernel: Powers, other: Powers) -> Powers:
    return multiply(kernel, raised(other, sp.S.NegativeOne))


def symbols_of(kernel: Powers) -> frozenset[sp.Symbol]:
    return frozenset().union(*(symbols_in(base) | symbols_in(exponent) for base, exponent in kernel.items()))


def substituted(kernel: Powers, values: Mapping[sp.Symbol, sp.Expr], domain: Domain) -> Powers:
    pairs = [(substitute(base, values), substitute(exponent, values)) for base, exponent in kernel.items()]
    return multiply(*(raised(kernel_of(base, domain), exponent) for base, exponent in pairs))


def written(kernel: Powers, domain: Domain) -> sp.Expr:
    """The kernel as a textbook prints it: one root above the line, and one below."""
    whole: list[sp.Expr] = []
    rooted: dict[sp.Expr, list[sp.Expr]] = {sp.S.Half: [], -sp.S.Half: []}
    for base, exponent in _conjugates_joined(kernel).items():
        if exponent in rooted:
            rooted[exponent].append(tidy(base, domain))
        else:
            whole.append(tidy(base, domain) ** tidy(exponent, domain))
    above, below = (merged(sp.S.One, factors, domain) for factors in rooted.values())
    roots = [_root(above / below)] if above != 1 != below else [_root(above), 1 / _root(below)]
    return sp.Mul(merged(sp.S.One, whole, domain), *roots).as_coeff_Mul()[1]


def _root(expr: sp.Expr) -> sp.Expr:
    return sp.sqrt(expr.as_coeff_Mul()[1] if expr.as_coeff_Mul()[0] > 0 else expr)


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


def listed(symbols: Iterable[object]) -> str:
    *first, last = map(str, symbols)
    return f"{', '.join(first)} and {last}" if first else last
