"""What every rule has.

The *controller* has just moved, and from now on answers the *opponent*. A rule reserves a few empty cells,
says what to answer there, and so stops some of the opponent's lines. The cells that the rules forbid the
controller are even in number, so the opponent runs out of other moves first: that is Zugzwang.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from c4rl.zugzwang.grid import Cell, Cells

NO_GOAL, HAS_THREAT, HAS_AFTEREVEN = 0, 1, 2  # as bits: what a cover needs in order to win, for red or yellow


class Answer(NamedTuple):
    """If the opponent plays `move`, the controller plays `reply`, and keeps to `leaves` from then on."""

    move: Cell
    reply: Cell
    leaves: tuple["Rule", ...] = ()


@dataclass(frozen=True)
class Rule:
    """One use of a rule, on particular cells."""

    name: str
    sentence: str  # how it works, for a player, with $controller and $opponent to be filled in
    stops: int  # the lines that the opponent can never complete

    # When it applies:
    reserved: Cells  # these must be empty
    playable: Cells = ()  # these must be the lowest empty cells of their columns
    unplayable: Cells = ()  # and these must not
    own_lines: tuple[Cells, ...] = ()  # these must hold the controller's discs, but for the reserved cells

    # What `selection` needs to know:
    claims: Cells = ()  # the lower cells of its Claimevens, which the controller must leave to the opponent
    inverse: Cells = ()  # the lowest cell in each column of an inverse, which it must leave too
    shareable: Cells = ()  # the lower cells of those vertical pairs that another rule may use as well
    goal: int = NO_GOAL  # that it meets

    # How to play by it:
    answers: tuple[Answer, ...] = ()
    built_from: tuple["Rule", ...] = ()  # simpler rules, which give the answers in its place
    first_choices: Cells = ()  # a spare move must go to one of these, whenever one is playable
    # What is left to do once the controller has put a spare move on one of its cells, if anything is.
    after_taking: dict[Cell, tuple["Rule", ...]] = field(default_factory=dict, compare=False)

    @property
    def parts(self) -> tuple["Rule", ...]:
        """The rules to play by."""
        return self.built_from or (self,)

    @property
    def cells(self) -> Cells:
        """Those that it reserves, in order."""
        return tuple(sorted(self.reserved))

    @property
    def forbidden(self) -> Cells:
        """The cells that the controller must not spend a spare move on."""
        return self.inverse or self.claims

    def __repr__(self) -> str:
        return f"<{self.name} on {' '.join(map(str, self.cells))}>"
