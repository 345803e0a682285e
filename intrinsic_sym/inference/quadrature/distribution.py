"""What every way of integrating offers, and the choice between them."""

from typing import Protocol

import numpy as np

from .cloud import Cloud
from .lattice import Lattice
from .line import Line
from .panels import Array
from .plane import Plane
from .section import Integrand
from .space import Space
from .target import Kernel, Sample, Target


class Marginal(Protocol):
    """The distribution of one parameter. ``error`` bounds that of its probabilities."""

    integer: bool
    error: float

    @property
    def ends(self) -> tuple[float, float]: ...
    def cdf(self, values: Array) -> Array: ...
    def pdf(self, values: Array) -> Array: ...
    def quantile(self, p: Array) -> Array: ...


class Distribution(Protocol):
    """``error`` bounds the relative error of the mass, and ``cloud`` is a cheap stand-in for searches.

    An error far above ``tolerance`` means that the arithmetic, not the method, was at fault.
    """

    target: Target
    error: float
    tolerance: float

    @property
    def log_mass(self) -> float: ...
    @property
    def cloud(self) -> Cloud: ...
    def marginal(self, index: int) -> Marginal: ...
    def sample(self, rng: np.random.Generator, size: int) -> Array: ...

    def expect(self, integrand: Integrand, actions: Array) -> tuple[Array, Array]:
        """Expectations and bounds on their errors, indexed by the integrand's part and by action."""


def distribution(kernel: Kernel, sample: Sample, careful: bool) -> Distribution:
    """Raises ``Unresolved``, or ``Divergent`` where the mass seems infinite."""
    integer = [span.integer for span in kernel.params.values()]
    target = Target(kernel, sample, tuple(range(len(integer))), careful)
    if len(integer) == 1:
        return Lattice(target) if integer[0] else Line(target)
    return Plane(target) if integer == [False, False] else Space(target)
