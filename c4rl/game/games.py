"""Finished games as arrays: what self-play gives, heads make targets from, and a data file holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from c4rl.compiled import Array
from c4rl.game.moves import legal_masks
from c4rl.game.planes import MINE, THEIRS, to_planes
from c4rl.game.position import Position, positions_of
from c4rl.game.state import NOBODY, joined
from c4rl.settings.rules import Rules

_PER_GAME = ("lengths", "endings")


@dataclass(frozen=True, eq=False)
class Games:
    """A row is a move, and each game's moves are together and in order. Its random opening has no rows.

    `len` counts the games, and iterating gives them one at a time.
    """

    rules: Rules
    lengths: Array  # (games,): the rows of each
    endings: Array  # STATE (games,): each one's last state; if it was resigned, with the winner filled in
    states: Array  # STATE (moves,): before the move
    action: Array  # (moves,)
    prior: Array  # (moves, actions): the network's policy
    policy: Array  # (moves, actions): the policy's target
    value: Array  # (moves,): the value's target, for the side to move
    # Only self-play has the next four.
    move_values: Array | None = None  # (moves, actions): search's Q; NaN for an action that it did not try
    visits: Array | None = None  # (moves, actions)
    carry: Array | None = None  # (moves,): the share of the value's target that the rest of the game gave
    notes: Array | None = None  # (moves, ...): what a subclass's `choose` noted
    scores: Array | None = None  # (moves, actions): the solver's, only in a data file that was labelled

    @property
    def game(self) -> Array:
        """(moves,): the game that each move belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def ply(self) -> Array:
        return self.states["ply"]

    @property
    def outcome(self) -> Array:
        """int8 (moves,): 1, 0 or -1, as the game ended for the side to move."""
        winners = self.endings["winner"][self.game]
        return np.select([winners == NOBODY, winners == self.states["mover"]], [0, 1], -1).astype(np.int8)

    @property
    def planes(self) -> Array:
        """float32 (moves, planes, height, width)."""
        return to_planes(self.rules, self.states)

    @property
    def final_board(self) -> Array:
        """int8 (moves, height, width): the game's last board; 1 for the side to move, -1 for the other."""
        last, game = to_planes(self.rules, self.endings), self.game
        sign = np.where(self.endings["mover"][game] == self.states["mover"], 1, -1).astype(np.int8)
        board: Array = (last[:, MINE] - last[:, THEIRS]).astype(np.int8)[game] * sign[:, None, None]
        return board

    @property
    def legal(self) -> Array:
        """bool (moves, actions)."""
        return legal_masks(self.rules, self.states)

    def positions(self) -> list[Position]:
        """The position before each move."""
        return positions_of(self.rules, self.states)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator["Games"]:
        return self.batches(1)

    def batches(self, size: int) -> Iterator["Games"]:
        """That many games at a time."""
        starts = np.concatenate([[0], np.cumsum(self.lengths)])
        for first in range(0, len(self), size):
            last = min(first + size, len(self))
            yield self._select(slice(first, last), slice(starts[first], starts[last]))

    def where(self, chosen: Array) -> "Games":
        """The games for which `chosen`, bool (games,), is true."""
        return self._select(chosen, np.repeat(chosen, self.lengths))

    @classmethod
    def join(cls, parts: Sequence["Games"]) -> "Games":
        arrays = [part._arrays() for part in parts]
        return cls(parts[0].rules, **{name: joined([each[name] for each in arrays]) for name in arrays[0]})

    def _arrays(self) -> dict[str, Array]:
        values = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _select(self, games: Array | slice, moves: Array | slice) -> "Games":
        rows, arrays = dict.fromkeys(_PER_GAME, games), self._arrays()
        return Games(self.rules, **{name: array[rows.get(name, moves)] for name, array in arrays.items()})
