"""Declaring and making models, and their information quantities, beside SymPy's integrate."""

from functools import partial

import sympy as sp
from sympy import stats

import intrinsic_sym as isym

from .harness import Call, Case

POSITIVE = (0, "oo")
LOMAX = "a*b*(1 + b*x)^(-a - 1)"
NAKAGAMI = "2*b^a*x^(2*a - 1)*exp(-b*x^2)/gamma(a)"


def declared(density: str, parts: int = 1) -> isym.Model:
    """A two-parameter model on the half line, or a product of several with parameters of their own."""
    model = isym.Model(density, {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE})
    return model if parts == 1 else isym.independent(*[model.renamed(f"_{i}") for i in range(parts)])


def single(quantity, density: str, parts: int) -> Call:
    return lambda: quantity(declared(density, parts))


def paired(quantity):
    return lambda model: quantity(model, model.renamed("q"))


def by_sympy(functions, density: str, parts: int) -> Call:
    """Logs expanded and each term integrated once, part by part; neither checked nor tidied."""
    x = sp.Symbol("x", positive=True)

    def one(i: int) -> list[sp.Expr]:
        params = sp.symbols(f"a{i} b{i}", positive=True)
        p = sp.sympify(density, {"x": x, "a": params[0], "b": params[1]})
        found, means = [], {sp.S.One: sp.S.One}
        for function in functions(sp.expand_log(sp.log(p), force=True), *params, x):
            terms = [t.as_independent(x, as_Add=False) for t in sp.Add.make_args(sp.expand_mul(function))]
            for term in {term for _, term in terms} - set(means):
                constant, kernel = (p * term).as_independent(x, as_Add=False)
                means[term] = constant * sp.integrate(kernel, (x, 0, sp.oo), conds="none")
            found.append(sum(c * means[term] for c, term in terms))
        return found

    return lambda: [one(i) for i in range(parts)]


def log_ratio(log: sp.Expr, a: sp.Symbol, b: sp.Symbol, _: sp.Symbol) -> list[sp.Expr]:
    return [log - log.subs(dict(zip((a, b), sp.symbols("c d", positive=True), strict=True)))]


QUANTITIES = [
    ("expectation", lambda m: isym.expectation(m, sum(m.support)), lambda log, a, b, x: [x]),
    ("entropy", isym.entropy, lambda log, a, b, x: [-log]),
    ("kl_divergence", paired(isym.kl_divergence), log_ratio),
    ("intrinsic_discrepancy", paired(isym.intrinsic_discrepancy), log_ratio),
    (
        "fisher_information",
        isym.fisher_information,
        lambda log, a, b, x: [-log.diff(a, a), -log.diff(a, b), -log.diff(b, b)],
    ),
]
SIZES = [(1, "2 parameters"), (10, "20 parameters")]
MAKERS = {
    "Model": lambda m: isym.Model(m.density, m.support, m.params),
    "reparametrize": lambda m: isym.reparametrize(m, {next(iter(m.params)): "1/c"}, {"c": POSITIVE}),
    "transform": lambda m: isym.transform(m, {"y": sp.log(next(iter(m.support)))}),
    "truncate": lambda m: isym.truncate(m, {next(iter(m.support)): (1, "oo")}),
}


def making(make, parts: int) -> Call:
    return partial(make, declared(NAKAGAMI, parts))


def combining(combine, parts: int) -> Call:
    return partial(combine, *[declared(LOMAX).renamed(f"_{i}") for i in range(parts)])


def importing() -> Call:
    return partial(isym.from_random_variable, stats.Nakagami("x", *sp.symbols("a b", positive=True)))


CASES = [
    *(
        Case(
            name,
            f"Nakagami, {size}",
            partial(single, ours, NAKAGAMI, n),
            partial(by_sympy, f, NAKAGAMI, n),
            "SymPy",
        )
        for name, ours, f in QUANTITIES
        for n, size in SIZES
    ),
    *(Case(name, size, partial(making, make, n)) for name, make in MAKERS.items() for n, size in SIZES),
    *(
        Case(combine.__name__, f"{n} parts", partial(combining, combine, n))
        for combine in (isym.independent, isym.mixture)
        for n in (2, 20)
    ),
    Case("from_random_variable", "2 parameters", importing),
]
