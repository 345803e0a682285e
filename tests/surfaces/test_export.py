"""Exported Python and R are run against mpmath and lambdify; exported Stan goes through its compiler."""

import shutil
import subprocess

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from sympy import Abs, Integral, Piecewise, Sum, exp, gamma, log, oo

import intrinsic_sym as isym

a, b, x, y = sp.symbols("a b x y")
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
needs_stanc = pytest.mark.skipif(not shutil.which("stanc"), reason="stanc is not installed")
POINT = {a: sp.Rational(5, 2), b: sp.Rational(3, 8)}

FORMULAS = [
    1 / a - b ** sp.Rational(-3, 2) + (a**b) ** a - a ** (b**a) - (1 / a) ** b + sp.Rational(1, 2) ** -b,
    sp.EulerGamma + sp.pi + sp.E + sp.zeta(3) + sp.Catalan,
    10**30 * a,
    Piecewise((1, (a < 1) | (b > 1)), (2, (a > 1) & sp.Ne(b, 0)), (oo, True)),
    Piecewise((log(b - a), a < b), (oo, True)),
    sp.Min(a, b, 1) + sp.Max(a, b) + Abs(b - a) + sp.sign(b - a) + sp.ceiling(a) + sp.Heaviside(a),
    sp.asin(b) + sp.atanh(b) + sp.cot(a) + sp.sech(a) + sp.atan2(a, b),
    gamma(400 * a + b) / gamma(400 * a) * gamma(-b),
    sp.binomial(400 * a, 200 * a) / 2 ** (400 * a),
    sp.beta(a, b) + sp.factorial(a) + sp.loggamma(a),
    (-b) ** (2 * a) * exp(a),
    log(1 + exp(400 * a)) + log(1 - exp(-b)),
    sp.erf(-b) + sp.erfc(a),
    sp.besseli(1, 1000 * a) / sp.besseli(0, 1000 * a),
    log(sp.besseli(b, 10**6 * a)) - 10**6 * a,
    sp.besseli(a, b) + sp.besselk(a, b),
    *(sp.polygamma(order, b) for order in range(4)),
    *(f(a, b) for f in (sp.uppergamma, sp.lowergamma, sp.expint, sp.polylog, sp.zeta)),
    *(f(a) for f in (sp.Si, sp.Ci, sp.Ei, sp.zeta)),
    sp.Ei(-a),
    sp.uppergamma(-a, b),
    sp.lerchphi(b, 2, a),
    sp.betainc_regularized(a, 2, 0, b),
    sp.hyper([1, 1], [a + 1], -b),
    sp.hyper([1, 1, 1], [2, a], b),
    sp.hyper([1], [a], b),
    sp.hyper([], [a], b),
]
KNOWN = {
    log(sp.erfc(20 * a)): mp.log(mp.erfc(50)),
    log(1 + sp.erf(-20 * a)): mp.log(mp.erfc(50)),
    sp.Derivative(sp.zeta(a), (a, 2)): mp.zeta(2.5, 1, 2),
    sp.Subs(sp.Derivative(sp.besselk(x, b), x), x, a + 1): mp.diff(lambda v: mp.besselk(v, 0.375), 3.5),
    Integral(x ** (b - 1) * (1 - x) ** (b / 3 - 1), (x, 0, 1)): mp.beta(0.375, 0.125),
    Integral(x**2 * (1 - x**3) ** (b - 1), (x, 0, 1)): 8 / 9,
    Integral(Abs(x - a) * exp(-Abs(x)), (x, -oo, oo)): 5 + 2 * mp.exp(-2.5),
    Integral(exp(-((x - 100 * a) ** 2)), (x, -oo, oo)): mp.sqrt(mp.pi),
    Integral(x ** (100 * a) * exp(-x), (x, 0, oo)) / gamma(100 * a): 250,
    Integral(Piecewise((x, x < b), (a, True)), (x, 0, 1)): 0.375**2 / 2 + 2.5 * 0.625,
    Integral(sp.Max(a, b, x) * exp(-x), (x, 0, oo)): 2.5 + mp.exp(-2.5),
    Integral(exp(a * x), (x, b, -oo)): -mp.exp(2.5 * 0.375) / 2.5,
    Integral(x * y, (x, 0, y), (y, 0, a)): 2.5**4 / 8,
    Integral(a, (a, 0, a)): 2.5**2 / 2,
    Sum(x * exp(-400 * a) * (400 * a) ** x / sp.factorial(x), (x, 0, oo)): 1000,
    Sum(b ** Abs(x), (x, -oo, oo)): 1.375 / 0.625,
    Sum(a**x, (x, -oo, -2)): 0.16 / 0.6,
    Sum(x * y, (x, 0, y), (y, 0, 2 * a)): 140,
    Piecewise((Integral(x**-a, (x, 0, 1)), a < 1), (a, True)): 2.5,
    Integral(x**-a, (x, 0, 1)): mp.nan,
    Sum(x ** (-b - 1), (x, 1, oo)): mp.nan,
}
CASES = {expr: sp.re(expr.subs(POINT).evalf(30)) for expr in FORMULAS} | KNOWN
NAMES = [
    "lambda",
    "in",
    "gamma",
    "θ",
    "theta",
    "Γ",
    "µ",
    "np",
    "pi",
    "f",
    "lo",
    "real",
    "a__",
    "2x",
    "",
    "汉",
]
NAMES += ["__import__('os').getcwd()", "x\nstop('text')", "*/ }", "`a`", "$a{0}", "f_quadrature"]


