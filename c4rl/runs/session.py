"""`train`: a whole run, from its settings to its player."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from c4rl import __version__
from c4rl.errors import Diverged, UserError, logger
from c4rl.game.games import Games
from c4rl.networks.base import evaluating
from c4rl.networks.player import Player
from c4rl.runs.callbacks import Callback, LiveRun, load_callbacks
from c4rl.runs.checkpoints import load_checkpoint, save_checkpoint, save_snapshot, tidy_after_crash
from c4rl.runs.devices import choose_device, describe_device, is_out_of_memory
from c4rl.runs.history import history_of
from c4rl.runs.monitor import Monitor
from c4rl.runs.options import warn_of_unread, watch_options
from c4rl.runs.parts import rehearse
from c4rl.runs.preparation import check_memory, device_for, resolve
from c4rl.runs.progress import RunProgress
from c4rl.runs.signals import stop_on_signals
from c4rl.runs.status import Interrupted, Iteration, Run
from c4rl.runs.trainer import Trainer
from c4rl.runs.world import join_world
from c4rl.settings import TrainSettings
from c4rl.system.folders import write_file
from c4rl.system.imports import comes_from_users_code
from c4rl.system.run_folder import RunFolder


def train(settings: TrainSettings | None = None, *, callbacks: Iterable[Callback] = ()) -> Run:
    """Start a run, or continue the one in `settings.run_dir`."""
    with _explaining_failures(), join_world() as world, ExitStack() as cleanup:
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        settings, init = world.lead(resolve, settings or TrainSettings())
        world = replace(world, device=choose_device(device_for(settings), world.share))
        check_memory(settings, world)
        watchers, bar = load_callbacks(settings.callbacks, callbacks), RunProgress(stderr=False)
        if bar.in_notebook and RunProgress not in map(type, watchers):
            watchers.append(bar)
        watch_options(settings)
        trainer = Trainer(settings, world, init)
        cleanup.callback(trainer.workers.close)
        rehearse(settings, world.device, trainer.parts.replay)  # parts that fail must leave no folder behind
        return _Session(trainer, watchers, cleanup).run()


@contextmanager
def _explaining_failures() -> Iterator[None]:
    intact = "The run's last checkpoint is intact; continue it with a lower"
    try:
        yield
    except Diverged as error:
        raise UserError(f"training diverged: {error}. {intact} learner.learning_rate") from None
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(f"the GPU is out of memory. {intact} learner.batch_size or selfplay.games") from error


class _Session:
    """One process's part in a run, from start to stop."""

    monitor: Monitor  # only the leader has one
    history: dict[str, Any]  # likewise
    lock: object = None  # likewise

    def __init__(self, trainer: Trainer, callbacks: list[Callback], cleanup: ExitStack) -> None:
        self.trainer, self.settings, self.world = trainer, trainer.settings, trainer.world
        self.folder = RunFolder(Path(str(self.settings.run_dir)))
        self.callbacks, self.enough = callbacks, threading.Event()  # set by a callback that ends the run
        self.figures, self.saving_seconds = dict[str, float](), 0.0
        if state := self.world.lead(self._open_folder, cleanup):
            trainer.restore(state)
        self.world.lead(self._begin_records, state, cleanup)
        self.stop = cleanup.enter_context(stop_on_signals())
        self.last_saved = time.monotonic()

    @property
    def progress(self) -> float:
        return self.settings.share_spent(vars(self.trainer.totals))

    def run(self) -> Run:
        """The clock is the leader's, and so is the word on when to save and when to end."""
        if self.progress == 1:
            self.world.lead(self._report_finished_run)
            return self._status()
        began = time.monotonic() - self.trainer.totals.seconds
        self.world.lead(self._call, "on_start")
        while not self.world.lead(self._is_done):
            before, iteration_began = self.progress, time.monotonic()
            if (iteration := self.trainer.iterate(before, self.stop)) is None:
                break
            self.figures = iteration.figures
            self.trainer.totals.seconds = self.world.lead(lambda: time.monotonic() - began)
            self.world.lead(self._report, iteration, before)
            next_chance = time.monotonic() + 1.5 * (time.monotonic() - iteration_began)
            is_due = next_chance - self.last_saved >= self.settings.checkpoint_seconds
            if self.world.share(is_due and not self._is_done())[0]:
                self._save()
        self._save()
        self.world.lead(self._finish)
        if not self.world.lead(self._is_done) or self.stop.is_set():
            raise Interrupted(self._status())
        return self._status()

    def _save(self) -> None:
        self.last_saved = time.monotonic()
        self.world.lead(self._write_checkpoint, self.trainer.state())
        self.saving_seconds += time.monotonic() - self.last_saved

    def _status(self) -> Run:
        monitor = self.monitor if self.world.is_leader else None
        return Run(
            settings=self.settings,
            run_dir=self.folder.path,
            device=describe_device(self.world.device),
            not_compiled=self.trainer.not_compiled,
            totals=replace(self.trainer.totals),
            progress=self.progress,
            error_rate=monitor.error_rate if monitor else None,
            figures=dict(monitor.log.latest if monitor else self.figures),
            overheads={"monitoring": monitor.seconds if monitor else 0.0, "checkpoints": self.saving_seconds},
        )

    # The rest is the leader's work: the folder, the monitor and the callbacks.

    def _is_done(self) -> bool:
        return self.progress == 1 or self.enough.is_set()

    def _open_folder(self, cleanup: ExitStack) -> dict[str, Any] | None:
        """Returns the state to continue from, if any."""
        with self._writing():
            self.lock = cleanup.enter_context(self.folder.claim())
            state = load_checkpoint(self.folder)
            tidy_after_crash(self.folder, state["totals"]["iterations"] if state else 0)
        return state

    def _begin_records(self, state: dict[str, Any] | None, cleanup: ExitStack) -> None:
        """A finished run keeps the settings, the history and the curves that made it."""
        earlier = json.loads(state["training"]) if state and "training" in state else self._saved_training()
        self.history = {key: earlier[key] for key in earlier.keys() - vars(self.trainer.totals).keys()}
        with self._writing():
            if self.progress < 1:
                self.history = history_of(self.settings, self.trainer.player(), earlier)
                self.folder.save_settings(self.settings, {"c4rl": __version__} | self.history)
            log = self.folder.path if self.progress < 1 else None
            self.monitor = Monitor(self.settings, log, self.trainer.totals, self.trainer.workers.threads)
        cleanup.callback(self.monitor.log.close)

    def _saved_training(self) -> dict[str, Any]:
        with suppress(UserError, OSError):
            return Player.load(self.folder.player, allow_code=True).training
        return {}

    def _player(self) -> Player:
        player = self.trainer.player()
        return replace(player, training=player.training | self.history)

    def _report(self, iteration: Iteration, progress_before: float) -> None:
        with self._writing():
            self.monitor.record(iteration, self.trainer.totals, self.trainer.player, self.stop)
        if iteration.games and any(type(each).on_games is not Callback.on_games for each in self.callbacks):
            self._call("on_games", Games.join(iteration.games))
        self._call("on_iteration")
        warn_of_unread(self.settings, is_over=self._is_done())
        snapshots = self.settings.snapshots
        if int(self.progress * snapshots) > int(progress_before * snapshots):
            with self._writing(may_wait="A snapshot"):
                save_snapshot(self.folder, self._player(), snapshots)

    def _write_checkpoint(self, state: dict[str, Any]) -> None:
        player = self._player()
        with self._writing():
            save_checkpoint(self.folder, state | {"training": json.dumps(player.training)})
        with self._writing(may_wait="The player"):
            write_file(self.folder.player, player.to_bytes())

    def _finish(self) -> None:
        if self._is_done():
            with self._writing():
                self.monitor.finish(self.trainer.player(), self.trainer.totals, self.stop)
        self._call("on_end")

    def _report_finished_run(self) -> None:
        fix = "raise minutes or iterations"
        logger.warning(f"{self.folder.path} has spent its budget, so it stays as it is; {fix}")
        player = self._player()
        if self._saved_training().get("iterations") != self.trainer.totals.iterations:  # lost or behind
            with self._writing():
                write_file(self.folder.player, player.to_bytes())
        self.monitor.finish(player, self.trainer.totals, self.stop)

    def _call(self, event: str, *arguments: Games) -> None:
        network, status = self.trainer.network, vars(self._status())
        run = LiveRun(network, self.trainer.player, self._log_figure, self.enough, **status)
        with evaluating(network):
            for callback in self.callbacks:
                getattr(callback, event)(run, *arguments)

    def _log_figure(self, tag: str, value: float) -> None:
        with self._writing():
            self.monitor.log.scalars({tag: value}, self.trainer.totals.iterations)

    @contextmanager
    def _writing(self, may_wait: str = "") -> Iterator[None]:
        """Only what goes wrong in here is the folder's fault.

        Windows cannot replace a file that a reader keeps open. For one that `may_wait`, training goes on.
        """
        if lost := getattr(self.lock, "compromise", None):  # a lease, while this process was suspended
            raise UserError(f"this trainer has lost {lost.lock_file}; start the run again to continue")
        try:
            yield
        except OSError as error:
            if comes_from_users_code(error):
                raise
            if not (may_wait and isinstance(error, PermissionError)) or self._is_done():
                raise UserError(
                    f"cannot write to {self.folder.path} ({error.strerror or error}). Its last checkpoint is "
                    "intact; free some space or fix the folder, and run the same command to continue"
                ) from None
            logger.warning(f"{may_wait} is not saved this time ({error}).")
