"""`c4rl analyze`."""

import json
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from c4rl.agents import Forfeit, load_agent
from c4rl.analysis.position import analyze
from c4rl.cli.covers import covers_text, find_covers
from c4rl.cli.display import PLAYERS, board_text, print_table, status_text
from c4rl.errors import UserError, logger
from c4rl.formats.replays import read_replay
from c4rl.formats.text import open_input, read_line_batches
from c4rl.game import Position, Rules
from c4rl.game.parsing import is_board
from c4rl.reports.progress import new_console
from c4rl.reports.tables import Table, percent
from c4rl.settings.commands import AnalyzeSettings
from c4rl.solver.judge import Judge

_ZUGZWANG_REASONS = {
    1: "it has an odd threat, and yellow has no even threat below it and no odd threat elsewhere",
    2: "it has more such odd threats than yellow, who has no even threat",
    3: "it has an even threat, and red has no odd threat that outweighs it",
}


def run(settings: AnalyzeSettings) -> None:
    if sum(each not in (None, "") for each in (settings.moves, settings.position, settings.file)) > 1:
        raise UserError("moves=, position= and file= each say where the game stands; give one of them")
    game = _replayed(settings.file, settings.game) if settings.file else None
    rules = game.rules if game else settings.game
    agent = load_agent(settings.agent, rules, allow_code=settings.allow_code) if settings.agent else None
    with agent or nullcontext():
        position = game or _position(settings, rules or (agent and agent.rules) or Rules())
        judge = Judge.from_settings(settings, position.rules)
        try:
            found = analyze(position, judge, agent, review=settings.review, seconds=settings.seconds)
        except Forfeit as forfeit:
            raise UserError(f"{settings.agent} gave no move ({forfeit})") from None
    found |= find_covers(position)
    if settings.format == "json":
        print(json.dumps(found))
        return
    console = new_console()
    console.print(board_text(position))
    console.print(f"\n{status_text(position)}{': ' + found['result'] if 'result' in found else ''}")
    if not position.is_over:
        print_table(_moves_table(found))
    console.print()
    for line in [*_position_lines(found), *(review_lines(found["review"]) if settings.review else [])]:
        console.print(line)
    if not position.is_over:
        console.print()
        for block in covers_text(position, found):
            console.print(block)


def _replayed(file: str, rules: Rules | None) -> Position:
    with open_input(file) as stream:
        return read_replay(read_line_batches(stream), rules, logger.warning)[-1]


def _position(settings: AnalyzeSettings, rules: Rules) -> Position:
    if not settings.position:
        return Position.from_moves(settings.moves, rules)
    if settings.position.lower().endswith(".json"):
        raise UserError("position= is the position itself; give a Kaggle replay as file=")
    position = Position.parse(settings.position, rules)
    if settings.review and is_board(settings.position, rules):
        raise UserError("a board does not tell the order of its moves; give review=true the moves")
    return position


def _moves_table(found: dict[str, Any]) -> Table:
    opinion = found.get("agent", {})
    headings = ["move", "result", "score", *(["policy", "visits"] if "prior" in opinion else []), ""]
    rows = []
    for each in found["actions"]:
        row = [each["move"], each["result"], "?" if each["score"] is None else str(each["score"])]
        if "prior" in opinion:
            row += [percent(opinion["prior"][each["action"]], 1), str(opinion["visits"][each["action"]])]
        marks = {
            "best": each["score"] is not None and each["score"] == found["score"],
            "agent": each["move"] == opinion.get("move"),
        }
        rows.append([*row, ", ".join(mark for mark, applies in marks.items() if applies)])
    return Table("", headings, rows)


def _position_lines(found: dict[str, Any]) -> Iterator[str]:
    if found.get("best_line"):
        yield f"Best line: {found['best_line']}"
    if opinion := found.get("agent"):
        choice = f"{opinion['name']} plays {opinion['move']}"
        if "value" in opinion:
            choice += f", with value {opinion['value']:+.2f} and the line {opinion['best_line']}"
        yield choice
    for player, threats in zip(PLAYERS, found.get("threats", []), strict=False):
        yield f"Threats of {player}: {', '.join(map(_threat_text, threats['cells'])) or 'none'}"
        if threats["double"]:
            yield f"  double threat in columns {' and '.join(map(str, threats['double']))}"
        yield from (f"  stacked threats in column {column}" for column in threats["stacked"])
    if zugzwang := found.get("zugzwang_heuristic"):
        reason = _ZUGZWANG_REASONS.get(zugzwang["rule"])
        verdict = f"{PLAYERS[zugzwang['favours']]}: {reason}" if reason else "neither"
        is_forced = any(cell["playable"] for threats in found["threats"] for cell in threats["cells"])
        subject = "After the forced moves, the" if is_forced else "The"
        yield f"{subject} Zugzwang rules (a heuristic, not a proof) favour {verdict}."


def _threat_text(cell: dict[str, Any]) -> str:
    return "column {column} row {row} ({parity}{})".format(", playable now" * cell["playable"], **cell)


def review_lines(review: dict[str, Any]) -> Iterator[str]:
    for slip in review["slips"]:
        change = f"turned a {slip['before']} into a {slip['after']}"
        yield f"Move {slip['ply']}: {PLAYERS[slip['player']]} played {slip['move']}, which {change}."
    if review["judged_from"]:
        yield f"Up to move {review['judged_from']}, not every move could be judged."
    elif not review["slips"]:
        yield "No move changed the result."
