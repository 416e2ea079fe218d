"""Users' own heads, parts, rules, callbacks and networks: the examples, and what can be wrong with each."""

import os
import re
import signal
import sys
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch
from conftest import SMALL, TINY_ARGUMENTS, VARIANTS, tiny_settings, untrained_player
from reference import random_positions
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import c4rl
from c4rl import Player, SearchSettings, UserError
from c4rl.alphazero.replay import Replay
from c4rl.game.planes import to_planes
from c4rl.game.state import pack
from c4rl.networks.heads import Policy, Value
from c4rl.networks.lines.inference import CompiledLines
from c4rl.runs.checkpoints import load_checkpoint
from c4rl.runs.status import Interrupted
from c4rl.search import Searcher
from c4rl.system.imports import import_object
from c4rl.system.run_folder import RunFolder

EXAMPLES = Path(__file__).parent.parent / "examples"
EVERY_PART = {
    "network": {"name": f"{EXAMPLES}/ownership.py:OwningNetwork"},
    "selfplay": {"name": f"{EXAMPLES}/surprise.py:SurpriseWeighted", "options": {"share": 0.8}},
    "learner": {
        "name": f"{EXAMPLES}/surprise.py:EntropyBonus",
        "options": {"bonus": 0.1},
        "loss_weights": {"ownership": 20},
        "reuse": 1,
    },
    "search": {"algorithm": f"{EXAMPLES}/selection.py:ucb", "options": {"spread": 0.5}},
}


def example(reference):
    return import_object(f"{EXAMPLES}/{reference}", "the example")


def curve(folder, tag):
    return [event.value for event in EventAccumulator(str(folder)).Reload().Scalars(tag)]


def test_own_parts_learn_and_continue_to_the_same_weights(tmp_path, monkeypatch):
    whole = c4rl.train(tiny_settings(tmp_path / "whole", iterations=24, **EVERY_PART))
    ownership = curve(whole.run_dir, "loss/ownership")
    assert max(ownership[-3:]) < 0.95 * ownership[0] and curve(whole.run_dir, "loss/entropy_bonus")[-1] < 0
    assert "loss/move_values" in whole.figures

    class Crash(c4rl.Callback):
        def on_iteration(self, run):
            assert run.totals.iterations != 6

    with pytest.raises(AssertionError):
        broken = tiny_settings(tmp_path / "broken", iterations=24, checkpoint_seconds=0, **EVERY_PART)
        c4rl.train(broken, callbacks=[Crash()])
    again = c4rl.TrainSettings(run_dir=broken.run_dir, allow_code=True)

    def interrupt(self, progress, step=c4rl.Learner.step):  # so that an iteration is undone
        if self.steps == 45:
            signal.raise_signal(signal.SIGINT)
        step(self, progress)

    with monkeypatch.context() as patched, pytest.raises(Interrupted):
        patched.setattr(c4rl.Learner, "step", interrupt)
        c4rl.train(again)
    continued, unbroken = (Player.load(run.player, allow_code=True) for run in (c4rl.train(again), whole))
    np.testing.assert_equal(continued.weights, unbroken.weights)
    assert isinstance(continued.evaluator(), CompiledLines)


def test_a_subclass_that_changes_nothing_learns_as_the_uncompiled_default_does(tmp_path):
    (tmp_path / "same.py").write_text(
        "import c4rl\nclass Same(c4rl.LineNetwork):\n"
        "    def forward(self, inputs): return super().forward(inputs)"
    )
    networks = {"compiled": False}, {"name": f"{tmp_path}/same.py:Same"}
    runs = [
        c4rl.train(tiny_settings(tmp_path / str(i), iterations=2, network=each))
        for i, each in enumerate(networks)
    ]
    assert [run.not_compiled for run in runs] == ["network.compiled is false", "Same has its own forward"]
    assert "loss/move_values" in runs[1].figures
    np.testing.assert_equal(*(Player.load(run.player, allow_code=True).weights for run in runs))


def test_games_start_from_a_subclasss_positions():
    class Centre(c4rl.SelfPlay):
        def openings(self, count):
            return [c4rl.Position.from_moves("33", self.rules)] * count

    evaluator = untrained_player(SMALL).evaluator()
    games = c4rl.Games.join(Centre(tiny_settings(None), evaluator, (0,)).play(evaluator, 40, Event()).games)
    assert {game.positions()[0].moves for game in games} == {"33"} and len(games) > 64


