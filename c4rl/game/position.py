"""`Position`: the checked, immutable Python face of the kernels."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from c4rl.compiled import Array
from c4rl.errors import UserError, brief
from c4rl.game.bitboard import KernelRules, game_of
from c4rl.game.drawing import draw_position
from c4rl.game.fen import read_fen, write_fen
from c4rl.game.history import Unplayable, find_moves, play_while_legal
from c4rl.game.moves import legal_actions, play
from c4rl.game.notation import format_action, format_moves, parse_moves
from c4rl.game.parsing import read_position, without_scores
from c4rl.game.planes import from_bitboard, to_planes
from c4rl.game.state import NOBODY, ONGOING, START, State, pack, unpack, with_words
from c4rl.game.tactics import safe_actions, winning_actions
from c4rl.settings.rules import Rules

STANDARD = Rules()


def positions_of(rules: Rules, states: Array) -> list["Position"]:
    """The inverse of `pack`."""
    return [Position(rules, state) for state in unpack(states)]


@dataclass(frozen=True, slots=True)
class Position:
    """A moment in a game. Positions reached by different move orders are equal."""

    rules: Rules = STANDARD
    state: State = START
    # The actions that led here, if it was reached by `play`. Equality ignores them.
    history: tuple[int, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.rules, Rules) and isinstance(self.state, State)):
            wrong = self.state if isinstance(self.rules, Rules) else self.rules
            fix = 'write Position.parse("4453", rules), or see from_moves and from_array'
            raise UserError(f"Position() takes Rules and a State, not {brief(wrong)}; {fix}")
        if self.rules.is_wide:
            object.__setattr__(self, "state", with_words(self.rules, self.state))

    @classmethod
    def parse(cls, text: str, rules: Rules | None = None) -> "Position":
        """Read moves, a FEN, a drawn board, a link to a solver, or a line that `c4rl solve` prints."""
        rules = cls(rules or STANDARD).rules
        return position_at(read_position(without_scores(text, rules), rules), rules)

    @classmethod
    def from_moves(
        cls, moves: str | Iterable[int] = "", rules: Rules | None = None, *, first_column: int = 1
    ) -> "Position":
        """Play `moves` from the start: text with columns from `first_column`, or 0-based actions."""
        start = cls(rules or STANDARD)
        if isinstance(moves, str):
            return position_at(parse_moves(moves, start.rules, first_column), start.rules)
        if not isinstance(moves, Iterable):
            raise UserError(f'moves are text, such as "4453", or a list of actions, not {brief(moves)}')
        return position_at([_checked(action, start.rules.num_actions) for action in moves], start.rules)

    @classmethod
    def from_array(cls, board: ArrayLike, rules: Rules | None = None) -> "Position":
        """The inverse of `to_array`, for classic rules. Refuses a board that no game can reach."""
        return position_at(find_moves(board, rules or STANDARD), rules or STANDARD)

    @classmethod
    def from_fen(cls, text: str, rules: Rules) -> "Position":
        return position_at(read_fen(text, rules), rules)

    @property
    def fen(self) -> str:
        """The whole state in one line, as `c4rl.game.fen` describes."""
        return write_fen(self.to_array(), self.state, self.rules)

    @property
    def to_move(self) -> int:
        return self.state.mover

    @property
    def ply(self) -> int:
        return self.state.ply

    @property
    def is_over(self) -> bool:
        return self.state.winner != ONGOING

    @property
    def winner(self) -> int | None:
        """0 or 1, or None for a draw or a game that goes on."""
        return None if self.state.winner in (ONGOING, NOBODY) else self.state.winner

    @property
    def discs(self) -> tuple[int, int]:
        """The bitboards of the first and the second player."""
        mine, theirs = self.state.mine, self.state.theirs
        return (theirs, mine) if self.to_move else (mine, theirs)

    @property
    def kept(self) -> tuple[int, int]:
        """Pop 10: the discs won by the first and the second player."""
        mine, theirs = self.state.my_kept, self.state.their_kept
        return (theirs, mine) if self.to_move else (mine, theirs)

    @property
    def moves(self) -> str | None:
        """Text that `from_moves` turns into this position. None if a Pop Out or Pop 10 history is lost."""
        if len(self.history) == self.ply:
            return format_moves(self.history, self.rules)
        classic = self.rules.variant == "classic"
        return format_moves(find_moves(self.to_array(), self.rules), self.rules) if classic else None

    def legal_actions(self) -> list[int]:
        return self._listed(legal_actions)

    def winning_actions(self) -> list[int]:
        """Those that win at once."""
        return self._listed(winning_actions)

    def safe_actions(self) -> list[int]:
        """Where none wins at once: those that neither lose nor let the opponent win at once."""
        return self._listed(safe_actions)

    def play(self, action: int) -> "Position":
        game = game_of(self.rules)
        action = _checked(action, game.actions)
        if not legal_actions(game, self.state) >> action & 1:
            raise UserError(self._why_illegal(action))
        return Position(self.rules, play(game, self.state, action), (*self.history, action))

    def to_array(self) -> Array:
        """int8 (height, width), top row first: 0 empty, 1 the first player, 2 the second."""
        first, second = (from_bitboard(self.rules, discs) for discs in self.discs)
        board: Array = (first + 2 * second).astype(np.int8)
        return board

    def to_planes(self) -> Array:
        """float32 (planes, height, width): the whole state, as the side to move sees it."""
        planes: Array = to_planes(self.rules, pack([self.state]))[0]
        return planes

    def __str__(self) -> str:
        rows = [" ".join(".XO"[cell] for cell in row) for row in self.to_array()]
        return "\n".join([*rows, " ".join(str((column + 1) % 10) for column in range(self.rules.width))])

    _repr_svg_ = draw_position

    def _listed(self, find: Callable[[KernelRules, State], int]) -> list[int]:
        game = game_of(self.rules)
        actions = find(game, self.state) if self.state.winner == ONGOING else 0
        return [action for action in range(game.actions) if actions >> action & 1]

    def _why_illegal(self, action: int) -> str:
        if self.is_over:
            return "the game is already over"
        legal = " ".join(format_action(each, self.rules) for each in self.legal_actions())
        if action < self.rules.width and self.to_array()[0, action]:
            return f"column {action + 1} is full (legal moves: {legal})"
        return f"{format_action(action, self.rules)} cannot be played now (legal moves: {legal})"


def position_at(place: list[int] | State, rules: Rules) -> Position:
    """From what the readers of text give: the actions of a game, or a state whose moves are not known."""
    if isinstance(place, State):
        return Position(rules, place)
    state = play_while_legal(game_of(rules), np.array(place, np.int64))
    position = Position(rules, state, tuple(place[: state.ply]))
    if state.ply < len(place):
        raise Unplayable(f"move {state.ply + 1} is illegal: {position._why_illegal(place[state.ply])}")
    return position


def _checked(action: int, count: int) -> int:
    try:
        action = operator.index(action)
    except TypeError:
        raise UserError(f"an action is a whole number, not {brief(action)}") from None
    if not 0 <= action < count:
        raise UserError(f"there is no action {action}: actions are 0 to {count - 1}")
    return action
