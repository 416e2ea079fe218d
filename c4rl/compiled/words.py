"""A word is an int64, or else a `Wide`: an unsigned integer of 128 bits.

numba compiles a kernel for the types of its arguments, so the same source serves both. A `Wide` has an
integer's operators but division, and with any other integer it gives a `Wide`. So two things need care:
`1 << n` is an int64 unless the 1 is made `like` a word, and a word that serves as an index needs `int`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_cast, lower_constant
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, box, lower_builtin, models, register_model, typeof_impl, unbox
from numba.np.numpy_support import from_dtype

from c4rl.compiled.declare import instruction, word_instruction

HALVES = np.dtype([("low", "u8"), ("high", "u8")])  # a `Wide` in an array; `bits.wide` reads one
Tuple = TypeVar("Tuple", bound=tuple[int, ...])

_I64, _I128 = ir.IntType(64), ir.IntType(128)
_PAIR = types.UniTuple(types.uint64, 2)


class Wide(int):
    """In Python it is any int that a kernel is to take as 128 bits. Arithmetic there gives a plain int."""

    __slots__ = ()

    @property
    def halves(self) -> tuple[int, int]:
        return self & (2**64 - 1), self >> 64


def from_halves(halves: tuple[int, int]) -> Wide:
    return Wide(halves[1] << 64 | halves[0])


def storable(number: int) -> int | tuple[int, int]:
    """As numpy takes it for an array."""
    return number.halves if isinstance(number, Wide) else number


class _WideType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, typing: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer | types.Boolean) else None

    def can_convert_to(self, typing: Any, other: Any) -> Any:
        return Conversion.unsafe if other == STORED else None


WIDE, STORED = _WideType("Wide"), from_dtype(HALVES)
register_model(_WideType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _I128))
typeof_impl.register(Wide)(lambda value, context: WIDE)
lower_constant(_WideType)(lambda context, builder, kind, value: _I128(int(value)))


def holds_words(kind: type[Tuple]) -> type[Tuple]:
    """For a named tuple of integers. With a `Wide` in it, numba would work out its type at every call."""
    known: dict[tuple[type, ...], Any] = {}

    def type_of(value: Tuple, context: Any) -> Any:
        if (classes := tuple(map(type, value))) not in known:
            known[classes] = typeof_impl.dispatch(tuple)(value, context)
        return known[classes]

    typeof_impl.register(kind)(type_of)
    return kind


def word_among(*kinds: Any) -> Any:
    """The type of word that values of these types make together."""
    return WIDE if WIDE in kinds or STORED in kinds else types.int64


def split(builder: Any, value: Any) -> list[Any]:
    return [builder.trunc(value, _I64), builder.trunc(builder.lshr(value, _I128(64)), _I64)]


def join(builder: Any, low: Any, high: Any) -> Any:
    return builder.or_(builder.zext(low, _I128), builder.shl(builder.zext(high, _I128), _I128(64)))


def shift(builder: Any, name: str, value: Any, count: Any) -> Any:
    """The count wraps round at the word's size, as on most processors. LLVM would leave that undefined."""
    return getattr(builder, name)(value, builder.and_(count, count.type(value.type.width - 1)))


@word_instruction
def like(typing: Any, word: Any, number: Any) -> Any:
    """`number` as the same type of word as `word`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], number, signature.return_type)

    return word_among(word)(word, number), generate


@instruction
def word_size(typing: Any, word: Any) -> Any:
    """64 or 128, which the compiler knows."""
    return types.int64(word), lambda *_: _I64(128 if word_among(word) == WIDE else 64)


def _define(operation: Any, emit: Callable[..., Any], result: Any = WIDE, operands: int = 2) -> None:
    """For operands of which one at least is a `Wide`. numba converts the others."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        prefer_literal = True

        def generic(self, kinds: Any, named: Any) -> Any:
            if WIDE not in kinds or len(kinds) != operands:
                return None
            if not all(each == WIDE or WIDE.can_convert_from(None, each) for each in kinds):
                return None
            if operation is operator.and_ and 0 <= getattr(kinds[1], "literal_value", -1) < 2**63:
                return types.int64(*kinds)  # so that `word >> n & 1` is a plain number
            return result(*[WIDE] * operands)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(emit(builder, *args), context.get_value_type(signature.return_type))

    infer_global(operation)(Template)
    lower_builtin(operation, *[WIDE] * operands)(generate)


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
    "add": ir.IRBuilder.add,
    "sub": ir.IRBuilder.sub,
    "mul": ir.IRBuilder.mul,
    "lshift": lambda builder, a, b: shift(builder, "shl", a, b),
    "rshift": lambda builder, a, b: shift(builder, "lshr", a, b),
}
for _name, _emit in _ARITHMETIC.items():
    _define(getattr(operator, f"__{_name}__"), _emit)
    _define(getattr(operator, f"__i{_name}__"), _emit)
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _compare = getattr(operator, _name)
    _define(_compare, lambda builder, a, b, sign=_sign: builder.icmp_unsigned(sign, a, b), types.boolean)
_define(min, lambda builder, a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b))
_define(operator.neg, ir.IRBuilder.neg, operands=1)
_define(operator.invert, ir.IRBuilder.not_, operands=1)
_define(operator.not_, cgutils.is_null, types.boolean, operands=1)
_define(bool, cgutils.is_not_null, types.boolean, operands=1)
_define(int, lambda builder, a: a, types.int64, operands=1)  # its low half


@lower_builtin(operator.and_, WIDE, types.IntegerLiteral)  # type: ignore[untyped-decorator]
def _masked(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.and_(builder.trunc(args[0], _I64), args[1])


@lower_cast(types.Boolean, _WideType)  # type: ignore[untyped-decorator]
@lower_cast(types.Integer, _WideType)  # type: ignore[untyped-decorator]
def _widen(context: Any, builder: Any, kind: Any, to: Any, value: Any) -> Any:
    return (builder.sext if getattr(kind, "signed", False) else builder.zext)(value, _I128)


@lower_cast(_WideType, types.Record)  # type: ignore[untyped-decorator]
def _to_record(context: Any, builder: Any, kind: Any, to: Any, value: Any) -> Any:
    return builder.bitcast(cgutils.alloca_once_value(builder, value), context.get_value_type(to))


@lower_cast(types.Record, _WideType)  # type: ignore[untyped-decorator]
def _from_record(context: Any, builder: Any, kind: Any, to: Any, record: Any) -> Any:
    return builder.load(builder.bitcast(record, _I128.as_pointer()), align=1)


lower_cast(_WideType, types.Integer)(
    lambda _, builder, __, to, value: builder.trunc(value, ir.IntType(to.bitwidth))
)


@unbox(_WideType)  # type: ignore[untyped-decorator]
def _from_python(kind: Any, number: Any, c: Any) -> Any:
    halves = c.pyapi.object_getattr_string(number, "halves")
    pair = c.unbox(_PAIR, halves)
    c.pyapi.decref(halves)
    return NativeValue(join(c.builder, *cgutils.unpack_tuple(c.builder, pair.value)), pair.is_error)


@box(_WideType)  # type: ignore[untyped-decorator]
def _to_python(kind: Any, value: Any, c: Any) -> Any:
    halves = c.box(_PAIR, cgutils.pack_array(c.builder, split(c.builder, value)))
    function = c.pyapi.unserialize(c.pyapi.serialize_object(from_halves))
    number = c.pyapi.call_function_objargs(function, [halves])
    c.pyapi.decref(halves)
    c.pyapi.decref(function)
    return number
