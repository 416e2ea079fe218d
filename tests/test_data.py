"""Games out and in."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import SMALL, VARIANTS, untrained_player
from reference import negamax

import c4rl
from c4rl import Player, load_agent
from c4rl.agents import Budget
from c4rl.alphazero.replay import FixedReplay
from c4rl.formats.data import read_data
from c4rl.game.position import positions_of
from c4rl.system.imports import import_object

EXAMPLES = Path(__file__).parent.parent / "examples"
BOARD = ["game.width=5", "game.height=4"]
SMALL_RUN = ["network.width=32", "network.blocks=1", "learner.batch_size=128", "monitor.positions=0"]


@pytest.mark.parametrize("rules", [SMALL, *VARIANTS[2:]], ids=str)
@pytest.mark.parametrize("agent", ["p.safetensors@4", "random"])
def test_a_data_file_holds_whole_games(cli, monkeypatch, rules, agent):
    untrained_player(rules).save("p.safetensors")
    game = [f"game.{key}={getattr(rules, key)}" for key in ("width", "height", "variant")]
    monkeypatch.setattr("c4rl.formats.data._GAMES_A_PIECE", 4)
    assert cli("data", f"agent={agent}", "games=11", "opening_plies=0", *game).code == 0
    data = dict(np.load("games.npz"))
    assert c4rl.Rules(**json.loads(str(data["rules"]))) == rules and data["format"] == 1
    assert np.unique(data["game"]).tolist() == list(range(11)) and "scores" not in data
    histories, positions = set(), []
    for number in range(11):
        rows = np.flatnonzero(data["game"] == number)
        end, position = c4rl.Position.from_moves(data["action"][rows], rules), c4rl.Position(rules)
        assert end.is_over
        histories.add(end.history)
        for row in rows:
            assert (data["planes"][row] == position.to_planes()).all() and data["ply"][row] == position.ply
            assert np.flatnonzero(data["legal"][row]).tolist() == position.legal_actions()
            assert data["outcome"][row] == (
                0 if end.winner is None else 2 * (end.winner == position.to_move) - 1
            )
            positions.append(position)
            position = position.play(data["action"][row])
    assert len(histories) > 8
    np.testing.assert_allclose((data["policy"] * data["legal"]).sum(axis=1), 1, atol=0.01)
    assert read_data(Path("games.npz"), rules).games.positions() == positions


def test_the_games_depend_on_the_seed_alone(cli):
    def actions(*settings):
        cli("data", "agent=pretrained@4", "games=40", "out=g.npz", *settings)
        return np.load("g.npz")["action"].tolist()

    assert actions("threads=1") == actions("threads=2") != actions("seed=1")


def test_the_solvers_mark_follows_the_weights(cli):
    for name, source in {"plain": ["agent=random"], "perfect": ["agent=perfect"]}.items():
        cli("data", *source, *BOARD, "games=6", f"out={name}.npz")
    cli("data", "agent=random", *BOARD, "games=6", "labels=solver", "out=labelled.npz")
    games = read_data(Path("labelled.npz"), SMALL).games
    late = [(p, row) for p, row in zip(games.positions(), games.scores, strict=True) if p.ply > 11]
    assert late and all(row[a] == -negamax(p.play(a)) for p, row in late for a in p.legal_actions())
    for name in ("plain", "perfect", "labelled"):
        assert cli("train", f"data={name}.npz", "iterations=1", f"run_dir={name}", *SMALL_RUN).code == 0
        assert Player.load(name).solver_taught == (name != "plain")
    few = ["selfplay.games=2", "selfplay.moves=1", "monitor.positions=0"]
    cli("train", "init=labelled", "iterations=1", "run_dir=child", *few)
    cli("train", "iterations=2", "run_dir=child")
    cli("data", "agent=child@2", "games=2", "out=second_hand.npz")
    child = Player.load("child")
    assert child.training["iterations"] == 2 and Player.from_network(child.module()).solver_taught
    assert read_data(Path("second_hand.npz"), SMALL).solver_taught
    for name in ("plain", "child"):
        cli("export", f"agent={name}", "format=kaggle", f"out={name}.py")
        assert load_agent(f"kaggle:{name}.py").uses_solver == (name == "child")


def test_a_run_learns_from_a_file_and_continues_exactly(cli, small_run):
    cli("data", f"agent={small_run.run_dir}@16", "games=600", "opening_plies=6")
    distill, losses = import_object(f"{EXAMPLES}/distill.py:distill", "the example"), []

    class Watch(c4rl.Callback):
        def on_iteration(self, run):
            losses.append(run.figures["validation/policy"])
            if run.totals.iterations == 2:
                run.stop()

    whole = distill("games.npz", iterations=4, learner={"batch_size": 128}, monitor={"positions": 0})
    c4rl.train(whole.settings.updated({"run_dir": "parted"}), callbacks=[Watch()])
    assert cli("train", "run_dir=parted").code == 0
    np.testing.assert_equal(Player.load("parted").weights, Player.load(whole.player).weights)
    assert whole.figures["validation/policy"] < losses[0] - 0.05 and whole.totals.games == 0

    torch.manual_seed(0)
    network = import_object(f"{EXAMPLES}/outside_network.py:fit", "the example")("games.npz", steps=200)
    untrained = type(network)(SMALL, network.network_settings)
    bare = [load_agent(each).with_budget(Budget(count=0)) for each in (network, untrained)]
    details = c4rl.evaluate(bare, suite_seconds=1, budgets=[])["accuracy_details"]
    errors = [details[name]["mean_error_rate"] for name in ("Dense", "Dense #2")]
    assert errors[0] < 0.7 * errors[1]


def test_whole_games_are_held_out(cli):
    cli("data", "agent=random", "games=30", "opening_plies=0")
    games = read_data(Path("games.npz"), c4rl.Rules()).games
    games.value[:] = games.game / 32
    replay = FixedReplay(games, c4rl.LearnerSettings(), [])
    learned = set(replay.batch(5000, np.random.default_rng(0)).samples.values)
    held_out = set(replay.held_out.values)
    assert (len(learned), len(held_out), len(learned | held_out)) == (27, 3, 30)


def test_rows_may_be_shuffled_but_not_spoiled(cli):
    cli("data", "agent=random", *BOARD, "games=5")
    good, whole = dict(np.load("games.npz")), Path("games.npz").read_bytes()
    order = np.random.default_rng(0).permutation(len(good["ply"]))
    np.savez("shuffled.npz", **{key: value[order] if value.ndim else value for key, value in good.items()})
    games, shuffled = (read_data(Path(name), SMALL).games for name in ("games.npz", "shuffled.npz"))
    assert shuffled.positions() == games.positions() and (shuffled.outcome == good["outcome"]).all()
    assert all(position.is_over for position in positions_of(SMALL, shuffled.endings))

    early = good["ply"] < 10
    np.savez("early.npz", **{key: value[early] if value.ndim else value for key, value in good.items()})
    assert (
        early.any()
        and (read_data(Path("early.npz"), SMALL).games.final_board == games.final_board[early]).all()
    )

    def refusal(*settings):
        done = cli("train", "data=bad.npz", "run_dir=r", *settings)
        assert done.code == 2 and not Path("r").exists() and "bad.npz" in done.err[0]
        return "\n".join(done.err)

    for change, cause in [
        ({"format": 2}, "format 2.*upgrade"),
        ({"planes": good["planes"][:, :, ::-1]}, "planes is not a board"),
        ({"planes": good["planes"][1:]}, "planes must be numbers in the shape"),
        ({"value": good["value"] * np.nan}, "in row 0, value is not from -1 to 1"),
        ({"game": 0 * good["game"]}, "renumber `game`"),
        ({"policy": good["policy"] / 2}, "does not sum to 1"),
        ({"action": good["action"] + 1}, "action is not from 0 to 4"),
        ({"game": good["game"].astype(object)}, "not a whole c4rl data file.*Object arrays"),
        ({"rules": "[]1"}, "not a whole c4rl data file"),
    ]:
        np.savez("bad.npz", **good | change)
        assert re.search(cause, refusal())
    for content in (b"", b"4453", whole[:-30]):
        Path("bad.npz").write_bytes(content)
        assert "not a whole c4rl data file" in refusal()
    Path("bad.npz").write_bytes(whole)
    assert "games of classic 5x4 connect 4, not popout" in refusal("game=popout")
    assert "games.npz exists" in cli("data").err[0] and Path("games.npz").read_bytes() == whole
