"""Run the method's iterations on this process's threads, in step with the other processes."""

import copy
import math
import threading
from dataclasses import asdict

import torch

from c4rl import __version__
from c4rl.alphazero.iteration import iterate
from c4rl.alphazero.selfplay import Harvest, SelfPlay
from c4rl.errors import Diverged
from c4rl.networks.base import weights_of
from c4rl.networks.lines.inference import why_not_compiled
from c4rl.networks.lines.symmetry import halved_gradients
from c4rl.networks.outputs import Evaluator
from c4rl.networks.player import Player
from c4rl.runs import saving
from c4rl.runs.parts import build_parts, evaluator_of
from c4rl.runs.status import Iteration, Stopwatch, Totals
from c4rl.runs.workers import Stopped, Workers
from c4rl.runs.world import World
from c4rl.settings import TrainSettings
from c4rl.settings.method import MATCH_SEARCH


class Trainer:
    """The `Machine` of `alphazero/iteration.py`."""

    def __init__(self, settings: TrainSettings, world: World, init: Player | None = None) -> None:
        self.settings, self.world, self.totals = settings, world, Totals()
        self.parts = build_parts(settings, world, init)
        self.network, self.workers = self.parts.learner.network, Workers(settings.threads, world)
        self.not_compiled = why_not_compiled(settings.network, type(self.network), world.device.type)

    def iterate(self, progress: float, stop: threading.Event) -> Iteration | None:
        """If any process is told to stop, all undo the iteration and return None."""
        stopwatch, self._stop = Stopwatch(), stop
        self._weights, before = weights_of(self.network), copy.deepcopy(saving.own_state(self.parts))
        try:
            harvests, losses = iterate(self.parts, progress, self)
        except Stopped:
            saving.put_back(self.parts, self._weights, before)
            return None
        figures = self._figures(losses)
        figures |= {"selfplay/replay_size": len(self.parts.replay)} if harvests else {}
        return self.totals.count(harvests, figures, stopwatch, self.world)

    def agree_on(self, steps: int) -> int:
        return min(self.world.share(steps))

    def begin_self_play(self, groups: list[SelfPlay], progress: float) -> Evaluator:
        evaluator = evaluator_of(self.settings, self._weights, self.world)
        moves = self.settings.selfplay.moves
        self.workers.begin([group.playing(evaluator, moves, self._stop, progress) for group in groups])
        return evaluator

    def end_self_play(self) -> list[Harvest]:
        harvests = self.workers.finish()
        if any(self.world.share(self._stop.is_set())):
            raise Stopped
        return harvests

    def pool_gradients(self) -> None:
        """As bfloat16, for half the traffic. If any process was told to stop, all do."""
        learner, must_stop = self.parts.learner, self._stop.is_set()
        if self.world.size > 1:
            with halved_gradients(learner.trained_weights, learner.tied_weights) as gradients:
                must_stop = self.world.average(gradients, must_stop, sent_as=torch.bfloat16)
        if must_stop:
            self._stop.set()
            self.end_self_play()  # which raises, in step with the other processes

    def player(self) -> Player:
        """The network as it is now, with its provenance."""
        settings = self.settings
        training = {
            "c4rl": __version__,
            **asdict(self.totals),
            "processes": self.world.size,
            "threads": self.workers.threads,
            "device": self.world.device.type,
            "not_compiled": self.not_compiled,
            "solver_taught": self.network.solver_taught,
            "settings": {key: value for key, value in settings.to_dict().items() if key != "run_dir"},
        }
        search = settings.search.updated(MATCH_SEARCH)
        return Player(settings.game, settings.network, search, weights_of(self.network), training)

    def state(self) -> saving.State:
        """All that is needed to go on as if never stopped. Only the leader's is complete."""
        return saving.capture(self.parts, self.totals, self.world)

    def restore(self, state: saving.State) -> None:
        self.totals = saving.restore(self.parts, state, self.settings, self.world)

    def _figures(self, losses: dict[str, float]) -> dict[str, float]:
        """The losses over all processes. Raises if the steps have ruined the network in any."""
        learner, replay, figures = self.parts.learner, self.parts.replay, {}
        if losses:
            self.world.average([each for each in self.network.buffers() if each.is_floating_point()])
            everyones, size = self.world.share(losses), self.world.size
            figures = {f"loss/{name}": sum(each[name] for each in everyones) / size for name in losses}
            if not math.isfinite(sum(figures.values())):
                raise Diverged("the loss is not finite")
            figures["loss/learning_rate"] = float(learner.optimizer.param_groups[0]["lr"])
        if not all(self.world.share(learner.is_sound(replay))):
            raise Diverged("the weights have blown up")
        validation = learner.validate(replay.held_out) if replay.held_out else {}
        return figures | {f"validation/{name}": each for name, each in validation.items()}
