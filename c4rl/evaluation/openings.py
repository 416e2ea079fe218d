"""Openings for matches. Without them, two deterministic players would play the same two games forever."""

import numpy as np

from c4rl.game import Position, Rules
from c4rl.game.bitboard import game_of
from c4rl.game.tactics import safe_actions, winning_actions
from c4rl.solver.judge import UNPROVEN, Judge

_SOLVE_SECONDS = 0.5
_PATIENCE = 300  # tries in a row that give nothing new, before the openings get a ply longer
_MOST_TIMEOUTS = 5  # after this many, the board is taken to be beyond the solver


def make_openings(rules: Rules, count: int, plies: int, seed: int) -> tuple[list[Position], int]:
    """`count` openings, and how many of them are proven draws.

    They are distinct, also from each other's mirror images, and not known to favour either side. If a game
    has too few of those, lopsided ones fill the gap, and then repeats. 0 plies means the empty board.
    """
    if plies == 0:
        return [Position(rules)] * count, 0
    rng, judge = np.random.default_rng(seed), Judge(rules, seconds=_SOLVE_SECONDS, weak=True)
    fair: list[Position] = []
    lopsided: list[Position] = []
    seen: set[bytes] = set()
    drawn = misses = timeouts = 0
    for length in range(plies, plies + 8):
        while len(fair) < count and misses < _PATIENCE:
            position, misses = _random_opening(rules, length, rng), misses + 1
            if position is None or position.to_planes().tobytes() in seen:
                continue
            seen |= {position.to_planes().tobytes(), position.to_planes()[..., ::-1].tobytes()}
            verdict = judge.classes([position])[0] if timeouts < _MOST_TIMEOUTS else UNPROVEN
            timeouts += verdict == UNPROVEN and rules.variant == "classic"
            if verdict in (0, UNPROVEN):
                fair.append(position)
                drawn, misses = drawn + int(verdict == 0), 0
            else:
                lopsided.append(position)
        misses = 0
    openings = fair + lopsided or [Position(rules)]
    return [openings[index % len(openings)] for index in range(count)], drawn


def _random_opening(rules: Rules, plies: int, rng: np.random.Generator) -> Position | None:
    position, game = Position(rules), game_of(rules)
    for _ in range(plies):
        safe = safe_actions(game, position.state)
        if not safe:
            return None
        position = position.play(rng.choice([action for action in range(game.actions) if safe >> action & 1]))
        if position.is_over or winning_actions(game, position.state):
            return None
    return position
