"""A log density known up to a constant: its formulas, compiled once, and the numbers that fill them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ...algebra.domain import Domain
from ...algebra.solving import invert
from ...algebra.trees import holds, nodes, symbols_in
from ...numeric.compile import compile_fast
from .axis import Axis, pick
from .bounds import arrange, constant_part
from .formulas import SLOW, Compiled, compiled, distinct, has_gaps, kinks_of
from .panels import FIRST, Array
from .tabulation import tables

Point = Sequence[Any]  # an array for each parameter, as declared; a lone one may be followed by its gaps

_BLOCK = 1 << 16  # elements of one temporary array in a sum over the data
_SWAMPED = 2e13  # terms this large leave a difference with two decimals
_HINTS = 48
_KINKS = 4096


@dataclass(frozen=True)
class Kernel:
    """The log density ``collapsed + sum(rest over the data)``, where every constraint is non-negative."""

    params: Domain
    collapsed: sp.Expr = sp.S.Zero
    constants: tuple[sp.Symbol, ...] = ()
    constraints: tuple[sp.Expr, ...] = ()
    rest: sp.Expr = sp.S.Zero
    variables: tuple[sp.Symbol, ...] = ()
    signs: Domain = field(default_factory=Domain)  # what is known of the constants

    @property
    def size(self) -> sp.Expr:
        """The number of observations, which is the first constant. A model's own density has none."""
        return self.constants[0] if self.constants else sp.S.Zero


class Sample(NamedTuple):
    """The numbers for one kernel, from one sample or from each of a batch.

    ``constants`` are indexed by sample, if there are several. ``data`` are indexed by variable,
    observation and sample, and ``counts`` says how often each observation occurs.
    """

    size: float = 1
    constants: tuple[Any, ...] = ()
    data: Array = np.empty((0, 1, 1))
    counts: Array | None = None
    rows: int = 1

    def take(self, row: Array) -> "Sample":
        constants = tuple(c[row] if c.ndim else c for c in self.constants)
        data = self.data[..., row] if self.data.shape[-1] > 1 else self.data
        return Sample(self.size, constants, data, self.counts, len(row))

    def distinct(self) -> tuple[Array, Array]:
        """The first of each set of samples with one likelihood, and which of those each sample is like."""
        data = np.sort(self.data, axis=1) if len(self.data) == 1 else self.data
        columns = [np.broadcast_to(column, self.rows) for column in (*self.constants, *np.vstack([*data]))]
        _, first, again = np.unique(np.transpose(columns), axis=0, return_index=True, return_inverse=True)
        return first, again.ravel()

    def one(self, row: int) -> "Sample":
        found = self.take(np.array([row]))
        return found._replace(constants=tuple(np.float64(c.item()) for c in found.constants))


class Form:
    """A kernel compiled for one order of its parameters, each ranging over what the earlier ones leave."""

    def __init__(self, kernel: Kernel, order: tuple[int, ...], careful: bool):
        params, self.kernel, self.order = kernel.params, kernel, order
        self.symbols = [list(params)[i] for i in order]
        arranged = arrange(kernel.signs | params, kernel.constraints, self.symbols)
        self.ranges, self.exact = list(arranged.ranges.values()), not arranged.leftover
        self.anchors = [1 if not r.lo.has(-sp.oo) else -1 if not r.hi.has(sp.oo) else 0 for r in self.ranges]
        self.ends = [
            compile_fast([*self.symbols[:i], *kernel.constants], [r.lo, r.hi])
            for i, r in enumerate(self.ranges)
        ]
        self.tables = tables(kernel.collapsed, params) if kernel.size != 0 else []
        direct = kernel.collapsed - sp.Add(*(table.terms for table in self.tables))
        bulk = sp.S.Zero if careful and kernel.rest == 0 else _bulk(direct, kernel)
        self.cancels = bulk != 0
        outputs = [
            direct,
            *[bulk] * self.cancels,
            *(table.coordinate for table in self.tables),
            *arranged.leftover,
        ]
        self.collapsed = compiled(params, [*kernel.constants, *kernel.variables], outputs, careful)
        # A log density needs no relative accuracy near 0. An offset, taken off again later, says so.
        rest = kernel.rest + int(careful)
        self.rest = compiled(params, kernel.variables, [rest], careful) if kernel.rest != 0 else None
        span = params[self.symbols[0]]
        self.declared = (float(span.lo), float(span.hi)) if has_gaps(params) else None
        self.costly = holds(sp.Tuple(direct, kernel.rest), *SLOW)
        self.hints, self.kinks = (
            [self._solved(i, marks) for i in range(len(order))] for marks in _marks(kernel)
        )

    def _solved(self, level: int, marks: list[sp.Expr]) -> Compiled | None:
        """Where each mark vanishes, as a value of this level's parameter given the earlier ones."""
        symbol, later, kernel = self.symbols[level], self.symbols[level + 1 :], self.kernel
        usable = [m for m in marks if symbol in symbols_in(m) and symbols_in(m).isdisjoint(later)]
        roots = [invert(mark, symbol, sp.S.Zero, kernel.params) for mark in usable]
        real = [
            root for root in dict.fromkeys(roots) if root is not None and not root.has(sp.I, sp.zoo, sp.nan)
        ]
        span = constant_part(kernel.params[symbol])
        inside = [root for root in real if symbols_in(root) or (root.is_real and span.lo < root < span.hi)]
        return (
            compile_fast([*self.symbols[:level], *kernel.constants, *kernel.variables], inside)
            if inside
            else None
        )


