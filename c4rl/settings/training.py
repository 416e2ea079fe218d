"""Everything that a training run can be told. docs/training.md explains the method."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from c4rl.errors import UserError, brief
from c4rl.settings.fields import Settings, merged, names_code, setting
from c4rl.settings.method import LearnerSettings, NetworkSettings, SearchSettings, SelfPlaySettings
from c4rl.settings.rules import Rules

DEFAULT_MINUTES = 10.0
BUDGETS = ("minutes", "iterations", "cpu_minutes")
_MAY_NAME_CODE = ("network.name", "search.algorithm", "selfplay.name", "learner.name", "learner.replay")


@dataclass(frozen=True)
class MonitorSettings(Settings):
    section = "monitor."

    positions: int = setting(3000, "solved positions that measure the error rate; 0 for none", low=0)
    simulations: int = setting(64, "search budget of that measurement", low=0, high=100_000)
    time_share: float = setting(0.02, "the most of a run's time that monitoring may take", low=0, high=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainSettings(Settings):
    """A run. When it continues an earlier one, arguments that are left out keep their saved values.

    So two are equal only if they were also given the same arguments. `to_dict` has the values alone.
    """

    run_dir: str | None = setting(None, "the run's folder, continued if it exists; null: a new one in runs/")
    minutes: float | None = setting(None, "total training time; 10 if there is no other budget", above=0)
    iterations: int | None = setting(None, "total iterations of self-play and learning", low=1)
    cpu_minutes: float | None = setting(None, "total processor time, over all threads", above=0, since=2)
    seed: int = setting(0, "decides the first weights and every random choice", low=0, high=2**63 - 1)
    device: str = setting("auto", "cpu, cuda, cuda:N, or auto for whichever suits the network")
    threads: int | None = setting(None, "threads in each process; null: its share of cores", low=1, high=1024)
    init: str | None = setting(None, "a player whose weights a new run starts from; null: random weights")
    data: str | None = setting(None, "a file from c4rl data to learn from, with no self-play", since=2)
    callbacks: tuple[str, ...] = setting((), "subclasses of c4rl.Callback, each as module:Class", since=2)
    allow_code: bool = setting(False, "import code that only a saved file names")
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
        if all(getattr(self, budget) is None for budget in BUDGETS):
            object.__setattr__(self, "minutes", DEFAULT_MINUTES)
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise UserError(f"device is auto, cpu, cuda or cuda:N, not {brief(self.device)}")
        if self.run_dir == "":
            raise UserError("run_dir is empty; name a folder, or leave it out for a new one in runs/")
        if self.learner.replay_capacity < self.learner.batch_size:
            raise UserError("learner.replay_capacity must be at least learner.batch_size")
        for key, name in (("selfplay.name", self.selfplay.name), ("learner.replay", self.learner.replay)):
            if self.data and name:
                raise UserError(f"with data there is no self-play and no replay; leave out {key}")
        play, learn = self.selfplay, self.learner
        for part, name in ((play, play.name), (learn, learn.name or learn.replay)):
            if part.options and not name:
                raise UserError(f"{part.section}options is for your own class; name it in {part.section}name")
        for name in filter(None, (play.name, learn.name, learn.replay, *self.callbacks)):
            if not names_code(name):
                raise UserError(f"name your own class as module:Class or file.py:Class, not {brief(name)}")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TrainSettings):
            return NotImplemented
        return self.to_dict() == other.to_dict() and self.given() == other.given()

    def code(self) -> set[str]:
        """The classes and functions of the user's own that the run imports."""
        return _code_in(self.to_dict())

    def share_spent(self, totals: Mapping[str, Any]) -> float:
        """Of the budget that is nearest its end, given a run's totals."""
        if self.cpu_minutes and totals.get("cpu_seconds") is None:
            raise UserError("this run did not count its processor time; use minutes or iterations")
        costs = (totals["seconds"] / 60, totals["iterations"], (totals.get("cpu_seconds") or 0) / 60)
        budgets = (getattr(self, name) for name in BUDGETS)
        shares = [cost / budget for cost, budget in zip(costs, budgets, strict=True) if budget]
        return float(min(1, max(shares)))

    def continuing(self, saved: "TrainSettings") -> "TrainSettings":
        """The saved settings, changed by the arguments that these were built with."""
        return saved.resumed(self.given())

    def resumed(self, given: Mapping[str, Any], *, will_run: bool = True) -> "TrainSettings":
        """The one merge: the defaults, then these saved settings, then what was `given`.

        If the result `will_run`, code that only these settings name is refused, unless `given` allows it.
        """
        saved = self.given() | {"allow_code": False}  # a file cannot give itself permission
        if any(map(given.get, BUDGETS)):  # a new budget replaces the old one whole
            saved |= dict.fromkeys(BUDGETS)
        if isinstance(search := given.get("search"), Mapping) and "algorithm" in search:
            saved["search"] = self.search.updated({"algorithm": search["algorithm"]}).given()
        settings = self.from_dict(merged(saved, given))
        if will_run and not settings.allow_code and (unasked := settings.code() - _code_in(given)):
            fix = "if you trust that, add allow_code=true"
            raise UserError(f"{self.run_dir} needs the code of {' and '.join(sorted(unasked))}; {fix}")
        return settings


def _code_in(values: Mapping[str, Any]) -> set[str]:
    callbacks = values.get("callbacks", ())
    names = [values.get(part, {}).get(key) for part, key in (each.split(".") for each in _MAY_NAME_CODE)]
    return set(filter(names_code, [*names, *([callbacks] if isinstance(callbacks, str) else callbacks)]))
