"""Every use of every rule on a board, listed once. A position then only has to pick those that apply."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from c4rl.compiled.words import HALVES, Wide
from c4rl.game import Position, Rules
from c4rl.zugzwang.befores import afterevens, befores, specialbefores
from c4rl.zugzwang.grid import Cell, Grid, grid_of
from c4rl.zugzwang.inverses import baseclaims, highinverses, lowinverses
from c4rl.zugzwang.odd_threats import odd_threats, threat_combinations
from c4rl.zugzwang.pairs import baseinverses, claimevens, verticals
from c4rl.zugzwang.rule import HAS_THREAT, Rule
from c4rl.zugzwang.selection import FOOTPRINT, GAVE_UP, GOALS, NEEDS, NO_COVER, Workspace, select

Kind = Callable[[Grid], Iterator[Rule]]  # lists every use of a rule that could be worth making on a board

# They are tried in this order, so that an explanation uses the simplest that will do.
NINE_RULES: tuple[Kind, ...] = (
    claimevens,
    baseinverses,
    verticals,
    afterevens,
    lowinverses,
    highinverses,
    baseclaims,
    befores,
    specialbefores,
)
THREATS = (odd_threats, threat_combinations)
_STACK = 30_000  # candidates at all depths together


class Catalogue:
    """With fewer `kinds` than all nine, it shows which rules a cover needs."""

    def __init__(self, rules: Rules, kinds: tuple[Kind, ...] = NINE_RULES) -> None:
        grid = grid_of(rules)
        self.rules = [rule for kind in kinds for rule in kind(grid)]
        self._for_yellow = len(self.rules)
        self.rules += [threat for kind in THREATS for threat in kind(grid)]
        self._needs = np.array([_needs(grid, rule) for rule in self.rules], NEEDS)
        self._footprints = np.array([footprint(grid, rule) for rule in self.rules], FOOTPRINT)
        self._solves = np.array([Wide(rule.stops << GOALS | rule.goal).halves for rule in self.rules], HALVES)
        self._lines = np.array([grid.bits(line) for line in grid.lines], np.int64)

    def find(self, position: Position, goal: int, work: int) -> list[Rule] | None:
        """Rules that meet the goal and stop every line of the side to move, or None if `work` finds none."""
        own, occupied = position.state.theirs, position.state.mine | position.state.theirs
        needs = self._needs if goal == HAS_THREAT else self._needs[: self._for_yellow]
        stack, tally = np.empty(_STACK, np.int32), np.empty(GOALS + len(self._lines), np.int32)
        space = Workspace(self._footprints, self._solves, stack, tally, np.array([work], np.int64))
        count = select(space, needs, self._lines, own, occupied, Wide(goal))
        return None if count in (NO_COVER, GAVE_UP) else [self.rules[i] for i in stack[:count].tolist()]


catalogue_of = cache(Catalogue)


def footprint(grid: Grid, rule: Rule) -> tuple[int, ...]:
    """A FOOTPRINT record."""
    columns = grid.bits(cell for low in rule.inverse for cell in grid.upward(Cell(low.column, 1)))
    higher = grid.bits(cell for low in rule.inverse for cell in grid.upward(low.above))
    claimed = map(grid.bits, (rule.reserved, rule.shareable, rule.claims))
    return (*claimed, columns, columns & ~higher, rule.goal == HAS_THREAT)


def _needs(grid: Grid, rule: Rule) -> tuple[int, int, int]:
    empty = grid.bits(rule.reserved) | grid.bits(cell.below for cell in rule.unplayable)
    filled = grid.bits(cell.below for cell in rule.playable if cell.row > 1)
    return empty, filled, grid.bits(cell for line in rule.own_lines for cell in line) & ~empty
