"""A trained player, and the file that holds one: safetensors, with a JSON description in its metadata."""

import copy
import hashlib
import json
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors
import safetensors.numpy

from c4rl.errors import UserError, brief, first_line
from c4rl.networks.lines.inference import CompiledLines, why_not_compiled
from c4rl.networks.outputs import Evaluator, Weights
from c4rl.settings import NetworkSettings, Rules, SearchSettings
from c4rl.settings.fields import names_code
from c4rl.settings.method import MATCH_SEARCH, WITHOUT
from c4rl.system.folders import user_path
from c4rl.system.imports import FILE_MODULE
from c4rl.system.output import FileKind, output_file
from c4rl.system.run_folder import RunFolder
from c4rl.system.stored import check_format, reading

if TYPE_CHECKING:
    from c4rl.networks.base import Network

PLAYER_FORMAT = 3
PLAYER_FILE = FileKind("player file", "player.safetensors", rb'.{8}\{"__metadata__":\{"c4rl":')


@dataclass(frozen=True)
class Player:
    """A network with its weights, the game that it plays, and how it searches."""

    rules: Rules
    network: NetworkSettings
    search: SearchSettings  # how it searches in matches, unless told otherwise
    weights: Weights = field(repr=False)
    training: dict[str, Any] = field(default_factory=dict)  # its settings, seed and cost
    # A network in memory plays without its class being imported, which may be local to a function.
    _original: "Network | None" = field(default=None, repr=False, compare=False, kw_only=True)

    @staticmethod
    def from_network(network: "Network", search: SearchSettings | None = None) -> "Player":
        """A player with a copy of a network in memory. By default it searches as a trained player does."""
        from c4rl.networks.base import BUILT_IN, Network, weights_of

        if not isinstance(network, Network):
            raise UserError(f"the network must be a subclass of c4rl.Network, not {brief(type(network))}")
        kind = type(network)
        reference = f"{kind.__module__}:{kind.__qualname__.replace('.<locals>', '')}"
        name = next((name for name, home in BUILT_IN.items() if home == reference), reference)
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if file and kind.__module__.startswith((FILE_MODULE, "__main__")):  # no other process has these names
            name = f"{Path(file).resolve()}:{reference.rpartition(':')[2]}"
        return Player(
            network.rules,
            replace(network.network_settings, name=name),
            search or SearchSettings.from_dict(MATCH_SEARCH),
            weights_of(network),
            {"solver_taught": True} if network.solver_taught else {},
            _original=copy.deepcopy(network).cpu(),
        )

    @property
    def solver_taught(self) -> bool:
        """Whether it learned from solver labels or from a solver's games, at any remove."""
        return bool(self.training.get("solver_taught"))

    def digest(self) -> str:
        """Of the weights."""
        content = b"".join(each.tobytes() for _, each in sorted(self.weights.items()))
        return hashlib.sha256(content).hexdigest()

    def describe_network(self) -> str:
        return str(self.network)

    def module(self) -> "Network":
        """A new torch module with these weights."""
        from c4rl.networks.base import build_network

        if self._original is not None:
            return copy.deepcopy(self._original)
        network = build_network(self.rules, self.network, self.weights)
        network.solver_taught = self.solver_taught
        return network

    def evaluator(
        self, device: str = "cpu", fixed_batch: int | None = None, *, rounded: bool = False
    ) -> Evaluator:
        """The fastest way to run this network on `device`. `rounded` allows bfloat16 weights on the CPU."""
        parts = self.rules, self.network, self.weights, rounded
        if self.network.name == "lines" and not why_not_compiled(self.network, None, device):
            return CompiledLines(*parts)  # with no need of torch
        from c4rl.networks.base import rows_for_search
        from c4rl.networks.torch_evaluator import TorchEvaluator

        network: Any = self.module()
        if why_not_compiled(self.network, type(network), device):
            return TorchEvaluator(network, device, fixed_batch)
        return CompiledLines(*parts, network.layout, *rows_for_search(network))

    def save(self, path: str | Path) -> None:
        """It replaces a player file, and refuses to replace anything else."""
        with output_file(path, PLAYER_FILE) as out:
            out.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        if self._original is not None:  # a file holds only the name of the class, so that must be enough
            try:
                replace(self, _original=None).module()
            except (UserError, TypeError) as error:
                raise UserError(
                    f"{type(self._original).__name__} could not be opened again from a player file "
                    f"({first_line(error)}); define it at the top of a module, taking (rules, settings)"
                ) from None
        description = {
            "format": PLAYER_FORMAT,
            "rules": self.rules.to_dict(),
            "network": self.network.to_dict(),
            "search": self.search.to_dict(),
            "training": self.training,
        }
        weights = {key: np.require(value, requirements="C") for key, value in self.weights.items()}
        return safetensors.numpy.save(weights, {"c4rl": json.dumps(description)})

    @classmethod
    def load(cls, path: str | Path, *, allow_code: bool = False) -> "Player":
        """Read a player file, or a run folder's newest player. Runs no code."""
        path = user_path(path) if isinstance(path, str) else Path(path)  # Path("./~") has lost its dot
        if path.is_dir():
            folder = RunFolder(path)
            if not folder.player.is_file():
                why = "has not saved a player yet" if folder.config.is_file() else "is not a run folder"
                raise UserError(f"{path} {why}: there is no {folder.player.name} in it")
            path = folder.player
        if not path.is_file():
            raise UserError(f"there is no player file or run folder at {path}")
        with reading(path, "c4rl player file", "copy or export it again", safetensors.SafetensorError):
            player = cls._read(path)
        for name in (player.network.name, player.search.algorithm):
            if names_code(name) and not allow_code:
                raise UserError(f"{path} needs the code of {name}; if you trust that, add allow_code=true")
        return player

    @classmethod
    def _read(cls, path: Path) -> "Player":
        with safetensors.safe_open(path, "numpy") as file:
            if (text := (file.metadata() or {}).get("c4rl")) is None:
                raise UserError("it is some other safetensors file")
            description = json.loads(text)
            check_format(path, description["format"], PLAYER_FORMAT)
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if not all(np.isfinite(value).all() for value in weights.values()):
            raise UserError("some weights are not finite")
        return cls(
            Rules.from_dict(description["rules"]),
            NetworkSettings.from_dict(description["network"]),
            SearchSettings.from_dict(WITHOUT["search"] | description["search"]),
            weights,
            description["training"],
        )
