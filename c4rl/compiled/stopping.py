"""Python handles no signal during a compiled call, so a long one runs in a thread and polls a flag."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from c4rl.compiled.declare import Array

Result = TypeVar("Result")
_POLL_SECONDS = 0.01


def run_stoppably(
    work: Callable[[Array], Result], seconds: float | None, halt: threading.Event | None = None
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
