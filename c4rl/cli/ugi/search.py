"""One `go`: a search in a thread of its own, which ends in exactly one `bestmove`."""

import math
import threading
import time
from collections.abc import Callable

from c4rl.agents import Agent, Budget, Forfeit, Question, Thought
from c4rl.agents.forfeits import FAILURES
from c4rl.errors import first_line
from c4rl.game import Position, format_action

NO_MOVE = "0000"
STOP_SECONDS = 0.5  # how long an agent has to heed `stop`


class Search:
    """An agent that does not heed `stop` is left to finish by itself, and its move is thrown away."""

    def __init__(self, position: Position, say: Callable[[str], None], endless: bool, began: float) -> None:
        self.position, self.endless, self._say, self._began = position, endless, say, began
        self.answered, self._stop, self._speaking = threading.Event(), threading.Event(), threading.Lock()
        self._latest: Thought | None = None

    def start(self, agent: Agent, budget: Budget | None, *, new_game: bool, after: "Search | None") -> None:
        self._thread = threading.Thread(target=self._run, args=(agent, budget, new_game, after), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if not self.answered.wait(STOP_SECONDS):
            central = min(self.position.legal_actions(), key=self.position.rules.off_centre)
            action = self._latest.action if self._latest else central
            self._answer(action, "the agent did not stop in time, so this is not its final choice")

    def _run(self, agent: Agent, budget: Budget | None, new_game: bool, after: "Search | None") -> None:
        action, note = None, ""
        asked = Question.about([self.position], new_game=new_game, stop=self._stop, on_progress=self._inform)
        if after:  # the agent is not asked until it is done with the search before
            after._thread.join()
        try:
            if new_game or not self.answered.is_set():  # or a slow agent would never catch up
                limited = agent.with_budget(budget) if budget else agent
                action = int(limited.respond(asked).actions_or_raise()[0])
        except FAILURES as error:  # whoever waits for a move must hear that none is coming
            note = str(error) if isinstance(error, Forfeit) else first_line(error)
        if self.endless:
            self._stop.wait()
        self._answer(action, note)

    def _inform(self, thought: Thought) -> None:
        seconds = time.perf_counter() - self._began
        line = " ".join(format_action(each, self.position.rules) for each in thought.best_line)
        score = round(200 * math.atanh(max(-0.9999, min(0.9999, thought.value))))
        with self._speaking:
            if not self.answered.is_set():
                self._latest = thought
                self._say(
                    f"info depth {len(thought.best_line)} score cp {score} nodes {thought.simulations} "
                    f"nps {int(thought.simulations / seconds)} time {int(1000 * seconds)} pv {line}"
                )

    def _answer(self, action: int | None, note: str) -> None:
        move = NO_MOVE if action is None else format_action(action, self.position.rules)
        with self._speaking:
            if not self.answered.is_set():
                self._say(best_move_text(move, note))
                self.answered.set()


def best_move_text(move: str, note: str = "") -> str:
    return f"{info_text(note)}\nbestmove {move}" if note else f"bestmove {move}"


def info_text(note: str) -> str:
    """On one line, so that no part of an agent's error can be read as an answer."""
    return " ".join(["info string", *note.split()])
