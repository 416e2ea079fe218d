"""The two halves of a player: its network and its search."""

import re
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

import yaml

from c4rl.errors import UserError, brief, suggest
from c4rl.settings.fields import Settings, setting

BUILT_IN_NETWORKS = ("lines", "resnet")
MOST_SIMULATIONS = 2_000_000  # a tree of this size takes about 400 MB
MATCH_SEARCH = {"algorithm": "puct", "simulations": 600}  # what changes after training


@dataclass(frozen=True)
class NetworkSettings(Settings):
    section = "network."

    name: str = setting("lines", "lines, resnet, or your own class as module:Class")
    width: int = setting(128, "units in a layer, or channels for resnet", low=1, high=4096)
    blocks: int = setting(2, "residual blocks", low=0, high=100)
    options: dict[str, Any] = setting(dict, "further arguments, for your own class")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name not in BUILT_IN_NETWORKS and not re.fullmatch(r"[\w.]+:[\w.]+", self.name):
            raise UserError(f"network.name is lines, resnet or module:Class, not {brief(self.name)}")

    def __str__(self) -> str:
        return f"{self.name} {self.blocks}x{self.width}" + (f" {self.options}" if self.options else "")


@dataclass(frozen=True)
class SearchSettings(Settings):
    section = "search."

    algorithm: Literal["puct", "gumbel"] = setting("gumbel", "how simulations are shared between moves")
    simulations: int = setting(20, "simulations for each self-play move", low=1, high=100_000)
    tactics: bool = setting(True, "see wins at once, prune moves that lose at once, follow forced moves")
    proofs: bool = setting(True, "pass proven wins, draws and losses up the tree")
    c_puct: float = setting(1.5, "PUCT: weight of the prior against the values found", low=0)
    first_play_reduction: float | None = setting(
        0.2, "PUCT: an untried move starts this far below its parent's value; null starts it at 0", low=0
    )
    noise_share: float = setting(0.25, "PUCT self-play: Dirichlet noise's share of the prior", low=0, high=1)
    noise_alpha: float = setting(1.0, "PUCT self-play: concentration of that noise", low=0.01)
    q_scale: float = setting(0.4, "improved policy: logits gain (50 + most visits) * q_scale * Q", above=0)
    prior_temperature: float = setting(1.75, "the network's logits are divided by this", low=0.1, high=10)
    cache_bits: int = setting(17, "the evaluation cache holds 2**cache_bits positions", low=0, high=26)

    def with_config(self, name: str) -> "SearchSettings":
        """These settings under one of the files in configs/search."""
        folder = resources.files("c4rl.configs") / "search"
        files = {file.name.removesuffix(".yaml"): file for file in folder.iterdir()}
        if name not in files:
            raise UserError(f"there is no search config {brief(name)}; {suggest(name, sorted(files))}")
        return self.updated(yaml.safe_load(files[name].read_text()))
