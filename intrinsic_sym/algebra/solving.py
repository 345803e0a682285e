"""Inverses of monotone expressions, and their values at the ends of a range."""

import math
from functools import lru_cache

import sympy as sp

from ..deadline import attempt
from .domain import Domain
from .field import Field
from .fractions import Fraction, by_degree, used
from .powers import settle
from .ranges import INFINITE, Range
from .rational import factor, is_finite
from .trees import build, mapped, substitute, symbols_in

_PAIRS = [(sp.exp, sp.log), (sp.sinh, sp.asinh), (sp.tanh, sp.atanh), (sp.erf, sp.erfinv)]
_INVERSE = {**dict(_PAIRS), **{g: f for f, g in _PAIRS}, sp.atan: sp.tan, sp.asin: sp.sin, sp.acos: sp.cos}
_INVERSE |= {sp.acosh: sp.cosh, sp.erfc: lambda v: sp.erfinv(1 - v)}
# Periodic and even functions invert only on one stretch.
_STRETCH = {
    sp.tan: (sp.atan, -sp.pi / 2, sp.pi / 2),
    sp.sin: (sp.asin, -sp.pi / 2, sp.pi / 2),
    sp.cos: (sp.acos, 0, sp.pi),
    sp.cosh: (sp.acosh, 0, None),
}


def invert(expr: sp.Expr, x: sp.Symbol, value: sp.Expr, domain: Domain) -> sp.Expr | None:
    """The ``x`` in its range at which a one-to-one expression equals a value that it takes, or None."""
    seen = set()
    while expr != x:
        moving = [arg for arg in expr.args if x in symbols_in(arg)]
        if not moving or expr in seen:
            return None
        seen.add(expr)
        step = (
            _peel(expr, moving[0], value, domain) if len(moving) == 1 else _collapse(expr, x, value, domain)
        )
        if step is None:
            return None
        expr, value = step
    return value


def _peel(expr: sp.Expr, inner: sp.Expr, value: sp.Expr, domain: Domain) -> tuple[sp.Expr, sp.Expr] | None:
    others = [arg for arg in expr.args if arg is not inner]
    if expr.is_Add:
        return inner, value - sp.Add(*others)
    if expr.is_Mul:
        return inner, value / sp.Mul(*others)
    if expr.is_Pow and inner is expr.exp:
        return inner, build(sp.log, value) / build(sp.log, expr.base)
    if expr.is_Pow or isinstance(expr, sp.Abs):
        power = expr.exp if expr.is_Pow else sp.S.One
        side = domain.sign(inner) if power.is_Integer else 1
        if power == -1:
            return inner, 1 / value
        if not side:
            return (inner, _real_root(value, power)) if expr.is_Pow and power % 2 else None
        return inner, side * (value * (side**power if expr.is_Pow else 1)) ** (1 / power)
    if expr.func in _STRETCH:
        inverse, lo, hi = _STRETCH[expr.func]
        inside = domain.is_nonnegative(inner - lo) and (hi is None or domain.is_nonnegative(hi - inner))
        return (inner, inverse(value)) if inside else None
    return (inner, _INVERSE[expr.func](value)) if expr.func in _INVERSE else None


def _real_root(value: sp.Expr, odd: sp.Integer) -> sp.Expr:
    base, power = value.as_base_exp()
    return base if power == odd else sp.sign(value) * abs(value) ** (1 / odd)


def _moving(field: Field, value: Fraction, x: sp.Symbol) -> list[int]:
    return [i for i in sorted({*used(value.num), *used(value.den)}) if x in symbols_in(field.generators[i])]


def _collapse(expr: sp.Expr, x: sp.Symbol, value: sp.Expr, domain: Domain) -> tuple[sp.Expr, sp.Expr] | None:
    """Where ``x`` occurs several times: solve a linear or quadratic equation for its one generator."""
    unknown = sp.Dummy()
    field = Field([expr, unknown])
    function = field.fraction(expr)
    equation = (function - field.fraction(unknown)).num
    moving = _moving(field, function, x)
    if len(moving) != 1:
        return _join(expr, x, value, domain)
    parts = by_degree(equation, moving[0])
    stride = math.gcd(*parts)
    c, b, a = (field.polynomial(parts[k * stride]) if k * stride in parts else sp.S.Zero for k in range(3))
    inner = field.generators[moving[0]] ** stride
    if max(parts) == stride:
        return inner, substitute(factor(-c / b), {unknown: value})
    side = domain.sign(substitute(2 * a * inner + b, {unknown: expr})) if max(parts) == 2 * stride else None
    if not side:
        return None
    return inner, substitute((side * sp.sqrt(factor(b**2 - 4 * a * c)) - b) / (2 * a), {unknown: value})


