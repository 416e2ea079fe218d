"""What users stored with a release opens, whole, and goes on with the method that it had."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import c4rl
from c4rl.game.position import positions_of
from c4rl.runs.checkpoints import load_checkpoint
from c4rl.runs.trainer import Trainer
from c4rl.runs.world import World
from c4rl.system.run_folder import RunFolder

DATA = Path(__file__).with_name("data")


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_run_opens_whole(tmp_path, version):
    folder = RunFolder(shutil.copytree(DATA / f"run_format_{version}", tmp_path / "old"))
    old, trainer = load_checkpoint(folder), Trainer(folder.saved_settings(), World(torch.device("cpu")))
    trainer.restore(old)
    new = trainer.state()
    trainer.workers.close()
    np.testing.assert_equal(new["weights"], old["weights"])
    torch.testing.assert_close(new["learner"]["moments"], old["learner"]["moments"])
    for part in ("replay", "groups"):
        before, after = (np.atleast_1d(state["ranks"][0][part])[0] for state in (old, new))
        if moves := after.get("past_moves"):  # by their names in those formats
            steps = np.rec.fromarrays([moves["value"], moves["carry"]], before["steps"].dtype)
            after |= {"past_states": moves["states"], "policies": moves["policy"], "steps": steps}
            after |= {"actions": moves["action"], "priors": moves["prior"]}
        np.testing.assert_equal({key: after[key] for key in before}, before)

    class Replays(c4rl.Callback):
        games = 0

        def on_games(self, run, games):
            for game in games:
                played = [each.play(move) for each, move in zip(game.positions(), game.action, strict=True)]
                assert played[:-1] == game.positions()[1:]
                assert played[-1].discs == positions_of(game.rules, game.endings)[0].discs
                self.games += 1

    watch = Replays()
    run = c4rl.train(c4rl.TrainSettings(run_dir=folder.path, iterations=15), callbacks=[watch])
    assert watch.games == run.totals.games - old["totals"]["games"] > 8
    search, selfplay, learner = (
        getattr(folder.saved_settings(), each) for each in ("search", "selfplay", "learner")
    )
    assert (search.forcing, search.zugzwang, search.focus, selfplay.finishing_share > 0) == (
        0,
        False,
        0,
        version > 1,
    )
    assert (selfplay.early_share, selfplay.branch_share, selfplay.forced_share) == (1, 0, 1)
    assert (learner.row_rate, learner.reuse_counts) == (
        None,
        "moves",
    ) and "loss/move_values" not in run.figures
    assert load_checkpoint(folder)["learner"]["steps"] == old["learner"]["steps"] + 3 * round(
        selfplay.groups * selfplay.games * selfplay.moves * learner.reuse / learner.batch_size
    )
    if version == 1:
        with pytest.raises(c4rl.UserError, match="did not count its processor time"):
            c4rl.train(c4rl.TrainSettings(run_dir=folder.path, cpu_minutes=1))


def test_a_released_player_searches_as_it_did():
    agent = c4rl.load_agent(f"{DATA / 'run_format_2'}@200")
    for moves, (action, visits) in json.loads((DATA / "format_2.json").read_text()).items():
        thought = agent.think(c4rl.Position.from_moves(moves, agent.rules))
        assert (thought.action, thought.visits) == (action, visits)


def test_a_released_players_certificate_goes_on_from_its_saved_work(tmp_path):
    shutil.copy(DATA / "own_moves_format_1.work", tmp_path / "a.strategy.work")
    settings = c4rl.ProveSettings(own_moves=True, claim="draw", out=tmp_path / "a.strategy")
    assert c4rl.prove(settings, str(DATA / "run_format_2")).outcome in ("proved", "refuted")


@pytest.mark.parametrize(
    ("start", "learns_move_values"),
    [({"init": DATA / "run_format_2"}, True), ({"data": DATA / "games_format_1.npz"}, False)],
    ids=["init", "data"],
)
def test_a_released_file_starts_a_new_run(tmp_path, start, learns_move_values):
    run = c4rl.train(c4rl.TrainSettings(run_dir=tmp_path, iterations=3, monitor={"positions": 0}, **start))
    assert run.settings.game == c4rl.Rules(5, 4) and run.figures["loss/policy"] > 0
    assert ("loss/move_values" in run.figures) == learns_move_values


def test_a_run_of_a_later_release_is_refused_and_left_as_it_is(tmp_path):
    folder = RunFolder(shutil.copytree(DATA / "run_format_2", tmp_path / "new"))
    torch.save({"format": 9}, newest := folder.checkpoints / "iteration_000099.pt")
    with pytest.raises(c4rl.UserError, match=r"000099.pt has format 9.*upgrade"):
        load_checkpoint(folder)
    folder.config.write_text(folder.config.read_text().replace("c4rl_run_format: 2", "c4rl_run_format: 9"))
    with pytest.raises(c4rl.UserError, match=r"new has format 9.*upgrade"):
        folder.saved_settings()
    assert newest.exists()
