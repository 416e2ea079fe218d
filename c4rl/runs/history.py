"""What a run is trained with, beside its settings, and each change of either when it is continued."""

import ast
import hashlib
import inspect
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from types import ModuleType
from typing import Any, TypeGuard

from c4rl.errors import UserError
from c4rl.evaluation.runs import conditions, differing
from c4rl.networks.player import Player
from c4rl.settings import TrainSettings
from c4rl.system.folders import user_path
from c4rl.system.imports import import_object


def history_of(settings: TrainSettings, player: Player, earlier: dict[str, Any]) -> dict[str, Any]:
    """What to add to the player's `training`. `earlier` is that of the checkpoint that is continued."""
    hashes = {"code": _code_hash(settings), "data_hash": _data_hash(settings)}
    if settings.init:
        hashes["init_hash"] = earlier.get("init_hash") if earlier.get("iterations") else player.digest()[:12]
    if not (earlier.get("iterations") and "settings" in earlier):
        return hashes | {"history": []}
    before, after = conditions(earlier), conditions(json.loads(json.dumps(player.training | hashes)))
    # A released run recorded less, and what it does not tell has not changed.
    untold = {"code", "data_hash", "compiled"} - before.keys()
    keys = [key for key in differing(before, after) if key not in {*untold, "run_dir", "allow_code"}]
    if "data_hash" in keys and "data" not in keys:
        fix = "put that back, or give the new one another name and continue with data=NAME"
        raise UserError(f"{settings.data} is no longer the file that this run learned from; {fix}")
    change: dict[str, Any] = {
        "iteration": earlier["iterations"],
        "progress": TrainSettings.from_dict(earlier["settings"]).share_spent(earlier),
        "before": {key: before.get(key) for key in keys},
        "after": {key: after.get(key) for key in keys},
    }
    return hashes | {"history": [*earlier.get("history", []), *([change] if keys else [])]}


def _data_hash(settings: TrainSettings) -> str | None:
    """From the checksums that the file holds, as it may be large."""
    if not settings.data:
        return None
    with zipfile.ZipFile(user_path(settings.data)) as archive:
        return _digest([f"{each.filename} {each.CRC}" for each in archive.infolist()])


def _code_hash(settings: TrainSettings) -> str | None:
    """Of the modules that the settings name, and of the user's own modules that those import."""
    named = (inspect.getmodule(import_object(each, "your code")) for each in settings.code())
    waiting, sources = [*filter(None, named)], dict[ModuleType, str]()
    while waiting:
        if (module := waiting.pop()) not in sources:
            sources[module] = _source(module) or _definitions(module)
            waiting += filter(_is_users, map(sys.modules.get, _imports(module)))
    return _digest([*sources.values()]) if sources else None


def _source(module: ModuleType) -> str:
    """As it was when first asked for, since an edit reaches a module only when that is loaded again."""
    return str(vars(module.__spec__ or module).setdefault("_c4rl_source", _text(module)))


def _definitions(module: ModuleType) -> str:
    """A notebook has no file, but its functions and methods have their text."""
    own = [each for each in vars(module).values() if getattr(each, "__module__", None) == module.__name__]
    parts = [part for each in own for part in (vars(each).values() if isinstance(each, type) else [each])]
    return "".join(repr(part) if isinstance(part, int | float | str) else _text(part) for part in parts)


def _text(code: Any) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(code)
    return ""


def _imports(module: ModuleType) -> Iterator[str]:
    for node in ast.walk(ast.parse(_source(module))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                yield (home := resolve_name("." * node.level + (node.module or ""), module.__package__))
                yield from (f"{home}.{each.name}" for each in node.names)


def _is_users(module: ModuleType | None) -> TypeGuard[ModuleType]:
    is_library = not module or module.__name__.partition(".")[0] in {"c4rl", *sys.stdlib_module_names}
    return not is_library and not re.search(r"(site|dist)-packages", str(getattr(module, "__file__", "")))


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(json.dumps(sorted(parts)).encode()).hexdigest()[:12]
