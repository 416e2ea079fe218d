"""Python handles no signal during a compiled call, so a long one runs in a thread and polls a flag."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Result = TypeVar("Result")
_POLL_SECONDS = 0.01


class Stop(threading.Event):
    """One search's signal to end. `is_set` is also true once any of `others` is, or `seconds` have passed.

    Setting it leaves the others alone.
    """

    def __init__(self, *others: threading.Event | None, seconds: float | None = None) -> None:
        super().__init__()
        self._others = [other for other in others if other]
        self._deadline = time.monotonic() + (seconds or math.inf)

    def is_set(self) -> bool:
        is_late = time.monotonic() >= self._deadline
        return super().is_set() or is_late or any(other.is_set() for other in self._others)


@contextmanager
def pool_until(stop: threading.Event, threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads whose work heeds `stop`, which is set on leaving: after Ctrl-C, some of it is still running."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def run_stoppably(
    work: Callable[[NDArray[np.bool_]], Result], seconds: float | None, halt: threading.Event | None = None
) -> Result:
    """`work(stop)`, where `stop[0]` turns true after `seconds`, on `halt`, or at Ctrl-C."""
    stop, deadline = np.zeros(1, bool), time.monotonic() + (seconds or math.inf)
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(work, stop)
            while not (future.done() or (halt and halt.is_set()) or time.monotonic() >= deadline):
                wait([future], min(_POLL_SECONDS, deadline - time.monotonic()))
        finally:
            stop[0] = True
    return future.result()
