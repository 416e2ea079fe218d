"""A layout says what each field of a row holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from c4rl.errors import UserError, brief, suggest
from c4rl.formats.entries import Entry, json_entry, new_entry
from c4rl.formats.rows import ANY, COMMENT, Row, split
from c4rl.formats.text import LONGEST_LINE
from c4rl.game import Position, Rules
from c4rl.game.parsing import cells_of, read_position
from c4rl.game.position import position_at

IGNORED = "-"
POSITIONS = ("moves", "cells", "uci")  # the names of fields that hold the position
JSON_OBJECT = re.compile(r"""\s*\{\s*(["'}]|$)""")
_WORD = re.compile(r"[^\W\d_]{2}")
_ROUNDED = re.compile(r"\d[.,]\d*e\+?\d+|\d{16,}\.0+")
_HOLDS_A_SCORE = re.compile(r"\d\d+[\s,;]+1?\d")


@cache
def column_names(rules: Rules) -> list[str]:
    return [f"c{action + 1}" for action in range(rules.num_actions)]


def check_fields(names: Sequence[str], rules: Rules) -> None:
    """Refuse a value of the setting `fields` that names no layout."""
    known, columns = [*POSITIONS, "score", "columns", "result", IGNORED], column_names(rules)
    for name in names:
        if name not in known + columns:
            raise UserError(f"fields cannot hold {brief(name)}; {suggest(name, known)}")
        if name != IGNORED and names.count(name) > 1:
            raise UserError(f"fields holds {name} twice; write {IGNORED} for a field to pass over")
    if sum(name in POSITIONS for name in names) != 1:
        raise UserError("fields needs one of moves, cells and uci, as in 'fields=[-,moves,score]'")
    if (numbered := set(names) & set(columns)) and (numbered != set(columns) or "columns" in names):
        raise UserError(f"fields needs either columns, or each of c1 to {columns[-1]}")


@dataclass(frozen=True)
class Layout:
    rules: Rules
    names: tuple[str, ...]  # as in the setting `fields`
    separator: str = ANY
    first_column: int = 1
    spaced: bool = True  # whether the moves may take a field each

    def __str__(self) -> str:
        return f"'fields=[{','.join(self.names)}]'" + " first_column=0" * (self.first_column == 0)

    @cached_property
    def slots(self) -> list[str]:
        """A name for every field: `columns`, `cells` and `uci` stand for several."""
        cells = self.rules.cells
        wide = {"columns": column_names(self.rules), "cells": ["cells"] * cells, "uci": ["uci"] * cells}
        return [slot for name in self.names for slot in wide.get(name, [name])]

    @cached_property
    def start(self) -> int:
        """The field in which the position begins."""
        return next(index for index, slot in enumerate(self.slots) if slot in POSITIONS)

    @cached_property
    def _columns(self) -> list[int]:
        return [self.slots.index(name) for name in column_names(self.rules)] if "c1" in self.slots else []

    def fields(self, row: Row) -> list[str]:
        """The row's fields, up to its comment. In a field that is passed over, # is only text."""
        fields = split(row.text, self.separator, self.rules)
        if "columns" in self.names and len(fields) > (first := self._columns[0]):  # they may share a field
            fields = [*fields[:first], *(fields[first].split() or [""]), *fields[first + 1 :]]
        for index, field in enumerate(fields if COMMENT.search(row.text) else []):
            if self.slots[index : index + 1] != [IGNORED] and COMMENT.search(field):
                return [*fields[:index], *filter(None, [COMMENT.split(field)[0].strip()])]
        return fields

    def is_comment(self, row: Row) -> bool:
        """Under the header `id,moves`, the line `#1,4453` is not clearly one."""
        may_be_a_row = self.slots[0] == IGNORED and re.match(r"#\w", row.text)
        return row.is_comment and not (may_be_a_row and len(self.fields(row)) == len(self.slots))

    def read(self, row: Row) -> Entry:
        if len(row.text) > LONGEST_LINE:
            raise UserError(f"the line is longer than {LONGEST_LINE} characters")
        if row.is_comment:
            fix = "Put a space after the #, or quotes around the field"
            raise UserError(f"ambiguous: a comment, or a row? {fix}")
        if JSON_OBJECT.match(row.text):
            return json_entry(row.line, row.text, self.rules)
        fields = self._fitted(self._gathered(self.fields(row)))
        named = dict(zip(self.slots, fields, strict=False))
        position = self._moves(named["moves"]) if "moves" in named else self._board(fields[self.start :])
        columns = [fields[index] for index in self._columns]
        return new_entry(row.line, position, named.get("score", ""), columns, named.get("result", ""))

    def _fitted(self, fields: list[str]) -> list[str]:
        """A field for each slot. A row may leave out blank fields at its end, or end in a note."""
        size, missing = len(self.slots), set(self.slots[len(fields) :])
        has_columns = bool(self._columns) and len(fields) > min(self._columns)
        has_no_more = not any(fields[size:]) or self._ends_in_a_note(fields)
        if has_no_more and missing <= {IGNORED, *(column_names(self.rules) if has_columns else [])}:
            return fields + [""] * (size - len(fields))
        if len(fields) > 2 and all(len(field) == 1 for field in fields) and "moves" in self.names:
            raise UserError(
                "ambiguous: these may be moves or scores; write the moves as one field, or give "
                "'fields=[moves]', with first_column=0 if the columns count from 0"
            )
        raise UserError(
            f"it has {len(fields)} fields where this file has {size}, read as {self}; "
            f"name other fields with that setting, and write {IGNORED} for each to pass over"
        )

    def _ends_in_a_note(self, fields: list[str]) -> bool:
        """Words may follow the labels, unless they may hide the position, as in `1,2,Ann,4453`."""
        if self.slots[-1] == IGNORED:
            return bool(_WORD.search(fields[len(self.slots) - 1]))
        first, *others = filter(None, fields[len(self.slots) :])
        is_words = bool(_WORD.search(first)) and not any(map(str.isdigit, others))
        return is_words and self.slots[-1] not in POSITIONS

    def _gathered(self, fields: list[str]) -> list[str]:
        """If there are fields to spare and each is one move, they are the moves."""
        end = self.start + 1 + len(fields) - len(self.slots)
        moves, number = fields[self.start : max(end, 0)], r"\d\d?" if self.rules.width > 9 else r"\d"
        may_be_spaced = self.spaced and "moves" in self.names and len(moves) > 1
        if may_be_spaced and all(re.fullmatch(f"p?({number}|[a-l])|t", move) for move in moves):
            return [*fields[: self.start], "-".join(moves), *fields[end:]]
        return fields

    def _moves(self, text: str) -> Position:
        if not text:
            fix = "write - for the empty board, or name the fields with fields="
            raise UserError(f"the moves are missing; {fix}")
        if _ROUNDED.fullmatch(text) or (self.first_column and re.fullmatch(r"[1-9]{15}00+", text)):
            fix = "format that column as text"
            raise UserError(f"a spreadsheet has rounded the moves to {brief(text)}; {fix}")
        if _HOLDS_A_SCORE.fullmatch(text):
            raise UserError(f"ambiguous: {brief(text)} may hold a score; give the moves a field of their own")
        return position_at(read_position(text, self.rules, self.first_column), self.rules)

    def _board(self, fields: list[str]) -> Position:
        marks, height = fields[: self.rules.cells], self.rules.height
        if "uci" in self.names:
            top_row_first = [mark for row in reversed(range(height)) for mark in marks[row::height]]
            marks = [{"b": "0", "x": "1", "o": "2"}.get(mark, "?") for mark in top_row_first]
        if not (cells := cells_of(marks)):
            raise UserError(f"a cell must be {'b, x or o' if 'uci' in self.names else '0, 1 or 2'}")
        return Position.from_array(cells, self.rules)
