"""Why a claim is false: the one slip that would explain it, or the part of the domain where it holds."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, islice

import sympy as sp

from ...algebra.cases import compare
from ...algebra.rational import is_finite
from ...algebra.tidy import tidy
from ...algebra.trees import BINDERS, holds, size, substitute, symbols_in
from .equations import Equation
from .gauge import Reading, height, needs_quadrature, read_at, sign_at
from .search import Search

MAX_EDITS = 600
_PLAIN = 10**20
_MARKS = {(1,): ">", (-1,): "<", (0, 1): ">=", (-1, 0): "<=", (0,): "==", (-1, 1): "!="}

Edit = tuple[str, sp.Expr]


def diagnose(equation: Equation, readings: list[Reading], search: Search) -> str:
    """A sentence about a refuted equation, or nothing. It rests on the readings, not on a proof."""
    if equation.printed is not None:
        return _rounding(equation.printed, readings[0].derived)
    known = [reading for reading in readings if reading.same is not None]
    where, partly = _part_that_holds(known, search)
    if where or equation.is_condition:
        return where or partly
    if equation.up_to_constant:
        # The factor was fixed for the claim as it stands, so no edit of it will match.
        return _shared_digits(known) or _ratio_or_gap(equation)
    return _shared_digits(known) or _slip(equation, known) or _ratio_or_gap(equation) or partly


def _rounding(printed: Decimal, value: sp.Expr) -> str:
    if not value.is_Float:
        return ""
    exact, unit = Decimal(str(value.evalf(50))), Decimal(1).scaleb(printed.as_tuple().exponent)  # type: ignore[arg-type]
    truncated = 0 < abs(exact) - abs(printed) < unit and exact * printed >= 0
    return "The printed number was cut short, not rounded." if truncated else ""


def _part_that_holds(readings: list[Reading], search: Search) -> tuple[str, str]:
    """A condition that tells the points where the sides agree from the rest, or else a weaker remark."""
    # Very near a smooth seam, or very far out, a false formula can look right.
    right = [r.point for r in readings if r.same and all(height(v) < _PLAIN for v in r.point.values())]
    wrong = [r.point for r in readings if not r.same]
    if len(right) < 3:
        return "", ""
    gaps = dict.fromkeys([*search.landmarks, *search.domain])
    signs = {gap: [{sign_at(gap, p) for p in points} - {None} for points in (right, wrong)] for gap in gaps}
    for gap, (good, bad) in signs.items():
        if good and bad and good.isdisjoint(bad) and good != {0}:
            verb, sides = ("fails", bad) if bad == {0} else ("holds", good)
            return f"It {verb} only where {_condition(gap, sides, search)}.", ""
    for x, span in search.domain.items():
        if len({p[x] for p in right if p[x].is_Integer}) >= 3 and not any(p[x].is_Integer for p in wrong):
            return f"It holds where {x} is an integer, but not everywhere in between.", ""
        if not span.integer and len({p[x] for p in wrong}) >= 3 and all(p[x].is_Integer for p in wrong):
            return f"It fails only where {x} is an integer.", ""
    for gap, (good, bad) in signs.items():
        if bad and (good - bad) & {1, -1}:
            return "", f"It holds where {_condition(gap, good - bad, search)}, but not everywhere."
    many = 2 * len(right) > len(wrong)
    return "", f"It holds at {len(right)} of the {len(right) + len(wrong)} points tried." * many


def _condition(gap: sp.Expr, sides: set, search: Search) -> str:
    condition = compare(gap, _MARKS[tuple(sorted(sides))], sp.S.Zero, search.domain)
    if not condition.is_Relational:
        return str(condition)
    return f"{condition.lhs} {condition.rel_op.replace('==', '=')} {condition.rhs}"


def _slip(equation: Equation, readings: list[Reading]) -> str:
    wrong = [reading.point for reading in readings if not reading.same]
    trial = wrong[:3] + [reading.point for reading in readings[:: len(readings) // 24 + 1]]
    if needs_quadrature(equation.claim) or not symbols_in(equation.claim):
        return ""
    edits = (edit for kind in (_swaps, _sign_slips, _wrong_atoms) for edit in kind(equation.claim, equation))
    for sentence, mended in islice(edits, MAX_EDITS):
        candidate = replace(equation, claim=mended)
        if read_at(candidate, trial[0]).same and all(read_at(candidate, p).same is not False for p in trial):
            return sentence
    return ""


def _swaps(claim: sp.Expr, equation: Equation) -> Iterator[Edit]:
    """One pair of symbols exchanged, or two or three pairs, as when the two models of a divergence are."""
    pairs = list(combinations(equation.domain, 2))
    for count in (1, 2, 3):
        disjoint = (chosen for chosen in combinations(pairs, count) if len(set(sum(chosen, ()))) == 2 * count)
        for chosen in islice(disjoint, 60):
            names = ", and ".join(f"{a} and {b}" for a, b in chosen)
            exchange = dict(chosen) | {b: a for a, b in chosen}
            yield f"The arguments are swapped: it holds with {names} exchanged.", substitute(claim, exchange)


def _sign_slips(claim: sp.Expr, _: Equation) -> Iterator[Edit]:
    yield "It has the wrong sign.", -claim
    for path, node, parent in _places(claim):
        if parent is not None and (parent.is_Add or isinstance(parent, sp.exp)):
            where = "" if parent is claim and parent.is_Add else f" in {parent}"
            yield f"The term {node}{where} has the wrong sign.", _with(claim, path, -node)


def _wrong_atoms(claim: sp.Expr, equation: Equation) -> Iterator[Edit]:
    for path, node, parent in _places(claim):
        others: list[sp.Expr] = []
        if node.is_Rational and parent is not None and not (parent is claim and claim.is_Mul):
            others = [node + 1, node - 1, -node, 2 * node, node / 2]
        elif node.is_Symbol and parent is not None:
            others = [*(s for s in equation.domain if s != node), sp.S(2)]
        for other in others:
            yield f"In {parent}, the {node} should be {other}.", _with(claim, path, other)


def _places(expr: sp.Basic, path: tuple[int, ...] = (), parent: sp.Basic | None = None) -> Iterator[tuple]:
    """Each node with the path to it and its parent, outside conditions and integrals."""
    yield path, expr, parent
    if not isinstance(expr, BINDERS):
        for i, arg in enumerate(expr.args):
            if not (arg.is_Relational or isinstance(arg, sp.And | sp.Or)):
                yield from _places(arg, (*path, i), expr)


def _with(expr: sp.Basic, path: tuple[int, ...], new: sp.Expr) -> sp.Expr:
    if not path:
        return new
    args = list(expr.args)
    args[path[0]] = _with(args[path[0]], path[1:], new)
    try:
        return expr.func(*args)
    except (TypeError, ValueError, ArithmeticError):  # the edit made the formula meaningless
        return sp.nan


def _ratio_or_gap(equation: Equation) -> str:
    """The ratio or the difference, whichever is simpler, if it is simple beside the formulas themselves."""
    claim, derived, domain = equation.claim, equation.derived, equation.domain
    if 0 in (claim, derived) or equation.computed or not (is_finite(claim) and is_finite(derived)):
        return ""
    ratio, gap = tidy(claim / derived, domain), tidy(claim - derived, domain)
    excess = f"minus {-gap}" if gap.could_extract_minus_sign() and not gap.is_Add else f"plus {gap}"
    options = [
        (ratio, f"The claim is off by a factor: it is {ratio} times the derived formula."),
        (gap, f"The claim is off by a term: it is the derived formula {excess}."),
    ]
    if equation.up_to_constant:
        ratio = ratio.as_independent(*domain, as_Add=False)[1]
        options = [(ratio, f"The claim has an extra factor {ratio}.")]
    simple = [(e, text) for e, text in options if not holds(e, sp.Piecewise) and is_finite(e)]
    best = min(simple, key=lambda option: (bool(symbols_in(option[0])), size(option[0])), default=None)
    limit = max(min(size(claim), size(derived)), 5)
    return best[1] if best and (size(best[0]) <= limit or not symbols_in(best[0])) else ""


def _shared_digits(readings: list[Reading]) -> str:
    wrong = [r for r in readings if not r.same]
    if not all(r.gap.is_Float and r.derived.is_Float and r.derived != 0 for r in wrong):
        return ""
    digits = int(-sp.log(max(abs(r.gap / r.derived) for r in wrong), 10))
    return (
        f"The two share {digits} digits at every point tried, so it is only an approximation."
        if digits >= 3
        else ""
    )
