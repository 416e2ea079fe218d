"""Proof-number search for a way to a cover.

One player tries to force a result, and the other to prevent it. A node's *proof number* is the fewest leaves
that would have to go the way of its side to move, to show that this side succeeds. Its *disproof number* is
the fewest to show that it fails. Each step opens the leaf that counts towards both. Either side's cover ends
a line of play, as the game's end does.
"""

import math
from dataclasses import dataclass, field

from c4rl.game import Position
from c4rl.zugzwang.cover import explain

WIN, DRAW = 1, 0
_PROVEN, _DISPROVEN = (0, math.inf), (math.inf, 0)  # the proof and disproof numbers
_WORK = 50_000  # for each cover: one that is hard to find is not worth the wait


@dataclass(slots=True)
class Node:
    position: Position
    proof: float
    disproof: float
    children: dict[int, "Node"] = field(default_factory=dict)  # by action

    @property
    def is_settled(self) -> bool:
        return self.proof == 0 or self.disproof == 0

    def recount(self) -> None:
        """The side to move succeeds if the opponent fails after any one move, and fails only after all."""
        self.proof = min(child.disproof for child in self.children.values())
        self.disproof = sum(child.proof for child in self.children.values())


class ProofSearch:
    """Can the side to move get `goal`, a WIN or a DRAW, at least? It has no win at once, and a safe move."""

    def __init__(self, position: Position, goal: int) -> None:
        self._goals = {position.to_move: goal, 1 - position.to_move: DRAW if goal == WIN else WIN}
        self.root = Node(position, 1, 1)
        self.nodes = {position: self.root}  # shared between move orders
        self.step()

    def best_action(self) -> int:
        """The one that is nearest to a proof and furthest from a disproof."""
        children = self.root.children
        return max(children, key=lambda action: _promise(children[action]))

    def step(self) -> None:
        path = [self.root]
        while (node := path[-1]).children:
            node.recount()  # another move order may have changed its children
            if node.is_settled:
                break
            path.append(min(node.children.values(), key=lambda child: child.disproof))
        else:
            actions = sorted(node.position.safe_actions(), key=node.position.rules.off_centre)
            node.children = {each: self._node(node.position.play(each)) for each in actions}
        for node in reversed(path):
            node.recount()

    def _node(self, position: Position) -> Node:
        if position not in self.nodes:
            self.nodes[position] = Node(position, *_first_numbers(position, self._goals[position.to_move]))
        return self.nodes[position]


def _first_numbers(position: Position, goal: int) -> tuple[float, float]:
    """A safe move led here, so the side to move has no win at once, and a game that is over is drawn."""
    if position.is_over:
        return _PROVEN if goal == DRAW else _DISPROVEN
    if not (moves := position.safe_actions()):
        return _DISPROVEN
    cover = explain(position, work=_WORK)  # the opponent's
    is_out_of_reach = cover and (cover.result == "win" or goal == WIN)
    return _DISPROVEN if is_out_of_reach else (1, len(moves))


def _promise(child: Node) -> float:
    return child.proof / child.disproof if child.disproof else math.inf
