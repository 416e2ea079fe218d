import csv
import json
import os
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SMALL, tiny_settings
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import c4rl
from c4rl.evaluation.curves import curve_suite
from c4rl.evaluation.suites import describe_suite
from c4rl.settings.evaluation import NODES_A_SECOND
from c4rl.settings.fields import merged

QUICK = {"suite_nodes": NODES_A_SECOND, "simulations": 0}
ARGUMENTS = [f"{key}={value}" for key, value in QUICK.items()]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Three seeds that learn, and three that hardly do."""
    folder = tmp_path_factory.mktemp("sweep")
    for job in range(6):
        changes = {"seed": job % 3, "learner": {"learning_rate": 6e-3 if job < 3 else 1e-9}}
        c4rl.train(tiny_settings(folder / str(2 * job) / "run", iterations=12, snapshots=4, **changes))
    return folder


def test_a_sweep_is_grouped_graded_and_judged(sweep, tmp_path, request):
    found = c4rl.compare([sweep], out=tmp_path, **QUICK)
    assert json.loads((tmp_path / "compare.json").read_text()) == found
    good, bad = found["groups"]
    assert (good["settings"], bad["settings"]) == (
        {"learner.learning_rate": 6e-3},
        {"learner.learning_rate": 1e-9},
    )
    assert bad["runs"] == [str(sweep / job / "run") for job in ("6", "8", "10")]

    report = c4rl.evaluate(
        [f"{run}@0" for run in good["runs"]], suite_seconds=1, budgets=[], out=tmp_path / "e"
    )
    rates = [details["mean_error_rate"] for details in report["accuracy_details"].values()]
    assert good["error_rates"] == pytest.approx(rates) and report["suite"] == found["suite"]
    margin = 4.3027 * np.std(rates, ddof=1) / 3**0.5  # Student's t for two degrees of freedom
    assert list(good["error_rate"].values()) == pytest.approx(
        np.mean(rates) + margin * np.array([0, -1, 1]), 1e-4
    )

    (gap,) = found["differences"]
    assert gap["mean"] == pytest.approx(bad["error_rate"]["mean"] - np.mean(rates))
    assert gap["verdict"] == "worse" and 0 < gap["low"] < gap["mean"] < gap["high"]
    assert [point["positions"] for point in good["curve"]] == [3072, 6144, 9216, 12288]
    assert good["curve"][-1]["mean"] == pytest.approx(np.mean(rates))
    assert 3072 < good["cost_to_target"]["positions"]["mean"] <= 12288 and bad["cost_to_target"] == {}

    with (tmp_path / "groups.csv").open() as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["baseline", "worse"]
    with (tmp_path / "seed_curves.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["run"] == good["runs"][1]]
    assert [(row["seed"], row["iterations"]) for row in rows] == [
        ("1", each) for each in ("3", "6", "9", "12")
    ]
    assert float(rows[-1]["error_rate"]) == pytest.approx(rates[1])
    assert (tmp_path / "figures/error_by_positions.pdf").read_bytes().startswith(b"%PDF")
    assert ElementTree.parse(tmp_path / "figures/final_error.svg").getroot().tag.endswith("svg")
    events = EventAccumulator(str(min((tmp_path / "tensorboard").iterdir()))).Reload()
    assert events.Scalars("error_by_positions/high")[-1].value == pytest.approx(good["error_rate"]["high"])

    page = (tmp_path / "compare.html").read_text()
    assert page.count("<svg") == 5 and ">million positions</text>" in page and "http" not in page
    assert (
        "Budget: iterations=12 (" in page
        and "Budget: iterations=12" in (tmp_path / "figures/final_error.svg").read_text()
    )

    request.getfixturevalue("no_figures")
    turned = c4rl.compare(
        sweep, baseline=bad["runs"][1], labels=["good", "bad"], points=1, out=tmp_path, **QUICK
    )
    assert [(each["name"], each["seeds"]) for each in turned["groups"]] == [
        ("bad", [1, 0, 2]),
        ("good", [0, 1, 2]),
    ]
    (back,) = turned["differences"]
    assert (back["verdict"], back["high"]) == ("better", pytest.approx(-gap["low"]))
    assert len(list((tmp_path / "tensorboard").iterdir())) == 2


def test_runs_that_cannot_be_compared_are_named(sweep, cli, no_figures):
    shutil.copytree(sweep, "s")
    Path("s/2/run/player.safetensors").write_bytes(b"cut")
    config = Path("s/4/run/config.yaml")
    config.write_text(config.read_text().replace("iterations: 12", "iterations: 48"))
    shutil.copytree("s/6/run", "elsewhere")
    Path("s/copy").symlink_to("../elsewhere")
    Path("s/loop").symlink_to(".")
    c4rl.train(tiny_settings("s/other", iterations=1, game={"width": 4}))
    Path("notes").mkdir()
    done = cli("compare", "runs=[s,notes]", "out=c", "points=1", *ARGUMENTS)
    found = json.loads(Path("c/compare.json").read_text())
    reasons = {each["run"]: each["reason"] for each in found["left_out"]}
    for run, cause in {
        "s/2/run": "not a whole c4rl player",
        "s/4/run": "unfinished, at 25%",
        "s/copy": "repeats the seed of s/6/run",
        "s/other": "plays classic 4x4",
        "notes": "not a run folder",
    }.items():
        assert cause in reasons.pop(run) and run in done.out
    assert not reasons and found["differences"][0]["verdict"] == "cannot tell"
    assert "cannot judge the seeds' noise" in done.out
    for arguments, cause in [
        ([], "runs is empty"),
        (["runs=s", "labels=[20,20]"], "2 different names.*rate=0.006; .*rate=1e-09"),
        (["runs=gone"], "no folder gone"),
        (["runs=s/4"], "no run to compare.*unfinished"),
        (["runs=s", "baseline=s/2/run"], "no baseline to compare.*not a whole"),
    ]:
        done = cli("compare", *arguments)
        assert done.code == 2 and len(done.err) == 1 and re.search(cause, done.err[0])


def test_names_stay_text_in_the_page_the_csv_and_the_figures(sweep, cli):
    names = ["=1+1", "<script>$x^$"]
    c4rl.compare([sweep / "0", sweep / "6"], labels=names, points=1, out="c", **QUICK)
    page = Path("c/compare.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "http" not in page
    assert f"=1+1 is the group of {sweep / '0' / 'run'}." in page  # so that a label on the wrong group shows
    assert Path("c/runs.csv").read_text().splitlines()[1].startswith("'=1+1,")


def test_an_outside_learners_settings_stay_text_and_leave_our_columns_alone(cli, no_figures):
    settings = {"=1+1": "\t=2+2", "-lr": "\r=3+3", "group": "mine", "seeds": 7, "verdict": "good"}
    with c4rl.Curves("mine", SMALL, settings, positions=120) as curves:
        curves.record("random", positions=10)
    c4rl.compare("mine", labels=["first"], out="c", **QUICK)
    with Path("c/groups.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["'=1+1"], row["'-lr"]) == ("'\t=2+2", "'\r=3+3")
    assert [row[key] for key in ("group", "seeds", "verdict")] == ["first", "1", "baseline"]
    assert [row[f"setting_{key}"] for key in ("group", "seeds", "verdict")] == ["mine", "7", "good"]
    shown, _ = settings_rows("c/tensorboard/01_first")
    assert [shown[key].string_value for key in ("group", "setting_group")] == ["first", "mine"]


@pytest.mark.parametrize("rates", [[1, 10, 100], [0, 1, 10, 100]])
def test_errors_have_a_log_axis_that_can_show_zero(rates):
    from c4rl.reports.figures import _curves
    from c4rl.reports.plots import Plot

    points = list(enumerate(rates))
    axes = _curves(Plot("", "", "", {"a": points}, has_log_errors=True), {"a": "red"})
    heights = (axes.transData + axes.transAxes.inverted()).transform(points)[:, 1]
    assert heights[-1] - heights[-2] == pytest.approx(heights[-2] - heights[-3])
    assert -1e-9 < heights[0] < heights[1] < heights[-1] < 1


def test_a_band_of_elo_is_not_cut_off_at_zero():
    from c4rl.reports.figures import _curves
    from c4rl.reports.plots import Plot

    plot = Plot("", "", "", {"a": [(1, 10), (2, 20)]}, {"a": [(-40, 60), (-30, 70)]})
    low, high = _curves(plot, {"a": "red"}).get_ylim()
    assert low <= -40 and high >= 70


def retold(source, target, **training):
    """A copy of a run, whose player tells another story."""
    shutil.copytree(source, target)
    player = c4rl.Player.load(target)
    Path(target, "player.safetensors").write_bytes(
        replace(player, training=merged(player.training, training)).to_bytes()
    )


def test_an_idea_is_not_blamed_for_running_as_plain_torch(sweep, cli, no_figures):
    why = "Same has its own forward"
    for job in range(6):
        retold(sweep / str(2 * job) / "run", f"plain/{job}", not_compiled=why)
    good, bad = ([sweep / str(2 * job) for job in jobs] for jobs in ((0, 1, 2), (3, 4, 5)))

    def verdict(*runs):
        (found,) = c4rl.compare(runs, points=1, out="c", **QUICK)["differences"]
        return found["verdict"], all(
            each in Path("c/compare.html").read_text() for each in (why, "network.compiled=false")
        )

    assert verdict(*good, "plain/3", "plain/4", "plain/5") == ("cannot tell", True)
    assert verdict("plain/3", "plain/4", "plain/5", *good) == ("cannot tell", True)
    assert verdict(*bad, "plain/0", "plain/1", "plain/2") == ("better", True)
    assert verdict("plain") == ("worse", False)


def test_tied_groups_reach_the_default_target(sweep, tmp_path, no_figures):
    for runs in (["0", "2"], ["2", "0"]):
        tied = {"by": "folder", "confidence": 0.9999}  # so that neither is clearly worse
        found = c4rl.compare([sweep / each for each in runs], points=1, out=tmp_path, **tied, **QUICK)
        assert len({each["error_rates"][0] for each in found["groups"]}) == 2
        assert all(each["cost_to_target"] for each in found["groups"])


def test_curves_count_the_time_of_learning_and_not_that_of_grading(tmp_path, monkeypatch):
    now = [100]
    monkeypatch.setattr(time, "process_time", lambda: now[0])

    def tick(*_):
        now[0] += 1

    class Slow:
        __init__ = warm_up = close = tick

        def act(self, position):
            tick()
            return position.legal_actions()[0]

    monkeypatch.setattr("c4rl.reports.events.EventLog.scalars", tick)  # the last thing that `record` does
    with c4rl.Curves(tmp_path, SMALL, positions=120) as curves:
        for number in (1, 2):
            now[0] += 7
            curves.record(Slow, positions=number)
            assert curves.cpu_seconds == 7 * number and now[0] > 100 + 7 * number


def test_outside_learners_stand_beside_ours(sweep, cli, no_figures):
    def learn(folder, agents, **settings):
        with c4rl.Curves(folder, SMALL, settings, positions=120) as curves:
            for number, agent in enumerate(agents, start=1):
                rate = curves.record(agent, positions=100 * number)
        return rate

    learn("out/net/0", ["random"] * 3)  # is replaced
    for seed in range(2):
        run = sweep / str(2 * seed) / "run"
        learn(
            f"out/net/{seed}", [f"{min(run.glob('snapshots/*'))}@2", f"{run}@2"], algorithm="net", seed=seed
        )
    rates = [
        learn(f"out/side/{i}", [lambda position, i=i: position.legal_actions()[-i]], algorithm="side")
        for i in range(2)
    ]
    with pytest.raises(AttributeError), c4rl.Curves("out/crash", SMALL, positions=120) as curves:
        curves.record("random", 10).crash()
    done = cli("compare", f"runs=[{sweep / '0'},{sweep / '2'},out]", "out=c", *ARGUMENTS)
    found = json.loads(Path("c/compare.json").read_text())
    ours, net, side = found["groups"]
    assert [each["name"] for each in found["groups"]] == ["c4rl", "algorithm=net", "algorithm=side"]
    assert net["error_rates"] == ours["error_rates"] and net["seeds"] == [0, 1]  # with our search, not @2
    assert [point["positions"] for point in net["curve"]] == [100, 200] and net["cost"]["cpu_seconds"] > 0
    assert side["error_rates"] == pytest.approx(rates) and "as recorded" in done.out
    assert (
        "ended in an exception" in found["left_out"][0]["reason"] and "times the processor time" in done.out
    )
    with pytest.raises(c4rl.UserError, match="graded on other positions"):
        c4rl.compare("out", positions=5, **QUICK)


def settings_rows(folder):
    events = EventAccumulator(str(folder)).Reload()
    content = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    return parse_session_start_info_plugin_data(content).hparams, events


def test_an_extended_run_has_whole_curves_on_each_axis_and_one_true_row(tmp_path, monkeypatch):
    from c4rl.runs.monitor import Monitor

    def record(self, iteration, totals, player, stop):  # whatever the clock says
        self._measure(player(), totals, stop)

    class Crash(c4rl.Callback):
        def on_iteration(self, run):
            assert run.totals.iterations != 5

    monkeypatch.setattr(Monitor, "record", record)
    c4rl.train(tiny_settings(tmp_path, iterations=3, monitor={"positions": 60}))
    with pytest.raises(AssertionError):
        c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=9), callbacks=[Crash()])
    run = c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=6, learner={"reuse": 1}))
    row, events = settings_rows(tmp_path)
    assert (row["iterations"].number_value, row["learner.reuse"].number_value) == (6, 1)
    assert [each.value for each in events.Scalars("final/error_rate")] == [pytest.approx(run.error_rate)]
    by_iteration, by_positions = events.Scalars("error/mean"), events.Scalars("error_by_positions/mean")
    assert [each.step for each in by_positions] == [1024 * each.step for each in by_iteration]
    assert [each.step for each in by_iteration] == [1, 2, 3, 4, 5, 6]
    assert events.Scalars("error_by_evaluations/mean")[-1].step == run.totals.evaluations
    assert len(events.Scalars("error_by_cpu_seconds/mean")) == 6


def test_an_outside_learner_gets_the_same_curves(small_run, tmp_path):
    with c4rl.Curves(tmp_path, SMALL, {"learner": "mine"}, positions=300) as curves:
        naive = curves.record(lambda position: position.legal_actions()[0], positions=10)
        assert curves.record(f"{small_run.run_dir}@64", positions=500) == small_run.error_rate < naive
    (row, events), (our_row, ours) = settings_rows(tmp_path), settings_rows(small_run.run_dir)
    assert row["suite"] == our_row["suite"] and row["learner"].string_value == "mine"
    assert set(events.Tags()["scalars"]) <= set(ours.Tags()["scalars"])
    assert [each.step for each in events.Scalars("error_by_positions/mean")] == [10, 500]


def test_a_suite_depends_on_its_settings_and_not_on_the_cache_or_the_clock(tmp_path, monkeypatch):
    from c4rl.evaluation.suites import default_suite

    def digest(seconds):
        return describe_suite(default_suite(c4rl.Rules(6, 5), seconds))["hash"]

    monkeypatch.setenv("C4RL_CACHE", str(tmp_path))
    short, longer = digest(0.2), digest(0.4)
    assert digest(0.2) == short != longer
    for file in tmp_path.glob("suites/*"):
        file.write_text(file.read_text().replace("1", "2", 9))
    hours = iter(range(0, 10**12, 3600))
    monkeypatch.setattr(time, "monotonic", lambda: next(hours))
    assert digest(0.2) == short
    assert describe_suite(curve_suite(SMALL, 60))["hash"] == "9663d667781b"  # the same on every machine


def test_a_read_only_cache_still_gives_its_suites(tmp_path, monkeypatch):
    monkeypatch.setenv("C4RL_CACHE", str(tmp_path))
    made = describe_suite(curve_suite(SMALL, 12))
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    monkeypatch.setattr("c4rl.evaluation.suites.generate_suite", None)
    assert describe_suite(curve_suite(SMALL, 12)) == made


def test_an_unwritable_cache_is_not_swapped_for_another(tmp_path, monkeypatch):
    monkeypatch.setenv("C4RL_CACHE", str(tmp_path))
    (tmp_path / "suites").write_text("in the way")
    assert curve_suite(SMALL, 12) and os.environ["C4RL_CACHE"] == str(tmp_path)


def test_a_limit_in_nodes_leaves_the_same_positions_unknown_with_any_threads():
    from c4rl.evaluation.suites import default_suite
    from c4rl.solver.judge import RepeatableJudge
    from c4rl.solver.scores import UNPROVEN

    suite = default_suite(c4rl.Rules(), 0)[1].take(100)
    one, other = (RepeatableJudge(c4rl.Rules(), 3000, threads=n).scores(suite.positions) for n in (1, 3))
    assert (one == other).all() and 0.02 < np.mean(one == UNPROVEN) < 0.9
    assert (one == suite.scores)[one != UNPROVEN].all()


@pytest.mark.parametrize(
    ("agents", "result"), [(["perfect", "random"], "passed"), (["random", "perfect"], "failed")]
)
def test_a_match_stops_once_its_sequential_test_is_decided(tmp_path, agents, result):
    report = c4rl.evaluate(agents, game=SMALL, tasks=["matches"], games=2000, sprt=[0, 50], out=tmp_path)
    (pair,) = report["matches"]["pairs"]
    assert (
        pair["sprt"]["result"] == result
        and 2 * sum(pair["sprt"]["pair_counts"]) == pair["distinct_games"] < 100
    )
    assert result in (tmp_path / "report.html").read_text()


def test_repeats_of_two_games_decide_no_sequential_test(tmp_path):
    agents = ["pretrained@0", lambda position: position.legal_actions()[0]]
    report = c4rl.evaluate(agents, tasks=["matches"], games=64, sprt=[0, 50], opening_plies=0, out=tmp_path)
    assert report["matches"]["pairs"][0]["sprt"]["result"] == "undecided"


def test_a_spec_takes_search_settings_one_by_one():
    search = c4rl.load_agent("pretrained@60+gumbel+c_puct=3+proofs=false+q_scale=1e+1").search
    assert (search.algorithm, search.c_puct, search.proofs, search.q_scale) == ("gumbel", 3, False, 10)
    for ending, cause in [
        ("@9+cpuct=3", "did you mean c_puct"),
        ("@9+c_puct=x", "a number"),
        ("+c_puct=3", "@600"),
    ]:
        with pytest.raises(c4rl.UserError, match=cause):
            c4rl.load_agent(f"pretrained{ending}")


@pytest.mark.parametrize("game", ["classic", "popout"])
def test_every_mistake_is_written_as_a_position_file(cli, no_figures, game):
    def leftmost(position):
        return position.legal_actions()[0]

    def graded(agents, **more):
        report = c4rl.evaluate(agents, game={"variant": game}, suite_seconds=1, out="out", **more)
        return report["accuracy_details"]["leftmost"]["pooled"]

    first = graded(["random", leftmost], positions=20)
    shutil.copy("out/mistakes/02_leftmost.txt", "m.txt")
    again = graded([leftmost], suite="m.txt")
    assert 0 < first["mistakes"] == again["positions"] == again["mistakes"]
    assert cli("solve", f"game={game}", "file=m.txt", "verify=true").code == 0
    assert [path.name for path in Path("out").glob("*/0*")] in (
        ["01_leftmost", "01_leftmost.txt"],
        ["01_leftmost.txt", "01_leftmost"],
    )
