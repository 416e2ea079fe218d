"""How far a long task has got: a bar in a terminal or a notebook, and a line now and then anywhere else."""

import sys
import time
from contextlib import AbstractContextManager
from html import escape

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_PLAIN_SECONDS = 10.0  # between lines


def new_console(*, stderr: bool = False) -> Console:
    """Users' text is never read as markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a file has no edge to wrap at
    return console


class ProgressBar(AbstractContextManager["ProgressBar"]):
    """Nothing is shown until the first call. A command's own output is kept; on standard error it is not."""

    def __init__(self, *, stderr: bool = True) -> None:
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        self.console, self.in_notebook, self.cell = new_console(stderr=stderr), hasattr(shell, "kernel"), None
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
        if self.in_notebook:  # where rich's own bar would need ipywidgets
            html = f'<progress value="{done}" max="{total}"></progress> {escape(text)}'
            self.cell = self.cell or sys.modules["IPython.display"].display(display_id=True)
            self.cell.update({"text/plain": text, "text/html": html}, raw=True)
        elif self.console.is_terminal:
            self.bar.start()
        elif time.monotonic() >= self.next_line or (done == total and not self.console.stderr):
            print(text, file=self.console.file, flush=True)
            self.next_line = time.monotonic() + _PLAIN_SECONDS

    def __exit__(self, *exception: object) -> None:
        if self.bar.live.is_started:
            self.bar.stop()


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"
