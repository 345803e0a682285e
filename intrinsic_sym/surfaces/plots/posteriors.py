"""Plots of a posterior: its density, the expected loss, and regions for two parameters."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...deadline import bounded
from ...errors import ModelError
from ...inference.posterior import Posterior
from ...inference.results import Region, Test
from .canvas import DASHES, Limits, Span, axes, finish, matplotlib, parameter, tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EVIDENCE = ("mild", "strong", "decisive")
_FILLED = 0.88  # of the height; the legend has the rest


@bounded
def plot_posterior(
    post: Posterior,
    name: Any = None,
    level: float | None = 0.95,
    *,
    limits: Limits | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The marginal posterior of one parameter, with its intrinsic estimate and region.

    ``name`` defaults to the first parameter. ``level=None`` leaves out the estimate and the region, which
    do not exist where the expected loss is infinite.

    >>> from intrinsic_sym import models, posterior
    >>> plot_posterior(posterior(models.uniform, [0.3, 1.897, 1.2])).get_ylabel()
    'posterior density'
    """
    margin = _Margin(post, name, level)
    limits = limits or margin.bulk()
    values = margin.grid(limits, 400)
    heights, ax = post.pdf(**{margin.name: values}), axes(ax)
    (curve,) = ax.plot(values, heights, linestyle="" if margin.span.integer else "-", **margin.span.style(ax))
    if margin.region:
        inside = margin.region.contains(**{margin.name: values})
        shade: dict[str, Any] = {"color": curve.get_color(), "alpha": 0.25, "label": _interval(margin.region)}
        if margin.span.integer:
            ax.vlines(values[inside], 0, heights[inside], linewidth=3, **shade)
        else:
            ax.fill_between(values, heights, where=inside, linewidth=0, **shade)
        margin.mark_estimate(ax)
    ylabel = f"posterior {'probability' if margin.span.integer else 'density'}"
    ylim = (0, 1.03 * margin.span.ceiling(heights) / _FILLED or 1)
    return finish(ax, banner=True, xlim=limits, ylim=ylim, xlabel=tex(margin.name), ylabel=ylabel)


