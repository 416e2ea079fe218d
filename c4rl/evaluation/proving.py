"""`prove`: from an agent and a claim to a strategy file, within limits, and keeping unfinished work."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from c4rl import __version__
from c4rl.agents import Agent, Budget, Question, load_agent
from c4rl.agents.baselines.strategy import SHIPPED
from c4rl.agents.neural import NeuralAgent
from c4rl.agents.specs import BASELINES, makes_new_agent, split_spec
from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.proof.extraction import failing_line
from c4rl.proof.leaves import PROVED, REFUTED
from c4rl.proof.prover import WORK_FILE, Prover
from c4rl.proof.strategy import MOST_CHOICES, SEATS, STRATEGY_FILE, Claim, Strategy
from c4rl.settings.commands import ProveSettings
from c4rl.settings.fields import names_code
from c4rl.system.folders import user_path, write_file
from c4rl.system.machine import total_memory
from c4rl.system.output import OutputFile, output_file

_GUIDE_SIMULATIONS = 200  # a guide's mistakes are put right, so it need not think as long as a player
_SAVE_SECONDS = 300.0
Outcome = Literal["proved", "refuted", "time", "memory", "interrupted"]
Watcher = Callable[[Prover], None]


@dataclass(frozen=True)
class Attempt:
    """How far a proof got."""

    claim: Claim
    outcome: Outcome
    seconds: float  # with those of earlier attempts that it went on from
    positions: int
    questions: int  # put to the agent
    share_done: float
    is_repeatable: bool  # whether the agent's move is known to depend on the position alone
    file: Path | None = None  # the strategy if it is proved, or the work if it is unfinished
    strategy: Strategy | None = None
    line: Position | None = None  # with own_moves: the end of a game in which the agent fails


def prove(
    settings: ProveSettings | None = None, agent: Any = None, on_progress: Watcher = lambda prover: None
) -> Attempt:
    """`agent` may be anything that `load_agent` takes, in place of `settings.agent`."""
    settings = settings or ProveSettings()
    spec = settings.agent if agent is None else agent
    inputs = [SHIPPED if spec == "strategy" else user_path(spec)] if isinstance(spec, str | Path) else []
    with ExitStack() as held:
        out = held.enter_context(output_file(settings.out, STRATEGY_FILE, inputs))
        work = held.enter_context(output_file(f"{out.path}.work", WORK_FILE))
        loaded = load_agent(spec, settings.game, allow_code=settings.allow_code)
        if makes_new_agent(spec):
            held.enter_context(loaded)
        if loaded.uses_solver:
            raise UserError(
                f"{loaded.name} uses the solver or learned from it, and no proof may rest on that; "
                "use a player that taught itself, such as pretrained"
            )
        start = _start(settings, loaded.rules or settings.game or Rules())
        guide = loaded if settings.own_moves else _as_guide(loaded, spec)
        if guide is not loaded:
            held.enter_context(guide)
        guide.warm_up()
        claim = Claim(start, settings.seat or _seat(settings, guide, start), settings.claim)
        return _attempt(settings, guide, claim, out, work, on_progress)


def _attempt(
    settings: ProveSettings, agent: Agent, claim: Claim, out: OutputFile, work: OutputFile, watch: Watcher
) -> Attempt:
    memory_mb = min(settings.memory_mb, total_memory() // 2**21)
    prover = Prover(claim, own_moves=settings.own_moves, memory_mb=memory_mb)
    guide = _identity(agent)
    # What is proved stays true under another guide, but a certificate is for one agent.
    mover = {key: value for key, value in guide.items() if key != "agent" or "weights_sha256" not in guide}
    task = {"claim": claim.to_dict(), "own_moves_of": mover if settings.own_moves else None}
    earlier = prover.resume(work.path, task) if work.path.exists() else {}
    ask = partial(_ask, agent, claim.start.rules)
    if settings.own_moves and not _is_identified(agent) and not prover.has_own_moves_of(ask):
        raise UserError(f"{work.path} holds other moves than {agent.name} now makes; choose another out=")
    guides = [*(each for each in earlier.get("guides", []) if each != guide), guide]
    began = saved = time.monotonic()

    def seconds() -> float:
        return round(float(earlier.get("seconds", 0)) + time.monotonic() - began, 1)

    def save() -> None:
        if prover.questions:
            prover.save(work, task, {"seconds": seconds(), "guides": guides})

    outcome: Outcome = "memory"
    file: Path | None = work.path
    strategy = line = None
    try:
        for _ in prover.work(ask):
            watch(prover)
            if time.monotonic() - began > 60 * settings.minutes:
                outcome = "time"
                break
            if time.monotonic() - saved > _SAVE_SECONDS:
                save()
                saved = time.monotonic()
        if prover.status == PROVED:
            found_by = {"c4rl": __version__, "own_moves": settings.own_moves, "guides": guides}
            outcome, file, strategy = "proved", out.path, _keep(prover.strategy(found_by), out)
        elif prover.status == REFUTED:
            line = failing_line(prover.goal, prover.graph, claim.start) if settings.own_moves else None
            outcome, file = "refuted", None
    except KeyboardInterrupt:
        outcome = "interrupted"
    except BaseException:
        with suppress(OSError):  # the first error is the one to tell
            _despite_interrupts(save)
        raise
    if file != work.path:
        work.path.unlink(missing_ok=True)
    else:
        _despite_interrupts(save)
    counts = seconds(), prover.positions, prover.questions, 1.0 if strategy else prover.share_done
    is_repeatable = type(agent) is NeuralAgent and not agent.budget.seconds
    return Attempt(claim, outcome, *counts, is_repeatable, file, strategy, line)


def _ask(agent: Agent, rules: Rules, states: Array) -> tuple[Array, Array | None]:
    """An agent as a prover's `Guide`."""
    seeds = (states["mine"] * 31 ^ states["theirs"]) & (2**63 - 1)  # the same lots in the same position
    reply = agent.respond(question := Question(rules, states, seeds, new_game=True))
    if reply.forfeits:
        index, forfeit = min(reply.forfeits.items())
        raise UserError(f"{agent.name} could not move ({forfeit}) in\n{question.positions[index]}")
    return reply.actions, reply.values


