"""Laurent coefficients of expressions built from rational functions and gamma functions."""

import math

import sympy as sp

from .calculus import derivative
from .domain import Domain
from .field import Field, expand
from .powers import settle
from .rational import factor, is_finite
from .trees import build, mapped, substitute, symbols_in

MAX_ORDER = 8


def shifted(call: sp.Expr, steps: int) -> sp.Expr:
    """A gamma, log-gamma or polygamma value in terms of the one ``steps`` further along."""
    z = call.args[-1]
    target = build(call.func, *call.args[:-1], z + steps)
    between, side = [z + k for k in range(min(steps, 0), max(steps, 0))], 1 if steps > 0 else -1
    if isinstance(call, sp.gamma):
        return target / sp.Mul(*between) ** side
    if isinstance(call, sp.loggamma):
        return target - side * sp.Add(*[build(sp.log, w) for w in between])
    n = int(call.args[0])
    return target - side * (-1) ** n * math.factorial(n) * sp.Add(*[w ** (-n - 1) for w in between])


def _off_poles(expr: sp.Expr, t: sp.Symbol) -> sp.Expr:
    if t not in symbols_in(expr) or not expr.args:
        return expr
    expr = mapped(lambda arg: _off_poles(arg, t), expr)
    if isinstance(expr, sp.polylog) and substitute(expr.args[1], {t: sp.S.Zero}) == 0:
        order, z = expr.args  # its derivative is itself 0/0 there
        return sp.Add(*[z**k / sp.S(k) ** order for k in range(1, MAX_ORDER + 1)])
    if isinstance(expr, sp.gamma | sp.polygamma):
        at = expand(substitute(expr.args[-1], {t: sp.S.Zero}))
        if at.is_Integer and at <= 0:
            return shifted(expr, 1 - int(at))
    return expr


def laurent_coefficient(
    expr: sp.Expr, t: sp.Symbol, power: int, domain: Domain
) -> tuple[sp.Expr, bool] | None:
    """The coefficient of ``t**power`` about ``t = 0``, and whether there is a pole there."""
    expr = _off_poles(expr, t)
    field = Field([expr])
    value = field.fraction(expr)
    top, bottom = (_Taylor(field.polynomial(p), t, domain) for p in (value.num, value.den))
    try:
        order = next(k for k in range(MAX_ORDER) if bottom[k] != 0)
        quotient: list[sp.Expr] = []
        for k in range(order + power + 1):
            known = sp.Add(*[q * bottom[order + k - j] for j, q in enumerate(quotient) if q != 0])
            quotient.append(factor((top[k] - known) / bottom[order]))
    except (StopIteration, ZeroDivisionError):
        return None
    return quotient[-1], any(q != 0 for q in quotient[:order])


class _Taylor:
    """Taylor coefficients, found as they are asked for."""

    def __init__(self, expr: sp.Expr, t: sp.Symbol, domain: Domain) -> None:
        self.expr, self.t, self.domain = expr, t, domain
        self.known: list[sp.Expr] = []

    def __getitem__(self, k: int) -> sp.Expr:
        while len(self.known) <= k:
            if self.known:
                self.expr = derivative(self.expr, self.t) / len(self.known)
            value = _expanded_inside(substitute(self.expr, {self.t: sp.S.Zero}))
            if not is_finite(value):
                raise ZeroDivisionError("not analytic at 0")
            self.known.append(expand(settle(value, self.domain)))
        return self.known[k]


def _expanded_inside(expr: sp.Expr) -> sp.Expr:
    """Let functions see that their arguments have become numbers."""
    if expr.is_Function and not isinstance(expr, sp.hyper | sp.Piecewise):
        return mapped(lambda arg: expand(_expanded_inside(arg)), expr)
    return mapped(_expanded_inside, expr) if expr.is_Add or expr.is_Mul or expr.is_Pow else expr
