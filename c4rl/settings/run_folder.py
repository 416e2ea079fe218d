"""The layout of a run folder."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from c4rl.errors import UserError, first_line
from c4rl.settings.folders import PARTIAL, write_file
from c4rl.settings.training import TrainSettings

RUN_FORMAT = 1
_LITTER = {".lock", ".DS_Store"}


@dataclass(frozen=True)
class RunFolder:
    """TensorBoard's event files lie beside the entries named here."""

    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def player(self) -> Path:
        return self.path / "player.safetensors"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def snapshots(self) -> Path:
        return self.path / "snapshots"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    def saved_settings(self) -> TrainSettings | None:
        """None if the folder is free for a new run. Refuses one that holds anything but a run."""
        foreign = f"{self.path} holds something other than a c4rl run; choose a new or empty run_dir"
        if not self.config.is_file():
            if self.path.exists() and not (self.path.is_dir() and self._is_empty()):
                raise UserError(foreign)
            return None
        try:
            values = yaml.safe_load(self.config.read_bytes())
        except yaml.YAMLError as error:
            raise UserError(f"{self.config} is not valid YAML ({first_line(error)}); repair it") from None
        if not isinstance(values, dict) or not isinstance(values.get("c4rl_run_format"), int):
            raise UserError(foreign)
        if values.pop("c4rl_run_format") > RUN_FORMAT:
            raise UserError(f"{self.path} was written by a newer c4rl; upgrade to continue it")
        try:
            return TrainSettings.from_dict(values)
        except UserError as error:
            raise UserError(f"{self.config}: {error}") from None

    def save_settings(self, settings: TrainSettings) -> None:
        values = {"c4rl_run_format": RUN_FORMAT, **settings.to_dict()}
        write_file(self.config, yaml.safe_dump(values, sort_keys=False, allow_unicode=True))

    def _is_empty(self) -> bool:
        return all(entry.name in _LITTER or entry.suffix == PARTIAL for entry in self.path.iterdir())
