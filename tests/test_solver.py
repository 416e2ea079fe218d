import random
import signal
import threading
from collections import Counter

import numpy as np
import pytest
from reference import negamax, quick_score, quiet_position, random_game, random_positions

from c4rl import Position, Rules, Solver, UserError
from c4rl.solver import UNKNOWN
from c4rl.solver.book import book_score, load_book
from c4rl.solver.prover import DepthProver
from c4rl.solver.scores import ILLEGAL, UNPROVEN, is_critical, last_ply, verdicts
from c4rl.solver.table import NO_SCORE
from c4rl.solver.wording import verdict_text

HARD = Position(Rules(8, 7))


@pytest.mark.parametrize("connect", [3, 4, 5, 6])
@pytest.mark.parametrize(
    "size", [(4, 4), (5, 4), (4, 5), (5, 5), (6, 6), (6, 7), (7, 6), (8, 7), (12, 4), (4, 15)]
)
def test_every_pruning_rule_agrees_with_plain_negamax(size, connect):
    rules, rng = Rules(*size, connect), random.Random(0)
    solver, weak = Solver(rules, table_mb=1), Solver(rules, table_mb=1, weak=True)
    late = (quiet_position(rules, rules.cells - rng.randint(5, 9), rng) for _ in range(8))
    scores = {position: negamax(position) for position in late if position}
    while len(scores) < 4:  # with three in a row, a large board never fills, so take quick wins instead
        position = quiet_position(rules, rng.randint(2, 12), rng)
        if (
            position
            and (score := quick_score(position, 5))
            and abs(score) < (rules.cells - position.ply) // 2
        ):
            scores[position] = score
    scores[random_game(rules, 0)[-1]] = negamax(random_game(rules, 0)[-1])
    for position, score in scores.items():
        assert (solver.solve(position), weak.solve(position)) == (score, np.sign(score)), position.moves


@pytest.mark.parametrize("rules", [Rules(4, 4, 3), Rules(4, 4), Rules(4, 5, 3)], ids=str)
def test_whole_small_games_agree_with_plain_negamax(rules):
    solver = Solver(rules, table_mb=1)
    for position in random_positions(rules, 150):
        if position.ply >= rules.cells - 11:
            legal = position.legal_actions()
            assert solver.analyze(position) == [
                -negamax(position.play(a)) if a in legal else None for a in range(4)
            ]


@pytest.mark.parametrize(
    ("width", "height", "winner", "last"),
    [
        (4, 4, None, 0),
        (5, 4, None, 0),
        (6, 4, 1, 24),
        (7, 4, None, 0),
        (8, 4, 1, 32),
        (4, 5, None, 0),
        (5, 5, None, 0),
        (6, 5, None, 0),
        (4, 6, None, 0),
        (5, 6, None, 0),
        (4, 7, None, 0),
        (5, 7, None, 0),
    ],
)
def test_published_values_of_empty_boards(width, height, winner, last):
    position = Position(Rules(width, height))
    score = Solver(position.rules, threads=2).solve(position)
    assert (None if score == 0 else int(score < 0), score and last_ply(position, score)) == (winner, last)


def test_published_values_of_7x6(solver):
    assert solver.analyze(Position()) == [-2, -1, 0, 1, 0, -1, -2]
    assert verdict_text(Position(), 1) == "win in 21" and last_ply(Position(), 1) == 41
    assert [
        np.sign(solver.solve(Position.from_moves(moves))) for moves in ("45461667", "35333571", "13333111")
    ] == [1, -1, 0]


def test_published_results_of_the_first_plies():
    solver, level, found = Solver(weak=True, threads=2), {Position()}, []
    for ply in range(1, 5):
        level = {position.play(action) for position in level for action in position.legal_actions()}
        counts = Counter(score * (-1) ** ply for score in solver.solve_many(level))
        found.append((counts[1], counts[0], counts[-1]))
    assert found == [(1, 2, 4), (27, 12, 10), (35, 58, 145), (690, 200, 230)]


