"""`c4rl export`."""

from dataclasses import replace
from pathlib import Path

from c4rl.agents.specs import load_player, split_spec
from c4rl.errors import UserError
from c4rl.export import export
from c4rl.settings.commands import ExportSettings

_DEFAULT_NAMES = {"player": "player.safetensors", "onnx": "player.onnx", "kaggle": "submission.py"}


def run(settings: ExportSettings) -> None:
    name, budget, search_config = split_spec(settings.agent)
    player = load_player(name, allow_code=settings.allow_code)
    if settings.game and settings.game != player.rules:
        raise UserError(f"{name} plays {player.rules}, not {settings.game}")
    if budget and (settings.format != "player" or not budget.count):
        raise UserError("only format=player keeps a budget, and only a count of 1 or more; leave out the @")
    search = player.search.with_config(search_config) if search_config else player.search
    player = replace(
        player, search=replace(search, simulations=budget.count) if budget and budget.count else search
    )
    out = Path(settings.out or _DEFAULT_NAMES[settings.format]).expanduser()
    if out.is_dir():
        out /= _DEFAULT_NAMES[settings.format]
    if out.exists() and not settings.out:
        raise UserError(f"{out} exists; name it with out={out} to replace it, or choose another")
    if settings.format != "player" and out.suffix == ".safetensors":
        raise UserError(f"{out} is the name of a player file; use one like {_DEFAULT_NAMES[settings.format]}")
    export(player, settings.format, out)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB): {player.network} for {player.rules}.")
