"""Everything that can be refused is refused here, before any work starts or any folder is made."""

from dataclasses import replace

import torch

from c4rl.agents.specs import load_player
from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.state import STATE
from c4rl.networks.base import build_network
from c4rl.search.tree import forest_bytes
from c4rl.settings import TrainSettings
from c4rl.settings.folders import dated_folder, user_path
from c4rl.settings.machine import total_memory
from c4rl.settings.player import BUILT_IN_NETWORKS
from c4rl.settings.run_folder import RunFolder
from c4rl.training.world import World

_PROGRAM_BYTES = 600e6  # Python, torch and numba
_SIZES = {"selfplay": ("groups", "games", "moves"), "learner": ("batch_size",)}


def resolve(settings: TrainSettings) -> tuple[TrainSettings, dict[str, Array] | None]:
    """The settings that the run will use, with its folder named, and the weights that `init` asks for."""
    folder = RunFolder(user_path(settings.run_dir) if settings.run_dir else dated_folder("train"))
    saved, asked = folder.saved_settings(), settings
    if saved:
        settings = settings.continuing(saved)
        _require_same(
            f"the run in {folder.path}", saved, settings, "leave those settings out, or use a new run_dir"
        )
        name = saved.network.name
        if name not in BUILT_IN_NETWORKS and asked.network.name != name and not settings.allow_code:
            raise UserError(f"{folder.path} needs the code of {name}; if you trust that, add allow_code=true")
        if settings.init != saved.init:
            raise UserError(f"init starts a new run, and {folder.path} holds one already; use a new run_dir")
    weights = None
    if settings.init and not any(folder.checkpoints.glob("*.pt")):
        own_code = settings.network.name not in BUILT_IN_NETWORKS  # asked for by name, so trusted
        player = load_player(settings.init, allow_code=settings.allow_code or own_code)
        theirs = replace(settings, game=player.rules, network=player.network)
        if not saved:  # the player's game and network are the defaults, with the sizes that suit them
            trained = player.training.get("settings", {})
            sizes = {
                part: {key: trained[part][key] for key in keys} for part, keys in _SIZES.items() if trained
            }
            settings = asked.continuing(theirs.updated(sizes))
        _require_same(f"init={settings.init}", theirs, settings, "leave those settings out")
        weights = player.weights
    return replace(settings, run_dir=str(folder.path)), weights


def _require_same(owner: str, theirs: TrainSettings, ours: TrainSettings, fix: str) -> None:
    for has, wanted in ((theirs.game, ours.game), (theirs.network, ours.network)):
        if has != wanted:
            raise UserError(f"{owner} is for {has}, not {wanted}; {fix}")


def memory_needs(settings: TrainSettings, processes: int = 1) -> dict[str, float]:
    """An estimate of one process's peak bytes, by the settings that decide them."""
    rules, selfplay, network = settings.game, settings.selfplay, settings.network
    with torch.device("meta"):
        parameters = sum(each.numel() for each in build_network(rules, network).parameters())
    sample = STATE.itemsize + 2 * rules.num_actions + 8
    trees = forest_bytes(
        trees=selfplay.games,
        simulations=settings.search.simulations,
        actions=rules.num_actions,
        cache_bits=settings.search.cache_bits,
    )
    games = selfplay.games * sample * (rules.longest_game + 2 * selfplay.moves)
    units = network.width * (2 * network.blocks + 2) * (1 if network.name == "lines" else rules.cells)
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
