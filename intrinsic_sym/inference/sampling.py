"""Random observations from any declared model."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..algebra.domain import Domain
from ..errors import IntrinsicError, ModelError
from ..model.declaration import Model, require_model
from .arguments import count, entry, generator
from .likelihood import log_of
from .quadrature.distribution import Distribution, distribution
from .quadrature.tails import Unresolved
from .quadrature.target import Kernel, Sample


@entry
def sample(model: Model, size: int | tuple[int, ...], seed: Any = 0) -> np.ndarray:
    """Independent observations from a model whose parameters are all bound.

    The array has shape ``size``, and a last axis for the variables if there are several. It holds integers
    if they all are. ``seed`` is whatever ``numpy.random.default_rng`` takes.

    >>> from intrinsic_sym import integers
    >>> coin = Model("p^x * (1-p)^(1-x)", support={"x": integers(0, 1)}, params={"p": (0, 1)})
    >>> sample(coin(p=0.5), (2, 4))
    array([[1, 0, 0, 0],
           [1, 1, 1, 1]])
    """
    if unbound := [*require_model(model).params, *model.known]:
        raise ModelError(
            f"Sampling needs a value for {', '.join(map(str, unbound))}. "
            f"Bind it, as in model({unbound[0]}=...)."
        )
    shape = tuple(count(length, "size") for length in (size if isinstance(size, tuple | list) else [size]))
    draws = _sampler(model).sample(generator(seed), math.prod(shape))
    whole = all(span.integer for span in model.support.values())
    return draws.astype(int if whole else float).reshape(shape + draws.shape[1:] * (len(model.support) > 1))


@lru_cache(maxsize=64)
def _sampler(model: Model) -> Distribution:
    """The variables play the part of parameters. The known mass of 1 shows whether any peak was missed."""
    kernel = Kernel(Domain(model.support), log_of(model.density, model.full_domain))
    for careful in (False, True):
        try:
            found = distribution(kernel, Sample(), careful)
        except Unresolved as failure:
            fault = f"its density could not be integrated ({failure})"
            continue
        if abs(found.log_mass) < 1e-6 + 3 * found.error:
            return found
        fault = f"only {math.exp(found.log_mass):.6g} of its mass was found"
    raise IntrinsicError(f"The model cannot be sampled: {fault}. Transform the data to a milder scale.")
