"""From a ``Summary`` to the likelihood's constants, once it is seen to be sufficient and possible."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain, pairwise, permutations
from typing import Any, NamedTuple

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.logs import split_log
from ..algebra.parser import read
from ..algebra.ranges import Range
from ..algebra.rational import expand, factor
from ..algebra.solving import INFINITE, image, invert
from ..algebra.trees import substitute, symbols_in
from ..errors import DataError, ModelError
from ..model.declaration import Model
from .data import Summary
from .likelihood import Likelihood

Values = dict[sp.Expr, sp.Expr]  # by statistic or variable
Order = tuple[sp.Expr, sp.Expr, str]  # a smaller value, a larger one, and what is wrong if they are not so

_SLACK = sp.Rational(1, 10**12)  # sums that were computed in floats may miss a bound by this much


class Exact(NamedTuple):
    """The values of a likelihood's constants, and the ranges of any symbols in them."""

    values: tuple[sp.Expr, ...]
    domain: Domain


def read_summary(summary: Summary, likelihood: Likelihood) -> Exact:
    model = likelihood.model
    if not isinstance(summary.sums, Mapping):
        raise DataError(f"sums is a dict, such as {{'x': 12, 'x^2': 30.5}}, not {summary.sums!r}.")
    n = _value(summary.n, "n", model)
    if n.is_number and not (n.is_Integer and n > 0):
        raise DataError(f"The summary has n = {summary.n}. A sample size is a whole number, at least 1.")
    sums = {
        _statistic(key, model): _value(total, f"the sum of {key}", model)
        for key, total in summary.sums.items()
    }
    least, most = _ends(summary.min, "min", model), _ends(summary.max, "max", model)
    moments, relations = _moments(likelihood, tuple(sums))
    given = dict(zip(_placeholders(len(sums)), (total / n for total in sums.values()), strict=True))
    if any(_differs(substitute(left, given), substitute(right, given)) for left, right in relations):
        raise DataError(f"The sums of {', '.join(map(str, sums))} contradict each other and n. Correct them.")
    values = (
        n,
        *(factor(substitute(m, given)) for m in moments),
        *(_least(e, least, most) for e in likelihood.extremes),
    )
    facts = _facts(model, n, sums, least, most)
    return Exact(values, _domain(model, n, [*values, *sums.values()], facts))


def _value(value: Any, title: str, model: Model) -> sp.Expr:
    try:
        expr = read(value, model.full_domain, open=True)
    except ModelError as error:
        raise DataError(f"In the summary, {title} is {value!r}: {error}") from None
    if expr in INFINITE or not isinstance(expr, sp.Expr) or (expr.is_number and not expr.is_real):
        raise DataError(f"In the summary, {title} is {value!r}. Give a finite number or a symbol.")
    if clash := symbols_in(expr) & {*model.params, *model.support}:
        raise DataError(
            f"In the summary, {title} mentions the model's own {min(clash, key=str)}. Use another symbol."
        )
    return expr


def _statistic(key: Any, model: Model) -> sp.Expr:
    try:
        expr = model.read(key)
    except ModelError as error:
        raise DataError(f"The summary has a sum of {key}, but {error}") from None
    if symbols_in(expr).isdisjoint(model.support) or not symbols_in(expr).isdisjoint(model.params):
        raise DataError(
            f"The summary has a sum of {key}. Each key must depend on the data, and on no parameter."
        )
    return expr


def _ends(given: Any, title: str, model: Model) -> Values:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {_statistic(key, model): _value(value, title, model) for key, value in given.items()}
    if len(model.support) > 1:
        raise DataError(
            f"The model has several variables, so {title} is a dict from a variable to its value."
        )
    return {next(iter(model.support)): _value(given, title, model)}


def _least(extreme: sp.Expr, least: Values, most: Values) -> sp.Expr:
    if extreme in least or -extreme in most:
        return least[extreme] if extreme in least else -most[-extreme]
    wanted = f"max of {-extreme}" if extreme.could_extract_minus_sign() else f"min of {extreme}"
    raise DataError(f"The summary is not sufficient: the support moves, so it needs the {wanted}.")


def _differs(a: sp.Expr, b: sp.Expr) -> bool:
    gap = factor(a - b)
    return bool(abs(gap) > _SLACK * (abs(a) + abs(b))) if a.is_number and b.is_number else gap != 0


