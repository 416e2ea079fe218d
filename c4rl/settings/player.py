"""The two halves of a player: its network and its search."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from typing import Any, Self

import yaml

from c4rl.errors import UserError, brief, suggest
from c4rl.settings.fields import Settings, names_code, setting

BUILT_IN_NETWORKS = ("lines", "resnet")
BUILT_IN_RULES = ("puct", "gumbel")
MOST_SIMULATIONS = 2_000_000  # a tree of this size takes about 400 MB
# What changes after training. The last two pay only in trees that are far larger than self-play's.
MATCH_SEARCH = {"algorithm": "puct", "simulations": 600, "transpositions": True, "focus": 1.0}


@dataclass(frozen=True)
class NetworkSettings(Settings):
    section = "network."

    name: str = setting("lines", "lines, resnet, or your own class as module:Class")
    width: int = setting(128, "units in a layer, or channels for resnet", low=1, high=4096)
    blocks: int = setting(2, "residual blocks", low=0, high=100)
    options: dict[str, Any] = setting(dict, "further arguments, for your own class")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name not in BUILT_IN_NETWORKS and not names_code(self.name):
            raise UserError(f"network.name is lines, resnet or module:Class, not {brief(self.name)}")

    def __str__(self) -> str:
        return f"{self.name} {self.blocks}x{self.width}" + (f" {self.options}" if self.options else "")


@dataclass(frozen=True)
class SearchSettings(Settings):
    section = "search."

    algorithm: str = setting("gumbel", "the selection rule: puct, gumbel, or your own as module:function")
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
    options: dict[str, Any] = setting(dict, "keyword arguments for your own rule", since=2)
    zugzwang: bool = setting(False, "classic: a pairing of the empty cells proves a win", since=2)
    transpositions: bool = setting(False, "move orders that reach one position share its node", since=2)
    focus: float = setting(
        0.0, "a node's value weighs its moves by visits (0), or by visits squared (1)", low=0, high=1, since=2
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algorithm not in BUILT_IN_RULES and not names_code(self.algorithm):
            raise UserError(
                f"search.algorithm is puct, gumbel or module:function, not {brief(self.algorithm)}"
            )
        if self.options and self.algorithm in BUILT_IN_RULES:
            raise UserError(f"search.options is for your own rule, and {self.algorithm} takes none")

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A rule's options go with it."""
        is_other_rule = changes.get("algorithm", self.algorithm) != self.algorithm
        return super().updated({"options": {}, **changes} if is_other_rule and self.options else changes)

    def with_changes(self, text: str) -> "SearchSettings":
        """These settings under the end of a spec: configs and settings, as in `gumbel+q_scale=1`."""
        settings = self
        for item in re.split(r"(?<![0-9]e)\+", text):
            key, is_setting, value = item.partition("=")
            if not is_setting:
                settings = settings.with_config(key)
            elif key == "simulations":
                raise UserError(f"write the simulations as the budget, @{value}")
            elif key.startswith("options."):
                options = settings.options | {key.removeprefix("options."): _scalar(value)}
                settings = settings.updated({"options": options})
            else:
                settings = settings.updated({key: _scalar(value)})
        return settings

    def with_config(self, name: str) -> "SearchSettings":
        """These settings under one of the files in configs/search."""
        folder = resources.files("c4rl.configs") / "search"
        files = {file.name.removesuffix(".yaml"): file for file in folder.iterdir()}
        if name not in files:
            raise UserError(f"there is no search config {brief(name)}; {suggest(name, sorted(files))}")
        return self.updated(yaml.safe_load(files[name].read_text()))


def _scalar(text: str) -> Any:
    """A number, true, false or null if it spells one, and else the text."""
    for read in (int, float, lambda word: json.loads(word.lower())):
        with suppress(ValueError):
            return read(text)
    return text
