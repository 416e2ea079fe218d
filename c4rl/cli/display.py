"""Terminal output that the commands share. Users' text is never read as markup."""

import time
from contextlib import AbstractContextManager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table as RichTable
from rich.text import Text

from c4rl.game import Position
from c4rl.game.state import NO_COLUMN
from c4rl.game.threats import winning_cells
from c4rl.reports.tables import Table

_UNBROKEN = 16  # characters
PLAYERS = ("red (X)", "yellow (O)")
DISCS = ((".", "dim"), ("X", "bold red"), ("O", "bold yellow"))
_PLAIN_SECONDS = 10.0  # between lines


def new_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a file has no edge to wrap at
    return console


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


class ProgressBar(AbstractContextManager["ProgressBar"]):
    """A bar on a terminal, and a line now and then anywhere else.

    Nothing is shown until the first call. A command's own output is kept; on standard error it is not.
    """

    def __init__(self, *, stderr: bool = True) -> None:
        self.console = new_console(stderr=stderr)
        columns = BarColumn(16), TextColumn("{task.fields[text]}", markup=False)
        self.bar = Progress(*columns, console=self.console, transient=stderr)
        self.task = self.bar.add_task("", text="")
        self.next_line = time.monotonic() + (_PLAIN_SECONDS if stderr else 0)

    def __call__(self, title: str, done: float, total: float, note: str = "") -> None:
        """A `note` takes the place of the count and the time that is left."""
        (task,) = self.bar.tasks
        if title != task.description:
            self.bar.reset(self.task, description=title, total=total)
        left = f" | {clock(task.time_remaining)} left" if task.time_remaining else ""
        text = f"{title}: {note or f'{done}/{total}{left}'}"
        self.bar.update(self.task, completed=done, text=text)
        if self.console.is_terminal:
            self.bar.start()
        elif time.monotonic() >= self.next_line or (done == total and not self.console.stderr):
            print(text, file=self.console.file, flush=True)
            self.next_line = time.monotonic() + _PLAIN_SECONDS

    def __exit__(self, *exception: object) -> None:
        if self.bar.live.is_started:
            self.bar.stop()


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"
