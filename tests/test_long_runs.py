"""Nothing is lost: resuming, crashes, damage, and several processes."""

import errno
import multiprocessing
import os
import re
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY_ARGUMENTS, tiny_settings
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import c4rl
from c4rl import UserError
from c4rl.networks.player import Player
from c4rl.runs.checkpoints import load_checkpoint, tidy_after_crash
from c4rl.runs.status import Interrupted
from c4rl.system.run_folder import RunFolder

ITERATIONS = 30


class Crash(Exception):
    pass


class At(c4rl.Callback):
    def __init__(self, iteration, action):
        self.iteration, self.action = iteration, action

    def on_iteration(self, run):
        if run.totals.iterations == self.iteration:
            self.action()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition, *processes):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        for process in processes:
            assert process.is_alive(), process.log.read_text()
        time.sleep(0.005)


@pytest.fixture
def start(tmp_path_factory):
    """Runs a script in a process of its own, with `names` as its globals. All share one import of torch."""
    context, started = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload(["c4rl.cli.commands.train", "torch._dynamo"])

    def start(script, **names):
        log = tmp_path_factory.mktemp("process") / "output"
        head = "import os; from c4rl.cli import main; out = log.open('w'); "
        head += "os.dup2(out.fileno(), 1); os.dup2(out.fileno(), 2)\n"
        started.append(process := context.Process(target=exec, args=(head + script, names | {"log": log})))
        process.log = log
        process.start()
        return process

    yield start
    for process in started:
        process.kill()
        process.join()


def checkpoints(folder):
    return sorted(folder.glob("checkpoints/*.pt"))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return Player.load(
        c4rl.train(tiny_settings(tmp_path_factory.mktemp("whole"), iterations=ITERATIONS)).player
    ).weights


def test_killed_and_continued_gives_the_same_weights_and_curves(tmp_path, undisturbed, start):
    settings = [*TINY_ARGUMENTS, f"iterations={ITERATIONS}", "checkpoint_seconds=0", f"run_dir={tmp_path}"]
    process = start("main(['train', *settings])", settings=settings)
    wait_for(lambda: len(checkpoints(tmp_path)) == 2, process)
    time.sleep(0.02)
    process.kill()
    process.join()
    assert load_checkpoint(RunFolder(tmp_path))["totals"]["iterations"] < ITERATIONS
    np.testing.assert_equal(
        Player.load(c4rl.train(c4rl.TrainSettings(run_dir=tmp_path)).player).weights, undisturbed
    )
    steps = [event.step for event in EventAccumulator(str(tmp_path)).Reload().Scalars("selfplay/games")]
    assert steps == list(range(1, ITERATIONS + 1))


def test_signals_in_the_middle_of_learning_are_undone(tmp_path, undisturbed, monkeypatch, cli):
    signals = {10: signal.SIGINT, 20: signal.SIGTERM}

    def rate(self, progress, original=c4rl.Learner.learning_rate):
        if self.steps in signals:
            signal.raise_signal(signals.pop(self.steps))
        return original(self, progress)

    monkeypatch.setattr(c4rl.Learner, "learning_rate", rate)
    with pytest.raises(Interrupted):
        c4rl.train(tiny_settings(tmp_path, iterations=ITERATIONS))
    assert "To continue" in cli("train", f"run_dir={tmp_path}").out and not signals
    np.testing.assert_equal(
        Player.load(c4rl.train(c4rl.TrainSettings(run_dir=tmp_path)).player).weights, undisturbed
    )


@pytest.fixture(scope="module")
def crashed_run(tmp_path_factory):
    """Its checkpoints are of iterations 26 and 27, and it has a snapshot of each."""

    def crash():
        raise Crash

    folder = tmp_path_factory.mktemp("crashed")
    settings = tiny_settings(folder, iterations=ITERATIONS, checkpoint_seconds=0, snapshots=ITERATIONS)
    with pytest.raises(Crash):
        c4rl.train(settings, callbacks=[At(28, crash)])
    return folder


