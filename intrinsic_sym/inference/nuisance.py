"""The least divergence over a null's free parameters: in symbols, or else by Newton's method."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain
from ..algebra.ranges import Range
from ..algebra.rational import factor
from ..algebra.solving import INFINITE, invert
from ..algebra.tidy import tidy
from ..algebra.trees import holds, substitute, symbols_in
from ..deadline import attempt
from ..numeric.points import sampled_sign
from .quadrature.bounds import gaps, unbounded
from .quadrature.formulas import compiled
from .quadrature.panels import Array

_ROUNDS = 80


class Branch(NamedTuple):
    """A candidate for the least divergence: ``value`` minimised over ``free``, if no limit is negative."""

    value: sp.Expr
    free: tuple[tuple[sp.Symbol, Range], ...] = ()
    limits: tuple[sp.Expr, ...] = ()

    def fixing(self, symbol: sp.Symbol, value: sp.Expr) -> "Branch":
        at = {symbol: value}
        free = tuple((s, span.xreplace(at)) for s, span in self.free if s != symbol)
        return Branch(substitute(self.value, at), free, tuple(substitute(limit, at) for limit in self.limits))


def faces(branch: Branch, domain: Domain, start: int = 0) -> Iterator[Branch]:
    """The least value lies inside the limits or on some of them: a branch for each possibility."""
    yield branch
    for i, limit in enumerate(branch.limits[start:], start):
        for symbol, span in reversed(branch.free):
            if (wall := invert(limit, symbol, sp.S.Zero, domain | dict(branch.free))) is not None:
                inside = [gap for gap in gaps(wall, span) if not domain.is_nonnegative(gap)]
                others = (*branch.limits[:i], *branch.limits[i + 1 :], *inside)
                yield from faces(branch._replace(limits=others).fixing(symbol, wall), domain, i)
                break


def solved(branch: Branch, domain: Domain) -> Branch | None:
    """The branch without each free parameter whose best value has a formula. None if it has no minimum."""
    if branch.value.has(sp.nan, sp.zoo):
        return None
    allowed = domain
    for limit in branch.limits:
        if symbols_in(limit).isdisjoint(dict(branch.free)):
            allowed = allowed.assuming(limit)
    for symbol in (symbol for symbol, span in reversed(branch.free) if not span.integer):
        inner = allowed | dict(branch.free)
        if any(symbol in span.free_symbols for _, span in branch.free) or holds(
            branch.value, sp.Integral, sp.Sum, sp.Piecewise, sp.Abs
        ):
            continue
        slope = factor(derivative(branch.value, symbol))
        if inner.sign(slope) is not None and any(symbol in symbols_in(limit) for limit in branch.limits):
            return None
        if (best := attempt(2, lambda: _minimum(slope, symbol, inner))) is not None:  # noqa: B023
            return solved(branch.fixing(symbol, tidy(best, inner)), domain)
    limits = [limit for limit in map(factor, branch.limits) if not domain.is_nonnegative(limit)]
    return (
        None if any(domain.is_positive(-limit) for limit in limits) else branch._replace(limits=tuple(limits))
    )


def _minimum(slope: sp.Expr, symbol: sp.Symbol, domain: Domain) -> sp.Expr | None:
    """The only zero of the slope, if it lies in the range and the slope rises through it."""
    changing = domain.open_factor(slope)
    root = invert(changing, symbol, sp.S.Zero, domain)
    if root is None or root.has(sp.I, sp.nan, sp.zoo):
        return None
    others = Domain({s: span for s, span in domain.items() if s != symbol}, domain.facts)
    wanted = [*gaps(root, domain[symbol]), substitute(derivative(changing, symbol), {symbol: root})]
    return root if all(others.is_nonnegative(e) or sampled_sign(e, others) == 1 for e in wanted) else None


class Minimiser:
    """Finds a branch's free parameters at every point at once, on scales that have no ends."""

    def __init__(
        self,
        branch: Branch,
        own: dict[sp.Symbol, sp.Symbol],
        params: Domain,
        action: Sequence[sp.Symbol],
        careful: bool,
    ):
        """Each search starts from the point's ``own`` value of the parameter."""
        self.unknowns = [sp.Dummy("w") for _ in branch.free]
        self.chart: dict[sp.Symbol, sp.Expr] = {}
        starts = []
        for (symbol, span), w in zip(branch.free, self.unknowns, strict=True):
            self.chart[symbol] = unbounded(span.xreplace(self.chart), w, own[symbol])[0]
            starts.append(unbounded(span.xreplace({s: own[s] for s, _ in branch.free}), w, own[symbol])[1])
        value = substitute(branch.value, self.chart)
        gradient = [derivative(value, w) for w in self.unknowns]
        hessian = [
            derivative(gradient[min(i, j)], self.unknowns[max(i, j)])
            for i in range(len(starts))
            for j in range(len(starts))
        ]
        self.start = compiled(params, action, starts, careful=False)
        self.taylor = compiled(params, [*action, *self.unknowns], [value, *gradient, *hessian], careful)
        self.nearest = None  # for a lone integer, the unknown at the whole numbers on either side
        if (span := branch.free[0][1]).integer:
            sides = (side(self.chart[branch.free[0][0]]) for side in (sp.floor, sp.ceiling))
            unknowns = [unbounded(span, self.unknowns[0], side)[1] for side in sides]
            self.nearest = compiled(params, [*action, *self.unknowns], unknowns, careful=False)
        self.reach = np.array(
            [np.inf if span.lo in INFINITE and span.hi in INFINITE else 3.0 for _, span in branch.free]
        )

    def __call__(self, *arguments: Array) -> list[Array]:
        shape = np.broadcast(*arguments).shape
        flat = np.array([np.broadcast_to(argument, shape).ravel() for argument in arguments])
        w = np.nan_to_num(np.array(np.broadcast_arrays(*self.start(*flat), flat[0])[:-1]), posinf=0, neginf=0)
        best, step = np.full(w.shape[1], np.inf), np.zeros_like(w)
        active, hope = np.arange(len(best)), best.copy()
        for _ in range(_ROUNDS):
            trial = w[:, active] + step[:, active]
            value, *slopes = np.broadcast_arrays(*self.taylor(*flat[:, active], *trial))
            newton, gain = self._newton(value, np.array(slopes))
            better = value <= best[active] + 1e-13 * (1 + abs(value))
            w[:, active] = np.where(better, trial, w[:, active])
            # A minimum at the end of a range is infinitely far, and each step only gains one unit on it.
            last = step[:, active]
            onward = np.where((newton * np.sign(last) > 0.8) & (abs(last) > 0.8), last.clip(-3, 3), 0)
            step[:, active] = np.where(better, newton + onward, last / 4)
            best[active] = np.where(better, value, best[active])
            # A short last step squares the error. A long one, towards the end of a range, does not.
            enough = np.where((abs(newton) < 0.003).all(axis=0), 3e-6, 1e-8)
            done = better & ~(gain > enough * abs(value) + 1e-24)
            w[:, active[done]] += np.nan_to_num(newton[:, done])
            hope[active] = np.where(better, gain, hope[active] / 4)
            done |= ~better & (hope[active] < 1e-10 * abs(best[active]))  # the rest is lost in rounding
            active = active[~done & (abs(step[:, active]) > 1e-15 * abs(trial)).any(axis=0)]
            if not len(active):
                break
        if self.nearest:
            below, above = self.nearest(*flat, *w)
            w = np.where(self.taylor(*flat, above)[0] < self.taylor(*flat, below)[0], above, below)
        return list(w.reshape(-1, *shape))

    def _newton(self, value: Array, slopes: Array) -> tuple[Array, Array]:
        """A downhill step, even where the function is not convex, and twice the fall that it predicts."""
        size = len(self.unknowns)
        gradient, hessian = slopes[:size], np.nan_to_num(slopes[size:], posinf=0, neginf=0)
        # Far up an exponential wall Newton's steps are tiny. Those for the log of the value are not.
        flatter = hessian - np.nan_to_num((gradient / (abs(value) + 4))[:, None] * gradient).reshape(
            size**2, -1
        )
        hessian = np.where(value > 2, flatter + 0.05 * hessian, hessian)
        if size == 1:
            step = -gradient / (abs(hessian) + 1e-300)
        else:
            scale = 1 / np.sqrt(abs(hessian[:: size + 1]) + 1e-200)
            sizes, axes = np.linalg.eigh(
                (hessian.reshape(size, size, -1) * scale * scale[:, None]).transpose(2, 0, 1)
            )
            along = np.einsum("nij,in->nj", axes, gradient * scale) / np.maximum(abs(sizes), 1e-12)
            step = -np.einsum("nij,nj->in", axes, along) * scale
        step = step / np.maximum(1, (abs(step) / self.reach[:, None]).max(axis=0))
        return step, -(gradient * step).sum(axis=0)
