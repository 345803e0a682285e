"""The statistics through which a log density depends on the data."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..algebra.rational import factor
from ..algebra.terms import terms
from ..algebra.trees import symbols_in
from ..model.declaration import Model


class Separation(NamedTuple):
    """``log density = sum(coefficient * statistic) + constant + carrier + rest``."""

    statistics: dict[sp.Expr, sp.Expr]  # function of the data -> its coefficient, which holds a parameter
    rest: sp.Expr  # terms in which data and parameters do not separate
    constant: sp.Expr  # free of the data
    carrier: sp.Expr  # free of the parameters


@lru_cache(maxsize=256)
def separate(model: Model) -> Separation:
    """Split the log density by what each term depends on. ``rest`` is 0 for an exponential family."""
    statistics, rest, constant, carrier = {}, sp.S.Zero, sp.S.Zero, sp.S.Zero
    for part, coefficient in terms(model.log_density, frozenset(model.support), model.full_domain).items():
        if not part:
            constant = coefficient
        elif not symbols_in(part.expr).isdisjoint(model.params):
            rest += coefficient * part.expr
        elif symbols_in(coefficient := factor(coefficient)).isdisjoint(model.params):
            carrier += coefficient * part.expr
        else:
            statistics[part.expr] = coefficient
    return Separation(statistics, rest, constant, carrier)
