"""`Solver`: exact scores by a series of null-window searches, with threads and a time limit."""

import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from threading import Event, Lock, Thread
from typing import Any, Final, TypeAlias, TypeVar

import numpy as np

from c4rl.errors import UserError, brief
from c4rl.game import Position, Rules
from c4rl.game.bitboard import as_word, word_dtype
from c4rl.settings.rules import check_rules
from c4rl.solver.alphabeta import BUSY_SLOTS, STOPPED, new_worker, search
from c4rl.solver.book import NO_BOOK, load_book
from c4rl.solver.table import new_table
from c4rl.system.machine import total_memory
from c4rl.system.stopping import Stop, pool_until

_QUICK_NODES = 100_000  # about 10 ms: a search this short is not worth a thread
_GLANCE_NODES = 1000  # for each search that is begun past the limit
_ENDLESS = 2**62
_POLL_SECONDS = 0.01


class Unknown(Enum):
    """The answer when time runs out. It is no number, so it cannot be mistaken for a score."""

    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return "unknown"

    __str__ = __repr__


UNKNOWN: Final = Unknown.UNKNOWN
Score: TypeAlias = int | Unknown
Answer = TypeVar("Answer")


@dataclass
class _Task:
    """The terms of one question."""

    threads: int
    stop: Stop  # at the time limit, or when the answer is no longer wanted
    nodes: int  # left to spend


