"""Everything that an evaluation can be told. docs/evaluation.md defines the metrics."""

from dataclasses import dataclass
from typing import Literal

from c4rl.errors import UserError
from c4rl.settings.fields import Settings, setting
from c4rl.settings.method import MOST_SIMULATIONS
from c4rl.settings.rules import Rules

NODES_A_SECOND = 10_000_000  # the solver's work that a limit in seconds stands for; about one core's speed


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    agents: tuple[str, ...] = setting(("pretrained",), "agent specs, such as [runs/a@600,zugzwang@0.5s]")
    tasks: tuple[Literal["accuracy", "matches", "refute"], ...] = setting(
        ("accuracy",), "any of accuracy, matches and refute"
    )
    out: str | None = setting(None, "folder for the reports; null: a new one in runs/")
    seed: int = setting(0, "decides the openings and the baselines' choices", low=0, high=2**63 - 1)
    threads: int | None = setting(None, "threads for the solver; null: all cores", low=1, high=1024)
    allow_code: bool = setting(False, "import a network class that a player file names")
    solve_nodes: float | None = setting(None, "a position that takes the solver more stays unjudged", above=0)
    solve_seconds: float = setting(10.0, "the same if that is null, at 10 million nodes a second", above=0)
    suite: tuple[str, ...] = setting((), "accuracy: position files or folders; none: the built-in suite")
    fields: tuple[str, ...] = setting((), "accuracy: what each field of those files holds, as for solve")
    first_column: int | None = setting(None, "accuracy: 0 if their columns count from 0", low=0, high=1)
    suite_nodes: float | None = setting(None, "accuracy: solver nodes for a game that has no suite", above=0)
    suite_seconds: float = setting(60.0, "the same if that is null, at 10 million nodes a second", above=0)
    positions: int | None = setting(None, "accuracy: use only this many positions of each set", low=1)
    verify: bool = setting(False, "accuracy: check the files' scores against the solver")
    budgets: tuple[int, ...] = setting(
        (0, 8, 64), "accuracy: other simulation counts to try networks at", low=0, high=MOST_SIMULATIONS
    )
    games: int = setting(100, "matches: games for each pair, half from each seat", low=2, high=1_000_000)
    sprt: tuple[float, ...] = setting(
        (), "matches: stop once two leads in Elo are told apart, such as [0,20]", low=-1000, high=1000
    )
    sprt_error: float = setting(0.05, "matches: that test's chance of each wrong answer", low=1e-9, high=0.49)
    opening_plies: int = setting(4, "matches: length of the openings; 0: the empty board", low=0, high=40)
    grace_seconds: float | None = setting(
        None, "programs may overrun by this much a game; null: 60 for kaggle:, 10 for ugi:", above=0
    )
    clock_seconds: float | None = setting(None, "ugi: agents get this much a game, and no grace", above=0)
    increment_seconds: float = setting(0.0, "and this much more after each move", low=0)
    depth: int = setting(10, "refute: plies to follow", low=1, high=10_000)
    moves: str = setting("", "refute: the position to start from, with the agent to move")
    seat: Literal["mover", "waiter"] = setting("mover", "refute: waiter lets the opponent move first")
    max_positions: int = setting(5_000_000, "refute: stop before a ply with more positions", low=1)
    game: Rules | None = setting(None, "null: the rules of the players, or else classic 7x6")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.tasks:
            raise UserError("tasks is empty; choose from accuracy, matches and refute")
        if self.sprt and not (len(self.sprt) == 2 and self.sprt[0] < self.sprt[1]):
            raise UserError("sprt is two leads in Elo, the smaller first, as in 'sprt=[0,20]'")
        if self.games % 2:
            why = "each opening is played from both seats"
            raise UserError(f"games must be even, as {why}; not {self.games}")

    @property
    def nodes_to_solve(self) -> float:
        return self.solve_nodes or self.solve_seconds * NODES_A_SECOND

    @property
    def seconds_for_suite(self) -> float:
        return self.suite_nodes / NODES_A_SECOND if self.suite_nodes else self.suite_seconds


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Settings):
    runs: tuple[str, ...] = setting((), "run folders, or folders that hold them, such as a sweep's")
    baseline: str | None = setting(None, "a run whose group the others are set against; null: the first")
    by: Literal["settings", "folder"] = setting("settings", "folder makes a group of each item of runs")
    labels: tuple[str, ...] = setting((), "a name for each group, in the order in which runs has them")
    out: str | None = setting(None, "folder for the results; null: a new one in runs/")
    simulations: int = setting(64, "the search budget of every player", low=0, high=MOST_SIMULATIONS)
    target: float | None = setting(
        None, "an error rate to give the cost of, as in 0.02; null: one that tied groups reach", low=0, high=1
    )
    confidence: float = setting(0.95, "the chance that no verdict is false", low=0.5, high=0.9999)
    points: int = setting(6, "snapshots of each run to grade for its curve; 1: only its player", low=1)
    unfinished: bool = setting(False, "also take runs that have not spent their budget")
    suite: tuple[str, ...] = setting((), "position files or folders; none: the built-in suite")
    positions: int | None = setting(None, "use only this many positions of each set", low=1)
    suite_nodes: float = setting(6e8, "solver nodes to make a suite with, for a game without one", above=0)
    threads: int | None = setting(None, "threads; null: all cores", low=1, high=1024)
    allow_code: bool = setting(False, "import a network class that a player file names")
