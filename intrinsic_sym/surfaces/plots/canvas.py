"""What the plots share: their axes, labels and limits."""

import importlib
import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sympy as sp

from ...algebra.typesetting import latex
from ...errors import IntrinsicError, ModelError
from ...model.declaration import Model, require_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curve = Callable[[np.ndarray], np.ndarray]
Limits = tuple[float, float]
DASHES = ("-", "--", "-.", ":")  # so that curves differ in print too


def matplotlib(module: str) -> ModuleType:
    try:
        return importlib.import_module(f"matplotlib.{module}")
    except ImportError as error:
        raise IntrinsicError(
            "Plots need Matplotlib, which is the extra `plots`. Install it with: pip install matplotlib"
        ) from error


def axes(ax: "Axes | None") -> "Axes":
    return matplotlib("pyplot").subplots(figsize=(6, 3.8), layout="constrained")[1] if ax is None else ax


def finish(ax: "Axes", title: str = "", banner: bool = False, **settings: Any) -> "Axes":
    """Labels and the legend. A ``banner`` is a legend across the top, where the plot has left room."""
    ax.set(**settings)
    ax.set_title(title, fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        place: dict[str, Any] = {"loc": "upper center", "ncols": 2, "borderaxespad": 0} if banner else {}
        ax.legend(fontsize="small", edgecolor="none", handlelength=1.6, columnspacing=1, **place)
    return ax


def tex(name: Any) -> str:
    return f"${latex(sp.Symbol(str(name)))}$"


def equalities(values: Mapping[Any, Any]) -> str:
    return ", ".join(f"{tex(name)} = {float(value):.6g}" for name, value in values.items())


def parameter(model: Model, name: Any) -> sp.Symbol:
    """The named parameter, or the first."""
    if not require_model(model).params:
        raise ModelError("The model has no parameter to put on the axis. Leave one unbound.")
    symbol = next(iter(model.params)) if name is None else model.symbol(name)
    if symbol not in model.params:
        raise ModelError(f"{symbol} is not a parameter. Choose one of {', '.join(map(str, model.params))}.")
    return symbol


class Span(NamedTuple):
    """The values that may go on an axis. Real ends are left out, and integer ends are not."""

    lo: float
    hi: float
    integer: bool

    def grid(self, limits: Limits, points: int) -> np.ndarray:
        """Points between the limits, as far as they are in the span."""
        lo, hi = max(limits[0], self.lo), min(limits[1], self.hi)
        if not (lo <= hi and limits[0] < limits[1] and math.isfinite(hi - lo)):
            raise ModelError(
                f"The limits are {limits}. Give two finite numbers in order, from {self.lo:g} to {self.hi:g}."
            )
        if self.integer:
            return np.unique(np.linspace(math.ceil(lo), math.floor(hi), points).round())
        values = np.linspace(lo, hi, points)
        return np.clip(values, self.lo + (hi - lo) / 4000, self.hi - (hi - lo) / 4000)

    def trace(self, curve: Curve, values: np.ndarray, top: float) -> tuple[np.ndarray, np.ndarray]:
        """A costly curve's points, with more of them only where it bends below the top of the picture."""
        heights = curve(values)
        for _ in range(6):
            x, y = values / np.ptp(values), np.minimum(heights / top, 2)
            turns = np.abs(np.diff(np.arctan2(np.diff(y), np.diff(x)), prepend=math.nan, append=math.nan))
            sags = np.fmax(turns[:-1], turns[1:]) * np.hypot(np.diff(x), np.diff(y)) / 8
            middles = ((values[:-1] + values[1:]) / 2)[(sags > 0.0015) & (np.fmin(y[:-1], y[1:]) < 1)]
            if not len(new := np.setdiff1d(middles.round() if self.integer else middles, values)):
                break
            values, order = np.unique(np.append(values, new), return_index=True)
            heights = np.append(heights, curve(new))[order]
        return values, heights

    def around(self, curve: Curve, start: float, level: float, most: float) -> Limits:
        """Where a curve that rises from ``start`` passes the level, if within ``most`` each way."""
        offsets = most * 0.8 ** np.arange(100, -1, -1)

        def reach(ladder: np.ndarray) -> float:
            ladder = ladder.round() if self.integer else ladder
            inside = ladder[(ladder > self.lo) & (ladder < self.hi)]
            first = bisect_left(inside, True, key=lambda value: not curve(np.array([value]))[0] < level)
            return float(inside[first] if first < len(inside) else np.clip(ladder[-1], self.lo, self.hi))

        return reach(start - offsets), reach(start + offsets)

    def style(self, ax: "Axes") -> dict[str, Any]:
        """Set ticks that are few enough for long numbers, and give whole numbers a dot each."""
        if ax.get_xscale() == "linear":
            ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10], integer=self.integer)
        return {"marker": "o", "markersize": 3} if self.integer else {}

    def ceiling(self, heights: np.ndarray) -> float:
        """A height that shows the whole of a curve, but for a pole at either end."""
        finite = heights[np.isfinite(heights)]
        if self.integer or len(finite) < 5:
            return float(finite.max(initial=0))
        margin = 1 + len(finite) // 50
        left, right = finite[0] > 2 * finite[margin], finite[-1] > 2 * finite[-margin - 1]
        return float(finite[margin * left : len(finite) - margin * right].max())
