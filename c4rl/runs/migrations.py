"""Bring parts of older checkpoints up to date."""

from itertools import islice, pairwise
from typing import Any

import numpy as np

from c4rl.game import Rules
from c4rl.game.position import positions_of
from c4rl.settings.fields import merged


def up_to_date(rules: Rules, state: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's state, as today's format has it."""
    lacking = {"solver_taught": False, "totals": {"evaluations": None, "cpu_seconds": None}}
    ranks = [_rank(rules, each) for each in state["ranks"]]
    return dict(merged(lacking, state), ranks=ranks)


def _rank(rules: Rules, state: dict[str, Any]) -> dict[str, Any]:
    lacking = {"replay": {"extra": {}, "fresh": 0}, "own_replay": {}}
    return dict(merged(lacking, state), groups=[_group(rules, each) for each in state["groups"]])


def _group(rules: Rules, state: dict[str, Any]) -> dict[str, Any]:
    """Before format 3 the games in progress had no branches, and no values or visits for each action."""
    if "past_moves" in state:
        return state
    state = state if "actions" in state else _with_actions(rules, state)
    moves = {
        "states": state["past_states"],
        "action": state["actions"],
        "prior": state["priors"].astype(np.float32),
        "policy": state["policies"].astype(np.float32),
        "value": state["steps"]["value"],
        "move_values": np.full(state["policies"].shape, np.nan, np.float32),
        "visits": np.zeros(state["policies"].shape, np.int32),
        "carry": state["steps"]["carry"],
    }
    return {"branches": np.zeros_like(state["states"]), "past_moves": moves} | state


def _with_actions(rules: Rules, state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept no actions or priors of the games in progress.

    Each action follows from the next state. The policy target stands in for the prior.
    """
    past, actions = iter(positions_of(rules, state["past_states"])), []
    for now, length in zip(positions_of(rules, state["states"]), state["lengths"], strict=True):
        for before, after in pairwise([*islice(past, length), now]):
            actions.append(next(each for each in before.legal_actions() if before.play(each) == after))
    return state | {"actions": np.array(actions, np.int8), "priors": state["policies"]}
