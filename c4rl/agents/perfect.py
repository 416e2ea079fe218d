"""The solver as a player."""

import logging

import numpy as np

from c4rl.agents.baselines import Baseline
from c4rl.compiled import Array
from c4rl.game import Rules
from c4rl.game.position import positions_of
from c4rl.settings.machine import usable_cores
from c4rl.solver.judge import Judge

_QUICK_CELLS = 40  # an empty board of up to this size is solved within minutes


class PerfectAgent(Baseline):
    """The fastest win, else a draw, else the longest loss. It draws lots between equal moves."""

    name = "perfect"
    variants = ("classic",)
    _judge: Judge | None = None

    def warm_up(self) -> None:
        self._judge_for(self.rules or Rules())

    def _judge_for(self, rules: Rules) -> Judge:
        if self._judge is None or self._judge.rules != rules:
            self._judge = Judge(rules, threads=usable_cores())
            if rules != Rules() and rules.cells > _QUICK_CELLS:
                logging.getLogger("c4rl").warning(f"{rules} has no book, so perfect may think for hours.")
        return self._judge

    def choose(self, rules: Rules, states: Array, seeds: Array) -> Array:
        distinct, inverse = np.unique(states, return_inverse=True)
        scores = self._judge_for(rules).scores(positions_of(rules, distinct))[inverse]
        best = [np.flatnonzero(row == row.max()) for row in scores]
        return np.array([equal[seed % len(equal)] for equal, seed in zip(best, seeds, strict=True)], np.int64)
