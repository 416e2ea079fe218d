"""Near the end of a line no guide is needed: a short search finds the smallest proof outright.

Most of a proof lies there, so this is what keeps it small. What is proved already costs nothing, which steers
lines into each other.
"""

from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import each_of
from c4rl.game.bitboard import KernelRules
from c4rl.game.moves import play
from c4rl.game.state import State, load
from c4rl.game.tactics import NO_ACTION, safe_actions
from c4rl.proof.graph import Graph, status_of
from c4rl.proof.leaves import OPEN, PROVED, REFUTED, Goal


@kernel
def find_shortcuts(
    game: KernelRules, goal: Goal, graph: Graph, most: int, states: Array, actions: Array
) -> None:
    """For each of the hero's states, an action with a proof of at most `most` choices, or NO_ACTION."""
    for i in range(len(states)):
        state, actions[i] = load(states[i]), NO_ACTION
        if state.mover == goal.hero:
            actions[i] = _smallest_proof(game, goal, graph, state, most)[1]


@kernel
def _smallest_proof(game: KernelRules, goal: Goal, graph: Graph, state: State, most: int) -> tuple[int, int]:
    """Its number of choices and its first action; or `most + 1` and NO_ACTION."""
    smallest, best = most + 1, NO_ACTION
    for action in each_of(safe_actions(game, state)):
        after = play(game, state, action)
        status = status_of(game, goal, graph, after)
        size, unproved = smallest if status == REFUTED else 1, 0
        for reply in each_of(safe_actions(game, after) if status == OPEN else 0):
            if size >= smallest:
                break
            status = status_of(game, goal, graph, play(game, after, reply))
            if status != PROVED:
                size += 1 if status == OPEN else smallest  # an open reply needs at least one more choice
                unproved |= 1 << reply
        for reply in each_of(unproved):
            if size < smallest:
                size += _smallest_proof(game, goal, graph, play(game, after, reply), smallest - size)[0] - 1
        if size < smallest:
            smallest, best = size, action
        if smallest == 1:
            break
    return smallest, best
