"""Plots of a model before any data: its divergences and its priors, along one parameter."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from ...algebra.ranges import Range
from ...algebra.trees import substitute, symbols_in
from ...algebra.typesetting import latex
from ...deadline import bounded
from ...errors import IntrinsicError, ModelError
from ...information.divergence import kl_divergence
from ...model.declaration import Model, require_model
from ...numeric.lambdify import lambdify
from ...priors.jeffreys import jeffreys_prior
from ...priors.reference import reference_prior
from .canvas import DASHES, Curve, Limits, Span, axes, equalities, finish, parameter, tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NATS = 1.0  # the discrepancy at which the default limits stop


@bounded
def plot_divergences(
    model: Model,
    name: Any = None,
    *,
    at: Mapping[Any, Any] | None = None,
    against: Model | None = None,
    limits: Limits | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Both directions of KL as one parameter varies, with the smaller, the intrinsic discrepancy, marked.

    The other side is the same model at the values ``at``, or another model, ``against``. Names that ``at``
    leaves out get plain values, which the title shows. ``name`` defaults to the first parameter.

    >>> from intrinsic_sym import models
    >>> plot_divergences(models.bernoulli, at={"theta": 0.25}).get_title()
    '$q$ has $\\\\theta$ = 0.25'
    """
    along = _Slice(model, name, at)
    directions = _directions(model, along, against)
    curves = [along.curve(kl) for kl in directions]

    def discrepancy(values: np.ndarray) -> np.ndarray:
        return np.fmin(*(curve(values) for curve in curves))

    limits = limits or along.valley(
        discrepancy, along.start if against is None else along.lowest(discrepancy)
    )
    values = along.grid(limits, directions)
    forward, reverse = (curve(values) for curve in curves)
    if not np.isfinite(smaller := np.fmin(forward, reverse)).any():
        raise ModelError("Both directions are infinite all along the axis. Compare supports that are nested.")
    ax, ours = axes(ax), f"p_{{{latex(along.symbol)}}}"
    ax.plot(values, smaller, color="gold", alpha=0.6, linewidth=7, label="intrinsic discrepancy")
    for kl, sides, dashes in (forward, (ours, "q"), "-"), (reverse, ("q", ours), "--"):
        label = r"KL$({} \,\|\, {})$".format(*sides) + ", ∞ where not drawn" * bool(np.isinf(kl).any())
        ax.plot(values, kl, dashes, label=label, **along.span.style(ax))
    title = f"$q$ has {equalities(along.point)}" if against is None else equalities(along.held)
    ylim = (0, 1.6 * along.span.ceiling(smaller) or 1)
    return finish(ax, title, xlim=limits, ylim=ylim, xlabel=tex(along.symbol), ylabel="divergence (nats)")


def _directions(model: Model, along: "_Slice", against: Model | None) -> list[sp.Expr]:
    if against is not None:
        if unbound := require_model(against).domain:
            raise ModelError(f"against needs a number for {', '.join(map(str, unbound))}. Bind each.")
        return [kl_divergence(along.model, against), kl_divergence(against, along.model)]
    twin = model.renamed("_0")
    values = {new: along.point[old] for new, old in zip(twin.params, model.params, strict=True)}
    return [substitute(kl_divergence(p, q), values) for p, q in ((model, twin), (twin, model))]