@pytest.fixture
def crashed(crashed_run, tmp_path):
    return shutil.copytree(crashed_run, tmp_path / "run")


@pytest.mark.parametrize("damage", ["cut", "flip"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(crashed, undisturbed, caplog, damage):
    older, newest = checkpoints(crashed)
    content = bytearray(newest.read_bytes())
    content[len(content) // 2] ^= 1
    newest.write_bytes(content[:-100] if damage == "cut" else content)
    np.testing.assert_equal(
        Player.load(c4rl.train(c4rl.TrainSettings(run_dir=crashed)).player).weights, undisturbed
    )
    assert f"continuing from {older.name}" in caplog.text


@pytest.mark.parametrize("code", [errno.ESTALE, errno.EIO, errno.EACCES])
def test_a_checkpoint_that_cannot_be_read_for_now_changes_nothing(crashed, monkeypatch, code):
    before, newest = contents(crashed), checkpoints(crashed)[-1]

    def flaky(path, *arguments, original=Path.open, **named):
        if path == newest:
            raise OSError(code, os.strerror(code))
        return original(path, *arguments, **named)

    with monkeypatch.context() as patched, pytest.raises(UserError, match=f"cannot read .*{newest.name}"):
        patched.setattr(Path, "open", flaky)
        c4rl.train(c4rl.TrainSettings(run_dir=crashed))
    assert contents(crashed) == before


def test_tidying_after_a_crash_deletes_only_our_own_files(crashed):
    ours = [".player.safetensors.1f2e3d4c.partial", "checkpoints/.iteration_000028.pt.1f2e3d4c.partial"]
    theirs = [
        ".notes.txt.partial",
        "plots/.player.safetensors.1.partial",
        "snapshots/iteration_000099.safetensors",
    ]
    for name in ours + theirs:
        (crashed / name).parent.mkdir(exist_ok=True)
        (crashed / name).write_text("text")
    kept = shutil.copy(crashed / "player.safetensors", crashed / "snapshots/iteration_000098.safetensors")
    before = contents(crashed)
    tidy_after_crash(RunFolder(crashed), 26)
    gone = before.keys() - contents(crashed).keys()
    assert (
        gone == {crashed / name for name in [*ours, "snapshots/iteration_000027.safetensors"]}
        and kept.exists()
    )


def test_a_run_with_no_whole_checkpoint_is_not_overwritten(tmp_path):
    player = c4rl.train(tiny_settings(tmp_path)).player
    before = player.read_bytes()
    checkpoints(tmp_path)[0].write_bytes(b"")
    with pytest.raises(UserError, match=r"no whole checkpoint.*init="):
        c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=9))
    assert player.read_bytes() == before


def test_a_full_disk_and_a_diverging_loss_leave_the_checkpoint_intact(tmp_path, monkeypatch):
    c4rl.train(tiny_settings(tmp_path))

    def fail_for_checkpoints(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(UserError, match=r"No space left.*intact"):
        patched.setattr(os, "fsync", fail_for_checkpoints)
        c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=8))
    with pytest.raises(UserError, match=r"diverged.*intact"):
        c4rl.train(
            tiny_settings(tmp_path, iterations=12, checkpoint_seconds=0, learner={"learning_rate": 1e20})
        )
    assert load_checkpoint(RunFolder(tmp_path))["totals"]["iterations"] == 6
    assert not list(tmp_path.rglob("*.partial"))


def test_a_finished_run_is_extended_with_its_saved_settings(cli):
    cli("train", *TINY_ARGUMENTS, "run_dir=r", "iterations=4", "seed=5", "learner.reuse=1", "snapshots=3")
    assert cli("train", "run_dir=r", "iterations=12", "learner.reuse=3.0").code == 0
    training = Player.load("r").training
    assert (training["iterations"], training["settings"]["seed"], training["settings"]["minutes"]) == (
        12,
        5,
        None,
    )
    assert (training["settings"]["learner"]["reuse"], training["settings"]["learner"]["batch_size"]) == (
        3,
        128,
    )
    assert sorted(os.listdir("r/snapshots")) == [
        f"iteration_{number:06}.safetensors" for number in (4, 8, 12)
    ]


