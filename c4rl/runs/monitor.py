"""What a run shows of itself: TensorBoard curves, and its error rate on solved positions.

It works on a copy of the player and returns nothing to the learner, so it cannot change the weights.
"""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from c4rl.agents import Budget
from c4rl.agents.neural import NeuralAgent
from c4rl.evaluation.curves import curve_suite, measure
from c4rl.evaluation.suites import describe_suite
from c4rl.game.picture import draw_picture
from c4rl.game.position import positions_of
from c4rl.game.state import NOBODY
from c4rl.networks.player import Player
from c4rl.reports.events import EventLog
from c4rl.runs.status import Iteration, Totals
from c4rl.runs.workers import Stopped
from c4rl.settings import TrainSettings

_PICTURE_SECONDS = 30.0
_TRIAL_POSITIONS = 8  # of each set, to estimate what a measurement will cost
_POINTS = 6  # a short run grades only a part of the positions, to afford this many points or more
_PARTS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


class Monitor:
    def __init__(self, settings: TrainSettings, folder: Path | None, totals: Totals, threads: int) -> None:
        """With no folder, it measures and writes nothing."""
        self.settings, self.threads = settings, threads
        self.error_rate: float | None = None
        self._suite = curve_suite(settings.game, count) if (count := settings.monitor.positions) else []
        self.log = EventLog.continuing(folder, totals.iterations) if folder else EventLog(None)
        about = {key: value for key, value, _ in settings.walk()}
        self.log.hparams(about | {"suite": describe_suite(self._suite)["hash"]}, str(folder))
        self._began, self._measured_at = time.perf_counter(), -1
        self._cost: float | None = None  # of grading all the positions
        self._progress_before = settings.share_spent(vars(totals))
        self._next_picture = 0.0
        self.seconds = 0.0  # spent on monitoring, since this process began

    def record(
        self, iteration: Iteration, totals: Totals, player: Callable[[], Player], stop: threading.Event
    ) -> None:
        began, endings = time.perf_counter(), iteration.played_out
        figures = {**iteration.figures, "selfplay/games": totals.games}
        if len(endings):
            figures["selfplay/game_length"] = endings["ply"].mean()
            for name, winner in (("first_player_wins", 0), ("second_player_wins", 1), ("draws", NOBODY)):
                figures[f"selfplay/{name}"] = np.mean(endings["winner"] == winner)
            if began > self._next_picture:
                picture = draw_picture(positions_of(self.settings.game, endings[-1:])[0])
                self.log.image("selfplay/recent_game", picture, totals.iterations)
                self._next_picture = began + max(_PICTURE_SECONDS, totals.seconds / 20)
        self.log.latest.clear()
        self.log.scalars(figures, totals.iterations)
        allowance = self.settings.monitor.time_share * (began - self._began)
        if self._cost is None and self._suite and allowance > 0:
            self._cost = self._estimate_cost(player())
        left = (1 - self.settings.share_spent(vars(totals))) / (1 - self._progress_before)
        if self._cost is not None and 0 < left < 1:
            # It saves up for the final measurement, but the curve keeps a third, as that cost is a guess.
            room = max(allowance - (1 - left) * self._cost, allowance / 3)
            affordable = (each for each in _PARTS if _POINTS * each * self._cost <= room / (1 - left))
            part = next(affordable, _PARTS[-1])
            if self.seconds + part * self._cost <= room:
                self._measure(player(), totals, stop, part)
        self.seconds += time.perf_counter() - began

    def finish(self, player: Player, totals: Totals, stop: threading.Event) -> None:
        """Measure the final player, for the HParams view."""
        began = time.perf_counter()
        if self._measured_at != totals.iterations:
            self._measure(player, totals, stop)
        self.seconds += time.perf_counter() - began
        if stop.is_set():
            return
        final = {"error_rate": self.error_rate, "minutes": totals.seconds / 60, "positions": totals.positions}
        final |= {"cpu_minutes": totals.cpu_seconds and totals.cpu_seconds / 60}
        self.log.scalars({f"final/{key}": value for key, value in final.items()}, totals.iterations)

    def _agent(self, player: Player) -> NeuralAgent:
        return NeuralAgent(player, Budget(count=self.settings.monitor.simulations), threads=self.threads)

    def _estimate_cost(self, player: Player) -> float:
        """By a trial on the CPU, where it will run. Self-play's speed may be a GPU's."""
        trial = [position for each in self._suite for position in each.positions[:_TRIAL_POSITIONS]]
        with self._agent(player) as agent:
            agent.act_many(trial[:1])  # so that nothing is loaded on the clock
            began = time.perf_counter()
            agent.act_many(trial)
        return (time.perf_counter() - began) * sum(len(each.positions) for each in self._suite) / len(trial)

    def _measure(self, player: Player, totals: Totals, stop: threading.Event, part: float = 1) -> None:
        if not self._suite:
            return

        def check(done: int, total: int) -> None:
            if stop.is_set():
                raise Stopped

        began = time.perf_counter()
        suite = [each.take(math.ceil(part * len(each.positions))) for each in self._suite]
        with suppress(Stopped), self._agent(player) as agent:
            figures, scores = measure(agent, suite, check)
            self.log.errors(figures | {"monitor/positions": len(scores)}, vars(totals), totals.iterations)
            self.error_rate, cost = figures["error/mean"], (time.perf_counter() - began) / part
            if part == 1:
                self._cost, self._measured_at = cost, totals.iterations
            else:  # a small batch costs more for each position
                self._cost = min(cost, self._cost or cost)
