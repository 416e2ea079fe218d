"""A comparison as tables of plain text, for the terminal and the web page alike."""

from collections.abc import Iterator
from typing import Any

from c4rl.reports.tables import SOLVER_TAUGHT, Table, percent, span

# What a run counts, each with the label and the size of the unit that it is shown in.
COSTS = {
    "cpu_seconds": ("processor minutes", 60),
    "seconds": ("minutes", 60),
    "positions": ("million positions", 1e6),
    "evaluations": ("million evaluations", 1e6),
    "iterations": ("iterations", 1),
}
_EQUAL_TIME = 1.15  # a run ends with a whole iteration, so equal budgets are overrun unequally


def comparison_tables(comparison: dict[str, Any]) -> Iterator[Table]:
    yield _verdicts(comparison)
    yield _costs(comparison)
    if left_out := comparison["left_out"]:
        yield Table("Left out", ["folder", "reason"], [[each["run"], each["reason"]] for each in left_out])


def describe_budget(groups: list[dict[str, Any]]) -> str:
    """What a run was given, and the processor time that it took on average."""
    given = dict.fromkeys(f"{key}={value}" for group in groups for key, value in group["budget"].items())
    spent = sorted(group["cost"]["cpu_seconds"] / 60 for group in groups if "cpu_seconds" in group["cost"])
    minutes = " to ".join(dict.fromkeys(f"{each:.3g}" for each in spent[:1] + spent[-1:]))
    budget = f"Budget: {', '.join(given) or 'as recorded'}"
    return f"{budget} ({minutes} processor minutes a run)." if spent else f"{budget}."


def _verdicts(comparison: dict[str, Any]) -> Table:
    settings, suite, groups = comparison["settings"], comparison["suite"], comparison["groups"]
    rows = [
        [
            group["name"],
            str(len(group["seeds"])),
            percent(group["error_rate"]["mean"]),
            span([group["error_rate"]["low"], group["error_rate"]["high"]]),
            f"{100 * difference['mean']:+.2f}" if difference else "",
            span([difference["low"], difference["high"]], style="+.2f") if difference else "",
            difference["verdict"] if difference else "baseline",
        ]
        for group, difference in zip(groups, [None, *comparison["differences"]], strict=True)
    ]
    notes = [
        f"Mean error at {settings['simulations']} simulations on suite {suite['hash']} "
        f"({suite['positions']:,} positions), with {100 * settings['confidence']:g}% intervals over seeds. "
        "Differences are in points, and their intervals hold all together.",
        describe_budget(groups),
    ]
    if settings.get("labels"):  # they go by order alone, so a swap must show
        notes += [f"{group['name']} is the group of {group['runs'][0]}." for group in groups]
    spent = {group["name"]: cost for group in groups if (cost := group["cost"].get("cpu_seconds"))}
    if spent and max(spent.values()) > _EQUAL_TIME * min(spent.values()):
        most, least = (extreme(spent, key=spent.__getitem__) for extreme in (max, min))
        notes.append(f"{most} had {spent[most] / spent[least]:.1f} times the processor time of {least}.")
    for group, difference in zip(groups[1:], comparison["differences"], strict=True):
        notes += [f"{group['name']}: {advice}."] if (advice := _advice(difference, group, groups[0])) else []
    if lone := [group["name"] for group in groups if not group["over_seeds"]]:
        notes.append(
            f"With one seed, a comparison cannot judge the seeds' noise: the intervals of {', '.join(lone)} "
            "cover only the choice of positions. Train three seeds or more."
        )
    if as_played := [group["name"] for group in groups if not group["graded_again"]]:
        notes.append(f"Graded as recorded, with its own search or none: {', '.join(as_played)}.")
    notes += [f"{group['name']} {SOLVER_TAUGHT}" for group in groups if group["solver_taught"]]
    headings = ["group", "seeds", "error", "interval", "difference", "interval", "verdict"]
    return Table("Did it help?", headings, rows, "\n".join(notes))


def _advice(difference: dict[str, Any], group: dict[str, Any], baseline: dict[str, Any]) -> str | None:
    if difference["unlike_paths"]:
        plain, compiled = (group, baseline) if group["not_compiled"] else (baseline, group)
        return (
            f"{'it' if plain is group else 'the baseline'} runs as plain torch ({plain['not_compiled']}) and "
            f"{'it' if compiled is group else 'the baseline'} is compiled. That alone can cost accuracy, so "
            "a loss on that path gets no verdict. Train both with network.compiled=false"
        )
    if difference["verdict"] != "cannot tell" or not difference["over_seeds"]:
        return None
    if needed := difference["seeds_needed"]:
        return f"if the difference is as measured, about {needed} seeds each would settle it"
    return "a difference this small would take over 1,000 seeds each, or more positions"


def _costs(comparison: dict[str, Any]) -> Table:
    groups = comparison["groups"]
    counted = [cost for cost in COSTS if any(cost in group["cost"] for group in groups)]

    def cell(group: dict[str, Any], cost: str) -> str:
        if cost not in group["cost_to_target"]:
            return "-"
        amount = group["cost_to_target"][cost]["mean"] / COSTS[cost][1]
        text = format(amount, ",.0f" if amount >= 100 else ".3g")
        return f"<={text}" if group["at_target_from_the_start"] else text

    rows = []
    for group in groups:
        reached_by = f"{group['runs_at_target']} of {len(group['runs'])}"
        rows.append([group["name"], reached_by, *(cell(group, cost) for cost in counted)])
    note = "The mean over seeds of where the curve first gets there, if all do. target= sets another error."
    headings = ["group", "reached by", *(COSTS[cost][0] for cost in counted)]
    return Table(f"Cost to reach {percent(comparison['target'])}", headings, rows, note)