def test_a_run_that_has_spent_its_budget_stays_as_it_is(cli, small_run):
    folder = shutil.copytree(small_run.run_dir, small_run.run_dir.with_name("copy"))
    before = contents(folder)
    done = cli("train", f"run_dir={folder}", "learner.reuse=9", "iterations=3")
    assert done.code == 0 and "raise minutes or iterations" in done.err[0]
    assert before == contents(folder)


def test_a_run_folder_of_format_1_keeps_continuing(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("data") / "run_format_1", tmp_path / "old")
    before = Player.load(folder).training
    run = c4rl.train(c4rl.TrainSettings(run_dir=folder, iterations=before["iterations"] + 1))
    assert run.totals.positions == before["positions"] + 8 * 8 and "loss/policy" in run.figures


def test_a_section_given_in_python_keeps_its_other_saved_values():
    asked = c4rl.TrainSettings(learner=c4rl.LearnerSettings(reuse=1))
    learner = asked.continuing(tiny_settings("r")).learner
    assert (learner.reuse, learner.batch_size) == (1, 128)


def test_what_would_harm_a_folder_is_refused(cli, tmp_path, small_run):
    shutil.copytree(small_run.run_dir, "r")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "config.yaml").write_text("mine: true")
    before = contents(tmp_path)
    for arguments, cause in [
        (["run_dir=notes"], "something other than a c4rl run"),
        (["run_dir=r", "game.width=6"], "5x4 connect 4, not classic 6x4"),
        (["run_dir=r", "network=resnet"], "lines 1x32, not resnet"),
        (["run_dir=r", "init=r"], "init starts a new run"),
        (["run_dir=new", "init=r", "game=popout"], "init=r is for classic"),
        (
            ["run_dir=new", "learner.replay_capacity=1000000000000"],
            "GB of memory.*lower learner.replay_capacity",
        ),
    ]:
        refused = cli("train", *arguments)
        assert refused.code != 0 and len(refused.err) == 1 and re.search(cause, refused.err[0])
    assert before == contents(tmp_path)


def test_a_second_trainer_is_refused_while_evaluation_works(tmp_path):
    seen = []

    def meddle():
        with pytest.raises(UserError, match=r"another trainer.*\.lock"):
            c4rl.train(c4rl.TrainSettings(run_dir=tmp_path))
        seen.append(c4rl.load_agent(tmp_path).player.training["iterations"])

    c4rl.train(tiny_settings(tmp_path, iterations=3, checkpoint_seconds=0), callbacks=[At(3, meddle)])
    assert seen == [2]


def test_init_starts_from_a_player(tmp_path, small_run):
    run = c4rl.train(
        c4rl.TrainSettings(run_dir=tmp_path, init=small_run.player, iterations=1, monitor={"positions": 0})
    )
    np.testing.assert_equal(
        Player.load(run.player).weights, Player.load(small_run.player).weights
    )  # no replay yet
    assert run.settings.selfplay.games == small_run.settings.selfplay.games


RANK_SCRIPT = """
import hashlib
from c4rl.runs.trainer import Trainer

def state(self, original=Trainer.state):
    weights = b"".join(value.tobytes() for value in self.player().weights.values())
    games = self.parts.groups[0].states.tobytes()
    print("DIGESTS", *(hashlib.md5(each).hexdigest() for each in (weights, games)), flush=True)
    return original(self)

Trainer.state = state
os.environ.update(world)
for port, arguments in sessions:
    os.environ["MASTER_PORT"] = port
    main(arguments)
"""


