"""Kill a run at random moments, continue it each time, and compare its weights with an undisturbed run's."""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import C4RL, timed

from c4rl.networks.player import Player

SETTINGS = ["device=cpu", "selfplay.moves=4", "checkpoint_seconds=0", "monitor.positions=0"]


def start(folder: Path, iterations: int) -> "subprocess.Popen[bytes]":
    """Returns once the run has loaded and begun to train."""
    command = [*C4RL, "train", f"run_dir={folder}", f"iterations={iterations}", *SETTINGS]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills = parser.parse_args().kills
    iterations = 3 * kills
    with tempfile.TemporaryDirectory() as root:
        whole, killed = Path(root, "whole"), Path(root, "killed")
        seconds = timed(start(whole, iterations).communicate)[0]
        for _ in range(kills):
            with start(killed, iterations) as process:
                time.sleep(random.uniform(0, 1.2 * seconds / kills))
                process.kill()
            saved = sorted(path.name for path in killed.glob("checkpoints/*"))
            print(f"exit {process.returncode}, leaving {' '.join(saved) or 'no checkpoint'}", flush=True)
        start(killed, iterations).communicate()
        np.testing.assert_equal(Player.load(killed).weights, Player.load(whole).weights)
    print(f"After {kills} kills the weights are the same, bit for bit.")


if __name__ == "__main__":
    main()
