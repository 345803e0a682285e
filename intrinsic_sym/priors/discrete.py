"""Reference priors for an integer parameter, by the three methods of Berger, Bernardo and Sun."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.cases import is_always_finite
from ..algebra.domain import Domain, linear_in
from ..algebra.powers import piecewise, raised, settle
from ..algebra.ranges import Range
from ..algebra.rational import inverse, is_finite
from ..algebra.steps import Derivation, Step, listed
from ..algebra.tidy import is_zero, tidy
from ..algebra.trees import fresh_symbol, substitute
from ..errors import ModelError
from ..information.moments import expectation
from ..model.binding import Parts
from ..model.closing import checked_integral
from ..model.declaration import Model
from ..numeric.checks import density_defect
from .kernels import density_step, involving, kernel_of, written
from .regions import reordered

Rule = Callable[[Model], Derivation]  # the reference prior of a model with real parameters


class NoEmbedding(ModelError):
    """Between the integers the formula is not a density."""


def integer_params(model: Model) -> list[sp.Symbol]:
    return [symbol for symbol, span in model.params.items() if span.integer]


def embedded(model: Model) -> Model:
    """The same formula with its integer parameters real, if that is still a model."""
    names = listed(integer_params(model))
    params = {symbol: replace(span, integer=False) for symbol, span in model.params.items()}
    extended = Model.from_parts(model.parts._replace(params=params))
    for x, span in model.support.items():
        if span.integer and span.free_symbols & set(integer_params(model)):
            reason = f"The support of {x}, {span}, has no meaning between the integers."
            break
    else:
        reason = density_defect(extended.density, extended.support, extended.domain) or ""
    if reason:
        raise NoEmbedding(f"{names} cannot be treated as real. {reason}")
    return extended


def by_embedding(model: Model, rule: Rule) -> Derivation:
    found = rule(embedded(model))
    text = "Method: embedding. Between the integers the formula is still a density, so {} is taken as real."
    return Derivation(found.result, (Step(text, tuple(integer_params(model)[:1])), *found.steps))


def by_estimator(model: Model, statistics: Sequence[sp.Expr], rule: Rule) -> Derivation:
    """One over the asymptotic standard deviation of the estimator that matches the statistics' means."""
    if len(integer_params(model)) > 1:
        raise ModelError(
            f"The estimator method takes one integer parameter, not {listed(integer_params(model))}."
        )
    (theta,) = integer_params(model)
    conditional = _proper_conditional(model, theta, rule) if len(model.params) > 1 else Derivation(sp.S.One)
    moment = partial(_moment, model, theta, conditional.result)
    means = sp.Matrix([moment(statistic) for statistic in statistics])
    second = sp.Matrix([[moment(a * b) for a in statistics] for b in statistics])
    covariance = (second - means * means.T).applyfunc(lambda entry: tidy(entry, model.domain))
    precision = _precision(means.applyfunc(lambda mean: derivative(mean, theta)), covariance, model.domain)
    if precision is None:
        raise ModelError(
            f"The mean of {listed(statistics)} does not estimate {theta}. Pass estimator=, a function of one "
            "observation whose mean varies with it, or a hierarchy=."
        )
    prior = tidy(conditional.result, model.domain) * written(
        raised(kernel_of(precision, model.domain), sp.S.Half), model.domain
    )
    steps = (
        Step(
            "Method: a consistent estimator of {}, from the sample mean of {}.",
            (theta, sp.Tuple(*statistics)),
        ),
        *conditional.steps,
        Step(
            "The mean is {} and the variance is {}.",
            tuple(m[0] if len(m) == 1 else m for m in (means, covariance)),
        ),
        Step(
            "So the estimator is asymptotically normal, with variance {} per observation.", (1 / precision,)
        ),
    )
    return Derivation(prior, steps)


def _moment(model: Model, theta: sp.Symbol, conditional: sp.Expr, expr: sp.Expr) -> sp.Expr:
    """A mean given the integer parameter, with the others averaged out under their conditional prior."""
    value = expectation(model, expr)
    if others := _others(model, theta):
        value = checked_integral(value * conditional, others, _given(model, theta).domain).result
    if not is_always_finite(value) or value.has(sp.Sum):
        raise ModelError(f"The mean of {expr} is infinite or has no closed form. Pass another estimator=.")
    return value


def _others(model: Model, theta: sp.Symbol) -> dict[sp.Symbol, Range]:
    return {symbol: span for symbol, span in model.params.items() if symbol != theta}


def _precision(slopes: sp.Matrix, covariance: sp.Matrix, domain: Domain) -> sp.Expr | None:
    try:
        found = tidy((slopes.T * inverse(covariance) * slopes)[0], domain)
    except ZeroDivisionError:
        return None
    return None if is_zero(found, domain) else found


def _given(model: Model, theta: sp.Symbol) -> Parts:
    """The known constants with the integer parameter among them."""
    return Parts(model.density, dict(model.support), {}, {**model.known, theta: model.params[theta]})


