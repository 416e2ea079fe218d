"""A player in forms that work without its run folder, or without c4rl."""

from collections.abc import Collection
from pathlib import Path

from c4rl.errors import UserError
from c4rl.export.kaggle import to_kaggle
from c4rl.networks.player import PLAYER_FILE, Player
from c4rl.system.output import FileKind, output_file

_ONNX = FileKind("ONNX model", "player.onnx", rb"\x08.*\n\nc4rl_rules\x12")
_KAGGLE = FileKind("Kaggle submission", "submission.py", rb'"""A ConnectX agent made by c4rl.*\nMODEL = "\w')
FORMATS = {"player": PLAYER_FILE, "onnx": _ONNX, "kaggle": _KAGGLE}


def export(player: Player, format: str, path: str | Path | None, inputs: Collection[Path] = ()) -> Path:
    """Write one file. Nothing is written if the export or its check fails."""
    if not player.weights:
        player.module()  # refuses a model that cannot be exported
    with output_file(path, FORMATS[format], inputs) as out:
        for other, kind in FORMATS.items():
            if other != format and out.path.suffix == Path(kind.default).suffix:
                raise UserError(f"{out.path} is a name for format={other}, not {format}; change one of them")
        if format == "onnx":
            from c4rl.export.onnx_model import to_onnx  # it needs torch

            out.write(to_onnx(player))
        else:
            out.write(to_kaggle(player).encode() if format == "kaggle" else player.to_bytes())
    return out.path
