"""What ``derive`` returns."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...errors import IntrinsicError, suggestion
from .formats import FORMATS
from .section import Section

_SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".json": "json"}


@dataclass(frozen=True)
class Report:
    """A worked derivation. It prints as text, and is typeset in Jupyter.

    ``report["fisher_information"]`` is one section, with its ``result``, ``status`` and ``steps``.
    """

    title: str
    sections: tuple[Section, ...]

    def __getitem__(self, name: str) -> Section:
        by_name = {section.name: section for section in self.sections}
        if name not in by_name:
            raise IntrinsicError(
                f"A report has no section {name!r}.{suggestion(str(name), list(by_name))} "
                f"Its sections are {', '.join(by_name)}."
            )
        return by_name[name]

    def only(self, *names: str) -> "Report":
        """The report with just these sections."""
        return Report(self.title, tuple(self[name] for name in names))

    def render(self, format: str = "text") -> str:
        """The report as "text", "markdown", "latex" (a whole document) or "json"."""
        if format not in FORMATS:
            raise IntrinsicError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
        return FORMATS[format](self.title, self.sections)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.txt``, ``.md``, ``.tex`` or ``.json`` file."""
        file = Path(path)
        if file.suffix.lower() not in _SUFFIXES:
            raise IntrinsicError(f"The name {file.name} gives no format. End it with {', '.join(_SUFFIXES)}.")
        file.write_text(self.render(_SUFFIXES[file.suffix.lower()]).rstrip() + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")
