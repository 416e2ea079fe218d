"""Follow an agent's move and every reply to it, to find the shortest way to make the agent go wrong."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from c4rl.agents import Agent, Forfeit
from c4rl.compiled import Array
from c4rl.evaluation.review import CLASS_NAMES
from c4rl.game import Position, format_action, format_moves
from c4rl.game.bitboard import game_of
from c4rl.game.moves import fill_legal_masks, play_all
from c4rl.game.position import positions_of
from c4rl.game.state import ONGOING, pack
from c4rl.solver.judge import UNPROVEN, Judge

_LINES_SHOWN = 20
_CHUNK = 1024


class _Steps(NamedTuple):
    """Moves from the positions of one ply."""

    parents: Array  # indices into that ply's positions
    actions: Array
    won: Array  # whether the agent is known to have a win, which no move of its opponent can take away


class Refuter:
    """A breadth-first walk. It holds the states of one ply, and only parent links for the earlier ones."""

    def __init__(self, agent: Agent, start: Position, player: int, judge: Judge) -> None:
        self.agent, self.start, self.player, self.judge = agent, start, player, judge
        self.rules, self.game = start.rules, game_of(start.rules)
        self.links: list[_Steps] = []

    def run(
        self, depth: int, max_positions: int, progress: Callable[[str, int, int], None]
    ) -> dict[str, Any]:
        """Judge the agent's move in every position up to `depth` plies from the start."""
        plies: list[dict[str, int]] = []
        lines: list[dict[str, Any]] = []
        states, won, stopped = pack([self.start.state]), np.zeros(1, bool), None
        try:
            while len(plies) <= depth and len(states):
                own, counts, faults = self._agent_moves(states, won, progress)
                plies.append({"ply": len(plies), "positions": len(states), **counts})
                lines += faults[: _LINES_SHOWN - len(lines)]
                if len(plies) > depth:
                    break
                legal = np.zeros((len(states), self.game.actions), bool)
                fill_legal_masks(self.game, states, legal)
                legal[states["mover"] == self.player] = False
                if legal.sum() + len(own.parents) > max_positions:
                    stopped = "max_positions"
                    break
                parents, actions = np.nonzero(legal)
                replies = _Steps(parents, actions, won[parents])
                states, won = self._advance(
                    states, _Steps(*map(np.concatenate, zip(own, replies, strict=True)))
                )
        except KeyboardInterrupt:
            stopped = "interrupt"
        return {
            "start": self.start.moves,
            "player": self.player,
            "depth": depth,
            "finished_depth": len(plies) - 1 if stopped else depth,
            "stopped_by": stopped,
            "mistakes": sum(ply["mistakes"] for ply in plies),
            "unjudged": sum(ply["unjudged"] for ply in plies),
            "plies": plies,
            "lines": lines,
        }

    def _agent_moves(
        self, states: Array, won: Array, progress: Callable[[str, int, int], None]
    ) -> tuple[_Steps, dict[str, int], list[dict[str, Any]]]:
        """The agent's sound moves. A line ends at its first mistake."""
        turns = np.flatnonzero(states["mover"] == self.player)
        actions, before, after = (np.zeros(len(turns), np.int64) for _ in range(3))
        forfeits: dict[int, str] = {}
        for first in range(0, len(turns), _CHUNK):
            part = slice(first, first + _CHUNK)
            answers = self.agent.attempt(positions_of(self.rules, states[turns[part]]))
            forfeits |= {first + i: str(each) for i, each in enumerate(answers) if isinstance(each, Forfeit)}
            actions[part] = [-1 if isinstance(each, Forfeit) else each for each in answers]
            before[part], after[part] = self._judge(states[turns[part]], actions[part], won[turns[part]])
            progress(f"{self.agent.name}: ply {len(self.links)}", min(part.stop, len(turns)), len(turns))
        judged = (after == 1) | (before == -1) | ((before != UNPROVEN) & (after != UNPROVEN)) | (actions < 0)
        wrong = (judged & (after < before) & (before != -1)) | (actions < 0)
        faults = [
            {
                "ply": len(self.links),
                "moves": format_moves(self._line(turns[i]), self.rules),
                "played": None if i in forfeits else format_action(actions[i], self.rules),
                "before": CLASS_NAMES[before[i]],
                "after": "loss" if i in forfeits else CLASS_NAMES[after[i]],
                "forfeit": forfeits.get(i),
            }
            for i in np.flatnonzero(wrong)[:_LINES_SHOWN].tolist()
        ]
        counts = {"agent_moves": len(turns), "mistakes": int(wrong.sum()), "unjudged": int((~judged).sum())}
        return _Steps(turns[~wrong], actions[~wrong], after[~wrong] == 1), counts, faults

    def _judge(self, states: Array, actions: Array, won: Array) -> tuple[Array, Array]:
        """The agent's class before and after each move, with as few questions to the solver as will do."""
        moved, after = states[actions >= 0], np.full(len(states), UNPROVEN)
        play_all(self.game, moved, actions[actions >= 0])
        classes = self.judge.classes(positions_of(self.rules, moved))
        after[actions >= 0] = np.where(
            (moved["mover"] == self.player) | (classes == UNPROVEN), classes, -classes
        )
        before, unsure = np.ones(len(states), np.int64), ~won & (after != 1)
        before[unsure] = self.judge.classes(positions_of(self.rules, states[unsure]))
        return before, after

    def _advance(self, states: Array, steps: _Steps) -> tuple[Array, Array]:
        """The next ply's unfinished positions, with transpositions merged."""
        following = states[steps.parents]
        play_all(self.game, following, steps.actions)
        _, kept = np.unique(following.view(f"V{following.itemsize}"), return_index=True)
        kept = np.sort(kept[following["winner"][kept] == ONGOING])
        self.links.append(
            _Steps(steps.parents[kept].astype(np.int32), steps.actions[kept].astype(np.int8), steps.won[kept])
        )
        return following[kept], steps.won[kept]

    def _line(self, index: int) -> list[int]:
        actions: list[int] = []
        for link in reversed(self.links):
            actions.insert(0, int(link.actions[index]))
            index = link.parents[index]
        return [*self.start.history, *actions]
