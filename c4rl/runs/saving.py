"""The state of the method's parts: taken for a checkpoint or to undo an iteration, and put back."""

import copy
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from c4rl.alphazero.iteration import Parts
from c4rl.networks.base import load_weights, weights_of
from c4rl.networks.outputs import Weights
from c4rl.runs.migrations import up_to_date
from c4rl.runs.parts import group_seed
from c4rl.runs.status import Totals
from c4rl.runs.world import World
from c4rl.settings import TrainSettings

State: TypeAlias = dict[str, Any]


def own_state(parts: Parts) -> State:
    """What an iteration changes in this process as it goes, apart from the weights."""
    learner, groups = parts.learner, [group.state() for group in parts.groups]
    rng = learner.rng.bit_generator.state
    return {"learner": learner.state(), "rng": rng, "groups": groups, "own_replay": parts.replay.state()}


def put_back(parts: Parts, weights: Weights, own: State) -> None:
    load_weights(parts.learner.network, weights)
    parts.learner.restore(own["learner"])
    parts.learner.rng.bit_generator.state = own["rng"]
    parts.replay.restore(own["own_replay"])
    for group, saved in zip(parts.groups, own["groups"], strict=False):
        group.restore(saved)


def capture(parts: Parts, totals: Totals, world: World) -> State:
    own, network = copy.deepcopy(own_state(parts)), parts.learner.network
    common = {"weights": weights_of(network), "learner": own["learner"], "totals": asdict(totals)}
    if world.is_leader or not parts.learner.settings.name:  # only a user's learner may differ by process
        del own["learner"]
    ranks = world.gather({**own, "replay": parts.replay.window()})
    return {**common, "solver_taught": network.solver_taught, "ranks": ranks}


def restore(parts: Parts, state: State, settings: TrainSettings, world: World) -> Totals:
    """With another number of processes, the replay is dealt out anew, and extra ones start new games."""
    state = up_to_date(settings.game, state)
    totals, ranks = Totals(**state["totals"]), state["ranks"]
    parts.learner.network.solver_taught |= state["solver_taught"]
    for index, group in enumerate(parts.groups):
        group.start_afresh(group_seed(settings, world, totals.iterations, index))
    rng = np.random.default_rng((settings.seed, world.rank, totals.iterations))
    fresh = {"learner": state["learner"], "rng": rng.bit_generator.state, "groups": []}
    if len(ranks) == world.size:
        parts.replay.restore_window([ranks[world.rank]["replay"]], 0, 1)
    else:
        parts.replay.restore_window([rank["replay"] for rank in ranks], world.rank, world.size)
    own = ranks[world.rank] if world.rank < len(ranks) else {}
    put_back(parts, state["weights"], ranks[0] | fresh | own)
    return totals
