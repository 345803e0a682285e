"""lambdify, the checks and export."""

from functools import partial

import numpy as np
import sympy as sp
from scipy import integrate, stats

import intrinsic_sym as isym

from .harness import Call, Case


def divergence(name: str, size: int | None = None) -> tuple[list[sp.Symbol], sp.Expr]:
    p = isym.models[name] if size is None else isym.models[name](size)
    q = p.renamed("_q")
    return [*p.params, *q.params], isym.kl_divergence(p, q)


def compiling(make, size: int) -> Call:
    return partial(make, *divergence("dirichlet", size))


def calling(make, name: str, count: int, gap: float = 0.5) -> Call:
    symbols, expr = divergence(name)
    first = np.random.default_rng(0).uniform(0.5, 5, (len(symbols) // 2, count))
    return partial(make(symbols, expr), *first, *(first * (1 + gap)))


def one_by_one(count: int, digits: int) -> Call:
    """What SymPy needs to be right at nearly equal parameters."""

    def make(symbols: list[sp.Symbol], expr: sp.Expr):
        return np.vectorize(lambda *at: expr.evalf(digits, subs=dict(zip(symbols, at, strict=True))))

    return calling(make, "gamma", count, 1e-7)


def skew_normal_by_quad(count: int) -> Call:
    def one(a: float, b: float) -> float:
        def integrand(x: float) -> float:
            log_p = stats.norm.logcdf(a * x)
            return 2 * stats.norm.pdf(x) * np.exp(log_p) * (log_p - stats.norm.logcdf(b * x))

        return integrate.quad(integrand, -np.inf, np.inf, epsrel=1e-9)[0]

    return calling(lambda *_: np.vectorize(one), "skew_normal", count)


def exporting(write, size: int) -> Call:
    return partial(write, divergence("dirichlet", size)[1])


def case(function: str, given: str, ours, peer, peer_name: str) -> Case:
    return Case(function, given, partial(*ours), partial(*peer), peer_name)


CASES = [
    *(
        case("lambdify", f"compile a Dirichlet KL, {k} parts",
             (compiling, isym.lambdify, k), (compiling, sp.lambdify, k), "SymPy")
        for k in (2, 20)
    ),
    *(
        case("lambdify", f"gamma KL at {n:,} points",
             (calling, isym.lambdify, "gamma", n), (calling, sp.lambdify, "gamma", n), "SymPy, unguarded")
        for n in (1, 10_000, 100_000)
    ),
    *(
        case("lambdify", f"gamma KL at {n} nearly equal points",
             (calling, isym.lambdify, "gamma", n, 1e-7), (one_by_one, n, 15), "SymPy evalf")
        for n in (10, 100)
    ),
    *(
        case("lambdify", f"gamma KL to {d} digits at 10 points",
             (calling, partial(isym.lambdify, digits=d), "gamma", 10, 1e-7),
             (one_by_one, 10, d), "SymPy evalf")
        for d in (30, 300)
    ),
    *(
        case("lambdify", f"skew normal KL, an integral, at {n} points",
             (calling, isym.lambdify, "skew_normal", n), (skew_normal_by_quad, n), "SciPy quad")
        for n in (10, 100)
    ),
    *(
        case("export", f"a Dirichlet KL to R, {k} parts",
             (exporting, partial(isym.export, language="r"), k),
             (exporting, partial(sp.rcode, strict=False), k), "SymPy rcode")
        for k in (2, 20)
    ),
]  # fmt: skip
