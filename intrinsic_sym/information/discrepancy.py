"""The intrinsic discrepancy: the smaller of the two directed divergences."""

from functools import lru_cache
from typing import Any

import sympy as sp

from ..algebra.cases import Case, branches, flattened, nested
from ..algebra.conditions import with_solved_conditions
from ..algebra.domain import Domain
from ..algebra.parser import read
from ..algebra.powers import piecewise
from ..algebra.removable import root_of
from ..algebra.steps import Derivation, Step
from ..algebra.tidy import is_zero
from ..algebra.trees import holds, substitute
from ..deadline import bounded
from ..errors import ModelError
from ..model.declaration import Model, require_model
from .divergence import aligned, derive_kl
from .switching import forward_is_smaller

_BOTH = sp.Function("both")


@bounded
def intrinsic_discrepancy(p: Model, q: Model, n: Any = 1) -> sp.Expr:
    """``n * min(KL(p, q), KL(q, p))``, the discrepancy of a sample of size ``n``.

    It is a ``Piecewise`` with the conditions solved, and a ``Min`` only where they have no closed form.

    >>> from intrinsic_sym import Model
    >>> uniform = Model("1/a", {"x": (0, "a")}, {"a": (0, "oo")})
    >>> intrinsic_discrepancy(uniform, uniform(a="b"), n="n")
    Piecewise((n*log(b/a), a <= b), (n*log(a/b), True))
    """
    size = read(n, [*require_model(q).domain, *require_model(p).domain], open=True)
    if size.is_number and not (size.is_positive and size.is_finite):
        raise ModelError(f"The sample size n must be positive, not {size}.")
    found = derive_discrepancy(p, q).result
    pairs = found.args if isinstance(found, sp.Piecewise) else [(found, sp.true)]
    return piecewise([(value if value == sp.oo else size * value, condition) for value, condition in pairs])


def derive_discrepancy(p: Model, q: Model) -> Derivation:
    # The family that a model was bound from helps with the branches, but is no part of its equality.
    return _derive(p, q, p.origin.values, q.origin.values)


@lru_cache(maxsize=256)
def _derive(p: Model, q: Model, *_: object) -> Derivation:
    q, domain = aligned(p, q)
    forward = derive_kl(p, q).result
    both = _BOTH(forward, _reverse(p, q, forward))
    found = list(branches(flattened(both, domain), domain))
    steps: list[Step] = []
    cases: list[Case] = []
    for i, (pair, condition, part) in enumerate(found):
        forward, reverse = pair.args
        if sp.oo in (forward, reverse):
            cases.append((reverse if forward == sp.oo else forward, condition))
            steps.append(Step("Where one direction is infinite, the discrepancy is the other."))
        elif not _covered(pair, condition, [later for later, _, _ in found[i + 1 :]], domain):
            smaller = forward_is_smaller(p, q, forward, reverse, part)
            steps += smaller.steps
            cases.append((_chosen(forward, reverse, smaller.result), condition))
    result = with_solved_conditions(nested(cases), domain)
    # SymPy's Min raises at the 0/0 of a case that does not apply.
    if holds(result, sp.Min) and holds(both, sp.Eq):
        result = sp.Min(*both.args, evaluate=False)
    return Derivation(result, tuple(dict.fromkeys(steps)))


def _chosen(forward: sp.Expr, reverse: sp.Expr, condition: sp.Basic | None) -> sp.Expr:
    if condition is None:
        return sp.Min(forward, reverse, evaluate=False)
    return piecewise([(forward, condition), (reverse, sp.true)])


def _covered(pair: sp.Expr, condition: sp.Basic, later: list[sp.Expr], domain: Domain) -> bool:
    """Whether this is the seam between two nested supports, where the next case gives the same value."""
    if not later or later[0].args != (pair.args[0], sp.oo):
        return False
    gap = pair.args[0] - pair.args[1]
    for part in sp.And.make_args(condition):
        if not isinstance(part, sp.Eq) or (root := root_of(part.lhs - part.rhs, domain)) is None:
            return False
        gap = substitute(gap, dict([root]))
    return is_zero(gap, domain)


def _reverse(p: Model, q: Model, forward: sp.Expr) -> sp.Expr:
    """KL(q, p): where the two models differ only in names, the forward one with those exchanged."""
    swap = dict(zip(p.params, q.params, strict=False)) | dict(zip(q.params, p.params, strict=False))
    if Model.from_parts(p.parts.replaced(swap)) == q and Model.from_parts(q.parts.replaced(swap)) == p:
        return substitute(forward, swap)
    return derive_kl(q, p).result
