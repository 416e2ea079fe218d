"""A state as a stack of board-shaped planes, top row first, from the view of the side to move.

They are the environments' observations, the ResNet's input and an ONNX model's input.
"""

import numpy as np

from c4rl.compiled import Array, inline, kernel
from c4rl.game.bitboard import CLASSIC, POP10, Game, game_of
from c4rl.game.moves import DISCS_TO_WIN
from c4rl.game.state import NO_COLUMN, State, load
from c4rl.settings.rules import Rules

MINE, THEIRS, FIRST_PLAYER, CLOCK, MY_KEPT, THEIR_KEPT, HAND = range(7)
_PLANES = {"classic": FIRST_PLAYER + 1, "popout": CLOCK + 1, "pop10": HAND + 1}


def planes_shape(rules: Rules) -> tuple[int, int, int]:
    return _PLANES[rules.variant], rules.height, rules.width


def to_planes(rules: Rules, states: Array) -> Array:
    """float32 (states, planes, height, width), with values from 0 to 1."""
    planes = np.empty((len(states), *planes_shape(rules)), np.float32)
    _draw_all(game_of(rules), states, planes)
    return planes


@inline
def draw_planes(game: Game, state: State, planes: Array) -> None:
    for row in range(game.height):
        mine, theirs = state.mine >> (game.height - 1 - row), state.theirs >> (game.height - 1 - row)
        for column in range(game.width):
            planes[MINE, row, column] = mine & 1
            planes[THEIRS, row, column] = theirs & 1
            planes[FIRST_PLAYER, row, column] = 1 - state.mover
            mine >>= game.height + 1
            theirs >>= game.height + 1
    if game.variant != CLASSIC:
        planes[CLOCK] = state.ply / game.max_plies
    if game.variant == POP10:
        planes[MY_KEPT] = state.my_kept / DISCS_TO_WIN
        planes[THEIR_KEPT] = state.their_kept / DISCS_TO_WIN
        planes[HAND] = 0
        if state.hand != NO_COLUMN:
            planes[HAND, :, state.hand] = 1


@kernel
def _draw_all(game: Game, states: Array, planes: Array) -> None:
    for i in range(len(states)):
        draw_planes(game, load(states[i]), planes[i])
