"""The settings of the smaller commands."""

from dataclasses import dataclass
from typing import Literal

from c4rl.errors import UserError
from c4rl.settings.fields import Settings, setting
from c4rl.settings.rules import Rules


@dataclass(frozen=True, kw_only=True)
class SolverSettings(Settings):
    book: bool = setting(True, "use the 7x6 opening book")
    threads: int = setting(1, "threads, which share one table", low=1, high=1024)
    table_mb: int = setting(128, "size of the transposition table in MB", low=1)
    seconds: float | None = setting(None, "time limit for a position, after which it is unknown", above=0)
    depth: int | None = setting(None, "popout and pop10: plies that the prover looks ahead", low=1, high=30)
    game: Rules | None = setting(None, "")


@dataclass(frozen=True, kw_only=True)
class SolveSettings(SolverSettings):
    file: str | None = setting(None, "the positions, or a Kaggle replay; null: standard input")
    weak: bool = setting(False, "print only 1, 0 or -1 for a win, draw or loss")
    columns: bool = setting(False, "also print the score of every move, with x where it is illegal")
    verify: bool = setting(False, "report the lines whose own scores disagree with the solver")
    fields: tuple[str, ...] = setting((), "what each field holds, as in [-,moves,score]; []: the file tells")
    first_column: int | None = setting(None, "0 if the file's columns count from 0", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class AnalyzeSettings(SolverSettings):
    moves: str = setting("", "the moves so far, such as 4453")
    position: str | None = setting(None, "in place of moves: moves, a FEN, a drawn board or a solver link")
    file: str | None = setting(None, "in place of moves: a Kaggle replay")
    agent: str | None = setting(None, "an agent whose opinion is shown beside the truth")
    review: bool = setting(False, "mark each move of the game that changed its result")
    format: Literal["text", "json"] = setting("text", "json is for scripts")
    seconds: float | None = setting(10.0, "time limit for each question to the solver", above=0)
    allow_code: bool = setting(False, "import a network class that a player file names")


@dataclass(frozen=True, kw_only=True)
class SuiteSettings(Settings):
    out: str = setting("suite", "the folder for the files")
    size: int = setting(1000, "positions in each of the six sets", low=1, high=1_000_000)
    seed: int = setting(0, "decides the games; the built-in suite is 0", low=0, high=2**63 - 1)
    nodes: float | None = setting(None, "limit in solver nodes; null: none on classic 7x6, else 6e8", above=0)
    seconds: float | None = setting(None, "the same if that is null, at 10 million nodes a second", above=0)
    game: Rules | None = setting(None, "")


@dataclass(frozen=True, kw_only=True)
class AgentSettings(Settings):
    agent: str = setting("pretrained", "an agent spec, such as runs/a or pretrained@1s")
    allow_code: bool = setting(False, "import a network class that a player file names")
    game: Rules | None = setting(None, "")


@dataclass(frozen=True, kw_only=True)
class PlaySettings(AgentSettings):
    seat: Literal["first", "second", "random"] = setting("first", "your seat in the first game")
    strength: Literal["easy", "medium", "hard", "best"] | None = setting(None, "in place of an @budget")
    seed: int | None = setting(None, "decides the random choices; null: different every time", low=0)
    position: str = setting("", "where each game starts: moves, a FEN, a drawn board or a solver link")


@dataclass(frozen=True, kw_only=True)
class EngineSettings(AgentSettings):
    overhead_ms: int = setting(20, "kept back from the clock for each move's round trip", low=0, high=5000)


@dataclass(frozen=True, kw_only=True)
class ExportSettings(AgentSettings):
    format: Literal["player", "onnx", "kaggle"] = setting("player", "what kind of file to write")
    out: str | None = setting(None, "the file; null: player.safetensors, player.onnx or submission.py")


@dataclass(frozen=True, kw_only=True)
class DataSettings(AgentSettings):
    games: int = setting(1000, "games to play to their end", low=1, high=100_000_000)
    out: str | None = setting(None, "the file; null: games.npz")
    labels: Literal["none", "solver"] = setting("none", "solver adds the exact score of every move")
    opening_plies: int = setting(20, "a game starts with up to this many random plies", low=0, high=10_000)
    seed: int = setting(0, "decides the games", low=0, high=2**63 - 1)
    threads: int | None = setting(None, "threads; null: all cores", low=1, high=1024)
    solve_nodes: float = setting(1e8, "labels: a position that takes the solver more stays unknown", above=0)


@dataclass(frozen=True, kw_only=True)
class ProveSettings(AgentSettings):
    out: str | None = setting(None, "the strategy file; null: proof.strategy")
    moves: str = setting("", "the moves so far, such as 4453")
    position: str | None = setting(None, "in place of moves: moves, a FEN, a drawn board or a solver link")
    seat: Literal["first", "second"] | None = setting(
        None, "whose proof; null: for a win, the side that the agent favours, and else the side to move"
    )
    claim: Literal["win", "draw"] = setting("win", "draw: at least a draw")
    own_moves: bool = setting(False, "keep the agent's moves unchanged, to certify it or find where it fails")
    minutes: float = setting(60.0, "stop after this long, and keep the work", above=0)
    memory_mb: int = setting(1500, "stop when the positions take this much, and keep the work", low=1)


@dataclass(frozen=True, kw_only=True)
class VerifySettings(Settings):
    file: str | None = setting(None, "the strategy file; null: the shipped one")


@dataclass(frozen=True, kw_only=True)
class ServeSettings(Settings):
    agent: tuple[str, ...] = setting(
        ("pretrained",), "one spec or a list; a run brings its snapshots; other games default to rollout"
    )
    position: str = setting("", "what the page opens with: moves, a FEN, a drawn board or a solver link")
    host: str = setting("127.0.0.1", "the address to listen on; whoever can reach it can use the agents")
    port: int = setting(8000, "0: any free one", low=0, high=65535)
    seconds: float = setting(5.0, "time for each question, after which it is unknown", above=0, high=600)
    table_mb: int = setting(128, "size of the solver's transposition table in MB", low=1)
    allow_code: bool = setting(False, "import a network class that a player file names")
    game: Rules | None = setting(None, "")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.agent:
            raise UserError("agent names nobody; give at least one, as in agent=pretrained")
        if not self.host:
            raise UserError("host is empty; give 127.0.0.1 for this machine, or 0.0.0.0 for every network")
