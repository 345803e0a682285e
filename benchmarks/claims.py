"""``verify``, claims files and reports. The peer of ``verify`` is SymPy's ``equals``."""

from functools import partial
from pathlib import Path

import sympy as sp

import intrinsic_sym as isym

from .harness import Call, Case, Setup

DERIVATIONS = Path(__file__).parents[1] / "derivations"
a = sp.Symbol("a", positive=True)


def recurrence(steps: int, slip: int = 0) -> tuple[sp.Expr, sp.Expr]:
    """The trigamma function so many steps on, and the same by its recurrence, with a wrong sign if asked."""
    terms = [(-1 if k == slip - 1 else 1) / (a + k) ** 2 for k in range(steps)]
    return sp.trigamma(a) - sp.Add(*terms), sp.trigamma(a + steps)


def verifying(title: str, claim: sp.Expr, derived: sp.Expr) -> Case:
    ours = partial(isym.verify, claim, derived, {a: (0, sp.oo)})
    return Case("verify", title, lambda: ours, lambda: partial(claim.equals, derived), "SymPy equals")


def rendering(name: str, form: str) -> Setup:
    def setup() -> Call:
        return partial(isym.derive(isym.models[name]).render, form)

    return setup


CASES = [
    verifying("true, 2 terms", *recurrence(2)),
    verifying("true, 20 terms", *recurrence(20)),
    verifying("false, 2 terms", *recurrence(2, slip=2)),
    verifying("false, 20 terms", *recurrence(20, slip=2)),
    *(
        Case("check_claims", name, lambda name=name: partial(isym.check_claims, DERIVATIONS / name))
        for name in ("classical_results.py", "intrinsic_estimation.py")
    ),
    *(
        Case("derive", name, lambda name=name: partial(isym.derive, isym.models[name]))
        for name in ("exponential", "gamma", "student_t")
    ),
    *(
        Case("Report.render", f"{name}, {form}", rendering(name, form))
        for name in ("exponential", "student_t")
        for form in ("text", "latex")
    ),
]
