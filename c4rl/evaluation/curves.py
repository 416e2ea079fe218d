"""The error curves of a learner, ours or any other, as one TensorBoard run."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c4rl.agents import Agent, Budget, load_agent
from c4rl.agents.forfeits import try_warm_up
from c4rl.agents.neural import NeuralAgent
from c4rl.agents.specs import makes_new_agent
from c4rl.compiled import Array
from c4rl.errors import Counts, UserError, logger
from c4rl.evaluation import accuracy
from c4rl.evaluation.generation import PHASES, SET_SIZE, phase_of
from c4rl.evaluation.suites import PositionSet, default_suite, describe_suite
from c4rl.game import Rules
from c4rl.reports.events import EventLog, our_files, plain_settings, tags_in
from c4rl.settings import MonitorSettings
from c4rl.system.folders import user_path
from c4rl.system.output import FolderKind, OutputFolder, is_run, locked

_SUITE_SECONDS = 10.0  # as nodes, for a game with no built-in suite
_SETS = 2 * len(PHASES)
RECORD, RECORD_FORMAT = "recorded/index.json", 1  # what `Curves` leaves for `compare`
_MOST_PLAYERS = 16


def curve_suite(rules: Rules, positions: int) -> list[PositionSet]:
    """The same for every learner of a game that asks for that many."""
    size = math.ceil(positions / _SETS)
    return [each.take(size) for each in default_suite(rules, _SUITE_SECONDS, size=min(size, SET_SIZE))]


def measure(
    agent: Agent, suite: list[PositionSet], on_progress: Counts | None = None
) -> tuple[dict[str, float], Array]:
    """The figures of one point on the curves, by tag, and the agent's scores."""
    graded, scores = score(agent, suite, on_progress)
    if failures := graded.forfeit_reasons:
        logger.warning(f"{failures.total()} forfeits count as mistakes. The first: {next(iter(failures))}")
    figures, phases = {"error/mean": float(scores.mean())}, np.array([*map(phase_of, graded.positions)])
    for phase in PHASES:
        if (chosen := graded.judged & (phases == phase)).any():
            figures[f"error/{phase}"] = graded.mistaken[chosen].mean()
    if agent.has_network:
        unaided, its_scores = score(agent.with_budget(Budget(count=0)), suite, on_progress)
        figures["error/policy_alone"], summary = its_scores.mean(), accuracy.summarize(unaided)
        figures |= {f"value/{key}": summary[f"value_{key}"] for key in ("accuracy", "squared_error")}
    return figures, scores


def score(
    agent: Agent, suite: list[PositionSet], on_progress: Counts | None = None
) -> tuple[accuracy.Graded, Array]:
    """All sets as one. The scores are mistakes, weighted so that their mean is that of the sets' rates."""
    positions = [position for each in suite for position in each.positions]
    whole = PositionSet("", [], positions, np.concatenate([each.scores for each in suite]))
    graded = accuracy.grade(agent, whole, on_progress)
    sets = np.repeat(range(len(suite)), [len(each.positions) for each in suite])
    judged = np.bincount(sets, graded.judged)
    return graded, graded.mistaken * len(sets) / np.maximum(1, np.count_nonzero(judged) * judged[sets])


def _is_from_curves(file: Path) -> bool:
    """Only a run's final figures have its minutes, and a report has none."""
    tags = tags_in(file)
    return not tags or ("final/positions" in tags and "final/minutes" not in tags)


class Curves(AbstractContextManager["Curves"]):
    """For a learner from outside: its curves get the tags, axes and positions that ours have.

    `settings` are shown in the HParams view. `compare` groups learners by all of them but "seed".
    Whatever it wrote in `folder` before is replaced.
    """

    def __init__(
        self,
        folder: str | Path,
        rules: Rules | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        positions: int = MonitorSettings().positions,
    ) -> None:
        self.rules, path = rules or Rules(), user_path(folder)
        with ExitStack() as held:
            held.enter_context(locked(path))
            if is_run(path) or not all(map(_is_from_curves, our_files(path))):
                fix = "give Curves a folder of its own"
                raise UserError(f"{path} holds the curves of a run or a report; {fix}")
            self._suite, self._players = curve_suite(self.rules, positions), dict[int, bytes]()
            self._out = OutputFolder(path, FolderKind("curves", None, lambda _: {}), ())
            self._record: dict[str, Any] = {
                "format": RECORD_FORMAT,
                "rules": self.rules.to_dict(),
                "settings": plain_settings(settings or {}),
                "positions": positions,
                "suite": describe_suite(self._suite)["hash"],
                "points": [],
            }
            self._save(finished=False)
            self._log = EventLog.continuing(path, 0)
            held.callback(self._log.close)
            self._log.hparams({**(settings or {}), "suite": self._record["suite"]}, str(folder))
            held.push(lambda failure, *_: self._save(finished=failure is None))
            self._held = held.pop_all()
        self._uncounted = time.process_time()

    @property
    def cpu_seconds(self) -> float:
        """This process's processor time since the curves were opened, less that of `record`."""
        return time.process_time() - self._uncounted

    def record(self, agent: Any, positions: int, evaluations: int | None = None) -> float:
        """Grade an agent, or a function from `Position` to action, and return its error rate.

        The counts are those of its training so far.
        """
        spent, points, is_ours = self.cpu_seconds, self._record["points"], makes_new_agent(agent)
        agent = load_agent(agent, self.rules)
        counts = {"positions": int(positions), "evaluations": int(evaluations or 0)}
        with agent if is_ours else nullcontext():
            try_warm_up(agent.name, agent)
            figures, scores = measure(agent, self._suite)
        points.append(point := counts | {"cpu_seconds": spent, "error": figures["error/mean"]})
        self._record |= {"scores": scores.tolist(), "solver_taught": agent.uses_solver}
        self._keep_player(agent, point, len(points))
        self._log.errors(figures, point, len(points))
        final = {"final/error_rate": figures["error/mean"], "final/positions": positions}
        self._log.scalars(final, len(points))
        self._uncounted = time.process_time() - spent
        return figures["error/mean"]

    def _keep_player(self, agent: Agent, point: dict[str, float], number: int) -> None:
        """So that `compare` can give it the search of all others. Earlier ones are thinned evenly."""
        stride = 1 << (number // _MOST_PLAYERS).bit_length()
        earlier, self._players = {n: each for n, each in self._players.items() if n % stride == 0}, {}
        if isinstance(agent, NeuralAgent):
            player = replace(agent.player, training=point | {"solver_taught": agent.uses_solver})
            with suppress(UserError):  # no file can hold it, so it counts as any other agent
                self._players = earlier | {number: player.to_bytes()}

    def _save(self, finished: bool) -> None:
        files = {f"recorded/{number:06}.safetensors": content for number, content in self._players.items()}
        record = self._record | {"finished": finished, "players": list(files)}
        self._out.write(files | {RECORD: json.dumps(record).encode()})

    def close(self) -> None:
        self._held.close()

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)
