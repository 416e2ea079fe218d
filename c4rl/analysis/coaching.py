"""For a person at the board: the levels at which an agent plays, and hints."""

import math
import threading
from dataclasses import dataclass

import numpy as np

from c4rl.agents import Agent, Budget
from c4rl.analysis.opinions import move_of, values_along
from c4rl.game import Position, format_action
from c4rl.game.threats import threats_of
from c4rl.solver.judge import Judge
from c4rl.solver.scores import UNPROVEN
from c4rl.solver.wording import verdict_text

HINT_SECONDS = 2.0  # for the judge
CARE = {"easy": 0.3, "medium": 0.7, "hard": 3.0}  # the power to which a level raises each move's odds
STRENGTHS = (*CARE, "best")
_SUREST = 0.999999  # of values, so that all odds are finite


def has_strengths(agent: Agent) -> bool:
    return agent.can_think and agent.budget != Budget()


def move_at(
    strength: str | None,
    agent: Agent,
    position: Position,
    rng: np.random.Generator,
    stop: threading.Event | None = None,
) -> int:
    """The agent's action at that level. With no level, it plays as its spec says.

    A weaker level glances at the position after each move, with no search, and draws a move by its odds of
    winning. So it seldom plays what is plainly bad, and often what only a search would show to be.
    """
    if strength and (wins := position.winning_actions()):
        return wins[-1]
    if strength not in CARE:
        return move_of(agent.with_budget(Budget(seconds=2.0)) if strength else agent, position, stop)
    actions, safe = position.legal_actions(), position.safe_actions()
    if strength != "easy" or not safe:  # when nothing is safe, a person still blocks
        blocks = [each.column - 1 for each in threats_of(position, 1 - position.to_move) if each.playable]
        actions = safe or [a for a in actions if a in blocks] or actions
    glance = agent.with_budget(Budget(count=0 if agent.has_network else 200))  # rollouts, for want of one
    for_red = values_along(glance, [position.play(each) for each in actions], math.inf, threading.Event())
    values = _SUREST * np.where(np.isin(actions, safe), np.array(for_red) * (-1) ** position.to_move, -1)
    weights = ((1 + values) / (1 - values)) ** CARE[strength]
    return int(rng.choice(actions, p=weights / weights.sum()))


@dataclass(frozen=True)
class Hint:
    move: str
    reason: str
    is_proven: bool

    def __str__(self) -> str:
        return f"{self.move} ({self.reason})"


def hint_for(position: Position, judge: Judge, agent: Agent, stop: threading.Event | None = None) -> Hint:
    """The judge's move where it can tell, and otherwise the agent's own choice."""
    scores = judge.scores([position])[0]
    is_proven = bool(scores.max() > 0 or UNPROVEN not in scores)
    if is_proven:
        action, reason = int(scores.argmax()), verdict_text(position, int(scores.max()))
    else:
        action, reason = move_of(agent, position, stop), f"the choice of {agent.name}, not proven"
    return Hint(format_action(action, position.rules), reason, is_proven)
