import ast
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import SMALL, VARIANTS, untrained_player
from reference import random_positions

import c4rl
from c4rl import Position, Rules, UserError, load_agent
from c4rl.agents import Budget, Question
from c4rl.export import export
from c4rl.export.kaggle import model_arrays
from c4rl.export.kaggle_agent import Board, Network
from c4rl.export.planes_graph import LinesFromPlanes
from c4rl.game.state import pack
from c4rl.networks.base import build_network
from c4rl.system.imports import import_object


def evaluations(player, positions):
    return player.evaluator()(pack(position.state for position in positions))


def test_an_exported_player_stands_alone(cli, small_run):
    assert cli("export", f"agent={small_run.run_dir}@33+gumbel", "out=far/away.c4").code == 0
    positions, exported = random_positions(SMALL, 50), c4rl.load_agent("far/away.c4")
    assert exported.act_many(positions) == c4rl.load_agent(f"{small_run.run_dir}@33+gumbel").act_many(
        positions
    )
    assert exported.player.training["iterations"] == small_run.totals.iterations


@pytest.mark.parametrize(
    "rules", [*VARIANTS, Rules(8, 7, 3), Rules(4, 4, 6), Rules(5, 4, 3, "popout", 9)], ids=str
)
def test_the_graph_restates_the_features(rules):
    player, positions = untrained_player(rules), random_positions(rules, 60)
    graph = LinesFromPlanes(build_network(rules, player.network, player.weights))
    logits, value = graph(torch.from_numpy(np.stack([position.to_planes() for position in positions])))
    np.testing.assert_allclose(
        torch.cat([logits, value[:, None]], 1).detach(), evaluations(player, positions), atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "rules"), [("lines", VARIANTS[3]), ("resnet", VARIANTS[0])], ids=["lines", "resnet"]
)
def test_onnx_runs_on_any_batch(tmp_path, name, rules):
    player, positions = untrained_player(rules, name), random_positions(rules, 5)
    export(player, "onnx", tmp_path / "model.onnx")
    assert (
        os.listdir(tmp_path) == ["model.onnx"]
        and b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
    )
    session, expected = onnxruntime.InferenceSession(tmp_path / "model.onnx"), evaluations(player, positions)
    for count in (1, 5):
        policy, value = session.run(
            ["policy", "value"], {"board": np.stack([p.to_planes() for p in positions[:count]])}
        )
        np.testing.assert_allclose(policy, expected[:count, :-1], atol=1e-4)
        np.testing.assert_allclose(value, np.tanh(expected[:count, -1]), atol=1e-4)
    theirs = load_agent(tmp_path / "model.onnx").with_budget(Budget(count=30))
    ours = load_agent(replace(player, search=theirs.search)).with_budget(Budget(count=30))
    assert theirs.rules == rules and theirs.act_many(positions) == ours.act_many(positions)


@pytest.mark.parametrize("name", ["lines", "resnet"])
@pytest.mark.parametrize("rules", [Rules(), Rules(8, 7, 5), Rules(5, 4, 3)], ids=str)
def test_the_kaggle_network_matches_ours(name, rules):
    player, positions = untrained_player(rules, name), random_positions(rules, 30)
    network = Network(model_arrays(player), Board(rules.width, rules.height, rules.connect))
    for position, expected in zip(positions, evaluations(player, positions), strict=True):
        logits, value = network.evaluate(position.state.mine, position.state.theirs)
        np.testing.assert_allclose([*logits, value], [*expected[:-1], np.tanh(expected[-1])], atol=1e-5)


def test_the_kaggle_file_needs_only_numpy_and_plays_soundly(cli, small_run):
    assert cli("export", f"agent={small_run.run_dir}", "format=kaggle").code == 0
    with open("submission.py") as file:  # noqa: PTH123
        nodes = list(ast.walk(ast.parse(file.read())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert imported - sys.stdlib_module_names == {"numpy"}
    solver, positions = c4rl.Solver(SMALL, weak=True), [p for p in random_positions(SMALL, 60) if p.ply > 10]
    with c4rl.load_agent("kaggle:submission.py@5s") as agent:  # so late in a game, it stops at a proof
        for position in positions:
            assert solver.analyze(position)[agent.act(position)] == solver.solve(position), position.moves
        assert "this agent plays 5x4" in str(agent.respond(Question.about([Position()])).forfeits[0])


def test_export_does_not_misname_a_file(cli):
    assert "format=onnx" in cli("export", "out=new/model.onnx").err[0]
    assert os.listdir() == []


def test_kaggle_takes_classic_rules_only(tmp_path):
    with pytest.raises(UserError, match="classic rules only"):
        export(untrained_player(VARIANTS[2]), "kaggle", tmp_path / "a.py")


@pytest.mark.parametrize(("idea", "part"), [("n_tuples", "features"), ("win_draw_loss", "search_value")])
def test_onnx_names_the_part_of_a_network_that_it_cannot_hold(tmp_path, idea, part):
    name = f"{Path(__file__).parent.parent}/examples/ideas/{idea}.py:Network"
    network = import_object(name, "the network")(Rules(), c4rl.NetworkSettings(name, width=32))
    with pytest.raises(UserError, match=f"has its own {part}"):
        export(c4rl.Player.from_network(network), "onnx", tmp_path / "model.onnx")
    assert os.listdir(tmp_path) == []


def test_onnx_refuses_a_forward_that_differs_only_where_the_mover_can_win(tmp_path):
    class Bold(c4rl.LineNetwork):
        def forward(self, inputs):
            (logits, value), layout = super().forward(inputs), self.layout
            playable_threats = (inputs % layout.per_mover - layout.threat) // layout.bits == 1
            return logits, value + playable_threats.any(dim=1)

    player = c4rl.Player.from_network(Bold(SMALL, c4rl.NetworkSettings(width=8, blocks=0)))
    with pytest.raises(UserError, match="has its own forward"):
        export(player, "onnx", tmp_path / "model.onnx")
