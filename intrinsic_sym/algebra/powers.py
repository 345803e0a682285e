"""Products as powers of irreducible bases, with the signs that a domain settles."""

from collections.abc import Mapping
from functools import lru_cache, partial

import sympy as sp

from .domain import Domain
from .field import Field, expand, primes
from .fractions import Polynomial
from .trees import BINDERS, build, holds, mapped, raise_to, reads_backwards, symbols_in

Powers = Mapping[sp.Expr, sp.Expr]
ONE, MINUS = sp.S.One, sp.S.NegativeOne
KINKS = (sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max, sp.Piecewise)


def multiply(*parts: Powers) -> dict[sp.Expr, sp.Expr]:
    total: dict[sp.Expr, sp.Expr] = {}
    for part in parts:
        for base, exponent in part.items():
            if base in total:
                exponent = total[base] + exponent
                exponent = exponent if base is sp.E else expand(exponent)
            total[base] = exponent
    if MINUS in total and total[MINUS].is_Integer:
        total[MINUS] %= 2
    return {base: exponent for base, exponent in total.items() if exponent is not sp.S.Zero}


def raised(powers: Powers, exponent: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    return multiply({b: e * exponent if b is sp.E else expand(e * exponent) for b, e in powers.items()})


def product(powers: Powers) -> sp.Expr:
    return sp.Mul(*[raise_to(base, exponent) for base, exponent in powers.items()])


@lru_cache(maxsize=1 << 14)
def factorise(expr: sp.Expr, domain: Domain) -> Powers:
    """``expr`` as a product of powers. Exponentials have base E, and a base of known sign is positive.

    A base under a real exponent is taken to be positive, since the expression is real.
    """
    if expr.is_Rational and expr.p:
        return {b: sp.Integer(k) for b, k in primes(abs(expr)).items()} | ({MINUS: ONE} if expr.p < 0 else {})
    if expr.is_Mul:
        return multiply(*(factorise(arg, domain) for arg in expr.args))
    if isinstance(expr, sp.exp):
        return _of_exponential(expr.args[0], domain)
    if expr.is_Pow:
        parts = factorise(expr.base, domain)
        return raised(parts if domain.is_integer(expr.exp) else positive(parts, domain), expr.exp)
    if expr.is_Add:
        return _of_sum(expr, domain)
    if isinstance(expr, sp.Abs):
        parts = factorise(expr.args[0], domain)
        return multiply(*({_absolute(b, domain): e} for b, e in parts.items() if b is not MINUS))
    if (gammas := as_gammas(expr)) is not None:
        return factorise(gammas, domain)
    return _oriented(expr, domain)


def as_gammas(expr: sp.Expr) -> sp.Expr | None:
    """A factorial, binomial, beta or rising factorial in gamma functions."""
    gamma = partial(build, sp.gamma)
    match expr.func, expr.args:
        case sp.factorial, (n,):
            return gamma(n + 1)
        case sp.binomial, (n, k):
            return gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1))
        case sp.beta, (a, b):
            return gamma(a) * gamma(b) / gamma(a + b)
        case sp.rf, (a, k):
            return gamma(a + k) / gamma(a)
        case sp.ff, (a, k):
            return gamma(a + 1) / gamma(a - k + 1)
    return None


def _oriented(base: sp.Expr, domain: Domain) -> Powers:
    sign = domain.sign(base)
    if sign == -1 or (sign is None and base.is_Add and reads_backwards(base)):
        return {-base: ONE, MINUS: ONE}
    return {base: ONE}


def _absolute(base: sp.Expr, domain: Domain) -> sp.Expr:
    return base if domain.sign(base) == 1 else build(sp.Abs, base)


def _of_exponential(argument: sp.Expr, domain: Domain) -> Powers:
    """Terms that are linear in one logarithm become powers of its argument."""
    if not holds(argument, sp.log):
        return {sp.E: argument}
    parts: list[Powers] = []
    for term in sp.Add.make_args(expand(argument)):
        logs = [f for f in sp.Mul.make_args(term) if holds(f, sp.log)]
        if len(logs) == 1 and isinstance(logs[0], sp.log):
            parts.append(raised(positive(factorise(logs[0].args[0], domain), domain), term / logs[0]))
        else:
            parts.append({sp.E: term})
    return multiply(*parts)


