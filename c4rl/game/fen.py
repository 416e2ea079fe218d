"""A whole state in one line of text, for UGI's `position fen`.

Rows from the top, parted by `/`: `r` and `y` are discs, and a number is that many empty cells. Then the
side to move. Pop Out adds the ply. Pop 10 adds the ply, red's and yellow's kept discs, and the column
that a disc in hand came from (0 for none).
"""

import re

import numpy as np

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.bitboard import game_of
from c4rl.game.history import find_moves, holds_a_line
from c4rl.game.moves import DISCS_TO_WIN, legal_actions
from c4rl.game.planes import cell_bits
from c4rl.game.state import NOBODY, ONGOING, START, State, with_words
from c4rl.settings.rules import Rules

_COUNTERS = {"classic": 0, "popout": 1, "pop10": 4}


def write_fen(board: Array, state: State, rules: Rules) -> str:
    rows = "/".join("".join(".ry"[cell] for cell in row) for row in board)
    kept = (state.their_kept, state.my_kept) if state.mover else (state.my_kept, state.their_kept)
    counters = [state.ply, *kept, state.hand + 1][: _COUNTERS[rules.variant]]
    counted = re.sub(r"\.+", lambda run: str(len(run[0])), rows)
    return " ".join([counted, "ry"[state.mover], *map(str, counters)])


def fen_pattern(rules: Rules) -> str:
    """A regular expression that finds a FEN, with the blanks in it, among other fields."""
    return r"(?:[ry0-9]{1,25}/){3,30}[ry0-9]{1,25} +[ry]\b" + r"(?: +[0-9]+)?" * _COUNTERS[rules.variant]


def read_fen(text: str, rules: Rules) -> list[int] | State:
    """Moves that lead to a classic board; with pops, the state."""
    needed = _COUNTERS[rules.variant]
    found = re.fullmatch(r"([ry0-9/]{1,200}) ([ry])((?: [0-9]{1,5})*)", " ".join(text.lower().split()))
    if not found or len(found[3].split()) < needed:
        start = write_fen(np.zeros((rules.height, rules.width), int), START, rules)
        raise UserError(f"not a FEN for {rules}; the start is {start}")
    rows = re.sub(r"[0-9]{1,2}", lambda run: "." * int(run[0]), found[1]).split("/")
    if len(rows) != rules.height or any(len(row) != rules.width for row in rows):
        raise UserError(f"the FEN's board must be {rules.height} rows of {rules.width}")
    board, mover = np.array([[".ry".index(cell) for cell in row] for row in rows]), "ry".index(found[2])
    if rules.variant != "classic":
        return _with_pops(board, mover, [*map(int, found[3].split()[:needed]), 0, 0, 0][:4], rules)
    if len(moves := find_moves(board, rules)) % 2 != mover:
        raise UserError("the FEN names the wrong side to move")
    return moves


def _with_pops(board: Array, mover: int, counters: list[int], rules: Rules) -> State:
    """No history can be checked here, but the state must be one that the kernels can play on from."""
    ply, *kept, hand = counters
    discs = [sum(1 << bit for bit in cell_bits(rules)[board == player].tolist()) for player in (1, 2)]
    filled, winner = board > 0, ONGOING
    sound = ply <= rules.longest_game and max(kept) <= DISCS_TO_WIN and hand <= rules.width
    if (floating := (filled[:-1] & ~filled[1:]).any(axis=0)).any():
        column = floating.argmax() + 1
        raise UserError(f"the FEN is not a possible state of {rules}: a disc floats in column {column}")
    if rules.variant == "pop10":
        sound &= filled.sum() + sum(kept) + (hand > 0) == min(ply, rules.cells)
        sound &= ply > rules.cells or (hand + sum(kept) == 0 and np.ptp(filled.sum(axis=0)) <= 1)
        winner = kept.index(DISCS_TO_WIN) if DISCS_TO_WIN in kept else ONGOING
    else:
        for player in (mover, 1 - mover):  # with a line each, whoever popped last has won
            winner = player if holds_a_line(rules, discs[player]) else winner
    if winner == ONGOING and ply == rules.longest_game:
        winner = NOBODY
    state = State(discs[mover], discs[1 - mover], ply, mover, winner, kept[mover], kept[1 - mover], hand - 1)
    state = with_words(rules, state)
    if not sound or (winner == ONGOING and not legal_actions(game_of(rules), state)):
        raise UserError(f"the FEN is not a possible state of {rules}")
    return state
