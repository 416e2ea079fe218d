"""Compiled steps for a row of boards. The single environment is a row of one."""

from functools import cache

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import random_below, random_member, random_unit
from c4rl.game.bitboard import KernelRules
from c4rl.game.moves import legal_actions, play
from c4rl.game.planes import draw_planes
from c4rl.game.state import ONGOING, State, load, outcome, start_of, store

NOBODY, RANDOM, AGENT = range(3)  # the opponent: none, drawn in the kernel, or asked from Python
ANY_SEAT = 2
SEEDS = 1 << 31  # `draw_seeds` stays below this


@cache
def board_dtype(state: np.dtype) -> np.dtype:
    return np.dtype(
        [
            ("state", state),
            ("seat", "i1"),  # whom the reward is for
            ("seating", "i1"),  # 0, 1 or ANY_SEAT
            ("opponent", "i1"),
            ("illegal", "?"),  # whether the last action was
            ("reward", "f4"),
            ("lot", "f8"),  # from 0 to 1: it picks this game's opponent from the pool
            ("is_new_game", "?"),  # whether that opponent has yet to hear of this game
            ("opening_plies", "i2"),
        ]
    )


@inline
def _begin(game: KernelRules, board: Record, state: State, rng: Array) -> State:
    """A random opening ends on the player's turn, so that no game is over before the player moves."""
    board.seat = random_below(rng, 2) if board.seating == ANY_SEAT else board.seating
    board.lot = random_unit(rng) if board.opponent == AGENT else 0
    board.illegal, board.is_new_game, start = False, True, state
    for _ in range(random_below(rng, board.opening_plies + 1) if board.opening_plies else 0):
        state = play(game, state, random_member(rng, legal_actions(game, state)))
        if state.winner != ONGOING:
            break
        if state.mover == board.seat or board.opponent == NOBODY:
            start = state
    return start


@inline
def _act(game: KernelRules, board: Record, state: State, action: int) -> State:
    if board.opponent == NOBODY:
        board.seat = state.mover
    board.illegal = not (0 <= action < game.actions and legal_actions(game, state) >> action & 1)
    if not board.illegal:
        return play(game, state, action)
    mine, theirs, ply, mover, _, my_kept, their_kept, hand = state
    return State(mine, theirs, ply, mover, 1 - mover, my_kept, their_kept, hand)


@inline
def _reply_and_show(
    game: KernelRules, bits: Array, board: Record, state: State, rng: Array, planes: Array, mask: Array
) -> None:
    while board.opponent == RANDOM and state.winner == ONGOING and state.mover != board.seat:
        state = play(game, state, random_member(rng, legal_actions(game, state)))
    store(board.state, state)
    board.reward = 0 if state.winner == ONGOING else outcome(state, board.seat)
    legal = legal_actions(game, state)
    for action in range(game.actions):
        mask[action] = legal >> action & 1
    mine, theirs, ply, mover, winner, my_kept, their_kept, hand = state
    if board.opponent != NOBODY and mover != board.seat:  # the game ended on the player's own move
        state = State(theirs, mine, ply, 1 - mover, winner, their_kept, my_kept, hand)
    draw_planes(game, bits, state, planes)


@kernel
def step_all(
    game: KernelRules, bits: Array, boards: Array, rngs: Array, actions: Array, planes: Array, masks: Array
) -> None:
    """Make each action. A board whose game is over ignores its action and starts anew."""
    for i in range(len(boards)):
        board, state, rng = boards[i], load(boards[i].state), rngs[i : i + 1]
        is_over = state.winner != ONGOING
        state = _begin(game, board, start_of(game), rng) if is_over else _act(game, board, state, actions[i])
        _reply_and_show(game, bits, board, state, rng, planes[i], masks[i])


@kernel
def show_all(
    game: KernelRules, bits: Array, boards: Array, rngs: Array, fresh: Array, planes: Array, masks: Array
) -> None:
    """Observe the boards as they are, after beginning a game on those that are `fresh`."""
    for i in range(len(boards)):
        board, state, rng = boards[i], load(boards[i].state), rngs[i : i + 1]
        state = _begin(game, board, state, rng) if fresh[i] else state
        _reply_and_show(game, bits, board, state, rng, planes[i], masks[i])


@kernel
def draw_seeds(rngs: Array, which: Array, seeds: Array) -> None:
    for i in range(len(which)):
        seeds[i] = random_below(rngs[which[i] : which[i] + 1], SEEDS)
