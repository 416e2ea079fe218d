"""All that builds on the rules, on boards of more than 64 bits. `make wide` runs these apart from the other
tests, as every kernel must be compiled a second time."""

import json
import random
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import test_data
import test_export
import test_networks
import test_rules
import test_search
import test_solver
import test_symmetry
from conftest import tiny_settings, untrained_player
from reference import late_position, negamax, random_game, random_positions, wins_by

import c4rl
from c4rl import Position, Rules, UserError, load_agent
from c4rl.cli.commands.engine import Engine
from c4rl.export import export
from c4rl.game.bitboard import game_of
from c4rl.game.state import pack
from c4rl.search.forcing import end_by_force, forcing_stack
from c4rl.settings.commands import ServeSettings
from c4rl.solver import UNKNOWN
from c4rl.solver.prover import DepthProver
from c4rl.system.imports import import_object
from c4rl.web import app, desk
from c4rl.web.roster import Roster
from c4rl.zugzwang.pairing import NO_BOUND, score_bound

USUAL, MANY_ACTIONS = Rules(10, 7), Rules(16, 7, variant="popout", max_plies=60)
CLASSIC = [USUAL, Rules(13, 4, 3), Rules(8, 15, 5)]
EXAMPLES = Path(__file__).parent.parent / "examples"


class Widened(Rules):
    is_wide = True  # whatever its size


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "wide"
    return c4rl.train(tiny_settings(folder, game=USUAL.to_dict(), iterations=40))


@pytest.mark.parametrize("rules", [*CLASSIC, Rules(4, 31), MANY_ACTIONS], ids=str)
def test_tactics_and_threats(rules):
    for seed in range(3):
        test_rules.test_tactics_are_what_two_plies_show.hypothesis.inner_test(rules, seed)
        test_rules.test_threats_are_the_cells_that_complete_a_line.hypothesis.inner_test(rules, seed)


def test_the_solver_gives_the_same_scores_in_either_word():
    narrow, wide = Rules(6, 4), Widened(6, 4)
    assert c4rl.Solver(wide, threads=2, table_mb=1).analyze(Position(wide)) == c4rl.Solver(narrow).analyze(
        Position(narrow)
    )


def test_long_solves_agree_with_their_mirror_images():
    rng, (one, other) = random.Random(0), (c4rl.Solver(USUAL, threads=each, table_mb=1) for each in (1, 2))
    for position in (late_position(USUAL, 34, rng) for _ in range(6)):
        mine, theirs = (int.from_bytes(each.to_bytes(10, "little")) for each in position.state[:2])
        image = Position(USUAL, position.state._replace(mine=mine, theirs=theirs))  # a column is a byte
        assert one.analyze(position) == other.analyze(image)[::-1]
    assert one.nodes > 10_000


def test_pairings_and_forced_wins_agree_with_negamax():
    rng, found = random.Random(0), np.zeros(2)
    for rules in (USUAL, Rules(11, 6), Rules(16, 7)):
        game, stack = game_of(rules), forcing_stack(rules)
        for position in (late_position(rules, rng.randint(7, 9), rng) for _ in range(15)):
            bound = score_bound(game, position.state)
            end = end_by_force(game, *position.state[:2], game.board, 4, True, stack)
            assert negamax(position) <= bound and (not end or wins_by(position, position.to_move, end))
            found += bound != NO_BOUND, end > 0
    assert found.all()


def test_the_prover_agrees_with_trying_everything():
    prover, seen = DepthProver(MANY_ACTIONS, depth=3), set()
    for position in (each for seed in range(4) for each in random_game(MANY_ACTIONS, seed)[-4:-1]):
        score = prover.solve(position)
        seen.add(expected := test_solver.forced_result(position, position.to_move, 3))
        assert (0 if score is UNKNOWN else np.sign(score)) == expected
    assert len(seen) > 1


@pytest.mark.parametrize("rules", [*CLASSIC, Rules(4, 31), MANY_ACTIONS], ids=str)
def test_the_line_network_agrees_with_its_restatements_and_its_mirror_image(rules):
    test_networks.test_features_stay_inside_their_table(rules)
    test_export.test_the_graph_restates_the_features(rules)
    test_symmetry.test_a_mirror_image_gets_the_mirrored_policy_and_the_same_value(rules, 32)
    for name in ("lines", "resnet") if rules.variant == "classic" else ():
        test_export.test_the_kaggle_network_matches_ours(name, rules)


def test_a_users_features_read_the_high_bits():
    kind = import_object(f"{EXAMPLES}/ideas/n_tuples.py:Network", "the network")
    network, position = kind(USUAL, c4rl.NetworkSettings()), Position.from_moves("10-9-10", USUAL)
    rows = network.encode(pack([position.state]))[0] - (network.layout.rows - 2 * network.layout.own)
    expected = list(kind.features(USUAL, position.state))  # in plain Python
    assert rows[(rows >= 0) & (rows < network.layout.own)].tolist() == expected != []


@test_search.ALGORITHMS
def test_search_is_the_same_in_either_word(settings):
    found = []
    for rules in (Rules(9, 6), Widened(9, 6)):
        positions, evaluator = random_positions(rules, 20), untrained_player(rules).evaluator()
        results = test_search.search(positions, settings, 200, evaluator)
        found.append(tuple(results._replace(evaluations=0)))
    np.testing.assert_equal(*found)


@test_search.ALGORITHMS
def test_search_proves_what_negamax_finds(settings):
    rng = random.Random(1)
    positions = [late_position(USUAL, 8, rng) for _ in range(12)]
    values = test_search.search(positions, settings, 20_000).value
    assert values.tolist() == [np.sign(negamax(each)) for each in positions] and len(set(values)) > 1


