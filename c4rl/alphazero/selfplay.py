"""Self-play: a group of games that advance together, one searched move at a time."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from c4rl.alphazero import targets
from c4rl.alphazero.openings import offer_wins, random_openings, second_thoughts
from c4rl.alphazero.samples import Samples
from c4rl.alphazero.unfinished import Unfinished
from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.bitboard import game_of
from c4rl.game.games import Games
from c4rl.game.moves import play_all
from c4rl.game.position import Position
from c4rl.game.state import NOBODY, ONGOING, pack, state_dtype
from c4rl.networks.heads import Head
from c4rl.networks.outputs import Evaluator
from c4rl.search import LOSS, OPEN, UNPLAYABLE, WIN, Results, Searcher
from c4rl.settings import TrainSettings

_SAVED = ("states", "may_resign", "branches")  # arrays with an item for each game


@dataclass
class Harvest:
    """What a spell of self-play gave."""

    games: list[Games] = field(default_factory=list)
    played_out: list[Array] = field(default_factory=list)  # the last states of games that could not resign
    samples: list[Samples] = field(default_factory=list)
    positions: int = 0


class SelfPlay:
    """Games that are not finished at the end of an iteration carry over to the next.

    Name a subclass in `selfplay.name`. It finds its own options in `self.settings.options`. Override
    `openings` for where games start, `search` for each move's budget, `choose` for how they explore, or
    `samples_of` for what is learned. Each group of games is one object, on its own thread. Whatever it keeps
    between moves must be added in `state` and taken back in `restore`, and its random numbers must come from
    `self.rng`.
    """

    extra_heads: Sequence[Head] = ()  # those beyond the policy and the value; the trainer sets this

    def __init__(self, settings: TrainSettings, evaluator: Evaluator, seed: tuple[int, ...]) -> None:
        rules, games = settings.game, settings.selfplay.games
        self.settings, self.rules, self.game = settings.selfplay, rules, game_of(rules)
        self.rng, self._stop = np.random.default_rng(seed), threading.Event()
        self._search_settings, simulations = settings.search, settings.search.simulations
        self.searcher = Searcher(rules, settings.search, evaluator, trees=games, simulations=simulations)
        self.states, self.may_resign = np.zeros(games, state_dtype(rules)), np.zeros(games, bool)
        self._unfinished = Unfinished(games, rules.longest_game)
        self.branches = self.states.copy()  # for each game, where a later one may start; finished if none
        self._starting = np.arange(0)  # the games that `openings` was asked for
        self._has_begun = False  # a subclass's `openings` may need the rest of its __init__

    def play(self, evaluator: Evaluator, moves: int, stop: threading.Event, progress: float = 1.0) -> Harvest:
        *_, harvest = self.playing(evaluator, moves, stop, progress)
        return harvest

    def playing(
        self, evaluator: Evaluator, moves: int, stop: threading.Event, progress: float
    ) -> Iterator[Harvest]:
        """Advance every game by `moves` moves. It pauses after each, and last when its samples are made."""
        self._begin()
        self.searcher.use(evaluator)
        self._stop = stop
        early = self.settings.early_share
        simulations = math.ceil(self._search_settings.simulations * min(1, early + (1 - early) * progress))
        harvest = Harvest()
        for _ in range(moves):
            results = self.search(simulations)
            if stop.is_set():
                break
            actions, notes = self._checked(self.choose(results), results)
            self._move(results, actions, notes, harvest)
            yield harvest
        if harvest.games:
            samples = self.samples_of(Games.join(harvest.games))
            if self.searcher.settings.tactics:
                samples = targets.with_fewer_forced(self.game, self.settings, samples, self.rng)
            harvest.samples.append(samples)
        yield harvest

    def openings(self, count: int) -> Array | Sequence[Position]:
        """Where `count` new games start: unfinished positions, or for speed, an array of their states."""
        states = random_openings(self.rules, count, self.settings.opening_plies, self.rng)
        if self.settings.branch_share:
            games = self._starting[:count]
            is_drawn = self.rng.random(len(games)) < self.settings.branch_share
            taken = np.flatnonzero(is_drawn & (self.branches["winner"][games] == ONGOING))
            states.put(taken, self.branches.take(games[taken]))
            self.branches["winner"][games[taken]] = NOBODY
        if self.settings.finishing_share:
            offer_wins(self.game, states, self.settings.finishing_share, self.rng.integers(2**63, size=1))
        return states

    def search(self, simulations: int | Array) -> Results:
        """Search each game's position. A subclass may pass on another budget, or one for each game."""
        budgets, count = np.asarray(simulations), len(self.states)
        if budgets.shape not in ((), (count,)) or budgets.dtype.kind not in "iu" or budgets.min() < 0:
            raise UserError(f"{type(self).__name__}.search must pass on a whole number, or one for each game")
        if (most := int(budgets.max())) > self.searcher.capacity:
            settings, evaluator = self._search_settings, self.searcher.evaluator
            self.searcher = Searcher(self.rules, settings, evaluator, trees=count, simulations=most)
        return self.searcher.search(self.states, budgets.astype(np.int64), self.rng, self._stop)

    def outputs(self, states: Array | None = None) -> Array:
        """What the network says of each game's position, or of other states: a record with every head."""
        rows = self.searcher.evaluator(self.states if states is None else states)
        return np.ascontiguousarray(rows, np.float32).view(self.searcher.record)[:, 0]

    def choose(self, results: Results) -> Array | tuple[Array, Array]:
        """The action for each game. Early on it is drawn by its visits, unless Gumbel search drew it.

        A subclass may add a second array, with a note on each of these moves, for `Games.notes`.
        """
        if self.searcher.settings.algorithm == "gumbel":
            return results.best
        is_ruled_out = (results.proofs == LOSS) & self.searcher.settings.proofs
        visits = np.where(is_ruled_out, 0, results.visits)
        with np.errstate(divide="ignore"):  # adding Gumbel noise to log weights draws by the weights
            logits = np.log(visits) / self.settings.temperature
        drawn = (logits + self.rng.gumbel(size=visits.shape)).argmax(axis=1)
        early = self.states["ply"] < self.settings.temperature_plies
        return np.where(early & visits.any(axis=1) & ~self._is_proven(results), drawn, results.best)

    def samples_of(self, games: Games) -> Samples:
        """What goes into the replay from some finished games: each move once."""
        return Samples.of(games, self.extra_heads)

    def state(self) -> dict[str, Any]:
        """Numbers, text, arrays and tensors, in dicts and lists."""
        self._begin()
        now = {name: getattr(self, name).copy() for name in _SAVED}
        past = {"lengths": self._unfinished.lengths.copy(), "past_moves": self._unfinished.of()}
        return {"rng": self.rng.bit_generator.state, **now, **past}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up saved games, unless the size of a group has changed since."""
        if len(state["states"]) != len(self.states):
            return
        self.rng.bit_generator.state, self._has_begun = state["rng"], True
        for name in _SAVED:
            getattr(self, name)[:] = state[name]
        self._unfinished.restore(state["lengths"], state["past_moves"])

    def start_afresh(self, seed: tuple[int, ...]) -> None:
        """Drop the games in progress."""
        self.rng, self._has_begun = np.random.default_rng(seed), False
        self.branches["winner"] = NOBODY

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._restart(np.arange(len(self.states)))

    def _restart(self, games: Array) -> None:
        self._unfinished.lengths[games], self._starting = 0, games
        self.may_resign[games] = self.rng.random(len(games)) < self.settings.resign_share
        self.states.put(games, self._states_of(self.openings(len(games)), len(games)))

    def _states_of(self, openings: Array | Sequence[Position], count: int) -> Array:
        if not isinstance(openings, np.ndarray):
            openings = pack(each.state for each in openings if getattr(each, "rules", None) == self.rules)
        fits = (openings.dtype, len(openings)) == (self.states.dtype, count)
        if not fits or (openings["winner"] != ONGOING).any():
            name = type(self).__name__
            raise UserError(f"{name}.openings must return `count` unfinished positions of {self.rules}")
        return openings

    def _checked(self, choice: Any, results: Results) -> tuple[Array, dict[str, Array]]:
        """The actions, and any notes. Kernels check nothing, so a subclass's choices are checked here."""
        has_notes, count = isinstance(choice, tuple) and np.ndim(choice[0]) > 0, len(self.states)
        actions, *notes = map(np.asarray, choice if has_notes else [choice])
        if notes and (len(notes) > 1 or notes[0].shape[:1] != (count,) or notes[0].dtype.hasobject):
            name = type(self).__name__
            raise UserError(f"{name}.choose must give its notes as one array, with a row a game")
        if actions.shape == (count,) and actions.dtype.kind in "iu":
            chosen = np.arange(self.game.actions) == actions[:, None]
            if (chosen & (results.proofs != UNPLAYABLE)).sum() == count:
                return actions.astype(np.int64, copy=False), {"notes": notes[0]} if notes else {}
        raise UserError(f"{type(self).__name__}.choose must return a legal action for each game")

    def _is_proven(self, results: Results) -> Array:
        proven: Array = (results.proofs == WIN).any(axis=1) | (results.proofs != OPEN).all(axis=1)
        return proven & self.searcher.settings.proofs

    def _move(self, results: Results, actions: Array, notes: dict[str, Array], harvest: Harvest) -> None:
        proven = self._is_proven(results)
        move = targets.of_moves(self.settings, results, actions, proven)
        self._unfinished.add({"states": self.states, **move, **notes})
        if self.settings.branch_share:
            self._note_branches(results, actions, proven)
        outlook = results.value * (1 - 2 * self.states["mover"])  # for the first player
        play_all(self.game, self.states, actions)
        self._end_games(self._resign(results, outlook), outlook, harvest)
        harvest.positions += len(actions)

    def _note_branches(self, results: Results, actions: Array, proven: Array) -> None:
        """Where search first surprises the network, a later game may try the second-best move."""
        is_surprise = np.abs(results.value - results.estimate) > self.settings.branch_surprise
        games = np.flatnonzero(is_surprise & ~proven & (self.branches["winner"] != ONGOING))
        second_thoughts(self.game, self.states, results, actions, games, self.branches)

    def _resign(self, results: Results, outlook: Array) -> Array:
        """End the games whose result search is sure of. Returns which they are."""
        is_sure = (np.abs(results.value) >= self.settings.resign_value) & (results.simulations > 0)
        resigned: Array = is_sure & self.may_resign & (self.states["winner"] == ONGOING)
        self.states["winner"][resigned] = outlook[resigned] < 0
        return resigned

    def _end_games(self, resigned: Array, outlook: Array, harvest: Harvest) -> None:
        ended = np.flatnonzero(self.states["winner"] != ONGOING)
        if len(ended) == 0:
            return
        lengths, endings = self._unfinished.lengths[ended], self.states.take(ended)
        moves = self._unfinished.of(ended)
        last_values = targets.final_values(self.settings, endings, resigned[ended], outlook[ended])
        targets.fill_value_targets(moves["states"], moves["value"], moves["carry"], lengths, last_values)
        harvest.games.append(Games(self.rules, lengths, endings, **moves))
        harvest.played_out.append(endings.compress(~self.may_resign[ended] & (lengths > 1)))
        self._restart(ended)
