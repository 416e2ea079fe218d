"""What to make of a finished search: the move to play, its value, and the policy to learn."""

import math
from typing import NamedTuple

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import each_of
from c4rl.compiled.vectors import put, vector
from c4rl.search.gumbel import improved_policy, leader, root_scores
from c4rl.search.tree import DRAW, NO_NODE, OPEN, WIN, Forest, Options, candidates, known, proof_of

_CERTAIN = 1e12  # outranks any number of visits


class Results(NamedTuple):
    """What search found at each root."""

    best: Array  # (trees,): the action to play, which in Gumbel self-play is a draw from the good ones
    value: Array  # (trees,): the value of the best action, noise apart
    prior: Array  # (trees, actions)
    visits: Array  # (trees, actions)
    values: Array  # (trees, actions): completed Q, where an unvisited action has the root's value
    improved: Array  # (trees, actions): the prior, reweighted by those values
    proofs: Array  # (trees, actions)
    simulations: Array  # (trees,)
    evaluations: Array  # (trees,)
    estimate: Array  # (trees,): the network's own value


def results_at(options: Options, forest: Forest, nodes: Array) -> Results:
    """For some nodes, which need not be roots."""
    row, table = (len(nodes),), (len(nodes), len(forest.edges))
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
        estimate=np.empty(row, np.float32),
    )
    _read(options, forest, nodes, results, np.empty(forest.nodes.dtype["priors"].shape, np.float32))
    return results


@kernel
def most_visited(options: Options, node: Record) -> int:
    """The fastest proven win; else the most visited action not proven to lose; else the slowest loss.

    Visits lag behind a value that search has found late, so `value_bonus` weighs them by their value.
    """
    best, best_rank, proven_draw = 0, -math.inf, -1
    for action in each_of(node.playable):
        rank = _rank(options, node, action)
        if rank > best_rank:
            best, best_rank = action, rank
        if proof_of(node, action) == DRAW:
            proven_draw = action
    a_draw_is_better = proven_draw >= 0 and node.values[best] < 0
    return proven_draw if a_draw_is_better else best


@inline
def _rank(options: Options, node: Record, action: int) -> float:
    """A number that decides, and a fraction that breaks ties."""
    if (node.won | node.lost) >> action & 1:
        return float(proof_of(node, action) * (_CERTAIN - node.ends[action]) + node.priors[action] / 2)
    if node.counts[action] == 0:
        return float(node.priors[action] / 2)
    merit = node.values[action] + 1
    return float(node.counts[action] * math.exp(options.value_bonus * merit) + merit / 3)


@inline
def _chosen_and_best(options: Options, tree: Record, node: Record) -> tuple[int, int]:
    """The action to play, and the one that search thinks best. Only Gumbel noise parts them."""
    alive = candidates(options, node)
    if not options.gumbel or node.proof != OPEN or node.won or not alive:
        return most_visited(options, node), most_visited(options, node)
    finalists = tree.contenders & alive or alive
    chosen = leader(node, root_scores(options, tree, node, options.self_play), finalists)
    best = leader(node, root_scores(options, tree, node, False), alive) if options.self_play else chosen
    return chosen, best


@kernel
def _read(options: Options, forest: Forest, numbers: Array, results: Results, improved: Array) -> None:
    for row in range(len(numbers)):
        node = forest.nodes[numbers[row]]
        tree = forest.trees[numbers[row] * len(forest.trees) // len(forest.nodes)]
        priors, untried_value = tree.prior if node.parent == NO_NODE else node.priors, node.value
        if node.proof == WIN:  # untried moves may win too, which is no reason to put off a win at once
            wins_at_once = node.end == forest.states[numbers[row]].ply + 1
            untried_value = np.float32(-1) if wins_at_once else node.estimate
        untried = node.playable & ~known(node)
        chosen, best = _chosen_and_best(options, tree, node)
        put(improved, 0, improved_policy(options, node, vector(priors), untried_value))
        for action in range(results.prior.shape[1]):
            results.prior[row, action], results.visits[row, action] = priors[action], node.counts[action]
            results.values[row, action] = node.value if untried >> action & 1 else node.values[action]
            results.proofs[row, action] = proof_of(node, action)
            results.improved[row, action] = improved[action] if candidates(options, node) else action == best
        results.best[row], results.value[row] = chosen, results.values[row, best]
        results.estimate[row] = node.estimate
        results.simulations[row], results.evaluations[row] = node.visits, tree.evaluations
