import _thread
import json
import math
import time
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL, VARIANTS
from reference import wins_by
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import c4rl
from c4rl import Position, Rules, UserError
from c4rl.evaluation.accuracy import wilson_interval
from c4rl.evaluation.generation import generate_suite, phase_of
from c4rl.evaluation.openings import openings
from c4rl.evaluation.ratings import fit, interval, rate
from c4rl.evaluation.refutation import refute
from c4rl.evaluation.suites import default_suite, describe_suite
from c4rl.reports.plots import plots_of
from c4rl.solver.judge import Judge
from c4rl.solver.prover import DepthProver
from c4rl.solver.scores import to_row


def leftmost(position):
    return position.legal_actions()[0]


def flawless(solver):
    @cache
    def agent(position):
        scores = to_row(solver.analyze(position))
        return scores.index(max(scores))

    return agent


def test_accuracy_by_hand(tmp_path):
    # Column 1: loses a won game; wins at once; is no mistake in a lost game, but not the longest loss.
    (tmp_path / "mine.txt").write_text(
        "- -2 -1 0 1 0 -1 -2\n121212 18 -3 -18 -18 -18 -18 -18\n4 -4 -2 -2 -1 -2 -2 -4\n"
    )
    report = c4rl.evaluate(
        [leftmost, "perfect"], suite=tmp_path / "mine.txt", out=tmp_path / "out", verify=True
    )
    found = report["accuracy"]["leftmost"]["mine"]
    assert (found["error_rate"], found["critical_error_rate"], found["best_move_rate"]) == (
        1 / 3,
        1 / 2,
        1 / 3,
    )
    assert (
        report["accuracy"]["perfect"]["mine"]["error_rate"],
        report["accuracy"]["perfect"]["mine"]["best_move_rate"],
    ) == (0, 1)
    details = report["accuracy_details"]["leftmost"]
    assert [(row["ply"], row["error_rate"]) for row in details["by_ply"]] == [(0, 1), (1, 0), (6, 0)]
    assert [(each["moves"], each["played"], each["best"]) for each in details["worst_mistakes"]] == [
        ("", "1", "4")
    ]
    assert json.loads((tmp_path / "out" / "report.json").read_text()) == report


def test_solving_counts_only_the_positions_that_lack_scores(tmp_path):
    lines = [{"board": [0] * 42, "move score": [-2, -1, 0, 1, 0, -1, -2]}]
    lines.append({"board": Position.from_moves("121212").to_array().ravel().tolist()})
    (suite := tmp_path / "set.txt").write_text("\n".join(map(json.dumps, lines)))
    heard = []
    c4rl.evaluate(leftmost, suite=suite, out=tmp_path / "out", on_progress=lambda *step: heard.append(step))
    assert heard == [("solving set", 1, 1), ("leftmost on set", 2, 2)]


def test_a_broken_agent_fails_the_command_after_its_report(cli):
    Path("broken.py").write_text("def agent(position): return 1 // 0")
    assert cli("evaluate", "agents=[random,py:broken.py:agent]", "positions=1", "out=o").code == 1
    assert "6 forfeits count as mistakes. The first: exception: Zero" in Path("o/report.html").read_text()


def test_wins_in_one_are_counted_apart_from_the_suite(tmp_path):
    def dawdler(position):
        return min(position.legal_actions(), key=lambda action: position.play(action).is_over)

    details = c4rl.evaluate(["minimax@1", dawdler], positions=40, out=tmp_path)["accuracy_details"]
    assert [each["wins_in_one"] for each in details.values()] == [
        {"positions": 40, "rate": 1},
        {"positions": 40, "rate": 0},
    ]


def test_wilson_intervals_match_published_ones():
    np.testing.assert_allclose(wilson_interval(81, 263), [0.2553, 0.3662], atol=1e-4)  # Newcombe, 1998
    np.testing.assert_allclose(wilson_interval(0, 20), [0, 0.1611], atol=1e-4)


def test_verify_finds_a_wrong_label_before_any_folder_is_made(tmp_path):
    (tmp_path / "set.txt").write_text("4 -1\n44 5\n")
    with pytest.raises(UserError, match="line 2: the file says 5, and the solver 1"):
        c4rl.evaluate("random", suite=tmp_path / "set.txt", out=tmp_path / "out", verify=True)
    assert not (tmp_path / "out").exists()


def test_the_built_in_suite_is_large_distinct_and_right(solver):
    suite = default_suite(Rules(), 0)
    assert len({position for each in suite for position in each.positions}) == 6000
    for each in suite:
        assert {phase_of(position) for position in each.positions} == {each.name.split("_")[1]}
        assert [to_row(solver.analyze(position)) for position in each.positions[::250]] == each.scores[
            ::250
        ].tolist()