class Solver:
    """Exact alpha-beta for classic rules on any board.

    Several threads may use one solver. A copy has the same settings, and starts with an empty table.

    book: use the opening book, if the board is 7x6 with connect 4.
    threads: they share one table, and divide a single position or a batch between them.
    table_mb: the transposition table's size, rounded down to a power of two.
    weak: answer only 1, 0 or -1 for a win, draw or loss, which is faster.
    seconds: the time limit for each position, after which the answer is `UNKNOWN`.
    node_limit: the same as a count of nodes, which on one thread gives the same answers on any machine.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        book: bool = True,
        threads: int = 1,
        *,
        table_mb: int = 128,
        weak: bool = False,
        seconds: float | None = None,
        node_limit: int | None = None,
    ) -> None:
        check_rules(rules)
        self.rules = rules or Rules()
        if (variant := self.rules.variant) != "classic":
            raise UserError(f"the exact solver is for classic rules; {variant} has only the prover")
        if not isinstance(threads, int) or not 1 <= threads <= 1024:
            raise UserError(f"threads must be a whole number from 1 to 1024, not {brief(threads)}")
        if not isinstance(table_mb, int) or not 1 <= table_mb <= total_memory() >> 20:
            raise UserError(f"table_mb must be from 1 to {total_memory() >> 20} here, not {brief(table_mb)}")
        for name, limit in {"seconds": seconds, "node_limit": node_limit}.items():
            if limit is not None and not limit > 0:
                raise UserError(f"{name} must be more than 0, not {limit}")
        self.threads, self.weak, self.seconds, self.node_limit = threads, weak, seconds, node_limit
        self.nodes = 0  # searched so far
        self._table_mb, self._book = table_mb, load_book() if book and self.rules == Rules() else NO_BOOK
        self._table, self._busy = new_table(table_mb, word_dtype(self.rules)), np.zeros(BUSY_SLOTS, np.int64)
        self._worker, self._counting = new_worker(self.rules), Lock()
        # Compile now, so that it is not charged to a time limit. With no nodes to spend, this stops at once.
        start = Position(self.rules)
        search(self._worker.copy()[0], self._table, self._busy, self._book, *start.discs, 0)
        start.winning_actions()

    def __reduce__(self) -> tuple[Any, ...]:
        limits: Any = {"table_mb": self._table_mb, "seconds": self.seconds, "node_limit": self.node_limit}
        return partial(type(self), weak=self.weak, **limits), (self.rules, len(self._book) > 0, self.threads)

    def solve(self, position: Position) -> Score:
        """The score for the side to move."""
        return next(self.solve_many([position]))

    def analyze(self, position: Position) -> list[Score | None]:
        """The mover's score after each action, or None where it is illegal."""
        return next(self.analyze_many([position]))

    def solve_many(self, positions: Iterable[Position], *, stop: Event | None = None) -> Iterator[Score]:
        """`solve` for each position in order, with a position for each thread.

        Once `stop` is set, whatever is not found at a glance is `UNKNOWN`.
        """
        return self._map(self._solve, list(positions), stop)

    def analyze_many(
        self, positions: Iterable[Position], *, stop: Event | None = None
    ) -> Iterator[list[Score | None]]:
        return self._map(self._analyze, list(positions), stop)

    def _map(
        self, answer: Callable[[Position, _Task], Answer], positions: list[Position], stop: Event | None
    ) -> Iterator[Answer]:
        cancelled, each = Event(), max(1, self.threads // max(1, len(positions)))

        def work(position: Position) -> Answer:
            if not isinstance(position, Position):
                raise UserError(f"expected a Position, not {brief(position)}; see Position.from_moves")
            if position.rules != self.rules:
                raise UserError(f"this solver is for {self.rules}, and the position is {position.rules}")
            nodes = int(min(self.node_limit or _ENDLESS, _ENDLESS))
            return answer(position, _Task(each, Stop(cancelled, stop, seconds=self.seconds), nodes))

        if self.threads == 1 or len(positions) <= 1:
            yield from map(work, positions)
        else:
            with pool_until(cancelled, self.threads) as pool:
                yield from pool.map(work, positions)

    def _analyze(self, position: Position, task: _Task) -> list[Score | None]:
        scores: list[Score | None] = [None] * self.rules.width
        for action in sorted(position.legal_actions(), key=self.rules.off_centre):
            reply = self._solve(position.play(action), task)
            scores[action] = UNKNOWN if reply is UNKNOWN else -reply
        return scores

    def _solve(self, position: Position, task: _Task) -> Score:
        left = self.rules.cells - position.ply
        if position.is_over:
            low = high = 0 if position.winner is None else -((left + 2) // 2)
        elif position.winning_actions():
            low = high = (left + 1) // 2
        else:
            low, high = -(left // 2), (left - 1) // 2
        while True:
            if self.weak:
                low, high = max(-1, min(1, low)), max(-1, min(1, high))
            if low >= high:
                return low
            beta = (low + high) // 2 + 1
            bound = self._probe(position, beta, task)
            if bound is UNKNOWN:
                return UNKNOWN
            low, high = (bound, high) if bound >= beta else (low, bound)

    def _probe(self, position: Position, beta: int, task: _Task) -> Score:
        """One null-window search. A long one runs in other threads, so that this one can be interrupted."""
        mine, occupied = position.state.mine, as_word(self.rules, sum(position.discs))
        workers = np.repeat(self._worker, task.threads)
        answers: queue.SimpleQueue[int] = queue.SimpleQueue()

        def run(index: int) -> None:
            answers.put(search(workers[index], self._table, self._busy, self._book, mine, occupied, beta))

        threads: list[Thread] = []
        try:
            allowed = 0 if task.stop.is_set() else min(_QUICK_NODES, task.nodes)
            workers["node_limit"] = max(_GLANCE_NODES, allowed)
            run(0)
            if abs(bound := answers.get()) != STOPPED:
                return bound
            workers["node_limit"], workers["shared"] = task.nodes // task.threads, task.threads > 1
            while task.nodes > _QUICK_NODES and not task.stop.is_set():
                while len(threads) < task.threads:
                    thread = Thread(target=run, args=(len(threads),))
                    thread.start()
                    threads.append(thread)
                with suppress(queue.Empty):
                    bound = answers.get(timeout=_POLL_SECONDS)
                    return UNKNOWN if abs(bound) == STOPPED else bound
            return UNKNOWN
        finally:
            workers["node_limit"] = 0
            for thread in threads:
                thread.join()
            task.nodes -= int(workers["nodes"].sum())
            with self._counting:
                self.nodes += int(workers["nodes"].sum())
