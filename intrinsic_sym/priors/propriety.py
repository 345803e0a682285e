"""Whether a prior is proper, from which sample size its posterior is, and which moments are finite."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import sympy as sp

from ..algebra.steps import Step
from ..algebra.trees import substitute, symbols_in
from ..deadline import attempt, bounded
from ..model.declaration import Model, require_model
from .curvature import require_params
from .reading import read_prior
from .regions import end_of
from .tails.boundary import Boundary, direction, examine
from .tails.marginals import Tail, measured_tails
from .tails.reduction import posterior_proof

PROVED, EVIDENCE, UNDECIDED = "proved", "numerical evidence", "undecided"
_SECONDS = 5.0
_LARGEST_PROOF = 3


class Finding(NamedTuple):
    value: Any
    status: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Propriety:
    """What ``propriety`` found. An answer that is undecided is None.

    The posterior is proper from ``sample_size`` observations on (``oo`` for never), for almost all data that
    meet the ``conditions``. ``moments`` gives for each parameter, in terms of the sample size, the order below
    which its posterior moments are finite. ``status`` tells how far "prior", "posterior" and "moments" are
    established: "proved", "numerical evidence" or "undecided". ``steps`` is the argument.
    """

    prior_is_proper: bool | None
    sample_size: int | sp.Expr | None
    conditions: tuple[sp.Basic, ...]
    moments: Mapping[sp.Symbol, sp.Expr] | None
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
        "prior": [study.prior_verdict],
        "posterior": [study.posterior_verdict],
        "moments": study.moment_verdicts,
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

    @cached_property
    def boundary(self) -> Boundary:
        return examine(self.model, self.prior, thorough=True)

    @property
    def _on_a_line(self) -> bool:
        """With one parameter the paths are all the ways out, so their finite masses are a proof."""
        return len(self.model.params) == 1 and self.boundary.complete

    def _tails(self, n: int) -> list[Tail]:
        return attempt(_SECONDS, lambda: measured_tails(self.model, self.prior, n)) or []

    @cached_property
    def of_prior(self) -> Finding:
        tubes = [tube for tube in self.boundary.tubes if not tube.path.anchored]
        needs = [
            {tube.need(b.balance._replace(each=sp.S.Zero), b.domain) for b in tube.branches} for tube in tubes
        ]
        for tube, need in zip(tubes, needs, strict=True):
            if need == {math.inf}:
                text, formulas = direction(tube, self.model)
                return Finding(
                    False, PROVED, (Step(f"The prior's mass is infinite along {text}.", formulas),)
                )
        if any(need != {0} for need in needs):
            return Finding(
                None, UNDECIDED, (Step("Whether the prior's mass is finite depends on the known constants."),)
            )
        if self._on_a_line:
            return Finding(
                True, PROVED, (Step("The prior is integrable at each end of the range, and inside it."),)
            )
        if (proof := attempt(_SECONDS, lambda: posterior_proof(self.model, self.prior, 0))) is not None:
            return Finding(True, PROVED, tuple(proof))
        value, step = self._measured(0)
        return Finding(value, UNDECIDED if value is None else EVIDENCE, (step,))

    def _measured(self, n: int) -> tuple[bool | None, Step]:
        """Whether the marginal densities fall off fast enough, for n observations."""
        tails, subject = self._tails(n), f"For a seeded sample of size {n}" if n else "Under the prior"
        for tail in tails:
            if tail.stays:
                where = (tail.symbol, end_of(self.model.params[tail.symbol], tail.side))
                return False, Step(f"{subject}, the mass of {{}} does not fall off towards {{}}.", where)
        if tails and all(tail.falls for tail in tails):
            return True, Step(f"{subject}, the marginal density of each parameter falls off at both ends.")
        return None, Step(f"{subject}, numerical integration does not show how the tails behave.")

    @cached_property
    def conditions(self) -> tuple[sp.Basic, ...]:
        if self.of_posterior.value in (None, sp.oo) or self.of_prior.value:
            return ()
        return tuple(dict.fromkeys(map(self.boundary.condition, self.boundary.conditional)))

    @cached_property
    def of_posterior(self) -> Finding:
        boundary = self.boundary
        if self.of_prior.value and self.of_prior.status == PROVED:
            return Finding(1, PROVED, (Step("A proper prior gives a proper posterior for almost all data."),))
        decisive = [boundary.worst] if boundary.worst and boundary.least > 1 else []
        steps = [*dict.fromkeys(map(boundary.described, decisive + boundary.conditional))]
        if boundary.least == math.inf:
            return Finding(sp.oo, PROVED, tuple(steps))
        n = int(boundary.least)
        if not boundary.conditional:
            steps.append(
                Step(f"With {n} observation{'s' * (n > 1)}, the mass is finite along {_tried(boundary)}.")
            )
        if self._on_a_line:
            return Finding(
                n,
                PROVED,
                (*steps, Step("Away from the ends it is finite for almost all data, by Tonelli's theorem.")),
            )
        provable = not boundary.conditional and n <= _LARGEST_PROOF
        if (
            provable
            and (proof := attempt(_SECONDS, lambda: posterior_proof(self.model, self.prior, n))) is not None
        ):
            more = Step("A proper posterior stays proper, for almost every further observation.")
            return Finding(n, PROVED, (*steps, *proof, more))
        return self._by_numbers(n, steps)

    def _by_numbers(self, least: int, steps: list[Step]) -> Finding:
        """The first sample size, of a few from the least possible, at which the tails fall off."""
        sizes = range(least, least + len(self.model.params) + 2)
        conditional = bool(self.boundary.conditional)
        for n in [2 * sizes[-1]] if conditional else sizes:
            proper, step = self._measured(n)
            steps.append(step)
            if proper:
                return Finding(least if conditional else n, EVIDENCE, tuple(steps))
            if proper is None:
                break
        return Finding(None, UNDECIDED, tuple(steps))

    @cached_property
    def of_moments(self) -> Finding:
        if self.of_posterior.value in (None, sp.oo):
            return Finding(None, self.of_posterior.status)
        bounds = {symbol: self.boundary.moment_bound(symbol) for symbol in self.model.params}
        if self._on_a_line:
            return Finding(bounds, PROVED)
        unbounded = [s for s, span in self.model.params.items() if {span.lo, span.hi} & {sp.oo, -sp.oo}]
        if not any(span.free_symbols for span in self.model.params.values()) and not unbounded:
            return Finding(bounds, self.of_posterior.status, (Step("The parameters are bounded."),))
        n = 2 * self.of_posterior.value + 2
        tails = [
            tail
            for tail in self._tails(n)
            if end_of(self.model.params[tail.symbol], tail.side) in (sp.oo, -sp.oo)
        ]
        if not tails or not all(self._agrees(tail, bounds[tail.symbol], n) for tail in tails):
            return Finding(
                None,
                UNDECIDED,
                (Step("Numerical integration does not confirm the tails found along the paths."),),
            )
        text = f"From the orders below, the moments are infinite along a path. With {n} observations no marginal tail is heavier."
        return Finding(bounds, EVIDENCE, (Step(text),))

    def _agrees(self, tail: Tail, bound: sp.Expr, n: int) -> bool:
        order = substitute(bound, {self.boundary.n: sp.S(n)})
        if symbols_in(order) or order.has(sp.Sum):
            return tail.falls
        return tail.rate > min(0.9 * float(order) - 0.2, 3 * n)

    @property
    def prior_verdict(self) -> Step:
        proper, status, _ = self.of_prior
        if proper is None:
            return Step("Whether the prior is proper is undecided.")
        return Step(f"The prior is {'proper' if proper else 'improper'} ({status}).")

    @property
    def posterior_verdict(self) -> Step:
        size, status, _ = self.of_posterior
        if size is None:
            return Step("Whether the posterior is proper is undecided.")
        if size == sp.oo:
            return Step(f"The posterior is improper for every sample size ({status}).")
        start, formulas = (
            (" from {} = {}", (self.boundary.n, sp.S(size))) if size > 1 or not self.conditions else ("", ())
        )
        provided = " provided that " + " and ".join(["{}"] * len(self.conditions)) if self.conditions else ""
        return Step(f"The posterior is proper{start}{provided} ({status}).", (*formulas, *self.conditions))

    @property
    def moment_verdicts(self) -> list[Step]:
        bounds, status, _ = self.of_moments
        if bounds is None:
            return (
                [Step("Which moments are finite is undecided.")]
                if self.of_posterior.value not in (None, sp.oo)
                else []
            )
        texts = {sp.oo: "All moments of {} are finite", sp.S.Zero: "No moment of {} is finite"}
        return [
            Step(f"{texts[bound]} ({status}).", (symbol,))
            if bound in texts
            else Step(f"The moments of {{}} are finite below order {{}} ({status}).", (symbol, bound))
            for symbol, bound in bounds.items()
        ]


def _tried(boundary: Boundary) -> str:
    done = boundary.paths - boundary.unresolved
    return f"the {done} paths to the boundary that were expanded" + f", of {boundary.paths}" * bool(
        boundary.unresolved
    )
