"""New models from old ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.canonical import respelled
from ..algebra.domain import Domain, difference
from ..algebra.layout import merged
from ..algebra.parser import read, read_range, read_symbols, require_dict
from ..algebra.powers import piecewise, settle
from ..algebra.ranges import Range, assumed_range
from ..algebra.solving import image, invert
from ..algebra.tidy import tidy
from ..algebra.trees import fresh_symbol, size, substitute, symbols_in
from ..deadline import bounded
from ..errors import ModelError
from .declaration import Model, require_model

Spec = Mapping[Any, Any]


@bounded
def reparametrize(model: Model, values: Spec, params: Spec) -> Model:
    """The model in new parameters: ``values`` gives old ones in terms of those in ``params``.

    The new parameters come first, then the old ones that are kept.

    >>> gamma = Model("b^a*x^(a-1)*exp(-b*x)/gamma(a)", {"x": (0, "oo")}, {"a": (0, "oo"), "b": (0, "oo")})
    >>> list(reparametrize(gamma, {"b": "a/mean"}, {"mean": (0, "oo")}).params)
    [mean, a]
    """
    require_dict(values, "values", "{'rate': '1/mean'}")
    require_dict(params, "params", "{'mean': (0, oo)}")
    old = [require_model(model).symbol(name) for name in values]
    new = {s.name: s for s in read_symbols(params, *values.values())}
    kept = [
        {s: r for s, r in part.items() if s not in old and s.name not in new}
        for part in (model.params, model.known)
    ]
    new |= {s.name: s for s in model.domain if s.name in new and s not in old}
    names = [*new.values(), *kept[0], *kept[1]]
    bound = {symbol: read(value, names) for symbol, value in zip(old, values.values(), strict=True)}
    ranges = {s: read_range(s, spec, names) for s, spec in zip(new.values(), params.values(), strict=True)}
    support, others, known = (
        {s: r.xreplace(bound) for s, r in part.items()} for part in (model.support, *kept)
    )
    return Model(substitute(model.density, bound), support, ranges | others, known)


@bounded
def transform(model: Model, variables: Spec, params: Spec | None = None) -> Model:
    """The model of new data: ``variables`` gives each new variable as a monotone function of one old one.

    ``params`` declares any new parameters that the functions use.

    >>> exponential = Model("r*exp(-r*x)", {"x": (0, "oo")}, {"r": (0, "oo")})
    >>> transform(exponential, {"y": "exp(x)"})
    Model(r*y**(-r - 1), support={y: (1, oo)}, params={r: (0, oo)})
    """
    ranges = {**require_model(model).params, **_added(model, params)}
    density, support = model.density, dict(model.support)
    names = [*model.full_domain, *ranges]
    require_dict(variables, "variables", "{'y': 'log(x)'}")
    formulas = [read(value, names) for value in variables.values()]
    changed = _changed_variables(model, formulas)
    for y, x, formula in zip(read_symbols(variables), changed, formulas, strict=True):
        if y.name != x.name and y.name in {s.name for s in (*support, *ranges, *model.known)}:
            raise ModelError(f"The name {y} is taken. Give the new variable another.")
        scope = Domain({**model.known, **ranges, **support})
        old, span, side = _inverse(formula, x, y, scope)
        support = {
            (y if s == x else s): (span if s == x else r.xreplace({x: old})) for s, r in support.items()
        }
        scope = Domain({**model.known, **ranges, **support})
        jacobian = 1 if span.integer else tidy(side * derivative(old, y), scope)
        factors = sp.Mul.make_args(settle(substitute(density, {x: old}), scope) * jacobian)
        density = merged(sp.S.One, [min(f, respelled(f, scope), key=size) for f in factors], scope)
    return Model(density, support, ranges, model.known)


def _added(model: Model, ranges: Spec | None) -> dict[sp.Symbol, Range]:
    symbols = read_symbols(ranges or {})
    if taken := {s.name for s in symbols} & {s.name for s in model.full_domain}:
        raise ModelError(f"The model already has {min(taken)}. Give the new quantity another name.")
    specs = zip(symbols, (ranges or {}).values(), strict=True)
    return {s: read_range(s, spec, [*model.domain, *symbols]) for s, spec in specs}


def _changed_variables(model: Model, formulas: list[sp.Expr]) -> list[sp.Symbol]:
    """The old variable that each formula replaces: the last one in it."""
    found = [next((x for x in reversed(model.support) if x in symbols_in(f)), None) for f in formulas]
    if (
        None in found
        or len(set(found)) < len(found)
        or any(set(found[:i]) & symbols_in(f) for i, f in enumerate(formulas))
    ):
        raise ModelError(
            "Each new variable must replace an old one of its own, the last in its formula, and may not use "
            "one that is already replaced. List the later variables first, or transform in several steps."
        )
    return found


def _inverse(formula: sp.Expr, x: sp.Symbol, y: sp.Symbol, scope: Domain) -> tuple[sp.Expr, Range, int]:
    slope, held = derivative(formula, x), sp.Dummy()
    if scope[x].integer and not (slope in (1, -1) and scope.is_integer(formula)):
        raise ModelError(f"{x} is a count, so it can only be shifted by a whole number or reflected.")
    side = scope.sign(slope)
    old = invert(formula, x, held, scope) if side else None
    span = image(formula, x, side > 0, scope) if side and old is not None else None
    if not side or old is None or span is None:
        raise ModelError(
            f"{formula} could not be inverted as a monotone function of {x} on {scope[x]}. Declare the new "
            "density directly."
        )
    return substitute(old, {held: y}), Range(span.lo, span.hi, scope[x].integer), side


@bounded
def truncate(model: Model, support: Spec, known: Spec | None = None, params: Spec | None = None) -> Model:
    """The model conditioned on narrower ranges, whose ends may use new ``known`` constants or ``params``.

    >>> exponential = Model("r*exp(-r*x)", {"x": (0, "oo")}, {"r": (0, "oo")})
    >>> truncate(exponential, {"x": (0, "c")}, known={"c": (0, "oo")}).density
    r*exp(-r*x)/(1 - exp(-c*r))
    """
    ranges, constants = (
        {**require_model(model).params, **_added(model, params)},
        {**model.known, **_added(model, known)},
    )
    narrowed = dict(model.support)
    scope = Domain({**constants, **ranges, **narrowed})
    for name, spec in require_dict(support, "support", "{'x': (0, 1)}").items():
        if (x := model.symbol(name)) not in narrowed:
            raise ModelError(f"{x} is not a data variable. Only the support can be truncated.")
        old, new = narrowed[x], read_range(x, spec, scope)
        if new.integer != old.integer:
            kind = "integers(lo, hi), which includes both ends" if old.integer else "a pair (lo, hi)"
            raise ModelError(f"{x} has the range {old}, so it cannot be cut to {new}. Write {kind}.")
        narrowed[x] = Range(
            _outer(sp.Max, old.lo, new.lo, scope), _outer(sp.Min, old.hi, new.hi, scope), old.integer
        )
    return Model(model.density, narrowed, ranges, constants, normalize=True)


def _outer(pick: type, a: sp.Expr, b: sp.Expr, domain: Domain) -> sp.Expr:
    side = domain.sign(difference(a, b))
    return pick(a, b) if side is None else a if (side > 0) == (pick is sp.Max) else b


def _pooled(models: Sequence[Model]) -> tuple[list[Model], dict, dict]:
    """The models with one symbol for each name, and all their parameters and constants."""
    symbols: dict[str, sp.Symbol] = {}
    shared = [
        Model.from_parts(m.parts.replaced({s: symbols.setdefault(s.name, s) for s in m.full_domain}))
        for m in map(require_model, models)
    ]
    if len(shared) < 2:
        raise ModelError("Give two models or more.")
    ranges: dict[sp.Symbol, Range] = {}
    for symbol, span in (pair for m in shared for pair in m.domain.items()):
        if ranges.setdefault(symbol, span) != span:
            raise ModelError(
                f"{symbol} has the range {ranges[symbol]} in one model and {span} in another. A shared "
                f"name is one quantity: rename it in one of them, as in model({symbol}='{symbol}2')."
            )
    params = {s: span for m in shared for s, span in m.params.items()}
    return shared, params, {s: span for s, span in ranges.items() if s not in params}


@bounded
def independent(*models: Model) -> Model:
    """The joint model of independent parts. Parameters of one name are shared; variables are numbered.

    >>> exponential = Model("r*exp(-r*x)", {"x": (0, "oo")}, {"r": (0, "oo")})
    >>> independent(exponential, exponential(r="s")).density
    r*s*exp(-r*x1)*exp(-s*x2)
    """
    shared, params, known = _pooled(models)
    variables = [x for m in shared for x in m.support]
    taken = {*params, *known, *variables}
    density, support = sp.S.One, dict[sp.Symbol, Range]()
    for i, model in enumerate(shared, start=1):
        clashing = [x for x in model.support if variables.count(x) > 1 or x in params or x in known]
        parts = model.parts.replaced({x: fresh_symbol(f"{x}{i}", taken) for x in clashing})
        density, support, taken = density * parts.density, support | parts.support, taken | set(parts.support)
    return Model.from_parts(parts._replace(density=density, support=support, params=params, known=known))


@bounded
def mixture(*models: Model, weights: Sequence[Any] | None = None) -> Model:
    """A finite mixture. ``weights`` has one entry for each model but the last, which takes what is left.

    A weight is a number or the name of a new parameter; the default is ``w``, or ``w1``, ``w2`` and so on.

    >>> exponential = Model("r*exp(-r*x)", {"x": (0, "oo")}, {"r": (0, "oo")})
    >>> mixture(exponential(r=1), exponential(r=2)).density
    w*exp(-x) + 2*(1 - w)*exp(-2*x)
    """
    shared, params, known = _pooled(models)
    variables = list(shared[0].support)
    if len({tuple(span.integer for span in m.support.values()) for m in shared}) > 1:
        raise ModelError(
            "The components are not on one sample space: they need as many variables, of the same kinds."
        )
    shared = [
        Model.from_parts(m.parts.replaced(dict(zip(m.support, variables, strict=True)))) for m in shared
    ]
    taken = {*params, *known, *variables}
    if weights is None:
        weights = [fresh_symbol("w" if len(shared) == 2 else f"w{i}", taken) for i in range(1, len(shared))]
    if isinstance(weights, str) or len(weights) != len(shared) - 1:
        raise ModelError(f"Give a list of {len(shared) - 1} weights: the last component takes what is left.")
    shares = [read(weight, taken, open=True) for weight in weights]
    for i, share in enumerate(shares):
        if share.is_Symbol and share not in taken:
            params[share] = Range(sp.S.Zero, 1 - sp.Add(*shares[:i], *(s for s in shares[i:] if s.is_number)))
    shares.append(1 - sp.Add(*shares))
    scope = Domain({**known, **params})
    if negative := [share for share in shares if scope.sign(share) == -1]:
        raise ModelError(
            f"The weight {negative[0]} is negative. Give positive weights that sum to less than 1."
        )
    support = {x: _union([m.support[x] for m in shared], scope) for x in variables}
    return Model(
        sp.Add(*[share * extended(m, support) for share, m in zip(shares, shared, strict=True)]),
        support,
        params,
        known,
    )


def _union(spans: list[Range], domain: Domain) -> Range:
    whole = spans[0]
    for span in spans[1:]:
        whole = Range(
            _outer(sp.Min, whole.lo, span.lo, domain), _outer(sp.Max, whole.hi, span.hi, domain), span.integer
        )
    return whole


def extended(model: Model, support: Mapping[sp.Symbol, Range]) -> sp.Expr:
    """The density on a wider support: 0 outside its own."""
    edges = [sp.Ge(x, r.lo) for x, r in model.support.items() if r.lo not in (support[x].lo, -sp.oo)]
    edges += [sp.Le(x, r.hi) for x, r in model.support.items() if r.hi not in (support[x].hi, sp.oo)]
    return piecewise([(model.density, sp.And(*edges)), (sp.S.Zero, sp.true)])


@bounded
def from_random_variable(
    variable: Any, params: Spec | None = None, known: Spec | None = None, support: Any = None
) -> Model:
    """The model of a ``sympy.stats`` variable. Only its density and support are taken, and both are checked.

    A symbol that ``params`` and ``known`` leave out is a parameter with the range that its assumptions give.
    ``support`` overrides SymPy's, which is wrong for a few distributions.

    >>> from sympy.stats import Exponential
    >>> from_random_variable(Exponential("x", sp.Symbol("r", positive=True))).density
    r*exp(-r*x)
    """
    distribution: Any = getattr(getattr(variable, "pspace", None), "distribution", None)
    if not isinstance(variable, sp.Expr) or not variable.is_symbol or not hasattr(distribution, "set"):
        raise ModelError(f"{variable!r} is not a single sympy.stats variable. Build on one with transform().")
    x = sp.Symbol(variable.name)
    ranges = {key.name if isinstance(key, sp.Symbol) else key: spec for key, spec in (params or {}).items()}
    listed = {*ranges, *map(str, known or {})}
    symbols = dict.fromkeys(s for arg in distribution.args for s in sorted(arg.free_symbols, key=str))
    density, span = _density_and_range(distribution, x)
    ranges |= {
        s: assumed_range(s)
        for s in symbols
        if s.name not in listed and s in symbols_in(density) | span.free_symbols
    }
    try:
        model = Model(density, {x: span if support is None else support}, ranges, known)
    except ModelError as error:
        raise ModelError(
            f"{error} If a range is at fault, pass params= or support= to from_random_variable."
        ) from None
    return Model.from_parts(model.parts._replace(density=settle(model.density, model.full_domain)))


def _density_and_range(distribution: Any, x: sp.Symbol) -> tuple[sp.Expr, Range]:
    values = sp.sympify(distribution.set)  # a finite distribution has a Python set
    if isinstance(values, sp.FiniteSet) and all(v.is_Integer for v in values):
        span = Range(min(values), max(values), True)
        cases = [(distribution.pmf(v), sp.Eq(x, v)) for v in sorted(values)]
        last = cases.pop()[0] if span.hi - span.lo + 1 == len(values) else sp.S.Zero
        return piecewise([*cases, (last, sp.true)]), span
    integer = not isinstance(values, sp.Interval)
    interval = next((part for part in values.args if isinstance(part, sp.Interval)), values)
    if not isinstance(interval, sp.Interval | sp.Range | type(sp.S.Naturals) | type(sp.S.Integers)):
        raise ModelError(f"The support {values} is not an interval or a run of integers. Declare a Model.")
    typed = sp.Dummy(integer=True) if integer else sp.Dummy(real=True)
    density = (distribution.pmf if hasattr(distribution, "pmf") else distribution.pdf)(typed)
    return density.xreplace({typed: x}), Range(interval.inf, interval.sup, integer)
