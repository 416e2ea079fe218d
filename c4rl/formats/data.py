"""The data file: games as arrays in one .npz, with a row for each move. docs/extending.md lists them.

In memory the games are a tenth of the arrays' size. So the arrays are written a piece at a time, and the
planes, which are most of it, are read so too.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.bitboard import game_of
from c4rl.game.games import Games
from c4rl.game.moves import legal_masks, play_all
from c4rl.game.planes import MINE, THEIRS, from_planes, planes_shape, to_bitboards, to_planes
from c4rl.game.state import NOBODY
from c4rl.settings.rules import Rules
from c4rl.system.machine import total_memory
from c4rl.system.output import FileKind
from c4rl.system.stored import Refused, check_format, reading

DATA_FORMAT = 1
# The first member has no extra field. So a copy that numpy saved, with rows changed, counts as its maker's.
DATA_FILE = FileKind("data file", "games.npz", rb"PK\x03\x04.{24}\0\0format\.npy")
_ARRAYS = ("planes", "legal", "policy", "prior", "value", "outcome", "final_board", "action", "game", "ply")
_GAMES_A_PIECE, _PIECE = 512, 8192  # written, and rows read


@dataclass(frozen=True)
class Data:
    games: Games
    source: dict[str, Any]  # who played them, and how

    @property
    def solver_taught(self) -> bool:
        return self.games.scores is not None or bool(self.source.get("solver_taught"))


def write_data(file: IO[bytes], data: Data) -> None:
    games = data.games
    rules, source = games.rules.to_dict(), data.source | {"solver_taught": data.solver_taught}
    about: dict[str, Any] = {"format": DATA_FORMAT, "rules": json.dumps(rules), "source": json.dumps(source)}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, value in about.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)
        for name in (*_ARRAYS, *(["scores"] if games.scores is not None else [])):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(member, games, name)


def _write_array(member: IO[bytes], games: Games, name: str) -> None:
    for number, batch in enumerate(games.batches(_GAMES_A_PIECE)):
        piece = batch.game + number * _GAMES_A_PIECE if name == "game" else getattr(batch, name)
        piece = piece.astype(np.float32) if piece.dtype.kind == "f" else piece
        if number == 0:
            whole = {"fortran_order": False, "shape": (len(games.states), *piece.shape[1:])}
            npy.write_array_header_1_0(member, {"descr": piece.dtype.str} | whole)
        member.write(piece.tobytes())


def rules_of_data(path: Path) -> Rules:
    with _opened(path) as arrays:
        return Rules.from_dict(json.loads(str(arrays["rules"])))


def read_data(path: Path, rules: Rules) -> Data:
    """Runs no code. The rows may have been filtered, reordered or changed with numpy."""
    if (theirs := rules_of_data(path)) != rules:
        fix = "use a file of that game, or leave game out"
        raise UserError(f"{path} holds games of {theirs}, not {rules}; {fix}")
    with _opened(path) as arrays:
        return Data(_games(arrays, rules), dict(json.loads(str(arrays["source"]))))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Whatever is wrong with the file is reported under its name."""
    if not path.is_file():
        raise UserError(f"there is no data file {path}; make one with c4rl data")
    with (
        reading(path, "c4rl data file", "make it with c4rl data", zlib.error, OSError, MemoryError),
        path.open("rb") as file,
        NpzFile(file, allow_pickle=False) as arrays,
    ):
        assert arrays.zip
        unpacked = sum(each.file_size for each in arrays.zip.infolist() if each.filename != "planes.npy")
        if 3 * unpacked > total_memory():
            raise Refused(f"{path} unpacks to {unpacked / 1e9:.0f} GB, which is too much for this machine")
        check_format(path, int(arrays["format"]), DATA_FORMAT)
        try:
            yield arrays
        except UserError as error:  # in the rows, which the user may have changed
            raise Refused(f"{path}: {error}") from None


