"""The processes of a run. Under `torchrun` there are several; a lone process is a world of one."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, TypeVarTuple, cast

import torch
import torch.distributed as dist

from c4rl.errors import UserError, first_line
from c4rl.runs.checkpoints import on_cpu
from c4rl.runs.devices import CPU
from c4rl.system.stopping import pool_until

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")
_PATIENCE = timedelta(minutes=3)  # for a process that has gone silent without closing its connections
_HEARTBEAT_SECONDS = 30.0
_STILL_BUSY = Ellipsis  # stays the same object when it is sent


@dataclass(frozen=True)
class World:
    device: torch.device
    rank: int = 0
    size: int = 1
    neighbours: int = 1  # processes on this machine

    @property
    def is_leader(self) -> bool:
        """The leader owns the run folder, so the others need no access to it."""
        return self.rank == 0

    def average(
        self, tensors: Sequence[torch.Tensor], flag: bool = False, sent_as: torch.dtype = torch.float32
    ) -> bool:
        """Average in place, in one message. Returns whether any process raised its `flag`."""
        if self.size == 1:
            return flag
        sizes = [tensor.numel() for tensor in tensors]
        flat = torch.empty(sum(sizes) + 1, dtype=sent_as, device=self.device)
        parts = torch.split(flat[:-1], sizes)
        for tensor, part in zip(tensors, parts, strict=True):
            part.view(tensor.shape).copy_(tensor)
        flat[-1] = flag
        with _connected():
            dist.all_reduce(flat)
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.copy_(part.view(tensor.shape)).div_(self.size)
        return bool(flat[-1])

    def share(self, value: Value) -> list[Value]:
        """Every process's value, on every process."""
        values = [value] * self.size
        if self.size > 1:
            with _connected():
                dist.all_gather_object(values, value)
        return values

    def gather(self, value: Value) -> list[Value]:
        """Every process's state, on the leader, with its tensors on the CPU."""
        values = [value] * self.size
        if self.size > 1:
            with _connected():
                dist.gather_object(on_cpu(value), values if self.is_leader else None)
        return values

    def lead(self, work: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
        """Do `work` on the leader, however long it takes. All get its result, or its `UserError`."""
        if self.size == 1:
            return work(*arguments)
        outcome: Any = _STILL_BUSY
        if self.is_leader:
            try:
                with pool_until(done := threading.Event(), 1) as pool:
                    pool.submit(_beat, done)
                    outcome = work(*arguments)
            except UserError as error:
                outcome = error
            _broadcast(outcome)
        while outcome is _STILL_BUSY:
            outcome = _broadcast(None)
        if isinstance(outcome, UserError):
            raise outcome
        return cast(Value, outcome)


@contextmanager
def join_world() -> Iterator[World]:
    """Meet the other processes that `torchrun` started, if it did. All are on the CPU for now."""
    size = int(os.environ.get("WORLD_SIZE", "1"))
    if size == 1:
        yield World(CPU)
        return
    ours = not dist.is_initialized()
    if ours:  # NCCL touches no GPU until a tensor on one is sent
        has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=_PATIENCE)
    try:
        yield World(CPU, dist.get_rank(), size, int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
    finally:
        if ours:
            dist.destroy_process_group()


def _broadcast(value: object) -> Any:
    """The leader's value."""
    box = [value]
    with _connected():
        dist.broadcast_object_list(box)
    return box[0]


def _beat(done: threading.Event) -> None:
    """The leader keeps telling the others that it is busy, so that they do not give it up."""
    with suppress(UserError):  # a lost process is reported at the next exchange
        while not done.wait(_HEARTBEAT_SECONDS):
            _broadcast(_STILL_BUSY)


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        fix = "start the run again to continue"
        raise UserError(f"another process of this run has stopped ({first_line(error)}); {fix}") from None
