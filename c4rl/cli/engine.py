"""`c4rl engine`: the Universal Game Interface on standard input and output."""

import math
import sys
import threading
import time
from collections.abc import Callable

from c4rl import __version__
from c4rl.agents import Agent, Budget, Thought, load_agent
from c4rl.agents.baselines import Baseline
from c4rl.agents.neural import NeuralAgent
from c4rl.errors import UserError, brief, first_line
from c4rl.game import Position, Rules, format_action, parse_moves
from c4rl.game.fen import parse_fen
from c4rl.settings.commands import EngineSettings
from c4rl.settings.player import MOST_SIMULATIONS

_GO_NUMBERS = ("p1time", "p2time", "p1inc", "p2inc", "movetime", "nodes", "depth", "movestogo")
_MOVES_AHEAD = 12  # the clock is shared out over at most this many moves
_NO_MOVE = "0000"


def run(settings: EngineSettings) -> None:
    with load_agent(settings.agent, settings.game, allow_code=settings.allow_code) as agent:
        engine = Engine(agent, settings.overhead_ms, lambda line: print(line, flush=True))
        try:
            for line in sys.stdin.buffer:
                if not engine.obey(line.decode(errors="replace").lstrip("\ufeff")):
                    return
            engine.finish_search()
        finally:
            engine.stop()


