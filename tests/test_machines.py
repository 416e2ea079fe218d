"""Containers, clusters, Windows and fresh laptops, on files and mocks. test_gpu.py has the GPUs."""

import errno
import importlib.util
import os
import platform
import signal
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import tiny_settings
from numba.core.compiler_lock import global_compiler_lock

import c4rl
from c4rl import UserError
from c4rl.compiled import cache, kernel
from c4rl.networks.player import Player
from c4rl.runs import devices, world
from c4rl.runs.preparation import device_for
from c4rl.solver.table import new_table
from c4rl.system import folders, machine
from c4rl.system.run_folder import RunFolder

V1 = {"cpu/cpu.cfs_period_us": "100000", "cpu/cpu.cfs_quota_us": "-1"}


@pytest.mark.parametrize(
    ("membership", "files", "slurm", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "200000 100000", "memory.max": "1000"}, {}, 2, 1000),
        (
            "0::/a/b",
            {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000", "a/memory.max": "7"},
            {},
            3,
            7,
        ),
        ("0::/a", {"a/cpu.max": "10000 100000", "a/memory.max": "max"}, {}, 1, None),
        ("4:cpu,cpuacct:/docker/1f", V1 | {"cpu/cpu.cfs_quota_us": "400000"}, {}, 4, None),
        ("4:cpu:/\n3:memory:/docker/1f/job\n0::/", V1 | {"memory/job/memory.limit_in_bytes": "9"}, {}, 64, 9),
        (None, {}, {"SLURM_CPUS_PER_TASK": "6", "SLURM_CPUS_ON_NODE": "12"}, 6, None),
        (None, {}, {"SLURM_CPUS_ON_NODE": "128"}, 64, None),
    ],
)
def test_limits_on_a_host_of_64_cores(tmp_path, monkeypatch, membership, files, slurm, cores, memory):
    for name, content in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "environ", slurm)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=10**12))
    assert (machine.usable_cores(), machine.total_memory()) == (cores, memory or 10**12)


def test_a_table_that_cannot_be_had_is_named():
    with pytest.raises(UserError, match="table_mb"):
        new_table(1 << 40, np.dtype(np.int64))


def twice(number):
    return 2 * number


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Calls a kernel as a new process would. Returns whether it had to be compiled."""
    monkeypatch.setattr(cache, "_folder_for", lambda _: tmp_path / "kernels" / "twice-0")

    def call(number=21):
        fresh = kernel(twice)
        assert fresh(number) == 2 * number
        return bool(fresh.stats.cache_misses)

    return call


def test_a_damaged_kernel_costs_one_recompile(start, tmp_path):
    assert start() and not start()
    (file,) = tmp_path.glob("kernels/*/*")
    assert start(0.25)
    (other,) = set(tmp_path.glob("kernels/*/*")) - {file}
    whole = file.read_bytes()
    for damaged in (
        b"",
        whole[:-9],
        whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:],
        other.read_bytes(),
    ):
        file.write_bytes(damaged)
        assert start() and not start()


def test_another_processor_has_its_own_kernels(start, monkeypatch):
    assert start()
    with monkeypatch.context() as other_node:
        other_node.setattr(type(kernel(twice).targetctx.codegen()), "magic_tuple", lambda _: ("other",))
        assert start() and not start()
    assert not start()


def test_an_unwritable_cache_costs_a_recompile(start, tmp_path, caplog):
    (tmp_path / "kernels").write_text("in the way")
    assert start() and start() and caplog.text.count("C4RL_CACHE") == 1


def test_ctrl_c_waits_for_a_gap_between_the_compilers_steps():
    steps = []
    with pytest.raises(KeyboardInterrupt), global_compiler_lock:
        signal.raise_signal(signal.SIGINT)
        steps.append("finished")
        with global_compiler_lock:
            steps.append("begun")
    assert steps == ["finished"] and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_listed_gpu_that_does_not_work_is_not_passed_over_in_silence(monkeypatch, caplog):
    """As with a driver that is too old: torch counts the card, and then fails to use it."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 100)
    monkeypatch.setenv("LOCAL_RANK", "99")
    alone = world.World(devices.CPU)
    assert devices.choose_device("auto", alone.share) == devices.CPU
    assert "Training on the CPU: torch cannot run on GPU 99" in caplog.text
    with pytest.raises(UserError, match=r"cannot run on GPU 99.*device=cpu"):
        devices.choose_device("cuda", alone.share)


def test_auto_keeps_the_compiled_search():
    changes = [{}, {"device": "cuda"}, {"network": {"name": "resnet"}}, {"data": "games.npz"}]
    assert [device_for(tiny_settings(None, **each)) for each in changes] == ["cpu", "cuda", "auto", "auto"]


def test_a_run_saved_for_the_cpu_asks_for_no_gpu(tmp_path, monkeypatch):
    c4rl.train(tiny_settings(tmp_path, iterations=1, device="cpu"))
    monkeypatch.setattr(devices, "_try_card", lambda _: pytest.fail("a GPU was tried"))
    assert c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=2)).totals.iterations == 2


