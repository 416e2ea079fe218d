"""Where the page's questions are answered. Each brings its whole game, so nothing is kept between them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

import numpy as np

from c4rl.agents import Agent
from c4rl.analysis.coaching import HINT_SECONDS, STRENGTHS, has_strengths, hint_for, move_at
from c4rl.analysis.opinions import opinion_of, values_along
from c4rl.analysis.position import truth_about
from c4rl.analysis.review import judge_lines, review_line
from c4rl.errors import UserError, brief, suggest
from c4rl.game import Position, format_action
from c4rl.settings.commands import ServeSettings
from c4rl.solver.judge import Judge
from c4rl.solver.scores import UNPROVEN
from c4rl.system.stopping import Stop
from c4rl.web.games import Json, describe_game, read_line
from c4rl.web.roster import Roster
from c4rl.zugzwang.cover import covering_moves, explain, why_rules_do_not_apply


@dataclass(frozen=True)
class Query:
    line: list[Position]  # from the game's start
    agent: str
    strength: str
    unwanted: threading.Event  # set once nobody waits for the answer

    @property
    def position(self) -> Position:
        if self.line[-1].is_over:
            raise UserError("the game is over in that position; give an unfinished one")
        return self.line[-1]


class Desk:
    """Each of `QUESTIONS` is a method, from a `Query` to JSON. They need `prepare` to have run."""

    QUESTIONS = ("game", "move", "hint", "truth", "opinion", "cover", "review", "values")

    def __init__(self, roster: Roster, settings: ServeSettings, command: str = "c4rl serve") -> None:
        """`command` starts the same server again."""
        self.roster, self.settings, self.command = roster, settings, command
        self.ready = threading.Event()
        self._opening = read_line(settings.position, "", roster.rules)
        self._has_covers = not why_rules_do_not_apply(roster.rules)

    def prepare(self) -> None:
        """Compile all that the answers need. That is slow the first time, and no time limit pays for it."""
        self._judge = Judge(self.roster.rules, table_mb=self.settings.table_mb)
        describe_game(self._opening)
        if self._has_covers:
            explain(Position(self.roster.rules), work=1)
        for name in self.roster.agents:
            with suppress(UserError), self.roster.borrowed(name, threading.Event()) as agent:
                agent.warm_up()  # if it fails, its first move will tell
        self.ready.set()

    def setup(self) -> Json:
        rules = self.roster.rules
        return {
            "ready": self.ready.is_set(),
            "command": self.command,
            "rules": rules.to_dict(),
            "separator": "-" if rules.width > 9 else "",
            "has_covers": self._has_covers,
            "position": self.settings.position,
            "seconds": self.settings.seconds,
            "agents": [_describe_agent(agent) for agent in self.roster.agents.values()],
        }

    def game(self, query: Query) -> Json:
        return describe_game(query.line)

    def move(self, query: Query) -> Json:
        if (level := query.strength) and level not in STRENGTHS:
            raise UserError(f"there is no strength {brief(level)}; {suggest(level, STRENGTHS)}")
        with self._agent(query) as (agent, stop):
            action = move_at(level, agent, query.position, np.random.default_rng(), stop)
        return {"move": format_action(action, self.roster.rules)}

    def hint(self, query: Query) -> Json:
        with self._agent(query) as (agent, stop):
            judge = self._judge_for(query, min(HINT_SECONDS, self.settings.seconds))
            return asdict(hint_for(query.position, judge, agent, stop))

    def truth(self, query: Query) -> Json:
        return truth_about(query.position, self._judge_for(query, self.settings.seconds))

    def opinion(self, query: Query) -> Json:
        with self._agent(query) as (agent, stop):
            return opinion_of(agent, query.position, stop)

    def cover(self, query: Query) -> Json:
        """The cover of the player who has just moved, and the moves that would give one to the other."""
        cover, rules = explain(query.position), self.roster.rules
        after = covering_moves(query.position)
        moves = [{"move": format_action(move, rules), "result": each.result} for move, each in after.items()]
        return {"cover": cover and cover.as_dict(), "moves": moves}

    def review(self, query: Query) -> Json:
        """`results` has 1, 0 or -1 for the first player in each position, or null where it is unknown."""
        seconds = self.settings.seconds
        known = judge_lines([query.line], self._judge_for(query, seconds), seconds)
        for_red = {each: found * (-1) ** each.to_move for each, found in known.items() if found != UNPROVEN}
        results = [*map(for_red.get, query.line)]
        return {"results": results, "slips": asdict(review_line(query.line, known))["slips"]}

    def values(self, query: Query) -> Json:
        with self._agent(query) as (agent, stop):
            return {"values": values_along(agent, query.line, self.settings.seconds, stop)}

    def _judge_for(self, query: Query, seconds: float) -> Judge:
        return self._judge.until(Stop(query.unwanted, seconds=seconds))

    @contextmanager
    def _agent(self, query: Query) -> Iterator[tuple[Agent, Stop]]:
        """The agent, and its signal to end. One on a clock has that time on top of the limit."""
        with self.roster.borrowed(query.agent, query.unwanted) as agent:
            yield agent, Stop(query.unwanted, seconds=self.settings.seconds + (agent.budget.seconds or 0))


def _describe_agent(agent: Agent) -> Json:
    return {
        "name": agent.name,
        "can_think": agent.can_think,
        "budget": asdict(agent.budget) | {"counts_plies": agent.counts_plies},
        "strengths": STRENGTHS if has_strengths(agent) else [],
    }
