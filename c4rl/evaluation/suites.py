"""Sets of solved positions: the built-in suite, generated suites, and users' files."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from c4rl.compiled import Array
from c4rl.compiled.cache import source_digest
from c4rl.errors import Counts, UserError, logger
from c4rl.evaluation.generation import SET_SIZE, generate_suite
from c4rl.formats.entries import BadLine, Entry
from c4rl.formats.positions import read_positions
from c4rl.game import Position, Rules
from c4rl.solver.judge import Judge
from c4rl.solver.scores import ILLEGAL, UNPROVEN, best_score
from c4rl.solver.wording import ASK_THE_SOLVER, NO_LABELS, contradiction, disagreement
from c4rl.system.folders import cache_home, user_path, write_file

BUILT_IN = Path(__file__).with_name("suite")
_NOT_POSITIONS = ("readme", "license", "licence", "thumbs", "desktop")


@dataclass(frozen=True)
class PositionSet:
    name: str
    moves: list[str]
    positions: list[Position]
    scores: Array  # int16 (positions, actions), as in `solver.scores`

    def take(self, count: int | None) -> "PositionSet":
        """The first `count` positions, or all."""
        return PositionSet(self.name, self.moves[:count], self.positions[:count], self.scores[:count])


def read_file(path: Path, rules: Rules, **options: Any) -> list[Entry]:
    """All of a file's positions, or an error that names its first bad line."""

    def note(text: str) -> None:
        logger.warning(f"{path}: {text}")

    entries = []
    try:
        with path.open("rb") as stream:
            for entry in chain.from_iterable(read_positions(stream, rules, on_note=note, **options)):
                if isinstance(entry, BadLine):
                    raise UserError(f"line {entry.line}: {entry.problem}")
                entries.append(entry)
    except (UserError, OSError) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', error)}") from None
    if not entries:
        raise UserError(f"{path} holds no positions")
    return entries


def read_files(places: Iterable[str | Path], rules: Rules, **options: Any) -> dict[str, list[Entry]]:
    """The positions in some files and folders, by the stem of each file. `options` are `read_positions`'s."""
    paths: dict[str, Path] = {}
    for file in (file for place in places for file in _files_at(user_path(place))):
        if paths.setdefault(file.stem, file) != file:
            raise UserError(f"{paths[file.stem]} and {file} would both be the set {file.stem}; rename one")
    return {name: read_file(path, rules, **options) for name, path in paths.items()}


def suite_inputs(places: Iterable[str]) -> list[Path]:
    """What `read_files` reads: the folders, and the files, which may be links to anywhere."""
    return [path for place in map(user_path, places) for path in (place, *_files_at(place))]


def _files_at(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    files = [file for file in sorted(place.iterdir()) if file.is_file() and file.name[0] not in ".~"]
    if files := [file for file in files if file.stem.lower() not in _NOT_POSITIONS]:
        return files
    raise UserError(f"the folder {place} holds no position files")


def label(
    name: str,
    entries: Sequence[Entry],
    judge: Judge | None,
    *,
    verify: bool = False,
    show: Counts | None = None,
) -> PositionSet:
    """Take action scores from the file where it has them, and from the judge where it does not."""
    if verify and not any(entry.is_labelled for entry in entries):
        raise UserError(f"{name}: {NO_LABELS}")
    if not verify:
        _refuse_contradictions(name, entries)
    scores = np.array([_given_scores(entry) for entry in entries], np.int16)
    unsolved = [index for index, entry in enumerate(entries) if verify or entry.action_scores is None]
    if unsolved and judge:
        scores[unsolved] = judge.scores([entries[index].position for index in unsolved], show)
    if verify:
        wrong = [
            (entry, why)
            for entry, row in zip(entries, scores, strict=True)
            if (why := disagreement(entry, best_score(row, entry.position), row.tolist()))
        ]
        if wrong:
            others = ", ".join(str(entry.line) for entry, _ in wrong[1:20])
            also = f" (also lines {others})" if others else ""
            raise UserError(f"{name}: line {wrong[0][0].line}: {wrong[0][1]}{also}")
    return PositionSet(name, [each.moves for each in entries], [each.position for each in entries], scores)


def _refuse_contradictions(name: str, entries: Sequence[Entry]) -> None:
    first_of: dict[Position, Entry] = {}
    for entry in entries:
        first = first_of.setdefault(entry.position, entry)
        labels = ([each.score, *(each.action_scores or [])] for each in (first, entry))
        why = contradiction(entry)
        if any(None not in pair and pair[0] != pair[1] for pair in zip(*labels, strict=False)):
            why = f"line {first.line} gives the same position other scores; {ASK_THE_SOLVER}"
        if why:
            raise UserError(f"{name}: line {entry.line}: {why}")


def _given_scores(entry: Entry) -> list[int]:
    scores = [ILLEGAL] * entry.position.rules.num_actions
    for action in entry.position.legal_actions():
        given = entry.action_scores[action] if entry.action_scores else None
        scores[action] = UNPROVEN if given is None else given
    return scores


def describe_suite(suite: Sequence[PositionSet]) -> dict[str, Any]:
    """Error rates are comparable if the hash is the same. It covers the rules, positions and scores."""
    digest = hashlib.sha256()
    for each in suite:
        states = [position.state for position in each.positions]
        digest.update(json.dumps([str(each.positions[0].rules), states, each.scores.tolist()]).encode())
    return {"hash": digest.hexdigest()[:12], "positions": sum(len(each.positions) for each in suite)}


def default_suite(rules: Rules, seconds: float, *, size: int = SET_SIZE) -> list[PositionSet]:
    """The built-in suite for 7x6. Any other game gets sets of up to `size`, from that many seconds' nodes.

    They depend on the arguments alone. The cache only saves making them again.
    """
    if rules == Rules():
        return [replace(each.take(None), scores=each.scores.copy()) for each in _built_in_suite()]
    maker = source_digest(Path(__file__).with_name("generation.py"))
    path = cache_home() / "suites" / f"{rules} {size} {seconds} {maker}.json"
    with suppress(OSError, ValueError, KeyError, TypeError, OverflowError):
        cached = json.loads(path.read_bytes())
        suite = [_position_set(name, rows, rules) for name, rows in dict(cached["sets"]).items()]
        if describe_suite(suite)["hash"] == cached["hash"]:
            return suite
    logger.info(f"Solving test positions of {rules}, for up to about {seconds:g} s, once.")
    sets = generate_suite(rules, seconds=seconds, size=size)
    suite = [_position_set(name, rows, rules) for name, rows in sets.items()]
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, json.dumps({"hash": describe_suite(suite)["hash"], "sets": sets}))
    return suite


@cache
def _built_in_suite() -> list[PositionSet]:
    return [label(name, entries, None) for name, entries in read_files([BUILT_IN], Rules()).items()]


def _position_set(name: str, rows: dict[str, list[int]], rules: Rules) -> PositionSet:
    positions = [Position.from_moves(moves, rules) for moves in rows]
    return PositionSet(name, list(rows), positions, np.array(list(rows.values()), np.int16))
