"""Where a proof's lines end: the positions that the rules settle with no further choice to record.

The side that a proof is for is its hero. A line ends when the game is over, when every reply lets the hero
win at once, or when a pairing of the empty cells holds. The hero's move into such a position is not
recorded either, since trying each move finds it.
"""

from typing import NamedTuple

from c4rl.compiled import inline, kernel
from c4rl.compiled.bits import each_of, lowest_index
from c4rl.game.bitboard import CLASSIC, KernelRules
from c4rl.game.moves import legal_actions, play
from c4rl.game.state import ONGOING, State, outcome
from c4rl.game.tactics import NO_ACTION, safe_actions, winning_actions
from c4rl.zugzwang.pairing import best_result

OPEN, PROVED, REFUTED = range(3)


class Goal(NamedTuple):
    hero: int  # 0 for the first player, 1 for the second
    result: int  # the least that will do: 1 for a win, 0 for a draw
    own_moves: bool = False  # whether the hero must play the guide's moves, even where they are poor


@kernel
def verdict(game: KernelRules, goal: Goal, state: State) -> int:
    """PROVED or REFUTED if the rules alone settle whether the hero reaches the goal, and else OPEN."""
    if state.winner != ONGOING:
        return PROVED if outcome(state, goal.hero) >= goal.result else REFUTED
    if goal.own_moves:  # only a pairing may take over from the guide
        return PROVED if state.mover != goal.hero and _is_paired(game, goal, state) else OPEN
    if state.mover != goal.hero:
        if winning_actions(game, state):
            return REFUTED
        return PROVED if _ends_the_line(game, goal, state) else OPEN
    if finishing_action(game, goal, state) != NO_ACTION:
        return PROVED
    is_held = game.variant == CLASSIC and best_result(game, state) < goal.result
    return REFUTED if is_held or not safe_actions(game, state) else OPEN


@kernel
def finishing_action(game: KernelRules, goal: Goal, state: State) -> int:
    """The hero's win at once, or else an action that ends the line, or else NO_ACTION."""
    wins = winning_actions(game, state)
    if wins:
        return int(lowest_index(wins))
    for action in each_of(safe_actions(game, state)):
        after = play(game, state, action)
        if _ends_the_line(game, goal, after) if after.winner == ONGOING else goal.result == 0:
            return int(action)
    return NO_ACTION


@inline
def options(game: KernelRules, goal: Goal, state: State) -> int:
    """The actions that a proof has to consider in an open position."""
    return legal_actions(game, state) if goal.own_moves else safe_actions(game, state)


@inline
def _ends_the_line(game: KernelRules, goal: Goal, state: State) -> bool:
    """With the opponent to move, who has no win at once."""
    return safe_actions(game, state) == 0 or _is_paired(game, goal, state)


@inline
def _is_paired(game: KernelRules, goal: Goal, state: State) -> bool:
    return game.variant == CLASSIC and best_result(game, state) <= -goal.result
