"""The tables and the layout of Python, R and Stan."""

import keyword
import re
from collections.abc import Sequence
from string import Template
from textwrap import indent
from typing import ClassVar

import sympy as sp

from ...errors import ModelError
from .lowering import Routine
from .printer import Printer, Result, words

_ELEMENTARY = (
    "exp log sqrt log1p expm1 floor sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
)
_ALIKE = {name: name for name in _ELEMENTARY.split()}


class Python(Printer):
    helper_file = "python.txt"
    power = "**"
    keywords = frozenset({*keyword.kwlist, "np", "special", "mpmath", "lo", "hi", "terms"})
    constants: ClassVar = {sp.pi: "np.pi", sp.EulerGamma: "np.euler_gamma", sp.E: "np.e"}
    constants |= {sp.oo: "np.inf", -sp.oo: "-np.inf", sp.nan: "np.nan"}
    builtins: ClassVar = {name: "np." + re.sub("^a", "arc", name) for name in _ALIKE}
    builtins |= {name: f"np.{name}" for name in ("sign", "where", "logaddexp")}
    builtins |= {name: f"special.{name}" for name in ("gamma", "digamma", "polygamma", "zeta", "erf", "erfc")}
    builtins |= {
        "Abs": "np.abs", "Min": "np.minimum", "Max": "np.maximum", "And": "({} & {})", "Or": "({} | {})",
        "Not": "np.logical_not", "loggamma": "special.gammaln", "trigamma": "special.polygamma(1, {})",
        "besselj": "special.jv", "bessely": "special.yv", "besseli": "special.iv", "Ei": "special.expi",
        "Si": "special.sici({})[0]", "Ci": "special.sici({})[1]", "erfi": "special.erfi",
        "erfinv": "special.erfinv",
    }  # fmt: skip

    def _as_floats(self, arguments: Sequence[sp.Symbol]) -> str:
        names = self.listed(arguments)
        return f"    [{names}] = np.array(np.broadcast_arrays({names}), np.float64)\n" if arguments else ""

    def routine(self, name: str, routine: Routine) -> str:
        return (
            f"@np.vectorize\ndef {name}({self.after_ends(routine)}):\n"
            f"{self._as_floats(routine.arguments)}"
            f"    def terms({self.listed(routine.variables)}):\n"
            f"        return {self.listed([routine.log_weight, routine.factor])}\n"
            f"    return {self.use(routine.kind)}(terms, lo, hi)"
        )

    def function(self, arguments: Sequence[sp.Symbol], body: dict[sp.Symbol, sp.Expr], result: Result) -> str:
        if isinstance(result, list):
            rows = ", ".join(f"[{self.listed(row)}]" for row in result)
            value = f"{self.use('as_matrix')}({', '.join([f'[{rows}]', *map(self._print, arguments[:1])])})"
        elif arguments and not result.free_symbols:
            value = f"np.full_like({self.listed([arguments[0], result])})[()]"
        else:
            value = self._print(result) + ("[()]" if type(result).__name__ == "where" else "")
        lines = "".join(f"    {self.names[name]} = {self._print(expr)}\n" for name, expr in body.items())
        # Every branch is worked out, so those not taken may divide by zero.
        return (
            f'@np.errstate(all="ignore")\ndef {self.name}({self.listed(arguments)}):\n'
            f"{self._as_floats(arguments)}{lines}    return {value}"
        )

    def source(self, definitions: list[str]) -> str:
        code = "\n\n\n".join([*self.needed(), *definitions])
        imports = {
            "mpmath": "import mpmath",
            "np": "import numpy as np",
            "special": "from scipy import special",
        }
        return "\n".join(line for name, line in imports.items() if name in words(code)) + f"\n\n\n{code}\n"