def _join(expr: sp.Expr, x: sp.Symbol, value: sp.Expr, domain: Domain) -> tuple[sp.Expr, sp.Expr] | None:
    """``c*log(f) - c*log(g)`` and ``f**c / g**c`` are functions of ``f/g``."""
    fixed, moving = expr.as_independent(x, as_Add=bool(expr.is_Add))
    if expr.is_Add:
        parts = [term.as_independent(x, as_Add=False)[::-1] for term in moving.args]
        if not all(isinstance(log, sp.log) for log, _ in parts):
            return None
        parts = [(log.args[0], weight) for log, weight in parts]
    else:
        parts = [f.as_base_exp() for f in moving.args] if expr.is_Mul else []
        if not parts or any(x in symbols_in(e) or not domain.is_nonnegative(b) for b, e in parts):
            return None
    unit = parts[0][1]
    counts = [factor(weight / unit) for _, weight in parts]
    if not all(count.is_Rational for count in counts):
        return None
    order = math.lcm(*(count.q for count in counts))
    inner = sp.Mul(*[base ** (count * order) for (base, _), count in zip(parts, counts, strict=True)])
    if inner == moving or (order > 1 and not expr.is_Add):
        return None
    unit /= order
    return inner, sp.exp((value - fixed) / unit) if expr.is_Add else (value / fixed) ** (1 / unit)


def end_value(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, domain: Domain) -> sp.Expr | None:
    """The limit at an end of the range of ``x``, or None where it is not found."""
    found = plain_end_value(expr, x, end, domain)
    return found if found is not None else attempt(15, lambda: _sympy_limit(expr, x, end, domain))


@lru_cache(maxsize=1 << 12)
def plain_end_value(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, domain: Domain) -> sp.Expr | None:
    """The limit by continuity and arithmetic with infinities, without any series."""
    if x not in symbols_in(expr):
        return expr
    if expr == x:
        return end
    if not all(isinstance(arg, sp.Expr) for arg in expr.args):
        return None
    limits = [plain_end_value(arg, x, end, domain) for arg in expr.args]
    found = None if None in limits else _combine(expr, limits, domain)
    return found if found is not None else _rational_end(expr, x, end, domain)


def _infinity(sign: int | None) -> sp.Expr | None:
    return sign * sp.oo if sign else None


def _combine(expr: sp.Expr, limits: list[sp.Expr], domain: Domain) -> sp.Expr | None:
    infinite = [value for value in limits if value in INFINITE]
    if expr.is_Add:
        return factor(sp.Add(*limits)) if not infinite else infinite[0] if len(set(infinite)) == 1 else None
    if expr.is_Mul:
        signs = [domain.sign(value) for value in limits] if infinite else []
        return sp.Mul(*limits) if not infinite else _infinity(math.prod(s or 0 for s in signs))
    if expr.is_Pow and (infinite or limits[0] == 0):
        return _extreme_power(expr, limits[0], limits[1], domain)
    if isinstance(expr, sp.log) and limits[0] == 0:
        return -sp.oo
    pairs = dict(zip(expr.args, limits, strict=True))
    value = settle(mapped(pairs.__getitem__, expr), domain)
    return value if value in INFINITE or (is_finite(value) and not value.has(sp.AccumBounds)) else None


def _extreme_power(expr: sp.Pow, base: sp.Expr, power: sp.Expr, domain: Domain) -> sp.Expr | None:
    size = 1 if base in INFINITE else domain.sign(base - 1)
    growth = (size or 0) * (domain.sign(power) or 0)
    if growth <= 0:
        return sp.S.Zero if growth else None
    if not power.is_Integer or power % 2 == 0:
        return sp.oo
    return _infinity(domain.sign(base if base in INFINITE else expr.base))


def _rational_end(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, domain: Domain) -> sp.Expr | None:
    """The limit of a rational function of one generator."""
    field = Field([expr])
    value = field.fraction(expr)
    moving = _moving(field, value, x)
    if not moving:
        return field.expression(value)
    inner = field.generators[moving[0]]
    if len(moving) > 1 or inner == expr or (at := plain_end_value(inner, x, end, domain)) is None:
        return None
    if at not in INFINITE:
        top, bottom = (factor(field.polynomial(p).xreplace({inner: at})) for p in (value.num, value.den))
        if x in symbols_in(top) | symbols_in(bottom):
            return None
        return top / bottom if bottom != 0 else _infinity(domain.sign(expr)) if top != 0 else None
    (m, top), (n, bottom) = (max(by_degree(p, moving[0]).items()) for p in (value.num, value.den))
    lead = field.expression(Fraction(top, bottom))
    return sp.S.Zero if m < n else lead if m == n else _infinity(domain.sign(lead * sp.sign(at) ** (m - n)))


def _sympy_limit(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, domain: Domain) -> sp.Expr | None:
    t = sp.Dummy(positive=True)
    from_above = x not in domain or end != domain[x].hi
    near = sp.sign(end) / t if end in INFINITE else end + (t if from_above else -t)
    typed = {
        s: sp.Dummy(s.name, positive=True) if domain.is_positive(s) else sp.Dummy(s.name, real=True)
        for s in sorted((symbols_in(expr) | symbols_in(end)) - {x}, key=str)
    }
    try:
        found = sp.limit(substitute(expr, {x: near}).xreplace(typed), t, 0, "+")
    except (NotImplementedError, ValueError, TypeError, sp.PoleError, RecursionError):
        return None
    found = found.xreplace({dummy: s for s, dummy in typed.items()})
    usable = found in INFINITE or (is_finite(found) and not found.has(sp.Limit, sp.AccumBounds, sp.I))
    return found if usable else None


def image(expr: sp.Expr, x: sp.Symbol, rising: bool, domain: Domain) -> Range | None:
    """The range of a monotone expression as ``x`` runs over its own."""
    lo, hi = (end_value(expr, x, end, domain) for end in (domain[x].lo, domain[x].hi))
    if lo is None or hi is None:
        return None
    return Range(lo, hi) if rising else Range(hi, lo)
