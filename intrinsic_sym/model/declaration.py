"""A statistical model: a density with the ranges of everything in it."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn

import sympy as sp

from ..algebra.domain import Domain
from ..algebra.logs import split_log
from ..algebra.parser import check_ranges, read, read_range, read_symbols, require_dict
from ..algebra.ranges import Range
from ..algebra.trees import substitute, symbols_in
from ..algebra.typesetting import latex
from ..deadline import bounded
from ..errors import ModelError, suggestion
from ..numeric.checks import density_defect
from .binding import Parts, Values, bind
from .closing import has_mass_one, normalised

Ranges = Mapping[sp.Symbol, Range]


class Origin(NamedTuple):
    family: Parts
    values: tuple[tuple[sp.Symbol, sp.Expr], ...]


class Model:
    """A family of distributions, declared by its density. Immutable.

    ``support``, ``params`` and ``known`` map the data variables, the parameters and the known constants to
    their ranges: a pair for a real interval, ``integers(lo, hi)`` for whole numbers. A range may mention
    earlier names. Text works wherever an expression does, and is never executed. The density must have
    mass 1, unless ``normalize=True`` asks for its constant to be derived.

    >>> Model("exp(-rate*x)", support={"x": (0, "oo")}, params={"rate": (0, "oo")}, normalize=True).density
    rate*exp(-rate*x)
    """

    density: sp.Expr
    support: Ranges
    params: Ranges
    known: Ranges
    parts: Parts

    @bounded
    def __init__(
        self,
        density: Any,
        support: Mapping[Any, Any],
        params: Mapping[Any, Any] | None = None,
        known: Mapping[Any, Any] | None = None,
        *,
        normalize: bool = False,
    ) -> None:
        parts = _read_parts(
            density, support, {} if params is None else params, {} if known is None else known
        )
        if normalize:
            parts = parts._replace(density=normalised(parts.density, parts.support, parts.domain))
        self._fill(parts)
        self._check()

    def _fill(self, parts: Parts) -> None:
        ranges = {name: MappingProxyType(getattr(parts, name)) for name in ("support", "params", "known")}
        key = (parts.density, *(tuple(part.items()) for part in ranges.values()))
        self.__dict__.update(ranges, density=parts.density, parts=parts, _key=key, _hash=hash(key))

    def _check(self) -> None:
        parts = (self.density, self.support, self.domain)
        if defect := density_defect(*parts, lambda: has_mass_one(*parts)):
            raise ModelError(defect)

    @classmethod
    def from_parts(cls, parts: Parts, origin: Origin | None = None) -> "Model":
        """A model that is valid by construction, and so is not checked again."""
        model = object.__new__(cls)
        model._fill(parts)
        if origin:
            model.__dict__["origin"] = origin
        return model

    @cached_property
    def origin(self) -> Origin:
        """The family that this model was bound from, with the value of each of its symbols."""
        return Origin(self.parts, tuple((symbol, symbol) for symbol in (*self.known, *self.params)))

    def _bound(self, parts: Parts, values: Values) -> "Model":
        family, held = self.origin
        return Model.from_parts(parts, Origin(family, tuple((s, substitute(v, values)) for s, v in held)))

    @cached_property
    def domain(self) -> Domain:
        """The ranges of the known constants and the parameters."""
        return self.parts.domain

    @cached_property
    def full_domain(self) -> Domain:
        """The same, with the data variables."""
        return self.domain | self.support

    @cached_property
    def log_density(self) -> sp.Expr:
        """The log of the density, split factor by factor."""
        return split_log(self.density, self.full_domain)

    @property
    def moving(self) -> tuple[sp.Symbol, ...]:
        """The parameters that move an end of the support."""
        return tuple(p for p in self.params if any(p in span.free_symbols for span in self.support.values()))

    def symbol(self, name: str | sp.Symbol) -> sp.Symbol:
        """The declared symbol with this name."""
        text = name.name if isinstance(name, sp.Symbol) else str(name)
        # Python normalises the spelling of a keyword, so a micro sign arrives as a Greek mu.
        for same in (str, lambda spelling: unicodedata.normalize("NFKC", spelling)):
            for symbol in self.full_domain:
                if same(symbol.name) == same(text):
                    return symbol
        names = [symbol.name for symbol in self.full_domain]
        raise ModelError(
            f"The model has no {text}: its names are {', '.join(names)}.{suggestion(text, names)}"
        )

    def read(self, value: Any, open: bool = False) -> sp.Expr:
        """Text, a number or an expression, in this model's symbols."""
        return read(value, self.full_domain, open)

    @bounded
    def __call__(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> "Model":
        """Bind parameters or known constants, all at once, to numbers, symbols or expressions.

        A new symbol inherits the range; one inside an expression gets the range that keeps the expression
        valid. Names that are Python keywords go in a dict: ``model({"lambda": 2})``.
        """
        given = {**require_dict({} if values is None else values, "A binding", "{'theta': 2}"), **named}
        bound = {self.symbol(name): self.read(value, open=True) for name, value in given.items()}
        parts, on_boundary = bind(self.parts, bound)
        model = self._bound(parts, bound)
        if on_boundary and (defect := density_defect(model.density, model.support, model.domain)):
            raise ModelError(f"At {on_boundary} the model has no limiting distribution. {defect}")
        return model

    def renamed(self, suffix: str) -> "Model":
        """The same model with a suffix on each parameter's name, after an underscore if a name is taken."""
        if not re.fullmatch(r"\w+", suffix := str(suffix)):
            raise ModelError(f"A suffix is letters, digits or underscores, such as '_2', not {suffix!r}.")
        while {p.name + suffix for p in self.params} & {s.name for s in self.full_domain}:
            suffix = "_" + suffix
        names = {param: sp.Symbol(param.name + suffix) for param in self.params}
        return self._bound(self.parts.replaced(names), names)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Model is immutable. Call it to bind parameters, or declare a new one.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.__dict__["_key"] == other.__dict__["_key"]

    def __hash__(self) -> int:
        return self.__dict__["_hash"]

    def __reduce__(self) -> tuple:
        return Model.from_parts, (self.parts, self.origin)

    def __repr__(self) -> str:
        shown = [
            f"{name}={dict(part)}" for name in ("support", "params", "known") if (part := getattr(self, name))
        ]
        return f"Model({self.density}, {', '.join(shown)})"

    def _repr_latex_(self) -> str:
        given = ", ".join(map(latex, self.params))
        head = ", ".join(map(latex, self.support)) + (rf" \mid {given}" if given else "")
        ranges = r",\; ".join(
            rf"{latex(s)} \in {latex(r)}" for s, r in {**self.support, **self.params, **self.known}.items()
        )
        return rf"$\displaystyle p({head}) = {latex(self.density)}, \qquad {ranges}$"


def require_model(value: object) -> Model:
    if not isinstance(value, Model):
        raise ModelError(
            f"Expected a Model, not {value!r}. Declare one with Model(density, support, params)."
        )
    return value


def _read_parts(density: Any, *groups: Mapping[Any, Any]) -> Parts:
    for title, group in zip(("support", "params", "known"), groups, strict=True):
        require_dict(group, title, "{'x': (0, oo)}")
    if not groups[0]:
        raise ModelError("The support is empty. Give each data variable a range, such as {'x': (0, oo)}.")
    symbols = read_symbols([key for group in groups for key in group], density)
    in_turn = iter(symbols)
    support, params, known = (
        {s: read_range(s, spec, symbols) for spec, s in zip(group.values(), in_turn, strict=False)}
        for group in groups
    )
    expr = read(density, symbols)
    if not isinstance(expr, sp.Expr) or expr.has(sp.I):
        raise ModelError(f"The density {expr} is not a real-valued formula.")
    parts = Parts(expr, support, params, known)
    _check_order(parts)
    check_ranges(parts.domain | support)
    return parts


def _check_order(parts: Parts) -> None:
    later = set(parts.support)
    for symbol, span in {**parts.known, **parts.params, **parts.support}.items():
        if early := later & (symbols_in(span.lo) | symbols_in(span.hi)):
            raise ModelError(
                f"The range of {symbol} mentions the data variable {min(early, key=str)}. Only the range of "
                "a later variable may: state the constraint in the support, in that order."
            )
        later.discard(symbol)
