"""The method's four parts: the network, the search, self-play and the learner."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal, Self

import yaml

from c4rl.errors import UserError, brief, suggest
from c4rl.settings.fields import Settings, names_code, setting

BUILT_IN_NETWORKS = ("lines", "resnet")
BUILT_IN_RULES = ("puct", "gumbel")
MOST_SIMULATIONS = 2_000_000  # a tree of this size takes about 450 MB
MOST_FORCING = 12
# What changes after training; docs/training.md says why.
MATCH_SEARCH = {
    "algorithm": "puct",
    "simulations": 600,
    "transpositions": True,
    "focus": 1.0,
    "value_bonus": 5.0,
    "prior_temperature": 2.5,
}
# What a saved run or player means by leaving a setting out: it is older than the setting, and goes without.
WITHOUT: dict[str, dict[str, Any]] = {
    "search": {"zugzwang": False, "forcing": 0, "focus": 0.0},
    "selfplay": {"finishing_share": 0.0, "early_share": 1.0, "branch_share": 0.0, "forced_share": 1.0},
    "learner": {"reuse_counts": "moves", "row_rate": None, "move_value_weight": 0.0},
}


@dataclass(frozen=True)
class NetworkSettings(Settings):
    section = "network."

    name: str = setting("lines", "lines, resnet, or your own class as module:Class")
    width: int = setting(128, "units in a layer, or channels for resnet", low=1, high=4096)
    blocks: int = setting(2, "residual blocks", low=0, high=100)
    options: dict[str, Any] = setting(dict, "further arguments, for your own class")
    compiled: bool = setting(True, "lines: false runs it as plain torch, as any other network runs", since=3)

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
    simulations: int = setting(
        32, "simulations for each self-play move, by the end of a run; 0 for no search", low=0, high=100_000
    )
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
    zugzwang: bool = setting(True, "classic: a pairing of the empty cells proves a win", since=2)
    forcing: int = setting(
        4,
        "classic: prove wins by up to this many moves that force the reply",
        low=0,
        high=MOST_FORCING,
        since=3,
    )
    transpositions: bool = setting(False, "move orders that reach one position share its node", since=2)
    focus: float = setting(
        1.0, "a node's value weighs its moves by visits (0), or by visits squared (1)", low=0, high=1, since=2
    )
    value_bonus: float = setting(
        0.0, "the move played has the most visits * exp(value_bonus * its value)", low=0, high=6, since=3
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algorithm not in BUILT_IN_RULES and not names_code(self.algorithm):
            given = brief(self.algorithm)
            raise UserError(f"search.algorithm is puct, gumbel or module:function, not {given}")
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


@dataclass(frozen=True)
class SelfPlaySettings(Settings):
    section = "selfplay."

    groups: int = setting(2, "groups of games, each searched as a batch on one thread", low=1, high=1024)
    games: int = setting(512, "games in a group", low=1, high=1_000_000)
    moves: int = setting(16, "moves that each game advances in an iteration", low=1, high=100_000)
    opening_plies: int = setting(24, "a game starts with up to this many random plies", low=0, high=10_000)
    temperature: float = setting(1.0, "PUCT: moves are drawn in proportion to visits**(1/this)", low=0.05)
    temperature_plies: int = setting(30, "PUCT: from this ply on, the best move is played", low=0)
    policy_target: Literal["visits", "improved"] = setting(
        "improved", "visit counts, or the prior improved by the values that search found"
    )
    value_target: Literal["td", "outcome"] = setting("td", "TD(lambda) over search values, or the result")
    td_lambda: float = setting(0.9, "weight of later positions in the TD target", low=0, high=1)
    td_tolerance: float = setting(0.15, "a move this much worse than the best cuts the TD target", low=0)
    resign_value: float = setting(0.9, "a game ends once search is this sure of the result", above=0, high=1)
    resign_share: float = setting(0.9, "share of games that may end so; the rest play on", low=0, high=1)
    finishing_share: float = setting(
        0.15, "share of games that start at a win in one, which sound play avoids", low=0, high=1, since=2
    )
    early_share: float = setting(
        0.375,
        "a run begins with this share of search.simulations, and rises to all",
        above=0,
        high=1,
        since=3,
    )
    branch_share: float = setting(
        0.5, "share of games that start at an earlier game's second-best move", low=0, high=1, since=3
    )
    branch_surprise: float = setting(0.3, "at a position whose value search changed by this", low=0, since=3)
    forced_share: float = setting(
        0.1, "share of positions with one safe move that are learned from", low=0, high=1, since=3
    )
    name: str | None = setting(None, "your own subclass of c4rl.SelfPlay, as module:Class", since=2)
    options: dict[str, Any] = setting(dict, "further settings, for that class", since=2)


@dataclass(frozen=True)
class LearnerSettings(Settings):
    section = "learner."

    batch_size: int = setting(2048, "positions in a gradient step, for each process", low=2, high=1_000_000)
    reuse: float = setting(2.0, "how often a position is trained on, on average", above=0, high=1000)
    reuse_counts: Literal["samples", "moves"] = setting(
        "samples", "what reuse counts: the positions kept in the replay, or all that are played", since=3
    )
    optimizer: Literal["adamw", "sgd"] = setting("adamw", "AdamW, or SGD with momentum 0.9")
    learning_rate: float = setting(4e-3, "the peak rate", above=0)
    decay_share: float = setting(
        0.9, "the rate falls linearly to 0 over this last share of the run", above=0, high=1
    )
    weight_decay: float = setting(0.05, "adamw: decoupled weight decay", low=0)
    row_rate: float | None = setting(
        2.0,
        "lines, adamw: embeddings learn row by row, at this multiple of the rate; null: as the rest",
        above=0,
        since=3,
    )
    l2_penalty: float = setting(1e-4, "sgd: weight of the L2 penalty", low=0)
    value_loss: Literal["cross_entropy", "squared"] = setting("cross_entropy", "the loss on the value")
    value_weight: float = setting(4.0, "weight of the value loss against the policy loss", low=0)
    move_value_weight: float = setting(2.0, "lines: weight of the loss on each move's value", low=0, since=3)
    mirror: bool = setting(True, "flip half of the positions; lines also ties its mirrored weights")
    replay_share: float = setting(0.2, "train on this newest share of all positions", above=0, high=1)
    replay_capacity: int = setting(2_000_000, "but on no more positions than this", low=2)
    loss_weights: dict[str, Any] = setting(dict, "weights of your own heads and losses, by name", since=2)
    validation_share: float = setting(0.1, "data: share of games held out", above=0, high=0.5, since=2)
    replay: str | None = setting(None, "your own subclass of c4rl.Replay, as module:Class", since=3)
    name: str | None = setting(None, "your own subclass of c4rl.Learner, as module:Class", since=2)
    options: dict[str, Any] = setting(dict, "further settings, for those two classes", since=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, weight in self.loss_weights.items():
            if isinstance(weight, bool) or not isinstance(weight, int | float):
                raise UserError(f"learner.loss_weights.{name} must be a number, not {brief(weight)}")


def _scalar(text: str) -> Any:
    """A number, true, false or null if it spells one, and else the text."""
    for read in (int, float, lambda word: json.loads(word.lower())):
        with suppress(ValueError):
            return read(text)
    return text