def test_an_extra_target_is_mirrored_with_its_board():
    positions = random_positions(SMALL, 50)
    states, heads = pack(p.state for p in positions), [example("ownership.py:Ownership")()]
    replay = Replay(
        tiny_settings(None, learner={"batch_size": 16}), [Policy(), Value(c4rl.LearnerSettings()), *heads]
    )
    own_discs = to_planes(SMALL, states)[:, 0]
    replay.add(c4rl.Samples(states, np.zeros((50, 5)), np.zeros(50), {"ownership": own_discs}))
    batch = replay.batch(200, np.random.default_rng(0)).samples
    assert not np.isin(batch.states, states).all()
    np.testing.assert_equal(batch.targets["ownership"], to_planes(SMALL, batch.states)[:, 0])


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_puct_as_a_plain_function_searches_as_ours_does(rules):
    states, evaluator = (
        pack(p.state for p in random_positions(rules, 30)),
        untrained_player(rules).evaluator(),
    )
    ours, plain, other = (
        Searcher(rules, SearchSettings(name), evaluator, trees=30, simulations=200).search(states, 200)
        for name in ("puct", f"{EXAMPLES}/selection.py:puct", f"{EXAMPLES}/selection.py:ucb")
    )
    np.testing.assert_equal(tuple(plain), tuple(ours))
    assert (other.visits != ours.visits).any()


def test_a_rule_takes_its_options_from_a_spec(tmp_path):
    untrained_player(c4rl.Rules()).save(tmp_path / "p")

    def visits(spread):
        spec = f"{tmp_path}/p@200+algorithm={EXAMPLES}/selection.py:ucb+options.spread={spread}"
        return c4rl.load_agent(spec).think(c4rl.Position.from_moves("1")).visits

    assert max(visits(0.001)) > 1.5 * max(visits(50.0))


def test_a_compiled_helper_can_be_called_from_python():
    from c4rl.game.bitboard import game_of
    from c4rl.game.state import mirror_state

    one, other = (c4rl.Position.from_moves(moves) for moves in ("112", "776"))
    assert mirror_state(game_of(one.rules), one.state) == other.state


def test_callbacks_see_the_run_and_stop_it(tmp_path):
    events = []

    class Watch(c4rl.Callback):
        def on_start(self, run):
            events.append("start")

        def on_games(self, run, games):
            events.append(len(games))
            assert set(np.unique(games.final_board)) == {-1, 0, 1}

        def on_end(self, run):
            events.append(Player.load(run.player).training["iterations"])

    churn = example("churn.py:Churn")(enough=1.0)
    run = c4rl.train(tiny_settings(tmp_path, monitor={"positions": 6}), callbacks=[Watch(), churn])
    assert (events[0], sum(events[1:-1]), events[-1]) == ("start", run.totals.games, 2)
    assert run.progress < 1 and run.error_rate is not None
    assert len(curve(tmp_path, "mine/weight_norm")) == 2 and 0 < curve(tmp_path, "mine/churn")[0] < 1
    assert c4rl.train(c4rl.TrainSettings(run_dir=tmp_path)).totals.iterations == 6


def test_a_callback_that_runs_the_network_leaves_the_weights_alone(tmp_path):
    class Look(c4rl.Callback):
        def on_games(self, run, games):
            run.network(torch.from_numpy(games.planes))

    resnet = {"iterations": 3, "network": {"name": "resnet", "width": 4}, "search": {"simulations": 2}}
    runs = [c4rl.train(tiny_settings(tmp_path / str(n), **resnet), callbacks=[Look()] * n) for n in (0, 1)]
    np.testing.assert_equal(*(Player.load(run.player).weights for run in runs))


MINE = """
import collections, c4rl, numpy as np

class NoTarget(c4rl.Head):
    name = "left"
class WrongShape(NoTarget):
    def target(self, games): return games.policy
class NoMirror(WrongShape):
    def shape(self, rules): return (rules.num_actions,)
class NoLoss(NoMirror):
    def mirror(self, targets): return targets
class NoName(c4rl.Head): pass
for head in (NoTarget, WrongShape, NoMirror, NoLoss, NoName):
    globals()["With" + head.__name__] = type("Net", (c4rl.LineNetwork,), {"extra_heads": [head()]})

class Three(c4rl.LineNetwork):
    def forward(self, inputs): return (*super().forward(inputs), inputs)
class Headless(c4rl.LineNetwork):
    def forward(self, inputs): return dict(zip(("policy", "value", "left"), [*super().forward(inputs), 0]))
class Column(c4rl.LineNetwork):
    def forward(self, inputs): return (lambda p, v: (p, v[:, None]))(*super().forward(inputs))

class Hoarder(c4rl.Learner):
    def state(self): return super().state() | {"recent": collections.deque()}
class Cheat(c4rl.SelfPlay):
    def choose(self, results): return results.best + 5
class Finished(c4rl.SelfPlay):
    def openings(self, count): return [c4rl.Position.from_moves("1212121", self.rules)] * count
class Fraction(NoTarget):
    dtype = np.int8
    def target(self, games): return games.value / 3
class WithFraction(c4rl.LineNetwork):
    extra_heads = [Fraction()]
class Plain(c4rl.Learner): pass
class Beyond(c4rl.Replay):
    def draw(self, count, rng): return np.full(count, len(self))
class Misspelt(c4rl.Replay):
    def review(self, rows, losses, evaluator): self.rewrite(rows, values=0)
class Greedy(c4rl.SelfPlay):
    def search(self, simulations): return super().search(simulations / 2)
class Uncounted(c4rl.LineNetwork):
    @staticmethod
    def features(game, state): yield state.ply
class Overflowing(Uncounted):
    def feature_count(self): return 3

def uncompilable(options, tree, node, edges):
    return edges[0].vists
def printing(options, tree, node, edges):
    return len(open('log'))
def scoring(options, tree, node, edges):
    return 0.5
def outside(options, tree, node, edges):
    return len(edges)
def short(node, edges):
    return 0

class Failing(c4rl.Callback):
    def on_iteration(self, run):
        if run.totals.iterations == 3:
            open("no/such/file")
"""