@pytest.mark.parametrize("rules", [Rules(8, 7), *VARIANTS[2:]], ids=str)
def test_a_game_too_large_to_solve_still_gets_a_suite(rules):
    limits = {"seconds": 3, "size": 1} if rules.variant == "classic" else {"seconds": 0.7}
    sets = generate_suite(rules, **limits)
    moves, scores = next(iter(list(sets.values())[-1].items()))
    assert Judge(rules).scores([Position.from_moves(moves, rules)])[0].tolist() == scores


def test_only_moves_that_can_be_judged_are_counted(tmp_path):
    (tmp_path / "set.txt").write_text("4\n121212\n")
    report = c4rl.evaluate(leftmost, game=VARIANTS[2], suite=tmp_path / "set.txt", out=tmp_path / "out")
    assert [report["accuracy"]["leftmost"]["set"][key] for key in ("positions", "judged", "error_rate")] == [
        2,
        1,
        0,
    ]


def test_a_network_gets_calibration_and_error_by_budget(tmp_path, small_run):
    spec = f"{small_run.run_dir}@100"
    details = c4rl.evaluate(spec, out=tmp_path, suite_seconds=1, budgets=[0])["accuracy_details"][spec]
    bare, searching = details["by_budget"]
    assert (bare["simulations"], searching["simulations"]) == (0, 100) and searching["error_rate"] < bare[
        "error_rate"
    ]
    assert details["calibration"][0]["truth"] < -0.8 and details["calibration"][-1]["truth"] > 0.8


def test_ratings_recover_the_strengths_that_made_the_scores():
    elo = np.array([-300.0, 50, 250])
    np.testing.assert_allclose(fit(100 / (1 + 10 ** ((elo[None] - elo[:, None]) / 400))), elo, atol=1e-3)


def test_a_clean_sweep_has_finite_ratings_and_a_real_interval():
    elo = rate({(0, 2): np.full(50, 2.0), (0, 5): np.full(50, 2.0), (2, 5): np.full(50, 2.0)})
    low, high = interval(elo[0][1:])
    assert elo[0][0] > elo[2][0] > elo[5][0] and 300 < low < elo[0][0] < high < math.inf


def test_intervals_respect_the_pairing():
    """Both matches are even. In the first, each opening is simply won by whoever has its better side."""
    widths = [
        np.ptp(interval(rate({(0, 1): np.array(points)})[0][1:])) for points in ([1.0] * 50, [0.0, 2.0] * 25)
    ]
    assert widths[0] < widths[1] / 4


def test_openings_are_distinct_draws(solver):
    starts, drawn = zip(*islice(openings(Rules(), 2, seed=0), 30), strict=True)  # ply 2 has too few
    boards = [start.to_array() for start in starts]
    assert len({min(board.tobytes(), board[:, ::-1].tobytes()) for board in boards}) == sum(drawn) == 30
    assert set(solver.solve_many(starts)) == {0}


def test_openings_beyond_the_solver_are_not_won_in_a_few_moves(monkeypatch):
    monkeypatch.setattr("c4rl.evaluation.openings._MOST_UNSOLVED", 0)
    starts, drawn = zip(*islice(openings(Rules(), 4, seed=0), 40), strict=True)
    assert not any(drawn) and not any(wins_by(start, start.to_move, start.ply + 3) for start in starts)


def test_an_opening_with_pops_is_searched_once(monkeypatch):
    asked, solve = [], DepthProver.solve
    monkeypatch.setattr(DepthProver, "solve", lambda self, start: asked.append(start) or solve(self, start))
    starts = [start for start, _ in islice(openings(VARIANTS[2], 4, seed=0), 3)]
    assert [asked.count(start) for start in starts] == [1, 1, 1]


def test_a_round_robin_and_its_reports(tmp_path):
    leftmost_again = lambda position: leftmost(position)  # noqa: E731
    leftmost_again.__name__ = name = "<script>alert(1)</script>/../[bold]"
    report = c4rl.evaluate(
        ["perfect", "random", leftmost_again], game=SMALL, tasks=["matches"], games=20, out=tmp_path
    )
    matches, solver = report["matches"], c4rl.Solver(SMALL, weak=True)
    assert len(matches["pairs"]) == 3 and len(matches["games"]) == 60
    assert max(matches["ratings"], key=lambda each: matches["ratings"][each]["elo"]) == "perfect"
    for pair in matches["pairs"][:2]:
        assert (
            pair["losses"] == 0
            and pair["as_first"]["wins"] + pair["as_first"]["draws"] == 10 == pair["distinct_games"] / 2
        )
    for game in matches["games"]:
        assert {0: "first", 1: "second", None: "draw"}[
            Position.from_moves(game["moves"], SMALL).winner
        ] == game["result"]
        undrawn = [
            n
            for n in range(4, len(game["moves"]) + 1)
            if solver.solve(Position.from_moves(game["moves"][:n], SMALL))
        ]
        assert (game["first_mistake"] or {}).get("ply") == (undrawn[0] if undrawn else None)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "http" not in page
    runs = sorted((tmp_path / "tensorboard").iterdir())
    assert len(runs) == 3
    assert EventAccumulator(str(runs[2])).Reload().Scalars("matches/elo")[0].value == pytest.approx(
        matches["ratings"][name]["elo"]
    )


