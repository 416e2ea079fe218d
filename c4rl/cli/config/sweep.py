"""`c4rl train --multirun`: the values are checked, and then Hydra runs a job for each combination."""

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import chdir, nullcontext, suppress
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from c4rl.cli import INTERRUPTED, escape_unprintable
from c4rl.cli.config.arguments import CommandLine, is_hydras, key_of
from c4rl.cli.config.composing import Composer, as_written, resolved
from c4rl.cli.config.joblib_signals import note_on_signals
from c4rl.cli.config.single_run import settings_from
from c4rl.cli.config.text import escaped, quoted
from c4rl.cli.pasteable import c4rl_command, override_setting, paths_setting, tensorboard_command
from c4rl.errors import UserError
from c4rl.settings import TrainSettings
from c4rl.settings.fields import names_code
from c4rl.system.folders import user_path, write_file
from c4rl.system.imports import expect_module, restore_environment, safe_workers
from c4rl.system.run_folder import RunFolder

_MOST_CHECKED = 200
POINTER = "run_dir.txt"  # in a job's folder, if the job names its own run_dir
_LONGEST_NAME = 100


class Sweep:
    """Making one checks its values, and settles where its runs go."""

    def __init__(self, line: CommandLine) -> None:
        if "hydra.run.dir" in map(key_of, line.overrides):
            raise UserError("hydra.run.dir is for a single run; name a sweep's folder with run_dir")
        self.line, self.composer = line, Composer(line)
        self.config, _ = self.composer.load(line.overrides, RunMode.MULTIRUN)
        overrides, sweep = self._task_overrides(), self.config.hydra.sweep
        self.swept = [each.key_or_group for each in overrides if each.is_sweep_override()]
        if self._follows_sweep(sweep, "dir"):
            raise UserError("hydra.sweep.dir cannot vary; put swept values in hydra.sweep.subdir or run_dir")
        choices = [_choices(each) for each in overrides if not each.is_interval_sweep()]  # those are drawn
        jobs = [self._try_job(*job) for job in enumerate(islice(product(*choices), _MOST_CHECKED))]
        run_dirs, networks = zip(*jobs, strict=True)
        self.has_own_network = any(map(names_code, networks))
        is_varied = "run_dir" in self.swept or self._follows_sweep(self.config, "run_dir")
        self.run_dir_varies = is_varied or len(set(run_dirs)) > 1  # if not, runs go into their jobs' folders
        if self.run_dir_varies and len(set(run_dirs)) < len(jobs) and len(choices) == len(overrides):
            raise UserError(f"two jobs would share a run_dir; build it from all of {', '.join(self.swept)}")
        shared, is_named = None if self.run_dir_varies else run_dirs[0], sweep.dir != self.composer.folder
        if shared and is_named and user_path(shared).absolute() != user_path(sweep.dir).absolute():
            raise UserError(f"hydra.sweep.dir is {sweep.dir} and run_dir is {shared}; give only one of them")
        self.folder = user_path(shared or sweep.dir)
        self.folder_key = "hydra.sweep.dir" if self.run_dir_varies or is_named else "run_dir"

    def run(self) -> int:
        hydra, launcher = self.config.hydra, self.config.hydra.runtime.choices["hydra/launcher"]
        ours = ["hydra.mode=MULTIRUN", f"hydra.sweep.dir={quoted(str(self.folder))}"]
        numbered = [each for each in self.folder.absolute().glob("*/*/") if each.parent.name.isdecimal()]
        earlier = saved_values(sorted(numbered) if "job.num" in as_written(hydra.sweep, "subdir") else ())
        for callback in hydra.callbacks.values():
            expect_module(str(OmegaConf.select(callback, "_target_")))
        try:
            with safe_workers(), note_on_signals() if launcher == "joblib" else nullcontext() as note:
                job = Job(self.line, self.swept, self.run_dir_varies, earlier, Path.cwd(), note)
                runner = self.composer.with_defaults()
                runner.multirun(self.composer.name, job.run, self.line.overrides + ours)
        except KeyboardInterrupt:
            words = [word for word in self.line.words if key_of(word) != self.folder_key]
            again = c4rl_command("train", *words, override_setting(self.folder_key, self.folder))
            if launcher not in ("basic", "joblib"):
                print(f"Jobs that were handed to {launcher} go on until they are cancelled there.")
            print(f"The sweep is interrupted. To continue:\n  {again}")
            return INTERRUPTED
        self._say_what_is_next()
        return 0

    def _say_what_is_next(self) -> None:
        pointers = self.folder.rglob(POINTER) if self.run_dir_varies else ()
        folders = sorted({Path(os.fsdecode(each.read_bytes())) for each in pointers}) or [self.folder]
        common = Path(os.path.commonpath([each.absolute() for each in folders]))
        permission = ["allow_code=true"] if self.has_own_network else []
        print("The sweep is finished. Next:")
        print(f"  {c4rl_command('compare', paths_setting('runs', [*map(_short, folders)]), *permission)}")
        print(f"  {tensorboard_command(_short(common))}")

    def _task_overrides(self) -> list[Override]:
        """Those in the sweeper's config, and then those on the command line, which replace them."""
        listed = [f"{key}={value}" for key, value in (self.config.hydra.sweeper.get("params") or {}).items()]
        parser = OverridesParser.create(self.composer.hydra.config_loader)
        parsed = parser.parse_overrides([*listed, *self.line.overrides])
        return [*{each.key_or_group: each for each in parsed if not each.is_hydra_override()}.values()]

    def _try_job(self, number: int, overrides: tuple[str, ...]) -> tuple[str | None, str | None]:
        """Make a job's settings, and return the `run_dir` and the network that it is given."""
        config, written = self.composer.load([*filter(is_hydras, self.line.overrides), *overrides])
        config.hydra.job.num, config.hydra.job.id = number, str(number)
        config.hydra.sweep.dir = escaped(self.config.hydra.sweep.dir)
        config.hydra.runtime.output_dir = "${hydra.sweep.dir}/${hydra.sweep.subdir}"
        OmegaConf.copy_cache(self.config, config)  # so that ${now:...} is one moment for all
        HydraConfig.instance().set_config(config)
        given = resolved(config, written)
        OmegaConf.copy_cache(config, self.config)
        settings_from(self.line, given | {"run_dir": None})
        return str(given["run_dir"]) if given.get("run_dir") else None, given.get("network", {}).get("name")

    def _follows_sweep(self, section: DictConfig, key: str) -> bool:
        """Whether a value interpolates a key that is swept, or a part of one."""
        written = as_written(section, key)
        return any(re.search(rf"(?<!\\)\$\{{{re.escape(each)}[.}}]", written) for each in self.swept)


def _choices(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if not (values := [*islice(override.sweep_string_iterator(), _MOST_CHECKED)]):
        raise UserError(f"{override.input_line} leaves nothing to sweep over")
    return [f"{override.get_key_element()}={value}" for value in values]


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@dataclass(frozen=True)
class Job:
    line: CommandLine
    swept: list[str]  # the keys that vary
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
        settings = settings_from(self.line, given)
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
        for folder, saved in runs.items():
            is_named_alike = folder == first or _parts(folder.name) in names
            if is_named_alike and all(saved.get(key) == ours.get(key) for key in self.swept):
                return folder
        equal = (folder for folder, saved in runs.items() if saved == ours)  # from a sweep of other keys
        return next(equal, job_folder / name)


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
    return values | {"data": settings.data and user_path(settings.data).absolute()}  # as a run saves it
