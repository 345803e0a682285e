"""``derive``: what the report says, what becomes of a part that cannot be done, and its four forms."""

import json
import pickle
import re
import shutil
import subprocess
from functools import cache

import pytest
import sympy as sp
from sympy import oo

import intrinsic_sym as isym
from intrinsic_sym.algebra.steps import Derivation, Step
from intrinsic_sym.model import closing
from intrinsic_sym.surfaces.report import contents
from intrinsic_sym.surfaces.report.breaking import LINE, Typesetter, width
from intrinsic_sym.surfaces.report.document import Report
from intrinsic_sym.surfaces.report.notation import MathPrinter
from intrinsic_sym.surfaces.report.section import Section

alpha, beta, theta, x = sp.symbols("alpha beta theta x")
needs_latex = pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is not installed")
AWKWARD_NAMES = [r"\input{secret}", "a%b#$&~^", "<script>", "θ", "é_1", "速度", "local"]


@cache
def report(name):
    return isym.derive(isym.models[name])


def words(section):
    return " ".join(step.sentence for step in section.steps)


def exponential(name):
    rate = sp.Symbol(name)
    return isym.Model(rate * sp.exp(-rate * x), {x: (0, oo)}, {rate: (0, oo)})


def compiled(found, folder):
    found.save(folder / "report.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout[-800:]
    return run.stdout


def test_the_gamma_report_holds_the_textbook_results():
    found, domain = report("gamma"), {alpha: (0, oo), beta: (0, oo), x: (0, oo)}
    assert {section.status for section in found.sections} == {"done"}
    assert set(found["sufficient_statistics"].result["sums"]) == {x, sp.log(x)}
    assert isym.verify(alpha / beta - x, found["score"].result[beta], domain)
    assert isym.verify(sp.digamma(alpha) - sp.log(beta), found["expectations"].result[sp.log(x)], domain)
    assert isym.verify(
        "[[trigamma(alpha), -1/beta], [-1/beta, alpha/beta^2]]", found["fisher_information"].result, domain
    )
    priors = found["reference_prior"].result
    assert isym.verify("sqrt(trigamma(alpha) - 1/alpha)/beta", priors[alpha, beta], domain, True)
    assert isym.verify("sqrt(trigamma(alpha))/beta", priors[beta, alpha], domain, True)
    assert [each["sample_size"] for each in found["propriety"].result.values()] == [2, 2, 2]


def test_the_steps_shown_are_true():
    steps = [
        step for step in report("weibull")["fisher_information"].steps if isinstance(step.lhs, sp.Integral)
    ]
    assert steps
    for step in steps:
        point = dict.fromkeys(step.lhs.free_symbols, sp.Rational(3, 2))
        assert step.lhs.subs(point).evalf(12) == pytest.approx(float(step.rhs.subs(point)), rel=1e-9)


def test_each_result_says_how_it_was_checked():
    for name in (
        "declaration",
        "log_density",
        "entropy",
        "kl_divergence",
        "fisher_information",
        "jeffreys_prior",
    ):
        assert "Checked against" in words(report("gamma")[name])
    assert "Checked against the smaller" in words(report("bernoulli")["intrinsic_discrepancy"])


def test_branches_are_given_for_one_parameter_where_all_together_have_none():
    (step,) = [s for s in report("gamma")["intrinsic_discrepancy"].steps if s.formulas == (beta,)]
    smaller = "Min(beta_1/beta_2 - log(beta_1/beta_2), beta_2/beta_1 - log(beta_2/beta_1))"
    assert isym.verify(
        f"alpha*({smaller} - 1)", step.rhs, dict.fromkeys(["alpha", "beta_1", "beta_2"], (0, oo))
    )


def test_a_part_that_does_not_apply_says_why():
    found = report("uniform")
    assert found["fisher_information"].status == "unavailable"
    assert "depends on theta" in words(found["fisher_information"])
    assert found["sufficient_statistics"].result["largest"] == [x]
    assert list(found["reference_prior"].result.values()) == [1 / theta]


def test_a_model_without_parameters_still_has_an_entropy():
    found = isym.derive(isym.models.exponential(theta=1))
    assert (found["entropy"].result, found["reference_prior"].status) == (1, "unavailable")


def test_a_part_that_runs_out_of_time_leaves_the_others(monkeypatch):
    def endless(_):
        while True:
            pass

    report("exponential")
    monkeypatch.setattr(contents, "kl_divergence", endless)
    with isym.time_limit(3):
        found = isym.derive(isym.models.exponential)
    assert [found[name].status for name in ("kl_divergence", "intrinsic_discrepancy")] == ["out of time"] * 2
    assert found["entropy"].status == "done"


def test_a_fault_in_one_part_leaves_the_others(monkeypatch):
    monkeypatch.setattr(contents, "score", lambda _: {}["{key}"])
    found = isym.derive(isym.models.exponential)
    assert (found["score"].status, found["entropy"].status) == ("failed", "done")
    assert "KeyError: '{key}'" in str(found)


def test_a_closed_form_that_fails_its_check_is_said_to_be_dropped(monkeypatch):
    model = exponential("spoilt")
    monkeypatch.setattr(closing, "finished", lambda value, _: value + 1)
    section = contents.entropy(model)
    assert section.result.has(sp.Integral)
    assert "disagreed with quadrature" in words(section)


def test_a_prior_that_fails_its_check_is_withheld(monkeypatch):
    monkeypatch.setattr(contents, "derive_jeffreys", lambda _: Derivation(1 / theta**2))
    section = isym.derive(isym.models.exponential)["jeffreys_prior"]
    assert (section.status, section.result) == ("failed", None)


def test_orders_can_be_chosen():
    found = isym.derive(isym.models.gamma, orders=[[["alpha", "beta"]]])
    assert list(found["reference_prior"].result.values()) == [found["jeffreys_prior"].result]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: isym.derive("gamma"), "Expected a Model"),
        (lambda: isym.derive(isym.models.gamma, orders=["alpha", "beta"]), "list of orders"),
        (lambda: isym.derive(isym.models.gamma, orders=[["alpah"]]), "Did you mean alpha"),
        (lambda: report("uniform")["entropi"], "Did you mean entropy"),
        (lambda: report("uniform").render("html"), "no format"),
        (lambda: report("uniform").save("report.pdf"), "gives no format"),
    ],
)
def test_bad_requests_are_refused(call, said):
    with pytest.raises(isym.IntrinsicError, match=said):
        call()


