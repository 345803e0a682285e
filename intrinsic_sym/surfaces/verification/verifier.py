"""``verify``: scalars, matrices, and formulas that hold up to a constant."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import sympy as sp

from ...algebra.domain import Domain
from ...algebra.parser import read, read_domain
from ...algebra.ranges import Range
from ...algebra.rational import inverse, is_finite
from ...algebra.tidy import tidy
from ...algebra.trees import substitute
from ...deadline import bounded
from ...errors import ModelError
from .equations import Equation, Table, as_table, read_equations
from .gauge import ball_at, read_at
from .judging import judge
from .search import Search
from .verdict import Point, Verdict

_WORST_FIRST = ("refuted", "undecided", "agrees", "proved")


@bounded
def verify(
    claim: Any,
    derived: Any,
    domain: Mapping[Any, Any] | None = None,
    up_to_constant: bool | Collection[Any] = False,
) -> Verdict:
    """Whether a claimed formula equals a derived one, for all values of the symbols in their ranges.

    Each side is an expression, text, a condition or a matrix. A claim that is a bare decimal, such as
    ``"2.033"``, is held to its printed digits. ``up_to_constant`` allows one positive factor: a number if
    it is True, and anything free of the listed symbols if it is a list.

    The status is ``"proved"`` by exact rewriting, ``"agrees"`` on numerical evidence alone, ``"refuted"`` by
    a counterexample, or ``"undecided"``. Only the first two are true in an ``assert``.

    >>> verify("log(p/(1 - p))", "log(p) - log(1 - p)", {"p": (0, 1)}).status
    'proved'
    >>> verify("sqrt(t^2)", "t", {"t": (-1, 1)})
    refuted: at t = -1/2 the claim is 0.5, but the derived value is -0.5. It holds only where t >= 0.
    """
    ranges = {} if domain is None else domain
    names = read_domain(ranges, claim, derived)
    left, right = (_upright(as_table(side, names)) for side in (claim, derived))
    if _shape(left) != _shape(right):
        return Verdict(
            "refuted", f"the claim is {_shape(left)}, but the derived value is {_shape(right)}", Point()
        )
    equations = read_equations([v for row in left for v in row], [v for row in right for v in row], ranges)
    if up_to_constant is not False:
        return _proportional(equations, len(left[0]), _varying(up_to_constant, equations[0].domain, names))
    return _entrywise(equations, len(left[0]))


def _shape(table: Table) -> str:
    return f"{len(table)} by {len(table[0])}"


def _upright(table: Table) -> Table:
    """A row and a column are the same vector."""
    return [[value] for value in table[0]] if len(table) == 1 else table


def _entrywise(equations: list[Equation], columns: int) -> Verdict:
    judged = {equation: judge(equation) for equation in dict.fromkeys(equations)}
    verdicts = [judged[equation] for equation in equations]
    worst = min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.status))
    if len(verdicts) == 1 or worst.status == "proved":
        return worst
    alike = [divmod(i, columns) for i, verdict in enumerate(verdicts) if verdict.status == worst.status]
    first, *others = (f"({row + 1}, {column + 1})" if columns > 1 else str(row + 1) for row, column in alike)
    if worst.status != "refuted":
        return replace(worst, reason=f"in entry {first}, {worst.reason}")
    also = f" Also wrong: {', '.join(others)}." if others else " The other entries are not refuted."
    diagnosis = _matrix_slip(equations, columns) or (worst.diagnosis + also).lstrip()
    return replace(worst, reason=f"in entry {first}, {worst.reason}", diagnosis=diagnosis)


def _matrix_slip(equations: list[Equation], columns: int) -> str:
    if len(equations) != columns**2:
        return ""
    derived = sp.Matrix(columns, columns, [equation.derived for equation in equations])
    points = [p for group in Search((), equations[0].domain).points().values() for p in group[:8]]
    slips = {"the transpose of the derived matrix": derived.T}
    slips["the derived matrix with its rows and columns in the reverse order"] = derived[::-1, ::-1]
    if all(map(is_finite, derived)):
        with suppress(ZeroDivisionError):
            slips["the inverse of the derived matrix"] = inverse(derived)
    for name, matrix in slips.items():
        altered = [
            replace(equation, derived=entry) for equation, entry in zip(equations, matrix, strict=True)
        ]
        found = {read_at(equation, point).same for equation in altered for point in points}
        if True in found and False not in found:
            return f"The claim is {name}."
    return ""


def _varying(up_to_constant: bool | Collection[Any], domain: Domain, names: Domain) -> list[sp.Symbol]:
    """The symbols of which the factor must be free."""
    if up_to_constant is True:
        return list(domain)
    listed = [up_to_constant] if isinstance(up_to_constant, str | sp.Symbol) else up_to_constant
    if not isinstance(listed, Collection) or not listed:
        raise ModelError(f"up_to_constant is True, False or a list of symbols, not {up_to_constant!r}.")
    chosen = {str(read(name, names)) for name in listed}
    varying = [symbol for symbol in domain if symbol.name in chosen]
    for symbol, span in domain.items():
        if symbol not in varying and span.free_symbols & set(varying):
            raise ModelError(
                f"The range of {symbol} moves with up_to_constant's symbols. List {symbol} there too."
            )
    return varying


def _proportional(equations: list[Equation], columns: int, varying: list[sp.Symbol]) -> Verdict:
    """Fix the factor at one point, and compare with it everywhere."""
    domain = equations[0].domain
    held = Domain({symbol: span for symbol, span in domain.items() if symbol not in varying})
    found = _factor(equations, varying, held)
    if found is None:
        plain = _entrywise(equations, columns)
        if plain or any(0 in (equation.claim, equation.derived) for equation in equations):
            return plain
        return Verdict(
            "undecided", "no point was found at which both sides are finite and not 0, to fix the factor"
        )
    anchor, factor = found
    scaled = [
        replace(equation, derived=factor * equation.derived, printed=None, up_to_constant=True)
        for equation in equations
    ]
    verdict = _entrywise(scaled, columns)
    if verdict.status == "refuted":
        return replace(verdict, reason=f"{verdict.reason}, after scaling it to match at {anchor}")
    for side in (factor, 1 / factor):
        if (point := judge(Equation(sp.sign(side), sp.S.One, held)).counterexample) is not None:
            point = Point(point | {x: substitute(value, point) for x, value in anchor.items()})
            reason = f"the claim is {factor} times the derived value, and at {point} that is not positive"
            return Verdict("refuted", reason, point)
    return replace(verdict, reason=f"{verdict.reason}, with the factor {factor}")


def _factor(
    equations: list[Equation], varying: list[sp.Symbol], held: Domain
) -> tuple[Point, sp.Expr] | None:
    """The ratio at a point where both sides are finite and not 0: if possible, whatever the others are."""
    samples = [p for group in Search((), held).points().values() for p in group[:4]]
    anchors = _anchors(varying, equations[0].domain)
    for enough, choice, equation in product((all, any), anchors, equations):
        sides = (equation.claim, equation.derived)
        points = (Point(sample | {x: substitute(v, sample) for x, v in choice.items()}) for sample in samples)
        if enough(all(_is_usable(side, point) for side in sides) for point in points):
            claim, derived = (substitute(side, choice) for side in sides)
            return choice, tidy(claim / derived, held)
    return None


def _is_usable(side: sp.Expr, point: Point) -> bool:
    ball = ball_at(side, point)
    return not isinstance(ball, float) and ball.is_finite() and not ball.contains(0)


def _anchors(varying: list[sp.Symbol], domain: Domain) -> list[Point]:
    """Simple values of the varying symbols, which may hold the other symbols."""
    found = []
    for turn in range(12):
        anchor = Point()
        for i, x in enumerate(varying):
            anchor[x] = _within(domain[x].xreplace(anchor), (turn + turn // 4 * i) % 6, domain)
        found.append(anchor)
    return found


def _within(span: Range, k: int, domain: Domain) -> sp.Expr:
    if span.lo.is_infinite and span.hi.is_infinite:
        return sp.S((k + 1) // 2 * (-1) ** (k + 1))
    if span.integer:
        end, inward = (span.hi, -1) if span.lo.is_infinite else (span.lo, 1)
        return end + inward * k if domain.decide(sp.Le(span.lo + k, span.hi, evaluate=False)) else end
    if span.lo.is_infinite or span.hi.is_infinite:
        return span.hi - (k + 1) if span.lo.is_infinite else span.lo + k + 1
    return span.lo + (span.hi - span.lo) * (sp.Rational(1, k + 2) if k % 2 else sp.Rational(k + 1, k + 2))
