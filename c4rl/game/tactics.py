"""What the rules alone say about the next two plies: wins at once, and moves that lose at once."""

from c4rl.compiled import inline, kernel
from c4rl.compiled.bits import each_of, lowest_index, popcount
from c4rl.game.bitboard import CLASSIC, POP10, KernelRules, columns_of, has_line, landing_cells, threats
from c4rl.game.moves import DISCS_TO_WIN, after_pop, legal_actions, play
from c4rl.game.state import ONGOING, State, outcome

NO_ACTION = -1


@inline
def safe_drops(landing: int, their_threats: int) -> int:
    """Classic rules only: the landing cells after which the opponent cannot win at once."""
    forced = landing & their_threats
    if forced:
        if forced & (forced - 1):
            return 0  # two threats, and one disc to block with
        landing = forced
    return landing & ~(their_threats >> 1)


@kernel
def winning_actions(game: KernelRules, state: State) -> int:
    """The actions that win at once, in a game that is not over."""
    wins = 0
    if game.variant == POP10:
        if state.my_kept == DISCS_TO_WIN - 1:
            for action in each_of(legal_actions(game, state)):
                wins |= (play(game, state, action).winner == state.mover) << action
        return wins
    cells = threats(game, state.mine, landing_cells(game, state.mine | state.theirs))
    if cells:
        wins = columns_of(game, cells)
    if game.variant != CLASSIC:
        for column in range(game.width):
            owned = state.mine >> (column * (game.height + 1)) & 1
            if owned and has_line(game, after_pop(game, state.mine, column)):
                wins |= 1 << (game.width + column)
    return wins


@kernel
def safe_actions(game: KernelRules, state: State) -> int:
    """The actions that neither lose nor let the opponent win at once, given that none wins at once."""
    if game.variant == CLASSIC:
        occupied = state.mine | state.theirs
        danger = threats(game, state.theirs, game.board & ~occupied)
        return columns_of(game, safe_drops(landing_cells(game, occupied), danger))
    # With pops a threat has more answers than a block, so each action is tried.
    safe = legal_actions(game, state)
    for action in each_of(safe):
        after = play(game, state, action)
        if after.winner == ONGOING:
            loses = after.mover != state.mover and winning_actions(game, after) != 0
        else:
            loses = after.winner == 1 - state.mover
        safe ^= loses << action
    return safe


@inline
def _sensible_actions(game: KernelRules, state: State) -> tuple[int, bool]:
    """The wins at once if there are any, or else the safe actions; and whether they are wins."""
    wins = winning_actions(game, state)
    return (wins, True) if wins else (safe_actions(game, state), False)


@kernel
def forced_action(game: KernelRules, state: State) -> int:
    """A win at once, or the only action that does not lose at once, or else NO_ACTION."""
    if state.winner != ONGOING:
        return NO_ACTION
    actions, are_wins = _sensible_actions(game, state)
    return int(lowest_index(actions)) if are_wins or popcount(actions) == 1 else NO_ACTION


@inline
def skip_forced(game: KernelRules, state: State) -> tuple[State, int, int, int]:
    """Follow forced moves, until the mover has a choice or the result is plain.

    Returns the state reached and its safe actions. If there is no choice, then there are none, and the
    last two are the result for that state's mover (1, 0 or -1) and the ply at which the game ends.
    """
    while state.winner == ONGOING:
        actions, are_wins = _sensible_actions(game, state)
        if are_wins:
            return state, 0, 1, state.ply + 1
        if actions == 0:
            return state, 0, -1, state.ply + 2
        if popcount(actions) > 1:
            return state, actions, 0, 0
        state = play(game, state, lowest_index(actions))
    return state, 0, outcome(state, state.mover), state.ply