def test_repeats_of_two_games_are_seen_for_what_they_are(tmp_path):
    few, many = (
        c4rl.evaluate(
            [leftmost, lambda p: p.legal_actions()[-1]],
            game=SMALL,
            tasks=["matches"],
            games=games,
            opening_plies=0,
            out=tmp_path,
        )
        for games in (2, 40)
    )
    assert (
        many["matches"]["pairs"][0]["distinct_games"] == 2
        and many["matches"]["ratings"] == few["matches"]["ratings"]
    )


def test_snapshots_enter_together_and_give_an_elo_curve(tmp_path, small_run):
    report = c4rl.evaluate(f"{small_run.run_dir}/snapshots@0", tasks=["matches"], games=4, out=tmp_path)
    assert (
        len(report["matches"]["ratings"]) == 4
        and "Elo by training time" in (tmp_path / "report.html").read_text()
    )


def test_refute_finds_one_planted_mistake():
    solver, judge, level = c4rl.Solver(SMALL), Judge(SMALL, weak=True, table_mb=4), [Position(SMALL)]
    perfect = flawless(solver)
    for _ in range(3):
        level = [p.play(perfect(p)) for p in level]
        level = [p.play(reply) for p in level for reply in p.legal_actions()]
    trap = next(p for p in level if None not in (s := solver.analyze(p)) and min(s) < 0 <= max(s))
    slip = int(np.argmin(solver.analyze(trap)))

    def flawed(position):
        return slip if position == trap else perfect(position)

    def refuted(agent, **changes):
        settings = c4rl.EvaluateSettings(**changes)
        return refute(c4rl.load_agent(agent, SMALL), Position(SMALL), judge, settings, lambda *_: None)

    assert refuted(perfect, depth=20)["mistakes"] == refuted(perfect, depth=6, seat="waiter")["mistakes"] == 0
    assert refuted(flawed, depth=5)["lines"] == []
    found = refuted(flawed, depth=7)
    (line,) = found["lines"]
    assert (Position.from_moves(line["moves"], SMALL), line["played"], line["ply"]) == (
        trap,
        str(slip + 1),
        6,
    )
    level = {Position(SMALL)}
    for ply in found["plies"][:7]:
        assert ply["positions"] == len(level)
        level = {p.play(a) for p in level for a in (p.legal_actions() if p.to_move else [perfect(p)])}
        level = {position for position in level if not position.is_over}
    assert refuted(perfect, depth=20, max_positions=50)["stopped_by"] == "max_positions"


def test_an_interrupted_refutation_reports_the_plies_it_finished(tmp_path):
    perfect = flawless(c4rl.Solver(SMALL))

    def agent(position):
        if position.ply == 4:
            _thread.interrupt_main()
            time.sleep(0.01)
        return perfect(position)

    c4rl.evaluate(agent, game=SMALL, tasks=["refute"], out=tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["interrupted"], report["refute"]["agent"]["finished_depth"]) == (True, 3)


def test_a_reports_errors_are_drawn_on_a_log_axis_without_the_thinnest_plies():
    plies = [
        {"ply": 0, "positions": 1, "error_rate": 1.0},
        {"ply": 5, "positions": 400, "error_rate": 0.0025},
    ]
    by_ply, by_budget = plots_of(
        {"accuracy_details": {"a": {"by_ply": plies, "by_budget": [], "calibration": []}}}
    )
    assert by_ply.series == {"a": [(5, 0.25)]} and by_ply.has_log_errors and by_budget.has_log_errors


def test_trying_other_budgets_leaves_the_callers_agent_open(tmp_path):
    class Unbudgeted(c4rl.Agent):
        has_network, closings = True, 0

        def act(self, position):
            return leftmost(position)

        def close(self):
            self.closings += 1

    report = c4rl.evaluate(agent := Unbudgeted(), positions=2, budgets=[0, 8], out=tmp_path)
    assert len(report["accuracy_details"]["Unbudgeted"]["by_budget"]) == 2 and agent.closings == 0


def test_a_caller_cannot_change_the_built_in_suite_for_the_next():
    before = describe_suite(mine := default_suite(Rules(), 0))
    mine[0].scores[:] = 0
    mine[1].positions.clear()
    assert describe_suite(default_suite(Rules(), 0)) == before
