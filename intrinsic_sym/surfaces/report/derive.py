"""``derive``: runs each part of a report within its share of the time, whatever becomes of the others."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import sympy as sp

from ...algebra.steps import Derivation, Step, slots, verbatim
from ...deadline import attempt, seconds_allowed
from ...errors import IntrinsicError, ModelError, TimeLimitError
from ...model.declaration import Model, require_model
from ...priors.ordering import Groups, completed, read_groups
from ...priors.reference import derive_reference
from . import contents
from .document import Report
from .section import Section, Status
from .spot_checks import FailedCheckError

MAX_PERMUTED = 3
_TITLES = {
    "declaration": "The model",
    "log_density": "Log density",
    "score": "Score",
    "sufficient_statistics": "Sufficient statistics",
    "expectations": "Expectations",
    "entropy": "Entropy",
    "kl_divergence": "Kullback–Leibler divergence",
    "intrinsic_discrepancy": "Intrinsic discrepancy",
    "fisher_information": "Fisher information",
    "jeffreys_prior": "Jeffreys prior",
    "reference_prior": "Reference prior",
    "propriety": "Propriety",
}
_MORE_TIME = "Bind some parameters to numbers, or allow more time with time_limit."


def derive(model: Model, title: str | None = None, orders: Sequence[Sequence[Any]] | None = None) -> Report:
    """The worked derivation of a model: each result, with the steps really taken and how it was checked.

    ``orders`` lists the orders of the parameters that get a reference prior. The default is every order of up
    to three parameters, and with more, each parameter first. A part that does not apply, or runs out of time,
    says so, and the others still appear.

    >>> report = derive(Model("r*exp(-r*x)", {"x": (0, "oo")}, {"r": (0, "oo")}))
    >>> report["jeffreys_prior"].result
    1/r
    >>> report.render("latex").splitlines()[0]
    '\\\\documentclass[11pt]{article}'
    """
    writer = _Writer(require_model(model))
    wanted = _orders(model, orders)
    # The priors matter most, so they come first. Propriety is the slowest, so it comes last.
    for name in ("declaration", "log_density", "score", "sufficient_statistics", "fisher_information"):
        writer.write(name)
    writer.write("jeffreys_prior", needs="fisher_information")
    writer.write_reference_priors(wanted)
    writer.write("kl_divergence")
    writer.write("intrinsic_discrepancy", needs="kl_divergence")
    writer.write("expectations")
    writer.write("entropy")
    writer.write_propriety()
    return Report("Objective Bayesian derivation" if title is None else str(title), writer.in_order())


def _orders(model: Model, orders: Sequence[Sequence[Any]] | None) -> list[Groups]:
    params = tuple(model.params)
    if orders is None:
        orders = list(permutations(params)) if len(params) <= MAX_PERMUTED else [[param] for param in params]
    elif (
        not isinstance(orders, list | tuple)
        or not orders
        or not all(isinstance(o, list | tuple) for o in orders)
    ):
        raise ModelError(f"orders is a list of orders, such as [['a', 'b'], ['b', 'a']], not {orders!r}.")
    return (
        list(dict.fromkeys(completed(read_groups(model, list(o)), params) for o in orders)) if params else []
    )


class _Writer:
    def __init__(self, model: Model) -> None:
        self.model, self.end = model, time.monotonic() + seconds_allowed()
        self.sections: dict[str, Section] = {}

    def in_order(self) -> tuple[Section, ...]:
        return tuple(self.sections[name] for name in _TITLES)

    def _run(self, name: str, title: Step, job: Callable[[], Derivation]) -> Section:
        """A part may take half of the time that is left, so the whole report keeps to the time limit."""
        try:
            found = attempt((self.end - time.monotonic()) / 2, job)
        except TimeLimitError:
            found = None
        except IntrinsicError as error:
            return Section(name, title, "unavailable", None, (_cause(error, self.model),))
        except FailedCheckError as error:
            return _missing(name, title, "failed", str(error))
        except Exception as error:  # a fault in one part must not cost the reader the rest
            return _missing(name, title, "failed", f"This part failed with {type(error).__name__}: {error}")
        if found is None:
            return _missing(name, title, "out of time", f"This part ran out of time. {_MORE_TIME}")
        return Section(name, title, "done", found.result, found.steps)

    def write(self, name: str, needs: str | None = None) -> None:
        title = Step(_TITLES[name])
        if needs and (status := self.sections[needs].status) != "done":
            self.sections[name] = _missing(
                name, title, status, f"It rests on the {_TITLES[needs]}, which is not available."
            )
        else:
            self.sections[name] = self._run(name, title, partial(getattr(contents, name), self.model))

    def write_reference_priors(self, orders: list[Groups]) -> None:
        name, title = "reference_prior", Step(_TITLES["reference_prior"])
        if not orders:
            self.sections[name] = _missing(name, title, "unavailable", "The model has no parameters.")
            return
        if self.sections["fisher_information"].status == "out of time":
            self.write(name, needs="fisher_information")
            return
        found = {
            _shown(order): self._run(
                name,
                Step("The order {}", (_shown(order),)),
                partial(derive_reference, self.model, order),
            )
            for order in orders
        }
        priors = {order: part.result for order, part in found.items() if part.status == "done"}
        opening = [Step("The first parameter of an order is the one of interest.")] * (
            len(self.model.params) > 1
        )
        closing = Step("This is exact algebra on the information, and has no numerical check of its own.")
        self.sections[name] = _gathered(name, priors, _merged(found), opening, [closing])

    def write_propriety(self) -> None:
        name, jeffreys = "propriety", self.sections["jeffreys_prior"]
        priors: dict[sp.Expr, Step] = {}
        for order, prior in (self.sections["reference_prior"].result or {}).items():
            priors.setdefault(prior, Step("The reference prior for the order {}", (order,)))
        if jeffreys.status == "done":
            priors.setdefault(jeffreys.result, Step("The Jeffreys prior"))
        if not priors:
            self.sections[name] = _missing(name, Step(_TITLES[name]), "unavailable", "No prior was derived.")
            return
        parts = {
            p: self._run(name, title, partial(contents.is_proper, self.model, p))
            for p, title in priors.items()
        }
        results = {prior: part.result for prior, part in parts.items() if part.status == "done"}
        self.sections[name] = _gathered(name, results, list(parts.values()), [], [])


def _missing(name: str, title: Step, status: Status, reason: str) -> Section:
    return Section(name, title, status, None, (Step(verbatim(reason)),))


def _cause(error: IntrinsicError, model: Model) -> Step:
    """A refusal as a reader needs it: without its last sentence, which says what to call instead."""
    text = verbatim(str(error).rsplit(". ", 1)[0].rstrip("."))
    symbols = {s.name: s for s in model.full_domain if s.name not in ("a", "A", "I")} | {"oo": sp.oo}
    parts = re.split(r"(?<![\w'])(\w+)(?![\w('])", text)
    formulas = tuple(symbols[part] for part in parts[1::2] if part in symbols)
    return Step("".join("{}" if i % 2 and p in symbols else p for i, p in enumerate(parts)) + ".", formulas)


def _shown(order: Groups) -> sp.Tuple:
    return sp.Tuple(*(group[0] if len(group) == 1 else sp.Tuple(*group) for group in order))


def _merged(parts: dict[sp.Tuple, Section]) -> list[Section]:
    """Orders that have one prior, or one reason for none, are worked only for the first."""
    alike: dict[Any, list[sp.Tuple]] = {}
    for order, part in parts.items():
        alike.setdefault(part.result if part.status == "done" else part.steps, []).append(order)
    found = []
    for first, *others in alike.values():
        text = f"The same holds for the order{'s' * (len(others) > 1)} {slots(len(others))}."
        found.append(
            replace(parts[first], steps=parts[first].steps + (Step(text, tuple(others)),) * bool(others))
        )
    return found


def _gathered(
    name: str, results: dict, parts: list[Section], opening: list[Step], closing: list[Step]
) -> Section:
    """A section with a subsection for each part, unless there is only one."""
    title, status = Step(_TITLES[name]), "done" if results else parts[0].status
    notes = closing if results else []
    if len(parts) > 1:
        return Section(name, title, status, results or None, (*opening, *notes), tuple(parts))
    which = [Step(f"{parts[0].title.text} is worked here.", parts[0].title.formulas)] if opening else []
    return Section(name, title, status, results or None, (*opening, *which, *parts[0].steps, *notes))
