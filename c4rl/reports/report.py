"""Write a report as JSON, as a web page and as TensorBoard runs, or show it in a notebook."""

import json
from functools import partial
from typing import Any, TypeAlias

from c4rl.game import Position, Rules
from c4rl.reports.events import EventLog, file_name, report_runs, run_marks
from c4rl.reports.pages import render
from c4rl.reports.plots import plots_of
from c4rl.reports.tables import overview, tables_of
from c4rl.solver.wording import score_text, verdict_text
from c4rl.system.output import FolderKind, OutputFolder

Scores: TypeAlias = dict[str, list[int]]  # every action's, by a position's moves


class Report(dict[str, Any]):
    """What `evaluate` returns: a dict that a notebook shows as a table and plots."""

    def _repr_html_(self) -> str:
        page = f"{self['out']}/report.html"
        return render("cell.html", plots_of(self), tables=[overview(self)], page=page).decode()


def _marks(report: dict[str, Any]) -> dict[str, bytes]:
    marks = {"report.json": rb'\{\s*"format": 1,\s*"c4rl"', "report.html": b".*<title>c4rl report: "}
    marks |= {f"mistakes/{file_name(*each)}.txt": b"moves c1 " for each in enumerate(report["agents"], 1)}
    return marks | run_marks(report["agents"])


REPORT = FolderKind("evaluate", "report.json", _marks)


def write_reports(report: dict[str, Any], out: OutputFolder, mistakes: dict[str, Scores]) -> None:
    """`mistakes` are the positions that each agent got wrong."""
    rules = Rules.from_dict(report["rules"])
    shown = {"report": report, "rules": rules, "tables": [overview(report), *tables_of(report)]}
    helpers = {"position_of": partial(Position.parse, rules=rules), "verdict": verdict_text}
    files = {
        "report.json": f"{json.dumps(report, indent=1, allow_nan=False)}\n".encode(),
        "report.html": render("report.html", plots_of(report), **shown, **helpers),
    }
    heading = " ".join(["moves", *(f"c{action + 1}" for action in range(rules.num_actions))])
    for number, (name, wrong) in enumerate(mistakes.items(), start=1):
        if wrong:
            files[f"mistakes/{file_name(number, name)}.txt"] = f"{heading}\n{position_lines(wrong)}".encode()
    out.write(files | report_runs(report["agents"], out.path, partial(_log_agent, report)))


def position_lines(scores: Scores) -> str:
    return "".join(f"{moves or '-'} {' '.join(map(score_text, row))}\n" for moves, row in scores.items())


def _log_agent(report: dict[str, Any], log: EventLog, name: str, trial: str) -> None:
    """A curve's step is its ply or its simulations. Elo's is the agent's iterations of training."""
    about = {key: value for key, value in report["agents"][name].items() if value is not None}
    about |= {"suite": report["suite"]["hash"]} if "suite" in report else {}
    log.hparams({"agent": name, "game": Rules.from_dict(report["rules"]), **about}, trial)
    if details := report.get("accuracy_details", {}).get(name):
        sets = report["accuracy"][name]
        figures = {f"error_by_set/{each}": found["error_rate"] for each, found in sets.items()}
        for key in ("critical_error_rate", "best_move_rate", "value_accuracy"):
            figures[f"accuracy/{key}"] = details["pooled"][key]
        log.scalars({"accuracy/mean_error_rate": details["mean_error_rate"], **figures}, 0)
        for row in details["by_ply"]:
            log.scalars({"curves/error_by_ply": row["error_rate"]}, row["ply"])
        for row in details["by_budget"]:
            log.scalars({"curves/error_by_simulations": row["error_rate"]}, row["simulations"])
    if rating := report.get("matches", {}).get("ratings", {}).get(name):
        log.scalars({"matches/elo": rating["elo"]}, about.get("trained_iterations", 0))
    for row in report.get("refute", {}).get(name, {}).get("plies", []):
        log.scalars({"refute/mistakes": row["mistakes"], "refute/positions": row["positions"]}, row["ply"])
