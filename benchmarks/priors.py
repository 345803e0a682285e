"""The prior rules and propriety. The peer is SymPy, which can do Jeffreys' rule for simple models only."""

from collections.abc import Callable
from functools import partial

import sympy as sp

import intrinsic_sym as isym
from intrinsic_sym import Model, integers, models

from .harness import Call, Case, Setup


def on(
    function: Callable[..., object], make: Callable[[], Model], *arguments: object, **options: object
) -> Setup:
    return lambda: partial(function, make(), *arguments, **options)


def named(name: str) -> Callable[[], Model]:
    return lambda: models[name]


def groups(count: int) -> Callable[[], Model]:
    """Normal variables with their own means and one scale."""
    squares = " + ".join(f"(x{i} - m{i})^2" for i in range(count))
    real = ("-oo", "oo")
    return lambda: Model(
        f"exp(-({squares})/(2*s^2))/(s*sqrt(2*pi))^{count}",
        {f"x{i}": real for i in range(count)},
        {"s": (0, "oo")} | {f"m{i}": real for i in range(count)},
    )


def by_sympy(name: str) -> Setup:
    """Minus the mean of the Hessian by ``integrate``, and the root of its determinant."""

    def setup() -> Call:
        model = models[name]
        typed = {
            s: sp.Symbol(s.name, real=True, positive=r.lo == 0 or None) for s, r in model.full_domain.items()
        }
        density, params = model.density.xreplace(typed), [typed[symbol] for symbol in model.params]
        ((x, span),) = model.support.items()

        def mean(entry: sp.Expr) -> sp.Expr:
            return sp.integrate(sp.simplify(entry) * density, (typed[x], span.lo, span.hi))

        return lambda: sp.simplify(
            sp.sqrt(sp.hessian(-sp.expand_log(sp.log(density), force=True), params).applyfunc(mean).det())
        )

    return setup


def stein(count: int) -> Setup:
    length = " + ".join(f"mu_{i + 1}^2" for i in range(count))
    return on(isym.reference_prior, lambda: models.normal_means(count), interest=length)


def hypergeometric() -> Call:
    size, marked = {"N": integers(1, "oo")}, {"R": integers(0, "N")}
    density = "binomial(R, x)*binomial(N - R, n - x)/binomial(N, n)"
    urn = Model(density, {"x": integers(0, "n")}, marked, size | {"n": integers(1, "N")})
    coins = Model("binomial(N, R)*p^R*(1 - p)^(N - R)", marked, {"p": (0, 1)}, size)
    return partial(isym.reference_prior, urn, hierarchy=coins)


ODDS_RATIO = "theta_1*(1 - theta_2)/(theta_2*(1 - theta_1))"
SIZES = {"2 parameters": groups(1), "20 parameters": groups(19)}
RULES = (
    isym.jeffreys_prior,
    isym.reference_prior,
    isym.independence_jeffreys_prior,
    isym.maximal_data_information_prior,
)

CASES = [
    *(
        Case("jeffreys_prior", name, on(isym.jeffreys_prior, named(name)), by_sympy(name), "SymPy")
        for name in ("normal", "gamma", "lomax")
    ),
    *(Case(rule.__name__, size, on(rule, make)) for rule in RULES for size, make in SIZES.items()),
    *(
        Case("probability_matching", size, on(isym.probability_matching, make, "1/s", "m0"))
        for size, make in SIZES.items()
    ),
    *(
        Case("reference_prior", name, on(isym.reference_prior, named(name)))
        for name in ("bivariate_normal", "beta", "pareto", "binomial_size")
    ),
    Case("reference_prior", "length of 2 means", stein(2)),
    Case("reference_prior", "length of 20 means", stein(20)),
    Case(
        "reference_prior", "odds ratio", on(isym.reference_prior, named("two_binomials"), interest=ODDS_RATIO)
    ),
    Case("reference_prior", "hypergeometric hierarchy", hypergeometric),
    Case("propriety", "1 parameter", on(isym.propriety, named("exponential"), "1/theta")),
    Case("propriety", "2 parameters", on(isym.propriety, named("weibull"), "1/(k*theta)")),
    Case("propriety", "5 parameters", on(isym.propriety, groups(4), "1/s")),
]
