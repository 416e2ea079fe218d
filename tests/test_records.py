"""What a run records of itself: its history, its options that nobody read, and its figures."""

import linecache
import shutil
import sys
import time
from pathlib import Path
from types import ModuleType
from unittest.mock import Mock

import numpy as np
import pytest
import yaml
from conftest import SMALL, tiny_settings, untrained_player

import c4rl
from c4rl.evaluation.runs import gather
from c4rl.runs.history import history_of
from c4rl.system.imports import import_object

EXAMPLES, DATA = Path(__file__).parent.parent / "examples", Path(__file__).with_name("data")
FEW = {"iterations": 2, "selfplay": {"groups": 1, "moves": 8}}


class StopAtOnce(c4rl.Callback):
    def on_iteration(self, run):
        run.stop()


def grouped(*runs, **settings):
    groups, _ = gather(c4rl.CompareSettings(runs=runs, unfinished=True, **settings))
    return {group.name: [run.path.name for run in group.runs] for group in groups}


def test_a_change_is_recorded_and_its_run_is_not_pooled(cli):
    c4rl.train(tiny_settings("r/straight", **FEW))
    c4rl.train(tiny_settings("r/paused", seed=1, **FEW), callbacks=[StopAtOnce()])
    c4rl.train(c4rl.TrainSettings(run_dir="r/paused", snapshots=1))
    c4rl.train(tiny_settings("r/turned", seed=2, learner={"reuse": 5}, **FEW), callbacks=[StopAtOnce()])
    c4rl.train(c4rl.TrainSettings(run_dir="r/turned", learner={"reuse": 0.5}))
    Path("r/turned/player.safetensors").unlink()
    c4rl.train(c4rl.TrainSettings(run_dir="r/turned", learner={"reuse": 9}))  # it is finished: no change

    record = yaml.safe_load(Path("r/turned/config.yaml").read_text())["c4rl_provenance"]
    change = {"iteration": 1, "progress": 0.5}
    change |= {"before": {"learner.reuse": 5}, "after": {"learner.reuse": 0.5}}
    assert (record["c4rl"], record["history"]) == (c4rl.__version__, [change])
    assert record.items() <= c4rl.Player.load("r/turned").training.items()
    history = "continued_from=learner.reuse=5.0 at 50%"
    assert grouped("r") == {"baseline": ["paused", "straight"], history: ["turned"]}
    assert grouped("r", by="folder")[f"r {history}"] == ["turned"]


def test_a_released_run_records_only_what_changed(cli):
    shutil.copytree(DATA / "run_format_2", "old")
    assert grouped("old") == {"baseline": ["old"]}
    c4rl.train(c4rl.TrainSettings(run_dir="old", iterations=13))
    (change,) = c4rl.Player.load("old").training["history"]
    assert change["after"] == {"iterations": 13, "c4rl": c4rl.__version__} and change["iteration"] == 12


def test_runs_of_other_code_are_not_pooled(cli):
    Path("idea.py").write_text("import c4rl\nfrom verdict_helper import SIZE\nclass Play(c4rl.SelfPlay): ...")
    settings = tiny_settings(None, **FEW).updated({"selfplay": {"name": "idea.py:Play"}})

    def afresh(size):  # as a new process would import it
        Path("verdict_helper.py").write_text(f"SIZE = {size}")
        sys.modules.pop("verdict_helper", None)
        import_object("idea.py:Play", "the idea", fresh=True)

    for seed, size in enumerate([1, 22]):
        afresh(size)
        c4rl.train(settings.updated({"run_dir": f"r/{seed}", "seed": seed}))
    first, second = (c4rl.Player.load(f"r/{seed}").training["code"] for seed in range(2))
    assert grouped("r") == {f"baseline code={first}": ["0"], f"baseline code={second}": ["1"]}
    afresh(1)
    assert history_of(settings, untrained_player(SMALL), {})["code"] == first


def test_code_that_has_no_file_is_hashed_too(monkeypatch):
    def hashed(cell):  # as a notebook runs it
        monkeypatch.setitem(linecache.cache, "cell", (len(cell), None, cell.splitlines(True), "cell"))
        exec(compile(cell, "cell", "exec"), vars(notebook))
        settings = tiny_settings(None).updated({"selfplay": {"name": "cells:Play"}})
        return history_of(settings, untrained_player(SMALL), {})["code"]

    monkeypatch.setitem(sys.modules, "cells", notebook := ModuleType("cells"))
    cell = "class Play:\n    share = {}\n    def choose(self):\n        return {}\n"
    first, *others, again = (hashed(cell.format(*each)) for each in [(1, 1), (1, 2), (2, 1), (1, 1)])
    assert first == again and len({first, *others}) == 3


class SlowToSave(c4rl.SelfPlay):
    def state(self):
        began = time.thread_time()
        while time.thread_time() < began + 0.2:
            pass
        return super().state()


def test_processor_time_ends_a_run_and_counts_a_parts_state(tmp_path):
    slow = {"groups": 1, "name": f"{__name__}:SlowToSave"}
    totals = c4rl.train(tiny_settings(tmp_path, iterations=50, cpu_minutes=0.5 / 60, selfplay=slow)).totals
    assert totals.iterations <= 3 and totals.cpu_seconds >= 0.5


