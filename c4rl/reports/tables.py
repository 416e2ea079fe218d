"""A report as tables of plain text, for the terminal and the web page alike."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

SOLVER_TAUGHT = "learned from the solver's labels or games."
_REASONS_SHOWN = 5


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""

    def word_columns(self) -> list[bool]:
        """For each column, whether it holds names or sentences, as against figures."""
        rest = range(1, len(self.headings))
        return [True, *(any(re.search(r"[^\W\d]{3}", row[i]) for row in self.rows) for i in rest)]


def percent(share: float | None, digits: int = 2) -> str:
    return "-" if share is None else f"{100 * share:.{digits}f}%"


def span(bounds: list[float], scale: float = 100, style: str = ".2f") -> str:
    return " to ".join(format(scale * bound, style) for bound in bounds)


def _record(tally: dict[str, Any]) -> str:
    return f"{tally['wins']}-{tally['draws']}-{tally['losses']}"


def overview(report: dict[str, Any]) -> Table:
    """A row for each agent, the best first, with the main figure of each task."""
    details, refuted = report.get("accuracy_details", {}), report.get("refute", {})
    ratings, rows = report.get("matches", {}).get("ratings", {}), []
    ranked_by, ranks = _ranks(report)
    for name in sorted(report["agents"], key=lambda each: ranks.get(each, math.inf)):
        row = {"rank": str(ranks.get(name, "-")), "agent": name}
        if found := details.get(name):
            row["mean error"] = percent(found["mean_error_rate"])
            row["95% interval"] = span(found["mean_error_interval"])
            row["critical"] = percent(found["pooled"]["critical_error_rate"])
            row["best move"] = percent(found["pooled"]["best_move_rate"], 1)
            if "wins_in_one" in found:
                row["wins in one"] = percent(found["wins_in_one"]["rate"], 1)
        if found := ratings.get(name):
            row |= {"Elo": f"{found['elo']:+.0f}", "its interval": span(found["interval"], 1, "+.0f")}
        if found := refuted.get(name):
            row["refutations"] = str(found["mistakes"])
        rows.append(row)
    headings = [*dict.fromkeys(heading for row in rows for heading in row)]
    suite = report.get("suite")
    notes = [f"Suite {suite['hash']}, of {suite['positions']:,} positions."] if suite else []
    taught = [name for name, about in report["agents"].items() if about.get("solver_taught")]
    notes += [f"{name} {SOLVER_TAUGHT}" for name in taught]
    notes += [f"{name} is broken: it never made a move." for name in report["broken"]]
    cells = [[row.get(each, "-") for each in headings] for row in rows]
    return Table(f"All agents, ranked by {ranked_by}", headings, cells, "\n".join(notes))


def _ranks(report: dict[str, Any]) -> tuple[str, dict[str, int]]:
    """By the first figure that the report has. Equals share a rank, and a broken agent has none."""
    figures = {
        "mean error": {n: each["mean_error_rate"] for n, each in report.get("accuracy_details", {}).items()},
        "Elo": {name: -each["elo"] for name, each in report.get("matches", {}).get("ratings", {}).items()},
        "refutations": {name: each["mistakes"] for name, each in report.get("refute", {}).items()},
    }
    title = next((title for title, each in figures.items() if each), "Elo")
    costs = {n: cost for n, cost in figures[title].items() if cost is not None and n not in report["broken"]}
    return title, {name: 1 + sum(other < cost for other in costs.values()) for name, cost in costs.items()}


def tables_of(report: dict[str, Any]) -> Iterator[Table]:
    for name, sets in report.get("accuracy", {}).items():
        yield _accuracy(name, sets, report["accuracy_details"][name])
    if "matches" in report:
        yield from _matches(report["matches"])
    for name, found in report.get("refute", {}).items():
        yield _refutation(name, found)
    if broken := report["broken"]:
        errors = "\n".join(f"{name} is broken: {error}" for name, error in broken.items())
        rows = [[name, "never made a move"] for name in broken]
        yield Table("Broken agents", ["agent", "status"], rows, errors)


def _reasons(counts: dict[str, int]) -> str:
    """A line for each of the commonest reasons for forfeits, which come first."""
    lines = [f"\n  {count} x {reason}" for reason, count in counts.items()]
    others = sum(list(counts.values())[_REASONS_SHOWN:])
    rest = f"\n  {others} for other reasons, in report.json" if others else ""
    return "".join(lines[:_REASONS_SHOWN]) + rest


def _accuracy(name: str, sets: dict[str, Any], details: dict[str, Any]) -> Table:
    pooled = details["pooled"]
    rows = [
        [
            set_name,
            str(each["judged"]) + (f"/{each['positions']}" if each["judged"] < each["positions"] else ""),
            percent(each["error_rate"]),
            span(each["error_interval"]),
            f"{percent(each['critical_error_rate'])} of {each['critical_positions']}",
            percent(each["best_move_rate"], 1),
        ]
        for set_name, each in [*sets.items(), ("all together", pooled)]
    ]
    note = f"Mean error over the sets: {percent(details['mean_error_rate'])}."
    if len(details["by_budget"]) > 1:
        steps = (f"{percent(each['error_rate'])} at {each['simulations']}" for each in details["by_budget"])
        note += f"\nBy simulations: {', '.join(steps)}."
    if pooled["forfeits"]:
        note += f"\n{pooled['forfeits']} forfeits count as mistakes. The first: {pooled['first_forfeit']}"
    if len(pooled["forfeit_reasons"]) > 1:
        note += _reasons(pooled["forfeit_reasons"])
    headings = ["set", "judged", "errors", "95% interval", "critical", "best move"]
    return Table(f"Accuracy of {name}", headings, rows, note)


def _matches(matches: dict[str, Any]) -> Iterator[Table]:
    rows = [
        [
            pair["agent"],
            pair["opponent"],
            _record(pair["as_first"]),
            _record(pair["as_second"]),
            percent(pair["score"], 1),
            str(pair["distinct_games"]),
        ]
        for pair in matches["pairs"]
    ]
    openings = matches["openings"]
    note = f"{openings['distinct']} distinct openings, of which {openings['proven_draws']} are proven draws."
    if not matches["games"][0]["opening"]:
        note = "Every game starts from the empty board."
    if forfeits := [game["forfeit"] for game in matches["games"] if game["forfeit"]]:
        note += f"\n{len(forfeits)} games were forfeited. The first: {forfeits[0]}"
    for name, reasons in matches["forfeit_reasons"].items():
        note += f"\nForfeits of {name}:{_reasons(reasons)}"
    headings = ["agent", "opponent", "first", "second", "score", "distinct"]
    yield Table("Matches (wins-draws-losses by the agent's seat)", headings, rows, note)
    if tested := [pair for pair in matches["pairs"] if pair["sprt"]]:
        yield _sequential_tests(tested)
    ranked = sorted(matches["ratings"].items(), key=lambda item: -item[1]["elo"])
    rows = [[name, f"{rating['elo']:+.0f}", span(rating["interval"], 1, "+.0f")] for name, rating in ranked]
    note = "The mean is 0." + (" Games against broken agents are left out." if matches["broken"] else "")
    if rows:
        yield Table("Ratings", ["agent", "Elo", "95% interval"], rows, note)


def _sequential_tests(pairs: list[dict[str, Any]]) -> Table:
    rows = [
        [
            pair["agent"],
            pair["opponent"],
            str(pair["wins"] + pair["draws"] + pair["losses"]),
            f"{pair['sprt']['log_likelihood_ratio']:+.2f}",
            pair["sprt"]["result"],
        ]
        for pair in pairs
    ]
    (low, high), bound = pairs[0]["sprt"]["elo"], pairs[0]["sprt"]["bound"]
    note = f"Passed, at {bound:+.2f}: the agent leads by {high:g} Elo, not {low:g}. Failed is the reverse."
    if any(pair["sprt"]["result"] == "undecided" for pair in pairs):
        note += "\nUndecided: raise games, or opening_plies if the games repeat."
    headings = ["agent", "opponent", "games", "log likelihood ratio", "result"]
    return Table("Sequential tests", headings, rows, note)


def _refutation(name: str, found: dict[str, Any]) -> Table:
    columns = ["ply", "positions", "agent_moves", "mistakes", "unjudged"]
    rows = [[str(ply[column]) for column in columns] for ply in found["plies"]]
    notes = [f"Stopped early by {found['stopped_by']}."] if found["stopped_by"] else []
    if found["lines"]:
        notes.append(f"Mistakes through ply {found['finished_depth']}: {found['mistakes']}. The shortest:")
    elif found["plies"]:
        caveat = f", but {found['unjudged']} moves could not be judged" if found["unjudged"] else ""
        notes.append(f"No refutation through ply {found['finished_depth']}{caveat}.")
    for line in found["lines"][:5]:
        deed = f"forfeits ({line['forfeit']})" if line["forfeit"] else f"plays {line['played']}"
        change = f"{line['before']} becomes {line['after']}"
        notes.append(f"after {line['moves'] or 'no moves'} it {deed}: {change}")
    headings = [column.replace("_", " ") for column in columns]
    return Table(f"Refutation of {name}", headings, rows, "\n".join(notes))
