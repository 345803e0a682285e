"""Information in non-regular models, where a parameter moves an end of the support or a jump.

Near an end the density is C*d**a at distance d. If a > 1 the model behaves as a regular one. Otherwise the
nearest observation fixes the end much faster than at the usual rate, and the height of the asymptotic
posterior, which is the reference prior, is proportional to the end's speed times C**(1/(a + 1)).
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.powers import settle
from ..algebra.rational import factor
from ..algebra.solving import invert
from ..algebra.steps import Step, listed
from ..algebra.tidy import is_zero, tidy
from ..algebra.trees import nodes, substitute, symbols_in
from ..errors import NonRegularModelError
from ..information.fisher import irregularity, score_covariance
from ..model.closing import checked_integral
from ..model.declaration import Model
from .asymptotics.expansion import Expansion, Vanishes, deepening
from .asymptotics.series import as_monomial, t
from .asymptotics.witness import Unresolved, cases, witnesses
from .curvature import FAST, Information, regular_information, usable


class Edge(NamedTuple):
    """The density is about ``height * d**power`` at distance d below (side 1) or above (-1) the position.

    ``speeds`` tells how fast each parameter moves it outwards, on the scale of the gap to the nearest datum.
    """

    position: sp.Expr
    side: int
    power: sp.Expr
    height: sp.Expr
    outermost: bool
    speeds: Mapping[sp.Symbol, sp.Expr] = {}

    def step(self) -> Step:
        text = f"At a small distance {{}} {'below' if self.side > 0 else 'above'} {{}}, the density is {{}}."
        d = sp.Symbol("epsilon")
        return Step(text, (d, self.position, self.height * d**self.power))


@lru_cache(maxsize=256)
def any_information(model: Model) -> Information:
    """The Fisher information, or what takes its place at moving ends and jumps."""
    edges = list(_edges(model))
    if not edges and not model.moving:
        if cause := irregularity(model):
            raise NonRegularModelError(
                f"No reference prior was found: {cause}. Write each jump as a bound on the variable, such as "
                "x < t, or choose a prior of your own."
            )
        return regular_information(model)
    sharp = [edge for edge in edges if not model.domain.is_positive(edge.power - 1)]
    if not sharp:
        step = Step(
            "The density vanishes fast enough where the support moves for the score to have a covariance."
        )
        return usable(model, score_covariance(model, tuple(model.params)), step)
    for edge in sharp:
        _check_power(edge, model)
    moving = [p for p in model.params if any(p in symbols_in(edge.position) for edge in sharp)]
    matrix, steps = (
        _one_moving(model, sharp, *moving) if len(moving) == 1 else _several_moving(model, sharp, moving)
    )
    return usable(model, matrix, *(edge.step() for edge in sharp), *steps)


def _check_power(edge: Edge, model: Model) -> None:
    """Where the power may lie on either side of 1, the two rules agree for a pure shift or scale."""
    decided = model.domain.is_nonnegative(1 - edge.power)
    if symbols_in(edge.power) & set(model.params) or not (decided or _is_shift_or_scale(model, edge)):
        raise NonRegularModelError(
            f"Near {edge.position} the density behaves as the distance to the power {edge.power}, and the "
            "rate at which the data fix that end changes with it. Bind the power to a number, or declare "
            f"ranges on which {edge.power} > 1."
        )


def _is_shift_or_scale(model: Model, edge: Edge) -> bool:
    if len(model.params) > 1 or len(model.support) > 1:
        return False
    (x,), (param,) = model.support, model.params
    along = derivative(model.log_density, param) / derivative(edge.position, param)
    slope = derivative(model.log_density, x)
    return any(
        is_zero(gap, model.full_domain) for gap in (along + slope, along * edge.position + x * slope + 1)
    )


def _edges(model: Model) -> Iterator[Edge]:
    for x, span in model.support.items():
        ends = [(span.end(side), side) for side in (-1, 1) if symbols_in(span.end(side)) & set(model.params)]
        if span.integer and ends:
            raise NonRegularModelError(
                f"The integer support {span} of {x} moves with a real parameter. Declare it with integers()."
            )
        for position, side in ends:
            if near := _behaviour(model, x, position, side):
                yield from _over_the_others(model, x, Edge(position, side, *near, outermost=True))
        for position in [] if span.integer else _breaks(model, x):
            below, above = (_behaviour(model, x, position, side) for side in (1, -1))
            if (
                below
                and above
                and below[0] == 0 == above[0]
                and is_zero(below[1] - above[1], model.full_domain)
            ):
                continue
            for side, near in ((1, below), (-1, above)):
                if near:
                    yield from _over_the_others(model, x, Edge(position, side, *near, not (below and above)))


def _breaks(model: Model, x: sp.Symbol) -> list[sp.Expr]:
    """The moving points inside the support at which the density may jump."""
    gaps = [
        node.lhs - node.rhs if node.is_Relational else node.args[0]
        for node in nodes(settle(model.density, model.full_domain))
        if node.is_Relational or isinstance(node, sp.sign | sp.Heaviside)
    ]
    moving = [gap for gap in gaps if x in symbols_in(gap) and symbols_in(gap) & set(model.params)]
    points = (invert(gap, x, sp.S.Zero, model.full_domain) for gap in moving)
    return list(dict.fromkeys(factor(point) for point in points if point is not None))


def _behaviour(model: Model, x: sp.Symbol, position: sp.Expr, side: int) -> tuple[sp.Expr, sp.Expr] | None:
    """The power and the height on one side of a point; None where the density is zero."""
    near = {x: position - side / t}
    others = Domain({s: span.xreplace({x: position}) for s, span in model.full_domain.items() if s != x})

    def job(expansion: Expansion) -> tuple[sp.Expr, sp.Expr] | None:
        try:
            growth = dict(expansion.growth(substitute(model.density, near)).terms)
        except Vanishes:
            return None
        if set(growth) - {as_monomial(1)}:
            if expansion.compare(next(iter(growth)), as_monomial(1)) > 0:
                return sp.oo, sp.S.Zero
            if not expansion.witness.domain.is_positive(-growth.get(as_monomial(1), 0) - 1):
                raise Unresolved("the density is not a power of the distance")
        height = expansion.of(substitute(model.density, near)).leading[1]
        return tidy(-growth.get(as_monomial(1), sp.S.Zero), others), tidy(height, others)

    try:
        found = {case.result for case in cases(deepening(job), witnesses(others))}
        if len(found) > 1:
            raise Unresolved("it takes different forms for different parameters")
    except Unresolved as reason:
        raise NonRegularModelError(
            f"The behaviour of the density as {x} tends to {position} was not found: {reason}. "
            "Narrow the ranges, or choose a prior of your own."
        ) from None
    return found.pop() if found else None  # a tip of the support has no room for the other variables


def _over_the_others(model: Model, x: sp.Symbol, edge: Edge) -> Iterator[Edge]:
    """The edge with its speeds, in which the other data variables are integrated out."""
    others = {y: span.xreplace({x: edge.position}) for y, span in model.support.items() if y != x}
    slopes = {param: factor(edge.side * derivative(edge.position, param)) for param in model.params}
    uneven = [param for param, slope in slopes.items() if symbols_in(slope) & set(others)]
    one_way = all(
        model.full_domain.sign(slopes[p]) and all(slopes[q] == 0 for q in slopes if q != p) for p in uneven
    )
    if symbols_in(edge.power) & set(others) or (uneven and not (one_way and edge.power == 0)):
        raise NonRegularModelError(
            f"The end {edge.position} of {x} moves at a rate that depends on other data. Use transform() "
            "to make it depend on the parameters alone."
        )

    def total(expr: sp.Expr) -> sp.Expr:
        return checked_integral(expr, others, model.domain).result if others and expr != 0 else expr

    if edge.power != sp.oo:
        scale = total(edge.height) ** (1 / (edge.power + 1)) if not uneven else sp.S.One
        speeds = {
            p: total(slope * edge.height) if p in uneven else slope * scale for p, slope in slopes.items()
        }
        yield edge._replace(speeds=speeds)


def _one_moving(model: Model, edges: list[Edge], param: sp.Symbol) -> tuple[sp.Matrix, list[Step]]:
    lowest = [e for e in edges if not any(model.domain.is_positive(e.power - other.power) for other in edges)]
    speeds = [edge.speeds[param] for edge in lowest]
    if all(edge.power == 0 and edge.outermost for edge in lowest):
        rate = _between_ends(speeds, model.domain)
    elif all(edge.power == 1 for edge in lowest):
        rate = sp.sqrt(sp.Add(*[speed**2 for speed in speeds]))
    else:
        _check_in_proportion(speeds, param, model)
        rate = speeds[0]
    at = list(model.params).index(param)
    matrix = _regular_part(model, [symbol for symbol in model.params if symbol != param])
    matrix[at, at] = FAST * rate**2
    text = (
        "The extreme observations fix {}, independently of any other parameter. Its asymptotic posterior has "
        "height proportional to {}, which takes the place of its root information."
    )
    return matrix, [Step(text, (param, rate))]


def _between_ends(speeds: list[sp.Expr], domain: Domain) -> sp.Expr:
    """exp E[log posterior at the true value], when the gaps to the ends are exponential.

    The local posterior is proportional to exp(-(up - down)*u) between two points at exponential distances,
    with rates ``up`` and ``down``. Expanding the log of its normalising constant gives the digamma function.
    """
    up, down = (sp.Add(*[settle(sp.Max(side * speed, 0), domain) for speed in speeds]) for side in (1, -1))
    gap = factor(up - down)
    if up == 0 or down == 0 or is_zero(gap, domain):
        return up + down
    larger = settle(sp.Max(factor(up / gap), factor(-down / gap)), domain)
    return settle(sp.Abs(gap), domain) * sp.exp(sp.polygamma(0, larger))


def _several_moving(model: Model, edges: list[Edge], moving: list[sp.Symbol]) -> tuple[sp.Matrix, list[Step]]:
    speeds = sp.Matrix([[edge.speeds[param] for param in model.params] for edge in edges])
    for i, param in enumerate(model.params):
        _check_in_proportion([speed for speed in speeds[:, i] if speed != 0], param, model)
    fast = (speeds.T * speeds).applyfunc(factor)
    pinned = speeds.rank(iszerofunc=lambda entry: is_zero(entry, model.domain)) == len(moving)
    regular = _regular_part(model, [symbol for symbol in model.params if not (pinned and symbol in moving)])
    text = "The extreme observations fix the ends fastest, so {} outweighs the regular information {}."
    return FAST * fast + regular, [Step(text, (sp.ImmutableMatrix(fast), sp.ImmutableMatrix(regular)))]


def _check_in_proportion(speeds: list[sp.Expr], param: sp.Symbol, model: Model) -> None:
    """Then the shape of the limiting posterior is the same everywhere, and only its scale matters."""
    if any(symbols_in(tidy(speed / speeds[0], model.domain)) & set(model.params) for speed in speeds[1:]):
        raise NonRegularModelError(
            f"{param} moves several ends or a jump of the density, and the limiting posterior changes shape "
            f"with {listed(model.params)}. Give each end a parameter of its own, or choose a prior."
        )


def _regular_part(model: Model, params: list[sp.Symbol]) -> sp.Matrix:
    """The covariance of some scores, with zeros for the other parameters."""
    matrix = sp.zeros(len(model.params))
    covariance = score_covariance(model, tuple(params)) if params else matrix
    at = [list(model.params).index(symbol) for symbol in params]
    for i, row in enumerate(at):
        for j, column in enumerate(at):
            matrix[row, column] = covariance[i, j]
    return matrix
