"""Other spellings of an expression, which are easier to evaluate well."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp

from ..algebra.trees import holds
from ..errors import ModelError


def _product(term: sp.Expr, *limits: sp.Tuple) -> sp.Expr:
    negatives = sp.Sum(sp.Piecewise((1, term < 0), (0, True)), *limits)
    return sp.cos(sp.pi * negatives) * sp.exp(sp.Sum(sp.log(sp.Abs(term, evaluate=False)), *limits))


def _steps(z: sp.Expr, below: Any, at: Any, above: Any) -> sp.Expr:
    cases = (below, sp.Lt(z, 0, evaluate=False)), (above, sp.Gt(z, 0, evaluate=False)), (at, True)
    return sp.Piecewise(*cases, evaluate=False)


def _reciprocal(function: Any) -> Callable[[sp.Expr], sp.Expr]:
    return lambda z: 1 / function(z, evaluate=False)


def _of_reciprocal(function: Any) -> Callable[[sp.Expr], sp.Expr]:
    return lambda z: function(1 / z, evaluate=False)


REWRITES: dict[Any, Callable[..., sp.Basic]] = {
    sp.cot: _reciprocal(sp.tan),
    sp.sec: _reciprocal(sp.cos),
    sp.csc: _reciprocal(sp.sin),
    sp.coth: _reciprocal(sp.tanh),
    sp.sech: _reciprocal(sp.cosh),
    sp.csch: _reciprocal(sp.sinh),
    sp.acot: _of_reciprocal(sp.atan),
    sp.asec: _of_reciprocal(sp.acos),
    sp.acsc: _of_reciprocal(sp.asin),
    sp.acoth: _of_reciprocal(sp.atanh),
    sp.asech: _of_reciprocal(sp.acosh),
    sp.acsch: _of_reciprocal(sp.asinh),
    sp.ceiling: lambda z: -sp.floor(-z, evaluate=False),
    sp.frac: lambda z: z - sp.floor(z),
    sp.Mod: lambda a, b: a - b * sp.floor(a / b),
    sp.sign: lambda z: _steps(z, -1, 0, 1),
    sp.Heaviside: lambda z, at=sp.S.Half: _steps(z, 0, at, 1),
    sp.KroneckerDelta: lambda i, j: _steps(i - j, 0, 1, 0),
    sp.factorial: lambda n: sp.gamma(n + 1, evaluate=False),
    sp.FallingFactorial: lambda z, n: sp.RisingFactorial(z - n + 1, n, evaluate=False),
    sp.digamma: lambda z: sp.polygamma(0, z, evaluate=False),
    sp.trigamma: lambda z: sp.polygamma(1, z, evaluate=False),
    sp.erf2: lambda a, b: sp.erf(b) - sp.erf(a),
    sp.re: lambda z: z,
    sp.conjugate: lambda z: z,
    sp.im: lambda z: 0 * z,
    sp.UnevaluatedExpr: lambda z: z,
    sp.Product: _product,
    sp.ITE: lambda test, yes, no: (test & yes) | (~test & no),
}
# The last argument, where it may be left out.
DEFAULTS = {sp.zeta: sp.S.One, sp.harmonic: sp.S.One, sp.LambertW: sp.S.Zero}

# Each gives the arguments of the gamma functions above and below the line.
GAMMA_RATIOS: dict[Any, Callable[..., tuple[list[sp.Expr], list[sp.Expr]]]] = {
    sp.gamma: lambda z: ([z], []),
    sp.factorial: lambda n: ([n + 1], []),
    sp.binomial: lambda n, k: ([n + 1], [k + 1, n - k + 1]),
    sp.beta: lambda a, b=None: ([a, a], [2 * a]) if b is None else ([a, b], [a + b]),
    sp.RisingFactorial: lambda z, n: ([z + n], [z]),
    sp.FallingFactorial: lambda z, n: ([z + 1], [z - n + 1]),
}


def _upper_tail(step: sp.Expr, side: int) -> sp.Expr:
    """``1 - side * step``, for a function that runs from -1 to 1."""
    z = side * step.args[0]
    return sp.erfc(z, evaluate=False) if isinstance(step, sp.erf) else 2 / (1 + sp.exp(2 * z))


@lru_cache(maxsize=1 << 12)
def as_tail(total: sp.Add) -> sp.Expr | None:
    """A sum such as ``1 + erf(z)``, written so that it does not cancel in the tails; None for other sums."""
    if len(total.args) != 2 or not holds(total, sp.erf, sp.erfc, sp.tanh):
        return None
    (a, first), (b, second) = sorted((term.as_coeff_Mul() for term in total.args), key=lambda t: t[1] != 1)
    if first == 1 and isinstance(second, sp.erfc) and a == -2 * b:
        return -b * sp.erfc(-second.args[0], evaluate=False)
    if not isinstance(second, sp.erf | sp.tanh) or abs(a) != abs(b):
        return None
    if first == 1:
        return a * _upper_tail(second, -b / a)
    if type(first) is not type(second):
        return None
    side = -b / a
    right = a * (_upper_tail(second, side) - _upper_tail(first, 1))
    left = a * (_upper_tail(first, -1) - _upper_tail(second, -side))
    return sp.Piecewise((right, sp.Gt(first.args[0], 0, evaluate=False)), (left, True), evaluate=False)


_TANGENT_AT_ZERO = (sp.sin, sp.tan, sp.sinh, sp.tanh, sp.asin, sp.atan, sp.asinh, sp.atanh)


@lru_cache(maxsize=1 << 12)
def leading_term(expr: sp.Expr) -> sp.Expr | None:
    """Something that the expression equals to first order, wherever that something is close to 0."""
    if isinstance(expr, _TANGENT_AT_ZERO):
        return expr.args[0]
    if isinstance(expr, sp.log):
        z = expr.args[0]
        if isinstance(z, sp.exp) or z.is_Pow:
            return z.args[0] if isinstance(z, sp.exp) else z.exp * sp.log(z.base, evaluate=False)
        return None if z.is_Function else z - 1
    if expr.is_Add and len(expr.args) == 2:
        constant, (factor, power) = expr.args[0], expr.args[1].as_coeff_Mul()
        if constant == -factor and (isinstance(power, sp.exp) or power.is_Pow):
            return factor * leading_term(sp.log(power, evaluate=False))
    return None


def _exponents(expr: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The terms in the exponents of a product's exponentials, and its other factors."""
    if isinstance(expr, sp.exp):
        return [*sp.Add.make_args(expr.args[0])], []
    if expr.is_Mul:
        parts = [_exponents(factor) for factor in expr.args]
        return [term for part in parts for term in part[0]], [factor for part in parts for factor in part[1]]
    if expr.is_Pow and expr.exp is sp.S.NegativeOne:
        terms, others = _exponents(expr.base)
        return [-term for term in terms], [1 / factor for factor in others]
    return [], [expr]


