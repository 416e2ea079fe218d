"""`Searcher`: runs the search on a batch of states, and feeds it from a network."""

import threading
from dataclasses import replace

import numpy as np

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.bitboard import game_of
from c4rl.game.moves import play
from c4rl.game.state import ONGOING, unpack
from c4rl.game.tactics import NO_ACTION, forced_action
from c4rl.networks.lines.inference import NO_LINES, CompiledLines
from c4rl.networks.outputs import Evaluator, output_size, record_of, row_size
from c4rl.search.mcts import plant, simulate
from c4rl.search.results import Results, most_visited, results_at
from c4rl.search.selection import IllegalChoice, compile_rule
from c4rl.search.tree import ANSWERED, NO_NODE, WAITING, Options, new_forest
from c4rl.settings import Rules, SearchSettings

LONGEST_CALL = 50_000  # simulations in one compiled call, which nothing can interrupt
_work, _counting = np.zeros(2, np.int64), threading.Lock()


def work_done() -> Array:
    """The simulations and the network evaluations of every search in this process, so far."""
    with _counting:
        return _work.copy()


class Searcher:
    """Room for `trees` searches of up to `simulations` each. One thread uses it at a time.

    With room for none, it gives what the network alone says.
    """

    def __init__(
        self, rules: Rules, settings: SearchSettings, evaluator: Evaluator, *, trees: int, simulations: int
    ) -> None:
        settings = settings if simulations else replace(settings, tactics=False, proofs=False)
        self.game, self.settings, self.capacity = game_of(rules), settings, simulations
        self.record = record_of(evaluator, rules.num_actions)
        rule = compile_rule(settings, self.record)
        self.forest = new_forest(
            rules, trees=trees, simulations=simulations, cache_bits=settings.cache_bits, outputs=rule.outputs
        )
        self._options, self._count = Options.of(settings, rule.address), 0
        self.use(evaluator)

    def use(self, evaluator: Evaluator) -> None:
        """Change the network, and forget what the old one said."""
        if record_of(evaluator, self.game.actions) != self.record:
            raise ValueError("this searcher was made for a network with other heads")
        self.evaluator, self._options = evaluator, self._options._replace(network=self._options.network + 1)
        every_head = self.forest.outputs.size > 0
        self._lines = (
            evaluator.for_one_thread(every_head) if isinstance(evaluator, CompiledLines) else NO_LINES
        )

    def search(
        self,
        states: Array,
        simulations: int | Array,
        noise: np.random.Generator | None = None,
        stop: threading.Event | None = None,
    ) -> Results:
        """Search unfinished states from scratch. Self-play passes a source of `noise` to explore with.

        `simulations` may be a number for each state. Setting `stop` ends the search early, and its results
        are then of no use.
        """
        self.start(states, noise)
        for done in range(0, np.max(simulations, initial=1), LONGEST_CALL):
            self.simulate(np.clip(simulations - done, 0, LONGEST_CALL), stop)
        return self.results()

    def start(self, states: Array, noise: np.random.Generator | None = None) -> None:
        if len(states) > len(self.forest.trees) or (states["winner"] != ONGOING).any():
            raise ValueError("too many states for this searcher, or a finished game among them")
        self._options, self._count = self._options._replace(self_play=noise is not None), len(states)
        if noise is not None:
            draws = self.forest.trees["noise"][: len(states), : self.game.actions]
            if self._options.gumbel:
                draws[:] = -np.log(noise.standard_exponential(draws.shape).astype(np.float32))
            else:
                draws[:] = noise.standard_gamma(self.settings.noise_alpha, draws.shape)
        plant(self.game, self._options, self.forest, states)

    def simulate(self, more: int | Array, stop: threading.Event | None = None) -> None:
        """Give every tree `more` simulations, as far as it has room and is not proven."""
        trees = self.forest.trees[: self._count]
        trees["goal"] = np.minimum(trees["goal"] + np.minimum(more, self.capacity), self.capacity)
        trees["contenders"] = trees["queue"] = 0  # sequential halving plans anew
        step, before = max(1, LONGEST_CALL // int(np.max(more, initial=1))), _work_of(trees)
        try:
            while not (stop and stop.is_set()):
                for first in range(0, self._count, step):
                    if not (stop and stop.is_set()):
                        last = min(first + step, self._count)
                        simulate(self.game, self._options, self.forest, self._lines, first, last)
                if not self._answer(np.flatnonzero(trees["stage"] == WAITING)):
                    break
        except IllegalChoice:
            raise UserError(
                f"the selection rule {self.settings.algorithm} chose an action that cannot be played; "
                "choose among those for which is_candidate(options, edges[action]) holds"
            ) from None
        with _counting:
            _work[:] += _work_of(trees) - before

    def _answer(self, waiting: Array) -> bool:
        """One call to a network that is not compiled serves a leaf of every tree. False if none waits."""
        if len(waiting) == 0:
            return False
        outputs = np.asarray(self.evaluator(self.forest.leaves.take(waiting)))
        if outputs.shape != (len(waiting), row_size(self.record)):
            raise ValueError(f"the evaluator gave shape {outputs.shape} for {len(waiting)} states")
        trees, size = self.forest.trees, output_size(self.game.actions)
        trees["output"][waiting, :size], trees["stage"][waiting] = outputs[:, :size], ANSWERED
        if self.forest.outputs.size:
            self.forest.outputs[trees["leaf"][waiting]] = outputs
        return True

    def results(self) -> Results:
        return results_at(self._options, self.forest, np.arange(self._count) * (self.capacity + 1))

    def best_line(self, index: int, first: int) -> list[int]:
        """The play that a tree expects after the action `first`, with the forced moves put back."""
        node, action, line = int(self.forest.trees[index]["root"]), first, []
        (state,) = unpack(self.forest.states[node : node + 1])
        while True:
            line.append(action)
            state = play(self.game, state, action)
            while self.settings.tactics and (forced := forced_action(self.game, state)) != NO_ACTION:
                line.append(forced)
                state = play(self.game, state, forced)
            node = int(self.forest.nodes["children"][node, action])
            if node == NO_NODE or self.forest.nodes[node]["visits"] == 0:
                return line
            action = most_visited(self._options, self.forest.nodes[node])


def _work_of(trees: Array) -> Array:
    return np.array([trees["simulations"].sum(), trees["evaluations"].sum()])
