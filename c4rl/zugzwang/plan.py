"""Playing by a cover, to the end of the game."""

from dataclasses import dataclass
from typing import Self

from c4rl.game import Position
from c4rl.zugzwang.cover import Cover
from c4rl.zugzwang.grid import Cell, Cells, grid_of
from c4rl.zugzwang.rule import Rule


@dataclass(frozen=True)
class Plan:
    """What is left of a cover. The opponent is to move in `position`.

    It does not look for a win at once, which the controller must take whenever there is one.
    """

    position: Position
    result: str  # the least that it leads to, as in `Cover`
    pending: tuple[Rule, ...]  # their cells are all still empty
    first_choices: Cells

    @classmethod
    def of(cls, cover: Cover) -> Self:
        parts = tuple(part for rule in cover.threat_and_rules for part in rule.parts)
        return cls(cover.position, cover.result, parts, cover.threat.first_choices if cover.threat else ())

    def choices(self, action: int) -> dict[int, "Plan"]:
        """The controller's good actions after the opponent's `action`, each with the plan from there on.

        There is one if an answer is due, and otherwise any spare move will do.
        """
        move, position = _landing(self.position, action), self.position.play(action)
        due = [answer for rule in self.pending for answer in rule.answers if answer.move == move]
        pending = [rule for rule in self.pending if move not in rule.reserved]
        if due:  # rules that share a cell agree on the reply
            pending += [rule for answer in due for rule in answer.leaves if _is_untouched(rule, position)]
            return {due[0].reply.column - 1: self._after(position, due[0].reply, pending)}
        forbidden = {cell for rule in pending for cell in rule.forbidden}
        playable = (_landing(position, each) for each in position.legal_actions())
        spare = [cell for cell in playable if cell not in forbidden]
        spare = [cell for cell in spare if cell in self.first_choices] or spare
        return {cell.column - 1: self._after(position, cell, pending) for cell in spare}

    def _after(self, position: Position, cell: Cell, pending: list[Rule]) -> "Plan":
        left: list[Rule] = []
        for rule in pending:
            left += rule.after_taking.get(cell, ()) if cell in rule.reserved else [rule]
        return Plan(position.play(cell.column - 1), self.result, tuple(left), self.first_choices)


def _landing(position: Position, action: int) -> Cell:
    return grid_of(position.rules).landing(action + 1, sum(position.discs))


def _is_untouched(rule: Rule, position: Position) -> bool:
    return not grid_of(position.rules).bits(rule.reserved) & sum(position.discs)
