"""Size and time limits, threads, interruption and global state."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp

import intrinsic_sym as isym
from intrinsic_sym.deadline import attempt, bounded
from intrinsic_sym.integration import engine


def run(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


OVERSIZED = """
import resource, intrinsic_sym as isym, sympy as sp
isym.Model("1", {"x": (0, 1)})
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 2**28
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
x = shared = sp.Symbol("x")
for _ in range(40):
    shared = sp.Add(shared, sp.exp(shared, evaluate=False), evaluate=False)
texts = ["9^9^9", "x^10^10", "1e999999", "(" * 500 + "x" + ")" * 500, "x+" * 20000 + "x", "-" * 5000 + "x"]
texts += ["exp(10^9*log(3))", "(2*x)^999999", "factorial(10^9)", "gamma(10^12)*x", "binomial(10^9, 10^8)"]
cases = [(text, {}) for text in [*texts, shared]] + [("1", {f"a{i}": (0, 1) for i in range(5000)})]
for density, params in cases:
    try:
        isym.Model(density, {"x": (0, 1)}, params)
    except isym.ModelError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_oversized_input_is_refused_in_bounded_memory():
    assert run(OVERSIZED) == ["refused"] * 13


@bounded
def endless():
    while True:
        try:
            sum(range(100))
        except Exception:  # as some of SymPy does
            continue


def limited():
    with isym.time_limit(0.05):
        endless()


def test_the_time_limit_holds_in_any_thread():
    with pytest.raises(isym.TimeLimitError, match=r"endless did not finish in 0\.05 s"):
        limited()
    with ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(limited).exception(), isym.TimeLimitError)


def test_optional_work_gives_way_and_the_outer_limit_still_holds():
    assert attempt(0.05, endless) is None
    assert attempt(30, lambda: 7) == 7
    with isym.time_limit(0.2), pytest.raises(isym.TimeLimitError):
        bounded(lambda: (attempt(0.01, endless), attempt(30, endless)))()


def test_a_first_import_is_not_interrupted(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("import time\nfor _ in range(40): time.sleep(0.01)")
    monkeypatch.syspath_prepend(tmp_path)
    attempt(0.01, lambda: __import__("slow_to_load"))
    assert sys.modules.pop("slow_to_load")


def test_threads_agree_with_the_formula():
    x, a, b = sp.symbols("x a b")
    barrier = threading.Barrier(4)

    def derive(k):
        barrier.wait()
        model = isym.Model(
            a**k * x ** (k - 1) * sp.exp(-a * x) / sp.gamma(k), {x: (0, sp.oo)}, {a: (0, sp.oo)}
        )
        return isym.kl_divergence(model, model(a=b)).subs({a: 1, b: 2}), isym.fisher_information(model)[0]

    with ThreadPoolExecutor(4) as pool:
        for k, (kl, information) in enumerate(pool.map(derive, range(11, 19)), start=11):
            assert float(kl) == pytest.approx(k * float(1 - sp.log(2)))
            assert information == k / a**2


def test_an_interrupted_call_leaves_nothing_behind(monkeypatch):
    model = isym.Model("3*c*x^2*exp(-c*x^3)", {"x": (0, "oo")}, {"c": (0, "oo")})

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "along", interrupt)
        isym.expectation(model, "x^6")
    assert isym.expectation(model, "x^6") == 2 / sp.Symbol("c") ** 2


def test_no_global_state_changes():
    script = """
import warnings, mpmath, numpy, sympy, flint, scipy.special
from sympy.core.parameters import global_parameters as options
def state():
    numbers = mpmath.mp.prec, flint.ctx.prec, numpy.geterr(), numpy.get_printoptions(), scipy.special.geterr()
    return *numbers, options.evaluate, options.distribute, numpy.random.get_state()[1].tobytes()
before = state()
import intrinsic_sym as isym
str(isym.derive(isym.models.gamma)), isym.posterior(isym.models.exponential, [1, 2]).estimate()
print(state() == before)
"""
    assert run(script) == ["True"]
