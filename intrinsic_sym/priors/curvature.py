"""The information matrix as the prior rules use it: finite, of full rank, and with its determinants."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import sympy as sp

from ..algebra.cases import cases_of, negation
from ..algebra.domain import Domain, coefficients_in
from ..algebra.powers import Powers, piecewise, raised
from ..algebra.ranges import Range
from ..algebra.rational import determinant, is_finite
from ..algebra.steps import Derivation, Step, listed
from ..algebra.tidy import is_zero
from ..algebra.trees import nodes, substitute, symbols_in
from ..errors import ModelError, NonRegularModelError
from ..information.fisher import fisher_information
from ..model.declaration import Model
from ..numeric.lambdify import lambdify
from .asymptotics.witness import witnesses
from .kernels import density_step, involving, kernel_of, written

# Marks information that grows faster than the sample size, as at a moving end of the support.
FAST = sp.Dummy("M", positive=True)
_SINGULAR = 1e-11


@dataclass(frozen=True)
class Information:
    """A matrix in the order of ``params``, valid where the known constants meet ``condition``."""

    matrix: sp.Matrix
    params: tuple[sp.Symbol, ...]
    domain: Domain
    condition: sp.Basic = sp.true
    steps: tuple[Step, ...] = ()

    def volume(self, symbols: Sequence[sp.Symbol]) -> Powers:
        """The root of the determinant for some of the parameters."""
        at = [self.params.index(symbol) for symbol in symbols]
        return self.root(determinant(self.matrix.extract(at, at)))

    def root(self, minor: sp.Expr) -> Powers:
        """Of a minor's fastest-growing part."""
        if FAST in symbols_in(minor):
            powers = coefficients_in(minor, FAST) or {}
            minor = powers[max(powers)]
        return raised(kernel_of(minor, self.domain), sp.S.Half)

    def prior(self, text: str, kernel: Powers, steps: Sequence[Step] = ()) -> Derivation:
        """A derivation that starts from this matrix and ends in the kernel, with its constants dropped."""
        prior = piecewise([(written(involving(kernel, self.params), self.domain), self.condition)])
        return Derivation(prior, (*self.steps, *steps, density_step(text, self.params, prior)))


@lru_cache(maxsize=256)
def regular_information(model: Model) -> Information:
    """The Fisher information of a regular, identifiable model."""
    require_params(model)
    return usable(model, fisher_information(model), Step("Start from the Fisher information."))


def require_params(model: Model) -> None:
    if not model.params:
        raise ModelError("The model has no parameters, so it has no prior. Declare some in params=.")


def usable(model: Model, matrix: sp.Matrix, *steps: Step) -> Information:
    """The matrix without its infinite and exceptional cases, once the model is seen to be identifiable."""
    conditions = [condition for entry in matrix for condition in _finite_where(entry)]
    condition = model.domain.reduce(sp.And(*conditions))
    if condition is sp.false or symbols_in(condition) & set(model.params):
        where = "nowhere" if condition is sp.false else f"only where {condition}"
        raise NonRegularModelError(
            f"The information on {listed(model.params)} is finite {where}. "
            "Declare ranges on which it is finite, or choose a prior of your own."
        )
    matrix = sp.Matrix(matrix).applyfunc(lambda entry: _generic(entry, model.domain))
    domain = model.domain.given(condition)
    _check_rank(matrix.xreplace({FAST: sp.S.One}), tuple(model.params), domain)
    _check_symmetries(model)
    return Information(matrix, tuple(model.params), domain, condition, steps)


def _finite_where(entry: sp.Expr) -> list[sp.Basic]:
    """For each infinite case, the condition that it does not apply."""
    cases = cases_of(entry)
    return [
        sp.Or(*(earlier for _, earlier in cases[:i]), negation(condition))
        for i, (value, condition) in enumerate(cases)
        if not is_finite(value)
    ]


def _generic(entry: sp.Expr, domain: Domain) -> sp.Expr:
    """Without the cases that are infinite, or that hold at single values of a real symbol."""
    single = {
        node: sp.S(isinstance(node, sp.Ne))
        for node in nodes(entry)
        if isinstance(node, sp.Eq | sp.Ne) and not all(map(domain.is_integer, symbols_in(node)))
    }
    *cases, (last, _) = [case for case in cases_of(entry.xreplace(single)) if is_finite(case[0])]
    return piecewise([*cases, (last, sp.true)])


def _check_rank(matrix: sp.Matrix, params: tuple[sp.Symbol, ...], domain: Domain) -> None:
    """Refuse a matrix that is singular at every point tried: rewriting alone can miss that."""
    if matrix.is_diagonal():
        idle = [symbol for symbol, entry in zip(params, matrix.diagonal(), strict=True) if entry == 0]
    else:
        idle = _null_direction(matrix, params, domain)
    if idle:
        raise _not_identifiable(idle, "the information matrix is singular")


def _null_direction(matrix: sp.Matrix, params: tuple[sp.Symbol, ...], domain: Domain) -> list[sp.Symbol]:
    if domain.is_positive(determinant(matrix)):
        return []
    entries = [lambdify(list(domain), entry) for entry in matrix]
    idle: set[int] = set()
    for witness in witnesses(domain, 4):
        values = np.reshape([f(*(float(witness.point[s]) for s in domain)) for f in entries], matrix.shape)
        if not np.isfinite(values).all():
            continue
        scale = np.sqrt(np.abs(np.diag(values))) + np.finfo(float).tiny ** 0.25
        sizes, directions = np.linalg.eigh(values / np.outer(scale, scale))
        if sizes[0] > _SINGULAR:
            return []
        idle |= set(np.nonzero(np.abs(directions[:, sizes <= _SINGULAR]) > 1e-5)[0])
    return [params[i] for i in sorted(idle)]


def _check_symmetries(model: Model) -> None:
    """Refuse a model that a change of sign, or a swap of two parameters, leaves as it is."""
    fixed = set().union(*(span.free_symbols for span in model.full_domain.values()))
    free = {symbol: span for symbol, span in model.params.items() if symbol not in fixed}
    even = [symbol for symbol, span in free.items() if span == Range(-span.hi, span.hi, span.integer)]
    changes = [{s: -s for s in some} for count in (1, 2) for some in combinations(even, count)]
    changes += [{a: b, b: a} for a, b in combinations(free, 2) if free[a] == free[b]]
    for change in changes:
        gap = substitute(model.log_density, change) - model.log_density
        if _looks_zero(gap, model.full_domain) and is_zero(gap, model.full_domain):
            moves = listed(f"{old} by {new}" for old, new in change.items())
            raise _not_identifiable(list(change), f"replacing {moves} leaves the density as it is")


def _looks_zero(expr: sp.Expr, domain: Domain) -> bool:
    """A cheap test at one point, to spare the exact one."""
    (witness,) = witnesses(domain, 1)
    return not expr.has(sp.Integral, sp.Sum) and substitute(expr, witness.point).evalf(20, chop=1e-15) == 0


def _not_identifiable(params: list[sp.Symbol], reason: str) -> ModelError:
    return ModelError(
        f"The model is not identifiable in {listed(params)}: {reason}. Narrow the ranges, declare one of "
        "them known, or re-parametrise by the combination that the data determine."
    )
