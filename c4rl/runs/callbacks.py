"""Watch a run from your own code, add to its curves, and stop it."""

import inspect
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from c4rl.agents import Agent
from c4rl.agents.specs import agent_of
from c4rl.errors import UserError, brief
from c4rl.game.games import Games
from c4rl.networks.base import Network
from c4rl.networks.player import Player
from c4rl.runs.status import Run
from c4rl.system.imports import import_class


@dataclass(frozen=True)
class LiveRun(Run):
    """A run as a callback sees it, between two iterations."""

    network: Network = field(repr=False)  # the module that is being trained, in eval mode for now
    _player: Callable[[], Player] = field(repr=False)
    _log: Callable[[str, float], None] = field(repr=False)
    _stop: threading.Event = field(repr=False)

    def agent(self, search: str = "") -> Agent:
        """The player as it is now. `search` is the end of a spec, such as "@32" or "@600+c_puct=3"."""
        return agent_of(self._player(), search)

    def log(self, tag: str, value: Any) -> None:
        """Add a number to the run's TensorBoard curves, at this iteration."""
        number = value.item() if getattr(value, "ndim", None) == 0 else value
        if not isinstance(number, Real):
            raise TypeError(f"run.log({tag!r}, ...) takes one number, not {brief(value)}")
        self.figures[tag] = float(number)  # for the callbacks that follow
        self._log(tag, float(number))

    def stop(self) -> None:
        """End the run here. It is saved and can be continued, and `train` returns as usual."""
        self._stop.set()


class Callback:
    """A subclass defines any of these, and goes in `train(callbacks=[...])` or the setting `callbacks`.

    With several processes, only the first has callbacks, so they should leave the network unchanged.
    """

    def on_start(self, run: LiveRun) -> None:
        """Before the first iteration, and again whenever the run is continued."""

    def on_games(self, run: LiveRun, games: Games) -> None:
        """After an iteration, with the games that it finished in this process, if there are any."""

    def on_iteration(self, run: LiveRun) -> None:
        """After each iteration, and after `on_games`."""

    def on_end(self, run: LiveRun) -> None:
        """Once the run is saved, whether it was finished, stopped or interrupted."""


def load_callbacks(names: Iterable[str], objects: Iterable[Callback]) -> list[Callback]:
    callbacks = []
    for name in names:
        kind = import_class(name, Callback, "the callback")
        try:
            inspect.signature(kind).bind()
        except TypeError:
            raise UserError(f"the callback {name} needs arguments; give them defaults") from None
        callbacks.append(kind())
    for each in objects:
        if not isinstance(each, Callback):
            raise UserError(f"a callback is an object of a subclass of c4rl.Callback, not {brief(each)}")
        callbacks.append(each)
    return callbacks