def _bulk(direct: sp.Expr, kernel: Kernel) -> sp.Expr:
    """The summed sizes of the terms that could cancel far out, with one observation standing for all."""

    def large_terms(expr: sp.Expr) -> list[sp.Expr]:
        factor, varying = expr.as_independent(*kernel.params, as_Add=False)
        if varying.is_Add:
            return [factor * part for term in varying.args for part in large_terms(term)]
        slow = varying == 1 or (isinstance(varying, sp.log) and not holds(varying, sp.exp))
        return [] if slow else [expr]

    terms = large_terms(direct + kernel.size * kernel.rest)
    return sp.Add(*(sp.Abs(term, evaluate=False) for term in terms if len(terms) > 1))


def _marks(kernel: Kernel) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Expressions that vanish where a peak may be, such as ``x - mu``, and those that vanish at kinks."""
    whole = sp.Tuple(kernel.collapsed, kernel.rest)
    inner = [node.args[0] for node in nodes(whole) if node.is_Pow or node.is_Function]
    sums = [part for node in inner for part in sp.Mul.make_args(node) if part.is_Add]
    kinks = kinks_of(whole)
    return distinct(sums + kinks), kinks


form = lru_cache(maxsize=256)(Form)


class Target:
    """A kernel with its numbers. A level is a place in the order of the parameters."""

    def __init__(self, kernel: Kernel, sample: Sample, order: tuple[int, ...], careful: bool = False):
        self.form, self.kernel, self.sample = form(kernel, order, careful), kernel, sample
        self.order, self.careful = order, careful
        self._first_observation = [column[0].squeeze()[()] for column in sample.data]

    def led_by(self, *places: int) -> "Target":
        """The same with these parameters first."""
        order = (*places, *(i for i in self.order if i not in places))
        return Target(self.kernel, self.sample, order, self.careful)

    def log(self, point: Point, row: Array = FIRST) -> Array:
        """The log density at points with a row for each ``row``, which matters only in a batch.

        It is nan where rounding swamps it, as it does where a model nears a limiting family.
        """
        constants = [*self.sample.constants, *self._first_observation]
        if self.sample.rows > 1:
            constants = [pick(constant, row) for constant in constants]
        value, *leftover = self.form.collapsed(*point, *constants)
        bulk = leftover.pop(0) if self.form.cancels else None
        for table in self.form.tables:
            value = value + table.function(leftover.pop(0))
        if self.form.rest:
            value = value + self._sum_over_data(self.form.rest, point, row)
        if bulk is not None and not bulk.max(initial=0) < _SWAMPED:
            value = np.where(bulk > np.maximum(_SWAMPED, 1e10 * abs(value)), np.nan, value)
        for gap in leftover:
            value = np.where(gap < 0, -np.inf, value)
        return value

    def _sum_over_data(self, rest: Compiled, point: Point, row: Array) -> Array:
        data, counts = self.sample.data, self.sample.counts
        shape = np.broadcast(*point).shape
        stride, total = max(1, _BLOCK // max(1, int(np.prod(shape)))), 0.0
        for start in range(0, data.shape[1], stride):
            block = data[:, start : start + stride]
            block = (
                block[..., row, None]
                if self.sample.rows > 1
                else block.reshape(*block.shape[:2], *[1] * len(shape))
            )
            terms = rest(*point, *block)[0] - int(self.careful)
            total = total + (
                terms.sum(axis=0)
                if counts is None
                else np.tensordot(counts[start : start + stride], terms, 1)
            )
        return np.asarray(total)

    def axis(self, earlier: Sequence[Array], relaxed: bool = False) -> Axis:
        """The range of the next parameter. ``relaxed`` admits the values between integers."""
        level = len(earlier)
        lo, hi = map(np.asarray, self.form.ends[level](*earlier, *self.sample.constants))
        axis = Axis(lo, hi, self.form.anchors[level], self.form.ranges[level].integer)
        axis.integer &= not relaxed
        return axis

    @cached_property
    def _spread_data(self) -> Array:
        data = self.sample.data
        return data[:, :: -(-data.shape[1] // _HINTS)]

    def landmarks(self, earlier: Sequence[Array], rows: int, kinks: bool) -> Array:
        """For each row, the next parameter's values at the kinks, or else at the likely places of peaks."""
        function = (self.form.kinks if kinks else self.form.hints)[len(earlier)]
        data = self.sample.data if kinks else self._spread_data
        if function is None or data.shape[1] > _KINKS:
            return np.empty((rows, 0))
        found = function(*earlier, *self.sample.constants, *data)
        return np.concatenate([root + np.zeros((1, rows)) for root in found]).T

    def declared(self, values: Sequence[Array]) -> list[Array]:
        """Values in this target's order, put in the declared one."""
        return [values[self.order.index(i)] for i in range(len(values))]

    def unfold(
        self, u: Array, given: Sequence[Array] = (), relaxed: bool = False
    ) -> tuple[list[Array], Array]:
        """The values at these coordinates, a column for each level after ``given``, and the log Jacobian."""
        values, log_jacobian, row = [*given], np.zeros(len(u)), np.arange(len(u))
        for column in u.T:
            value, _, _, stretch = self.axis(values, relaxed).place(row, column[:, None])
            values.append(value[:, 0])
            log_jacobian = log_jacobian + np.ravel(stretch)
        return values, log_jacobian

    def fold(self, values: Sequence[Array]) -> Array:
        """The coordinates of values given in this target's order."""
        row = np.arange(len(values[0]))
        return np.hstack(
            [self.axis(values[:i]).coordinate(row, value[:, None]) for i, value in enumerate(values)]
        )

    def point(self, values: Sequence[Array]) -> list[Array]:
        """The point for values in the declared order."""
        ends = self.form.declared
        return [*values] if ends is None else [values[0], values[0] - ends[0], ends[1] - values[0]]
