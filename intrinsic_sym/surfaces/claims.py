"""A paper's formulas as data, and the runner that checks them."""

import html
import json
import os
import runpy
import textwrap
import time
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import IntrinsicError
from .verification.verdict import Verdict
from .verification.verifier import verify


@dataclass(frozen=True)
class Claim:
    """A formula as printed, with the call that derives it.

    A known misprint also holds the ``corrected`` form. It passes only while the printed form is refuted
    and the correction holds. ``domain`` and ``up_to_constant`` are as in ``verify``.

    >>> claim = Claim("square", printed="t^2 + 1", corrected="(t + 1)^2",
    ...               derived=lambda: "t^2 + 2*t + 1", domain={"t": (0, 1)})
    >>> claim.check().status
    'misprint'
    """

    name: str
    _: KW_ONLY
    printed: Any
    derived: Callable[[], Any]
    source: str = ""
    place: str = ""
    domain: Mapping[Any, Any] = field(default_factory=dict)
    corrected: Any = None
    up_to_constant: bool | Collection[Any] = False
    note: str = ""

    def __post_init__(self) -> None:
        if not callable(self.derived):
            raise IntrinsicError(
                f"The claim {self.name!r} needs the call that derives it, not its value. "
                "Write derived=lambda: ..., so that a failure there fails this claim alone."
            )

    def check(self) -> "Outcome":
        """Run the derivation and compare. An error in either is a failed outcome, not an exception."""
        start = time.perf_counter()
        forms = [self.printed] if self.corrected is None else [self.printed, self.corrected]
        try:
            derived = self.derived()
            verdicts = [verify(form, derived, self.domain, self.up_to_constant) for form in forms]
        except Exception as error:
            return Outcome(self, error=_describe(error), seconds=time.perf_counter() - start)
        return Outcome(self, tuple(verdicts), seconds=time.perf_counter() - start)


@dataclass(frozen=True)
class Outcome:
    """What became of one claim: the verdicts on its printed form and on its correction, or an error."""

    claim: Claim
    verdicts: tuple[Verdict, ...] = ()
    error: str = ""
    seconds: float = 0.0

    @property
    def status(self) -> str:
        """A verdict's status, or "misprint" (confirmed), "no misprint" (the print holds) or "error"."""
        match self.verdicts:
            case (printed,):
                return printed.status
            case (printed, _) if printed:
                return "no misprint"
            case (printed, corrected) if corrected:
                return "misprint" if printed.status == "refuted" else printed.status
            case (_, corrected):
                return corrected.status
        return "error"

    @property
    def passed(self) -> bool:
        return self.status in ("proved", "agrees", "misprint")

    def __bool__(self) -> bool:
        return self.passed

    @property
    def detail(self) -> str:
        labelled = zip(("As printed", "As corrected"), self.verdicts, strict=False)
        return self.error or "\n".join(f"{label}: {verdict}" for label, verdict in labelled)

    def to_dict(self) -> dict[str, Any]:
        about = {key: getattr(self.claim, key) for key in ("name", "source", "place", "note")}
        verdicts = {
            key: {"formula": str(getattr(self.claim, key)), **verdict.to_dict()}
            for key, verdict in zip(("printed", "corrected"), self.verdicts, strict=False)
        }
        result = {"status": self.status, "passed": self.passed, "error": self.error or None}
        return {**about, **result, **verdicts, "seconds": round(self.seconds, 3)}


