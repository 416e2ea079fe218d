"""`evaluate`: check the request, run its tasks, and write the reports."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any

from c4rl import __version__
from c4rl.agents import Agent, Budget, load_agent
from c4rl.agents.forfeits import try_warm_up
from c4rl.agents.programs.base import TimeControl
from c4rl.agents.specs import expand_snapshots, is_player, load_player, makes_new_agent, split_spec
from c4rl.errors import Progress, UserError
from c4rl.evaluation import accuracy
from c4rl.evaluation.matches import round_robin
from c4rl.evaluation.refutation import refute
from c4rl.evaluation.suites import PositionSet, default_suite, describe_suite, label, read_files, suite_inputs
from c4rl.formats.entries import Entry
from c4rl.game import Position, Rules
from c4rl.reports.report import REPORT, Report, Scores, write_reports
from c4rl.settings import EvaluateSettings
from c4rl.solver.judge import RepeatableJudge
from c4rl.system.machine import usable_cores
from c4rl.system.output import output_folder

REPORT_FORMAT = 1


def evaluate(
    agents: Any = None,
    settings: EvaluateSettings | None = None,
    *,
    on_progress: Progress | None = None,
    **changes: Any,
) -> dict[str, Any]:
    """Grade agents: specs, agent objects, or functions from `Position` to action.

    Keyword arguments are fields of `EvaluateSettings`. Returns what is written to report.json.
    """
    settings = (settings or EvaluateSettings()).updated(changes)
    progress, threads = on_progress or (lambda *_: None), settings.threads or usable_cores()
    specs = _as_list(settings.agents if agents is None else agents)
    rules = settings.game or _rules_of(specs, settings.allow_code)
    with ExitStack() as cleanup:
        entrants = _load(specs, rules, settings, cleanup)
        if "matches" in settings.tasks and len(entrants) < 2:
            raise UserError("matches need two agents or more, as in 'agents=[pretrained,rollout]'")
        start = Position.from_moves(settings.moves, rules)
        if start.is_over:
            raise UserError(f"the game is over after moves={settings.moves}; give an unfinished position")
        files = read_files(settings.suite, rules, fields=settings.fields, first_column=settings.first_column)
        inputs = suite_inputs(settings.suite)
        out = cleanup.enter_context(output_folder(settings.out, REPORT, {"agents": entrants}, inputs))
        report: dict[str, Any] = {
            "format": REPORT_FORMAT,
            "c4rl": __version__,
            "out": str(out.path),
            "interrupted": False,
            "rules": rules.to_dict(),
            "settings": settings.to_dict() | {"agents": [agent.name for agent in entrants.values()]},
            "agents": {name: agent.report_entry() for name, agent in entrants.items()},
        }
        mistakes = {}
        try:
            for name, agent in entrants.items():
                try_warm_up(name, agent)
            if "accuracy" in settings.tasks:
                suite = load_suite(files, rules, settings, progress)
                report["suite"] = describe_suite(suite)
                for name, agent in entrants.items():
                    sets, details, mistakes[name] = _accuracy(name, agent, suite, settings.budgets, progress)
                    if not files:
                        details["wins_in_one"] = accuracy.wins_taken(agent, rules, settings.positions)
                    report.setdefault("accuracy", {})[name] = sets
                    report.setdefault("accuracy_details", {})[name] = details
            if "matches" in settings.tasks:
                report["matches"] = round_robin(entrants, rules, settings, threads, progress)
            if "refute" in settings.tasks:
                judge = RepeatableJudge(rules, settings.nodes_to_solve, threads=threads, weak=True)
                for name, agent in entrants.items():
                    found = refute(agent, start, judge, settings, progress)
                    report.setdefault("refute", {})[name] = found
                    if found["stopped_by"] == "interrupt":
                        raise KeyboardInterrupt
        except KeyboardInterrupt:  # keep what is finished
            if not report.keys() & {"accuracy", "matches", "refute"}:
                raise
            report["interrupted"] = True
        report["broken"] = _broken(report)
        write_reports(report, out, mistakes)
    return Report(report)


def _as_list(agents: Any) -> list[Any]:
    given = list(agents) if isinstance(agents, list | tuple) else [agents]
    if not given:
        raise UserError("agents is empty; name one, as in agents=pretrained")
    texts = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in given]
    return [spec for each in texts for spec in (expand_snapshots(each) if isinstance(each, str) else [each])]


def _rules_of(specs: Sequence[Any], allow_code: bool) -> Rules:
    """The game of the first agent that has one."""
    for spec in specs:
        if isinstance(spec, str) and is_player(name := split_spec(spec)[0]):
            return load_player(name, allow_code=allow_code).rules
        if isinstance(rules := getattr(spec, "rules", None), Rules):
            return rules
    return Rules()


def _load(
    specs: Sequence[Any], rules: Rules, settings: EvaluateSettings, cleanup: ExitStack
) -> dict[str, Agent]:
    control = TimeControl(settings.grace_seconds, settings.clock_seconds, settings.increment_seconds)
    agents: dict[str, Agent] = {}
    for index, spec in enumerate(specs):
        seed = settings.seed + index
        agent = load_agent(spec, rules, seed, allow_code=settings.allow_code, time_control=control)
        if makes_new_agent(spec):
            cleanup.callback(agent.close)
        name, copy = agent.name, 1
        while name in agents:
            copy += 1
            name = f"{agent.name} #{copy}"
        agents[name] = agent
    return agents


def _broken(report: dict[str, Any]) -> dict[str, str]:
    """The agents that forfeited every move of some task, each with its first error."""
    broken: dict[str, str] = {}
    for name, found in report.get("refute", {}).items():
        moves = sum(ply["agent_moves"] for ply in found["plies"])
        if 0 < moves == sum(line["forfeit"] is not None for line in found["lines"]):
            broken[name] = found["lines"][0]["forfeit"]
    for name, details in report.get("accuracy_details", {}).items():
        if details["pooled"]["forfeits"] == details["pooled"]["positions"]:
            broken[name] = details["pooled"]["first_forfeit"]
    return {**broken, **report.get("matches", {}).get("broken", {})}


def load_suite(
    files: dict[str, list[Entry]], rules: Rules, settings: EvaluateSettings, progress: Progress
) -> list[PositionSet]:
    """The user's files with every move's score, or with no files, the game's own suite."""
    if not files:
        suite = [each.take(settings.positions) for each in default_suite(rules, settings.seconds_for_suite)]
        if not suite:
            raise UserError(f"no position of {rules} was solved; raise suite_nodes or give a suite")
        return suite
    judge = RepeatableJudge(rules, settings.nodes_to_solve, threads=settings.threads or usable_cores())
    suite = []
    for name, entries in files.items():
        chosen = entries[: settings.positions]
        solving = partial(progress, f"solving {name}")
        suite.append(label(name, chosen, judge, verify=settings.verify, show=solving))
    return suite


