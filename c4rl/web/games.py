"""Games between Python and the page. In JSON, moves are text, and columns and rows count from 1."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

from c4rl.analysis.review import replay
from c4rl.errors import UserError
from c4rl.game import Position, Rules, format_action, parse_moves
from c4rl.game.parsing import is_board
from c4rl.game.state import NO_COLUMN
from c4rl.game.threats import threats_of, winning_cells

Json = dict[str, Any]


def read_line(position: str, moves: str, rules: Rules) -> list[Position]:
    """Every position of a game: up to `position`, which is any text for one, and then on through `moves`.

    A FEN or a drawing does not tell the order of its moves, so the game starts there.
    """
    first = Position.parse(position, rules)
    line = [first] if is_board(position, rules) else replay(first)
    for action in parse_moves(moves, rules):
        try:
            line.append(line[-1].play(action))
        except UserError as error:
            raise UserError(f"move {line[-1].ply + 1} is illegal: {error}") from None
    return line


def describe_game(line: list[Position]) -> Json:
    """`next` has the position after each legal move, so that the page can show one without asking."""
    last, rules = line[-1], line[-1].rules
    following = {format_action(each, rules): last.play(each) for each in last.legal_actions()}
    return {
        "start": line[0].fen if line[0] != Position(rules) else "",
        "moves": [_describe_move(before, after.history[-1]) for before, after in pairwise(line)],
        "position": _describe_position(last),
        "next": {move: _describe_position(position) for move, position in following.items()},
    }


def _describe_position(position: Position) -> Json:
    has_threats = position.rules.variant != "pop10" and not position.is_over
    return {
        "fen": position.fen,
        "board": position.to_array().tolist(),
        "to_move": position.to_move,
        "is_over": position.is_over,
        "winner": position.winner,
        "winning_cells": winning_cells(position),
        "kept": position.kept,
        "in_hand": position.state.hand != NO_COLUMN,
        "legal": [_describe_move(position, action) for action in position.legal_actions()],
        "threats": [
            {"player": player, "parity": threat.parity, **asdict(threat)}
            for player in (0, 1)
            for threat in (threats_of(position, player) if has_threats else [])
        ],
    }


def _describe_move(position: Position, action: int) -> Json:
    """`row` is where the disc lands, or where it is popped from."""
    kind, column = divmod(action, position.rules.width)
    after = position.play(action)
    found = {
        "move": format_action(action, position.rules),
        "kind": ("drop", "pop", "draw")[kind],
        "player": position.to_move,
        "ply": after.ply,
        "is_over": after.is_over,
        "winner": after.winner,
    }
    if found["kind"] == "draw":
        return found
    discs = int((position.to_array()[:, column] > 0).sum())
    return found | {"column": column + 1, "row": discs + 1 if found["kind"] == "drop" else 1}
