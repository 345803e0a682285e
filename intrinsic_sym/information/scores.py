"""The score as the check of a Fisher matrix sees it: straight from the declared density.

No sign is assumed, no log is split and nothing is simplified. The chain rule is written out again here, so
that a slip in ``algebra.calculus`` cannot appear on both sides of the check. Only the slopes of kinks and of
the rarer special functions are shared.
"""

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.trees import symbols_in

_ELEMENTARY = (sp.log, sp.sin, sp.cos, sp.atan, sp.sinh, sp.cosh, sp.asinh, sp.erf, sp.erfc)


def plain_product(*factors: sp.Expr) -> sp.Expr:
    return sp.Mul(*[f for f in factors if f is not sp.S.One], evaluate=False)


def plain_score(density: sp.Expr, param: sp.Symbol) -> sp.Expr:
    """The derivative of the log, factor by factor, so that it stays finite where the density underflows."""
    if param not in symbols_in(density):
        return sp.S.Zero
    moving = [arg for arg in density.args if param in symbols_in(arg)]
    if density.is_Mul:
        return sp.Add(*[plain_score(part, param) for part in moving], evaluate=False)
    if isinstance(density, sp.exp):
        return _slope(density.args[0], param)
    if isinstance(density, sp.Piecewise):
        return sp.Piecewise(*[(plain_score(value, param), c) for value, c in density.args], evaluate=False)
    if isinstance(density, sp.gamma):
        return plain_product(sp.polygamma(0, *density.args, evaluate=False), _slope(density.args[0], param))
    if density.is_Pow:
        base, power = density.args
        terms = [plain_product(power, plain_score(base, param))] if base in moving else []
        terms += (
            [plain_product(_slope(power, param), sp.log(base, evaluate=False))] if power in moving else []
        )
        return sp.Add(*terms, evaluate=False)
    return plain_product(_slope(density, param), sp.Pow(density, -1, evaluate=False))


def _slope(expr: sp.Expr, param: sp.Symbol) -> sp.Expr:
    args, moving = expr.args, [i for i, arg in enumerate(expr.args) if param in symbols_in(arg)]
    if expr == param:
        return sp.S.One
    if expr.is_Add:
        return sp.Add(*[_slope(args[i], param) for i in moving], evaluate=False)
    if expr.is_Mul:
        terms = [plain_product(*args[:i], _slope(args[i], param), *args[i + 1 :]) for i in moving]
        return sp.Add(*terms, evaluate=False)
    if expr.is_Pow and moving == [0]:
        return plain_product(args[1], sp.Pow(args[0], args[1] - 1, evaluate=False), _slope(args[0], param))
    if expr.is_Pow or isinstance(expr, sp.gamma | sp.exp):
        return plain_product(expr, plain_score(expr, param))
    if isinstance(expr, _ELEMENTARY):
        return plain_product(expr.fdiff(), _slope(args[0], param))
    return derivative(expr, param)  # kinks and orders, where SymPy's own gives nothing that evaluates
