"""The four commands, as a user types them."""

import io
import json
import math
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from scipy import integrate, optimize, stats

import intrinsic_sym as isym
from intrinsic_sym.surfaces.cli import main

HOURS = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
CLAIMS = """import intrinsic_sym as isym
paper = isym.Paper("Notes", domain={{"mu": (0, "oo")}})
paper.claim("mean", printed="{}", derived=lambda: isym.expectation(isym.models.poisson, "x"))
"""
MISTAKES = {
    "": "examples:",
    "derve weibull": "Did you mean derive?",
    "derive wiebull": "Did you mean weibull?",
    "derive weibull --fromat latex": "Did you mean --format?",
    "derive theta * x": "Put quotes",
    "derive theta*exp(-theta*x)": "needs its ranges",
    "derive exp(-t*x) --support x=0,oo --param t=0,oo": "--normalize",
    "derive t*exp(-t*x) --support x=0:oo --param t=0,oo": "Write lo,hi",
    "derive t*exp(-t*x) --support x=0,oo --support x=0,1": "x is given twice",
    "derive 2*x --support x": "needs a name, then =",
    "derive gamma --support x=0,1": "has its own ranges",
    "derive dirichlet": "--dimension 3",
    "derive normal --set sigm=1": "Did you mean sigma?",
    "derive poisson --output absent/a.tex": "Cannot use absent",
    "derive poisson --time-limit 0": "positive number of seconds",
    "estimate exponential absent.csv": "Cannot use absent.csv",
    "estimate data.csv exponential": "The model comes before the file",
    "estimate exponential data.csv --column hour": "Did you mean hours?",
    "estimate exponential data.csv --level 95": "such as 0.95",
    "estimate exponential data.csv --test theta=0,005": "Write 0.005",
    "estimate exponential data.csv --prior theta^-20": "improper",
    "estimate exponential data.csv --plot a.docx": "no kind of picture",
    "estimate binomial data.csv": "--set m=VALUE",
    "estimate binomial data.csv --set m=400": "on line 13",
    "verify absent.py": "absent.py",
    "models lindly": "Did you mean lindley?",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("\n".join(map(str, ["hours", *HOURS])))

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as leaving:
            status = leaving.code
        return status, *capsys.readouterr()

    return run


def exponential_loss(action):
    """By quadrature, under the gamma posterior."""

    def integrand(rate):
        ratio = min(rate / action, action / rate)
        return 12 * (ratio - 1 - math.log(ratio)) * stats.gamma.pdf(rate, 12, scale=1 / sum(HOURS))

    return integrate.quad(integrand, 0, 0.1, points=[action], epsabs=1e-12)[0]


def test_estimate_region_and_test_match_quadrature(run):
    status, out, _ = run("estimate exponential data.csv --level 0.9 --test theta=0.002 --format json")
    found = json.loads(out)
    best = optimize.minimize_scalar(exponential_loss, bounds=(0.005, 0.02), options={"xatol": 1e-9}).x
    [ends] = found["regions"]["theta"]["intervals"]
    below, above = stats.gamma.cdf(ends, 12, scale=1 / sum(HOURS))
    assert (status, found["n"], found["columns"]) == (0, 12, ["hours"])
    assert found["estimate"]["theta"] == pytest.approx(best, rel=1e-5)
    assert above - below == pytest.approx(0.9)
    assert found["test"]["expected_loss"] == pytest.approx(exponential_loss(0.002))


def test_a_typed_density_from_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0,3\n1,897\n1,2\n")))
    _, out, _ = run("estimate 1/b - --support y=0,b --param b=0,oo --decimal comma --format json")
    assert json.loads(out)["estimate"] == {"b": pytest.approx(2 ** (1 / 3) * 1.897)}


def test_a_parameter_of_interest(run):
    found = json.loads(run("estimate normal data.csv --of mu --format json")[1])
    student = stats.t.interval(0.95, 11, sum(HOURS) / 12, stats.sem(HOURS))
    assert found["estimate"] == {"mu": pytest.approx(sum(HOURS) / 12)}
    assert found["regions"]["mu"]["intervals"] == [pytest.approx(student)]


def test_the_output_says_what_was_read_and_what_was_not(run):
    Path("data.csv").write_text("Fleet report\nhours\n3\n5\n")
    assert (
        "lines 3 to 4\nLine 1 is taken for a title: Fleet report" in run("estimate exponential data.csv")[1]
    )


def test_estimate_draws_a_picture(run):
    assert run("estimate exponential data.csv --plot a.png")[0] == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_derive_prints_and_saves(run):
    assert "1/sqrt(mu)" in run("derive poisson")[1]
    assert run("derive poisson --output a.tex") == (0, "", "")
    assert Path("a.tex").read_text("utf-8").startswith("\\documentclass")
    run("derive poisson --output a.out --format json")
    assert "1/sqrt(mu)" in json.dumps(json.loads(Path("a.out").read_text("utf-8")))


def test_a_density_may_start_with_a_minus(run):
    status, out, _ = run("derive -t^2*x^(t-1)*log(x) --support x=0,1 --param t=0,oo")
    assert status == 0
    assert "2/t**2" in out


@pytest.mark.parametrize(("printed", "status"), [("mu", 0), ("mu + 1", 1)])
def test_verify_fails_with_a_claim(run, printed, status):
    Path("notes.py").write_text(CLAIMS.format(printed))
    assert run("verify notes.py")[0] == status
    assert json.loads(run("verify . --format json")[1])["passed"] == (status == 0)


def test_models_lists_searches_and_shows(run):
    assert set(json.loads(run("models --format json")[1])) == set(isym.models)
    assert "gumbel_minimum" in run("models 'extreme value'")[1]
    assert "known    m in integers(1, oo)" in run("models binomial")[1]


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_gives_one_message(run, line):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert MISTAKES[line] in err
    assert not line or err.count("intrinsic-sym: error: ") == 1


@pytest.mark.parametrize(
    ("raised", "status", "message"),
    [(KeyboardInterrupt, 130, ""), (isym.TimeLimitError, 2, "--time-limit"), (KeyError, 70, "PYTHONDEVMODE")],
)
def test_no_failure_gives_a_traceback(run, monkeypatch, raised, status, message):
    def fail(*_, **__):
        raise raised

    monkeypatch.setattr(isym, "derive", fail)
    found, _, err = run("derive poisson")
    assert found == status
    assert message in err


def test_help_has_examples_and_imports_nothing_heavy():
    script = (
        "import atexit, sys; from intrinsic_sym.surfaces.cli import main\n"
        "atexit.register(lambda: print(sorted({'sympy', 'numpy', 'scipy'} & set(sys.modules))))\n"
        "main(['estimate', '--help'])"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "intrinsic-sym estimate exponential data.csv" in out
    assert out.endswith("[]\n")
