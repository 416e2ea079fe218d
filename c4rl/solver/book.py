"""Exact scores of 7x6 positions with 12 discs, from Markus Thill's `bitbully-databases` (MIT).

The file is a sorted list of 5-byte entries: a big-endian int32 that codes the position (or its mirror
image), then an int8 that is 0 for a draw, or plus or minus (100 - the plies until the game is won).
"""

from functools import cache

import numpy as np

from c4rl.compiled import Array, inline, kernel
from c4rl.solver.table import NO_SCORE

BOOK_PLY = 12
NO_BOOK = np.zeros(0, np.uint8)
_WIDTH, _HEIGHT, _ENTRY_BYTES = 7, 6, 5
_SIGN = 1 << 31


@cache
def load_book() -> Array:
    """The file's bytes. Mapping it costs nothing until an entry is read."""
    from bitbully_databases import BitBullyDatabases

    return np.asarray(np.memmap(BitBullyDatabases.get_database_path("12-ply-dist"), np.uint8, mode="c"))


@inline
def _code(first: int, occupied: int, mirrored: bool) -> int:
    """Column by column from the bottom: 10 for a first player's disc, 11 for a second's, 0 to end it."""
    code = 0
    for column in range(_WIDTH):
        cell = 1 << (_HEIGHT + 1) * (_WIDTH - 1 - column if mirrored else column)
        while occupied & cell:
            code = code << 2 | (2 if first & cell else 3)
            cell <<= 1
        code <<= 1
    return code << 1


@inline
def _find(book: Array, code: int) -> int:
    """The offset of the code's entry, or -1."""
    low, high = 0, len(book) // _ENTRY_BYTES
    while low < high:
        middle = (low + high) >> 1
        found = 0
        for byte in range(4):
            found = found << 8 | np.int64(book[middle * _ENTRY_BYTES + byte])  # type: ignore[assignment]
        if found == code:
            return middle * _ENTRY_BYTES
        if found ^ _SIGN < code ^ _SIGN:
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def book_score(book: Array, first: int, occupied: int) -> int:
    """The score for the first player, who is to move, or NO_SCORE if the book lacks the position."""
    offset = _find(book, _code(first, occupied, False))
    if offset < 0:
        offset = _find(book, _code(first, occupied, True))
    if offset < 0:
        return NO_SCORE
    value = int(np.int8(book[offset + 4]))
    if value == 0:
        return 0
    discs_before_the_win = BOOK_PLY + (100 - abs(value)) - 1
    score = (_WIDTH * _HEIGHT + 1 - discs_before_the_win) // 2
    return score if value > 0 else -score
