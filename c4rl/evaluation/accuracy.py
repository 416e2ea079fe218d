"""How often an agent's move is a mistake, according to the solver."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from c4rl.agents import Agent, Question
from c4rl.agents.questions import FORFEITED
from c4rl.compiled import Array
from c4rl.errors import Counts
from c4rl.evaluation.suites import PositionSet
from c4rl.game import Position, Rules, format_action
from c4rl.solver.scores import ILLEGAL, UNPROVEN, is_critical, position_class, verdicts

_Z = 1.96  # for 95% intervals
_CALIBRATION_BINS = 10
_WORST_SHOWN = 8
_RANDOM_GAMES = 300


@dataclass(frozen=True)
class Graded:
    """An agent's answers to some positions. Every array has an item a position."""

    moves: list[str]
    positions: list[Position]
    scores: Array
    actions: Array
    values: Array  # NaN if the agent gives none
    judged: Array
    mistaken: Array
    forfeit_reasons: Counter[str]  # in the order in which they first came up

    @classmethod
    def join(cls, parts: Sequence["Graded"]) -> "Graded":
        names = ("scores", "actions", "values", "judged", "mistaken")
        return cls(
            moves=[moves for part in parts for moves in part.moves],
            positions=[position for part in parts for position in part.positions],
            forfeit_reasons=sum((part.forfeit_reasons for part in parts), Counter()),
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
        )


def grade(agent: Agent, suite: PositionSet, on_progress: Counts | None = None) -> Graded:
    """Ask for a move in every position, each as a new game. A forfeit counts as a mistake."""
    count = len(suite.positions)
    timed = agent.report_entry()["seconds"] or agent.one_game_at_a_time
    actions, values, step = np.empty(count, np.int64), np.full(count, np.nan), 8 if timed else 512
    reasons: Counter[str] = Counter()
    for first in range(0, count, step):
        part = slice(first, first + step)
        reply = agent.respond(Question.about(suite.positions[part], new_game=True))
        actions[part], values[part] = reply.actions, np.nan if reply.values is None else reply.values
        reasons.update(map(str, reply.forfeits.values()))
        if on_progress:
            on_progress(min(first + step, count), count)
    failed = actions == FORFEITED
    judged, mistaken = (flags | failed for flags in verdicts(suite.scores, np.maximum(actions, 0)))
    return Graded(suite.moves, suite.positions, suite.scores, actions, values, judged, mistaken, reasons)


def wilson_interval(hits: float, trials: float, z: float = _Z) -> list[float]:
    """An interval for a proportion, by default at 95%, that still makes sense with no hits at all."""
    if trials == 0:
        return [0.0, 1.0]
    centre, spread = hits + z**2 / 2, z * math.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    low, high = (centre - spread) / (trials + z**2), (centre + spread) / (trials + z**2)
    return [low if hits else 0.0, high if hits < trials else 1.0]


def _share(flags: Array) -> float | None:
    return float(flags.mean()) if len(flags) else None


def summarize(graded: Graded) -> dict[str, Any]:
    """One set's entry in the report. A rate is None if there is nothing to take it over."""
    mistakes = graded.mistaken[graded.judged]
    critical = graded.mistaken[graded.judged & is_critical(graded.scores)]
    chosen = np.take_along_axis(graded.scores, graded.actions[:, None], axis=1)[:, 0]
    best = (chosen == graded.scores.max(axis=1)) & (graded.actions != FORFEITED)
    truth = position_class(graded.scores)
    # The prover finds the fastest win even where other actions stay unproven.
    is_fastest = (truth == 1) & (graded.positions[0].rules.variant != "classic")
    ranked = is_fastest | (graded.scores != UNPROVEN).all(axis=1)
    valued = (truth != UNPROVEN) & ~np.isnan(graded.values)
    return {
        "positions": len(graded.positions),
        "judged": len(mistakes),
        "mistakes": int(mistakes.sum()),
        "forfeits": int((graded.actions == FORFEITED).sum()),
        "first_forfeit": next(iter(graded.forfeit_reasons), None),
        "forfeit_reasons": dict(graded.forfeit_reasons.most_common()),
        "error_rate": _share(mistakes),
        "error_interval": wilson_interval(int(mistakes.sum()), len(mistakes)),
        "critical_positions": len(critical),
        "critical_error_rate": _share(critical),
        "critical_error_interval": wilson_interval(int(critical.sum()), len(critical)),
        "best_move_rate": _share(best[ranked]),
        "value_accuracy": _share((np.rint(graded.values) == truth)[valued]),
        "value_squared_error": _share(((graded.values - truth) ** 2)[valued]),
    }