@pytest.fixture
def start_ranks(tmp_path, start):
    """Starts two processes as torchrun would. They train once for each list of settings, in turn."""

    def start_ranks(*sessions):
        with ExitStack() as held:
            probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in sessions]
            ports = [str(probe.getsockname()[1]) for probe in probes]
        world = {"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
        world["GLOO_SOCKET_IFNAME"] = socket.if_nameindex()[0][1]  # the loopback interface
        trains = [["train", f"run_dir={tmp_path}", "device=cpu", *settings] for settings in sessions]
        sessions = list(zip(ports, trains, strict=True))
        return [start(RANK_SCRIPT, world=world | {"RANK": rank}, sessions=sessions) for rank in "01"]

    return start_ranks


def test_two_ranks_share_weights_survive_a_death_and_continue_as_one(tmp_path, start_ranks):
    first = [*TINY_ARGUMENTS, "iterations=3", "checkpoint_seconds=0"]
    leader, other = start_ranks(first, ["iterations=6"], ["iterations=100000"])
    wait_for(lambda: any(each.stem > "iteration_000006" for each in checkpoints(tmp_path)), leader, other)
    other.kill()
    leader.join(60)
    outputs = [process.log.read_text() for process in (leader, other)]
    assert "another process of this run has stopped" in outputs[0]
    digests = [re.findall(r"DIGESTS (\w+) (\w+)", text)[:6] for text in outputs]  # 3 begun, 3 continued
    assert len(set(digests[0])) == 6, outputs
    for (weights, games), (other_weights, other_games) in zip(*digests, strict=True):
        assert weights == other_weights and games != other_games

    pair = load_checkpoint(RunFolder(tmp_path))
    run = c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=pair["totals"]["iterations"] + 1))
    assert run.totals.positions == pair["totals"]["positions"] + 2 * 32 * 16
    assert run.figures["selfplay/replay_size"] > max(len(rank["replay"]["values"]) for rank in pair["ranks"])


def test_a_sweep_gives_each_job_a_run_folder(cli):
    assert "at least 0" in cli("train", "--multirun", "seed=1,-1").err[0]
    assert cli("train", "-m", *TINY_ARGUMENTS, "iterations=2", "seed=1,2", "run_dir=my sweep").code == 0
    assert [Player.load(f"my sweep/{job}/seed={job + 1}").training["settings"]["seed"] for job in (0, 1)] == [
        1,
        2,
    ]
    assert os.listdir() == ["my sweep"]
    assert "24x5 board" in cli("train", "-m", "game.width=24", "game.height=4,5").err[0]


@pytest.mark.parametrize(("rate", "optimizer"), [(1e40, "adamw"), (1e25, "adamw"), (1e40, "sgd")])
def test_one_ruinous_step_is_never_saved(tmp_path, rate, optimizer):
    c4rl.train(tiny_settings(tmp_path, iterations=2))
    ruin = {"learning_rate": rate, "reuse": 0.01, "reuse_counts": "moves", "optimizer": optimizer}
    with pytest.raises(UserError, match=r"diverged.*intact"):
        c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=3, learner=ruin))
    run = c4rl.train(
        c4rl.TrainSettings(run_dir=tmp_path, iterations=4, learner={"learning_rate": 1e-3, "reuse": 1})
    )
    assert run.figures["loss/policy"] < 2


def test_a_finished_run_gets_its_damaged_player_back(tmp_path):
    player = c4rl.train(tiny_settings(tmp_path, iterations=2)).player
    weights = Player.load(player).weights
    player.write_bytes(player.read_bytes()[:1000])
    np.testing.assert_equal(
        Player.load(c4rl.train(c4rl.TrainSettings(run_dir=tmp_path)).player).weights, weights
    )


def test_a_closed_pipe_saves_the_run_and_blames_no_disk(tmp_path, monkeypatch, cli):
    reading, writing = os.pipe()
    monkeypatch.setattr("c4rl.reports.progress._PLAIN_SECONDS", 0)
    threading.Thread(target=lambda: (os.read(reading, 1), os.close(reading))).start()  # as `head` does
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", pipe)
        errors = cli("train", *TINY_ARGUMENTS, "iterations=1000", "run_dir=r").err
    assert not errors and 0 < load_checkpoint(RunFolder(tmp_path / "r"))["totals"]["iterations"] < 1000
