"""How a run stands: what it has cost, and what there is to report of an iteration."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from c4rl.alphazero.selfplay import Harvest
from c4rl.compiled import Array
from c4rl.game.games import Games
from c4rl.game.state import STATE, joined
from c4rl.runs.world import World
from c4rl.search.searcher import work_done
from c4rl.settings import TrainSettings
from c4rl.system.run_folder import RunFolder


@dataclass(frozen=True)
class Iteration:
    figures: dict[str, float]
    played_out: Array  # the last states of this process's games that could not resign
    games: list[Games] = field(default_factory=list)  # all that this process finished


@dataclass(frozen=True)
class Stopwatch:
    clock: float = field(default_factory=time.perf_counter)
    processor: float = field(default_factory=time.process_time)
    search: Array = field(default_factory=work_done)  # a part's own searches count too


@dataclass
class Totals:
    """The cost of the run so far, over all processes. None where a run of format 1 did not count it."""

    iterations: int = 0
    seconds: float = 0.0
    games: int = 0
    positions: int = 0
    simulations: int = 0
    evaluations: int | None = 0  # of the network, in search
    cpu_seconds: float | None = 0.0  # of self-play and learning, without monitoring and saving

    def count(
        self, harvests: list[Harvest], figures: dict[str, float], began: Stopwatch, world: World
    ) -> Iteration:
        """Add an iteration."""
        now, played = Stopwatch(), sum(each.positions for each in harvests)
        finished = [part for harvest in harvests for part in harvest.games]
        counts = [played, *now.search - began.search, sum(map(len, finished))]
        everyones = world.share((np.array(counts), now.processor - began.processor))
        positions, simulations, evaluations, games = np.sum([each for each, _ in everyones], axis=0).tolist()
        self.iterations += 1
        self.games += games
        self.positions += positions
        self.simulations += simulations
        if self.evaluations is not None and self.cpu_seconds is not None:
            self.evaluations += evaluations
            self.cpu_seconds += sum(seconds for _, seconds in everyones)
        if harvests:
            done = {"positions": positions, "simulations": simulations, "evaluations": evaluations}
            seconds = now.clock - began.clock
            figures = figures | {f"speed/{name}_per_second": each / seconds for name, each in done.items()}
        played_out = joined([part for each in harvests for part in each.played_out] or [np.zeros(0, STATE)])
        return Iteration(figures, played_out, finished)


@dataclass(frozen=True, kw_only=True)
class Run:
    """`train` returns one, and a callback gets one that can do more: a `LiveRun`."""

    settings: TrainSettings
    run_dir: Path
    device: str  # such as "cpu" or "cuda:0 (NVIDIA H100)"
    not_compiled: str | None  # why the network runs as plain torch, if it does
    totals: Totals
    progress: float  # the share of its budget that is spent
    error_rate: float | None  # the monitor's latest; None in all processes but the leader
    figures: dict[str, float]  # all that the latest iteration put on the curves, by tag
    overheads: dict[str, float]  # seconds that this process has spent on monitoring and on checkpoints

    @property
    def player(self) -> Path:
        return RunFolder(self.run_dir).player


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the run. It is saved, and training with its `run_dir` continues it."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback."""
        saved = f"Stopped and saved after {self.run.totals.iterations} iterations."
        return [f"{saved} To continue, train with run_dir={str(self.run.run_dir)!r}."]

    def __reduce__(self) -> tuple[type, tuple[Run]]:
        return type(self), (self.run,)