def mean_error_rate(sets: Sequence[Graded]) -> float | None:
    """Each set counts the same, whatever its size."""
    return _share(np.array([each.mistaken[each.judged].mean() for each in sets if each.judged.any()]))


def mean_error_interval(sets: Sequence[Graded]) -> list[float]:
    """Wilson's interval, for as many equally weighted positions as would be as precise."""
    sizes = [int(each.judged.sum()) for each in sets if each.judged.any()]
    trials = len(sizes) ** 2 / sum(1 / size for size in sizes) if sizes else 0
    return wilson_interval((mean_error_rate(sets) or 0) * trials, trials)


def error_by_ply(graded: Graded) -> list[dict[str, Any]]:
    plies = np.array([each.ply for each in graded.positions])[graded.judged]
    mistaken = graded.mistaken[graded.judged]
    return [
        {"ply": ply, "positions": int((plies == ply).sum()), "error_rate": _share(mistaken[plies == ply])}
        for ply in np.unique(plies).tolist()
    ]


def calibration(graded: Graded) -> list[dict[str, Any]]:
    """The mean true result of positions, grouped by the value that the agent gave them."""
    truth = position_class(graded.scores)
    known = (truth != UNPROVEN) & ~np.isnan(graded.values)
    values, truth = graded.values[known], truth[known]
    bins = np.minimum((values + 1) / 2 * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return [
        {"value": _share(values[rows]), "truth": _share(truth[rows]), "positions": int(rows.sum())}
        for rows in np.unique(bins)[:, None] == bins
    ]


def worst_mistakes(graded: Graded) -> list[dict[str, Any]]:
    """Those that cost most: first by class, then by score."""
    rules, rows = graded.positions[0].rules, np.flatnonzero(graded.mistaken & (graded.actions != FORFEITED))
    played, best = graded.scores[rows, graded.actions[rows]].astype(int), graded.scores[rows].max(axis=1)
    worst_first = rows[np.lexsort((played - best, np.sign(played) - np.sign(best)))][:_WORST_SHOWN]
    return [
        {
            "moves": graded.moves[row],
            "played": format_action(graded.actions[row], rules),
            "played_score": scores[graded.actions[row]],
            "best": format_action(scores.index(max(scores)), rules),
            "best_score": max(scores),
            "scores": [None if score in (ILLEGAL, UNPROVEN) else score for score in scores],
        }
        for row, scores in zip(worst_first, graded.scores[worst_first].tolist(), strict=True)
    ]


def wins_taken(agent: Agent, rules: Rules, most: int | None) -> dict[str, float | None]:
    """Whether it takes a win in one, which no suite offers. Pop 10's long games have no such figure."""
    chances = dict(_chances(rules)[:most] if rules.variant != "pop10" else [])
    if not chances:
        return {"positions": 0, "rate": None}
    actions = agent.respond(Question.about(chances, new_game=True)).actions.tolist()
    taken = [action in wins for action, wins in zip(actions, chances.values(), strict=True)]
    return {"positions": len(chances), "rate": float(np.mean(taken))}


@cache
def _chances(rules: Rules) -> list[tuple[Position, list[int]]]:
    """The first win in one of each of some random games, with the actions that take it."""
    rng, found = np.random.default_rng(0), {}
    for _ in range(_RANDOM_GAMES):
        position = Position(rules)
        while (legal := position.legal_actions()) and not position.winning_actions():
            position = position.play(legal[rng.integers(len(legal))])
        if legal:
            found[position] = position.winning_actions()
    return list(found.items())
