"""The posterior, the expected loss and the estimate as formulas."""

from collections.abc import Sequence
from functools import cached_property
from itertools import permutations

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.powers import factorise, piecewise, product, settle
from ..algebra.ranges import Range
from ..algebra.rational import expand, factor
from ..algebra.solving import invert
from ..algebra.tidy import is_zero, tidy
from ..algebra.trees import fresh_symbol, holds, substitute, symbols_in
from ..deadline import attempt
from ..errors import ImproperPosteriorError, InfiniteLossError, IntrinsicError
from ..information.discrepancy import intrinsic_discrepancy
from ..model.closing import checked_integral
from ..model.declaration import Model
from ..numeric.points import sampled_sign
from .likelihood import Likelihood
from .loss import Null, branches_of
from .nulls import Hypothesis
from .quadrature.bounds import arrange, constant_part
from .summaries import Exact

_PATIENCE = 8.0  # seconds: a loss that takes longer to derive will not solve


class Formulas:
    """One prior with data that are exact numbers or symbols. ``rest`` is the summed non-sufficient part."""

    def __init__(self, likelihood: Likelihood, exact: Exact, rest: sp.Expr, prior: sp.Expr):
        self.model, self.prior, self.exact = likelihood.model, prior, exact
        values = dict(zip(likelihood.constants, exact.values, strict=True))
        self.domain = exact.domain
        for condition in likelihood.conditions:
            self.domain = self.domain.assuming(substitute(condition, values))
        constraints = [substitute(gap, values) for gap in likelihood.constraints]
        self.support, self.leftover, _ = arrange(
            self.domain | self.model.params, constraints, list(self.model.params)
        )
        self.log_likelihood = substitute(likelihood.collapsed, values) + rest

    @cached_property
    def kernel(self) -> sp.Expr:
        """Prior times likelihood, without the factors that hold no parameter."""
        inner = self.domain | self.support
        powers = factorise(self.prior * sp.exp(self.log_likelihood), inner)
        found = sp.Mul(
            *(f for f in sp.Mul.make_args(product(powers)) if not symbols_in(f).isdisjoint(self.support))
        )
        inside = sp.And(*(gap >= 0 for gap in self.leftover))
        return piecewise([(found, inside), (sp.S.Zero, sp.true)])

    @cached_property
    def _mass(self) -> tuple[sp.Expr, sp.Basic]:
        """The kernel's integral, and the condition for it to be finite."""
        mass = checked_integral(self.kernel, self.support, self.domain).result
        if mass == sp.oo:
            raise ImproperPosteriorError(
                f"The posterior under the prior {self.prior} is improper: the integral of {self.kernel} over "
                f"{self.support} is infinite. Use a prior with lighter tails, or more data."
            )
        if isinstance(mass, sp.Piecewise) and len(mass.args) == 2 and mass.args[1].expr == sp.oo:
            return mass.args[0].expr, mass.args[0].cond
        return mass, sp.true

    def _if_proper(self, expr: sp.Expr) -> sp.Expr:
        condition = self._mass[1]
        return expr if condition is sp.true else sp.Piecewise((expr, condition))

    @cached_property
    def _density(self) -> sp.Expr:
        return tidy(1 / self._mass[0], self.domain.given(self._mass[1])) * self.kernel

    def density(self) -> sp.Expr:
        return self._if_proper(self._density)

    def expectation(self, expr: sp.Expr) -> sp.Expr:
        return self._if_proper(self._average(expr, {}))

    def _average(self, expr: sp.Expr, more: dict[sp.Symbol, Range]) -> sp.Expr:
        return checked_integral(
            expr * self._density, self.support, self.domain.given(self._mass[1]) | more
        ).result

    def expected_loss(self, hypothesis: Hypothesis) -> sp.Expr:
        return self._if_proper(self._loss(hypothesis))

    def _loss(self, hypothesis: Hypothesis) -> sp.Expr:
        return self._average(
            discrepancy(self.model, hypothesis, self.exact), _new_ranges(self.model, hypothesis, self.domain)
        )

    def _only_parameter(self, places: tuple[int, ...], wanted: str) -> tuple[sp.Symbol, Range]:
        """A symbol for a value of the one named parameter, and its range."""
        symbol, span = list(self.model.params.items())[places[0]]
        if len(places) > 1 or span.integer:
            raise _no_closed_form(wanted)
        return fresh_symbol(f"{symbol}_e", {*self.domain, *self.model.full_domain}), constant_part(span)

    def quantile(self, p: sp.Expr) -> sp.Expr:
        end, _ = self._only_parameter(tuple(range(len(self.support))), "quantile")
        ((symbol, span),) = self.support.items()
        domain = self.domain.given(self._mass[1]) | {
            s: Range(sp.S.Zero, sp.S.One) for s in [p] if s.is_Symbol
        }
        below = checked_integral(self._density, {symbol: Range(span.lo, end)}, domain | {end: span}).result
        if (
            root := None if holds(below, sp.Integral) else _zero(below - p, end, domain | {end: span})
        ) is None:
            raise _no_closed_form("quantile")
        return self._if_proper(tidy(root, domain))

    def estimate(self, places: tuple[int, ...]) -> tuple[list[sp.Expr], sp.Expr]:
        """The one action at which the loss's slope turns from falling to rising, and the loss there."""
        action, span = self._only_parameter(places, "estimate")
        loss = attempt(_PATIENCE, lambda: self._loss(Hypothesis(Null(places), (action,), "")))
        if loss is None:
            raise _no_closed_form("estimate")
        if loss == sp.oo:
            raise infinite_loss(self.model)
        domain = self.domain.given(self._mass[1])
        slope = derivative(loss, action)
        for piece in [case.expr for case in slope.args] if isinstance(slope, sp.Piecewise) else [slope]:
            root = (
                None if holds(piece, sp.Integral, sp.Sum) else _zero(piece, action, domain | {action: span})
            )
            # A zero of one piece counts only if the whole slope has the sign of the distance from it.
            if root is not None and sampled_sign(slope * (action - root), domain | {action: span}) == 1:
                return [self._if_proper(tidy(root, domain))], self._if_proper(
                    tidy(substitute(loss, {action: root}), domain)
                )
        raise _no_closed_form("estimate")


