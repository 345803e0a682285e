"""The search for a route from one problem to known integrals."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import canonical
from ..algebra.ranges import INFINITE, Range
from ..algebra.rational import is_finite
from ..algebra.solving import plain_end_value
from ..algebra.terms import UNIT, is_count
from ..algebra.trees import kinds_in, substitute
from . import fractions, hypergeometric, kernels, reductions, sums, waves
from .changes import candidates, changed, complexity, half_angle
from .convergence import convergence
from .problem import Problem, Reduction

Kernel = Callable[[Problem], sp.Expr | None]
Remark = tuple[str, tuple[sp.Expr, ...]]

INTEGRALS: dict[str, Kernel] = {
    "the integral of a power": kernels.power,
    "the integral of an exponential": kernels.exponential,
    "the gamma integral": kernels.gamma,
    "the Gaussian integral": kernels.gaussian,
    "the Gaussian mean of a wave or an error function": waves.smoothed,
    "the integral of a damped wave": waves.damped,
    "the symmetry of an odd function": reductions.odd,
    "the beta integral": kernels.beta,
    "the integral for the dilogarithm": kernels.dilogarithm,
    "the integral for Bessel's K": kernels.bessel_k,
    "the integral for Bessel's I": kernels.bessel_i,
    "the incomplete gamma integral": kernels.incomplete_gamma,
    "the Stieltjes transform of a gamma kernel": kernels.stieltjes,
    "the Poisson integral of a logarithm": kernels.poisson_kernel,
    "the integral of a rational function": fractions.rational,
    "the Laplace transform of a hypergeometric function": hypergeometric.laplace_transform,
}
# Tried only when no route ends in the above, since its results are harder to read.
LAST_RESORT: dict[str, Kernel] = {"Euler's hypergeometric integral": hypergeometric.euler}
SUMS: dict[str, Kernel] = {
    "the sum of a power": sums.polynomial,
    "a Dirichlet series": sums.dirichlet,
}
LAST_SUMS: dict[str, Kernel] = {"a hypergeometric series": sums.hypergeometric}
REWRITES = (reductions.multiplied_out, reductions.folded, reductions.partial_fractions)

MAX_DEPTH = 3
MAX_CHANGES = 80  # a count, not a clock, so that the result does not depend on the machine
_ELEMENTARY = {sp.Add, sp.Mul, sp.Pow, sp.exp}
_LIMIT = sp.Symbol("_y")


class Solution(NamedTuple):
    value: sp.Expr
    conditions: tuple[sp.Basic, ...]  # enough for convergence, though perhaps more than is needed
    remarks: tuple[Remark, ...]


@lru_cache(maxsize=1 << 11)
def solve(problem: Problem) -> Solution | None:
    """The value by the shortest route found."""
    search = _Search(complexity(problem.integrand, problem) + 2)
    for last_resort in (False, True):
        for depth in range(1 if problem.span.integer else MAX_DEPTH + 1):
            if found := search.solve(problem, depth, last_resort):
                return found
    return None


@lru_cache(maxsize=1 << 12)
def _look_up(problem: Problem, last_resort: bool) -> Solution | None:
    tables = (SUMS, LAST_SUMS) if problem.span.integer else (INTEGRALS, LAST_RESORT)
    for name, kernel in tables[last_resort].items():
        if (condition := convergence(problem)) in (None, sp.false):
            return None
        if (value := kernel(problem)) is not None and is_finite(value):
            return Solution(value, (condition,), (_remark(name, kernel, problem),))
    return None


def _remark(name: str, kernel: Kernel, problem: Problem) -> Remark:
    """The kernel's name, with the substitution and the derivatives that its formula takes for granted."""
    shape, text, formulas = problem.shape, f"use {name}", tuple[sp.Expr, ...]()
    if kernel in (kernels.gamma, kernels.incomplete_gamma) and shape.rate != (1, 1):
        text, formulas = text + " in the variable {}", (-problem.integrand.exponent,)
    if kernel in (kernels.gamma, kernels.beta, kernels.bessel_k) and (shape.log_power or shape.logs):
        text += ", differentiated in an exponent once for each log"
    return text, formulas