def without_exponentials(z: sp.Expr) -> sp.Expr | None:
    """``log(z)`` as a sum, if z holds an exponential whose very exponent may overflow."""
    if not holds(z, sp.exp):
        return None
    terms, others = _exponents(z)
    if not any(holds(term, sp.exp, sp.cosh, sp.sinh) for term in terms):
        return None
    return sp.Add(*terms, sp.log(sp.Mul(*others), evaluate=False))


def count_and_rest(term: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """A term's binomials and the like, and the rest, if that may have a pole where they count no cases."""
    if not (term.is_Mul and holds(term, sp.loggamma, sp.polygamma, sp.log)):
        return None
    counts = [f for f in term.args if type(f.base if f.is_Pow else f) in GAMMA_RATIOS]
    return (sp.Mul(*counts), sp.Mul(*(f for f in term.args if f not in counts))) if counts else None


def peeled(expr: sp.Integral | sp.Sum) -> tuple[sp.Symbol, sp.Expr, sp.Expr, sp.Expr]:
    """The outermost variable, what is integrated over it, and its ends."""
    *inside, (variable, *ends) = expr.limits
    if len(ends) != 2:
        raise ModelError(f"{expr} has no limits, so it has no value. Give {variable} both its ends.")
    return variable, expr.func(expr.function, *inside) if inside else expr.function, ends[0], ends[1]
