"""Fisher matrices, divergences, entropies and priors that are found in textbooks.

These are standard results, written down from general knowledge and not from any one source. Each is
derived again from the density that the catalogue ``intrinsic_sym.models`` declares.

Run it with ``intrinsic-sym verify derivations/classical_results.py``, or with pytest.
"""

import sympy as sp
from sympy import (
    Abs,
    EulerGamma,
    Matrix,
    besseli,
    diag,
    digamma,
    exp,
    gamma,
    log,
    loggamma,
    pi,
    sqrt,
    trigamma,
)

import intrinsic_sym as isym
from intrinsic_sym import models

alpha, beta, theta, mu, sigma, nu, kappa, rho, k, b, s, m = sp.symbols(
    "alpha beta theta mu sigma nu kappa rho k b s m"
)
alpha_1, alpha_2, beta_1, beta_2 = sp.symbols("alpha_1 alpha_2 beta_1 beta_2")
mu_1, mu_2, sigma_1, sigma_2 = sp.symbols("mu_1 mu_2 sigma_1 sigma_2")
theta_1, theta_2, k_1, k_2, b_1, b_2 = sp.symbols("theta_1 theta_2 k_1 k_2 b_1 b_2")

paper = isym.Paper("Standard results")


def ranges(*family):
    return {symbol: span for model in family for symbol, span in (model.known | model.params).items()}


def information(name, printed):
    model = models[name]
    paper.claim(
        f"{name}: information",
        "Fisher",
        printed=printed,
        derived=lambda: isym.fisher_information(model),
        domain=ranges(model),
    )


def divergence(name, printed):
    """From the member with subscript 1, under which it averages, to the member with subscript 2."""
    p, q = (models[name]({param: f"{param}_{i}" for param in models[name].params}) for i in (1, 2))
    paper.claim(
        f"{name}: divergence",
        "KL",
        printed=printed,
        derived=lambda: isym.kl_divergence(p, q),
        domain=ranges(p, q),
    )


def entropy(name, printed):
    model = models[name]
    paper.claim(
        f"{name}: entropy",
        "Entropy",
        printed=printed,
        derived=lambda: isym.entropy(model),
        domain=ranges(model),
    )


def prior(name, title, printed, rule=isym.reference_prior, **options):
    model = models[name]
    paper.claim(
        f"{name}: {title}",
        "Prior",
        printed=printed,
        derived=lambda: rule(model, **options),
        domain=ranges(model),
        up_to_constant=list(model.params),
    )


def jeffreys(name, printed):
    prior(name, "Jeffreys", printed, isym.jeffreys_prior)


# Fisher information of one observation

both = trigamma(alpha + beta)
ratio = besseli(1, kappa) / besseli(0, kappa)
scale_and_nu = -2 / (sigma * (nu + 1) * (nu + 3))
nu_and_nu = (trigamma(nu / 2) - trigamma((nu + 1) / 2)) / 4 - (nu + 5) / (2 * nu * (nu + 1) * (nu + 3))

information("binomial", m / (theta * (1 - theta)))
information("poisson", 1 / mu)
information("geometric", 1 / (theta**2 * (1 - theta)))
information("normal", diag(1, 2) / sigma**2)
information("cauchy", diag(1, 1) / (2 * sigma**2))
information("laplace", diag(1, 1) / b**2)
information("logistic", diag(3, 3 + pi**2) / (9 * s**2))
information("rayleigh", 4 / sigma**2)
information("gamma", Matrix([[trigamma(alpha), -1 / beta], [-1 / beta, alpha / beta**2]]))
information("beta", Matrix([[trigamma(alpha) - both, -both], [-both, trigamma(beta) - both]]))
information(
    "weibull",
    Matrix(
        [
            [((1 - EulerGamma) ** 2 + pi**2 / 6) / k**2, (EulerGamma - 1) / theta],
            [(EulerGamma - 1) / theta, k**2 / theta**2],
        ]
    ),
)
information("von_mises", diag(kappa * ratio, 1 - ratio / kappa - ratio**2))
information(
    "student_t",
    diag(
        (nu + 1) / ((nu + 3) * sigma**2),
        Matrix([[2 * nu / ((nu + 3) * sigma**2), scale_and_nu], [scale_and_nu, nu_and_nu]]),
    ),
)
information("normal_correlation", (1 + rho**2) / (1 - rho**2) ** 2)

