"""How gradients change the weights."""

import math
from typing import Any

import torch
from torch import Tensor, optim

from c4rl.compiled import Array, kernel
from c4rl.compiled.vectors import STRIP, put, strip, total
from c4rl.networks.base import Network
from c4rl.networks.lines.network import LineNetwork
from c4rl.settings import LearnerSettings

BETAS = (0.9, 0.99)
_TINY = 1e-20


class Scheduled(float):
    """A learning rate that follows the schedule. A group of parameters that gives none inherits one."""


def optimizer_for(network: Network, weights: list[Tensor], settings: LearnerSettings) -> optim.Optimizer:
    common: dict[str, Any] = {"params": weights, "lr": Scheduled(settings.learning_rate)}
    if settings.optimizer == "sgd":
        return optim.SGD(**common, momentum=0.9, weight_decay=settings.l2_penalty)
    common |= {"betas": BETAS, "weight_decay": settings.weight_decay, "fused": True}
    if isinstance(network, LineNetwork) and settings.row_rate:
        return RowAdamW(network.embeddings, settings.row_rate, **common)
    return optim.AdamW(**common)


class RowAdamW(optim.AdamW):
    """Each row of `table` has one second moment and no momentum. All other weights get plain AdamW.

    So a row moves only when its feature occurs, and a step reads a third as much memory.
    """

    def __init__(self, table: Tensor, row_rate: float, **adamw: Any) -> None:
        super().__init__(**adamw)
        self.table, self.row_rate = table, row_rate

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        gradient, self.table.grad = self.table.grad, None
        super().step()
        self.table.grad = gradient
        group = next((each for each in self.param_groups if self.table in set(each["params"])), None)
        if gradient is None or group is None:
            return
        state = self.state[self.table]
        if not state:
            state.update(step=torch.zeros(()), squares=torch.zeros_like(self.table[:, 0]))
        state["step"] += 1
        rate = self.row_rate * group["lr"] * math.sqrt(1 - BETAS[1] ** state["step"].item())
        kept, squares = 1 - group["lr"] * group["weight_decay"], state["squares"]
        if gradient.is_cpu and gradient.dtype == torch.float32 and gradient.shape[1] % STRIP == 0:
            table = self.table.detach().numpy()
            _step_rows(table, gradient.contiguous().numpy(), squares.numpy(), rate, kept)
        else:
            squares.lerp_(gradient.square().mean(dim=1), 1 - BETAS[1])
            self.table.mul_(kept).addcmul_(gradient, (squares + _TINY).rsqrt()[:, None], value=-rate)


@kernel
def _step_rows(table: Array, gradients: Array, squares: Array, rate: float, kept: float) -> None:
    """The same step in one pass over the memory."""
    strips = range(0, table.shape[1], STRIP)
    for row in range(len(table)):
        square = 0.0
        for start in strips:
            square += total(strip(gradients[row], start) * strip(gradients[row], start))
        squares[row] += (1 - BETAS[1]) * (square / table.shape[1] - squares[row])
        size = rate / math.sqrt(squares[row] + _TINY)
        for start in strips:
            put(table[row], start, strip(table[row], start) * kept - strip(gradients[row], start) * size)
