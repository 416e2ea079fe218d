"""`train`: a whole run, from its settings to its player."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import filelock

from c4rl.errors import UserError
from c4rl.networks.player import Player
from c4rl.settings import TrainSettings
from c4rl.settings.run_folder import RunFolder
from c4rl.training.checkpoints import load_checkpoint, save_checkpoint, save_snapshot, tidy_after_crash
from c4rl.training.monitor import Monitor
from c4rl.training.preparation import check_memory, resolve
from c4rl.training.trainer import Totals, Trainer
from c4rl.training.world import join_world


@dataclass(frozen=True)
class Run:
    """How a run stands. `on_progress` gets one at the start and after each iteration."""

    settings: TrainSettings
    run_dir: Path
    totals: Totals
    progress: float  # the share of its budget that is spent
    error_rate: float | None  # the monitor's latest; None in all processes but the leader
    figures: dict[str, float]  # the latest iteration's losses and speeds
    overheads: dict[str, float]  # seconds that this process has spent on monitoring and on checkpoints

    @property
    def player(self) -> Path:
        return RunFolder(self.run_dir).player


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the run. It is saved, and training with its `run_dir` continues it."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run


def train(settings: TrainSettings | None = None, on_progress: Callable[[Run], None] | None = None) -> Run:
    """Start a run, or continue the one in `settings.run_dir`."""
    asked = settings or TrainSettings()
    with ExitStack() as cleanup:
        world = cleanup.enter_context(join_world(asked.device))
        settings, weights = world.lead(lambda: resolve(asked))
        world = world.on(settings.device)
        check_memory(settings, world)
        trainer = cleanup.enter_context(closing(Trainer(settings, world, weights)))
        folder = RunFolder(Path(str(settings.run_dir)))
        try:
            return _Session(trainer, folder, cleanup, on_progress).run()
        except OSError as error:
            raise UserError(
                f"cannot write to {folder.path} ({error.strerror or error}). Its last checkpoint is intact; "
                "free some space or fix the folder, and run the same command to continue"
            ) from None
        except FloatingPointError as error:
            raise UserError(
                f"training diverged: {error}. The last checkpoint in {folder.path} is intact; "
                "continue it with a lower learner.learning_rate"
            ) from None


class _Session:
    """One process's part in a run, from start to stop."""

    def __init__(
        self,
        trainer: Trainer,
        folder: RunFolder,
        cleanup: ExitStack,
        on_progress: Callable[[Run], None] | None,
    ) -> None:
        self.trainer = trainer
        self.settings = trainer.settings
        self.world = trainer.world
        self.folder = folder
        self.on_progress, self.figures, self.saving_seconds = on_progress, dict[str, float](), 0.0
        if not folder.config.exists():
            trainer.warm_up()  # a network that does not work must not leave a folder behind
        if state := self.world.lead(lambda: self._open_folder(cleanup)):
            trainer.restore(state)
        trainer.warm_up()
        self.monitor, self.has_work = None, self._spent() < 1
        if self.world.is_leader:
            if self.has_work:  # a finished run keeps the settings and the curves that made it
                folder.save_settings(self.settings)
            log = folder.path if self.has_work else None
            self.monitor = Monitor(self.settings, log, trainer.totals, trainer.threads)
            cleanup.callback(self.monitor.close)
        self.stop = cleanup.enter_context(_stop_on_signals())
        self.began = time.monotonic() - trainer.totals.seconds

    def run(self) -> Run:
        if not self.has_work:
            return self._report_finished_run()
        trainer, settings, last_saved = self.trainer, self.settings, time.monotonic()
        progress = self._progress()
        while progress < 1:
            began = time.monotonic()
            iteration = trainer.iterate(progress, self.stop)
            if iteration is None:
                break
            self.figures = iteration.figures
            if self.monitor:
                self.monitor.record(iteration, trainer.totals, trainer.player, self.stop)
            previous, progress = progress, self._progress()
            snapshot_due = int(progress * settings.snapshots) > int(previous * settings.snapshots)
            if snapshot_due and self.world.is_leader:
                save_snapshot(self.folder, trainer.player(), settings.snapshots)
            now = time.monotonic()  # save now if waiting for the next iteration might be too late
            checkpoint_due = now - last_saved + 1.5 * (now - began) >= settings.checkpoint_seconds
            if progress < 1 and self.world.share(checkpoint_due)[0]:
                last_saved = now
                self._save()
        self._save()
        if self.monitor and progress >= 1:
            self.monitor.finish(trainer.player(), trainer.totals, self.stop)
        if self.stop.is_set() or progress < 1:
            raise Interrupted(self._status(progress))
        return self._status(progress)

    def _report_finished_run(self) -> Run:
        if self.monitor:
            logging.getLogger("c4rl").warning(
                f"{self.folder.path} has spent its budget, so it stays as it is; raise minutes or iterations"
            )
            player, path = self.trainer.player(), self.folder.player
            saved = Player.load(path, allow_code=True).training if path.exists() else {}
            if saved.get("iterations") != self.trainer.totals.iterations:  # a crash came before the player
                player.save(path)
            self.monitor.finish(player, self.trainer.totals, self.stop)
        return self._status(1.0)

    def _spent(self) -> float:
        """The share of the budget that is spent."""
        totals, minutes, iterations = self.trainer.totals, self.settings.minutes, self.settings.iterations
        by_time = totals.seconds / (60 * minutes) if minutes else 0.0
        return min(1.0, max(by_time, totals.iterations / iterations if iterations else 0.0))

    def _progress(self) -> float:
        """Read the leader's clock, and report."""
        self.trainer.totals.seconds = self.world.share(time.monotonic() - self.began)[0]
        if self.on_progress and self.world.is_leader:
            self.on_progress(self._status(self._spent()))
        return self._spent()

    def _status(self, progress: float) -> Run:
        error_rate, watching = (
            (self.monitor.error_rate, self.monitor.seconds) if self.monitor else (None, 0.0)
        )
        overheads = {"monitoring": watching, "checkpoints": self.saving_seconds}
        totals = replace(self.trainer.totals)
        return Run(self.settings, self.folder.path, totals, progress, error_rate, self.figures, overheads)

    def _save(self) -> None:
        began, state = time.monotonic(), self.trainer.state()
        if self.world.is_leader:
            save_checkpoint(self.folder, state)
            self.trainer.player().save(self.folder.player)
        self.saving_seconds += time.monotonic() - began

    def _open_folder(self, cleanup: ExitStack) -> dict[str, object] | None:
        """Claim the folder, and return the state to continue from, if any."""
        self.folder.path.mkdir(parents=True, exist_ok=True)
        try:
            cleanup.enter_context(filelock.FileLock(self.folder.lock).acquire(blocking=False))
        except filelock.Timeout:
            raise UserError(
                f"another trainer is using {self.folder.path}; stop it, or use a new run_dir"
            ) from None
        state = load_checkpoint(self.folder)
        tidy_after_crash(self.folder, state["totals"]["iterations"] if state else 0)
        return state


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a request to stop at the next safe moment."""
    stop, previous = threading.Event(), {}
    if threading.current_thread() is threading.main_thread():
        previous = {
            each: signal.signal(each, lambda *_: stop.set()) for each in (signal.SIGINT, signal.SIGTERM)
        }
    try:
        yield stop
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
