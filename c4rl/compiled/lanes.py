"""Four int64 side by side in one SIMD register, with `&`, `|`, `^`, `+`, `<<` and `>>`.

A line can run in four directions, so the bitboard kernels give each direction a lane.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from c4rl.compiled.declare import instruction

Lanes: TypeAlias = Any

_COUNT = 4
_VECTOR = ir.VectorType(ir.IntType(64), _COUNT)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(operation: Any, name: str) -> None:
    type_callable(operation)(lambda typing: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(operation, _LANES, _LANES)(lambda _, builder, __, args: getattr(builder, name)(*args))


for _operation, _name in [
    (operator.and_, "and_"),
    (operator.iand, "and_"),
    (operator.or_, "or_"),
    (operator.ior, "or_"),
    (operator.xor, "xor"),
    (operator.add, "add"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
]:
    _define(_operation, _name)


def _pack(builder: Any, values: Any) -> Any:
    vector = _VECTOR(ir.Undefined)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INDEX(index))
    return vector


@instruction
def lanes(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """One value a lane."""
    return _LANES(*[types.int64] * _COUNT), lambda _, builder, __, args: _pack(builder, args)


@instruction
def spread(typing: Any, value: Any) -> Any:
    """The same value in every lane."""
    return _LANES(types.int64), lambda _, builder, __, args: _pack(builder, [args[0]] * _COUNT)


@instruction
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """The value in one lane."""
    return types.int64(_LANES, types.int64), lambda _, builder, __, args: builder.extract_element(*args)


def _reduce(builder: Any, operation: str, vector: Any) -> Any:
    kind = ir.FunctionType(_VECTOR.element, [_VECTOR])
    function = builder.module.declare_intrinsic(f"llvm.vector.reduce.{operation}.v4i64", fnty=kind)
    return builder.call(function, [vector])


@instruction
def union(typing: Any, vector: Any) -> Any:
    """The bits that are set in any lane."""
    return types.int64(_LANES), lambda _, builder, __, args: _reduce(builder, "or", args[0])


@instruction
def count_bits(typing: Any, vector: Any) -> Any:
    """How many bits are set, over all lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = builder.module.declare_intrinsic("llvm.ctpop.v4i64", fnty=ir.FunctionType(_VECTOR, [_VECTOR]))
        return _reduce(builder, "add", builder.call(count, args))

    return types.int64(_LANES), generate
