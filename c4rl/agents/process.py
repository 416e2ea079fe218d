"""A child process that is spoken to in lines, and is never waited for past a deadline."""

import os
import queue
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from c4rl.agents.base import Forfeit

_LONGEST_LINE = 1 << 16


class LineProcess:
    def __init__(self, command: Sequence[str]) -> None:
        # No shell. Its own session, so that whatever it starts can be ended with it.
        self._process = process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._lines: queue.Queue[str | None] = queue.Queue(1000)  # a flood waits in the pipe, not in memory
        self._outbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._last_words, ended = [""], threading.Event()
        for work, *arguments in (
            (_write, process.stdin, self._outbox),
            (_read, process.stdout, self._lines, ended),
            (_keep_last_line, process.stderr, self._last_words),
        ):
            threading.Thread(target=work, args=arguments, daemon=True).start()
        self.close = weakref.finalize(self, _end, process, self._outbox, ended)

    def send(self, line: str) -> None:
        self._outbox.put(line)

    def receive(self, deadline: float) -> str:
        """The next line. Past the `time.monotonic` deadline, or at the end of output, it is a forfeit."""
        try:
            if time.monotonic() > deadline:
                raise queue.Empty
            line = self._lines.get(timeout=max(0.0, deadline - time.monotonic()))
        except queue.Empty:
            raise Forfeit("timeout: no answer in time") from None
        if line is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0.5)
            raise Forfeit(f"crash: exit code {self._process.returncode} {self._last_words[0]}".strip())
        return line


def _write(pipe: IO[bytes], outbox: "queue.SimpleQueue[str | None]") -> None:
    with suppress(OSError), pipe:
        while (line := outbox.get()) is not None:
            pipe.write(f"{line}\n".encode())
            pipe.flush()


def _read(pipe: IO[bytes], lines: "queue.Queue[str | None]", ended: threading.Event) -> None:
    with pipe:
        data = b"start"
        while data and not ended.is_set():
            data = pipe.readline(_LONGEST_LINE)
            while not ended.is_set():
                with suppress(queue.Full):
                    lines.put(data.decode(errors="replace").strip() if data else None, timeout=0.1)
                    break


def _keep_last_line(pipe: IO[bytes], last: list[str]) -> None:
    with pipe:
        while data := pipe.readline(_LONGEST_LINE):
            last[0] = data.decode(errors="replace").strip()[:200] or last[0]


def _end(
    process: "subprocess.Popen[bytes]", outbox: "queue.SimpleQueue[str | None]", ended: threading.Event
) -> None:
    outbox.put(None)  # closes its input, which asks it to leave
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.2)
    ended.set()
    with suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
    process.wait()
