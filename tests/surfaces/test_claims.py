"""Claims as data: their outcomes, the files that hold them, and the pytest plugin."""

import json
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
import sympy as sp
from sympy.logic.boolalg import Boolean

import intrinsic_sym as isym
from intrinsic_sym.surfaces.claims import load_claims
from intrinsic_sym.surfaces.verification import judging

DERIVATIONS = Path(__file__).parents[2] / "derivations"
NOTES = """
import intrinsic_sym as isym

paper = isym.Paper("Notes <b>", domain={"t": (0, "oo")})
paper.claim("right", "p. 1", printed="2*t", derived=lambda: "t + t")
paper.claim("wrong", "p. 2", printed="3*t", derived=lambda: "t + t")
paper.claim("slip", "p. 3", printed="3*t", corrected="2*t", derived=lambda: "t + t")
"""


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.py").write_text(NOTES)
    return tmp_path


@pytest.mark.parametrize(
    ("printed", "corrected", "status", "passed"),
    [
        ("2*t", None, "proved", True),
        ("3*t", None, "refuted", False),
        ("3*t", "2*t", "misprint", True),
        ("2*t", "t + t", "no misprint", False),
        ("3*t", "4*t", "refuted", False),
        ("2*w", None, "error", False),
    ],
)
def test_outcomes(printed, corrected, status, passed):
    claim = isym.Claim("c", printed=printed, corrected=corrected, derived=lambda: "2*t", domain={"t": (0, 1)})
    outcome = claim.check()
    assert (outcome.status, bool(outcome)) == (status, passed)


def test_a_derivation_that_raises_fails_its_own_claim_only():
    paper = isym.Paper("Notes")
    paper.claim("broken", printed=1, derived=lambda: 1 / 0)
    paper.claim("sound", printed=1, derived=lambda: 1)
    broken, sound = outcomes = paper.check()
    assert "ZeroDivisionError" in broken.detail
    assert sound and not outcomes


def test_a_paper_without_claims_does_not_pass():
    assert not isym.Paper("Nothing").check()


def test_a_claims_own_range_overrides_the_papers():
    paper = isym.Paper("Notes", domain={"t": (-1, 1)})
    paper.claim("everywhere", printed="Abs(t)", derived=lambda: "t")
    paper.claim("above 0", printed="Abs(t)", derived=lambda: "t", domain={sp.Symbol("t"): (0, 1)})
    assert [outcome.status for outcome in paper.check()] == ["refuted", "proved"]


def test_badly_made_claims_are_refused():
    paper = isym.Paper("Notes")
    paper.claim("once", printed=1, derived=lambda: 1)
    with pytest.raises(isym.IntrinsicError, match="already has"):
        paper.claim("once", printed=1, derived=lambda: 1)
    with pytest.raises(isym.IntrinsicError, match="derived=lambda"):
        paper.claim("eager", printed=1, derived=1)


def test_a_folder_gives_a_table_and_json(notes):
    (notes / "_draft.py").write_text("raise SystemExit")
    outcomes = isym.check_claims(notes)
    assert "2 of 3 claims pass" in repr(outcomes)
    assert "FAIL wrong" in repr(outcomes)
    assert "Notes &lt;b&gt;" in outcomes._repr_html_()
    right, wrong, slip = json.loads(outcomes.to_json())["claims"]
    assert (right["passed"], wrong["printed"]["counterexample"]) == (True, {"t": "1"})
    assert slip["corrected"]["status"] == "proved"


@pytest.mark.parametrize(
    ("source", "words"),
    [(None, "no file"), ("x = 1", "holds no claims"), ("x = 1\n1/0", "line 2, did not load")],
)
def test_bad_files_are_refused(tmp_path, source, words):
    if source is not None:
        (tmp_path / "paper.py").write_text(source)
    with pytest.raises(isym.IntrinsicError, match=words):
        isym.check_claims(tmp_path / "paper.py")


@pytest.mark.parametrize("target", [".", "notes.py"])
def test_pytest_runs_each_claim_with_no_configuration(notes, target):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", target]
    run = subprocess.run(command, cwd=notes, capture_output=True, text=True, check=False)
    assert "1 failed, 2 passed" in run.stdout
    assert "notes.py::wrong" in run.stdout


def changed(formula, claim):
    """A formula that is a little off, by more than a constant where that is allowed, or in its last digit."""
    if isinstance(formula, bool | Boolean) and not isinstance(formula, sp.Symbol):
        return sp.Not(formula)
    if isinstance(formula, list | tuple):
        return [*formula[:-1], changed(formula[-1], claim)]
    if isinstance(formula, sp.MatrixBase):
        return formula + sp.ones(*formula.shape) / 10**6
    if formula == sp.oo:
        return 10**6
    if isinstance(formula, str):
        number = Decimal(formula)
        return number + Decimal(1).scaleb(number.as_tuple().exponent)
    if not claim.up_to_constant:
        return formula * (1 + sp.Rational(1, 10**6))
    names = claim.domain if claim.up_to_constant is True else claim.up_to_constant
    used = [name for name in names if sp.S(formula).has(name)] or [sp.Symbol("theta")]
    return formula * (1 + sp.Symbol(str(used[0])) ** 2 / 10**6)


@pytest.mark.parametrize("claim", load_claims(DERIVATIONS), ids=lambda claim: claim.name)
def test_a_changed_formula_fails_its_claim(claim, monkeypatch):
    monkeypatch.setattr(judging, "diagnose", lambda *_: "")  # only the status matters here
    holding = claim.printed if claim.corrected is None else claim.corrected
    outcome = replace(claim, printed=changed(holding, claim), corrected=None).check()
    assert outcome.status == "refuted", outcome.detail
