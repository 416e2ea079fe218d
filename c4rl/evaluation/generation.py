"""Make a suite: positions from random and from strong play, by phase, with every action's score."""

import math

import numpy as np

from c4rl.compiled import Array
from c4rl.game import Position, Rules, format_moves
from c4rl.settings.evaluation import NODES_A_SECOND
from c4rl.solver.judge import RepeatableJudge
from c4rl.solver.scores import ILLEGAL, UNPROVEN, position_class

PHASES = ("opening", "middle", "end")
SET_SIZE = 1000
_PER_GAME = 2  # positions that one game gives to each phase
_SLIP = 0.05  # how often strong play moves at random
_TEMPERATURE = 1.5  # in strong play, a move that scores this much less is e times less likely
_MOST_FOR_ONE = 1 / 200  # of all the nodes, for one position
_SMALLEST_SHARE = 0.05  # of the largest set: a few positions must not count as a whole set in the mean
_PATIENCE = 100  # games in a row that add nothing, after which a small board is taken to be exhausted


def phase_of(position: Position) -> str:
    """By thirds of the board: on 7x6, plies 0 to 13, 14 to 27, and 28 on."""
    return PHASES[min(2, 3 * position.ply // position.rules.cells)]


def generate_suite(
    rules: Rules, *, seconds: float | None = None, size: int = SET_SIZE, seed: int = 0
) -> dict[str, dict[str, list[int]]]:
    """Sets of up to `size` positions as {name: {moves: scores}}.

    `seconds` stands for solver nodes, so the same arguments give the same sets on any machine.
    """
    maker = _Maker(rules, seconds, size, seed)
    idle = {"random": 0, "strong": 0}
    while not maker.is_spent() and min(idle.values()) < _PATIENCE:
        for style in idle:
            if idle[style] < _PATIENCE:
                idle[style] = 0 if maker.sample_game(style) else idle[style] + 1
    least = max(1, _SMALLEST_SHARE * max(map(len, maker.sets.values())))
    return {name: rows for name, rows in maker.sets.items() if len(rows) >= least}


class _Maker:
    def __init__(self, rules: Rules, seconds: float | None, size: int, seed: int) -> None:
        self.rules, self.size, self.rng = rules, size, np.random.default_rng(seed)
        self.judge = RepeatableJudge(rules, seconds * NODES_A_SECOND * _MOST_FOR_ONE if seconds else None)
        self.seconds = seconds or math.inf
        names = (f"{style}_{phase}" for style in ("random", "strong") for phase in PHASES)
        self.sets: dict[str, dict[str, list[int]]] = {name: {} for name in names}
        self.seen: set[Position] = set()
        self.too_hard = -1.0  # up to this ply the solver has run out of nodes, so it is no longer asked

    def is_spent(self) -> bool:
        return self.judge.clock() >= self.seconds

    def sample_game(self, style: str) -> bool:
        """Play a game and keep a few of its positions. False if none was new."""
        wanted = [phase for phase in PHASES if len(self.sets[f"{style}_{phase}"]) < self.size]
        position, actions = Position(self.rules), self.rules.num_actions
        found: dict[str, list[Position]] = {phase: [] for phase in wanted}
        known: dict[Position, Array] = {}
        # As in Pons's sets, nobody hands over a win at once while there is a choice.
        while wanted and not position.is_over and not position.winning_actions():
            if PHASES.index(phase_of(position)) > PHASES.index(wanted[-1]):
                break
            if phase_of(position) in found and position not in self.seen:
                found[phase_of(position)].append(position)
            weights = np.isin(range(actions), position.safe_actions()).astype(float)
            if not weights.any():
                break
            if style == "strong" and self.rng.random() > _SLIP:
                known[position] = self._scores(position)
                scores = np.where(known[position] == UNPROVEN, 0, known[position])
                weights *= np.exp((scores - scores.max()) / _TEMPERATURE) + 1e-12
            position = position.play(self.rng.choice(actions, p=weights / weights.sum()))
        return sum(self._keep(f"{style}_{phase}", found[phase], known) for phase in wanted) > 0

    def _keep(self, name: str, candidates: list[Position], known: dict[Position, Array]) -> int:
        rows, kept = self.sets[name], 0
        for index in self.rng.permutation(len(candidates)):
            position = candidates[index]
            if kept == _PER_GAME or len(rows) == self.size:
                break
            scores = known[position] if position in known else self._scores(position)
            exact = self.rules.variant == "classic"
            if UNPROVEN not in scores if exact else position_class(scores) != UNPROVEN:
                rows[format_moves(position.history, self.rules)] = scores.tolist()
                self.seen.add(position)
                kept += 1
        return kept

    def _scores(self, position: Position) -> Array:
        if position.ply <= self.too_hard or self.is_spent():
            legal = np.isin(np.arange(self.rules.num_actions), position.legal_actions())
            return np.where(legal, UNPROVEN, ILLEGAL)
        scores: Array = self.judge.scores([position])[0]
        if self.rules.variant == "classic":  # the frontier rises with each failure and sinks with successes
            self.too_hard += 1 if UNPROVEN in scores else -0.01
        return scores
