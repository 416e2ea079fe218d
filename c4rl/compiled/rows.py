"""Sums of a table's rows, which is all that the compiled line network is made of.

The embeddings are a plain sum. A linear layer is a sum weighted by its inputs, of which only the positive
ones count. Each strip of a sum stays in registers across all rows. Rows are added in the order given, so a
result never depends on what else is being evaluated.
"""

import math
import mmap
from contextlib import suppress

import numpy as np

from c4rl.compiled.bits import wide
from c4rl.compiled.declare import Array, inline, kernel
from c4rl.compiled.vectors import SHORT_STRIP, STRIP, Vector, list_byte, short_strip, strip

_CACHE_LINE = 64
_SIGN, _HALF_STEP = 1 << 31, 1 << 15  # in the bits of a float32; the step is bfloat16's


@inline
def list_positives(values: Array, units: Array) -> int:
    """Write where `values` are above 0, as uint16. Returns how many are."""
    count = 0
    for start in range(0, len(values), STRIP):
        for part in range(0, STRIP, SHORT_STRIP):
            count = list_byte(short_strip(values, start + part) > 0, start + part, units, count)
    return count


@inline
def add_rows(sums: Vector, table: Array, start: int, rows: Array, count: int) -> Vector:
    """`sums` plus one strip of each of the first `count` of `rows`."""
    for i in range(count):
        sums += strip(table[np.uint32(rows[i])], start)
    return sums


@inline
def add_weighted(sums: Vector, table: Array, start: int, units: Array, count: int, weights: Array) -> Vector:
    """`add_rows`, with each row times its own one of `weights`."""
    for i in range(count):
        sums += strip(table[units[i]], start) * weights[units[i]]
    return sums


@inline
def copy_row(target: Array, source: Array) -> None:
    """As much of it as both have room for."""
    for i in range(min(len(target), len(source))):
        target[i] = source[i]


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype | type = np.float32) -> Array:
    """It begins on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def zeros_in_small_pages(count: int, dtype: np.dtype) -> Array:
    """numpy asks for huge pages, and on a virtual machine the first touch of one can take 0.1 s."""
    try:
        memory = mmap.mmap(-1, count * dtype.itemsize, access=mmap.ACCESS_COPY)  # a fork gets its own
    except OSError as error:
        raise MemoryError from error
    with suppress(AttributeError, OSError):  # where there are no huge pages
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, dtype)


def padded(table: Array, multiple: int = STRIP) -> Array:
    """A float32 copy whose rows are whole strips."""
    copy = aligned_zeros((*table.shape[:-1], -(-table.shape[-1] // multiple) * multiple))
    copy[..., : table.shape[-1]] = table
    return copy


def paired(table: Array) -> Array:
    """`padded` in half the memory: each word holds two bfloat16, one from each half of a strip."""
    whole = np.ascontiguousarray(table, np.float32) if table.shape[-1] % STRIP == 0 else padded(table)
    pairs = aligned_zeros((*whole.shape[:-1], whole.shape[-1] // 2), np.uint32)
    _pair(whole.view(np.uint32).reshape(-1, STRIP), pairs.reshape(-1, STRIP // 2))
    return pairs


@kernel
def _pair(strips: Array, pairs: Array) -> None:
    """The first of a pair is read with the second still in its low half, and is rounded with that in mind."""
    for row in range(len(pairs)):
        for i in range(STRIP // 2):
            first, second = wide(strips[row, i]), (wide(strips[row, STRIP // 2 + i]) + _HALF_STEP) >> 16
            sign, size = first & _SIGN, max((first & ~_SIGN) + _HALF_STEP - second, 0)
            pairs[row, i] = sign | size >> 16 << 16 | second
