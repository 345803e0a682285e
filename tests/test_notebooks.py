"""Each lesson runs cleanly on public names; its guesses are refuted and its solutions accepted."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest

import intrinsic_sym as isym

ROOT = Path(__file__).parents[1]
LESSONS = pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
ANSWER = re.compile(r'answer = ".*"')
run = runpy.run_path(str(ROOT / "scripts" / "run_notebooks.py"))["run"]


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def faults(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    return [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]


def status(cell):
    return cell.outputs[-1].data["text/plain"].partition(":")[0]


@LESSONS
def test_a_lesson_runs_and_its_solutions_hold(path):
    notebook = nbformat.read(path, as_version=4)
    guesses = [cell for cell in code_cells(notebook) if ANSWER.match(cell.source)]
    solutions = [ANSWER.search(cell.source)[0] for cell in notebook.cells if "<details>" in cell.source]
    solved = [
        nbformat.v4.new_code_cell(guess.source.replace(ANSWER.match(guess.source)[0], solution))
        for guess, solution in zip(guesses, solutions, strict=True)
    ]
    notebook.cells += solved
    run(notebook)
    assert faults(notebook) == []
    assert {status(cell) for cell in guesses} == {"refuted"}
    assert {status(cell) for cell in solved} <= {"proved", "agrees"}


@LESSONS
def test_a_lesson_is_saved_for_reading(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert faults(notebook) == []
    assert path.stat().st_size < 400_000


@LESSONS
def test_a_lesson_uses_public_names_only(path):
    code = "\n".join(cell.source for cell in code_cells(nbformat.read(path, as_version=4)))
    assert set(re.findall(r"isym\.(\w+)", code)) <= set(isym.__all__)
    assert not re.search(r"intrinsic_sym\.|\._", code)
