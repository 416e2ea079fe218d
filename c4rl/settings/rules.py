"""Which game is played."""

from dataclasses import dataclass
from typing import Literal

from c4rl.errors import UserError, brief
from c4rl.settings.fields import Settings, setting

_PLY_LIMITS = {"popout": 200, "pop10": 600}


@dataclass(frozen=True)
class Rules(Settings):
    """A board size and a variant; docs/games.md has the rules of each."""

    section = "game."

    width: int = setting(7, "columns", low=4)
    height: int = setting(6, "rows", low=4)
    connect: int = setting(4, "discs in a line", low=3, high=6)
    variant: Literal["classic", "popout", "pop10"] = setting("classic", "which moves exist and how to win")
    max_plies: int | None = setting(
        None, "an undecided game is drawn after this many plies (popout 200, pop10 600)", low=1, high=10_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits > 128:
            limit = "width * (height + 1) must be at most 128"
            raise UserError(f"a {self.width}x{self.height} board is too large: {limit}")
        if self.variant == "pop10" and (self.width, self.height, self.connect) != (7, 6, 4):
            raise UserError("pop10 is played on 7x6 with connect=4 only; leave the board settings out")
        if self.variant != "classic":
            object.__setattr__(self, "max_plies", self.max_plies or _PLY_LIMITS[self.variant])
        elif self.max_plies is not None and self.max_plies < self.cells:
            raise UserError("game.max_plies is for popout and pop10; a classic game ends on a full board")
        else:
            object.__setattr__(self, "max_plies", None)
        if self.max_plies == _PLY_LIMITS.get(self.variant) and "max_plies" in self.given():
            vars(self)["_given"]["max_plies"] = None  # the usual limit follows a change of variant

    @property
    def cells(self) -> int:
        return self.width * self.height

    @property
    def bits(self) -> int:
        """The size of a bitboard, which has a spare bit above each column."""
        return self.width * (self.height + 1)

    @property
    def is_wide(self) -> bool:
        """Whether a bitboard needs more than 64 bits."""
        return self.bits > 64

    @property
    def num_actions(self) -> int:
        """Drops, then pops where the variant has them, then Pop Out's offer of a draw."""
        return {"classic": self.width, "popout": 2 * self.width + 1, "pop10": 2 * self.width}[self.variant]

    @property
    def longest_game(self) -> int:
        """The most plies a game can last."""
        return self.max_plies or self.cells

    def off_centre(self, action: int) -> int:
        """In half columns. It is a key for sorting."""
        return abs(2 * (action % self.width) + 1 - self.width)

    def __str__(self) -> str:
        usual = self.max_plies == _PLY_LIMITS.get(self.variant)
        limit = "" if usual else f", {self.max_plies} plies"
        return f"{self.variant} {self.width}x{self.height} connect {self.connect}{limit}"


def check_rules(rules: object) -> None:
    """Refuse anything but `Rules` or None."""
    if rules is not None and not isinstance(rules, Rules):
        examples = 'Rules(8, 7) or Rules(variant="popout")'
        raise UserError(f"rules must be a Rules, as in {examples}, not {brief(rules)}")
