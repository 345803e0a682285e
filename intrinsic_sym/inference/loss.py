"""The intrinsic discrepancy of one observation between a model and the nearest member of a null."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.ranges import Range
from ..algebra.tidy import is_zero
from ..algebra.trees import holds, substitute, symbols_in
from ..errors import ModelError
from ..information.divergence import kl_divergence
from ..model.declaration import Model
from .likelihood import log_of
from .nuisance import Branch, Minimiser, faces, solved
from .quadrature.bounds import arrange, constant_part, gaps
from .quadrature.formulas import ONE_BY_ONE, SLOW, compiled, distinct, kinks_of
from .quadrature.panels import Array
from .quadrature.target import Point


class Null(NamedTuple):
    """The shape of a null, by the places of its parameters. Its numbers, the action, come later.

    Each of ``fixed`` takes one number. ``tied`` ones equal expressions in the others. Each of ``walls``
    takes a number too, which its parameter stays above (1) or below (-1).
    """

    fixed: tuple[int, ...] = ()
    tied: tuple[tuple[int, sp.Expr], ...] = ()
    walls: tuple[tuple[int, int], ...] = ()

    @property
    def places(self) -> tuple[int, ...]:
        return (*self.fixed, *(place for place, _ in self.walls))

    @property
    def named(self) -> tuple[int, ...]:
        return tuple(sorted({*self.places, *(place for place, _ in self.tied)}))


class Branches(NamedTuple):
    """The discrepancy is the least of the branches. ``own`` takes a null's parameter to the model's."""

    branches: tuple[Branch, ...]
    action: tuple[sp.Symbol, ...]
    own: dict[sp.Symbol, sp.Symbol]
    domain: Domain


@lru_cache(maxsize=256)
def branches_of(model: Model, null: Null, by_definition: bool = False) -> Branches:
    twin = model.renamed("_0")
    params, copies = list(model.params), list(twin.params)
    own = dict(zip(copies, params, strict=True))
    to_null = {param: copy for copy, param in own.items()}
    tied = {copies[place]: substitute(expr, to_null) for place, expr in null.tied}
    ends = [sp.Dummy("end") for _ in null.walls]
    walls = tuple(side * (copies[place] - end) for (place, side), end in zip(null.walls, ends, strict=True))
    action = (*(copies[place] for place in null.fixed), *ends)
    spans = [constant_part(twin.params[copies[place]]) for place in null.places]
    domain = model.domain | dict(zip(action, spans, strict=True))
    free = _free_ranges(twin, tied, action, domain)
    found = []
    for divergence in _directions(model, twin, own, by_definition):
        value, limits = _finite_part(divergence) if model.moving else (divergence, ())
        whole = Branch(
            substitute(value, tied), free, (*walls, *(substitute(limit, tied) for limit in limits))
        )
        for face in faces(whole, domain):
            if len(face.free) == len(params):  # the model itself is the nearest, if the null holds it
                face = Branch(sp.S.Zero, (), tuple(substitute(wall, own) for wall in walls))
            found.append(solved(face, domain))
    return Branches(tuple(dict.fromkeys(filter(None, found))), action, own, domain)


def _directions(
    model: Model, twin: Model, own: dict[sp.Symbol, sp.Symbol], by_definition: bool
) -> list[sp.Expr]:
    forward = kl_divergence(model, twin)
    slopes = sp.Tuple(*(derivative(forward, copy) for copy in own))
    if by_definition or (has_plain_definition(model) and holds(slopes, *ONE_BY_ONE)):
        forward = _by_definition(model, twin)
    backward = substitute(forward, own | {param: copy for copy, param in own.items()})
    comparable = not holds(forward, sp.Integral, sp.Sum, sp.Piecewise) and forward != sp.oo
    return (
        [forward]
        if comparable and is_zero(forward - backward, model.domain | twin.domain)
        else [forward, backward]
    )


def has_plain_definition(model: Model) -> bool:
    """Whether one integral or sum over a fixed range may stand in for the divergence, at six digits."""
    return len(model.params) > 1 and len(model.support) == 1 and not model.moving


def _by_definition(model: Model, twin: Model) -> sp.Expr:
    """The divergence as a plain integral or sum, which is quicker than a closed form in slow functions."""
    ((x, span),) = model.support.items()
    total = sp.Sum if span.integer else sp.Integral
    own, other = (log_of(member.density, member.full_domain) for member in (model, twin))
    return total(model.density * (own - other), (x, span.lo, span.hi))


def _finite_part(divergence: sp.Expr) -> tuple[sp.Expr, tuple[sp.Expr, ...]]:
    """The formula, and what is non-negative where the supports nest so that it holds."""
    if (
        isinstance(divergence, sp.Piecewise)
        and len(divergence.args) == 2
        and divergence.args[1].expr == sp.oo
    ):
        value, condition = divergence.args[0]
        parts = sp.And.make_args(condition)
        if all(part.is_Relational and part.rel_op in ("<=", ">=") for part in parts):
            return value, tuple(part.gts - part.lts for part in parts)
    return divergence, ()


def _free_ranges(
    twin: Model, tied: dict[sp.Symbol, sp.Expr], action: Sequence[sp.Symbol], domain: Domain
) -> tuple[tuple[sp.Symbol, Range], ...]:
    """The ranges that the null leaves to its other parameters."""
    free = {s: constant_part(span) for s, span in twin.params.items() if s not in tied and s not in action}
    needs = [substitute(gap, tied) for s, span in twin.params.items() for gap in gaps(s, span)]
    needs = [
        gap
        for gap in needs
        if not symbols_in(gap).isdisjoint(free) and not (domain | free).is_nonnegative(gap)
    ]
    if any((domain | free).is_positive(-gap) for gap in needs):
        raise ModelError("No value of the parameters satisfies the null. Check it against their ranges.")
    return tuple(arrange(domain | free, needs, list(free)).ranges.items())


class Loss:
    """The least of some branches as NumPy functions, with its slopes in the action if asked."""

    def __init__(self, params: Domain, shape: Branches, places: Sequence[int], slopes: bool, careful: bool):
        self.places, self.width = places, 1 + slopes * len(shape.action)
        self.minimisers, self.limits = [], [len(branch.limits) for branch in shape.branches]
        outputs, kinks = [], []
        for branch in shape.branches:
            if branch.free:
                self.minimisers.append(
                    minimiser := Minimiser(branch, shape.own, params, shape.action, careful)
                )
                branch = Branch(
                    substitute(branch.value, minimiser.chart),
                    (),
                    tuple(substitute(limit, minimiser.chart) for limit in branch.limits),
                )
            outputs += [
                branch.value,
                *(derivative(branch.value, a) for a in shape.action if slopes),
                *branch.limits,
            ]
            kinks += [*branch.limits, *kinks_of(branch.value)]
        unknowns = [w for minimiser in self.minimisers for w in minimiser.unknowns]
        self.formulas = compiled(params, [*shape.action, *unknowns], [*outputs, *distinct(kinks)], careful)
        self.costly = holds(sp.Tuple(*outputs), *SLOW)
        self.dear = self.costly or bool(self.minimisers)
        infinite = [branch for branch in shape.branches if _is_infinite_somewhere(branch.value)]
        # An integer parameter can make a mass zero inside the declared support.
        self.can_be_infinite = (
            careful or any(self.limits) or infinite or any(r.integer for r in params.values())
        )
        walls = [limit for branch in shape.branches for limit in branch.limits]
        walls += [kink for branch in infinite for kink in kinks_of(branch.value)]
        self.jumps = [i for i, a in enumerate(shape.action) if any(a in symbols_in(wall) for wall in walls)]

    def parts(self, point: Point, action: Iterable[Array]) -> Sequence[Array]:
        """Each branch's value, slopes and limits in turn, then the kinks within them."""
        unknowns = [w for minimiser in self.minimisers for w in minimiser(*point, *action)]
        return self.formulas(*point, *action, *unknowns)

    def joined(self, parts: Sequence[Array]) -> tuple[Sequence[Array], Sequence[Array]]:
        """The least branch with its slopes, and the switches."""
        outputs, smooth = iter(parts), []
        best: list[Array] = []
        for count in self.limits:
            value, *slopes = islice(outputs, self.width)
            smooth.append(value)
            for limit in islice(outputs, count):
                value = np.where(limit >= 0, value, np.inf)
            if best:
                value = np.fmin(best[0], value)
                stays = value == best[0]
                slopes = [np.where(stays, old, new) for old, new in zip(best[1:], slopes, strict=True)]
            best = [value, *slopes]
        if not self.can_be_infinite:  # then an infinity is an overflow
            best[0] = best[0] + 0 * best[0]
        return best, [*outputs, *(a - b for a, b in combinations(smooth, 2))]


def _is_infinite_somewhere(expr: sp.Expr) -> bool:
    return expr == sp.oo or any(
        case.expr == sp.oo for cases in expr.atoms(sp.Piecewise) for case in cases.args
    )


@lru_cache(maxsize=256)
def loss_of(model: Model, null: Null, slopes: bool, careful: bool, by_definition: bool = False) -> Loss:
    shape = branches_of(model, null, by_definition)
    for branch in shape.branches:
        whole = [shape.own[symbol] for symbol, span in branch.free if span.integer]
        if whole and (len(branch.free) > 1 or holds(branch.value, sp.Sum)):
            raise ModelError(
                f"The discrepancy cannot be minimised over the integer {whole[0]}. Name it too, or bind it."
            )
    return Loss(Domain(model.params), shape, null.places, slopes, careful)


@lru_cache(maxsize=256)
def function_of(model: Model, expr: sp.Expr, careful: bool) -> Loss:
    """Any function of the parameters, as an integrand with no action."""
    return Loss(Domain(model.params), Branches((Branch(expr),), (), {}, model.domain), (), False, careful)
