"""J. M. Bernardo and M. A. Juárez, *Intrinsic Estimation*, Bayesian Statistics 7 (2003).

Only the densities are typed in. Each result is derived from them, and compared with the printed form.
A claim with ``corrected=`` marks a slip in the text we checked, which is a transcription: the printed
original may not have it. The paper has two sections numbered 3.1, so the second is called 3.3 here.

Run it with ``intrinsic-sym verify derivations/intrinsic_estimation.py``, or with pytest.
"""

from itertools import combinations, permutations

import sympy as sp
from sympy import Abs, Integral, Piecewise, S, cos, digamma, exp, gamma, hyper, log, oo, pi, sin, sqrt

import intrinsic_sym as isym

x, y, n, r, t, s, k, m = sp.symbols("x y n r t s k m")
theta, theta_1, theta_2, theta_e = sp.symbols("theta theta_1 theta_2 theta_e")
mu, sigma, sigma_e, phi, alpha, rate = sp.symbols("mu sigma sigma_e phi alpha lambda")
half, unit, positive, real, counts = S.Half, (0, 1), (0, oo), (-oo, oo), isym.integers(1, oo)

paper = isym.Paper(
    "Bernardo and Juárez (2003), Intrinsic Estimation",
    domain={n: counts, k: counts, mu: real, alpha: unit}
    | dict.fromkeys([theta, theta_1, theta_2, theta_e, sigma, sigma_e, t, s, phi], positive),
)

bernoulli = isym.Model(theta**x * (1 - theta) ** (1 - x), {x: isym.integers(0, 1)}, {theta: unit})
uniform = isym.Model(1 / theta, {x: (0, theta)}, {theta: positive})
normal = isym.Model(
    exp(-((x - mu) ** 2) / (2 * sigma**2)) / (sigma * sqrt(2 * pi)), {x: real}, {sigma: positive}, {mu: real}
)


def divergence(model, of, under):
    """The paper's k(of | under), which averages under its second argument."""
    return isym.kl_divergence(model(theta=under), model(theta=of))


def delta(model, first, second):
    """The paper's discrepancy, which is that of the whole sample."""
    return isym.intrinsic_discrepancy(model(theta=first), model(theta=second), n=n)


def minimiser(loss, action):
    (root,) = sp.solve(loss.diff(action), action)
    return root


# 2. The formal decision problem, tried on the Bernoulli model

sample = {r: isym.integers(0, n)} | dict.fromkeys([theta, theta_1, theta_2, theta_e], unit)


def after_r_successes():
    return isym.posterior(bernoulli, isym.Summary(n=n, sums={x: r}))


paper.claim(
    "squared error gives the posterior mean",
    "2, eq. (1)",
    printed=(r + half) / (n + 1),
    derived=lambda: minimiser(after_r_successes().expectation((theta_e - theta) ** 2), theta_e),
    domain=sample,
)

# 3.1. The loss function, tried on the normal model

p_1, p_2 = normal(sigma=theta_1), normal(sigma=theta_2)
k_21 = Integral(p_1.density * log(p_1.density / p_2.density), (x, -oo, oo))
k_12 = Integral(p_2.density * log(p_2.density / p_1.density), (x, -oo, oo))

paper.claim("directed divergence", "3.1, eq. (2)", printed=k_21, derived=lambda: isym.kl_divergence(p_1, p_2))
paper.claim(
    "the divergence is invariant",
    "3.1",
    printed=k_21,
    derived=lambda: isym.kl_divergence(*(isym.transform(p, {y: exp(x)}) for p in (p_1, p_2))),
)
paper.claim(
    "the divergence is additive",
    "3.1",
    printed=2 * k_21,
    derived=lambda: isym.kl_divergence(isym.independent(p_1, p_1), isym.independent(p_2, p_2)),
)
paper.claim(
    "intrinsic discrepancy",
    "3.1, definition 1",
    printed=sp.Min(k_21, k_12, evaluate=False),
    derived=lambda: isym.intrinsic_discrepancy(p_1, p_2),
)