def _no_closed_form(wanted: str) -> IntrinsicError:
    return IntrinsicError(f"No closed form was found for this {wanted}. Give the data as numbers.")


def _new_ranges(model: Model, hypothesis: Hypothesis, known: Domain) -> dict[sp.Symbol, Range]:
    """A new symbol that stands for a parameter's value takes that parameter's range."""
    spans = list(model.params.values())
    pairs = zip(hypothesis.exact, hypothesis.null.places, strict=True)
    return {
        value: constant_part(spans[place]) for value, place in pairs if value.is_Symbol and value not in known
    }


def _zero(slope: sp.Expr, action: sp.Symbol, domain: Domain) -> sp.Expr | None:
    changing = domain.open_factor(slope)
    root = invert(changing, action, sp.S.Zero, domain)
    if root is None and len(terms := sp.Add.make_args(expand(changing))) == 2:
        root = invert(product(factorise(-terms[0] / terms[1], domain)), action, sp.S.One, domain)
    return None if root is None or root.has(sp.I, sp.nan, sp.zoo) else root


def infinite_loss(model: Model, where: str = "every action") -> InfiniteLossError:
    if model.moving:
        ranges = ", ".join(f"{x} in {span}" for x, span in model.support.items())
        return InfiniteLossError(
            f"The expected discrepancy is infinite for {where}. "
            f"With {ranges}, two members of the family can have "
            "supports of which neither contains the other, so both divergences are infinite. "
            "Use the posterior's quantiles or its mean instead."
        )
    return InfiniteLossError(
        f"The expected discrepancy is infinite for {where}: it grows faster than the posterior's tails fall. "
        "Give more data, or a prior with lighter tails."
    )


def discrepancy(model: Model, hypothesis: Hypothesis, data: Exact) -> sp.Expr:
    """The discrepancy of the whole sample between the model and the nearest member of the null."""
    null, values, size = hypothesis.null, hypothesis.exact, data.values[0]
    if len(null.fixed) == len(model.params):
        twin = model.renamed("_0")
        found = substitute(intrinsic_discrepancy(model, twin), dict(zip(twin.params, values, strict=True)))
        # At the end of a range the general formula may hold 0*log(0), so the limiting model is asked instead.
        if found.has(sp.nan, sp.zoo):
            found = intrinsic_discrepancy(model, model(dict(zip(model.params, values, strict=True))))
        return _scaled(found, size)
    shape = branches_of(model, null)
    if unsolved := [shape.own[symbol] for branch in shape.branches for symbol, _ in branch.free]:
        raise IntrinsicError(
            f"The discrepancy has no closed minimum over {unsolved[0]} that could be found. "
            "With numbers for the data and the action, it is minimised numerically."
        )
    kept = list(shape.branches)
    for low, high in permutations(shape.branches, 2):
        if (
            low in kept
            and high in kept
            and not low.limits
            and _dominates(high.value - low.value, shape.action, shape.own, shape.domain)
        ):
            kept.remove(high)
    cases = [
        piecewise(
            [(size * tidy(b.value, shape.domain), sp.And(*(g >= 0 for g in b.limits))), (sp.oo, sp.true)]
        )
        for b in kept
    ]
    least = cases[0] if len(cases) == 1 else sp.Min(*cases, evaluate=False)
    return substitute(least, dict(zip(shape.action, values, strict=True)))


def _scaled(expr: sp.Expr, size: sp.Expr) -> sp.Expr:
    if isinstance(expr, sp.Piecewise):
        return piecewise([(_scaled(value, size), condition) for value, condition in expr.args])
    return expr if expr == sp.oo else size * expr


def _dominates(
    excess: sp.Expr, action: Sequence[sp.Symbol], own: dict[sp.Symbol, sp.Symbol], domain: Domain
) -> bool:
    """Whether an excess is provably never negative: it vanishes at the true value, and grows away from it."""
    if len(action) != 1 or action[0] not in own:
        return domain.is_nonnegative(excess)
    a, truth = action[0], own[action[0]]
    growing = domain.is_nonnegative(factor(derivative(excess, a) / (a - truth)))
    return growing and is_zero(settle(substitute(excess, {a: truth}), domain), domain)