def in_python(expr, *arguments, **options):
    namespace = {}
    exec(isym.export(expr, "python", *arguments, **options), namespace)
    return namespace[options.get("name", "f")]


def in_r(sources_and_calls):
    script = "options(warn = 2)\n" + "".join(
        f'{source}cat(sprintf("%.17g", {call}), "\\n")\n' for source, call in sources_and_calls
    )
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return [[float(word) for word in line.split()] for line in done.stdout.splitlines()]


def close(wanted):
    return pytest.approx(wanted, rel=1e-9, abs=0, nan_ok=True)


@pytest.fixture(scope="module")
def derived():
    """Results with their arguments, a point, whether the logarithm is wanted, and the value there."""
    found = []
    for name in ("gamma", "gompertz", "kumaraswamy", "negative_binomial", "von_mises"):
        p = isym.models[name]
        q = p.renamed("_2")
        found.append((isym.kl_divergence(p, q), [p, q], False))
        found.append((isym.fisher_information(p), [p], False))
        found.append((isym.jeffreys_prior(p), [p], True))
    cases = []
    for expr, models, logged in found:
        symbols = list(dict.fromkeys(s for model in models for s in (*model.params, *model.known)))
        point = [0.7, 0.4, 0.9, 0.6][: len(symbols)]
        wanted = isym.lambdify(symbols, expr)(*point)
        cases.append((expr, models, point, logged, np.ravel(np.log(wanted) if logged else wanted)))
    return cases


@pytest.mark.parametrize("expr", CASES, ids=str)
def test_python_values(expr):
    assert in_python(expr, [a, b])(2.5, 0.375) == close(float(CASES[expr]))


@needs_r
def test_r_values():
    found = in_r((isym.export(expr, "r", [a, b]), "f(2.5, 0.375)") for expr in CASES)
    assert dict(zip(CASES, found, strict=True)) == {
        expr: [close(float(value))] for expr, value in CASES.items()
    }


def test_derived_results_in_python(derived):
    for expr, models, point, logged, wanted in derived:
        assert np.ravel(in_python(expr, models, log=logged)(*point)) == close(wanted)


@needs_r
def test_derived_results_in_r(derived):
    found = in_r(
        (isym.export(e, "r", models, log=logged), f"f({str(at)[1:-1]})")
        for e, models, at, logged, _ in derived
    )
    assert found == [close(case[-1]) for case in derived]


