"""The rules of every variant: which actions are legal, and what each does.

Action `c` drops a disc into column `c`, `width + c` pops the column's bottom disc, and `2 * width`
takes the draw on a full Pop Out board. A set of actions is an integer with a bit for each.
"""

import numpy as np

from c4rl.compiled import Array, inline, kernel
from c4rl.game.bitboard import (
    CLASSIC,
    POP10,
    POPOUT,
    KernelRules,
    column_cells,
    columns_of,
    game_of,
    has_line,
    landing_cells,
    line_cells,
)
from c4rl.game.state import NO_COLUMN, NOBODY, ONGOING, State, load, store
from c4rl.settings.rules import Rules

DISCS_TO_WIN = 10  # Pop 10


@inline
def is_filling(game: KernelRules, state: State) -> bool:
    """Pop 10 begins by filling the board."""
    return state.ply < game.width * game.height


@kernel
def legal_actions(game: KernelRules, state: State) -> int:
    if state.winner != ONGOING:
        return 0
    landing = landing_cells(game, state.mine | state.theirs)
    drops = columns_of(game, landing)
    if game.variant == CLASSIC:
        return drops
    pops = columns_of(game, state.mine & game.bottom) << game.width
    if game.variant == POPOUT:
        return drops | pops | (drops == 0) << (2 * game.width)
    if is_filling(game, state):
        return columns_of(game, landing & (game.bottom << (state.ply // game.width)))
    if state.hand == NO_COLUMN:
        return pops
    elsewhere = drops & ~(1 << state.hand)
    return elsewhere if elsewhere else drops


@inline
def after_pop(game: KernelRules, discs: int, column: int) -> int:
    """`discs` once the column has lost its bottom cell and the rest has fallen."""
    cells = column_cells(game, column)
    return (discs & ~cells) | (((discs & cells) >> 1) & cells)


@kernel
def play(game: KernelRules, state: State, action: int) -> State:
    """The state after a legal action."""
    mine, theirs, kept = state.mine, state.theirs, state.my_kept
    winner, hand, again = ONGOING, NO_COLUMN, False
    if action < game.width:
        mine |= landing_cells(game, mine | theirs) & column_cells(game, action)
        if game.variant != POP10 and has_line(game, mine):
            winner = state.mover
    elif action == 2 * game.width:
        winner = NOBODY
    else:
        column = action - game.width
        mine, theirs = after_pop(game, mine, column), after_pop(game, theirs, column)
        if game.variant == POPOUT:
            if has_line(game, mine):
                winner = state.mover
            elif has_line(game, theirs):
                winner = 1 - state.mover
        elif line_cells(game, state.mine) & game.bottom & column_cells(game, column):
            kept, again = kept + 1, True
            if kept == DISCS_TO_WIN:
                winner = state.mover
        else:
            hand, again = column, True

    ply = state.ply + 1
    if winner == ONGOING and ply >= game.max_plies:
        winner = NOBODY
    must_pop = game.variant == POP10 and ply >= game.width * game.height and hand == NO_COLUMN
    if must_pop and winner == ONGOING and not (mine if again else theirs) & game.bottom:
        again = not again  # a player with nothing to pop is skipped
    if again:
        return State(mine, theirs, ply, state.mover, winner, kept, state.their_kept, hand)
    return State(theirs, mine, ply, 1 - state.mover, winner, state.their_kept, kept, hand)


def legal_masks(rules: Rules, states: Array) -> Array:
    """bool (states, actions)."""
    masks = np.empty((len(states), rules.num_actions), bool)
    _fill_masks(game_of(rules), states, masks)
    return masks


@kernel
def _fill_masks(game: KernelRules, states: Array, masks: Array) -> None:
    for i in range(len(states)):
        legal = legal_actions(game, load(states[i]))
        for action in range(game.actions):
            masks[i, action] = legal >> action & 1


@kernel
def play_all(game: KernelRules, states: Array, actions: Array) -> None:
    """Make one legal action in each state, in place."""
    for i in range(len(states)):
        store(states[i], play(game, load(states[i]), actions[i]))
