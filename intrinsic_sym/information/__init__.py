"""Expectations, divergences and Fisher information."""
