"""Joining what algebra took apart: powers with one exponent, logs with one coefficient."""

import math
from collections import defaultdict
from collections.abc import Callable
from itertools import combinations

import sympy as sp

from .domain import Domain
from .field import expand
from .rational import factor
from .trees import build, raise_to, reads_backwards, symbols_in

MAX_POWER_IN_LOG = 6


def with_joined_powers(number: sp.Expr, factors: list[sp.Expr], write: Callable, domain: Domain) -> sp.Expr:
    """A product with one exponential, and one power for the bases that share a symbolic exponent.

    ``write`` lays out a sum of exponents.
    """
    flat = [f for part in factors for f in sp.Mul.make_args(part)]
    exponents: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
    for part in flat:
        base, exponent = (part.base, part.exp) if part.is_Pow else part.as_base_exp()
        exponents[base].append(exponent)
    every = [e for row in exponents.values() for e in row]
    if not all(e.is_Rational for e in every) or sum(e.q == 2 for e in every) > 1:
        totals = {b: row[0] if len(row) == 1 else write(sp.Add(*row)) for b, row in exponents.items()}
        flat = _by_exponent(totals, domain)
    return _rejoined(sp.Mul(number, *_absorbed(flat)))


def _by_exponent(powers: dict[sp.Expr, sp.Expr], domain: Domain) -> list[sp.Expr]:
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.One)
    found = []
    for base, power in powers.items():
        is_root = power in (sp.S.Half, -sp.S.Half) and symbols_in(base)
        if (power.is_Rational and not is_root) or base is sp.E or not domain.is_nonnegative(base):
            found.append(raise_to(base, power))
        elif (opposite := next((e for e in groups if expand(e + power) == 0), None)) is not None:
            groups[opposite] /= base
        else:
            groups[power] *= base
    for power, base in groups.items():
        upside_down = _has_divisor(base) and reads_backwards(power)
        found.append((1 / base) ** -power if upside_down else _rejoined(base) ** power)
    return found


def _rejoined(whole: sp.Expr) -> sp.Expr:
    """Write ``1 - r**2``, not ``(1 - r)*(1 + r)``."""
    pairs = [part.as_base_exp() for part in sp.Mul.make_args(whole)]
    binomials = [(base, power) for base, power in pairs if base.is_Add and len(base.args) == 2]
    for (a, power), (b, other) in combinations(binomials, 2):
        if power == other and symbols_in(a) == symbols_in(b) and len((both := expand(a * b)).args) == 2:
            return _rejoined(sp.Mul(both**power, *[c**k for c, k in pairs if c not in (a, b)]))
    return whole


def _has_divisor(base: sp.Expr) -> bool:
    return any(part.is_Pow and part.exp.is_negative for part in sp.Mul.make_args(base))


def _absorbed(factors: list[sp.Expr]) -> list[sp.Expr]:
    """``z*gamma(z)`` as ``gamma(z + 1)``, where all of ``z`` is there to take."""
    for i, part in enumerate(factors):
        call, power = part.as_base_exp()
        if isinstance(call, sp.gamma) and power in (1, -1) and symbols_in(call):
            number, rest = call.args[0].as_coeff_Mul()
            needed = [f**power for f in sp.Mul.make_args(rest)]
            if all(f in factors for f in needed):
                others = [f for k, f in enumerate(factors) if k != i and f not in needed]
                return _absorbed([*others, number**-power, build(sp.gamma, call.args[0] + 1) ** power])
    return factors


def joined(terms: list[tuple[sp.Expr, sp.Expr]], domain: Domain) -> sp.Expr:
    """The sum of coefficient times function, with the logs whose coefficients are in proportion made one.

    Polygamma values in proportion share their coefficient likewise.
    """
    groups: dict[tuple[sp.Expr, bool], list[tuple[sp.Expr, sp.Expr]]] = defaultdict(list)
    others = []
    for coefficient, mark in terms:
        if not isinstance(mark, sp.log | sp.polygamma) and mark is not sp.EulerGamma:
            others.append(coefficient * mark)
            continue
        is_log = isinstance(mark, sp.log)
        units = [c for c, kind in groups if kind == is_log and symbols_in(c) == symbols_in(coefficient)]
        ratios = ((c, coefficient / c if c.is_Rational else factor(coefficient / c)) for c in units)
        unit, ratio = next(((c, r) for c, r in ratios if r.is_Rational), (coefficient, sp.S.One))
        groups[unit, is_log].append((ratio, mark))
    return sp.Add(*others, *[_one_group(unit, members, domain) for (unit, _), members in groups.items()])


def _one_group(unit: sp.Expr, members: list[tuple[sp.Expr, sp.Expr]], domain: Domain) -> sp.Expr:
    ratios, is_log = [ratio for ratio, _ in members], isinstance(members[0][1], sp.log)
    step = sp.Rational(math.gcd(*(r.p for r in ratios)), math.lcm(*(r.q for r in ratios)))
    if len(members) == 1 or (max(map(abs, ratios)) > MAX_POWER_IN_LOG * step if is_log else unit.is_Rational):
        return sp.Add(*[sp.Mul(unit, ratio, mark) for ratio, mark in members])
    if not is_log:
        return unit * sp.Add(*[ratio * mark for ratio, mark in members])
    sign = domain.sign(unit)
    backwards = sign == -1 or (sign is None and reads_backwards(unit))
    if backwards and any(ratio < 0 for ratio in ratios):
        step = -step
    inside = with_joined_powers(sp.S.One, [mark.args[0] ** (r / step) for r, mark in members], factor, domain)
    return sp.Mul(unit, step, sp.log(inside, evaluate=not symbols_in(inside)))
