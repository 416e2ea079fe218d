"""Tuning of the C library's `malloc`."""

import ctypes
from contextlib import suppress


def reuse_freed_memory() -> None:
    """Have glibc keep the blocks that a gradient step frees, for the next step.

    By default it hands them back to the system, and faulting them in again takes a quarter of each step.
    """
    trim_threshold, mmap_threshold = -1, -3  # from malloc.h
    with suppress(OSError, AttributeError, TypeError):  # other C libraries lack the call
        set_option = ctypes.CDLL(None).mallopt
        set_option(mmap_threshold, 32 << 20)  # the most that it takes
        set_option(trim_threshold, 128 << 20)
