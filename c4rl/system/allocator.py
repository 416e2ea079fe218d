"""How memory is taken from the system."""

import ctypes
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray


def reuse_freed_memory() -> None:
    """Have glibc keep the blocks that a gradient step frees, for the next step.

    By default it hands them back to the system, and faulting them in again takes a quarter of each step.
    """
    trim_threshold, mmap_threshold = -1, -3  # from malloc.h
    with suppress(OSError, AttributeError, TypeError):  # other C libraries lack the call
        set_option = ctypes.CDLL(None).mallopt
        set_option(mmap_threshold, 32 << 20)  # the most that it takes
        set_option(trim_threshold, 128 << 20)


def zeros_in_small_pages(count: int, dtype: np.dtype) -> NDArray[Any]:
    """numpy asks for huge pages, and on a virtual machine the first touch of one can take 0.1 s."""
    memory = mmap.mmap(-1, count * dtype.itemsize, access=mmap.ACCESS_COPY)  # a fork gets its own
    with suppress(AttributeError, OSError):  # where there are no huge pages
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, dtype)
