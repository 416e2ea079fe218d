"""The search for a proof, a round at a time. It can stop after any round, and go on from a file."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from c4rl.compiled import Array
from c4rl.game.bitboard import game_of
from c4rl.game.state import START, STATE, pack
from c4rl.game.tactics import NO_ACTION
from c4rl.proof.extraction import choices_of
from c4rl.proof.graph import NODE, ROOT, indexed, new_nodes, reach
from c4rl.proof.leaves import OPEN
from c4rl.proof.rounds import back_up, descend
from c4rl.proof.shortcuts import find_shortcuts
from c4rl.proof.strategy import Claim, Strategy
from c4rl.system.machine import usable_cores
from c4rl.system.output import FileKind, OutputFile
from c4rl.system.stored import Refused, check_format, reading

# Gives an action and the mover's value for each of some states. With no values, it expects the goal.
Guide = Callable[[Array], tuple[Array, Array | None]]

WORK_FORMAT = 1
WORK_FILE = FileKind("work on a proof", "proof.strategy.work", rb"PK\x03\x04.{26}header\.npy")
BYTES_A_NODE = NODE.itemsize + 28  # with its share of the hash table while that grows
_BATCH, _LONGEST_TRAIL = 512, 8192
_SHORTCUT = 4  # choices
_PIECE_SECONDS = 0.5  # how long a slow guide may keep the caller from its limits and its progress


class Prover:
    def __init__(self, claim: Claim, *, own_moves: bool, memory_mb: int) -> None:
        self.claim, self.goal, self.game = claim, claim.goal(own_moves), game_of(claim.start.rules)
        self._room = (_LONGEST_TRAIL + _BATCH) * self.game.actions  # the most nodes that a round adds
        self._limit = min(memory_mb * 2**20 // BYTES_A_NODE, 2**30)
        self.graph = indexed(new_nodes(self._limit + self._room + ROOT + 1), ROOT, self._room)
        self.questions = 0  # put to the guide
        self._piece = 2  # how many states it gets at a time
        self._root = reach(self.game, self.goal, self.graph, claim.start.state)
        self._stack, self._trail = np.zeros(self._room, np.int32), np.zeros(_LONGEST_TRAIL, np.int32)
        self._asked, self._states = np.zeros(_BATCH, np.int32), np.zeros(_BATCH, STATE)

    @property
    def status(self) -> int:
        return int(self.graph.nodes["status"][self._root])

    @property
    def positions(self) -> int:
        return int(self.graph.size[0]) - ROOT

    @property
    def share_done(self) -> float:
        """Counting all of a position's replies alike. It falls when a move is taken back."""
        return float(self.graph.nodes["done"][self._root])

    def work(self, guide: Guide) -> Iterator[None]:
        """Search until the claim is settled or the memory is full. The caller may stop at any yield."""
        threads = usable_cores()
        with ThreadPoolExecutor(threads) as pool:
            while self.status == OPEN and self.positions < self._limit:
                if 2 * (self.graph.size[0] + self._room) > len(self.graph.table):
                    self.graph = indexed(self.graph.nodes, int(self.graph.size[0]), self._room)
                context = self.game, self.goal, self.graph
                passed, count = descend(*context, self._stack, self._trail, self._asked, self._states)
                asked, states = self._asked[:count], self._states[:count]
                if count and not self.goal.own_moves:
                    is_left = self._take_shortcuts(asked, states, pool, 4 * threads)
                    asked, states = asked[is_left], states[is_left]
                yield from self._ask(guide, asked, states)
                trail = self._trail[:passed]
                back_up(*context, trail[np.argsort(-self.graph.nodes["ply"][trail], kind="stable")])
                yield

    def strategy(self, found_by: dict[str, Any]) -> Strategy:
        return Strategy(self.claim, choices_of(self.game, self.goal, self.graph), found_by)

    def save(self, out: OutputFile, task: dict[str, Any], notes: dict[str, Any]) -> None:
        header = json.dumps({"format": WORK_FORMAT, "questions": self.questions, "task": task, **notes})
        with out.open() as file:
            np.savez(file, header=header, nodes=self.graph.nodes[: self.graph.size[0]])

    def resume(self, path: Path, task: dict[str, Any]) -> dict[str, Any]:
        """Take up saved work on the same task. Returns its notes."""
        fix = "move it away to start again"
        with reading(path, "file of work on a proof", fix), path.open("rb") as file, NpzFile(file) as saved:
            about: dict[str, Any] = json.loads(str(saved["header"]))
            check_format(path, about["format"], WORK_FORMAT)
            if about.get("task") != task:
                problem = f"{path} holds work on another claim, or on another agent's own moves"
                raise Refused(f"{problem}; give the same settings as then, or another out=")
            nodes, self.questions = saved["nodes"].astype(NODE, casting="no"), about["questions"]
        room = new_nodes(max(self._limit, len(nodes)) + self._room + ROOT + 1)
        room[: len(nodes)] = nodes
        self.graph = indexed(room, len(nodes), self._room)
        return about

    def has_own_moves_of(self, guide: Guide) -> bool:
        """Whether the guide makes every move that the hero has so far."""
        nodes = self.graph.nodes[ROOT : self.graph.size[0]]
        chosen = np.flatnonzero((nodes["ply"] & 1 == self.goal.hero) & (nodes["action"] != NO_ACTION))
        for first in range(0, len(chosen), _BATCH):
            part = nodes[chosen[first : first + _BATCH]]
            states = pack([START._replace(mover=self.goal.hero)]).repeat(len(part))
            for name in ("mine", "theirs", "ply"):
                states[name] = part[name]
            if (guide(states)[0] != part["action"]).any():
                return False
        return True

    def _take_shortcuts(self, asked: Array, states: Array, pool: ThreadPoolExecutor, shares: int) -> Array:
        """Returns which of the nodes have none."""

        def search(part: Array) -> Array:
            actions = np.empty(len(part), np.int64)
            find_shortcuts(self.game, self.goal, self.graph, _SHORTCUT, part, actions)
            return actions

        actions = np.concatenate(list(pool.map(search, np.array_split(states, min(shares, len(states))))))
        is_left: Array = actions == NO_ACTION
        self._note(asked[~is_left], actions[~is_left], 1)
        return is_left

    def _ask(self, guide: Guide, asked: Array, states: Array) -> Iterator[None]:
        while count := min(self._piece, len(states)):
            began = time.monotonic()
            actions, values = guide(states[:count])
            self._piece = max(2, int(count * _PIECE_SECONDS / (time.monotonic() - began + 1e-4)))
            signs = np.where(states["mover"][:count] == self.goal.hero, 1, -1)
            self._note(asked[:count], actions, 1 if values is None else signs * np.nan_to_num(values))
            asked, states, self.questions = asked[count:], states[count:], self.questions + count
            yield

    def _note(self, numbers: Array, actions: Array, values: Array | float) -> None:
        self.graph.nodes["action"][numbers] = actions
        self.graph.nodes["value"][numbers] = values  # last, since a value marks a node as answered
