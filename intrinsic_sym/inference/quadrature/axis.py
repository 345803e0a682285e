"""An unbounded coordinate for a range."""

import numpy as np

from .panels import Array

LIMIT = 700.0  # beyond this the exponential of a coordinate leaves the floats


def pick(values: Array, row: Array) -> Array:
    """The values for these rows, as a column. One value serves all rows."""
    return values[row, None] if values.ndim else values


class Axis:
    """A range, perhaps another in each row, and a map onto it from the real line.

    The coordinate is the log of the distance from the ``anchor``, 1 for the lower end and -1 for the
    upper, and becomes a logit where the other end is finite too. With anchor 0 it is the value itself.
    Each integer owns the unit interval around it.
    """

    def __init__(self, lo: Array, hi: Array, anchor: int, integer: bool):
        if integer:
            lo, hi = np.ceil(lo - 1e-9) - 0.5, np.floor(hi + 1e-9) + 0.5
        self.lo, self.hi, self.anchor, self.integer = lo, hi, anchor, integer
        self.width = np.maximum(hi - lo, 0)
        self.half_line = bool((self.width == np.inf).all())

    def place(self, row: Array, u: Array) -> tuple[Array, Array, Array, Array | float]:
        """The value, its distances from the lower and upper ends, and the log of the Jacobian."""
        if not self.anchor:
            return np.rint(u) if self.integer else u, u, u, 0.0
        lo, hi = pick(self.lo, row), pick(self.hi, row)
        near = np.exp(u if self.anchor > 0 else -u)
        if self.half_line:
            far = near
            value, log_jacobian = (lo + near, u) if self.anchor > 0 else (hi - near, -u)
        else:
            width = pick(self.width, row)
            shrink = 1 + near / width
            near, far = near / shrink, width / shrink
            log_jacobian = np.log(near / shrink)
        above, below = (near, far) if self.anchor > 0 else (far, near)
        if not self.half_line:
            value = np.where(above < below, lo + above, hi - below)
        return np.rint(value) if self.integer else value, above, below, log_jacobian

    def coordinate(self, row: Array, value: Array) -> Array:
        """The inverse of ``place``; infinite outside the range."""
        if not self.anchor:
            return value
        above = np.maximum(value - pick(self.lo, row), 0)
        below = np.maximum(pick(self.hi, row) - value, 0)
        near, far = (above, below) if self.anchor > 0 else (below, above)
        if not self.half_line:
            near = near * (1 + near / far)
        return np.log(near) if self.anchor > 0 else -np.log(near)