@bounded
def plot_loss(
    post: Posterior,
    name: Any = None,
    level: float = 0.95,
    *,
    limits: Limits | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The expected intrinsic loss of each value, with the estimate, the region and the test's thresholds.

    The estimate is the lowest point. A null value is tested by reading the curve against the thresholds,
    log 10, log 100 and log 1000. Other parameters are nuisance.

    >>> from intrinsic_sym import models, posterior
    >>> plot_loss(posterior(models.poisson, [2, 0, 3, 1])).get_ylabel()
    'expected loss (nats)'
    """
    margin = _Margin(post, name, level)
    if margin.region is None:
        raise ModelError("The level is None. Give a probability such as 0.95.")
    top = 1.15 * max(Test.THRESHOLDS[-1], margin.region.threshold)
    limits = limits or margin.valley(top)
    few = margin.span.integer and limits[1] - limits[0] <= 60
    values, losses = margin.span.trace(margin.loss, margin.grid(limits, 61 if few else 9), top)
    style = margin.span.style(ax := axes(ax))
    (curve,) = ax.plot(values, losses, **(style if few else {}))
    curve.set_clip_path(matplotlib("patches").Rectangle((0, 0), 1, _FILLED, transform=ax.transAxes))
    half, shade = margin.span.integer / 2, curve.get_color()
    for i, (lo, hi) in enumerate(margin.region.intervals):
        lo, hi, label = max(lo - half, limits[0]), min(hi + half, limits[1]), _interval(margin.region)
        ax.axvspan(lo, hi, ymax=_FILLED, color=shade, alpha=0.15, linewidth=0, label=None if i else label)
    margin.mark_estimate(ax)
    _mark_thresholds(ax)
    ylim, ylabel = (0, top / _FILLED), "expected loss (nats)"
    return finish(ax, banner=True, xlim=limits, ylim=ylim, xlabel=tex(margin.name), ylabel=ylabel)


def _mark_thresholds(ax: "Axes") -> None:
    for height in Test.THRESHOLDS:
        ax.axhline(height, color="grey", linestyle=":", linewidth=1)
    side = ax.secondary_yaxis("right")
    side.set_yticks(Test.THRESHOLDS, _EVIDENCE, fontsize="small", color="dimgrey")
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)


@bounded
def plot_contours(
    post: Posterior, *names: Any, levels: Sequence[float] = (0.5, 0.95), ax: "Axes | None" = None
) -> "Axes":
    """The joint intrinsic regions of two parameters, which are contours of the expected loss.

    ``names`` defaults to the first two. If the model has no others, the posterior density is shaded behind.

    >>> from intrinsic_sym import models, posterior
    >>> post = posterior(models.normal, [4.1, 5.3, 3.8, 6.0, 5.1, 4.4])
    >>> plot_contours(post, "sigma", "mu", levels=[0.9]).get_xlabel()
    '$\\\\sigma$'
    """
    model = _numeric(post).model
    pair = [parameter(model, name).name for name in names or list(model.params)[:2]]
    if len(pair) != 2 or pair[0] == pair[1] or not np.size(levels):
        raise ModelError("Contours need two parameters and a level. For one parameter use plot_loss.")
    regions = [post.region(level, *pair) for level in sorted(np.ravel(levels).tolist())]
    edges = [[edge[:, [*map(region.names.index, pair)]] for edge in region.contour] for region in regions]
    found, ax = post.estimate(*pair), axes(ax)
    Span(-math.inf, math.inf, integer=False).style(ax)
    ax.plot(*(found[name] for name in pair), "o", color="C3", label="intrinsic estimate", zorder=3)
    for i, (region, pieces) in enumerate(zip(regions, edges, strict=True)):
        joined = np.vstack([part for piece in pieces for part in (piece, [[math.nan] * 2])])
        ax.plot(
            *joined.T,
            DASHES[i % len(DASHES)],
            color="k",
            linewidth=1.2,
            label=f"{100 * region.level:g}% region",
        )
    outer = np.vstack(edges[-1])
    lo, hi = (
        outer.min(axis=0) - np.ptp(outer, axis=0) / 8,
        outer.max(axis=0) + np.ptp(outer, axis=0) * [0.125, 0.35],
    )
    if len(model.params) == 2:
        mesh = np.meshgrid(*np.linspace(lo, hi, 120).T)
        heights = post.pdf(**dict(zip(pair, mesh, strict=True)))
        shades = np.quantile(heights[np.isfinite(heights)], 0.999) * np.linspace(0.02, 0.95, 10)
        ax.contourf(*mesh, heights, shades, cmap="Blues", extend="max", alpha=0.7)
        ax.fill([], [], color="C0", alpha=0.4, linewidth=0, label="posterior density")
    return finish(
        ax, banner=True, xlim=(lo[0], hi[0]), ylim=(lo[1], hi[1]), xlabel=tex(pair[0]), ylabel=tex(pair[1])
    )


def save_overview(post: Posterior, names: Sequence[str], level: float, path: str) -> None:
    """A picture with each parameter's posterior beside its expected loss. It needs no screen."""
    figure = matplotlib("figure").Figure(figsize=(10, 3.4 * len(names)), layout="constrained")
    for name, (left, right) in zip(names, figure.subplots(len(names), 2, squeeze=False), strict=True):
        plot_posterior(post, name, level, ax=left)
        plot_loss(post, name, level, ax=right)
    figure.savefig(path, dpi=150)


def _numeric(post: Any) -> Posterior:
    if not isinstance(post, Posterior):
        raise ModelError(f"Expected a posterior, not {post!r}. Make one with posterior(model, data).")
    return post


def _interval(region: Region) -> str:
    return _quoting(f"{100 * region.level:g}% region", region, *region.intervals)


def _quoting(label: str, region: Region | None, *pieces: Sequence[float]) -> str:
    """A label with numbers in enough digits to tell the region's ends apart, unless they would not fit."""
    lo, hi = region.intervals[0] if region else (0, 0)
    size = max(abs(lo), abs(hi)) if 0 < hi - lo < math.inf else 0
    needed = [2.5 + math.log10(size / (hi - lo)), (size < 1e6) * (1 + math.log10(size))] if size else []
    digits = int(max([3, *needed]))
    numbers = " and ".join(" to ".join(f"{end:.{digits}g}" for end in piece) for piece in pieces)
    return f"{label}: {numbers}" if digits <= 6 else label


class _Margin:
    """One parameter of a posterior on an axis."""

    def __init__(self, post: Posterior, name: Any, level: float | None) -> None:
        symbol = parameter(_numeric(post).model, name)
        self.post, self.name, declared = post, symbol.name, post.model.params[symbol]
        self.region = None if level is None else post.region(level, symbol)
        self.estimate = math.nan if level is None else post.estimate(symbol)[symbol]
        self.quantiles = post.quantile([0, 0.001, 0.25, 0.75, 0.999, 1], symbol)
        ends = zip((declared.lo, declared.hi), (-math.inf, math.inf), strict=True)
        lo, hi = (float(end) if end.is_number else widest for end, widest in ends)
        self.span = Span(lo, hi, declared.integer)
        edges = [end for pair in self.region.intervals for end in pair] if self.region else []
        self.marks = np.array([mark for mark in (*edges, self.estimate) if math.isfinite(mark)])

    def loss(self, values: np.ndarray) -> np.ndarray:
        return self.post.expected_loss(**{self.name: values})

    def bulk(self) -> Limits:
        """Nearly all of the mass, but not the whole of a long tail."""
        _, lo, lower, upper, hi, _ = self.quantiles
        reach = 5 * (upper - lower) + self.span.integer
        return self._padded(max(lo, lower - reach), min(hi, upper + reach))

    def valley(self, level: float) -> Limits:
        lo, hi = self.bulk()
        start = float(np.clip(self.estimate, lo, hi))
        return self._padded(*self.span.around(self.loss, start, level, 2 * (hi - lo)), margin=0)

    def _padded(self, *ends: float, margin: float = 0.05) -> Limits:
        lo, hi = min(*ends, *self.marks), max(*ends, *self.marks)
        pad, half = margin * (hi - lo), self.span.integer / 2
        return float(max(lo - pad, self.span.lo) - half), float(min(hi + pad, self.span.hi) + half)

    def grid(self, limits: Limits, points: int) -> np.ndarray:
        """Closer where the mass is, and with the marks and both sides of an end of the support."""
        values = self.span.grid(limits, points)
        extra = [self.marks, self.post.quantile(np.linspace(0.02, 0.98, points // 4), self.name)]
        if not self.span.integer:
            extra += [self.quantiles[[0, -1]] + side * 1e-6 * np.ptp(values) for side in (-1, 1)]
        more = np.concatenate(extra)
        return np.union1d(values, more[(more > values[0]) & (more < values[-1])])

    def mark_estimate(self, ax: "Axes") -> None:
        kind = "marginal " * (len(self.post.model.params) > 1)  # which differs from the joint estimate
        label = _quoting(f"{kind}estimate", self.region, [self.estimate])
        ax.axvline(self.estimate, ymax=_FILLED, color="C3", linestyle="--", label=label)
