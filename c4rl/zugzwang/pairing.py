"""A bound that needs no search: the opponent answers every move from a fixed pairing of the cells.

This generalises Victor Allis's Claimeven to any board. Pair off each column's empty cells from the
top down. Whenever the mover takes the lower cell of a pair, the opponent (the follower) takes the upper.
A column with an odd number of empty cells has its landing cell left loose, and the follower answers
one loose cell with another. That always works if the number of cells is even. So if the mover has no
line even with every lower and every loose cell, the mover cannot win.

A column may also be paired from one of the follower's threats down, since the game ends there. That
changes the count by the cells above the threat, which is how an odd threat wins on 7x6.
"""

from c4rl.compiled import inline, kernel
from c4rl.compiled.bits import each_of, popcount
from c4rl.game.bitboard import KernelRules, column_cells, has_line, landing_cells, threats, up_to
from c4rl.game.state import State

NO_BOUND = 63  # beyond any real score: the largest board has 124 cells


@kernel
def score_bound(game: KernelRules, state: State) -> int:
    """`pairing_bound` for an unfinished state of a classic game."""
    their_threats = threats(game, state.theirs, game.board & ~(state.mine | state.theirs))
    return pairing_bound(game, state.mine, state.theirs, their_threats)


@inline
def best_result(game: KernelRules, state: State) -> int:
    """The most that a pairing leaves the mover: -1 for a loss, 0 for a draw, or 1 if there is none."""
    return max(-1, min(score_bound(game, state), 1))


@inline
def pairing_bound(game: KernelRules, mine: int, theirs: int, their_threats: int) -> int:
    """An upper bound on the mover's score, or NO_BOUND."""
    empty = game.board & ~(mine | theirs)
    landing = landing_cells(game, mine | theirs)
    upper = game.odd_rows if game.height & 1 else game.board & ~game.odd_rows
    waiting = their_threats & ~landing
    if popcount(empty) & 1 == 0:
        return _follow(game, mine, theirs, empty, landing, upper, waiting & upper)
    for threat in each_of(waiting & ~upper):  # with an odd number of cells above it, the count is even
        flipped = upper ^ column_cells(game, threat // (game.height + 1))
        bound = _follow(game, mine, theirs, empty, landing, flipped, waiting & flipped)
        if bound != NO_BOUND:
            return bound
    return NO_BOUND if has_line(game, mine | empty) else 0


@inline
def _follow(
    game: KernelRules, mine: int, theirs: int, empty: int, landing: int, upper: int, ends: int
) -> int:
    """The bound when the follower claims the `upper` cells, and columns stop at the threats in `ends`."""
    in_play = empty & up_to(game, ends)
    loose = landing & upper
    reach = mine | (in_play & ~upper)
    if popcount(loose) == 2:  # they answer each other, so the mover gets only one
        one = loose & -loose
        if has_line(game, reach | one) or has_line(game, reach | (loose ^ one)):
            return NO_BOUND
    elif has_line(game, reach | loose):
        return NO_BOUND
    # A line of claimed cells wins for the follower (Allis's Aftereven), with the cells above its last disc
    # still empty. Each round drops the highest claim in every column, to see how early that must be.
    claimed, bound = in_play & upper & ~loose, 0
    while has_line(game, theirs | claimed):
        bound -= 1
        if claimed == 0:
            break
        claimed &= claimed >> 2
    return min(bound, -1 - popcount(empty & ~in_play) // 2) if bound else 0
