"""The algorithm of Berger and Bernardo: one group of parameters at a time, from the last to the first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import sympy as sp

from ..algebra.domain import Domain
from ..algebra.powers import Powers, multiply
from ..algebra.steps import Derivation, Step
from .compacts import Compacts
from .conditional import Conditional, NoLimit
from .kernels import density_step, divided, involving, symbols_of, written
from .ordering import Groups, flat


class Volumes(Protocol):
    """What the algorithm needs of the information: ranges, and the root determinant for any parameters."""

    @property
    def domain(self) -> Domain: ...

    def volume(self, symbols: Sequence[sp.Symbol]) -> Powers: ...


def berger_bernardo(information: Volumes, groups: Groups, compacts: Compacts) -> Derivation:
    """The kernel of the reference prior. The information's domain lists the parameters as the groups do."""
    volumes = conditional_volumes(information, groups)
    # Where rectangles whose ends recede alike give no limit, or no simple one, those with one slow end may.
    for lagging in () if compacts.bounds else (0, -1, 1):
        with suppress(NoLimit):
            return _from_last_to_first(
                volumes, groups, information.domain, Compacts((), lagging, simple=True)
            )
    return _from_last_to_first(volumes, groups, information.domain, compacts)


def conditional_volumes(information: Volumes, groups: Groups) -> list[Powers]:
    """For each group, the root of the determinant of its information when the later ones are unknown."""
    tails = [information.volume(flat(groups[j:])) for j in range(len(groups))]
    return [divided(tail, rest) for tail, rest in zip(tails, [*tails[1:], {}], strict=True)]


def factorises(information: Volumes, groups: Groups) -> bool:
    """Whether each group's volume has a factor of its own, on a range of its own."""
    for group, volume in zip(groups, conditional_volumes(information, groups), strict=True):
        others = set(flat(groups)) - set(group)
        if _linked(group, involving(volume, group), information.domain) & others:
            return False
    return True


def _linked(group: Sequence[sp.Symbol], kernel: Powers, domain: Domain) -> frozenset[sp.Symbol]:
    return symbols_of(kernel).union(*(domain[symbol].free_symbols for symbol in group))


@dataclass(frozen=True)
class _Stage:
    """The prior of one group given the earlier ones."""

    group: tuple[sp.Symbol, ...]
    kernel: Powers
    earlier: frozenset[sp.Symbol]
    domain: Domain
    compacts: Compacts
    steps: list[Step] = field(repr=False)

    @cached_property
    def depends_on(self) -> frozenset[sp.Symbol]:
        bounds = [self.compacts.on(symbol, self._before(symbol)).symbols for symbol in self.group]
        return _linked(self.group, self.kernel, self.domain).union(*bounds) & self.earlier

    def _before(self, symbol: sp.Symbol) -> Domain:
        pairs = list(self.domain.items())
        return Domain(dict(pairs[: list(self.domain).index(symbol)]))

    def _conditional(self, symbol: sp.Symbol, kernel: Powers) -> Conditional:
        before = self._before(symbol)
        compacts = self.compacts.on(symbol, before)
        return Conditional(
            symbol, self.domain[symbol], involving(kernel, {symbol}), before, compacts, self.steps
        )

    def _summed(self, conditional: Conditional, kernel: Powers) -> Powers:
        relevant = self.earlier | set(self.group)
        return multiply(divided(kernel, conditional.kernel), conditional.mass(relevant))

    @cached_property
    def chain(self) -> list[tuple[Conditional, Powers]]:
        """From the group's last parameter to its first: its conditional prior, and the kernel so far."""
        links: list[tuple[Conditional, Powers]] = []
        for symbol in reversed(self.group):
            kernel = self._summed(*links[-1]) if links else self.kernel
            links.append((self._conditional(symbol, kernel), kernel))
        return links

    @property
    def normalised(self) -> Powers:
        if not self.depends_on:
            return self.kernel
        return divided(self.kernel, involving(self._summed(*self.chain[-1]), self.earlier))

    def averaged(
        self, kernel: Powers, relevant: frozenset[sp.Symbol], target: frozenset[sp.Symbol]
    ) -> Powers:
        """The geometric mean of a kernel over this group, less the factors free of the relevant symbols."""
        for conditional, _ in self.chain if symbols_of(kernel) & set(self.group) else []:
            if varying := involving(kernel, {conditional.symbol}):
                self._check_one_limit(conditional, varying, target)
                mean = conditional.geometric_mean(varying, relevant)
                kernel = involving(multiply(divided(kernel, varying), mean), relevant)
        return kernel

    def _check_one_limit(
        self, conditional: Conditional, kernel: Powers, target: frozenset[sp.Symbol]
    ) -> None:
        """The limits are taken one after another, which a user's sets allow only if they do not interact."""
        linked = symbols_of(kernel) | symbols_of(conditional.kernel) | conditional.compacts.symbols
        others = linked & (self.earlier | set(self.group)) - target - {conditional.symbol}
        if self.compacts.bounds and others and conditional.open_ends:
            raise NoLimit(
                f"On the given compact sets the limits in {conditional.symbol} and {min(others, key=str)} "
                "must be taken together, which is out of reach. Leave out compacts=, or re-parametrise the "
                "model so that the sets are rectangles."
            )


def _from_last_to_first(
    volumes: list[Powers], groups: Groups, domain: Domain, compacts: Compacts
) -> Derivation:
    params = flat(groups)
    steps: list[Step] = []
    stages: list[_Stage] = []
    prior: Powers = {}
    for j in reversed(range(len(groups))):
        group, earlier = groups[j], frozenset(flat(groups[:j]))
        later = ", with later parameters unknown," if j < len(groups) - 1 else ""
        text = f"The root determinant of the information on {{}}{later} is proportional to {{}}."
        steps.append(Step(text, (_named(group), written(involving(volumes[j], params), domain))))
        relevant = frozenset(group)
        for stage in reversed(stages):
            relevant |= set(stage.group) if stage.depends_on & relevant else set()
        kernel = involving(volumes[j], relevant)
        for stage in stages:
            kernel = stage.averaged(kernel, relevant, earlier | set(group))
        stages.append(_Stage(group, involving(kernel, group), earlier, domain, compacts, steps))
        prior = multiply(prior, conditional := stages[-1].normalised)
        if len(groups) > 1:
            text = (
                "The prior of {} given the earlier parameters, up to a constant:"
                if j
                else "The marginal prior of {}:"
            )
            steps.append(density_step(text, group, written(conditional, domain), _named(group)))
    if len(groups) > 1:
        steps.append(_on_compacts(stages, params, compacts))
    return Derivation(prior, tuple(steps))


def _on_compacts(stages: list[_Stage], params: list[sp.Symbol], compacts: Compacts) -> Step:
    # ``chain`` is cached on first use, so a stage has it only if it was integrated over.
    integrated = [stage for stage in stages if "chain" in vars(stage)]
    if not integrated and not compacts.bounds:
        return Step(
            "The information factorises, so all rectangles in {} give this prior.", (sp.Tuple(*params),)
        )
    if len(integrated) == len(stages) - 1 and not any(c.open_ends for s in integrated for c, _ in s.chain):
        return Step("Every conditional prior is proper, so the choice of compact sets does not matter.")
    return compacts.described(params)


def _named(group: tuple[sp.Symbol, ...]) -> sp.Basic:
    return group[0] if len(group) == 1 else sp.Tuple(*group)
