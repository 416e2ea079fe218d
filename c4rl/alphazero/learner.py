"""Gradient steps toward the targets that self-play made."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from c4rl.alphazero.optimizer import RowAdamW, Scheduled, group_of, optimizer_for, restore_rates, saved_rates
from c4rl.alphazero.replay import Replay
from c4rl.alphazero.samples import Samples
from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.moves import legal_masks
from c4rl.game.state import mirrored_actions
from c4rl.networks.base import Network, evaluating, named_outputs
from c4rl.networks.heads import MoveValues, Policy, Value
from c4rl.networks.lines.network import LineNetwork
from c4rl.networks.lines.symmetry import Pairings, is_symmetric, pairings_of, tie_gradients
from c4rl.networks.outputs import POLICY
from c4rl.networks.torch_evaluator import mixed_precision, to_device
from c4rl.settings import LearnerSettings

_WARM_UP_STEPS = 50
_MASKED = -1e4  # not -inf, which times a target of 0 is NaN
_HUGE = 1e15  # an output beyond this is on its way to overflow
_CHECKED = 64  # positions


class Lessons(NamedTuple):
    """An item for each sample that some steps have drawn."""

    rows: Array  # in the replay
    losses: dict[str, Array]  # by name, before any weight

    def means(self) -> dict[str, float]:
        return {name: float(each.mean()) for name, each in self.losses.items()}


class Learner:
    """Name a subclass in `learner.name`. It finds its own options in `self.settings.options`.

    Override `terms` for a new loss, `learning_rate` for a schedule, or `step` for anything else. Whatever it
    keeps between steps must be added in `state` and taken back in `restore`, and its random numbers must
    come from `self.rng` or torch. Then a continued run gives the same weights as an unbroken one.
    """

    drops_move_values = False  # whether a subclass, of this or of the network, has cut their layer off

    def __init__(
        self, network: Network, settings: LearnerSettings, device: torch.device, seed: tuple[int, ...]
    ) -> None:
        self.network, self.settings, self.device = network.to(device), settings, device
        if type(network).train is not nn.Module.train:  # it may keep some layers frozen
            network.train()
        self.rng, self.steps = np.random.default_rng(seed), 0
        self.heads = [Policy(), Value(settings), *network.extra_heads]
        self.tied_weights: Pairings = []  # those that equal their mirror images, and must go on doing so
        self._pairings = pairings_of(network) if settings.mirror else []
        self._move_values: nn.Linear | None = None
        if settings.move_value_weight and isinstance(network, LineNetwork):
            self._add_move_values(network)
        self.loss_weights = {head.name: head.weight for head in self.heads} | settings.loss_weights
        beside = self._move_values.parameters() if self._move_values else ()
        self.optimizer = optimizer_for(network, [*network.parameters(), *beside], settings)

    @property
    def trained_weights(self) -> list[Tensor]:
        """With any that a subclass has added, to the network or to the optimiser."""
        in_optimizer = [each for group in self.optimizer.param_groups for each in group["params"]]
        return list(dict.fromkeys([*self.network.parameters(), *in_optimizer]))

    def learn(
        self, replay: Replay, steps: int, progress: float, before_step: Callable[[], None] = lambda: None
    ) -> Lessons:
        """Take `steps` steps, each on a batch from the replay."""
        torch.manual_seed(self.rng.integers(2**63))  # for networks with dropout
        self.tied_weights = self._pairings if is_symmetric(self._pairings) else []
        drawn, found = [], []
        for _ in range(steps):
            rows, samples, weights = replay.batch(self.settings.batch_size, self.rng)
            losses = self._losses(samples)
            total: Any = sum(self.loss_weights.get(name, 1.0) * loss for name, loss in losses.items())
            for each in self.trained_weights:
                each.grad = None
            (total if weights is None else total * to_device(weights, self.device)).mean().backward()
            tie_gradients(self.tied_weights)
            before_step()
            taken = self.steps
            self.step(progress)
            self.steps = max(self.steps, taken + 1)  # a subclass's step may not call ours
            drawn.append(rows)
            found.append({name: loss.detach() for name, loss in losses.items()})
        return Lessons(np.ravel(drawn), _joined_losses(found))

    def outputs(self, batch: Samples) -> dict[str, Tensor]:
        """The network's outputs by name, with illegal actions masked out of the policy."""
        legal = legal_masks(self.network.rules, batch.states)
        with mixed_precision(self.device):
            outputs = self._forward(to_device(self.network.encode(batch.states), self.device))
        outputs = {name: output.float() for name, output in outputs.items()}
        return outputs | {POLICY: outputs[POLICY].masked_fill(to_device(~legal, self.device), _MASKED)}

    def terms(self, outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> dict[str, Tensor]:
        """The parts of the loss by name, one for each head. Each is averaged, weighted and logged."""
        heads = {head.name: head for head in self.heads if head.name in outputs}
        return {name: head.loss_where_known(outputs[name], targets[name]) for name, head in heads.items()}

    def learning_rate(self, progress: float) -> float:
        """A short warm-up, a plateau, and then a linear fall to 0."""
        schedule = min(1.0, (self.steps + 1) / _WARM_UP_STEPS, (1 - progress) / self.settings.decay_share)
        return self.settings.learning_rate * max(schedule, 0.0)

    def step(self, progress: float) -> None:
        """Change the weights by their gradients, which are already averaged over the processes.

        The schedule is for the optimiser's first group of parameters, and others with no rate of their own.
        """
        for index, group in enumerate(self.optimizer.param_groups):
            if index == 0 or isinstance(group["lr"], Scheduled):
                group["lr"] = Scheduled(min(self.learning_rate(progress), torch.finfo().max))
        self.optimizer.step()
        self.steps += 1

    def is_sound(self, replay: Replay) -> bool:
        """False if the steps have ruined the network."""
        if len(replay) == 0:
            return True
        with torch.no_grad(), evaluating(self.network):
            outputs = self.outputs(replay.read(np.random.default_rng(0).integers(len(replay), size=_CHECKED)))
            numbers = [*outputs.values(), *self.trained_weights]
            return all(abs(end) < _HUGE for each in numbers for end in each.aminmax())

    def validate(self, samples: Samples) -> dict[str, float]:
        """The mean of each loss over positions that are not learned from."""
        means, count = defaultdict[str, float](float), len(samples.states)
        with torch.no_grad(), evaluating(self.network):
            for rows in np.array_split(np.arange(count), math.ceil(count / self.settings.batch_size)):
                for name, loss in self._losses(samples.take(rows)).items():
                    means[name] += loss.sum().item() / count
        return dict(means)

    def state(self) -> dict[str, Any]:
        """Numbers, text, arrays and tensors, in dicts and lists."""
        return {
            "optimizer": self._optimizer_name,
            "moments": self.optimizer.state_dict()["state"],
            "rates": saved_rates(self.optimizer),
            "steps": self.steps,
            "move_values": self._move_values.state_dict() if self._move_values else {},
        }

    def restore(self, state: dict[str, Any]) -> None:
        """The settings may have changed since, and then they count, and not the saved rates."""
        if self._move_values and state.get("move_values"):  # it may have had no such layer
            self._move_values.load_state_dict(state["move_values"])
        if state["optimizer"] == self._optimizer_name:
            self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state["moments"]})
            self.steps = state["steps"]
            restore_rates(self.optimizer, state.get("rates", ()))

    @property
    def _optimizer_name(self) -> str:
        return "rows" if isinstance(self.optimizer, RowAdamW) else self.settings.optimizer

    def _add_move_values(self, network: LineNetwork) -> None:
        """Their layer only serves learning, so it is no part of the network or of its player.

        It starts at 0, so that a trained network can take it on.
        """
        is_taken = any(head.name == MoveValues.name for head in self.heads)
        if is_taken or not isinstance(network.head, nn.Linear):
            return
        self._move_values = nn.Linear(network.head.in_features, network.rules.num_actions, device=self.device)
        own = [nn.init.zeros_(each) for each in self._move_values.parameters()]
        self.heads.append(MoveValues(self.settings))
        if self._pairings:
            self._pairings += [(each, mirrored_actions(network.rules)) for each in own]

    def _forward(self, inputs: Tensor) -> dict[str, Tensor]:
        if not (self._move_values and isinstance(self.network, LineNetwork)):
            return named_outputs(self.network, inputs)
        with self.network.also_reading(self._move_values) as heard:
            outputs = named_outputs(self.network, inputs)
        ran_once = [len(each) for each in heard] == [len(inputs)]  # a subclass may use its layers otherwise
        self.drops_move_values = not (ran_once and group_of(self.optimizer, self._move_values.weight))
        return outputs if self.drops_move_values else outputs | {MoveValues.name: heard[0]}

    def _losses(self, batch: Samples) -> dict[str, Tensor]:
        """For each sample. A term that is not given by sample is the same for all."""
        targets = {name: to_device(each, self.device).float() for name, each in batch.targets.items()}
        losses, count = {}, len(batch.states)
        for name, term in self.terms(self.outputs(batch), targets).items():
            if not isinstance(term, Tensor):
                owner = next((head for head in self.heads if head.name == name), self)
                raise UserError(f"{type(owner).__name__} must give the loss {name!r} as a tensor")
            is_by_sample = term.shape[:1] == (count,)
            losses[name] = term.reshape(count, -1).mean(dim=1) if is_by_sample else term.mean().expand(count)
        return losses


def _joined_losses(steps: list[dict[str, Tensor]]) -> dict[str, Array]:
    """Each loss over all steps. It is 0 in those that lack it."""
    latest = {name: loss for step in steps for name, loss in step.items()}
    zeros = {name: torch.zeros_like(loss) for name, loss in latest.items()}
    return {name: torch.cat([step.get(name, zeros[name]) for step in steps]).cpu().numpy() for name in zeros}
