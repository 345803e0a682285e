"""Giving values to parameters and known constants."""

from collections.abc import Mapping
from typing import NamedTuple

import sympy as sp

from ..algebra.calculus import derivative
from ..algebra.domain import Domain, difference, linear_in
from ..algebra.layout import merged
from ..algebra.powers import settle
from ..algebra.ranges import INFINITE, REAL, Range
from ..algebra.rational import is_finite
from ..algebra.solving import end_value, image, invert
from ..algebra.trees import substitute, symbols_in
from ..errors import ModelError

Values = Mapping[sp.Symbol, sp.Expr]


class Parts(NamedTuple):
    """A declaration that has been read."""

    density: sp.Expr
    support: dict[sp.Symbol, Range]
    params: dict[sp.Symbol, Range]
    known: dict[sp.Symbol, Range]

    @property
    def domain(self) -> Domain:
        return Domain({**self.known, **self.params})

    def replaced(self, names: Mapping[sp.Symbol, sp.Symbol]) -> "Parts":
        """The same declaration under other names."""
        ranges = ({names.get(s, s): span.xreplace(names) for s, span in part.items()} for part in self[1:])
        return Parts(substitute(self.density, names), *ranges)


def bind(parts: Parts, values: Values) -> tuple[Parts, str]:
    """The bound declaration, and a description of the values that lie on a boundary."""
    for symbol, value in values.items():
        if symbol in parts.support or symbols_in(value) & set(parts.support):
            raise ModelError(
                f"{symbol} = {value} involves a data variable. Only parameters and known constants can be "
                "bound; use transform() to change the data."
            )
        if not isinstance(value, sp.Expr) or (value.is_number and not value.is_extended_real):
            raise ModelError(f"{symbol} cannot be {value}, which is not a real number.")
    domain, owners = _new_domain(parts.domain, values)
    params, known = (
        {s: domain[s] for old in group for s in domain if owners[s] == old}
        for group in (parts.params, parts.known)
    )
    edges = {s: v for s, v in values.items() if _on_boundary(v, parts.domain[s].xreplace(values))}
    support = {x: span.xreplace(values) for x, span in parts.support.items()}
    if edges:
        density, support = _at_boundary(parts, values, edges, domain)
    else:
        density = substitute(parts.density, values)
    return Parts(density, support, params, known), ", ".join(f"{s} = {v}" for s, v in edges.items())


def _on_boundary(value: sp.Expr, span: Range) -> bool:
    return value in (span.lo, span.hi) and (not span.integer or value in INFINITE)


def _new_domain(old: Domain, values: Values) -> tuple[Domain, dict[sp.Symbol, sp.Symbol]]:
    """The ranges after binding, and for each symbol the old one whose place it takes."""
    ranges = {s: span.xreplace(values) for s, span in old.items() if s not in values}
    owners = {s: s for s in ranges}
    constraints = []
    for symbol in sorted((s for s in old if s in values), key=lambda s: not values[s].is_Symbol):
        value, span = values[symbol], old[symbol].xreplace(values)
        new = sorted(symbols_in(value) - set(ranges), key=lambda s: (s != symbol, s.name))
        ranges |= dict.fromkeys(new, span)
        owners |= dict.fromkeys(new, symbol)
        if new and not value.is_Symbol:
            ranges[new[-1]] = _preimage(value, new[-1], span, Domain(ranges)) or span
        if not (new and value.is_Symbol):
            constraints.append((symbol, value, span))
    domain = Domain(ranges)
    for symbol, value, span in constraints:
        domain = _within(symbol, value, span, domain)
    return domain, owners


def _preimage(value: sp.Expr, new: sp.Symbol, span: Range, domain: Domain) -> Range | None:
    """The range of a new symbol on which an expression in it covers ``span``."""
    u = sp.Dummy()
    for guess in (REAL, span):
        inverse = invert(value, new, u, domain | {new: guess})
        scale = Domain({s: r for s, r in domain.items() if s != new}) | {u: span}
        if inverse is not None and (side := scale.sign(derivative(inverse, u))):
            found = image(inverse, u, side > 0, scale)
            return found and Range(found.lo, found.hi, span.integer)
    return None


def _within(symbol: sp.Symbol, value: sp.Expr, span: Range, domain: Domain) -> Domain:
    """Narrow the other ranges so that a value stays in its own."""
    if span.integer and not domain.is_integer(value) and value not in INFINITE:
        raise ModelError(f"{symbol} is an integer, so it cannot be {value}.")
    for gap in (difference(value, span.lo), difference(span.hi, value)):
        if not domain.is_nonnegative(gap):
            if domain.sign(gap) == -1:
                raise ModelError(f"{symbol} = {value} is outside its range {span}.")
            domain = Domain(domain.given(sp.Ge(gap, 0, evaluate=False)))
            if not domain.is_nonnegative(gap):
                raise ModelError(
                    f"{symbol} = {value} may leave its range {span}. State the ranges in reparametrize()."
                )
    return domain


def _at_boundary(parts: Parts, values: Values, edges: Values, domain: Domain) -> tuple[sp.Expr, dict]:
    """The limiting density and support."""
    held = {s: sp.Dummy(s.name) for s in edges}
    values = {**values, **held}
    density = substitute(parts.density, values)
    support = {x: span.xreplace(values) for x, span in parts.support.items()}
    scope = domain | {dummy: parts.domain[s].xreplace(values) for s, dummy in held.items()}
    for symbol, dummy in held.items():
        end = edges[symbol]
        density, support = _collapsed(density, support, {dummy: end})
        ends = {e: end_value(e, dummy, end, scope) for span in support.values() for e in (span.lo, span.hi)}
        plain = substitute(density, {dummy: end}) if end not in INFINITE else sp.nan
        density = plain if is_finite(plain) else end_value(density, dummy, end, scope | support)
        if density is None or None in ends.values() or density == 0 or not is_finite(density):
            raise ModelError(
                f"At {symbol} = {end} the model has no limiting distribution. Choose a value in the range."
            )
        support = {x: Range(ends[r.lo], ends[r.hi], r.integer) for x, r in support.items()}
    scope = domain | support
    return merged(sp.S.One, [settle(density, scope)], scope), support


def _collapsed(density: sp.Expr, support: dict[sp.Symbol, Range], at: Values) -> tuple[sp.Expr, dict]:
    """Where a base becomes 0, only the counts that make its exponent 0 keep any mass."""
    for part in sp.Mul.make_args(density):
        base, exponent = part.as_base_exp()
        x = next((x for x in reversed(support) if x in symbols_in(exponent) and support[x].integer), None)
        if x is not None and substitute(base, at) == 0 and (line := linear_in(exponent, x)):
            count = -line[1] / line[0]
            density, support = (
                substitute(density / part, {x: count}),
                {**support, x: Range(count, count, True)},
            )
            return _collapsed(density, support, at)
    return density, support
