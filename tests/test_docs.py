"""Every example in the README and the manual runs, and prints what is shown."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from intrinsic_sym.surfaces.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^```(pycon|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ intrinsic-sym((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run_session(block, names, page):
    test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
    report = []
    failed, _ = doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
    assert not failed, "".join(report)
    names.update(test.globs)


def run_commands(block, capsys):
    for arguments, shown in COMMAND.findall(block):
        capsys.readouterr()
        try:
            main(shlex.split(arguments.replace("\\\n", " ")))
        except SystemExit as leaving:  # how argparse ends --help
            assert leaving.code in (0, 2)
        printed = "".join(capsys.readouterr())
        assert doctest.OutputChecker().check_output(shown, printed, FLAGS), f"{arguments} printed\n{printed}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    for folder in ("docs", "derivations"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "example"}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "pycon":
            run_session(block, names, page)
        elif language == "python":
            exec(block, names)
        else:
            run_commands(block, capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$\$.*?\$\$|\$[^$\n]*\$", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
