"""The command ``intrinsic-sym``. Help and usage errors come before any heavy import."""

import io
import os
import sys
from collections.abc import Sequence

from ...deadline import time_limit
from ...errors import IntrinsicError, TimeLimitError
from .arguments import read_arguments


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0 for success, 1 if a claim fails and 2 for a mistake."""
    args = read_arguments(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe has no Greek letters
    try:
        from . import commands

        with time_limit(args.time_limit):
            status = getattr(commands, args.command)(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `head`; without this, the flush at exit would fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except TimeLimitError:
        return _fail(f"No answer in {args.time_limit:g} s. Raise --time-limit, or bind names with --set.")
    except OSError as error:
        return _fail(f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error))
    except IntrinsicError as error:
        return _fail(str(error).replace("normalize=True", "--normalize"))
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _fail(f"A fault in this program: {error!r}. Set PYTHONDEVMODE=1 for a traceback to report.")
        return 70
    return status


def _fail(message: str) -> int:
    print(f"intrinsic-sym: error: {message}", file=sys.stderr)
    return 2
