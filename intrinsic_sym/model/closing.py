"""Where the two routes meet: a symbolic integral is tidied, then compared with quadrature."""

from collections.abc import Sequence

import sympy as sp

from ..algebra.conditions import with_absolute_value, with_solved_conditions
from ..algebra.domain import Domain
from ..algebra.rational import is_finite
from ..algebra.removable import patched
from ..algebra.steps import Derivation, Step
from ..algebra.tidy import is_zero, tidy
from ..algebra.trees import symbols_in
from ..deadline import attempt
from ..errors import ModelError
from ..integration.engine import Over, integrate, plain_integral
from ..integration.remainder import unsolved_parts
from ..numeric.checks import Check, check_integrals

TIDY_SECONDS, MASS_SECONDS = 10, 3


def finished(value: sp.Expr, domain: Domain) -> sp.Expr:
    """The value as it is shown to a reader."""
    neat = attempt(TIDY_SECONDS, lambda: _neat(value, domain))
    return value if neat is None else neat


def _neat(value: sp.Expr, domain: Domain) -> sp.Expr:
    for improve in (tidy, with_solved_conditions, with_absolute_value, patched):
        value = improve(value, domain)
    return value


def checked(
    weight: sp.Expr, integrands: Sequence[sp.Expr], found: Derivation, over: Over, domain: Domain
) -> Derivation:
    """The values of ``weight * integrand`` that quadrature does not refute; plain integrals for the rest."""
    claims = [
        plain_integral(weight * integrand, over) if _stalls_sympy(value) else finished(value, domain)
        for integrand, value in zip(integrands, found.result, strict=True)
    ]
    checks = check_integrals(weight, integrands, claims, over, domain)
    kept = [
        plain_integral(weight * integrand, over) if check.status == "fails" else claim
        for integrand, claim, check in zip(integrands, claims, checks, strict=True)
    ]
    return Derivation(kept, (*found.steps, *_report(claims, checks)))


def _stalls_sympy(value: sp.Expr) -> bool:
    """SymPy evaluates a term without symbols just to print it, and on an infinite sum that may never end."""
    return any(isinstance(s, sp.Sum) and s.has(sp.oo) and not symbols_in(s) for s in unsolved_parts(value))


def _report(claims: list[sp.Expr], checks: list[Check]) -> list[Step]:
    steps = []
    for claim, check in zip(claims, checks, strict=True):
        if check.status == "fails":
            point = [
                sp.Eq(s, sp.Float(v, 6), evaluate=False) for s, v in (check.counterexample or {}).items()
            ]
            text = "The form {} disagreed with quadrature at {}, so the integral is kept instead."
            steps.append(Step(text, (claim, sp.Tuple(*point))))
        elif check.status == "unchecked":
            steps.append(Step("Quadrature was nowhere accurate enough to check {}.", (claim,)))
    if passed := [check for check in checks if check.status == "agrees"]:
        points, error = min(c.points for c in passed), max(c.error for c in passed)
        where = f"{points} points" if points > 1 else "1 point"
        worst = f"the largest relative difference was {error:.0e}" if error else "they were equal"
        steps.append(Step(f"Checked against quadrature of the density at {where}: {worst}."))
    return steps


def checked_integral(integrand: sp.Expr, over: Over, domain: Domain) -> Derivation:
    """An integral or a sum, closed where possible, tidied and checked."""
    found = integrate(integrand, over, domain)
    found = checked(integrand, [sp.S.One], Derivation([found.result], found.steps), over, domain)
    return Derivation(found.result[0], found.steps)


def has_mass_one(density: sp.Expr, over: Over, domain: Domain) -> bool:
    """Whether the symbolic route finds the mass to be 1 on the whole domain."""
    return bool(attempt(MASS_SECONDS, lambda: is_zero(integrate(density, over, domain).result - 1, domain)))


def normalised(kernel: sp.Expr, over: Over, domain: Domain) -> sp.Expr:
    """The kernel divided by its mass."""
    mass = checked_integral(kernel, over, domain).result
    if not is_finite(mass) or mass == 0:
        raise ModelError(
            f"{kernel} cannot be normalised: its mass is {mass}. Narrow the ranges to where that is finite "
            "and positive."
        )
    front, rest = kernel.as_independent(*over, as_Add=False)
    return tidy(front / mass, domain) * rest
