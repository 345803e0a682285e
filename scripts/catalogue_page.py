"""Derive every ready model afresh, and write docs/catalogue.md: ``python scripts/catalogue_page.py``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import sympy as sp

import intrinsic_sym as isym
from intrinsic_sym.surfaces.catalogue.listing import sections
from intrinsic_sym.surfaces.report.breaking import Typesetter

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"
DIMENSION = 2
MAX_CHARACTERS = 2500  # of LaTeX, beyond which a formula is no use to a reader
QUANTITIES = {
    "KL divergence": lambda model: isym.kl_divergence(model, model.renamed("_0")),
    "Fisher matrix": isym.fisher_information,
    "Jeffreys prior": isym.jeffreys_prior,
}
OPENING = """# The catalogue

`isym.models` holds {count} ready models. It stores densities and ranges only:
`python scripts/catalogue_page.py` derived all the rest of this page from them.

```pycon
>>> import intrinsic_sym as isym
>>> dict(isym.models.weibull.params)
{{k: (0, oo), theta: (0, oo)}}
>>> isym.jeffreys_prior(isym.models["gamma"](beta=1))
sqrt(polygamma(1, alpha))
>>> list(isym.models.dirichlet(3).support)
[x_1, x_2]
```

- The KL divergence averages under the model as declared. The other model's parameters have the subscript 0.
- The Fisher matrix is for one observation, with the parameters as listed. Priors are up to a constant.
- *Closed* means a formula with no integral or sum left. An *integral* is exact too: `lambdify` gives
  its value. *None* means that the quantity does not exist for the model as declared, and its entry says why.
- Families that take a dimension are shown at k = {dimension}.
- Logarithms are natural. The γ with a subscript E is Euler's constant, and ψ is the digamma function.

| | Closed | Integral | None | Not found |
|---|---|---|---|---|
{totals}
"""
KINDS = ("closed", "integral", "none", "not found")


class Result(NamedTuple):
    kind: str
    markdown: str


def result(title: str, model: isym.Model) -> Result:
    try:
        value = QUANTITIES[title](model)
    except isym.IntrinsicError as error:
        kind = "none" if isinstance(error, isym.NonRegularModelError) else "not found"
        return Result(kind, f"`{str(error).split('. ')[0]}`")  # the same for the matrix and the prior
    value = value[0] if isinstance(value, sp.MatrixBase) and len(value) == 1 else value
    kind, formula = "integral" if value.has(sp.Integral, sp.Sum) else "closed", _display(value)
    if len(formula) > MAX_CHARACTERS:
        return Result(
            kind, f"{title}: {'a closed form' if kind == 'closed' else 'an integral'}, too long to print."
        )
    return Result(kind, f"{title}:\n\n{formula}")


def _display(value: Any) -> str:
    value = sp.ImmutableMatrix(value) if isinstance(value, sp.MatrixBase) else value
    return "\n\n".join(f"$$\n{row}\n$$" for row in Typesetter([value]).display(None, value, ""))


def _entry(name: str, about: str, model: isym.Model, results: dict[str, Result]) -> Iterator[str]:
    ranges = {"Data": model.support, "Parameters": model.params, "Known": model.known}
    yield f"### {name}"
    yield f"In short: {about}. " + " ".join(
        f"{title}: {', '.join(f'`{symbol} in {span}`' for symbol, span in group.items())}."
        for title, group in ranges.items()
        if group
    )
    yield f"Density:\n\n{_display(model.density)}"
    yield from dict.fromkeys(found.markdown for found in results.values())


def page(families: dict[str, dict[str, dict[str, Any]]]) -> str:
    table, body = [f"| Family | {' | '.join(QUANTITIES)} |", "|---|---|---|---|"], []
    kinds: dict[str, list[str]] = {title: [] for title in QUANTITIES}
    for heading, section in families.items():
        table.append(f"| **{heading}** | | | |")
        body.append(f"## {heading}")
        for name, entry in section.items():
            model = isym.models[name] if "density" in entry else isym.models[name](DIMENSION)
            results = {title: result(title, model) for title in QUANTITIES}
            for title, found in results.items():
                kinds[title].append(found.kind)
            table.append(f"| [{name}](#{name}) | {' | '.join(found.kind for found in results.values())} |")
            body += _entry(name, entry["about"], model, results)
    totals = (
        f"| {title} | {' | '.join(str(kinds[title].count(kind)) for kind in KINDS)} |" for title in kinds
    )
    opening = OPENING.format(count=len(isym.models), dimension=DIMENSION, totals="\n".join(totals))
    return "\n\n".join([opening.strip(), "## All families", "\n".join(table), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(sections()), encoding="utf-8")
