"""Integrals and expectations over several variables. Nothing here is checked against quadrature."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

import sympy as sp

from ..algebra.canonical import canonical
from ..algebra.cases import branches, by_case, flattened, nested
from ..algebra.domain import Domain
from ..algebra.ranges import Range
from ..algebra.rational import factor, is_finite
from ..algebra.steps import Derivation, Step
from ..algebra.terms import UNIT, terms
from ..algebra.trees import holds, symbols_in, unrelated
from ..deadline import attempt
from .identities import by_identities
from .line import along
from .remainder import is_closed, unsolved, unsolved_parts, unsolved_size

Over = Mapping[sp.Symbol, Range]
SEARCH_SECONDS = 10


def plain_integral(integrand: sp.Expr, over: Over) -> sp.Expr:
    """The integral as it stands."""
    for x, span in reversed(list(over.items())):
        integrand = unsolved(integrand, x, span)
    return integrand


def integrate(integrand: sp.Expr, over: Over, domain: Domain) -> Derivation:
    """The integral, or the sum over integer ranges. A later range may mention earlier variables."""
    parts = sp.Mul.make_args(integrand)
    sums = [part for part in parts if part.is_Add or isinstance(part, sp.log)]
    weight = sp.Mul(*[part for part in parts if part not in sums])
    steps: list[Step] = []
    return Derivation(_within_time(weight, [sp.Mul(*sums)], over, domain, steps)[0], tuple(steps))


def means(density: sp.Expr, functions: Sequence[sp.Expr], over: Over, domain: Domain) -> Derivation:
    """The expectation of each function under a density of mass 1, as a list."""
    steps: list[Step] = []
    groups = [unrelated(f) for f in functions]
    moving = [f for f in dict.fromkeys(chain(*groups)) if not symbols_in(f).isdisjoint(over)]
    found = _identities(density, moving, over, domain, 1, steps)
    if rest := [f for f in moving if f not in found]:
        split = [f.as_independent(*over, as_Add=True) for f in rest]
        values = _within_time(density, [part for _, part in split], over, domain, steps)
        found |= {f: constant + value for f, (constant, _), value in zip(rest, split, values, strict=True)}
    if rest := [f for f in moving if not is_closed(found[f])]:
        found |= attempt(SEARCH_SECONDS / 4, lambda: _identities(density, rest, over, domain, 2, steps)) or {}
    if all(span.integer for span in over.values()):
        found |= {
            f: _partly(density, f, found[f], over, domain, steps) for f in moving if not is_closed(found[f])
        }
    return Derivation([sp.Add(*[found.get(f, f) for f in group]) for group in groups], tuple(steps))


def _partly(
    density: sp.Expr, function: sp.Expr, value: sp.Expr, over: Over, domain: Domain, steps: list[Step]
) -> sp.Expr:
    """The mean again, with the terms that the scores settle taken out of the unsolved sum."""
    parts = (
        {part.expr: c for part, c in terms(function, frozenset(over), domain | over).items() if part}
        if is_finite(function)
        else {}
    )
    taken: list[Step] = []
    known = _identities(density, list(parts), over, domain, 1, taken)
    if not known:
        return value
    rest = function - sp.Add(*[parts[part] * part for part in known])
    constant = terms(rest, frozenset(over), domain | over).get(UNIT, sp.S.Zero)
    (summed,) = _within_time(density, [rest - constant], over, domain, taken)
    found = constant + summed + sp.Add(*[parts[part] * mean for part, mean in known.items()])
    if unsolved_size(found) >= unsolved_size(value):
        return value
    steps += taken
    return found


def _identities(
    density: sp.Expr, functions: list[sp.Expr], over: Over, domain: Domain, order: int, steps: list[Step]
) -> dict:
    values = by_identities(density, functions, over, domain, order) if functions else []
    found = {f: value for f, value in zip(functions, values, strict=True) if value is not None}
    source = "the scores" if order == 1 else "the density's first two derivatives over the density"
    text = f"This is a constant plus a combination of {source}, which have mean 0."
    steps += [Step(text, (), sp.Function("E")(f), value) for f, value in found.items()]
    return found


def _within_time(
    weight: sp.Expr, functions: list[sp.Expr], over: Over, domain: Domain, steps: list[Step]
) -> list[sp.Expr]:
    taken: list[Step] = []

    def search() -> list[sp.Expr]:
        together = _iterated(weight, functions, dict(over), domain, taken)
        return together or [_termwise(weight, f, dict(over), domain, taken) for f in functions]

    found = attempt(SEARCH_SECONDS, search)
    steps += (
        taken if found else [Step("No closed form was found in time; the integral is left as it stands.")]
    )
    return found or [plain_integral(weight * f, over) for f in functions]


def _termwise(weight: sp.Expr, function: sp.Expr, over: dict, domain: Domain, steps: list[Step]) -> sp.Expr:
    """Keep in the multiple integral only the terms that no order of the variables reduces."""
    values, left = [], []
    parts = terms(function, frozenset(over), domain | over) if is_finite(function) else {}
    for part, coefficient in parts.items():
        found = _iterated(weight, [part.expr], over, domain, steps)
        if found and is_finite(found[0]):
            values.append(coefficient * found[0])
        else:
            left.append(coefficient * part.expr)
    if not values:
        return plain_integral(weight * function, over)
    return sp.Add(*values) + (plain_integral(weight * sp.Add(*left), over) if left else 0)


def _iterated(
    weight: sp.Expr, functions: list[sp.Expr], over: dict, domain: Domain, steps: list[Step]
) -> list[sp.Expr] | None:
    """One variable at a time: its marginal becomes the weight, and conditional means the functions."""
    if len(over) == 1:
        return along(weight, functions, *next(iter(over.items())), domain, steps)
    for x in reversed([x for x in over if not any(x in span.free_symbols for span in over.values())]):
        outer, taken = {y: span for y, span in over.items() if y != x}, list[Step]()
        scope = domain | outer
        front, own = weight.as_independent(x, as_Add=False)
        found = along(own, [sp.S.One, *functions], x, over[x], scope, taken)
        mass, *totals = (by_case(canonical, value, scope) for value in found)
        if any(_entangles(value, outer) for value in (mass, *totals)) or not is_finite(mass):
            continue
        mass = factor(mass) if mass != 0 and not holds(mass, sp.Piecewise) else sp.S.One
        inner = [by_case(partial(_divided, mass), value, scope) for value in totals]
        if (values := _by_branch(front * mass, inner, outer, domain, taken)) is not None:
            steps += taken
            return values
    return None


def _divided(mass: sp.Expr, value: sp.Expr, domain: Domain) -> sp.Expr:
    return factor(canonical(value / mass, domain))


def _entangles(value: sp.Expr, outer: Over) -> bool:
    """Whether an inner integral stayed unsolved with an outer variable in it."""
    return any(not symbols_in(part).isdisjoint(outer) for part in unsolved_parts(value))


def _by_branch(
    weight: sp.Expr, functions: list[sp.Expr], over: dict, domain: Domain, steps: list[Step]
) -> list[sp.Expr] | None:
    """Conditions on the parameters alone stay outside the remaining integrals."""
    outside = [
        f
        for f in functions
        if isinstance(f, sp.Piecewise) and all(symbols_in(c).isdisjoint(over) for _, c in f.args)
    ]
    plain = [f for f in functions if f not in outside]
    values = _iterated(weight, plain, over, domain, steps) if plain else []
    if values is None:
        return None
    found = dict(zip(plain, values, strict=True))
    for f in outside:
        cases = [
            (_iterated(weight, [v], over, part, steps), c)
            for v, c, part in branches(flattened(f, domain), domain)
        ]
        if any(value is None for value, _ in cases):
            return None
        found[f] = nested([(value[0], c) for value, c in cases if value])
    return [found[f] for f in functions]
