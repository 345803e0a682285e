"""The pages that scripts write match the code."""

import inspect
import re
import runpy
from pathlib import Path

import intrinsic_sym as isym

ROOT = Path(__file__).parents[1]


def script(name):
    return runpy.run_path(str(ROOT / "scripts" / f"{name}.py"))


def test_the_api_reference_is_current():
    api = script("api_page")
    current = api["page"]() == api["PAGE"].read_text("utf-8")
    assert current, "Run python scripts/api_page.py"


def test_every_public_name_is_documented():
    assert [name for name in isym.__all__ if not inspect.getdoc(getattr(isym, name))] == []


def test_the_catalogue_page_has_every_family():
    page = script("catalogue_page")["PAGE"].read_text("utf-8")
    assert re.findall(r"^### (.*)", page, re.MULTILINE) == list(isym.models), (
        "Run python scripts/catalogue_page.py"
    )


def test_the_catalogue_page_tells_closed_forms_from_the_rest():
    catalogue = script("catalogue_page")
    entries = {name: entry for section in catalogue["sections"]().values() for name, entry in section.items()}
    page = catalogue["page"](
        {"Some": {name: entries[name] for name in ("poisson", "uniform", "skew_normal")}}
    )
    assert "| [uniform](#uniform) | closed | none | none |" in page
    assert "| Jeffreys prior | 1 | 1 | 1 | 0 |" in page
    assert r"\frac{1}{\sqrt{\mu}}" in page
