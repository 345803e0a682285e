"""The options of each command, and their help."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from ...deadline import DEFAULT_SECONDS
from ...errors import suggestion

_SUMMARIES = {
    "derive": "derive a model's divergences, Fisher matrix and priors, step by step",
    "estimate": "estimate a model's parameters from a data file, with regions and tests",
    "verify": "check the formulas in claims files",
    "models": "list the ready models, or show one",
}
_EXAMPLES = {
    "derive": [
        "derive weibull",
        "derive gamma --output appendix.tex",
        'derive "theta^2*x*exp(-theta*x)" --support x=0,oo --param theta=0,oo',
        'derive "theta^x" --support "x=integers(0,oo)" --param theta=0,1 --normalize',
        "derive multinomial --dimension 3 --format markdown",
    ],
    "estimate": [
        "estimate exponential data.csv --column hours",
        "estimate exponential data.csv --column hours --test theta=0.005 --format json",
        "estimate weibull data.csv --of k --level 0.9 --plot shape.png",
        "estimate binomial counts.csv --set m=20 --prior 1",
    ],
    "verify": ["verify derivations", "verify my_paper.py --format json"],
    "models": ["models", "models lindley", "models weibull"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"intrinsic-sym: error: {message}\nSee: {self.prog} --help\n")


def read_arguments(argv: Sequence[str]) -> argparse.Namespace:
    examples = [lines[0] for lines in _EXAMPLES.values()]
    parser = _Parser(prog="intrinsic-sym", **_help("objective Bayesian derivation from a density", examples))
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    slots = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands, options = {}, {"derive": _derive, "estimate": _estimate, "verify": _verify, "models": _models}
    for name, summary in _SUMMARIES.items():
        commands[name] = slots.add_parser(name, help=summary, **_help(summary, _EXAMPLES[name]))
        options[name](commands[name])
    if not argv:
        parser.exit(2, parser.format_help())
    if argv[0] not in commands and not argv[0].startswith("-"):
        parser.error(f"There is no command {argv[0]}.{suggestion(argv[0], [*commands])}")
    # argparse would take a formula that starts with a minus for an option.
    args, unknown = parser.parse_known_args([re.sub(r"^(?=-[^-].*[*/^(])", " ", word) for word in argv])
    if unknown:
        command, word = commands[args.command], unknown[0]
        hint = " Put quotes around a formula or a name with spaces."
        if word.startswith("-"):
            hint = suggestion(word.partition("=")[0], re.findall(r"--[\w-]+", command.format_usage()))
        command.error(f"{args.command} does not take {word}.{hint}")
    return args


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # slow to import, so not before every help

        print(f"intrinsic-sym {version('intrinsic-sym')}")
        parser.exit()


def _help(summary: str, examples: list[str]) -> dict[str, Any]:
    return {
        "description": f"{summary[0].upper()}{summary[1:]}.",
        "epilog": "\n  intrinsic-sym ".join(["examples:", *examples]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }


def _derive(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    _format(parser, "text", "markdown", "latex", "json", default=None)
    parser.add_argument("--output", metavar="FILE", help="write to a .txt, .md, .tex or .json file")
    _time_limit(parser)


def _estimate(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument(
        "data", metavar="DATA", help="a CSV or other delimited text file; - for standard input"
    )
    add = parser.add_argument_group("the data").add_argument
    add("--column", **_repeated("NAME"), help="a heading, or a position from 1; once for each variable")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where the file leaves it open")
    add = parser.add_argument_group("the inference").add_argument
    add("--prior", metavar="FORMULA", help="a prior density, up to a constant (default: the reference prior)")
    add("--of", **_repeated("NAME"), help="a parameter of interest; the rest are nuisance (default: all)")
    add("--level", type=probability, default=0.95, help="the probability of each region (default: 0.95)")
    add(
        "--test",
        **_repeated("NAME=VALUE", _pair),
        help="a null: a number, a formula or (lo,hi); several form one null",
    )
    add("--plot", type=_picture, metavar="FILE", help="draw each posterior and loss as .png, .pdf or .svg")
    _format(parser, "text", "json")
    _time_limit(parser)


def _verify(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", help="a claims file, which is run as Python, or a folder of them"
    )
    _format(parser, "text", "json")
    _time_limit(parser)


def _models(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("word", metavar="WORD", nargs="?", default="", help="a name, or a word to search for")
    _format(parser, "text", "json")
    parser.set_defaults(time_limit=DEFAULT_SECONDS)


def _model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a name from `intrinsic-sym models`, or a density")
    about = "A RANGE is lo,hi or integers(lo,hi), with oo for infinity. Repeat an option for each name."
    add = parser.add_argument_group("the model", about).add_argument
    for option, role in ("support", "data variable"), ("param", "parameter"), ("known", "known constant"):
        add(f"--{option}", **_repeated("NAME=RANGE", _pair), help=f"a {role} of a typed density")
    add("--normalize", action="store_true", help="derive the missing constant of a typed density")
    add("--dimension", type=int, metavar="K", help="the dimension of a family such as dirichlet")
    add("--set", **_repeated("NAME=VALUE", _pair), help="bind a parameter or a known constant")


def _format(parser: argparse.ArgumentParser, *choices: str, default: str | None = "text") -> None:
    parser.add_argument(
        "--format", choices=choices, default=default, help="the form of the output (default: text)"
    )


def _time_limit(parser: argparse.ArgumentParser) -> None:
    about = f"the longest that one step may take (default: {DEFAULT_SECONDS:g})"
    parser.add_argument("--time-limit", type=seconds, default=DEFAULT_SECONDS, metavar="SECONDS", help=about)


def _repeated(metavar: str, kind: Any = str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": metavar, "type": kind}


def _pair(text: str) -> tuple[str, str]:
    name, _, value = map(str.strip, text.partition("="))
    if not (name and value):
        raise argparse.ArgumentTypeError(f"{text!r} needs a name, then =, then its range or value")
    return name, value


def _picture(path: str) -> str:
    if not path.lower().endswith((".png", ".pdf", ".svg")):
        raise argparse.ArgumentTypeError(f"{path} names no kind of picture; end it with .png, .pdf or .svg")
    return path


# These two have no underscore, since argparse quotes a type's name when the text is no number.
def probability(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a probability between 0 and 1, such as 0.95")
    return float(text)


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number of seconds")
    return float(text)
