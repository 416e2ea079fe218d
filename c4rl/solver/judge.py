"""One judge for every variant, and what its scores say about a move.

Action scores travel as int16 arrays (positions, actions). The sign of a score is its class: win, draw
or loss. Two values stand outside the range of real scores.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from c4rl.compiled import Array
from c4rl.game import Position, Rules, format_action
from c4rl.game.files import Entry
from c4rl.solver.prover import Prover
from c4rl.solver.solver import UNKNOWN, Score, Solver

ILLEGAL, UNPROVEN = -30_000, -20_000
NO_LABELS = "verify=true found no scores to check; put them after the moves, or under the heading score"


def to_row(scores: Sequence[Score | None]) -> list[int]:
    return [ILLEGAL if score is None else UNPROVEN if score is UNKNOWN else score for score in scores]


def score_text(score: int) -> str:
    """As position files spell it."""
    return {ILLEGAL: "x", UNPROVEN: "unknown"}.get(score, str(score))


def class_bounds(scores: Array) -> tuple[Array, Array]:
    """The worst and the best class (-1, 0 or 1) that each action may have. Illegal ones count as -1."""
    worst = np.sign(scores)
    return worst, np.where(scores == UNPROVEN, 1, worst)


def verdicts(scores: Array, actions: Array) -> tuple[Array, Array]:
    """For one action a position: whether it can be judged, and whether it is a mistake."""
    worst, best = class_bounds(scores)
    chosen = np.arange(scores.shape[1]) == np.asarray(actions)[:, None]
    mistaken = (best[chosen] < worst.max(axis=1)) | (scores[chosen] == ILLEGAL)
    sound = worst[chosen] >= np.where(chosen, -1, best).max(axis=1)
    return mistaken | sound, mistaken


def is_critical(scores: Array) -> Array:
    """Whether a mistake is known to be possible."""
    worst, best = class_bounds(scores)
    critical: Array = np.where(scores == ILLEGAL, 1, best).min(axis=1) < worst.max(axis=1)
    return critical


def position_class(scores: Array) -> Array:
    """1, 0 or -1 for each position, or UNPROVEN."""
    worst, best = (bound.max(axis=-1) for bound in class_bounds(scores))
    return np.where(worst == best, worst, UNPROVEN)


def best_score(scores: Array, rules: Rules) -> int:
    """A position's score from its actions' scores. No action that the prover leaves open can win faster."""
    settled = UNPROVEN not in scores or (rules.variant != "classic" and scores.max() > 0)
    return int(scores.max()) if settled else UNPROVEN


def disagreement(entry: Entry, score: int, action_scores: Sequence[int], weak: bool = False) -> str | None:
    """How the labels on a line of a file differ from the judge's scores, if they do."""
    claims = [("", entry.score, score)]
    for action, (given, true) in enumerate(zip(entry.action_scores or [], action_scores, strict=False)):
        claims.append((f" for move {format_action(action, entry.position.rules)}", given, true))
    for subject, given, true in claims:
        if given is not None and true != UNPROVEN and (np.sign(given) if weak else given) != true:
            return f"the file says {given}{subject}, and the solver {true}"
    return None


def last_ply(position: Position, score: int) -> int:
    """The ply on which a game that is won or lost by `score` ends."""
    rules = position.rules
    if rules.variant != "classic":
        return rules.longest_game + 1 - abs(score)
    winner = position.to_move if score > 0 else 1 - position.to_move
    discs_before = rules.cells + 1 - 2 * abs(score)  # or one less, whichever makes it the winner's turn
    return discs_before - (discs_before - winner) % 2 + 1


def verdict_text(position: Position, score: int) -> str:
    """Such as "win in 3", which counts the winner's own moves from `position`, the last included."""
    if score in (0, UNPROVEN):
        return "draw" if score == 0 else "unknown"
    plies, result = last_ply(position, score) - position.ply, "win" if score > 0 else "loss"
    if position.rules.variant == "pop10":  # turns do not alternate
        return f"{result} in {plies} {'ply' if plies == 1 else 'plies'}"
    return f"{result} in {(plies + 1) // 2}"


class Judge:
    """The exact solver for classic rules, and the prover for the others."""

    def __init__(self, rules: Rules, *, weak: bool = False, depth: int | None = None, **options: Any) -> None:
        """`options` are the solver's. The prover takes `seconds` from them, and `depth`."""
        self.rules, exact = rules, rules.variant == "classic"
        self.engine = (
            Solver(rules, weak=weak, **options)
            if exact
            else Prover(rules, depth, weak=weak, seconds=options.get("seconds"))
        )

    def scores(
        self, positions: Sequence[Position], on_progress: Callable[[int], None] | None = None
    ) -> Array:
        """Every action's score in every position. `on_progress` hears how many are done."""
        scores = np.empty((len(positions), self.rules.num_actions), np.int16)
        for index, answer in enumerate(self.engine.analyze_many(positions)):
            scores[index] = to_row(answer)
            if on_progress:
                on_progress(index + 1)
        return scores

    def classes(self, positions: Sequence[Position]) -> Array:
        """1, 0 or -1 for the side to move in each position, or UNPROVEN."""
        scores = np.array(to_row(list(self.engine.solve_many(positions))), np.int16)
        return np.where(scores == UNPROVEN, UNPROVEN, np.sign(scores))
