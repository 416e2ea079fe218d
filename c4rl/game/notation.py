"""Moves as text: a drop is its 1-based column, `p4` pops column 4, and `t` takes the draw."""

import re
from collections.abc import Iterable

from c4rl.errors import UserError, brief
from c4rl.settings.rules import Rules

_SEPARATORS = re.compile(r"[\s,;-]+")
_NEGATIVE = re.compile(r"(^|[\s,;])-\d")


def format_action(action: int, rules: Rules) -> str:
    if action == 2 * rules.width:
        return "t"
    return f"{'p' if action >= rules.width else ''}{action % rules.width + 1}"


def format_moves(actions: Iterable[int], rules: Rules) -> str:
    return ("-" if rules.width > 9 else "").join([format_action(action, rules) for action in actions])


def parse_moves(text: str, rules: Rules, first_column: int = 1) -> list[int]:
    """The actions that `text` spells, legal or not. Letters name columns too, and separators are optional.

    `first_column` is the number that `text` gives to the leftmost column.
    """
    if len(text) > 8 * rules.longest_game + 100:
        raise UserError(f"the moves are too long: a game has at most {rules.longest_game} plies")
    digits = "0123456789"[first_column : first_column + rules.width]
    if rules.width <= 9 and not text.strip(digits):  # as nearly every row of a file is written
        return list(map(digits.index, text))
    if _NEGATIVE.search(text) or "\n" in text.strip():
        fix = "give one game's moves alone"
        raise UserError(f"ambiguous: {brief(text)} may hold a score or several games; {fix}")
    number = "[0-9]{1,9}" if rules.width > 9 else "[0-9]"
    actions: list[int] = []
    for word in _SEPARATORS.split(text.lower()):
        for token in re.findall(f"p?(?:{number}|[a-l])|.", word):
            actions.append(_parse_action(token, len(actions) + 1, rules, first_column))
    return actions


def possible_scores(rules: Rules, ply: int) -> range:
    left = rules.longest_game - ply
    return range(-(left // 2), (left + 1) // 2 + 1) if rules.variant == "classic" else range(-left, left + 1)


def _parse_action(token: str, number: int, rules: Rules, first_column: int) -> int:
    if token == "t" and rules.variant == "popout":
        return 2 * rules.width
    name, pop = token.removeprefix("p"), token.startswith("p")
    if pop and name and rules.variant == "classic":
        raise UserError(f"move {number} ({token}) is a pop, which needs game=popout or game=pop10")
    if name.isascii() and name.isdigit():
        column = int(name) - first_column
    else:
        column = ord(name) - ord("a") if len(name) == 1 else -1
    if not 0 <= column < rules.width:
        hint = f"columns are {first_column} to {first_column + rules.width - 1}"
        if name == "0":
            hint += "; if these moves are 0-based, add 1 to each, or read their file with first_column=0"
        elif rules.width > 9 and len(name) > 1:
            hint += "; on a board this wide, write moves as 4-4-10"
        raise UserError(f"move {number} ({brief(token)}) is not a column: {hint}")
    return column + pop * rules.width