def test_the_four_forms_are_saved(tmp_path):
    found = report("uniform")
    for suffix in ("txt", "md", "tex", "json"):
        found.save(tmp_path / f"report.{suffix}")
    assert (tmp_path / "report.md").read_text("utf-8") == found._repr_markdown_()
    assert (tmp_path / "report.txt").read_text("utf-8").strip() == repr(found)
    sections = {each["name"]: each for each in json.loads((tmp_path / "report.json").read_text())["sections"]}
    assert sections["entropy"]["result"]["text"] == "log(theta)"
    assert sections["jeffreys_prior"]["status"] == "unavailable"


def test_a_report_pickles():
    assert str(pickle.loads(pickle.dumps(report("gamma")))) == str(report("gamma"))


def test_a_formula_broken_over_lines_can_be_pasted_back():
    section = report("weibull")["kl_divergence"]
    text = str(report("weibull").only("kl_divergence"))
    assert max(map(len, text.splitlines())) <= 100
    shown = re.search(r"KL\(p_1 \|\| p_2\) = (.*?)\n\n", text, re.DOTALL)[1]
    assert "\n" in shown
    assert sp.simplify(sp.sympify(" ".join(shown.split())) - section.result) == 0


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        (sp.Symbol("local"), r"\mathrm{local}"),
        (sp.Symbol("σ_e"), r"\sigma_{e}"),
        (sp.Symbol("mu12"), r"\mu_{12}"),
        (sp.EulerGamma, r"\gamma_{\mathrm{E}}"),
        (beta - alpha, r"\beta - \alpha"),
        (sp.trigamma(alpha / 2 + sp.S.Half), r"\psi'{\left(\frac{\alpha + 1}{2}\right)}"),
        (x ** (-alpha / 2 - sp.S.Half), r"x^{- \frac{\alpha + 1}{2}}"),
        (-sp.Integral(x, (x, 0, 1)) / alpha, r"- \frac{1}{\alpha} \int_{0}^{1} x\, dx"),
    ],
)
def test_notation(formula, tex):
    assert MathPrinter().doprint(formula) == tex


def long_formulas():
    a = sp.symbols("a_1:25")
    total = sp.Add(*[(-1) ** i * sp.log(1 + symbol) for i, symbol in enumerate(a)])
    return [
        total,
        sp.sqrt(total) / (1 + total**2),
        sp.Mul(*[sp.gamma(symbol) for symbol in a]) / theta,
        sp.Integral(sp.exp(-x * total), (x, 0, oo)) * sp.Add(*a[:8]),
        sp.Piecewise((total, sp.And(*[symbol > theta for symbol in a])), (oo, True)),
    ]


@pytest.mark.parametrize("formula", long_formulas())
def test_a_long_formula_is_broken_and_loses_nothing(formula):
    rows = Typesetter([formula]).display(theta, formula, ".")
    lines = [line for row in rows for line in row.splitlines() if "aligned" not in line]
    assert max(width(line.replace("&", "")) for line in lines if "cases" not in line) <= LINE + 4
    assert all(f"a_{{{i}}}" in "".join(rows) for i in range(1, 25))


@needs_latex
@pytest.mark.parametrize("name", ["gamma", "weibull", "uniform", "laplace", "bernoulli"])
def test_latex_compiles_within_its_margins(name, tmp_path):
    assert "Overfull" not in compiled(report(name), tmp_path)


@needs_latex
def test_long_formulas_stay_within_the_margins(tmp_path):
    steps = tuple(Step("Long:", (), theta, formula) for formula in long_formulas())
    found = Report("Long formulas", (Section("long", Step("Long"), "done", None, steps),))
    assert "Overfull" not in compiled(found, tmp_path)


@cache
def awkward_report():
    sections = [section for name in AWKWARD_NAMES for section in isym.derive(exponential(name)).sections]
    return Report(" ".join(AWKWARD_NAMES), tuple(sections))


@needs_latex
def test_names_stay_text_in_latex(tmp_path):
    assert r"\input" not in awkward_report().render("latex")
    compiled(awkward_report(), tmp_path)


def test_names_stay_text_in_markdown():
    assert "<script>" not in awkward_report().render("markdown")
