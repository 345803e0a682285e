"""The catalogue as users see it: ``isym.models``."""

import inspect
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from ...algebra.grammar import suggestion
from ...errors import ModelError
from ...model.declaration import Model
from .declaring import declare
from .dimensions import BY_DIMENSION

HEADINGS = {
    "real": "On the real line",
    "positive": "On a half line",
    "bounded": "On an interval or a circle",
    "discrete": "Counts",
    "moving": "With a support that moves",
    "joint": "Several variables",
}


@cache
def sections() -> dict[str, dict[str, dict[str, Any]]]:
    """Each family's entry, by heading and by name."""
    folder = files(__package__) / "families"
    found = {
        title: tomllib.loads((folder / f"{stem}.toml").read_text("utf-8")) for stem, title in HEADINGS.items()
    }
    sized = {name: {"about": (inspect.getdoc(make) or "").rstrip(".")} for name, make in BY_DIMENSION.items()}
    return found | {"At a given dimension k": sized}


def entries() -> dict[str, dict[str, Any]]:
    return {name: entry for section in sections().values() for name, entry in section.items()}


def listing(word: str = "") -> str:
    """The names and descriptions that hold the word, under their headings."""
    blocks, width = [], max(map(len, entries()))
    for title, section in sections().items():
        lines = [f"  {name:{width}}  {entry['about']}" for name, entry in section.items()]
        if matching := [line for line in lines if word.lower() in line.lower()]:
            blocks.append("\n".join([title, *matching]))
    return "\n\n".join(blocks)


@cache  # bounded by the size of the catalogue
def _model(name: str) -> Model:
    entry = entries()[name]
    return declare(entry["density"], entry["support"], entry["params"], entry.get("known"))


class Catalogue:
    """Ready models, by attribute or by name. Print it for the list; iterate over it for the names.

    Each is an ordinary ``Model``, declared on first use from a density and its ranges. ``normal_means``,
    ``multivariate_normal``, ``multinomial`` and ``dirichlet`` take the dimension and return the model.

    >>> models.exponential
    Model(theta*exp(-theta*x), support={x: (0, oo)}, params={theta: (0, oo)})
    >>> list(models["dirichlet"](3).params)
    [alpha_1, alpha_2, alpha_3]
    """

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise ModelError(self._missing(name))
        return BY_DIMENSION.get(name) or _model(name)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(self._missing(name))
        return self[name]

    def _missing(self, name: str) -> str:
        hint = suggestion(str(name).lower(), list(self))
        return f"The catalogue has no {name}.{hint} For the list: print(isym.models), or intrinsic-sym models."

    def __iter__(self) -> Iterator[str]:
        return iter(entries())

    def __len__(self) -> int:
        return len(entries())

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return listing()


models = Catalogue()
