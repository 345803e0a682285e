"""Plain floating-point functions for hot loops."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from .integrals import TOLERANCE
from .logspace import LogBuilder
from .tape import Array


class FastFunction:
    """What ``compile_fast`` returns."""

    def __init__(self, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr], tolerance: float) -> None:
        self.symbols, self.exprs, self.tolerance = symbols, exprs, tolerance
        builder = LogBuilder(symbols, tolerance)
        self._outputs = [builder.value(expr) for expr in exprs]
        self._tape = builder.tape

    def __call__(self, *arguments: Any) -> tuple[Array, ...]:
        arrays = [np.asarray(argument, dtype=float)[()] for argument in arguments]
        shape = common_shape(arrays)
        with np.errstate(all="ignore"):
            values = self._tape.run_blocks(arrays, shape, self._outputs)
        return tuple(value if value.shape == shape else np.full(shape, value) for value in values)

    def __reduce__(self) -> tuple:
        return FastFunction, (self.symbols, self.exprs, self.tolerance)


def common_shape(arrays: Iterable[Array]) -> tuple[int, ...]:
    shapes = {array.shape for array in arrays} - {()}
    return np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())


def compile_fast(
    symbols: Iterable[sp.Symbol], exprs: Iterable[Any], tolerance: float = TOLERANCE
) -> FastFunction:
    """A function of arrays that gives a tuple of the expressions' values, each of the broadcast shape.

    Shared subexpressions are worked once, and whatever may overflow is worked in logarithms. Rounding is not
    tracked, so terms that cancel lose digits: ``lambdify`` is the careful one. A value that is not real is
    nan. Integrals and sums aim at the relative ``tolerance``, and are nan where they do not settle.

    >>> a = sp.Symbol("a")
    >>> compile_fast([a], [sp.log(sp.gamma(a)), 2 * a])([1, 1000])
    (array([   0.        , 5905.22042321]), array([   2., 2000.]))
    """
    return FastFunction(tuple(symbols), tuple(sp.sympify(expr, strict=True) for expr in exprs), tolerance)
