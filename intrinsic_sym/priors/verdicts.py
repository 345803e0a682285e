"""The answers of ``propriety``, and the sentences that state them."""

from typing import Any, NamedTuple

import sympy as sp

from ..algebra.cases import cases_of
from ..algebra.steps import Step

PROVED, EVIDENCE, UNDECIDED = "proved", "numerical evidence", "undecided"


class Finding(NamedTuple):
    """An answer, None if undecided, with how far it is established and the argument."""

    value: Any
    status: str
    steps: tuple[Step, ...] = ()
    perhaps: int | None = None  # a smaller sample size, at which the question is open


def undecided(*steps: Step) -> Finding:
    return Finding(None, UNDECIDED, steps)


def on_prior(finding: Finding) -> Step:
    if finding.value is None:
        return Step("Whether the prior is proper is undecided.")
    return Step(f"The prior is {'proper' if finding.value else 'improper'} ({finding.status}).")


def on_posterior(finding: Finding, conditions: tuple[sp.Basic, ...], n: sp.Symbol) -> Step:
    size, status, _, perhaps = finding
    words = [_in_words(condition) for condition in conditions]
    needs, formulas = " and ".join(text for text, _ in words), tuple(formula for _, formula in words)
    if size is None:
        unless = f" It is improper unless {needs}." if needs else ""
        return Step(f"Whether the posterior is proper is undecided.{unless}", formulas)
    if size == sp.oo:
        return Step(f"The posterior is improper for every sample size ({status}).")
    provided = f", provided that {needs}" if needs else ""
    sooner = f" It may be so from {perhaps}." if perhaps else ""
    return Step(f"The posterior is proper from {{}} = {size}{provided} ({status}).{sooner}", (n, *formulas))


def _in_words(condition: sp.Basic) -> tuple[str, sp.Basic]:
    """The condition as text with a slot. A count of observations that must be at least 1 reads as "some"."""
    if isinstance(condition, sp.Ge) and isinstance(condition.lhs, sp.Sum) and condition.rhs == 1:
        match cases_of(condition.lhs.function):
            case [(sp.S.One, kinds), (sp.S.Zero, _)]:
                return "some observation has {}", kinds
    return "{}", condition


def on_moments(finding: Finding) -> list[Step]:
    """One sentence for each parameter, and none if there is no posterior to speak of."""
    texts = {
        None: "Which moments of {} are finite is undecided.",
        sp.oo: f"All moments of {{}} are finite ({finding.status}).",
        sp.S.Zero: f"No moment of {{}} is finite ({finding.status}).",
    }
    usual = f"The moments of {{}} are finite below order {{}} ({finding.status})."
    return [
        Step(texts[bound], (symbol,)) if bound in texts else Step(usual, (symbol, bound))
        for symbol, bound in (finding.value or {}).items()
    ]
