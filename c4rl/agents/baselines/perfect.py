"""The solver as a player."""

import math
from typing import Self

import numpy as np

from c4rl.agents.baselines.base import Baseline
from c4rl.agents.questions import Budget, Question
from c4rl.compiled import Array
from c4rl.errors import logger
from c4rl.game import Rules
from c4rl.game.position import positions_of
from c4rl.solver.solver import UNKNOWN, Score, Solver
from c4rl.system.machine import usable_cores
from c4rl.system.stopping import Stop

_QUICK_CELLS = 40  # an empty board of up to this size is solved within minutes


class PerfectAgent(Baseline):
    """The fastest win, else a draw, else the longest loss. It draws lots between equal moves.

    If it is stopped, or runs out of a time given by `with_budget`, it plays by what it has proven so far.
    """

    name = "perfect"
    variants = ("classic",)
    uses_solver = True
    _solver: Solver | None = None

    def warm_up(self) -> None:
        self._solver_for(self.rules or Rules())

    def with_budget(self, budget: Budget) -> Self:
        self.warm_up()  # so that the two share one solver, and what its table has learnt
        return super().with_budget(budget)

    def _solver_for(self, rules: Rules) -> Solver:
        solver = self._solver
        if solver is None or solver.rules != rules:
            solver = self._solver = Solver(rules, threads=usable_cores())
            if rules != Rules() and rules.cells > _QUICK_CELLS:
                logger.warning(f"{rules} has no book, so perfect may think for hours.")
        return solver

    def _moves(self, question: Question, seeds: Array) -> Array:
        rules, (distinct, inverse) = question.rules, np.unique(question.states, return_inverse=True)
        stop = Stop(question.stop, seconds=self.budget.seconds and self.budget.seconds * len(distinct))
        positions = positions_of(rules, distinct)
        # Beside a win at once, the other moves need no solving, which could take hours on a large board.
        wins = [each.winning_actions() for each in positions]
        hard = [each for each, won in zip(positions, wins, strict=True) if not won]
        solved = map(_best_actions, self._solver_for(rules).analyze_many(hard, stop=stop))
        best = [won or next(solved) for won in wins]
        drawn = (best[i][seed % len(best[i])] for i, seed in zip(inverse, seeds, strict=True))
        return np.fromiter(drawn, np.int64)


def _best_actions(scores: list[Score | None]) -> list[int]:
    """An unproven action ranks between a draw and any loss, and higher the nearer it is to the centre."""

    def rank(action: int, score: Score | None) -> float:
        if score is UNKNOWN:
            return -(1 + abs(2 * action + 1 - len(scores))) / (1 + len(scores))
        return -math.inf if score is None else score

    ranks = [rank(action, score) for action, score in enumerate(scores)]
    return [action for action, each in enumerate(ranks) if each == max(ranks)]
