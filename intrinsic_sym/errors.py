"""The exceptions that the package raises. Each message names the cause and the next move."""

import difflib


class IntrinsicError(Exception):
    """Base of every error that this package raises."""


class ModelError(IntrinsicError):
    """A declaration, or an expression given with it, cannot be used."""


class DataError(IntrinsicError):
    """The data cannot have come from the model, or do not determine its likelihood."""


class NonRegularModelError(IntrinsicError):
    """A rule for regular models was asked of a model that is not regular."""


class ImproperPosteriorError(IntrinsicError):
    """The posterior has infinite mass."""


class InfiniteLossError(IntrinsicError):
    """The expected intrinsic discrepancy is infinite for every action."""


class TimeLimitError(IntrinsicError):
    """A call ran past its time limit."""


def suggestion(name: str, known: list[str]) -> str:
    """A sentence to append to a message, if one of the known names is close to a mistyped one."""
    close = difflib.get_close_matches(name, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


class AccuracyError(IntrinsicError):
    """A number could not be computed to the promised accuracy."""
