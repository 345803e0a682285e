"""J. O. Berger, J. M. Bernardo and D. Sun, *Reference Priors for Discrete Parameter Spaces* (O-Bayes 2009).

Only the densities are typed in. Each result is derived from them, and compared with the slides. A claim with
``corrected=`` marks a slip in the text we checked, which is a transcription: the slides may not have it.
Figures that the slides only describe were recomputed from the definitions with mpmath, and are marked so.

Run it with ``intrinsic-sym verify derivations/discrete_reference_priors.py``, or with pytest.
"""

from functools import cache

import sympy as sp
from sympy import S, binomial, exp, factorial, gamma, oo, pi, rf, sqrt

import intrinsic_sym as isym
from intrinsic_sym import Model, integers

N, R, n, r, p, a, b, k, v, w = sp.symbols("N R n r p a b k v w")
theta, rate, t_1, t_2 = sp.symbols("theta lambda t_1 t_2")
half, unit, positive, counts = S.Half, (0, 1), (0, oo), integers(1, oo)
RECOMPUTED = "recomputed"

paper = isym.Paper(
    "Berger, Bernardo and Sun (2009), Reference Priors for Discrete Parameter Spaces",
    domain={N: counts, n: counts, k: counts, theta: counts, p: unit}
    | dict.fromkeys([a, b, w, rate], positive),
)


def integral(kernel, variable, span, others):
    """The integral, or sum, of a positive kernel: the constant that makes it a density."""
    return sp.powsimp(kernel / Model(kernel, {variable: span}, known=others, normalize=True).density)


def refusal(model, **options):
    """1 if the method is refused, and 0 if it gives a prior."""
    try:
        isym.reference_prior(model, **options)
    except isym.ModelError:
        return 1
    return 0


# 1. The problem

coins = Model(binomial(n, r) * p**r * (1 - p) ** (n - r), {r: integers(0, n)}, {p: unit}, {n: counts})
paper.claim(
    "Jeffreys' prior of the binomial",
    "1",
    printed=p**-half * (1 - p) ** -half,
    derived=lambda: isym.jeffreys_prior(coins),
    up_to_constant=True,
)


# 2. Assuming that the parameter is continuous: the size of a population, with theta = N - R + 1


def lifetimes(total, last, failures):
    """The joint density of the first failure times, in terms of their total and the last of them."""
    return rf(theta, failures) * rate**failures * exp(-rate * (total + (theta - 1) * last))


def simplex(failures):
    """The volume of the ordered ratios t_i/t_R that give v, from the density of a sum of uniforms."""
    m = failures - 1
    terms = [(-1) ** j * binomial(m, j) * (v - 1 - j) ** (m - 1) / factorial(m - 1) for j in range(m)]
    pieces = [(sp.expand(sum(terms[: j + 1])), v < j + 2 if j < m - 1 else True) for j in range(m)]
    return sp.Piecewise(*pieces) / factorial(m)


def of_v_and_w(failures):
    """p(v, w | N, lambda), without the volume. The times are w times the ratios, hence the Jacobian."""
    return lifetimes(v * w, w, failures) * w ** (failures - 1)


@cache
def without_rate(failures):
    """The same with lambda integrated out under 1/lambda, and times w, of which it is then free."""
    others = {theta: (half, oo), v: (1, failures), w: positive}
    return sp.factor(w * integral(of_v_and_w(failures) / rate, rate, positive, others))


@cache
def population(failures, span=counts):
    """p(v | N). Declaring it checks that its mass is 1."""
    return Model(without_rate(failures) * simplex(failures), {v: (1, failures)}, {theta: span})


def size_prior(failures):
    return isym.reference_prior(population(failures), method="embedding")


def root_information(failures):
    return sqrt(isym.fisher_information(population(failures, (half, oo)))[0])


@cache
def normalised(failures):
    """The prior as a function of theta, over its sum. The terms far out follow 1/(theta + c)^2 closely."""
    prior, last = isym.lambdify([theta], size_prior(failures)), 200
    centre = (failures - 1) / 2
    mass = prior(range(1, last + 1)).sum() + prior(last) * (last + centre) ** 2 / (last + centre + 0.5)
    return lambda size: float(prior(size) / mass)


two_failures = Model(
    lifetimes(t_1 + t_2, t_2, 2), {t_2: positive, t_1: (0, t_2)}, {theta: counts, rate: positive}
)


