"""What someone waits for: one search, a time budget, starting a command, a match, and Ctrl-C."""

import argparse
import signal
import statistics
import subprocess
import tempfile
import time
from functools import partial

from common import C4RL, describe_machine, rate, timed

import c4rl

OPENINGS = [c4rl.Position.from_moves(moves) for moves in ("", "4", "44", "4453", "3542", "444441")]


def search_speed(player: str) -> None:
    with c4rl.load_agent(f"{player}@20000") as agent:
        speed = rate(lambda: sum(agent.think(position).simulations for position in OPENINGS), 2.0)
    print(f"one position, one core: {speed:,.0f} simulations/s")


def time_keeping(player: str, seconds: float) -> None:
    with c4rl.load_agent(f"{player}@{seconds}s") as agent:
        taken = [timed(partial(agent.act, position))[0] for position in OPENINGS]
    print(f"a budget of {seconds} s: {min(taken):.4f} to {max(taken):.4f} s")


def start_up(*arguments: str) -> None:
    run = partial(subprocess.run, [*C4RL, *arguments], input=b"4453\n", capture_output=True, check=True)
    print(f"c4rl {' '.join(arguments)}: {statistics.median(timed(run)[0] for _ in range(5)):.2f} s")


def interrupt_solver() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on ignoring it
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*C4RL, "solve", "book=false"], bufsize=0, **pipes) as process:
        process.stdin.write(b"1\n")
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        print(f"Ctrl-C ends a long solve in {timed(process.wait)[0]:.2f} s")


def harness(title: str, agents: list[str], **settings: object) -> None:
    with tempfile.TemporaryDirectory() as out:
        print(f"{title}: {timed(lambda: c4rl.evaluate(agents, out=out, **settings))[0]:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", nargs="?", default="pretrained")
    name = parser.parse_args().player
    describe_machine()
    search_speed(name)
    for budget in (0.01, 0.1, 0.5):
        time_keeping(name, budget)
    start_up("--help")
    start_up("train", "--help")
    start_up("solve")
    interrupt_solver()
    harness("200 games at 600 simulations", [f"{name}@600"] * 2, tasks=["matches"], games=200)
    harness("refute to depth 14", [f"{name}@600"], tasks=["refute"], depth=14)
