import threading
from collections import Counter

import numpy as np
import pytest
import torch
from conftest import SMALL, TINY_ARGUMENTS, VARIANTS, tiny_settings, untrained_player
from reference import quick_score, random_positions
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import c4rl
from c4rl import Position, Rules
from c4rl.agents import Budget
from c4rl.agents.neural import NeuralAgent
from c4rl.alphazero.learner import Learner
from c4rl.alphazero.optimizer import RowAdamW
from c4rl.alphazero.replay import Replay
from c4rl.alphazero.samples import Samples
from c4rl.alphazero.selfplay import SelfPlay
from c4rl.alphazero.targets import fill_value_targets
from c4rl.evaluation.accuracy import Graded, grade, mean_error_rate, summarize, wins_taken
from c4rl.evaluation.suites import default_suite
from c4rl.game.position import positions_of
from c4rl.game.state import pack
from c4rl.networks.base import build_network
from c4rl.networks.heads import MoveValues, Policy, Value
from c4rl.networks.player import Player

FROM_THE_EMPTY_BOARD = {"opening_plies": 0, "finishing_share": 0, "branch_share": 0}


def policy_error(player):
    with NeuralAgent(player, Budget(count=0)) as agent:
        return mean_error_rate([grade(agent, each) for each in default_suite(SMALL, 1.0)])


def test_a_few_seconds_of_training_clearly_lower_the_error_rate(small_run):
    assert policy_error(Player.load(small_run.run_dir)) < policy_error(untrained_player(SMALL)) / 3


def test_the_textbook_preset_learns(cli):
    """Its search has no tactics, so a win in one is taken only if the policy has learned to."""
    size = """game.width=5 game.height=4 game.connect=3 network.width=16 network.blocks=1 iterations=20
        selfplay.groups=1 selfplay.games=256 selfplay.moves=4 search.simulations=16 threads=1
        learner.reuse=3 learner.batch_size=128 learner.learning_rate=0.05 monitor.positions=0"""
    assert cli("train", "experiment=textbook", *size.split(), "run_dir=r").code == 0
    player = Player.load("r")
    assert (player.network.name, player.search.tactics, player.search.proofs) == ("resnet", False, False)

    def faults(player):
        with NeuralAgent(player, Budget(count=0)) as agent:
            graded = Graded.join([grade(agent, each) for each in default_suite(player.rules, 1.0)])
            return 1 - wins_taken(agent, player.rules, None)["rate"], summarize(graded)["value_squared_error"]

    missed_wins, value_error = np.divide(faults(player), faults(untrained_player(player.rules, "resnet")))
    assert missed_wins < 0.4 and value_error < 0.8  # ten seeds give 0.10 to 0.25, and 0.57 to 0.69


def test_monitoring_and_threads_do_not_change_the_weights(tmp_path):
    watched = c4rl.train(
        tiny_settings(tmp_path / "a", threads=2, monitor={"positions": 60, "time_share": 1.0})
    )
    unwatched = c4rl.train(tiny_settings(tmp_path / "b", threads=1))
    other_seed = c4rl.train(tiny_settings(tmp_path / "c", seed=1))
    assert watched.error_rate is not None and unwatched.error_rate is None
    np.testing.assert_equal(Player.load(watched.player).weights, Player.load(unwatched.player).weights)
    assert (
        Player.load(watched.player).weights["head.bias"]
        != Player.load(other_seed.player).weights["head.bias"]
    ).all()


def test_a_short_run_gets_a_curve_within_the_monitors_share_of_the_time(tmp_path, monkeypatch):
    """On a clock that only iterations (1 s) and searched positions (6 ms, or 0.6 s for all) advance."""
    from c4rl.agents.neural import NeuralAgent
    from c4rl.runs import monitor, trainer

    now = [0.0]

    def taking(seconds, work):
        def slowed(*arguments):
            now[0] += seconds(*arguments)
            return work(*arguments)

        return slowed

    def searching(agent, question):
        return 0.006 * len(question.states) * bool(agent.budget.count)

    monkeypatch.setattr(monitor, "time", type("Clock", (), {"perf_counter": lambda: now[0]}))
    monkeypatch.setattr(monitor, "_TRIAL_POSITIONS", 1)
    monkeypatch.setattr(trainer.Trainer, "iterate", taking(lambda *_: 1, trainer.Trainer.iterate))
    monkeypatch.setattr(NeuralAgent, "_reply", taking(searching, NeuralAgent._reply))
    watching = {"positions": 96, "time_share": 0.045}
    run = c4rl.train(tiny_settings(tmp_path, iterations=30, selfplay={"moves": 1}, monitor=watching))
    assert 0.035 < run.overheads["monitoring"] / now[0] <= 0.045
    steps, positions = c4rl.read_curves(run)["monitor/positions"]
    assert len(steps) >= 6 and steps[0] <= 8 and positions[0] < positions[-1] == 96


