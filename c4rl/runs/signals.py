"""Signals that ask a run to end, turned into a request to stop at the next safe moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set the event.

    In a job of submitit's, SIGTERM is part of a requeue and must pass unheeded. Its own warning signal sets
    the event instead, and reaches submitit when the block ends, by when the run is saved.
    """
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return
    requeue, received = _requeue_signals(), set[int]()

    def request_stop(number: int, frame: object) -> None:
        received.add(number)
        stop.set()

    heeded = signal.SIGINT, *(requeue or [signal.SIGTERM])
    previous = {each: signal.signal(each, request_stop) for each in heeded}
    try:
        yield stop
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
        for number in received.intersection(requeue):
            signal.raise_signal(number)


def _requeue_signals() -> list[int]:
    def is_submitits(number: int) -> bool:
        return str(getattr(signal.getsignal(number), "__module__", "")).startswith("submitit.")

    return [each for each in signal.Signals if each.name in ("SIGUSR1", "SIGUSR2") and is_submitits(each)]
