"""Choose compatible rules that together solve every problem. This searches sets of rules, never moves.

A *problem* is a line that the opponent could still make, or one of two goals that are posed like lines. A set
of problems is a `Wide`, as a board can have over 64 lines.
"""

from typing import NamedTuple

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import each_of, lowest_index, wide
from c4rl.compiled.words import Wide, like

GOALS = 2  # the first problems; the lines come after these
NO_COVER, GAVE_UP = -1, -2

NEEDS = np.dtype([("empty", "i8"), ("filled", "i8"), ("own", "i8")])
FOOTPRINT = np.dtype(
    [
        ("reserved", "i8"),
        ("shareable", "i8"),  # as in `Rule`
        ("claims", "i8"),
        ("inverse_columns", "i8"),  # all the cells of an inverse's two columns
        ("under_inverse", "i8"),  # those of them up to its lowest cells
        ("is_threat", "?"),
    ],
    align=True,
)


class Workspace(NamedTuple):
    footprints: Array  # a record for each rule
    solves: Array  # a set of problems for each rule
    stack: Array  # the chosen rules, and then the candidates at each depth
    tally: Array  # a count for each problem
    work: Array  # (1,): how many more rules may be looked at


@kernel
def select(space: Workspace, needs: Array, lines: Array, own: int, occupied: int, goal: Wide) -> int:
    """The number of rules in a cover, whose indices then start the stack; or NO_COVER, or GAVE_UP."""
    problems: int = goal
    for line in range(len(lines)):
        problems |= like(goal, lines[line] & own == 0) << (GOALS + line)
    end = start = len(space.tally)  # there is room before this for a chosen rule for each problem
    for rule in range(len(needs)):
        need = needs[rule]
        unmet = (need.empty & occupied) | (need.filled & ~occupied) | (need.own & ~own)
        if not unmet and wide(space.solves[rule]) & problems:
            space.stack[end] = rule
            end += 1
    return _extend(space, wide(0), start, end, problems)


@kernel
def _extend(space: Workspace, chosen: int, start: int, end: int, problems: int) -> int:
    """Add to the `chosen` rules. The candidates, `stack[start:end]`, suit them all and still help."""
    footprints, solves, stack, tally, work = space
    if not problems:
        return chosen
    hardest = _hardest_problem(solves, stack[start:end], tally, problems)
    for turn in range(start, end):
        rule = stack[turn]
        if not wide(solves[rule]) & hardest:
            continue
        work[0] -= end - start
        if work[0] < 0 or end + (end - start) > len(stack):
            return GAVE_UP
        left, top = problems & ~wide(solves[rule]), end
        for place in range(start, end):
            other = stack[place]
            has_failed = place < turn and wide(solves[other]) & hardest != 0
            helps = not has_failed and wide(solves[other]) & left != 0
            if helps and compatible(footprints[rule], footprints[other]):
                stack[top] = other
                top += 1
        stack[chosen] = rule
        found = _extend(space, chosen + 1, end, top, left)
        if found != NO_COVER:
            return found
    return NO_COVER


@inline
def _hardest_problem(solves: Array, candidates: Array, tally: Array, problems: int) -> int:
    """The one that the fewest candidates solve, as a set."""
    tally[:] = 0
    for rule in candidates:
        for problem in each_of(wide(solves[rule]) & problems):
            tally[problem] += 1
    hardest = lowest_index(problems)
    for problem in each_of(problems):
        if tally[problem] < tally[hardest]:
            hardest = problem
    return like(problems, 1) << hardest


@inline
def compatible(a: Record, b: Record) -> bool:
    """Whether the controller can keep to two rules at once, by Allis's four conditions."""
    shared_cells = a.reserved & b.reserved
    # An inverse forbids the controller one cell in each column. A Claimeven below it would leave the other
    # column's cell as the only move. So would a second inverse that has just one of its columns.
    if a.claims & b.under_inverse or b.claims & a.under_inverse:
        return False
    if a.inverse_columns & b.inverse_columns:
        return bool(a.inverse_columns == b.inverse_columns and not shared_cells)
    if a.is_threat and b.is_threat:
        return False
    same_pairs = a.shareable & b.shareable  # both answer the lower cell with the upper
    return bool(shared_cells == same_pairs | same_pairs << 1)
