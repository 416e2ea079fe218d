"""What this machine offers."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def total_memory() -> int:
    """Bytes of memory, or the container's limit if that is lower."""
    import psutil

    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def reuse_freed_memory() -> None:
    """Have glibc keep the blocks that a gradient step frees, for the next step.

    By default it hands them back to the system, and faulting them in again takes a quarter of each step.
    """
    trim_threshold, mmap_threshold = -1, -3  # from malloc.h
    with suppress(OSError, AttributeError, TypeError):  # other C libraries lack the call
        set_option = ctypes.CDLL(None).mallopt
        set_option(mmap_threshold, 16 << 20)
        set_option(trim_threshold, 64 << 20)
