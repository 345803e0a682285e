"""The command line, the data reader, the plots and the import. Each command runs in a new process."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import intrinsic_sym as isym
from intrinsic_sym.surfaces.cli.datafile import read_columns

from .harness import Call, Case, Setup

FOLDER = tempfile.TemporaryDirectory()
COMMAND = "import sys; from intrinsic_sym.surfaces.cli import main; sys.exit(main())"
BY_HAND = """
import sys, numpy as np, pandas as pd
from scipy import integrate, optimize, stats
x = pd.read_csv(sys.argv[1])["hours"]
post = stats.gamma(len(x), scale=1 / x.sum())
lo, hi = post.ppf([1e-10, 1 - 1e-10])
def loss(a):
    def f(t):
        r = min(t / a, a / t)
        return (r - 1 - np.log(r)) * post.pdf(t)
    return len(x) * integrate.quad(f, lo, hi, points=[a])[0]
best = optimize.minimize_scalar(loss, bounds=(lo, hi), options={"xatol": 1e-10}).x
ends = optimize.brentq(lambda p: loss(post.ppf(p)) - loss(post.ppf(p + 0.95)), 1e-6, 0.05 - 1e-6)
print(best, post.ppf([ends, ends + 0.95]))
"""


def python(code: str, *arguments: str | Callable[[], str]) -> Setup:
    def setup() -> Call:
        words = [word() if callable(word) else word for word in arguments]
        return partial(subprocess.run, [sys.executable, "-c", code, *words], check=True, capture_output=True)

    return setup


def written(name: str, text: str) -> str:
    path = Path(FOLDER.name, name)
    path.write_text(text)
    return str(path)


def hours(n: int) -> np.ndarray:
    return np.random.default_rng(0).exponential(100, n).round(2) + 0.01


def data_file(n: int) -> str:
    return written("data.csv", "id,hours\n" + "".join(f"{i},{x:.2f}\n" for i, x in enumerate(hours(n))))


def claims_file(n: int) -> str:
    lines = ["import intrinsic_sym as isym", "paper = isym.Paper('Moments', domain={'theta': (0, 'oo')})"]
    derived = "lambda: isym.expectation(isym.models.exponential, 'x^{0}')"
    claim = f"paper.claim('moment {{0}}', printed='factorial({{0}})/theta^{{0}}', derived={derived})"
    return written("claims.py", "\n".join([*lines, *(claim.format(k + 1) for k in range(n))]))


def picture(name: str, subject: Callable[[], object]) -> Setup:
    """From the subject to a PNG."""

    def draw(plot: Callable, given: object) -> None:
        figure = Figure()
        plot(given, ax=figure.subplots())
        figure.savefig(io.BytesIO())

    return lambda: partial(draw, getattr(isym, name), subject())


def posterior(family: str, n: int) -> isym.Posterior:
    return isym.posterior(isym.models[family], hours(n))


def study(points: int) -> object:
    truth = {"mu": np.linspace(1, 5, points)}
    return isym.simulate(isym.models.poisson, truth, n=1, replicates=20, progress=False)


def estimate(n: int) -> Case:
    file = partial(data_file, n)
    ours = python(COMMAND, "estimate", "exponential", file, "--column", "hours")
    return Case(
        "intrinsic-sym estimate", f"exponential, {n:,} rows", ours, python(BY_HAND, file), "SciPy script"
    )


def reading(n: int) -> Case:
    return Case(
        "reading a data file",
        f"{n:,} rows",
        lambda: partial(read_columns, data_file(n), ["x"], ["hours"]),
        lambda: partial(pd.read_csv, data_file(n)),
        "pandas",
    )


BASE = python("import sympy, numpy"), "import sympy, numpy"
CASES = [
    Case("import intrinsic_sym", "alone", python("import intrinsic_sym"), *BASE),
    Case("import intrinsic_sym", "and Model", python("from intrinsic_sym import Model"), *BASE),
    Case("intrinsic-sym --help", "", python(COMMAND, "--help"), python("pass"), "starting Python"),
    Case("intrinsic-sym models", "the whole list", python(COMMAND, "models")),
    *(
        Case("intrinsic-sym derive", name, python(COMMAND, "derive", name))
        for name in ("rayleigh", "split_normal")
    ),
    *map(estimate, (100, 100_000)),
    *map(reading, (10_000, 100_000)),
    *(
        Case("intrinsic-sym verify", f"{n} claims", python(COMMAND, "verify", partial(claims_file, n)))
        for n in (3, 30)
    ),
    *(
        Case(plot, family, picture(plot, partial(getattr, isym.models, family)))
        for plot in ("plot_divergences", "plot_priors")
        for family in ("lindley", "kumaraswamy")
    ),
    *(
        Case(plot, f"{family}, n = {n}", picture(plot, partial(posterior, family, n)))
        for plot, family in (
            ("plot_posterior", "lindley"),
            ("plot_loss", "lindley"),
            ("plot_contours", "gamma"),
        )
        for n in (30, 300)
    ),
    *(
        Case(plot, f"{points} true values", picture(plot, partial(study, points)))
        for plot in ("plot_coverage", "plot_risk")
        for points in (5, 50)
    ),
]
