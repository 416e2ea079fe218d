"""What the baselines share, and the simplest of them: `random`."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from c4rl.agents.base import BuiltInAgent
from c4rl.agents.questions import Budget, Question, Reply
from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import random_member
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.game.bitboard import KernelRules, game_of
from c4rl.game.moves import legal_actions
from c4rl.game.state import load
from c4rl.settings.rules import check_rules
from c4rl.system.machine import usable_cores
from c4rl.system.stopping import Stop, pool_until


class Baseline(BuiltInAgent):
    """Each move is a function of the position and one seed, so batching and threads do not change it.

    A subclass defines `move`, which keeps to `self.budget` and looks at the question's `stop` now and then.
    """

    variants: ClassVar[tuple[str, ...]] = ("classic", "popout", "pop10")
    gains_from_threads: ClassVar[bool] = True

    def __init__(self, rules: Rules | None = None, budget: Budget | None = None, seed: int = 0) -> None:
        check_rules(rules)
        if budget and self.budget == Budget():  # the class has the default, if it takes one
            raise UserError(f"{self.name} takes no budget; leave out the @")
        self.rules, self.budget = rules, self._checked(budget or self.budget)
        self._check_variant(rules or Rules())
        self.reseed(seed)

    def with_budget(self, budget: Budget) -> Self:
        return super().with_budget(self._checked(budget))

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def warm_up(self) -> None:
        question = Question.about([Position(self.rules or Rules())], seeds=np.zeros(1, np.int64))
        self.with_budget(Budget(count=1))._reply(question)

    def move(self, position: Position, seed: int, question: Question) -> int:
        raise NotImplementedError

    def _reply(self, question: Question) -> Reply:
        self._check_variant(question.rules)
        count = len(question.states)
        seeds = self._rng.integers(2**63, size=count) if question.seeds is None else question.seeds
        return Reply(self._moves(question, seeds))

    def _moves(self, question: Question, seeds: Array) -> Array:
        stop, work = Stop(question.stop), (question.positions, seeds.tolist())
        move = partial(self.move, question=replace(question, stop=stop))
        if len(seeds) == 1 or not self.gains_from_threads:
            return np.fromiter(map(move, *work), np.int64)
        with pool_until(stop, usable_cores()) as pool:
            return np.fromiter(pool.map(move, *work), np.int64)

    def _checked(self, budget: Budget) -> Budget:
        if budget.count == 0:
            raise UserError(f"{type(self).name} needs a budget of at least 1")
        return budget

    def _check_variant(self, rules: Rules) -> None:
        if rules.variant not in self.variants:
            kind, known = type(self).name, " and ".join(self.variants)
            raise UserError(f"{kind} does not apply to {rules.variant}, only to {known}; try rollout")


class RandomAgent(Baseline):
    """Any legal action, uniformly."""

    name = "random"

    def with_budget(self, budget: Budget) -> Self:
        return self

    def _moves(self, question: Question, seeds: Array) -> Array:
        actions = seeds.copy()
        _draw_actions(game_of(question.rules), question.states, actions)
        return actions


@kernel
def _draw_actions(game: KernelRules, states: Array, seeds: Array) -> None:
    """Replace each seed with the action drawn from it."""
    for i in range(len(states)):
        seeds[i] = random_member(seeds[i : i + 1], legal_actions(game, load(states[i])))
