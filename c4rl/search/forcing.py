"""Wins by force under classic rules: every move leaves the opponent one reply that does not lose at once.

Such a line has no branches for the opponent, so it is cheap to follow. It wins when no reply is left,
or when a pairing of the empty cells holds. It uses the rules alone, and finds only some of the wins.
"""

import numpy as np

from c4rl.compiled import Array, inline, kernel
from c4rl.compiled.bits import popcount, wide
from c4rl.game.bitboard import KernelRules, landing_cells, threats, word_dtype
from c4rl.game.tactics import safe_drops
from c4rl.settings.method import MOST_FORCING
from c4rl.settings.rules import Rules
from c4rl.zugzwang.pairing import pairing_bound

NO_END = 0


def forcing_stack(rules: Rules) -> Array:
    """Room for the positions that wait to be searched: (the mover's discs, the opponent's)."""
    return np.zeros((MOST_FORCING * rules.width, 2), word_dtype(rules))


@inline
def end_by_pairing(game: KernelRules, mine: int, theirs: int, their_threats: int) -> int:
    """The ply by which the mover has lost to a pairing, or NO_END."""
    bound = pairing_bound(game, mine, theirs, their_threats)
    if bound >= 0:
        return NO_END
    latest = game.max_plies + 2 + 2 * bound  # the other side wins on its last ply up to this one
    return int(latest - ((latest ^ popcount(mine | theirs)) & 1))


@kernel
def end_by_force(
    game: KernelRules, mine: int, theirs: int, first: int, moves: int, pairings: bool, stack: Array
) -> int:
    """The ply by which the mover wins with up to `moves` such moves, or NO_END.

    The mover has no win at once, and begins on one of the cells `first`.
    """
    stack[0, 0], stack[0, 1], height = mine, theirs, 1
    last_ply = popcount(mine | theirs) + 2 * (moves - 1)  # before the last of them
    while height:
        height -= 1
        mine, theirs = wide(stack[height, 0]), wide(stack[height, 1])
        ply, empty = popcount(mine | theirs), game.board & ~(mine | theirs)
        drops = safe_drops(landing_cells(game, mine | theirs), threats(game, theirs, empty))
        drops, first = drops & first, game.board
        while drops:
            drop = drops & -drops
            drops ^= drop
            landing = landing_cells(game, mine | drop | theirs)
            danger = threats(game, mine | drop, empty ^ drop)
            replies = safe_drops(landing, danger)
            if landing and not replies:
                return int(ply + 3)
            end = end_by_pairing(game, theirs, mine | drop, danger) if pairings else NO_END
            if end != NO_END:
                return end
            if popcount(replies) == 1 and ply < last_ply:
                stack[height, 0], stack[height, 1] = mine | drop, theirs | replies
                height += 1
    return NO_END
