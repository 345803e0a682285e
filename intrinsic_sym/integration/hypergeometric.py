"""Hypergeometric series, and the integrals that give them."""

import math
from collections.abc import Sequence

import sympy as sp

from ..algebra.domain import Domain
from ..algebra.field import expand
from ..algebra.rational import is_finite
from ..algebra.terms import is_count
from ..algebra.trees import build, substitute
from .kernels import HALF_LINE, Z, differentiated, magnitude
from .problem import Problem

HALF = sp.S.Half
MAX_TERMS = 24


def rising(a: sp.Expr, count: int) -> sp.Expr:
    return sp.Mul(*[a + k for k in range(count)])


def term(above: Sequence[sp.Expr], below: Sequence[sp.Expr], z: sp.Expr, k: int) -> sp.Expr:
    top, bottom = (sp.Mul(*[rising(a, k) for a in row]) for row in (above, below))
    return z**k * top / (bottom * math.factorial(k))


def series(above: Sequence[sp.Expr], below: Sequence[sp.Expr], z: sp.Expr, domain: Domain) -> sp.Expr:
    """The generalised hypergeometric function, in simpler functions where a standard identity applies."""
    above, below, z = [expand(a) for a in above], [expand(b) for b in below], expand(z)
    for a in list(above):
        if a in below:
            above.remove(a)
            below.remove(a)
    ends = [-int(a) for a in above if a.is_Integer and -MAX_TERMS <= a <= 0]
    if ends:
        return sp.Add(*[term(above, below, z, k) for k in range(min(ends) + 1)])
    for identity in (_elementary, _at_one, _raised_index, _whole_indices, _simpler_indices):
        if (found := identity(above, below, z, domain)) is not None:
            return found
    return sp.hyper(above, below, z)


def _elementary(above: list, below: list, z: sp.Expr, domain: Domain) -> sp.Expr | None:
    match above, below:
        case [], []:
            return sp.exp(z)
        case [a], []:
            return (1 - z) ** -a
        case [], [b] if domain.sign(z) == 1:
            return build(sp.gamma, b) * z ** ((1 - b) / 2) * build(sp.besseli, b - 1, 2 * sp.sqrt(z))
        case [1, 1], [2]:
            return -build(sp.log, 1 - z) / z
        case [_, _], [c] if c == 3 * HALF and set(above) == {1, HALF} and domain.sign(z) == -1:
            return sp.atan(sp.sqrt(-z)) / sp.sqrt(-z)
        case [a, b], [c] if c == 3 * HALF and a == b == HALF and (side := domain.sign(z)):
            return (sp.asin if side > 0 else sp.asinh)(sp.sqrt(side * z)) / sp.sqrt(side * z)
    return None


def _at_one(above: list, below: list, z: sp.Expr, domain: Domain) -> sp.Expr | None:
    """Gauss's sum. A terminating one is reflected where that keeps the gamma functions off their poles."""
    if z != 1 or (len(above), len(below)) != (2, 1):
        return None
    (c,), (a, b) = below, sorted(above, key=lambda a: not _terminates(a, domain))
    if _terminates(a, domain) and domain.is_positive(1 - c + a):
        top, bottom = (1 - c + b, 1 - c + a), (1 - c + a + b, 1 - c)
    else:
        top, bottom = (c, c - a - b), (c - a, c - b)
    return sp.Mul(
        *[build(sp.gamma, expand(t)) / build(sp.gamma, expand(u)) for t, u in zip(top, bottom, strict=True)]
    )


def _terminates(a: sp.Expr, domain: Domain) -> bool:
    return domain.is_integer(a) and domain.is_nonnegative(MAX_TERMS - a)


def _raised_index(above: list, below: list, z: sp.Expr, domain: Domain) -> sp.Expr | None:
    """An upper index that exceeds a lower one by a whole number only multiplies the terms by a polynomial."""
    for i, a in enumerate(above):
        for j, b in enumerate(below):
            if (m := expand(a - b)).is_Integer and 0 < m <= MAX_TERMS:
                top, bottom = above[:i] + above[i + 1 :], below[:j] + below[j + 1 :]
                return sp.Add(
                    *[
                        math.perm(m, k) * term(top, [*bottom, b], z, k) * moved(top, bottom, z, k, domain)
                        for k in range(int(m) + 1)
                    ]
                )
    return None


def _whole_indices(above: list, below: list, z: sp.Expr, domain: Domain) -> sp.Expr | None:
    """Whole indices ``n`` over ``m`` only shift a simpler series and weight it by a polynomial."""
    n, m = (next((int(i) for i in row if is_count(i)), 0) for row in (above, below))
    if not 0 < n < m:
        return None
    top, bottom = (
        [i - m + 1 for i in row[: row.index(k)] + row[row.index(k) + 1 :]]
        for row, k in ((above, n), (below, m))
    )
    first = term(top, bottom, Z, m - 1)
    if first == 0 or not is_finite(first) or (whole := series(top, bottom, Z, domain)).has(sp.hyper):
        return None
    tail = (whole - sp.Add(*[term(top, bottom, Z, k) for k in range(m - 1)])) / first
    return substitute(differentiated(Z ** (n - 1) * tail, Z, n - 1), {Z: z}) / math.factorial(n - 1)


