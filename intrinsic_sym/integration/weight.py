"""Integrals against one weight that has no kink, term by term."""

import sympy as sp

from ..algebra.canonical import canonical
from ..algebra.cases import all_of, compare
from ..algebra.domain import Domain
from ..algebra.layout import arranged
from ..algebra.powers import piecewise
from ..algebra.ranges import Range
from ..algebra.steps import Step
from ..algebra.terms import UNIT, Monomial, Terms, total
from ..algebra.trees import nodes, size, substitute, symbols_in
from .changes import centres, changed, complexity
from .convergence import convergence, jointly
from .problem import Problem
from .remainder import standardised, unsolved, unsolved_parts, unsolved_size, visible
from .search import Solution, solve


class Weight:
    """A weight measured from its natural origin, with the integral of each monomial found once."""

    def __init__(
        self, spelling: sp.Expr, x: sp.Symbol, span: Range, domain: Domain, periodic: bool, steps: list[Step]
    ):
        self.spelling, self.x, self.span, self.domain, self.steps = spelling, x, span, domain, steps
        self.old = x  # the declared variable, in terms of the one that is integrated
        if periodic and not span.integer and span.hi - span.lo == 2 * sp.pi:
            waves = (n for n in nodes(spelling) if isinstance(n, sp.sin | sp.cos) and x in symbols_in(n))
            angle = next((wave.args[0] for wave in waves), x)
            self.old, span = x - angle.subs(x, 0) / angle.diff(x), Range(-sp.pi, sp.pi)
        self.scale, self.problem = Problem(UNIT, x, span, domain).on(
            span, substitute(spelling, {x: self.old})
        )
        if not span.integer and not periodic:
            self._centre()
        if self.old != x:
            steps.append(Step("Replace {} by {}.", (x, self.old)))
        self._solved: dict[Monomial, Solution | None] = {}

    def _centre(self) -> None:
        for centre in dict.fromkeys(centres(self.problem)):
            side = -1 if self.problem.domain.sign(self.x - centre) == -1 else 1
            change = changed(self.problem, side * (self.x - centre)) if centre != 0 else None
            if change and _burden(change.problem) < _burden(self.problem):
                self.old, self.problem = change.old, change.problem
                self.scale *= change.coefficient
                return

    def integral(self, function: sp.Expr) -> sp.Expr:
        parts = self.problem.terms(substitute(function, {self.x: self.old}))
        values, left, doubtful, conditions = [], {}, {}, []
        for part, coefficient in parts.items():
            condition = convergence(self.problem.times(part))
            if condition is not sp.false and (found := self._solve(part)):
                values.append(coefficient * found.value)
                condition = all_of(list(found.conditions), self.domain) if condition is None else condition
            elif condition is not sp.false:
                left[part] = coefficient
            if condition not in (None, sp.true):
                doubtful[part] = coefficient
                conditions.append(sp.Or(condition, compare(coefficient, "==", 0, self.domain)))
        closed = self.scale * sp.Add(*values)
        if doubtful:
            return self._by_condition(closed, left, doubtful, all_of(conditions, self.domain), parts)
        return self._shorter(closed + self._remainder(left), function) if left else closed

    def _solve(self, part: Monomial) -> Solution | None:
        if part not in self._solved:
            problem = self.problem.times(part)
            found = self._solved[part] = solve(problem)
            if found:
                self.steps.append(_step(problem, found))
        return self._solved[part]

    def _by_condition(
        self, closed: sp.Expr, left: Terms, doubtful: Terms, condition: sp.Basic, parts: Terms
    ) -> sp.Expr:
        """Terms may diverge apart and converge together, so their sum has the last word."""
        together, infinity = jointly(self.problem, {part: self.scale * c for part, c in doubtful.items()})
        apart = {convergence(self.problem.times(part)) for part in doubtful}
        if together not in (None, sp.false) and apart != {together}:
            if sp.false in apart:
                return self._remainder(parts)
            if not any(isinstance(c, sp.Or | sp.Eq) for c in sp.And.make_args(condition)):
                condition = together
        if infinity is None and left:  # both cases would hold an integral
            return self._remainder(parts)
        inside = closed if condition is sp.false else closed + self._remainder(left)
        return piecewise(
            [(inside, condition), (self._remainder(parts) if infinity is None else infinity, sp.true)]
        )

    def _remainder(self, parts: Terms) -> sp.Expr:
        if not parts:
            return sp.S.Zero
        if self.span.integer:
            return visible(self.problem, parts, self.spelling, self.x.name)
        old, scale, weight = standardised(self.problem)
        moved = weight.terms(substitute(total(parts), {self.x: old}))
        verdicts = {part: convergence(weight.times(part)) for part in moved}
        # In the new variable more terms may close, but they can be taken out only if each converges.
        hopeful = [part for part in moved if verdicts[part] is sp.true and old != self.x]
        solved = {part: solve(weight.times(part)) for part in hopeful if sp.false not in verdicts.values()}
        values = [moved[part] * found.value for part, found in solved.items() if found]
        left = {part: c for part, c in moved.items() if not solved.get(part)}
        spelling = arranged(canonical(weight.integrand.expr, weight.domain), weight.domain)
        name = self.x.name if old == self.old == self.x else "u"
        return self.scale * scale * sp.Add(*values, visible(weight, left, spelling, name))

    def _shorter(self, found: sp.Expr, function: sp.Expr) -> sp.Expr:
        """The integral as it was declared, where all the work made its unsolved part longer."""
        front, body = (self.spelling * function).as_independent(self.x, as_Add=False)
        as_given, inside = unsolved(body, self.x, self.span), symbols_in(sp.Tuple(*unsolved_parts(found)))
        if size(as_given) < unsolved_size(found) and symbols_in(as_given) <= inside:
            return front * as_given
        return found


def _step(problem: Problem, found: Solution) -> Step:
    text = ", then ".join(text for text, _ in found.remarks)
    formulas = tuple(f for _, row in found.remarks for f in row)
    if (condition := convergence(problem)) not in (None, sp.true):
        text, formulas = text + "; this holds where {}", (*formulas, condition)
    posed = unsolved(problem.integrand.expr, problem.x, problem.span)
    return Step(f"{text[0].upper()}{text[1:]}.", formulas, posed, found.value)


def _burden(problem: Problem) -> tuple[int, int]:
    ends = sum(end not in (0, sp.oo, -sp.oo) for end in problem.ends)
    symbols = symbols_in(problem.integrand.expr) | problem.span.free_symbols
    return complexity(problem.integrand, problem) + ends, len(symbols)