class Outcomes(tuple[Outcome, ...]):
    """The outcomes of several claims. Prints as a table, and is true if there are some and all pass."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

    @property
    def summary(self) -> str:
        counts = Counter(outcome.status for outcome in self).most_common()
        kinds = "".join(f", {count} {status}" for status, count in counts)
        return f"{sum(map(bool, self))} of {len(self)} claims pass{kinds}"

    def _tables(self) -> dict[str, list[tuple[str, ...]]]:
        tables: dict[str, list[tuple[str, ...]]] = {}
        for outcome in self:
            claim = outcome.claim
            row = ("ok" if outcome else "FAIL", claim.place, claim.name, outcome.status, claim.note)
            tables.setdefault(claim.source, []).append(row)
        return tables

    def _failures(self) -> list[str]:
        failed = [outcome for outcome in self if not outcome]
        return [f"FAIL {each.claim.name}\n{textwrap.indent(each.detail, '  ')}" for each in failed]

    def __repr__(self) -> str:
        tables = [f"{source}\n{_aligned(rows)}".lstrip("\n") for source, rows in self._tables().items()]
        return "\n\n".join([*tables, *self._failures(), self.summary])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would lay a tuple out in its own way

    def _repr_html_(self) -> str:
        def tagged(row: tuple[str, ...]) -> str:
            cells = "".join(f'<td style="text-align:left">{html.escape(cell)}</td>' for cell in row)
            return f"<tr>{cells}</tr>"

        parts = [
            f"<p><b>{html.escape(source)}</b></p><table>{''.join(map(tagged, rows))}</table>"
            for source, rows in self._tables().items()
        ]
        parts += [f"<pre>{html.escape(failure)}</pre>" for failure in self._failures()]
        return "\n".join([*parts, f"<p>{self.summary}</p>"])

    def to_json(self) -> str:
        return json.dumps({"passed": bool(self), "claims": [each.to_dict() for each in self]}, indent=2)


class Paper:
    """The claims of one source, in the order of reading. ``domain`` holds the ranges that they share.

    >>> import intrinsic_sym as isym
    >>> paper = Paper("Lecture notes", domain={"mu": (0, "oo")})
    >>> paper.claim("variance", "Page 3", printed="mu",
    ...             derived=lambda: isym.expectation(isym.models.poisson, "(x - mu)^2"))
    >>> paper.check()
    Lecture notes
      ok  Page 3  variance  proved
    <BLANKLINE>
    1 of 1 claims pass, 1 proved
    """

    def __init__(self, source: str, domain: Mapping[Any, Any] | None = None) -> None:
        self.source = source
        self.domain = dict(domain or {})
        self.claims: list[Claim] = []

    def claim(
        self, name: str, place: str = "", *, domain: Mapping[Any, Any] | None = None, **parts: Any
    ) -> None:
        """Add a ``Claim`` with these parts. Its ``domain`` adds to the paper's ranges, or overrides them."""
        if any(claim.name == name for claim in self.claims):
            raise IntrinsicError(f"{self.source} already has a claim named {name!r}. Choose another name.")
        own = dict(domain or {})
        overridden = set(map(str, own))
        shared = {symbol: ends for symbol, ends in self.domain.items() if str(symbol) not in overridden}
        self.claims.append(Claim(name, source=self.source, place=place, domain=shared | own, **parts))

    def check(self) -> Outcomes:
        return Outcomes(claim.check() for claim in self.claims)


def check_claims(*paths: str | os.PathLike[str]) -> Outcomes:
    """Check every claim in these Python files, or in the files of these folders.

    A claims file is a program, and is run as one. In a folder, ``conftest.py`` and anything whose name
    starts with ``_`` or ``.`` is left alone.
    """
    return Outcomes(claim.check() for path in paths for claim in load_claims(Path(path)))


def load_claims(path: Path) -> list[Claim]:
    if not path.exists():
        raise IntrinsicError(f"There is no file or folder {path}. Give the path of a claims file.")
    files = _python_files(path) if path.is_dir() else [path]
    found = [claim for file in files for value in _run(file).values() for claim in claims_in(value)]
    if not found:
        raise IntrinsicError(
            f"{path} holds no claims. Start a Python file with `paper = intrinsic_sym.Paper(source)`, "
            "and add each formula with `paper.claim(...)`."
        )
    return list({id(claim): claim for claim in found}.values())


def claims_in(value: object) -> list[Claim]:
    """The claims held by a module's global: a paper, a claim or a list of claims."""
    if isinstance(value, Paper):
        return value.claims
    return [
        each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, Claim)
    ]


def _python_files(folder: Path) -> list[Path]:
    def wanted(file: Path) -> bool:
        hidden = any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
        return not hidden and file.name != "conftest.py"

    return sorted(filter(wanted, folder.rglob("*.py")))


def _run(file: Path) -> dict[str, Any]:
    try:
        return runpy.run_path(str(file), run_name=file.stem)
    except (Exception, SystemExit) as error:
        lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(file)]
        where = f"{file}, line {lines[-1]}," if lines else file
        raise IntrinsicError(f"{where} did not load. {_describe(error)}") from error


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _aligned(rows: list[tuple[str, ...]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows)
