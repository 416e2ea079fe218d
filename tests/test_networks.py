import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from conftest import SMALL, VARIANTS, untrained_player
from reference import random_game, random_positions

import c4rl
from c4rl import Position, Rules, UserError
from c4rl.game.state import pack
from c4rl.networks.base import build_network, weights_of
from c4rl.networks.lines.features import layout_of, to_features
from c4rl.networks.lines.inference import why_not_compiled
from c4rl.networks.player import Player

DATA = Path(__file__).with_name("data")


def torch_outputs(player, states):
    network = build_network(player.rules, player.network, player.weights).eval()
    logits, value = network(torch.from_numpy(network.encode(states)))
    return torch.cat([logits, value[:, None]], dim=1).detach().numpy()


@pytest.mark.parametrize("name", ["lines", "resnet"])
@pytest.mark.parametrize("rules", [*VARIANTS, Rules(8, 7, 3), Rules(4, 4, 6)], ids=str)
def test_evaluators_match_torch(rules, name):
    player, states = untrained_player(rules, name), pack(p.state for p in random_positions(rules, 20))
    expected = torch_outputs(player, states)
    assert expected.std(axis=0).min() > 1e-4
    np.testing.assert_allclose(player.evaluator(fixed_batch=16)(states), expected, atol=1e-5)


@pytest.mark.parametrize("width", [8, 64, 96, 128])
def test_rounded_weights_are_as_close_as_bfloat16_weights(width):
    settings, states = c4rl.NetworkSettings(width=width), pack(p.state for p in random_positions(SMALL, 50))
    weights = weights_of(build_network(SMALL, settings))
    player = Player(SMALL, settings, c4rl.SearchSettings(), weights)
    rounded = {key: torch.tensor(value).bfloat16().float().numpy() for key, value in weights.items()}
    exact = torch_outputs(player, states)
    allowed = np.abs(torch_outputs(replace(player, weights=rounded), states) - exact).mean()
    assert 0 < np.abs(player.evaluator(rounded=True)(states) - exact).mean() < 1.5 * allowed


@pytest.mark.parametrize(("width", "blocks"), [(40, 1), (32, 0), (96, 1), (128, 3)])
def test_the_compiled_gradients_match_plain_autograd(width, blocks):
    class Cells(c4rl.Head):
        name = "cells"

        def shape(self, rules):
            return rules.height, rules.width

    class WithHead(c4rl.LineNetwork):
        extra_heads = (Cells(),)

    found, states = [], pack(p.state for p in random_positions(SMALL, 130))
    for compiled in (True, False):
        torch.manual_seed(0)
        network = WithHead(SMALL, c4rl.NetworkSettings(width=width, blocks=blocks, compiled=compiled))
        outputs = network(torch.from_numpy(network.encode(states)))
        loss = sum((each * torch.randn(each.shape)).sum() for each in outputs.values())
        found.append((outputs, torch.autograd.grad(loss, list(network.parameters()))))
    assert all(each.abs().max() > 0 for each in found[0][1])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_a_line_network_with_its_own_inputs_or_precision_runs_as_plain_torch():
    class OneMore(c4rl.LineNetwork):
        def encode(self, states):
            return np.pad(super().encode(states), [(0, 0), (0, 1)], constant_values=7)

    network, states = (
        OneMore(SMALL, c4rl.NetworkSettings()),
        pack(p.state for p in random_positions(SMALL, 5)),
    )
    rows = torch.from_numpy(network.encode(states))
    expected = network.from_sums((network.embeddings[rows] * (rows != 0)[..., None]).sum(dim=1))
    assert why_not_compiled(network.network_settings, OneMore) == "OneMore has its own encode"
    torch.testing.assert_close(network(rows), expected)
    plain = c4rl.LineNetwork(SMALL, c4rl.NetworkSettings())
    torch.testing.assert_close(
        plain(rows[:, :-1]), plain.double()(rows[:, :-1]), check_dtype=False, atol=1e-5, rtol=0
    )
    with pytest.raises(IndexError):
        plain.float()(rows + 10**6)


@pytest.mark.parametrize("rules", [*VARIANTS, Rules(8, 7, 3), Rules(12, 4, 6, "popout")], ids=str)
def test_features_stay_inside_their_table(rules):
    rows = to_features(
        rules, layout_of(rules), pack(p.state for seed in range(10) for p in random_game(rules, seed))
    )
    assert rows.min() == 0 and rows.max() < layout_of(rules).rows and not rows[:, -1].any()
    assert all(len(set(row[row > 0])) == (row > 0).sum() for row in rows)


@pytest.mark.parametrize("rules", VARIANTS[2:], ids=str)
def test_with_pops_the_inputs_tell_all_boards_apart(rules):
    positions = {p for seed in range(10) for p in random_game(rules, seed)[:-1]}
    timeless = {
        p.state._replace(ply=max(0, rules.cells - p.ply) if rules.variant == "pop10" else 0): p
        for p in positions
    }
    assert len(
        {
            frozenset(row)
            for row in to_features(rules, layout_of(rules), pack(p.state for p in timeless.values()))
        }
    ) == len(timeless)
    assert len({p.to_planes().tobytes() for p in positions}) == len(positions)


def test_a_player_file_round_trips(tmp_path):
    player = untrained_player(VARIANTS[2], "resnet")
    player.save(tmp_path / "p")
    loaded = Player.load(tmp_path / "p")
    assert (loaded.rules, loaded.network, loaded.search) == (player.rules, player.network, player.search)
    np.testing.assert_equal(loaded.weights, player.weights)


def test_a_file_of_format_1_keeps_loading_and_playing_the_same():
    expected = json.loads((DATA / "format_1.json").read_text())
    agent = c4rl.load_agent(f"{DATA / 'format_1.safetensors'}@0")
    for moves, (value, prior) in expected.items():
        thought = agent.think(Position.from_moves(moves, agent.rules))
        np.testing.assert_allclose([thought.value, *thought.prior], [value, *prior], atol=1e-5)


def test_files_that_are_not_players_get_clear_messages(tmp_path):
    good, weights = untrained_player(SMALL).to_bytes(), {"w": np.zeros(1)}
    cases = [
        (good[:-10], "not a whole c4rl player"),
        (b"", "not a whole c4rl player"),
        (b"hello, this is text", "not a whole c4rl player"),
        (safetensors.numpy.save(weights), "some other safetensors"),
        (safetensors.numpy.save(weights, {"c4rl": '{"format": 4}'}), "format 4.*upgrade"),
        (good.replace(b'\\"width\\": 5', b'\\"width\\": 8'), "do not fit"),
    ]
    for content, cause in cases:
        (tmp_path / "p").write_bytes(content)
        with pytest.raises(UserError, match=cause):
            c4rl.load_agent(tmp_path / "p")
