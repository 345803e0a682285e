"""What each section says. Each function states its result, then gives the engine's steps and the check."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations

import sympy as sp

from ...algebra.calculus import derivative
from ...algebra.cases import cases_of
from ...algebra.domain import Domain
from ...algebra.layout import length
from ...algebra.rational import determinant
from ...algebra.steps import Derivation, Step, listed, slots
from ...algebra.tidy import tidy
from ...algebra.trees import fresh_symbol, holds, size, substitute, symbols_in
from ...deadline import attempt
from ...errors import ModelError
from ...information.discrepancy import derive_discrepancy
from ...information.divergence import derive_kl
from ...information.fisher import derive_fisher
from ...information.moments import derive_entropy, derive_expectation
from ...information.sufficiency import separate
from ...model.closing import checked
from ...model.declaration import Model
from ...priors.jeffreys import derive_jeffreys
from ...priors.propriety import propriety
from .notation import free_letter, member, named
from .section import NEW_PARAGRAPH
from .spot_checks import spot_check

TIDY_SECONDS = 1
_VARIED_SECONDS = 2
_MOST_VARIED = 3
_SHORT = 40  # nodes; a longer divergence goes by its name in the discrepancy


def _letter(model: Model, letters: str, suffix: str = "") -> sp.Symbol:
    return sp.Symbol(free_letter(letters, model.full_domain) + suffix)


def _density_name(model: Model, suffix: str = "") -> sp.Expr:
    head, data, params = _letter(model, "pfgh", suffix), list(model.support), list(model.params)
    return named("given", head, data, params) if params else named("of", head, data)


def _neat(expr: sp.Expr, domain: Domain) -> sp.Expr:
    if not symbols_in(expr) <= set(domain):
        return expr
    found = attempt(TIDY_SECONDS, lambda: tidy(expr, domain))
    return expr if found is None else min(found, expr, key=length)


def _worked(opening: Step, steps: Iterable[Step], domain: Domain) -> Iterator[Step]:
    """A result, then the engine's steps. The engine tidies only final results, so the rest is tidied here."""
    yield opening
    for step in steps:
        value = None if step.rhs is None else _neat(step.rhs, domain)
        if value is None or getattr(step.lhs, "name", "") != "E":
            yield replace(step, rhs=value)
        elif value == opening.rhs:
            yield replace(step, lhs=None, rhs=None)
        else:
            yield replace(step, lhs=named("E", _neat(step.lhs.args[0], domain)), rhs=value)


def _require_params(model: Model) -> None:
    if not model.params:
        raise ModelError("The model has no parameters.")


def declaration(model: Model) -> Derivation:
    steps = [Step("The density of one observation is", (), _density_name(model), model.density)]
    kinds = {
        "The support is": model.support,
        "The parameters are": model.params,
        "The known constants are": model.known,
    }
    for opening, ranges in kinds.items():
        if ranges:
            opening = opening.replace("s are", " is") if len(ranges) == 1 else opening
            steps.append(
                Step(f"{opening} {slots(len(ranges))}.", tuple(map(member, ranges, ranges.values())))
            )
    mass = checked(model.density, [sp.S.One], Derivation([sp.S.One]), model.support, model.domain)
    return Derivation(model.density, (*steps, Step("The total mass is 1."), *mass.steps))


def log_density(model: Model) -> Derivation:
    found = _neat(model.log_density, model.full_domain)
    check = spot_check(sp.exp(found, evaluate=False), model.density, model.full_domain, "the density")
    return Derivation(
        found, (Step("On the support, the log of the density is", (), named("log_density"), found), check)
    )


