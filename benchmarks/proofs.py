"""From random weights to a checked proof on other boards, beside the solver's weak mode."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml
from common import Result, describe_machine, timed

import c4rl
from c4rl.proof import checker
from c4rl.system.machine import usable_cores

QUICK = Path(__file__).resolve().parent.parent / "configs" / "experiment" / "quick.yaml"
GUIDE = yaml.safe_load(QUICK.read_text()) | {"monitor": {"positions": 0}}
FIRST_WINS, SECOND_WINS = [("first", "win")], [("second", "win")]
EARLY = {"selfplay": {"opening_plies": 8}}  # for a game that turns on its first few moves
# Each game's rules, its minutes of processor time for training, what to prove there, and further settings.
BOARDS = {
    "6x4": (c4rl.Rules(6, 4), 0.2, SECOND_WINS, {}),
    "6x6": (c4rl.Rules(6, 6), 2, SECOND_WINS, EARLY),
    "7x5": (c4rl.Rules(7, 5), 0.75, [("first", "draw"), ("second", "draw")], {}),
    "6x7": (c4rl.Rules(6, 7), 1.5, FIRST_WINS, {}),
    "8x5": (c4rl.Rules(8, 5), 3, FIRST_WINS, {}),
    "popout": (c4rl.Rules(variant="popout", max_plies=21), 2, FIRST_WINS, {}),
}


def report(name: str, work: Callable[[], Result]) -> Result:
    began = time.process_time()
    seconds, result = timed(work)
    print(f"{name}: {seconds:.1f} s, {time.process_time() - began:.1f} s of processor time", flush=True)
    return result


def run_board(board: str, out: Path, minutes: float) -> list[Path]:
    """Returns the strategy files."""
    (rules, cpu_minutes, claims, changes), run, files = BOARDS[board], out / board, []
    training = c4rl.TrainSettings(run_dir=run, game=rules, cpu_minutes=cpu_minutes, **GUIDE).updated(changes)
    report(f"{board}, training", partial(c4rl.train, training))
    for seat, claim in claims:
        file = out / f"{board}_{seat}.strategy"
        settings = c4rl.ProveSettings(agent=str(run), seat=seat, claim=claim, out=str(file), minutes=minutes)
        attempt = report(f"  a {claim} moving {seat}", partial(c4rl.prove, settings))
        print(f"  {attempt.outcome}, {attempt.share_done:.1%} done, {attempt.positions:,} positions")
        files += [file] if attempt.strategy else []
    if rules.variant == "classic":
        solver = c4rl.Solver(rules, weak=True, table_mb=1024, threads=usable_cores(), seconds=60 * minutes)
        print(f"  {report('  the solver', partial(solver.solve, c4rl.Position(rules)))}")
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*", default=list(BOARDS), help=f"of {', '.join(BOARDS)}")
    parser.add_argument("--minutes", type=float, default=20, help="the limit for each proof")
    parser.add_argument("--out", type=Path, default=Path("runs/proofs"), help="continued if it exists")
    arguments = parser.parse_args()
    describe_machine()
    files = [
        file for board in arguments.boards for file in run_board(board, arguments.out, arguments.minutes)
    ]
    for file in files:
        print(f"  {report(f'checking {file.name}', partial(checker.check, file))}")


if __name__ == "__main__":
    main()
