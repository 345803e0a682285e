"""The Fisher information."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.cases import switches
from ..algebra.powers import settle
from ..algebra.solving import invert
from ..algebra.steps import Derivation, Step
from ..algebra.tidy import is_zero
from ..algebra.trees import holds, nodes, size, substitute, symbols_in
from ..deadline import bounded
from ..errors import ModelError, NonRegularModelError
from ..integration.engine import means
from ..integration.remainder import is_closed, unsolved_size
from ..model.closing import checked
from ..model.declaration import Model, require_model
from ..numeric.points import sampled_sign
from .scores import plain_product, plain_score


@bounded
def fisher_information(model: Model) -> sp.Matrix:
    """The covariance matrix of the score of one observation, in the order of ``params``.

    >>> from intrinsic_sym import Model, integers
    >>> fisher_information(Model("p^x * (1 - p)^(1 - x)", {"x": integers(0, 1)}, {"p": (0, 1)}))
    Matrix([[1/(p*(1 - p))]])
    """
    return sp.Matrix(derive_fisher(require_model(model)).result)


def derive_fisher(model: Model) -> Derivation:
    if not model.params:
        raise ModelError("The model has no parameters, so no Fisher information. Declare some in params.")
    if cause := irregularity(model):
        raise NonRegularModelError(
            f"The Fisher information, and so Jeffreys' rule, does not apply: {cause}. "
            "Use reference_prior(model)."
        )
    return derive_score_covariance(model, tuple(model.params))


def irregularity(model: Model) -> str | None:
    """What makes the model non-regular, in words."""
    for x, span in model.support.items():
        if moving := [p.name for p in model.moving if p in span.free_symbols]:
            return f"the support {span} of {x} depends on {' and '.join(moving)}"
    for param, span in model.params.items():
        if span.integer:
            return f"{param} is an integer"
    for gap in _moving_kinks(model, tuple(model.params)):
        if (jumps := _jumps(model, gap)) is not False:
            names = " and ".join(p.name for p in model.params if p in symbols_in(gap))
            return f"the density {'jumps' if jumps else 'may jump'} where {gap} = 0, which moves with {names}"
    for node in nodes(model.density):
        if isinstance(node, sp.floor | sp.ceiling) and not symbols_in(node).isdisjoint(model.params):
            return f"the density jumps at the steps of {node}"
    return None


def _moving_kinks(model: Model, params: Sequence[sp.Symbol]) -> list[sp.Expr]:
    gaps = dict.fromkeys(gap for gap, _ in switches(model.density))
    return [
        g
        for g in gaps
        if not symbols_in(g).isdisjoint(params) and not symbols_in(g).isdisjoint(model.support)
    ]


def _jumps(model: Model, gap: sp.Expr) -> bool | None:
    """Whether the density differs on the two sides of ``gap = 0``; None if that cannot be solved."""
    scope = model.full_domain
    roots = ((s, invert(gap, s, sp.S.Zero, scope)) for s in reversed(list(scope)) if s in symbols_in(gap))
    symbol, root = next((pair for pair in roots if pair[1] is not None), (None, None))
    if root is None:
        return None if holds(model.density, sp.Piecewise, sp.sign, sp.Heaviside) else False
    above, below = (settle(model.density, scope.assuming(side * gap)) for side in (1, -1))
    step = substitute(above - below, {symbol: root})
    return not step.has(sp.nan, sp.zoo) and not is_zero(step, scope) and sampled_sign(step, scope) != 0


def score_covariance(model: Model, params: Sequence[sp.Symbol]) -> sp.Matrix:
    """The mean of the scores' products for the chosen parameters, whether or not the model is regular."""
    return sp.Matrix(derive_score_covariance(model, tuple(params)).result)


@lru_cache(maxsize=256)
def derive_score_covariance(model: Model, params: tuple[sp.Symbol, ...]) -> Derivation:
    pairs = list(combinations_with_replacement(params, 2))
    plain = {p: plain_score(model.density, p) for p in params}
    definitions = [plain_product(plain[a], plain[b]) for a, b in pairs]
    found = checked(model.density, definitions, _entries(model, params, pairs), model.support, model.domain)
    entries = dict(zip(pairs, found.result, strict=True))
    matrix = sp.ImmutableMatrix([[entries.get((a, b), entries.get((b, a))) for b in params] for a in params])
    return Derivation(matrix, found.steps)


def _entries(model: Model, params: Sequence[sp.Symbol], pairs: list[tuple]) -> Derivation:
    """Minus the Hessian has fewer terms, but its mean is the information only for a smooth density."""
    scores = {p: derivative(model.log_density, p) for p in params}

    def average(route: str, functions: list[sp.Expr]) -> Derivation:
        found = means(model.density, functions, model.support, model.domain)
        return Derivation(found.result, (Step(f"Average {route}."), *found.steps))

    if _moving_kinks(model, params) or set(model.moving) & set(params):
        return average("the products of the scores", [scores[a] * scores[b] for a, b in pairs])
    found = average("minus the Hessian of the log density", [-derivative(scores[a], b) for a, b in pairs])
    longer = [  # where little cancelled, the scores' product makes the shorter integral
        pair
        for pair, value in zip(pairs, found.result, strict=True)
        if not is_closed(value)
        and unsolved_size(value) > size(model.density) + sum(size(scores[p]) for p in {*pair})
    ]
    if not longer:
        return found
    other = average("the products of the scores instead", [scores[a] * scores[b] for a, b in longer])
    second = dict(zip(longer, other.result, strict=True))
    entries = [
        min(v, second.get(pair, v), key=unsolved_size) for pair, v in zip(pairs, found.result, strict=True)
    ]
    return Derivation(entries, (*found.steps, *other.steps))
