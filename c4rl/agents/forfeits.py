"""Asking code that may fail for its moves, so that a failure costs it one game and ends nothing else."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from c4rl.errors import brief, first_line, logger
from c4rl.game import Position

FAILURES = (Exception, SystemExit)  # all but Ctrl-C


class Forfeit(Exception):
    """An outside agent failed to give a legal move. The message says how."""


def as_forfeit(error: BaseException) -> Forfeit:
    if isinstance(error, Forfeit):
        return error
    forfeit = Forfeit(f"exception: {first_line(error)}")
    forfeit.__cause__ = error
    return forfeit


def checked_action(position: Position, answer: Any) -> int:
    try:
        action = None if isinstance(answer, bool) else operator.index(answer)
    except TypeError:
        action = None
    if action is None or action not in position.legal_actions():
        raise Forfeit(f"illegal move: {brief(answer)} is not one of the actions {position.legal_actions()}")
    return action


@lru_cache
def defined_last(kind: type, *methods: str) -> str | None:
    """Which of `methods` a class defines furthest down its line of descent. Ties go to the first."""
    return next((method for owner in kind.__mro__ for method in methods if method in vars(owner)), None)


def attempt_moves(player: Any, positions: Sequence[Position], new_games: bool = False) -> list[int | Forfeit]:
    """The moves of a function, or of an object with `act` and perhaps `act_many` and `new_game`."""
    if new_games:
        return [_first_move(player, position) for position in positions]
    if defined_last(player.__class__, "act_many", "act") == "act_many":
        with suppress(*FAILURES):  # then ask one by one, to find the positions that are to blame
            return [checked_action(*pair) for pair in zip(positions, player.act_many(positions), strict=True)]
    return [_attempt_move(player, position) for position in positions]


def try_warm_up(name: str, player: Any) -> None:
    """An agent is judged by its moves, so a failure here does not end its grading."""
    try:
        player.warm_up()
    except FAILURES as error:
        logger.warning(f"{name} failed to warm up ({first_line(error)}).")


def _first_move(player: Any, position: Position) -> int | Forfeit:
    try:
        player.new_game()
    except FAILURES as error:
        return as_forfeit(error)
    return attempt_moves(player, [position])[0]


def _attempt_move(player: Any, position: Position) -> int | Forfeit:
    try:
        return checked_action(position, getattr(player, "act", player)(position))
    except FAILURES as error:
        return as_forfeit(error)