def test_training_leaves_torchs_threads_as_they_were(tmp_path):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert c4rl.train(tiny_settings(tmp_path, iterations=1, threads=1)).device == "cpu"
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


@pytest.fixture
def no_locks(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr("c4rl.system.run_folder._LEASE_SECONDS", 0.3)


def test_on_a_disk_with_no_locks_a_dead_node_blocks_no_requeue(tmp_path, monkeypatch, no_locks):
    lease = tmp_path / ".lease"
    with monkeypatch.context() as other_node:
        other_node.setattr("socket.gethostname", lambda: "node7")
        with RunFolder(tmp_path).claim():
            left_behind = lease.read_text()
    lease.write_text(left_behind)
    with RunFolder(tmp_path).claim():
        assert "node7" in left_behind and "node7" not in lease.read_text()
    assert not lease.exists()


def test_a_trainer_that_has_lost_its_lease_writes_no_more(tmp_path, no_locks):
    class TakenOver(c4rl.Callback):
        def on_start(self, run):
            (tmp_path / ".lease").unlink()

    with pytest.raises(UserError, match=r"has lost.*\.lease"):
        c4rl.train(tiny_settings(tmp_path, iterations=None, minutes=3), callbacks=[TakenOver()])
    assert not list(tmp_path.glob("checkpoints/*"))


def test_a_busy_leader_keeps_the_others_waiting(monkeypatch):
    wire, sent = SimpleQueue(), threading.Semaphore(0)

    def work():
        assert all(sent.acquire(timeout=60) for _ in range(3))
        return "graded"

    monkeypatch.setattr(world, "_HEARTBEAT_SECONDS", 0.001)
    monkeypatch.setattr(world, "_broadcast", lambda value: (wire.put(value), sent.release()))
    assert world.World(devices.CPU, 0, 2).lead(work) == "graded" and wire.qsize() > 3
    monkeypatch.setattr(world, "_broadcast", lambda _: wire.get_nowait())
    assert world.World(devices.CPU, 1, 2).lead(work) == "graded" and wire.empty()


def test_a_reader_on_windows_does_not_stop_training(tmp_path, monkeypatch, caplog):
    refusals, replace = iter([True] * 5), Path.replace

    def as_on_windows(new, old):
        if old.name == "player.safetensors" and next(refusals, False):
            raise PermissionError(13, "Access is denied")
        return replace(new, old)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(folders, "_REPLACE_RETRIES", 2)
    run = c4rl.train(tiny_settings(tmp_path, iterations=2, checkpoint_seconds=0))
    assert caplog.text.count("not saved this time") == 1 and not list(tmp_path.rglob("*.partial"))
    assert Player.load(run.player).training["iterations"] == 2


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    """The installer on Linux. Programs are not run: one succeeds if a word of it is among the `answers`."""
    spec = importlib.util.spec_from_file_location("install", Path(__file__).parents[1] / ".ci" / "install.py")
    install, ran, answers = importlib.util.module_from_spec(spec), [], {}
    monkeypatch.delenv("TORCH_INDEX", raising=False)
    spec.loader.exec_module(install)

    def output_of(*command):
        ran.append(" ".join(command))
        return next((answer for word, answer in answers.items() if word in command), None)

    install.output_of, install.run = output_of, lambda *command: ran.append(" ".join(command))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "mac_ver", lambda: ("",))

    def commands(**found):
        ran.clear(), answers.clear(), answers.update(found)
        install.main(".venv", "c4rl")
        return [each for each in ran if " -m " in each]

    return commands


def test_torch_comes_from_the_cpu_index_unless_there_is_a_gpu(laptop, capsys):
    venv, cpu, rest = laptop(torch="")
    assert "venv" in venv and "/whl/cpu" in cpu and "index" not in rest and "constraints.txt" in rest
    assert "usual" not in capsys.readouterr().out
    assert laptop() == [venv, cpu, rest] and "taking the usual one" in capsys.readouterr().out
    assert laptop(**{"nvidia-smi": "GPU 0: a card"}) == [venv, rest]


@pytest.mark.parametrize("minor", [9, 14])
def test_an_unsupported_python_makes_and_keeps_no_venv(laptop, monkeypatch, minor):
    assert "venv --clear" in laptop(**{"-c": str(minor)})[0]
    with monkeypatch.context() as patched:
        patched.setattr(sys, "version_info", (3, minor, 0))
        assert "-m venv" not in " ".join(laptop(**{"-c": "12"}))
        with pytest.raises(SystemExit, match=r"needs Python 3\.11 to 3\.13"):
            laptop()


def test_macs(laptop, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    for release, is_pinned in (("13.6", False), ("14.0", True)):
        monkeypatch.setattr(platform, "mac_ver", lambda release=release: (release,))
        _, only = laptop()
        assert ("constraints.txt" in only) == is_pinned
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match="Intel Macs"):
        laptop()
