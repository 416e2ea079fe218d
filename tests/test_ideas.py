"""The shelf of ideas, and the hooks that it stands on."""

import ast
import shlex
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch
from conftest import SMALL, Pause, tiny_settings, untrained_player
from reference import random_positions

import c4rl
from c4rl import Player
from c4rl.cli.config.arguments import CommandLine
from c4rl.cli.config.single_run import settings_of
from c4rl.export import export
from c4rl.game.state import pack
from c4rl.networks.heads import Policy, Value
from c4rl.networks.lines.symmetry import make_symmetric, pairings_of
from c4rl.search import Searcher
from c4rl.system.imports import import_object

ROOT = Path(__file__).parent.parent
IDEAS = ROOT / "examples" / "ideas"
COMMANDS = {
    file.stem: shlex.split(arguments)
    for file in sorted(IDEAS.glob("*.py"))
    if (arguments := ast.get_docstring(ast.parse(file.read_text("utf-8"))).partition("\nc4rl train ")[2])
}


def idea(reference):
    return import_object(f"{IDEAS}/{reference}", "the idea")


def network_of(name):
    torch.manual_seed(0)
    network = idea(f"{name}.py:Network")(SMALL, c4rl.NetworkSettings(f"{IDEAS}/{name}.py:Network", width=32))
    return network.eval().requires_grad_(False)


def some_states(count=40):
    return pack(position.state for position in random_positions(SMALL, count))


def test_the_shelf_is_found():
    assert len(COMMANDS) >= 9


