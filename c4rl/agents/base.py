"""What an agent is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from c4rl.compiled import Array
from c4rl.errors import UserError, brief
from c4rl.game import Position, Rules
from c4rl.game.position import positions_of


class Forfeit(Exception):
    """An outside agent failed to give a legal move. The message says how."""


@dataclass(frozen=True)
class Budget:
    """How hard to think about a move: a count (simulations or plies), or else a time."""

    count: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Thought:
    """What a searching agent makes of a position. Lists have an item for every action."""

    action: int
    value: float  # from -1 to 1, for the side to move
    prior: list[float]
    visits: list[int]
    best_line: list[int]
    simulations: int


class Agent:
    """Chooses actions in unfinished positions. A subclass defines `act`, `act_many` or both."""

    name: str = "agent"
    rules: Rules | None = None  # None if it plays any game
    can_think = False  # whether it defines `think`
    one_game_at_a_time = False  # whether it keeps state through a game, so that games must not interleave

    def act(self, position: Position) -> int:
        if type(self).act_many is Agent.act_many:
            raise NotImplementedError(f"{type(self).__name__} must define act or act_many")
        return self.act_many([position])[0]

    def act_many(self, positions: Sequence[Position]) -> list[int]:
        return [self.act(position) for position in positions]

    def choose(self, rules: Rules, states: Array, seeds: Array) -> Array:
        """`act_many` for an array of states. An agent that draws at random does so from each state's seed."""
        return np.array(self.act_many(positions_of(rules, states)), np.int64)

    def attempt(self, positions: Sequence[Position]) -> Sequence[int | Forfeit]:
        """`act_many` for tournaments, where an outside agent's failure costs it one game only."""
        return self.act_many(positions)

    def warm_up(self) -> None:
        """Compile and load whatever a move needs, so that the first timed one is not late."""

    def new_game(self) -> None:
        """Called before each game, if the agent plays one at a time."""

    def think(self, position: Position) -> Thought:
        raise UserError(f"{self.name} has no policy or value to show; use a trained player or rollout")

    def reseed(self, seed: int) -> None:
        """Restart the agent's random choices, if it makes any."""

    def close(self) -> None:
        """End the threads and processes that the agent has started."""

    def check(self, positions: Sequence[Position]) -> None:
        """Refuse positions that the agent cannot move in."""
        for position in positions:
            if not isinstance(position, Position):
                raise UserError(f"expected a Position, not {brief(position)}; see Position.from_moves")
            if self.rules is not None and position.rules is not self.rules and position.rules != self.rules:
                raise UserError(f"{self.name} plays {self.rules}, not {position.rules}")
            if position.is_over:
                raise UserError("the game is over, so there is no move to choose")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
