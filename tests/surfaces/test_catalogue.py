"""The catalogue's densities, against SciPy's where it has them and against plain quadrature elsewhere."""

import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import integrate
from scipy import stats as st

import intrinsic_sym as isym
from intrinsic_sym import models

SIZED = {"normal_means", "multivariate_normal", "multinomial", "dirichlet"}

# Each takes the parameters and then the known constants, by their names in the catalogue.
SCIPY = {
    "normal": lambda mu, sigma: st.norm(mu, sigma),
    "normal_precision": lambda mu, tau: st.norm(mu, tau**-0.5),
    "normal_mean": lambda mu, sigma: st.norm(mu, sigma),
    "normal_scale": lambda mu, sigma: st.norm(mu, sigma),
    "curved_normal": lambda theta: st.norm(theta, theta),
    "cauchy": lambda mu, sigma: st.cauchy(mu, sigma),
    "student_t": lambda mu, sigma, nu: st.t(nu, mu, sigma),
    "laplace": lambda mu, b: st.laplace(mu, b),
    "asymmetric_laplace": lambda mu, sigma, p: st.laplace_asymmetric(
        (p / (1 - p)) ** 0.5, mu, sigma / (p * (1 - p)) ** 0.5
    ),
    "logistic": lambda mu, s: st.logistic(mu, s),
    "generalized_logistic": lambda alpha: st.genlogistic(alpha),
    "gumbel": lambda mu, beta: st.gumbel_r(mu, beta),
    "gumbel_minimum": lambda mu, beta: st.gumbel_l(mu, beta),
    "hyperbolic_secant": lambda mu, sigma: st.hypsecant(mu, 2 * sigma / np.pi),
    "exponential_power": lambda mu, alpha, beta: st.gennorm(beta, mu, alpha),
    "skew_normal": lambda alpha: st.skewnorm(alpha),
    "log_gamma": lambda alpha, beta: st.loggamma(alpha, -np.log(beta)),
    "moyal": lambda mu, sigma: st.moyal(mu, sigma),
    "double_weibull": lambda k, theta: st.dweibull(k, scale=theta),
    "johnson_su": lambda gamma, delta: st.johnsonsu(gamma, delta),
    "exponential": lambda theta: st.expon(scale=1 / theta),
    "exponential_mean": lambda mu: st.expon(scale=mu),
    "gamma": lambda alpha, beta: st.gamma(alpha, scale=1 / beta),
    "gamma_mean": lambda mu, alpha: st.gamma(alpha, scale=mu / alpha),
    "erlang": lambda theta, k: st.erlang(k, scale=1 / theta),
    "inverse_gamma": lambda alpha, beta: st.invgamma(alpha, scale=beta),
    "generalized_gamma": lambda a, d, p: st.gengamma(d / p, p, scale=a),
    "chi": lambda nu: st.chi(nu),
    "chi_square": lambda nu: st.chi2(nu),
    "noncentral_chi_square": lambda phi, k: st.ncx2(k, phi),
    "fisher_f": lambda d_1, d_2: st.f(d_1, d_2),
    "weibull": lambda k, theta: st.weibull_min(k, scale=theta),
    "frechet": lambda alpha, s: st.invweibull(alpha, scale=s),
    "rayleigh": lambda sigma: st.rayleigh(scale=sigma),
    "maxwell": lambda sigma: st.maxwell(scale=sigma),
    "nakagami": lambda m, Omega: st.nakagami(m, scale=Omega**0.5),
    "rice": lambda nu, sigma: st.rice(nu / sigma, scale=sigma),
    "lognormal": lambda mu, sigma: st.lognorm(sigma, scale=np.exp(mu)),
    "half_normal": lambda sigma: st.halfnorm(scale=sigma),
    "half_cauchy": lambda sigma: st.halfcauchy(scale=sigma),
    "half_logistic": lambda s: st.halflogistic(scale=s),
    "truncated_normal": lambda mu, sigma: st.truncnorm(-mu / sigma, np.inf, mu, sigma),
    "inverse_gaussian": lambda mu, lam: st.invgauss(mu / lam, scale=lam),
    "generalized_inverse_gaussian": lambda p, a, b: st.geninvgauss(p, (a * b) ** 0.5, scale=(b / a) ** 0.5),
    "levy": lambda c: st.levy(scale=c),
    "birnbaum_saunders": lambda alpha, beta: st.fatiguelife(alpha, scale=beta),
    "lomax": lambda alpha, sigma: st.lomax(alpha, scale=sigma),
    "generalized_pareto": lambda sigma, xi: st.genpareto(xi, scale=sigma),
    "log_logistic": lambda alpha, beta: st.fisk(beta, scale=alpha),
    "log_laplace": lambda mu, b: st.loglaplace(1 / b, scale=np.exp(mu)),
    "burr": lambda c, k: st.burr12(c, k),
    "dagum": lambda a, p: st.burr(a, p),
    "beta_prime": lambda alpha, beta: st.betaprime(alpha, beta),
    "gompertz": lambda eta, b: st.gompertz(eta, scale=1 / b),
    "exponentiated_exponential": lambda alpha, theta: st.exponweib(alpha, 1, scale=1 / theta),
    "pareto_shape": lambda alpha, m: st.pareto(alpha, scale=m),
    "beta": lambda alpha, beta: st.beta(alpha, beta),
    "beta_mean": lambda mu, phi: st.beta(mu * phi, (1 - mu) * phi),
    "power_function": lambda alpha: st.powerlaw(alpha),
    "triangular": lambda c: st.triang(c),
    "logit_normal": lambda mu, sigma: st.johnsonsb(-mu / sigma, 1 / sigma),
    "bradford": lambda c: st.bradford(c),
    "truncated_exponential": lambda theta, c: st.truncexpon(theta * c, scale=1 / theta),
    "uniform": lambda theta: st.uniform(0, theta),
    "uniform_interval": lambda a, b: st.uniform(a, b - a),
    "uniform_symmetric": lambda theta: st.uniform(-theta, 2 * theta),
    "pareto": lambda alpha, m: st.pareto(alpha, scale=m),
    "exponential_location": lambda mu: st.expon(mu),
    "shifted_exponential": lambda mu, theta: st.expon(mu, 1 / theta),
    "scaled_power_function": lambda alpha, theta: st.powerlaw(alpha, scale=theta),
    "semicircle": lambda r: st.semicircular(scale=r),
    "generalized_extreme_value": lambda mu, sigma, xi: st.genextreme(-xi, mu, sigma),
    "discrete_uniform": lambda N: st.randint(1, N + 1),
    "binomial_size": lambda N, p: st.binom(N, p),
    "bernoulli": lambda theta: st.bernoulli(theta),
    "binomial": lambda theta, m: st.binom(m, theta),
    "poisson": lambda mu: st.poisson(mu),
    "geometric": lambda theta: st.geom(theta, loc=-1),
    "geometric_trials": lambda theta: st.geom(theta),
    "negative_binomial": lambda theta, r: st.nbinom(r, theta),
    "negative_binomial_mean": lambda mu, r: st.nbinom(r, r / (r + mu)),
    "beta_binomial": lambda alpha, beta, m: st.betabinom(m, alpha, beta),
    "log_series": lambda p: st.logser(p),
    "zeta": lambda s: st.zipf(s),
    "yule_simon": lambda rho: st.yulesimon(rho),
    "discrete_laplace": lambda p: st.dlaplace(-np.log(p)),
}

