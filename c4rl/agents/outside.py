"""Agents that are not ours, and `py:` agents, which run in this process."""

import operator
import sys
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from c4rl.agents.base import Agent, Forfeit, Thought
from c4rl.errors import UserError, brief, first_line
from c4rl.game import Position, Rules


class OutsideAgent(Agent):
    """Whatever goes wrong in one of its moves is a `Forfeit`. A subclass defines `ask`."""

    def ask(self, position: Position) -> object:
        """The agent's answer, unchecked."""
        raise NotImplementedError

    def act(self, position: Position) -> int:
        self.check([position])
        return checked_action(position, self.ask(position))

    def attempt(self, positions: Sequence[Position]) -> list[int | Forfeit]:
        answers: list[int | Forfeit] = []
        for position in positions:
            try:
                answers.append(self.act(position))
            except Forfeit as forfeit:
                answers.append(forfeit)
        return answers


def checked_action(position: Position, answer: Any) -> int:
    try:
        action = None if isinstance(answer, bool) else operator.index(answer)
    except TypeError:
        action = None
    if action is None or action not in position.legal_actions():
        raise Forfeit(f"illegal move: {brief(answer)} is not one of the actions {position.legal_actions()}")
    return action


class PythonAgent(OutsideAgent):
    """Wraps a function from `Position` to action, or an object or a class with `act`."""

    def __init__(self, target: Any, rules: Rules | None = None) -> None:
        if isinstance(target, type):
            try:
                target = target()
            except Exception as error:
                raise UserError(f"cannot create {target.__name__}() ({first_line(error)})") from None
        self.target, self._act = target, getattr(target, "act", target)
        if not callable(self._act):
            raise UserError(f"{brief(target)} is not an agent: give a function of a Position, or define act")
        own_rules, own_name = getattr(target, "rules", None), getattr(target, "name", None)
        self.rules = own_rules if isinstance(own_rules, Rules) else rules
        keeps_state = getattr(type(target), "new_game", Agent.new_game) is not Agent.new_game
        self.one_game_at_a_time = keeps_state or getattr(target, "one_game_at_a_time", False)
        self._is_new_game = False
        self.can_think = getattr(type(target), "think", Agent.think) is not Agent.think
        named = isinstance(own_name, str) and own_name != Agent.name
        self.name = str(own_name if named else getattr(target, "__name__", type(target).__name__))

    def ask(self, position: Position) -> object:
        try:
            self._begin_game()
            return self._act(position)
        except (Exception, SystemExit) as error:
            raise Forfeit(f"exception: {first_line(error)}") from error

    def act_many(self, positions: Sequence[Position]) -> list[int]:
        if not self._is_batched():
            return super().act_many(positions)
        self.check(positions)
        self._begin_game()
        answers = self.target.act_many(positions)
        return [checked_action(*pair) for pair in zip(positions, answers, strict=True)]

    def attempt(self, positions: Sequence[Position]) -> list[int | Forfeit]:
        try:
            return list(self.act_many(positions)) if self._is_batched() else super().attempt(positions)
        except (Exception, SystemExit):  # ask one by one, to find the positions that are to blame
            return super().attempt(positions)

    def think(self, position: Position) -> Thought:
        thought: Thought = getattr(self.target, "think", super().think)(position)
        return thought

    def new_game(self) -> None:
        self._is_new_game = True

    def _begin_game(self) -> None:
        """Put off until the first move, where a failure is a forfeit."""
        if self._is_new_game:
            getattr(self.target, "new_game", lambda: None)()
            self._is_new_game = False

    def reseed(self, seed: int) -> None:
        getattr(self.target, "reseed", lambda _: None)(seed)

    def _is_batched(self) -> bool:
        return getattr(type(self.target), "act_many", Agent.act_many) is not Agent.act_many


def import_target(reference: str) -> Any:
    """The object that `module:attribute` or `file.py:attribute` names."""
    source, _, attribute = reference.rpartition(":")
    if not source or not attribute:
        raise UserError(f"write a Python agent as py:module:attribute, not py:{reference}")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        spec = spec_from_file_location(f"c4rl_agent_{Path(source).stem}", source)
        if source.endswith(".py") and spec and spec.loader:
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = import_module(source)
        return reduce(getattr, attribute.split("."), module)
    except (Exception, SystemExit) as error:
        raise UserError(f"cannot load py:{reference} ({first_line(error)})") from None
