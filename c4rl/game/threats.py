"""Threats, and the Zugzwang rules of thumb about them (Gribkoff, Guo and Park, after Allis).

A threat is an empty cell that would complete a line. It is odd or even by its row, counted from 1.
"""

from dataclasses import dataclass

from c4rl.compiled import kernel
from c4rl.compiled.bits import each_of, popcount
from c4rl.game.bitboard import KernelRules, column_cells, game_of, landing_cells, line_cells, threats, up_to
from c4rl.game.position import Position

NO_RULE, LONE_ODD_THREAT, MORE_ODD_THREATS, EVEN_THREAT = range(4)  # the last favours the second player


@kernel
def zugzwang_rule(game: KernelRules, first: int, second: int) -> int:
    """The first rule that applies, given each player's threats."""
    second_odd, second_even = second & game.odd_rows, second & ~game.odd_rows
    good = first & game.odd_rows & up_to(game, second_even)  # odd, with no even threat of theirs below
    for cell in each_of(good):
        if second_odd & ~column_cells(game, cell // (game.height + 1)) == 0:
            return LONE_ODD_THREAT
    if popcount(good) > popcount(second_odd) and second_even == 0:
        return MORE_ODD_THREATS
    return EVEN_THREAT if second_even else NO_RULE


@kernel
def _survey(game: KernelRules, discs: int, others: int) -> tuple[int, int, int]:
    occupied = discs | others
    cells = threats(game, discs, game.board & ~occupied)
    return cells, cells & landing_cells(game, occupied), line_cells(game, discs)


@dataclass(frozen=True)
class Threat:
    column: int  # from 1
    row: int  # from 1, at the bottom
    playable: bool

    @property
    def parity(self) -> str:
        return "odd" if self.row % 2 else "even"


def _cells(position: Position, bits: int) -> list[tuple[int, int]]:
    stride = position.rules.height + 1
    return [(bit // stride + 1, bit % stride + 1) for bit in range(bits.bit_length()) if bits >> bit & 1]


def _survey_of(position: Position, player: int) -> tuple[int, int, int]:
    return _survey(game_of(position.rules), position.discs[player], position.discs[1 - player])


def threats_of(position: Position, player: int) -> list[Threat]:
    every, playable, _ = _survey_of(position, player)
    return [Threat(*cell, cell in _cells(position, playable)) for cell in _cells(position, every)]


def lasting_zugzwang_of(position: Position) -> int:
    """The rule that applies once the forced blocks are made. None does if the game ends by force.

    The rules are about threats that wait. One that can be played now is taken, or blocked, at once.
    """
    while not position.is_over:
        every, playable, _ = zip(_survey_of(position, 0), _survey_of(position, 1), strict=True)
        if playable[position.to_move]:
            break
        if not (theirs := playable[1 - position.to_move]):
            return zugzwang_rule(game_of(position.rules), *every)
        position = position.play(_cells(position, theirs)[0][0] - 1)
    return NO_RULE


def winning_cells(position: Position) -> list[tuple[int, int]]:
    """The (column, row) cells, from 1, of the lines that won the game."""
    if position.winner is None or position.rules.variant == "pop10":
        return []
    return _cells(position, _survey_of(position, position.winner)[2])
