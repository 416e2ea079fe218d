"""Allis's rules: covers against the solver and in play, how many positions have one, and how victor does.

Every time is processor time. It exits with 1 if a cover is wrong.
"""

import argparse
import random
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import accumulate, islice

from common import describe_machine

from c4rl import Cover, Position, Rules, Solver, explain, load_agent
from c4rl.agents.baselines.strategy import StrategyAgent
from c4rl.evaluation.matches import MatchGame, play_games
from c4rl.game.bitboard import game_of
from c4rl.game.tactics import NO_ACTION
from c4rl.proof.leaves import finishing_action
from c4rl.proof.strategy import key_of
from c4rl.zugzwang.catalogue import catalogue_of
from c4rl.zugzwang.cover import RED, WORK, covering_moves
from c4rl.zugzwang.pairing import score_bound
from c4rl.zugzwang.plan import Plan

SOURCES = (  # the board, who plays on it, and the number of covers
    (Rules(), "careful", 35_000),
    (Rules(), "pretrained@16", 25_000),
    (Rules(6, 6), "careful", 15_000),
    (Rules(5, 6), "careful", 7_000),
    (Rules(5, 6), "perfect", 3_000),
    (Rules(7, 4), "careful", 7_000),
    (Rules(7, 4), "perfect", 3_000),
    (Rules(4, 10), "careful", 5_000),
)
PLAYED_OUT = 400  # covers for each rule and threat
SOLVER_DEFENDS_FROM = 26  # empty cells; with more it is slow, and the defence is careful
OPPONENTS = ("perfect", "rollout", "random")


def games_of(rules: Rules, player: str, rng: random.Random) -> Iterator[Position]:
    """Finished games, without end. `careful` is random play that gives no win at once if it can help it."""
    while player in ("random", "careful"):
        position = Position(rules)
        while not position.is_over:
            position = position.play(
                careful_move(position, rng) if player == "careful" else rng.choice(position.legal_actions())
            )
        yield position
    with load_agent(player, rules) as agent:
        while True:
            openings = [
                list(positions_in(game))[rng.randint(4, 8)]
                for game in islice(games_of(rules, "careful", rng), 200)
                if game.ply > 8
            ]
            games = [MatchGame((0, 0), opening, opening) for opening in openings]
            play_games([agent], games, lambda done: None)
            yield from (game.position for game in games)


def careful_move(position: Position, rng: random.Random) -> int:
    return rng.choice(position.winning_actions() or position.safe_actions() or position.legal_actions())


def positions_in(game: Position) -> Iterator[Position]:
    """All but the last."""
    return accumulate(game.history[:-1], Position.play, initial=Position(game.rules))


def covers_from(rules: Rules, player: str, rng: random.Random, seen: set[Position]) -> Iterator[Cover]:
    """Of positions not yet `seen`. A cover that has no line to stop, and so no rule, is left out."""
    for game in games_of(rules, player, rng):
        for position in positions_in(game):
            if position not in seen and (cover := explain(position)) and cover.threat_and_rules:
                seen.add(position)
                yield cover


def check(scale: float) -> int:
    """Returns the number of failures."""
    rng, seen, sample, wrong = random.Random(0), set[Position](), [], 0
    for rules, player, count in SOURCES:
        solver, began = Solver(rules, weak=True), time.process_time()
        covers = list(islice(covers_from(rules, player, rng, seen), round(count * scale)))
        bad = [cover for cover in covers if solver.solve(cover.position) > -(cover.result == "win")]
        wins, seconds = sum(cover.result == "win" for cover in covers), time.process_time() - began
        print(f"{rules}, {player}: {len(covers)} covers, {wins} wins, {len(bad)} wrong ({seconds:.0f} s)")
        for cover in bad:
            print(f"  WRONG: {cover.position.moves}")
        wrong += len(bad)
        sample += covers
    rng.shuffle(sample)
    used, chosen = Counter[str](), []
    for cover in sample:
        names = {rule.name for rule in cover.threat_and_rules}
        if any(used[name] < PLAYED_OUT * scale for name in names):
            chosen.append(cover)
        used.update(names)
    every_name = dict.fromkeys(rule.name for rule in catalogue_of(Rules()).rules)
    print("Covers that use each:", {name: used[name] for name in every_name})
    return wrong + play_out(chosen, rng)


def play_out(covers: list[Cover], rng: random.Random) -> int:
    """The controller keeps to the cover, and draws its spare moves by lot. Returns the number of failures."""
    solver_for = cache(partial(Solver, table_mb=16))

    def solver_move(position: Position) -> int:
        if position.rules.cells - position.ply > SOLVER_DEFENDS_FROM:
            return careful_move(position, rng)
        scores = solver_for(position.rules).analyze(position)
        best = max(score for score in scores if score is not None)
        return rng.choice([action for action, score in enumerate(scores) if score == best])

    failures = 0
    for name, defend in (("the solver", solver_move), ("careful", partial(careful_move, rng=rng))):
        failed = [cover for cover in covers if not holds(cover, defend, rng)]
        print(f"Played out against {name}: {len(covers)} covers, {len(failed)} failed")
        for cover in failed:
            print(f"  FAILED: {cover.position.rules}, {cover.position.moves}")
        failures += len(failed)
    return failures


def holds(cover: Cover, defend: Callable[[Position], int], rng: random.Random) -> bool:
    plan, position = Plan.of(cover), cover.position
    while not position.is_over:
        action = defend(position)
        position = position.play(action)
        if position.is_over:
            break
        if position.winning_actions():
            return True
        if not (plans := list(plan.choices(action).values())):
            return False
        plan = rng.choice(plans)
        position = plan.position
    return position.winner is None and cover.result == "draw"