def test_book_entries_agree_with_the_search():
    rng, unaided = random.Random(1), Solver(book=False, threads=2)
    positions = [quiet_position(Rules(), 12, rng) for _ in range(40)]
    entries = {p: book_score(load_book(), p.discs[0], sum(p.discs)) for p in positions}
    entries = {position: score for position, score in entries.items() if score != NO_SCORE}
    assert len(entries) > 30 and set(np.sign(list(entries.values()))) == {-1, 0, 1}
    assert list(unaided.solve_many(entries)) == list(entries.values())


def test_threads_sharing_a_crowded_table_give_the_same_scores(solver):
    rng, shared = random.Random(2), Solver(book=False, threads=3, table_mb=1)
    positions = [quiet_position(Rules(), 12, rng) for _ in range(12)]
    assert [shared.solve(position) for position in positions] == list(solver.solve_many(positions))


def test_running_out_of_time_gives_unknown_and_spoils_nothing():
    assert Solver(HARD.rules, seconds=0.05).analyze(HARD) == [UNKNOWN] * 8
    hurried, position = Solver(book=False, seconds=0.001), Position.from_moves("45461667")
    assert hurried.solve(position) is UNKNOWN
    hurried.seconds = None
    assert hurried.solve(position) == Solver().solve(position)


@pytest.mark.parametrize("batch", [False, True])
def test_ctrl_c_ends_an_endless_solve_and_its_threads(batch):
    solver, before = Solver(HARD.rules, threads=2, seconds=20), set(threading.enumerate())
    timer = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        list(solver.solve_many([HARD] * 3)) if batch else solver.solve(HARD)
    assert set(threading.enumerate()) - {timer} <= before


def test_other_rules_are_refused(solver):
    with pytest.raises(UserError, match=r"7x6.*8x7"):
        solver.solve(HARD)
    with pytest.raises(UserError, match="classic"):
        Solver(Rules(variant="popout"))


def forced_result(position, player, depth):
    """1 or -1 if `player` can force a win or must lose within `depth` plies, else 0."""
    if position.is_over or depth == 0:
        return 0 if position.winner is None else 1 if position.winner == player else -1
    results = [forced_result(position.play(action), player, depth - 1) for action in position.legal_actions()]
    return max(results) if position.to_move == player else min(results)


@pytest.mark.parametrize(
    "rules",
    [Rules(4, 4, 3, "popout"), Rules(5, 4, variant="popout", max_plies=20), Rules(variant="pop10")],
    ids=str,
)
def test_the_prover_agrees_with_trying_everything(rules):
    prover, seen = DepthProver(rules, depth=4), set()
    for seed in range(25):
        for position in random_game(rules, seed)[-5:-1]:
            score = prover.solve(position)
            seen.add(expected := forced_result(position, position.to_move, 4))
            assert (0 if score is UNKNOWN else np.sign(score)) == expected
            if expected:
                assert (
                    forced_result(position, position.to_move, last_ply(position, score) - position.ply - 1)
                    == 0
                )
    assert seen == {-1, 0, 1}


@pytest.mark.parametrize(
    ("scores", "action", "judged", "mistaken", "critical"),
    [
        ([5, 1, ILLEGAL], 1, True, False, False),  # a slower win is no mistake
        ([5, 0, ILLEGAL], 1, True, True, True),
        ([0, -1, -9], 1, True, True, True),
        ([-2, -9, ILLEGAL], 1, True, False, False),
        ([5, UNPROVEN, -1], 0, True, False, True),
        ([5, UNPROVEN, -1], 1, False, False, True),
        ([5, UNPROVEN, -1], 2, True, True, True),
        ([UNPROVEN, -1, -1], 1, False, False, False),  # the other move may lose too
        ([UNPROVEN, -1, -1], 0, True, False, False),
    ],
)
def test_what_counts_as_a_mistake(scores, action, judged, mistaken, critical):
    table = np.array([scores])
    assert [bool(each[0]) for each in (*verdicts(table, [action]), is_critical(table))] == [
        judged,
        mistaken,
        critical,
    ]
