"""The one reader of position files. docs/solver.md lists the layouts."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from c4rl.errors import UserError, brief
from c4rl.game.history import find_moves
from c4rl.game.notation import format_moves, parse_moves
from c4rl.game.position import Position
from c4rl.game.text_stream import LONGEST_LINE, read_line_batches
from c4rl.settings.rules import Rules

_FULL = ("x", "-", "", "-99", "-1000", "none", "null", "nan")  # how files mark an illegal action
_UNKNOWN = ("?", "unknown")
_MOVES_HEADING = re.compile(r"(moves?|positions?|pos|seq|sequence|move[ _-]?(string|sequence|list))")
_SCORE_HEADING = re.compile(r"(score|value|eval|evaluation)")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|//")  # a spreadsheet's #N/A or #VALUE! is a bad field
_PUNCTUATION = str.maketrans("\u2212\u2013\u2014", "---", "\ufeff\u200b\x1a")


@dataclass(frozen=True)
class Entry:
    line: int
    moves: str
    position: Position
    score: int | None = None
    action_scores: list[int | None] | None = None  # None where an action is illegal or its score not known

    @property
    def is_labelled(self) -> bool:
        return self.score is not None or self.action_scores is not None


@dataclass(frozen=True)
class BadLine:
    line: int
    problem: str


@dataclass(frozen=True)
class _Layout:
    """Which field holds what, decided once for a whole file."""

    fields: int
    moves: int = 0
    score: int | None = None
    actions: Sequence[int] = ()


def read_positions(stream: io.BufferedIOBase, rules: Rules) -> Iterator[list[Entry | BadLine]]:
    """Batches of entries, as they arrive. The layout is decided from the first batch that has data."""
    layout, header, seen = None, None, 0
    for batch in read_line_batches(stream):
        if any("\0" in text for text in batch):
            raise UserError("this is not a text file; save the positions as plain text or CSV")
        lines = [(seen + i, text) for i, raw in enumerate(batch, start=1) if (text := _clean(raw))]
        seen += len(batch)
        if layout is None:
            if lines and lines[0][1].startswith("["):
                raise UserError(
                    "this looks like one JSON array; save it as JSON Lines, an object on each line"
                )
            found, lines = _split_header(lines, rules)
            header = found or header
            if not lines:
                continue
            layout = _choose_layout(header, [_fields(text) for _, text in lines if text[0] != "{"], rules)
        entries: list[Entry | BadLine] = []
        for number, text in lines:
            try:
                if text[0] == "{":
                    entries.append(_read_json(number, text, rules))
                elif header is None or _fields(text) != header:  # joined files repeat their header
                    entries.append(_read_fields(number, _fields(text), layout, rules))
            except UserError as error:
                entries.append(BadLine(number, str(error)))
        yield entries


def _clean(line: str) -> str:
    """The line without its comment, or "" if nothing else is on it."""
    if len(line) > LONGEST_LINE:
        return "!" * len(line)
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line)
    line = line.translate(_PUNCTUATION).strip(" ")
    if line.lstrip().startswith("{"):
        return line.strip()
    line = _COMMENT.split(line, maxsplit=1)[0].rstrip(" ")
    return line if line.strip(' \t,;"') and not re.fullmatch(r"sep=.", line) else ""


def _fields(line: str) -> list[str]:
    bare = re.sub(r'"[^"]*"', "", line)
    delimiter = next((mark for mark in "\t;," if mark in bare), " ")
    if delimiter == "\t" and (len(line.split()) == 1 or " " in bare.strip()):
        line = line.lstrip("\t")  # an indent, not an empty first field
        if "\t" not in line:
            return _fields(line)
    fields = [
        field.strip().strip("'").lower()
        for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]
    while len(fields) > 1 and not fields[-1]:
        fields.pop()
    if delimiter != " " and '"' not in line and re.fullmatch(r"[-+\dx\s]+", " ".join(fields)):
        return [part for field in fields for part in field.split() or [""]]  # spaces and tabs, mixed
    return fields


def _spells_moves(field: str, rules: Rules) -> bool:
    try:
        return bool(parse_moves(field, rules))
    except UserError:
        return False


def _split_header(
    lines: list[tuple[int, str]], rules: Rules
) -> tuple[list[str] | None, list[tuple[int, str]]]:
    """The header row if there is one, and the lines after it. Titles may stand above it."""
    for index, (_, text) in enumerate(lines):
        fields = [] if text[0] == "{" else _fields(text)
        if any(_MOVES_HEADING.fullmatch(field) for field in fields):
            following = [_fields(text) for _, text in lines[index + 1 : index + 2] if text[0] != "{"]
            if not any(_MOVES_HEADING.fullmatch(field) for row in following for field in row):
                return fields, lines[index + 1 :]
        if not fields or _spells_moves(fields[0], rules):
            break
    first = _fields(lines[0][1]) if len(lines) > 1 and lines[0][1][0] != "{" else []
    wordy = len(first) > 1 and all(re.match(r"[^\W\d]{2}|\ufffd|.\ufffd", field) for field in first[:2])
    if wordy and not _spells_moves(first[0], rules) and len(first) == len(_fields(lines[1][1])):
        return first, lines[1:]  # headings in other words
    return None, lines


def _choose_layout(header: list[str] | None, rows: list[list[str]], rules: Rules) -> _Layout:
    actions = rules.num_actions
    if header and any(map(_MOVES_HEADING.fullmatch, header)):
        layout = _layout_by_headings(header, actions)
        if all(len(row) == actions + 2 for row in rows) and len(header) <= 3 and layout.moves == 0:
            layout = _Layout(actions + 2, 0, 1, range(2, actions + 2))  # one heading over all the columns
    else:
        layouts = {
            1: _Layout(1),
            2: _Layout(2, score=1),
            actions + 1: _Layout(actions + 1, actions=range(1, actions + 1)),
            actions + 2: _Layout(actions + 2, score=1, actions=range(2, actions + 2)),
        }
        counts = Counter(len(row) for row in rows if len(row) in layouts)
        layout = layouts[counts.most_common(1)[0][0] if counts else 1]
    moves = [row[layout.moves] for row in rows if len(row) > layout.moves]
    zeros = sum("0" in text for text in moves if text.isdigit())
    if rules.width < 10 and zeros > max(1, len(moves) / 3) and str(rules.width) not in "".join(moves):
        raise UserError(f"the columns look 0-based; they must be 1 to {rules.width}, so add 1 to each")
    return layout


def _layout_by_headings(header: list[str], actions: int) -> _Layout:
    """Fields under other headings, such as an id, are passed over."""

    def matching(pattern: re.Pattern[str] | str) -> list[int]:
        return [index for index, name in enumerate(header) if re.fullmatch(pattern, name)]

    moves = matching("moves") or matching(_MOVES_HEADING)
    if len(moves) > 1:
        raise UserError(f"ambiguous: {len(moves)} headings may stand for the moves; call one of them moves")
    loosely = matching(r"\D*(score|value|eval|label)\D*")
    score = next(iter(matching(_SCORE_HEADING)), loosely[0] if len(loosely) == 1 else None)
    others = [index for index in range(moves[0] + 1, len(header)) if index != score]
    columns = others if len(others) == actions else [index for index in matching(r".*\d") if index in others]
    return _Layout(len(header), moves[0], score, columns if len(columns) == actions else ())


def _read_fields(number: int, fields: list[str], layout: _Layout, rules: Rules) -> Entry:
    if len(fields[0]) > LONGEST_LINE:
        raise UserError(f"the line is longer than {LONGEST_LINE} characters")
    if len(fields) > 2 and all(len(field) == 1 and _spells_moves(field, rules) for field in fields):
        raise UserError(
            f"ambiguous: these may be moves or scores; write moves as one field, like {''.join(fields)}"
        )
    if layout.actions and layout.actions[0] < len(fields) < layout.fields:
        fields = fields + [""] * (layout.fields - len(fields))  # full columns left blank at the end
    used = max(layout.moves, layout.score or 0, *layout.actions) + 1
    if not used <= len(fields) <= layout.fields:
        raise UserError(
            f"it has {len(fields)} fields where this file has {layout.fields}; a line is the moves "
            f"as one field, then optionally a score, {rules.num_actions} move scores, or both"
        )
    text = (
        re.sub(r"[.,]0+$", "", fields[layout.moves]) if "." in fields[layout.moves] else fields[layout.moves]
    )
    if re.fullmatch(r"\d[.,]\d*e\+?\d+", text):
        raise UserError(f"a spreadsheet has rounded the moves to {text}; format that column as text")
    if not text:
        raise UserError("the moves are missing; write - for the empty board")
    if re.search(r"\S\s+-\d", text):
        raise UserError("ambiguous: the moves and a score may be in one pair of quotes; remove the quotes")
    actions = parse_moves(text, rules)
    score = None if layout.score is None else fields[layout.score]
    return _entry(number, actions, score, [fields[index] for index in layout.actions] or None, rules)


def _read_json(number: int, text: str, rules: Rules) -> Entry:
    """Kaggle's form: a board, and optionally its score and a score for each column."""
    try:
        record = {key.lower().replace("_", " "): value for key, value in json.loads(text.rstrip(",")).items()}
    except (ValueError, RecursionError):
        raise UserError("it is not valid JSON; put one whole object on each line") from None
    if "board" not in record:
        raise UserError(f'there is no "board": give it as {rules.cells} numbers, top row first')
    columns = record.get("move score", record.get("move scores"))
    if columns is not None and (not isinstance(columns, list) or len(columns) != rules.width):
        raise UserError(f'"move score" must be a list of {rules.width} numbers')
    actions = find_moves(record["board"], rules)
    if record.get("mark", len(actions) % 2 + 1) != len(actions) % 2 + 1:
        raise UserError(f'"mark" is {brief(record["mark"])}, but on this board the other player is to move')
    return _entry(number, actions, record.get("score"), columns, rules)


