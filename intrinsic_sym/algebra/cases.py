"""Results that take different forms on different parts of a domain."""

from collections.abc import Callable, Iterator

import sympy as sp

from .domain import Domain, difference
from .field import reads_backwards
from .powers import piecewise
from .rational import is_finite
from .trees import holds, nodes, symbols_in

Case = tuple[sp.Expr, sp.Basic]
_FLIPPED = {">": "<", ">=": "<=", "<": ">", "<=": ">=", "==": "==", "!=": "!="}


def compare(a: sp.Expr, mark: str, b: sp.Expr, domain: Domain) -> sp.Basic:
    """``a mark b`` without the factors of known sign, and with positive terms on each side."""
    gap = difference(sp.S(a), sp.S(b))
    decided = domain.decide(sp.Rel(gap, 0, mark, evaluate=False))
    if decided is not None:
        return sp.S(decided)
    gap = domain.open_factor(gap)
    if gap.is_number:
        return sp.Rel(gap, 0, mark)
    constant, rest = gap.as_coeff_Add()
    if reads_backwards(rest):
        constant, rest, mark = -constant, -rest, _FLIPPED[mark]
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(rest)]
    scale = abs(terms[0][0]) if len(terms) == 1 else 1
    left = sp.Add(*[c * t / scale for c, t in terms if c > 0])
    right = sp.Add(*[-c * t / scale for c, t in terms if c < 0])
    return sp.Rel(left, right - constant / scale, mark, evaluate=False)


def negation(condition: sp.Basic) -> sp.Basic:
    if isinstance(condition, sp.And | sp.Or):
        return (sp.Or if isinstance(condition, sp.And) else sp.And)(*map(negation, condition.args))
    return condition.negated if condition.is_Relational else sp.Not(condition)


def all_of(conditions: list[sp.Basic], domain: Domain) -> sp.Basic:
    """The conjunction, without the parts that another implies."""
    kept = list(dict.fromkeys(part for c in conditions for part in sp.And.make_args(c) if part is not sp.true))
    for part in list(kept):
        verdicts = [domain.given(other).decide(part) for other in kept if other is not part]
        if False in verdicts:
            return sp.false
        if True in verdicts:
            kept.remove(part)
    return sp.And(*kept)


def cases_of(expr: sp.Expr) -> list[Case]:
    return [tuple(pair) for pair in expr.args] if isinstance(expr, sp.Piecewise) else [(expr, sp.true)]  # type: ignore


def branches(expr: sp.Expr, domain: Domain) -> Iterator[tuple[sp.Expr, sp.Basic, Domain]]:
    """Each case that can be reached, with the part of the domain on which it applies."""
    for value, condition in cases_of(expr):
        condition = domain.reduce(condition)
        if condition is not sp.false:
            yield value, condition, domain.given(condition)
        if condition is sp.true:
            return
        domain = domain.given(negation(condition))


def nested(cases: list[Case]) -> sp.Expr:
    """One flat ``Piecewise`` from cases whose values have cases of their own."""
    return piecewise([(v, sp.And(outer, inner)) for value, outer in cases for v, inner in cases_of(value)])


def by_case(function: Callable[[sp.Expr, Domain], sp.Expr], expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Apply a function to each finite case, with every inner ``Piecewise`` brought to the top."""
    inner = next((n for n in nodes(expr) if isinstance(n, sp.Piecewise)), None) if holds(expr, sp.Piecewise) else None
    if inner is None:
        return function(expr, domain) if is_finite(expr) else _infinite(expr, domain)
    return nested(
        [
            (by_case(function, value if inner is expr else expr.xreplace({inner: value}), part), condition)
            for value, condition, part in branches(inner, domain)
        ]
    )


def _infinite(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """SymPy leaves ``a*oo + b`` as it is; the domain knows better."""
    if not symbols_in(expr):
        return expr
    if expr.is_Add:
        return sp.Add(*[_infinite(term, domain) for term in expr.args if not is_finite(term)])
    if expr.is_Mul:
        parts = [f if is_finite(f) else _infinite(f, domain) for f in expr.args]
        if all(signs := [domain.sign(part) for part in parts]):
            return sp.Mul(*signs) * sp.oo
    return expr
