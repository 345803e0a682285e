"""Formulas typed as text. A small grammar builds the expression; nothing is ever executed."""

import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction

import sympy as sp

from ..errors import ModelError, suggestion
from .limits import MAX_CHARACTERS, MAX_DEPTH, MAX_DIGITS, MAX_EXACT_ARGUMENT, check_power

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"\s*(?:(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|({NAME})|(\*\*|[<>=!]=|\S))")
_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!="}
    | {"∞": "oo", "²": "^2", "³": "^3"}
)

_GROWING = """gamma loggamma factorial binomial beta rf ff polygamma digamma trigamma harmonic zeta uppergamma
lowergamma expint"""
_OTHERS = """exp log Abs sign Heaviside Min Max floor ceiling sin cos tan cot sec csc asin acos atan sinh cosh
tanh coth sech csch asinh acosh atanh erf erfc erfi erfinv Ei Si Ci besseli besselk besselj hyper polylog
LambertW Piecewise Eq Ne And Or Not"""
FUNCTIONS: dict[str, Callable[..., sp.Basic]] = {
    **{name: getattr(sp, name) for name in f"{_GROWING} {_OTHERS}".split()},
    # SymPy does not count the arguments of these.
    "sqrt": lambda z: sp.sqrt(z),
    "lerchphi": lambda z, s, a: sp.lerchphi(z, s, a),
}
_ALIASES = {"ln": "log", "abs": "Abs", "min": "Min", "max": "Max", "Gamma": "gamma", "Γ": "gamma"}
_ALIASES |= {"Beta": "beta", "choose": "binomial", "lgamma": "loggamma"}
_ALIASES |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}
CONSTANTS = {"pi": sp.pi, "π": sp.pi, "E": sp.E, "oo": sp.oo, "inf": sp.oo, "EulerGamma": sp.EulerGamma}
CONSTANTS |= {"True": sp.true, "False": sp.false}
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}


def parse(text: str, symbol: Callable[[str], sp.Expr], declared: Mapping[str, sp.Symbol]) -> sp.Basic:
    """The expression that the text spells. ``symbol`` resolves each name that is not called."""
    if len(text) > MAX_CHARACTERS:
        raise ModelError(f"The formula has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    parser = _Parser(text, symbol, declared)
    try:
        found = parser.either()
    except (TypeError, ValueError, AttributeError, ArithmeticError, NotImplementedError) as error:
        raise parser.error(f"what comes before is not a valid formula ({str(error).strip()})") from None
    if parser.token:
        hint = (
            "a bracket closes that was never opened"
            if parser.token in ")]"
            else "an operator is missing or unknown; write products with *"
        )
        raise parser.error(hint)
    return found


class _Parser:
    """Recursive descent, one method for each level of precedence."""

    def __init__(self, text: str, symbol: Callable[[str], sp.Expr], declared: Mapping[str, sp.Symbol]):
        self.text, self.symbol, self.declared = text.translate(_TYPOGRAPHY), symbol, declared
        self.tokens = list(_TOKEN.finditer(self.text.rstrip()))
        self.at = self.depth = 0

    @property
    def token(self) -> str:
        return self.tokens[self.at].group().strip() if self.at < len(self.tokens) else ""

    def take(self, *wanted: str) -> str:
        found = self.token if self.token in wanted else ""
        self.at += bool(found)
        return found

    def error(self, cause: str) -> ModelError:
        place = f"at {self.token!r} (character {self.tokens[self.at].end()})" if self.token else "at its end"
        shown = self.text if len(self.text) <= 120 else self.text[:117] + "..."
        return ModelError(f"Cannot read {shown!r} {place}: {cause}.")

    def joined(self, mark: str, part: Callable[[], sp.Basic], join: Callable[..., sp.Basic]) -> sp.Basic:
        parts = [part()]
        while self.take(mark):
            parts.append(part())
        return join(*parts) if len(parts) > 1 else parts[0]

    def either(self) -> sp.Basic:
        return self.joined("|", lambda: self.joined("&", self.comparison, sp.And), sp.Or)

    def comparison(self) -> sp.Basic:
        left, chain = self.total(), []
        while mark := self.take(*_COMPARISONS):
            right = self.total()
            chain.append(_COMPARISONS[mark](self.number(left), self.number(right)))
            left = right
        return sp.And(*chain) if chain else left

    def number(self, value: sp.Basic) -> sp.Expr:
        if not isinstance(value, sp.Expr):
            raise self.error("a list or a condition stands where a number should")
        return value

    def total(self) -> sp.Basic:
        terms = [self.product()]
        while mark := self.take("+", "-"):
            terms.append(self.number(self.product()) * (1 if mark == "+" else -1))
        return sp.Add(*map(self.number, terms)) if len(terms) > 1 else terms[0]

    def product(self) -> sp.Basic:
        factors = [self.power()]
        while mark := self.take("*", "/"):
            factors.append(self.number(self.power()) ** (1 if mark == "*" else -1))
        return sp.Mul(*map(self.number, factors)) if len(factors) > 1 else factors[0]

    def power(self) -> sp.Basic:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(f"it is nested more than {MAX_DEPTH} deep")
        if mark := self.take("-", "+"):
            found = (operator.neg if mark == "-" else operator.pos)(self.number(self.power()))
        else:
            found = self.atom()
            if self.take("**", "^"):
                base, exponent = self.number(found), self.number(self.power())
                check_power(base, exponent)
                found = base**exponent
        self.depth -= 1
        return found

    def atom(self) -> sp.Basic:
        if opening := self.take("(", "["):
            items, listed = self.items(")" if opening == "(" else "]")
            return sp.Tuple(*items) if listed or opening == "[" else items[0]
        mantissa, exponent, name, _ = self.tokens[self.at].groups() if self.token else (None,) * 4
        if not (mantissa or name):
            raise self.error("a number, a name or a bracket should come here")
        if mantissa and (len(self.token) > MAX_DIGITS or abs(int((exponent or "e0")[1:])) > MAX_DIGITS):
            raise self.error(f"exact numbers have at most {MAX_DIGITS:,} digits")
        self.at += 1
        if mantissa:
            return sp.Rational(Fraction(mantissa + (exponent or "")))
        return self.call(str(name)) if self.take("(") else self.symbol(str(name))

    def items(self, closing: str) -> tuple[list[sp.Basic], bool]:
        items, listed = [], self.token == closing
        while not self.take(closing):
            items.append(self.either())
            if self.take(","):
                listed = True
            elif self.token != closing:
                raise self.error(f"a {closing!r} or an operator is missing")
        return items, listed

    def call(self, name: str) -> sp.Basic:
        meant = _ALIASES.get(name, name)
        if meant not in FUNCTIONS:
            hint = (
                f" For a product, write {name}*(...)."
                if name in self.declared
                else suggestion(name, [*FUNCTIONS])
            )
            raise ModelError(f"{name} is not a function that a formula may use.{hint}")
        args, _ = self.items(")")
        if meant not in ("Piecewise", "hyper", "And", "Or", "Not"):
            args = list(map(self.number, args))
        if meant == "exp":
            for term in sp.Add.make_args(args[0]) if args else ():
                for log in term.atoms(sp.log):  # SymPy turns exp(n*log(b)) into a power
                    check_power(log.args[0], term.as_coeff_Mul()[0])
        if meant in _GROWING.split() and any(a.is_Rational and abs(a) > MAX_EXACT_ARGUMENT for a in args):
            return FUNCTIONS[meant](*args, evaluate=False)
        return FUNCTIONS[meant](*args)
