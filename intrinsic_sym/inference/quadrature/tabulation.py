"""A prior's awkward terms in one parameter, worked carefully once and then interpolated.

Information is a difference of nearly equal terms far out, and often an integral. In floats the first
feigns peaks in the tails, and the second is slow. Neither depends on the data.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.polynomial import Chebyshev, Polynomial, chebyshev

from ...algebra.domain import Domain
from ...algebra.ranges import Range
from ...algebra.rational import factor
from ...algebra.trees import holds, mapped, substitute, symbols_in
from ...deadline import attempt
from ...errors import AccuracyError
from ...numeric.compile import compile_fast
from ...numeric.lambdify import lambdify
from .axis import LIMIT
from .bounds import unbounded
from .formulas import SLOW, Compiled
from .panels import Array

_NODES = chebyshev.chebpts1(16)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128.0])
_LEAST_REACH = 3
_FAR = 16  # from here on, a slow function that runs straight is taken to stay so
_SECONDS = 5.0  # for each side
_HALVINGS = 44


class Table(NamedTuple):
    """``function`` of the ``coordinate`` is the sum of the ``terms``. Beyond the table it is nan."""

    terms: sp.Expr
    coordinate: sp.Expr
    function: Callable[[Array], Array]


def tables(log_density: sp.Expr, params: Domain) -> list[Table]:
    """One for each parameter whose own terms need it. They go together, as their singularities may cancel."""
    found = []
    for symbol, span in params.items():
        terms = sp.Add(*(term for term in sp.Add.make_args(log_density) if symbols_in(term) == {symbol}))
        if not span.integer and not span.free_symbols and _is_awkward(terms):
            found.append(_tabulated(terms, symbol, span))
    return list(filter(None, found))


def _is_awkward(terms: sp.Expr) -> bool:
    logs = [log.args[0] for log in terms.atoms(sp.log)]
    return holds(terms, *SLOW) or (
        any(map(_cancels, logs)) and not holds(terms, sp.Piecewise, sp.Min, sp.Max)
    )


def _cancels(expr: sp.Expr) -> bool:
    """Whether it subtracts functions. A mixture does not, and its spikes could slip between the nodes."""
    if expr.is_Add and expr.atoms(sp.Function) and any(map(_may_be_negative, expr.args)):
        return True
    return isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Abs) and any(map(_cancels, expr.args))


def _may_be_negative(term: sp.Expr) -> bool:
    return term.could_extract_minus_sign() or any(isinstance(f, sp.log) for f in sp.Mul.make_args(term))


@lru_cache(maxsize=128)
def _tabulated(terms: sp.Expr, symbol: sp.Symbol, span: Range) -> Table | None:
    from scipy.interpolate import PPoly

    w = sp.Dummy("w")
    value, coordinate = unbounded(span, w, symbol)
    if value == w:
        value, coordinate = sp.sinh(w), sp.asinh(symbol)
    formula = substitute(_eased(terms), {symbol: value})
    exact, quick = lambdify([w], formula), compile_fast([w], [formula]) if holds(formula, *SLOW) else None
    pieces = [piece for side in (-1, 1) for piece in _outwards(exact, quick, side * _EDGES)]
    pieces.sort(key=lambda piece: piece.domain[0])
    edges = np.unique([piece.domain for piece in pieces])
    if not pieces or min(-edges[0], edges[-1]) < _LEAST_REACH:
        return None
    powers = np.zeros((len(_NODES), len(pieces)))
    for column, piece in zip(powers.T, pieces, strict=True):
        local = piece.convert(piece.domain, Polynomial, piece.domain - piece.domain[0]).coef
        column[: len(local)] = local
    return Table(terms, coordinate, PPoly(powers[::-1], edges, extrapolate=False))


def _eased(expr: sp.Expr) -> sp.Expr:
    """The same in a form that floats can work.

    Long polynomials cancel unless their coefficients are factored, and series crawl near their radius.
    """
    if expr.is_Add and len(expr.args) > 4 and len(symbols_in(expr)) == 2 and expr.is_polynomial():
        forms = (sp.collect(sp.expand(expr), symbol, factor) for symbol in sp.ordered(symbols_in(expr)))
        return min(expr, *forms, key=sp.count_ops)
    if isinstance(expr, sp.hyper):
        return _euler_integral(expr)
    return mapped(_eased, expr)


def _euler_integral(series: sp.hyper) -> sp.Expr:
    """A series of order 3F2 or more as the mean of a simpler one under a beta law, if that one closes."""
    (*upper, a), (*lower, b) = series.ap or [0], series.bq or [0]
    if not (len(upper) == len(lower) + 1 > 1 and not symbols_in(sp.Tuple(a, b)) and 0 < a < b):
        return series
    t, z = sp.Dummy("t", positive=True), sp.Dummy("z", positive=True)
    inner = sp.hyperexpand(sp.hyper(upper, lower, z))
    if inner.has(sp.hyper, sp.I, sp.exp_polar):
        return series
    density = t ** (a - 1) * (1 - t) ** (b - a - 1) * sp.gamma(b) / (sp.gamma(a) * sp.gamma(b - a))
    return sp.Integral(density * substitute(inner, {z: series.argument * t}), (t, 0, 1))


def _outwards(exact: Callable[[Array], Array], quick: Compiled | None, edges: Array) -> list[Chebyshev]:
    """Series between the edges, as far as the function can be worked out.

    A slow function comes with a ``quick`` form, which serves where it is smooth and joins what came before.
    """
    pieces: list[Chebyshev] = []

    def extend() -> None:
        with suppress(AccuracyError):
            for near, far in pairwise(edges):
                lo, hi = sorted((near, far))
                found = _smooth_series(quick, lo, hi) if quick else []
                if not found or not _join(pieces, found, near):
                    found = _series(exact, lo, hi, 0)
                pieces.extend(found)
                if quick and abs(near) >= _FAR and all(map(_is_straight, found)):
                    break

    attempt(_SECONDS, extend)
    last = max(pieces, key=lambda piece: abs(piece.domain).sum(), default=None)
    if last is not None and _is_straight(last):
        start = max(last.domain, key=abs)  # it has become a power law, and goes on as one
        pieces.append(last.truncate(2).convert(sorted([start, np.copysign(LIMIT, start)])))
    return pieces


def _join(earlier: list[Chebyshev], later: list[Chebyshev], edge: float) -> bool:
    """Whether the pieces meet at the edge. Floats that have lost every digit can be smooth, but do not."""
    values = [piece(edge) for piece in (*earlier, *later) if edge in piece.domain]
    return bool(np.ptp(values) < 1e-9 * (1 + abs(values[0])))


def _is_straight(piece: Chebyshev) -> bool:
    return bool(np.ptp(piece.domain) >= 4 and np.abs(piece.coef[2:]).sum() < 2e-7)


def _smooth_series(quick: Compiled, lo: float, hi: float, halvings: int = 2) -> list[Chebyshev]:
    """Series through plain floats, or none if they are not smooth to ten digits."""
    (values,) = quick(lo + (hi - lo) * (_NODES + 1) / 2)
    series = _TO_SERIES @ values
    if abs(series[-2:]).sum() < 1e-10 + 1e-14 * abs(values).min():
        return [Chebyshev(series, [lo, hi])]
    middle = (lo + hi) / 2
    left = _smooth_series(quick, lo, middle, halvings - 1) if halvings else []
    right = left and _smooth_series(quick, middle, hi, halvings - 1)
    return right and left + right


def _series(exact: Callable[[Array], Array], lo: float, hi: float, halvings: int) -> list[Chebyshev]:
    values = exact(lo + (hi - lo) * (_NODES + 1) / 2)
    if not np.isfinite(values).all():
        raise AccuracyError
    series = _TO_SERIES @ values
    # What halving does not cure is the rounding of the values themselves.
    allowed = min(1e-12 * 4**halvings, 1e-9) * (1 + abs(values).min())
    if abs(series[-2:]).sum() < allowed or halvings == _HALVINGS:
        return [Chebyshev(series, [lo, hi])]
    middle = (lo + hi) / 2
    return _series(exact, lo, middle, halvings + 1) + _series(exact, middle, hi, halvings + 1)
