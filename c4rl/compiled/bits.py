"""Bit operations on words: int64, or the 128 bits of `words.Wide`.

A word of 64 bits is always signed, because numba turns a mix of signed and unsigned integers into floats.
Where the top bit can be set, these helpers stand in for `>>`, `+` and `*`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from c4rl.compiled.declare import Array, inline, instruction, word_instruction
from c4rl.compiled.words import WIDE, shift, split, word_among

GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2**64 divided by the golden ratio
_MIX_1 = 0xBF58476D1CE4E5B9 - 2**64  # the multipliers of SplitMix64
_MIX_2 = 0x94D049BB133111EB - 2**64
_I64 = ir.IntType(64)


def _counting(bits: Any, count: Callable[[Any, Any], Any]) -> Any:
    """A word gives an int64."""
    signature = types.int64(word_among(bits))
    return signature, lambda _, builder, __, args: builder.trunc(count(builder, *args), _I64)


def _combining(a: Any, b: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Two words give one."""
    word = word_among(a, b)
    return word(word, word), lambda _, builder, __, args: combine(builder, *args)


@word_instruction
def popcount(typing: Any, bits: Any) -> Any:
    """How many bits are set."""
    return _counting(bits, ir.IRBuilder.ctpop)


@word_instruction
def lowest_index(typing: Any, bits: Any) -> Any:
    """The index of the lowest set bit, or the word's size if there is none."""
    return _counting(bits, lambda builder, word: builder.cttz(word, cgutils.false_bit))


@word_instruction
def bit_length(typing: Any, bits: Any) -> Any:
    """As `int.bit_length`."""

    def count(builder: Any, word: Any) -> Any:
        return builder.sub(word.type(word.type.width), builder.ctlz(word, cgutils.false_bit))

    return _counting(bits, count)


class _Walk(types.SimpleIteratorType):  # type: ignore[misc]
    """It points to the bits that are still to come."""

    def __init__(self, word: Any) -> None:
        super().__init__(f"Walk({word})", types.int64)
        self.pointer = ir.IntType(128 if word == WIDE else 64).as_pointer()


register_model(_Walk)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.pointer))


@instruction
def each_of(typing: Any, bits: Any) -> Any:
    """For a loop over a set: the index of each bit that is set, from the lowest up."""
    word = word_among(bits)
    return _Walk(word)(word), lambda _, builder, __, args: cgutils.alloca_once_value(builder, *args)


@lower_builtin("iternext", _Walk)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.BORROWED)  # type: ignore[untyped-decorator]
def _step(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    bits = builder.load(*args)
    result.set_valid(cgutils.is_not_null(builder, bits))
    result.yield_(builder.trunc(builder.cttz(bits, cgutils.false_bit), _I64))
    builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), *args)


@instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, keep it near, as data

    return types.void(array, types.int64), generate


def _item_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array, word = context.make_array(kind)(context, builder, args[0]), word_among(kind.dtype)
    is_checked = context.enable_boundscheck
    item = cgutils.get_item_pointer(context, builder, kind, array, [args[1]], False, is_checked)
    return builder.bitcast(item, context.get_value_type(word).as_pointer())


@instruction
def read_whole(typing: Any, words: Any, index: Any) -> Any:
    """`words[index]`, of which another thread never writes just a part. The array must be aligned."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _item_address(context, builder, signature, args)
        return builder.load_atomic(address, "unordered", words.dtype.bitwidth // 8)

    return word_among(words.dtype)(words, types.int64), generate


@instruction
def write_whole(typing: Any, words: Any, index: Any, word: Any) -> Any:
    """`words[index] = word`, for `read_whole`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _item_address(context, builder, signature, args)
        builder.store_atomic(args[2], address, "unordered", words.dtype.bitwidth // 8)

    return types.void(words, types.int64, word_among(words.dtype)), generate


@word_instruction
def wide(typing: Any, field: Any) -> Any:
    """A record's field as a word, so that it has one type with the numbers that it meets."""
    word = word_among(field)
    return word(field), lambda context, builder, _, args: context.cast(builder, args[0], field, word)


@word_instruction
def shift_right(typing: Any, bits: Any, count: Any) -> Any:
    """`>>` that fills with zeros, and takes its count modulo the word's size."""
    return _combining(bits, count, lambda builder, a, b: shift(builder, "lshr", a, b))


@word_instruction
def wrapping_add(typing: Any, a: Any, b: Any) -> Any:
    return _combining(a, b, ir.IRBuilder.add)


@word_instruction
def wrapping_multiply(typing: Any, a: Any, b: Any) -> Any:
    return _combining(a, b, ir.IRBuilder.mul)


@word_instruction
def fold(typing: Any, key: Any) -> Any:
    """An int64 that depends on all of a word. An int64 stays as it is."""

    def mix(builder: Any, word: Any) -> Any:
        low, high = split(builder, word)
        return builder.xor(low, builder.mul(high, _I64(GOLDEN)))

    return _counting(key, mix if key == WIDE else lambda builder, word: word)


@inline
def scramble(word: int) -> int:
    """A hash of 64 bits. On int64 it is one to one, so that no two keys collide."""
    key = fold(word)
    key = wrapping_multiply(key ^ shift_right(key, 30), _MIX_1)
    key = wrapping_multiply(key ^ shift_right(key, 27), _MIX_2)
    return key ^ shift_right(key, 31)


@inline
def random_below(rng: Array, limit: int) -> int:
    """A uniform integer in [0, limit). `rng[0]` is the generator's whole state, so it can be saved."""
    rng[0] = wrapping_add(rng[0], GOLDEN)
    return (shift_right(scramble(rng[0]), 33) * limit) >> 31


@inline
def random_unit(rng: Array) -> float:
    """A uniform number in [0, 1)."""
    return random_below(rng, 1 << 30) / (1 << 30)


@inline
def random_member(rng: Array, members: int) -> int:
    """The index of a uniformly chosen set bit."""
    for _ in range(random_below(rng, popcount(members))):
        members &= members - 1
    return lowest_index(members)


def new_rng(*seed: int) -> Array:
    """State for the random helpers above."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).view(np.int64)