def _of_sum(expr: sp.Expr, domain: Domain) -> Powers:
    field = Field([expr])
    value = field.fraction(expr)
    if not value:
        return {sp.S.Zero: ONE}
    number, factors = field.factors(value)
    parts = [factorise(number, domain)]
    for poly, power in _binomials_whole(factors):
        base = field.polynomial(poly)
        parts.append(raised(_oriented(base, domain) if base.is_Add else factorise(base, domain), sp.S(power)))
    return multiply(*parts)


def _binomials_whole(factors: list[tuple[Polynomial, int]]) -> list[tuple[Polynomial, int]]:
    """Rejoin the factors of ``1 - x**n``, which is one base to the integral tables and to readers."""
    for power in {k for _, k in factors}:
        sums = [f for f, k in factors if k == power and len(f) > 1]
        if len(sums) > 1:
            whole = sums[0]
            for other in sums[1:]:
                whole = whole * other
            if len(whole) == 2:
                factors = [(f, k) for f, k in factors if k != power or len(f) == 1] + [(whole, power)]
    return factors


def positive(powers: Powers, domain: Domain) -> Powers:
    """The powers of a product that is known to be positive, with every base made positive."""
    parts: list[Powers] = []
    odd = {}
    for base, exponent in powers.items():
        if not exponent.is_Integer or domain.sign(base) == 1 or isinstance(base, sp.gamma):
            parts.append({base: exponent})
        elif exponent % 2:
            odd[base] = exponent
        else:
            parts.append({build(sp.Abs, base): exponent})
    sign = MINUS if odd.pop(MINUS, None) else ONE
    if len(odd) == 1:
        parts += [{sign * base: exponent} for base, exponent in odd.items()]
    elif odd or sign is MINUS:
        parts.append({sign * product(odd): ONE})
    return multiply(*parts)


@lru_cache(maxsize=1 << 14)
def settle(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Remove the Abs, sign, Min, Max, Piecewise and nested powers that the domain decides."""
    if not expr.args or isinstance(expr, BINDERS):
        return expr
    if isinstance(expr, sp.Piecewise):
        return _settle_cases(expr, domain)
    expr = mapped(lambda arg: settle(arg, domain), expr)
    if isinstance(expr, sp.Abs):
        return (
            product(factorise(expr, domain))
            if not domain.sign(expr.args[0])
            else domain.sign(expr.args[0]) * expr.args[0]
        )
    if isinstance(expr, sp.sign | sp.Heaviside) and _never_changes_sign(expr.args[0], domain):
        return expr.func(domain.sign(expr.args[0]))
    if isinstance(expr, sp.Min | sp.Max):
        return _settle_extreme(expr, domain)
    if expr.is_Pow:
        return _settle_power(expr, domain)
    return expr


def _never_changes_sign(expr: sp.Expr, domain: Domain) -> bool:
    return domain.sign(expr) is not None and domain.is_nonzero(expr)


def _settle_power(power: sp.Pow, domain: Domain) -> sp.Expr:
    base, exponent = power.args
    if isinstance(base, sp.Abs) and exponent.is_Integer and exponent % 2 == 0:
        return base.args[0] ** exponent
    if exponent.is_Integer or base.is_Atom or not symbols_in(base):
        return power
    return product(factorise(power, domain))


def _settle_extreme(expr: sp.Expr, domain: Domain) -> sp.Expr:
    side = 1 if isinstance(expr, sp.Max) else -1
    kept = list(expr.args)
    for arg in expr.args:
        if any(other is not arg and domain.is_nonnegative(side * (other - arg)) for other in kept):
            kept.remove(arg)
    return expr if len(kept) == len(expr.args) else expr.func(*kept)


def _settle_cases(expr: sp.Piecewise, domain: Domain) -> sp.Expr:
    cases = []
    for value, condition in expr.args:
        condition = domain.reduce(condition)
        if condition is not sp.false:
            cases.append((settle(value, domain), condition))
        if condition is sp.true:
            break
    return piecewise(cases)


def piecewise(cases: list[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """A ``Piecewise`` with equal neighbours joined, and without SymPy's slow rewriting of conditions."""
    joined: list[tuple[sp.Expr, sp.Basic]] = []
    for value, condition in cases:
        if condition is sp.false or any(condition == earlier for _, earlier in joined):
            continue
        if joined and joined[-1][0] == value:
            condition = sp.Or(joined.pop()[1], condition)
        joined.append((value, condition))
        if condition is sp.true:
            break
    if not joined:
        return sp.nan
    return joined[0][0] if joined[0][1] is sp.true else sp.Piecewise(*joined, evaluate=False)
