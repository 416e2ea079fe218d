"""Four words side by side in SIMD registers, with `&`, `|`, `^`, `<<` and `>>`, and for int64 also `+`.

A line can run in four directions, so the bitboard kernels give each direction a lane. Four `Wide` words lie
as their four low halves and then their four high halves. They are shifted by lanes of int64.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from c4rl.compiled.declare import instruction, word_instruction
from c4rl.compiled.words import WIDE, join, split, word_among

Lanes: TypeAlias = Any

_COUNT = 4
_INDEX, _I64 = ir.IntType(32), ir.IntType(64)
_LOWS, _HIGHS, _ZEROS = (list(range(first, first + _COUNT)) for first in range(0, 3 * _COUNT, _COUNT))


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, word: Any) -> None:
        super().__init__(f"Lanes({word})")
        self.word = word

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_I64, 2 * _COUNT if self.word == WIDE else _COUNT)


_LANES, _WIDE_LANES = _LanesType(types.int64), _LanesType(WIDE)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _pick(builder: Any, vector: Any, places: list[int]) -> Any:
    """A place beyond the vector's end gives 0."""
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INDEX, len(places))(places))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = builder.module.declare_intrinsic(f"llvm.{name}.v{arguments[0].type.count}i64", fnty=kind)
    return builder.call(function, arguments)


def _shift(name: str, builder: Any, words: Any, counts: Any) -> Any:
    """In a `Wide`, one half is filled from the other. By 64 or more, that is all that is left."""
    if words.type == counts.type:
        return getattr(builder, name)(words, counts)
    counts, kind = _pick(builder, counts, _LOWS + _LOWS), words.type
    if name == "shl":
        other = _pick(builder, words, _ZEROS + _LOWS)
        near = _call(builder, "fshl", kind, words, other, counts)
    else:
        other = _pick(builder, words, _HIGHS + _ZEROS)
        near = _call(builder, "fshr", kind, other, words, counts)
    far = getattr(builder, name)(other, builder.and_(counts, kind(63)))
    return builder.select(builder.icmp_unsigned("<", counts, kind(64)), near, far)


def _define(operation: Any, emit: Callable[..., Any], operands: list[tuple[Any, Any]]) -> None:
    type_callable(operation)(lambda typing: lambda a, b: a if (a, b) in operands else None)
    lower_builtin(operation, _LanesType, _LanesType)(lambda _, builder, __, args: emit(builder, *args))


for _name, _emit in {"and": ir.IRBuilder.and_, "or": ir.IRBuilder.or_, "xor": ir.IRBuilder.xor}.items():
    for _operation in (getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")):
        _define(_operation, _emit, [(_LANES, _LANES), (_WIDE_LANES, _WIDE_LANES)])
for _operation, _name in [(operator.lshift, "shl"), (operator.rshift, "lshr")]:
    _define(_operation, partial(_shift, _name), [(_LANES, _LANES), (_WIDE_LANES, _LANES)])
_define(operator.add, ir.IRBuilder.add, [(_LANES, _LANES)])


def _pack(builder: Any, values: Any) -> Any:
    vector = ir.VectorType(_I64, len(values))(ir.Undefined)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INDEX(index))
    return vector


@instruction
def lanes(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """One int64 a lane."""
    return _LANES(*[types.int64] * _COUNT), lambda _, builder, __, args: _pack(builder, args)


@instruction
def spread(typing: Any, value: Any) -> Any:
    """The same word in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = split(builder, *args) if value == WIDE else args
        return _pack(builder, [part for part in parts for _ in range(_COUNT)])

    return _LanesType(word_among(value))(word_among(value)), generate


def _word_from(vector: Any, take: Callable[..., Any], *others: Any) -> Any:
    """An instruction that makes a word by `take`, which for a `Wide` is done to each half."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if vector == _LANES:
            return take(builder, *args)
        halves = (_pick(builder, args[0], places) for places in (_LOWS, _HIGHS))
        return join(builder, *(take(builder, half, *args[1:]) for half in halves))

    return vector.word(vector, *others), generate


@instruction
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """The word in one lane."""
    return _word_from(vector, ir.IRBuilder.extract_element, types.int64)


@word_instruction
def union(typing: Any, vector: Any) -> Any:
    """The bits that are set in any lane."""
    return _word_from(vector, lambda builder, half: _call(builder, "vector.reduce.or", _I64, half))


@word_instruction
def count_bits(typing: Any, vector: Any) -> Any:
    """How many bits are set, over all lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.add", _I64, _call(builder, "ctpop", vector.llvm, *args))

    return types.int64(vector), generate