def test_tensorboard_gets_the_curves(small_run):
    events = EventAccumulator(str(small_run.run_dir)).Reload()
    assert {
        *("loss/policy", "loss/value", "speed/simulations_per_second", "value/accuracy", "final/error_rate"),
        *(
            "selfplay/game_length",
            "selfplay/first_player_wins",
            "selfplay/second_player_wins",
            "selfplay/draws",
        ),
        *("error/mean", "error/opening", "error/middle", "error/end"),
    } <= set(events.Tags()["scalars"])
    assert events.Scalars("final/error_rate")[-1].value == pytest.approx(small_run.error_rate)
    assert events.Tags()["images"] == ["selfplay/recent_game"]
    assert b"learner.batch_size" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]


def test_td_targets_by_hand():
    states = pack(Position().state._replace(mover=mover) for mover in (0, 1, 1, 0))  # a repeated turn
    values, carry = np.float32([0.1, 0.4, -0.2, 0.6]), np.float32([0.5, 0, 0.5, 0.5])
    fill_value_targets(states, values, carry, np.array([4]), np.array([1], np.float32))
    np.testing.assert_allclose(values, [-0.15, 0.4, -0.5, 0.8], atol=1e-6)


@pytest.mark.parametrize("rules", [SMALL, Rules(5, 4, variant="popout"), VARIANTS[3]], ids=str)
def test_outcome_targets_are_the_result_for_each_mover(rules):
    selfplay = {"games": 1, "value_target": "outcome", "resign_share": 0, **FROM_THE_EMPTY_BOARD}
    settings = c4rl.TrainSettings(game=rules, selfplay=selfplay, search={"simulations": 4})
    evaluator = untrained_player(rules).evaluator()
    harvest = SelfPlay(settings, evaluator, (0,)).play(evaluator, 2 * rules.longest_game, threading.Event())
    assert harvest.games
    for games in harvest.games:
        samples = Samples.of(games)
        (end,), positions = positions_of(rules, games.endings), positions_of(rules, samples.states)
        assert [position.ply for position in positions] == list(range(end.ply))  # whole games only
        assert samples.values.tolist() == [
            0 if end.winner is None else 2 * (p.to_move == end.winner) - 1 for p in positions
        ]
        for position, policy in zip(positions, samples.policies, strict=True):
            assert policy[position.legal_actions()].sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_mirroring_takes_the_policy_along(rules):
    positions = random_positions(rules, 40)
    states = pack(position.state for position in positions)
    policies = np.eye(rules.num_actions, dtype=np.float32)[
        [position.legal_actions()[-1] for position in positions]
    ]
    settings = c4rl.TrainSettings(game=rules, learner={"batch_size": 40, "replay_capacity": 40})
    replay = Replay(settings, [Policy(), Value(settings.learner)])
    replay.add(Samples(states, policies, np.arange(40)))
    flipped = replay.batch(200, np.random.default_rng(0)).samples.take(np.arange(0, 200, 2))
    for index, mirrored, policy in zip(
        flipped.values, positions_of(rules, flipped.states), flipped.policies, strict=True
    ):
        position = positions[int(index)]
        after = position.play(position.legal_actions()[-1])
        np.testing.assert_equal(mirrored.play(policy.argmax()).to_planes(), after.to_planes()[..., ::-1])


def replay_of(**learner):
    settings = tiny_settings(None, learner=learner)
    return Replay(settings, [Policy(), Value(settings.learner)])


def test_reuse_counts_the_samples_that_are_kept():
    replay, steps = replay_of(batch_size=8, reuse=1.5), 0
    for count in (10, 3, 0, 21, 1, 45):
        replay.extend([Samples(pack([Position(SMALL).state] * count), np.zeros((count, 5)), np.zeros(count))])
        steps += replay.steps_due()
    assert steps == 80 * 1.5 / 8


def self_play(moves=40, **selfplay):
    settings = tiny_settings(None, selfplay={"finishing_share": 0, "games": 64, **selfplay})
    evaluator = untrained_player(SMALL).evaluator()
    return SelfPlay(settings, evaluator, (0,)).play(evaluator, moves, threading.Event())


