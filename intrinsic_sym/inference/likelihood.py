"""The likelihood of a model as a formula in a few statistics, and one checked pass over the data for them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NoReturn

import numpy as np
import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.logs import split_log
from ..algebra.powers import piecewise
from ..algebra.ranges import Range
from ..algebra.trees import mapped, symbols_in
from ..errors import DataError
from ..information.sufficiency import separate
from ..model.declaration import Model
from ..numeric.compile import compile_fast
from .quadrature.bounds import arrange, gaps
from .quadrature.formulas import Compiled
from .quadrature.panels import Array
from .quadrature.section import stacked
from .quadrature.target import Kernel, Sample

_BLOCK = 1 << 15
_TALLY = 64  # from this size on, repeated observations are worth counting


class Likelihood:
    """The log likelihood is ``collapsed`` plus the sum of ``rest`` over the data, where ``constraints`` hold.

    ``collapsed`` mentions the size, the means of the ``statistics``, and the covariances of some ``pairs``
    of them: centred like this, data near 1e9 keep their spread. ``constraints`` mention the least values
    of the ``extremes``.
    """

    def __init__(self, model: Model):
        self.model, self.variables = model, tuple(model.support)
        means, polynomial, self.rest = _as_polynomial(model)
        self.statistics, self.size = tuple(means), sp.Dummy("n")
        bends = _bends(polynomial, list(means.values()), model)
        self.pairs = tuple(bends)
        covariances = [sp.Dummy("covariance") for _ in bends]
        self.collapsed = self.size * (polynomial + sp.Add(*map(sp.Mul, covariances, bends.values())))
        self.fixed_gaps: list[sp.Expr] = []
        self.extremes: dict[sp.Expr, sp.Symbol] = {}
        self.constraints: list[sp.Expr] = []
        self.signs: dict[sp.Symbol, Range] = {}  # of the extremes, where the support settles them
        for variable, span in model.support.items():
            for gap in gaps(variable, span):
                self._add_gap(gap)
        self.constants = (self.size, *means.values(), *covariances, *self.extremes.values())
        self.conditions = arrange(model.domain, self.constraints, list(model.params)).conditions

    def _add_gap(self, gap: sp.Expr) -> None:
        params = self.model.params
        observed, moving = gap.as_independent(*params, as_Add=True)
        if moving == 0:
            self.fixed_gaps.append(gap)
        elif symbols_in(moving).isdisjoint(self.variables):
            fixed, observed = observed.as_independent(*self.variables, as_Add=True)
            least = self.extremes.setdefault(observed, sp.Dummy("least"))
            if side := self.model.full_domain.sign(observed):
                self.signs[least] = Range(*sorted([sp.S.Zero, side * sp.oo]))
            self.constraints.append(least + fixed + moving)
        else:
            self.rest = piecewise([(self.rest, gap >= 0), (-sp.oo, sp.true)])

    def __reduce__(self) -> tuple:
        return likelihood, (self.model,)

    def kernel(self, prior: sp.Expr) -> Kernel:
        return _kernel(self, prior)

    def collapse(self, data: Array) -> Sample:
        """Check data indexed by variable, sample and position, and reduce each sample to constants."""
        size, rows, count = data.shape[2], data.shape[1], len(self.statistics)
        terms, stride = _terms(self), max(1, _BLOCK // rows)
        sums, least, centre = 0.0, np.inf, None
        for start in range(0, size, stride):
            block = np.asarray(data[..., start : start + stride], float)
            found = stacked(terms(*block), block.shape[1:])
            least = np.minimum(least, found[count:].min(axis=2))
            if not (
                np.isfinite(found).all()
                and self._whole(block)
                and (least[: len(self.fixed_gaps)] >= -1e-13).all()
            ):
                self._refuse(block, found, start)
            values = found[:count]
            if self.pairs:
                centre = values.mean(axis=2, keepdims=True) if centre is None else centre
                values = values - centre
                values = np.concatenate([values, [values[i] * values[j] for i, j in self.pairs]])
            sums = sums + values.sum(axis=2)
        means = np.asarray(sums) / size
        if centre is not None:
            means[count:] -= [means[i] * means[j] for i, j in self.pairs]
            means[:count] += centre[..., 0]
        extremes = np.asarray(least)[len(self.fixed_gaps) :][: len(self.extremes)]
        constants = [*means, *extremes] if rows > 1 else [*means[:, 0], *extremes[:, 0]]
        sample = Sample(size, (np.float64(size), *constants), *self._observations(data), rows)
        self.require_possible(sample, data)
        return sample

    def _whole(self, block: Array) -> bool:
        spans = self.model.support.values()
        return all(
            (column == np.rint(column)).all()
            for column, span in zip(block, spans, strict=True)
            if span.integer
        )

    def _observations(self, data: Array) -> tuple[Array, Array | None]:
        """What the rest is summed over, with how often each occurs."""
        if self.rest == 0:
            return np.zeros((len(data), 1, 1)), None
        if (
            data.shape[:2] == (1, 1)
            and data.shape[2] >= _TALLY
            and self.model.support[self.variables[0]].integer
        ):
            values, counts = np.unique(data, return_counts=True)
            return values.astype(float)[None, :, None], counts.astype(float)
        return np.asarray(data, float).transpose(0, 2, 1), None

    def _refuse(self, block: Array, found: Array, start: int) -> NoReturn:
        """Name the first observation at fault, in the first way that any is."""
        support, count = self.model.support, len(self.statistics)
        faults = []
        for column, (variable, span) in zip(block, support.items(), strict=True):
            faults.append((np.isnan(column), "is missing. Remove it, or model why it is missing"))
            faults.append((np.isinf(column), "is infinite. Correct it or remove it"))
            faults.append(
                (span.integer & (column != np.rint(column)), f"is not a whole number, as {variable} must be")
            )
        ranges = ", ".join(f"{variable} in {span}" for variable, span in support.items())
        outside = ~(found[count : count + len(self.fixed_gaps)] >= -1e-13).all(axis=0)
        faults.append((outside, f"is outside the support, {ranges}. Correct it, or use another model"))
        faults += [
            (
                ~np.isfinite(value),
                f"has a density of zero or infinity, since {term} is not finite there. "
                f"The support is {ranges}",
            )
            for term, value in zip([*self.statistics, *self.fixed_gaps, *self.extremes], found, strict=False)
        ]
        mask, fault = next(pair for pair in faults if pair[0].any())
        row, place = np.argwhere(mask)[0]
        raise DataError(f"{_observation(block, row, place, start)} {fault}.")

    def require_possible(self, sample: Sample, data: Array | None = None) -> None:
        """Refuse extremes that no value of the parameters puts inside the support."""
        if not self.conditions:
            return
        slack = 1e-9 * any(span.integer for span in self.model.params.values())
        for condition, room in zip(self.conditions, _conditions(self)(*sample.constants), strict=True):
            if (impossible := np.ravel(room + slack <= 0)).any():
                culprits = "the least and greatest values given"
                if data is not None:
                    culprits = self._extreme_observations(condition, data, int(impossible.argmax()))
                ranges = ", ".join(
                    f"{s} in {span}" for s, span in {**self.model.support, **self.model.params}.items()
                )
                raise DataError(
                    f"No value of the parameters allows {culprits}, since the model has {ranges}. "
                    "Correct the data, or widen the ranges."
                )

    def _extreme_observations(self, condition: sp.Expr, data: Array, row: int) -> str:
        terms = [extreme for extreme, least in self.extremes.items() if condition.has(least)]
        places = (int(values.argmin()) for values in compile_fast(self.variables, terms)(*data[:, row]))
        return " together with ".join(_observation(data, row, place, 0).lower() for place in places)


def _observation(data: Array, row: int, place: int, start: int) -> str:
    values = ", ".join(f"{value:.15g}" for value in data[:, row, place])
    what = f"The value {values}" if len(data) == 1 else f"The row ({values})"
    return f"{what} at position {start + place}" + (f" of sample {row}" if data.shape[1] > 1 else "")


@lru_cache(maxsize=128)
def likelihood(model: Model) -> Likelihood:
    return Likelihood(model)


@lru_cache(maxsize=256)
def _kernel(of: Likelihood, prior: sp.Expr) -> Kernel:
    collapsed = of.collapsed + log_of(prior, of.model.domain)
    parts = of.constants, tuple(of.constraints), of.rest, of.variables, Domain(of.signs)
    return Kernel(Domain(of.model.params), collapsed, *parts)


def log_of(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The split log of an expression that may be zero on some pieces. Sums stay as written."""
    if isinstance(expr, sp.Piecewise):
        cases = [(log_of(value, domain), condition) for value, condition in expr.args]
        return piecewise([*cases, (-sp.oo, sp.true)])
    if expr == 0:
        return -sp.oo
    logs, others = [], []
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if isinstance(factor, sp.Piecewise):
            logs.append(log_of(factor, domain))
        elif base is sp.E:
            logs.append(power)
        elif base.is_Add and not base.atoms(sp.Integral, sp.Sum) and domain.is_positive(base):
            logs.append(power * sp.log(base))
        else:
            others.append(factor)
    return sp.Add(*logs, split_log(sp.Mul(*others), domain))