# 3.3. Bernoulli data


def k_bernoulli(of, under):
    return under * log(under / of) + (1 - under) * log((1 - under) / (1 - of))


def beta_density(a, b):
    return theta ** (a - 1) * (1 - theta) ** (b - 1) / sp.beta(a, b)


def delta_bernoulli(condition):
    return n * Piecewise((k_bernoulli(theta, theta_e), condition), (k_bernoulli(theta_e, theta), True))


def approximation_4():
    """The mean of the Bayes estimators under the two directed divergences."""
    losses = divergence(bernoulli, theta, theta_e), divergence(bernoulli, theta_e, theta)
    return sum(minimiser(after_r_successes().expectation(loss), theta_e) for loss in losses) / 2


def rare_disease():
    return isym.posterior(bernoulli, isym.Summary(n=100, sums={x: 0}))


def bend_of_the_loss():
    """The sign of a second difference, which is never positive for a concave function."""
    left, middle, right = rare_disease().expected_loss(theta=[0.001, 0.003, 0.005])
    return sp.sign(left - 2 * middle + right)


paper.claim(
    "Bernoulli divergence",
    "3.3",
    printed=k_bernoulli(theta_2, theta_1),
    derived=lambda: divergence(bernoulli, theta_2, theta_1),
    domain=sample,
)
paper.claim(
    "which divergence is the smaller",
    "3.3",
    printed=(theta_1 < theta_2) & (theta_2 < 1 - theta_1),
    corrected=Abs(theta_2 - half) < Abs(theta_1 - half),
    derived=lambda: divergence(bernoulli, theta_2, theta_1) < divergence(bernoulli, theta_1, theta_2),
    domain=sample,
    note="the text covers theta_1 < 1/2 only",
)
paper.claim(
    "Bernoulli discrepancy",
    "3.3, figure 1",
    printed=delta_bernoulli((theta_e < theta) & (theta < 1 - theta_e)),
    corrected=delta_bernoulli(Abs(theta - half) < Abs(theta_e - half)),
    derived=lambda: delta(bernoulli, theta_e, theta),
    domain=sample,
    note="the same slip",
)
paper.claim(
    "Bernoulli prior",
    "3.3",
    printed=beta_density(half, half),
    derived=lambda: isym.reference_prior(bernoulli),
    domain=sample,
    up_to_constant=True,
)
paper.claim(
    "Bernoulli posterior",
    "3.3",
    printed=beta_density(r + half, n - r + half),
    derived=lambda: after_r_successes().density(),
    domain=sample,
)
paper.claim(
    "integrand of the Bernoulli loss",
    "3.3, eq. (3)",
    printed=delta_bernoulli(Abs(theta - half) < Abs(theta_e - half)) * beta_density(r + half, n - r + half),
    derived=lambda: after_r_successes().integrand(theta=theta_e),
    domain=sample,
)
paper.claim(
    "the loss is concave",
    "3.3",
    printed=-1,
    corrected=1,
    derived=bend_of_the_loss,
    note="it bends upwards around its minimum",
)
paper.claim(
    "approximate Bernoulli estimator",
    "3.3, eq. (4)",
    printed=(
        (r + half) / (n + 1) + exp(digamma(r + half)) / (exp(digamma(r + half)) + exp(digamma(n - r + half)))
    )
    / 2,
    derived=approximation_4,
    domain=sample,
)
paper.claim(
    "rare disease: posterior",
    "3.3, figure 1",
    printed=beta_density(half, 100 + half),
    derived=lambda: rare_disease().density(),
    domain=sample,
)
paper.claim(
    "rare disease: estimate",
    "3.3, figure 1",
    printed="0.00324",
    derived=lambda: rare_disease().estimate()["theta"],
)
paper.claim(
    "rare disease: approximation",
    "3.3",
    printed="0.00318",
    derived=lambda: approximation_4().subs({n: 100, r: 0}),
)
paper.claim("rare disease: median", "3.3", printed="0.00227", derived=lambda: rare_disease().quantile(0.5))

