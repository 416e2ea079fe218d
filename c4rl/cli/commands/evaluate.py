"""`c4rl evaluate`."""

from pathlib import Path

from c4rl.cli import INTERRUPTED
from c4rl.cli.display import print_table
from c4rl.evaluation.harness import evaluate
from c4rl.reports.progress import ProgressBar
from c4rl.reports.tables import overview, tables_of
from c4rl.settings import EvaluateSettings

_BROKEN = 1  # the exit code, if some agent never made a move


def run(settings: EvaluateSettings) -> int:
    with ProgressBar() as show:
        report = evaluate(settings=settings, on_progress=show)
    has_many = len(report.get("accuracy", ())) > 1
    for table in [*tables_of(report), *([overview(report)] if has_many else [])]:
        print_table(table)
    print(f"\nWrote {Path(report['out'], 'report.html')}, with report.json and the other files beside it.")
    return INTERRUPTED if report["interrupted"] else _BROKEN if report["broken"] else 0
