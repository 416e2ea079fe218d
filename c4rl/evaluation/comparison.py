"""`compare`: grade groups of runs on the same positions, and tell whether they differ."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from c4rl import __version__
from c4rl.agents import Budget
from c4rl.agents.neural import NeuralAgent
from c4rl.compiled import Array
from c4rl.errors import Progress, UserError, logger
from c4rl.evaluation import seeds
from c4rl.evaluation.curves import curve_suite, score
from c4rl.evaluation.harness import load_suite
from c4rl.evaluation.runs import FoundRun, Group, differing, gather
from c4rl.evaluation.suites import PositionSet, describe_suite, read_files, suite_inputs
from c4rl.networks.player import Player
from c4rl.reports.comparison import COMPARISON, Comparison, write_comparison
from c4rl.reports.comparison_tables import COSTS
from c4rl.settings.evaluation import CompareSettings, EvaluateSettings
from c4rl.settings.method import MATCH_SEARCH, SearchSettings
from c4rl.settings.training import BUDGETS
from c4rl.system.output import output_folder

COMPARISON_FORMAT = 1
_PATH = {"network.compiled", "device", "compiled"}  # these only say how a network is run


@dataclass(frozen=True)
class _Graded:
    """One run. Its curve has a point for each snapshot that was graded, and ends at its player."""

    scores: Array  # its player's row of the table in `seeds`
    errors: Array
    costs: dict[str, Array]  # those that the run counted


def compare(
    runs: Any = None,
    settings: CompareSettings | None = None,
    *,
    on_progress: Progress | None = None,
    **changes: Any,
) -> dict[str, Any]:
    """Compare run folders, or the runs inside some folders.

    Keyword arguments are fields of `CompareSettings`. Returns what is written to compare.json.
    """
    settings = (settings or CompareSettings()).updated(changes if runs is None else changes | {"runs": runs})
    groups, left_out = gather(settings)
    draft = {"groups": [{"name": group.name} for group in groups]}
    with output_folder(settings.out, COMPARISON, draft, suite_inputs(settings.suite)) as out:
        comparison = {"format": COMPARISON_FORMAT, "c4rl": __version__, "out": str(out.path)}
        comparison |= _findings(groups, settings, on_progress or (lambda *_: None))
        comparison["left_out"] = [{"run": run, "reason": reason} for run, reason in left_out.items()]
        write_comparison(comparison, out)
    return Comparison(comparison)


def _findings(groups: list[Group], settings: CompareSettings, progress: Progress) -> dict[str, Any]:
    suite = _suite([run for group in groups for run in group.runs], settings, progress)
    done, total = count(1), sum(len(group.runs) for group in groups)
    graded: list[list[_Graded]] = [[] for _ in groups]
    for group, results in zip(groups, graded, strict=True):
        for run in group.runs:
            results.append(_grade(run, suite, settings))
            progress("grading runs", next(done), total)

    baseline, *others = (np.array([run.scores for run in results]) for results in graded)
    gaps = zip(groups[1:], seeds.differences(others, baseline, settings.confidence), strict=True)
    differences = [_verdict(group, groups[0], gap) for group, gap in gaps]
    not_worse = (own for own, gap in zip(graded[1:], differences, strict=True) if gap["low"] <= 0)
    contenders = [graded[0], *not_worse]
    reached = max(run.errors[-1] for results in contenders for run in results)
    target = float(reached if settings.target is None else settings.target)
    return {
        "rules": groups[0].runs[0].rules.to_dict(),
        "settings": settings.to_dict(),
        "suite": describe_suite(suite),
        "target": target,
        "groups": [_summary(*pair, target, settings.confidence) for pair in zip(groups, graded, strict=True)],
        "differences": differences,
    }


def _suite(runs: list[FoundRun], settings: CompareSettings, progress: Progress) -> list[PositionSet]:
    """A learner that left no player cannot be asked again, so all are graded on the positions that it had."""
    rules, gone = runs[0].rules, [run for run in runs if not run.players]
    if gone and not (settings.suite or settings.positions):
        suite = curve_suite(rules, gone[0].about["positions"])
    else:
        choice = {key: getattr(settings, key) for key in ("positions", "suite_nodes", "threads")}
        suite = load_suite(read_files(settings.suite, rules), rules, EvaluateSettings(**choice), progress)
    if sum(len(each.positions) for each in suite) < 2:
        raise UserError("a comparison needs two positions or more; give a larger suite")
    for run in gone:
        if run.about["suite"] != describe_suite(suite)["hash"]:
            raise UserError(
                f"{run.path} was graded on other positions, and has no player to ask again; "
                "leave out suite and positions, and give every Curves the same positions"
            )
    return suite


def _verdict(group: Group, baseline: Group, gap: seeds.Difference) -> dict[str, Any]:
    """Plain torch is slower and ties no weights, so an idea that loses on that path is not judged."""
    own, theirs = group.runs[0].settings, baseline.runs[0].settings
    is_unlike = {own.get("compiled"), theirs.get("compiled")} == {True, False}
    is_unfair = is_unlike and not set(differing(own, theirs)) <= _PATH
    found = {"group": group.name, "baseline": baseline.name, "settings": group.settings} | asdict(gap)
    if is_unfair and (gap.mean < 0) == own["compiled"]:
        found |= {"verdict": "cannot tell", "seeds_needed": None}
    return found | {"unlike_paths": is_unfair}


def _grade(run: FoundRun, suite: list[PositionSet], settings: CompareSettings) -> _Graded:
    """Every player searches alike, whatever search it was trained with."""
    budget, search = Budget(count=settings.simulations), SearchSettings.from_dict(MATCH_SEARCH)
    points, scores = ([], None) if run.players else (run.about["points"], run.about["scores"])
    for player in _players(run.players, settings) if run.players else ():
        with NeuralAgent(player, budget, search, threads=settings.threads) as agent:
            _, scores = score(agent, suite)
        points.append(player.training | {"error": scores.mean()})
    errors, *costs = (np.array([each.get(name) or 0 for each in points]) for name in ("error", *COSTS))
    counted = {name: row for name, row in zip(COSTS, costs, strict=True) if row[-1]}
    return _Graded(np.array(scores), errors, counted)


def _players(files: list[Path], settings: CompareSettings) -> Iterator[Player]:
    """Some snapshots, closer together early on where the error falls fast, and then the run's player."""
    places = np.geomspace(1, len(files), settings.points)[:-1].round().astype(int)
    for place, file in enumerate(files[:-1], start=1):
        try:
            if place in places or settings.points >= len(files):
                yield Player.load(file, allow_code=settings.allow_code)
        except UserError as error:
            logger.warning(f"The curve goes without a snapshot: {error}")
    yield Player.load(files[-1], allow_code=settings.allow_code)