def _proper_conditional(model: Model, theta: sp.Symbol, rule: Rule) -> Derivation:
    others, given = _others(model, theta), _given(model, theta)
    prior = rule(Model.from_parts(given._replace(params=others))).result
    mass = checked_integral(prior, others, given.domain).result
    if not is_always_finite(mass):
        raise ModelError(
            f"Given {theta}, the reference prior of {listed(others)} is improper, so it cannot be averaged "
            "out for the estimator method. Declare it as known, or pass a hierarchy=."
        )
    text = "The other parameters are averaged out under their reference prior given {}:"
    return Derivation(prior / mass, (density_step(text, others, prior / mass, theta),))


def by_hierarchy(model: Model, hierarchy: Model, rule: Rule) -> Derivation:
    """Sum the parameter out, take the reference prior of what is left, and integrate back."""
    upper = _matched(model, hierarchy)
    marginal = _summed_out(model, upper)
    hyperprior = rule(marginal).result
    rest = Domain({s: span for s, span in (marginal.domain | model.params).items() if s not in upper.params})
    prior = checked_integral(upper.density * hyperprior, upper.params, rest).result
    if not is_always_finite(prior):
        raise ModelError(
            f"Under its reference prior {hyperprior}, the hierarchy gives infinite weight to some values "
            f"of {listed(upper.support)}. Choose another hierarchy, or another method."
        )
    steps = (
        Step("Method: a hierarchy, in which {} has the density {}.", (*upper.support, upper.density)),
        Step("Summed over {}, the density of the data is {}.", (*upper.support, marginal.density)),
        density_step("The reference prior of that model:", marginal.params, hyperprior),
        Step("Integrating the hierarchy against it gives {}.", (prior,)),
    )
    return Derivation(prior, steps)


def _matched(model: Model, hierarchy: Model) -> Parts:
    """The hierarchy in the model's symbols, with its own parameters under names that the model lacks."""
    by_name = {symbol.name: symbol for symbol in model.full_domain}
    taken = {*model.full_domain, *hierarchy.full_domain}
    names = {s: by_name.get(s.name, s) for s in (*hierarchy.support, *hierarchy.known)}
    names |= {s: fresh_symbol(s.name, taken) for s in hierarchy.params if s.name in by_name}
    upper = hierarchy.parts.replaced(names)
    if list(upper.support) != integer_params(model) or len(upper.support) > 1 or not upper.params:
        raise ModelError(
            f"A hierarchy is a Model of one variable, the integer {listed(integer_params(model))}, "
            "with a real parameter of its own."
        )
    if unknown := set(upper.known) - set(model.known):
        raise ModelError(
            f"The hierarchy's constant {min(unknown, key=str)} is not known to the model. Bind it first."
        )
    ((theta, span),) = upper.support.items()
    if span != model.params[theta]:
        raise ModelError(
            f"The hierarchy gives {theta} the range {span}, but the model {model.params[theta]}. "
            "Make them agree."
        )
    return upper


def _summed_out(model: Model, upper: Parts) -> Model:
    (theta,) = upper.support
    params = {**upper.params, **_others(model, theta)}
    joint = reordered(
        Domain({**model.known, **upper.support, **params, **model.support}), [*model.support, theta]
    )
    outer = Domain({symbol: span for symbol, span in joint.items() if symbol != theta})
    span = _where_positive(model.density, theta, joint, outer)
    density = checked_integral(model.density * upper.density, {theta: span}, outer).result
    return Model.from_parts(Parts(density, {x: joint[x] for x in model.support}, params, dict(model.known)))


def _where_positive(density: sp.Expr, theta: sp.Symbol, joint: Domain, outer: Domain) -> Range:
    """The range of the parameter, less the values at which a binomial coefficient is zero."""
    ends = {1: [joint[theta].lo], -1: [joint[theta].hi]}
    for part in sp.Mul.make_args(density):
        if (
            isinstance(part, sp.binomial)
            and joint.is_integer(part.args[0])
            and joint.is_nonnegative(part.args[0])
        ):
            for count in (part.args[1], part.args[0] - part.args[1]):
                if (line := linear_in(count, theta)) and line[0] in (1, -1):
                    ends[int(line[0])].append(-line[1] / line[0])
    return Range(settle(sp.Max(*ends[1]), outer), settle(sp.Min(*ends[-1]), outer), integer=True)


def finished(found: Derivation, model: Model) -> Derivation:
    """Drop the constants. An end where the formula is infinite takes the value in the middle of its cell."""
    prior = written(involving(kernel_of(found.result, model.domain), model.params), model.domain)
    steps = [*found.steps, density_step("On the integers, up to a constant:", model.params, prior)]
    ends = []
    for theta, side in product(integer_params(model), (-1, 1)):
        end = model.params[theta].end(side)
        if is_finite(end) and substitute(prior, {theta: end}).has(sp.zoo, sp.oo):
            middle = end - sp.Rational(side, 4)
            ends.append((substitute(prior, {theta: middle}), sp.Eq(theta, end)))
            text = "This is infinite at {}, so the value at {}, the middle of that cell, is used there."
            steps.append(Step(text, (sp.Eq(theta, end), middle)))
    return Derivation(piecewise([*ends, (prior, sp.true)]), tuple(steps))
