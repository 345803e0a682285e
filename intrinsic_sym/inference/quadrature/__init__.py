"""Expectations under a density that is known up to a constant, in any number of dimensions."""
