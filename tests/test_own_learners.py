"""Subclasses that use torch's ordinary idioms get what those mean, or are told that they cannot."""

from threading import Event

import numpy as np
import pytest
import torch
from conftest import SMALL, Pause, tiny_settings, untrained_player
from torch import nn

import c4rl
from c4rl import Player, UserError
from c4rl.game.state import pack
from c4rl.networks.base import build_network
from c4rl.networks.torch_evaluator import TorchEvaluator

STATES = pack(c4rl.Position.from_moves(moves, SMALL).state for moves in ("", "1", "23", "335") * 2)


def learned(kind, steps=3, network=None, **changes):
    """The learner after some steps, and its lessons."""
    settings = tiny_settings(None, learner=changes)
    learner = kind(network or untrained_player(SMALL).module(), settings.learner, torch.device("cpu"), (0,))
    replay = c4rl.Replay(settings, learner.heads)
    replay.add(c4rl.Samples(STATES, np.full((8, 5), 0.2), np.zeros(8)))
    return learner, learner.learn(replay, steps, 0.0)


def own(name):
    return f"{__file__}:{name}"


def test_every_weight_that_a_learner_adds_gets_each_steps_gradient_alone():
    seen = []

    class Adding(c4rl.Learner):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.own, self.network.late = (nn.Parameter(torch.zeros(())) for _ in range(2))
            self.optimizer.add_param_group({"params": [self.own]})

        def terms(self, outputs, targets):
            return super().terms(outputs, targets) | {"added": 3 * self.own + 5 * self.network.late}

        def step(self, progress):
            seen.append([self.own.grad.item(), self.network.late.grad.item()])
            super().step(progress)

    learned(Adding)
    np.testing.assert_allclose(seen, [[3, 5]] * 3, rtol=1e-5)


class BareStep(c4rl.Learner):
    def step(self, progress):
        self.optimizer.step()


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_step_that_does_not_call_ours_has_the_given_rate_and_is_counted(optimizer):
    learner, _ = learned(BareStep, learning_rate=0.03, optimizer=optimizer)
    assert (learner.optimizer.param_groups[0]["lr"], learner.steps) == (0.03, 3)


def test_the_curve_shows_the_rate_that_was_used(tmp_path):
    run = c4rl.train(tiny_settings(tmp_path, learner={"name": own("BareStep"), "learning_rate": 0.03}))
    assert run.figures["loss/learning_rate"] == 0.03


def test_a_group_follows_the_schedule_unless_it_has_a_rate_of_its_own():
    class Grouping(c4rl.Learner):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            embeddings, bias, *self.optimizer.param_groups[0]["params"] = self.trained_weights
            self.optimizer.add_param_group({"params": [bias]})
            self.optimizer.add_param_group({"params": [embeddings], "lr": 0.0})
            self.optimizer.add_param_group({"params": [nn.Parameter(torch.zeros(()))], "lr": 0.05})

    learner, _ = learned(Grouping, learning_rate=0.05)
    assert [group["lr"] for group in learner.optimizer.param_groups] == pytest.approx([0.003, 0.003, 0, 0.05])
    before = untrained_player(SMALL).weights["embeddings"]
    np.testing.assert_equal(learner.network.embeddings.detach().numpy(), before)


class Cosine(c4rl.Learner):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.optimizer = torch.optim.AdamW(self.trained_weights)
        self.scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(self.optimizer, 20)

    def step(self, progress):
        self.optimizer.step()
        self.scheduler.step()

    def state(self):
        return super().state() | {"scheduler": self.scheduler.state_dict()}

    def restore(self, state):
        super().restore(state)
        self.scheduler.load_state_dict(state["scheduler"])


class Plateau(Cosine):
    def __init__(self, *arguments):
        c4rl.Learner.__init__(self, *arguments)
        self.scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(self.optimizer, factor=0.8, patience=0)

    def step(self, progress):
        self.optimizer.step()
        self.scheduler.step(1.0)


def test_a_changed_setting_counts_for_more_than_a_saved_rate():
    saved = learned(BareStep, learning_rate=0.03)[0]
    saved.optimizer.param_groups[0]["lr"] = 0.02
    later = learned(BareStep, learning_rate=0.01)[0]
    later.restore(saved.state())
    assert later.optimizer.param_groups[0]["lr"] == 0.01


