"""Integrals and sums over one variable, of several functions against one weight."""

from collections.abc import Sequence

import sympy as sp

from ..algebra.canonical import canonical, respelled
from ..algebra.cases import all_of, compare, nested
from ..algebra.domain import Domain
from ..algebra.growth import Unknown
from ..algebra.layout import arranged
from ..algebra.powers import piecewise, settle
from ..algebra.ranges import Range
from ..algebra.rational import is_finite
from ..algebra.steps import Step
from ..algebra.terms import UNIT, Monomial, Terms, total
from ..algebra.trees import holds, nodes, size, substitute, symbols_in
from .changes import centres, changed, complexity, is_periodic
from .convergence import at_ends, convergence
from .pieces import MAX_ORDERINGS, cuts, on_piece, orderings, pieces
from .problem import Problem
from .remainder import standardised, visible
from .search import Solution, solve

MAX_LISTED = 12


def is_closed(expr: sp.Expr) -> bool:
    return not holds(expr, sp.Integral, sp.Sum)


def unsolved(integrand: sp.Expr, x: sp.Symbol, span: Range) -> sp.Expr:
    return (sp.Sum if span.integer else sp.Integral)(integrand, (x, span.lo, span.hi))


def along(
    weight: sp.Expr,
    functions: Sequence[sp.Expr],
    x: sp.Symbol,
    span: Range,
    domain: Domain,
    steps: list[Step],
) -> list[sp.Expr]:
    """The integral of ``weight * f`` for each function ``f``."""
    if span.integer and (count := span.hi - span.lo + 1).is_Integer and count <= MAX_LISTED:
        steps.append(Step("Add the terms for {} from {} to {}.", (x, span.lo, span.hi)))
        return _listed(weight, functions, x, span, domain)
    turning = cuts([weight, *functions], x, span, domain)
    if not turning or len(found := orderings(list(turning), span, domain)) > MAX_ORDERINGS:
        return _smooth(weight, functions, x, span, domain, steps)
    cases = []
    for condition, part, row in found:
        if inner := row[1:-1]:
            where = "C" if condition is sp.true else "Where {}, c"
            steps.append(
                Step(
                    where + "ut the range of {} at {}.",
                    (condition, x, sp.Tuple(*inner))[condition is sp.true :],
                )
            )
        values = [
            _piece(weight, functions, x, piece, turning, part, steps) for piece in pieces(row, span.integer)
        ]
        cases.append(([sp.Add(*column) for column in zip(*values, strict=True)], condition))
    joined = [nested([(values[i], condition) for values, condition in cases]) for i in range(len(functions))]
    return [
        value if is_closed(value) or len(cases) == 1 else _uncut(weight, f, x, span, domain, steps)
        for f, value in zip(functions, joined, strict=True)
    ]


def _uncut(
    weight: sp.Expr, function: sp.Expr, x: sp.Symbol, span: Range, domain: Domain, steps: list[Step]
) -> sp.Expr:
    """One integral across the kinks is smaller than one for each piece of each case."""
    parts = sp.Add.make_args(function)
    if len(parts) > 1:
        return sp.Add(*[along(weight, [part], x, span, domain, steps)[0] for part in parts])
    if not is_finite(function):
        return unsolved(weight * function, x, span)
    return _smooth(weight, [function], x, span, domain, steps)[0]


def _listed(
    weight: sp.Expr, functions: Sequence[sp.Expr], x: sp.Symbol, span: Range, domain: Domain
) -> list[sp.Expr]:
    points = [{x: span.lo + k} for k in range(int(span.hi - span.lo) + 1)]
    masses = [(mass, at) for at in points if (mass := settle(substitute(weight, at), domain)) != 0]
    return [
        sp.Add(*[mass * substitute(f, at).xreplace({sp.zoo: sp.oo}) for mass, at in masses])
        for f in functions
    ]


