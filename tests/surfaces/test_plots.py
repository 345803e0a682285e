"""What each plot draws is compared with values found another way."""

import math
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

import intrinsic_sym as isym
from intrinsic_sym import models

HOURS = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]


@pytest.fixture
def ax():
    """Rendered afterwards, so that a label that Matplotlib cannot set fails the test."""
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def labels(ax):
    return ax.get_legend_handles_labels()[1]


def test_both_directions_and_the_smaller(ax):
    assert isym.plot_divergences(models.poisson, at={"mu": 4}, ax=ax) is ax
    smaller, forward, reverse = (line.get_ydata() for line in ax.lines)
    mu = ax.lines[0].get_xdata()
    assert forward == pytest.approx(special.kl_div(mu, 4))
    assert reverse == pytest.approx(special.kl_div(4, mu))
    assert smaller == pytest.approx(np.minimum(forward, reverse))
    assert labels(ax)[1] == r"KL$(p_{\mu} \,\|\, q)$"


def test_an_infinite_direction_is_named(ax):
    isym.plot_divergences(models.uniform, ax=ax)
    theta, smaller = ax.lines[0].get_data()
    assert smaller == pytest.approx(np.abs(np.log(theta)))
    assert "∞" in labels(ax)[1]


@pytest.mark.parametrize("mean", [1e-3, 1, 1e4])
def test_the_limits_find_the_valley_at_any_scale(ax, mean):
    isym.plot_divergences(models.exponential_mean, against=models.gamma(alpha=2, beta=2 / mean), ax=ax)
    lo, hi = ax.get_xlim()
    assert lo < mean < hi < 20 * mean


def test_priors_are_scaled_and_equal_ones_share_a_curve(ax):
    isym.plot_priors(models.bernoulli, ax=ax)
    theta, heights = ax.lines[0].get_data()
    assert labels(ax) == ["reference = Jeffreys", "uniform"]
    assert heights == pytest.approx(0.5 / np.sqrt(theta * (1 - theta)))
    assert ax.get_ylim()[1] < heights.max()


def test_a_prior_that_does_not_exist_is_named(ax):
    assert "Jeffreys: not available" in labels(isym.plot_priors(models.uniform, ax=ax))


def test_other_names_are_held_and_shown(ax):
    isym.plot_priors(models.normal, {"mine": "exp(-sigma*mu)"}, "sigma", at={"mu": 2}, limits=(1, 3), ax=ax)
    sigma, heights = ax.lines[0].get_data()
    assert heights == pytest.approx(np.exp(2 - 2 * sigma))
    assert (ax.get_title(), ax.get_xlim()) == (r"$\mu$ = 2", (1, 3))


def test_the_posterior_with_its_estimate_and_region(ax):
    isym.plot_posterior(isym.posterior(models.exponential, HOURS), level=0.9, ax=ax)
    exact, (theta, heights) = stats.gamma(12, scale=1 / sum(HOURS)), ax.lines[0].get_data()
    shaded = ax.collections[0].get_paths()[0].vertices[:, 0]
    assert heights == pytest.approx(exact.pdf(theta), rel=1e-6)
    assert exact.cdf(shaded.max()) - exact.cdf(shaded.min()) == pytest.approx(0.9)
    assert np.ptp(exact.cdf(ax.get_xlim())) > 0.995


def test_the_loss_with_its_thresholds(ax):
    isym.plot_loss(isym.posterior(models.uniform, isym.Summary(n=10, max=1.897)), ax=ax)
    curve, estimate, *thresholds = ax.lines

    def exact(theta):
        ratio = 1.897 / theta
        return np.where(ratio > 1, 1 + 10 * np.log(ratio), 2 * ratio**10 - 10 * np.log(ratio) - 1)

    between = np.linspace(*curve.get_xdata()[[0, -1]], 500)
    assert curve.get_ydata() == pytest.approx(exact(curve.get_xdata()), rel=1e-6)
    assert np.interp(between, *curve.get_data()) == pytest.approx(exact(between), abs=0.01 * ax.get_ylim()[1])
    assert estimate.get_xdata()[0] == pytest.approx(2**0.1 * 1.897)
    assert [line.get_ydata()[0] for line in thresholds] == pytest.approx(np.log([10, 100, 1000]))


