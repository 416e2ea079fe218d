"""Terminal output that the commands share. Users' text is never read as markup."""

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from c4rl.game import Position
from c4rl.game.state import NO_COLUMN
from c4rl.game.threats import winning_cells
from c4rl.reports.progress import new_console
from c4rl.reports.tables import Table

_UNBROKEN = 16  # characters
PLAYERS = ("red (X)", "yellow (O)")
DISCS = ((".", "dim"), ("X", "bold red"), ("O", "bold yellow"))


def print_table(table: Table) -> None:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, is_words in zip(table.headings, table.word_columns(), strict=True):
        shown.add_column(heading, justify="left" if is_words else "right", overflow="fold")
    for column, cells in zip(shown.columns, zip(*table.rows, strict=True), strict=False):
        if (widest := max(map(len, cells))) <= _UNBROKEN:  # long names give way, and figures do not
            column.width = max([widest, *map(len, str(column.header).split())])
    for row in table.rows:
        shown.add_row(*map(Text, row))
    console = new_console()
    console.print()
    if table.title:
        console.print(table.title, style="bold")
    console.print(shown)
    if table.note:
        console.print(table.note)


def board_text(position: Position) -> Text:
    """Letters as well as colours tell the discs apart. Brackets mark a winning line."""
    text, won, rules = Text(), winning_cells(position), position.rules
    for row, cells in zip(range(rules.height, 0, -1), position.to_array(), strict=True):
        text.append("|", "blue")
        for column, cell in enumerate(cells, start=1):
            letter, style = DISCS[cell]
            is_won = (column, row) in won
            text.append(f"[{letter}]" if is_won else f" {letter} ", f"{style} reverse" if is_won else style)
        text.append("|\n", "blue")
    text.append(" " + "".join(f"{column:^3}" for column in range(1, rules.width + 1)))
    if rules.variant == "pop10":
        text.append("\nKept: red {}, yellow {}.".format(*position.kept))
        if position.state.hand != NO_COLUMN:
            text.append(f" The disc from column {position.state.hand + 1} must be dropped back.")
    return text


def status_text(position: Position) -> str:
    if not position.is_over:
        return f"{PLAYERS[position.to_move]} to move"
    return "the game is a draw" if position.winner is None else f"{PLAYERS[position.winner]} has won"
