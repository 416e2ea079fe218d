"""Openings for matches. Without them, two deterministic players would play the same two games forever."""

from collections.abc import Iterator
from itertools import cycle, repeat

import numpy as np

from c4rl.game import Position, Rules
from c4rl.solver.judge import RepeatableJudge
from c4rl.solver.prover import DepthProver
from c4rl.solver.scores import UNPROVEN
from c4rl.solver.solver import UNKNOWN

_SOLVE_NODES = 5_000_000
_PATIENCE = 300  # tries in a row that give nothing new, before the openings get a ply longer
_MOST_UNSOLVED = 5  # after this many, the board is taken to be beyond the solver, and only the prover looks


def openings(rules: Rules, plies: int, seed: int) -> Iterator[tuple[Position, bool]]:
    """Openings without end, each with whether it is a proven draw. They depend on the arguments alone.

    They are distinct, also from each other's mirror images, and not known to favour either side. If a game
    has too few of those, lopsided ones follow, and then repeats. 0 plies means the empty board.
    """
    yield from cycle(_distinct_openings(rules, plies, seed) if plies else ())
    yield from repeat((Position(rules), False))  # if there are none


def _distinct_openings(rules: Rules, plies: int, seed: int) -> Iterator[tuple[Position, bool]]:
    rng, judge = np.random.default_rng(seed), RepeatableJudge(rules, _SOLVE_NODES, weak=True)
    prover = DepthProver(rules) if rules.variant == "classic" else None  # with pops, the judge is one
    lopsided: list[Position] = []
    seen: set[bytes] = set()
    unsolved = 0
    for length in range(plies, plies + 8):
        misses = 0
        while misses < _PATIENCE:
            position, misses = _random_opening(rules, length, rng), misses + 1
            if position is None or position.to_planes().tobytes() in seen:
                continue
            seen |= {position.to_planes().tobytes(), position.to_planes()[..., ::-1].tobytes()}
            verdict = judge.classes([position])[0] if unsolved < _MOST_UNSOLVED else UNPROVEN
            may_be_even = verdict in (0, UNPROVEN)
            if verdict == UNPROVEN and prover:
                unsolved += 1
                may_be_even = prover.solve(position) is UNKNOWN
            if may_be_even:
                misses = 0
                yield position, bool(verdict == 0)
            else:
                lopsided.append(position)
    yield from ((position, False) for position in lopsided)


def _random_opening(rules: Rules, plies: int, rng: np.random.Generator) -> Position | None:
    position = Position(rules)
    for _ in range(plies):
        if not (safe := position.safe_actions()):
            return None
        position = position.play(rng.choice(safe))
        if position.is_over or position.winning_actions():
            return None
    return position