@lru_cache(maxsize=32)
def _placeholders(count: int) -> list[sp.Symbol]:
    return [sp.Dummy("given") for _ in range(count)]


@lru_cache(maxsize=256)
def _moments(
    likelihood: Likelihood, keys: tuple[sp.Expr, ...]
) -> tuple[list[sp.Expr], list[tuple[sp.Expr, sp.Expr]]]:
    """The likelihood's means and covariances in the means of the keys, and equations that those obey."""
    model, statistics = likelihood.model, likelihood.statistics
    if likelihood.rest != 0:
        raise DataError(
            f"No summary is sufficient for this model, whose log density has the term {likelihood.rest}. "
            "Give the observations."
        )
    unknown: dict[sp.Expr, sp.Symbol] = {}
    means = [_mean(statistic, model, unknown) for statistic in statistics]
    moments = means + [
        _mean(statistics[i] * statistics[j], model, unknown) - means[i] * means[j]
        for i, j in likelihood.pairs
    ]
    solved: dict[sp.Symbol, sp.Expr] = {}
    relations = []
    for key, given in zip(keys, _placeholders(len(keys)), strict=True):
        mean = expand(substitute(_mean(key, model, unknown), solved))
        if (pivot := next((s for s in unknown.values() if s in symbols_in(mean)), None)) is None:
            relations.append((mean, given))
        else:
            step = {pivot: expand(pivot + (given - mean) / derivative(mean, pivot))}
            solved = {s: expand(substitute(value, step)) for s, value in solved.items()} | step
    moments = [substitute(moment, solved) for moment in moments]
    total = substitute(likelihood.collapsed, dict(zip(likelihood.constants[1:], moments, strict=False)))
    needed = [
        term
        for term, s in unknown.items()
        if not symbols_in(factor(derivative(total, s))).isdisjoint(model.params)
    ]
    if needed:
        raise DataError(
            f"The summary is not sufficient: it also needs the sum of {' and of '.join(map(str, needed))}."
        )
    return [substitute(moment, dict.fromkeys(unknown.values(), sp.S.Zero)) for moment in moments], relations