def _simpler_indices(above: list, below: list, z: sp.Expr, domain: Domain) -> sp.Expr | None:
    """Euler's transformation, where it leaves fewer upper indices with a symbol."""
    if (len(above), len(below)) != (2, 1) or not domain.is_positive(1 - z):
        return None
    other = [expand(below[0] - a) for a in above]
    if sum(a.is_number for a in other) <= sum(a.is_number for a in above):
        return None
    return (1 - z) ** expand(below[0] - sum(above)) * series(other, below, z, domain)


def moved(
    above: Sequence[sp.Expr], below: Sequence[sp.Expr], z: sp.Expr, steps: int, domain: Domain
) -> sp.Expr:
    return series([a + steps for a in above], [b + steps for b in below], z, domain)


def _as_series(call: sp.Expr) -> tuple[sp.Expr, list, list, sp.Expr] | None:
    """A function as a factor, and the indices and argument of a hypergeometric series."""
    match call.func, call.args:
        case sp.hyper, (above, below, z):
            return sp.S.One, list(above), list(below), z
        case sp.besseli, (order, z):
            return (z / 2) ** order / build(sp.gamma, order + 1), [], [order + 1], z**2 / 4
        case sp.erf, (z,):
            return 2 * z / sp.sqrt(sp.pi), [HALF], [3 * HALF], -(z**2)
        case sp.lowergamma, (s, z):
            return z**s / s, [s], [s + 1], -z
    return None


def laplace_transform(problem: Problem) -> sp.Expr | None:
    """``x**(s - 1) * exp(-b*x**p)`` times a hypergeometric function of ``c*x**p``, on the half line."""
    shape = problem.shape
    if (
        not shape.has(rates=1, others=1)
        or problem.ends != HALF_LINE
        or shape.log_power
        or shape.others[0][1] != 1
    ):
        return None
    if (parts := _as_series(shape.others[0][0])) is None:
        return None
    (p, b), (front, above, below, z) = shape.rate, parts
    front, z = (problem.polynomial(problem.terms(part)) or {} for part in (front, z))
    if len(front) != 1 or list(z) != [p] or any(a.has(problem.x) for a in above + below):
        return None
    ((extra, coefficient),) = front.items()
    s = expand((shape.power + extra + 1) / p)
    value = series([s, *above], below, z[p] / b, problem.constants)
    return coefficient * build(sp.gamma, s) * b**-s * value / magnitude(p, problem)


def _beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return build(sp.gamma, a) * build(sp.gamma, b) / build(sp.gamma, expand(a + b))


def euler(problem: Problem) -> sp.Expr | None:
    """Euler's and Kummer's integrals: a beta kernel times a further linear power or an exponential."""
    shape, domain, hi = problem.shape, problem.constants, problem.span.hi
    if problem.span.lo != 0 or shape.logs or shape.others or shape.rates is None or set(shape.rates) - {1}:
        return None
    scale, slopes = sp.S.One, []
    for factor in shape.sums:
        if (line := factor.coefficients(1)) is None or not domain.is_positive(line[0]):
            return None
        scale *= line[0] ** factor.power
        slopes.append((line[1] / line[0], factor.power))
    s, rate = shape.power + 1, shape.rates.get(sp.S.One)
    if hi != sp.oo:
        value = _euler_bounded(s, shape.log_power, slopes, rate, hi, domain)
    else:
        slopes.sort(key=lambda pair: bool(pair[1].is_Integer))
        value = None if shape.log_power else _euler_unbounded(s, slopes, rate, domain)
    return value and scale * value


def _euler_bounded(
    s: sp.Expr, logs: int, slopes: list, rate: sp.Expr | None, hi: sp.Expr, domain: Domain
) -> sp.Expr | None:
    t = 1 + sp.Add(*[r for slope, r in slopes if expand(slope * hi + 1) == 0])
    others = [([-r], -slope * hi) for slope, r in slopes if expand(slope * hi + 1) != 0]
    others += [] if rate is None else [([], rate * hi)]
    if len(others) != 1 or (logs and t != 1):
        return None
    ((above, z),) = others
    if not logs:
        return hi**s * _beta(s, t) * series([*above, s], [s + t], z, domain)
    # Term by term, each log(hi/x) divides by one more power of the exponent.
    means = [series([*above, *[s] * j], [s + 1] * j, z, domain) / s**j for j in range(1, logs + 2)]
    return hi**s * sp.Add(
        *[(-1) ** j * math.perm(logs, j) * sp.log(hi) ** (logs - j) * m for j, m in enumerate(means)]
    )


def _euler_unbounded(s: sp.Expr, slopes: list, rate: sp.Expr | None, domain: Domain) -> sp.Expr | None:
    if not all(domain.is_positive(slope) for slope, _ in slopes):
        return None
    if rate is None and len(slopes) == 2:
        (a, r), (b, t) = slopes
        return a**-s * _beta(s, expand(-r - t - s)) * series([-t, s], [-r - t], 1 - b / a, domain)
    if rate is not None and len(slopes) == 1:  # Tricomi's U, which SymPy can spell only as a 2F0
        ((a, r),) = slopes
        return build(sp.gamma, s) * (-rate) ** -s * series([s, -r], [], a / rate, domain)
    return None
