"""`c4rl train --multirun`: the values are checked, and then Hydra runs a job for each combination."""

import copy
import os
import re
from contextlib import nullcontext
from itertools import islice, product
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from c4rl.cli import INTERRUPTED
from c4rl.cli.config.arguments import CommandLine, is_hydras, key_of
from c4rl.cli.config.composing import Composer, as_written, resolved
from c4rl.cli.config.joblib_signals import note_on_signals
from c4rl.cli.config.single_run import settings_from
from c4rl.cli.config.sweep_job import POINTER, Job, saved_values
from c4rl.cli.config.text import escaped, quoted
from c4rl.cli.pasteable import c4rl_command, override_setting, path_setting, tensorboard_command
from c4rl.errors import UserError
from c4rl.settings.fields import merged, names_code
from c4rl.settings.training import BUDGETS
from c4rl.system.folders import user_path
from c4rl.system.imports import expect_module, safe_workers
from c4rl.system.output import is_run

_MOST_CHECKED = 200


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
        combinations = [*islice(product(*choices), _MOST_CHECKED)]
        jobs = [self._try_job(*job) for job in enumerate(combinations)]
        self._refuse_overridden(combinations, jobs)
        run_dirs = [job["run_dir"] for job in jobs]
        self.has_own_network = any(names_code(job["network"]["name"]) for job in jobs)
        self.budgets = {key for key in BUDGETS if len({job[key] for job in jobs}) == 1} - set(self.swept)
        is_varied = "run_dir" in self.swept or self._follows_sweep(self.config, "run_dir")
        self.run_dir_varies = is_varied or len(set(run_dirs)) > 1  # if not, runs go into their jobs' folders
        if self.run_dir_varies and len(set(run_dirs)) < len(jobs) and len(choices) == len(overrides):
            raise UserError(f"two jobs would share a run_dir; build it from all of {', '.join(self.swept)}")
        shared, is_named = None if self.run_dir_varies else run_dirs[0], sweep.dir != self.composer.folder
        if shared and is_named and user_path(shared).absolute() != user_path(sweep.dir).absolute():
            raise UserError(f"hydra.sweep.dir is {sweep.dir} and run_dir is {shared}; give only one of them")
        self.folder = user_path(shared or sweep.dir)
        if is_run(self.folder):
            raise UserError(f"{self.folder} is a run, and a sweep needs a folder of its own; name another")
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
                job = Job(self.line, self.swept, self.budgets, self.run_dir_varies, earlier, Path.cwd(), note)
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
        print(f"  {c4rl_command('compare', path_setting('runs', *map(_short, folders)), *permission)}")
        print(f"  {tensorboard_command(_short(common))}")

    def _task_overrides(self) -> list[Override]:
        """Those in the sweeper's config, and then those on the command line, which replace them."""
        listed = [f"{key}={value}" for key, value in (self.config.hydra.sweeper.get("params") or {}).items()]
        parser = OverridesParser.create(self.composer.hydra.config_loader)
        parsed = parser.parse_overrides([*listed, *self.line.overrides])
        return [*{each.key_or_group: each for each in parsed if not each.is_hydra_override()}.values()]

    def _try_job(self, number: int, overrides: tuple[str, ...]) -> dict[str, Any]:
        """A job's settings if its run is new, with the `run_dir` that it is given."""
        config, written = self.composer.load([*filter(is_hydras, self.line.overrides), *overrides])
        config.hydra.job.num, config.hydra.job.id = number, str(number)
        config.hydra.sweep.dir = escaped(self.config.hydra.sweep.dir)
        config.hydra.runtime.output_dir = "${hydra.sweep.dir}/${hydra.sweep.subdir}"
        OmegaConf.copy_cache(self.config, config)  # so that ${now:...} is one moment for all
        HydraConfig.instance().set_config(config)
        given = resolved(config, written)
        OmegaConf.copy_cache(config, self.config)
        settings = settings_from(self.line, given | {"run_dir": None})
        return settings.to_dict() | {"run_dir": str(given["run_dir"]) if given.get("run_dir") else None}

    def _refuse_overridden(self, combinations: list[tuple[str, ...]], jobs: list[dict[str, Any]]) -> None:
        """A config file may set all that a swept group does. Presets that agree by themselves are fine."""
        for overrides, job in zip(combinations, jobs, strict=True):
            twin = combinations[jobs.index(job)]
            own, its = sorted(set(overrides) - set(twin)), sorted(set(twin) - set(overrides))
            if own and self._alone(own) != self._alone(its):
                fix = "remove what overrides them, or sweep single settings"
                raise UserError(f"{' and '.join(sorted(own + its))} give the same settings; {fix}")

    def _alone(self, overrides: list[str]) -> Any:
        """What they set over the defaults, without the user's primary config."""
        line = copy.copy(self.line)
        line.primary = None
        return merged(line.defaults, Composer(line).load(overrides)[1])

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
