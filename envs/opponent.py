"""An agent as the opponent on a row of boards."""

import copy
from typing import Any

import numpy as np

from c4rl.agents import Agent, Question, load_agent
from c4rl.agents.specs import makes_new_agent
from c4rl.compiled import Array
from c4rl.game import Rules


class Opponent:
    """One agent answers for all boards at once, unless it keeps state: then each board has its own."""

    def __init__(self, spec: Any, rules: Rules, seeds: list[int]) -> None:
        """`seeds` has one for each board."""
        self.rules, self.agent = rules, load_agent(spec, rules, seeds[0])
        self._agents, self._is_made_here = [self.agent], makes_new_agent(spec)
        if self.agent.one_game_at_a_time:
            self._agents += [self._another(spec, seed) for seed in seeds[1:]]
        self._is_shared = any(other is self.agent for other in self._agents[1:])
        for agent in self._agents:
            agent.warm_up()

    def reseed(self, seeds: list[int | None]) -> None:
        for agent, seed in zip(self._agents, seeds, strict=False):
            if seed is not None:
                agent.reseed(seed)

    def moves(self, boards: Array, states: Array, seeds: Array, are_new: Array) -> Array:
        """An action for each of `states`, which are those of the numbered `boards`."""
        if not self.agent.one_game_at_a_time:
            return self.agent.respond(Question(self.rules, states, seeds)).actions_or_raise()
        actions = np.empty(len(boards), np.int64)
        for index, board in enumerate(boards):
            one, new_game = slice(index, index + 1), bool(are_new[index]) or self._is_shared
            question = Question(self.rules, states[one], seeds[one], new_game)
            actions[one] = self._agents[board].respond(question).actions_or_raise()
        return actions

    def close(self) -> None:
        for agent in self._agents:
            if self._is_made_here or agent is not self.agent:
                agent.close()

    def _another(self, spec: Any, seed: int) -> Agent:
        """An object that cannot be copied plays on all boards, and takes every move for a new game."""
        if self._is_made_here:
            return load_agent(spec, self.rules, seed)
        try:
            return copy.deepcopy(self.agent)
        except (TypeError, copy.Error):
            return self.agent
