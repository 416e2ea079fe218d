"""Exact results climb the tree, as in the MCTS-Solver of Winands, Björnsson and Saito (2008)."""

from c4rl.compiled import Record, inline
from c4rl.compiled.bits import each_of, lowest_index, wide
from c4rl.search.tree import DRAW, LOSS, WIN, proven


@inline
def settle(node: Record, action: int, result: int, end: int) -> None:
    node.values[action], node.ends[action] = result, end
    node.won |= (result == WIN) << action
    node.drawn |= (result == DRAW) << action
    node.lost |= (result == LOSS) << action


@inline
def prove(node: Record) -> None:
    """One winning move proves a node, and so do all moves together. A proven draw is a floor to its value."""
    if node.won:
        _conclude(node, WIN, wide(node.won))
    elif proven(node) == node.playable:
        _conclude(node, DRAW if node.drawn else LOSS, wide(node.drawn or node.lost))
    elif node.drawn:
        node.value = max(node.value, 0.0)


@inline
def _conclude(node: Record, result: int, actions: int) -> None:
    """Of the actions with that result, a winner takes the fastest, and anyone else the slowest."""
    node.proof, node.value, node.end = result, result, node.ends[lowest_index(actions)]
    for action in each_of(actions):
        node.end = min(node.end, node.ends[action]) if result == WIN else max(node.end, node.ends[action])
