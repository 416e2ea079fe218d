import random
import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from conftest import SMALL, VARIANTS, untrained_player
from reference import negamax, quiet_position, random_game, random_positions, wins_by

from c4rl import Position, Rules, SearchSettings
from c4rl.agents import Budget, Question
from c4rl.agents.neural import NeuralAgent
from c4rl.game.bitboard import game_of
from c4rl.game.state import pack
from c4rl.game.tactics import winning_actions
from c4rl.search import Searcher
from c4rl.search.forcing import end_by_force, forcing_stack
from c4rl.search.tree import LOSS, OPEN, WIN
from c4rl.solver import UNKNOWN
from c4rl.solver.prover import DepthProver

PLAIN = {"zugzwang": False, "forcing": 0, "focus": 0.0}
PUCT, GUMBEL = SearchSettings(algorithm="puct", **PLAIN), SearchSettings(algorithm="gumbel")
TEXTBOOK = PUCT.with_config("textbook")
GRAPH = SearchSettings(algorithm="puct", transpositions=True)
ALGORITHMS = pytest.mark.parametrize("settings", [PUCT, GUMBEL, GRAPH], ids=["puct", "gumbel", "graph"])


def search(positions, settings, simulations, evaluator=None, noise=None):
    rules = positions[0].rules
    evaluator = evaluator or (lambda states: np.zeros((len(states), rules.num_actions + 1)))
    searcher = Searcher(rules, settings, evaluator, trees=len(positions), simulations=simulations)
    return searcher.search(pack(position.state for position in positions), simulations, noise)


@ALGORITHMS
@pytest.mark.parametrize("tactics", [True, False])
def test_proofs_agree_with_negamax(settings, tactics):
    rng = random.Random(0)
    positions = [each for each in (quiet_position(SMALL, 13, rng) for _ in range(40)) if each]
    results = search(positions, replace(settings, tactics=tactics), 20_000)
    assert {np.sign(negamax(position)) for position in positions} == {-1, 0, 1}
    for position, action, value in zip(positions, results.best, results.value, strict=True):
        assert value == np.sign(negamax(position)) == -np.sign(negamax(position.play(action)))


@ALGORITHMS
@pytest.mark.parametrize("rules", VARIANTS[2:], ids=str)
def test_signs_follow_the_mover_and_shortcuts_are_sound_with_pops(settings, rules):
    positions = [position for seed in range(12) for position in random_game(rules, seed)[-6:-1]]
    results, prover, agreed = search(positions, settings, 500), DepthProver(rules, 5), set()
    for position, proofs in zip(positions, results.proofs, strict=True):
        for proof, score in zip(proofs, prover.analyze(position), strict=True):
            if proof in (WIN, LOSS) and score not in (None, UNKNOWN):
                assert proof == np.sign(score)
                agreed.add(proof)
    assert agreed == {WIN, LOSS}


@pytest.mark.parametrize("settings", [PUCT, GUMBEL, TEXTBOOK], ids=["puct", "gumbel", "textbook"])
def test_it_wins_and_blocks_from_both_seats(settings):
    positions = [Position.from_moves(moves) for moves in ("121212", "1212127", "12121", "121272")]
    assert search(positions, settings, 200).best.tolist() == [0, 1, 0, 1]


@ALGORITHMS
def test_a_value_is_taken_for_the_right_player(settings):
    def first_player_wants_both_corners(states):
        first = np.where(states["mover"] == 0, states["mine"], states["theirs"])
        outputs = np.zeros((len(states), 8))
        outputs[:, -1] = ((first & 1) + (first >> 42 & 1) - 1.5) * (1 - 2 * states["mover"])
        return outputs

    results = search(
        [Position.from_moves("14"), Position.from_moves("7")], settings, 100, first_player_wants_both_corners
    )
    assert results.best.tolist() == [6, 0]
    np.testing.assert_allclose(results.value, np.tanh(0.5), atol=0.1)


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_a_mirrored_position_gets_the_mirrored_policy(rules):
    flip = [*range(6, -1, -1), *range(13, 6, -1), 14][: rules.num_actions]
    positions = [p for p in random_positions(rules, 30) if (p.to_array() != p.to_array()[:, ::-1]).any()]
    mirrored = [Position.from_moves([flip[action] for action in p.history], rules) for p in positions]
    one, other = (
        search(each, PUCT, 0, untrained_player(rules).evaluator()) for each in (positions, mirrored)
    )
    np.testing.assert_allclose(one.prior, other.prior[:, flip], atol=1e-6)
    for position, prior in zip(positions, one.prior, strict=True):
        assert np.flatnonzero(prior).tolist() == position.legal_actions()


@ALGORITHMS
@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_the_cache_and_the_compiled_loop_change_nothing(settings, rules):
    evaluator, positions = untrained_player(rules).evaluator(), random_game(rules, 1)[-40:-1]
    cached = search(positions, settings, 100, evaluator)
    plain = search(positions, replace(settings, cache_bits=0), 100, lambda states: evaluator(states))
    np.testing.assert_equal(tuple(cached._replace(evaluations=0)), tuple(plain._replace(evaluations=0)))
    assert cached.evaluations.sum() < plain.evaluations.sum()


