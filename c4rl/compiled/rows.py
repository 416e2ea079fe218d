"""A weighted sum of a table's rows: the one operation that the compiled line network is made of.

It is an embedding bag when the weights are 1, and a linear layer when they are the layer's non-zero
inputs. The sums stay in SIMD registers across all rows, which numba's own vectoriser cannot arrange.
Rows are added in the order given, so a result never depends on what else is being evaluated.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from c4rl.compiled.declare import Array, inline, instruction

STRIP = 32  # a table's rows are padded to a multiple of this many floats
_CACHE_LINE = 64


def _strip_adder(floats: int) -> Callable[..., None]:
    """`add_rows` for the columns from `start` to `start + floats`."""
    vector, index = ir.VectorType(ir.FloatType(), floats), ir.IntType(32)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, table, rows, weights = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], args, strict=False)
        )
        count, start = args[4:]
        stride = builder.extract_value(table.shape, 1)

        def strip(data: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        sums = cgutils.alloca_once_value(builder, builder.load(strip(total.data, start), align=4))
        with cgutils.for_range(builder, count) as loop:
            row = builder.sext(builder.load(builder.gep(rows.data, [loop.index])), count.type)
            values = builder.load(strip(table.data, builder.add(builder.mul(row, stride), start)), align=4)
            weight = builder.load(builder.gep(weights.data, [loop.index]))
            first = builder.insert_element(vector(ir.Undefined), weight, index(0))
            everywhere = builder.shuffle_vector(first, first, ir.VectorType(index, floats)(None))
            product = builder.fmul(values, everywhere, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), product, flags=["contract"]), sums)
        builder.store(builder.load(sums), strip(total.data, start), align=4)

    def typer(typing: Any, total: Any, table: Any, rows: Any, weights: Any, count: Any, start: Any) -> Any:
        return types.void(total, table, rows, weights, types.int64, types.int64), generate

    return instruction(typer)


@instruction
def positives(typing: Any, values: Any, start: Any) -> Any:
    """A bit for each of the STRIP float32 from `values[start]` on, which is set if it is above 0."""
    vector = ir.VectorType(ir.FloatType(), STRIP)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(values)(context, builder, args[0]).data, [args[1]])
        strip = builder.load(builder.bitcast(first, vector.as_pointer()), align=4)
        above = builder.fcmp_ordered(">", strip, vector([0.0] * STRIP))
        return builder.zext(builder.bitcast(above, ir.IntType(STRIP)), args[1].type)

    return types.int64(values, types.int64), generate


_add_narrow, _add_wide = _strip_adder(STRIP), _strip_adder(2 * STRIP)


@inline
def add_rows(total: Array, table: Array, rows: Array, weights: Array, count: int) -> None:
    """`total += weights[:count] @ table[rows[:count]]`, for contiguous float32 arrays and int32 rows."""
    width, start = table.shape[1], 0
    while start + 2 * STRIP <= width:
        _add_wide(total, table, rows, weights, count, start)
        start += 2 * STRIP
    if start + STRIP <= width:
        _add_narrow(total, table, rows, weights, count, start)
        start += STRIP
    for column in range(start, width):
        for i in range(count):
            total[column] += weights[i] * table[rows[i], column]


def padded(table: Array) -> Array:
    """A float32 copy whose rows are whole strips and begin on cache lines."""
    shape = (*table.shape[:-1], -(-table.shape[-1] // STRIP) * STRIP)
    size = int(np.prod(shape))
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    copy = memory[skip : skip + size].reshape(shape)
    copy[..., : table.shape[-1]] = table
    return copy
