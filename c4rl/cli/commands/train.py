"""`c4rl train`."""

import os
import signal
from pathlib import Path

from c4rl.cli import INTERRUPTED
from c4rl.cli.pasteable import c4rl_command, path_setting, tensorboard_command, train_command
from c4rl.reports.progress import clock
from c4rl.reports.tables import percent
from c4rl.runs.callbacks import Callback, LiveRun
from c4rl.runs.progress import RunProgress
from c4rl.runs.session import train
from c4rl.runs.status import Interrupted, Run
from c4rl.settings import TrainSettings
from c4rl.settings.fields import names_code


def run(settings: TrainSettings) -> int:
    try:
        train_and_report(settings)
    except Interrupted as stop:
        if _is_leader():
            print(f"Stopped and saved after {stop.run.totals.iterations} iterations. To continue:")
            print(f"  {_again(stop.run)}")
        return INTERRUPTED
    return 0


def train_and_report(settings: TrainSettings, stop_note: Path | None = None) -> Run:
    with (bar := RunProgress(stderr=False)):
        finished = train(settings, callbacks=[bar, _HeedNote(stop_note)])
    if _is_leader():
        print(_summary(finished), flush=True)
    return finished


def _is_leader() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _again(run: Run, *more: str) -> str:
    permission = ["allow_code=true"] if run.settings.code() else []
    return train_command(path_setting("run_dir", run.run_dir), *permission, *more)


def _command(name: str, key: str, run: Run) -> str:
    """A command in which `key` names this run's player."""
    permission = ["allow_code=true"] if names_code(run.settings.network.name) else []
    return c4rl_command(name, path_setting(key, run.run_dir), *permission)


def _summary(run: Run) -> str:
    totals, settings = run.totals, run.settings
    if settings.minutes:
        more = f"minutes={max(1, round(totals.seconds / 30))}"
    else:
        more = f"iterations={2 * totals.iterations}"
    material = f"on {settings.data}" if settings.data else f"{totals.games:,} games"
    lines = [f"Trained for {clock(totals.seconds)}: {totals.iterations} iterations, {material}."]
    if run.error_rate is not None:
        budget = f"{settings.monitor.simulations} simulations"
        lines.append(f"Error rate against the solver: {percent(run.error_rate)} at {budget}.")
    lines += [
        f"The player is {run.player}. Next:",
        f"  {_command('evaluate', 'agents', run)}",
        f"  {_command('play', 'agent', run)}",
        f"  {_again(run, more)}",
        f"  {tensorboard_command(run.run_dir.parent)}",
    ]
    return "\n".join(lines)


class _HeedNote(Callback):
    """Interrupts the run once a file exists."""

    def __init__(self, stop_note: Path | None) -> None:
        self.stop_note = stop_note

    def on_iteration(self, run: LiveRun) -> None:
        if self.stop_note and self.stop_note.exists():
            signal.raise_signal(signal.SIGINT)
