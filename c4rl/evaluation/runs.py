"""Find the runs to compare, leave out those that cannot be, and group the rest."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from c4rl.errors import UserError, logger
from c4rl.evaluation.curves import RECORD, RECORD_FORMAT
from c4rl.game import Rules
from c4rl.networks.player import Player
from c4rl.settings import TrainSettings
from c4rl.settings.evaluation import CompareSettings
from c4rl.settings.fields import merged
from c4rl.settings.method import WITHOUT
from c4rl.system.folders import user_path
from c4rl.system.run_folder import RunFolder, numbered
from c4rl.system.stored import check_format, reading

# These cannot change what is learned, or are what a group varies.
_NOT_GROUPED_BY = ("run_dir", "seed", "allow_code", "checkpoint_seconds", "snapshots", "monitor")
# These mostly follow from the settings, so they are shown only where nothing else tells two groups apart.
_IMPLIED = ("code", "data_hash", "init_hash", "compiled")


@dataclass(frozen=True)
class FoundRun:
    path: Path
    item: str  # of `runs`, in which it was found
    rules: Rules
    seed: Any  # None if an outside learner gave none
    settings: dict[str, Any]  # all that the runs of a group share, by dotted key
    players: list[Path]  # oldest first; none if an outside learner is no network of ours
    about: dict[str, Any]  # its player's `training`, or what `Curves` recorded

    @property
    def is_outside(self) -> bool:
        return "points" in self.about


@dataclass(frozen=True)
class Group:
    name: str
    settings: dict[str, Any]  # those in which the groups differ
    runs: list[FoundRun]


def conditions(training: dict[str, Any]) -> dict[str, Any]:
    """What a player was last trained with, by dotted key. An older one does not tell all of it."""
    settings = TrainSettings.from_dict(merged(WITHOUT, training["settings"]))
    values = dict(_flat(settings.to_dict())) | {"processes": training.get("processes", 1)}
    values |= {key: training[key] for key in ("c4rl", "code", "data_hash", "init_hash") if key in training}
    return values | ({"compiled": not training["not_compiled"]} if "not_compiled" in training else {})


def differing(*values: dict[str, Any]) -> list[str]:
    """The keys in which they are not all alike."""
    keys = dict.fromkeys(key for each in values for key in each)
    return [key for key in keys if any(each.get(key) != values[0].get(key) for each in values)]


def gather(settings: CompareSettings) -> tuple[list[Group], dict[str, str]]:
    """The groups, with the baseline's first, and the reason for each folder that is left out."""
    if not settings.runs:
        raise UserError("runs is empty; name a sweep or some run folders, as in runs=runs/sweep")
    found: dict[Path, FoundRun] = {}
    left_out: dict[str, str] = {}
    for item in (*settings.runs, *filter(None, [settings.baseline])):
        if not user_path(item).exists():
            raise UserError(f"there is no folder {item}")
        for path in list(_folders(user_path(item))) or [user_path(item)]:
            try:
                if path.resolve() not in found:
                    found[path.resolve()] = _open(path, item, settings)
            except UserError as error:
                left_out[str(path)] = str(error).removeprefix(f"{path} ")
    runs = list(found.values())
    inside = user_path(settings.baseline).resolve() if settings.baseline else None
    chosen = [run for path, run in found.items() if inside and path.is_relative_to(inside)]
    if not runs or (inside and not chosen):
        reasons = "; ".join(f"{path}: {why}" for path, why in list(left_out.items())[-3:])
        raise UserError(f"there is no {'baseline' if runs else 'run'} to compare ({reasons})")

    rules = chosen[0].rules if chosen else Counter(run.rules for run in runs).most_common(1)[0][0]
    grouped: dict[str, list[FoundRun]] = {}
    for run in [*chosen, *(run for run in runs if run not in chosen)]:
        shared = [run.item, run.settings.get("continued_from")] if settings.by == "folder" else run.settings
        key = json.dumps(shared, sort_keys=True)
        twin = next((each for each in grouped.get(key, []) if each.seed == run.seed), None)
        if run.rules != rules:
            left_out[str(run.path)] = f"it plays {run.rules}, and the others {rules}"
        elif twin and run.seed is not None:
            fix = "compare by=settings" if settings.by == "folder" else "if their code differs, add by=folder"
            left_out[str(run.path)] = f"it repeats the seed of {twin.path}, in the same group; {fix}"
        else:
            grouped.setdefault(key, []).append(run)
    groups = _named(list(grouped.values()), by_folder=settings.by == "folder")
    return _labelled(groups, runs, settings.labels) if settings.labels else groups, left_out


def _folders(top: Path) -> Iterator[Path]:
    """Those that look like runs, with a sweep's jobs in the order of their numbers."""
    seen = set()
    for path, children, _ in os.walk(top, followlinks=True):
        folder = RunFolder(Path(path))
        seen.add(folder.path.resolve())
        children[:] = [name for name in children if (folder.path / name).resolve() not in seen]
        children.sort(key=lambda name: re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name))
        signs = folder.player, folder.lock, folder.path / RECORD
        if folder.checkpoints.is_dir() or any(map(Path.exists, signs)):
            children.clear()
            yield folder.path


