"""Agent specs: `NAME`, `NAME@BUDGET` or `NAME@BUDGET+SEARCH+...`, spelled the same everywhere."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from c4rl.agents.base import Agent
from c4rl.agents.baselines.base import RandomAgent
from c4rl.agents.baselines.minimax import MinimaxAgent, ZugzwangAgent
from c4rl.agents.baselines.perfect import PerfectAgent
from c4rl.agents.baselines.rollout import RolloutAgent
from c4rl.agents.baselines.strategy import SHIPPED, StrategyAgent
from c4rl.agents.baselines.victor import VictorAgent, VictorWithoutTable
from c4rl.agents.neural import NeuralAgent
from c4rl.agents.programs.base import TimeControl
from c4rl.agents.programs.kaggle import KaggleAgent
from c4rl.agents.programs.python import ImportedAgent, PythonAgent
from c4rl.agents.programs.ugi import UgiAgent
from c4rl.agents.questions import Budget
from c4rl.errors import UserError, brief
from c4rl.networks.onnx_player import OnnxPlayer
from c4rl.networks.player import Player
from c4rl.proof.strategy import Strategy, is_strategy_file
from c4rl.settings.method import MOST_SIMULATIONS
from c4rl.settings.rules import Rules, check_rules
from c4rl.system.folders import user_path

PRETRAINED = Path(__file__).with_name("pretrained.safetensors")
_KINDS = RandomAgent, RolloutAgent, MinimaxAgent, ZugzwangAgent, VictorAgent, VictorWithoutTable, PerfectAgent
BASELINES = {kind.name: kind for kind in _KINDS}
_OUTSIDE = ("py:", "kaggle:", "ugi:")
_BUDGET = r"([0-9]{1,18})|([0-9]{0,9}\.?[0-9]{1,9})s"
_SEARCH = r"[\w+.-]+(?:=.*[^/])?"  # configs and settings; only a setting's value may hold a path
_SPEC = re.compile(rf"(.+)@(?:{_BUDGET})(?:\+({_SEARCH}))?", re.DOTALL)


def split_spec(spec: str) -> tuple[str, Budget | None, str | None]:
    """The name, the budget and the changes to the search. Only a last `@` that a valid budget follows splits.

    A path such as `runs/lr@3` stays whole if it exists and `runs/lr` does not.
    """
    found = _SPEC.fullmatch(spec)
    if not found or (_is_path(found[1]) and _exists(spec) and not _exists(found[1])):
        return spec, None, None
    name, count, seconds, search = found.groups()
    if count and int(count) > MOST_SIMULATIONS:
        raise UserError(f"{spec}: a count is at most {MOST_SIMULATIONS}")
    if seconds and float(seconds) == 0:
        raise UserError(f"{spec}: a time must be more than 0")
    return name, Budget(count=int(count)) if count else Budget(seconds=float(seconds)), search


def path_spec(path: str | os.PathLike[str]) -> str:
    """A spec that means this run folder or player file whatever it is called. A budget may be added to it.

    `random` becomes `./random`, and `runs/lr@3` becomes `runs/lr@3/`.
    """
    text = str(Path(path))
    is_plain = _is_path(text) and text != "null" and re.match(r"[\w.]", text)  # not ~, a list or a quote
    if not is_plain and not Path(text).anchor:
        text = f"./{text}"
    return f"{text}/" if _SPEC.fullmatch(text) else text


def _is_path(name: str) -> bool:
    return name not in (*BASELINES, "pretrained", "strategy") and not name.startswith(_OUTSIDE)


def _exists(name: str) -> bool:
    return bool(name) and os.path.exists(user_path(name))  # noqa: PTH110 (never raises)


def is_player(name: str) -> bool:
    """Whether a spec's name stands for a trained network."""
    return name == "pretrained" or (_is_path(name) and not _is_strategy(name))


def _is_strategy(name: str) -> bool:
    return name == "strategy" or (_is_path(name) and _exists(name) and is_strategy_file(user_path(name)))


