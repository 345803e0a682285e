"""The catalogue as users see it: ``isym.models``."""

import inspect
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from ...errors import ModelError, suggestion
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


def entries(word: str = "") -> dict[str, dict[str, Any]]:
    """The entries whose name or description holds the word."""
    every = (pair for section in sections().values() for pair in section.items())
    return {name: entry for name, entry in every if word.lower() in f"{name} {entry['about']}".lower()}


def listing(word: str = "") -> str:
    """The same as text, under their headings."""
    blocks, found = [], entries(word)
    width = max(map(len, found))
    for title, section in sections().items():
        if lines := [f"  {name:{width}}  {found[name]['about']}" for name in section if name in found]:
            blocks.append("\n".join([title, *lines]))
    return "\n\n".join(blocks)


def missing(name: str) -> str:
    hint = suggestion(str(name).lower(), list(entries()))
    return f"The catalogue has no {name}.{hint} To list it: print(isym.models), or intrinsic-sym models."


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
            raise ModelError(missing(name))
        return BY_DIMENSION.get(name) or _model(name)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(missing(name))
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(entries())

    def __len__(self) -> int:
        return len(entries())

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return listing()


models = Catalogue()
