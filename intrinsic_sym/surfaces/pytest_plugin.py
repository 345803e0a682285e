"""Lets pytest run a claims file, with one test per claim.

pytest loads this module in every project of the environment, so it imports nothing heavy.
"""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .claims import Claim

_DECLARES_PAPER = re.compile(rb"^\w+ = (\w+\.)?Paper\(", re.MULTILINE)


class ClaimTest(pytest.Item):
    def __init__(self, *, claim: "Claim", **options: Any) -> None:
        super().__init__(**options)
        self.claim = claim

    def runtest(self) -> None:
        outcome = self.claim.check()
        if not outcome.passed:
            pytest.fail(outcome.detail, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.name} ({self.claim.place})"


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    """Find the claims files of a folder, whatever they are called."""
    if file_path.suffix != ".py" or _collected_anyway(file_path, parent):
        return None
    source = file_path.read_bytes()
    if b"intrinsic_sym" in source and _DECLARES_PAPER.search(source):
        return pytest.Module.from_parent(parent, path=file_path)
    return None


def _collected_anyway(path: Path, parent: pytest.Collector) -> bool:
    return parent.session.isinitpath(path) or any(map(path.match, parent.config.getini("python_files")))


def pytest_pycollect_makeitem(collector: pytest.Collector, obj: object) -> list[ClaimTest] | None:
    claims = sys.modules.get(f"{__package__}.claims")  # not loaded: then obj cannot hold a claim
    found = claims.claims_in(obj) if claims else []
    return [ClaimTest.from_parent(collector, name=claim.name, claim=claim) for claim in found] or None
