"""A strategy: the moves of a finished proof, and the file that holds them. docs/proofs.md has the format."""

import json
import lzma
from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.game.bitboard import KernelRules, disc_key, game_of
from c4rl.game.state import State, mirror_state, mirrored_actions
from c4rl.game.tactics import NO_ACTION
from c4rl.proof.graph import is_mirrored
from c4rl.proof.leaves import Goal, finishing_action
from c4rl.system.output import FileKind, has_mark
from c4rl.system.stored import check_format, reading

STRATEGY_FORMAT = 1
MAGIC = b"c4rl strategy\n"
STRATEGY_FILE = FileKind("strategy file", "proof.strategy", MAGIC)
MOST_CHOICES, MOST_BYTES, _LONGEST_HEADER = 20_000_000, 200_000_000, 100_000
CHOICE = np.dtype([("key", "u8"), ("ply", "u2"), ("action", "u1")])
_ON_DISK = CHOICE.newbyteorder(">")
SEATS, RESULTS = ("first", "second"), ("draw", "win")


@dataclass(frozen=True)
class Claim:
    """From `start`, the player in `seat` can force `result`, or better."""

    start: Position
    seat: str
    result: str

    def __post_init__(self) -> None:
        if self.start.rules.variant == "pop10":
            raise UserError("proofs are for classic rules and popout, not pop10")
        if (rules := self.start.rules).is_wide:
            raise UserError(f"proofs are for boards with width * (height + 1) at most 64, not for {rules}")
        if self.seat not in SEATS or self.result not in RESULTS:
            raise UserError("a claim is a win or a draw, for the first or the second seat")
        if len(self.start.history) != self.start.ply:
            raise UserError("a proof needs the moves that lead to its position; give them as moves=")

    def goal(self, own_moves: bool = False) -> Goal:
        return Goal(SEATS.index(self.seat), RESULTS.index(self.result), own_moves)

    def to_dict(self) -> dict[str, Any]:
        start = {"rules": self.start.rules.to_dict(), "moves": list(self.start.history)}
        return start | {"seat": self.seat, "claim": self.result}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Claim":
        start = Position.from_moves(list(values["moves"]), Rules.from_dict(values["rules"]))
        return cls(start, values["seat"], values["claim"])

    def __str__(self) -> str:
        where = f"after {self.start.moves}" if self.start.ply else "from the empty board"
        does = "wins" if self.result == "win" else "gets at least a draw in"
        return f"the {self.seat} player {does} {self.start.rules} {where}"


@dataclass(frozen=True, eq=False)
class Strategy:
    claim: Claim
    choices: Array = field(repr=False)  # CHOICE, in order
    found_by: dict[str, Any] = field(default_factory=dict)

    def action(self, position: Position) -> int | None:
        """A move that keeps the claimed result for the side to move, or None if it knows of none."""
        goal = self.claim.goal()._replace(hero=position.to_move)
        action = finishing_action(game_of(position.rules), goal, position.state)
        return self._recorded_action(position) if action == NO_ACTION else action

    def _recorded_action(self, position: Position) -> int | None:
        """A file may hold any number, so only a legal action is taken from it."""
        key, mirrored = key_of(game_of(position.rules), position.state)
        first = bisect_left(self.choices, (key, position.ply), key=lambda choice: choice.item())
        nearest, flipped = self.choices[first : first + 1].tolist(), mirrored_actions(position.rules)
        for action in position.legal_actions():
            if (key, position.ply, flipped[action] if mirrored else action) in nearest:
                return action
        return None

    def to_bytes(self) -> bytes:
        about = {"choices": len(self.choices), "found_by": self.found_by}
        header = json.dumps({"format": STRATEGY_FORMAT, **self.claim.to_dict(), **about})
        return MAGIC + f"{header}\n".encode() + lzma.compress(self.choices.astype(_ON_DISK).data)

    @classmethod
    def load(cls, path: Path) -> "Strategy":
        """This reads a file and takes it on trust. `checker` is what checks one."""
        with reading(path, "strategy file", "copy or make it again", lzma.LZMAError), path.open("rb") as file:
            if path.stat().st_size > MOST_BYTES:
                raise UserError(f"it is larger than {MOST_BYTES // 10**6} MB")
            header = json.loads(file.read(len(MAGIC)) and file.readline(_LONGEST_HEADER))
            check_format(path, header["format"], STRATEGY_FORMAT)
            choices = _unpacked(file.read(), header["choices"])
            return cls(Claim.from_dict(header), choices, dict(header["found_by"]))


def is_strategy_file(path: Path) -> bool:
    return has_mark(path, MAGIC)


def _unpacked(body: bytes, count: int) -> Array:
    if not 0 <= count <= MOST_CHOICES:
        raise UserError(f"a strategy has at most {MOST_CHOICES:,} choices")
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=MOST_BYTES)
    records = unpacker.decompress(body, count * CHOICE.itemsize + 1)
    if not unpacker.eof or len(records) != count * CHOICE.itemsize:
        raise UserError(f"it does not hold the {count:,} choices that it announces")
    return np.frombuffer(records, _ON_DISK).astype(CHOICE)


@kernel
def key_of(game: KernelRules, state: State) -> tuple[np.uint64, bool]:
    """A position's key in a strategy, and whether that is of its mirror image."""
    mirrored = is_mirrored(game, state)
    state = mirror_state(game, state) if mirrored else state
    return np.uint64(disc_key(game, state.mine, state.mine | state.theirs)), mirrored
