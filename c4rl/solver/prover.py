"""A depth-limited prover for games that the solver cannot finish: a proven win or loss, or no answer."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import each_of, scramble, wide
from c4rl.game import Position, Rules
from c4rl.game.bitboard import POP10, KernelRules, disc_key, game_of, word_dtype
from c4rl.game.moves import DISCS_TO_WIN, legal_actions, play
from c4rl.game.state import NOBODY, ONGOING, State, counters
from c4rl.game.tactics import winning_actions
from c4rl.settings.rules import check_rules
from c4rl.solver.solver import UNKNOWN, Score
from c4rl.system.stopping import run_stoppably
from c4rl.system.unshared import PerThread

DEPTHS = {"classic": 7, "popout": 7, "pop10": 11}  # about 10 ms a position
WIDE_DEPTH = 5  # with up to 25 columns, depth 7 would take seconds
_TABLE_BITS = 16


@cache
def _entry(word: np.dtype) -> np.dtype:
    return np.dtype([("discs", word), ("rest", "i8"), ("wins", "i8")])


class DepthProver:
    """Looks `depth` plies ahead. A win on ply `n` of the game scores `longest_game + 1 - n`."""

    def __init__(
        self, rules: Rules, depth: int | None = None, *, weak: bool = False, seconds: float | None = None
    ) -> None:
        check_rules(rules)
        self.rules, self.weak, self.seconds = rules, weak, seconds
        self.depth = depth or (WIDE_DEPTH if rules.is_wide else DEPTHS[rules.variant])
        self._tables: PerThread[Array] = PerThread()  # an entry is not written in one piece
        self._score(self._table(), Position(rules), 0, 0, np.zeros(1, bool))  # compile off the clock

    def solve(self, position: Position) -> Score:
        """The score for the side to move."""
        work = partial(self._score, self._table(), position, position.to_move, self.depth)
        return run_stoppably(work, self.seconds)

    def analyze(self, position: Position) -> list[Score | None]:
        """The mover's score after each action, or None where it is illegal."""
        score, mover, legal = partial(self._score, self._table()), position.to_move, position.legal_actions()

        def work(stop: Array) -> dict[int, Score]:
            return {each: score(position.play(each), mover, self.depth - 1, stop) for each in legal}

        return list(map(run_stoppably(work, self.seconds).get, range(self.rules.num_actions)))

    def solve_many(self, positions: Iterable[Position], *, stop: object = None) -> Iterator[Score]:
        """As the solver's, but with no need of `stop`, since the depth keeps it quick."""
        return map(self.solve, positions)

    def analyze_many(
        self, positions: Iterable[Position], *, stop: object = None
    ) -> Iterator[list[Score | None]]:
        return map(self.analyze, positions)

    def _table(self) -> Array:
        return self._tables.get(lambda: np.zeros(1 << _TABLE_BITS, _entry(word_dtype(self.rules))))

    def _score(self, table: Array, position: Position, player: int, depth: int, stop: Array) -> Score:
        """Deepens a ply at a time, so the first win found is the fastest."""
        if position.state.winner == NOBODY:
            return 0
        game, state = game_of(self.rules), position.state
        for plies in range(depth + 1):
            for winner, sign in ((player, 1), (1 - player, -1)):
                wins = _can_force(game, table, state, winner, plies, stop)
                if stop[0]:
                    return UNKNOWN
                if wins:
                    return sign * (1 if self.weak else self.rules.longest_game + 1 - state.ply - plies)
        return UNKNOWN


@kernel
def _can_force(game: KernelRules, table: Array, state: State, player: int, depth: int, stop: Array) -> bool:
    """Whether `player` can force a win within `depth` plies.

    The player needs one action that works, and the opponent needs one that does not.
    Once `stop` is set, the answer means nothing.
    """
    if state.winner != ONGOING or depth == 0:
        return state.winner == player
    attacking = state.mover == player
    if game.variant == POP10 and (state.my_kept if attacking else state.their_kept) + depth < DISCS_TO_WIN:
        return False
    if winning_actions(game, state):
        return attacking
    if depth == 1 and attacking:
        return False
    discs = disc_key(game, state.mine, state.mine | state.theirs)
    rest = counters(state) << 16 | depth << 1 | player
    entry = table[scramble(discs ^ scramble(rest)) & (len(table) - 1)]
    if wide(entry.discs) == discs and entry.rest == rest:
        return bool(entry.wins)
    wins = not attacking
    for action in each_of(legal_actions(game, state)):
        wins = _can_force(game, table, play(game, state, action), player, depth - 1, stop)
        if stop[0]:
            return False
        if wins == attacking:
            break
    entry.discs, entry.rest, entry.wins = discs, rest, wins
    return wins
