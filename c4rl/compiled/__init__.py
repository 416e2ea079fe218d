"""The numba toolkit: how kernels are declared and cached, and the few operations numba lacks."""

from c4rl.compiled.declare import Array, Record, inline, kernel

__all__ = ["Array", "Record", "inline", "kernel"]
