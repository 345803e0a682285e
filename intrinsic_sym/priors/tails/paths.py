"""Curves that leave the parameter space as t grows.

Each holds free constants, so that it sweeps out a tube. If the mass along the curve is infinite for an open
set of them, the whole integral is infinite, by Tonelli's theorem.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product

import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.cases import switches
from ...algebra.domain import Domain
from ...algebra.powers import factorise
from ...algebra.ranges import POSITIVE, REAL, Range
from ...algebra.rational import factor, is_finite
from ...algebra.solving import invert
from ...algebra.tidy import tidy
from ...algebra.trees import fresh_symbol, holds, nodes, substitute, symbols_in
from ...model.declaration import Model
from ..asymptotics.expansion import towards
from ..asymptotics.series import t

Ranges = Mapping[sp.Symbol, Range]
_EXPONENTIAL = -1  # in place of a power of t
_SPEEDS_OF_TWO = [(1, 1), (1, 2), (2, 1), (1, _EXPONENTIAL), (_EXPONENTIAL, 1)]


@dataclass(frozen=True)
class Path:
    """The parameters in terms of t and ``constants``, and the volume of the tube against dt/t.

    An ``anchored`` path keeps to one observation, at which the likelihood may grow without bound. An
    ``atom`` is an integer value at which the prior itself is infinite. ``measured`` is the growth of the
    prior, where that had to be found numerically.
    """

    values: Mapping[sp.Symbol, sp.Expr]
    volume: sp.Expr
    constants: Ranges = field(default_factory=dict)
    anchored: bool = False
    extreme: bool = False
    atom: bool = False
    measured: sp.Expr | None = None

    @property
    def plain(self) -> bool:
        """Whether the path is a ray in powers of t."""
        return not self.anchored and not any(t in symbols_in(e) for e in self.volume.atoms(sp.exp))


def first_observation(model: Model) -> dict[sp.Symbol, sp.Symbol]:
    return {x: fresh_symbol(f"{x.name}_1", set(model.full_domain)) for x in model.support}


def poles(density: sp.Expr, params: Ranges, domain: Domain) -> tuple[dict[sp.Symbol, list[sp.Expr]], bool]:
    """Where inside its range each parameter may make a density infinite, and whether that is all."""
    found: dict[sp.Symbol, set[sp.Expr]] = {symbol: set() for symbol in params}
    complete = True
    for divisor in _divisors(density, domain):
        inside = [s for s in params if s in symbols_in(divisor) and not params[s].integer]
        if inside and not domain.is_nonzero(divisor):
            root = invert(divisor, inside[0], sp.S.Zero, domain) if len(inside) == 1 else None
            solved = root is not None and root.is_number and bool(root.is_real)
            complete &= solved
            for symbol in inside:
                point, span = root if solved else sp.S.Zero, params[symbol]
                if domain.is_positive(point - span.lo) and domain.is_positive(span.hi - point):
                    found[symbol].add(point)
    return {symbol: sorted(points) for symbol, points in found.items()}, complete


def _divisors(density: sp.Expr, domain: Domain) -> Iterator[sp.Expr]:
    """Whatever gives a pole where it is zero, at any depth."""
    for node in nodes(density):
        if node.is_Pow and not domain.is_nonnegative(node.exp):
            for base in factorise(node.base, domain):
                yield base.args[0] if isinstance(base, sp.Abs) else base
        elif isinstance(node, sp.tan):
            yield sp.cos(node.args[0])
        elif isinstance(node, sp.gamma | sp.polygamma) and not domain.is_positive(node.args[-1]):
            yield sp.sin(sp.pi * node.args[-1])


def rays(
    params: Ranges, cuts: Mapping[sp.Symbol, list[sp.Expr]], taken: set[sp.Symbol], thorough: bool
) -> Iterator[Path]:
    """Some parameters tend to an end, or to a pole, as powers or exponentials of t. The rest are fixed."""
    choices = {symbol: list(_approaches(span, cuts.get(symbol, []))) for symbol, span in params.items()}
    movable = [symbol for symbol in params if choices[symbol]]
    counts = range(1, len(movable) + 1) if len(movable) <= 3 else (1, 2, len(movable)) if thorough else (1,)
    for count in counts:
        speeds = _SPEEDS_OF_TWO if count == 2 and thorough and len(params) <= 3 else [(1,) * count]
        for movers, powers in product(combinations(movable, count), speeds):
            for ends in product(*(choices[symbol] for symbol in movers)):
                moves = {symbol: (*end, k) for symbol, end, k in zip(movers, ends, powers, strict=True)}
                yield _ray(params, moves, taken)


def _approaches(span: Range, cuts: list[sp.Expr]) -> Iterator[tuple[Range, int]]:
    for lo, hi in pairwise([span.lo, *cuts, span.hi]):
        for side in (-1, 1):
            if not (span.integer and is_finite(span.end(side))):
                yield Range(lo, hi), side


def _ray(params: Ranges, movers: Mapping[sp.Symbol, tuple[Range, int, int]], taken: set[sp.Symbol]) -> Path:
    values: dict[sp.Symbol, sp.Expr] = {}
    constants: dict[sp.Symbol, Range] = {}
    volume, pace = sp.S.One, sp.Dummy("pace")
    leader = next(symbol for symbol, (*_, power) in movers.items() if power != _EXPONENTIAL)
    for symbol, span in params.items():
        span, side, power = movers.get(symbol, (span, 1, 0))
        if not power and span.free_symbols.isdisjoint(values):
            constants[symbol] = span
            continue
        speed = t**power
        if symbol != leader:
            constants[scale := fresh_symbol("c", taken | set(constants))] = POSITIVE
            speed = sp.exp(scale * t) if power == _EXPONENTIAL else scale * speed
            volume *= t if power == _EXPONENTIAL else 1
        point = towards(span.xreplace(values), side, pace)
        values[symbol] = substitute(point, {pace: speed})
        volume *= substitute(side * pace * derivative(point, pace), {pace: speed})
    return Path(values, volume, constants)


def atoms(model: Model, prior: sp.Expr) -> Iterator[Path]:
    for symbol, span in model.params.items():
        for end in filter(is_finite, (span.lo, span.hi)) if span.integer else ():
            if substitute(prior, {symbol: end}).has(sp.zoo, sp.oo):
                others = {
                    s: other.xreplace({symbol: end}) for s, other in model.params.items() if s != symbol
                }
                yield Path({symbol: end}, sp.S.One, others, atom=True)


def ridges(model: Model, thorough: bool) -> Iterator[Path]:
    """One parameter stays where a single observation is most likely, while others follow rays."""
    if any(span.integer for span in model.support.values()):
        return
    first = first_observation(model)
    taken = {*model.full_domain, *first.values()}
    offset = fresh_symbol("z", taken)
    for symbol, span in model.params.items():
        others = {s: other for s, other in model.params.items() if s != symbol}
        if span.integer or any(symbol in other.free_symbols for other in others.values()):
            continue
        crests = [(crest, REAL, False) for crest in _crests(model, symbol, offset)]
        crests += [(gap, POSITIVE, True) for gap in _gaps(model, symbol, offset)]
        for crest, offsets, extreme in crests:
            crest = substitute(crest, first)
            for ray in rays(
                others | {offset: offsets} if extreme else others, {}, taken, thorough and extreme
            ):
                value = substitute(crest, ray.values)
                width = substitute(derivative(crest, offset), ray.values)
                values = {
                    s: value if s == symbol else ray.values[s]
                    for s in model.params
                    if s == symbol or s in ray.values
                }
                constants = ray.constants if extreme else {**ray.constants, offset: offsets}
                yield Path(values, ray.volume * width, constants, anchored=True, extreme=extreme)


def _crests(model: Model, symbol: sp.Symbol, offset: sp.Symbol) -> Iterator[sp.Expr]:
    """The mode of one observation's likelihood plus ``offset`` widths, on an unbounded scale."""
    span, pace = model.params[symbol], sp.Dummy("pace")
    domain = model.full_domain | {pace: REAL if span == REAL else POSITIVE}
    point, stretch = (pace, sp.S.One) if span == REAL else (towards(span, 1, pace), pace)
    log_density = substitute(model.log_density, {symbol: point})
    score = factor(stretch * derivative(log_density, pace))
    bases = [base for base in factorise(sp.numer(score), domain) if not holds(base, sp.Piecewise)]
    zeros = [base.args[0] if isinstance(base, sp.sign | sp.Abs | sp.sin) else base for base in bases]
    zeros += [gap for gap, _ in switches(log_density)]
    modes = [invert(zero, pace, sp.S.Zero, domain) for zero in zeros if symbols_in(zero) & set(model.support)]
    for mode in dict.fromkeys(tidy(mode, domain) for mode in modes if mode is not None and is_finite(mode)):
        if mode == 0 or (span != REAL and not domain.is_nonnegative(mode)):
            continue
        curvature = tidy(substitute(-stretch * derivative(score, pace), {pace: mode}), domain)
        if is_finite(curvature) and not holds(curvature, sp.Piecewise) and domain.is_positive(curvature):
            width = 1 / sp.sqrt(curvature)
        elif span == REAL and len(model.support) == 1:  # a kink or a flat top
            width = 1 / substitute(model.density, {symbol: mode})
        else:
            continue
        yield substitute(
            point, {pace: mode + offset * width if span == REAL else mode * sp.exp(offset * width)}
        )


def _gaps(model: Model, symbol: sp.Symbol, gap: sp.Symbol) -> Iterator[sp.Expr]:
    """The value that puts an end of the support at a given distance from an observation."""
    for (x, span), side in product(model.support.items(), (-1, 1)):
        if (value := invert(span.end(side), symbol, x + side * gap, model.full_domain)) is not None:
            yield value
