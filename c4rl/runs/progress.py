"""A run's progress, as the command line and a notebook show it."""

import time

from c4rl.reports.progress import ProgressBar, clock
from c4rl.reports.tables import percent
from c4rl.runs.callbacks import Callback, LiveRun


class RunProgress(ProgressBar, Callback):
    def on_start(self, run: LiveRun) -> None:
        self.began, self.progress_before = time.monotonic(), run.progress
        verb, settings = "Continuing" if run.totals.iterations else "Training", run.settings
        print(f"{verb} {settings.network} on {settings.game} in {run.run_dir}, with {run.device}", flush=True)
        how = f"runs as plain torch: {run.not_compiled}" if run.not_compiled else "is compiled"
        print(f"The network {how}.")

    def on_iteration(self, run: LiveRun) -> None:
        rate = max(run.progress - self.progress_before, 1e-9) / max(time.monotonic() - self.began, 1e-9)
        left, error = clock((1 - run.progress) / rate), percent(run.error_rate)
        note = f"{run.progress:.0%} | {left} left | error {error} | {_pace(run)}"
        try:
            self(f"iteration {run.totals.iterations}", run.progress, 1, note)
        except BrokenPipeError:  # as in `c4rl train | head`: save before leaving
            run.stop()

    def on_end(self, run: LiveRun) -> None:
        if self.cell:  # a notebook gets no summary, so its bar takes the final error rate
            self.on_iteration(run)


def _pace(run: LiveRun) -> str:
    if run.settings.data:
        names = [tag.removeprefix("validation/") for tag in run.figures if tag.startswith("validation/")]
        return "validation " + ", ".join(f"{name} {run.figures[f'validation/{name}']:.3f}" for name in names)
    return f"{run.totals.games:,} games | {run.figures['speed/simulations_per_second'] / 1000:,.0f}k sims/s"
