"""`Searcher`: runs the search on a batch of states, and feeds it from a network."""

import threading

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.game.bitboard import Game, game_of
from c4rl.game.moves import play
from c4rl.game.state import ONGOING, State, load
from c4rl.game.tactics import safe_actions, winning_actions
from c4rl.networks.compiled_lines import CompiledLines, Scratch, Weights, forward
from c4rl.networks.features import Layout
from c4rl.networks.player import Evaluator
from c4rl.search.mcts import finish_leaf, next_leaf, plant
from c4rl.search.results import most_visited, read_results
from c4rl.search.tree import NO_NODE, Forest, Options, Results, new_forest
from c4rl.settings import Rules, SearchSettings

LONGEST_CALL = 50_000  # simulations in one compiled call, which nothing can interrupt


class Searcher:
    """Room for `trees` searches of up to `simulations` each. One thread uses it at a time."""

    def __init__(
        self, rules: Rules, settings: SearchSettings, evaluator: Evaluator, *, trees: int, simulations: int
    ) -> None:
        self.game, self.settings, self.capacity = game_of(rules), settings, simulations
        self.forest = new_forest(
            trees=trees, simulations=simulations, actions=rules.num_actions, cache_bits=settings.cache_bits
        )
        self._options, self._count = Options.of(settings, self_play=False), 0
        self.use(evaluator)

    def use(self, evaluator: Evaluator) -> None:
        """Change the network, and forget what the old one said."""
        self._evaluator = evaluator
        self.forest.cache_keys[:] = 0
        if isinstance(evaluator, CompiledLines):
            self._scratch = evaluator.new_scratch()

    def search(
        self,
        states: Array,
        simulations: int,
        noise: np.random.Generator | None = None,
        stop: threading.Event | None = None,
    ) -> Results:
        """Search unfinished states from scratch. Self-play passes a source of `noise` to explore with.

        Setting `stop` ends the search early, and its results are then of no use.
        """
        self.start(states, noise)
        for done in range(0, max(simulations, 1), LONGEST_CALL):
            self.simulate(min(simulations - done, LONGEST_CALL), stop)
        return self.results()

    def start(self, states: Array, noise: np.random.Generator | None = None) -> None:
        if len(states) > len(self.forest.trees) or (states["winner"] != ONGOING).any():
            raise ValueError("too many states for this searcher, or a finished game among them")
        self._options, self._count = Options.of(self.settings, self_play=noise is not None), len(states)
        shape = (len(states), self.game.actions)
        if noise is not None and self._options.gumbel:
            self.forest.noise[: len(states)] = noise.gumbel(size=shape)
        elif noise is not None:
            self.forest.noise[: len(states)] = noise.standard_gamma(self.settings.noise_alpha, shape)
        plant(self.game, self._options, self.forest, states)

    def simulate(self, more: int, stop: threading.Event | None = None) -> None:
        """Give every tree `more` simulations, as far as it has room and is not proven."""
        trees, network = self.forest.trees[: self._count], self._evaluator
        trees["goal"] = np.minimum(trees["goal"] + min(more, self.capacity), self.capacity)
        trees["contenders"] = trees["queue"] = 0  # sequential halving plans anew
        context = (self.game, self._options, self.forest)
        if isinstance(network, CompiledLines):
            step = max(1, LONGEST_CALL // max(more, 1))
            for first in range(0, self._count, step):
                if not (stop and stop.is_set()):
                    last = min(first + step, self._count)
                    _search_compiled(*context, first, last, network.layout, network.weights, self._scratch)
            return
        waiting, outputs = np.arange(self._count), np.empty((0, 0), np.float32)
        while not (stop and stop.is_set()) and (count := _exchange_leaves(*context, waiting, outputs)):
            waiting = waiting[:count]
            outputs = np.ascontiguousarray(network(self.forest.leaves[waiting]), np.float32)
            if outputs.shape != (count, self.game.actions + 1):
                raise ValueError(f"the evaluator gave shape {outputs.shape} for {count} states")

    def results(self) -> Results:
        row, table = (self._count,), (self._count, self.game.actions)
        results = Results(
            best=np.empty(row, np.int64),
            value=np.empty(row, np.float32),
            prior=np.empty(table, np.float32),
            visits=np.empty(table, np.int32),
            values=np.empty(table, np.float32),
            improved=np.empty(table, np.float32),
            proofs=np.empty(table, np.int8),
            simulations=np.empty(row, np.int32),
            evaluations=np.empty(row, np.int32),
        )
        read_results(self._options, self.forest, results)
        return results

    def best_line(self, index: int, first: int) -> list[int]:
        """The play that a tree expects after the action `first`, with the forced moves put back."""
        node, action, line = int(self.forest.trees[index]["root"]), first, []
        state = State(*self.forest.states[node].tolist())
        while True:
            line.append(action)
            state = play(self.game, state, action)
            while self.settings.tactics and state.winner == ONGOING:
                wins = winning_actions(self.game, state)
                forced = wins & -wins or safe_actions(self.game, state)
                if forced.bit_count() != 1:
                    break
                line.append(forced.bit_length() - 1)
                state = play(self.game, state, line[-1])
            node = int(self.forest.edges[node, action]["child"])
            if node == NO_NODE or self.forest.nodes[node]["visits"] == 0:
                return line
            action = most_visited(self.forest.edges[node])


@kernel
def _exchange_leaves(game: Game, options: Options, forest: Forest, waiting: Array, outputs: Array) -> int:
    """Hand the waiting trees their outputs, and move those that need another to the front of `waiting`."""
    count = 0
    for i in range(len(waiting)):
        if len(outputs):
            finish_leaf(game, options, forest, waiting[i], outputs[i])
        if next_leaf(game, options, forest, waiting[i]):
            waiting[count] = waiting[i]
            count += 1
    return count


@kernel
def _search_compiled(
    game: Game,
    options: Options,
    forest: Forest,
    first: int,
    last: int,
    layout: Layout,
    weights: Weights,
    scratch: Scratch,
) -> None:
    """The compiled network gains nothing from a batch, so each tree runs while it is in the CPU's cache."""
    for index in range(first, last):
        while next_leaf(game, options, forest, index):
            forward(game, layout, weights, scratch, load(forest.leaves[index]))
            finish_leaf(game, options, forest, index, scratch.output)
