"""`c4rl evaluate`."""

import time
from contextlib import nullcontext
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from c4rl.cli import INTERRUPTED
from c4rl.cli.display import new_console, print_table
from c4rl.evaluation.harness import evaluate
from c4rl.evaluation.tables import tables_of
from c4rl.settings import EvaluateSettings

_PLAIN_SECONDS = 5.0  # between lines, when standard error is not a terminal


def run(settings: EvaluateSettings) -> int:
    errors, next_line = new_console(stderr=True), time.monotonic() + _PLAIN_SECONDS
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    bar = Progress(*columns, console=errors, transient=True)
    task = bar.add_task("starting", total=None)

    def show(title: str, done: int, total: int) -> None:
        nonlocal next_line
        if title != bar.tasks[0].description:
            bar.reset(task, description=title, total=total)
        bar.update(task, completed=done)
        if not errors.is_terminal and time.monotonic() > next_line:
            errors.print(f"{title}: {done}/{total}")
            next_line = time.monotonic() + _PLAIN_SECONDS

    with bar if errors.is_terminal else nullcontext():
        report = evaluate(settings=settings, on_progress=show)
    console = new_console()
    for table in tables_of(report):
        print_table(console, table)
    print(f"\nWrote {Path(report['out'], 'report.html')}, with report.json and TensorBoard events beside it.")
    return INTERRUPTED if report["interrupted"] else 0
