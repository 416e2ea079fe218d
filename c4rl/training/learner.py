"""Gradient steps toward the policies and values that search found."""

import copy
import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from c4rl.game.bitboard import game_of
from c4rl.game.moves import fill_legal_masks
from c4rl.networks.base import Network
from c4rl.networks.torch_evaluator import mixed_precision, to_device
from c4rl.settings import LearnerSettings
from c4rl.training.replay import Replay, Samples
from c4rl.training.world import World

_WARM_UP_STEPS = 50
_MASKED = -1e4  # not -inf, which times a target of 0 is NaN


class Learner:
    def __init__(
        self, network: Network, settings: LearnerSettings, world: World, seed: tuple[int, ...]
    ) -> None:
        self.network, self.settings, self.world = network.to(world.device), settings, world
        self.rng, self.steps = np.random.default_rng(seed), 0
        self.optimizer: torch.optim.Optimizer
        if settings.optimizer == "adamw":
            self.optimizer = torch.optim.AdamW(
                network.parameters(), betas=(0.9, 0.99), weight_decay=settings.weight_decay, fused=True
            )
        else:
            self.optimizer = torch.optim.SGD(
                network.parameters(), momentum=0.9, weight_decay=settings.l2_penalty
            )

    def learning_rate(self, progress: float) -> float:
        """A short warm-up, a plateau, and then a linear fall to 0."""
        schedule = min(1.0, (self.steps + 1) / _WARM_UP_STEPS, (1 - progress) / self.settings.decay_share)
        return self.settings.learning_rate * max(schedule, 0.0)

    def losses(self, batch: Samples) -> tuple[Tensor, Tensor]:
        """The mean policy loss and value loss."""
        legal = np.empty(batch.policies.shape, bool)
        fill_legal_masks(game_of(self.network.rules), batch.states, legal)
        arrays = (self.network.encode(batch.states), ~legal, batch.policies, batch.values)
        inputs, illegal, policies, values = (to_device(array, self.world.device) for array in arrays)
        with mixed_precision(self.world.device):
            logits, raw = self.network(inputs)
        policy_loss = functional.cross_entropy(logits.float().masked_fill(illegal, _MASKED), policies)
        if self.settings.value_loss == "squared":
            return policy_loss, functional.mse_loss(raw.float().tanh(), values)
        # (1 + tanh(x)) / 2 is sigmoid(2x). Unlike the squared error, this still learns where tanh is flat.
        return policy_loss, functional.binary_cross_entropy_with_logits(2 * raw.float(), (1 + values) / 2)

    def learn(self, replay: Replay, steps: int, progress: float, stop: threading.Event) -> dict[str, float]:
        """Take `steps` steps, unless any process is told to stop. Returns figures to log."""
        totals = torch.zeros(2, device=self.world.device)
        torch.manual_seed(self.rng.integers(2**63))  # for networks with dropout
        for _ in range(steps):
            policy_loss, value_loss = self.losses(replay.sample(self.settings.batch_size, self.rng))
            self.network.zero_grad()
            (policy_loss + self.settings.value_weight * value_loss).backward()  # type: ignore[no-untyped-call]
            gradients = [each.grad for each in self.network.parameters() if each.grad is not None]
            if self.world.average(gradients, stop.is_set(), sent_as=torch.bfloat16):  # half the traffic
                stop.set()
                break
            self.optimizer.param_groups[0]["lr"] = self.learning_rate(progress)
            self.optimizer.step()
            self.steps += 1
            totals += torch.stack([policy_loss.detach(), value_loss.detach()])
        self.world.average([totals, *(each for each in self.network.buffers() if each.is_floating_point())])
        policy, value = (totals / steps).tolist()
        return {
            "loss/policy": policy,
            "loss/value": value,
            "loss/learning_rate": self.learning_rate(progress),
        }

    def state(self) -> dict[str, Any]:
        """The part that all processes have in common."""
        moments = copy.deepcopy(self.optimizer.state_dict()["state"])
        return {"optimizer": self.settings.optimizer, "moments": moments, "steps": self.steps}

    def restore(self, state: dict[str, Any]) -> None:
        """The settings may have changed since, so only the optimiser's moments are taken."""
        if state["optimizer"] == self.settings.optimizer:
            self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state["moments"]})
            self.steps = state["steps"]