@pytest.fixture
def mine(cli, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "broken.py").write_text("\nundefined\n")
    yield lambda *arguments: cli("train", *TINY_ARGUMENTS, "run_dir=r", *arguments)
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("learner.name=mine:Gone", "cannot import the learner mine:Gone"),
        ("selfplay.name=broken:Play", r"broken:Play \(NameError.*broken.py, line 2"),
        ("learner.name=mine:Cheat", "mine:Cheat must be a subclass of c4rl.Learner"),
        ("callbacks=[mine:Cheat]", "mine:Cheat must be a subclass of c4rl.Callback"),
        ("learner.options.size=1", "name it in learner.name"),
        ("learner.loss_weights.left=1", "'left', which is no head"),
        ("network.name=mine:WithNoTarget", "NoTarget must define target"),
        ("network.name=mine:WithWrongShape", "WrongShape.target must return the shape"),
        ("network.name=mine:WithNoMirror", "NoMirror must define mirror"),
        ("network.name=mine:WithNoLoss", "NoLoss must define loss"),
        ("network.name=mine:WithNoName", "NoName needs a name"),
        ("network.name=mine:Three", "Three.forward must return.*extra_heads"),
        ("network.name=mine:Headless", "Headless.forward returns 'left', which has no target"),
        ("network.name=mine:Column", "Column.forward must return 'value' in the shape"),
        ("learner.name=mine:Hoarder", r"Hoarder.state\(\) holds a deque"),
        ("selfplay.name=mine:Finished", "Finished.openings must return `count` unfinished positions"),
        ("network.name=mine:WithFraction", "Fraction.target does not fit its dtype"),
        ("learner.replay=mine:Beyond", "the rows of Beyond are whole numbers from 0 to below len"),
        ("learner.replay=mine:Misspelt", "no 'values' to rewrite; it has policy, value"),
        ("selfplay.name=mine:Greedy", "Greedy.search must pass on a whole number"),
        ("network.name=mine:Uncounted", "Uncounted has features, so it must define feature_count"),
        ("network.name=mine:Overflowing", "features must yield numbers from 0 to below feature_count"),
        ("selfplay.name=mine:Cheat", "Cheat.choose must return a legal action"),
        (
            "search.algorithm=mine:uncompilable",
            "mine:uncompilable does not compile: there is no field 'vists'",
        ),
        ("search.algorithm=mine:printing", "mine:printing does not compile.*'open'.*mine.py, line"),
        ("search.algorithm=mine:scoring", "mine:scoring does not compile: .*whole number"),
        ("search.algorithm=mine:outside", "mine:outside chose an action that cannot be played"),
        ("search.algorithm=mine:short", r"mine:short must take \(options, tree, node, edges\)"),
    ],
)
def test_a_part_that_does_not_fit_is_named_before_any_work(mine, setting, cause):
    done = mine(setting, "iterations=2")
    assert re.search(cause, done.err[0])
    assert done.code == 2 and len(done.err) == 1 and len(done.err[0]) < 400 and not os.path.lexists("r")


def test_an_error_in_a_users_code_is_raised_as_it_is(mine):
    with pytest.raises(FileNotFoundError) as caught:
        mine("callbacks=[mine:Failing]", "iterations=5", "checkpoint_seconds=0")
    assert caught.traceback[-1].name == "on_iteration"
    assert load_checkpoint(RunFolder(Path("r")))["totals"]["iterations"] == 2


