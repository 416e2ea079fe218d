"""Sets of cells as the bits of a word: an int64, or on a wide board the 128 bits of a `Wide`.

Each column takes `height + 1` bits from the bottom up. The spare bit on top (in brackets) stays
empty, so a line that is shifted off one column never wraps into the next. On 7x6:

    [6] [13] [20] [27] [34] [41] [48]
     5   12   19   26   33   40   47
     4   11   18   25   32   39   46
     3   10   17   24   31   38   45
     2    9   16   23   30   37   44
     1    8   15   22   29   36   43
     0    7   14   21   28   35   42

On boards that fill the word, the top bit is a spare bit, so a set of cells is never negative.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from c4rl.compiled import inline
from c4rl.compiled.bits import shift_right, wrapping_add
from c4rl.compiled.lanes import Lanes, lanes, spread, union
from c4rl.compiled.words import HALVES, Wide, holds_words, like
from c4rl.settings.rules import Rules

CLASSIC, POPOUT, POP10 = range(3)
STEPS = ((0, 1), (1, 0), (1, -1), (1, 1))  # (columns, rows) along a line, in the order of `directions`


@holds_words
class KernelRules(NamedTuple):
    """`Rules` as the kernels take them."""

    width: int
    height: int
    connect: int
    variant: int
    max_plies: int
    actions: int
    bottom: int  # the cells of the lowest row
    board: int  # all cells
    odd_rows: int  # the cells of rows 1, 3, 5 and so on, counted from the bottom


def as_word(rules: Rules, cells: int) -> int:
    """A set of cells from Python, as the kernels of this board take it."""
    return Wide(cells) if rules.is_wide else cells


def word_dtype(rules: Rules) -> np.dtype:
    return HALVES if rules.is_wide else np.dtype(np.int64)


@cache
def game_of(rules: Rules) -> KernelRules:
    bottom = sum(1 << column * (rules.height + 1) for column in range(rules.width))
    return KernelRules(
        width=rules.width,
        height=rules.height,
        connect=rules.connect,
        variant={"classic": CLASSIC, "popout": POPOUT, "pop10": POP10}[rules.variant],
        max_plies=rules.longest_game,
        actions=rules.num_actions,
        bottom=as_word(rules, bottom),
        board=as_word(rules, bottom * ((1 << rules.height) - 1)),
        odd_rows=as_word(rules, sum(bottom << row for row in range(0, rules.height, 2))),
    )


@cache
def winning_lines(rules: Rules) -> list[list[tuple[int, int]]]:
    """The (column, row) cells of every line, with rows counted from 0 at the bottom."""
    lines = [
        [(column + i * across, row + i * up) for i in range(rules.connect)]
        for across, up in STEPS
        for column in range(rules.width)
        for row in range(rules.height)
    ]
    return [line for line in lines if line[-1][0] < rules.width and 0 <= line[-1][1] < rules.height]


@inline
def column_cells(game: KernelRules, column: int) -> int:
    return like(game.board, (1 << game.height) - 1) << (column * (game.height + 1))


@inline
def column_tops(game: KernelRules, occupied: int) -> int:
    """The first free bit of each column: the spare bit if the column is full."""
    return ((occupied << 1) | game.bottom) & ~occupied


@inline
def disc_key(game: KernelRules, mine: int, occupied: int) -> int:
    """The mover's discs, and a marker on top of each column: one word that tells all the discs."""
    return mine | column_tops(game, occupied)


@inline
def landing_cells(game: KernelRules, occupied: int) -> int:
    """Where a dropped disc would come to rest, in each column that has room."""
    return column_tops(game, occupied) & game.board


@inline
def up_to(game: KernelRules, marks: int) -> int:
    """In each column, the cells up to and including its lowest mark; all of them if it has none."""
    stops = (marks << 1) | (game.bottom << game.height)
    return wrapping_add(stops, -game.bottom) & ~stops  # the borrow runs up to the first stop


@inline
def columns_of(game: KernelRules, cells: int) -> int:
    """A bit for each column that holds one of `cells`."""
    columns = 0
    for column in range(game.width):
        columns |= (cells & column_cells(game, column) != 0) << column
    return columns


@inline
def mirror(game: KernelRules, bits: int) -> int:
    """Swap left and right, spare bits included."""
    stride = game.height + 1
    mirrored = like(bits, 0)
    for _ in range(game.width):
        mirrored = (mirrored << stride) | (bits & ((1 << stride) - 1))
        bits = shift_right(bits, stride)
    return mirrored


@inline
def directions(game: KernelRules) -> Lanes:
    """How many bits apart neighbours are: up, across, down the diagonal and up the diagonal."""
    return lanes(1, game.height + 1, game.height, game.height + 2)


@inline
def line_starts(game: KernelRules, cells: int) -> Lanes:
    """For each direction, the first cell of every line that lies wholly within `cells`."""
    step, run = directions(game), spread(cells)
    if game.connect == 4:  # the usual case: pairs of pairs
        run &= run >> step
        return run & (run >> (step + step))
    for _ in range(game.connect - 1):
        run &= run >> step
    return run


@inline
def cover(game: KernelRules, starts: Lanes) -> int:
    """All cells of the lines that begin at `starts`."""
    step = directions(game)
    if game.connect == 4:
        starts |= starts << step
        starts |= starts << (step + step)
    else:
        for _ in range(game.connect - 1):
            starts |= starts << step
    return union(starts)


@inline
def has_line(game: KernelRules, cells: int) -> bool:
    return bool(union(line_starts(game, cells)) != 0)


@inline
def line_cells(game: KernelRules, cells: int) -> int:
    """Those of `cells` that are part of a line within `cells`."""
    return cover(game, line_starts(game, cells))


@inline
def threats(game: KernelRules, discs: int, empty: int) -> int:
    """Those of the `empty` cells that would complete a line of `discs`."""
    step, own = directions(game), spread(discs)
    if game.connect == 4:  # three in a row on one side, or two on one side and one on the other
        before, after = own << step, own >> step
        two_before, two_after = before & (before << step), after & (after >> step)
        found = (two_before & (after | (two_before << step))) | (two_after & (before | (two_after >> step)))
        return union(found) & empty
    free = spread(empty)
    whole, one_gap = own, free  # starts of runs with no empty cell, and with exactly one
    for _ in range(game.connect - 1):
        one_gap = (own & (one_gap >> step)) | (free & (whole >> step))
        whole = own & (whole >> step)
    return cover(game, one_gap) & empty
