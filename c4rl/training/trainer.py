"""One iteration of AlphaZero: play games with the network, and train the network on games."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from c4rl import __version__
from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.state import STATE
from c4rl.networks.base import build_network, weights_of
from c4rl.networks.player import Evaluator, Player
from c4rl.settings import TrainSettings
from c4rl.settings.machine import reuse_freed_memory, usable_cores
from c4rl.settings.player import MATCH_SEARCH
from c4rl.training.learner import Learner
from c4rl.training.replay import Replay, Samples
from c4rl.training.selfplay import Harvest, SelfPlay
from c4rl.training.world import World


@dataclass
class Totals:
    """The cost of the run so far, over all processes."""

    iterations: int = 0
    seconds: float = 0.0
    games: int = 0
    positions: int = 0
    simulations: int = 0


@dataclass(frozen=True)
class Iteration:
    """What there is to report of an iteration."""

    figures: dict[str, float]
    played_out: Array  # the last states of this process's games that could not resign


class Trainer:
    def __init__(
        self, settings: TrainSettings, world: World, weights: dict[str, Array] | None = None
    ) -> None:
        self.settings, self.world, self.totals = settings, world, Totals()
        self.threads = settings.threads or max(1, usable_cores() // world.neighbours)
        reuse_freed_memory()
        torch.manual_seed(settings.seed)
        self.network = build_network(settings.game, settings.network, weights)
        self.learner = Learner(self.network, settings.learner, world, (settings.seed, world.rank))
        self.replay = Replay(settings.game, settings.learner)
        self.groups = self._new_groups()
        self._pool = ThreadPoolExecutor(self.threads)
        # Learning is about a third of the work, and gets that share of the cores while it lasts.
        self._learner_threads = max(1, self.threads // 3)
        self._cores = threading.Semaphore(self.threads)

    def iterate(self, progress: float, stop: threading.Event) -> Iteration | None:
        """Self-play and learning run side by side, both from the weights and the replay as they are now.

        Neither sees the other's work until the next iteration, so thread timing cannot change the result.
        If any process is told to `stop`, all undo the iteration and return None.
        """
        began, before, evaluator = time.perf_counter(), self._progress_state(), self._evaluator()
        ready = min(self.world.share(len(self.replay))) >= self.settings.learner.batch_size
        torch.set_num_threads(self._learner_threads)
        for _ in range(self._learner_threads):
            self._cores.acquire()
        games = [self._pool.submit(self._play, group, evaluator, stop) for group in self.groups]
        try:
            figures = self.learner.learn(self.replay, self._steps(), progress, stop) if ready else {}
        finally:
            self._cores.release(self._learner_threads)
        harvests = [future.result() for future in games]
        if any(self.world.share(stop.is_set())):
            self._restore_progress(*before)
            return None
        if not all(map(math.isfinite, figures.values())):
            raise FloatingPointError("the loss is not finite")
        if samples := [part for harvest in harvests for part in harvest.samples]:
            self.replay.add(Samples.join(samples))
        return self._tally(harvests, figures, time.perf_counter() - began)

    def _play(self, group: SelfPlay, evaluator: Evaluator, stop: threading.Event) -> Harvest:
        with self._cores:
            return group.play(evaluator, self.settings.selfplay.moves, stop)

    def _steps(self) -> int:
        selfplay, learner = self.settings.selfplay, self.settings.learner
        return max(
            1, round(selfplay.groups * selfplay.games * selfplay.moves * learner.reuse / learner.batch_size)
        )

    def _tally(self, harvests: list[Harvest], figures: dict[str, float], seconds: float) -> Iteration:
        counts = [(h.positions, h.simulations, h.evaluations, sum(map(len, h.endings))) for h in harvests]
        positions, simulations, evaluations, games = np.sum(self.world.share(counts), axis=(0, 1)).tolist()
        self.totals.iterations += 1
        self.totals.games += games
        self.totals.positions += positions
        self.totals.simulations += simulations
        figures |= {
            "speed/positions_per_second": positions / seconds,
            "speed/simulations_per_second": simulations / seconds,
            "speed/evaluations_per_second": evaluations / seconds,
            "selfplay/replay_size": len(self.replay),
        }
        played_out = [part for harvest in harvests for part in harvest.played_out]
        return Iteration(figures, np.concatenate([np.zeros(0, STATE), *played_out]))

    def warm_up(self) -> None:
        """Compile the kernels and try the network's shapes, on throwaway copies."""
        tiny = replace(self.settings, selfplay=replace(self.settings.selfplay, games=2))
        tiny = tiny.updated(
            {"search": {"simulations": 1}, "learner": {"batch_size": 2, "replay_capacity": 2}}
        )
        group, replay = SelfPlay(tiny, self._evaluator(), (0,)), Replay(tiny.game, tiny.learner)
        while len(replay) == 0:
            for samples in group.play(self._evaluator(), 64, threading.Event()).samples:
                replay.add(samples)
        learner = Learner(
            build_network(tiny.game, tiny.network), tiny.learner, World(self.world.device), (0,)
        )
        learner.learn(replay, 1, 0.0, threading.Event())

    def player(self) -> Player:
        """The network as it is now, with its provenance."""
        training = {"c4rl": __version__, **asdict(self.totals), "processes": self.world.size}
        settings = {key: value for key, value in self.settings.to_dict().items() if key != "run_dir"}
        training |= {"threads": self.threads, "device": self.world.device.type, "settings": settings}
        search = self.settings.search.updated(MATCH_SEARCH)
        return Player(self.settings.game, self.settings.network, search, weights_of(self.network), training)

    def state(self) -> dict[str, Any]:
        """All that is needed to go on as if never stopped. Only the leader's is complete."""
        common, own = self._progress_state()
        ranks = self.world.gather({**own, "replay": self.replay.state()})
        return {**common, "totals": asdict(self.totals), "ranks": ranks}

    def restore(self, state: dict[str, Any]) -> None:
        """With another number of processes, the replay is dealt out anew, and extra ones start new games."""
        self.totals, ranks, world = Totals(**state["totals"]), state["ranks"], self.world
        self.groups = self._new_groups()
        self.learner.rng = np.random.default_rng((self.settings.seed, world.rank, self.totals.iterations))
        self._restore_progress(state, ranks[world.rank] if world.rank < len(ranks) else None)
        if len(ranks) == world.size:
            self.replay.restore([ranks[world.rank]["replay"]], 0, 1)
        else:
            self.replay.restore([rank["replay"] for rank in ranks], world.rank, world.size)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _progress_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What an iteration changes as it goes: the part common to all processes, and this one's own."""
        common = {"weights": weights_of(self.network), "learner": self.learner.state()}
        return common, {
            "rng": self.learner.rng.bit_generator.state,
            "groups": [g.state() for g in self.groups],
        }

    def _restore_progress(self, common: dict[str, Any], own: dict[str, Any] | None) -> None:
        try:
            self.network.load_state_dict(
                {key: torch.tensor(value) for key, value in common["weights"].items()}
            )
        except RuntimeError:
            raise UserError(f"the checkpoint does not fit the network {self.settings.network}") from None
        self.learner.restore(common["learner"])
        if own:
            self.learner.rng.bit_generator.state = own["rng"]
            for group, saved in zip(self.groups, own["groups"], strict=False):
                group.restore(saved)

    def _evaluator(self) -> Evaluator:
        return self.player().evaluator(str(self.world.device), rounded=True)

    def _new_groups(self) -> list[SelfPlay]:
        seed, evaluator = (self.settings.seed, self.world.rank, self.totals.iterations), self._evaluator()
        return [
            SelfPlay(self.settings, evaluator, (*seed, 1 + i)) for i in range(self.settings.selfplay.groups)
        ]
