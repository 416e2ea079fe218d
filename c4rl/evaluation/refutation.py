"""Follow an agent's move and every reply to it, to find the shortest way to make the agent go wrong."""

from typing import Any

import numpy as np

from c4rl.agents import Agent, Question
from c4rl.agents.questions import FORFEITED
from c4rl.analysis.review import CLASS_NAMES
from c4rl.compiled import Array
from c4rl.errors import Progress
from c4rl.game import Position, format_action, format_moves
from c4rl.game.bitboard import game_of
from c4rl.game.moves import legal_masks, play_all
from c4rl.game.position import positions_of
from c4rl.game.state import ONGOING, pack, whole_rows
from c4rl.settings import EvaluateSettings
from c4rl.solver.judge import Judge
from c4rl.solver.scores import UNPROVEN

WON, LOST = 1, -1
_LINES_SHOWN = 20
_CHUNK = 1024


class _Walk:
    """Breadth first. It holds the states of one ply."""

    def __init__(self, start: Position, player: int) -> None:
        self.player, self.rules = player, start.rules
        self.states = pack([start.state])
        self.lines = np.zeros((1, 0), np.int8)  # for each state, the actions that lead to it from the start
        self.won = np.zeros(1, bool)  # where the player is known to have a win, which no reply can take away
        self.ply = 0  # counted from the start

    def turns(self) -> Array:
        """The indices of the states in which the player is to move."""
        return np.flatnonzero(self.states["mover"] == self.player)

    def advance(self, turns: Array, choices: Array, won: Array, max_positions: int) -> bool:
        """Make the player's `choices` at those `turns`, and all its opponent's moves, unless too many."""
        legal = legal_masks(self.rules, self.states)
        legal[self.turns()] = False
        if legal.sum() + len(turns) > max_positions:
            return False
        waiting, replies = np.nonzero(legal)
        parents, actions = np.append(turns, waiting), np.append(choices, replies)
        following = self.states[parents]
        play_all(game_of(self.rules), following, actions)
        _, kept = np.unique(whole_rows(following), return_index=True)  # transpositions
        kept = np.sort(kept[following["winner"][kept] == ONGOING])
        self.states, self.won = following[kept], np.append(won, self.won[waiting])[kept]
        self.lines = np.column_stack([self.lines[parents[kept]], actions[kept].astype(np.int8)])
        self.ply += 1
        return True


def refute(
    agent: Agent, start: Position, judge: Judge, settings: EvaluateSettings, progress: Progress
) -> dict[str, Any]:
    """Judge the agent's move in every position up to `depth` plies on. A line ends at its first mistake."""
    plies: list[dict[str, int]] = []
    lines: list[dict[str, Any]] = []
    walk, stopped = _Walk(start, start.to_move ^ (settings.seat == "waiter")), None
    try:
        while len(walk.states):
            turns = walk.turns()
            (actions, before, after), forfeits = _ask(agent, walk, judge, progress)
            failed, cannot_be_worse = actions == FORFEITED, (after == WON) | (before == LOST)
            both_known = (before != UNPROVEN) & (after != UNPROVEN)
            mistaken = failed | (both_known & (after < before))
            unjudged = ~(failed | both_known | cannot_be_worse)
            counts = {"ply": walk.ply, "positions": len(walk.states), "agent_moves": len(turns)}
            plies.append(counts | {"mistakes": int(mistaken.sum()), "unjudged": int(unjudged.sum())})
            lines += [
                {
                    "ply": walk.ply,
                    "moves": format_moves([*start.history, *walk.lines[turns[i]].tolist()], start.rules),
                    "played": None if failed[i] else format_action(actions[i], start.rules),
                    "before": CLASS_NAMES[before[i]],
                    "after": "loss" if failed[i] else CLASS_NAMES[after[i]],
                    "forfeit": forfeits.get(i),
                }
                for i in np.flatnonzero(mistaken)[: _LINES_SHOWN - len(lines)].tolist()
            ]
            if walk.ply >= settings.depth:
                break
            sound = ~mistaken
            if not walk.advance(turns[sound], actions[sound], after[sound] == WON, settings.max_positions):
                stopped = "max_positions"
                break
    except KeyboardInterrupt:
        stopped = "interrupt"
    return {
        "start": start.moves,
        "player": walk.player,
        "depth": settings.depth,
        "finished_depth": len(plies) - 1 if stopped else settings.depth,
        "stopped_by": stopped,
        "mistakes": sum(ply["mistakes"] for ply in plies),
        "unjudged": sum(ply["unjudged"] for ply in plies),
        "plies": plies,
        "lines": lines,
    }


def _ask(agent: Agent, walk: _Walk, judge: Judge, progress: Progress) -> tuple[Array, dict[int, str]]:
    """Three rows: the agent's action at each of its turns, and `_classes`. Then its reasons for forfeits."""
    turns, forfeits = walk.turns(), dict[int, str]()
    found = np.zeros((3, len(turns)), np.int64)
    for first in range(0, len(turns), _CHUNK):
        part = slice(first, first + _CHUNK)
        states = walk.states[turns[part]]
        reply = agent.respond(Question(judge.rules, states, new_game=True))
        forfeits |= {first + index: str(forfeit) for index, forfeit in reply.forfeits.items()}
        found[:, part] = reply.actions, *_classes(judge, states, reply.actions, walk.won[turns[part]])
        progress(f"{agent.name}: ply {walk.ply}", min(part.stop, len(turns)), len(turns))
    return found, forfeits


def _classes(judge: Judge, states: Array, actions: Array, won: Array) -> tuple[Array, Array]:
    """The mover's class before and after each move: 1, 0, -1 or UNPROVEN.

    The solver is asked as little as will do. `won` marks the states that are already known to be wins.
    """
    moved = actions != FORFEITED
    following = states[moved]
    play_all(game_of(judge.rules), following, actions[moved])
    classes = judge.classes(positions_of(judge.rules, following))
    keeps_sign = (following["mover"] == states["mover"][moved]) | (classes == UNPROVEN)
    before, after = np.full(len(states), WON), np.full(len(states), UNPROVEN)
    after[moved] = np.where(keeps_sign, classes, -classes)
    unsure = ~won & (after != WON)
    before[unsure] = judge.classes(positions_of(judge.rules, states[unsure]))
    return before, after
