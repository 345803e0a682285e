"""Rational algebra on SymPy expressions and matrices. Functions and roots count as generators."""

from functools import lru_cache

import sympy as sp

from .field import Field, expand
from .fractions import eliminate
from .trees import NOT_FINITE, holds

__all__ = ["cancel", "determinant", "expand", "factor", "inverse", "is_finite"]


def is_finite(expr: sp.Expr) -> bool:
    """Whether no infinity or nan is an operand; the limits of an integral are not operands."""
    if not holds(expr, *NOT_FINITE):
        return True
    if isinstance(expr, sp.Integral | sp.Sum):
        return is_finite(expr.function)
    return bool(expr.args) and all(map(is_finite, expr.args))


@lru_cache(maxsize=8192)
def factor(expr: sp.Expr) -> sp.Expr:
    """A product of irreducible factors."""
    if expr.is_Atom:
        return expr
    field = Field([expr])
    return field.expression(field.fraction(expr))


def cancel(expr: sp.Expr) -> sp.Expr:
    """One polynomial over another, in lowest terms."""
    field = Field([expr])
    value = field.fraction(expr)
    return field.polynomial(value.num) / field.polynomial(value.den)


def determinant(matrix: sp.MatrixBase) -> sp.Expr:
    """The determinant, factored."""
    if matrix.rows == 0:
        return sp.S.One
    field = Field(matrix)
    pivots, product = eliminate([list(map(field.fraction, row)) for row in matrix.tolist()], matrix.rows)
    if len(pivots) < matrix.rows:
        return sp.S.Zero
    return field.expression(field.reduced(field.constant(1) * product))


def inverse(matrix: sp.MatrixBase) -> sp.Matrix:
    """The inverse, with each entry factored. Raises ``ZeroDivisionError`` for a singular matrix."""
    size, field = matrix.rows, Field(matrix)
    rows = [
        [*map(field.fraction, row), *(field.constant(int(i == j)) for j in range(size))]
        for i, row in enumerate(matrix.tolist())
    ]
    if len(eliminate(rows, size)[0]) < size:
        raise ZeroDivisionError("the matrix is singular")
    return sp.Matrix([[field.expression(field.reduced(entry)) for entry in row[size:]] for row in rows])
