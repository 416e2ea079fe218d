"""The one reader of position files. docs/solver.md states its rule."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, takewhile

from c4rl.errors import UserError, brief, logger
from c4rl.formats.entries import BadLine, Entry, new_entry
from c4rl.formats.layout import Layout, check_fields
from c4rl.formats.readings import SAMPLE, Reading, choose_reading
from c4rl.formats.replays import is_whole_json, read_replay
from c4rl.formats.rows import Row, read_rows
from c4rl.formats.text import read_line_batches
from c4rl.game import Rules
from c4rl.game.history import Unplayable

_TITLES_A_ROW = 5  # more than this make a text that happens to end in a number
_IN_LETTERS = re.compile(r"\W*[a-l]+\b", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_MEANT_AS_A_POSITION = re.compile(
    r"""\s*\{ | \S*[?&]pos= | ([ry\d]+/){3} | "[^"]*\n | (.[,; ]){20}  # JSON, a link, a FEN, a board, cells
    | \#\w | .*([,;\t|]-?|[ ]-)\d\d?$  # a spreadsheet's error; anything with a score after it""",
    re.IGNORECASE | re.VERBOSE,
)


def read_positions(
    stream: io.BufferedIOBase,
    rules: Rules | None,
    *,
    fields: Sequence[str] = (),
    first_column: int | None = None,
    on_note: Callable[[str], None] = logger.warning,
) -> Iterator[list[Entry | BadLine]]:
    """Batches of entries, as they arrive. The layout is decided from the first batch that has a position.

    `fields` and `first_column` are the settings of `c4rl solve`. `on_note` hears what was assumed.
    With no `rules`, a Kaggle replay has its own, and any other file the standard ones.
    """
    if first_column not in (None, 0, 1):
        raise UserError(f"first_column is 0 or 1, not {brief(first_column)}")
    blank = Layout(rules or Rules(), tuple(fields), first_column=int(first_column != 0))
    if fields:
        check_fields(fields, blank.rules)
    batches, lines = read_line_batches(stream), []
    for batch in batches:
        lines += batch
        if any(map(str.strip, batch)):
            break
    if is_whole_json(lines):
        game = read_replay(chain([lines], batches), rules, on_note)
        yield [new_entry(each.ply + 1, each, "", []) for each in game if not each.is_over]
    else:
        rows = read_rows(chain([lines], batches), blank.rules, first_column)
        yield from _entries(filter(None, rows), blank, first_column, on_note)


def _entries(
    batches: Iterator[list[Row]], blank: Layout, first_column: int | None, on_note: Callable[[str], None]
) -> Iterator[list[Entry | BadLine]]:
    top: list[Row] | None = []  # the rows that wait until the layout is decided
    refusal = ""
    for rows in batches:
        if top is not None:
            rows = top + rows
            reading = choose_reading(rows, blank, first_column)
            in_letters = bool(_IN_LETTERS.match(rows[-1].text))
            top = list(takewhile(partial(_is_above_the_data, reading, in_letters), rows))
            titles = [row for row in top if not row.is_comment and row != reading.header]
            rows = rows[len(top) :]
            sample = [row for row in rows if not row.is_comment][:SAMPLE]
            if refusal := _why_not_ours(titles, sample, reading.layout, bool(blank.names)):
                if max(len(titles), len(sample)) >= SAMPLE:
                    break
                top = top[-2 * SAMPLE :] + sample  # the next lines may outweigh these
                continue
            if reading.doubt:
                raise UserError(reading.doubt)
            top = None if reading.entries or len(rows) >= SAMPLE else top[-2 * SAMPLE :]
            for note in _notes(reading.layout, titles) if top is None else ():
                on_note(note)
        header = reading.header.text.lower() if reading.header else None  # joined files repeat it
        data = [row for row in rows if not reading.layout.is_comment(row) and row.text.lower() != header]
        if data:
            yield [_read(row, reading.layout) for row in data]
    if refusal:
        raise UserError(f"this is not a file of positions: {refusal}")


def _why_not_ours(titles: list[Row], sample: list[Row], layout: Layout, is_vouched_for: bool) -> str:
    """In a log, a program or a table of something else, the odd line reads as a position by chance."""
    strays = [each for row in sample if isinstance(each := _read(row, layout), BadLine) and each.is_stray]
    bad = {each.line for each in strays}
    # In a long list of numbers, one on each line, every "0," or "1," after the first is no further evidence.
    read = len({row.line if len(row.text) > 2 else row.text for row in sample if row.line not in bad})
    allowed = (read if titles else 2 * read) + 1 if strays else _TITLES_A_ROW * read
    if len(titles) < SAMPLE and (len(titles) + len(strays) <= allowed or (is_vouched_for and sample)):
        return ""
    share = f"{'too few' if read else 'none'} of its first lines are positions"
    why = f"; line {strays[0].line}: {strays[0].problem}" if strays and len(titles) < 2 else ""
    fix = "" if "fields=" in why else "; if it has positions, name its fields with fields="
    return f"it starts with {brief((titles + sample)[0].text)}, and {share}{why}{fix}"


def _read(row: Row, layout: Layout) -> Entry | BadLine:
    try:
        return layout.read(row)
    except UserError as error:
        return BadLine(row.line, str(error), not isinstance(error, Unplayable))


def _is_above_the_data(reading: Reading, in_letters: bool, row: Row) -> bool:
    """Whether a row at the top of a file is a comment, the header or a title, and not a mistyped position."""
    if reading.layout.is_comment(row) or (reading.header and row.line <= reading.header.line):
        return True
    if reading.header or _MEANT_AS_A_POSITION.match(row.text):
        return False
    if row.line in reading.entries:
        return bool(re.fullmatch(r"[A-Za-z]{3,}", row.text)) and not in_letters  # "Edge" spells moves too
    signs, names_a_column = re.sub(r'[\s,;|"+-]', "", row.text), r"[\da-gA-G]" if in_letters else r"\d"
    is_mostly_moves = 3 * len(re.findall(names_a_column, signs)) > 2 * len(signs) or not signs
    return bool(_DATE.match(row.text)) or not is_mostly_moves


def _notes(layout: Layout, titles: list[Row]) -> Iterator[str]:
    if titles:
        lines = f"lines {titles[0].line} to {titles[-1].line}" if titles[1:] else f"line {titles[0].line}"
        yield f"Skipped the title on {lines}: {brief(titles[0].text)}"
    if "cells" in layout.names:
        yield f"Read as {layout}: a field is a cell, top row first, and 1 or x is the first player."
    if "uci" in layout.names:
        yield f"Read as {layout}: UCI's cells, each column from the bottom, and the first player's result."
    if layout.first_column == 0:
        yield "The file's columns count from 0. Those that are printed count from 1."
