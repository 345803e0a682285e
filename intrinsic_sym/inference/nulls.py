"""Actions and nulls as users write them: numbers, arrays, pairs and expressions, by parameter name."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ..algebra.parser import read
from ..algebra.trees import symbols_in
from ..errors import ModelError
from ..model.declaration import Model
from ..numeric.points import evaluate
from .arguments import broadcast, real_array
from .loss import Null
from .quadrature.bounds import constant_part, gaps


class Hypothesis(NamedTuple):
    """A null's shape, a value for each of its places, and its description."""

    null: Null
    values: tuple[Any, ...]
    text: str

    @property
    def symbolic(self) -> bool:
        return any(isinstance(value, sp.Expr) and not value.is_number for value in self.values)

    @property
    def exact(self) -> list[sp.Expr]:
        if any(np.ndim(value) for value in self.values):
            raise ModelError("A formula takes one value for each parameter, not an array.")
        return [value if isinstance(value, sp.Expr) else read(float(value)) for value in self.values]

    @property
    def arrays(self) -> list[np.ndarray]:
        return broadcast([np.asarray(value, float) for value in self.values])


def places_of(model: Model, names: Iterable[Any]) -> tuple[int, ...]:
    """Where the named parameters come among the declared ones, in that order. No names means all."""
    params, places = list(model.params), []
    for symbol in map(model.symbol, names):
        if symbol not in params:
            raise ModelError(
                f"{symbol} is not a parameter. The parameters are {', '.join(map(str, params))}."
            )
        if params.index(symbol) in places:
            raise ModelError(f"{symbol} is named twice. Name each parameter once.")
        places.append(params.index(symbol))
    return tuple(sorted(places) or range(len(params)))


def read_hypothesis(model: Model, given: Mapping[str, Any], pairs: bool) -> Hypothesis:
    """With ``pairs``, two values are an interval's ends; without, a sequence is an array of actions."""
    if not given:
        raise ModelError(f"Give a value for at least one of {', '.join(map(str, model.params))}, by name.")
    params, by_symbol = list(model.params), {model.symbol(name): value for name, value in given.items()}
    fixed, tied, words = {}, {}, []
    walls: dict[tuple[int, int], sp.Expr] = {}
    for place in places_of(model, given):
        symbol, value = params[place], by_symbol[params[place]]
        if pairs and isinstance(value, tuple | list | np.ndarray):
            walls |= {(place, side): end for side, end in _walls(model, symbol, value).items()}
            words.append(f"{symbol} in ({value[0]}, {value[1]})")
            continue
        words.append(f"{symbol} = {value}")
        value = _value(model, symbol, value)
        if isinstance(value, sp.Expr) and not symbols_in(value).isdisjoint(params):
            tied[place] = value
        else:
            fixed[place] = value
    usable = {*model.known, *(p for i, p in enumerate(params) if i not in tied)}
    for place, expr in tied.items():
        if unusable := symbols_in(expr) - usable:
            raise ModelError(
                f"The null sets {params[place]} = {expr}, which mentions {min(unusable, key=str)}. "
                "Write it in the parameters that the null leaves free."
            )
    _check_ranges(model, {params[place]: value for place, value in fixed.items()})
    null = Null(tuple(fixed), tuple(tied.items()), tuple(walls))
    return Hypothesis(null, (*fixed.values(), *walls.values()), ", ".join(words))


def _value(model: Model, symbol: sp.Symbol, value: Any) -> Any:
    if isinstance(value, str | sp.Basic):
        expr = model.read(value, open=True)
        if not symbols_in(expr).isdisjoint(model.support) or (expr.is_number and not expr.is_extended_real):
            raise ModelError(
                f"{symbol} cannot be {expr}. Give a real number, or an expression in the other parameters."
            )
        return expr
    return real_array(symbol, value)


def _walls(model: Model, symbol: sp.Symbol, pair: Any) -> dict[int, sp.Expr]:
    """The ends of an interval that lie inside the parameter's range."""
    ends = [model.read(end) for end in pair] if np.ndim(pair) == 1 else []
    span = constant_part(model.params[symbol])
    if (
        len(ends) != 2
        or not all(end.is_comparable for end in ends)
        or not max(ends[0], span.lo) <= min(ends[1], span.hi)
        or ends[0] == sp.oo
        or ends[1] == -sp.oo
    ):
        raise ModelError(
            f"The null has {symbol} in {pair!r}. "
            f"Give two numbers (lo, hi) that overlap its range {model.params[symbol]}."
        )
    lo, hi = (sp.ceiling(ends[0]), sp.floor(ends[1])) if span.integer else ends
    walls = {side: end for side, end, inside in ((1, lo, lo > span.lo), (-1, hi, hi < span.hi)) if inside}
    if not walls or lo > hi:
        raise ModelError(
            f"The null has {symbol} in {pair!r}, which is {'none' if walls else 'all'} of its range. "
            "Change the interval."
        )
    return walls


def _check_ranges(model: Model, fixed: Mapping[sp.Symbol, Any]) -> None:
    values = {s: np.asarray(v, float) for s, v in fixed.items() if not isinstance(v, sp.Expr) or v.is_number}
    for symbol, value in values.items():
        span = model.params[symbol]
        needs = [gap for gap in gaps(symbol, span) if symbols_in(gap) <= values.keys()]
        wrong = ~np.isfinite(value) | (span.integer & (value != np.rint(value)))
        for gap in needs:
            wrong = wrong | (evaluate(gap, values) < 0)
        if wrong.any():
            raise ModelError(
                f"{symbol} = {np.broadcast_to(value, wrong.shape)[wrong][0]:g} is outside its range {span}. "
                "Choose a value in it."
            )