def test_the_simulations_rise_through_a_run():
    budgets = []

    class Watched(SelfPlay):
        def choose(self, results):
            budgets.append(set(results.visits.sum(axis=1)))
            return super().choose(results)

    evaluator = untrained_player(SMALL).evaluator()
    settings = tiny_settings(None, selfplay={"early_share": 0.25, **FROM_THE_EMPTY_BOARD})
    for progress in (0, 0.5, 1):
        Watched(settings, evaluator, (0,)).play(evaluator, 1, threading.Event(), progress)
    assert budgets == [{8}, {20}, {32}]


def test_a_game_branches_off_an_earlier_one_by_another_move():
    games = [*c4rl.Games.join(self_play(opening_plies=0, branch_share=0.5, branch_surprise=0.05).games)]
    rivals = {
        position.play(action)
        for game in games
        for position, played in zip(game.positions(), game.action, strict=True)
        for action in position.legal_actions()
        if action != played
    }
    branched = [game.positions()[0] for game in games if game.ply[0] > 0]
    assert 0.25 < len(branched) / len(games) < 0.55 and set(branched) <= rivals


def test_most_forced_positions_are_left_out_and_wins_in_one_are_kept():
    def kinds(share):
        harvest = self_play(40, forced_share=share, resign_share=0, finishing_share=0.2)
        for position in positions_of(SMALL, harvest.samples[0].states):
            after = [position.play(action) for action in position.legal_actions()]
            safe = [each for each in after if each.is_over or (quick_score(each, 1) or 0) <= 0]
            yield "win" if quick_score(position, 1) else "choice" if len(safe) > 1 else "forced"

    every, few = Counter(kinds(1)), Counter(kinds(0.1))
    assert (few["win"], few["choice"]) == (every["win"], every["choice"]) and every["win"] > 5
    assert 0 < few["forced"] < every["forced"] / 4


def test_a_gap_in_a_target_passes_no_gradient():
    outputs = torch.tensor([[0.3, -1.0, 2.0, 0.5, 0.0]], requires_grad=True)
    targets = torch.tensor([[1.0, np.nan, -0.5, np.nan, 0.25]])
    MoveValues(c4rl.LearnerSettings()).loss_where_known(outputs, targets).mean().backward()
    torch.testing.assert_close(outputs.grad, (outputs.detach().tanh() - targets).nan_to_num())


@pytest.mark.parametrize("width", [128, 40], ids=["compiled", "torch"])
def test_a_row_of_the_embeddings_steps_by_its_own_second_moment(width):
    table, gradients = torch.randn(3, width, requires_grad=True), torch.randn(2, 3, width)
    gradients[:, 2] = gradients[1, 1] = 0
    optimizer = RowAdamW(table, 2.0, params=[table], weight_decay=0.5)
    expected, squares = table.detach().clone(), 0
    for step, table.grad in enumerate(gradients, 1):
        optimizer.param_groups[0]["lr"] = 0.1
        optimizer.step()
        squares = 0.99 * squares + 0.01 * table.grad.square().mean(dim=1, keepdim=True)
        expected = 0.95 * expected - 0.2 * (table.grad / (squares / (1 - 0.99**step)).sqrt()).nan_to_num()
    torch.testing.assert_close(table.detach(), expected)


def test_the_replay_window_is_the_newest_share_up_to_its_capacity():
    replay = replay_of(batch_size=2, replay_share=0.5, replay_capacity=100)
    seen = []
    for first in range(0, 400, 80):
        replay.add(
            Samples(pack([Position(SMALL).state] * 80), np.zeros((80, 5)), np.arange(first, first + 80))
        )
        values = replay.batch(3000, np.random.default_rng(0)).samples.values
        seen.append((values.min(), values.max()))
    assert seen == [(40, 79), (80, 159), (140, 239), (220, 319), (300, 399)]


def test_illegal_moves_take_no_part_in_the_loss():
    network = build_network(SMALL, c4rl.NetworkSettings(width=32))
    learner = Learner(network, c4rl.LearnerSettings(), torch.device("cpu"), (0,))
    batch = Samples(
        pack([Position.from_moves("1111", SMALL).state]), np.float32([[0, 1, 0, 0, 0]]), np.float32([0])
    )
    Policy().loss(learner.outputs(batch)["policy"], torch.tensor(batch.policies)).mean().backward()
    assert (network.head.bias.grad[:5] != 0).tolist() == [False, True, True, True, True]


OWN_NETWORK = """
import pathlib, torch, c4rl
pathlib.Path("imported").touch()

class Dense(c4rl.Network):
    def __init__(self, rules, settings):
        super().__init__(rules, settings)
        self.layer = torch.nn.Linear(3 * rules.cells, rules.num_actions + settings.options["extra"])

    def forward(self, inputs):
        outputs = self.layer(inputs.flatten(1))
        return outputs[:, :-1], outputs[:, -1]
"""