@pytest.mark.parametrize("name", COMMANDS)
def test_an_idea_trains_compiled_and_continues_to_the_same_weights(name, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    given = settings_of(CommandLine("train", COMMANDS[name])).given()
    given = {part: given[part] for part in ("network", "search", "selfplay", "learner") if part in given}

    whole = c4rl.train(tiny_settings(tmp_path / "whole", iterations=5, **given))
    c4rl.train(tiny_settings(tmp_path / "paused", iterations=5, **given), callbacks=[Pause()])
    continued = c4rl.train(c4rl.TrainSettings(run_dir=tmp_path / "paused", allow_code=True))
    loss = c4rl.read_curves(whole)["loss/policy"]
    assert whole.not_compiled is None and loss.steps[-1] > 3 and np.isfinite(loss.values).all()
    np.testing.assert_equal(*(Player.load(run.player, allow_code=True).weights for run in (whole, continued)))


def test_search_takes_its_value_from_a_users_head(tmp_path):
    network, states = network_of("win_draw_loss"), some_states()
    readout = network.extra_readouts.layers[0].weight  # search may show it either of two mirror images
    make_symmetric([*pairings_of(network), (readout, np.arange(3))])
    win, _, loss = network(torch.from_numpy(network.encode(states)))["result"].softmax(dim=1).T
    player = Player.from_network(network)
    for compiled in (True, False):
        same = Player(SMALL, player.network.updated({"compiled": compiled}), player.search, player.weights)
        searcher = Searcher(SMALL, c4rl.SearchSettings(), same.evaluator(), trees=40, simulations=0)
        np.testing.assert_allclose(searcher.search(states, 0).estimate, win - loss, atol=1e-4)
    with pytest.raises(c4rl.UserError, match="its own search_value"):
        export(player, "onnx", tmp_path / "p.onnx")


def test_a_rule_reads_a_head_of_its_own_node():
    network, states = network_of("untried_values"), some_states()
    q = network(torch.from_numpy(network.encode(states)))["q"].numpy()
    plain = {"c_puct": 0, "tactics": False, "proofs": False, "zugzwang": False}
    settings = c4rl.SearchSettings(f"{IDEAS}/untried_values.py:puct", **plain)
    searcher = Searcher(SMALL, settings, Player.from_network(network).evaluator(), trees=40, simulations=1)
    results = searcher.search(states, 1)
    legal = results.proofs != c4rl.search.UNPLAYABLE
    searched = legal.sum(axis=1) > 1
    assert searched.sum() > 30
    np.testing.assert_equal(
        results.visits.argmax(axis=1)[searched], np.where(legal, q, -np.inf).argmax(axis=1)[searched]
    )


def test_a_users_features_are_the_same_in_search_as_in_plain_torch():
    network, positions = network_of("n_tuples"), random_positions(SMALL, 40)
    states = pack(position.state for position in positions)
    rows, first = network.encode(states), len(network.embeddings) - 2 * network.feature_count()
    for position, row in zip(positions, rows, strict=True):
        board = position.to_array()[::-1]
        cells = np.where(board == 0, 0, np.where(board == position.to_move + 1, 1, 2))
        blocks = [cells[y : y + 2, x : x + 2].T.ravel() @ [1, 3, 9, 27] for x in range(4) for y in range(3)]
        own = row[(row >= first) & (row < first + network.feature_count())] - first
        assert own.tolist() == [81 * place + block for place, block in enumerate(blocks) if block]
    logits, _ = network.from_sums((network.embeddings[rows] * torch.tensor(rows > 0)[..., None]).sum(dim=1))
    np.testing.assert_allclose(Player.from_network(network).evaluator()(states)[:, :5], logits, atol=1e-4)


def test_each_move_has_its_own_budget_and_its_note_reaches_its_sample():
    class ByPly(c4rl.SelfPlay):
        def search(self, simulations):
            return super().search(self.states["ply"] % 3 * 20)

        def choose(self, results):
            return super().choose(results), np.column_stack([self.states["ply"], results.simulations])

    evaluator, settings = untrained_player(SMALL).evaluator(), tiny_settings(None, search={"simulations": 4})
    games = c4rl.Games.join(ByPly(settings, evaluator, (0,)).play(evaluator, 30, Event()).games)
    plies, simulations = games.notes.T
    assert (plies == games.ply).all() and (simulations == games.visits.sum(axis=1)).all()
    assert [simulations[plies % 3 == each].max() for each in range(3)] == [0, 20, 40]


def test_with_no_search_the_policy_is_the_networks_own():
    evaluator, settings = untrained_player(SMALL).evaluator(), tiny_settings(None, search={"simulations": 0})
    harvest = c4rl.SelfPlay(settings, evaluator, (0,)).play(evaluator, 30, Event())
    games = c4rl.Games.join(harvest.games)
    assert not games.visits.any() and (games.value == games.outcome).all()
    np.testing.assert_allclose(games.policy, games.prior, atol=1e-5)


def test_a_replay_weighs_what_it_draws_and_hears_each_samples_loss():
    class FirstTwo(c4rl.Replay):
        def draw(self, count, rng):
            return np.arange(count) % 2, np.arange(count) % 2 * 2.0

    def learned(unweighted_target):
        settings = tiny_settings(None, learner={"batch_size": 8, "mirror": False, "move_value_weight": 0})
        torch.manual_seed(0)
        learner = c4rl.Learner(
            c4rl.LineNetwork(SMALL, settings.network), settings.learner, torch.device("cpu"), (0,)
        )
        replay = FirstTwo(settings, [Policy(), Value(settings.learner)])
        replay.add(c4rl.Samples(pack([c4rl.Position(SMALL).state] * 2), np.eye(5)[:2], np.zeros(2)))
        replay.rewrite(np.array([0]), value=unweighted_target)
        output = learner.outputs(replay.read(np.array([0])))["value"].item()
        rows, losses = learner.learn(replay, 1, 0.5)
        expected = np.logaddexp(0, 2 * output) - output * (1 + np.where(rows == 0, unweighted_target, 0))
        np.testing.assert_allclose(losses["value"], expected, atol=1e-5)
        return [each.grad for each in learner.network.parameters()]

    torch.testing.assert_close(learned(1.0), learned(-1.0))


def test_the_totals_count_a_parts_own_searches(tmp_path):
    def simulations(share):
        learner = {"replay": f"{IDEAS}/reanalysis.py:Reanalysed", "options": {"share": share}}
        run = c4rl.train(tiny_settings(tmp_path / str(share), iterations=2, learner=learner))
        return run.totals.simulations

    assert simulations(1) > simulations(0) + 1000