# Densities by the names of the variables too, where SciPy's support or shape of argument differs from ours.
POINTWISE = {
    "von_mises": lambda x, mu, kappa: st.vonmises.pdf(x, kappa, mu),
    "wrapped_cauchy": lambda x, mu, rho: st.wrapcauchy.pdf((x - mu) % (2 * np.pi), rho),
    "normal_correlation": lambda x, y, rho: st.multivariate_normal.pdf([x, y], cov=[[1, rho], [rho, 1]]),
    "bivariate_normal": lambda x, y, mu_1, mu_2, sigma_1, sigma_2, rho: (
        st.norm.pdf(x, mu_1, sigma_1)
        * st.norm.pdf(y, mu_2 + rho * sigma_2 / sigma_1 * (x - mu_1), sigma_2 * (1 - rho**2) ** 0.5)
    ),
    "normal_gamma": lambda x, y, mu, kappa, alpha, beta: (
        st.gamma.pdf(y, alpha, scale=1 / beta) * st.norm.pdf(x, mu, (kappa * y) ** -0.5)
    ),
    "poisson_ratio": lambda x, y, phi, mu: st.poisson.pmf(x, phi * mu) * st.poisson.pmf(y, mu),
    "exponential_ratio": lambda x, y, phi, theta: st.expon.pdf(
        [x, y], scale=[1 / (phi * theta), 1 / theta]
    ).prod(),
    "two_binomials": lambda x, y, theta_1, theta_2, m_1, m_2: st.binom.pmf(
        [x, y], [m_1, m_2], [theta_1, theta_2]
    ).prod(),
    "mckay_gamma": lambda x, y, p, q, a: st.gamma.pdf([x, y - x], [p, q], scale=1 / a).prod(),
    "nile": lambda x, y, theta: st.expon.pdf([x, y], scale=[1 / theta, theta]).prod(),
}


