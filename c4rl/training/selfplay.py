"""Self-play: a group of games that advance together, one searched move at a time."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import random_below, random_member
from c4rl.game.bitboard import Game, game_of
from c4rl.game.moves import play, play_all
from c4rl.game.state import ONGOING, START, STATE, store
from c4rl.game.tactics import safe_actions, winning_actions
from c4rl.networks.player import Evaluator
from c4rl.search import Results, Searcher
from c4rl.search.tree import LOSS, OPEN, WIN
from c4rl.settings import TrainSettings
from c4rl.training.replay import Samples
from c4rl.training.targets import STEP, fill_value_targets

_RESULTS = np.array([1, -1, 0], np.float32)  # for the first player, by `State.winner`


@dataclass
class Harvest:
    """What a spell of self-play gave."""

    samples: list[Samples] = field(default_factory=list)
    endings: list[Array] = field(default_factory=list)  # last states; a resigned game's has its winner set
    played_out: list[Array] = field(default_factory=list)  # last states of the games that could not resign
    positions: int = 0
    simulations: int = 0
    evaluations: int = 0


class SelfPlay:
    """Games that are not finished at the end of an iteration carry over to the next."""

    def __init__(self, settings: TrainSettings, evaluator: Evaluator, seed: tuple[int, ...]) -> None:
        rules, games, simulations = settings.game, settings.selfplay.games, settings.search.simulations
        self.settings, self.game, self.rng = settings.selfplay, game_of(rules), np.random.default_rng(seed)
        self.searcher = Searcher(rules, settings.search, evaluator, trees=games, simulations=simulations)
        self.states, self.may_resign = np.zeros(games, STATE), np.zeros(games, bool)
        # The moves of each game so far.
        self.lengths = np.zeros(games, np.int64)
        self.past_states = np.zeros((games, rules.longest_game), STATE)
        self.policies = np.zeros((games, rules.longest_game, rules.num_actions), np.float16)
        self.steps = np.zeros((games, rules.longest_game), STEP)
        self._restart(np.arange(games))

    def play(self, evaluator: Evaluator, moves: int, stop: threading.Event) -> Harvest:
        self.searcher.use(evaluator)
        harvest = Harvest()
        for _ in range(moves):
            results = self.searcher.search(self.states, self.searcher.capacity, self.rng, stop)
            if stop.is_set():
                break
            actions = self._choose(results)
            self._record(results, actions)
            sure = np.abs(results.value) >= self.settings.resign_value
            resigned = sure & self.may_resign & (results.simulations > 0)
            outlook = results.value * (1 - 2 * self.states["mover"])  # for the first player
            play_all(self.game, self.states, actions)
            self._end_games(resigned & (self.states["winner"] == ONGOING), outlook, harvest)
            harvest.positions += len(actions)
            harvest.simulations += int(results.simulations.sum())
            harvest.evaluations += int(results.evaluations.sum())
        return harvest

    def _choose(self, results: Results) -> Array:
        """Early in a game, draw a move by its visits. Gumbel search has drawn its move already."""
        if self.searcher.settings.algorithm == "gumbel":
            return results.best
        visits = results.visits * ((results.proofs != LOSS) | (not self.searcher.settings.proofs))
        with np.errstate(divide="ignore"):  # adding Gumbel noise to log weights draws by the weights
            logits = np.log(visits) / self.settings.temperature
        drawn = (logits + self.rng.gumbel(size=visits.shape)).argmax(axis=1)
        early = self.states["ply"] < self.settings.temperature_plies
        return np.where(early & visits.any(axis=1) & ~self._is_proven(results), drawn, results.best)

    def _is_proven(self, results: Results) -> Array:
        proven: Array = (results.proofs == WIN).any(axis=1) | (results.proofs != OPEN).all(axis=1)
        return proven & self.searcher.settings.proofs

    def _record(self, results: Results, actions: Array) -> None:
        settings, games = self.settings, np.arange(len(actions))
        proven, searched = self._is_proven(results), results.simulations > 0
        policy = results.improved
        if settings.policy_target == "visits":
            shares = results.visits / np.maximum(results.simulations, 1)[:, None]
            policy = np.where((searched & ~proven)[:, None], shares, policy)
        value, carry = results.value, np.ones(len(games))
        if settings.value_target == "td":
            # What follows an exploring move says little about the position before it.
            exploring = value - results.values[games, actions] > settings.td_tolerance
            carry = np.where(proven | exploring, 0, np.where(searched, settings.td_lambda, 1))
        where = games, self.lengths
        self.past_states[where], self.policies[where] = self.states, policy
        self.steps["value"][where], self.steps["carry"][where] = value, carry
        self.lengths += 1

    def _end_games(self, resigned: Array, outlook: Array, harvest: Harvest) -> None:
        self.states["winner"][resigned] = outlook[resigned] < 0
        ended = np.flatnonzero(self.states["winner"] != ONGOING)
        if len(ended) == 0:
            return
        lengths, results = self.lengths[ended], _RESULTS[self.states["winner"][ended]]
        if self.settings.value_target == "td":
            results = np.where(resigned[ended], outlook[ended], results).astype(np.float32)
        states, steps = self.past_states.take(ended, axis=0), self.steps.take(ended, axis=0)
        fill_value_targets(states, steps, lengths, results)
        played = np.arange(states.shape[1]) < lengths[:, None]
        harvest.samples.append(Samples(states[played], self.policies[ended][played], steps["value"][played]))
        harvest.endings.append(self.states[ended])
        harvest.played_out.append(self.states[ended[~self.may_resign[ended]]])
        self._restart(ended)

    def _restart(self, games: Array) -> None:
        self.lengths[games] = 0
        self.may_resign[games] = self.rng.random(len(games)) < self.settings.resign_share
        rng = self.rng.integers(2**63, size=1)
        _open_games(self.game, self.states, games, self.settings.opening_plies, rng)

    def state(self) -> dict[str, Any]:
        played = np.arange(self.steps.shape[1]) < self.lengths[:, None]
        current = {name: getattr(self, name).copy() for name in ("states", "may_resign", "lengths")}
        past = {name: getattr(self, name)[played] for name in ("past_states", "policies", "steps")}
        return {"rng": self.rng.bit_generator.state, **current, **past}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up saved games, unless the size of a group has changed since."""
        if len(state["lengths"]) != len(self.lengths):
            return
        self.rng.bit_generator.state = state["rng"]
        for name in ("states", "may_resign", "lengths"):
            getattr(self, name)[:] = state[name]
        played = np.arange(self.steps.shape[1]) < self.lengths[:, None]
        for name in ("past_states", "policies", "steps"):
            getattr(self, name)[played] = state[name]


@kernel
def _open_games(game: Game, states: Array, games: Array, most_plies: int, rng: Array) -> None:
    """Start each game with a few random moves, which are not learned from and do not lose at once."""
    for index in games:
        state = START
        for _ in range(random_below(rng, most_plies + 1)):
            actions = 0 if winning_actions(game, state) else safe_actions(game, state)
            if actions == 0:
                break
            after = play(game, state, random_member(rng, actions))
            if after.winner != ONGOING:
                break
            state = after
        store(states[index], state)
