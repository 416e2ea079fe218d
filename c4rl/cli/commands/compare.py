"""`c4rl compare`."""

from pathlib import Path

from c4rl.cli.display import print_table
from c4rl.evaluation.comparison import compare
from c4rl.reports.comparison_tables import comparison_tables
from c4rl.reports.progress import ProgressBar
from c4rl.settings.evaluation import CompareSettings


def run(settings: CompareSettings) -> None:
    with ProgressBar() as show:
        comparison = compare(settings=settings, on_progress=show)
    for table in comparison_tables(comparison):
        print_table(table)
    page = Path(comparison["out"], "compare.html")
    print(f"\nWrote {page}, with compare.json, CSV files, figures and TensorBoard events beside it.")
