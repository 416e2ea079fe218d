"""One judge for every variant, limited by the clock or by a count of nodes."""

import copy
import math
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, Literal, Self

import numpy as np

from c4rl.compiled import Array
from c4rl.errors import Counts
from c4rl.game import Position, Rules
from c4rl.settings.commands import SolverSettings
from c4rl.settings.evaluation import NODES_A_SECOND
from c4rl.solver.prover import DepthProver
from c4rl.solver.scores import UNPROVEN, to_row
from c4rl.solver.solver import Solver
from c4rl.system.stopping import pool_until

Questions = Literal["solve_many", "analyze_many"]
_QUESTION_NODES = {"classic": 20_000, "popout": 100_000, "pop10": 100_000}  # the time outside the solver
_LANES, _LANE_MB, _LANE_BATCH = 4, 64, 64


class Judge:
    """The exact solver for classic rules, and the prover for the others."""

    _stop: threading.Event | None = None

    def __init__(self, rules: Rules, *, weak: bool = False, depth: int | None = None, **options: Any) -> None:
        """`options` are the solver's. The prover takes `seconds` from them, and `depth`."""
        self.rules = rules
        self.engine: Solver | DepthProver
        if rules.variant == "classic":
            self.engine = Solver(rules, weak=weak, **options)
        else:
            self.engine = DepthProver(rules, depth, weak=weak, seconds=options.get("seconds"))

    @staticmethod
    def from_settings(settings: SolverSettings, rules: Rules, weak: bool = False) -> "Judge":
        names = ("book", "threads", "table_mb", "seconds", "depth")
        return Judge(rules, weak=weak, **{name: getattr(settings, name) for name in names})

    def until(self, stop: threading.Event) -> Self:
        """A judge with the same table, whose time is up once `stop` is set. The rest is then unproven."""
        hurried = copy.copy(self)
        hurried._stop = stop
        return hurried

    def clock(self) -> float:
        """Seconds, by which a caller limits its work."""
        return math.inf if self._stop and self._stop.is_set() else time.monotonic()

    def scores(self, positions: Sequence[Position], on_progress: Counts | None = None) -> Array:
        """Every action's score in every position. `on_progress` hears how many are done, of how many."""
        scores = np.empty((len(positions), self.rules.num_actions), np.int16)
        for index, answer in enumerate(self._ask("analyze_many", positions)):
            scores[index] = to_row(answer)
            if on_progress:
                on_progress(index + 1, len(positions))
        return scores

    def classes(self, positions: Sequence[Position]) -> Array:
        """1, 0 or -1 for the side to move in each position, or UNPROVEN."""
        scores = np.array(to_row(list(self._ask("solve_many", positions))), np.int16)
        return np.where(scores == UNPROVEN, UNPROVEN, np.sign(scores))

    def _ask(self, method: Questions, positions: Sequence[Position]) -> Iterator[Any]:
        yield from getattr(self.engine, method)(positions, stop=self._stop)


class RepeatableJudge(Judge):
    """Its limits are counts of nodes, so it leaves the same positions unknown on every machine.

    Its answers depend only on the questions so far. With pops, the prover's depth is the only limit.
    Threads that share a table race for it. So each batch is cut between a fixed number of solvers, the lanes.
    """

    def __init__(self, rules: Rules, nodes: float | None, *, threads: int = 1, weak: bool = False) -> None:
        limit = None if nodes is None else math.ceil(nodes)
        options: dict[str, Any] = {"weak": weak, "table_mb": _LANE_MB, "node_limit": limit}
        super().__init__(rules, **options)
        self._threads, self._questions, self._lanes = threads, 0, []
        if isinstance(self.engine, Solver):
            self._lanes = [self.engine, *(Solver(rules, **options) for _ in range(_LANES - 1))]

    def clock(self) -> float:
        """The work so far, in seconds at the fixed rate."""
        searched = sum(solver.nodes for solver in self._lanes)
        return (searched + self._questions * _QUESTION_NODES[self.rules.variant]) / NODES_A_SECOND

    def _ask(self, method: Questions, positions: Sequence[Position]) -> Iterator[Any]:
        self._questions += len(positions)
        if len(positions) == 1 or not self._lanes:
            yield from super()._ask(method, positions)
            return
        with pool_until(stop := threading.Event(), self._threads) as pool:
            for first in range(0, len(positions), _LANES * _LANE_BATCH):
                batch = positions[first : first + _LANES * _LANE_BATCH]
                size = math.ceil(len(batch) / _LANES)
                parts = [batch[lane * size :][:size] for lane in range(_LANES)]
                work = map(partial(getattr(Solver, method), stop=stop), self._lanes, parts)
                yield from chain.from_iterable(pool.map(list, work))  # each runs as it is listed
