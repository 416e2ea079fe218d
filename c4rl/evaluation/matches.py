"""A round robin in which every opening is played from both seats."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from c4rl.agents import Agent, Forfeit
from c4rl.evaluation.openings import make_openings
from c4rl.evaluation.ratings import interval, rate
from c4rl.evaluation.review import review_games
from c4rl.game import Position, Rules
from c4rl.settings import EvaluateSettings
from c4rl.solver.judge import Judge


@dataclass
class Game:
    seats: tuple[int, int]  # the agents that move first and second
    opening: Position
    position: Position
    forfeit: str | None = None  # why the side to move lost

    @property
    def is_over(self) -> bool:
        return self.position.is_over or self.forfeit is not None

    @property
    def winner(self) -> int | None:
        """A seat."""
        return self.position.winner if self.forfeit is None else 1 - self.position.to_move

    def points(self, agent: int) -> float:
        return 0.5 if self.winner is None else float(self.seats[self.winner] == agent)


def play_games(agents: Sequence[Agent], games: Sequence[Game], on_progress: Callable[[int], None]) -> None:
    """Play to the end. An agent gets its positions from all games as one batch, if it allows."""
    players = sorted({agent for game in games for agent in game.seats})
    step = 1 if any(agents[player].one_game_at_a_time for player in players) else len(games)
    for first in range(0, len(games), step):
        batch = games[first : first + step]
        for player in players:
            agents[player].new_game()
        while not all(game.is_over for game in batch):
            for player in players:
                turns = [g for g in batch if not g.is_over and g.seats[g.position.to_move] == player]
                answers = agents[player].attempt([game.position for game in turns]) if turns else []
                for game, answer in zip(turns, answers, strict=True):
                    if isinstance(answer, Forfeit):
                        game.forfeit = str(answer)
                    else:
                        game.position = game.position.play(answer)
            on_progress(first + sum(game.is_over for game in batch))


def round_robin(
    agents: dict[str, Agent],
    rules: Rules,
    settings: EvaluateSettings,
    threads: int,
    progress: Callable[[str, int, int], None],
) -> dict[str, Any]:
    """The report's "matches" section."""
    names = list(agents)
    openings, drawn = make_openings(rules, settings.games // 2, settings.opening_plies, settings.seed)
    judge = Judge(rules, threads=threads, seconds=settings.solve_seconds / 10, weak=True)
    matches, records = {}, []
    for i, j in combinations(range(len(names)), 2):
        games = [Game(seats, opening, opening) for opening in openings for seats in ((i, j), (j, i))]
        title = f"{names[i]} against {names[j]}"
        play_games(list(agents.values()), games, lambda done: progress(title, done, settings.games))  # noqa: B023
        matches[i, j] = games
        records += _records(games, names, judge, settings.solve_seconds * max(1, len(games) / 100))
    ratings, samples = rate(
        {pair: _pair_scores(games, pair[0]) for pair, games in matches.items()}, len(names)
    )
    return {
        "openings": {"count": len(openings), "distinct": len(set(openings)), "proven_draws": drawn},
        "ratings": {
            name: {"elo": ratings[i], "interval": interval(samples[:, i])} for i, name in enumerate(names)
        },
        "pairs": [
            {
                "agent": names[i],
                "opponent": names[j],
                **_tally(games, i),
                "as_first": _tally(games[0::2], i),
                "as_second": _tally(games[1::2], i),
                "distinct_games": len({(game.seats, game.position.history) for game in games}),
                "forfeits": sum(game.forfeit is not None for game in games),
                "elo_difference": ratings[i] - ratings[j],
                "elo_difference_interval": interval(samples[:, i] - samples[:, j]),
            }
            for (i, j), games in matches.items()
        ],
        "games": records,
    }


def _pair_scores(games: list[Game], agent: int) -> Any:
    """Points for each opening. If the same two games were only repeated, they count once."""
    repeated = len({(game.seats, game.position.history) for game in games}) == 2
    return (
        np.array([game.points(agent) for game in games[: 2 if repeated else None]]).reshape(-1, 2).sum(axis=1)
    )


def _tally(games: list[Game], agent: int) -> dict[str, Any]:
    points = [game.points(agent) for game in games]
    return {
        "wins": points.count(1),
        "draws": points.count(0.5),
        "losses": points.count(0),
        "score": sum(points) / len(points),
    }


def _records(games: list[Game], names: list[str], judge: Judge, seconds: float) -> list[dict[str, Any]]:
    reviews = review_games(
        [game.position for game in games], judge, seconds, [game.opening.ply for game in games]
    )
    return [
        {
            "first": names[game.seats[0]],
            "second": names[game.seats[1]],
            "opening": game.opening.moves,
            "moves": game.position.moves,
            "result": "draw" if game.winner is None else ("first", "second")[game.winner],
            "forfeit": game.forfeit,
            "first_mistake": asdict(review.slips[0]) if review.slips else None,
            "judged_from_ply": review.judged_from,
        }
        for game, review in zip(games, reviews, strict=True)
    ]
