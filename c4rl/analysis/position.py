"""Explain one position: the truth about each move, the threats, and an agent's opinion."""

import math
from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from c4rl.agents import Agent
from c4rl.analysis.review import CLASS_NAMES, review_games
from c4rl.game import Position, format_action, format_moves
from c4rl.game.threats import EVEN_THREAT, NO_RULE, Threat, lasting_zugzwang_of, threats_of
from c4rl.solver.judge import Judge
from c4rl.solver.scores import UNPROVEN, best_score, position_class, verdicts
from c4rl.solver.wording import verdict_text


def analyze(
    position: Position, judge: Judge, agent: Agent | None, *, review: bool, seconds: float | None
) -> dict[str, Any]:
    """What `c4rl analyze format=json` prints."""
    rules = position.rules
    found: dict[str, Any] = {"moves": position.moves, "rules": rules.to_dict()}
    found |= {"board": position.to_array().tolist(), "to_move": position.to_move}
    found |= {"is_over": position.is_over, "winner": position.winner}
    if not position.is_over:
        scores = judge.scores([position])[0]
        found |= _verdict(position, best_score(scores, position))
        found["actions"] = [
            {"action": action, "move": format_action(action, rules)} | _verdict(position, int(scores[action]))
            for action in position.legal_actions()
        ]
        found["best_line"] = format_moves(_best_line(position, judge, best_score(scores, position)), rules)
        if rules.variant != "pop10":  # where completing a line wins nothing
            found["threats"] = [_threat_summary(threats_of(position, player)) for player in (0, 1)]
        if rules.variant == "classic" and rules.height % 2 == 0:  # its reasoning needs an even height
            rule = lasting_zugzwang_of(position)
            favours = None if rule == NO_RULE else int(rule == EVEN_THREAT)
            found["zugzwang_heuristic"] = {"rule": rule or None, "favours": favours}
        if agent:
            found["agent"] = _opinion(agent, position)
    if review:
        found["review"] = asdict(review_games([position], judge, seconds or math.inf)[0])
    return found


def truth_about(position: Position, judge: Judge) -> dict[str, Any]:
    """For the page. An unfinished position's outcome may be known though some of its moves' are not."""
    scores, legal = judge.scores([position])[0], position.legal_actions()
    best, outcome = best_score(scores, position), CLASS_NAMES[int(position_class(scores))]
    _, mistaken = verdicts(np.tile(scores, (len(legal), 1)), np.array(legal))
    moves = {
        format_action(action, position.rules): {
            "outcome": CLASS_NAMES[score if score == UNPROVEN else int(np.sign(score))],
            "result": verdict_text(position, score),
            "is_best": score == best != UNPROVEN,
            "is_mistake": is_mistake,  # proven to give away a win or a draw
        }
        for action, score, is_mistake in zip(legal, scores[legal].tolist(), mistaken.tolist(), strict=True)
    }
    result = outcome if best == UNPROVEN else verdict_text(position, best)
    return {"outcome": outcome, "result": result, "moves": moves}


def _verdict(position: Position, score: int) -> dict[str, Any]:
    return {"score": None if score == UNPROVEN else score, "result": verdict_text(position, score)}


def _best_line(position: Position, judge: Judge, score: int) -> list[int]:
    """Best play by both sides, nearest the centre among equals, for as long as it is known."""
    line: list[int] = []
    while score != UNPROVEN and not position.is_over:
        actions = position.winning_actions() or position.legal_actions()  # the others may take hours
        for action in sorted(actions, key=position.rules.off_centre):
            after = position.play(action)
            expected = score if after.to_move == position.to_move else -score
            if judge.engine.solve(after) == expected:
                break
        else:
            break
        line.append(action)
        position, score = after, expected
    return line


def _threat_summary(threats: list[Threat]) -> dict[str, Any]:
    columns = Counter(threat.column for threat in threats)
    playable = [threat.column for threat in threats if threat.playable]
    return {
        "cells": [{**asdict(threat), "parity": threat.parity} for threat in threats],
        "double": playable if len(playable) > 1 else [],
        "stacked": sorted(column for column, count in columns.items() if count > 1),
    }


def _opinion(agent: Agent, position: Position) -> dict[str, Any]:
    """An agent that does not search has only its move to show."""
    agent.warm_up()
    if not agent.can_think:
        return {"name": agent.name, "move": format_action(agent.act(position), position.rules)}
    thought = agent.think(position)
    move = format_action(thought.action, position.rules)
    line = format_moves(thought.best_line, position.rules)
    figures = {key: getattr(thought, key) for key in ("action", "value", "prior", "visits", "simulations")}
    return {"name": agent.name, "move": move, **figures, "best_line": line}
