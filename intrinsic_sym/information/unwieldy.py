"""Deriving in symbols where a model is bound to long numbers, which exact algebra would multiply out."""

from collections.abc import Callable

import sympy as sp

from ..algebra.domain import Domain
from ..algebra.powers import settle
from ..algebra.steps import Derivation, Step
from ..algebra.trees import fresh_symbol, substitute
from ..integration.remainder import is_closed
from ..model.declaration import Model

_SHORT = 9  # the largest numerator or denominator that is left in place
Held = dict[tuple[sp.Symbol, sp.Rational], sp.Symbol]


def by_symbols(derive: Callable[..., Derivation], *models: Model) -> Derivation | None:
    """The closed form for symbols, with the numbers put in last; None if there is no call for that."""
    held: Held = {}
    taken = {symbol for model in models for symbol in model.full_domain}
    general = [_generalised(model, held, taken) for model in models]
    if general == list(models) or not is_closed((found := derive(*general)).result):
        return None
    numbers = {symbol: number for (_, number), symbol in held.items()}
    step = Step("Put in {}.", (sp.Tuple(*[sp.Eq(s, v, evaluate=False) for s, v in numbers.items()]),))
    domain = Domain({s: span for model in models for s, span in model.domain.items()})
    return Derivation(settle(substitute(found.result, numbers), domain), (*found.steps, step))


def _generalised(model: Model, held: Held, taken: set[sp.Symbol]) -> Model:
    family, bound = model.origin
    ranges, values, known = family.domain, dict(bound), dict(model.known)
    long = [s for s, value in bound if value.is_Rational and max(abs(value.p), value.q) > _SHORT]
    if not long or any(span.free_symbols for span in ranges.values()):
        return model
    if substitute(family.density, values) != model.density:  # a limit on the boundary, or renamed data
        return model
    for symbol in long:
        values[symbol] = held.setdefault((symbol, values[symbol]), fresh_symbol(symbol.name, taken))
        taken.add(values[symbol])
        known[values[symbol]] = ranges[symbol]
    support = {x: span.xreplace(values) for x, span in family.support.items()}
    density = substitute(family.density, values)
    return Model.from_parts(model.parts._replace(density=density, support=support, known=known))