# 4.1. The uniform model

above_t = {theta: (t, oo), theta_e: (t, oo)}
uniform_loss = 2 * (t / theta_e) ** n - n * log(t / theta_e) - 1


def after_maximum(size=n, maximum=t, prior=None):
    return isym.posterior(uniform, isym.Summary(n=size, max=maximum), prior)


paper.claim(
    "uniform divergence",
    "4.1",
    printed=Piecewise((n * log(theta_1 / theta_2), theta_1 >= theta_2), (oo, True)),
    derived=lambda: n * divergence(uniform, theta_1, theta_2),
)
paper.claim(
    "uniform discrepancy",
    "4.1, figure 2",
    printed=n * Piecewise((log(theta_e / theta), theta <= theta_e), (log(theta / theta_e), True)),
    derived=lambda: delta(uniform, theta_e, theta),
)
paper.claim(
    "asymptotic posterior",
    "4.1",
    printed=(n - 1) * t ** (n - 1) / theta**n,
    derived=lambda: after_maximum(prior=1).density(),
    domain=above_t | {n: isym.integers(2, oo)},
)
paper.claim(
    "the prior from the asymptotic posterior",
    "4.1, eq. (5)",
    printed=1 / theta,
    derived=lambda: after_maximum(prior=1).density().subs(t, theta),
    domain={n: isym.integers(2, oo)},
    up_to_constant=[theta],
)
paper.claim(
    "uniform prior",
    "4.1",
    printed=1 / theta,
    derived=lambda: isym.reference_prior(uniform),
    up_to_constant=True,
)
paper.claim(
    "Pareto posterior",
    "4.1, figure 2",
    printed=n * t**n / theta ** (n + 1),
    derived=lambda: after_maximum().density(),
    domain=above_t,
)
paper.claim(
    "uniform loss",
    "4.1",
    printed=uniform_loss,
    corrected=Piecewise((uniform_loss, theta_e >= t), (1 + n * log(t / theta_e), True)),
    derived=lambda: after_maximum().expected_loss(theta=theta_e),
    note="it holds for theta_e >= t only",
)
paper.claim(
    "uniform estimator", "4.1", printed=2 ** (1 / n) * t, derived=lambda: after_maximum().estimate()["theta"]
)
paper.claim(
    "it is the posterior median",
    "4.1",
    printed=2 ** (1 / n) * t,
    derived=lambda: after_maximum().quantile(half),
)
paper.claim(
    "uniform estimate",
    "4.1, figure 2",
    printed="2.033",
    derived=lambda: after_maximum(10, 1.897).estimate()["theta"],
)

# 4.2. The normal variance, with known mean. Here theta is log(sigma/sigma_e), and s is the paper's s_x.

log_ratio = {theta: real}


def delta_normal():
    return isym.intrinsic_discrepancy(normal(sigma=sigma_e * exp(theta)), normal(sigma=sigma_e))


def in_theta():
    """The model of y = (x - mu)/sigma_e."""
    return normal(mu=0, sigma=exp(theta))


def posterior_of_theta(shape):
    precision, rate = exp(-2 * theta), n * s**2 / (2 * sigma_e**2)
    return 2 * precision * rate**shape * precision ** (shape - 1) * exp(-rate * precision) / gamma(shape)


def after_squares(size=n, variance=s**2, model=None):
    return isym.posterior(model or normal(mu=0), isym.Summary(n=size, sums={x**2: size * variance}))


def approximation_8():
    """The exponential of the mean of log sigma, with the text's digamma function, to first order in 1/n."""
    mean = after_squares().expectation(log(sigma)).subs(digamma(n / 2), log(n / 2) - 1 / n)
    return sp.series(sp.simplify(exp(mean)).subs(n, 1 / y), y, 0, 2).removeO().subs(y, 1 / n)


