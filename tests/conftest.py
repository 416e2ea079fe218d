import gc
import io
import math
import os
import pickle
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock
from hydra.core.config_store import ConfigStore
from hypothesis import settings

import c4rl
from c4rl.cli import main

os.environ["C4RL_CACHE"] = str(Path(__file__).parent.parent / ".tests_cache")  # not the user's
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # on a busy machine, spinning threads make torch 100 times slower
gc.set_threshold(100_000)  # Hydra and numba make many objects, and each collection walks all of torch
ConfigStore.__deepcopy__ = lambda store, _: store  # Hydra copies it for each command, and only reads the copy
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it in background jobs

SMALL = c4rl.Rules(5, 4)
VARIANTS = [c4rl.Rules(), c4rl.Rules(connect=5), c4rl.Rules(variant="popout"), c4rl.Rules(variant="pop10")]
TINY = {
    "game": {"width": 5, "height": 4},
    "network": {"width": 32, "blocks": 1},
    "selfplay": {"groups": 2, "games": 32, "moves": 16, "opening_plies": 6},
    "learner": {"batch_size": 128, "reuse": 0.5, "replay_capacity": 20_000},  # three steps an iteration
    "monitor": {"positions": 0},
}
TINY_ARGUMENTS = [
    f"{section}.{key}={value}" for section, values in TINY.items() for key, value in values.items()
]
C4RL = [sys.executable, "-m", "c4rl"]


# One worker compiles search and the learner, while the other runs what needs neither. The slowest follow.
FIRST = [
    *("training", "files", "parsing", "file_properties", "rules", "solver", "statistics", "variants"),
    *("hydra", "settings", "documented", "zugzwang", "long_runs", "search", "imports", "commands"),
]


def pytest_collection_modifyitems(items):
    order = {f"test_{name}": place for place, name in enumerate(FIRST)}
    items.sort(key=lambda item: order.get(item.path.stem, len(order)))


def pytest_sessionfinish():
    gc.freeze()  # or the last collections take seconds


def tiny_settings(run_dir, **changes):
    """However slow the machine, a run saves only at its end, unless the test says otherwise."""
    return c4rl.TrainSettings(run_dir=run_dir, iterations=6, checkpoint_seconds=1e6, **TINY).updated(changes)


class Pause(c4rl.Callback):
    def on_iteration(self, run):
        if run.totals.iterations == 3:
            run.stop()


def untrained_player(rules, name="lines", seed=0):
    """Random weights, large enough that every input shows in the output."""
    import torch

    from c4rl.networks.base import build_network, weights_of
    from c4rl.networks.player import Player

    torch.manual_seed(seed)
    network = c4rl.NetworkSettings(name, width=40 if name == "lines" else 8, blocks=1)
    weights, rng = weights_of(build_network(rules, network)), np.random.default_rng(seed)
    for key, value in weights.items():
        if value.dtype == np.float32 and value.ndim != 4:
            value += rng.uniform(-0.1, 0.1, value.shape).astype(np.float32) * (1 if "embed" in key else 0.5)
    return Player(rules, network, c4rl.SearchSettings(algorithm="puct", simulations=50), weights)


@pytest.fixture(scope="session")
def small_run(tmp_path_factory, worker_id):
    """A few seconds of training on 5x4. The first worker that asks trains it for all."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    kept, monitor = shared / "small.pickle", {"positions": 300, "time_share": 0.2}
    with FileLock(shared / "small.lock"):
        if not kept.exists():
            changes = {"iterations": 80, "snapshots": 4, "monitor": monitor, "learner": {"reuse": 2}}
            settings = tiny_settings(shared / "runs" / "small", **changes)
            kept.write_bytes(pickle.dumps(c4rl.train(settings)))
    return pickle.loads(kept.read_bytes())


@pytest.fixture(scope="session")
def solver():
    return c4rl.Solver()


@pytest.fixture
def no_figures(monkeypatch):
    """A comparison's files for a paper take most of a small one's time."""
    monkeypatch.setattr("c4rl.reports.figures.paper_figures", lambda *_: {})


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("c4rl.reports.progress._PLAIN_SECONDS", math.inf)  # or a slow machine prints more

    def run(*arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        gc.unfreeze()  # this process goes on
        out, err = capsys.readouterr()
        notices = ("Compiling", "Solving test")
        return SimpleNamespace(
            code=code, out=out, err=[line for line in err.splitlines() if not line.startswith(notices)]
        )

    return run
