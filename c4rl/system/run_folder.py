"""The layout of a run folder, and the lock that keeps it for one trainer at a time."""

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, SoftFileLease, Timeout

from c4rl.errors import UserError, argument, first_line
from c4rl.settings.method import WITHOUT
from c4rl.settings.training import TrainSettings
from c4rl.system.folders import PARTIAL, write_file
from c4rl.system.stored import check_format

RUN_FORMAT = 3
_LITTER = {".lock", ".lease", ".DS_Store"}
_LEASE_SECONDS = 30.0


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as people and Hydra do."""


class _Dumper(yaml.SafeDumper):
    """Quotes text that `_Loader` would take for a number."""


_EXPONENT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+$")
yaml.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, None, _Loader, _Dumper)


class RunFolder:
    """TensorBoard's event files lie beside the entries named here."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.player = path / "player.safetensors"
        self.checkpoints = path / "checkpoints"
        self.snapshots = path / "snapshots"
        self.lock = path / ".lock"

    @property
    def has_checkpoint(self) -> bool:
        return bool(numbered(self.checkpoints, ".pt"))

    def saved_settings(self) -> TrainSettings | None:
        """None if the folder is free for a new run. Refuses one that holds anything but a run."""
        foreign = f"{self.path} holds something other than a c4rl run; choose a new or empty run_dir"
        if not self.config.is_file():
            if self.path.exists() and not (self.path.is_dir() and self._is_empty()):
                raise UserError(foreign)
            return None
        try:
            values = yaml.load(self.config.read_bytes(), _Loader)
        except yaml.YAMLError as error:
            raise UserError(f"{self.config} is not valid YAML ({first_line(error)}); repair it") from None
        values = values if isinstance(values, dict) else {}
        version, _ = values.pop("c4rl_run_format", None), values.pop("c4rl_provenance", None)
        if not isinstance(version, int) and not self.has_checkpoint:
            raise UserError(foreign)
        check_format(self.path, version if isinstance(version, int) else 0, RUN_FORMAT)
        if missing := _first_missing(values, version) if isinstance(version, int) else "c4rl_run_format":
            raise UserError(
                f"{self.config} is cut short: it lacks {missing}. Repair it, "
                f"or start a new run_dir from its weights with {argument('init', self.player)}"
            )
        values |= {part: lacking | values[part] for part, lacking in WITHOUT.items()}
        try:
            return TrainSettings.from_dict(values | {"run_dir": str(self.path)})
        except UserError as error:
            raise UserError(f"{self.config}: {error}") from None

    def save_settings(self, settings: TrainSettings, provenance: dict[str, Any] | None = None) -> None:
        """The provenance is for people to read. The checkpoint has the copy that counts."""
        values = {"c4rl_run_format": RUN_FORMAT, "c4rl_provenance": provenance, **settings.to_dict()}
        write_file(self.config, yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True))

    def claim(self) -> AbstractContextManager[object]:
        """A lock, which ends with its process. On a disk that has none, a lease, which its process renews."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            try:
                return FileLock(self.lock, fallback_to_soft=False).acquire(blocking=False)
            except Timeout:  # an OSError too
                raise
            except OSError:  # wait long enough to see whether the lease is still renewed
                lease = SoftFileLease(self.lock.with_name(".lease"), lease_duration=_LEASE_SECONDS)
                return lease.acquire(timeout=1.5 * _LEASE_SECONDS)
        except Timeout as held:
            fix = "stop it, or use a new run_dir"
            raise UserError(f"another trainer is using {held.lock_file}; {fix}") from None

    def _is_empty(self) -> bool:
        return all(entry.name in _LITTER or entry.suffix == PARTIAL for entry in self.path.iterdir())


def numbered(folder: Path, suffix: str) -> dict[int, Path]:
    """A folder's checkpoints or snapshots by iteration, oldest first."""
    names = os.listdir(folder) if folder.exists() else []  # a glob would take an unreadable folder for empty
    ours = filter(None, (re.fullmatch(rf"iteration_(\d{{6,}}){re.escape(suffix)}", name) for name in names))
    return dict(sorted((int(match[1]), folder / match[0]) for match in ours))


def _first_missing(values: dict[str, Any], version: int) -> str | None:
    """A run saves every setting, so one that is absent must not quietly take its default."""
    for key, _, spec in TrainSettings().walk():
        section, _, name = key.rpartition(".")
        saved = values.get(section) if section else values
        if spec.metadata["since"] <= version and not (isinstance(saved, dict) and name in saved):
            return key
    return None
