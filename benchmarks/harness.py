"""What a benchmark is, and how one is measured.

Each call runs in a fork of a warmed-up process, so it pays for no imports and gains from no earlier
call's caches.
"""

import multiprocessing
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

Call = Callable[[], object]
Setup = Callable[[], Call]

REPEATS = 3
LIMIT_SECONDS = 60


@dataclass(frozen=True)
class Case:
    """One public function on one input.

    ``ours`` and ``peer`` do any untimed preparation, and return the call to time.
    """

    function: str
    input: str
    ours: Setup
    peer: Setup | None = None
    peer_name: str = ""


def seconds(setup: Setup) -> float | None:
    """The median wall time of the call, or None if it passes the limit."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < 5:
        if (taken := _forked(_clock, setup)) is None:
            return None
        times.append(taken)
    return statistics.median(times)


def peak_bytes(setup: Setup) -> float | None:
    """The most memory that the call holds at once, as Python and NumPy allocate it."""
    return _forked(_trace, setup)


def _clock(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _trace(call: Call) -> float:
    tracemalloc.start()
    call()
    return tracemalloc.get_traced_memory()[1]


def _forked(measure: Callable[[Call], float], setup: Setup) -> float | None:
    def work(pipe: Connection) -> None:
        pipe.send(measure(setup()))

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=work, args=(theirs,))
    child.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(LIMIT_SECONDS) else None
    finally:
        child.kill()
        child.join()