def test_a_win_at_once_gets_the_visits_without_proofs():
    visits = search([Position.from_moves("171717")], replace(TEXTBOOK, tactics=True), 50).visits[0]
    assert visits.argmax() == 0


def test_a_win_at_once_is_the_whole_target_even_where_every_move_looks_won():
    def sure(states):
        return np.tile([0, 0, 0, 5, 0, 0, 0, 9.0], (len(states), 1))

    assert search([Position.from_moves("121212")], GUMBEL, 20, sure).improved[0, 0] > 0.999


@pytest.mark.parametrize("shortcut", [{"transpositions": True}, {"zugzwang": True}, {"forcing": 4}], ids=str)
def test_a_shortcut_proves_the_same_in_fewer_simulations(shortcut):
    rng = random.Random(1)
    positions = [each for each in (quiet_position(SMALL, 9, rng) for _ in range(30)) if each]
    plain, short = (search(positions, each, 20_000) for each in (PUCT, PUCT.updated(shortcut)))
    proven = plain.simulations < 20_000
    assert proven.sum() > 10
    assert short.value[proven].tolist() == plain.value[proven].tolist()
    assert short.simulations.sum() < plain.simulations.sum()


@pytest.mark.parametrize("pairings", [False, True])
@pytest.mark.parametrize(
    "rules", [SMALL, Rules(5, 5), Rules(4, 4, 3), Rules(7, 6, 5), Rules(), Rules(8, 7)], ids=str
)
def test_a_forced_win_is_a_win_by_negamax_and_comes_in_time(rules, pairings):
    game, stack, ends = game_of(rules), forcing_stack(rules), []
    for position in late_positions(rules):
        mine, theirs = position.state.mine, position.state.theirs
        ends.append(
            [end_by_force(game, mine, theirs, game.board, moves, pairings, stack) for moves in (1, 4)]
        )
        if ends[-1][1]:
            assert wins_by(position, position.to_move, ends[-1][1])
        if not pairings:  # one move is exactly a win in three plies
            assert bool(ends[-1][0]) == wins_by(position, position.to_move, position.ply + 3)
    at_once, in_four = np.count_nonzero(ends, axis=0)
    assert 0 < at_once < in_four < len(ends)


def test_a_player_takes_the_shortest_win_by_force():
    positions = [each for each in late_positions(SMALL) if wins_by(each, each.to_move, each.ply + 3)]
    results = search(positions, replace(GRAPH, zugzwang=False), 50)
    assert len(positions) > 10
    for position, action in zip(positions, results.best, strict=True):
        assert wins_by(position.play(action), position.to_move, position.ply + 3)


@cache
def late_positions(rules):
    """The ends of games in which neither side allows a win at once, nor so has one."""
    rng, found = random.Random(0), []
    for _ in range(60):
        position = Position(rules)
        while calm := [each for each in map(position.play, position.legal_actions()) if is_calm(each)]:
            position = rng.choice(calm)
            found += [position] if position.ply >= max(rules.cells - 14, 4) else []
    return found


def is_calm(position):
    return not position.is_over and not winning_actions(game_of(position.rules), position.state)


