"""`c4rl prove`."""

from c4rl.cli import INTERRUPTED
from c4rl.cli.pasteable import c4rl_command, path_setting
from c4rl.evaluation.proving import Attempt, prove
from c4rl.proof.prover import Prover
from c4rl.reports.progress import ProgressBar
from c4rl.settings.commands import ProveSettings

_NOT_PROVED = 1  # the exit code
_ENDINGS = {"win": "a win or a winning pairing", "draw": "a draw or a pairing that holds one"}
_LIMITS = {
    "time": ("the time is up", "Run the same command to go on."),
    "memory": ("the memory limit is reached", "Run the same command with a larger memory_mb to go on."),
    "interrupted": ("interrupted", "Run the same command to go on."),
}


def run(settings: ProveSettings) -> int:
    with ProgressBar() as show:

        def tell(prover: Prover) -> None:
            share = prover.share_done
            show("proving", share, 1, f"{share:.1%} done | {prover.positions:,} positions")

        attempt = prove(settings, on_progress=tell)
    cost = f"{attempt.seconds:.0f} s, {attempt.positions:,} positions, {attempt.questions:,} put to the agent"
    if attempt.strategy and attempt.file:
        print(f"Proved: {attempt.claim} ({cost}).")
        if settings.own_moves:
            print(_certificate(settings, attempt))
        size = f"{len(attempt.strategy.choices):,} choices, {attempt.file.stat().st_size / 1e3:,.0f} kB"
        print(f"Wrote {attempt.file}: {size}. To check it:")
        print(f"  {c4rl_command('verify', path_setting('file', attempt.file))}")
        return 0
    if attempt.line:
        result = "draws" if attempt.line.winner is None else "loses"
        print(f"Not certified: {settings.agent}, moving {attempt.claim.seat}, {result} this game ({cost}):")
        print(f"{attempt.line.moves}\n{attempt.line}")
    elif attempt.outcome == "refuted":
        print(f"Not proved: it is false that {attempt.claim}, as the other side can prevent it ({cost}).")
    else:
        why, advice = _LIMITS[attempt.outcome]
        print(f"Not proved, as {why}: {attempt.claim} ({attempt.share_done:.1%} done, {cost}).")
        print(f"The work is kept in {attempt.file}. {advice}" if attempt.questions else advice)
    return INTERRUPTED if attempt.outcome == "interrupted" else _NOT_PROVED


def _certificate(settings: ProveSettings, attempt: Attempt) -> str:
    reach = _ENDINGS[attempt.claim.result]
    if attempt.is_repeatable:
        return f"Certified: the own moves of {settings.agent} always reach {reach}."
    return (
        f"Certified, if {settings.agent} always makes the same move in the same position: "
        f"the moves that it made here always reach {reach}."
    )