def score(model: Model) -> Derivation:
    _require_params(model)
    scores = {
        param: _neat(derivative(model.log_density, param), model.full_domain)
        for param, span in model.params.items()
        if not span.integer
    }
    steps = [Step("Differentiating gives", (), named("score", p), value) for p, value in scores.items()]
    steps += [
        Step("There is no score for {}, which is an integer.", (p,)) for p in model.params if p not in scores
    ]
    text = "The support moves with {}, so its score holds only inside the support, and need not have mean 0."
    return Derivation(scores, (*steps, *(Step(text, (p,)) for p in model.moving if p in scores)))


def sufficient_statistics(model: Model) -> Derivation:
    """The result is None where the log density shows no statistic of fixed size."""
    _require_params(model)
    parts, extremes = separate(model), _extremes(model)
    if parts.rest != 0:
        text = "The data and the parameters do not separate in {}, so no statistic of fixed size was found."
        return Derivation(None, (Step(text, (_neat(parts.rest, model.full_domain),)),))
    if extremes is None:
        text = "The support ties a parameter to several variables, so no statistic of fixed size was found."
        return Derivation(None, (Step(text),))
    sums = list(parts.statistics)
    places, s = slots(len(sums)), "s" * (len(sums) > 1)
    coefficients = [_neat(value, model.domain) for value in parts.statistics.values()]
    linear = Step(
        f"The log density is linear in {places}, with the coefficient{s} {places}.", (*sums, *coefficients)
    )
    words = [
        "its size",
        *[f"the sum{s} of {places}"] * bool(sums),
        *(f"the {end} {{}}" for end, _ in extremes),
    ]
    through = listed(words)
    text = f"By the factorisation theorem, a random sample matters only through {through}."
    ends = {end: [x for kind, x in extremes if kind == end] for end in ("smallest", "largest")}
    steps = (*[linear] * bool(sums), Step(text, (*sums, *(x for _, x in extremes))))
    return Derivation({"sums": sums, **ends}, steps)


def _extremes(model: Model) -> list[tuple[str, sp.Symbol]] | None:
    """The extreme observations that decide whether a sample lies in a moving support."""
    found = []
    for x, span in model.support.items():
        for kind, end in (("smallest", span.lo), ("largest", span.hi)):
            if not symbols_in(end).isdisjoint(model.params):
                if not symbols_in(end).isdisjoint(model.support):
                    return None
                found.append((kind, x))
    return found


def expectations(model: Model) -> Derivation:
    """The means of the statistics in the log density, or else of the data."""
    means, steps = {}, []
    for statistic in list(separate(model).statistics or model.support):
        found = derive_expectation(model, statistic)
        means[statistic] = found.result
        opening = Step("The mean of {} is", (statistic,), named("E", statistic), found.result)
        steps += [NEW_PARAGRAPH, *_worked(opening, found.steps, model.full_domain)]
    return Derivation(means, tuple(steps[1:]))


def entropy(model: Model) -> Derivation:
    found = derive_entropy(model)
    opening = Step(
        "The entropy, the mean of {}, is", (-named("log_density"),), _letter(model, "HS"), found.result
    )
    return Derivation(found.result, tuple(_worked(opening, found.steps, model.full_domain)))


class Pair:
    """Two members of a family, which may differ in ``only`` one parameter, and their names."""

    def __init__(self, model: Model, only: sp.Symbol | None = None) -> None:
        _require_params(model)
        if only is None:
            self.p, self.q = model.renamed("_1"), model.renamed("_2")
        else:
            names = (fresh_symbol(f"{only}_{i}", set(model.full_domain)) for i in (1, 2))
            self.p, self.q = (model({only: name}) for name in names)
        self.domain = self.q.domain | self.p.domain
        self.names = tuple(_letter(model, "pfgh", suffix) for suffix in ("_1", "_2"))


def kl_divergence(model: Model) -> Derivation:
    pair = Pair(model)
    found, (first, second) = derive_kl(pair.p, pair.q), pair.names
    text = "Let {} have the parameter values {}, and {} the values {}. The mean of {} under {} is"
    if len(model.params) == 1:
        text = text.replace("values", "value")
    values = [sp.Tuple(*m.params) for m in (pair.p, pair.q)]
    formulas = (first, values[0], second, values[1], sp.log(first / second, evaluate=False), first)
    opening = Step(text, formulas, named("KL", first, second), found.result)
    return Derivation(found.result, tuple(_worked(opening, found.steps, pair.domain | pair.p.support)))


