"""`victor`: plays by Allis's rules, as his program VICTOR did."""

from collections import OrderedDict
from typing import ClassVar

from c4rl.agents.baselines.base import Baseline
from c4rl.agents.baselines.proof_numbers import DRAW, WIN, ProofSearch
from c4rl.agents.baselines.strategy import StrategyAgent
from c4rl.agents.questions import Budget, Question
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.system.stopping import Stop
from c4rl.zugzwang.cover import RED, covering_moves, why_rules_do_not_apply
from c4rl.zugzwang.plan import Plan

_REMEMBERED = 100_000  # plans, of about 1 kB each
_LARGEST = 1_000_000  # positions in a search that has only a time limit


class VictorAgent(Baseline):
    """Plays by a cover once it holds one. Until then it follows its table, or else searches for a way to one.

    The table is the shipped strategy, which is for red on 7x6. The budget counts the positions that one
    search may examine. It keeps each plan by the position in which it left the game, so games may interleave.
    """

    name = "victor"
    variants = ("classic",)
    budget = Budget(count=5000)
    gains_from_threads = False  # its search runs in Python
    has_table: ClassVar[bool] = True

    def __init__(self, rules: Rules | None = None, budget: Budget | None = None, seed: int = 0) -> None:
        super().__init__(rules, budget, seed)
        self._plans: OrderedDict[tuple[Rules, int, int], Plan] = OrderedDict()

    def warm_up(self) -> None:
        super().warm_up()
        Position(self.rules or Rules()).safe_actions()  # a move from the table does not need it

    def move(self, position: Position, seed: int, question: Question) -> int:
        if wins := position.winning_actions():
            return wins[-1]
        if plans := self._plans_after(position):
            action = list(plans)[seed % len(plans)]
            self._remember(plans[action])
            return action
        may_look_up = self.has_table and position.rules == Rules() and position.to_move == RED
        if may_look_up and (known := StrategyAgent.shipped().strategy.action(position)) is not None:
            return known
        return self._search(position, Stop(question.stop, seconds=self.budget.seconds))

    def _remember(self, plan: Plan) -> None:
        key = (plan.position.rules, *plan.position.discs)
        earlier = self._plans.pop(key, plan)  # another game may be counting on a win from here
        self._plans[key] = earlier if earlier.result == "win" else plan
        if len(self._plans) > _REMEMBERED:
            self._plans.popitem(last=False)

    def _plans_after(self, position: Position) -> dict[int, Plan]:
        """The moves that keep to a cover. It gives up one that only draws for one that wins."""
        held = self._held_plans(position)
        if any(plan.result == "win" for plan in held.values()):
            return held
        found = {action: Plan.of(cover) for action, cover in covering_moves(position).items()}
        return {action: plan for action, plan in found.items() if plan.result == "win"} or held or found

    def _held_plans(self, position: Position) -> dict[int, Plan]:
        """Take back each disc that could be the opponent's last, and see whether a plan was left there."""
        best: dict[int, Plan] = {}
        for action, top in enumerate(_top_discs(position)):
            if not top & position.state.theirs:
                continue
            discs = list(position.discs)
            discs[1 - position.to_move] &= ~top
            plan = self._plans.get((position.rules, discs[0], discs[1]))
            if plan and (not best or plan.result == "win"):
                best = plan.choices(action)
        return best

    def _search(self, position: Position, stop: Stop) -> int:
        safe = position.safe_actions()
        if len(safe) <= 1:
            return (safe or position.legal_actions())[0]
        for goal in (WIN, DRAW) if position.to_move == RED else (DRAW,):  # yellow's covers mostly draw
            search, largest = ProofSearch(position, goal), self.budget.count or _LARGEST
            while not (search.root.is_settled or len(search.nodes) >= largest or stop.is_set()):
                search.step()
            if search.root.disproof:
                break
        return search.best_action()

    def _check_variant(self, rules: Rules) -> None:
        if reason := why_rules_do_not_apply(rules):
            raise UserError(f"victor cannot play this game: {reason}; try rollout")


class VictorWithoutTable(VictorAgent):
    """It searches from the first move."""

    name = "victor-no-table"
    has_table = False


def _top_discs(position: Position) -> list[int]:
    """For each column, the bit of its highest disc, or 0."""
    stride, occupied = position.rules.height + 1, sum(position.discs)
    columns = (occupied & ((1 << stride) - 1) << column * stride for column in range(position.rules.width))
    return [column & ~(column >> 1) for column in columns]