def _open(path: Path, item: str, settings: CompareSettings) -> FoundRun:
    if (path / RECORD).is_file():
        return _open_outside(path, item, settings)
    folder = RunFolder(path)
    saved = folder.saved_settings() if folder.config.is_file() else None
    if saved is None:
        raise UserError(f"it is not a run folder: there is no {folder.config.name} in it")
    player = Player.load(path, allow_code=settings.allow_code)
    if "settings" not in player.training:
        raise UserError("its player does not come from a run")
    if not player.training.get("iterations"):
        raise UserError("it was stopped before its first iteration; continue it")
    if (spent := saved.share_spent(player.training)) < 1 and not settings.unfinished:
        raise UserError(f"it is unfinished, at {int(100 * spent)}%; continue it, or add unfinished=true")
    training, values = player.training, conditions(player.training)
    shared = _grouped_by(values) | {"solver_taught": player.solver_taught}
    shared["continued_from"] = "; ".join(filter(None, map(_before, training.get("history", [])))) or None
    snapshots = numbered(folder.snapshots, ".safetensors")
    players = [*(snapshots[each] for each in snapshots if each < training["iterations"]), folder.player]
    return FoundRun(path, item, player.rules, values["seed"], shared, players, training)


def _open_outside(path: Path, item: str, settings: CompareSettings) -> FoundRun:
    with reading(path / RECORD, "record of Curves", "run it again"):
        record = json.loads((path / RECORD).read_bytes())
        check_format(path, record["format"], RECORD_FORMAT)
        rules, values = Rules.from_dict(record["rules"]), dict(record["settings"])
        players, is_finished = [path / name for name in record["players"]], record["finished"]
    if not record["points"]:
        raise UserError("its Curves has saved no point; it must record one, and then be closed")
    if not (is_finished or settings.unfinished):
        raise UserError("it ended in an exception; run it again, or add unfinished=true")
    if players:
        Player.load(players[-1], allow_code=settings.allow_code)  # or leave it out now
    return FoundRun(path, item, rules, values.pop("seed", None), values, players, record)


def _grouped_by(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key.split(".")[0] not in _NOT_GROUPED_BY}


def _before(change: dict[str, Any]) -> str:
    """By the share of the budget, since seeds with a budget of time end at different iterations."""
    before = _spelled({key: each for key, each in _grouped_by(change["before"]).items() if key != "data"})
    return before and f"{before} at {change['progress']:.0%}"


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _named(groups: list[list[FoundRun]], *, by_folder: bool) -> list[Group]:
    """A group is called by where it differs from the first, and an outside learner by all of its settings."""
    ours = [runs[0].settings for runs in groups if not runs[0].is_outside]
    keys, named = [key for key in differing(*ours) if key not in _IMPLIED], []
    for runs in groups:
        own = runs[0].settings
        if runs[0].is_outside:
            settings, name = own, _spelled(own) or "outside learner"
        else:
            settings = {key: own.get(key) for key in keys}
            shown = {key: value for key, value in settings.items() if value != ours[0].get(key)}
            if not shown and len(keys) <= 2:
                shown = {key: value for key, value in settings.items() if key != "continued_from"}
            name = _spelled(shown) or ("baseline" if len(ours) == len(groups) else "c4rl")
        named.append(Group(runs[0].item if by_folder else name, settings, runs))
        if mixed := differing(*(run.settings for run in runs)):
            logger.warning(f"{runs[0].item} pools runs that differ in {', '.join(mixed)}.")
    return [_told_apart(group, named) for group in named]


def _told_apart(group: Group, groups: list[Group]) -> Group:
    namesakes = [each.runs[0].settings for each in groups if each.name == group.name]
    own = {key: group.runs[0].settings.get(key) for key in differing(*namesakes)}
    return Group(f"{group.name} {_spelled(own)}" if own else group.name, group.settings | own, group.runs)


def _labelled(groups: list[Group], runs: list[FoundRun], labels: tuple[str, ...]) -> list[Group]:
    """Labels follow the order in which the runs were found, whichever group is the baseline."""
    in_order = sorted(groups, key=lambda group: min(map(runs.index, group.runs)))
    if not len(groups) == len(labels) == len(set(labels)):
        names = "; ".join(group.name for group in in_order)
        raise UserError(f"labels needs {len(groups)} different names, for these groups in order: {names}")
    return [replace(group, name=labels[in_order.index(group)]) for group in groups]


def _spelled(values: dict[str, Any]) -> str:
    compact = json.JSONEncoder(separators=(",", ":")).encode
    texts = {key: value if isinstance(value, str) else compact(value) for key, value in values.items()}
    return " ".join(f"{key}={text}" for key, text in texts.items())
