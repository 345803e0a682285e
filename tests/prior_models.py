"""Densities that the tests of priors share, and a comparison that does not use the package's numerics."""

import mpmath
import sympy as sp

from intrinsic_sym import Model, integers

POSITIVE, REAL, UNIT, COUNTS = (0, "oo"), ("-oo", "oo"), (0, 1), integers(0, "oo")


def normal(x, mean, sd=1):
    return f"exp(-({x} - ({mean}))^2/(2*({sd})^2))/(({sd})*sqrt(2*pi))"


def poisson(x, mean):
    return f"exp(-({mean}))*({mean})^{x}/factorial({x})"


def joint(*densities, support=REAL, **params):
    """Independent parts, whose variables are x, y and z in turn."""
    return Model("*".join(densities), dict.fromkeys("xyz"[: len(densities)], support), params)


def points(model, count=4):
    """Points well inside the ranges, whose coordinates all differ."""
    for row in range(count):
        point = {}
        for column, (symbol, span) in enumerate(model.domain.items()):
            share = sp.Rational((17 + 29 * row + 13 * column + 7 * row * column) % 83 + 9, 101)
            lo, hi = (end.subs(point) for end in (span.lo, span.hi))
            start = lo if lo.is_finite else (hi - 6 if hi.is_finite else sp.S(-3))
            value = start + share * ((hi if hi.is_finite else start + 6) - start)
            point[symbol] = sp.ceiling(value) if span.integer else value
        yield point


def assert_proportional(found, expected, model):
    """Equal up to a positive factor that is free of the parameters."""
    known = {symbol: value for symbol, value in next(points(model)).items() if symbol in model.known}
    ratio = (found / model.read(expected)).subs(known)
    ratios = [ratio.subs(point).evalf(20) for point in points(model(known) if known else model)]
    assert ratios[0] > 0, found
    assert all(mpmath.almosteq(value / ratios[0], 1, 1e-10) for value in ratios), found