def test_focus_weighs_a_move_by_its_visits_squared():
    logits, values = np.zeros(7), np.linspace(-0.5, 0.5, 7)

    def by_last_column(states):
        columns = [(int(each).bit_length() - 1) // 7 for each in states["mine"] | states["theirs"]]
        return np.column_stack([np.tile(logits, (len(states), 1)), values[columns]])

    searcher = Searcher(Rules(), PUCT.updated({"focus": 1}), by_last_column, trees=1, simulations=60)
    results, root = searcher.search(pack([Position().state]), 60), searcher.forest.nodes[0]
    weights = results.visits[0] ** 2 / results.visits.max()
    assert len(set(results.visits[0])) > 1
    expected = (root["estimate"] + weights @ results.values[0]) / (1 + weights.sum())
    assert root["value"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("bonus", [0, 5])
def test_the_move_played_has_the_most_visits_weighed_by_their_value(bonus):
    rng, noise = random.Random(0), np.random.default_rng(0)
    positions = [quiet_position(Rules(), 6, rng) for _ in range(200)]
    settings = TEXTBOOK.updated({"value_bonus": bonus})
    results = search(positions, settings, 40, lambda states: noise.normal(size=(len(states), 8)))
    played, is_open = np.eye(7, dtype=bool)[results.best], (results.proofs == OPEN).all(axis=1)
    weights = results.visits * np.exp(bonus * (results.values + 1))
    assert (weights[played] > weights.max(axis=1) - 1)[is_open].all()
    assert (results.visits[played] < results.visits.max(axis=1))[is_open].any() == bool(bonus)


def test_one_network_call_serves_all_trees():
    sizes, rng = [], random.Random(0)

    def evaluator(states):
        sizes.append(len(states))
        return np.zeros((len(states), 8))

    results = search([quiet_position(Rules(), 6, rng) for _ in range(200)], TEXTBOOK, 30, evaluator)
    assert len(sizes) <= 31 and sizes[0] == 200
    assert (results.visits.sum(axis=1) == 30).all()


def test_sequential_halving_spends_its_budget_in_phases():
    visits = search([Position()], GUMBEL, 84).visits[0]
    assert sorted(visits) == [4, 4, 4, 11, 11, 25, 25]


@ALGORITHMS
def test_noise_differs_between_searches_and_only_comes_when_asked(settings):
    starts = [Position()] * 20
    assert len(np.unique(search(starts, settings, 50, noise=np.random.default_rng(0)).visits, axis=0)) > 10
    assert len(np.unique(search(starts, settings, 50).visits, axis=0)) == 1


def test_a_huge_logit_for_an_illegal_move_does_no_harm():
    results = search(
        [Position.from_moves("444444")], PUCT, 20, lambda s: np.tile([0, 0, 0, 1e30, 0, 0, 0, 0], (len(s), 1))
    )
    np.testing.assert_allclose(results.prior[0], [1 / 6] * 3 + [0] + [1 / 6] * 3)


def test_a_broken_network_raises_instead_of_playing_at_random():
    with pytest.raises(FloatingPointError):
        search([Position()], PUCT, 5, lambda states: np.full((len(states), 8), np.nan))


@ALGORITHMS
@pytest.mark.parametrize("name", ["lines", "resnet"])
def test_a_move_does_not_depend_on_its_batch_or_its_command(settings, name):
    positions = random_positions(Rules(), 40)
    with NeuralAgent(untrained_player(Rules(), name), Budget(count=40), settings) as agent:
        reply = agent.respond(Question.about(positions))
        for index in range(0, 40, 5):
            heard = []
            agent.respond(
                Question.about([positions[index]], stop=threading.Event(), on_progress=heard.append)
            )
            for thought in (agent.think(positions[index]), heard[-1]):
                assert (thought.action, thought.value) == (reply.actions[index], reply.values[index])
                Position.from_moves([*positions[index].history, *thought.best_line])


def test_a_budget_of_0_is_the_bare_policy():
    player, positions = untrained_player(Rules()), [random_game(Rules(), seed)[-2] for seed in range(30)]
    with NeuralAgent(player, Budget(count=0)) as agent:
        actions = agent.act_many(positions)
        assert actions == [int(np.argmax(agent.think(position).prior)) for position in positions]
    assert (
        sum(p.play(action).is_over for p, action in zip(positions, actions, strict=True)) < 20
    )  # each has a win


def fixed(logits, values):
    """The same logits everywhere. The value, for the root's mover, goes by the first disc's column."""

    def evaluator(states):
        outputs = np.tile([*logits, 0.0], (len(states), 1))
        for row, state in zip(outputs, states, strict=True):
            if state["ply"] == 1:
                row[-1] = -np.arctanh(values[(int(state["theirs"]).bit_length() - 1) // 7])
        return outputs

    return evaluator


def test_puct_by_hand():
    from c4rl.search.puct import puct_action
    from c4rl.search.tree import Options, records_for

    node = np.zeros(1, records_for(3)[1])[0]
    node["priors"][:3], node["counts"][:3], node["values"][:3] = (0.2, 0.44, 0.36), (5, 3, 0), (0.5, 0.2, 0)
    node["playable"] = 0b111
    node["visits"], node["value"] = 8, -0.5

    def choice(**settings):
        return puct_action(Options.of(replace(PUCT, **settings)), node)

    # With sqrt(8 + 1) = 3 the scores are 0.5 + 0.1c, 0.2 + 0.33c, and -0.5 - reduction * sqrt(0.64) + 1.08c.
    assert [choice(c_puct=c, first_play_reduction=1.0) for c in (1.30, 1.31, 1.99, 2.01)] == [0, 1, 1, 2]
    assert [choice(c_puct=c, first_play_reduction=None) for c in (0.50, 0.52)] == [0, 2]


def test_the_improved_policy_by_hand():
    logits, values = np.array([0, 1, 2, 3, 2, 1, 0.0]), np.array([0.3, 0.2, 0.1, 0, 0.1, 0.2, 0.3])
    results = search([Position()], replace(GUMBEL, q_scale=0.1), 7, fixed(logits, values))
    expected = np.exp(logits / 1.75 + (50 + 1) * 0.1 * values)
    assert results.visits.tolist() == [[1] * 7]
    np.testing.assert_allclose(results.improved[0], expected / expected.sum(), rtol=1e-4)


def test_under_gumbel_noise_the_value_is_that_of_the_best_move():
    values = np.array([-0.5, -0.5, -0.5, 0.4, -0.5, -0.5, -0.5])
    settings, noise = replace(GUMBEL, q_scale=0.02), np.random.default_rng(0)
    results = search([Position()] * 50, settings, 7, fixed(np.zeros(7), values), noise)
    assert len(set(results.best)) > 3
    np.testing.assert_allclose(results.value, 0.4, atol=1e-6)
