"""Objective Bayesian derivation from a density.

The public names are listed in ``__init__.pyi`` and load on first use, so that the command line's help
does not wait for SymPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