def test_a_pole_does_not_flatten_the_picture(ax):
    isym.plot_posterior(isym.posterior(models.bernoulli, [0] * 100), ax=ax)
    assert ax.get_xlim()[0] == 0
    assert ax.get_ylim()[1] < 10 * stats.beta.pdf(0.00324, 0.5, 100.5)


@pytest.mark.parametrize("plot", [isym.plot_posterior, isym.plot_loss])
def test_an_integer_parameter_is_drawn_at_integers(ax, plot):
    plot(isym.posterior(models.discrete_uniform, [19, 40, 42, 60], prior="1/N"), ax=ax)
    assert not np.any(ax.lines[0].get_xdata() % 1)


def test_contours_follow_the_order_of_the_names(ax):
    post = isym.posterior(models.normal, HOURS)
    isym.plot_contours(post, "sigma", "mu", levels=[0.8], ax=ax)
    rng = np.random.default_rng(0)
    sigma = np.std(HOURS, ddof=1) * np.sqrt(11 / rng.chisquare(11, 20_000))
    mu = rng.normal(np.mean(HOURS), sigma / math.sqrt(12))
    inside = ax.lines[1].get_path().contains_points(np.column_stack([sigma, mu]))
    assert inside.mean() == pytest.approx(0.8, abs=0.015)


@pytest.fixture(scope="module")
def study():
    rivals = {"mle": np.mean}
    return isym.simulate(
        models.poisson, {"mu": [1, 2, 3]}, [2, 5], 30, estimators=rivals, level=0.9, progress=False
    )


def test_coverage_has_a_line_for_each_setting_and_the_nominal_level(ax, study):
    isym.plot_coverage(study, ax=ax)
    rows = [row for row in study.rows if row["method"] == "intrinsic" and row["n"] == 2]
    assert sorted(labels(ax)) == ["intrinsic, $n$ = 2", "intrinsic, $n$ = 5", "nominal 90%"]
    assert ax.lines[0].get_xydata().tolist() == [[row["mu"], row["coverage"]] for row in rows]


def test_risk_along_the_sample_size(ax, study):
    isym.plot_risk(study, along="n", ax=ax)
    rows = [row for row in study.rows if row["method"] == "intrinsic" and row["mu"] == 1]
    assert len(labels(ax)) == 6
    assert ax.lines[0].get_xydata().tolist() == [[row["n"], row["risk"]] for row in rows]


def test_a_name_that_is_no_latex_stays_text(ax):
    model = isym.Model("exp(-x/mean_life_)/mean_life_", {"x": (0, "oo")}, {"mean_life_": (0, "oo")})
    assert "mean" in isym.plot_divergences(model, ax=ax).get_xlabel()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: isym.plot_divergences(models.normal, "x"), "not a parameter"),
        (lambda: isym.plot_divergences(models.poisson(mu=1)), "no parameter"),
        (lambda: isym.plot_divergences(models.poisson, at={"mu": -1}), "outside its range"),
        (lambda: isym.plot_divergences(models.poisson, against=models.geometric), "needs a number for theta"),
        (lambda: isym.plot_priors(models.poisson, ["1/mu"]), "dict"),
        (lambda: isym.plot_priors(models.poisson, {"a": "Abs(mu - 1)"}), "another point"),
        (lambda: isym.plot_priors(models.poisson, limits=(3, 1)), "in order"),
        (lambda: isym.plot_posterior(models.poisson), "Expected a posterior"),
        (lambda: isym.plot_contours(isym.posterior(models.poisson, [1])), "two parameters"),
        (lambda: isym.plot_coverage(None), "result of simulate"),
    ],
)
def test_a_mistake_is_named(draw, message):
    with pytest.raises(isym.ModelError, match=message):
        draw()


def test_without_matplotlib_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(isym.IntrinsicError, match="pip install matplotlib"):
        isym.plot_priors(models.poisson)
