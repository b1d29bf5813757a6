"""Small arrays on the stack, and the vector instructions that LLVM does not find by itself.

Each function here is a stand-in with the right types. The linker swaps it for the code below it.
"""

from typing import TypeVar

import numpy as np
from llvmlite import ir
from numba import TypingError, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from bandit_agents.engine.numba_internals import Untyped, cgutils
from bandit_agents.engine.views import address, array_at

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Item = TypeVar("Item", bound=np.generic)
_ONLY_COMPILED = "this exists only in compiled code"


def local_array(length: int, dtype: type[Item]) -> NDArray[Item]:
    """An array of constant length on the caller's stack, not initialised."""
    raise TypeError(_ONLY_COMPILED)


def local_copy(length: int, source: Floats, start: int) -> Floats:
    """A copy of a constant number of words on the caller's stack. LLVM knows that no other array overlaps it."""
    raise TypeError(_ONLY_COMPILED)


def blend(lanes: int, target: Floats, at: int, source: Floats, start: int, numbers: Integers, number: int) -> None:
    """Copy source[start + lane] to target[at + lane] in each lane where numbers[lane] == number."""
    raise TypeError(_ONLY_COMPILED)


def as_float(number: float) -> float:
    """What a rule returned. Unlike Numba's `float`, it takes a number that might have been None."""
    raise TypeError(_ONLY_COMPILED)


def _as_float(typing: Untyped, number: Untyped) -> Untyped:
    if not isinstance(number, types.Number | types.Boolean | types.Optional):
        raise TypingError(f"a method returns {number}, where it must return a number")
    return types.float64(types.float64), lambda context, builder, signature, arguments: arguments[0]


def _allocate(context: Untyped, builder: Untyped, kind: Untyped, length: int) -> tuple[Untyped, Untyped]:
    item = context.get_data_type(kind.dtype)
    with builder.goto_entry_block():
        items = builder.alloca(ir.ArrayType(item, length))
        items.align = 64
    data = builder.bitcast(items, item.as_pointer())
    return data, array_at(context, builder, kind, data, [cgutils.intp_t(length)])


def _local_array(typing: Untyped, length: Untyped, dtype: Untyped) -> Untyped:
    def generate(context: Untyped, builder: Untyped, signature: Untyped, arguments: Untyped) -> Untyped:
        return _allocate(context, builder, signature.return_type, length.literal_value)[1]

    return types.Array(dtype.instance_type, 1, "C")(length, dtype), generate


def _local_copy(typing: Untyped, length: Untyped, source: Untyped, start: Untyped) -> Untyped:
    def generate(context: Untyped, builder: Untyped, signature: Untyped, arguments: Untyped) -> Untyped:
        data, array = _allocate(context, builder, signature.return_type, length.literal_value)
        original = address(context, builder, signature.args, arguments, 1)
        cgutils.raw_memcpy(builder, data, original, cgutils.intp_t(length.literal_value), 8)
        return array

    return types.float64[::1](length, source, start), generate


def _blend(
    typing: Untyped,
    lanes: Untyped,
    target: Untyped,
    at: Untyped,
    source: Untyped,
    start: Untyped,
    numbers: Untyped,
    number: Untyped,
) -> Untyped:
    def generate(context: Untyped, builder: Untyped, signature: Untyped, arguments: Untyped) -> None:
        floats, integers = (ir.VectorType(item, lanes.literal_value) for item in (ir.DoubleType(), ir.IntType(64)))
        old, new = (
            builder.bitcast(address(context, builder, signature.args, arguments, place), floats.as_pointer())
            for place in (1, 3)
        )
        listed = builder.bitcast(
            context.make_array(numbers)(context, builder, arguments[5]).data, integers.as_pointer()
        )
        wanted = builder.insert_element(integers(None), arguments[6], cgutils.intp_t(0))
        wanted = builder.shuffle_vector(wanted, wanted, ir.VectorType(ir.IntType(32), integers.count)(None))
        mask = builder.icmp_signed("==", builder.load(listed, align=8), wanted)
        builder.store(builder.select(mask, builder.load(new, align=8), builder.load(old, align=8)), old, align=8)

    return types.none(lanes, target, at, source, start, numbers, number), generate


def _multiply_add(typing: Untyped, a: Untyped, b: Untyped, c: Untyped) -> Untyped:
    """One instruction where the processor has it, else two. Unlike fastmath, scalar and vector code agree."""

    def generate(context: Untyped, builder: Untyped, signature: Untyped, arguments: Untyped) -> Untyped:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.f64"), arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


fused_multiply_add = intrinsic(_multiply_add)
COMPILED_AS: dict[object, object] = {
    local_array: intrinsic(prefer_literal=True)(_local_array),
    local_copy: intrinsic(prefer_literal=True)(_local_copy),
    as_float: intrinsic(_as_float),
    blend: intrinsic(prefer_literal=True)(_blend),
}
