"""What search knows of a position from the rules alone, before it asks the network."""

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import each_of
from c4rl.game.bitboard import CLASSIC, KernelRules, column_cells, threats
from c4rl.game.moves import legal_actions
from c4rl.game.state import ONGOING, State
from c4rl.game.tactics import safe_actions, skip_forced, winning_actions
from c4rl.search.forcing import NO_END, end_by_force, end_by_pairing
from c4rl.search.proofs import settle
from c4rl.search.tree import LOSS, WIN, Options


@inline
def mark_root(game: KernelRules, state: State, root: Record) -> None:
    """Settle the actions that win at once, or else those that lose at once."""
    wins = winning_actions(game, state)
    for action in each_of(wins):
        settle(root, action, WIN, state.ply + 1)
    for action in each_of(0 if wins else root.playable & ~safe_actions(game, state)):
        settle(root, action, LOSS, state.ply + 2)


@kernel
def mark_fastest_wins(game: KernelRules, state: State, moves: int, stack: Array, root: Record) -> None:
    """Settle the shortest wins by force, as search stops at the first win that it happens to prove."""
    for most in range(1, moves + 1):
        for column in range(0 if root.won else game.width):
            end = end_by_force(game, state.mine, state.theirs, column_cells(game, column), most, False, stack)
            if end != NO_END:
                settle(root, column, WIN, end)


@inline
def arrive(game: KernelRules, options: Options, state: State, stack: Array) -> tuple[State, int, int, int]:
    """What the rules say about a state, as `skip_forced` gives it, and as far as the options let them."""
    if options.tactics or state.winner != ONGOING:
        state, actions, result, end = skip_forced(game, state)
    else:
        actions, result, end = legal_actions(game, state), 0, 0
    if actions == 0 or game.variant != CLASSIC:
        return state, actions, result, end
    mine, theirs = state.mine, state.theirs
    if options.zugzwang:
        end = end_by_pairing(game, mine, theirs, threats(game, theirs, game.board & ~(mine | theirs)))
        if end != NO_END:
            return state, 0, LOSS, end
    if options.tactics and options.forcing:
        end = end_by_force(game, mine, theirs, game.board, options.forcing, options.zugzwang, stack)
        if end != NO_END:
            return state, 0, WIN, end
    return state, actions, 0, 0
