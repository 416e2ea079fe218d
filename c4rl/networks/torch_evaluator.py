"""Any torch network as an `Evaluator`, on the CPU or a GPU."""

import threading
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from c4rl.compiled import Array
from c4rl.networks.base import Network, named_outputs, rows_for_search
from c4rl.networks.outputs import in_fixed_batches, join_outputs, replace_values
from c4rl.system.machine import usable_cores

_this_thread = threading.local()


def to_device(array: Array, device: torch.device) -> torch.Tensor:
    """Pinned memory lets the copy to a GPU run while this thread goes on."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU that has it. It keeps float32's range, so gradients need no scaling."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def _own_stream(device: torch.device) -> AbstractContextManager[object]:
    """A CUDA stream for this thread, so that its results do not queue behind the learner's work."""
    if device.type != "cuda":
        return nullcontext()
    streams = vars(_this_thread).setdefault("streams", {})
    if device not in streams:
        streams[device] = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
    return torch.cuda.stream(streams[device])


class TorchEvaluator:
    """Takes over `network`, which must not be trained further.

    torch's rounding depends on the batch size. With `fixed_batch`, every call to the network is padded
    to that size, so that a position's result does not depend on the others.
    """

    def __init__(self, network: Network, device: str = "cpu", fixed_batch: int | None = None) -> None:
        # Asking settles the caller's own thread count before workers lower theirs.
        if torch.get_num_threads() > usable_cores():  # torch counts the host's cores
            torch.set_num_threads(usable_cores())
        self.device, self.fixed_batch = torch.device(device), fixed_batch
        self.network = network.eval().requires_grad_(False).to(self.device)
        self.record, self._own_value = rows_for_search(network)
        for module in network.modules():  # a frozen batch norm is only a change to the convolution before it
            if type(module) is nn.Sequential and [*map(type, module)] == [nn.Conv2d, nn.BatchNorm2d]:
                fused = fuse_conv_bn_eval(module[0], module[1])  # type: ignore[type-var, arg-type]
                module[0], module[1] = fused.to(memory_format=torch.channels_last), nn.Identity()  # type: ignore[call-overload]
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)  # other streams will read the weights

    def __call__(self, states: Array) -> Array:
        if threading.current_thread() is not threading.main_thread() and not hasattr(_this_thread, "ready"):
            _this_thread.ready = torch.get_num_threads()
            torch.set_num_threads(1)  # search runs a thread on every core already
        # A GPU plans its work anew for each size, so it gets only powers of two.
        size = 1 << (len(states) - 1).bit_length() if self.device.type == "cuda" else len(states)
        with _own_stream(self.device):
            return in_fixed_batches(self._evaluate, states, self.fixed_batch or size)

    def _evaluate(self, states: Array) -> Array:
        with torch.inference_mode(), mixed_precision(self.device):
            outputs = named_outputs(self.network, to_device(self.network.encode(states), self.device))
        rows = join_outputs(*(outputs[name].float().cpu().numpy() for name in self.record.names or ()))
        if self._own_value:
            replace_values(self._own_value, rows)
        return rows
