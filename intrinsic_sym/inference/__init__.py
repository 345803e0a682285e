"""Posteriors, intrinsic estimates, regions and tests."""
