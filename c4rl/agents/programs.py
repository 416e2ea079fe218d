"""Outside players in their own process: UGI engines, and Kaggle ConnectX files."""

import json
import shlex
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from c4rl.agents.base import Budget, Forfeit
from c4rl.agents.outside import OutsideAgent
from c4rl.agents.process import LineProcess
from c4rl.errors import UserError, brief
from c4rl.game import Position, Rules, format_action, parse_moves
from c4rl.game.fen import format_fen

_START_SECONDS = 60.0  # at least; our own engine may have to compile
_MOST_TIMEOUTS = 5


@dataclass(frozen=True)
class TimeControl:
    grace: float = 10.0  # seconds by which the moves of one game may overrun their budget
    clock: float | None = None  # for UGI: seconds for a whole game, in place of a budget and grace
    increment: float = 0.0


class ProgramAgent(OutsideAgent):
    """After a forfeit its process is ended, and a fresh one plays the next move that is asked for."""

    one_game_at_a_time = True

    def __init__(self, command: list[str], rules: Rules | None, budget: Budget, control: TimeControl) -> None:
        self.command, self.rules, self.budget, self.control = command, rules, budget, control
        self._process: LineProcess | None = None
        self._given_up: Forfeit | None = None
        self._timeouts = 0  # in a row
        self._last_ply = -1
        self.new_game()

    def new_game(self) -> None:
        self._reserve, self._is_new_game = self.control.grace, True

    def ask(self, position: Position) -> object:
        if position.ply <= self._last_ply:
            self.new_game()
        self._last_ply = position.ply
        if self._given_up:
            raise Forfeit(str(self._given_up))
        try:
            answer = self._converse(self._process or self._start(), position)
        except Forfeit as forfeit:
            self._timeouts = self._timeouts + 1 if str(forfeit).startswith("timeout") else 0
            if self._timeouts == _MOST_TIMEOUTS:
                self._given_up = Forfeit(f"timeout: not asked again after {_MOST_TIMEOUTS} in a row")
            self.close()
            self.new_game()
            raise
        self._timeouts = 0
        return answer

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _start(self) -> LineProcess:
        try:
            self._process = LineProcess(self.command)
            self._greet(self._process)
        except (OSError, Forfeit) as error:  # do not wait for it again in every game
            self._given_up = Forfeit(f"it does not start ({error})")
            raise self._given_up from None
        return self._process

    def _greet(self, process: LineProcess) -> None:
        raise NotImplementedError

    def _converse(self, process: LineProcess, position: Position) -> object:
        raise NotImplementedError


class UgiAgent(ProgramAgent):
    def __init__(
        self, command: str, rules: Rules | None, budget: Budget | None, control: TimeControl
    ) -> None:
        try:
            words = [command] if Path(command).is_file() else shlex.split(command)
        except (ValueError, OSError) as error:
            raise UserError(f"cannot read the command {brief(command)}: {error}") from None
        if not words or not shutil.which(words[0]):
            raise UserError(f"ugi: cannot find the program {brief(words[0] if words else '')}; give its path")
        super().__init__(words, rules, budget or Budget(seconds=0.1), control)

    def new_game(self) -> None:
        super().new_game()
        self._reserve = self.control.clock or self.control.grace

    def _greet(self, process: LineProcess) -> None:
        _ask(process, "ugi", "ugiok", max(self.control.grace, 3.0))
        _ask(process, "isready", "readyok", max(self.control.grace, _START_SECONDS))

    def _converse(self, process: LineProcess, position: Position) -> object:
        if self._is_new_game:
            process.send("uginewgame")
            _ask(process, "isready", "readyok", self.control.grace)
            self._is_new_game = False
        if position.moves is None:
            process.send(f"position fen {format_fen(position)}")
        else:
            moves = [
                format_action(each, position.rules) for each in parse_moves(position.moves, position.rules)
            ]
            process.send(" ".join(["position startpos", *(["moves", *moves] if moves else [])]))
        free = 0.0 if self.control.clock else self.budget.seconds or 1.0
        began = time.monotonic()
        words = _ask(process, self._go(), "bestmove", free + self._reserve)
        self._reserve -= max(0.0, time.monotonic() - began - free)
        self._reserve += self.control.increment if self.control.clock else 0.0
        try:
            (action,) = parse_moves(words[1], position.rules)
        except (ValueError, IndexError):
            raise Forfeit(f"illegal move: {brief(' '.join(words))}") from None
        return action

    def _go(self) -> str:
        if self.control.clock:  # the opponent may have no clock, so it is shown the same one
            left, more = int(1000 * self._reserve), int(1000 * self.control.increment)
            return f"go p1time {left} p2time {left} p1inc {more} p2inc {more}"
        if self.budget.seconds:
            return f"go movetime {max(1, round(1000 * self.budget.seconds))}"
        return f"go nodes {self.budget.count}"


def _ask(process: LineProcess, command: str, answer: str, seconds: float) -> list[str]:
    """Send a command, and return the words of the line that answers it."""
    deadline = time.monotonic() + seconds
    process.send(command)
    while (words := process.receive(deadline).split())[:1] != [answer]:
        pass
    return words


class KaggleAgent(ProgramAgent):
    def __init__(self, file: str, rules: Rules | None, budget: Budget | None, control: TimeControl) -> None:
        if not Path(file).is_file():
            raise UserError(f"kaggle: there is no file {file}")
        if rules and rules.variant != "classic":
            raise UserError(f"Kaggle agents play classic rules only, not {rules.variant}")
        if budget and not budget.seconds:
            raise UserError(f"a Kaggle agent's budget is a time, as in kaggle:{file}@2s")
        command = [
            sys.executable,
            "-P",
            str(Path(__file__).with_name("kaggle_host.py")),
            str(Path(file).resolve()),
        ]
        super().__init__(command, rules, budget or Budget(seconds=2.0), control)

    def _greet(self, process: LineProcess) -> None:
        process.receive(time.monotonic() + _START_SECONDS)  # the file itself loads during its first move

    def _converse(self, process: LineProcess, position: Position) -> object:
        rules, free = position.rules, self.budget.seconds or 0.0
        observation = {"board": position.to_array().ravel().tolist(), "mark": position.to_move + 1}
        observation |= {"step": position.ply, "remainingOverageTime": self._reserve}
        configuration = {"columns": rules.width, "rows": rules.height, "inarow": rules.connect}
        configuration |= {"actTimeout": free, "timeout": free, "episodeSteps": 1000}  # type: ignore[dict-item]
        began = time.monotonic()
        process.send(json.dumps([observation, configuration]))
        reply = json.loads(process.receive(began + free + self._reserve))
        self._reserve -= max(0.0, time.monotonic() - began - free)
        if "error" in reply:
            raise Forfeit(f"exception: {reply['error']}")
        return reply["action"]
