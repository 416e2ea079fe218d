"""Ctrl-C ends the wait for numba's compiler cleanly."""

import signal
import threading
from typing import Any

from numba.core import event


class SignalGate(event.Listener):  # type: ignore[misc]
    """Holds a signal back until the compiler is between two steps, each of which takes its lock anew.

    Within a step, a `KeyboardInterrupt` may be raised in one of LLVM's callbacks. It is then printed and
    lost, and numba fails later for want of that callback's work.
    """

    def __init__(self) -> None:
        self.depth, self.handlers, self.held = 0, dict[int, Any](), list[int]()

    def on_start(self, happening: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if self.depth == 0:
            found = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
            self.handlers = {each: handler for each, handler in found.items() if callable(handler)}
            for each in self.handlers:
                signal.signal(each, lambda number, _: self.held.append(number))
        else:
            self._deliver()
        self.depth += 1

    def on_end(self, happening: Any) -> None:
        if threading.current_thread() is not threading.main_thread() or self.depth == 0:
            return
        self.depth -= 1
        if self.depth == 0:
            for each, handler in self.handlers.items():
                signal.signal(each, handler)
            self._deliver()

    def _deliver(self) -> None:
        held, self.held = self.held, []
        for number in held:
            self.handlers[number](number, None)
