"""The posterior of a declared model, and the intrinsic estimates, regions and tests that follow from it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from ..algebra.ranges import Range
from ..algebra.trees import symbols_in
from ..errors import InfiniteLossError, ModelError
from ..model.declaration import Model
from . import answers
from .arguments import broadcast, count, entry, generator, probability, real_array
from .evidence import Evidence, Prior, default_prior, given_prior
from .fit import Fit
from .loss import Null
from .modes import peak
from .nulls import Hypothesis, places_of, read_hypothesis
from .quadratic import Quadratic, quadratic_of
from .quadrature.distribution import Marginal
from .quadrature.space import Space
from .results import Estimate, Region, Table, Test, prior_notes
from .symbolic import Formulas, discrepancy


@entry
def posterior(model: Model, data: Any, prior: Any = None) -> "Posterior":
    """The posterior of a model's parameters, given observations or a ``Summary``.

    ``data`` has one row for each observation. ``prior`` is an expression in the parameters, up to a
    constant. By default each question gets the reference prior for the parameters that it names.
    Raises ``DataError`` for data that the model cannot have produced, and ``ImproperPosteriorError``.

    >>> uniform = Model("1/theta", support={"x": (0, "theta")}, params={"theta": (0, "oo")})
    >>> round(posterior(uniform, [0.3, 1.897, 1.2]).estimate()["theta"], 6)
    2.39007
    """
    return Posterior(Evidence(model, data), given_prior(model, prior))


class Posterior:
    """What ``posterior`` returns. Answers are floats, or formulas if the data or the action hold symbols."""

    def __init__(self, evidence: Evidence, prior: sp.Expr | None):
        self.model, self._evidence, self._given = evidence.likelihood.model, evidence, prior
        self._everything = tuple(range(len(self.model.params)))
        self._priors: dict[tuple[int, ...], Prior] = {}
        self._fits: dict[sp.Expr, Fit] = {}
        self._derived: dict[sp.Expr, Formulas] = {}
        self.prior = self._prior(self._everything).density
        if not evidence.symbolic:
            self._fit(self._everything)

    def __reduce__(self) -> tuple:
        return posterior_from, (self._evidence, self._given)

    @property
    def n(self) -> Any:
        """The sample size."""
        return self._evidence.size

    @property
    def support(self) -> dict[sp.Symbol, Range]:
        """The range of each parameter, given the data and the earlier parameters."""
        return self._formulas(self._everything).support

    def _prior(self, places: tuple[int, ...]) -> Prior:
        if places not in self._priors:
            self._priors[places] = (
                default_prior(self.model, places) if self._given is None else Prior(self._given)
            )
        return self._priors[places]

    def _fit(self, places: tuple[int, ...]) -> Fit:
        if (prior := self._prior(places).density) not in self._fits:
            self._fits[prior] = Fit(self._evidence.likelihood, self._evidence.sample, prior)
        return self._fits[prior]

    def _formulas(self, places: tuple[int, ...]) -> Formulas:
        if (prior := self._prior(places).density) not in self._derived:
            self._derived[prior] = Formulas(
                self._evidence.likelihood, self._evidence.exact, self._evidence.rest, prior
            )
        return self._derived[prior]

    def _quadratic(self, null: Null) -> Quadratic | None:
        """The quadratic form, where section 4.3's prior applies."""
        if self._given is not None or len(null.fixed) != len(self._everything) or len(null.fixed) < 2:
            return None
        return quadratic_of(self._evidence.likelihood)

    def _names(self, places: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(symbol.name for i, symbol in enumerate(self.model.params) if i in places)

    @entry
    def density(self) -> sp.Expr:
        """The normalised joint density on ``support``, as a formula."""
        return self._formulas(self._everything).density()

    @entry
    def discrepancy(self, /, **action: Any) -> sp.Expr:
        """The sample's discrepancy from an action, minimised over the parameters left out: a formula."""
        return discrepancy(self.model, read_hypothesis(self.model, action, pairs=True), self._evidence.exact)

    @entry
    def integrand(self, /, **action: Any) -> sp.Expr:
        """The formula whose integral over ``support`` is the expected loss: discrepancy times density."""
        hypothesis = read_hypothesis(self.model, action, pairs=True)
        formulas = self._formulas(hypothesis.null.named)
        if quadratic := self._quadratic(hypothesis.null):
            density = quadratic.density(self._evidence, hypothesis.exact)
        else:
            density = formulas.density()
        return discrepancy(self.model, hypothesis, self._evidence.exact) * density

    @entry
    def expectation(self, expr: Any) -> Any:
        """The posterior mean of a function of the parameters: infinite or nan where it has none."""
        function = self.model.read(expr, open=True)
        if observed := symbols_in(function) & set(self.model.support):
            raise ModelError(
                f"{function} mentions the data variable {min(observed, key=str)}. "
                "Give a function of the parameters."
            )
        if self._evidence.symbolic or not symbols_in(function) <= set(self.model.params):
            return self._formulas(self._everything).expectation(function)
        return answers.expectation(self._fit(self._everything), function)

    @entry
    def expected_loss(self, /, **action: Any) -> Any:
        """The expected discrepancy of an action. Parameters left out are nuisance. Arrays broadcast."""
        return self._loss(read_hypothesis(self.model, action, pairs=False))[0]

    def _loss(self, hypothesis: Hypothesis) -> tuple[Any, Any, sp.Expr]:
        """The expected loss, a bound on its error, and the prior."""
        named, symbolic = hypothesis.null.named, self._evidence.symbolic or hypothesis.symbolic
        if quadratic := self._quadratic(hypothesis.null):
            if symbolic:
                return quadratic.loss(self._evidence, hypothesis.exact), 0.0, quadratic.prior
            values = quadratic.losses(self._evidence, hypothesis.arrays)
            return _numbers(values), _numbers(1e-10 * values), quadratic.prior
        if symbolic:
            return self._formulas(named).expected_loss(hypothesis), 0.0, self._prior(named).density
        arrays = hypothesis.arrays
        shape = arrays[0].shape if arrays else ()
        actions = np.reshape(arrays, (len(arrays), int(np.prod(shape)))).T
        values, errors = answers.expected_losses(self._fit(named), hypothesis.null, actions)
        return _numbers(values.reshape(shape)), _numbers(errors.reshape(shape)), self._prior(named).density

    @entry
    def test(self, /, **null: Any) -> Test:
        """The Bayesian reference criterion. Each value is a number, a formula in the others or (lo, hi)."""
        hypothesis = read_hypothesis(self.model, null, pairs=True)
        return Test(hypothesis.text, *self._loss(hypothesis), self._prior(hypothesis.null.named).remark)

    @entry
    def estimate(self, *names: Any) -> Estimate:
        """The action with the least expected loss for the named parameters; with no names, for all."""
        places = places_of(self.model, names)
        titles, prior, errors = self._names(places), self._prior(places).density, [0.0] * len(places)
        if quadratic := self._quadratic(Null(places)):
            (values, loss), prior = quadratic.estimate(self._evidence), quadratic.prior
            errors = errors if self._evidence.symbolic else [1e-14 * (1 + abs(value)) for value in values]
        elif self._evidence.symbolic:
            values, loss = self._formulas(places).estimate(places)
        else:
            found = answers.minimum(self._fit(places), places)
            values, errors, loss = (
                self._typed(places, found.action),
                found.errors.tolist(),
                float(found.loss * self.n),
            )
        action, bounds = (dict(zip(titles, part, strict=True)) for part in (values, errors))
        return Estimate(action, loss, bounds, prior, self._prior(places).remark)

    def _typed(self, places: tuple[int, ...], values: Any) -> list[Any]:
        spans = list(self.model.params.values())
        return [
            int(v) if spans[place].integer and np.isfinite(v) else float(v)
            for place, v in zip(places, values, strict=True)
        ]

    @entry
    def region(self, level: float = 0.95, *names: Any) -> Region:
        """The values of lowest expected loss that have this posterior probability, within the support."""
        level, places = probability(level, "level"), places_of(self.model, names)
        fit = self._fit(places)
        if quadratic := self._quadratic(Null(places)):
            found = quadratic.region(self._evidence, level)
        else:
            found = answers.region(fit, places, level)
            found = found._replace(threshold=found.threshold * self.n)
        pieces = found.pieces
        if len(places) == 1:
            pieces = [tuple(self._typed(places * 2, pair)) for pair in pieces]
        figures = level, found.probability, float(found.threshold), found.error
        return Region(
            self._names(places), *figures, fit.prior, self._prior(places).remark, pieces, self._contains
        )

    @entry
    def _contains(self, point: Mapping[str, Any], threshold: float) -> Any:
        places = places_of(self.model, point)
        fit, quadratic = self._fit(places), self._quadratic(Null(places))

        def inside(*values: np.ndarray) -> np.ndarray:
            if quadratic:
                return quadratic.losses(self._evidence, values) <= threshold
            if (found := fit.admits(places, values)).any():
                found[found] = answers.contains(fit, places, threshold, np.transpose(values)[found])
            return found

        return _elementwise(inside, {name: point[name] for name in self._names(places)})

    def _marginal(self, names: Any, required: bool = False) -> Marginal:
        if len(places := places_of(self.model, names)) != 1 or (required and not names):
            raise ModelError(f"Name one parameter of {', '.join(self._names(self._everything))}.")
        return self._fit(places).posterior.marginal(places[0])

    @entry
    def pdf(self, /, **values: Any) -> Any:
        """The density of one named parameter, or the joint density of all. For integers, the mass."""
        if len(values) > 1 and places_of(self.model, values) == self._everything:
            by_symbol = {self.model.symbol(name): value for name, value in values.items()}
            return _elementwise(self._fit(self._everything).pdf, {p: by_symbol[p] for p in self.model.params})
        return _elementwise(self._marginal(values, required=True).pdf, values)

    @entry
    def cdf(self, /, **value: Any) -> Any:
        """The marginal distribution function of one named parameter."""
        return _elementwise(self._marginal(value, required=True).cdf, value)

    @entry
    def quantile(self, p: Any, name: Any = None) -> Any:
        """The marginal quantiles of one parameter, which need not be named if it is the only one."""
        names = [] if name is None else [name]
        if self._evidence.symbolic:
            return self._formulas(places_of(self.model, names)).quantile(self.model.read(p, open=True))
        marginal = self._marginal(names)
        if (abs(real_array("p", p) - 0.5) > 0.5).any():
            raise ModelError(f"p is {p!r}. Give probabilities, from 0 to 1.")
        return _elementwise(
            lambda p: np.select([p == 0, p == 1], marginal.ends, marginal.quantile(p)), {"p": p}
        )

    @entry
    def sample(self, size: int, seed: Any = 0) -> np.ndarray:
        """Independent draws: a row for each, with the parameters as declared."""
        return self._fit(self._everything).posterior.sample(generator(seed), count(size, "size"))

    @entry
    def summary(self, level: float = 0.95) -> Table:
        """The joint intrinsic estimate beside the MLE, mean, median, mode and central interval."""
        every, tail = self._everything, (1 - probability(level, "level")) / 2
        fit = self._fit(every)
        notes = prior_notes(fit.prior, self._prior(every).remark)
        if isinstance(fit.posterior, Space):
            notes.append("Means and quantiles are by quasi-Monte Carlo, to two or three digits.")
        try:
            intrinsic = list(self.estimate().values())
        except InfiniteLossError as error:
            intrinsic, notes = [None] * len(every), [*notes, str(error)]
        kernels = self._evidence.likelihood.kernel(sp.S.One), fit.kernel
        mle, mode = (self._typed(every, peak(fit.posterior, kernel)) for kernel in kernels)
        titles = "parameter", "intrinsic", "mle", "mean", "median", "mode"
        titles_of_ends, rows = (f"{100 * tail:g}%", f"{100 - 100 * tail:g}%"), []
        for i, symbol in enumerate(self.model.params):
            quantiles = fit.posterior.marginal(i).quantile(np.array([0.5, tail, 1 - tail]))
            median, *ends = self._typed((i,) * 3, quantiles)
            cells = (
                symbol.name,
                intrinsic[i],
                mle[i],
                answers.expectation(fit, symbol),
                median,
                mode[i],
                *ends,
            )
            rows.append(dict(zip((*titles, *titles_of_ends), cells, strict=True)))
        return Table(f"Posterior summary, n = {self.n}", rows, notes)

    def __repr__(self) -> str:
        names = ", ".join(self._names(self._everything))
        return f"Posterior of {names} given n = {self.n}, under the prior {self.prior}"


@entry
def posterior_from(evidence: Evidence, prior: sp.Expr | None) -> Posterior:
    """For evidence and a prior that have been checked already."""
    return Posterior(evidence, prior)


def _numbers(values: np.ndarray) -> Any:
    return values if values.ndim else values.item()


def _elementwise(function: Callable[..., np.ndarray], values: Mapping[Any, Any]) -> Any:
    arrays = broadcast([real_array(name, value) for name, value in values.items()])
    return _numbers(function(*(array.ravel() for array in arrays)).reshape(arrays[0].shape))
