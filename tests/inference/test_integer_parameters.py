"""Integer parameters, against sums written out."""

import numpy as np
import pytest
from scipy import special, stats

from intrinsic_sym import InfiniteLossError, Model, integers, posterior

population = Model("1/N", {"x": integers(1, "N")}, {"N": integers(1, "oo")})
index = Model("binomial(N, x) * 0.3^x * 0.7^(N-x)", {"x": integers(0, "N")}, {"N": integers(1, "oo")})
urn = Model(
    "binomial(N, x) * binomial(30-N, 8-x) / binomial(30, 8)", {"x": integers(0, 8)}, {"N": integers(0, 30)}
)


def test_population_size_with_a_long_tail():
    sizes = np.arange(60, 3_000_000.0)
    weights = sizes**-4 / (sizes**-4).sum()
    post = posterior(population, [17, 60, 42], prior="1/N")
    test = post.test(N=100)
    assert abs(test.expected_loss - 3 * weights @ abs(np.log(sizes / 100))) <= test.error < 1e-4
    estimate = post.estimate()
    assert (estimate["N"], estimate.error) == (sizes[np.searchsorted(weights.cumsum(), 0.5)], 0)
    assert isinstance(estimate["N"], int)


@pytest.mark.parametrize(
    ("model", "data", "values", "pmf"),
    [
        (index, [4, 7, 5], np.arange(1, 90), lambda x, size: stats.binom.pmf(x, size, 0.3)),
        (urn, [0, 8, 3], np.arange(31), lambda x, count: stats.hypergeom.pmf(x, 30, count, 8)),
    ],
)
def test_estimate_and_region(model, data, values, pmf):
    table = pmf(np.arange(90), values[:, None])
    weights = table[:, data].prod(axis=1)
    kl = special.rel_entr(table[:, None], table[weights > 0]).sum(axis=2)
    backwards = special.rel_entr(table[weights > 0], table[:, None]).sum(axis=2)
    losses = len(data) * np.minimum(kl, backwards) @ weights[weights > 0] / weights.sum()
    post = posterior(model, data, prior=1)
    estimate, region = post.estimate(), post.region(0.9)
    assert (estimate["N"], estimate.expected_loss) == (
        values[losses.argmin()],
        pytest.approx(losses.min(), rel=1e-8),
    )
    ranked = np.argsort(losses)
    chosen = ranked[: np.searchsorted(weights[ranked].cumsum() / weights.sum(), 0.9) + 1]
    assert region.intervals == [(values[chosen].min(), values[chosen].max())]
    assert region.probability == pytest.approx(weights[chosen].sum() / weights.sum())
    assert post.pdf(N=[10, 10.5]) == pytest.approx([weights[values == 10].item() / weights.sum(), 0])


def test_supports_that_do_not_nest_make_a_loss_infinite():
    post = posterior(urn, [2], prior=1)  # 24 marked balls give 2 to 8 in the draw, and 5 give 0 to 5
    assert np.isinf(post.expected_loss(N=[5, 8])).tolist() == [True, False]
    with pytest.raises(InfiniteLossError, match=r"probability above 0\.1"):
        post.region(0.9)


def gamma_kl(k, b, k0, b0):
    return (
        (k - k0) * special.psi(k)
        - special.gammaln(k)
        + special.gammaln(k0)
        + k0 * np.log(b / b0)
        + k * (b0 / b - 1)
    )


def test_an_integer_beside_a_real_parameter():
    erlang = Model(
        "b^k * x^(k-1) * exp(-b*x) / gamma(k)", {"x": (0, "oo")}, {"k": integers(1, 12), "b": (0, "oo")}
    )
    data, k = np.array([2.1, 0.9, 3.3, 1.6, 2.4, 1.2]), np.arange(1, 13)
    logs = (
        k * np.log(data).sum() + special.gammaln(6 * k) - 6 * special.gammaln(k) - 6 * k * np.log(data.sum())
    )
    post = posterior(erlang, data, prior="1/b")
    weights = special.softmax(logs)
    assert post.pdf(k=k) == pytest.approx(weights, abs=2e-3)
    shape = k[:, None]
    b = stats.gamma(6 * shape, scale=1 / data.sum()).ppf((np.arange(200) + 0.5) / 200)

    rates = np.linspace(1, 6, 251)
    losses = np.array(
        [
            [
                weights @ np.minimum(gamma_kl(shape, b, k0, b0), gamma_kl(k0, b0, shape, b)).mean(axis=1)
                for b0 in rates
            ]
            for k0 in k
        ]
    )
    row, column = np.unravel_index(losses.argmin(), losses.shape)
    estimate = post.estimate()
    assert abs(estimate["k"] - k[row]) <= estimate.errors["k"]
    assert abs(estimate["b"] - rates[column]) <= estimate.errors["b"] + 0.01


def test_an_integer_nuisance_stays_whole():
    erlang = Model(
        "b^k * x^(k-1) * exp(-b*x) / gamma(k)", {"x": (0, "oo")}, {"k": integers(1, 2), "b": (0, "oo")}
    )
    post = posterior(erlang, [0.5, 1.5], prior="1/b")
    k, k0 = np.array([1, 2])[:, None, None], np.array([1, 2])
    weights = special.softmax([0, np.log(0.75 * 6 / 4)])
    b = stats.gamma(2 * k, scale=1 / 2).ppf((np.arange(4000)[:, None] + 0.5) / 4000)
    wanted = (
        2 * weights @ np.minimum(gamma_kl(k, b, k0, 1.4), gamma_kl(k0, 1.4, k, b)).min(axis=2).mean(axis=1)
    )
    test = post.test(b=1.4)
    assert abs(test.expected_loss - wanted) < test.error + 1e-3 < 0.015
