"""Play a number of an agent's games to their end, for a data file."""

import math
import threading
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from c4rl.agents import Agent, Question
from c4rl.agents.neural import NeuralAgent
from c4rl.alphazero.openings import random_openings
from c4rl.alphazero.selfplay import SelfPlay
from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.game.games import Games
from c4rl.game.position import positions_of
from c4rl.game.state import pack
from c4rl.networks.outputs import Evaluator
from c4rl.settings import TrainSettings
from c4rl.settings.commands import DataSettings
from c4rl.system.machine import usable_cores
from c4rl.system.stopping import pool_until

_GROUPS, _MOST_AT_ONCE, _NODES_A_GROUP = 8, 256, 150_000


def record_games(
    agent: Agent, rules: Rules, settings: DataSettings, on_progress: Callable[[int], None] = lambda _: None
) -> Games:
    """A network at a count of simulations plays as in self-play. Any other agent plays its usual moves."""
    agent.warm_up()
    if isinstance(agent, NeuralAgent) and agent.budget.count and not agent.budget.seconds:
        batches = _self_play(agent, settings)
    else:
        batches = _plain_play(agent, rules, settings)
    parts, done = [], 0
    for games in batches:
        parts.append(games)
        on_progress(done := done + len(games))
    return Games.join(parts)


class _Quota(SelfPlay):
    """Keeps the first games to start. The first to end would be the short ones."""

    def __init__(
        self, settings: TrainSettings, evaluator: Evaluator, seed: tuple[int, ...], quota: int
    ) -> None:
        super().__init__(settings, evaluator, seed)
        self.evaluator, self.to_start = evaluator, quota
        self.is_wanted, self.were_wanted = np.zeros(len(self.states), bool), list[Array]()

    def more(self, moves: int, stop: threading.Event) -> list[Games]:
        self._begin()
        self.were_wanted.clear()
        ended = self.play(self.evaluator, moves, stop).games
        return [Games.join(ended).where(np.concatenate(self.were_wanted))] if ended else []

    def _restart(self, games: Array) -> None:
        self.were_wanted.append(self.is_wanted[games])
        self.is_wanted[games] = np.arange(len(games)) < self.to_start
        self.to_start -= len(games)
        super()._restart(games)


def _self_play(agent: NeuralAgent, settings: DataSettings) -> Iterator[Games]:
    simulations, player, stop = agent.budget.count or 1, agent.player, threading.Event()
    has_room_for = min(_MOST_AT_ONCE, _NODES_A_GROUP // simulations)
    at_once = max(1, min(has_room_for, math.ceil(settings.games / _GROUPS / 4)))
    whole_games = {"resign_share": 0, "finishing_share": 0, "branch_share": 0}
    selfplay = {"games": at_once, "opening_plies": settings.opening_plies, **whole_games}
    search = agent.search.updated({"simulations": simulations})
    recipe = TrainSettings.from_dict({"game": player.rules, "search": search, "selfplay": selfplay})
    quotas, evaluator = [len(range(i, settings.games, _GROUPS)) for i in range(_GROUPS)], player.evaluator()
    groups = [_Quota(recipe, evaluator, (settings.seed, i), quota) for i, quota in enumerate(quotas) if quota]
    with pool_until(stop, settings.threads or usable_cores()) as pool:
        while groups:
            yield from chain.from_iterable(pool.map(lambda group: group.more(4, stop), groups))
            groups = [group for group in groups if group.is_wanted.any()]


def _plain_play(agent: Agent, rules: Rules, settings: DataSettings) -> Iterator[Games]:
    """The policy is the move that was made, and the value is the game's result."""
    rng, at_once = np.random.default_rng(settings.seed), 1 if agent.one_game_at_a_time else 64
    for first in range(0, settings.games, at_once):
        openings = random_openings(rules, min(at_once, settings.games - first), settings.opening_plies, rng)
        lines = [[position] for position in positions_of(rules, openings)]
        while going := [line for line in lines if not line[-1].is_over]:
            reply = agent.respond(Question.about((line[-1] for line in going), new_game=len(going[0]) == 1))
            if forfeits := list(reply.forfeits.values()):
                raise UserError(f"{agent.name} gave no move ({forfeits[0]}), so nothing was written")
            for line, action in zip(going, reply.actions, strict=True):
                line.append(line[-1].play(action))
        yield _games_of(rules, lines)


def _games_of(rules: Rules, lines: list[list[Position]]) -> Games:
    action = np.array([action for line in lines for action in line[-1].history], np.int8)
    policy = np.eye(rules.num_actions, dtype=np.float16)[action]
    games = Games(
        rules,
        lengths=np.array([len(line) - 1 for line in lines]),
        endings=pack(line[-1].state for line in lines),
        states=pack(position.state for line in lines for position in line[:-1]),
        action=action,
        prior=policy,
        policy=policy,
        value=np.zeros(len(action), np.float32),
    )
    games.value[:] = games.outcome
    return games
