"""`rollout`: plain UCT with random playouts, the search that AlphaZero replaced."""

import math

import numpy as np

from c4rl.agents.baselines.base import Baseline
from c4rl.agents.questions import Budget, Question, Thought
from c4rl.compiled import Array, inline, kernel
from c4rl.compiled.bits import random_member, wide
from c4rl.game import Position
from c4rl.game.bitboard import KernelRules, game_of
from c4rl.game.moves import legal_actions, play
from c4rl.game.state import ONGOING, State, outcome
from c4rl.settings.method import MOST_SIMULATIONS
from c4rl.system.stopping import Stop

_EXPLORATION = 2.0  # UCB1's constant, for results from -1 to 1
_NONE = 0  # node 0 is the root, which is nobody's child or sibling
# A node's `total` sums the results for the `chooser`, who made the `action` that leads to it.
_FIELDS = ("parent", "child", "sibling", "action", "chooser", "visits", "total")
_NODE = np.dtype([*((name, "i4") for name in _FIELDS), ("untried", "i8")])


class RolloutAgent(Baseline):
    name = "rollout"
    budget = Budget(count=600)
    think = Baseline._last_thought

    def move(self, position: Position, seed: int, question: Question) -> int:
        game, goal = game_of(position.rules), self.budget.count or MOST_SIMULATIONS
        nodes, rng, size, done = np.zeros(goal + 1, _NODE), np.array([seed]), 1, 0
        nodes[0]["untried"] = legal_actions(game, position.state)
        _simulate(game, position.state, nodes, size, 0, rng)  # compile before the clock starts
        stop = Stop(question.stop, seconds=self.budget.seconds)
        while done < goal and (done == 0 or not stop.is_set()):
            count = min(100 if self.budget.seconds else 5000, goal - done)
            size, done = _simulate(game, position.state, nodes, size, count, rng), done + count
        children = nodes[1:size][nodes["parent"][1:size] == 0]
        best = children[np.lexsort((children["total"], children["visits"]))[-1]]
        visits, legal = np.zeros(game.actions, int), position.legal_actions()
        visits[children["action"]] = children["visits"]
        prior = [(action in legal) / len(legal) for action in range(game.actions)]
        action, value = int(best["action"]), float(best["total"] / best["visits"])
        if question.on_progress:
            means = {int(child["action"]): float(child["total"] / child["visits"]) for child in children}
            values = [*map(means.get, range(game.actions))]
            thought = Thought(action, value, prior, visits.tolist(), [action], done, values, position)
            question.on_progress(thought)
        return action


@inline
def _ucb_child(nodes: Array, parent: int) -> int:
    best, best_score, child = _NONE, -math.inf, wide(nodes[parent].child)
    log_visits = math.log(nodes[parent].visits)
    while child != _NONE:
        node = nodes[child]
        score = node.total / node.visits + _EXPLORATION * math.sqrt(log_visits / node.visits)
        if score > best_score:
            best, best_score = child, score
        child = node.sibling
    return best


@kernel
def _simulate(game: KernelRules, root: State, nodes: Array, size: int, count: int, rng: Array) -> int:
    """Run `count` simulations on a tree of `size` nodes, and return its new size."""
    for _ in range(count):
        state, number = root, 0
        while nodes[number].untried == 0 and state.winner == ONGOING:  # select
            number = _ucb_child(nodes, number)
            state = play(game, state, wide(nodes[number].action))
        if state.winner == ONGOING:  # expand
            parent, node = nodes[number], nodes[size]
            action = random_member(rng, wide(parent.untried))
            parent.untried ^= 1 << action
            node.parent, node.sibling, node.action, node.chooser = number, parent.child, action, state.mover
            state = play(game, state, action)
            node.untried = legal_actions(game, state)
            parent.child = number = size
            size += 1
        while state.winner == ONGOING:  # play out
            state = play(game, state, random_member(rng, legal_actions(game, state)))
        nodes[0].visits += 1
        while number != 0:  # back up
            nodes[number].visits += 1
            nodes[number].total += outcome(state, nodes[number].chooser)
            number = nodes[number].parent
    return size