def _mean(expr: sp.Expr, model: Model, unknown: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    """The sample mean of an expression, with a symbol for that of each of its monomials."""
    split = expr.replace(sp.log, lambda inner: split_log(inner, model.full_domain))
    terms = (term.as_independent(*model.support, as_Add=False) for term in sp.Add.make_args(expand(split)))
    return sp.Add(
        *(c if monomial == 1 else c * unknown.setdefault(monomial, sp.Dummy("mean")) for c, monomial in terms)
    )


def _facts(model: Model, n: sp.Expr, sums: Values, least: Values, most: Values) -> list[sp.Expr]:
    """What is non-negative for every real sample. Raises if the summary's numbers make any of it negative."""
    seen = {x: Range(least.get(x, r.lo), most.get(x, r.hi), r.integer) for x, r in model.support.items()}
    domain = model.domain | {x: model.support[x] if r.free_symbols else r for x, r in seen.items()}
    orders = chain(
        _orders_of_ends(model, least, most),
        *(_orders_of_sum(key, total, n, (least, most), domain, model) for key, total in sums.items()),
        _orders_by_jensen(sums, n, domain, model),
    )
    facts = []
    for small, large, fault in orders:
        if small in INFINITE or large in INFINITE:
            continue
        if not (small.is_comparable and large.is_comparable):
            facts.append(large - small)
        elif (small - large - _SLACK * (abs(small) + abs(large))).evalf(30) > 0:
            raise DataError(f"The summary is impossible: {fault}. Correct it.")
    return facts


def _known_ends(
    span: Range, model: Model, lo: sp.Expr = -sp.oo, hi: sp.Expr = sp.oo
) -> tuple[sp.Expr, sp.Expr]:
    """The range's ends, or the given ones in place of any that is not known."""
    known = set(model.known)
    return span.lo if symbols_in(span.lo) <= known else lo, span.hi if symbols_in(span.hi) <= known else hi


def _orders_of_ends(model: Model, least: Values, most: Values) -> Iterator[Order]:
    for x, span in model.support.items():
        given, (lo, hi) = [ends[x] for ends in (least, most) if x in ends], _known_ends(span, model)
        if span.integer and any(end.is_number and not end.is_Integer for end in given):
            raise DataError(f"The summary is impossible: the min and max of {x} must be whole numbers.")
        for small, large in pairwise([lo, *given, hi]):
            yield small, large, f"{_shown(small)} is above {_shown(large)}, but min, then max, lie in {span}"


def _orders_of_sum(
    key: sp.Expr, total: sp.Expr, n: sp.Expr, extremes: tuple[Values, Values], domain: Domain, model: Model
) -> Iterator[Order]:
    said = f"the sum of {key} over {n} observations is {_shown(total)}"
    if total.is_number and not total.is_Integer and domain.is_integer(key):
        raise DataError(f"The summary is impossible: {said}, but it must be a whole number.")
    # An extreme that is given was also observed.
    reached = [substitute(key, ends) for ends in extremes if symbols_in(key) <= set(ends)][: 1 + (n != 1)]
    others, (lo, hi) = n - len(reached), _extent(key, domain, model)

    def bound(end: sp.Expr) -> sp.Expr:
        return (
            end if end in INFINITE and others != 0 else sp.Add(*reached, others * end if others != 0 else 0)
        )

    yield bound(lo), total, f"{said}, but each term is at least {_shown(lo)}"
    yield total, bound(hi), f"{said}, but each term is at most {_shown(hi)}"


def _orders_by_jensen(sums: Values, n: sp.Expr, domain: Domain, model: Model) -> Iterator[Order]:
    for (first, a), (second, b) in permutations(sums.items(), 2):
        if bend := _bend(first, second, domain, model):
            side, x = bend
            if (point := invert(first, x, a / n, domain)) is not None:
                fault = f"the sum of {second} cannot be {_shown(b)} when that of {first} is {_shown(a)}"
                yield side * n * substitute(second, {x: point}), side * b, f"by Jensen's inequality, {fault}"


def _shown(value: sp.Expr) -> str:
    return f"{float(value):.15g}" if value.is_comparable and value.is_finite else str(value)


def _only_variable(expr: sp.Basic, model: Model) -> sp.Symbol | None:
    variables = symbols_in(expr) & set(model.support)
    return min(variables) if len(variables) == 1 else None


def _extent(statistic: sp.Expr, domain: Domain, model: Model) -> tuple[sp.Expr, sp.Expr]:
    """Bounds on a statistic of one observation, free of the parameters."""
    sign = domain.sign(statistic)
    lo, hi = sp.S.Zero if sign == 1 else -sp.oo, sp.S.Zero if sign == -1 else sp.oo
    if isinstance(statistic, sp.sin | sp.cos):
        return -sp.S.One, sp.S.One
    x = _only_variable(statistic, model)
    slope = (
        domain.sign(derivative(statistic, x)) if x is not None and not statistic.has(sp.Piecewise) else None
    )
    span = image(statistic, x, slope > 0, domain) if slope else None
    return (lo, hi) if span is None else _known_ends(span, model, lo, hi)


def _bend(first: sp.Expr, second: sp.Expr, domain: Domain, model: Model) -> tuple[int, sp.Symbol] | None:
    """1 if the second statistic is convex in the first, -1 if concave, with their variable."""
    both = sp.Tuple(first, second)
    if (x := _only_variable(both, model)) is None or both.has(sp.Piecewise, sp.Abs, sp.Min, sp.Max):
        return None
    rate = derivative(first, x)
    side = (domain.sign(rate) or 0) * (domain.sign(factor(derivative(derivative(second, x) / rate, x))) or 0)
    return (side, x) if side else None


def _domain(model: Model, n: sp.Expr, values: list[sp.Expr], facts: list[sp.Expr]) -> Domain:
    new = sorted(symbols_in(sp.Tuple(*values)) - set(model.known), key=lambda s: (s != n, s.name))
    spans = {
        s: Range(sp.S.One, sp.oo, True) if s == n else Range(sp.S.Zero if s.is_nonnegative else -sp.oo, sp.oo)
        for s in new
    }
    domain = Domain({**model.known, **spans})
    for fact in [n, *facts]:
        if symbols_in(fact) <= set(domain):
            domain = domain.assuming(fact)
    return domain
