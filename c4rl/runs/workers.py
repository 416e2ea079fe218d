"""How one process shares its cores between self-play and learning."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import torch

from c4rl.alphazero.selfplay import Harvest
from c4rl.runs.world import World
from c4rl.system.allocator import reuse_freed_memory
from c4rl.system.machine import usable_cores


class Stopped(Exception):
    """Some process was told to stop, so the work in hand is incomplete."""


class Workers:
    """Threads that advance some jobs in turns, a step at a time, so that all end at about the same moment."""

    def __init__(self, threads: int | None, world: World) -> None:
        self.threads = threads or max(1, usable_cores() // world.neighbours)
        card = world.device if world.device.type == "cuda" else -1  # a new thread is on GPU 0; -1 sets none
        self._pool = ThreadPoolExecutor(self.threads, initializer=lambda: torch.cuda.set_device(card))
        self._waiting: deque[tuple[int, Iterator[Harvest]]] = deque()
        self._results: dict[int, Harvest] = {}
        self._busy: list[Future[None]] = []
        torch.set_num_threads(min(torch.get_num_threads(), self.threads))  # torch counts the host's cores
        reuse_freed_memory()

    def begin(self, jobs: Sequence[Iterator[Harvest]]) -> None:
        """A third of the cores stay with the caller, for torch, until it calls `finish`."""
        reserved = max(1, self.threads // 3) if jobs else self.threads
        torch.set_num_threads(reserved)
        self._waiting, self._results = deque(enumerate(jobs)), {}
        self._busy = [self._pool.submit(self._work) for _ in range(self.threads - reserved)]

    def finish(self) -> list[Harvest]:
        """What each job gave last."""
        self._busy += [self._pool.submit(self._work) for _ in range(self.threads - len(self._busy))]
        for future in self._busy:
            future.result()
        return [self._results[number] for number in sorted(self._results)]

    def close(self) -> None:
        self._waiting = deque(maxlen=0)  # which takes no job back
        self._pool.shutdown(cancel_futures=True)

    def _work(self) -> None:
        while True:
            try:
                number, job = self._waiting.popleft()
            except IndexError:
                return
            for result in islice(job, 1):
                self._results[number] = result
                self._waiting.append((number, job))
