"""The line network's sparse inputs: a state becomes a list of rows of an embedding table.

    line      each line that only one player occupies: which line, whose, and which of its cells
    push      each landing cell in such a line that a drop would turn into a threat, and where
    threat    each empty cell that would complete a line: whose, and whether it can be played now
    height    how full each column is

With pops a blocked line can come back to life, so Pop Out and Pop 10 add:

    disc      every disc: where and whose
    clock     the plies left, on a log scale
    kept, hand, filling   Pop 10's counters and phase

Each kind has its own range of rows. The whole table is doubled by who is to move, which lets the
network tell the first player's threats from the second's. Row 0 is padding.
A user's own features come after all of these.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from c4rl.compiled import Array, inline, kernel
from c4rl.compiled.bits import bit_length, each_of, lowest_index, popcount, shift_right
from c4rl.compiled.lanes import lane
from c4rl.compiled.plugins import address_of, call, plugin, whole
from c4rl.errors import UserError
from c4rl.game.bitboard import (
    CLASSIC,
    POP10,
    STEPS,
    KernelRules,
    column_tops,
    directions,
    game_of,
    line_starts,
    threats,
    winning_lines,
)
from c4rl.game.moves import DISCS_TO_WIN, is_filling
from c4rl.game.state import START, State, load, mirror_state, with_words
from c4rl.settings.rules import Rules

_CLOCK_STEPS = 16
MOST_OWN = 128  # of a user's features in one position


class Features(NamedTuple):
    """The first row of each kind of feature when the first player is to move."""

    line_numbers: Array  # int32 (direction, first cell)
    bits: int  # bitboard cells, spare bits included
    line: int
    push: int
    threat: int
    height: int
    disc: int
    clock: int
    counters: int
    per_mover: int  # the second player's rows come this much later
    most: int  # the most features that a state can have, plus one for the closing 0
    own: int = 0  # a user's features, each of which has two rows
    add_own: int = 0  # the address of the function that lists them

    @property
    def rows(self) -> int:
        return 1 + 2 * self.per_mover + 2 * self.own


@cache
def layout_of(rules: Rules) -> Features:
    lines, bits = winning_lines(rules), rules.bits
    numbers = np.zeros((len(STEPS), bits), np.int32)
    for number, ((column, row), (next_column, next_row), *_) in enumerate(lines):
        direction = STEPS.index((next_column - column, next_row - row))
        numbers[direction, column * (rules.height + 1) + row] = number
    pops, pop10 = rules.variant != "classic", rules.variant == "pop10"
    sizes = [
        2 * len(lines) * 2**rules.connect,
        2 * len(lines) * rules.connect**2,
        4 * bits,
        bits,
        pops * 2 * bits,
        pops * _CLOCK_STEPS,
        pop10 * (2 * (DISCS_TO_WIN + 1) + rules.width + 2),
    ]
    line, push, threat, height, disc, clock, counters, end = np.cumsum([1, *sizes]).tolist()
    pushes = min(2 * len(lines), 4 * rules.connect * rules.width)
    most = len(lines) + pushes + (2 + pops) * rules.cells + rules.width + 5
    return Features(numbers, bits, line, push, threat, height, disc, clock, counters, end - 1, most)


@cache
def layout_with(rules: Rules, features: Callable[[Any, Any], Iterator[int]], own: int) -> Features:
    """With a user's `features`, which yields numbers below `own`.

    It is also shown the mirror image, for a second range of rows. So whatever it looks for, mirroring a
    position swaps the two ranges, and their weights can be tied.
    """
    layout, inner, name = layout_of(rules), plugin(features), features.__qualname__
    first, room = layout.rows, min(own, MOST_OWN)
    too_many = f"{name} may yield at most {room} features for a position"
    out_of_range = f"{name} must yield numbers from 0 to below feature_count(), which is {own}"

    def add_own(game: KernelRules, state: State, rows: Array, count: int) -> int:
        for first_row, shown in ((first, state), (first + own, mirror_state(game, state))):
            end = count + room
            for feature in inner(game, shown):
                if not 0 <= whole(feature) < own:
                    raise UserError(out_of_range)
                if count == end:
                    raise UserError(too_many)
                rows[count] = first_row + feature
                count += 1
        return count

    address = address_of(add_own, (game_of(rules), with_words(rules, START), np.zeros(1, np.int32), 0), name)
    return layout._replace(most=layout.most + 2 * room, own=own, add_own=address)


def to_features(rules: Rules, layout: Features, states: Array) -> Array:
    """int32 (states, features), padded with 0."""
    rows = np.zeros((len(states), layout.most), np.int32)
    _list_all(game_of(rules), layout, states, rows)
    return rows


@inline
def _gather(cells: int, step: int, connect: int) -> int:
    """The cells of a line that starts at bit 0, as adjacent bits."""
    pattern = 0
    for i in range(connect):
        pattern |= int(cells >> (i * (step - 1))) & 1 << i
    return pattern


@inline
def _add_lines(
    game: KernelRules, layout: Features, connect: int, state: State, owner: int, rows: Array, count: int
) -> int:
    """The line and push features of one player. Each push is written, and counted only if it is there."""
    discs, occupied = state.theirs if owner else state.mine, state.mine | state.theirs
    base, empty = state.mover * layout.per_mover, game.board & ~occupied
    tops = column_tops(game, occupied)
    live = line_starts(game, discs | empty) ^ line_starts(game, empty)
    for direction in range(4):
        step = lane(directions(game), direction)
        for start in each_of(lane(live, direction)):
            line = 2 * layout.line_numbers[direction, start] + owner
            pattern = _gather(discs >> start, step, connect)
            rows[np.uint32(count)] = base + layout.line + (line << connect) + pattern
            gaps, first_push = pattern ^ ((1 << connect) - 1), base + layout.push + line * connect * connect
            low, high, is_two_short = lowest_index(gaps), bit_length(gaps) - 1, popcount(gaps) == 2
            rows[np.uint32(count + 1)] = first_push + low * connect + high
            count += 1 + (is_two_short & int(shift_right(tops, start + low * step)))
            rows[np.uint32(count)] = first_push + high * connect + low
            count += is_two_short & int(shift_right(tops, start + high * step))
    return count


@inline
def _add_cells(rows: Array, count: int, first_row: int, cells: int) -> int:
    for cell in each_of(cells):
        rows[np.uint32(count)] = first_row + cell
        count += 1
    return count


@kernel
def list_features(game: KernelRules, layout: Features, state: State, rows: Array) -> int:
    """Write the state's rows, and return how many there are."""
    occupied = state.mine | state.theirs
    base = state.mover * layout.per_mover
    count = 0
    empty, tops = game.board & ~occupied, column_tops(game, occupied)
    for owner in range(2):
        discs = state.theirs if owner else state.mine
        if game.connect == 4:  # the same call, but with a constant the compiler unrolls its loops
            count = _add_lines(game, layout, 4, state, owner, rows, count)
        else:
            count = _add_lines(game, layout, game.connect, state, owner, rows, count)
        cells, first_row = threats(game, discs, empty), base + layout.threat + 2 * owner * layout.bits
        count = _add_cells(rows, count, first_row, cells & ~tops)
        count = _add_cells(rows, count, first_row + layout.bits, cells & tops)
        if game.variant != CLASSIC:
            count = _add_cells(rows, count, base + layout.disc + owner * layout.bits, discs)
    count = _add_cells(rows, count, base + layout.height, tops)
    if game.variant != CLASSIC:
        rows[count] = base + layout.clock + bit_length(game.max_plies - state.ply)
        count += 1
    if game.variant == POP10:
        first_row, scores = base + layout.counters, DISCS_TO_WIN + 1
        rows[count] = first_row + state.my_kept
        rows[count + 1] = first_row + scores + state.their_kept
        rows[count + 2] = first_row + 2 * scores + (0 if is_filling(game, state) else state.hand + 2)
        count += 3
    if layout.add_own:
        count = call(layout.add_own, (game, state, rows, count))
    return count


@kernel
def _list_all(game: KernelRules, layout: Features, states: Array, rows: Array) -> None:
    for i in range(len(states)):
        list_features(game, layout, load(states[i]), rows[i])