def statistic():
    """What is left of the two times once lambda is integrated out, scaled as v is."""
    left = integral(
        two_failures.density / rate, rate, positive, {theta: counts, t_1: positive, t_2: positive}
    )
    return sqrt(theta * (theta + 1) / left) / t_2 - theta + 1


paper.claim(
    "the statistic that is free of lambda",
    "2",
    printed=t_1 + t_2,
    corrected=(t_1 + t_2) / t_2,
    derived=statistic,
    domain={t_2: positive, t_1: (0, t_2)},
    note="the total must be divided by t_R",
)
paper.claim(
    "conditional prior of lambda",
    "2",
    printed=1 / rate,
    derived=lambda: isym.reference_prior(two_failures(theta=3)),
    up_to_constant=True,
)
paper.claim(
    "prior for R = 2",
    "2",
    printed=1 / (theta * (1 + theta)),
    derived=lambda: size_prior(2),
    up_to_constant=True,
)
paper.claim(
    "its mass is 1",
    "2",
    printed=1,
    derived=lambda: integral(size_prior(2), theta, counts, {}),
)
paper.claim(
    "root information for R = 2",
    "2",
    printed=1 / (sqrt(3) * theta * (theta + 1)),
    derived=lambda: root_information(2),
    note=RECOMPUTED,
)
for size, value in {1: "0.424918292799", 2: "0.155902391116", 3: "0.0824957911384"}.items():
    paper.claim(
        f"root information for R = 3 at theta = {size}",
        "2",
        printed=value,
        derived=lambda size=size: root_information(3).subs(theta, size),
        note=RECOMPUTED,
    )

# The normalised priors at theta = 1 and 2. They differ somewhat at 1, and little after.
PROBABILITIES = {
    2: ("0.50000", "0.16667"),
    3: ("0.45222", "0.16592"),
    4: ("0.41677", "0.16314"),
    5: ("0.38902", "0.15965"),
    6: ("0.36646", "0.15597"),
}
for failures, values in PROBABILITIES.items():
    ranges = {v: (1, failures), theta: (half, oo)}
    paper.claim(
        f"integrating out lambda gives p(v | N), R = {failures}",
        "2",
        printed=factorial(failures - 1) * rf(theta, failures) / (v + theta - 1) ** failures,
        derived=lambda failures=failures: without_rate(failures),
        domain=ranges,
        note=RECOMPUTED,
    )
    paper.claim(
        f"so does integrating out w, R = {failures}",
        "2",
        printed=factorial(failures - 1) * rf(theta, failures) / (v + theta - 1) ** failures,
        derived=lambda f=failures, ranges=ranges: integral(
            of_v_and_w(f), w, positive, ranges | {rate: positive}
        ),
        domain=ranges,
        note=RECOMPUTED,
    )
    paper.claim(
        f"p(v | N) has mass 1 for real N, R = {failures}",
        "2",
        printed=1,
        derived=lambda f=failures: sp.Integral(population(f).density, (v, 1, f)),
        domain=ranges,
    )
    paper.claim(
        f"the prior is proper, R = {failures}",
        "2",
        printed=1,
        derived=lambda f=failures: int(isym.propriety(population(f), size_prior(f)).prior_is_proper),
    )
    for size, value in enumerate(values, 1):
        paper.claim(
            f"probability of theta = {size}, R = {failures}",
            "2",
            printed=value,
            derived=lambda failures=failures, size=size: normalised(failures)(size),
            note=RECOMPUTED,
        )


# 3. Assuming a hierarchical structure: the hypergeometric model

urn = {N: counts, n: integers(1, N), R: integers(0, N), r: integers(0, n)}
drawn = binomial(R, r) * binomial(N - R, n - r) / binomial(N, n)
hypergeometric = Model(drawn, {r: urn[r]}, {R: urn[R]}, {N: urn[N], n: urn[n]})
hierarchy = Model(binomial(N, R) * p**R * (1 - p) ** (N - R), {R: urn[R]}, {p: unit}, {N: counts})


@cache
def urn_prior():
    prior = isym.reference_prior(hypergeometric, hierarchy=hierarchy)
    return prior / integral(prior, R, urn[R], {N: counts})


def integrated(upper):
    """The hypergeometric summed against a hierarchy, over the values of R that can give r."""
    others = {N: counts, n: urn[n], r: urn[r], p: unit}
    return integral(drawn * upper, R, integers(r, N - n + r), others)


