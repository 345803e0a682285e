"""Results that take different forms on different parts of a domain."""

from collections.abc import Callable, Iterator
from itertools import combinations, permutations

import sympy as sp

from .domain import Domain, difference
from .powers import KINKS, piecewise
from .rational import is_finite
from .trees import holds, nodes, reads_backwards, symbols_in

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
    kept = list(
        dict.fromkeys(part for c in conditions for part in sp.And.make_args(c) if part is not sp.true)
    )
    for part, other in permutations(list(kept), 2):
        if part not in kept or other not in kept:
            continue
        if _are_opposite(part, other):
            if not (_is_weak(part) and _is_weak(other)):
                return sp.false
            kept[kept.index(other)] = sp.Eq(other.lhs, other.rhs, evaluate=False)
            kept.remove(part)
            continue
        has_edge = _is_weak(other) and not domain.is_integer(other.lhs - other.rhs)
        verdict = domain.given(other).decide(part)  # which leaves that edge out
        if verdict is False and not has_edge:
            return sp.false
        if verdict is False:
            kept[kept.index(other)] = sp.Eq(other.lhs, other.rhs, evaluate=False)
        elif verdict and (not has_edge or _is_weak(part)):
            kept.remove(part)
    return sp.And(*kept)


def _are_opposite(a: sp.Basic, b: sp.Basic) -> bool:
    ordered = all(isinstance(c, sp.Lt | sp.Le | sp.Gt | sp.Ge) for c in (a, b))
    return ordered and a.gts - a.lts == b.lts - b.gts


def _is_weak(condition: sp.Basic) -> bool:
    return isinstance(condition, sp.Le | sp.Ge)


def cases_of(expr: sp.Expr) -> list[Case]:
    return [pair.args for pair in expr.args] if isinstance(expr, sp.Piecewise) else [(expr, sp.true)]


def is_always_finite(expr: sp.Expr) -> bool:
    return all(is_finite(value) for value, _ in cases_of(expr))


def branches(
    expr: sp.Expr, domain: Domain, exact: bool = False
) -> Iterator[tuple[sp.Expr, sp.Basic, Domain]]:
    """Each case that can be reached, with the part of the domain on which it applies."""
    rest = domain
    for value, condition in cases_of(expr):
        condition = domain.reduce(condition)
        if condition is not sp.false:
            yield value, condition, rest.given(condition, exact)
        if condition is sp.true:
            return
        domain, rest = domain.given(negation(condition), exact=True), rest.given(negation(condition), exact)


def nested(cases: list[Case]) -> sp.Expr:
    """One flat ``Piecewise`` from cases whose values have cases of their own."""
    return piecewise([(v, sp.And(outer, inner)) for value, outer in cases for v, inner in cases_of(value)])


def flattened(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The expression with every inner ``Piecewise`` brought to the top."""
    inner = (
        next((n for n in nodes(expr) if isinstance(n, sp.Piecewise)), None)
        if holds(expr, sp.Piecewise)
        else None
    )
    if inner is None:
        return expr
    cases = []
    for value, condition, part in branches(inner, domain, exact=True):
        whole = value if inner is expr else expr.xreplace({inner: value})
        cases += [(v, all_of([condition, c], domain)) for v, c in cases_of(flattened(whole, part))]
    return piecewise(cases)


def by_case(function: Callable[[sp.Expr, Domain], sp.Expr], expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Apply a function to each finite case, on its own part of the domain."""
    found = branches(flattened(expr, domain), domain)
    return nested([((function if is_finite(v) else _infinite)(v, part), c) for v, c, part in found])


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


def switches(expr: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    """Each quantity whose sign chooses a branch, with how it is compared to 0."""
    for node in nodes(expr) if holds(expr, *KINKS) else ():
        if node.is_Relational:
            yield node.lhs - node.rhs, node.rel_op
        elif isinstance(node, sp.Min | sp.Max):
            yield from ((a - b, "<") for a, b in combinations(node.args, 2))
        elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            yield node.args[0], "<" if isinstance(node, sp.Abs) else "=="
