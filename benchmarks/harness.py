"""What a benchmark is, and how one is measured.

Each call runs in a fork of a warmed-up process, so it pays for no imports and gains from no earlier
call's caches.
"""

import multiprocessing
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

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


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(setup: Setup) -> Cost | None:
    """The run of median wall time, or None if one passes the limit."""
    runs: list[Cost] = []
    while len(runs) < REPEATS and sum(run.seconds for run in runs) < 2:
        if (cost := _forked(setup)) is None:
            return None
        runs.append(cost)
    return sorted(runs)[len(runs) // 2]


def _peak() -> float:
    """The most memory resident so far, in this process and in the largest that it started."""
    return (
        sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        / 1e3
    )


def _work(setup: Setup, pipe: Connection) -> None:
    call = setup()
    held, start = _peak(), time.perf_counter()
    call()
    pipe.send(Cost(time.perf_counter() - start, _peak() - held))


def _forked(setup: Setup) -> Cost | None:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=_work, args=(setup, theirs))
    child.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(LIMIT_SECONDS) else None
    finally:
        child.kill()
        child.join()
