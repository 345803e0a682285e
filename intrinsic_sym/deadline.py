"""Time limits that hold in any thread and on any platform.

Signals work only in the main thread and not on Windows, and a worker process would cost seconds to
start. So one watchdog thread raises an exception inside whichever thread is late. That cannot stop a
single long operation in C, which is why ``algebra.limits`` bounds the size of numbers.
"""

import _thread
import ctypes
import functools
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from .errors import TimeLimitError

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_SECONDS = 60.0
_TICK = 0.1
_seconds: ContextVar[float] = ContextVar("seconds", default=DEFAULT_SECONDS)


class _Late(BaseException):
    """Not an Exception, so that a library's ``except Exception`` cannot swallow it."""


class _Watchdog:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.due: dict[int, float] = {}
        self.running = False

    def watch(self, thread: int, due: float) -> None:
        with self.lock:
            if due == math.inf:
                self.due.pop(thread, None)
                return
            self.due[thread] = due
            start, self.running = not self.running, True
        if start:
            _thread.start_new_thread(self._patrol, ())  # Thread.start would wait for it to run

    def _patrol(self) -> None:
        while True:
            time.sleep(_TICK)
            with self.lock:
                if not self.due:
                    self.running = False
                    return
                for thread, due in self.due.items():
                    if due < time.monotonic() and not _is_importing(thread):
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(
                            ctypes.c_ulong(thread), ctypes.py_object(_Late)
                        )


def _is_importing(thread: int) -> bool:
    """A library that is interrupted in its first import may stay broken."""
    frame = sys._current_frames().get(thread)
    while frame and frame.f_code is not _within.__code__:
        if "importlib._bootstrap" in frame.f_code.co_filename:
            return True
        frame = frame.f_back
    return False


_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_watchdog.reset)


def _within(seconds: float, job: Callable[[], T], late: Callable[[], T]) -> T:
    thread = threading.get_ident()
    outer = _watchdog.due.get(thread, math.inf)
    due = time.monotonic() + seconds
    if outer <= due:
        return job()
    try:
        try:
            _watchdog.watch(thread, due)
            return job()
        finally:
            _watchdog.watch(thread, outer)
    except _Late:
        _watchdog.watch(thread, outer)
        if outer < time.monotonic():
            raise
    return late()


def seconds_allowed() -> float:
    """The time limit now in force."""
    return _seconds.get()


def attempt(seconds: float, job: Callable[[], T]) -> T | None:
    """The job's result, or None if it takes longer: for optional work that has a fallback."""
    return _within(seconds, job, lambda: None)


def bounded(function: Callable[P, T]) -> Callable[P, T]:
    """Make a public function raise ``TimeLimitError`` instead of running past the time limit."""

    @functools.wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        seconds = _seconds.get()

        def late() -> T:
            raise TimeLimitError(
                f"{function.__qualname__} did not finish in {seconds:g} s. Bind some parameters to "
                "numbers, or allow more time with `with intrinsic_sym.time_limit(seconds):`."
            )

        return _within(seconds, lambda: function(*args, **kwargs), late)

    return limited


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Set how long each call inside the block may run. The default is 60 s; ``math.inf`` lifts it."""
    if not seconds > 0:
        raise ValueError(f"A time limit is a positive number of seconds, not {seconds!r}.")
    token = _seconds.set(seconds)
    try:
        yield
    finally:
        _seconds.reset(token)
