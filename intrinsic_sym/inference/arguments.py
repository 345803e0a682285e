"""What every public entry does first: limit its time, and check its plain arguments."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ..deadline import bounded
from ..errors import ModelError

P = ParamSpec("P")
T = TypeVar("T")


def entry(function: Callable[P, T]) -> Callable[P, T]:
    """Limited in time, and quiet, since the searches visit points at which formulas overflow."""
    return bounded(np.errstate(all="ignore")(function))


def probability(value: Any, title: str) -> float:
    if not isinstance(value, numbers.Real) or not 1e-6 <= float(value) <= 1 - 1e-7:
        raise ModelError(f"The {title} is {value!r}. Give a probability such as 0.95, from 1e-6 to 1 - 1e-7.")
    return float(value)


def count(value: Any, title: str, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise ModelError(f"{title} is {value!r}. Give a whole number, at least {least}.")
    return int(value)


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ModelError(f"The seed is {seed!r}. Give a whole number from 0 up, or a Generator.") from None


def real_array(name: object, value: Any) -> np.ndarray:
    try:
        array = np.asarray(np.nan if np.iscomplexobj(value) else value, float)
    except (TypeError, ValueError):
        array = np.asarray(np.nan)
    if not array.size or np.isnan(array).any():
        raise ModelError(f"{name} cannot be {value!r}. Give a real number, or an array of them.")
    return array


def broadcast(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    try:
        return list(np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ModelError(f"The values have shapes {shapes}. Give arrays that broadcast together.") from None