# Kullback-Leibler divergences


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


between_normals = log(sigma_2 / sigma_1) + (sigma_1**2 + (mu_1 - mu_2) ** 2) / (2 * sigma_2**2) - sp.S.Half
apart = Abs(mu_1 - mu_2)

divergence(
    "binomial", m * (theta_1 * log(theta_1 / theta_2) + (1 - theta_1) * log((1 - theta_1) / (1 - theta_2)))
)
divergence("poisson", mu_1 * log(mu_1 / mu_2) + mu_2 - mu_1)
divergence("geometric", log(theta_1 / theta_2) + (1 - theta_1) / theta_1 * log((1 - theta_1) / (1 - theta_2)))
divergence("exponential", log(theta_1 / theta_2) + theta_2 / theta_1 - 1)
divergence("normal", between_normals)
divergence("lognormal", between_normals)
divergence("laplace", log(b_2 / b_1) + (apart + b_1 * exp(-apart / b_1)) / b_2 - 1)
divergence("cauchy", log(((sigma_1 + sigma_2) ** 2 + (mu_1 - mu_2) ** 2) / (4 * sigma_1 * sigma_2)))
divergence(
    "gamma",
    (alpha_1 - alpha_2) * digamma(alpha_1)
    + log(gamma(alpha_2) / gamma(alpha_1))
    + alpha_2 * log(beta_1 / beta_2)
    + alpha_1 * (beta_2 - beta_1) / beta_1,
)
divergence(
    "beta",
    log_beta(alpha_2, beta_2)
    - log_beta(alpha_1, beta_1)
    + (alpha_1 - alpha_2) * digamma(alpha_1)
    + (beta_1 - beta_2) * digamma(beta_1)
    + (alpha_2 - alpha_1 + beta_2 - beta_1) * digamma(alpha_1 + beta_1),
)
divergence(
    "weibull",
    log(k_1 / theta_1**k_1)
    - log(k_2 / theta_2**k_2)
    + (k_1 - k_2) * (log(theta_1) - EulerGamma / k_1)
    + (theta_1 / theta_2) ** k_2 * gamma(k_2 / k_1 + 1)
    - 1,
)

# Entropies

entropy("normal", log(2 * pi * sp.E * sigma**2) / 2)
entropy("cauchy", log(4 * pi * sigma))
entropy("logistic", log(s) + 2)
entropy("gamma", alpha - log(beta) + loggamma(alpha) + (1 - alpha) * digamma(alpha))
entropy("weibull", EulerGamma * (1 - 1 / k) + log(theta / k) + 1)

# Jeffreys priors

jeffreys("poisson", 1 / sqrt(mu))
jeffreys("geometric", 1 / (theta * sqrt(1 - theta)))
jeffreys("normal", 1 / sigma**2)
jeffreys("gamma", sqrt(alpha * trigamma(alpha) - 1) / beta)
jeffreys("weibull", 1 / theta)
jeffreys("bivariate_normal", 1 / (sigma_1**2 * sigma_2**2 * (1 - rho**2) ** 2))

# Reference priors

prior("normal", "reference", 1 / sigma)
prior("normal", "reference for mu/sigma", 1 / (sigma**2 * sqrt(2 + (mu / sigma) ** 2)), interest=mu / sigma)
prior("gamma", "reference for the shape", sqrt(trigamma(alpha) - 1 / alpha) / beta, order=[alpha])
prior("gamma", "reference for the rate", sqrt(trigamma(alpha)) / beta, order=[beta])
prior("weibull", "reference", 1 / (k * theta))
prior(
    "bivariate_normal", "reference for the correlation", 1 / (sigma_1 * sigma_2 * (1 - rho**2)), order=[rho]
)
prior("uniform", "reference", 1 / theta)