paper.claim(
    "normal discrepancy",
    "4.2, eq. (6), figure 3",
    printed=2 * Abs(theta) + 2 * exp(-2 * Abs(theta)) - 1,
    corrected=(2 * Abs(theta) + exp(-2 * Abs(theta)) - 1) / 2,
    derived=delta_normal,
    domain=log_ratio,
    note="the printed form is 1 at theta = 0",
)
paper.claim(
    "prior for sigma",
    "4.2",
    printed=1 / sigma,
    derived=lambda: isym.reference_prior(normal),
    up_to_constant=True,
)
paper.claim(
    "prior for theta",
    "4.2",
    printed=1,
    derived=lambda: isym.reference_prior(in_theta()),
    domain=log_ratio,
    up_to_constant=True,
)
paper.claim(
    "posterior of theta",
    "4.2",
    printed=posterior_of_theta(n / s),
    corrected=posterior_of_theta(n / 2),
    derived=lambda: after_squares(variance=s**2 / sigma_e**2, model=in_theta()).density(),
    domain=log_ratio,
    note="the shape is n/2, not n/s",
)
paper.claim(
    "the discrepancy near 0",
    "4.2",
    printed=[theta**2, theta**2],
    derived=lambda: [sp.series(branch, theta, 0, 3).removeO() for branch, _ in delta_normal().args],
    domain=log_ratio,
)
paper.claim(
    "mean of log sigma",
    "4.2",
    printed=(log(n * s**2 / 2) - digamma(n / 2)) / 2,
    derived=lambda: after_squares().expectation(log(sigma)),
)
paper.claim(
    "approximate estimator of sigma", "4.2, eq. (8)", printed=s * (n + half) / n, derived=approximation_8
)
paper.claim(
    "root of an inverted gamma",
    "4.2, figure 3",
    printed=2 * S("2163/100") ** 5 * sigma**-11 * exp(-S("2163/100") / sigma**2) / gamma(5),
    derived=lambda: after_squares(10, S("4326/1000")).density(),
)
paper.claim(
    "estimate of sigma",
    "4.2, eq. (7), figure 3",
    printed="2.178",
    derived=lambda: after_squares(10, 4.326).estimate()["sigma"],
)
paper.claim(
    "approximation to it",
    "4.2",
    printed="2.184",
    derived=lambda: approximation_8().subs({n: 10, s: sqrt(4.326)}),
)
paper.claim(
    "maximum likelihood",
    "4.2",
    printed="2.080",
    derived=lambda: after_squares(10, 4.326).summary().rows[0]["mle"],
)

# 4.3. The multivariate mean vector, at k = 2 and 3

means, mus, actions = sp.symbols("xbar_1:4"), sp.symbols("mu_1:4"), sp.symbols("e_1:4")
vectors = dict.fromkeys(means + mus + actions, real)
omega, chi = sp.symbols("omega chi")
angles = {2: {omega: (-pi, pi)}, 3: {omega: (0, pi), chi: (-pi, pi)}}
directions = {2: [cos(omega), sin(omega)], 3: [cos(omega), sin(omega) * cos(chi), sin(omega) * sin(chi)]}


def squared(a, b):
    return sum((u - v) ** 2 for u, v in zip(a, b, strict=False))


def mean_vector(k):
    density = (n / (2 * pi)) ** (S(k) / 2) * exp(-n * squared(means[:k], mus) / 2)
    return isym.Model(density, dict.fromkeys(means[:k], real), dict.fromkeys(mus[:k], real), {n: counts})


def at(k, vector):
    return mean_vector(k)(dict(zip(mus[:k], vector, strict=False)))


def in_polar_coordinates(k):
    """Centred on the action, which is put at 0."""
    values = {coordinate: sqrt(phi) * d for coordinate, d in zip(mus, directions[k], strict=False)}
    return isym.reparametrize(mean_vector(k), values, {phi: positive, **angles[k]})


def density_of_t(k):
    """The density of the data, integrated over a sphere around the action. The first axis points to mu."""
    point = sp.Matrix(directions[k]) * sqrt(t)
    density = at(k, [sqrt(phi), 0, 0]).density.subs(dict(zip(means, point, strict=False)))
    jacobian = point.jacobian([t, *angles[k]]).det()
    return Integral(sp.simplify(density * jacobian), *((angle, *ends) for angle, ends in angles[k].items()))