def test_search_and_rollouts_reach_the_actions_beyond_32():
    rules = replace(MANY_ACTIONS, width=18, height=6)
    position = Position.from_moves("18-17-15-16", rules)
    assert position.legal_actions()[-2:] == [32, 35]
    for settings in (test_search.PUCT, test_search.GUMBEL):
        visits = test_search.search([position], replace(settings, tactics=False), 400).visits[0]
        assert np.flatnonzero(visits).tolist() == position.legal_actions()
    visits = load_agent("rollout@100", rules).think(position).visits
    assert np.flatnonzero(visits).tolist() == position.legal_actions()


def test_a_trained_player_beats_the_weak_baselines(run, tmp_path):
    agents = [f"{run.run_dir}@50", "random", "minimax@1", "zugzwang@1", "rollout@5"]
    report = c4rl.evaluate(agents, tasks=["matches"], games=4, solve_nodes=1000, out=tmp_path)
    trained, *_ = report["agents"]
    games = [each for each in report["matches"]["games"] if trained in (each["first"], each["second"])]
    assert sum(each.get(each["result"]) == trained for each in games) > 8 and len(games) == 16


@pytest.mark.parametrize("baseline", ["minimax@4", "zugzwang@4", "rollout@300"])
def test_a_baseline_beats_random(baseline, tmp_path):
    agents, quick = [baseline, "random"], {"solve_nodes": 1000, "opening_plies": 0, "out": tmp_path}
    report = c4rl.evaluate(agents, tasks=["matches"], game=USUAL, games=10, **quick)
    assert report["matches"]["pairs"][0]["wins"] >= 9


def test_a_continued_run_equals_an_unbroken_one(tmp_path):
    for name, ends in {"whole": [4], "parts": [2, 4]}.items():
        for end in ends:
            steady = {"learner": {"decay_share": 1e-6}, "selfplay": {"early_share": 1}}
            c4rl.train(tiny_settings(tmp_path / name, game=USUAL.to_dict(), iterations=end, **steady))
    np.testing.assert_equal(*(c4rl.Player.load(tmp_path / name).weights for name in ("whole", "parts")))


@pytest.mark.parametrize(("agent", "rules"), [("p.safetensors@4", USUAL), ("random", Rules(16, 7))], ids=str)
def test_data_files(cli, monkeypatch, agent, rules):
    test_data.test_a_data_file_holds_whole_games(cli, monkeypatch, rules, agent)


@pytest.mark.parametrize("rules", [USUAL, MANY_ACTIONS], ids=str)
def test_the_environment_follows_the_rules(rules):
    env, rng = gymnasium.make("c4rl.envs:ConnectFour-v0", rules=rules, opponent=None), random.Random(0)
    position = Position.from_moves("10-1", rules)
    observation, info = env.reset(options={"position": position})
    while not position.is_over:
        assert np.flatnonzero(info["action_mask"]).tolist() == position.legal_actions()
        np.testing.assert_equal(observation, position.to_planes())
        position = position.play(action := rng.choice(position.legal_actions()))
        observation, _, is_over, _, info = env.step(action)
        assert is_over == position.is_over


def test_every_way_to_play_takes_a_win_in_the_last_column(cli, run):
    moves, agent = "10-1-10-2-10-1", f"{run.run_dir}@20"
    found = json.loads(cli("analyze", f"agent={agent}", f"moves={moves}", "seconds=0.1", "format=json").out)
    assert (found["agent"]["move"], found["score"]) == ("10", 32)
    assert "[X]|" in cli("play", f"agent={agent}", f"position={moves}", stdin="10\nn\n").out
    said = []
    Engine(load_agent(agent), 0, said.append).serve(
        [f"position startpos moves {moves.replace('-', ' ')}", "go nodes 20"]
    )
    assert "bestmove 10" in "\n".join(said)
    with ExitStack() as stack:
        settings = ServeSettings(agent=(agent,), seconds=0.1, table_mb=8)
        (made := desk.Desk(Roster(settings, stack), settings)).prepare()
        client = app.create_app(made).test_client()
        asked = {"moves": moves, "agent": agent}
        answers = {kind: client.post(f"/api/{kind}", json=asked) for kind in made.QUESTIONS}
        assert answers["move"].json["move"] == "10" and "64 bits" in answers.pop("cover").text
        assert {each.status_code for each in answers.values()} == {200}
    assert cli("export", f"agent={run.run_dir}", "format=kaggle").code == 0
    with load_agent("kaggle:submission.py@5s") as exported:
        assert exported.act(Position.from_moves(moves, USUAL)) == 9


def test_onnx(run, tmp_path):
    export(c4rl.Player.load(run.run_dir), "onnx", tmp_path / "model.onnx")  # which checks it against torch
    assert load_agent(tmp_path / "model.onnx").rules == USUAL


def test_a_generated_suite_grades_the_solver_as_perfect(tmp_path):
    report = c4rl.evaluate("perfect", game=Rules(13, 4), suite_nodes=2e7, positions=5, out=tmp_path)
    assert {each["error_rate"] for each in report["accuracy"]["perfect"].values()} == {0}


def test_proofs_and_allis_refuse_a_wide_board_by_name(cli, run):
    assert "at most 64, not for classic 10x7" in cli("prove", f"agent={run.run_dir}").err[0]
    with pytest.raises(UserError, match=r"up to 64 bits.* 72"):
        load_agent("victor", Rules(8, 8))
