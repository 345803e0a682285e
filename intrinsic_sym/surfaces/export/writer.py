"""A result as a function in Python, R or Stan."""

import re
from collections.abc import Iterable
from typing import Any

import sympy as sp

from ...algebra.domain import Domain
from ...algebra.parser import read
from ...algebra.ranges import Range, assumed_range
from ...deadline import bounded
from ...errors import ModelError
from ...model.declaration import Model
from ...numeric.lambdify import match_symbols
from .languages import LANGUAGES
from .lowering import Lowering
from .printer import Printer, Result


@bounded
def export(expr: Any, language: str, arguments: Any = None, *, name: str = "f", log: bool = False) -> str:
    """The source of a function that gives ``expr`` without this package, in "python", "r" or "stan".

    ``arguments`` is a list of names, in order; by default, the symbols sorted by name. A model stands for its
    parameters and known constants, and its ranges make the code shorter. ``log=True`` gives the logarithm,
    as a prior needs. Names that the language does not allow are respelled, and a comment says how.

    >>> from intrinsic_sym import models, jeffreys_prior
    >>> prior = jeffreys_prior(models.bernoulli)
    >>> print(export(prior, "r", models.bernoulli, name="log_prior", log=True), end="")
    log_prior <- function(theta) {
      -log1p(-theta)/2 - log(theta)/2
    }
    """
    printer = _printer(language, name)
    symbols, expr, domain = _read(expr, arguments)
    lowering = Lowering(name, printer.functions, domain)
    body: dict[sp.Symbol, sp.Expr] = {}
    if not isinstance(expr, sp.MatrixBase):
        result: Result = lowering.log(expr) if log else lowering.value(expr)
    elif log:
        raise ModelError(
            "A matrix has no logarithm here. Export one entry or its determinant, or drop log=True."
        )
    else:
        entries: dict[sp.Expr, sp.Symbol] = {}
        result = [
            [entries.setdefault(entry, sp.Dummy(f"entry_{i}_{j}")) for j, entry in enumerate(row, 1)]
            for i, row in enumerate(expr.tolist(), 1)
        ]
        body = {symbol: lowering.value(entry) for entry, symbol in entries.items()}
    printer.taken |= {*lowering.routines.values()}
    printer.declare(symbols)
    printer.declare([*body, *(s for routine in lowering.routines for s in (routine.variable, routine.rest))])
    routines = [printer.routine(title, routine) for routine, title in lowering.routines.items()]
    function = printer.function(symbols, body, result)
    others = "".join([*printer.needed(), *routines, re.sub(rf"\b{name}\b", "", function, count=1)])
    if re.search(rf"(?<![\w.]){name}\(", others):
        raise ModelError(f"The code itself calls {name}, so that cannot be its name. Choose another.")
    return printer.source([*routines, _renamings(printer, symbols) + function])


def _printer(language: str, name: str) -> Printer:
    kind = LANGUAGES.get(str(language).lower())
    if kind is None:
        raise ModelError(f"There is no export to {language!r}. Choose from {', '.join(LANGUAGES)}.")
    if (
        not (isinstance(name, str) and re.fullmatch("[A-Za-z](_?[A-Za-z0-9])*", name))
        or name in kind.keywords
    ):
        raise ModelError(
            f"{name!r} cannot name the function. Use letters, digits and single underscores, start with a "
            "letter, and avoid the language's own words."
        )
    return kind(name)


def _read(expr: Any, arguments: Any) -> tuple[tuple[sp.Symbol, ...], Any, Domain]:
    """The arguments, the expression, and what is known of the arguments' ranges."""
    if arguments is None:
        if not isinstance(expr, sp.Basic | sp.MatrixBase | list | tuple):
            expr = read(expr, open=True)
        arguments = sorted(getattr(expr, "free_symbols", ()), key=lambda symbol: symbol.name)
    ranges: dict[sp.Symbol, Range] = {}
    if not isinstance(arguments, str):
        given, arguments = arguments if isinstance(arguments, Iterable) else [arguments], []
        for item in given:
            if isinstance(item, Model):
                arguments += [symbol for symbol in (*item.params, *item.known) if symbol not in arguments]
                ranges |= item.domain
            else:
                arguments.append(item)
    symbols, expr = match_symbols(arguments, expr)
    if not isinstance(expr, sp.Expr | sp.MatrixBase):
        raise ModelError(f"{expr} is not a formula or a matrix, so it cannot be exported.")
    return symbols, expr, Domain({symbol: assumed_range(symbol) for symbol in symbols} | ranges)


def _renamings(printer: Printer, symbols: Iterable[sp.Symbol]) -> str:
    """Comments on the respelled names. Escaping keeps each on its own line."""
    changed = [symbol for symbol in symbols if printer.names[symbol] != symbol.name]
    return "".join(f"{printer.comment} {printer.names[s]} stands for {s.name!a}\n" for s in changed)
