"""Everything that can be refused is refused here, before any work starts or any folder is made."""

import math
from dataclasses import replace

import numpy as np
import torch

from c4rl.agents.specs import load_player, path_spec
from c4rl.errors import UserError, argument
from c4rl.formats.data import rules_of_data
from c4rl.game.state import state_dtype
from c4rl.networks.base import build_network, extra_shapes, network_class
from c4rl.networks.lines.inference import why_not_compiled
from c4rl.networks.lines.network import LineNetwork
from c4rl.networks.onnx_player import OnnxPlayer
from c4rl.networks.player import Player
from c4rl.runs.world import World
from c4rl.search.tree import forest_bytes
from c4rl.settings import TrainSettings
from c4rl.settings.method import BUILT_IN_NETWORKS
from c4rl.system.folders import dated_folder, user_path
from c4rl.system.machine import total_memory
from c4rl.system.run_folder import RunFolder

_PROGRAM_BYTES = 600e6  # Python, torch and numba
_SIZES = {"selfplay": ("groups", "games", "moves"), "learner": ("batch_size",)}


def resolve(settings: TrainSettings) -> tuple[TrainSettings, Player | None]:
    """The settings that the run will use, with its folder named, and the player that `init` names."""
    asked = settings
    folder = RunFolder(user_path(asked.run_dir) if asked.run_dir else dated_folder("train"))
    if str(folder.path).startswith("~"):  # from ./~, which must not be taken for the home folder later
        folder = RunFolder(folder.path.absolute())
    saved, init = folder.saved_settings(), None
    settings = _continued(asked, saved, folder) if saved else asked
    if settings.init and not folder.has_checkpoint:
        init = _starting_player(settings.init, asked)
        theirs = _like(init)
        settings = settings if saved else asked.continuing(theirs)
        _require_same(f"init={settings.init}", theirs, settings, "leave those settings out")
    elif settings.data and not saved:  # the file's game is the default
        settings = asked.continuing(TrainSettings(game=rules_of_data(user_path(settings.data))))
    data = settings.data and str(user_path(settings.data).absolute())  # it may be continued from elsewhere
    return replace(settings, run_dir=str(folder.path), data=data), init


def _continued(asked: TrainSettings, saved: TrainSettings, folder: RunFolder) -> TrainSettings:
    settings = asked.continuing(saved)
    fix = "leave those settings out, or use a new run_dir"
    _require_same(f"the run in {folder.path}", saved, settings, fix)
    if settings.init != saved.init:
        raise UserError(f"init starts a new run, and {folder.path} holds one already; use a new run_dir")
    fixed = {  # the checkpoint holds the state of these
        "seed": (saved.seed, settings.seed),
        "learner.name": (saved.learner.name, settings.learner.name),
        "learner.replay": (saved.learner.replay, settings.learner.replay),
        "selfplay.name": (saved.selfplay.name, settings.selfplay.name),
        "data": (bool(saved.data), bool(settings.data)),
    }
    for key, (before, now) in fixed.items():
        if before != now and folder.has_checkpoint:
            init = argument("init", path_spec(folder.path))
            raise UserError(f"{key} cannot change within a run; use a new run_dir, with {init}")
    return settings


def _starting_player(spec: str, asked: TrainSettings) -> Player:
    """Reading a player imports nothing. Only its network is used, and only if it is ours or was named."""
    player = load_player(spec, allow_code=True)
    if isinstance(player, OnnxPlayer):
        player.module()  # refuses a model that cannot be trained
    name = player.network.name
    if name not in (*BUILT_IN_NETWORKS, asked.network.name) and not asked.allow_code:
        raise UserError(f"{spec} needs the code of {name}; if you trust that, add allow_code=true")
    return player


def _like(player: Player) -> TrainSettings:
    """The defaults for a run that starts from a player: its game, its network and their sizes."""
    own, trained = TrainSettings(game=player.rules, network=player.network), player.training.get("settings")
    sizes = {part: {key: trained[part][key] for key in keys} for part, keys in _SIZES.items() if trained}
    return own.updated(sizes)


def _require_same(owner: str, theirs: TrainSettings, ours: TrainSettings, fix: str) -> None:
    network = replace(theirs.network, compiled=ours.network.compiled)  # how it is run may change
    for has, wanted in ((theirs.game, ours.game), (network, ours.network)):
        if has != wanted:
            raise UserError(f"{owner} is for {has}, not {wanted}; {fix}")


def device_for(settings: TrainSettings) -> str:
    """`auto` keeps the line network on the CPU, where it is compiled into search."""
    if settings.device != "auto" or settings.data:
        return settings.device
    return "auto" if why_not_compiled(settings.network, network_class(settings.network)) else "cpu"


def memory_needs(settings: TrainSettings, processes: int = 1) -> dict[str, float]:
    """An estimate of one process's peak bytes, by the settings that decide them."""
    rules, selfplay, network = settings.game, settings.selfplay, settings.network
    with torch.device("meta"):
        module = build_network(rules, network)
    parameters, shapes = sum(each.numel() for each in module.parameters()), extra_shapes(module)
    sample = state_dtype(rules).itemsize + 4 * rules.num_actions + 8
    sample += sum(math.prod(shapes[head.name]) * np.dtype(head.dtype).itemsize for head in module.extra_heads)
    trees = forest_bytes(rules, selfplay.games, settings.search)
    games = selfplay.games * (sample + 8 * rules.num_actions) * (rules.longest_game + 2 * selfplay.moves)
    units = network.width * (2 * network.blocks + 2) * (1 if isinstance(module, LineNetwork) else rules.cells)
    return {
        # A checkpoint holds two more copies of every process's replay for a moment.
        "learner.replay_capacity": settings.learner.replay_capacity * sample * (2 + 2 * processes),
        "selfplay.games, selfplay.moves or search.simulations": selfplay.groups * (trees + games),
        "network.width or network.blocks": 4 * 12 * parameters,  # with gradients, moments and copies
        "learner.batch_size": 4 * 3 * units * settings.learner.batch_size,
    }


def check_memory(settings: TrainSettings, world: World) -> None:
    needs = memory_needs(settings, world.size)
    total = world.neighbours * (_PROGRAM_BYTES + sum(needs.values()))
    if total > total_memory():
        raise UserError(
            f"these settings need about {total / 1e9:.1f} GB of memory, "
            f"and there are {total_memory() / 1e9:.1f} GB; lower {max(needs, key=needs.__getitem__)}"
        )
