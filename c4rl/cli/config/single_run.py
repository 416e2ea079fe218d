"""The settings of a command that is no sweep. Hydra then only composes, so few of its own can apply."""

import re
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from c4rl.cli.config.arguments import CommandLine, key_of
from c4rl.cli.config.composing import Composer, resolved
from c4rl.cli.config.text import escaped
from c4rl.errors import UserError
from c4rl.settings import TrainSettings
from c4rl.settings.fields import Settings, merged
from c4rl.system.folders import user_path
from c4rl.system.run_folder import RunFolder

_FOLDER_KEYS = {"train": "run_dir", "evaluate": "out", "suite": "out", "compare": "out"}
_JOB_SWITCHES = ("job.chdir", "job.env_set", "callbacks", "output_subdir", "verbose")
# A config file may hold these for its sweeps. On the command line they are meant for this run.
_FOR_SWEEPS = re.compile(r"\+*hydra[./](launcher|sweep|\w+_logging)(?!=(basic|none|disabled)$)")


def settings_of(line: CommandLine, *, will_run: bool = True) -> Settings:
    """The defaults, then a continued run's saved settings, then what was given."""
    composer = Composer(line)
    config, written = composer.load(line.overrides)
    typed = [key_of(each) for each in line.overrides if _FOR_SWEEPS.match(each)]
    switched_on = [f"hydra.{key}" for key in _JOB_SWITCHES if OmegaConf.select(config.hydra, key)]
    if (for_jobs := typed + switched_on) and not line.options.multirun:
        raise UserError(f"{for_jobs[0]} applies only to c4rl train --multirun; use that, or leave it out")
    config.hydra.runtime.output_dir = "${hydra.run.dir}"
    HydraConfig.instance().set_config(config)
    given = resolved(config, written)
    if config.hydra.run.dir not in (".", composer.folder):  # "." asks Hydra for no folder
        given = _with_folder(given, config.hydra.run.dir, line.command)
    return settings_from(line, as_continued(config, written, given), will_run=will_run)


def as_continued(config: DictConfig, written: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """If `given` names a saved run, an interpolation means the value that the run will have."""
    if not (saved := _saved_settings(given)):
        return given
    values = escaped(saved.to_dict() | {"allow_code": False}, hidden=saved.code())
    written = written | {"run_dir": escaped(given["run_dir"])}
    OmegaConf.set_struct(config, False)
    config.update(merged(values, written))
    return resolved(config, written)


def settings_from(line: CommandLine, given: dict[str, Any], *, will_run: bool = True) -> Settings:
    if "experiment" in given:
        raise UserError("an experiment's file must begin with the line `# @package _global_`; add it")
    saved = _saved_settings(given)
    return saved.resumed(given, will_run=will_run) if saved else line.kind.from_dict(given)


def _saved_settings(given: dict[str, Any]) -> TrainSettings | None:
    folder = given.get("run_dir")
    return RunFolder(user_path(folder)).saved_settings() if folder and isinstance(folder, str) else None


def _with_folder(given: dict[str, Any], folder: str, command: str) -> dict[str, Any]:
    """`hydra.run.dir` is another name for the folder that the command writes."""
    if (key := _FOLDER_KEYS.get(command)) is None:
        raise UserError(f"c4rl {command} writes no folder, so leave out hydra.run.dir")
    if not Path(str(given.get(key) or folder)).absolute().is_relative_to(Path(folder).absolute()):
        raise UserError(f"hydra.run.dir is {folder} and {key} is {given[key]}; give only one of them")
    return given | {key: given.get(key) or folder}