def _games(arrays: Any, rules: Rules) -> Games:
    ply, row = arrays["ply"], (rules.num_actions,)

    def column(name: str, shape: tuple[int, ...], low: float, high: float, whole: bool = True) -> Array:
        values: Array = arrays[name]
        if values.shape != (len(ply), *shape):
            raise UserError(f"{name} must have the shape {(len(ply), *shape)}, not {values.shape}")
        is_sound: Any = (low <= values) & (values <= high) & ((values == np.rint(values)) if whole else True)
        _require(is_sound.reshape(len(ply), -1).all(axis=1), f"{name} is not from {low} to {high}")
        return values

    if len(ply) == 0:
        raise UserError("it holds no moves")
    states = _states(arrays.zip, rules, column("ply", (), 0, rules.longest_game - 1))
    action = column("action", (), 0, rules.num_actions - 1).astype(np.int8)
    policy = column("policy", row, 0, 1, whole=False).astype(np.float16)
    legal = legal_masks(rules, states)
    _require(legal[np.arange(len(ply)), action], "action is illegal")
    _require(~(policy.astype(bool) & ~legal).any(axis=1), "policy has weight on an illegal action")
    _require(np.abs(policy.sum(axis=1, dtype=np.float32) - 1) < 0.01, "policy does not sum to 1")
    moves = {
        "states": states,
        "action": action,
        "policy": policy,
        "prior": column("prior", row, 0, 1, whole=False).astype(np.float16) if "prior" in arrays else policy,
        "value": column("value", (), -1, 1, whole=False).astype(np.float32),
    }
    if "scores" in arrays:
        moves["scores"] = column("scores", row, -(2**15), 2**15 - 1).astype(np.int16)
    game = column("game", (), 0, 2**53)
    order, lengths = np.lexsort((ply, game)), np.unique(game, return_counts=True)[1]
    last = order[np.cumsum(lengths) - 1]
    endings = _endings(rules, states[last], action[last], column("outcome", (), -1, 1)[last])
    if "final_board" in arrays:  # the file may lack a game's last moves
        boards = column("final_board", (rules.height, rules.width), -1, 1)[last]
        boards = boards * np.where(endings["mover"] == states["mover"][last], 1, -1)[:, None, None]
        for name, disc in (("mine", 1), ("theirs", -1)):
            endings[name] = to_bitboards(rules, boards == disc)
    games = Games(rules, lengths, endings, **{name: values[order] for name, values in moves.items()})
    for name in sorted({"outcome", "final_board"} & set(arrays)):
        agrees = (getattr(games, name) == arrays[name][order]).reshape(len(order), -1).all(axis=1)
        _require(agrees[np.argsort(order)], f"{name} is not as in the rest of its game; renumber `game`")
    return games


def _states(archive: zipfile.ZipFile, rules: Rules, plies: Array) -> Array:
    with archive.open("planes.npy") as member:
        is_version_1 = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        (shape, is_fortran, dtype), wanted = read_header(member), (len(plies), *planes_shape(rules))
        if shape != wanted or is_fortran or dtype.kind not in "biuf":
            raise UserError(f"planes must be numbers in the shape {wanted} and in C order, not {shape}")
        pieces = []
        for first in range(0, len(plies), _PIECE):
            content = member.read(_PIECE * math.prod(shape[1:]) * dtype.itemsize)
            planes = np.frombuffer(content, dtype).reshape(-1, *shape[1:]).astype(np.float32)
            pieces.append(from_planes(rules, planes, plies[first : first + _PIECE]))
            is_exact = (np.abs(to_planes(rules, pieces[-1]) - planes) < 1e-3).all(axis=(1, 2, 3))
            _require(is_exact & _is_stacked(planes), "planes is not a board of this game", first)
    return np.concatenate(pieces)


def _is_stacked(planes: Array) -> Array:
    """No cell has two discs, and every disc stands on the bottom or on another."""
    mine, theirs = planes[:, MINE] > 0, planes[:, THEIRS] > 0
    floating = (mine | theirs)[:, :-1] & ~(mine | theirs)[:, 1:]
    return np.asarray(~((mine & theirs).any(axis=(1, 2)) | floating.any(axis=(1, 2))))


def _endings(rules: Rules, states: Array, actions: Array, outcomes: Array) -> Array:
    winners = np.select([outcomes > 0, outcomes < 0], [states["mover"], 1 - states["mover"]], NOBODY)
    play_all(game_of(rules), states, actions.astype(np.int64))
    states["winner"] = winners
    return states


def _require(is_sound: Array, problem: str, first_row: int = 0) -> None:
    if not is_sound.all():
        raise UserError(f"in row {first_row + is_sound.argmin()}, {problem}")