def _entry(number: int, actions: list[int], score: Any, columns: list[Any] | None, rules: Rules) -> Entry:
    position = Position.from_moves(actions, rules)
    if position.is_over:
        raise UserError("the game is already over")
    scores: list[int | None] | None = None
    if columns is not None:
        legal, scores = position.legal_actions(), []
        for action, field in enumerate(columns):
            full = str(field).lower().removesuffix(".0") in (
                _FULL if rules.variant == "classic" else _FULL[:1]
            )
            if full == (action in legal):
                state = "has no score, but can be played" if full else "cannot be played, but has a score"
                raise UserError(f"column {action + 1} {state}; mark full columns, and only those, with x")
            scores.append(None if full else _number(field, rules))
    value = None if score is None else _number(score, rules)
    return Entry(number, format_moves(actions, rules), position, value, scores)


def _number(field: Any, rules: Rules) -> int | None:
    if field in _UNKNOWN:
        return None
    found = re.fullmatch(r"([-+]?[0-9]{1,6})([.,]0+)?", str(field))
    limit = (rules.cells + 1) // 2 if rules.variant == "classic" else rules.longest_game
    if not found or abs(int(found[1])) > limit:
        raise UserError(f"{brief(field)} is not a score: scores are whole numbers from {-limit} to {limit}")
    return int(found[1])
