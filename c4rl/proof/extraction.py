"""Read the answer out of a graph whose root is settled: a strategy, or a line on which the hero fails."""

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import each_of, wide
from c4rl.game import Position
from c4rl.game.bitboard import KernelRules, game_of
from c4rl.game.moves import play
from c4rl.game.state import mirror_action
from c4rl.game.tactics import NO_ACTION, safe_actions
from c4rl.proof.graph import ROOT, Graph, find, reach, state_of
from c4rl.proof.leaves import OPEN, Goal, verdict
from c4rl.proof.strategy import CHOICE, key_of


def choices_of(game: KernelRules, goal: Goal, graph: Graph) -> Array:
    """The hero's moves that the proof needs, each once and in order."""
    size = int(graph.size[0])
    choices = np.zeros(size, CHOICE)
    count = _collect(game, goal, graph, np.zeros(size, np.int32), np.zeros(size, bool), choices)
    choices = choices[np.lexsort((choices["ply"][:count], choices["key"][:count]))]
    is_repeat = np.zeros(count, bool)  # an agent's own moves may reach both mirror images
    is_repeat[1:] = (choices["key"][1:] == choices["key"][:-1]) & (choices["ply"][1:] == choices["ply"][:-1])
    return choices[~is_repeat]


def failing_line(goal: Goal, graph: Graph, start: Position) -> Position:
    """The end of a game in which the hero, playing the guide's own moves, misses the goal."""
    game, position = game_of(start.rules), start
    while not position.is_over:
        position = position.play(int(graph.nodes["action"][reach(game, goal, graph, position.state)]))
    return position


@kernel
def _collect(game: KernelRules, goal: Goal, graph: Graph, queue: Array, seen: Array, choices: Array) -> int:
    free = Goal(goal.hero, goal.result, False)  # what the rules settle needs no entry, whoever moved
    queue[0], head, count = ROOT, 0, 0
    tail = int(graph.size[0] > ROOT)  # a start that the rules settle has no node
    while head < tail:
        node = graph.nodes[queue[head]]
        head += 1
        state, chosen = state_of(node), NO_ACTION
        if verdict(game, free, state) != OPEN:
            continue
        if state.mover == goal.hero:
            key, mirrored = key_of(game, state)
            choice, chosen = choices[count], wide(node.action)
            choice.key, choice.ply = key, state.ply
            choice.action = mirror_action(game, chosen) if mirrored else chosen
            count += 1
        for action in each_of(safe_actions(game, state) if chosen == NO_ACTION else 1 << chosen):
            child = find(game, goal, graph, play(game, state, action))
            if child >= ROOT and not seen[child]:
                queue[tail], seen[child] = child, True
                tail += 1
    return count
