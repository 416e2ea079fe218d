"""`c4rl solve`."""

import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from c4rl.errors import UserError
from c4rl.formats.entries import BadLine, Entry
from c4rl.formats.positions import read_positions
from c4rl.formats.text import open_input
from c4rl.game import Rules
from c4rl.settings.commands import SolveSettings
from c4rl.solver.judge import Judge
from c4rl.solver.scores import best_score, to_row
from c4rl.solver.wording import NO_LABELS, contradiction, disagreement, score_text


def run(settings: SolveSettings) -> int:
    problems, labelled, batch = 0, False, []
    with open_input(settings.file) as stream:
        judge_of = cache(partial(Judge.from_settings, settings, weak=settings.weak))
        judge_of(settings.game or Rules())  # check the settings before waiting for a line
        if stream.isatty():
            print("Type moves, such as 4453, one position a line. Ctrl-D ends.", file=sys.stderr)
        fields, first_column = settings.fields, settings.first_column
        for batch in read_positions(stream, settings.game, fields=fields, first_column=first_column):
            entries = [entry for entry in batch if isinstance(entry, Entry)]
            judge = judge_of(entries[0].position.rules) if entries else None
            answers = _answers(judge, entries, settings) if judge else iter([])
            for entry in batch:
                if isinstance(entry, BadLine):
                    problem: str | None = entry.problem
                else:
                    (score, columns), labelled = next(answers), labelled or entry.is_labelled
                    shown = [score, *columns] if settings.columns else [score]
                    print(entry.moves or "-", *map(score_text, shown), flush=True)
                    problem = disagreement(entry, score, columns, settings.weak) if settings.verify else None
                    problem = problem or contradiction(entry)
                if problem:
                    print(f"line {entry.line}: {problem}", file=sys.stderr)
                    problems += 1
    if settings.file and not batch:
        raise UserError(f"{settings.file} holds no positions")
    if settings.verify and not labelled and not problems:
        raise UserError(NO_LABELS)
    return 1 if problems else 0


def _answers(judge: Judge, entries: list[Entry], settings: SolveSettings) -> Iterator[tuple[int, list[int]]]:
    """Each position's score, and its actions' scores if they are needed."""
    positions = [entry.position for entry in entries]
    if settings.columns or (settings.verify and any(entry.action_scores for entry in entries)):
        for position, row in zip(positions, map(to_row, judge.engine.analyze_many(positions)), strict=True):
            yield best_score(np.array(row), position), row
    else:
        for score in judge.engine.solve_many(positions):
            yield to_row([score])[0], []