def test_a_saved_run_imports_nothing_unasked(mine, cli):
    assert mine("learner.name=mine:Plain", "iterations=1").code == 0
    del sys.modules["mine"]
    for more in ([], ["learner.reuse=1"]):
        assert "allow_code=true" in cli("train", "run_dir=r", "iterations=2", *more).err[0]
    assert cli("analyze", "agent=r@5").code == 0 and "mine" not in sys.modules
    assert "cannot change within a run" in cli("train", "run_dir=r", "learner.name=null").err[0]
    assert cli("export", "agent=r@5+algorithm=mine:outside", "out=p.safetensors").code == 0
    assert "needs the code of mine:outside" in cli("analyze", "agent=p.safetensors").err[0]


def test_a_starting_player_imports_only_the_network_that_was_named(mine, tmp_path):
    (tmp_path / "theirs.py").write_text("open('ran', 'w').close()")
    named = c4rl.NetworkSettings("theirs.py:Net")
    Player(SMALL, named, SearchSettings(), {}).save("p.safetensors")
    (refusal,) = mine("init=p.safetensors", "network.name=mine:Three").err
    assert "needs the code of theirs.py:Net" in refusal and not os.path.lexists("ran")


def test_a_network_in_memory_plays_as_its_file_does(tmp_path):
    positions, kind = random_positions(SMALL, 30), example("outside_network.py:Dense")
    network = kind(SMALL, c4rl.NetworkSettings(width=16))
    Player.from_network(network).save(str(tmp_path / "p.safetensors"))
    with pytest.raises(UserError, match="allow_code"):
        c4rl.load_agent(tmp_path / "p.safetensors")
    saved = c4rl.load_agent(tmp_path / "p.safetensors", allow_code=True)
    assert c4rl.load_agent(network).think(positions[0]) == saved.think(positions[0])
    assert network.training and all(each.requires_grad for each in network.parameters())

    class Local(kind):
        def __init__(self):
            super().__init__(SMALL, c4rl.NetworkSettings(width=16))
            self.load_state_dict(network.state_dict())

    assert c4rl.load_agent(Local()).think(positions[1]) == saved.think(positions[1])
    with pytest.raises(UserError, match="Local could not be opened again"):
        Player.from_network(Local()).save(tmp_path / "q.safetensors")


def onnx_file(path, network, batch="batch", squash="Tanh"):
    """`Dense` as a model that owes nothing to our exporter."""
    from onnx import TensorProto, helper, numpy_helper, save

    def tensor(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, *shape])

    def linear(name, source, result):
        return helper.make_node("Gemm", [source, f"{name}.weight", f"{name}.bias"], [result], transB=1)

    nodes = [
        helper.make_node("Flatten", ["board"], ["flat"]),
        linear("hidden", "flat", "sums"),
        helper.make_node("Relu", ["sums"], ["units"]),
        linear("policy", "units", "policy"),
        linear("value", "units", "raw"),
        helper.make_node(squash, ["raw"], ["value"]),
    ]
    weights = [numpy_helper.from_array(value.numpy(), key) for key, value in network.state_dict().items()]
    ends = [tensor("board", 3, 4, 5)], [tensor("policy", 5), tensor("value", 1)]
    graph = helper.make_graph(nodes, "dense", *ends, weights)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return path


def test_an_onnx_model_is_searched_as_its_network_is(tmp_path, cli):
    torch.manual_seed(0)
    network = example("outside_network.py:Dense")(SMALL, c4rl.NetworkSettings(width=16))
    position = c4rl.Position.from_moves("332", SMALL)
    expected = c4rl.load_agent(network).think(position)
    for batch in ("batch", 1):
        thought = c4rl.load_agent(f"{onnx_file(tmp_path / 'm.onnx', network, batch)}@600").think(position)
        assert thought.visits == expected.visits and thought.value == pytest.approx(expected.value, abs=1e-5)
    assert "m.onnx@8" in cli("evaluate", "agents=[m.onnx@8,random]", "tasks=[matches]", "games=2").out
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "m.onnx").read_bytes()[:500])
    network.value.bias.data += 3
    for arguments, cause in [
        (["analyze", "agent=cut.onnx"], "cut.onnx is not a whole ONNX model"),
        (["analyze", f"agent={onnx_file('a.onnx', network, squash='Identity')}"], "a.onnx.*gives the value"),
        (["analyze", "agent=m.onnx", "game=classic"], "m.onnx does not fit classic 7x6"),
        (["train", "init=m.onnx"], "not trained or exported"),
        (["export", "agent=m.onnx", "format=kaggle"], "not trained or exported"),
    ]:
        done = cli(*arguments)
        assert done.code == 2 and len(done.err) == 1 and re.search(cause, done.err[0])
