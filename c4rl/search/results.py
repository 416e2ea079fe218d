"""What to make of a finished search: the move to play, its value, and the policy to learn."""

import math

from c4rl.compiled import Array, inline, kernel
from c4rl.search.gumbel import candidates, completed_q, improve_policy, leader
from c4rl.search.tree import DRAW, ILLEGAL, LOSS, OPEN, WIN, Forest, Options, Results

_CERTAIN = 1e12  # outranks any number of visits


@kernel
def most_visited(edges: Array) -> int:
    """The fastest proven win; else the most visited action not proven to lose; else the slowest loss."""
    best, best_rank, draw = 0, -math.inf, -1
    for action in range(len(edges)):
        edge = edges[action]
        if edge.proof == WIN or edge.proof == LOSS:
            rank = edge.proof * (_CERTAIN - edge.end) + edge.prior / 2
        else:
            rank = edge.visits + ((edge.value + 1) / 3 if edge.visits else edge.prior / 2)
        if edge.proof != ILLEGAL and rank > best_rank:
            best, best_rank = action, rank
        if edge.proof == DRAW:
            draw = action
    return draw if draw >= 0 and edges[best].value < 0 else best


@inline
def _best_action(options: Options, forest: Forest, index: int) -> int:
    tree = forest.trees[index]
    edges = forest.edges[tree.root]
    best = most_visited(edges)
    if options.gumbel and forest.nodes[tree.root].proof == OPEN and edges[best].proof != WIN:
        alive = candidates(options, edges)
        if alive:
            return leader(options, forest, index, tree.contenders & alive or alive)
    return best


@kernel
def read_results(options: Options, forest: Forest, results: Results) -> None:
    for index in range(len(results.best)):
        tree = forest.trees[index]
        root, edges, improved = forest.nodes[tree.root], forest.edges[tree.root], results.improved[index]
        best = results.best[index] = _best_action(options, forest, index)
        results.value[index] = completed_q(root, edges[best])
        results.simulations[index], results.evaluations[index] = tree.simulations, tree.evaluations
        for action in range(len(edges)):
            edge = edges[action]
            results.prior[index, action] = improved[action] = forest.priors[index, action]
            results.visits[index, action], results.proofs[index, action] = edge.visits, edge.proof
            results.values[index, action] = completed_q(root, edge)
        if root.proof == WIN:  # the other moves may win too, but that is only a guess
            root.value = root.estimate
        if candidates(options, edges):
            improve_policy(options, root, edges, improved)
        else:  # every move loses
            for action in range(len(edges)):
                improved[action] = action == best
        if root.proof == WIN:
            root.value = WIN