@bounded
def plot_priors(
    model: Model,
    priors: Mapping[str, Any] | None = None,
    name: Any = None,
    *,
    at: Mapping[Any, Any] | None = None,
    limits: Limits | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Priors side by side along one parameter, each scaled to 1 at one point, since they may be improper.

    ``priors`` maps a label to a formula. The default is the reference prior with this parameter of
    interest, Jeffreys' where it applies, and the uniform. Priors that coincide share a curve. ``at`` gives
    the point, and so the values at which the other names are held.

    >>> from intrinsic_sym import models
    >>> [line.get_label() for line in plot_priors(models.poisson).lines]
    ['reference = Jeffreys', 'uniform']
    """
    along = _Slice(model, name, at, fraction=0.5)
    priors, absent = _usual_priors(model, along.symbol) if priors is None else (priors, [])
    if not isinstance(priors, Mapping) or not priors:
        raise ModelError("priors is a dict from a label to a formula, such as {'flat': 1}.")
    formulas = {str(label): model.read(prior) for label, prior in priors.items()}
    limits = limits or along.neighbourhood()
    values = along.grid(limits, formulas.values())
    drawn, ax = _distinct(formulas, along, values), axes(ax)
    for i, (labels, heights) in enumerate(drawn):
        ax.plot(values, heights, DASHES[i % len(DASHES)], label=" = ".join(labels), **along.span.style(ax))
    for label in absent:
        ax.plot([], [], " ", label=f"{label}: not available")
    top = max(1.5, 1.1 * max(along.span.ceiling(heights) for _, heights in drawn))
    ylim = (0, top if along.span.integer else min(top, 5))
    ylabel = f"prior, relative to {equalities({along.symbol: along.start})}"
    return finish(ax, equalities(along.held), xlim=limits, ylim=ylim, xlabel=tex(along.symbol), ylabel=ylabel)


def _usual_priors(model: Model, symbol: sp.Symbol) -> tuple[dict[str, Any], list[str]]:
    """Those that the model has, and the names of the others."""
    order = [symbol] if len(model.params) > 1 else None
    rules: dict[str, Callable] = {
        "reference": partial(reference_prior, order=order),
        "Jeffreys": jeffreys_prior,
    }
    priors = {}
    for label, rule in rules.items():
        with suppress(IntrinsicError):
            priors[label] = rule(model)
    return priors | {"uniform": 1}, [label for label in rules if label not in priors]


def _distinct(
    priors: Mapping[str, sp.Expr], along: "_Slice", values: np.ndarray
) -> list[tuple[list[str], np.ndarray]]:
    """Each different scaled curve, with the labels of the priors that have it."""
    drawn: list[tuple[list[str], np.ndarray]] = []
    for label, prior in priors.items():
        heights = along.curve(prior)(np.append(values, along.start))
        if not 0 < heights[-1] < math.inf:
            raise ModelError(
                f"The prior {label} is {heights[-1]} at {along.point}. Choose another point with at=."
            )
        heights = heights[:-1] / heights[-1]
        if alike := [labels for labels, old in drawn if np.allclose(old, heights, rtol=1e-7, atol=0)]:
            alike[0].append(label)
        else:
            drawn.append(([label], heights))
    return drawn


class _Slice:
    """One parameter of a model on an axis, through a point that gives every name a value."""

    def __init__(self, model: Model, name: Any, at: Mapping[Any, Any] | None, fraction: float = 0.3):
        self.symbol = parameter(model, name)
        given = {model.symbol(key): model.read(value) for key, value in (at or {}).items()}
        if not all(value.is_number for value in given.values()):
            raise ModelError(f"at is {at}. Give each name a number.")
        self.point: dict[sp.Symbol, sp.Expr] = {}
        for symbol, span in model.domain.items():
            self.point[symbol] = given.get(symbol, _plain_value(span.xreplace(self.point), fraction))
        model(self.point | given)  # refuses values outside their ranges
        self.held = {symbol: value for symbol, value in self.point.items() if symbol != self.symbol}
        self.start = float(self.point[self.symbol])
        self.model = model(self.held) if self.held else model
        span = self.model.params[self.symbol]
        self.span = Span(float(span.lo), float(span.hi), span.integer)

    def curve(self, expr: sp.Expr) -> Curve:
        if stray := symbols_in(expr) - set(self.point):
            raise ModelError(f"{expr} mentions {min(stray, key=str)}. Give a function of the parameters.")
        function = lambdify([self.symbol, *self.held], expr)
        return lambda values: function(values, *map(float, self.held.values())) + np.zeros(len(values))

    def grid(self, limits: Limits, formulas: Iterable[sp.Expr]) -> np.ndarray:
        """With the point itself, where curves have their kinks. Coarser if each value costs a quadrature."""
        values = self.span.grid(limits, 41 if any(f.has(sp.Integral, sp.Sum) for f in formulas) else 241)
        return np.union1d(values, [self.start]) if values[0] < self.start < values[-1] else values

    def _step(self, value: float) -> float:
        """A natural distance here: to the nearer end, or the value's own size."""
        gaps = (value - self.span.lo, self.span.hi - value, max(1, abs(value)))
        return min(gap for gap in gaps if gap > 0)

    def neighbourhood(self) -> Limits:
        (lo, hi, integer), reach = self.span, 3 * self._step(self.start)
        if not math.isfinite(hi - lo):
            lo, hi = max(lo, self.start - reach), min(hi, self.start + reach)
        return lo - integer / 2, hi + integer / 2

    def lowest(self, curve: Curve) -> float:
        """Where a curve is least, sought at every scale and then more closely."""
        (lo, hi, integer), scales = self.span, np.geomspace(1e-6, 1e6, 25)
        values = np.concatenate([lo + scales, hi - scales, self.start + scales, self.start - scales])
        for _ in range(4):
            values = np.union1d(values.round() if integer else values, [self.start])
            values = values[(values > lo - integer) & (values < hi + integer)]
            best = int(np.argmin(np.nan_to_num(curve(values), nan=math.inf)))
            found = float(values[best])
            near = values[max(best - 1, 0) : best + 2]
            values = np.append(np.linspace(near[0], near[-1], 12), found)
        return found

    def valley(self, curve: Curve, bottom: float) -> Limits:
        """Limits around the least value of a discrepancy: the whole range, if that is not much more."""
        level = curve(np.array([bottom]))[0] + _NATS
        lo, hi = self.span.around(curve, bottom, level, 3 * max(self._step(bottom), abs(bottom)))
        return self.span[:2] if self.span.hi - self.span.lo < 4 * (hi - lo) else (lo, hi)


def _plain_value(span: Range, fraction: float) -> sp.Expr:
    gap = 9 if span.integer else 1
    if span.lo < 0 < span.hi:
        return sp.S.Zero
    if span.lo.is_finite and span.hi.is_finite:
        value = span.lo + sp.Rational(str(fraction)) * (span.hi - span.lo)
        return sp.floor(value) if span.integer else value
    return span.lo + gap if span.lo.is_finite else span.hi - gap
