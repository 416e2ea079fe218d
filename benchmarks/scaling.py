"""Self-play speed of whole runs, learning included, with one thread in each of 1 and 2 processes."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import describe_machine, in_turns

from c4rl.networks.player import Player


def simulations_a_second(ranks: int) -> float:
    launcher = [sys.executable]
    if ranks > 1:
        launcher += ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]
    script = Path(__file__).parent.parent / "train.py"
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"run_dir={folder}", "iterations=6", "threads=1", "device=cpu", "monitor.positions=0"]
        subprocess.run([*launcher, script, *settings], check=True, capture_output=True)
        cost = Player.load(folder).training
    return cost["simulations"] / cost["seconds"]


def side_by_side() -> float:
    """Two runs that exchange nothing, to tell the cost of the exchange from that of sharing the machine."""
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(simulations_a_second, (1, 1)))


if __name__ == "__main__":
    describe_machine()
    speeds = in_turns(
        {
            "one rank": lambda: simulations_a_second(1),
            "two ranks": lambda: simulations_a_second(2),
            "two separate runs": side_by_side,
        }
    )
    for name, speed in speeds.items():
        print(f"{name}: {speed:,.0f} simulations/s; {speed / speeds['one rank']:.2f}x")