def intrinsic_discrepancy(model: Model) -> Derivation:
    pair = Pair(model)
    text = "Exchanging the subscripts gives the reverse divergence. The discrepancy is the smaller one:"
    found = _branches(pair, Step(text))
    steps = [*found.steps, Step("For a random sample, multiply by its size.")]
    if isinstance(found.result, sp.Min) and 1 < len(model.params) <= _MOST_VARIED:
        for param in model.params:
            alone = attempt(_VARIED_SECONDS, partial(_varied_alone, model, param))
            steps += [NEW_PARAGRAPH, *alone] if alone else []
    return Derivation(found.result, tuple(steps))


def _varied_alone(model: Model, param: sp.Symbol) -> tuple[Step, ...]:
    """The branches where the two members differ in one parameter, if they can be solved there."""
    if any(param in span.free_symbols for span in model.params.values()):
        return ()
    found = _branches(Pair(model, param), Step("If the two differ only in {}, then", (param,)))
    return () if holds(found.result, sp.Min) else found.steps


def _branches(pair: Pair, opening: Step) -> Derivation:
    found, forward = derive_discrepancy(pair.p, pair.q), derive_kl(pair.p, pair.q).result
    ones, twos = ([s for s in a.params if s not in b.params] for a, b in permutations((pair.p, pair.q)))
    reverse = substitute(forward, dict(zip(ones + twos, twos + ones, strict=True)))
    names = {reverse: named("KL", *pair.names[::-1]), forward: named("KL", *pair.names)}
    cases = [(_by_name(value, names), condition) for value, condition in cases_of(found.result)]
    shown = sp.Piecewise(*cases, evaluate=False) if isinstance(found.result, sp.Piecewise) else cases[0][0]
    steps = [replace(opening, lhs=named("discrepancy", *pair.names), rhs=shown), *found.steps]
    if not isinstance(found.result, sp.Min):
        least = sp.Min(forward, reverse, evaluate=False)
        steps.append(spot_check(found.result, least, pair.domain, "the smaller of the two divergences"))
    return Derivation(found.result, tuple(steps))


def _by_name(value: sp.Expr, names: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    if isinstance(value, sp.Min):
        return sp.Min(*(names.get(arg, arg) for arg in value.args), evaluate=False)
    return names.get(value, value) if size(value) > _SHORT or holds(value, sp.Integral, sp.Sum) else value


def fisher_information(model: Model) -> Derivation:
    _require_params(model)
    found, several = derive_fisher(model), len(model.params) > 1
    text = f"The information in one observation{', in the order {},' * several} is"
    opening = Step(text, (sp.Tuple(*model.params),) * several, _letter(model, "IJF"), found.result)
    return Derivation(found.result, tuple(_worked(opening, found.steps, model.full_domain)))


def jeffreys_prior(model: Model) -> Derivation:
    found = derive_jeffreys(model)
    volume = determinant(derive_fisher(model).result)
    check = spot_check(
        found.result**2, volume, model.domain, "the root of the determinant", list(model.params)
    )
    return Derivation(found.result, (*found.steps, check))


def is_proper(model: Model, prior: sp.Expr) -> Derivation:
    found = propriety(model, prior)
    opening = Step("The prior is, up to a constant,", (), named("pi", *model.params), prior)
    result = {
        key: getattr(found, key)
        for key in ("prior_is_proper", "sample_size", "conditions", "moments", "status")
    }
    steps = [opening]
    for step in found.steps:
        steps += [step, NEW_PARAGRAPH] if step in found.summary[:2] else [step]
    return Derivation(result, tuple(steps))
