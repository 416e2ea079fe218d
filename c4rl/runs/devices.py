"""Which device each process of a run trains on."""

import os
import re
from collections.abc import Callable
from typing import Any

import torch

from c4rl.errors import UserError, first_line, logger

CPU = torch.device("cpu")


def choose_device(name: str, share: Callable[[Any], list[Any]]) -> torch.device:
    """A GPU only if every process has one of its own that works. `share` exchanges a value among them."""
    if name == "cpu":
        return CPU
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    identities, failures = zip(*share(_try_card(index)), strict=True)
    problems = [each for each in failures if each]
    if len(set(identities)) < len(identities):
        problems.append("two processes cannot share a GPU")
    if not problems:
        torch.cuda.set_device(index)
        return torch.device("cuda", index)
    if name != "auto":
        raise UserError(f"device={name} cannot be used: {problems[0]}; use device=cpu")
    if torch.cuda.device_count():  # unlike is_available, it counts a card whose driver is too old
        logger.warning(f"Training on the CPU: {problems[0]}.")
    return CPU


def describe_device(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only torch's own allocator has a class for it. The driver, cuBLAS and cuDNN have their words."""
    words = re.search(r"CUDA.*out of memory|_STATUS_ALLOC_FAILED", str(error))
    return isinstance(error, torch.OutOfMemoryError) or bool(words)


def _try_card(index: int) -> tuple[str, str]:
    """Its identity, or else its problem. torch lists a card that it has no code for, or that is busy."""
    if index >= torch.cuda.device_count():
        return "", f"it needs GPU {index}, and torch sees {torch.cuda.device_count()}"
    try:
        torch.ones(1, device=f"cuda:{index}").add(1).item()
    except Exception as error:  # torch raises several kinds, by how far CUDA got
        return "", f"torch cannot run on GPU {index} ({first_line(error)})"
    return str(torch.cuda.get_device_properties(index).uuid), ""