def test_a_user_adds_a_network_with_one_class_and_one_file(cli, tmp_path):
    import sys

    (tmp_path / "my_net.py").write_text(OWN_NETWORK)
    (tmp_path / "mine" / "network").mkdir(parents=True)
    (tmp_path / "mine" / "network" / "dense.yaml").write_text("name: my_net:Dense\noptions: {extra: 1}\n")
    assert (
        cli(
            "train", "--config-dir", "mine", "network=dense", *TINY_ARGUMENTS, "iterations=3", "run_dir=r"
        ).code
        == 0
    )
    del sys.modules["my_net"]
    (tmp_path / "imported").unlink()
    for command in (["analyze", "agent=r@5"], ["train", "run_dir=r", "iterations=4"]):
        assert "allow_code=true" in cli(*command).err[0]
        assert not (tmp_path / "imported").exists()
    assert cli("analyze", "agent=r@5", "allow_code=true").code == 0
    assert cli("train", "run_dir=r", "iterations=4", "allow_code=true").code == 0
    assert "allow_code=true" in cli("train", "run_dir=r", "iterations=5").err[0]  # permission is not saved


@pytest.mark.parametrize("game", ["connect5", "popout", "pop10"])
def test_every_variant_goes_through_the_whole_product(cli, game):
    small = [each for each in TINY_ARGUMENTS if not each.startswith("game.")]
    assert cli("train", f"game={game}", *small, "iterations=3", "run_dir=r").code == 0
    graded = cli(
        "evaluate",
        "agents=[r@8,random]",
        "tasks=[matches,refute]",
        "games=2",
        "depth=1",
        "opening_plies=0",
        "solve_seconds=0.05",
    )
    assert graded.code == 0 and "Ratings" in graded.out and "Refutation of r@8" in graded.out
    assert "r@8 plays" in cli("analyze", "agent=r@8", "moves=45", "seconds=0.05").out
    assert "r@8 plays" in cli("play", "agent=r@8", stdin="4\nquit\n").out
    assert "bestmove" in cli("engine", "agent=r@8", stdin="go\n").out
    (refusal,) = cli("evaluate", "agents=r", "game=classic").err
    assert str(Player.load("r").rules) in refusal and str(Rules()) in refusal


def test_the_td_carry_by_hand():
    from c4rl.alphazero.targets import carries
    from c4rl.search import Results

    # A good move, one within the tolerance, an exploring one, a forced one, and a proven one.
    results = Results(*[None] * 10)._replace(
        value=np.full(5, 0.5), values=np.tile([0.5, 0.4, 0.1], (5, 1)), simulations=np.array([9, 9, 9, 0, 9])
    )
    moves = results, np.array([0, 1, 2, 0, 0]), np.arange(5) == 4
    assert carries(c4rl.SelfPlaySettings(td_lambda=0.75), *moves).tolist() == [0.75, 0.75, 0, 1, 0]
    assert carries(c4rl.SelfPlaySettings(value_target="outcome"), *moves).tolist() == [1] * 5


@pytest.mark.parametrize(
    ("target", "sure", "length"), [("td", 0.79, 1), ("outcome", 0.79, 1), ("td", 0.81, None)]
)
def test_a_game_is_resigned_once_search_is_sure(target, sure, length):
    def yellow_is_ahead(states):
        return np.c_[np.zeros((len(states), 7)), np.arctanh(0.8) * (2 * states["mover"] - 1)]

    selfplay = {
        "games": 400,
        **FROM_THE_EMPTY_BOARD,
        "resign_value": sure,
        "resign_share": 0.25,
        "value_target": target,
    }
    group = SelfPlay(c4rl.TrainSettings(selfplay=selfplay), yellow_is_ahead, (0,))
    harvest = group.play(yellow_is_ahead, 1, threading.Event())
    if length is None:
        assert harvest.games == []
    else:
        (games,) = harvest.games
        assert 75 < len(games) < 125 and set(games.lengths) == {length} and set(games.outcome) == {-1}
        np.testing.assert_allclose(games.value, -0.8 if target == "td" else -1, atol=1e-6)


def test_the_rate_warms_up_holds_and_falls():
    settings = c4rl.LearnerSettings(learning_rate=0.01, decay_share=0.5)
    learner = Learner(
        build_network(SMALL, c4rl.NetworkSettings(width=8)), settings, torch.device("cpu"), (0,)
    )
    rates = []
    for learner.steps, progress in ((0, 0), (24, 0.1), (49, 0.2), (500, 0.5), (750, 0.75), (999, 1)):
        rates.append(learner.learning_rate(progress))
    assert rates == pytest.approx([0.0002, 0.005, 0.01, 0.01, 0.005, 0])