def _piece(
    weight: sp.Expr,
    functions: Sequence[sp.Expr],
    x: sp.Symbol,
    span: Range,
    turning: dict,
    domain: Domain,
    steps: list[Step],
) -> list[sp.Expr]:
    weight, *functions = (on_piece(e, x, span, turning, domain) for e in (weight, *functions))
    if weight == 0:
        return [sp.S.Zero] * len(functions)
    if span.integer and (count := span.hi - span.lo + 1).is_Integer and count <= MAX_LISTED:
        return _listed(weight, functions, x, span, domain)
    return _smooth(weight, functions, x, span, domain, steps)


def _smooth(
    weight: sp.Expr,
    functions: Sequence[sp.Expr],
    x: sp.Symbol,
    span: Range,
    domain: Domain,
    steps: list[Step],
) -> list[sp.Expr]:
    line = _Line(weight, x, span, domain, all(is_periodic(f, x) for f in (weight, *functions)), steps)
    return [
        line.integral(f) if is_finite(f) else sp.Add(*[t for t in sp.Add.make_args(f) if not is_finite(t)])
        for f in functions
    ]


class _Line:
    """A weight with no kink, measured from its natural origin."""

    def __init__(
        self, weight: sp.Expr, x: sp.Symbol, span: Range, domain: Domain, periodic: bool, steps: list[Step]
    ):
        self.x, self.span, self.domain, self.steps, self.old, self.spelling = (
            x,
            span,
            domain,
            steps,
            x,
            weight,
        )
        if periodic and span.hi - span.lo == 2 * sp.pi and not span.integer:
            angle = next(
                (n.args[0] for n in nodes(weight) if isinstance(n, sp.sin | sp.cos) and x in symbols_in(n)), x
            )
            self.old, span = x - angle.subs(x, 0) / angle.diff(x), Range(-sp.pi, sp.pi)
        self.scale, self.weight = Problem(UNIT, x, span, domain).on(span, substitute(weight, {x: self.old}))
        if not span.integer and not periodic:
            self._centre()
        if self.old != x:
            steps.append(Step("Replace {} by {}.", (x, self.old)))
        self.solved: dict[Monomial, Solution | None] = {}

    def _centre(self) -> None:
        for centre in dict.fromkeys(centres(self.weight)):
            side = -1 if self.weight.domain.sign(self.x - centre) == -1 else 1
            change = changed(self.weight, side * (self.x - centre)) if centre != 0 else None
            if change and _burden(change.problem) < _burden(self.weight):
                self.old, self.scale, self.weight = (
                    change.old,
                    self.scale * change.coefficient,
                    change.problem,
                )
                return

    def integral(self, function: sp.Expr) -> sp.Expr:
        parts = self.weight.terms(substitute(function, {self.x: self.old}))
        values, conditions, left, doubtful = [], [], {}, {}
        for part, coefficient in parts.items():
            condition = convergence(self._problem(part))
            found = self._solve(part) if condition is not sp.false else None
            if found:
                values.append(coefficient * found.value)
                condition = all_of(list(found.conditions), self.domain) if condition is None else condition
            elif condition is not sp.false:
                left[part] = coefficient
            if condition not in (None, sp.true):
                doubtful[part] = coefficient
                conditions.append(sp.Or(condition, compare(coefficient, "==", 0, self.domain)))
        value = self.scale * sp.Add(*values)
        if doubtful:
            return self._with_conditions(value, left, doubtful, all_of(conditions, self.domain), parts)
        found = value + self._remainder(left)
        if not left or any(self.solved.get(part) for part in parts if part):
            return found
        front, body = (self.spelling * function).as_independent(self.x, as_Add=False)
        as_given = unsolved(
            body, self.x, self.span
        )  # nothing closed, so the declared spelling may read better
        return (
            front * as_given
            if size(as_given) < size(found) and symbols_in(as_given) <= _inside(found)
            else found
        )

    def _problem(self, part: Monomial) -> Problem:
        return self.weight.posed(self.weight.integrand * part)

    def _solve(self, part: Monomial) -> Solution | None:
        if part not in self.solved:
            problem = self._problem(part)
            found = self.solved[part] = solve(problem)
            if found:
                text = ", then ".join(text for text, _ in found.remarks)
                formulas = tuple(f for _, row in found.remarks for f in row)
                self.steps.append(
                    Step(
                        f"{text[0].upper()}{text[1:]}.",
                        formulas,
                        unsolved(problem.integrand.expr, self.x, problem.span),
                        found.value,
                    )
                )
        return self.solved[part]

    def _with_conditions(
        self, value: sp.Expr, left: dict, doubtful: Terms, condition: sp.Basic, parts: Terms
    ) -> sp.Expr:
        """Terms may diverge apart and converge together, so the whole integrand has the last word."""
        whole, infinity = self._as_a_whole(doubtful)
        if (
            whole is not None
            and whole != condition
            and self.domain.given(condition).decide(whole) is not False
        ):
            if (
                any(convergence(self._problem(part)) is sp.false for part in doubtful)
                and whole is not sp.false
            ):
                return self._remainder(parts)
            condition = (
                whole
                if not any(isinstance(c, sp.Or | sp.Eq) for c in sp.And.make_args(condition))
                else condition
            )
        if infinity is None:
            infinity = self._remainder(parts)
        return piecewise(
            [
                (value + self._remainder(left) if condition is not sp.false else value, condition),
                (infinity, sp.true),
            ]
        )

    def _as_a_whole(self, parts: Terms) -> tuple[sp.Basic | None, sp.Expr | None]:
        """Where the sum of the parts converges, and what it is elsewhere; None for what is not known."""
        signs = {
            self.weight.domain.sign(self.scale * c * self._problem(part).integrand.expr)
            for part, c in parts.items()
        }
        whole = None
        if not self.weight.span.integer:
            try:
                ends = at_ends(
                    self.weight.integrand.expr * total(parts), self.x, self.weight.span, self.domain
                )
                whole = all_of([condition for condition, _ in ends], self.domain)
                signs = {
                    self.domain.sign(self.scale * size)
                    for condition, size in ends
                    if condition is not sp.true
                }
            except Unknown:
                pass
        if len({convergence(self._problem(part)) for part in parts} - {whole}) == 0:
            whole = None
        if None in signs or not signs:
            return whole, None
        return whole, signs.pop() * sp.oo if len(signs) == 1 else sp.nan

    def _remainder(self, parts: Terms) -> sp.Expr:
        if not parts:
            return sp.S.Zero
        if self.weight.span.integer:
            return visible(self.weight, parts, self.spelling, self.x.name)
        old, scale, weight = standardised(self.weight)
        values, left = [], {}
        for part, coefficient in weight.terms(substitute(total(parts), {self.x: old})).items():
            problem = weight.posed(weight.integrand * part)
            if old != self.x and convergence(problem) is sp.true and (found := solve(problem)):
                values.append(coefficient * found.value)
            else:
                left[part] = coefficient
        if any(convergence(weight.posed(weight.integrand * part)) is sp.false for part in left):
            values, left = [], dict(weight.terms(substitute(total(parts), {self.x: old})))
        spelling = arranged(
            canonical(respelled(weight.integrand.expr, weight.domain), weight.domain), weight.domain
        )
        name = self.x.name if old == self.old == self.x else "u"
        return self.scale * scale * sp.Add(*values, visible(weight, left, spelling, name))


def _inside(expr: sp.Expr) -> frozenset[sp.Symbol]:
    return frozenset().union(*map(symbols_in, expr.atoms(sp.Integral, sp.Sum)))


def _burden(problem: Problem) -> tuple[int, int]:
    ends = sum(end not in (0, sp.oo, -sp.oo) for end in problem.ends)
    return complexity(problem.integrand, problem) + ends, len(
        symbols_in(problem.integrand.expr) | problem.span.free_symbols
    )
