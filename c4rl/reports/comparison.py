"""Write a comparison as JSON, a web page, CSV, figures and TensorBoard runs, or show it in a notebook."""

import csv
import io
import json
from functools import partial
from typing import Any

from c4rl.game import Rules
from c4rl.reports.comparison_tables import COSTS, comparison_tables, describe_budget
from c4rl.reports.events import EventLog, report_runs, run_marks
from c4rl.reports.pages import render
from c4rl.reports.plots import Plot
from c4rl.system.output import FolderKind, OutputFolder

_BOUNDS = ("mean", "low", "high")
_CURVES = {
    cost: f"error_by_{cost.replace('cpu_', 'processor_').replace('seconds', 'time')}" for cost in COSTS
}
_FIGURES = ("final_error", *_CURVES.values())
_MARKS = {
    "compare.json": rb'\{\s*"format": 1,\s*"c4rl"',
    "compare.html": b".*<title>c4rl comparison: ",
    "groups.csv": b"group,.*seeds,error_mean,",
    "runs.csv": b"group,run,seed,error_rate\r\n",
    "curves.csv": b"group,.*mean,low,high",
    "seed_curves.csv": b"group,run,seed,.*error_rate",
    **{f"figures/{name}.{kind}": b".*Matplotlib" for name in _FIGURES for kind in ("pdf", "svg")},
}
COMPARISON = FolderKind(
    "compare", "compare.json", lambda index: _MARKS | run_marks(group["name"] for group in index["groups"])
)


class Comparison(dict[str, Any]):
    """What `compare` returns: a dict that a notebook shows as tables and a plot."""

    def _repr_html_(self) -> str:
        plots, page = [learning_curves(self["groups"], "cpu_seconds")], f"{self['out']}/compare.html"
        return render("cell.html", plots, tables=comparison_tables(self), page=page).decode()


def write_comparison(comparison: dict[str, Any], out: OutputFolder) -> None:
    from c4rl.reports.figures import paper_figures

    groups, rules = comparison["groups"], Rules.from_dict(comparison["rules"])
    curves = {name: plot for cost, name in _CURVES.items() if (plot := learning_curves(groups, cost)).series}
    tables = comparison_tables(comparison)
    files = {
        "compare.json": f"{json.dumps(comparison, indent=1, allow_nan=False)}\n".encode(),
        "compare.html": render("compare.html", curves.values(), rules=rules, groups=groups, tables=tables),
        **{f"{name}.csv": _csv(rows) for name, rows in _spreadsheets(comparison).items()},
        **report_runs((group["name"] for group in groups), out.path, partial(_log_group, comparison)),
    }
    caption = f"{describe_budget(groups)} Graded at {comparison['settings']['simulations']} simulations."
    out.write(files | paper_figures(groups, curves, caption))


def learning_curves(groups: list[dict[str, Any]], cost: str) -> Plot:
    """Of the groups that counted this cost."""
    label, unit = COSTS[cost]
    rows = {group["name"]: group["curve"] for group in groups if cost in group["cost"]}
    lines = {name: [(p[cost] / unit, 100 * p["mean"]) for p in each] for name, each in rows.items()}
    bands = {name: [(100 * p["low"], 100 * p["high"]) for p in each] for name, each in rows.items()}
    title = _CURVES[cost].replace("_", " ").capitalize()
    return Plot(title, label, "error rate, %", lines, bands, has_log_errors=True)


def _spreadsheets(comparison: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    tables: dict[str, list[dict[str, Any]]] = {"groups": [], "runs": [], "curves": [], "seed_curves": []}
    differences: list[dict[str, Any]] = [{}, *comparison["differences"]]
    for group, difference in zip(comparison["groups"], differences, strict=True):
        name, to_target = {"group": group["name"]}, group["cost_to_target"]
        row: dict[str, Any] = {"seeds": len(group["seeds"])}
        row |= {f"error_{bound}": group["error_rate"][bound] for bound in _BOUNDS}
        row |= {f"difference_{bound}": difference.get(bound) for bound in _BOUNDS}
        row["verdict"] = difference.get("verdict", "baseline")
        row |= {"seeds_needed": difference.get("seeds_needed"), "not_compiled": group["not_compiled"]}
        row |= {f"{cost}_spent": amount for cost, amount in group["cost"].items()}
        row |= {f"{cost}_to_target": to_target[cost]["mean"] for cost in to_target}
        tables["groups"].append(name | _settings_beside(name | row, group) | row)
        for run, seed, curve in zip(group["runs"], group["seeds"], group["seed_curves"], strict=True):
            tables["runs"].append(name | {"run": run, "seed": seed, "error_rate": curve[-1]["error_rate"]})
            tables["seed_curves"] += [name | {"run": run, "seed": seed} | point for point in curve]
        tables["curves"] += [name | point for point in group["curve"]]
    return tables


def _settings_beside(ours: dict[str, Any], group: dict[str, Any]) -> dict[str, Any]:
    """An outside learner's settings may have any names, those of our own columns too."""
    return {f"setting_{key}" if key in ours else key: value for key, value in group["settings"].items()}


def _csv(rows: list[dict[str, Any]]) -> bytes:
    def as_text(cell: Any) -> Any:
        looks_like_a_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if looks_like_a_formula else cell

    headings = [*dict.fromkeys(key for row in rows for key in row)]
    table = [headings, *(map(row.get, headings) for row in rows)]
    csv.writer(text := io.StringIO()).writerows(map(as_text, line) for line in table)
    return text.getvalue().encode(errors="replace")


def _log_group(comparison: dict[str, Any], log: EventLog, name: str, trial: str) -> None:
    group = next(group for group in comparison["groups"] if group["name"] == name)
    about = {"group": name, "seeds": len(group["seeds"]), "suite": comparison["suite"]["hash"]}
    log.hparams(about | _settings_beside(about, group), trial)
    for number, point in enumerate(group["curve"], start=1):
        step = round(point.get("iterations", number))
        log.errors({f"error/{bound}": point[bound] for bound in _BOUNDS}, point, step)
