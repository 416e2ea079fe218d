"""What needs a real kernel. `make notebook` runs it, and `make test` does not."""

from pathlib import Path

import nbformat
from conftest import TINY
from nbclient import execute

TOUR = Path(__file__).parent.parent / "examples" / "tour.ipynb"
INTERRUPTED = f"""
import signal, c4rl

class Impatient(c4rl.Callback):
    def on_iteration(self, run):
        if run.totals.iterations == 2:
            signal.raise_signal(signal.SIGINT)  # what the stop button sends

settings = c4rl.TrainSettings(run_dir="run", iterations=4, **{TINY | {"monitor": {"positions": 6}}})
c4rl.train(settings, callbacks=[Impatient()])
"""


def shown(cells, kind):
    return [
        output.data[kind]
        for cell in cells
        for output in cell.get("outputs", [])
        if kind in output.get("data", {})
    ]


def test_the_tour_is_kept_without_outputs_and_runs(tmp_path):
    tour = nbformat.read(TOUR, 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in tour.cells)
    cells = execute(tour, cwd=tmp_path).cells
    nbformat.write(tour, tmp_path / TOUR.name)  # to look at
    progress, report, thought = shown(cells, "text/html")
    assert "100%" in progress and "pretrained" in report and "It plays" in thought
    assert len(shown(cells, "image/svg+xml")) == 2 and len(shown(cells, "image/png")) == 1
    assert int(cells[-1].outputs[0].text) in range(7)


def test_an_interrupted_cell_says_how_to_go_on_and_the_run_continues(tmp_path):
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [nbformat.v4.new_code_cell(each) for each in (INTERRUPTED, "run = c4rl.train(settings)")]
    first, second = execute(notebook, cwd=tmp_path, allow_errors=True).cells
    (line,) = first.outputs[-1].traceback
    assert line.startswith("Stopped and saved after 2 iterations. To continue, train with run_dir=")
    bars = [each.partition(" |")[0] for each in shown([first, second], "text/plain")]
    assert bars == ["iteration 2: 50%", "iteration 4: 100%"]
    assert "error -" not in shown([second], "text/plain")[0]
    assert second.outputs[0].text.startswith("Continuing lines 1x32")