class R(Printer):
    helper_file = "r.txt"
    keywords = frozenset(
        """if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA NA_integer_ NA_real_
        NA_complex_ NA_character_ pi lo hi FUN SIMPLIFY MoreArgs""".split()  # noqa: SIM905
    )
    constants: ClassVar = {sp.pi: "pi", sp.E: "exp(1)", sp.oo: "Inf", -sp.oo: "-Inf", sp.nan: "NaN"}
    builtins: ClassVar = _ALIKE | {name: name for name in ("sign", "gamma", "digamma", "trigamma")}
    builtins |= {
        "Abs": "abs", "Min": "pmin", "Max": "pmax", "And": "({} & {})", "Or": "({} | {})", "Not": "(!{})",
        "loggamma": "lgamma", "polygamma": "psigamma({1}, {0})", "besselj": "besselJ({1}, {0})",
        "bessely": "besselY({1}, {0})", "besseli": "besselI({1}, {0})",
    }  # fmt: skip

    def routine(self, name: str, routine: Routine) -> str:
        return (
            f"{name} <- Vectorize(function({self.after_ends(routine)}) {{\n"
            f"  {self.use(routine.kind)}(function({self.listed(routine.variables)}) {{\n"
            f"    list({self.listed([routine.log_weight, routine.factor])})\n  }}, lo, hi)\n}})"
        )

    def function(self, arguments: Sequence[sp.Symbol], body: dict[sp.Symbol, sp.Expr], result: Result) -> str:
        lines = [f"{self.names[name]} <- {self._print(expr)}" for name, expr in body.items()]
        if isinstance(result, list):
            lines.insert(0, f"stopifnot(lengths(list({self.listed(arguments)})) == 1)")
            lines.append(f"rbind({', '.join(f'c({self.listed(row)})' for row in result)})")
        elif any(not result.has(symbol) for symbol in arguments):
            lines.append(f"rep_len({self._print(result)}, max(lengths(list({self.listed(arguments)}))))")
        else:
            lines.append(self._print(result))
        if self.called & {"where", "quadrature", "summation", "log_besseli", "gamma_sign"}:
            # Branches that are not taken, and far tails of integrands, may be NaN.
            lines = ["suppressWarnings({", *(f"  {line}" for line in lines), "})"]
        return "\n  ".join([f"{self.name} <- function({self.listed(arguments)}) {{", *lines]) + "\n}"

    def source(self, definitions: list[str]) -> str:
        return "\n\n".join([*self.needed(), *definitions]) + "\n"


class Stan(Printer):
    helper_file = "stan.txt"
    comment = "//"
    keywords = frozenset(
        """for in while repeat until if then else true false target int real complex vector simplex
        unit_vector sum_to_zero_vector sum_to_zero_matrix ordered positive_ordered row_vector matrix
        complex_vector complex_row_vector complex_matrix cholesky_factor_corr cholesky_factor_cov corr_matrix
        cov_matrix row_stochastic_matrix column_stochastic_matrix functions model data parameters quantities
        transformed generated profile return break continue void reject fatal_error print array tuple lower
        upper offset multiplier jacobian var fvar struct typedef export auto extern static get_lp
        increment_log_prob lo hi xc packed x_r x_i weight weighed total mass block term
        level inside""".split()  # noqa: SIM905
    )
    constants: ClassVar = {sp.pi: "pi()", sp.E: "e()", sp.nan: "not_a_number()"}
    constants |= {sp.oo: "positive_infinity()", -sp.oo: "negative_infinity()"}
    builtins: ClassVar = _ALIKE | {name: name for name in ("digamma", "trigamma", "erf", "erfc")}
    builtins |= {
        "Abs": "abs", "Min": "fmin", "Max": "fmax", "And": "({} && {})", "Or": "({} || {})", "Not": "(!{})",
        "where": "({} ? {} : {})", "gamma": "tgamma", "loggamma": "lgamma", "logaddexp": "log_sum_exp",
        "log_besseli": "log_modified_bessel_first_kind",
    }  # fmt: skip

    def __init__(self, name: str) -> None:
        if re.search("_(lu?p[dm]f|lc?cdf|cdf|rng|lp|jacobian)$", name):
            raise ModelError(f"Stan gives the ending of {name} a meaning of its own. Choose another name.")
        super().__init__(name)

    def _print_Integer(self, number: sp.Integer) -> str:
        """As a real, since Stan rounds the quotient of two integers."""
        return self._print_Float(number)

    _print_Zero = _print_Integer

    def routine(self, name: str, routine: Routine) -> str:
        x = self.names[routine.variable]
        unpacked = [f"real {self.names[s]} = packed[{i}];" for i, s in enumerate(routine.arguments, 2)]
        if routine.log_weight.has(routine.rest) or routine.factor.has(routine.rest):
            unpacked.append(f"real {self.names[routine.rest]} = xc > 0 ? xc : packed[1] - {x};")
        fields = {
            "name": name,
            "x": x,
            "arguments": self.after_ends(routine, "real "),
            "packed": ", ".join(["hi", *map(self._print, routine.arguments)]),
            "unpacked": "\n  ".join(unpacked),
            "log_weight": self._print(routine.log_weight),
            "factor": self._print(routine.factor),
        }
        return Template(self.helpers[routine.kind]).substitute(fields)

    def function(self, arguments: Sequence[sp.Symbol], body: dict[sp.Symbol, sp.Expr], result: Result) -> str:
        lines = [f"real {self.names[name]} = {self._print(expr)};" for name, expr in body.items()]
        if isinstance(result, list):
            kind, value = "matrix", f"[{', '.join(f'[{self.listed(row)}]' for row in result)}]"
        else:
            kind, value = "real", self._print(result)
        head = f"{kind} {self.name}({self.listed(arguments, 'real ')}) {{"
        return "\n  ".join([head, *lines, f"return {value};"]) + "\n}"

    def source(self, definitions: list[str]) -> str:
        return "functions {\n" + indent("\n\n".join([*self.needed(), *definitions]), "  ") + "\n}\n"


LANGUAGES: dict[str, type[Printer]] = {"python": Python, "r": R, "stan": Stan}
