"""Small extensions to Numba, which let a rule say `arm.mean` and still compile to vector code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _record_at(typing: Any, array: Any, index: Any, kind: Any) -> Any:
    """The record of this kind that starts at array[index]. It is a view, not a copy."""
    record = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        start = context.cast(builder, arguments[1], index, types.intp)
        if context.enable_boundscheck:
            last = builder.add(start, start.type(record.size // 8 - 1))
            for position in start, last:
                cgutils.do_boundscheck(context, builder, position, view.nitems)
        return builder.bitcast(builder.gep(view.data, [start], inbounds=True), context.get_value_type(record))

    return record(array, index, kind), generate


def _local_copy(typing: Any, record: Any) -> Any:
    """A copy of the record on the caller's stack. The compiler knows that no array overlaps it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(64), record.size // 8))
        copy = builder.bitcast(words, context.get_value_type(record))
        cgutils.raw_memcpy(builder, copy, arguments[0], cgutils.intp_t(record.size), 1)
        return copy

    return record(record), generate


def _local_array(typing: Any, length: Any, dtype: Any) -> Any:
    """An array of constant length on the caller's stack, not initialised."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array = types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(array.dtype)
        with builder.goto_entry_block():
            items = builder.alloca(ir.ArrayType(item, length.literal_value))
            items.align = 64
        view, item_size = context.make_array(array)(context, builder), cgutils.intp_t(8)
        shape, data = [cgutils.intp_t(length.literal_value)], builder.bitcast(items, item.as_pointer())
        context.populate_array(view, data=data, shape=shape, strides=[item_size], itemsize=item_size, meminfo=None)
        return view._getvalue()

    return array(length, dtype), generate


def _fused_multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c in one instruction. Unlike fastmath, it gives the same bits in scalar and vector code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


fused_multiply_add = intrinsic(_fused_multiply_add)
record_at = intrinsic(_record_at)
local_copy = intrinsic(_local_copy)
local_array = intrinsic(prefer_literal=True)(_local_array)