def _identity(agent: Agent) -> dict[str, object]:
    """Who found a proof. A network is named by its weights and its search, wherever its file lies."""
    about = {"agent": agent.name, **agent.report_entry()}
    if isinstance(agent, NeuralAgent):
        # Saved work is matched by this, so settings that are newer than its format count only when on.
        values = agent.search.walk()
        search = {key: value for key, value, spec in values if value or spec.metadata["since"] < 3}
        about |= {"weights_sha256": agent.player.digest(), "search": search}
    return about


def _is_identified(agent: Agent) -> bool:
    """Whether `_identity` tells all. An object, a program or an ONNX model may change under one name."""
    if type(agent) is not NeuralAgent or not agent.player.weights:
        return type(agent) in BASELINES.values()
    return not (names_code(agent.player.network.name) or names_code(agent.search.algorithm))


def _keep(strategy: Strategy, out: OutputFile) -> Strategy:
    """If its disk is full, the temporary folder may be on another."""
    if len(strategy.choices) > MOST_CHOICES:
        raise UserError(f"the proof has more than {MOST_CHOICES:,} choices; use a stronger agent")
    content = strategy.to_bytes()
    try:
        out.write(content)
    except OSError as error:
        with suppress(OSError):
            write_file(spare := Path(tempfile.mkdtemp(prefix="c4rl-"), out.path.name), content)
            problem = f"{out.path} cannot be written: {error.strerror}"
            raise UserError(f"{problem}; the proof is in {spare}") from None
        raise
    return strategy


def _despite_interrupts(save: Callable[[], None]) -> None:
    """People press Ctrl-C twice."""
    with suppress(KeyboardInterrupt):
        return save()
    return save()


def _start(settings: ProveSettings, rules: Rules) -> Position:
    if settings.moves and settings.position:
        raise UserError("give moves or position, not both")
    read = Position.parse if settings.position else Position.from_moves
    start = read(settings.position or settings.moves, rules)
    if start.is_over:
        raise UserError("that game is over, so there is nothing to prove")
    return start


def _as_guide(agent: Agent, spec: Any) -> Agent:
    """A network whose spec says nothing of its search gets the one that suits a proof."""
    if type(agent) is not NeuralAgent or not isinstance(spec, str) or split_spec(spec)[1]:
        return agent
    search = agent.search.updated({"zugzwang": True})
    return NeuralAgent(agent.player, Budget(count=_GUIDE_SIMULATIONS), search, name=agent.name)


def _seat(settings: ProveSettings, agent: Agent, start: Position) -> str:
    """Only one side can have a win, so the agent is asked which."""
    if settings.claim == "win" and agent.has_network:
        values = agent.with_budget(Budget(count=20_000)).respond(Question.about([start])).values
        if values is not None and values[0] < 0:
            return SEATS[1 - start.to_move]
    return SEATS[start.to_move]
