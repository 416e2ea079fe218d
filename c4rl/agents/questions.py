"""What an agent is asked, and what it answers."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from c4rl.agents.forfeits import Forfeit
from c4rl.compiled import Array
from c4rl.errors import UserError, brief
from c4rl.game import Position, Rules, format_action, format_moves
from c4rl.game.drawing import draw_position
from c4rl.game.position import positions_of
from c4rl.game.state import pack

FORFEITED = -1  # in place of an action


@dataclass(frozen=True)
class Budget:
    """How hard to think about a move: a count (simulations or plies), or else a time."""

    count: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for size, kind in ((self.count, Integral), (self.seconds, Real)):
            if size is not None and not (isinstance(size, kind) and size >= 0):
                raise UserError(f"a budget is a whole count or a time in seconds, from 0; not {brief(size)}")


@dataclass(frozen=True)
class Thought:
    """What a searching agent makes of a position. Lists have an item for every action."""

    action: int
    value: float  # from -1 to 1, for the side to move
    prior: list[float]
    visits: list[int]
    best_line: list[int]
    simulations: int
    values: list[float | None] = field(default_factory=list)  # None for a move neither tried nor proven
    position: Position | None = field(default=None, repr=False)
    # A network's `Branch`, from `think`. Kernels build on this module, so it does not import the search.
    tree: Any = field(default=None, repr=False, compare=False)

    def _repr_html_(self) -> str | None:
        if self.position is None:
            return None
        rules, rows = self.position.rules, [["move", "policy", "visits", "value"]]
        for action in self.position.legal_actions():
            value = self.values[action] if self.values else None
            figures = f"{self.prior[action]:.1%}", f"{self.visits[action]:,}"
            rows.append([format_action(action, rules), *figures, "-" if value is None else f"{value:+.2f}"])
        table = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        return (
            '<div style="display: flex; gap: 2em; align-items: center">'
            f"{draw_position(self.position)}<table>{table}</table></div>"
            f"<p>It plays {format_action(self.action, rules)}, with value {self.value:+.2f}, "
            f"and expects {format_moves(self.best_line, rules)}.</p>"
        )


@dataclass(slots=True)
class Question:
    """Unfinished positions of one set of rules, each in need of a move."""

    rules: Rules
    states: Array
    seeds: Array | None = None  # one for each state to draw lots with, in place of the agent's own stream
    new_game: bool = False  # whether each position is the agent's first in a game
    stop: threading.Event | None = None  # once it is set, a search ends with its best move so far
    on_progress: Callable[[Thought], None] | None = None  # hears a tree search's thoughts, and its last
    _positions: Sequence[Position] | None = field(default=None, repr=False)

    @classmethod
    def about(cls, positions: Iterable[Position], **terms: Any) -> Self:
        """A checked question that keeps the positions' histories. `terms` are the fields from `seeds` on."""
        given = list(positions)
        if not given:
            raise UserError("a question needs at least one position")
        check_positions(given, getattr(given[0], "rules", None), "the first position is of")
        if (seeds := terms.get("seeds")) is not None:
            if np.shape(seeds) != (len(given),) or np.asarray(seeds).dtype.kind not in "iu":
                raise UserError(f"seeds must be a whole number for each of the {len(given)} positions")
            terms["seeds"] = np.asarray(seeds).astype(np.int64) & (2**63 - 1)
        return cls(given[0].rules, pack(each.state for each in given), _positions=given, **terms)

    @property
    def positions(self) -> Sequence[Position]:
        self._positions = self._positions or positions_of(self.rules, self.states)
        return self._positions


@dataclass(slots=True)
class Reply:
    """Each array has an item for each position of the question."""

    actions: Array  # FORFEITED where the agent failed
    values: Array | None = None  # from -1 to 1 for the side to move, if the agent has an opinion
    forfeits: dict[int, Forfeit] = field(default_factory=dict)  # by index

    @classmethod
    def of(cls, answers: Sequence[int | Forfeit]) -> Self:
        forfeits = {index: each for index, each in enumerate(answers) if isinstance(each, Forfeit)}
        actions = [FORFEITED if index in forfeits else each for index, each in enumerate(answers)]
        return cls(np.array(actions, np.int64), forfeits=forfeits)

    def actions_or_raise(self) -> Array:
        """The actions, for a caller that cannot go on without them: the first forfeit is raised."""
        if self.forfeits:
            raise self.forfeits[min(self.forfeits)]
        return self.actions


def check_positions(positions: Iterable[Position], rules: Rules | None, whose: str) -> None:
    """Refuse anything but unfinished positions of `rules`. `whose` leads up to them in the message."""
    for position in positions:
        if not isinstance(position, Position):
            raise UserError(f"expected a Position, not {brief(position)}; see Position.from_moves")
        if rules is not None and position.rules is not rules and position.rules != rules:
            raise UserError(f"{whose} {rules}, not {position.rules}")
        if position.is_over:
            raise UserError("the game is over, so there is no move to choose")
