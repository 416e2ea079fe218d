"""From moves to a state, and from a board back to moves, which also proves that the board is possible."""

import numpy as np
from numpy.typing import ArrayLike

from c4rl.compiled import Array, kernel
from c4rl.errors import UserError
from c4rl.game.bitboard import KernelRules, as_word, game_of, has_line
from c4rl.game.moves import legal_actions, play
from c4rl.game.state import ONGOING, START, State, start_of, with_words
from c4rl.settings.rules import Rules

_MOST_DEAD_ENDS = 100_000  # boards of real games have next to none


class Unplayable(UserError):
    """The text was understood as a board or a game, but no move can be made there."""


@kernel
def play_while_legal(game: KernelRules, actions: Array) -> State:
    """The state that `actions` lead to from the start. Its ply tells how many of them were legal."""
    state = start_of(game)
    for action in actions:
        if not legal_actions(game, state) >> action & 1:
            break
        state = play(game, state, action)
    return state


def holds_a_line(rules: Rules, discs: int) -> bool:
    return has_line(game_of(rules), as_word(rules, discs))


def find_moves(board: ArrayLike, rules: Rules) -> list[int]:
    """One order of drops that gives `board` (0, 1 or 2 a cell, top row first; flat or in rows)."""
    stacks = _stacks(board, rules)
    if isinstance(found := _order(stacks, rules), list):
        return found
    if isinstance(_order([[3 - disc for disc in stack] for stack in stacks], rules), list):
        raise Unplayable(
            f"the colours look swapped: the board is legal if yellow began (if red did, {found}); "
            "exchange the colours in every game that yellow began, so that red, or 1, moves first"
        )
    raise Unplayable(f"impossible board: {found}")


def _order(stacks: list[list[int]], rules: Rules) -> list[int] | str:
    """The moves, or why there are none."""
    game, total = game_of(rules), sum(map(len, stacks))
    first = sum(stack.count(1) for stack in stacks)
    if first != (total + 1) // 2:
        return f"the first player has {first} discs and the second {total - first}"
    if _went_on_after_a_win(stacks, rules):
        return "no game leads to it, since a move was made after a win"
    heights, dead_ends = [0] * rules.width, set()
    centre_first = sorted(range(rules.width), key=rules.off_centre)

    def extend(state: State) -> list[int] | None:
        if state.ply == total:
            return []
        if state.winner != ONGOING or state.mine | state.theirs in dead_ends:
            return None
        # The column with most left goes first, so that the others are still there to alternate with.
        for column in sorted(centre_first, key=lambda c: heights[c] - len(stacks[c])):
            if stacks[column][heights[column] :][:1] == [state.mover + 1]:
                heights[column] += 1
                rest = extend(play(game, state, column))
                heights[column] -= 1
                if rest is not None:
                    return [column, *rest]
        dead_ends.add(state.mine | state.theirs)
        if len(dead_ends) > _MOST_DEAD_ENDS:
            raise Unplayable(f"{_MOST_DEAD_ENDS:,} orders of moves do not lead to that board; give the moves")
        return None

    has_last_move = not total or any(stack[-1:] == [2 - total % 2] for stack in stacks)
    moves = extend(with_words(rules, START)) if has_last_move else None
    return "no game of alternating moves that stops at a win leads to it" if moves is None else moves


def _went_on_after_a_win(stacks: list[list[int]], rules: Rules) -> bool:
    """Whether a line was there before the last move, whichever that was."""
    discs, tops = [0, 0], [0]
    last_mover = 1 - sum(map(len, stacks)) % 2
    for column, stack in enumerate(stacks):
        for row, disc in enumerate(stack):
            discs[disc - 1] |= 1 << column * (rules.height + 1) + row
        if stack[-1:] == [last_mover + 1]:
            tops.append(1 << column * (rules.height + 1) + len(stack) - 1)
    won_earlier = all(holds_a_line(rules, discs[last_mover] - top) for top in tops)
    return won_earlier or holds_a_line(rules, discs[1 - last_mover])


def _stacks(board: ArrayLike, rules: Rules) -> list[list[int]]:
    """Each column's discs from the bottom up, after the checks that need no search."""
    if rules.variant != "classic":
        raise UserError(f"a board does not hold the whole state of {rules.variant}; give the moves instead")
    try:
        cells = np.asarray(board)
    except ValueError:
        raise UserError("the board's rows differ in length") from None
    if cells.shape not in ((rules.height, rules.width), (rules.cells,)):
        raise UserError(f"the board must be {rules.height} rows of {rules.width}, not of shape {cells.shape}")
    if cells.dtype.kind not in "iuf" or not np.isin(cells, (0, 1, 2)).all():
        raise UserError("a cell must be 0 (empty), 1 (first player) or 2 (second player)")
    columns = cells.astype(int).reshape(rules.height, rules.width)[::-1].T.tolist()
    stacks = [[cell for cell in column if cell] for column in columns]
    for number, (column, stack) in enumerate(zip(columns, stacks, strict=True), start=1):
        if column[: len(stack)] != stack:
            raise Unplayable(f"impossible board: a disc floats in column {number}; the top row comes first")
    return stacks
