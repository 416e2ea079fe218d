"""Everything that a training run can be told. docs/training.md explains the method."""

import re
from dataclasses import dataclass
from typing import Literal

from c4rl.errors import UserError, brief
from c4rl.settings.fields import Settings, setting
from c4rl.settings.player import NetworkSettings, SearchSettings
from c4rl.settings.rules import Rules

DEFAULT_MINUTES = 10.0


@dataclass(frozen=True)
class SelfPlaySettings(Settings):
    section = "selfplay."

    groups: int = setting(
        8, "groups of games; each is searched as one batch, on one thread", low=1, high=1024
    )
    games: int = setting(256, "games in a group", low=1, high=1_000_000)
    moves: int = setting(24, "moves that each game advances in an iteration", low=1, high=100_000)
    opening_plies: int = setting(20, "a game starts with up to this many random plies", low=0, high=10_000)
    temperature: float = setting(1.0, "PUCT: moves are drawn in proportion to visits**(1/this)", low=0.05)
    temperature_plies: int = setting(30, "PUCT: from this ply on, the best move is played", low=0)
    policy_target: Literal["visits", "improved"] = setting(
        "improved", "visit counts, or the prior improved by the values that search found"
    )
    value_target: Literal["td", "outcome"] = setting("td", "TD(lambda) over search values, or the result")
    td_lambda: float = setting(0.9, "weight of later positions in the TD target", low=0, high=1)
    td_tolerance: float = setting(0.3, "a move this much worse than the best cuts the TD target", low=0)
    resign_value: float = setting(0.9, "a game ends once search is this sure of the result", above=0, high=1)
    resign_share: float = setting(0.9, "share of games that may end so; the rest play on", low=0, high=1)


@dataclass(frozen=True)
class LearnerSettings(Settings):
    section = "learner."

    batch_size: int = setting(2048, "positions in a gradient step, for each process", low=2, high=1_000_000)
    reuse: float = setting(3.0, "how often a position is trained on, on average", above=0, high=1000)
    optimizer: Literal["adamw", "sgd"] = setting("adamw", "AdamW, or SGD with momentum 0.9")
    learning_rate: float = setting(6e-3, "the peak rate", above=0)
    decay_share: float = setting(
        0.9, "the rate falls linearly to 0 over this last share of the run", above=0, high=1
    )
    weight_decay: float = setting(0.1, "adamw: decoupled weight decay", low=0)
    l2_penalty: float = setting(1e-4, "sgd: weight of the L2 penalty", low=0)
    value_loss: Literal["cross_entropy", "squared"] = setting("cross_entropy", "the loss on the value")
    value_weight: float = setting(2.0, "weight of the value loss against the policy loss", low=0)
    mirror: bool = setting(True, "flip half of the positions left to right")
    replay_share: float = setting(0.2, "train on this newest share of all positions", above=0, high=1)
    replay_capacity: int = setting(2_000_000, "but on no more positions than this", low=2)


@dataclass(frozen=True)
class MonitorSettings(Settings):
    section = "monitor."

    positions: int = setting(3000, "solved positions that measure the error rate; 0 for none", low=0)
    simulations: int = setting(64, "search budget of that measurement", low=0, high=100_000)
    time_share: float = setting(0.045, "the most of a run's time that monitoring may take", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    """A run. When it continues an earlier one, arguments that are left out keep their saved values."""

    run_dir: str | None = setting(None, "the run's folder, continued if it exists; null: a new one in runs/")
    minutes: float | None = setting(None, "total training time; 10 if iterations is null too", above=0)
    iterations: int | None = setting(None, "total iterations of self-play and learning", low=1)
    seed: int = setting(0, "decides the first weights and every random choice", low=0, high=2**63 - 1)
    device: str = setting("auto", "cpu, cuda, cuda:N, or auto for CUDA when present")
    threads: int | None = setting(None, "threads in each process; null: its share of cores", low=1, high=1024)
    init: str | None = setting(None, "a player whose weights a new run starts from; null: random weights")
    allow_code: bool = setting(False, "import a network class that only a saved file names")
    checkpoint_seconds: float = setting(60.0, "the longest time between checkpoints", low=0)
    snapshots: int = setting(16, "the most snapshots of the player to keep, spread over the run", low=0)
    game: Rules = setting(Rules, "")
    network: NetworkSettings = setting(NetworkSettings, "")
    search: SearchSettings = setting(SearchSettings, "")
    selfplay: SelfPlaySettings = setting(SelfPlaySettings, "")
    learner: LearnerSettings = setting(LearnerSettings, "")
    monitor: MonitorSettings = setting(MonitorSettings, "")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.minutes is None and self.iterations is None:
            object.__setattr__(self, "minutes", DEFAULT_MINUTES)
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise UserError(f"device is auto, cpu, cuda or cuda:N, not {brief(self.device)}")
        if self.run_dir == "":
            raise UserError("run_dir is empty; name a folder, or leave it out for a new one in runs/")
        if self.learner.replay_capacity < self.learner.batch_size:
            raise UserError("learner.replay_capacity must be at least learner.batch_size")

    def continuing(self, saved: "TrainSettings") -> "TrainSettings":
        """The saved settings, changed by the arguments that these were built with."""
        given = self.given()
        for section in ("search", "selfplay", "learner", "monitor"):
            if isinstance(given.get(section), Settings):
                given[section] = given[section].given()
        if "minutes" in given or "iterations" in given:  # a new budget replaces the old one whole
            given = {"minutes": None, "iterations": None, **given}
        return saved.updated({"allow_code": False, **given})  # a file cannot give itself permission
