"""The mode and the maximum likelihood estimate, for the summary table."""

from collections.abc import Callable

import numpy as np

from .quadrature.climb import climb
from .quadrature.distribution import Distribution
from .quadrature.panels import Array
from .quadrature.target import Kernel, Target


def peak(posterior: Distribution, kernel: Kernel) -> list[float]:
    """Where a kernel with the posterior's ranges is greatest, which may be at the end of a range."""
    cloud, known = posterior.cloud, posterior.target
    target = Target(kernel, known.sample, known.order, known.careful)
    best = np.nanargmax(np.broadcast_to(target.log(cloud.point), cloud.weights.shape))
    if all(span.integer for span in kernel.params.values()):
        return [part[best] for part in cloud.point]

    def height(u: Array, relaxed: bool = False) -> Array:
        found = target.log(target.point(target.declared(target.unfold(u, relaxed=relaxed)[0])))
        return np.nan_to_num(found, nan=-np.inf, posinf=np.inf, neginf=-np.inf)

    u = target.fold([cloud.thinned(64).point[i] for i in target.order])
    u = u[np.isfinite(u).all(axis=1)]
    spread = u.std(axis=0)
    start = np.nan_to_num(target.fold([cloud.point[i][[best]] for i in target.order]), posinf=30, neginf=-30)
    (start,), _, (frame,) = climb(lambda u: height(u, True), start, np.diag(spread)[None], rounds=10)
    place = _polished(height, start, frame * min(1, 3 * (spread / np.linalg.norm(frame, axis=1)).min()))
    for level in np.flatnonzero(target.form.anchors):
        outward = np.eye(len(place))[level] * np.sign(place[level] - u[:, level].mean())
        here, further = height(np.array([place, place + 10 * outward]))
        if further >= here - 1e-9 * (1 + abs(here)) or here == np.inf or abs(place[level]) > 600:
            place[level] = np.copysign(1e3, outward[level])
    return [float(value[0]) for value in target.declared(target.unfold(place[None])[0])]


def _polished(height: Callable[[Array], Array], start: Array, frame: Array) -> Array:
    """Nelder and Mead's search, since a likelihood may peak at a kink.

    If it runs out of steps it is on a plateau towards an end of a range, which the caller looks for.
    """
    from scipy.optimize import minimize

    size = len(start)
    options = {
        "initial_simplex": np.eye(size + 1, size, -1) / 4,
        "xatol": 1e-8,
        "fatol": np.inf,
        "adaptive": size > 2,
        "maxfev": 400 * size,
    }

    def depth(z: Array) -> float:
        return -min(height((start + frame @ z)[None])[0], 1e300)

    return start + frame @ minimize(depth, np.zeros(size), method="Nelder-Mead", options=options).x
