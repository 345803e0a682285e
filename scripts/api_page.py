"""Write docs/api.md from the docstrings: ``python scripts/api_page.py``."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import intrinsic_sym as isym

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
HEADINGS = {
    "Models": ("model", "algebra", "surfaces.catalogue"),
    "Divergences and information": ("information",),
    "Priors": ("priors",),
    "Inference": ("inference",),
    "Checking a paper": ("surfaces.verification", "surfaces.claims"),
    "Reports": ("surfaces.report",),
    "Plots": ("surfaces.plots",),
    "Numbers and code": ("numeric", "surfaces.export"),
    "Errors and time limits": ("errors", "deadline"),
}
OPENING = """# API reference

Generated from the docstrings by `python scripts/api_page.py`. The examples assume
`from intrinsic_sym import *` and `import sympy as sp`. A name marked *result* is a type that a call returns.
"""


def page() -> str:
    public = {name: getattr(isym, name) for name in isym.__all__}
    every = public | {kind.__name__: kind for value in public.values() for kind in _results(value)}
    index, body = ["| Topic | Names |", "|---|---|"], []
    sections: dict[str, list[str]] = {heading: [] for heading in HEADINGS}
    for name in sorted(every, key=lambda name: (name not in public, name)):
        sections[_heading(every[name])].append(name)
    for heading, names in sections.items():
        link = f"[{heading}](#{heading.lower().replace(' ', '-')})"
        index.append(f"| {link} | {', '.join(f'`{name}`' for name in names)} |")
        body += [
            f"## {heading}",
            *(part for name in names for part in _entry(name, every[name], name in public)),
        ]
    return "\n\n".join([OPENING.strip(), "\n".join(index), *body]) + "\n"


def _heading(value: Any) -> str:
    module = "errors" if inspect.isclass(value) and issubclass(value, Exception) else value.__module__
    return next(
        title
        for title, layers in HEADINGS.items()
        if module.removeprefix("intrinsic_sym.").startswith(layers)
    )


def _results(value: Any) -> Iterator[type]:
    """The package's own documented classes that a function returns, and those that their methods return."""
    seen, pending = set(), [value]
    while pending:
        current = pending.pop()
        if inspect.isclass(current):
            pending += [member for _, member in _members(current)]
        elif inspect.isfunction(current):
            kind = inspect.signature(current).return_annotation
            kind = inspect.unwrap(current).__globals__.get(kind) if isinstance(kind, str) else kind
            if inspect.isclass(kind) and kind.__module__.startswith("intrinsic_sym") and kind not in seen:
                seen.add(kind)
                pending.append(kind)
                yield kind


def _members(kind: type) -> list[tuple[str, Any]]:
    """The methods and properties that have a docstring of their own."""
    return [
        (name, member)
        for name, member in vars(kind).items()
        if (name in ("__call__", "__getitem__") or not name.startswith("_"))
        and (inspect.isfunction(member) or isinstance(member, property | cached_property))
        and member.__doc__
    ]


def _entry(name: str, value: Any, public: bool) -> Iterator[str]:
    yield f"### `{name}`" + " (*result*)" * (not public)
    made_by_users = inspect.isclass(value) and name != "Posterior" and not issubclass(value, Exception)
    if public and (inspect.isfunction(value) or made_by_users):
        yield f"`{name}{_signature(value)}`"
    yield _markdown(value)
    if inspect.isclass(value) and (members := _members(value)):
        yield "\n".join(_member(name, member) for name, member in members)


def _member(name: str, member: Any) -> str:
    call = _signature(member, skip=1) if inspect.isfunction(member) else ""
    shown = {"__call__": f"self{call}", "__getitem__": f"self[{call[1:-1]}]"}.get(name, f".{name}{call}")
    return re.sub(r"\n(?=.)", "\n  ", f"- `{shown}`: {_markdown(member)}")


def _signature(value: Any, skip: int = 0) -> str:
    """Without annotations: nearly every argument takes text, a number or an expression."""
    parameters = list(inspect.signature(value).parameters.values())[skip:]
    return str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def _markdown(value: Any) -> str:
    paragraphs = (inspect.getdoc(value) or "").split("\n\n")
    return "\n\n".join(
        f"```python-repl\n{text.replace('<BLANKLINE>', '')}\n```" if text.startswith(">>>") else _prose(text)
        for text in paragraphs
    )


def _prose(text: str) -> str:
    parts = re.split(r"`+([^`]+)`+", text)
    return "".join(
        f"`{part}`" if i % 2 else re.sub(r"[*<$]", r"\\\g<0>", part) for i, part in enumerate(parts)
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