def _accuracy(
    name: str, agent: Agent, suite: list[PositionSet], budgets: Sequence[int], progress: Progress
) -> tuple[dict[str, Any], dict[str, Any], Scores]:
    """An agent's entries in the report's "accuracy" and "accuracy_details" sections, and its mistakes."""
    graded = [accuracy.grade(agent, each, partial(progress, f"{name} on {each.name}")) for each in suite]
    pooled, mean, by_budget = accuracy.Graded.join(graded), accuracy.mean_error_rate(graded), {}
    if agent.has_network:
        by_budget = {} if agent.budget.count is None else {agent.budget.count: mean}
        for count in sorted(set(budgets) - set(by_budget)):
            other = agent.with_budget(Budget(count=count))
            with nullcontext() if other is agent else other:
                by_budget[count] = accuracy.mean_error_rate([accuracy.grade(other, each) for each in suite])
    details = {
        "mean_error_rate": mean,
        "mean_error_interval": accuracy.mean_error_interval(graded),
        "pooled": accuracy.summarize(pooled),
        "by_ply": accuracy.error_by_ply(pooled),
        "by_budget": [{"simulations": count, "error_rate": by_budget[count]} for count in sorted(by_budget)],
        "calibration": accuracy.calibration(pooled),
        "worst_mistakes": accuracy.worst_mistakes(pooled),
    }
    sets = {each.name: accuracy.summarize(part) for each, part in zip(suite, graded, strict=True)}
    return sets, details, {pooled.moves[i]: pooled.scores[i].tolist() for i in pooled.mistaken.nonzero()[0]}
