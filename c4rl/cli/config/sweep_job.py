"""One job of a sweep, in whatever process the launcher runs it."""

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from c4rl.cli import escape_unprintable
from c4rl.cli.config.arguments import CommandLine, key_of
from c4rl.cli.config.composing import Composer, as_written, resolved
from c4rl.cli.config.single_run import as_continued, settings_from
from c4rl.errors import UserError
from c4rl.settings import TrainSettings
from c4rl.system.folders import user_path, write_file
from c4rl.system.imports import expect_module, restore_environment
from c4rl.system.run_folder import RunFolder

POINTER = "run_dir.txt"  # in a job's folder, if the job names its own run_dir
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Job:
    line: CommandLine
    swept: list[str]  # the keys that vary
    budgets: set[str]  # those that are the same for all jobs, and so tell no two runs apart
    run_dir_varies: bool
    earlier: dict[Path, dict[str, Any]]  # the settings of the runs that the sweep's folder held at its start
    launched_in: Path  # where the user's modules are, whatever `hydra.job.chdir` does
    stop_note: Path | None  # see `joblib_signals`

    def run(self, whole: DictConfig) -> float | None:
        """The result, the final error rate, is what a sweeper minimises."""
        if self.stop_note and self.stop_note.exists():
            return None
        try:
            return self._train(whole)
        except KeyboardInterrupt:
            if self.stop_note is None:
                raise
            self.stop_note.touch()
            return None

    def _train(self, whole: DictConfig) -> float | None:
        from c4rl.cli.commands.train import train_and_report

        escape_unprintable()
        restore_environment()
        hydra: Any = HydraConfig.get()
        composer, overrides = Composer(self.line), OmegaConf.to_container(hydra.overrides)
        assert isinstance(overrides, dict)
        _, written = composer.load(overrides["hydra"] + overrides["task"])  # which `whole` does not tell
        given = resolved(whole, written)
        composer.with_defaults()  # for the jobs that follow
        folder = Path(as_written(hydra.runtime, "output_dir"))  # it is resolved already
        if self.run_dir_varies and given.get("run_dir"):
            given["run_dir"] = str(user_path(str(given["run_dir"])).absolute())
            write_file(folder / POINTER, os.fsencode(given["run_dir"]))
        else:
            given["run_dir"] = str(self._run_folder(folder, given | {"run_dir": None}))
        settings = settings_from(self.line, as_continued(whole, written, given))
        assert isinstance(settings, TrainSettings)
        with chdir(self.launched_in):
            for name in settings.code():
                expect_module(name.rpartition(":")[0])
        return train_and_report(settings, self.stop_note).error_rate

    def _run_folder(self, job_folder: Path, given: dict[str, Any]) -> Path:
        """A job's number shifts when its sweep grows, so it looks for its run under every number."""
        label = _label(self.swept)
        name = label.replace(",", "+")  # a comma would split a list of agents
        if len(name) > _LONGEST_NAME:
            name = f"{name[: _LONGEST_NAME - 9]}-{zlib.crc32(name.encode()):08x}"
        # Earlier releases cut a long name short. The first left out keys that a config file sweeps.
        typed = [key for key in self.swept if key in map(key_of, self.line.overrides)]
        names = _parts(name), _parts(label[:_LONGEST_NAME])
        first = job_folder / _label(typed)[:_LONGEST_NAME]
        runs = saved_values([first, *job_folder.glob("*/")]) | self.earlier
        ours = _values(TrainSettings.from_dict(given))

        def fit(folder: Path) -> tuple[bool, bool, bool]:
            """Like settings count for most, as the run may come from a sweep of other keys."""
            unlike = {key for key in ours | runs[folder] if ours.get(key) != runs[folder].get(key)}
            is_named_alike = folder == first or _parts(folder.name) in names
            return unlike <= self.budgets, not unlike, is_named_alike and unlike.isdisjoint(self.swept)

        return max((folder for folder in runs if any(fit(folder))), key=fit, default=job_folder / name)


def saved_values(folders: Iterable[Path]) -> dict[Path, dict[str, Any]]:
    """Of those that hold a run."""
    runs = {}
    for folder in folders:
        with suppress(UserError):  # the job that is named after it will say what is wrong
            if saved := RunFolder(folder).saved_settings():
                runs[folder] = _values(saved)
    return runs


def _label(keys: list[str]) -> str:
    overrides = [each for each in HydraConfig.get().overrides.task if key_of(each) in keys]
    return re.sub(r"[^\w.,=-]+", "_", ",".join(overrides))


def _parts(name: str) -> set[str]:
    return set(re.split("[,+]", name))


def _values(settings: TrainSettings) -> dict[str, Any]:
    values = {key: value for key, value, _ in settings.walk() if key not in ("run_dir", "allow_code")}
    for key in [key for key, value in values.items() if isinstance(value, dict)]:
        values |= {f"{key}.{name}": each for name, each in values[key].items()}
    return values | {"data": settings.data and user_path(settings.data).absolute()}  # as a run saves it
