"""The solver as a player."""

import numpy as np

from c4rl.agents.baselines import Baseline
from c4rl.compiled import Array
from c4rl.game import Rules
from c4rl.game.position import positions_of
from c4rl.settings.machine import usable_cores
from c4rl.solver.judge import Judge


class PerfectAgent(Baseline):
    """The fastest win, else a draw, else the longest loss. It draws lots between equal moves."""

    name = "perfect"
    variants = ("classic",)
    _judge: Judge | None = None

    def warm_up(self) -> None:
        self._judge = Judge(self.rules or Rules(), threads=usable_cores())

    def choose(self, rules: Rules, states: Array, seeds: Array) -> Array:
        if self._judge is None or self._judge.rules != rules:
            self._judge = Judge(rules, threads=usable_cores())
        distinct, inverse = np.unique(states, return_inverse=True)
        scores = self._judge.scores(positions_of(rules, distinct))[inverse]
        best = [np.flatnonzero(row == row.max()) for row in scores]
        return np.array([equal[seed % len(equal)] for equal, seed in zip(best, seeds, strict=True)], np.int64)
