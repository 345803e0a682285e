"""Derivatives in a real variable."""

from functools import lru_cache

import sympy as sp

from .trees import PLACE, build, derivative_at, substitute, symbols_in

# Where SymPy's derivative in the first argument is missing or is a Meijer G function.
_ORDERED = (sp.besseli, sp.besselk, sp.besselj, sp.zeta, sp.uppergamma, sp.lowergamma, sp.expint, sp.polylog)


@lru_cache(maxsize=1 << 14)
def derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The derivative wherever it exists: a kink or a jump adds no delta function."""
    if x not in symbols_in(expr):
        return sp.S.Zero
    if expr == x:
        return sp.S.One
    args = expr.args
    if expr.is_Add:
        return sp.Add(*[derivative(arg, x) for arg in args])
    if expr.is_Mul:
        moving = [i for i, arg in enumerate(args) if x in symbols_in(arg)]
        return sp.Add(*[sp.Mul(*args[:i], derivative(args[i], x), *args[i + 1 :]) for i in moving])
    if expr.is_Pow:
        return _of_power(expr, x)
    if isinstance(expr, sp.log):
        inside = args[0].args[0] if isinstance(args[0], sp.Abs) else args[0]
        return derivative(inside, x) / inside
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*[(derivative(value, x), condition) for value, condition in args])
    if isinstance(expr, sp.Min | sp.Max):
        return derivative(expr.rewrite(sp.Piecewise, deep=False), x)
    if isinstance(expr, sp.Integral | sp.Sum):
        return _of_integral(expr, x)
    if isinstance(expr, sp.Derivative | sp.Subs):
        return _of_derivative(expr, x)
    if isinstance(expr, sp.hyper):
        return _of_hyper(expr, x)
    moving = [i for i, arg in enumerate(args) if x in symbols_in(arg)]
    return sp.Add(*[_partial(expr, i) * derivative(args[i], x) for i in moving])


def _of_power(expr: sp.Pow, x: sp.Symbol) -> sp.Expr:
    base, exponent = expr.args
    found = sp.S.Zero
    if x in symbols_in(base):
        found = sp.Mul(exponent, build(sp.Pow, base, exponent - 1), derivative(base, x))
    if x in symbols_in(exponent):
        found += expr * build(sp.log, base) * derivative(exponent, x)
    return found


def _partial(expr: sp.Expr, i: int) -> sp.Expr:
    head, args = expr.func, expr.args
    if head is sp.Abs:
        return sp.sign(args[0], evaluate=False)
    if head in (sp.sign, sp.Heaviside, sp.floor, sp.ceiling):
        return sp.S.Zero
    if head in (sp.loggamma, sp.gamma):
        return build(sp.polygamma, sp.S.Zero, args[0]) * (expr if head is sp.gamma else 1)
    if head is sp.polygamma and i == 1:
        return build(sp.polygamma, args[0] + 1, args[1])
    if head in (sp.besseli, sp.besselk) and i == 1:
        below = abs(args[0] - 1) if args[0].is_Integer else args[0] - 1
        neighbours = build(head, below, args[1]) + build(head, args[0] + 1, args[1])
        return neighbours / (2 if head is sp.besseli else -2)
    if i == 0 and (head in _ORDERED or head is sp.polygamma):
        return _in_order(head(PLACE, *args[1:], evaluate=False), 1, args[0])
    return expr.fdiff(i + 1)


def _in_order(function: sp.Expr, count: int, order: sp.Expr) -> sp.Expr:
    return derivative_at(sp.Derivative(function, (PLACE, count)), {PLACE: order})


def order_derivative(expr: sp.Expr) -> tuple[sp.Expr, int, sp.Expr] | None:
    """For a derivative in one argument: the function of a placeholder, how many times, and the point."""
    inner = expr.expr if isinstance(expr, sp.Subs) else expr
    if not isinstance(inner, sp.Derivative) or len(inner.variable_count) != 1:
        return None
    ((variable, count),) = inner.variable_count
    point = dict(zip(expr.variables, expr.point, strict=True)) if isinstance(expr, sp.Subs) else {}
    return inner.expr.xreplace({**point, variable: PLACE}), int(count), point.get(variable, variable)


def in_order(expr: sp.Expr, count: int, order: sp.Expr) -> sp.Expr:
    """Differentiate an expression in the placeholder, then put ``order`` in its place."""
    for _ in range(count):
        expr = derivative(expr, PLACE)
    return substitute(expr, {PLACE: order})


def _of_derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if (parts := order_derivative(expr)) is None:
        return sp.Derivative(expr, x)
    function, count, order = parts
    along = derivative(order, x) * _in_order(function, count + 1, order)
    return along if x == PLACE else along + in_order(derivative(function, x), count, order)


def _of_hyper(expr: sp.hyper, x: sp.Symbol) -> sp.Expr:
    found = expr.fdiff(3) * derivative(expr.argument, x) if x in symbols_in(expr.argument) else sp.S.Zero
    indices = [*expr.ap, *expr.bq]
    for i, index in enumerate(indices):
        if x in symbols_in(index):
            held = [*indices[:i], PLACE, *indices[i + 1 :]]
            function = sp.hyper(held[: len(expr.ap)], held[len(expr.ap) :], expr.argument)
            found += _in_order(function, 1, index) * derivative(index, x)
    return found


def _of_integral(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    *inner, (variable, lo, hi) = expr.limits
    body = expr.func(expr.function, *inner) if inner else expr.function
    slope = derivative(body, x) if x != variable else sp.S.Zero
    found = expr.func(slope, (variable, lo, hi)) if slope != 0 else sp.S.Zero
    for end, side in ((hi, 1), (lo, -1)):
        if x in symbols_in(end):
            if isinstance(expr, sp.Sum):
                return sp.Derivative(expr, x)
            found += side * substitute(body, {variable: end}) * derivative(end, x)
    return found