def on_the_unit_scale(size):
    """N times the prior at R = theta*N: the curves of the slides' figure."""
    return size * urn_prior().subs({R: p * size, N: size}, simultaneous=True)


def large_population():
    """The limit of those curves, by Stirling's formula for each gamma function."""
    odds, size = sp.symbols("odds size", positive=True)
    curve = on_the_unit_scale(size).subs(p, 1 / (1 + odds))
    stirling = curve.replace(gamma, lambda z: sqrt(2 * pi) * exp((z - half) * sp.log(z) - z))
    return exp(sp.limit(sp.expand_log(sp.log(stirling), force=True), size, oo)).subs(odds, 1 / p - 1)


paper.claim(
    "embedding does not apply", "3", printed=1, derived=lambda: refusal(hypergeometric, method="embedding")
)
paper.claim(
    "the sum over the hierarchy",
    "3",
    printed=sp.Sum(drawn * coins.density, (R, r, N - n + r)),
    corrected=sp.Sum(drawn * hierarchy.density, (R, r, N - n + r)),
    derived=lambda: integrated(hierarchy.density),
    domain=urn,
    note="written Bi(r | n, p) for Bi(R | N, p)",
)
paper.claim(
    "the integrated model is binomial",
    "3",
    printed=coins.density,
    derived=lambda: integrated(hierarchy.density),
    domain=urn,
)
paper.claim(
    "prior of R",
    "3",
    printed=gamma(R + half) * gamma(N - R + half) / (pi * gamma(R + 1) * gamma(N - R + 1)),
    derived=urn_prior,
    domain=urn,
    note="with its constant, so its mass is 1",
)
paper.claim(
    "it tends to Be(1/2, 1/2)",
    "3",
    printed=1 / (pi * sqrt(p * (1 - p))),
    derived=large_population,
)
for size, value in {10: "0.605621", 100: "0.633445", 1000: "0.636302"}.items():
    paper.claim(
        f"the figure at theta = 1/2, N = {size}",
        "3",
        printed=value,
        derived=lambda size=size: on_the_unit_scale(size).subs(p, half),
        note=f"{RECOMPUTED}; the limit is 0.636620",
    )


# 4. Reference priors from consistent estimators: the binomial-beta model

mass = (
    binomial(n, r) * gamma(a + b) / (gamma(a) * gamma(b)) * gamma(r + a) * gamma(n - r + b) / gamma(n + a + b)
)
binomial_beta = Model(mass, {r: integers(0, n)}, {n: counts}, {a: positive, b: positive})
beta = Model(p ** (a - 1) * (1 - p) ** (b - 1), {p: unit}, {a: positive, b: positive}, normalize=True)
linear = (a + b) / a * r


def variance(value):
    return isym.expectation(binomial_beta, value**2) - isym.expectation(binomial_beta, value) ** 2


paper.claim(
    "the mixture",
    "4",
    printed=mass,
    derived=lambda: integral(beta.density * coins.density, p, unit, {n: counts, r: urn[r], **beta.params}),
    domain={r: urn[r]},
)
paper.claim("mean", "4", printed=n * a / (a + b), derived=lambda: isym.expectation(binomial_beta, r))
paper.claim(
    "variance",
    "4",
    printed=n * (n + a + b) / ((a + b) ** 2 * (a + b + 1)),
    corrected=n * a * b * (n + a + b) / ((a + b) ** 2 * (a + b + 1)),
    derived=lambda: variance(r),
    note="a factor ab is missing",
)
paper.claim(
    "the estimator is unbiased", "4", printed=n, derived=lambda: isym.expectation(binomial_beta, linear)
)
paper.claim(
    "variance of the estimator",
    "4",
    printed=n * (n + a + b) / (a**2 * (a + b + 1) * k),
    corrected=n * b * (n + a + b) / (a * (a + b + 1) * k),
    derived=lambda: variance(linear) / k,
    note="the same factor; the prior is unaffected",
)
paper.claim(
    "the prior is one over the standard deviation",
    "4",
    printed=1 / sqrt(n * (n + a + b)),
    derived=lambda: variance(linear) ** -half,
    up_to_constant=[n],
)
paper.claim(
    "prior of n",
    "4",
    printed=1 / sqrt(n * (n + a + b)),
    derived=lambda: isym.reference_prior(binomial_beta, method="estimator"),
    up_to_constant=[n],
)
