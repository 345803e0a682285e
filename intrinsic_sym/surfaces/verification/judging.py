"""The verdict on one scalar equation."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import sympy as sp

from ...algebra.cases import branches
from ...algebra.rational import is_finite
from ...algebra.trees import nodes, symbols_in
from ...deadline import attempt
from .closing import closed
from .diagnosis import diagnose
from .equations import Equation
from .gauge import QUADRATURE_DIGITS, Reading, read_at, read_by_balls, read_closely, second_opinion, sign_at
from .proof import are_equal
from .search import Search, complexity
from .verdict import Point, Verdict

PROOF_SECONDS = 10
DIAGNOSIS_SECONDS = 5
_CLOSING_SECONDS = 5
_SEARCH_SECONDS = 15
_READING_SECONDS = 5
_SECOND_OPINIONS = 12
_QUADRATURE_SECONDS = 3


def judge(equation: Equation) -> Verdict:
    """Search for a counterexample first, so that a proof is never the only witness; then prove."""
    equation = attempt(_CLOSING_SECONDS, lambda: _closed(equation)) or equation
    search = Search((equation.claim, equation.derived), equation.domain)
    readings = _readings(equation, search)
    if search.costly and (doubt := _unconfirmed(equation, readings)) is not None:
        where = f" at {doubt}" * bool(doubt)
        return Verdict("undecided", f"quadrature finds a small difference{where}, but cannot confirm it")
    if any(reading.same is False for reading in readings):
        return _refutation(equation, readings, search)
    sides = (equation.claim, equation.derived, equation.domain)
    if not equation.computed and attempt(PROOF_SECONDS, lambda: are_equal(*sides)):
        where = " on the whole domain" * bool(equation.domain)
        return Verdict("proved", f"exact rewriting makes the two equal{where}")
    if equation.printed is None and not equation.computed:
        readings = _closer_readings(equation, readings, search)
    if any(reading.same is False for reading in readings):
        return _refutation(equation, readings, search)
    return _without_proof(equation, [reading for reading in readings if reading.same], search)


def _closed(equation: Equation) -> Equation:
    if equation.claim == equation.derived:
        return equation
    claim, derived = (closed(side, equation.domain) for side in (equation.claim, equation.derived))
    return replace(equation, claim=claim, derived=derived)


def _unconfirmed(equation: Equation, readings: list[Reading]) -> Point | None:
    """Quadrature can miss a singularity, so a small difference counts only if a second rule finds it too.

    Corrects the readings that the second rule overturns, and returns a point at which it has no answer.
    """
    wrong = [i for i, reading in enumerate(readings) if reading.same is False]
    large = (not abs(readings[i].gap) < abs(readings[i].derived) / 100 for i in wrong)
    if len(wrong) > max(2, sum(reading.same is True for reading in readings)) or any(large):
        return None
    for i in wrong:
        again = attempt(_QUADRATURE_SECONDS, partial(read_by_balls, equation, readings[i].point))
        if again is None or again.same is None:
            return readings[i].point
        if not again.same:
            return None
        readings[i] = again
    return None


def _readings(equation: Equation, search: Search) -> list[Reading]:
    """Far points are the slow ones, so they come last. If time ends before half are read, none agrees."""
    groups = attempt(_SEARCH_SECONDS, search.points) or {}
    points = [point for group in groups.values() for point in group]
    readings: list[Reading] = []

    def read_all() -> None:
        start, refuted = time.thread_time(), False
        for point in sorted(points, key=_is_far):
            readings.append(read_at(equation, point))
            refuted |= readings[-1].same is False and not search.costly
            if time.thread_time() - start > (1 if refuted else _READING_SECONDS):
                return

    attempt(2 * _READING_SECONDS, read_all)
    if 2 * len(readings) < len(points):
        return [reading for reading in readings if reading.same is False]
    return _with_second_opinions(equation, readings, search)


def _is_far(point: Point) -> bool:
    return any(value != 0 and not 1e-4 < abs(value) < 1e4 for value in point.values())


def _with_second_opinions(equation: Equation, readings: list[Reading], search: Search) -> list[Reading]:
    """Look again at the simplest point of each region in which a side has no real value."""
    regions: dict[tuple, Reading] = {}
    for reading in sorted((r for r in readings if r.same is None), key=_complexity):
        undefined = (reading.claim is sp.nan, reading.derived is sp.nan)
        if any(undefined) and len(regions) < _SECOND_OPINIONS:
            sides = [sign_at(gap, reading.point) for gap in (*reading.point, *search.landmarks)]
            regions.setdefault((*undefined, *sides), reading)
    return readings + [second_opinion(equation, reading) for reading in regions.values()]


def _closer_readings(equation: Equation, readings: list[Reading], search: Search) -> list[Reading]:
    """Read again where the values are of ordinary size, for as long as time allows."""
    closer = list(readings)
    ordinary = [i for i, r in enumerate(readings) if r.same and r.derived.is_Float and abs(r.derived) < 1e60]

    def improve() -> None:
        for i in ordinary[: 2 if search.costly else None]:
            closer[i] = read_closely(equation, readings[i])

    attempt(_READING_SECONDS, improve)
    return closer


def _complexity(reading: Reading) -> tuple:
    """A value of exactly 0 comes last: it looks like an accident, and a series cannot be summed to it."""
    vanishes = bool(reading.claim.is_zero or reading.derived.is_zero)
    return (vanishes, *map(sum, zip(*map(complexity, reading.point.values()), strict=True)))


def _is_plain_to_see(reading: Reading) -> bool:
    """Whether a reader with a calculator would see the difference."""
    if not (is_finite(reading.claim) and is_finite(reading.derived)):
        return reading.same is False
    scale = max(abs(reading.claim), abs(reading.derived))
    return reading.same is False and bool(abs(reading.gap) > max(scale, 1) / 10**6 and scale < 10**12)


def _simplest(equation: Equation, readings: list[Reading], search: Search) -> Reading:
    wrong = [reading for reading in readings if reading.same is False]
    visible = [r for r in wrong if _is_plain_to_see(r)] or [r for r in wrong if abs(r.gap) > 1e-100]
    best = min(visible or wrong, key=_complexity)

    def simplify() -> None:
        nonlocal best
        for x in [*equation.domain] * 2:
            simpler = (read_at(equation, point) for point in search.simpler(best.point, x))
            best = next(
                (r for r in simpler if _is_plain_to_see(r) and _complexity(r) < _complexity(best)), best
            )

    attempt(DIAGNOSIS_SECONDS, simplify)
    return best


def _refutation(equation: Equation, readings: list[Reading], search: Search) -> Verdict:
    reading = _simplest(equation, readings, search)
    where = f"at {reading.point} " if reading.point else ""
    claim, derived = _shown(reading, equation)
    kind = "condition" if equation.is_condition else "value"
    reason = f"{where}the claim is {claim}, but the derived {kind} is {derived}"
    diagnosis = attempt(DIAGNOSIS_SECONDS, lambda: diagnose(equation, readings, search))
    return Verdict("refuted", reason, reading.point, diagnosis or "")


def _shown(reading: Reading, equation: Equation) -> tuple[str, str]:
    """Both values, to enough digits to differ."""
    values = (reading.claim, reading.derived)
    if equation.is_condition:
        return ("false", "true") if reading.claim.is_zero else ("true", "false")
    if equation.printed is not None:
        return str(equation.printed), _digits(reading.derived, len(equation.printed.as_tuple().digits) + 3)
    for digits in (6, 12):
        if _digits(values[0], digits) != _digits(values[1], digits):
            return _digits(values[0], digits), _digits(values[1], digits)
    side = "smaller" if reading.gap > 0 else "larger"
    return _digits(values[0], 6), f"{side} by {_digits(abs(reading.gap), 3)}"


def _digits(value: sp.Expr, digits: int) -> str:
    if value is sp.nan:
        return "undefined"
    text = sp.sstr(value.evalf(digits), full_prec=False, min=-5, max=digits + 1)
    return text.removesuffix(".0") + ("" if value.is_extended_real else " (not real)")


def _without_proof(equation: Equation, agreeing: list[Reading], search: Search) -> Verdict:
    if not agreeing:
        return Verdict("undecided", "no proof was found, and the two sides could not be evaluated")
    if equation.printed is not None:
        shown = _shown(agreeing[0], equation)
        return Verdict("agrees", f"the derived value {shown[1]} rounds to the printed {shown[0]}")
    for condition in _unvisited(equation, agreeing):
        return Verdict(
            "undecided", f"no proof was found, and no point could be compared in the case {condition}"
        )
    digits = QUADRATURE_DIGITS if search.costly or equation.computed else 15
    closeness = "" if equation.is_condition else f" to {digits} digits or more"
    where = f" at all {len(agreeing)} points compared" if equation.domain else ""
    return Verdict("agrees", f"no proof was found, but the two are equal{closeness}{where}")


def _unvisited(equation: Equation, agreeing: list[Reading]) -> Iterator[sp.Basic]:
    """The cases that may be reachable, yet hold none of the points."""
    for node in () if equation.is_condition else nodes(sp.Tuple(equation.claim, equation.derived)):
        if isinstance(node, sp.Piecewise) and symbols_in(node):
            for value, condition, _ in branches(node, equation.domain):
                marked = sp.Piecewise(*[(int(v is value), c) for v, c in node.args], (0, True))
                if not any(sign_at(marked, reading.point) for reading in agreeing):
                    yield "otherwise" if condition is sp.true else condition
