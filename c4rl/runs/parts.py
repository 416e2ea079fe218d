"""Make a trainer's parts from the settings, ours or the user's, and try them before a run begins."""

import copy
import threading

import numpy as np
import torch

from c4rl.alphazero.iteration import Parts
from c4rl.alphazero.learner import Learner
from c4rl.alphazero.replay import FixedReplay, Replay
from c4rl.alphazero.selfplay import SelfPlay
from c4rl.errors import UserError, logger
from c4rl.formats.data import read_data
from c4rl.networks.base import Network, build_network, weights_of
from c4rl.networks.lines.symmetry import make_symmetric, pairings_of
from c4rl.networks.outputs import Evaluator, Weights
from c4rl.networks.player import Player
from c4rl.runs.checkpoints import check_saveable
from c4rl.runs.world import World
from c4rl.settings import TrainSettings
from c4rl.settings.fields import names_code
from c4rl.system.folders import user_path
from c4rl.system.imports import import_class


def build_parts(settings: TrainSettings, world: World, init: Player | None = None) -> Parts:
    torch.manual_seed(settings.seed)
    network = build_network(settings.game, settings.network, init.weights if init else None)
    if init:
        network.solver_taught |= init.solver_taught
    elif settings.learner.mirror:
        make_symmetric(pairings_of(network))
    learner = _learner(settings, network, world)
    if settings.data:
        data = read_data(user_path(settings.data), settings.game)
        network.solver_taught |= data.solver_taught
        return Parts(learner, FixedReplay(data.games, settings.learner, learner.heads), [])
    return Parts(learner, _replay(settings, learner), _groups(settings, learner, world))


def group_seed(settings: TrainSettings, world: World, iteration: int, group: int) -> tuple[int, ...]:
    return settings.seed, world.rank, iteration, 1 + group


def _learner(settings: TrainSettings, network: Network, world: World) -> Learner:
    name = settings.learner.name
    kind = import_class(name, Learner, "the learner") if name else Learner
    own = copy.copy(settings.learner)  # with the very same options, which the run watches
    if settings.data:
        object.__setattr__(own, "move_value_weight", 0.0)  # a file has no such values
    return kind(network, own, world.device, (settings.seed, world.rank))


def _replay(settings: TrainSettings, learner: Learner) -> Replay:
    name = settings.learner.replay
    return (import_class(name, Replay, "the replay") if name else Replay)(settings, learner.heads)


def _groups(settings: TrainSettings, learner: Learner, world: World) -> list[SelfPlay]:
    name = settings.selfplay.name
    kind = import_class(name, SelfPlay, "the self-play") if name else SelfPlay
    evaluator = evaluator_of(settings, weights_of(learner.network), world)
    seeds = (group_seed(settings, world, 0, index) for index in range(settings.selfplay.groups))
    groups = [kind(settings, evaluator, seed) for seed in seeds]
    for group in groups:
        group.extra_heads = learner.heads[2:]
    return groups


def evaluator_of(settings: TrainSettings, weights: Weights, world: World) -> Evaluator:
    player = Player(settings.game, settings.network, settings.search, weights)
    return player.evaluator(str(world.device), rounded=True)


def rehearse(settings: TrainSettings, device: torch.device, replay: Replay) -> None:
    """A few games and one gradient step. Whatever does not fit together fails here."""
    is_users = settings.learner.name or settings.learner.replay or names_code(settings.network.name)
    size = settings.learner.batch_size if is_users else 2
    learning = {"batch_size": size, "replay_capacity": size}  # a user's class may count on a whole batch
    search = {"simulations": min(4, settings.search.simulations)}
    tiny = settings.updated({"selfplay": {"groups": 1, "games": 4}, "learner": learning, "search": search})
    network, alone = build_network(tiny.game, tiny.network), World(device)
    learner, groups = _learner(tiny, network, alone), []
    evaluator = evaluator_of(tiny, weights_of(network), alone)
    if not isinstance(replay, FixedReplay):
        replay, groups = _replay(tiny, learner), _groups(tiny, learner, alone)
        played = groups[0].play(evaluator, tiny.game.longest_game, threading.Event()).samples
        replay.extend(each.take(np.arange(size) % len(each.states)) for each in played if len(each.states))
    if len(replay):  # a user's self-play may keep few of its samples
        rows, losses = learner.learn(replay, 1, 0.0)
        replay.review(rows, losses, evaluator)
        if learner.drops_move_values:
            logger.warning(
                "This run learns no move values: its optimiser lacks some trained_weights, or its network "
                "has a from_sums of its own. Give it and its baseline learner.move_value_weight=0."
            )
        for name in tiny.learner.loss_weights:
            if name not in losses:
                raise UserError(f"learner.loss_weights has {name!r}, which is no head or loss of this run")
    stateful: list[Learner | Replay | SelfPlay] = [learner, replay, *groups]
    for part in stateful:
        check_saveable(part.state(), f"{type(part).__name__}.state()")
        part.restore(part.state())