@needs_stanc
def test_stan_compiles(derived, tmp_path):
    cases = [(expr, [a, b], False) for expr in CASES] + [
        (expr, models, logged) for expr, models, _, logged, _ in derived
    ]
    cases.append((*awkward_names()[:2], False))
    sources = [
        isym.export(e, "stan", arguments, name=f"f{i}", log=logged)
        for i, (e, arguments, logged) in enumerate(cases)
    ]
    inside = "".join(source.removeprefix("functions {").removesuffix("}\n") for source in sources)
    (tmp_path / "all.stan").write_text(f"functions {{{inside}}}\n")
    done = subprocess.run(["stanc", "all.stan"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


def test_stan_never_divides_integers():
    assert "a^(1.0/3.0) + 1.0/2.0" in isym.export(sp.cbrt(a) + sp.S.Half, "stan")


def awkward_names():
    symbols = [*map(sp.Symbol, NAMES), sp.Symbol("theta", positive=True)]
    total = sum(i * symbol for i, symbol in enumerate(symbols, 1))
    expr = Integral(total * gamma(symbols[2]) * exp(-x), (x, 0, oo)) * sp.pi
    values = list(range(1, len(symbols) + 1))
    return expr, symbols, values, 2 * np.pi * sum(value**2 for value in values)


def test_any_names_in_python():
    expr, symbols, values, wanted = awkward_names()
    assert in_python(expr, symbols)(*values) == close(wanted)
    assert in_python("lambda - θ")(lambda_=3, theta=1) == 2


@needs_r
def test_any_names_in_r():
    expr, symbols, values, wanted = awkward_names()
    assert in_r([(isym.export(expr, "r", symbols), f"f({str(values)[1:-1]})")]) == [[close(wanted)]]


@pytest.mark.parametrize("language", ["python", "r", "stan"])
def test_a_name_shows_only_in_a_comment(language):
    source = isym.export(awkward_names()[0], language)
    assert source.isascii()
    for text in ("__import__(", "stop('text')", "*/ }", "`a`"):
        (line,) = (line for line in source.splitlines() if text in line)
        assert line.lstrip().startswith(("# ", "// "))


def test_python_broadcasts():
    assert in_python(sp.S.One, [a], log=True)([1, 2]).tolist() == [0, 0]
    assert in_python(a**-b)([1, 2], [[1], [2]]).tolist() == [[1, 0.5], [1, 0.25]]
    assert in_python(Integral(exp(-a * x), (x, 0, oo)))([1, 2]) == close([1, 0.5])
    assert in_python(sp.Matrix([[a, 0], [1, b]]))([2, 3], 4).tolist() == [[[2, 0], [1, 4]], [[3, 0], [1, 4]]]


@needs_r
def test_r_recycles():
    exprs = [
        sp.S(7),
        Piecewise((a, b > 0), (0, True)),
        Integral(exp(-a * x), (x, 0, oo)),
        Piecewise((b, a > 1), (0, True)),
    ]
    found = in_r((isym.export(expr, "r", [a, b]), "f(c(1, 2), 3)") for expr in exprs)
    assert found == [[7, 7], [1, 2], close([1, 0.5]), [0, 3]]


def test_a_log_prior_neither_overflows_nor_assumes_signs():
    assert in_python(gamma(a) * exp(b), log=True)(1000, 900) == close(float(mp.loggamma(1000)) + 900)
    assert in_python(1 / (a * b), log=True)(-2, -3) == close(-np.log(6))
    assert in_python(Piecewise((1 / a, a > 1), (0, True)), log=True)([np.e, 0.5]) == close([-1, -np.inf])


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((a, "julia"), {}, "python, r, stan"),
        ((a * b, "r", [a]), {}, "holds b"),
        ((sp.LambertW(a), "stan"), {}, "no such function"),
        ((sp.Function("g")(a), "r"), {}, "no such function"),
        ((sp.I * a, "python"), {}, "not a real number"),
        ((10**400 * a, "r"), {}, "range of floats"),
        ((a > 0, "r"), {}, "not a formula"),
        ((sp.eye(2), "r"), {"log": True}, "matrix"),
        ((a, "python"), {"name": "f(); g"}, "cannot name"),
        ((a, "python"), {"name": "lambda"}, "cannot name"),
        ((gamma(a), "r"), {"name": "gamma"}, "itself calls"),
        ((a, "stan"), {"name": "prior_lpdf"}, "meaning of its own"),
    ],
)
def test_refusals(arguments, options, words):
    with pytest.raises(isym.ModelError, match=words):
        isym.export(*arguments, **options)
