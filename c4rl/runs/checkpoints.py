"""Checkpoints, from which a run goes on, and snapshots of the player along the way."""

import io
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from c4rl.errors import UserError, argument, first_line, logger
from c4rl.networks.player import Player
from c4rl.runs.options import WatchedOptions
from c4rl.system.folders import PARTIAL, write_file
from c4rl.system.run_folder import RunFolder, numbered
from c4rl.system.stored import check_format

CHECKPOINT_FORMAT = 3
_KEPT = 2  # so that there is one to fall back on


def save_checkpoint(folder: RunFolder, state: dict[str, Any]) -> None:
    """Older checkpoints go only once the new one is safely on disk."""
    content, frozen = io.BytesIO(), check_saveable(state, "the state of the learner or of self-play")
    torch.save({"format": CHECKPOINT_FORMAT, "state": frozen}, content)
    folder.checkpoints.mkdir(exist_ok=True)
    write_file(folder.checkpoints / f"iteration_{state['totals']['iterations']:06}.pt", content.getbuffer())
    for path in list(numbered(folder.checkpoints, ".pt").values())[:-_KEPT]:
        with suppress(PermissionError):  # on Windows a reader may have it open; it goes next time
            path.unlink()


def load_checkpoint(folder: RunFolder) -> dict[str, Any] | None:
    """The newest state that is whole, or None if the run has not saved one yet."""
    damaged: dict[Path, str] = {}
    for path in reversed(numbered(folder.checkpoints, ".pt").values()):
        try:
            version, state = _read(path)
        except (OSError, MemoryError) as error:  # this may pass, and says nothing about the file
            why = first_line(error)
            raise UserError(f"cannot read {path} ({why}); nothing is changed, so try again") from None
        except Exception as error:  # zipfile, pickle and torch each have several for bytes that make no sense
            damaged[path] = first_line(error)
            continue
        check_format(path, version, CHECKPOINT_FORMAT)
        for bad, why in damaged.items():
            logger.warning(f"{bad} is damaged ({why}); continuing from {path.name}")
            bad.replace(bad.with_suffix(".damaged"))
        return dict(_convert(state, _thaw))
    if damaged or folder.player.exists():
        fix = f"start a new run_dir from its weights with {argument('init', folder.player)}"
        raise UserError(f"{folder.path} has no whole checkpoint to continue from; {fix}")
    return None


def _read(path: Path) -> tuple[int, Any]:
    """All bytes come first, as zipfile would report the disk's errors as damage."""
    content = path.read_bytes()
    if zipfile.ZipFile(io.BytesIO(content)).testzip():  # torch writes checksums, but does not read them
        raise zipfile.BadZipFile("a checksum is wrong")
    saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    return saved["format"], saved.get("state")


def tidy_after_crash(folder: RunFolder, iteration: int) -> None:
    """Remove our half-written files, and snapshots of work that is about to be done again."""
    numbered_files = folder.checkpoints / "iteration_*.pt", folder.snapshots / "iteration_*.safetensors"
    for ours in (folder.config, folder.player, *numbered_files):
        for path in ours.parent.glob(f".{ours.name}.*{PARTIAL}"):
            path.unlink()
    for number, path in _snapshots(folder).items():
        if number > iteration:
            path.unlink()


def save_snapshot(folder: RunFolder, player: Player, most: int) -> None:
    """Past `most` snapshots, drop the one whose neighbours are closest together."""
    folder.snapshots.mkdir(exist_ok=True)
    path = folder.snapshots / f"iteration_{player.training['iterations']:06}.safetensors"
    write_file(path, player.to_bytes())
    files = _snapshots(folder) if len(numbered(folder.snapshots, ".safetensors")) > most else {}
    while len(files) > most:
        numbers = [0, *files]
        crowded = min(range(1, len(files)), key=lambda i: numbers[i + 1] - numbers[i - 1])
        files.pop(numbers[crowded]).unlink()


def _snapshots(folder: RunFolder) -> dict[int, Path]:
    """The files that are what their names say. Any other is not ours to delete."""
    found = {}
    for number, path in numbered(folder.snapshots, ".safetensors").items():
        with suppress(UserError, OSError):
            if Player.load(path, allow_code=True).training.get("iterations") == number:
                found[number] = path
    return found


# Loading with `weights_only=True` runs no code, but admits nothing of numpy's: arrays travel as raw bytes.
_PLAIN = (type(None), bool, int, float, str, bytes, torch.Tensor, torch.nn.Parameter)
_FROZEN_KEYS = {"array", "dtype", "shape"}


def check_saveable(state: Any, owner: str) -> Any:
    """The state as it is saved. Refuses one that could be written but not read back."""

    def freeze(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            raw = np.require(np.asarray(value), requirements=["C", "W"]).reshape(-1).view(np.uint8)
            shape = value.shape if isinstance(value, np.ndarray) else None
            return {"array": torch.from_numpy(raw), "dtype": dtype_to_descr(value.dtype), "shape": shape}
        if isinstance(value, float):  # a learning rate is of a subclass
            return float(value)
        if type(value) not in (*_PLAIN, dict, OrderedDict, WatchedOptions, list, tuple):
            fix = "use numbers, text, arrays and tensors, in dicts and lists"
            raise UserError(f"{owner} holds a {type(value).__name__}, which a checkpoint cannot; {fix}")
        for key in value if isinstance(value, dict) else ():
            if type(key) not in _PLAIN:
                raise UserError(f"{owner} has a {type(key).__name__} as a key; use text or Python's int")
        return value

    return _convert(state, freeze)


def on_cpu(state: Any) -> Any:
    """Sent to another process, a tensor on a GPU would be put on that GPU again."""
    return _convert(state, lambda value: value.cpu() if isinstance(value, torch.Tensor) else value)


def _thaw(value: Any) -> Any:
    if not (isinstance(value, dict) and value.keys() == _FROZEN_KEYS):
        return value
    flat = np.frombuffer(value["array"].numpy(), descr_to_dtype(value["dtype"]))
    return flat[0] if value["shape"] is None else flat.reshape(value["shape"])


def _convert(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` throughout nested dicts, lists and tuples."""
    if (changed := change(value)) is not value:
        return changed
    if isinstance(value, dict):
        return {key: _convert(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_convert(item, change) for item in value)
    return value
