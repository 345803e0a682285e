"""Plots of a simulation study: coverage and risk."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import ModelError, suggestion
from .canvas import DASHES, axes, equalities, finish, tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ...inference.simulation import Study

Row = dict[str, Any]


def plot_coverage(study: "Study", name: Any = None, *, along: Any = None, ax: "Axes | None" = None) -> "Axes":
    """How often each method's region for one parameter held the truth, beside the nominal level.

    ``study`` comes from ``simulate``. ``along`` is "n" or a parameter, by default whichever takes the most
    values. Bars are two standard errors each way.

    >>> from intrinsic_sym import models, simulate
    >>> study = simulate(models.poisson, {"mu": 2}, n=[2, 4], replicates=20, progress=False)
    >>> plot_coverage(study).get_xlabel()
    '$n$'
    """
    rows, level = _rows(study, "coverage", name), study.level or math.nan
    ax, title, xlabel = _draw(rows, "coverage", along, ax)
    ax.axhline(level, color="grey", linewidth=1, zorder=0, label=f"nominal {100 * level:g}%")
    lo, hi = ax.get_ylim()
    ylim = (min(lo, level - 0.05), min(max(hi, level + 0.05), 1.005))
    return finish(ax, title, ylim=ylim, ylabel=f"coverage of {tex(rows[0]['parameter'])}", xlabel=xlabel)


def plot_risk(study: "Study", *, along: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Each method's intrinsic risk: the mean discrepancy of the whole sample between estimate and truth.

    The arguments are as in ``plot_coverage``. The legend says where a risk is infinite.

    >>> from intrinsic_sym import models, simulate
    >>> study = simulate(models.uniform, {"theta": [1, 2]}, 5, 20, estimators={"mle": max}, progress=False)
    >>> plot_risk(study).get_legend_handles_labels()[1]
    ['intrinsic', 'mle']
    """
    ax, title, xlabel = _draw(_rows(study, "risk", None), "risk", along, ax)
    return finish(ax, title, ylabel="intrinsic risk (nats)", xlabel=xlabel)


def _rows(study: Any, figure: str, name: Any) -> list[Row]:
    """Those of one parameter, for the methods that have this figure."""
    rows = [row for row in getattr(study, "rows", ()) if figure in row]
    if not rows:
        raise ModelError(
            f"There is no {figure} here. Give the result of simulate, with a level for coverage."
        )
    names = list(dict.fromkeys(row["parameter"] for row in rows))
    chosen = _one_of(names, names[0] if name is None else name)
    methods = {row["method"] for row in rows if not math.isnan(row[figure])}
    if not methods:
        raise ModelError(f"No method of this study has a {figure}. Give simulate a prior.")
    return [row for row in rows if row["parameter"] == chosen and row["method"] in methods]


def _one_of(names: list[str], name: Any) -> str:
    if str(name) not in names:
        raise ModelError(
            f"The study has no {name}. Choose {' or '.join(names)}.{suggestion(str(name), names)}"
        )
    return str(name)


def _draw(rows: list[Row], figure: str, along: Any, ax: "Axes | None") -> tuple["Axes", str, str]:
    """A line for each method and each value of the other settings that vary."""
    columns = list(rows[0])
    settings = {key: {row[key] for row in rows} for key in ("n", *columns[: columns.index("n")])}
    along = (
        max(settings, key=lambda key: len(settings[key])) if along is None else _one_of([*settings], along)
    )
    varied = [key for key in settings if key != along and len(settings[key]) > 1]
    lines: dict[tuple[str, str], list[Row]] = {}
    for row in sorted(rows, key=lambda row: row[along]):
        lines.setdefault((row["method"], equalities({key: row[key] for key in varied})), []).append(row)
    methods, cases = (list(dict.fromkeys(keys)) for keys in zip(*lines, strict=True))
    ax = axes(ax)
    for (method, case), line in lines.items():
        x, y, error = np.array([[row[key] for row in line] for key in (along, figure, f"{figure}_se")])
        finite, i = np.isfinite(y), methods.index(method)
        label = ", ".join(filter(None, [method, case, "" if finite.all() else "not finite where not drawn"]))
        style = f"C{i % 10}{'os^Dv'[i % 5]}{DASHES[cases.index(case) % len(DASHES)]}"
        y[~finite] = error[~finite] = np.nan
        ax.errorbar(x, y, 2 * error, fmt=style, label=label, markersize=4, capsize=2, elinewidth=0.8)
    _mark_settings(ax, sorted(settings[along]))
    fixed = {key: rows[0][key] for key in settings if key != along and key not in varied}
    return ax, equalities(fixed), tex(along)


def _mark_settings(ax: "Axes", values: list[float]) -> None:
    """A tick at each of a few values, on a log scale if they grow like powers."""
    if values[0] > 0 and values[-1] > 8 * values[0] and np.median(values) < values[-1] / 3:
        ax.set_xscale("log")
        ax.minorticks_off()
    if len(values) <= 10:
        ax.set_xticks(values, [f"{value:g}" for value in values])