def test_a_continued_run_refuses_another_seed(tmp_path):
    c4rl.train(tiny_settings(tmp_path, **FEW))
    with pytest.raises(c4rl.UserError, match=r"seed cannot change within a run.*init="):
        c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=3, seed=1))


def test_runs_from_other_weights_under_one_name_are_not_pooled(tmp_path):
    for seed, start in enumerate([0, 0, 1]):
        untrained_player(SMALL, seed=start).save(init := tmp_path / "start.safetensors")
        given = {"init": init, "seed": seed, "monitor": {"positions": 0}, **FEW}
        run = c4rl.train(
            c4rl.TrainSettings(run_dir=tmp_path / "runs" / str(seed), **given), callbacks=[StopAtOnce()]
        )
        c4rl.train(c4rl.TrainSettings(run_dir=run.run_dir))
    groups, _ = gather(c4rl.CompareSettings(runs=tmp_path / "runs"))
    assert [[run.seed for run in group.runs] for group in groups] == [[0, 1], [2]]


def test_a_data_run_continues_from_any_folder_but_not_from_another_file(cli, monkeypatch):
    data = dict(np.load(DATA / "games_format_1.npz"))
    np.savez("games.npz", **data)
    folder = c4rl.train(tiny_settings(Path("r").absolute(), data="games.npz", iterations=1)).run_dir
    monkeypatch.chdir(folder)
    np.savez_compressed("../games.npz", **data)
    assert c4rl.train(c4rl.TrainSettings(run_dir=folder, iterations=2)).totals.iterations == 2
    np.savez("../games.npz", **data | {"value": data["value"] / 2})
    with pytest.raises(c4rl.UserError, match=r"games\.npz is no longer the file"):
        c4rl.train(c4rl.TrainSettings(run_dir=folder, iterations=3))
    Path("../games.npz").rename("../other.npz")
    c4rl.train(c4rl.TrainSettings(run_dir=folder, iterations=3, data="../other.npz"))
    assert "data_hash" in c4rl.Player.load(folder).training["history"][-1]["before"]


READERS = """
import c4rl

class Play(c4rl.SelfPlay):
    def samples_of(self, games):
        self.settings.options.get("share")
        return super().samples_of(games)

class Late(c4rl.Learner):
    def step(self, progress):
        assert progress < 0.6 or self.settings.options["late"]
        super().step(progress)

class Whole(c4rl.LineNetwork):
    def __init__(self, rules, settings):
        super().__init__(rules, settings)
        (lambda size: size)(**settings.options)
"""


def test_an_option_that_is_never_read_gets_a_warning(cli, caplog):
    class Count(c4rl.Callback):
        def on_iteration(self, run):
            counts.append(len(caplog.messages))

    Path("readers.py").write_text(READERS)
    counts, parts = (
        [],
        {
            "selfplay": {"name": "readers.py:Play", "options": {"shar": 0.1}},
            "learner": {"name": "readers.py:Late", "options": {"late": 1, "share": 2}},
            "network": {"name": "readers.py:Whole", "options": {"size": 3}},
        },
    )
    c4rl.train(tiny_settings("r", iterations=3, search={"simulations": 2}, **parts), callbacks=[Count()])
    assert [each for each in caplog.messages if "options" in each] == [
        "selfplay.options.shar was never read; did you mean share?",
        "learner.options.share was never read; check its spelling, or leave it out.",
    ]
    assert counts[1] == counts[0] + 1  # the likely typo is named at once


def test_every_figure_reaches_a_callback_and_mlflow_and_can_be_read_back(tmp_path, monkeypatch):
    class Own(c4rl.Callback):
        def on_iteration(self, run):
            run.log("mine/twice", 2 * run.totals.iterations)

    monkeypatch.setitem(sys.modules, "mlflow", mlflow := Mock())
    bridge = import_object(f"{EXAMPLES}/mlflow_bridge.py:ToMlflow", "the example", fresh=True)
    run = c4rl.train(
        tiny_settings(tmp_path, iterations=3, monitor={"positions": 6}), callbacks=[Own(), bridge()]
    )
    sent, curves = {}, c4rl.read_curves(run)
    for call in mlflow.log_metrics.call_args_list:
        for tag, value in call.args[0].items():
            sent.setdefault(tag, {})[call.kwargs["step"]] = value
    assert {"mine/twice", "error/mean", "final/error_rate", "selfplay/draws", "loss/policy"} < sent.keys()
    for tag, (steps, values) in curves.items():
        assert tag.startswith("error_by_") or sent.pop(tag) == pytest.approx(
            dict(zip(steps, values, strict=True))
        )
    assert not sent and mlflow.log_params.call_args.args[0]["network.width"] == 32 and mlflow.end_run.called
    np.testing.assert_equal(tuple(curves["mine/twice"]), ([1, 2, 3], [2, 4, 6]))
    assert curves["error_by_positions/mean"].steps[-1] == run.totals.positions
    with pytest.raises(c4rl.UserError, match="no curves in"):
        c4rl.read_curves(tmp_path / "snapshots")
