"""Cells by name, and the lines of four through them.

A set of lines is an int with a bit for each of `Grid.lines`, so `&` and `|` intersect and join such sets.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, TypeAlias

from c4rl.game.bitboard import winning_lines
from c4rl.settings.rules import Rules


class Cell(NamedTuple):
    """Both count from 1, and rows from the bottom. `Cell(3, 2)` is written c2."""

    column: int
    row: int

    @property
    def above(self) -> "Cell":
        return Cell(self.column, self.row + 1)

    @property
    def below(self) -> "Cell":
        return Cell(self.column, self.row - 1)

    @property
    def is_even(self) -> bool:
        return self.row % 2 == 0

    @property
    def file(self) -> str:
        """The letter of its column."""
        return chr(ord("a") + self.column - 1)

    @cache  # noqa: B019 (there are few cells, and the rules' sentences name each many times)
    def __str__(self) -> str:
        return f"{self.file}{self.row}"


Cells: TypeAlias = tuple[Cell, ...]


def line_name(line: Cells) -> str:
    return f"{line[0]}-{line[-1]}"


def listed(things: Iterable[object], last: str = "and") -> str:
    """Such as "a1, b2 and c3"."""
    *others, final = map(str, things)
    return f"{', '.join(others)} {last} {final}" if others else final


class Grid:
    """An empty board."""

    def __init__(self, rules: Rules) -> None:
        self.width, self.height = rules.width, rules.height
        self.cells = tuple(Cell(c + 1, r + 1) for c in range(self.width) for r in range(self.height))
        self.lines = [tuple(Cell(c + 1, r + 1) for c, r in line) for line in winning_lines(rules)]
        self._bit = {cell: 1 << (cell.column - 1) * (self.height + 1) + cell.row - 1 for cell in self.cells}
        numbered = [*enumerate(self.lines)]
        self._through = {cell: sum(1 << i for i, line in numbered if cell in line) for cell in self.cells}

    def bits(self, cells: Iterable[Cell]) -> int:
        """As a bitboard."""
        return sum(map(self._bit.__getitem__, set(cells)))

    def landing(self, column: int, occupied: int) -> Cell:
        """Where a disc would come to rest, in a column that has room."""
        return next(cell for cell in self.upward(Cell(column, 1)) if not occupied & self._bit[cell])

    def upward(self, cell: Cell) -> Cells:
        """`cell` and all above it."""
        first = (cell.column - 1) * self.height
        return self.cells[first + cell.row - 1 : first + self.height]

    def through(self, first: Cell, *others: Cell) -> int:
        """The lines that hold all these cells. None holds a cell that is off the board."""
        lines = self._through.get(first, 0)
        for cell in others:
            lines &= self._through.get(cell, 0)
        return lines

    def through_any(self, cells: Iterable[Cell]) -> int:
        lines = 0
        for cell in cells:
            lines |= self._through[cell]
        return lines

    def over(self, cell: Cell) -> int:
        """The lines that hold a higher cell of this column."""
        return self.through_any(self.upward(cell.above))

    def clear_of(self, discs: int) -> int:
        """The lines that hold none of a bitboard's discs: those that the other player could still make."""
        blocked = self.through_any(cell for cell, bit in self._bit.items() if discs & bit)
        return ((1 << len(self.lines)) - 1) & ~blocked

    def in_line_with(self, *cells: Cell) -> list[Cell]:
        """The cells that lie on one line with all of these."""
        lines = self.through(*cells)
        return [cell for cell in self.cells if self._through[cell] & lines and cell not in cells]

    def lines_in(self, lines: int) -> list[Cells]:
        return [line for index, line in enumerate(self.lines) if lines >> index & 1]


grid_of = cache(Grid)
