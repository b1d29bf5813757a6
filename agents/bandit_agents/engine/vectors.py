"""The functions of policies/linear_algebra.py as vector instructions.

LLVM may not reorder a sum, so it would add one number at a time. Here the order is spelt out, eight numbers abreast,
and is the same on every processor: unlike BLAS or fastmath, it gives equal arms equal bits.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bandit_agents.engine.numba_internals import Untyped
from bandit_agents.policies import linear_algebra
from bandit_agents.policies.linear_algebra import WIDTH

_INDEX, _VECTOR = ir.IntType(64), ir.VectorType(ir.DoubleType(), WIDTH)
_ZERO, _ONE, _STRIDE = _INDEX(0), _INDEX(1), _INDEX(WIDTH)
_ZEROS = _VECTOR([0.0] * WIDTH)


class _Array:
    """Emits loads and stores of `WIDTH` neighbouring numbers of a vector, or of one row of a matrix."""

    def __init__(self, builder: Untyped, array: Untyped, dimensions: int) -> None:
        self.builder, self.data = builder, array.data
        self.length = builder.extract_value(array.shape, dimensions - 1)
        self.rows = builder.extract_value(array.shape, 0) if dimensions == 2 else _ONE

    def load(self, column: Untyped, row: Untyped = _ZERO) -> Untyped:
        return self.builder.load(self._address(column, row), align=8)

    def store(self, value: Untyped, column: Untyped, row: Untyped = _ZERO) -> None:
        self.builder.store(value, self._address(column, row), align=8)

    def repeated(self, column: Untyped) -> Untyped:
        return _repeated(self.builder, self.builder.load(self.builder.gep(self.data, [column], inbounds=True)))

    def _address(self, column: Untyped, row: Untyped) -> Untyped:
        place = self.builder.add(self.builder.mul(row, self.length), column)
        return self.builder.bitcast(self.builder.gep(self.data, [place], inbounds=True), _VECTOR.as_pointer())


class _Sum:
    """Emits a running sum of vectors, from zero."""

    def __init__(self, builder: Untyped) -> None:
        self.builder = builder
        with builder.goto_entry_block():
            self.place = builder.alloca(_VECTOR)
        builder.store(_ZEROS, self.place)

    @property
    def value(self) -> Untyped:
        return self.builder.load(self.place)

    def add_product(self, a: Untyped, b: Untyped) -> None:
        self.builder.store(self.builder.fadd(self.value, self.builder.fmul(a, b)), self.place)


def _loop(builder: Untyped, start: Untyped, stop: Untyped, step: Untyped = _STRIDE) -> Iterator[Untyped]:
    """Yields the counter once, and emits a loop around the code that the caller then emits."""
    before, test, body, after = builder.block, *(builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    counter = builder.phi(_INDEX)
    counter.add_incoming(start, before)
    builder.cbranch(builder.icmp_signed("<", counter, stop), body, after)
    builder.position_at_end(body)
    yield counter
    counter.add_incoming(builder.add(counter, step, flags=["nsw"]), builder.block)
    builder.branch(test)
    builder.position_at_end(after)


def _picked(builder: Untyped, a: Untyped, b: Untyped, places: Sequence[int]) -> Untyped:
    """The numbers at these places of a followed by b."""
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(places))(list(places)))


def _repeated(builder: Untyped, number: Untyped) -> Untyped:
    return _picked(builder, builder.insert_element(_ZEROS, number, _ZERO), _ZEROS, [0] * WIDTH)


def _total(builder: Untyped, vector: Untyped) -> Untyped:
    while (half := vector.type.count // 2) > 0:
        vector = builder.fadd(*(_picked(builder, vector, vector, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(vector, _ZERO)


def _totals(builder: Untyped, vectors: list[Untyped]) -> Untyped:
    """The total of each of `WIDTH` vectors, in one vector. Each round packs the partial sums of two into one."""
    while len(vectors) > 1:
        span = WIDTH // len(vectors)
        first = [place + WIDTH - span if place & span else place for place in range(WIDTH)]
        second = [place + span for place in first]
        vectors = [
            builder.fadd(_picked(builder, a, b, first), _picked(builder, a, b, second))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def _dot(typing: Untyped, a: Untyped, b: Untyped) -> Untyped:
    def emit(builder: Untyped, a: _Array, b: _Array) -> Untyped:
        total = _Sum(builder)
        for at in _loop(builder, _ZERO, a.length):
            total.add_product(a.load(at), b.load(at))
        return _total(builder, total.value)

    return _typed(emit, types.float64(a, b), 1, 1)


def _weighted_dot(typing: Untyped, a: Untyped, weights: Untyped, b: Untyped) -> Untyped:
    def emit(builder: Untyped, a: _Array, weights: _Array, b: _Array) -> Untyped:
        total = _Sum(builder)
        for at in _loop(builder, _ZERO, a.length):
            total.add_product(builder.fmul(a.load(at), weights.load(at)), b.load(at))
        return _total(builder, total.value)

    return _typed(emit, types.float64(a, weights, b), 1, 1, 1)


def _add_scaled(typing: Untyped, target: Untyped, scale: Untyped, vector: Untyped) -> Untyped:
    def emit(builder: Untyped, target: _Array, scale: Untyped, vector: _Array) -> None:
        for at in _loop(builder, _ZERO, target.length):
            target.store(builder.fadd(target.load(at), builder.fmul(_repeated(builder, scale), vector.load(at))), at)

    return _typed(emit, types.none(target, types.float64, vector), 1, 0, 1)


def _lower_times(typing: Untyped, product: Untyped, lower: Untyped, vector: Untyped) -> Untyped:
    def emit(builder: Untyped, product: _Array, lower: _Array, vector: _Array) -> None:
        for top in _loop(builder, _ZERO, product.length):
            rows = [builder.add(top, _INDEX(below)) for below in range(WIDTH)]
            exist = [builder.icmp_signed("<", row, lower.rows) for row in rows]
            sums = [_Sum(builder) for _ in rows]
            for at in _loop(builder, _ZERO, builder.add(top, _ONE)):
                for total, row, exists in zip(sums, rows, exist, strict=True):
                    total.add_product(lower.load(at, builder.select(exists, row, _ZERO)), vector.load(at))
            kept = [builder.select(exists, total.value, _ZEROS) for total, exists in zip(sums, exist, strict=True)]
            product.store(_totals(builder, kept), top)

    return _typed(emit, types.none(product, lower, vector), 1, 2, 1)


def _subtract_lower_outer(typing: Untyped, lower: Untyped, left: Untyped, right: Untyped, product: Untyped) -> Untyped:
    def emit(builder: Untyped, lower: _Array, left: _Array, right: _Array, product: _Array) -> None:
        for at in _loop(builder, _ZERO, lower.length):
            above = _Sum(builder)
            for row in _loop(builder, at, lower.rows, _ONE):
                old = lower.load(at, row)
                lower.store(builder.fsub(old, builder.fmul(left.repeated(row), above.value)), at, row)
                above.add_product(right.repeated(row), old)
            product.store(above.value, at)

    return _typed(emit, types.none(lower, left, right, product), 2, 1, 1, 1)


def _typed(emit: Callable[..., Untyped], signature: Untyped, *dimensions: int) -> Untyped:
    """What an intrinsic returns: its signature and code, or None unless it was given contiguous floats."""
    kinds = [types.Array(types.float64, count, "C") if count else types.float64 for count in dimensions]
    return (signature, partial(_generate, emit)) if list(signature.args) == kinds else None


def _generate(
    emit: Callable[..., Untyped], context: Untyped, builder: Untyped, signature: Untyped, values: Untyped
) -> Untyped:
    arguments = [
        value
        if kind == types.float64
        else _Array(builder, context.make_array(kind)(context, builder, value), kind.ndim)
        for kind, value in zip(signature.args, values, strict=True)
    ]
    # A field's shape is compiled in, so this check leaves no code behind.
    arrays = [argument for argument in arguments if isinstance(argument, _Array)]
    length = builder.and_(arrays[0].length, _INDEX(-WIDTH))
    for array in arrays:
        unequal = builder.icmp_signed("!=", array.length, length)
        with builder.if_then(builder.or_(unequal, builder.icmp_unsigned(">=", builder.sub(array.rows, _ONE), length))):
            message = f"vectors must have one length, a multiple of {WIDTH}, and a matrix at most that many rows"
            context.call_conv.return_user_exc(builder, ValueError, (message,))
    return emit(builder, *arguments)


COMPILED_AS: dict[object, object] = {
    linear_algebra.dot: intrinsic(_dot),
    linear_algebra.weighted_dot: intrinsic(_weighted_dot),
    linear_algebra.add_scaled: intrinsic(_add_scaled),
    linear_algebra.lower_times: intrinsic(_lower_times),
    linear_algebra.subtract_lower_outer: intrinsic(_subtract_lower_outer),
}
