"""The choice of summands that lets a rational function be written in the fewest symbols."""

import sympy as sp

from .field import Field
from .fractions import Fraction, Polynomial, by_degree, by_monomial, unconnected, used
from .trees import BINDERS, size

MAX_TERMS = 400
MAX_TERMS_LOOKING_AHEAD = 8
_COLLECTED = (sp.log, sp.loggamma, sp.polygamma, sp.expint, sp.polylog, sp.hyper, sp.Si, sp.Ci, *BINDERS)


class Splitter:
    def __init__(self, field: Field) -> None:
        self.field = field
        self.weights = [min(size(g), 8) for g in field.generators]
        self.special = [
            i
            for i, (g, (_, exponent)) in enumerate(zip(field.generators, field.roots, strict=True))
            if (g.args and not (g.is_Pow and exponent.is_Rational)) or g is sp.EulerGamma
        ]
        self._costs: dict[str, int] = {}
        self._plans: dict[str, tuple[int, list[Fraction]]] = {}

    def marks(self, num: Polynomial, den: Polynomial | None = None) -> list[int]:
        """The logs and like functions in a numerator, by which a reader expects it to be collected."""
        below, generators = used(den) if den is not None else [], self.field.generators
        found = [
            i for i in used(num) if isinstance(generators[i], _COLLECTED) or generators[i] is sp.EulerGamma
        ]
        return [i for i in found if i not in below]

    def summands(self, value: Fraction) -> list[Fraction]:
        return [part for summand in self._plan(value)[1] for part in self._constant_apart(summand)]

    def _constant_apart(self, value: Fraction) -> list[Fraction]:
        """``a/b - 1`` rather than ``(a - b)/b``."""
        if len(value.den) > 1 or value.den.is_one() or len(value.num) > 3:
            return [value]
        quotient, remainder = divmod(value.num, value.den)
        if not quotient.is_constant() or quotient.is_zero() or value.num.factor_squarefree()[1][0][1] > 1:
            return [value]
        return [Fraction(quotient), Fraction(remainder, value.den)]

    def _cost(self, value: Fraction) -> int:
        """About how many nodes the factored form has."""
        if (key := repr(value)) not in self._costs:
            number, factors = self.field.factors(value)
            total = int(abs(number) != 1)
            for poly, power in factors:
                total += power != 1
                for powers, c in poly.terms():
                    total += (abs(c) != 1 or not any(powers)) + (len(poly) > 1)
                    total += sum(self.weights[i] + (k > 1) for i, k in enumerate(powers) if k)
            self._costs[key] = total
        return self._costs[key]

    def _plan(self, value: Fraction) -> tuple[int, list[Fraction]]:
        """A cost and summands: split by the generator that pays most, and so on within each part."""
        if (key := repr(value)) not in self._plans:
            plans = [(self._cost(value), [value])]
            splits = sorted(self._splits(value), key=lambda parts: sum(map(self._cost, parts)))
            for parts in splits[: 4 if len(value.num) <= MAX_TERMS_LOOKING_AHEAD else 1]:
                costs, summands = zip(*map(self._plan, parts), strict=True)
                plans.append((sum(costs) + len(parts), [part for row in summands for part in row]))
            self._plans[key] = min(plans, key=lambda plan: plan[0])
        return self._plans[key]

    def _splits(self, value: Fraction) -> list[list[Fraction]]:
        if not 1 < len(value.num) <= MAX_TERMS:
            return []
        groupings = [
            by_monomial(value.num, chosen) for chosen in [*([i] for i in used(value.num)), self.special]
        ]
        distinct = {str(sorted(map(str, parts))): parts for parts in [*groupings, unconnected(value.num)]}
        splits = [
            [Fraction(part, value.den) for part in parts] for parts in distinct.values() if len(parts) > 1
        ]
        return splits + self._divided(value) + self._squared(value)

    def _squared(self, value: Fraction) -> list[list[Fraction]]:
        """A completed square and the rest, for each function that appears to the second power."""
        found = []
        for index in self.marks(value.num, value.den):
            c = by_degree(value.num, index)
            if max(c) == 2 and 1 in c and len(c[2]) == 1:
                square = Fraction(value.num.derivative(index) ** 2, 4 * c[2] * value.den)
                if (rest := value - square) and max(len(rest.num) + 1, len(square.num)) < len(value.num):
                    found.append([square, rest])
        return found

    @staticmethod
    def _divided(value: Fraction) -> list[list[Fraction]]:
        """A polynomial part and a proper fraction, where the denominator is a sum."""
        quotient, remainder = divmod(value.num, value.den)
        if len(value.den) == 1 or quotient.is_zero() or len(remainder) >= len(value.num):
            return []
        return [[Fraction(quotient), Fraction(remainder, value.den)]]
