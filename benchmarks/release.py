"""This checkout beside an earlier commit, in turns: the speed of training, of the learner and of search.

All start from one trained 2x128 line network, as an untrained one has more active units and is slower.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from common import describe_machine, in_turns

from c4rl import SearchSettings
from c4rl.settings.method import MATCH_SEARCH

CHECKOUT = Path(__file__).resolve().parent.parent
OWNERSHIP, PLAIN_PUCT = "examples/ownership.py:OwningNetwork", "examples/selection.py:puct"
NEW_SEARCH = "".join(
    f"+{key}={value}"
    for key, value, _ in SearchSettings.from_dict(MATCH_SEARCH).walk()
    if key not in ("simulations", "options")
)

# These run under both versions. They read the weights directly, as a newer player opens in no older one.
TRAINING = """
import sys, tempfile, time, torch, c4rl
from safetensors.torch import load_file
weights, figure, network, threads = sys.argv[1:]
marks, learned = [], [0, 0.0]

def timed(self, replay, steps, *others, learn=c4rl.Learner.learn):
    began, losses = time.thread_time(), learn(self, replay, steps, *others)
    learned[:] = learned[0] + steps * self.settings.batch_size, learned[1] + time.thread_time() - began
    return losses

class Watch(c4rl.Callback):
    def on_start(self, run):
        run.network.load_state_dict(load_file(weights), strict=False)

    def on_iteration(self, run):
        marks.append((run.totals.positions, run.totals.seconds) if figure == "positions" else (*learned,))

c4rl.Learner.learn = timed
with tempfile.TemporaryDirectory() as folder:
    settings = c4rl.TrainSettings(run_dir=folder, minutes=0.15, threads=int(threads), snapshots=0)
    steady = {"monitor": {"positions": 0}, "learner": {"learning_rate": 1e-4}, "network": {"name": network}}
    c4rl.train(settings.updated(steady), callbacks=[Watch()])
(count, began), (last_count, ended) = marks[1], marks[-1]
print((last_count - count) / (ended - began))
"""
SEARCH = """
import sys, time, c4rl
from c4rl.evaluation.suites import BUILT_IN
lines = (BUILT_IN / "strong_opening.txt").read_text().splitlines()
positions = [c4rl.Position.from_moves(line.split()[0]) for line in lines]
agent = c4rl.load_agent(sys.argv[1])
agent.act_many(positions[:8])
began = time.process_time()
agent.act_many(positions)
print(len(positions) / (time.process_time() - began))
"""


def figure(tree: Path, script: str, *arguments: object) -> float:
    command, environment = [sys.executable, "-c", script, *map(str, arguments)], {"PYTHONPATH": str(tree)}
    return float(subprocess.check_output(command, cwd=tree, env=os.environ | environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", type=Path, help="the player file of a default run")
    parser.add_argument("--commit", default="8112d2b")
    parser.add_argument("--parts", nargs="+", default=["training", "learner", "search"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    describe_machine()
    player, commit = arguments.player.resolve(), arguments.commit
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(
            fileobj=io.BytesIO(subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT))
        ) as files:
            files.extractall(folder, filter="data")
        old, new = partial(figure, Path(folder)), partial(figure, CHECKOUT)
        released = f"{folder}/c4rl/agents/pretrained.safetensors@600"
        parts = {
            ("training", "positions played a second"): {
                commit: partial(old, TRAINING, player, "positions", "lines", os.cpu_count()),
                "this checkout": partial(new, TRAINING, player, "positions", "lines", os.cpu_count()),
                "with the ownership head": partial(
                    new, TRAINING, player, "positions", OWNERSHIP, os.cpu_count()
                ),
            },
            ("learner", "samples learned a second, on one core"): {
                commit: partial(old, TRAINING, player, "samples", "lines", 1),
                "this checkout": partial(new, TRAINING, player, "samples", "lines", 1),
            },
            ("search", "moves a processor second, with that commit's shipped network"): {
                commit: partial(old, SEARCH, released),
                "this checkout": partial(new, SEARCH, released),
                "with a new player's search": partial(new, SEARCH, released + NEW_SEARCH),
                "PUCT as a plain function": partial(new, SEARCH, f"{released}+algorithm={PLAIN_PUCT}"),
            },
        }
        for (part, unit), measures in parts.items():
            speeds = in_turns(measures, arguments.rounds) if part in arguments.parts else {}
            for name, speed in speeds.items():
                print(f"{name}: {speed:,.0f} {unit}; {speed / speeds[commit]:.2f}x", flush=True)


if __name__ == "__main__":
    main()
