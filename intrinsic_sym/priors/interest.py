"""Coordinates whose first is a given function of the parameters, and the rest a choice of nuisance."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain, linear_in
from ..algebra.powers import Powers, multiply
from ..algebra.ranges import POSITIVE, REAL, Range
from ..algebra.rational import determinant, factor, inverse
from ..algebra.solving import image, invert
from ..algebra.steps import Derivation, Step
from ..algebra.tidy import is_zero, tidy
from ..algebra.trees import fresh_symbol, substitute, symbols_in
from ..errors import ModelError
from .compacts import Compacts
from .conditional import NoLimit
from .curvature import Information
from .kernels import kernel_of, substituted
from .ordering import Groups, completed, flat, without
from .regions import NotReordered, reordered
from .sequential import Volumes, berger_bernardo, factorises


class Chart(NamedTuple):
    """New coordinates in terms of the declared parameters, those in terms of the new, and the new ranges."""

    forward: dict[sp.Symbol, sp.Expr]
    backward: dict[sp.Symbol, sp.Expr]
    groups: Groups
    domain: Domain


def for_interest(
    information: Information, interest: sp.Expr, groups: Groups, compacts: Compacts
) -> Derivation:
    """The kernel of the reference prior for a function of the parameters, in the declared parameters.

    The first choice of nuisance under which the information factorises is used, or else the first that works.
    """
    refusal = ModelError(
        f"{interest} could not be solved for any one parameter, so no nuisance parametrisation was found. "
        "Use reparametrize() to make it a parameter, and put that first in order=."
    )
    for chart, moved in _best_first(information, _core(interest, set(information.params)), groups):
        try:
            found = berger_bernardo(moved, chart.groups, compacts.in_terms_of(chart.backward))
        except NoLimit as reason:
            refusal = reason
            continue
        steps = (*_described(interest, chart), *found.steps, Step("Change back to the declared parameters."))
        return Derivation(_carried_back(found.result, chart, information), steps)
    raise refusal


def _best_first(information: Information, core: sp.Expr, groups: Groups) -> Iterator[tuple[Chart, Volumes]]:
    later = []
    for chart in _charts(information, core, groups):
        moved = _Charted(information, chart)
        if factorises(moved, chart.groups):
            yield chart, moved
        else:
            later.append((chart, moved))
    yield from later


def _core(interest: sp.Expr, params: set[sp.Symbol]) -> sp.Expr:
    """The interest without its outer functions of one argument, which leave the prior as it is."""
    varying = [arg for arg in interest.args if symbols_in(arg) & params]
    return _core(varying[0], params) if len(varying) == 1 and isinstance(varying[0], sp.Expr) else interest


def _charts(information: Information, core: sp.Expr, groups: Groups) -> Iterator[Chart]:
    """With the parameters that are left as nuisance, and then with ratios of them."""
    name = fresh_symbol("psi", set(information.domain))
    named = flat(groups)
    involved = [symbol for symbol in information.params if symbol in symbols_in(core)]
    for dropped in [s for s in involved if s not in named] or involved:
        nuisance = without(completed(groups, information.params), {dropped})
        for function in (core, 1 / core) if dropped in symbols_in(sp.denom(factor(core))) else (core,):
            with suppress(NotReordered):
                if chart := _replacing(dropped, name, function, nuisance, information.domain):
                    yield chart
                    break
    if not set(named) & set(involved) and (chart := _by_ratios(information, name, core, involved, groups)):
        yield chart


def _replacing(
    dropped: sp.Symbol, name: sp.Symbol, function: sp.Expr, nuisance: Groups, domain: Domain
) -> Chart | None:
    others = flat(nuisance)
    domain = reordered(domain, [*others, dropped])
    slope = factor(derivative(function, dropped))
    if domain[dropped] == REAL and linear_in(function, dropped):
        span: Range | None = REAL
    elif (side := domain.sign(slope)) and _has_no_pole(function, dropped, domain):
        span = image(function, dropped, side > 0, domain)
    else:
        return None
    solution = invert(function, dropped, name, domain)
    if span is None or solution is None:
        return None
    ranges = Domain({**{s: r for s, r in domain.items() if s != dropped}, name: span})
    forward = {name: function, **{symbol: symbol for symbol in others}}
    return Chart(forward, {dropped: solution}, ((name,), *nuisance), reordered(ranges, list(forward)))


def _has_no_pole(function: sp.Expr, x: sp.Symbol, domain: Domain) -> bool:
    below = sp.Mul.make_args(sp.denom(factor(function)))
    return all(domain.is_nonzero(part) for part in below if x in symbols_in(part))


def _by_ratios(
    information: Information, name: sp.Symbol, core: sp.Expr, involved: list[sp.Symbol], groups: Groups
) -> Chart | None:
    """For an interest that is homogeneous about a centre: its level, and the direction from that centre."""
    domain, spans = information.domain, {information.domain[symbol] for symbol in involved}
    if spans not in ({POSITIVE}, {REAL}) or any(
        span.free_symbols & set(involved) for span in domain.values()
    ):
        return None
    centre = (
        dict.fromkeys(involved, sp.S.Zero) if spans == {POSITIVE} else _mirror(information, core, involved)
    )
    if centre is None:
        return None
    if spans == {REAL}:
        core = core - substitute(core, centre)
    degree = factor(sp.Add(*[(s - centre[s]) * derivative(core, s) for s in involved]) / core)
    if not degree.is_Rational or degree == 0 or not (spans == {REAL} or domain.is_positive(core)):
        return None
    first, ratios = involved[0], dict[sp.Symbol, sp.Symbol]()
    for symbol in involved[1:]:
        ratios[symbol] = fresh_symbol("omega", {*domain, *ratios.values()})
    direction = {first: sp.S.One, **ratios}
    length = (name / factor(substitute(core, {s: centre[s] + direction[s] for s in involved}))) ** (
        1 / degree
    )
    rest = without(completed(groups, information.params), set(involved))
    forward = {name: core, **{r: (s - centre[s]) / (first - centre[first]) for s, r in ratios.items()}}
    ranges = {s: span for s, span in domain.items() if s not in involved}
    ranges |= {name: POSITIVE, **dict.fromkeys(ratios.values(), domain[first])}
    forward |= {symbol: symbol for symbol in flat(rest)}
    backward = {symbol: centre[symbol] + length * direction[symbol] for symbol in involved}
    return Chart(
        forward, backward, ((name,), tuple(ratios.values()), *rest), reordered(Domain(ranges), list(forward))
    )


def _mirror(
    information: Information, core: sp.Expr, involved: list[sp.Symbol]
) -> dict[sp.Symbol, sp.Expr] | None:
    """The centre of a positive quadratic form, if the information is the same at opposite points about it.

    Ratios do not tell those points apart.
    """
    domain = information.domain
    gradient = sp.Matrix([derivative(core, symbol) for symbol in involved])
    hessian = sp.Matrix([[factor(derivative(slope, symbol)) for symbol in involved] for slope in gradient])
    minors = (determinant(hessian[:k, :k]) for k in range(1, len(involved) + 1))
    if hessian.free_symbols & set(information.params) or not all(map(domain.is_positive, minors)):
        return None
    at_zero = gradient.xreplace(dict.fromkeys(involved, sp.S.Zero))
    centre = dict(zip(involved, map(factor, -inverse(hessian) * at_zero), strict=True))
    flip = sp.diag(*[-1 if symbol in centre else 1 for symbol in information.params])
    opposite = information.matrix.applyfunc(
        lambda e: substitute(e, {s: 2 * c - s for s, c in centre.items()})
    )
    return (
        centre if all(is_zero(gap, domain) for gap in flip * opposite * flip - information.matrix) else None
    )


def _jacobian(chart: Chart, params: tuple[sp.Symbol, ...]) -> sp.Matrix:
    return sp.Matrix(
        [[derivative(function, symbol) for symbol in params] for function in chart.forward.values()]
    )


@dataclass(frozen=True)
class _Charted:
    """The information in a chart's coordinates."""

    declared: Information
    chart: Chart

    @property
    def domain(self) -> Domain:
        return self.chart.domain

    def volume(self, symbols: Sequence[sp.Symbol]) -> Powers:
        """From the determinant and the opposite minor of the inverse, which spares inverting the Jacobian."""
        matrix, jacobian = self.declared.matrix, _jacobian(self.chart, self.declared.params)
        minor = determinant(matrix) / determinant(jacobian) ** 2
        if rows := jacobian[[i for i, symbol in enumerate(self.chart.forward) if symbol not in symbols], :]:
            minor *= determinant((rows * inverse(matrix) * rows.T).applyfunc(factor))
        return substituted(self.declared.root(factor(minor)), self.chart.backward, self.domain)


def _carried_back(kernel: Powers, chart: Chart, information: Information) -> Powers:
    stretch = kernel_of(
        sp.Abs(determinant(_jacobian(chart, information.params)), evaluate=False), information.domain
    )
    return multiply(substituted(kernel, chart.forward, information.domain), stretch)


def _described(interest: sp.Expr, chart: Chart) -> Iterator[Step]:
    (name, function), *nuisance = chart.forward.items()
    if interest != function:
        yield Step("{} is a function of {} alone, and has the same reference prior.", (interest, function))
    yield Step("The quantity of interest:", lhs=name, rhs=function)
    for symbol, value in nuisance:
        if symbol != value:
            yield Step("A new nuisance parameter:", lhs=symbol, rhs=value)
    if nuisance:
        yield Step(
            "The nuisance parameters, in order, are {}.", (sp.Tuple(*(symbol for symbol, _ in nuisance)),)
        )
    for symbol, value in chart.backward.items():
        yield Step("In these coordinates:", lhs=symbol, rhs=tidy(value, chart.domain))
