"""Deciding whether a printed formula equals a derived one: exact proof, numerical search, diagnosis."""