@lru_cache(maxsize=128)
def _terms(of: Likelihood) -> Compiled:
    return compile_fast(of.variables, [*of.statistics, *of.fixed_gaps, *of.extremes, *of.variables])


@lru_cache(maxsize=128)
def _conditions(of: Likelihood) -> Compiled:
    return compile_fast(of.constants, of.conditions)


def _as_polynomial(model: Model) -> tuple[dict[sp.Expr, sp.Symbol], sp.Expr, sp.Expr]:
    """Symbols for some statistics, a part of the log density that is at most quadratic in them, and the rest.

    Terms stay as they were written where they can, since expanding (x - mu)**2 loses digits.
    """
    terms, rest = _sorted_terms(model.log_density, model)
    if rest and (parts := separate(model)).rest == 0:
        terms, rest = [parts.constant, *map(sp.Mul, parts.statistics, parts.statistics.values())], []
    elif rest:
        terms, rest = _sorted_terms(log_of(model.density, model.full_domain), model)
    means: dict[sp.Expr, sp.Symbol] = {}
    polynomial = sp.Add(*(_name_statistics(term, model, means) for term in terms))
    return means, polynomial, sp.Add(*rest)


def _sorted_terms(log_density: sp.Expr, model: Model) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Of the terms that hold a parameter, those at most quadratic in some statistics, and the others."""

    def collapses(term: sp.Expr) -> bool:
        names: dict[sp.Expr, sp.Symbol] = {}
        return _degree(_name_statistics(term, model, names), {*model.support, *names.values()}) <= 2

    terms = [term for term in sp.Add.make_args(log_density) if not symbols_in(term).isdisjoint(model.params)]
    return sp.sift(terms, collapses, binary=True)


def _name_statistics(expr: sp.Expr, model: Model, means: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    """The expression with a symbol for each largest part that depends on the data alone."""
    if symbols_in(expr).isdisjoint(model.support):
        return expr
    if symbols_in(expr).isdisjoint(model.params):
        return means.setdefault(expr, sp.Dummy("mean"))
    if expr.is_Add or expr.is_Mul:
        observed = [
            a
            for a in expr.args
            if symbols_in(a).isdisjoint(model.params) and not symbols_in(a).isdisjoint(model.support)
        ]
        others = [arg for arg in expr.args if arg not in observed]
        return expr.func(*(_name_statistics(part, model, means) for part in (expr.func(*observed), *others)))
    return mapped(lambda arg: _name_statistics(arg, model, means), expr) if expr.is_Pow else expr


def _degree(expr: sp.Expr, symbols: set[sp.Symbol]) -> float:
    if symbols_in(expr).isdisjoint(symbols):
        return 0
    if expr.is_Add or expr.is_Mul:
        return (max if expr.is_Add else sum)(_degree(arg, symbols) for arg in expr.args)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return int(expr.exp) * _degree(expr.base, symbols)
    return 1 if expr.is_Symbol else np.inf


def _bends(polynomial: sp.Expr, means: Sequence[sp.Symbol], model: Model) -> dict[tuple[int, int], sp.Expr]:
    """The second-order Taylor coefficients that depend on the parameters."""
    pairs = combinations_with_replacement(range(len(means)), 2)
    found = {
        (i, j): derivative(derivative(polynomial, means[i]), means[j]) / (1 + (i == j)) for i, j in pairs
    }
    return {pair: bend for pair, bend in found.items() if not symbols_in(bend).isdisjoint(model.params)}
