"""What the single and the vector environment share: a row of boards, and the opponents who play on them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from c4rl.compiled import Array
from c4rl.compiled.bits import new_rng
from c4rl.errors import UserError, brief
from c4rl.game.bitboard import game_of
from c4rl.game.moves import play_all
from c4rl.game.picture import draw_picture
from c4rl.game.planes import cell_bits, planes_shape
from c4rl.game.position import Position, positions_of
from c4rl.game.state import ONGOING, pack, state_dtype
from c4rl.settings.rules import Rules, check_rules

from .kernels import AGENT, ANY_SEAT, NOBODY, RANDOM, SEEDS, board_dtype, draw_seeds, show_all, step_all

if TYPE_CHECKING:
    from .opponent import Opponent

RENDER_MODES = ["ansi", "rgb_array", "human"]
_SEATS = {"first": 0, "second": 1, "random": ANY_SEAT}


def make_rules(rules: Rules | None, changes: Mapping[str, Any]) -> Rules:
    """`rules` if given, changed by keyword arguments such as `width`."""
    check_rules(rules)
    if unknown := changes.keys() - {spec.name for spec in fields(Rules)}:
        # In Python's own words: libraries try an argument, and go on without it if they get this error.
        raise TypeError(f"the environment got an unexpected keyword argument {min(unknown)!r}")
    return rules.updated(changes) if rules else Rules(**changes)


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise UserError(f"{name} cannot be {brief(value)}; choose from {', '.join(map(repr, choices))}")


def start_position(options: Mapping[str, Any] | None, rules: Rules) -> Position:
    """The position that `reset(options=...)` asks for: "moves" as text, or a "position"."""
    given = options.get("position", options.get("moves", "")) if options else Position(rules)
    start = given if isinstance(given, Position) else Position.from_moves(given, rules)
    if start.rules != rules or start.is_over:
        raise UserError(f"the start position must be an unfinished game of {rules}")
    return start


def render_position(position: Position, mode: str | None) -> Any:
    if mode == "rgb_array":
        return draw_picture(position)
    kept = "kept: {} {}\n".format(*position.kept) if position.rules.variant == "pop10" else ""
    text = f"{position}\n{kept}"
    if mode == "human":
        print(text)
    return text if mode == "ansi" else None


class Boards:
    def __init__(
        self,
        count: int,
        *,
        opponent: Any = "random",
        seat: str = "first",
        opening_plies: int = 0,
        illegal: str = "lose",
        render_mode: str | None = None,
        rules: Rules | None = None,
        **changes: Any,
    ) -> None:
        self.rules = rules = make_rules(rules, changes)
        check_choice("seat", seat, list(_SEATS))
        check_choice("illegal", illegal, ["lose", "raise"])
        check_choice("render_mode", render_mode, [None, *RENDER_MODES])
        if opening_plies not in range(10_001):
            raise UserError(f"opening_plies is a whole number from 0 to 10000, not {brief(opening_plies)}")
        self.game, self.strict, self.render_mode = game_of(rules), illegal == "raise", render_mode
        self._bits, self._every = cell_bits(rules), np.ones(count, bool)
        self.boards, self.pool = np.zeros(count, board_dtype(state_dtype(rules))), list["Opponent"]()
        self.boards["seating"], self.boards["opening_plies"] = _SEATS[seat], opening_plies
        self.boards["opponent"] = NOBODY if opponent is None else RANDOM
        # Each board has its own random stream, so it plays the same alone as in any batch.
        self._rngs = np.random.default_rng().integers(2**63, size=count)
        if opponent not in (None, "random"):
            self.set_opponents(opponent)
        self._planes_shape, self._masks_shape = (count, *planes_shape(rules)), (count, rules.num_actions)
        self.masks = np.zeros(self._masks_shape, np.int8)

    @property
    def states(self) -> Array:
        return self.boards["state"]

    def set_opponents(self, opponents: Any, weights: Sequence[float] | None = None) -> None:
        """Replace the pool at once, in the games under way too. A lone opponent is a pool of one."""
        from .opponent import Opponent  # the agents take a while to import

        if self.boards["opponent"][0] == NOBODY:
            raise UserError("with opponent=None you play both sides; make an environment with an opponent")
        specs = opponents if isinstance(opponents, list | tuple) else [opponents]
        shares = np.ones(len(specs)) if weights is None else np.asarray(weights)
        are_numbers = shares.shape == (len(specs),) and shares.dtype.kind in "biuf"
        if not (are_numbers and 0 < shares.sum() < np.inf and shares.min() >= 0):
            raise UserError("give a list of opponents, and for each a weight: none below 0, and one above")
        pool = [Opponent(spec, self.rules, (self._rngs % SEEDS).tolist()) for spec in specs]
        if not self.pool:  # games against the kernel's own opponent have drawn no lot
            draw_seeds(self._rngs, np.arange(len(self.boards)), lots := np.empty(len(self.boards), np.int64))
            self.boards["lot"] = lots / SEEDS
        self.close()
        self.pool, self._bounds = pool, shares.cumsum() / shares.cumsum()[-1]
        self.boards["opponent"], self.boards["is_new_game"] = AGENT, True

    def drawn(self) -> Array:
        """Each board's opponent, by its place in the pool."""
        return np.asarray(self._bounds.searchsorted(self.boards["lot"], "right"))

    def spaces(self) -> tuple[spaces.Box, spaces.Discrete[Any]]:
        return spaces.Box(0, 1, planes_shape(self.rules), np.float32), spaces.Discrete(self.rules.num_actions)

    def reset(self, seeds: Sequence[int | None], options: Mapping[str, Any] | None) -> Array:
        """Start new games, on the boards of `options["reset_mask"]` if there is one. Returns the planes."""
        options = options or {}
        if unknown := [key for key in options if key not in ("moves", "position", "reset_mask")]:
            raise UserError(f"unknown reset option {brief(unknown[0])}; give moves or position")
        start = start_position(options, self.rules)
        fresh = np.asarray(options.get("reset_mask", self._every), bool)
        if fresh.shape != self.boards.shape or len(seeds) != len(self.boards):
            raise UserError(f"give a seed and a reset_mask item for each of the {len(self.boards)} boards")
        seeds = [seed if is_fresh else None for seed, is_fresh in zip(seeds, fresh, strict=True)]
        for index, seed in enumerate(seeds):
            if seed is not None:
                self._rngs[index] = new_rng(seed)[0]
        for opponent in self.pool:
            opponent.reseed(seeds)
        self.states[fresh] = pack([start.state])
        planes = self._after_replies(self._show(fresh))
        if np.count_nonzero(self.states["winner"][fresh] != ONGOING):
            raise UserError("the opponent ended the game before you moved; take the seat that is to move")
        return planes

    def step(self, actions: Array) -> Array:
        """Make an int64 action on each board, let the opponent reply, and return the planes."""
        if self.strict:
            self._refuse_illegal(actions)
        planes, self.masks = np.empty(self._planes_shape, np.float32), np.empty(self._masks_shape, np.int8)
        step_all(self.game, self._bits, self.boards, self._rngs, actions, planes, self.masks)
        return self._after_replies(planes)

    def positions(self) -> list[Position]:
        return positions_of(self.rules, self.states)

    def close(self) -> None:
        for opponent in self.pool:
            opponent.close()

    def _show(self, fresh: Array) -> Array:
        planes, self.masks = np.empty(self._planes_shape, np.float32), np.empty(self._masks_shape, np.int8)
        show_all(self.game, self._bits, self.boards, self._rngs, fresh, planes, self.masks)
        return planes

    def _after_replies(self, planes: Array) -> Array:
        """Each agent moves on all its boards at once, and again where it is still its turn, as in Pop 10."""
        for place, opponent in enumerate(self.pool):
            is_mine, is_new = self.drawn() == place, self.boards["is_new_game"]
            while len(turns := np.flatnonzero(is_mine & self._waiting())):
                states, seeds = self.states[turns], np.empty(len(turns), np.int64)
                draw_seeds(self._rngs, turns, seeds)
                play_all(self.game, states, opponent.moves(turns, states, seeds, is_new[turns]))
                self.states[turns], is_new[turns] = states, False
        return self._show(~self._every) if self.pool else planes

    def _waiting(self) -> Array:
        return np.asarray((self.states["winner"] == ONGOING) & (self.states["mover"] != self.boards["seat"]))

    def _refuse_illegal(self, actions: Array) -> None:
        legal = (self.masks * (np.arange(self.game.actions) == actions[:, None])).any(axis=1)
        for index in np.flatnonzero(~legal & (self.states["winner"] == ONGOING)):
            self.positions()[index].play(actions[index])  # raises, and says why
