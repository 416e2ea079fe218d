"""Hydra composes a command line and its config files into a tree of all the command's keys.

A key that nobody set is left as `???`, so the rest of the tree is what was given.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from c4rl.cli.config.arguments import CONFIGS, CommandLine
from c4rl.errors import UserError, brief, suggest
from c4rl.settings.fields import merged
from c4rl.system.folders import dated_folder


class Composer:
    def __init__(self, line: CommandLine) -> None:
        version.setbase("1.3")
        path = create_config_search_path("pkg://c4rl.configs")
        if line.config_dir:
            path.prepend("command-line", f"file://{line.config_dir}", SearchPathQuery(provider="schema"))
        self.line, self.hydra, self.name = line, Hydra("c4rl", ConfigLoaderImpl(path)), _primary(line)
        kind = "sweep" if line.options.multirun else line.command
        self.folder = str(dated_folder(kind))  # if none is named

    def load(
        self, overrides: Sequence[str], mode: RunMode = RunMode.RUN
    ) -> tuple[DictConfig, dict[str, Any]]:
        """The config of one job with Hydra's own part, and the settings that were written, not yet resolved.

        The config has defaults for the others, for interpolations to refer to. A sweep's lacks what varies.
        """
        self._store_keys(_unset(self.line.defaults))
        config = self.hydra.compose_config(self.name, list(overrides), mode)
        written = _written_in(config)
        OmegaConf.set_struct(config, False)  # a section may have been removed
        config.update(merged(self.line.defaults, written))
        return config, written

    def with_defaults(self) -> Hydra:
        """Hydra, ready to compose by itself for a sweep or a report, with a value for every key."""
        self._store_keys(self.line.defaults)
        return self.hydra

    def asks_for_sweep(self) -> bool:
        """`hydra.mode` may be set on the command line or in a file."""
        line = self.line
        if not (line.primary or line.config_dir or re.search("hydra|experiment", " ".join(line.overrides))):
            return False
        config, _ = self.load(line.overrides, RunMode.MULTIRUN)
        return bool(config.hydra.mode == RunMode.MULTIRUN)

    def _store_keys(self, values: dict[str, Any]) -> None:
        folders = {"run": {"dir": self.folder}, "sweep": {"dir": self.folder}, "output_subdir": None}
        ConfigStore.instance().store("keys", values | {"hydra": folders})


def resolved(config: DictConfig, written: dict[str, Any]) -> dict[str, Any]:
    """What the `written` settings come to, in a config that has a value for every key."""
    values = {}
    for key, raw in written.items():
        value = resolved(config[key], raw) if isinstance(raw, dict) else config[key]
        is_node = OmegaConf.is_config(value)
        values[key] = OmegaConf.to_container(value, resolve=True, throw_on_missing=True) if is_node else value
    return values


def as_written(config: Any, key: str) -> str:
    """A value before interpolation."""
    return str(dict(config.items_ex(resolve=False, keys=[key])).get(key))


@contextmanager
def explaining() -> Iterator[None]:
    """Hydra's errors become one line each."""
    try:
        yield
    except OverrideParseException as error:
        fix = "a list is written 'key=[a,b]', and text key=\"'a b'\""
        raise UserError(f"cannot read {brief(error.override)}; {fix}") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise UserError(_explanation(error)) from None
    except ValueError as error:
        if not str(error).startswith("Config group override must be"):
            raise
        raise UserError("a config group takes a file's name, as in game=popout; ~game drops it") from None


def _explanation(error: Exception) -> str:
    text = " ".join([line.strip() for line in str(error).splitlines() if line.strip()][:2])
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        plugin = ", or install its plugin" if group in ("hydra/launcher", "hydra/sweeper") else ""
        return f"there is no {group} {brief(choice)}; {suggest(choice, error.options)}{plugin}"
    if text.startswith("Ambiguous value"):
        fix = "write a list as 'key=[a,b]', or sweep with c4rl train --multirun"
        return f"{str(error).splitlines()[0]}: {fix}"
    if "Missing mandatory value" in text:
        return "an interpolation refers to a removed value, or to a saved name of code; write it out"
    return text or f"cannot read the config files ({error.__cause__ or error!r})"


def _primary(line: CommandLine) -> str:
    """The name of the config to compose. A file from `--config-name` is fitted into ours."""
    base, store = "train" if line.command == "train" else "command", ConfigStore.instance()
    if line.primary is None:
        return base
    theirs, ours = OmegaConf.load(line.primary), OmegaConf.load(CONFIGS / f"{base}.yaml")
    if not isinstance(theirs, DictConfig):
        raise UserError(f"{line.primary} must hold settings, as lines of key: value")
    store.store("c4rl_named", theirs)
    listed = {_entry_name(entry) for entry in theirs.get("defaults") or []}
    if listed & {"keys", base}:
        return "c4rl_named"
    entries = [entry for entry in ours.defaults if entry == "_self_" or _entry_name(entry) not in listed]
    late = [entry for entry in entries if _entry_name(entry).startswith(("experiment", "override "))]
    ours.defaults = [*(entry for entry in entries if entry not in late), "c4rl_named", *late]
    store.store("c4rl_primary", ours)
    return "c4rl_primary"


def _entry_name(entry: Any) -> str:
    """An entry of a defaults list is a config's name, or a group with its choice."""
    return str(next(iter(entry), "") if isinstance(entry, DictConfig) else entry).lstrip("/")


def _written_in(config: DictConfig) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in config.items_ex(resolve=False):
        if not isinstance(value, DictConfig):
            values |= {} if value == MISSING else {str(key): value}
        elif not (key == "hydra" and "runtime" in value) and (section := _written_in(value)):
            values[str(key)] = section
    return values


def _unset(values: dict[str, Any]) -> dict[str, Any]:
    return {key: _unset(value) if isinstance(value, dict) else MISSING for key, value in values.items()}
