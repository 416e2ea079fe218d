"""Self-play speed of whole runs, learning included, with one thread in each of 1 and 2 processes."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from common import describe_machine, in_turns

from c4rl.networks.player import Player


def simulations_a_second(ranks: int) -> float:
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    launcher += ["--master-addr=127.0.0.1", str(Path(__file__).parent.parent / "train.py")]
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"run_dir={folder}", "iterations=8", "threads=1", "device=cpu", "monitor.positions=0"]
        subprocess.run([*launcher, *settings], check=True, capture_output=True)
        cost = Player.load(folder).training
    return cost["simulations"] / cost["seconds"]


if __name__ == "__main__":
    describe_machine()
    one, two = in_turns({str(ranks): partial(simulations_a_second, ranks) for ranks in (1, 2)}).values()
    print(f"one rank: {one:,.0f} simulations/s; two: {two:,.0f}; {two / one:.2f}x")