# The noncentral chi-squared density of n t, with k degrees of freedom and noncentrality n phi, as one of t
chi_squared = (
    n * (n * t / 2) ** (k / 2 - 1) * exp(-n * (t + phi) / 2) * hyper([], [k / 2], n**2 * t * phi / 4)
) / (2 * gamma(k / 2))

for size in (2, 3):
    paper.claim(
        f"quadratic discrepancy, k = {size}",
        "4.3",
        printed=n * sqrt(squared(actions[:size], mus)) / 2,
        corrected=n * squared(actions[:size], mus) / 2,
        derived=lambda size=size: isym.intrinsic_discrepancy(at(size, actions), mean_vector(size)),
        domain=vectors,
        note="phi appears as a norm too, but is the squared norm",
    )
    paper.claim(
        f"prior for phi, k = {size}",
        "4.3",
        printed=1 / sqrt(phi),
        derived=lambda size=size: isym.reference_prior(in_polar_coordinates(size), [phi, list(angles[size])]),
        domain=angles[size],
        up_to_constant=[phi],
    )
    paper.claim(
        f"noncentral chi-squared, k = {size}",
        "4.3",
        printed=chi_squared.subs(k, size),
        derived=lambda size=size: density_of_t(size),
    )

# From here k and n are symbols.


def d(distance, k=k, n=n):
    return hyper([3 * half], [k * half], n * distance / 2) / hyper([half], [k * half], n * distance / 2) / 2


def expected_loss():
    posterior = isym.Model(
        chi_squared / sqrt(phi), {phi: positive}, {t: positive}, {k: counts, n: counts}, normalize=True
    )
    return isym.expectation(posterior, n * phi / 2)


def jeffreys_over_reference():
    """How the ratio of the two priors for phi changes from 1 to 4, at k = 3."""
    reduced = isym.Model(chi_squared.subs({k: 3, n: 1}), {t: positive}, {phi: positive})
    ratio = isym.lambdify([phi], isym.jeffreys_prior(reduced) * sqrt(phi))
    return ratio(4) / ratio(1)


def after_means(values=means, size=n):
    """The posterior from the mean of a sample at k = 3, under the default prior."""
    sums = {coordinate: size * value for coordinate, value in zip(sp.symbols("x_1:4"), values, strict=True)}
    one = mean_vector(3)(n=1)
    return isym.posterior(isym.transform(one, dict(zip(sums, means, strict=True))), isym.Summary(size, sums))


def loss_of(action, values=means, size=n):
    return after_means(values, size).expected_loss(**dict(zip(map(str, mus), action, strict=True)))


def distance_of(action):
    """The paper's r: from the discrepancy between the action and the sample mean."""
    return (
        2
        * isym.intrinsic_discrepancy(at(3, actions), mean_vector(3)).subs(
            dict(zip(actions + mus, [*action, *means], strict=True))
        )
        / n
    )


def ridge(values):
    return [alpha * sum(values) / 3 + (1 - alpha) * value for value in values]


def james_stein(values):
    return [(1 - 1 / squared(values, [0, 0, 0])) * value for value in values]


def spread(pairs):
    return alpha**2 / 3 * sum((a - b) ** 2 for a, b in pairs)


observed = [0.72, -0.71, 1.67]