def is_paired(position: Position) -> bool:
    """Whether the pairing alone shows what a cover would: a win for red, or at least a draw for yellow."""
    most = 0 if position.to_move == RED else -1
    return score_bound(game_of(position.rules), position.state) <= most


def coverage(scale: float) -> None:
    """Of all the positions in 7x6 games. In `random` ones, the side to move often has a win at once."""
    explain(Position())
    for player, games in (("random", 20_000), ("careful", 4000), ("pretrained@16", 1000)):
        rows, times, hard = defaultdict[int, Counter[str]](Counter), [], 0
        for game in islice(games_of(Rules(), player, random.Random(1)), round(games * scale)):
            for position in positions_in(game):
                began = time.process_time()
                cover = explain(position)
                times.append(1000 * (time.process_time() - began))
                hard += times[-1] > 5 and not cover and bool(explain(position, work=10 * WORK))
                is_quiet = not position.winning_actions()
                paired = is_quiet and is_paired(position)
                rows[position.ply].update(
                    all=1, quiet=is_quiet, cover=bool(cover), pairing=paired, only=paired and not cover
                )
        print(f"{player}: ply, positions; with no win at once, a cover, a pairing, only a pairing")
        for ply, row in sorted(rows.items()):
            print(f"{ply:>7} {_shares(row)}")
        for first in (0, 1):
            for low, high in ((2, 10), (12, 18), (20, 24), (26, 30), (32, 40)):
                plies = range(low + first, high + first + 1, 2)
                print(f"{plies[0]:>4}-{plies[-1]:<2} {_shares(sum((rows[ply] for ply in plies), Counter()))}")
        times.sort()
        print(
            f"explain, {len(times)} positions: median {statistics.median(times):.3f} ms, "
            f"99% within {times[len(times) * 99 // 100]:.2f} ms, longest {times[-1]:.1f} ms; "
            f"ten times the work finds {hard} more"
        )


def _shares(row: Counter[str]) -> str:
    shares = (row[key] / max(row["all"], 1) for key in ("quiet", "cover", "pairing", "only"))
    return f"{row['all']:>6} " + " ".join(f"{share:6.1%}" for share in shares)


def match(spec: str, rules: Rules, seat: int, count: int) -> None:
    """From the empty board, against each opponent in turn."""
    agents = [load_agent(name, rules) for name in (spec, *OPPONENTS)]
    games = []
    for number in range(count):
        opponent = 1 + number % len(OPPONENTS)
        games.append(MatchGame((opponent, 0) if seat else (0, opponent), Position(rules), Position(rules)))
    play_games(agents, games, lambda done: None)
    print(f"{spec} on {rules}, moving {('first', 'second')[seat]}:")
    for opponent, name in enumerate(OPPONENTS, start=1):
        own = [game for game in games if opponent in game.seats]
        points = Counter(game.points(0) for game in own)
        plies = sorted(ply for game in own if (ply := first_cover(game.position, seat)))
        print(
            f"  {name}: +{points[1]} ={points[0.5]} -{points[0]}, "
            f"{len({game.position.history for game in own})} distinct games; {len(plies)} with a cover"
            + (
                f", first at ply {plies[0]} to {plies[-1]}, median {statistics.median(plies)}"
                if plies
                else ""
            )
        )


def first_cover(game: Position, seat: int) -> int | None:
    """The number of discs on the board when `seat` first held a cover."""
    own = (position for position in positions_in(game) if position.to_move != seat and position.ply)
    return next((position.ply for position in own if explain(position)), None)


def proof_size() -> None:
    for name, is_leaf in (("pairings", lambda position: False), ("covers too", covering_moves)):
        choices, leaves = walk_strategy(is_leaf)
        print(f"With {name} as leaves: {choices} choices, and {leaves} positions where a move gives a cover")


def walk_strategy(is_leaf: Callable[[Position], object]) -> tuple[int, int]:
    """Follow the shipped strategy. Returns the numbers of choices, and of lines that `is_leaf` cut short."""
    strategy = StrategyAgent.shipped().strategy
    game, goal = game_of(Rules()), strategy.claim.goal()
    waiting, seen, choices, leaves = [strategy.claim.start], set(), 0, 0
    while waiting:
        position = waiting.pop()
        key = key_of(game, position.state)[0]
        if key in seen or finishing_action(game, goal, position.state) != NO_ACTION:
            continue
        seen.add(key)
        if is_leaf(position):
            leaves += 1
            continue
        choices += 1
        after = position.play(strategy.action(position))
        waiting += map(after.play, after.safe_actions())
    return choices, leaves


def main() -> None:
    parts: dict[str, Callable[[float], int | None]] = {
        "check": check,
        "coverage": coverage,
        "first": lambda scale: match("victor", Rules(), 0, round(200 * scale)),
        "second": lambda scale: match("victor-no-table", Rules(6, 6), 1, round(200 * scale)),
        "no-table": lambda scale: match("victor-no-table", Rules(), 0, round(30 * scale)),
        "proof": lambda scale: proof_size(),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of covers and games")
    arguments, failures = parser.parse_args(), 0
    describe_machine()
    for name in arguments.only:
        began = time.process_time()
        failures += parts[name](arguments.scale) or 0
        print(f"[{name}: {time.process_time() - began:.0f} s]\n", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
