"""A round robin in which every opening is played from both seats."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations, islice, tee
from typing import Any

import numpy as np

from c4rl.agents import Agent, Question
from c4rl.analysis.review import replay, review_games
from c4rl.errors import Counts, Progress
from c4rl.evaluation.openings import openings
from c4rl.evaluation.ratings import interval, rate
from c4rl.game import Position, Rules
from c4rl.settings.evaluation import NODES_A_SECOND, EvaluateSettings
from c4rl.solver.judge import Judge, RepeatableJudge

_PAIRS_BETWEEN_TESTS = 8


@dataclass
class MatchGame:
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

    def has_moved(self, agent: int) -> bool:
        return any(self.seats[each.to_move] == agent for each in replay(self.position, self.opening)[:-1])

    def forfeit_of(self, agent: int) -> str | None:
        return self.forfeit if self.seats[self.position.to_move] == agent else None

    def points(self, agent: int) -> float:
        return 0.5 if self.winner is None else float(self.seats[self.winner] == agent)


def play_games(agents: Sequence[Agent], games: Sequence[MatchGame], show: Callable[[int], None]) -> None:
    """Play to the end. An agent gets its positions from all games as one batch, if it allows."""
    players = sorted({agent for game in games for agent in game.seats})
    step = 1 if any(agents[player].one_game_at_a_time for player in players) else len(games)
    for first in range(0, len(games), step):
        batch, has_begun = games[first : first + step], set[int]()
        while not all(game.is_over for game in batch):
            for player in players:
                turns = [g for g in batch if not g.is_over and g.seats[g.position.to_move] == player]
                if turns:
                    _take_turns(agents[player], turns, new_game=player not in has_begun)
                    has_begun.add(player)
            show(first + sum(game.is_over for game in batch))


def _take_turns(agent: Agent, games: list[MatchGame], *, new_game: bool) -> None:
    reply = agent.respond(Question.about((game.position for game in games), new_game=new_game))
    for index, (game, action) in enumerate(zip(games, reply.actions.tolist(), strict=True)):
        if index in reply.forfeits:
            game.forfeit = str(reply.forfeits[index])
        else:
            game.position = game.position.play(action)


def round_robin(
    agents: dict[str, Agent], rules: Rules, settings: EvaluateSettings, threads: int, progress: Progress
) -> dict[str, Any]:
    """The report's "matches" section."""
    names = list(agents)
    pairs, nodes = list(combinations(range(len(names)), 2)), settings.nodes_to_solve
    used, *supplies = tee(openings(rules, settings.opening_plies, settings.seed), 1 + len(pairs))
    judge, matches, records = RepeatableJudge(rules, nodes / 10, threads=threads, weak=True), {}, []
    for (i, j), supply in zip(pairs, supplies, strict=True):
        show = partial(progress, f"{names[i]} against {names[j]}")
        games = matches[i, j] = _play_match(list(agents.values()), (i, j), supply, settings, show)
        records += _records(games, names, judge, nodes / NODES_A_SECOND * max(1, len(games) / 100))
    count = max(map(len, matches.values())) // 2
    is_draw = dict(islice(used, count))
    played = [game for games in matches.values() for game in games]
    forfeits = {i: Counter(filter(None, (game.forfeit_of(i) for game in played))) for i in range(len(names))}
    broken = [i for i in forfeits if forfeits[i] and not any(game.has_moved(i) for game in played)]
    scores = {pair: _pair_scores(matches[pair], pair[0]) for pair in pairs if set(pair).isdisjoint(broken)}
    elo = rate(scores) if scores else {}
    return {
        "openings": {"count": count, "distinct": len(is_draw), "proven_draws": sum(is_draw.values())},
        "ratings": {names[i]: {"elo": each[0], "interval": interval(each[1:])} for i, each in elo.items()},
        "broken": {names[i]: next(iter(forfeits[i])) for i in broken},
        "forfeit_reasons": {names[i]: dict(each.most_common()) for i, each in forfeits.items() if each},
        "pairs": [
            {
                "agent": names[i],
                "opponent": names[j],
                **_tally(games, i),
                "as_first": _tally(games[0::2], i),
                "as_second": _tally(games[1::2], i),
                "distinct_games": len({(game.seats, game.position.history) for game in games}),
                "forfeits": sum(game.forfeit is not None for game in games),
                "elo_difference": elo[i][0] - elo[j][0] if i in elo and j in elo else None,
                "elo_difference_interval": interval((elo[i] - elo[j])[1:]) if i in elo and j in elo else None,
                "sprt": _test(games, i, settings) if settings.sprt else None,
            }
            for (i, j), games in matches.items()
        ],
        "games": records,
    }


def _play_match(
    agents: Sequence[Agent],
    pair: tuple[int, int],
    supply: Iterator[tuple[Position, bool]],
    settings: EvaluateSettings,
    show: Counts,
) -> list[MatchGame]:
    """All of `games` at once, or a few at a time until the sequential test is decided."""
    games: list[MatchGame] = []
    while left := (settings.games - len(games)) // 2:
        starts = islice(supply, min(left, _PAIRS_BETWEEN_TESTS) if settings.sprt else left)
        batch = [MatchGame(seats, start, start) for start, _ in starts for seats in (pair, pair[::-1])]
        play_games(agents, batch, lambda done: show(len(games) + done, settings.games))
        games.extend(batch)
        if settings.sprt and _test(games, pair[0], settings)["result"] != "undecided":
            break
    return games


def _test(games: list[MatchGame], agent: int, settings: EvaluateSettings) -> dict[str, Any]:
    """A pair of games that repeats an earlier one is no new evidence."""
    from c4rl.evaluation.sequential import sequential_test  # scipy takes a moment to import

    points = {
        (one.position.history, other.position.history): one.points(agent) + other.points(agent)
        for one, other in zip(games[0::2], games[1::2], strict=True)
    }
    return sequential_test(list(points.values()), settings.sprt, settings.sprt_error)


def _pair_scores(games: list[MatchGame], agent: int) -> Any:
    """Points for each opening. If the same two games were only repeated, they count once."""
    repeated = len({(game.seats, game.position.history) for game in games}) == 2
    points = [game.points(agent) for game in games[: 2 if repeated else None]]
    return np.reshape(points, (-1, 2)).sum(axis=1)


def _tally(games: list[MatchGame], agent: int) -> dict[str, Any]:
    points = [game.points(agent) for game in games]
    counts = {"wins": points.count(1), "draws": points.count(0.5), "losses": points.count(0)}
    return counts | {"score": sum(points) / len(points)}


def _records(games: list[MatchGame], names: list[str], judge: Judge, seconds: float) -> list[dict[str, Any]]:
    opening_plies = [game.opening.ply for game in games]
    reviews = review_games([game.position for game in games], judge, seconds, opening_plies)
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
