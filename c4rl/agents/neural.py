"""A trained network with tree search. Every command that uses a player uses this one."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from c4rl.agents.base import BuiltInAgent
from c4rl.agents.branches import Branch
from c4rl.agents.questions import Budget, Question, Reply, Thought
from c4rl.game import Position
from c4rl.networks.lines.inference import CompiledLines
from c4rl.networks.outputs import Evaluator, record_of
from c4rl.networks.player import Player
from c4rl.search import DRAW, LOSS, WIN, Searcher
from c4rl.search.searcher import LONGEST_CALL
from c4rl.search.selection import compile_rule
from c4rl.settings.method import MOST_SIMULATIONS, SearchSettings
from c4rl.system.machine import usable_cores
from c4rl.system.stopping import Stop
from c4rl.system.unshared import PerProcess, PerThread, made_safely

_FIXED_BATCH = 16  # every call to a torch network has this size, so that its rounding never varies
_NODES_A_BATCH, _MOST_TREES = 150_000, 512
_SLICE_SECONDS = 0.002  # how often a timed search looks at the clock


class NeuralAgent(BuiltInAgent):
    """At a count budget, its move depends on the position alone. A count of 0 plays the bare policy."""

    has_network = True

    def __init__(
        self,
        player: Player,
        budget: Budget | None = None,
        search: SearchSettings | None = None,
        *,
        name: str = "network",
        threads: int | None = None,
    ) -> None:
        self.player, self.rules, self.name = player, player.rules, name
        self.search = search or player.search
        self.budget = budget or Budget(count=self.search.simulations)
        self.uses_solver = player.solver_taught
        self._threads, self._owns_pool = threads or usable_cores(), True
        self._pools: PerProcess[ThreadPoolExecutor] = PerProcess()
        self._searchers: PerThread[Searcher] = PerThread()
        self._evaluators: dict[bool, PerProcess[Evaluator]] = {timed: PerProcess() for timed in (False, True)}
        self._prepare()
        compile_rule(self.search, record_of(self._evaluator(), player.rules.num_actions))  # or refuse it now

    def _prepare(self) -> None:
        """Build the network now, so that a bad one is refused at once and a timed move is not late."""
        timed = bool(self.budget.seconds)
        if not self._evaluators[timed]:
            self._evaluator()
            if timed:
                self.warm_up()

    def warm_up(self) -> None:
        self.with_budget(replace(self.budget, count=8))._last_thought(Position(self.player.rules))

    def think(self, position: Position) -> Thought:
        def keep(searcher: Searcher) -> None:
            kept.append(replace(_thought(searcher, position), tree=Branch.root(searcher, position)))

        self.check([position])
        kept: list[Thought] = []
        self._reply(Question.about([position]), after_search=keep)
        return kept[0]

    def with_budget(self, budget: Budget) -> Self:
        other = super().with_budget(budget)
        other._owns_pool = False
        other._prepare()
        return other

    def report_entry(self) -> dict[str, Any]:
        cost = {f"trained_{key}": self.player.training.get(key) for key in ("seconds", "iterations")}
        about: dict[str, Any] = {"network": self.player.describe_network(), "search": self.search.algorithm}
        about |= {"solver_taught": True} if self.uses_solver else {}
        return super().report_entry() | about | cost

    def close(self) -> None:
        if self._owns_pool and (pool := self._pools.pop()):
            pool.shutdown(cancel_futures=True)

    def _reply(self, question: Question, after_search: Callable[[Searcher], None] = lambda _: None) -> Reply:
        """The states are shared out among threads. A search that may be cut short has one to itself."""
        states, count, report = question.states, self.budget.count or 0, question.on_progress
        by_clock, abandoned = self.budget.seconds or (count and question.stop), Stop()
        # Compiled searches gain nothing from a batch, so small ones spread the work evenly.
        shares = self._threads * (4 if isinstance(self._evaluator(), CompiledLines) else 1)
        trees = max(1, min(_MOST_TREES, _NODES_A_BATCH // (count + 1)))
        size = 1 if by_clock or report else max(1, min(trees, math.ceil(len(states) / shares)))
        reply = Reply(np.empty(len(states), np.int64), values := np.empty(len(states), np.float32))

        def work(first: int) -> None:
            part = slice(first, first + size)
            if by_clock:
                searcher = self._search_by_clock(question, first, Stop(abandoned, question.stop))
            else:
                searcher = self._searcher(trees, count)
                searcher.search(states[part], count, stop=abandoned)
            results = searcher.results()
            reply.actions[part], values[part] = results.best, results.value
            after_search(searcher)
            if report:
                report(_thought(searcher, question.positions[first]))

        pool = self._pools.get(lambda: ThreadPoolExecutor(self._threads))
        try:
            list(pool.map(work, range(0, len(states), size)))
        finally:  # after Ctrl-C, searches are still running
            abandoned.set()
        return reply

    def _search_by_clock(self, question: Question, index: int, stop: Stop) -> Searcher:
        """Search in slices, until the budget is spent, the position is proven, or the tree is full."""
        began, step, next_report = time.perf_counter(), 1, 0.05
        budget, searcher = self.budget, self._searcher(1, MOST_SIMULATIONS)
        goal = min(budget.count or math.inf, MOST_SIMULATIONS)
        searcher.start(question.states[index : index + 1])
        searcher.simulate(0)  # with the root evaluated there is a move to play, however soon it is stopped
        gumbel, done = self.search.algorithm == "gumbel", 0
        while True:
            if gumbel and not budget.seconds:  # the same slices as in `Searcher.search`, for the same move
                step = int(min(goal - done, LONGEST_CALL))
            searcher.simulate(step, stop)
            done, elapsed = done + step, time.perf_counter() - began
            left = (budget.seconds or math.inf) - elapsed
            is_settled = searcher.results().simulations[0] < done
            if is_settled or done >= goal or left <= 0 or stop.is_set():
                return searcher
            if question.on_progress and elapsed > next_report:
                question.on_progress(_thought(searcher, question.positions[index]))
                next_report = min(2 * elapsed, elapsed + 1)
            # Sequential halving plans one slice at a time, so Gumbel's slices are longer.
            span = min(left / 2, 0.1) if gumbel else min(left, _SLICE_SECONDS)
            step = int(max(1, min(span * done / elapsed, 4 * done, goal - done)))

    def _evaluator(self) -> Evaluator:
        """A timed search cannot be repeated anyway, so its calls are not padded to one size."""
        timed = bool(self.budget.seconds)
        build = partial(self.player.evaluator, fixed_batch=None if timed else _FIXED_BATCH)
        return self._evaluators[timed].get(lambda: made_safely(build))

    def _searcher(self, trees: int, simulations: int) -> Searcher:
        """This thread's searcher, kept while it suits."""

        def make() -> Searcher:
            evaluator = self._evaluator()
            return Searcher(self.player.rules, self.search, evaluator, trees=trees, simulations=simulations)

        return self._searchers.get(make, (trees, simulations, bool(self.budget.seconds)))


def _thought(searcher: Searcher, position: Position) -> Thought:
    results = searcher.results()
    action = int(results.best[0])
    is_known = (results.visits[0] > 0) | np.isin(results.proofs[0], (WIN, DRAW, LOSS))
    values = zip(results.values[0], is_known, strict=True)
    return Thought(
        action=action,
        value=float(results.value[0]),
        prior=results.prior[0].tolist(),
        visits=results.visits[0].tolist(),
        best_line=searcher.best_line(0, action),
        simulations=int(results.simulations[0]),
        values=[float(each) if known else None for each, known in values],
        position=position,
    )
