"""The state of a game, as a tuple of integers in kernels and as a record in arrays."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from c4rl.compiled import Array, Record, inline
from c4rl.compiled.bits import wide
from c4rl.compiled.words import HALVES, Wide, from_halves, holds_words, like, storable
from c4rl.game.bitboard import KernelRules, game_of, mirror
from c4rl.settings.rules import Rules

ONGOING, NOBODY = -1, 2  # values of `State.winner` beside the players 0 and 1; a draw is won by nobody
NO_COLUMN = -1


@holds_words
class State(NamedTuple):
    """Seen from the side to move."""

    mine: int  # bitboards
    theirs: int
    ply: int
    mover: int  # 0 for the first player, 1 for the second
    winner: int
    my_kept: int  # Pop 10: discs won so far
    their_kept: int
    hand: int  # Pop 10: the column that the disc to be dropped back came from, or NO_COLUMN


START = State(mine=0, theirs=0, ply=0, mover=0, winner=ONGOING, my_kept=0, their_kept=0, hand=NO_COLUMN)
STATE, _WIDE_STATE = (
    np.dtype(list(zip(State._fields, [word, word, "i2", "i1", "i1", "i1", "i1", "i2"], strict=True)))
    for word in ("i8", HALVES)
)


def state_dtype(rules: Rules) -> np.dtype:
    """STATE, or its like with room for a wide board."""
    return _WIDE_STATE if rules.is_wide else STATE


def with_words(rules: Rules, state: State) -> State:
    """A state from Python, as the kernels of this board take it. A `Position` holds such a one."""
    if not rules.is_wide or type(state.mine) is type(state.theirs) is Wide:
        return state
    return State(Wide(state.mine), Wide(state.theirs), *state[2:])


def pack(states: Iterable[State]) -> Array:
    """An array of records."""
    rows = list(states)
    if rows and isinstance(rows[0].mine, Wide):
        return np.array([tuple(map(storable, row)) for row in rows], _WIDE_STATE)
    return np.array(rows, STATE)


def unpack(states: Array) -> list[State]:
    rows = states.tolist()
    if states.dtype == _WIDE_STATE:
        return [State(from_halves(mine), from_halves(theirs), *rest) for mine, theirs, *rest in rows]
    return [State(*fields) for fields in rows]


def whole_rows(array: Array) -> Array:
    """Each row of a contiguous array as one item of plain bytes, which numpy copies many times faster."""
    return array.reshape(-1).view(f"V{array.itemsize * math.prod(array.shape[1:])}")


def joined(parts: Sequence[Array]) -> Array:
    """`np.concatenate`, which is slow for records."""
    dtype = parts[0].dtype
    return np.concatenate([*map(whole_rows, parts)]).view(dtype) if dtype.names else np.concatenate(parts)


@inline
def start_of(game: KernelRules) -> State:
    """START in a kernel."""
    return State(like(game.board, 0), like(game.board, 0), 0, 0, ONGOING, 0, 0, NO_COLUMN)


@inline
def load(record: Record) -> State:
    return State(
        wide(record.mine),
        wide(record.theirs),
        wide(record.ply),
        wide(record.mover),
        wide(record.winner),
        wide(record.my_kept),
        wide(record.their_kept),
        wide(record.hand),
    )


@inline
def store(record: Record, state: State) -> None:
    record.mine, record.theirs, record.ply, record.mover = state.mine, state.theirs, state.ply, state.mover
    record.winner, record.hand = state.winner, state.hand
    record.my_kept, record.their_kept = state.my_kept, state.their_kept


@inline
def outcome(state: State, player: int) -> int:
    """The result of a finished game for `player`: 1, 0 or -1."""
    return 0 if state.winner == NOBODY else 1 if state.winner == player else -1


@inline
def mirror_state(game: KernelRules, state: State) -> State:
    mine, theirs = mirror(game, state.mine), mirror(game, state.theirs)
    hand = state.hand if state.hand == NO_COLUMN else game.width - 1 - state.hand
    return State(mine, theirs, state.ply, state.mover, state.winner, state.my_kept, state.their_kept, hand)


@inline
def mirror_action(game: KernelRules, action: int) -> int:
    if action < game.width:
        return game.width - 1 - action
    return 3 * game.width - 1 - action if action < 2 * game.width else action


@cache
def mirrored_actions(rules: Rules) -> Array:
    """Each action's counterpart on the flipped board."""
    return np.array([mirror_action(game_of(rules), each) for each in range(rules.num_actions)])


@inline
def counters(state: State) -> int:
    """Everything but the discs, in one word that is never 0. With the discs it identifies a state."""
    kept = state.my_kept << 4 | state.their_kept
    return state.ply << 16 | kept << 8 | (state.hand + 1) << 2 | state.mover << 1 | 1