@pytest.mark.parametrize("kind", ["Cosine", "Plateau"])
def test_a_run_with_torchs_scheduler_continues_to_the_same_weights(tmp_path, caplog, kind):
    whole, paused = (tiny_settings(tmp_path / name, learner={"name": own(kind)}) for name in "ab")
    c4rl.train(paused, callbacks=[Pause()])
    np.testing.assert_equal(*(Player.load(c4rl.train(each).player).weights for each in (whole, paused)))
    assert "move values" not in caplog.text


class NetworkAlone(c4rl.Learner):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.optimizer = torch.optim.RMSprop(self.network.parameters())


class OwnSums(c4rl.LineNetwork):
    def from_sums(self, hidden):
        outputs = self.head(hidden.tanh())
        return outputs[:, :-1], outputs[:, -1]


@pytest.mark.parametrize(("part", "name"), [("learner", "NetworkAlone"), ("network", "OwnSums")])
def test_a_run_that_cannot_learn_move_values_says_so(tmp_path, caplog, part, name):
    run = c4rl.train(tiny_settings(tmp_path, iterations=3, **{part: {"name": own(name)}}))
    assert "loss/policy" in run.figures and "loss/move_values" not in run.figures
    assert caplog.text.count("learner.move_value_weight=0") == 1


class Hardest(c4rl.Learner):
    def terms(self, outputs, targets):
        terms = super().terms(outputs, targets)
        return terms | {"hardest": terms["value"].topk(100).values}


class Recent(c4rl.Replay):
    def draw(self, count, rng):
        return rng.integers(len(self) // 4, size=count)


class Worst(c4rl.Head):
    name = "worst"

    def target(self, games):
        return games.value

    def loss(self, outputs, targets):
        return (outputs - targets).square().topk(100).values


class WithWorst(c4rl.LineNetwork):
    extra_heads = (Worst(),)


@pytest.mark.parametrize(
    ("part", "key", "name"),
    [("learner", "name", "Hardest"), ("learner", "replay", "Recent"), ("network", "name", "WithWorst")],
)
def test_a_subclass_may_count_on_a_whole_batch(tmp_path, part, key, name):
    run = c4rl.train(tiny_settings(tmp_path, iterations=3, **{part: {key: own(name)}}))
    assert np.isfinite(run.figures["loss/policy"])


def test_a_loss_that_only_some_steps_have_stays_in_line_with_the_rows():
    class Lazy(c4rl.Learner):
        def terms(self, outputs, targets):
            return super().terms(outputs, targets) | ({"lazy": torch.ones(())} if self.steps == 1 else {})

    _, lessons = learned(Lazy)
    assert lessons.losses["lazy"].tolist() == [0] * 128 + [1] * 128 + [0] * 128


def test_second_derivatives_of_the_compiled_network_are_refused():
    network = untrained_player(SMALL).module()
    _, value = network(torch.from_numpy(network.encode(STATES)))
    with pytest.raises(UserError, match="no second derivatives"):
        torch.autograd.grad(value.sum(), network.embeddings, create_graph=True)


def test_a_networks_own_train_keeps_its_layers_frozen():
    class Frozen(c4rl.ResNet):
        def train(self, mode=True):
            super().train(mode).stem.eval()
            return self

    learner, _ = learned(c4rl.Learner, network=Frozen(SMALL, c4rl.NetworkSettings("resnet", 4, 1)))
    counts = [each[1].num_batches_tracked for each in (learner.network.stem, learner.network.blocks[0][0])]
    assert counts == [0, 3]


def test_search_runs_a_subclass_of_sequential_as_it_is_written():
    class NormLast(nn.Sequential):
        def forward(self, inputs):
            return self[1](self[0](inputs).relu())

    network = build_network(SMALL, c4rl.NetworkSettings("resnet", 4, 0)).eval()
    network.stem = NormLast(*network.stem)
    network.stem[1].bias.data += 1
    logits, _ = network(torch.from_numpy(network.encode(STATES)))
    np.testing.assert_allclose(TorchEvaluator(network)(STATES)[:, :5], logits.detach(), atol=1e-5)


@pytest.mark.parametrize("notes", [[0, 0.5], [0.5, None], [None, 0.5]])
def test_notes_that_come_and_go_or_change_their_type_are_refused(notes):
    class Noting(c4rl.SelfPlay):
        def choose(self, results):
            note = next(upcoming)
            return results.best if note is None else (results.best, np.full(len(results.best), note))

    evaluator, upcoming = untrained_player(SMALL).evaluator(), iter(notes)
    with pytest.raises(UserError, match="notes on every move or on none"):
        Noting(tiny_settings(None), evaluator, (0,)).play(evaluator, 2, Event())
