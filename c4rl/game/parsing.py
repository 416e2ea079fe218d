"""One position from text: moves, a FEN, a drawn board, or a link to a solver."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from urllib.parse import unquote

from c4rl.errors import UserError, brief
from c4rl.game.fen import fen_pattern, read_fen
from c4rl.game.history import find_moves
from c4rl.game.notation import parse_moves, possible_scores
from c4rl.game.state import State
from c4rl.settings.rules import Rules

# How people draw an empty cell, a red disc and a yellow one. A row keeps to one alphabet, so that the
# moves 1-2-1-2 are not seven cells.
_DIGITS = {"0": 0, ".": 0, "1": 1, "2": 2, "-1": 2}
_MARKS = ("._-\u00b7\u26aa\u26ab\u2b1b\u2b1c", "xr\U0001f534", "oy\U0001f7e1")
_SIGNS = {sign: cell for cell, signs in enumerate(_MARKS) for sign in signs}
_BETWEEN_CELLS = re.compile(r"[\s,|\u2502\[\]]+")
_ROW_NUMBER = re.compile(r"^\s*\d\d?(?=[ |]+[._xo])")
_FRAME = re.compile(r"""[-\s,;:"|+=*_~`\u2500-\u257f]*""")
_LINK = re.compile(r"[?&]pos=([^&#\s]*)")
_FEN = re.compile(r"\s*[ry\d]+/", re.IGNORECASE)
_SCORE = re.compile(r"([-+]?[0-9]{1,6})|x|unknown")
_NARROWEST_BOARD = 4
_LONGEST_TEXT = 100_000  # characters


def without_scores(text: str, rules: Rules) -> str:
    """The position on a line that `c4rl solve` prints: one run of moves, and then possible scores.

    Any other text is left as it is. So are `4,4` and `4 4 5`, which are a move in each word.
    """
    if not isinstance(text, str):
        raise UserError(f'a position is text, such as "4453", not {brief(text)}; see Position.from_array')
    if len(text) > _LONGEST_TEXT:
        raise UserError(f"the position is too long: the limit is {_LONGEST_TEXT} characters")
    words = re.findall(rf"^{fen_pattern(rules)}|[^ \t\xa0,;]+", text.strip())
    scores = [found for word in words[1:] if (found := _SCORE.fullmatch(word))]
    is_a_line = len(scores) == len(words) - 1 and len(scores) in (1, rules.num_actions, rules.num_actions + 1)
    columns = [str(column + 1) for column in range(rules.width)]
    if not is_a_line or (set(words) <= set(columns) and (words[2:] or "," in text)):
        return text
    place = read_position(words[0], rules)
    possible = possible_scores(rules, place.ply if isinstance(place, State) else len(place))
    return words[0] if all(int(score[1]) in possible for score in scores if score[1]) else text


def read_position(text: str, rules: Rules, first_column: int = 1) -> list[int] | State:
    """Actions, legal or not, or else a state. `first_column` is as in `parse_moves`."""
    if (link := _LINK.search(text)) and len(text.split()) == 1:
        return parse_moves(unquote(link[1]), rules)
    if "://" in text:
        raise UserError("the link holds no position; it must stand alone, and have moves as in ?pos=4453")
    if _is_drawing(text, rules):
        return find_moves(_drawing(text, rules), rules)
    if not _FEN.match(text):
        return parse_moves(text, rules, first_column)
    place = read_fen(text, rules)
    if isinstance(place, State) and (place.mine | place.theirs).bit_count() > place.ply:
        raise UserError(f"impossible board: it has more discs than the FEN's {place.ply} plies can drop")
    return place


def is_board(text: str, rules: Rules) -> bool:
    """Whether `text` is a drawing or a FEN, which does not tell the order of the moves."""
    return not _LINK.search(text) and (bool(_FEN.match(text)) or _is_drawing(text, rules))


def cells_of(marks: Sequence[str]) -> list[int]:
    """0, 1 or 2 for each mark, or nothing if they are not all marks for cells."""
    for alphabet in (_DIGITS, _SIGNS):
        if all(mark in alphabet for mark in marks):
            return [alphabet[mark] for mark in marks]
    return []


def drawn_cells(line: str) -> list[int]:
    """The cells of one row of a drawing, or nothing if the line is not such a row."""
    line = re.sub(r"\| +(?=\|)", "|.", _ROW_NUMBER.sub("", line.lower()))  # a blank between bars is a cell
    return cells_of(_marks(line.replace("\ufe0f", "")))


def is_frame(line: str, rules: Rules) -> bool:
    """Whether the line is blank, or only a border or an underline."""
    return bool(_FRAME.fullmatch(line)) and len(drawn_cells(line)) != rules.width


def names_the_columns(line: str, rules: Rules) -> bool:
    """Whether the line is the numbers or letters that stand above or below a drawing."""
    numbers = "".join(str(column + 1) for column in range(rules.width))
    ways = (numbers, "1234567890" * 3, "0123456789" * 3, ascii_lowercase)
    marks = _marks(line.lower())
    return len(marks) == rules.width and any(way.startswith("".join(marks)) for way in ways)


def _marks(line: str) -> list[str]:
    words = _BETWEEN_CELLS.sub(" ", line).split()
    return list(words[0]) if len(words) == 1 else words


def _is_drawing(text: str, rules: Rules) -> bool:
    if text.isdigit() and len(text) != rules.cells:
        return False
    lines = re.split(r"[\n/]", text.strip())
    rows = [row for row in map(drawn_cells, lines) if len(row) >= _NARROWEST_BOARD]
    has_every_cell = sum(map(len, rows)) == rules.cells
    has_an_empty_cell = any(0 in row for row in rows)
    may_be_moves = len(lines) == 1 and re.fullmatch(r"[-\d\s,]*", text)
    return has_every_cell or (has_an_empty_cell and not may_be_moves)


def _drawing(text: str, rules: Rules) -> list[int]:
    lines = [line for line in re.split(r"[\n/]", text) if not is_frame(line, rules)]
    lines = [line for line in lines if not names_the_columns(line, rules)]
    rows = [drawn_cells(line) for line in lines]
    if [] in rows:
        raise UserError(f"{brief(lines[rows.index([])])} is not a row of a board: draw cells as ., x and o")
    if [len(row) for row in rows] not in ([rules.cells], [rules.width] * rules.height):
        sizes = " or ".join(map(str, sorted({len(row) for row in rows}))) or "0"
        raise UserError(f"the board must be {rules.height} rows of {rules.width}, not {len(rows)} of {sizes}")
    return [cell for row in rows for cell in row]