paper.claim(
    "it is not Jeffreys' prior for phi",
    "4.3",
    printed=True,
    derived=lambda: jeffreys_over_reference() > 1.01,
    note="a remark of ours",
)
paper.claim("expected loss", "4.3", printed=d(t), derived=expected_loss)
paper.claim(
    "expected loss from the full model, k = 3",
    "4.3",
    printed=d(sqrt(squared(actions, means)), 3),
    corrected=d(squared(actions, means), 3),
    derived=lambda: loss_of(actions),
    domain=vectors,
    note="t appears as a norm too, but is the squared norm",
)
paper.claim(
    "the loss rises with n t", "4.3, figure 4", printed=True, derived=lambda: expected_loss().diff(t) > 0
)
paper.claim("least loss", "4.3", printed=half, derived=lambda: expected_loss().subs(t, 0))
paper.claim(
    "the loss at n t = 10^6, k = 3",
    "4.3, figure 4",
    printed="499999.5",
    derived=lambda: isym.lambdify([n, t, k], expected_loss())(1, 1e6, 3),
    note="ours: (n t - k + 2)/2, from the asymptotic series",
)
paper.claim(
    "the estimator is the sample mean",
    "4.3",
    printed=list(means),
    derived=lambda: list(after_means().estimate().values()),
    domain=vectors,
)
paper.claim(
    "ridge distance",
    "4.3",
    printed=spread(permutations(mus, 2)),
    corrected=spread(combinations(means, 2)),
    derived=lambda: distance_of(ridge(means)),
    domain=vectors,
    note="the sum is of the sample means",
)
paper.claim(
    "ridge distance, read with sample means",
    "4.3",
    printed=spread(permutations(means, 2)),
    corrected=spread(combinations(means, 2)),
    derived=lambda: distance_of(ridge(means)),
    domain=vectors,
    note="the sum is over i < j",
)
paper.claim(
    "ridge loss",
    "4.3",
    printed=d(spread(combinations(means, 2)), 3),
    derived=lambda: loss_of(ridge(means)),
    domain=vectors,
    note="with the corrected distance",
)
paper.claim(
    "the ridge loss rises with alpha",
    "4.3, figure 4",
    printed=True,
    derived=lambda: loss_of(ridge(observed), observed, 1).diff(alpha) > 0,
)
paper.claim(
    "James-Stein distance",
    "4.3",
    printed=1,
    corrected=1 / squared(means, [0, 0, 0]),
    derived=lambda: distance_of(james_stein(means)),
    domain=vectors,
    note="the estimator divides by the squared norm",
)
paper.claim(
    "James-Stein loss",
    "4.3, figure 4",
    printed=d(1, 3, 1),
    corrected="0.545277",
    derived=lambda: loss_of(james_stein(observed), observed, 1),
    note="still above 1/2",
)

# 5. Intrinsic convergence. The paper gives definition 3 alone; the binomial's limit is our example of it.

binomial = isym.Model(
    sp.binomial(m, x) * (rate / m) ** x * (1 - rate / m) ** (m - x),
    {x: isym.integers(0, m)},
    {rate: (0, m)},
    {m: counts},
)
poisson = isym.Model(rate**x * exp(-rate) / sp.factorial(x), {x: isym.integers(0, oo)}, {rate: positive})
trials = {m: counts, rate: (0, m)}


def upper_bound():
    """The mean of log(binomial/Poisson), without its term log(m!/((m - x)! m^x)), which is never positive."""
    return isym.expectation(binomial, rate + (m - x) * log(1 - rate / m))


def discrepancies(sizes, mean):
    return isym.lambdify([m, rate], isym.intrinsic_discrepancy(binomial, poisson))(sizes, mean)


paper.claim(
    "one direction is infinite",
    "5, definition 3",
    printed=oo,
    derived=lambda: isym.kl_divergence(poisson, binomial),
    domain=trials,
)
paper.claim(
    "the discrepancy is below a bound",
    "5, definition 3",
    printed=True,
    derived=lambda: isym.intrinsic_discrepancy(binomial, poisson) <= upper_bound(),
    domain={m: isym.integers(1, 200), rate: (0, m)},
)
paper.claim(
    "the bound falls like 1/m",
    "5, definition 3",
    printed=rate**2 / 2,
    derived=lambda: sp.limit(m * upper_bound(), m, oo),
    domain={rate: positive},
)
paper.claim(
    "the binomial converges to the Poisson",
    "5, definition 3",
    printed=["1.2e-2", "1.0e-4", "1.0e-6", "1.0e-8"],
    derived=lambda: discrepancies([10, 100, 1000, 10000], 2),
    note="ours: about (lambda/2m)^2, at lambda = 2",
)