def load_player(name: str, *, allow_code: bool = False, rules: Rules | None = None) -> Player:
    """`pretrained`, a run folder, a player file, or an ONNX model, which may need to be told its `rules`."""
    path = PRETRAINED if name == "pretrained" else user_path(name)
    if not is_player(name):
        raise UserError(f"{name} is not a trained player; give a run folder, a player file or pretrained")
    if _is_path(name) and not _exists(name):
        names = ", ".join(["pretrained", "strategy", *BASELINES])
        hint = f"give a run folder, a player file, {names}, py:, kaggle: or ugi:"
        if re.search(r"\+\w+=", name):
            hint = "search settings follow a budget, as in @600+c_puct=3"
        elif "@" in name:
            hint = "a budget is a count or a time, as in @600 or @0.5s"
        raise UserError(f"there is no agent or path {brief(name, 200)}; {hint}")
    if path.suffix.lower() == ".onnx" and path.is_file():
        return OnnxPlayer.open(path, rules)
    return Player.load(path, allow_code=allow_code)


def load_agent(
    spec: Any,
    rules: Rules | None = None,
    seed: int = 0,
    *,
    allow_code: bool = False,
    time_control: TimeControl | None = None,
) -> Agent:
    """The agent that a spec names. An `Agent` is returned as it is. A function from `Position` to action,
    or a class or another object with `act`, is wrapped as one. A `Network` or a `Player` is given search.

    With `rules`, an agent for another game is refused. `allow_code` lets a player file name a network
    class of the user's own, which is then imported.
    """
    check_rules(rules)
    if isinstance(spec, str | os.PathLike):
        agent = _from_spec(os.fspath(spec), rules, seed, allow_code, time_control or TimeControl())
        agent.name = os.fspath(spec)
    elif _is_network(spec) or isinstance(spec, Player):
        agent = agent_of(spec if isinstance(spec, Player) else Player.from_network(spec))
        agent.name = type(spec).__name__
    else:
        agent = spec if isinstance(spec, Agent) else PythonAgent(spec, rules)
        if isinstance(spec, type):  # an object keeps the seed that its maker gave it
            agent.reseed(seed)
    if rules and agent.rules and agent.rules != rules:
        fix = "give its game, or use rollout or a player trained for this one"
        raise UserError(f"{agent.name} plays {agent.rules}, not {rules}; {fix}")
    return agent


def makes_new_agent(spec: Any) -> bool:
    """Whether `load_agent` creates the agent, so that its caller closes it. An object stays its maker's."""
    return isinstance(spec, str | os.PathLike | type | Player) or _is_network(spec)


def _is_network(spec: Any) -> bool:
    base = sys.modules.get("c4rl.networks.base")  # importing it would bring in torch
    return base is not None and isinstance(spec, base.Network)


def _from_spec(spec: str, rules: Rules | None, seed: int, allow_code: bool, control: TimeControl) -> Agent:
    name, budget, search = split_spec(spec)
    if is_player(name):
        return agent_of(load_player(name, allow_code=allow_code, rules=rules), spec[len(name) :])
    if search:
        raise UserError(f"{spec}: +{search} applies to trained players only")
    if name in BASELINES:
        return BASELINES[name](rules, budget, seed)
    kind, _, rest = name.partition(":")
    if name.startswith(("ugi:", "kaggle:")):
        return (UgiAgent if kind == "ugi" else KaggleAgent)(rest, rules, budget, control)
    if budget:
        what = "a strategy" if _is_strategy(name) else "a py: agent"
        raise UserError(f"{spec}: {what} takes no budget; leave out the @")
    if _is_strategy(name):
        return StrategyAgent(Strategy.load(SHIPPED if name == "strategy" else user_path(name)))
    agent = ImportedAgent(rest, rules)
    agent.reseed(seed)
    return agent


def expand_snapshots(spec: str) -> list[str]:
    """A folder of player files, such as a run's snapshots, stands for all of them."""
    name = split_spec(spec)[0]
    folder = user_path(name)
    if _is_path(name) and _exists(name) and folder.is_dir() and not (folder / "player.safetensors").exists():
        files = sorted(folder.glob("*.safetensors"))
        return [f"{path_spec(file)}{spec[len(name) :]}" for file in files] or [spec]
    return [spec]


def agent_of(player: Player, ending: str = "") -> Agent:
    """A player with search. `ending` is what would follow its name in a spec, such as `@600+c_puct=3`."""
    name, budget, search = split_spec(f"pretrained{ending}")
    if name != "pretrained":
        raise UserError(f"write a search as @600, @0.5s or @600+c_puct=3, not {brief(ending)}")
    return NeuralAgent(player, budget, player.search.with_changes(search) if search else None)
