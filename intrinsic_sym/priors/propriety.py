"""Whether a prior is proper, from which sample size its posterior is, and which moments are finite."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar

import sympy as sp

from ..algebra.rational import is_finite
from ..algebra.steps import Step
from ..algebra.trees import substitute, symbols_in
from ..deadline import attempt, bounded
from ..model.declaration import Model, require_model
from .curvature import require_params
from .reading import read_prior
from .tails.boundary import Boundary, direction, examine
from .tails.marginals import Tail, measured_tails
from .tails.reduction import posterior_proof
from .verdicts import EVIDENCE, PROVED, UNDECIDED, Finding, on_moments, on_posterior, on_prior, undecided

T = TypeVar("T")
_SECONDS_EACH, _SECONDS_IN_ALL = 5.0, 30.0
_LARGEST_PROOF = 3


@dataclass(frozen=True)
class Propriety:
    """What ``propriety`` found. An answer that is undecided is None.

    The posterior is proper from ``sample_size`` observations on (``oo`` for never), for almost all data that
    meet the ``conditions``. ``moments`` gives for each parameter, in terms of the sample size, an order below
    which its posterior moments are finite. ``status`` tells how far "prior", "posterior" and "moments" are
    established: "proved", "numerical evidence" or "undecided". ``steps`` is the argument.
    """

    prior_is_proper: bool | None
    sample_size: int | sp.Expr | None
    conditions: tuple[sp.Basic, ...]
    moments: Mapping[sp.Symbol, sp.Expr | None] | None
    status: Mapping[str, str]
    steps: tuple[Step, ...]
    summary: tuple[Step, ...]

    def __repr__(self) -> str:
        return "\n".join(step.sentence for step in self.summary)

    @property
    def argument(self) -> str:
        return "\n".join(step.sentence for step in self.steps)


@bounded
def propriety(model: Model, prior: Any) -> Propriety:
    """Examine the prior and its posterior at each boundary of the parameter space, ridges included.

    >>> normal = Model("exp(-(x - mu)^2/(2*sigma^2))/(sigma*sqrt(2*pi))",
    ...                support={"x": ("-oo", "oo")}, params={"mu": ("-oo", "oo"), "sigma": (0, "oo")})
    >>> propriety(normal, "1/sigma")
    The prior is improper (proved).
    The posterior is proper from n = 2 (proved).
    The moments of mu are finite below order n - 1 (numerical evidence).
    The moments of sigma are finite below order n - 1 (numerical evidence).
    """
    require_params(require_model(model))
    return _propriety(model, read_prior(model, prior))


@lru_cache(maxsize=128)
def _propriety(model: Model, prior: sp.Expr) -> Propriety:
    study = Study(model, prior)
    findings = {"prior": study.of_prior, "posterior": study.of_posterior, "moments": study.of_moments}
    verdicts = {
        "prior": [on_prior(study.of_prior)],
        "posterior": [study.posterior_verdict],
        "moments": on_moments(study.of_moments),
    }
    return Propriety(
        study.of_prior.value,
        study.of_posterior.value,
        study.conditions,
        study.of_moments.value,
        {name: finding.status for name, finding in findings.items()},
        tuple(step for name, finding in findings.items() for step in (*finding.steps, *verdicts[name])),
        tuple(step for steps in verdicts.values() for step in steps),
    )


@dataclass(frozen=True)
class Study:
    """The three questions about one model and prior, each answered when it is first asked."""

    model: Model
    prior: sp.Expr
    started: float = field(default_factory=time.monotonic)

    @cached_property
    def boundary(self) -> Boundary:
        return examine(self.model, self.prior, thorough=True)

    @property
    def _on_a_line(self) -> bool:
        """With one parameter the paths are all the ways out, so their finite masses are a proof."""
        return len(self.model.params) == 1 and self.boundary.complete

    @property
    def _all_rays(self) -> bool:
        """Whether every plain ray was expanded. One seeded sample is no substitute for that."""
        return not any(path.plain for path in self.boundary.unresolved)

    def _tails(self, n: int) -> list[Tail]:
        return self._in_time(partial(measured_tails, self.model, self.prior, n)) or []

    def _in_time(self, job: Callable[[], T]) -> T | None:
        seconds = min(_SECONDS_EACH, self.started + _SECONDS_IN_ALL - time.monotonic())
        return attempt(seconds, job) if seconds > 0 else None

    def _proof(self, n: int) -> list[Step] | None:
        if n > _LARGEST_PROOF or self.prior.has(sp.Integral, sp.Sum):
            return None
        return self._in_time(partial(posterior_proof, self.model, self.prior, n))

    @cached_property
    def of_prior(self) -> Finding:
        tubes = [tube for tube in self.boundary.tubes if not tube.path.anchored]
        needs = [tube.needs_of_prior for tube in tubes]
        if infinite := [tube for tube, need in zip(tubes, needs, strict=True) if need == {math.inf}]:
            tube = min(infinite, key=lambda tube: tube.path.measured is not None)
            text, formulas = direction(tube, self.model)
            step = Step(f"The prior's mass is infinite along {text}.", formulas)
            return Finding(False, PROVED if tube.path.measured is None else EVIDENCE, (step,))
        if any(need != {0} for need in needs):
            return undecided(Step("Whether the prior's mass is finite depends on the known constants."))
        if self._on_a_line:
            step = Step("The prior is integrable at each end of the range, and inside it.")
            return Finding(True, PROVED, (step,))
        if (proof := self._proof(0)) is not None:
            return Finding(True, PROVED, tuple(proof))
        if not self._all_rays:
            return undecided(Step("The prior's growth along some paths was not found."))
        value, step = self._measured(0)
        return Finding(value, UNDECIDED if value is None else EVIDENCE, (step,))

    def _measured(self, n: int) -> tuple[bool | None, Step]:
        """Whether the marginal densities fall off fast enough, for n observations."""
        tails, subject = self._tails(n), f"For a seeded sample of size {n}" if n else "Under the prior"
        for tail in tails:
            if tail.stays:
                where = (tail.symbol, self.model.params[tail.symbol].end(tail.side))
                return False, Step(f"{subject}, the mass of {{}} does not fall off towards {{}}.", where)
        if tails and all(tail.falls for tail in tails):
            return True, Step(f"{subject}, the marginal density of each parameter falls off at both ends.")
        return None, Step(f"{subject}, numerical integration does not show how the tails behave.")

    @cached_property
    def _conditions(self) -> list[sp.Basic | None]:
        return list(dict.fromkeys(map(self.boundary.condition, self.boundary.conditional)))

    @cached_property
    def conditions(self) -> tuple[sp.Basic, ...]:
        if self.of_prior.value or self.of_posterior.value == sp.oo:
            return ()
        return tuple(condition for condition in self._conditions if condition is not None)

    @cached_property
    def of_posterior(self) -> Finding:
        boundary, (proper, status, *_) = self.boundary, self.of_prior
        if proper:
            return Finding(1, status, (Step("A proper prior gives a proper posterior for almost all data."),))
        decisive = [boundary.worst] if boundary.worst and boundary.fewest > 1 else []
        steps = [*dict.fromkeys(map(boundary.described, decisive + boundary.conditional))]
        if boundary.fewest == math.inf:
            return Finding(sp.oo, PROVED if decisive[0].least else EVIDENCE, tuple(steps))
        if None in self._conditions:
            return undecided(*steps, Step("That depends on the data, in a way that was not resolved."))
        n = int(boundary.fewest)
        if not boundary.conditional:
            steps.append(
                Step(f"From {{}} = {n}, the mass is finite along {_tried(boundary)}.", (boundary.n,))
            )
        if self._on_a_line:
            inside = Step("Away from the ends it is finite for almost all data, by Tonelli's theorem.")
            return Finding(n, PROVED, (*steps, inside))
        if not boundary.conditional and (proof := self._proof(n)) is not None:
            more = Step("A proper posterior stays proper, for almost every further observation.")
            return Finding(n, PROVED, (*steps, *proof, more))
        return self._by_numbers(n, steps) if self._all_rays else undecided(*steps)

    def _by_numbers(self, least: int, steps: list[Step]) -> Finding:
        """The first sample size, of a few from the least possible, at which the tails fall off."""
        sizes = range(least, least + len(self.model.params) + 2)
        for n in sizes:
            proper, step = self._measured(n)
            steps.append(step)
            if proper:
                return Finding(n, EVIDENCE, tuple(steps), least if least < n else None)
            least = least if proper is None else n + 1
        return undecided(*steps)

    @cached_property
    def of_moments(self) -> Finding:
        size, status, *_ = self.of_posterior
        if size in (None, sp.oo):
            return Finding(None, status)
        ends = {end for span in self.model.params.values() for end in (span.lo, span.hi)}
        if not any(end.has(sp.oo, -sp.oo) or symbols_in(end) - set(self.model.known) for end in ends):
            bounded = Step("The parameters are bounded.")
            return Finding(dict.fromkeys(self.model.params, sp.oo), status, (bounded,))
        if not self._all_rays:
            unknown = dict.fromkeys(self.model.params)
            return Finding(unknown, UNDECIDED, (Step("The tails along some paths were not found."),))
        bounds = {symbol: self.boundary.moment_bound(symbol) for symbol in self.model.params}
        if self._on_a_line and None not in bounds.values():
            return Finding(bounds, PROVED)
        return self._confirmed(bounds, 2 * size + 2)

    def _confirmed(self, bounds: dict[sp.Symbol, sp.Expr | None], n: int) -> Finding:
        """The bounds from the paths that no marginal tail of a seeded sample contradicts."""
        tails = self._tails(n)
        for symbol, span in self.model.params.items():
            far = [t for t in tails if t.symbol == symbol and not is_finite(span.end(t.side))]
            bound = bounds[symbol]
            if not tails or bound is None or not all(self._agrees(tail, bound, n) for tail in far):
                bounds[symbol] = None
        if set(bounds.values()) == {None}:
            return Finding(bounds, UNDECIDED, (Step("Numerical integration does not confirm the tails."),))
        text = f"The tails along the paths bound the moments; a seeded sample of size {n} shows none heavier."
        return Finding(bounds, EVIDENCE, (Step(text),))

    def _agrees(self, tail: Tail, bound: sp.Expr, n: int) -> bool:
        order = substitute(bound, {self.boundary.n: sp.S(n)})
        if symbols_in(order) or order.has(sp.Sum):
            return tail.falls
        return tail.rate + tail.noise > min(float(order) - 0.3, 3 * n)

    @property
    def posterior_verdict(self) -> Step:
        return on_posterior(self.of_posterior, self.conditions, self.boundary.n)


def _tried(boundary: Boundary) -> str:
    measured = any(tube.path.measured is not None for tube in boundary.tubes)
    done = boundary.paths - len(boundary.unresolved)
    count = f"{done} of the {boundary.paths}" if boundary.unresolved else f"all {done}"
    return f"{count} paths to the boundary that were tried" + ", with the prior's growth measured" * measured