def point_in(domain, seed=0):
    """A seeded point, by name, well inside each range."""
    rng, point = np.random.default_rng(seed), {}
    for symbol, span in domain.items():
        lo, hi = (float(end.subs(point)) for end in (span.lo, span.hi))
        lo = -1 if lo == -np.inf else lo
        value = lo + min(hi - lo, 5 if span.integer else 3) * rng.uniform(0.3, 0.8)
        point[symbol] = round(value) if span.integer else value
    return point


def by_name(point):
    return {symbol.name: value for symbol, value in point.items()}


def density_and_ends(model, point):
    [(x, span)] = model.support.items()
    density = sp.lambdify(x, model.density.subs(point), "mpmath")
    return lambda value: float(density(value)), [float(end.subs(point)) for end in (span.lo, span.hi)]


@pytest.mark.parametrize("name", SCIPY)
def test_density_and_support_are_scipys(name):
    model = models[name]
    point = point_in(model.domain)
    theirs = SCIPY[name](**by_name(point))
    density, ends = density_and_ends(model, point)
    values = theirs.ppf([0.05, 0.4, 0.7, 0.95])
    expected = theirs.pmf(values) if hasattr(theirs, "pmf") else theirs.pdf(values)
    assert [density(value) for value in values.tolist()] == pytest.approx(expected, rel=1e-10)
    assert ends == pytest.approx(theirs.support())


@pytest.mark.parametrize("name", POINTWISE)
def test_joint_and_circular_densities_are_scipys(name):
    model = models[name]
    point = point_in(model.full_domain)
    assert float(model.density.subs(point)) == pytest.approx(POINTWISE[name](**by_name(point)), rel=1e-10)


@pytest.mark.parametrize("name", sorted(set(models) - {*SCIPY, *POINTWISE, *SIZED}))
def test_the_others_have_mass_one(name):
    model = models[name]
    density, (lo, hi) = density_and_ends(model, point_in(model.domain))
    if model.support[model.symbol("x")].integer:
        mass = sum(density(sp.Integer(count)) for count in range(int(lo), 400))
    else:
        mass = integrate.quad(density, lo, hi)[0]
    assert mass == pytest.approx(1, rel=1e-7)


@pytest.mark.parametrize("k", [2, 3])
def test_families_at_a_dimension_are_scipys(k):
    def ours_and_values(model, *stems):
        point = point_in(model.full_domain)
        groups = [[v for name, v in by_name(point).items() if name.split("_")[0] == stem] for stem in stems]
        return pytest.approx(float(model.density.subs(point)), rel=1e-10), *groups

    ours, x, mu = ours_and_values(models.normal_means(k), "x", "mu")
    assert ours == st.multivariate_normal.pdf(x, mu)
    ours, x, mu, sigma = ours_and_values(models.multivariate_normal(k), "x", "mu", "sigma")
    lower = np.zeros((k, k))
    lower[np.tril_indices(k)] = sigma
    assert ours == st.multivariate_normal.pdf(x, mu, lower + np.tril(lower, -1).T)
    ours, x, theta, [m] = ours_and_values(models.multinomial(k), "x", "theta", "m")
    assert ours == st.multinomial.pmf([*x, m - sum(x)], m, [*theta, 1 - sum(theta)])
    ours, x, alpha = ours_and_values(models.dirichlet(k), "x", "alpha")
    assert ours == st.dirichlet.pdf(x, alpha)


@pytest.mark.parametrize("k", [1, 2.5, "3", 1000])
def test_a_bad_dimension_is_refused(k):
    with pytest.raises(isym.ModelError, match="whole number from 2"):
        models.dirichlet(k)


def test_the_names_are_listed_and_completed():
    assert len(models) >= 100
    assert dir(models) == sorted(models)
    assert all(f"  {name} " in repr(models) for name in models)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(AttributeError, match="Did you mean weibull"):
        _ = models.wiebull
    with pytest.raises(isym.ModelError, match="Did you mean poisson"):
        models["Poisson"]


def test_the_catalogue_pickles():
    assert pickle.loads(pickle.dumps(models)).gamma == models.gamma
