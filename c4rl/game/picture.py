"""A position as an RGB image."""

from functools import cache

import numpy as np

from c4rl.compiled import Array
from c4rl.game.position import Position
from c4rl.game.threats import winning_cells

CELL_PIXELS = 48
_BOARD, _MARK = (30, 80, 190), (20, 20, 20)
_DISCS = ((245, 245, 245), (220, 45, 45), (250, 205, 40))  # empty, red, yellow


@cache
def _tiles() -> Array:
    """One square for each of `_DISCS`, then the same three with a mark."""
    offsets = (np.arange(CELL_PIXELS) + 0.5) / CELL_PIXELS - 0.5
    distance = np.hypot(offsets[:, None], offsets)[..., None]
    plain = np.array([np.where(distance < 0.42, colour, _BOARD) for colour in _DISCS])
    return np.concatenate([plain, np.where(distance < 0.13, _MARK, plain)]).astype(np.uint8)


def draw_picture(position: Position) -> Array:
    """uint8 (height, width, 3), with the winning line marked. Pop 10 shows its kept discs underneath."""
    board = position.to_array().astype(int)
    for column, row in winning_cells(position):
        board[-row, column - 1] += len(_DISCS)
    picture: Array = np.concatenate(np.concatenate(_tiles()[board], axis=1), axis=1)
    if position.rules.variant == "pop10":
        kept = np.array([disc * (np.arange(14) < count) for disc, count in enumerate(position.kept, 1)])
        strip = np.concatenate(np.concatenate(_tiles()[kept], axis=1), axis=1)[::2, ::2]
        strip[:, 10 * CELL_PIXELS // 2 :] = _BOARD
        picture = np.concatenate([picture, strip])
    return picture
