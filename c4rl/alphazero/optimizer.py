"""How gradients change the weights."""

import math
from collections.abc import Iterable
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


def group_of(optimizer: optim.Optimizer, weight: Tensor) -> dict[str, Any] | None:
    """The group of parameters that holds it, if any does."""
    return next((group for group in optimizer.param_groups if weight in set(group["params"])), None)


def saved_rates(optimizer: optim.Optimizer) -> list[tuple[float, float | None]]:
    """For each group: the rate that it began with, and its rate now, unless that follows the schedule."""
    return [
        (_first_rate(group), None if isinstance(group["lr"], Scheduled) else float(group["lr"]))
        for group in optimizer.param_groups
    ]


def restore_rates(optimizer: optim.Optimizer, saved: Iterable[tuple[float, float | None]]) -> None:
    """A scheduler goes on from its last rate. A group that now begins with another rate keeps that."""
    for group, (first, last) in zip(optimizer.param_groups, saved, strict=False):
        if _first_rate(group) == first and last is not None:
            group["lr"] = last


def _first_rate(group: dict[str, Any]) -> float:
    """Its rate when it was first saved or restored, which in a run is before its first step."""
    return float(group.setdefault("first_lr", float(group["lr"])))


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
        group = group_of(self, self.table)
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
