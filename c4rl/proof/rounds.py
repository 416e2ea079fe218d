"""One round of the search for a proof: `descend` to the open ends, ask the guide, and `back_up`.

The hero has one move in each position, and the opponent has them all. Values are backed up by minimax. While
a move's value is good it is kept, so no work is spread over alternatives. Once it is in doubt, only the
replies that cause the doubt are followed, and the hero's other moves compete with it.

A move is ruled out only by a refutation, never by its value. The game is finite, so the search is complete.
"""

import math

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import each_of, popcount, wide
from c4rl.game.bitboard import KernelRules
from c4rl.game.moves import play
from c4rl.game.state import store
from c4rl.proof.graph import ROOT, Graph, reach, state_of
from c4rl.proof.leaves import OPEN, PROVED, REFUTED, Goal, options

_DOUBT = 0.5  # a value this far below the goal is in doubt
_IMPATIENCE = 0.1  # a move in doubt loses this much for each factor of e in the rounds that it has had


@kernel
def descend(
    game: KernelRules, goal: Goal, graph: Graph, stack: Array, trail: Array, asked: Array, states: Array
) -> tuple[int, int]:
    """Walk depth first, the hardest reply first, until `asked` is full of nodes that need the guide.

    The nodes on the way go into `trail`. Returns how many there are of each.
    """
    nodes, now = graph.nodes, graph.nodes[ROOT].round + 1
    stack[0], height, passed, count = ROOT, 1, 0, 0
    while height and passed < len(trail) and count < len(asked):
        height -= 1
        number = stack[height]
        node = nodes[number]
        if node.round == now:
            continue
        node.round = now
        if math.isnan(node.value):
            asked[count] = number
            store(states[count], state_of(node))
            count += 1
            continue
        trail[passed] = number
        passed += 1
        if node.ply & 1 == goal.hero:
            height = _push_moves(game, goal, graph, node, stack, height)
        else:
            height = _push_replies(game, goal, graph, node, stack, height)
    return passed, count


@kernel
def back_up(game: KernelRules, goal: Goal, graph: Graph, numbers: Array) -> None:
    """Bring nodes up to date with their children. The latest plies must come first."""
    for number in numbers:
        node = graph.nodes[number]
        if node.ply & 1 == goal.hero:
            _choose_move(game, goal, graph, node)
        else:
            _gather_replies(game, goal, graph, node)


@inline
def _child(game: KernelRules, goal: Goal, graph: Graph, node: Record, action: int) -> int:
    return reach(game, goal, graph, play(game, state_of(node), action))


@inline
def _is_in_doubt(goal: Goal, node: Record) -> bool:
    return bool(node.value < goal.result - _DOUBT)


@inline
def _has_rivals(goal: Goal, child: Record) -> bool:
    """Whether the hero should look at other moves than the one that leads to `child`."""
    is_poor = child.status == REFUTED or (child.status == OPEN and _is_in_doubt(goal, child))
    return is_poor and not goal.own_moves


@inline
def _push_moves(game: KernelRules, goal: Goal, graph: Graph, node: Record, stack: Array, height: int) -> int:
    """The hero's move, or first those of its rivals that have no value yet."""
    chosen, first = _child(game, goal, graph, node, wide(node.action)), height
    if _has_rivals(goal, graph.nodes[chosen]):
        for action in each_of(options(game, goal, state_of(node))):
            rival = _child(game, goal, graph, node, action)
            if graph.nodes[rival].status == OPEN and math.isnan(graph.nodes[rival].value):
                stack[height] = rival
                height += 1
    if height == first and graph.nodes[chosen].status == OPEN:
        if math.isnan(graph.nodes[chosen].value):
            graph.nodes[chosen].value = node.value  # it is the guide's move, so it has the guide's value
        stack[height] = chosen
        height += 1
    return height


@inline
def _push_replies(
    game: KernelRules, goal: Goal, graph: Graph, node: Record, stack: Array, height: int
) -> int:
    """The open replies, with the new and then the lowest on top. If some are in doubt, the sure ones wait."""
    nodes, first = graph.nodes, height
    for action in each_of(options(game, goal, state_of(node))):
        child = _child(game, goal, graph, node, action)
        if nodes[child].status == REFUTED:
            return first
        if nodes[child].status == OPEN:
            place = height
            while place > first and not _hope(nodes[stack[place - 1]]) >= _hope(nodes[child]):
                stack[place] = stack[place - 1]
                place -= 1
            stack[place] = child
            height += 1
    if goal.own_moves or height == first or not _is_in_doubt(goal, nodes[stack[height - 1]]):
        return height
    node.doubts += 1
    kept = first
    for place in range(first, height):
        if _is_in_doubt(goal, nodes[stack[place]]):
            stack[kept] = stack[place]
            kept += 1
    return kept


@inline
def _hope(node: Record) -> float:
    return -math.inf if math.isnan(node.value) else np.float64(node.value)


@inline
def _choose_move(game: KernelRules, goal: Goal, graph: Graph, node: Record) -> None:
    child = graph.nodes[_child(game, goal, graph, node, wide(node.action))]
    if not _has_rivals(goal, child):
        node.status, node.done = child.status, child.done
        node.value = node.value if math.isnan(child.value) else child.value
        return
    best, best_score, value, is_waiting = -1, -math.inf, -1.0, False
    for action in each_of(options(game, goal, state_of(node))):
        child = graph.nodes[_child(game, goal, graph, node, action)]
        if child.status == PROVED:
            node.status, node.action = PROVED, action
            return
        if child.status == OPEN:
            is_waiting |= math.isnan(child.value)
            score, value = child.value - _IMPATIENCE * math.log1p(child.doubts), max(value, child.value)
            if score > best_score:
                best, best_score = action, score
    if is_waiting:
        return
    if best < 0:
        node.status = REFUTED
    else:
        node.action, node.value = best, value


@inline
def _gather_replies(game: KernelRules, goal: Goal, graph: Graph, node: Record) -> None:
    actions, lowest, done, unproved = options(game, goal, state_of(node)), math.inf, 0.0, 0
    for action in each_of(actions):
        child = graph.nodes[_child(game, goal, graph, node, action)]
        if child.status == REFUTED:
            node.status, node.action = REFUTED, action
            return
        unproved += child.status == OPEN
        done += child.done if child.status == OPEN else 1
        if child.status == OPEN and child.value < lowest:
            lowest = child.value
    node.status, node.done = OPEN if unproved else PROVED, done / popcount(actions)
    node.value = lowest if lowest < math.inf else node.value
