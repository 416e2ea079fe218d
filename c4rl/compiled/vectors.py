"""Floats side by side in SIMD registers, on any processor that LLVM knows.

A vector has `+`, `-`, `*` and `/`, with another vector or with a number. Comparing two gives a set: an
integer with a bit for each lane where it holds. A vector is as long as the memory that it was read from says:
a record's field, or a strip of an array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from c4rl.compiled.bits import lowest_index
from c4rl.compiled.declare import inline, instruction

Vector: TypeAlias = Any

STRIP, SHORT_STRIP = 64, 8  # floats; a strip fills half of AVX2's registers
_INDEX = ir.IntType(32)
_FUSED = ["contract"]  # a product and its sum may be one instruction
# For each byte, the places of its eight bits, with those that are set first.
_SET_BITS = bytes(place for byte in range(256) for place in sorted(range(8), key=lambda i: ~byte >> i & 1))


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        super().__init__(f"Vector({element}, {count})")
        self.element, self.count = element, count

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.element == types.float32 else ir.DoubleType(), self.count)


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _vector_among(*kinds: Any) -> Any:
    return next((each for each in kinds if isinstance(each, _VectorType)), None)


def _spread(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector.count)(None))


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """A number among vectors stands for a vector that is that number throughout."""
    vector = _vector_among(*kinds)

    def as_vector(kind: Any, value: Any) -> Any:
        return _spread(builder, context.cast(builder, value, kind, vector.element), vector.llvm)

    return [
        each if kind == vector else as_vector(kind, each) for kind, each in zip(kinds, values, strict=True)
    ]


def _define(operation: Any, emit: Callable[[Any, Any, Any], Any], result: Any = None) -> None:
    def result_type(a: Any, b: Any) -> Any:
        return _vector_among(a, b) and (result or _vector_among(a, b))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, args))

    type_callable(operation)(lambda typing: result_type)
    for kinds in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(operation, *kinds)(generate)


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=_FUSED)


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        holds = builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(a.type.count))
        return builder.zext(holds, ir.IntType(64))

    return emit


for _name, _llvm in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_llvm))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_llvm))
_define(operator.gt, _comparison(">"), types.int64)
_define(operator.ge, _comparison(">="), types.int64)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


@instruction
def vector(typing: Any, field: Any) -> Any:
    """A record's array of float32."""
    kind = _VectorType(types.float32, field.shape[0])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, field, args[0], _INDEX(0), kind.llvm), align=4)

    return kind(field), generate


def reader(count: int) -> Callable[..., Any]:
    """Reads `array[start : start + count]`. An array of uint32 holds bfloat16 in pairs: see `rows.paired`."""
    kind, words = _VectorType(types.float32, count), ir.VectorType(_INDEX, count // 2)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, start = signature.args[0], args[1]
        if array.dtype == types.float32:
            return builder.load(_address(context, builder, array, args[0], start, kind.llvm), align=4)
        start = builder.lshr(start, start.type(1))
        pairs = builder.load(_address(context, builder, array, args[0], start, words), align=4)
        in_order = ir.VectorType(_INDEX, count)([*range(count)])
        both = builder.shuffle_vector(pairs, builder.shl(pairs, words(16)), in_order)
        return builder.bitcast(both, kind.llvm)

    return instruction(lambda typing, array, start: (kind(array, types.int64), generate))


strip, short_strip = reader(STRIP), reader(SHORT_STRIP)


@instruction
def put(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """`array[start : start + len(values)] = values`, for an array of float32."""
    kind = _VectorType(types.float32, values.count).llvm

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rounded = args[2] if values.element == types.float32 else builder.fptrunc(args[2], kind)
        builder.store(rounded, _address(context, builder, array, args[0], args[1], kind), align=4)

    return types.void(array, types.int64, values), generate


@instruction
def zeros_like(typing: Any, values: Any) -> Any:
    return values(values), lambda *_: values.llvm(None)


@instruction
def precise(typing: Any, values: Any) -> Any:
    """As float64."""
    kind = _VectorType(types.float64, values.count)
    return kind(values), lambda _, builder, __, args: builder.fpext(args[0], kind.llvm)


@instruction
def where(typing: Any, members: Any, inside: Any, outside: Any) -> Any:
    """`inside` for the lanes in a set, and `outside` for the rest."""
    kind = _vector_among(inside, outside)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(kind.count))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), kind.count))
        return builder.select(flags, *_operands(context, builder, signature.args[1:], args[1:]))

    return kind(types.int64, inside, outside), generate


def _reduce(builder: Any, name: str, kind: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(kind.llvm.element, [each.type for each in arguments])
    name = f"llvm.vector.reduce.{name}.v{kind.count}f{kind.element.bitwidth}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments, fastmath=["reassoc", "nnan"])


@instruction
def total(typing: Any, values: Any) -> Any:
    """The sum of the lanes."""
    zero = values.llvm.element(-0.0)
    return values.element(values), lambda _, builder, __, args: _reduce(builder, "fadd", values, zero, *args)


@instruction
def largest(typing: Any, values: Any) -> Any:
    return values.element(values), lambda _, builder, __, args: _reduce(builder, "fmax", values, *args)


@inline
def argmax(values: Vector, members: int) -> int:
    """The first lane of a set with its largest value."""
    best = (values >= largest(where(members, values, -math.inf))) & members
    return lowest_index(best or members)  # a NaN is never the best


@instruction
def exp(typing: Any, values: Any) -> Any:
    """`2**k * exp(rest)`, by Taylor's series. It has a floor, as subnormal numbers are slow."""
    mantissa, terms, floor = (23, 7, -60.0) if values.element == types.float32 else (52, 13, -700.0)
    kind, whole = values.llvm, ir.VectorType(ir.IntType(values.element.bitwidth), values.count)
    rounder = kind(1.5 * 2**mantissa)  # adding it leaves the nearest whole number in the lowest bits

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=_FUSED), c, flags=_FUSED)

        x = builder.select(builder.fcmp_ordered(">", args[0], kind(floor)), args[0], kind(floor))
        rounded = multiply_add(x, kind(1 / math.log(2)), rounder)
        rest, series = multiply_add(builder.fsub(rounded, rounder), kind(-math.log(2)), x), kind(0.0)
        for power in reversed(range(terms)):
            series = multiply_add(series, rest, kind(1 / math.factorial(power)))
        exponent = builder.shl(builder.bitcast(rounded, whole), whole(mantissa))
        return builder.bitcast(builder.add(builder.bitcast(series, whole), exponent), kind)

    return values(values), generate


@instruction
def list_byte(typing: Any, members: Any, first: Any, indices: Any, count: Any) -> Any:
    """Write `first` plus the place of each of the lowest eight bits that is set, from `indices[count]` on.

    It always writes eight uint16, so there is no branch to guess wrongly. Returns the new count.
    """
    places, shorts = ir.VectorType(ir.IntType(8), 8), ir.VectorType(ir.IntType(16), 8)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte, count = builder.and_(args[0], args[0].type(255)), args[3]
        table = builder.bitcast(context.insert_const_bytes(builder.module, _SET_BITS), places.as_pointer())
        listed = builder.zext(builder.load(builder.gep(table, [byte]), align=1), shorts)
        listed = builder.add(listed, _spread(builder, builder.trunc(args[1], shorts.element), shorts))
        builder.store(listed, _address(context, builder, indices, args[2], count, shorts), align=2)
        return builder.add(count, builder.ctpop(byte))

    return types.int64(types.int64, types.int64, indices, types.int64), generate
