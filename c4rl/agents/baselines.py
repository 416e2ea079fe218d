"""What the baselines share, and the simplest of them: `random`."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import numpy as np

from c4rl.agents.base import Agent, Budget
from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import random_member
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.game.bitboard import Game, game_of
from c4rl.game.moves import legal_actions
from c4rl.game.position import positions_of
from c4rl.game.state import load, pack
from c4rl.settings.machine import usable_cores


class Baseline(Agent):
    """Each move is a function of the position and one seed, so batching and threads do not change it."""

    variants: ClassVar[tuple[str, ...]] = ("classic", "popout", "pop10")
    default_budget: ClassVar[Budget | None] = None  # None if it takes no budget

    def __init__(self, rules: Rules | None = None, budget: Budget | None = None, seed: int = 0) -> None:
        self.kind = self.name
        if budget and not self.default_budget:
            raise UserError(f"{self.kind} takes no budget; leave out the @")
        if budget and budget.count == 0:
            raise UserError(f"{self.kind} needs a budget of at least 1")
        self.rules, self.budget = rules, budget or self.default_budget or Budget()
        self._check_variant(rules or Rules())
        self.halt = threading.Event()  # while it is set, a search ends early with its best move so far
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def warm_up(self) -> None:
        rules, budget = self.rules or Rules(), self.budget
        self.budget = Budget(count=1)
        self.choose(rules, pack([Position(rules).state]), np.zeros(1, np.int64))
        self.budget = budget

    def act_many(self, positions: Sequence[Position]) -> list[int]:
        self.check(positions)
        if len({position.rules for position in positions}) != 1:
            return [self.act(position) for position in positions]
        self._check_variant(positions[0].rules)
        seeds = self._rng.integers(2**63, size=len(positions))
        actions: list[int] = self.choose(positions[0].rules, pack(p.state for p in positions), seeds).tolist()
        return actions

    def choose(self, rules: Rules, states: Array, seeds: Array) -> Array:
        work = (positions_of(rules, states), seeds.tolist())
        if len(states) == 1:
            return np.array(list(map(self.move, *work)), np.int64)
        pool = ThreadPoolExecutor(usable_cores())
        try:
            return np.array(list(pool.map(self.move, *work)), np.int64)
        finally:  # after Ctrl-C, searches are still running
            self.halt.set()
            pool.shutdown(cancel_futures=True)
            self.halt.clear()

    def move(self, position: Position, seed: int) -> int:
        raise NotImplementedError

    def _check_variant(self, rules: Rules) -> None:
        if rules.variant not in self.variants:
            known = " and ".join(self.variants)
            raise UserError(f"{self.kind} does not apply to {rules.variant}, only to {known}; try rollout")


class RandomAgent(Baseline):
    """Any legal action, uniformly."""

    name = "random"

    def choose(self, rules: Rules, states: Array, seeds: Array) -> Array:
        actions = seeds.copy()
        _draw_actions(game_of(rules), states, actions)
        return actions


@kernel
def _draw_actions(game: Game, states: Array, seeds: Array) -> None:
    """Replace each seed with the action drawn from it."""
    for i in range(len(states)):
        seeds[i] = random_member(seeds[i : i + 1], legal_actions(game, load(states[i])))
