"""Expectations, divergences and Fisher information."""

# The verbs are used together, so the first to be called should not wait for the others' imports.
from . import discrepancy, divergence, fisher, moments

__all__ = ["discrepancy", "divergence", "fisher", "moments"]