class _Search:
    def __init__(self, ceiling: int) -> None:
        self.ceiling = ceiling
        self.tried: set[tuple[Problem, sp.Expr]] = set()
        self.known: dict[tuple[Problem, int, bool], Solution | None] = {}

    def solve(self, problem: Problem, depth: int, last_resort: bool) -> Solution | None:
        key = (problem, depth, last_resort)
        if key not in self.known:
            self.known[key] = None  # a route may lead back here
            self.known[key] = self._solve(problem, depth, last_resort)
        return self.known[key]

    def _solve(self, problem: Problem, depth: int, last_resort: bool) -> Solution | None:
        if found := _look_up(problem, False):
            return found
        if convergence(problem) is sp.false:
            return None
        for rewrite in REWRITES:
            for reduction in _rewritten(rewrite, problem):
                if found := self.follow(reduction, depth, last_resort):
                    return found
        if last_resort and (found := _look_up(problem, True)):
            return found
        for reduction in _rewritten(reductions.from_zero, problem) if last_resort else ():
            if found := self.follow(reduction, 0, last_resort):
                return found
        for moves in (self.substitutions, self.by_parts) if depth else ():
            for reduction in moves(problem):
                if found := self.follow(reduction, depth - 1, last_resort):
                    return found
        return None

    def follow(self, reduction: Reduction, depth: int, last_resort: bool) -> Solution | None:
        values, conditions = [reduction.constant], list[sp.Basic]()
        remarks = [(reduction.text, reduction.formulas)] if reduction.text else []
        for coefficient, part in reduction.parts:
            if (found := self.solve(part, depth, last_resort)) is None:
                return None
            values.append(coefficient * found.value)
            conditions += found.conditions
            remarks += found.remarks
        return Solution(sp.Add(*values), tuple(conditions), tuple(dict.fromkeys(remarks)))

    def substitutions(self, problem: Problem) -> Iterator[Reduction]:
        for new in candidates(problem):
            if len(self.tried) < MAX_CHANGES:
                self.tried.add((problem, new))
            if (problem, new) in self.tried:
                change = changed(problem, new)
                if change and complexity(change.problem.integrand, change.problem) <= self.ceiling:
                    yield Reduction("replace {} by {}", [change[1:]], (problem.x, change.old))
        if change := half_angle(problem):
            self.ceiling = max(self.ceiling, complexity(change.problem.integrand, change.problem))
            yield Reduction("replace {} by {}", [change[1:]], (problem.x, change.old))

    def by_parts(self, problem: Problem) -> Iterator[Reduction]:
        for base, power in problem.integrand.powers.items():
            if isinstance(base, sp.log | sp.erf | sp.erfc | sp.atan | sp.asinh) and is_count(power):
                yield from _by_parts(problem, base)


@lru_cache(maxsize=1 << 12)
def _rewritten(rewrite: Callable[[Problem], Iterator[Reduction]], problem: Problem) -> list[Reduction]:
    return list(rewrite(problem))


@lru_cache(maxsize=1 << 10)
def _by_parts(problem: Problem, base: sp.Expr) -> list[Reduction]:
    """Differentiate one factor, against a primitive of the rest that is 0 where the factor is infinite."""
    x, (lo, hi) = problem.x, problem.ends
    outer, rest = base ** problem.integrand.powers[base], problem.integrand.without(base)
    if _LIMIT in problem.constants:
        return []
    for start, span, side in ((lo, Range(_LIMIT, hi), 1), (hi, Range(lo, _LIMIT), -1)):
        edge = plain_end_value(outer, x, start, problem.domain)
        partial = Problem(rest, x, span, problem.constants | {_LIMIT: problem.span})
        if (
            edge is None
            or edge in INFINITE
            or (found := _Search(complexity(rest, problem)).solve(partial, 1, False)) is None
        ):
            continue
        primitive = canonical(substitute(found.value, {_LIMIT: x}), problem.domain)
        parts = problem.terms(primitive * derivative(outer, x))
        if all(_is_elementary(part.expr) for part in problem.terms(primitive)):
            found_parts = reductions.spread(problem, UNIT, {m: side * c for m, c in parts.items()})
            return [
                Reduction("integrate by parts", [(edge, problem.posed(rest))] * (edge != 0) + found_parts)
            ]
    return []


def _is_elementary(expr: sp.Expr) -> bool:
    return all(kind in _ELEMENTARY or issubclass(kind, sp.Atom) for kind in kinds_in(expr))
