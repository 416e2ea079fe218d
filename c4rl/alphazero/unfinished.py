"""The moves that a group's games have made so far."""

import numpy as np

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.state import whole_rows


class Unfinished:
    """Any arrays by name, with a row for each move. Each game has room for `longest` moves."""

    def __init__(self, games: int, longest: int) -> None:
        self.lengths, self._firsts = np.zeros(games, np.int64), np.arange(games) * longest
        self._size, self._arrays = games * longest, dict[str, Array]()

    def add(self, move: dict[str, Array]) -> None:
        """One more for each game."""
        kinds = {name: array.dtype.kind for name, array in self._arrays.items()}
        if kinds and kinds != {name: array.dtype.kind for name, array in move.items()}:
            raise UserError("choose must give notes on every move or on none, and always of one type")
        self._put(self._firsts + self.lengths, move)
        self.lengths += 1

    def of(self, games: Array | slice = slice(None)) -> dict[str, Array]:
        """All moves of these games, game after game."""
        rows = self._rows(games)
        return {name: array.take(rows, axis=0) for name, array in self._arrays.items()}

    def restore(self, lengths: Array, moves: dict[str, Array]) -> None:
        self.lengths[:] = lengths
        self._put(self._rows(slice(None)), moves)

    def _rows(self, games: Array | slice) -> Array:
        lengths = self.lengths[games]
        shifts = self._firsts[games] - (lengths.cumsum() - lengths)
        rows: Array = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        return rows

    def _put(self, rows: Array, moves: dict[str, Array]) -> None:
        for name, array in moves.items():
            if name not in self._arrays:
                self._arrays[name] = np.zeros((self._size, *array.shape[1:]), array.dtype)
            kept = self._arrays[name]
            whole_rows(kept).put(rows, whole_rows(np.ascontiguousarray(array, kept.dtype)))