def _summary(group: Group, graded: list[_Graded], target: float, confidence: float) -> dict[str, Any]:
    counted = [name for name in COSTS if all(name in run.costs for run in graded)]
    reaching, first = [run for run in graded if run.errors.min() <= target], group.runs[0]
    curve = _curve(graded, counted, confidence)
    wanted = counted if len(reaching) == len(graded) else []
    costs = {name: np.array([_cost_to(target, run, name) for run in graded]) for name in wanted}
    return {
        "name": group.name,
        "settings": group.settings,
        "budget": {name: value for name in BUDGETS if (value := first.settings.get(name))},
        "not_compiled": first.about.get("not_compiled"),
        "graded_again": all(run.players for run in group.runs),
        "runs": [str(run.path) for run in group.runs],
        "seeds": [run.seed for run in group.runs],
        "solver_taught": any(run.about.get("solver_taught") for run in group.runs),
        "error_rates": [float(run.errors[-1]) for run in graded],
        "error_rate": {bound: curve[-1][bound] for bound in ("mean", "low", "high")},
        "over_seeds": len(graded) > 1,
        "cost": {name: curve[-1][name] for name in counted},
        "runs_at_target": len(reaching),
        "at_target_from_the_start": any(run.errors[0] <= target for run in graded),
        "cost_to_target": {name: asdict(seeds.over_seeds(each, confidence)) for name, each in costs.items()},
        "curve": curve,
        "seed_curves": [
            [
                {name: run.costs[name][index].item() for name in counted} | {"error_rate": error}
                for index, error in enumerate(run.errors.tolist())
            ]
            for run in graded
        ],
    }


def _cost_to(target: float, run: _Graded, name: str) -> float:
    """Where the curve first comes down to the target."""
    first = int(np.argmax(run.errors <= target))
    around = [first, max(first - 1, 0)]
    return float(np.interp(target, run.errors[around], run.costs[name][around]))


def _curve(graded: list[_Graded], counted: list[str], confidence: float) -> list[dict[str, float]]:
    """The seeds' curves, read off at the same shares of each run: of its iterations, if it counts those."""
    steps = [run.costs[counted[-1]] if counted else np.arange(len(run.errors)) + 1 for run in graded]
    shares = [each / each[-1] for each in steps]
    start, points = max(each[0] for each in shares), []
    for share in np.unique(np.maximum(max(shares, key=len), start)):

        def read(values: list[Array], share: float = share) -> Array:
            return np.array([np.interp(share, *curve) for curve in zip(shares, values, strict=True)])

        costs = {name: float(read([run.costs[name] for run in graded]).mean()) for name in counted}
        rate = seeds.error_rate(read([run.errors for run in graded]), len(graded[0].scores), confidence)
        points.append(costs | asdict(rate))
    return points
