"""Seeded points of a domain, at which to test formulas."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
import sympy as sp

from ..algebra.domain import Domain
from ..algebra.ranges import REAL, Range
from ..algebra.trees import symbols_in
from .compile import compile_fast
from .lambdify import Stable
from .tape import Array

Points = dict[sp.Symbol, Array]
Kind = Literal["ordinary", "wide", "awkward"]
_WHOLE = np.array([1.0, 2.0, 0.0, 3.0, 1.0, 0.5, 2.0, -1.0, 4.0, 0.0])


def mixed(ordinary: int, awkward: int = 0, wide: int = 0) -> list[Kind]:
    counts: dict[Kind, int] = {"ordinary": ordinary, "awkward": awkward, "wide": wide}
    return [kind for kind, count in counts.items() for _ in range(count)]


def _draws(count: int, symbols: int, seed: int) -> Array:
    """A Latin hypercube: each symbol has one draw from each of ``count`` equal parts of (0, 1)."""
    generator = np.random.default_rng(seed)
    strata = generator.permuted(np.tile(np.arange(count), (symbols, 1)), axis=1)
    return (strata + generator.uniform(0.02, 0.98, strata.shape)) / count


@lru_cache(maxsize=256)
def _plan(kinds: tuple[Kind, ...], symbols: int, seed: int) -> tuple[Array, Array, Array]:
    """The draws, a hypercube for each kind, and which of them are wide and which awkward."""
    names, draws = np.array(kinds, dtype=str), np.empty((symbols, len(kinds)))
    for i, kind in enumerate(dict.fromkeys(kinds)):
        draws[:, names == kind] = _draws(kinds.count(kind), symbols, 3 * seed + i)
    return draws, names == "wide", names == "awkward"


def evaluate(expr: sp.Expr, points: Points) -> Array:
    """The expression at the points, in plain floats."""
    if expr.is_Symbol:
        return points[expr]
    if expr.is_Number:
        return np.float64(expr.p / expr.q if expr.is_Integer else float(expr))
    return compile_fast(points, [expr])(*points.values())[0]


def _rounded(value: Array, scale: Array) -> Array:
    """To three digits of the scale, so that a point reads well in a message."""
    unit = 10 ** (2 - np.floor(np.log10(np.minimum(scale, 100))))
    return np.round(value * unit) / unit


def _place(u: Array, lo: Array, hi: Array, wide: bool) -> Array:
    """Spread draws over a real range: of order 1, or from 1/100 to 100 and close to the ends."""
    step = np.exp((2 * u - 1) * 4.6) if wide else 0.6 * np.exp(1.9 * u)
    share = 1 / (1 + np.exp((1 - 2 * u) * 5)) if wide else 0.15 + 0.7 * u
    free = np.sinh((2 * u - 1) * (5 if wide else 1.6))
    bounded = np.isfinite(hi - lo)
    value = np.where(np.isfinite(lo), lo + np.where(bounded, (hi - lo) * share, step), hi - step)
    value = np.where(np.isinf(value), free, value)
    return _rounded(value, np.minimum(np.minimum(value - lo, hi - value), np.maximum(abs(value), 1)))


def _place_whole(u: Array, lo: Array, hi: Array, wide: bool) -> Array:
    lo, hi = np.ceil(lo), np.floor(hi)
    step = np.floor(np.exp(4.6 * u * u) - 1 + 3 * u) if wide else np.floor(2 + 6 * u)
    step = np.where(hi - lo < (100 if wide else 10), np.floor(u * (hi - lo + 1)), step)
    free = np.round(np.sinh((2 * u - 1) * (5 if wide else 2)))
    return np.where(np.isfinite(lo), lo + step, np.where(np.isfinite(hi), hi - step, free))


def _awkward(u: Array, span: Range, lo: Array, twins: list[Array]) -> Array:
    """Whole numbers, 0 and 1/2, and in some rows the value of an earlier symbol with the same range."""
    row = np.arange(len(u))
    whole = np.where(row % 4 == 0, _WHOLE[row // 4 % len(_WHOLE)], _WHOLE[(u * len(_WHOLE)).astype(int)])
    whole = np.where(
        (whole <= lo) & span.integer, np.ceil(lo), np.where((whole == lo) & (u > 0.5), lo + 1, whole)
    )
    if not twins:
        return np.where(row % 4 % 2 == 1, np.nan, whole)
    some = np.array(twins)[(u * 997).astype(int) % len(twins), row]
    return np.where(row % 4 == 1, twins[0], np.where(row % 4 == 3, np.where(u < 0.7, some, np.nan), whole))


def _inside(value: Array, span: Range, lo: Array, hi: Array) -> Array:
    if span.integer:
        return (lo <= value) & (value <= hi) & (value == np.floor(value))
    return (lo < value) & (value < hi)


def draw(domain: Mapping[sp.Symbol, Range], kinds: Sequence[Kind], seed: int = 0) -> Points:
    """One point of each given kind, less those that miss the domain. They do not depend on the names."""
    draws, wide, awkward = _plan(tuple(kinds), len(domain), seed)
    points: Points = {}
    valid = np.ones(len(kinds), bool)
    with np.errstate(all="ignore"):
        for u, (symbol, span) in zip(draws, domain.items(), strict=True):
            lo, hi = (evaluate(end, points) + 0 * u for end in (span.lo, span.hi))
            place = _place_whole if span.integer else _place
            value = place(u, lo, hi, False)
            if wide.any():
                value = np.where(wide, place(u, lo, hi, True), value)
            if awkward.any():
                twins = [points[other][awkward] for other in points if domain[other] == span]
                special = np.full(len(u), np.nan)
                special[awkward] = _awkward(u[awkward], span, lo[awkward], twins)
                value = np.where(_inside(special, span, lo, hi), special, value)
            points[symbol] = value
            valid &= _inside(value, span, lo, hi)
        for fact in getattr(domain, "facts", ()):
            if symbols_in(fact) <= points.keys():
                valid &= evaluate(fact, points) > 0
    return select(points, valid)


def select(points: Points, rows: Array) -> Points:
    return {symbol: values[rows] for symbol, values in points.items()}


def sample_points(
    domain: Mapping[sp.Symbol, Range], count: int = 8, kind: Kind = "ordinary", seed: int = 0
) -> Points:
    """Up to ``count`` points of the domain, as one array for each symbol.

    Ordinary points are of order 1. Wide ones run from about 1/100 to 100, and close to finite ends. Awkward
    ones hold whole numbers, 0, and equal values of symbols that have the same range.

    >>> sample_points({sp.Symbol("n"): Range(sp.S(1), sp.S(3), integer=True)}, 3)[sp.Symbol("n")].sum()
    np.float64(6.0)
    """
    found = draw(domain, [kind] * count, seed)
    if found and len(next(iter(found.values()))) < count:
        return select(draw(domain, [kind] * (32 * count), seed), slice(count))
    return found


def sampled_sign(expr: sp.Expr, domain: Mapping[sp.Symbol, Range]) -> int | None:
    """1 if the expression is never negative at the sampled points, -1 if never positive, 0 if always 0.

    None if it takes both signs or is nowhere real. This is evidence, not proof.

    >>> a = sp.Symbol("a")
    >>> sampled_sign(a * sp.polygamma(1, a) - 1, {a: Range(sp.S(0), sp.oo)})
    1
    """
    points = draw(with_free_symbols(domain, [expr]), mixed(16, wide=48))
    with np.errstate(all="ignore"):
        values = Stable([*points], expr)([*points.values()])
    if np.isnan(values).all():
        return None
    above, below = bool((values > 0).any()), bool((values < 0).any())
    return None if above and below else above - below


def with_free_symbols(
    domain: Mapping[sp.Symbol, Range], exprs: Sequence[sp.Basic], bound: Sequence[sp.Symbol] = ()
) -> Mapping[sp.Symbol, Range]:
    """The domain, with the whole line for each symbol that it does not list."""
    used = frozenset().union(*map(symbols_in, exprs), *(span.free_symbols for span in domain.values()))
    missing = sorted(used - {*domain, *bound}, key=sp.default_sort_key)
    if not missing:
        return domain
    return Domain({**dict.fromkeys(missing, REAL), **domain}, getattr(domain, "facts", ()))
