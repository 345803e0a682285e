"""The table of special functions: SciPy's where it is reliable, and Arb's element by element elsewhere."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb, ctx
from scipy import special as sc

from . import logarithms
from .balls import NAN, VAGUE, Ball, is_defined, precision, real, to_ball
from .operations import ONE, TINY
from .tape import EPS, Array, Operation

Function = Callable[..., Any]
_NUDGE = 64  # how far beyond its error an argument is moved, to see the function's slope above rounding


def by_balls(ball: Function, *arguments: Array) -> Array:
    """A function of balls, on arrays of floats: nan where no precision gives 14 digits."""

    def one(*point: float) -> float:
        if all(map(math.isfinite, point)):
            for bits in (80, 256, 1024):
                with precision(bits):
                    result = ball(*map(to_ball, point))
                    if isinstance(result, float) or result.rel_accuracy_bits() > 48 or abs(result) < 1e-300:
                        return float(result) if is_defined(result) else math.nan
        return math.nan

    return np.vectorize(one, otypes=[float])(*arguments)[()]


def _backed(fast: Function | None, ball: Function) -> Function:
    """SciPy's value where that is finite, and Arb's in the gaps."""

    def value(*arguments: Array) -> Array:
        if fast is None:
            return by_balls(ball, *arguments)
        result = fast(*arguments)
        if np.isfinite(result).all():
            return result
        result, *arrays = (np.array(a, dtype=float) for a in np.broadcast_arrays(result, *arguments))
        gaps = ~np.isfinite(result) & np.isfinite(arrays).all(axis=0)
        filled = by_balls(ball, *(a[gaps] for a in arrays))
        result[gaps] = np.where(np.isnan(filled), result[gaps], filled)
        return result[()]

    return value


def _function(value: Function, ball: Function | None, ulps: float = 4, floor: Any = 0.0) -> Operation:
    """``ulps`` bounds the rounding error, relative to the result's size plus ``floor``."""

    def error(out: Array, *given: Array) -> Array:
        values, errors = given[: len(given) // 2], given[len(given) // 2 :]
        total = ulps * EPS * (abs(out) + (floor(*values) if callable(floor) else floor)) + TINY
        for i, doubt in enumerate(errors):
            if np.any(doubt > TINY):
                step = np.where(doubt > TINY, np.maximum(_NUDGE * doubt, _NUDGE * EPS * abs(values[i])), 0)
                moved = value(*values[:i], values[i] + step, *values[i + 1 :])
                share = np.where(doubt < 1e-6 * (1 + abs(values[i])), 2 * doubt / (step + TINY), np.inf)
                total = total + abs(moved - out) * share
        return total

    return Operation(value, error, ball)


def _special(fast: Function | None, ball: Function, ulps: float = 4, floor: Any = 0.0) -> Operation:
    return _function(_backed(fast, ball), ball, ulps, floor)


def _logarithm(fast: Function | None, ball: Function, ulps: float = 4, floor: Any = 1.0) -> Operation:
    return _function(_backed(fast, lambda *a: abs(ball(*a)).log()), None, ulps, floor)


def _only(condition: Array, value: Array) -> Array:
    return np.where(condition, value, np.nan)


def _log_gamma(z: Array) -> Array:
    """Infinite at the poles, and not real between them."""
    return _only((z >= 0) | (z == np.floor(z)), sc.gammaln(z))


def _log_gamma_ball(z: arb) -> Ball:
    return math.inf if z <= 0 and z.is_integer() else z.lgamma()


def _erfc_ball(z: arb) -> arb:
    """Arb's own gives only a bound for a huge argument."""
    return (z * z).hypgeom_u(0.5, 0.5) * (-z * z).exp() / arb.pi().sqrt() if z > 1e4 else z.erfc()


def _polygamma(order: Array, z: Array) -> Array:
    if not np.any(order):
        return sc.digamma(z + order)
    higher = (-1.0) ** (order + 1) * sc.gamma(order + 1) * sc.zeta(order + 1, _only(z > 0, z))
    return np.where(order == 0, sc.digamma(z), higher)


def _polygamma_ball(order: arb, z: arb) -> arb:
    return z.digamma() if order.is_zero() else real(acb(z).polygamma(acb(order)))


def _binomial_ball(n: arb, k: arb) -> arb:
    if k.is_integer() and n < 0:
        return (n - k + 1).rising(k) * (k + 1).rgamma() if k >= 0 else arb(0)
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _gamma_sign(z: Array) -> Array:
    return ONE if (z > 0).all() else np.where(sc.gammasgn(z) < 0, -1.0, 1.0)


def _upper_gamma(order: Array, z: Array) -> Array:
    return np.exp(logarithms.upper_gamma(order, z))


def _expint(order: Array, z: Array) -> Array:
    return np.where(order == 1, sc.exp1(z), z ** (order - 1) * _upper_gamma(1 - order, z))


def _incomplete_beta(a: Array, b: Array, lo: Array, hi: Array) -> Array:
    """Regularised. From one end only: a difference could cancel."""
    return np.where(lo == 0, sc.betainc(a, b, hi), _only(hi == 1, sc.betaincc(a, b, lo)))


def _incomplete_beta_ball(a: arb, b: arb, lo: arb, hi: arb) -> arb:
    if any(end < 0 or end > 1 for end in (lo, hi)):
        return NAN
    return hi.beta_lower(a, b) - (0 if lo.is_zero() else lo.beta_lower(a, b))


def _beta_ball(a: arb, b: arb) -> arb:
    return a.gamma() * b.gamma() * (a + b).rgamma()


def _harmonic_ball(n: arb, order: arb) -> arb:
    return (n + 1).digamma() + arb.const_euler() if order == 1 else order.zeta() - order.zeta(n + 1)


def _lambert(z: Array, branch: Array) -> Array:
    w = sc.lambertw(z, np.asarray(branch).astype(int), tol=1e-15)
    return _only((w.imag == 0) & (abs(w.real + 1) > 0.1), w.real)


def _bessel(name: str) -> Function:
    return lambda order, z: getattr(z, name)(order)


def _bessel_floor(order: Array, z: Array) -> Array:
    return 64 + abs(order) + abs(z)


def _upper_ball(order: arb, z: arb) -> arb:
    return z.gamma_upper(order)


def _lower_ball(order: arb, z: arb) -> arb:
    return z.gamma_lower(order)


def _elementary(name: str, fast: Function) -> tuple[Any, Operation]:
    return getattr(sp, name), _function(fast, getattr(arb, name))


_ELEMENTARY = {
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.arcsinh, "acosh": np.arccosh,
    "atanh": np.arctanh, "atan2": np.arctan2, "erf": sc.erf, "erfinv": sc.erfinv, "erfcinv": sc.erfcinv,
}  # fmt: skip

FUNCTIONS: dict[Any, Operation] = {
    **dict(_elementary(name, fast) for name, fast in _ELEMENTARY.items()),
    sp.erfc: _function(sc.erfc, _erfc_ball, 2000),
    sp.erfi: _function(sc.erfi, arb.erfi, 2000),
    sp.gamma: _function(sc.gamma, arb.gamma, 2000),
    sp.loggamma: _function(_log_gamma, _log_gamma_ball, 8, 1.0),
    sp.polygamma: _special(_polygamma, _polygamma_ball, 16, lambda n, z: (n == 0) * (1 + abs(z) * (z < 0))),
    sp.binomial: _special(None, _binomial_ball),
    sp.beta: _special(None, _beta_ball),
    sp.RisingFactorial: _special(None, arb.rising),
    sp.harmonic: _special(
        lambda n, order: _only(order == 1, sc.digamma(n + 1) + np.euler_gamma), _harmonic_ball, 16, 1.0
    ),
    sp.zeta: _special(lambda s, a: sc.zeta(s, _only(a > 0, a)), arb.zeta, 64),
    sp.polylog: _special(
        lambda s, z: _only((s == 2) & (abs(z) > 0.01) & (z <= 1), sc.spence(1 - z)),
        lambda s, z: s.zeta() if z == 1 and s > 1 else z.polylog(s),
        1000,
    ),
    sp.lerchphi: _special(None, lambda z, s, a: real(acb(z).lerch_phi(acb(s), acb(a)))),
    sp.LambertW: _special(_lambert, lambda z, branch: z.lambertw(int(float(branch))), 64),
    sp.Ei: _function(sc.expi, arb.ei, 64, lambda z: 1.0 * (z > 0)),
    sp.Si: _function(lambda z: sc.sici(z)[0], arb.si, 16),
    sp.Ci: _function(lambda z: _only(z >= 0, sc.sici(z)[1]), arb.ci, 16, 1.0),
    sp.Shi: _special(None, arb.shi),
    sp.Chi: _special(None, arb.chi),
    sp.li: _special(None, arb.li),
    sp.airyai: _special(None, arb.airy_ai),
    sp.airybi: _special(None, arb.airy_bi),
    sp.airyaiprime: _special(None, lambda z: z.airy_ai(derivative=1)),
    sp.airybiprime: _special(None, lambda z: z.airy_bi(derivative=1)),
    sp.elliptic_k: _special(sc.ellipk, lambda m: real(acb(m).elliptic_k()), 16),
    sp.expint: _special(_expint, lambda order, z: z.expint(order), 4000),
    sp.uppergamma: _special(_upper_gamma, _upper_ball, 4000),
    sp.lowergamma: _special(lambda a, z: np.exp(logarithms.lower_gamma(a, z)), _lower_ball, 4000),
    sp.betainc: _special(
        lambda a, b, *z: _incomplete_beta(a, b, *z) * sc.beta(a, b), _incomplete_beta_ball, 4000
    ),
    sp.betainc_regularized: _special(
        _incomplete_beta, lambda a, b, *z: _incomplete_beta_ball(a, b, *z) / _beta_ball(a, b), 4000
    ),
    sp.besseli: _function(sc.iv, _bessel("bessel_i"), 2000),
    sp.besselk: _special(lambda order, z: np.exp(logarithms.bessel_k(order, z)), _bessel("bessel_k"), 2000),
    sp.besselj: _special(sc.jv, _bessel("bessel_j"), 2000, 1.0),
    sp.bessely: _special(sc.yv, _bessel("bessel_y"), 2000, 1.0),
}

LOG_GAMMA = _function(sc.gammaln, None, 8, 1.0)
LOG_RISING = _function(logarithms.rising, None, 8, logarithms.rising_floor)
GAMMA_SIGN = Operation(_gamma_sign, lambda *_: 0.0)


def _sign_of(function: Operation, surely_positive: Function) -> Operation:
    def sign(*arguments: Array) -> Array:
        if np.all(surely_positive(*arguments)):
            return ONE
        return np.where(surely_positive(*arguments), 1.0, np.copysign(1.0, function.value(*arguments)))

    return Operation(sign, lambda *_: 0.0)


# For functions that overflow or underflow: the logarithm of the size, and the sign (None: positive).
LOGARITHMS: dict[Any, tuple[Operation, Operation | None]] = {
    sp.erfc: (_function(logarithms.erfc, None, 16), None),
    sp.cosh: (_function(lambda z: np.logaddexp(z, -z) - np.log(2), None, 4, 1.0), None),
    sp.sinh: (
        _function(lambda z: abs(z) + np.log(-np.expm1(-2 * abs(z)) / 2), None, 4, 1.0),
        _sign_of(FUNCTIONS[sp.sinh], lambda z: z >= 0),
    ),
    sp.besseli: (
        _logarithm(logarithms.bessel_i, _bessel("bessel_i"), 16, _bessel_floor),
        _sign_of(FUNCTIONS[sp.besseli], lambda order, z: (order >= -1) & (z >= 0)),
    ),
    sp.besselk: (_logarithm(logarithms.bessel_k, _bessel("bessel_k"), 16, _bessel_floor), None),
    sp.uppergamma: (
        _logarithm(logarithms.upper_gamma, _upper_ball, 64, 16.0),
        _sign_of(FUNCTIONS[sp.uppergamma], lambda order, z: z >= 0),
    ),
    sp.lowergamma: (
        _logarithm(logarithms.lower_gamma, _lower_ball, 64, 16.0),
        _sign_of(FUNCTIONS[sp.lowergamma], lambda order, z: (order > 0) & (z >= 0)),
    ),
}


def hypergeometric(function: sp.hyper) -> tuple[Operation, Operation, Operation]:
    """The value, logarithm and sign of pFq, with the arguments in one flat list."""
    gaps = {}
    if (len(function.ap), len(function.bq)) == (2, 1):
        # Arb cannot see that two rounded orders differ by a whole number, and is then slow and vague.
        (a, b), (c,) = function.ap, function.bq
        gaps = {"ab": a - b, "ac": a - c, "bc": b - c, "abc": a + b - c}
    return _hypergeometric(len(function.ap), tuple(name for name, gap in gaps.items() if gap.is_Integer))


@cache
def _hypergeometric(upper: int, whole_gaps: tuple[str, ...]) -> tuple[Operation, Operation, Operation]:
    def ball(*arguments: arb) -> arb:
        *orders, z = arguments
        if whole_gaps and z < 1:
            return z.hypgeom_2f1(*orders, **dict.fromkeys(whole_gaps, True))
        if not all(argument.is_finite() for argument in arguments):
            return NAN
        entire = 2 * upper <= len(orders) and all(order > 0 for order in orders[upper:])
        # An alternating series cancels in up to 1.44*|z| bits. Arb has other means only for one lower order.
        alternating = entire and len(orders) - upper > 1 and -1e4 < z < 0
        with precision(ctx.prec + (int(-1.5 * float(z)) if alternating else 0)):
            found = z.hypgeom(orders[:upper], orders[upper:])
        return VAGUE if entire and not found.is_finite() else found

    def positive(*arguments: Array) -> Array:
        return np.min(np.broadcast_arrays(*arguments), axis=0) >= 0

    def fast(*arguments: Array) -> Array:
        # SciPy's 2F1 is silently wrong at large orders, and near whole differences of them.
        if (upper, len(arguments)) == (1, 3):
            return sc.hyp1f1(*(_only(positive(*arguments) & (a < 700), a) for a in arguments))
        if (upper, len(arguments)) == (2, 4):
            tame = positive(*arguments) & (arguments[3] < 0.85) & (sum(arguments) < 30)
            return sc.hyp2f1(*(_only(tame, a) for a in arguments))
        return np.nan * sum(arguments)

    value = _special(fast, ball, 1000)
    return value, _logarithm(lambda *a: np.log(fast(*a)), ball, 16, 64.0), _sign_of(value, positive)


def derivative(function: Function, position: int) -> Function:
    """The derivative of a function of balls in one argument, by a central difference at triple precision."""

    def ball(*point: arb) -> arb:
        bits, centre = ctx.prec, point[position]
        if not all(isinstance(ball, arb) and ball.is_finite() for ball in point):
            return NAN
        middles = [ball.mid() for ball in point]
        step = arb((1, -bits)) * (arb(1) if centre.contains(0) else abs(centre).min(arb(1)).mid())
        with precision(3 * bits):
            up, down = (
                function(*middles[:position], middles[position] + shift, *middles[position + 1 :])
                for shift in (step, -step)
            )
            slope = arb(up - down) / (2 * step)
        known = min(bits, *(ball.rel_accuracy_bits() for ball in point))
        return slope * arb(1, (1, 16 - known)) + arb(0, (1, -3 * bits // 2)) * abs(arb(up))

    return ball


def pointwise(ball: Function) -> Operation:
    """An operation that exists only on balls."""
    return _special(None, ball)