def move_seconds(position: Position, clock: float, increment: float, overhead: float) -> float:
    """A move's share of the clock. The overhead of the moves to come is kept back too."""
    moves = min(_MOVES_AHEAD, (position.rules.longest_game - position.ply + 1) // 2)
    spare = clock - overhead * (2 + moves)
    return max(0.0, min(spare / moves + 0.8 * increment, (clock - 2 * overhead) / 2))


class Engine:
    """Commands are read in one thread and searches run in another, so `stop` and `isready` never wait."""

    def __init__(self, agent: Agent, overhead_ms: int, write: Callable[[str], None]) -> None:
        self.agent, self.rules, self.overhead = agent, agent.rules or Rules(), overhead_ms / 1000
        self.position, self.default_budget = Position(self.rules), getattr(agent, "budget", Budget())
        self._write, self._writing = write, threading.Lock()
        self._search: threading.Thread | None = None
        self._stop, self._endless, self._warm = threading.Event(), False, False

    def say(self, line: str) -> None:
        with self._writing:
            self._write(line)

    def obey(self, line: str) -> bool:
        """Carry out one command. False means quit."""
        command, *words = line.split() or [""]
        try:
            if command == "ugi":
                self.say(f"id name c4rl {__version__}\nid author the c4rl authors")
                self.say(f"option name Overhead type spin default {1000 * self.overhead:.0f} min 0 max 5000")
                self.say("ugiok")
            elif command == "isready":
                self._warm_up()
                self.say("readyok")
            elif command == "setoption":
                self._set_option(words)
            elif command == "uginewgame":
                self.finish_search()
                self.position = Position(self.rules)
                self.agent.new_game()
            elif command == "position":
                self.position = self._read_position(words)
            elif command == "go":
                self._go(words)
            elif command == "query":
                self.say(f"response {self._query(words)}")
            elif command == "stop":
                self.stop()
            elif command not in ("", "quit"):
                raise UserError(f"unknown command {brief(command)}")
        except UserError as error:
            self.say(f"info string {error}")
        return command != "quit"

    def stop(self) -> None:
        self._stop.set()
        self.finish_search()

    def finish_search(self) -> None:
        if self._endless:
            self._stop.set()
        if self._search:
            self._search.join()

    def _warm_up(self) -> None:
        if not self._warm:
            self._warm = True
            Position(self.rules).play(0)
            self.agent.warm_up()

    def _set_option(self, words: list[str]) -> None:
        if len(words) != 4 or [word.lower() for word in words[:3]] != ["name", "overhead", "value"]:
            raise UserError("the only option is: setoption name Overhead value MILLISECONDS")
        self.overhead = min(max(_number("Overhead", words[3]), 0), 5000) / 1000

    def _read_position(self, words: list[str]) -> Position:
        split = words.index("moves") if "moves" in words else len(words)
        if words[:split] == ["startpos"]:
            position = Position(self.rules)
        elif words[:1] == ["fen"]:
            position = parse_fen(" ".join(words[1:split]), self.rules)
        else:
            raise UserError("write: position startpos|fen FEN [moves ...]")
        for action in parse_moves(" ".join(words[split + 1 :]), self.rules):
            position = position.play(action)
        return position

    def _query(self, words: list[str]) -> str:
        position = self.position
        result = {0: "p1win", 1: "p2win", None: "draw"}[position.winner] if position.is_over else "none"
        answers = {"p1turn": position.to_move == 0, "gameover": position.is_over, "result": result}
        if len(words) != 1 or words[0] not in answers:
            raise UserError("write: query p1turn|gameover|result")
        return str(answers[words[0]]).lower()

    def _go(self, words: list[str]) -> None:
        began, limits, rest = time.perf_counter(), {}, iter(word for word in words if word != "infinite")
        for word in rest:
            if word not in _GO_NUMBERS:
                raise UserError(
                    f"go does not take {brief(word)}; it takes {', '.join(_GO_NUMBERS)} or infinite"
                )
            limits[word] = _number(word, next(rest, ""))
        self.finish_search()
        if self.position.is_over:
            self.say(f"info string the game is over\nbestmove {_NO_MOVE}")
            return
        self._warm_up()
        self._stop, self._endless = threading.Event(), "infinite" in words
        budget = (
            Budget(count=MOST_SIMULATIONS)
            if self._endless
            else self._budget(limits, time.perf_counter() - began)
        )
        self._search = threading.Thread(target=self._think, args=(self.position, budget, began))
        self._search.start()

    def _budget(self, limits: dict[str, int], spent: float) -> Budget:
        side, times = f"p{self.position.to_move + 1}", []
        if "movetime" in limits:
            times.append(limits["movetime"] / 1000)
        if f"{side}time" in limits:
            clock, increment = limits[f"{side}time"] / 1000, limits.get(f"{side}inc", 0) / 1000
            times.append(move_seconds(self.position, clock, increment, self.overhead))
        counts = [limits["nodes"]] if "nodes" in limits and self.agent.can_think else []
        if "depth" in limits:  # tree search has no depth of its own
            counts.append(2 ** min(max(limits["depth"], 0), 20) if self.agent.can_think else limits["depth"])
        if not times and not counts:
            return self.default_budget
        count = min(max(min(counts), 0), MOST_SIMULATIONS) if counts else None
        return Budget(count, max(min(times) - spent, 1e-4) if times else None)

    def _think(self, position: Position, budget: Budget, began: float) -> None:
        def inform(thought: Thought) -> None:
            seconds = time.perf_counter() - began
            line = " ".join(format_action(each, self.rules) for each in thought.best_line)
            score = round(200 * math.atanh(max(-0.9999, min(0.9999, thought.value))))
            self.say(
                f"info depth {len(thought.best_line)} score cp {score} nodes {thought.simulations} "
                f"nps {int(thought.simulations / seconds)} time {int(1000 * seconds)} pv {line}"
            )

        move = _NO_MOVE
        try:
            if isinstance(self.agent, NeuralAgent):
                thought = self.agent.think(position, budget, stop=self._stop, on_progress=inform)
                inform(thought)
                move = format_action(thought.action, self.rules)
            else:
                if isinstance(self.agent, Baseline):
                    self.agent.halt = self._stop
                    self.agent.budget = self.default_budget if budget.count == 0 else budget
                move = format_action(self.agent.act(position), self.rules)
        except Exception as error:  # whoever waits for a move must hear that none is coming
            self.say(f"info string {first_line(error)}")
        if self._endless:
            self._stop.wait()
        self.say(f"bestmove {move}")


def _number(name: str, word: str) -> int:
    try:
        return max(-(10**15), min(int(word), 10**15))
    except ValueError:
        raise UserError(f"{name} needs a whole number, not {brief(word)}") from None
