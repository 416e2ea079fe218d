"""A run's progress in the cell of a notebook."""

import sys
from html import escape

from c4rl.reports.tables import percent
from c4rl.runs.callbacks import Callback, LiveRun


def cell_callbacks() -> list[Callback]:
    """None, unless this process is a notebook's kernel, which has imported IPython by itself."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return [_Progress()] if hasattr(shell, "kernel") else []


class _Progress(Callback):
    def on_start(self, run: LiveRun) -> None:
        self.output = sys.modules["IPython.display"].display(_bar(run), raw=True, display_id=True)

    def on_iteration(self, run: LiveRun) -> None:
        self.output.update(_bar(run), raw=True)

    on_end = on_iteration


def _bar(run: LiveRun) -> dict[str, str]:
    totals, error = run.totals, percent(run.error_rate)
    words = f"{run.progress:.0%} | iteration {totals.iterations} | {totals.seconds:.0f} s | error {error}"
    words += f" | plain torch: {run.not_compiled}" if run.not_compiled else ""
    return {"text/plain": words, "text/html": f'<progress value="{run.progress}"></progress> {escape(words)}'}
