"""Expected values by mpmath's quadrature, which shares nothing with the package but the declared density."""

import mpmath
import sympy as sp

from intrinsic_sym import Model, integers

mp = mpmath.mp
POSITIVE, REAL, UNIT, SIGNED = (0, sp.oo), (-sp.oo, sp.oo), (0, 1), (-1, 1)
COUNTS = integers(0, sp.oo)
TERMS = 400  # of an unbounded sum: the tests choose parameters at which the rest is negligible


def model(density, span, known=None, **params):
    return Model(density, span if isinstance(span, dict) else {"x": span}, params, known)


def exact(expr, point):
    """The expression with each symbol replaced by the rational that ``point`` gives its name."""
    values = {s: sp.Rational(str(point[s.name])) for s in expr.free_symbols if s.name in point}
    return expr.subs(values, simultaneous=True)


def value(expr, point):
    """A closed form at a point, by SymPy's own evaluation."""
    return float(sp.N(exact(sp.S(expr), point), 20, chop=1e-18))


def total(function, x, lo, hi, integer=False, cuts=()):
    """The integral, or sum, of a SymPy expression in ``x`` alone."""
    f = sp.lambdify(x, function, "mpmath")
    with mp.workdps(25):
        if integer:
            ends = (int(max(lo, -TERMS)), int(min(hi, TERMS)))
            return float(mp.fsum(f(mp.mpf(k)) for k in range(ends[0], ends[1] + 1)))
        lo, hi = (mp.mpf(sp.N(end, 25)) if end.is_finite else mp.inf * int(sp.sign(end)) for end in (lo, hi))
        inside = sorted(c for c in {-10, -1, 0, 1, 10, *cuts} if lo < c < hi)
        return float(mp.quad(f, [lo, *inside, hi]).real)  # a rounded end can leave a trace of 1j


def mean(family, function, point, cuts=()):
    ((x, span),) = family.support.items()
    integrand = exact(family.density * function, point)
    return total(integrand, x, exact(span.lo, point), exact(span.hi, point), span.integer, cuts)


def kl(p, q, point, cuts=()):
    return mean(p, sp.log(p.density) - sp.log(q.density), point, cuts)


def fisher(family, point, cuts=()):
    real = {s: sp.Symbol(s.name, real=True) for s in family.density.free_symbols}
    log = sp.log(family.density.xreplace(real))
    scores = [log.diff(real[p]).xreplace({r: s for s, r in real.items()}) for p in family.params]
    return [[mean(family, a * b, point, cuts) for b in scores] for a in scores]


def is_closed(expr):
    return not expr.has(sp.Integral, sp.Sum)
