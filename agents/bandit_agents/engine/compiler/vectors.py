"""The functions of rules/linear_algebra.py as vector instructions.

LLVM may not reorder a sum, so it would add one number at a time. Here the order is spelt out, eight numbers abreast,
and is the same on every processor: unlike BLAS or fastmath, it gives equal arms equal bits.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bandit_agents.engine.compiler.numba_internals import Untyped
from bandit_agents.rules import linear_algebra
from bandit_agents.rules.linear_algebra import WIDTH

_INDEX, _EIGHT = ir.IntType(64), ir.VectorType(ir.DoubleType(), WIDTH)
_ZERO, _ONE, _STRIDE = _INDEX(0), _INDEX(1), _INDEX(WIDTH)
_ZEROS = _EIGHT([0.0] * WIDTH)
_NUMBERS: dict[object, Untyped] = {Untyped: types.float64, int: types.int64}


class _Array:
    """Emits loads and stores of `WIDTH` neighbouring numbers."""

    def __init__(self, builder: Untyped, array: Untyped) -> None:
        self.builder, self.data, self.length = builder, array.data, builder.extract_value(array.shape, 0)

    def load(self, at: Untyped) -> Untyped:
        return self.builder.load(self._address(at, _EIGHT), align=8)

    def store(self, value: Untyped, at: Untyped) -> None:
        self.builder.store(value, self._address(at, _EIGHT), align=8)

    def number(self, at: Untyped) -> Untyped:
        return self.builder.load(self._address(at, _EIGHT.element))

    def set_number(self, value: Untyped, at: Untyped) -> None:
        self.builder.store(value, self._address(at, _EIGHT.element))

    def repeated(self, at: Untyped) -> Untyped:
        return _repeated(self.builder, self.number(at))

    def load_padded(self, at: Untyped) -> Untyped:
        """With zeros for the numbers past the end."""
        builder, vector = self.builder, _ZEROS
        for index in map(_INDEX, range(WIDTH)):
            before = builder.block
            with builder.if_then(builder.icmp_signed("<", builder.add(at, index), self.length)):
                number, inside = self.number(builder.add(at, index)), builder.block
            either = builder.phi(number.type)
            either.add_incoming(number.type(0), before)
            either.add_incoming(number, inside)
            vector = builder.insert_element(vector, either, index)
        return vector

    def _address(self, at: Untyped, kind: Untyped) -> Untyped:
        return self.builder.bitcast(self.builder.gep(self.data, [at], inbounds=True), kind.as_pointer())


class _Vector(_Array):
    """An array of a padded length."""


class _Columns(_Array):
    """`WIDTH` vectors side by side."""

    @property
    def rows(self) -> Untyped:
        return self.builder.udiv(self.length, _STRIDE)

    def row(self, number: Untyped) -> Untyped:
        return self.load(self.builder.mul(number, _STRIDE))


class _Sum:
    """Emits a running sum of vectors, from zero."""

    def __init__(self, builder: Untyped, width: int = WIDTH) -> None:
        self.builder, kind = builder, ir.VectorType(_EIGHT.element, width)
        with builder.goto_entry_block():
            self.pointer = builder.alloca(kind)
        # Adding -0 changes no number, so LLVM drops the first addition.
        builder.store(kind([-0.0] * width), self.pointer)

    @property
    def value(self) -> Untyped:
        return self.builder.load(self.pointer)

    def add_product(self, a: Untyped, b: Untyped) -> None:
        self.builder.store(self.builder.fadd(self.value, self.builder.fmul(a, b)), self.pointer)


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
        first = [index + WIDTH - span if index & span else index for index in range(WIDTH)]
        second = [index + span for index in first]
        vectors = [
            builder.fadd(_picked(builder, a, b, first), _picked(builder, a, b, second))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def _row_start(builder: Untyped, top: Untyped, below: Untyped) -> Untyped:
    """Where row `top + below` starts in a packed matrix, if `top` is a multiple of `WIDTH`."""
    return builder.mul(builder.add(top, _STRIDE), builder.add(builder.ashr(top, _ONE), below))


def _clipped(builder: Untyped, vector: Untyped, limit: Untyped) -> Untyped:
    for beyond, bound in (">", _repeated(builder, limit)), ("<", _repeated(builder, builder.fneg(limit))):
        vector = builder.select(builder.fcmp_ordered(beyond, vector, bound), bound, vector)
    return vector


def _dot(builder: Untyped, a: _Vector, b: _Vector) -> Untyped:
    total = _Sum(builder)
    for at in _loop(builder, _ZERO, a.length):
        total.add_product(a.load(at), b.load(at))
    return _total(builder, total.value)


def _weighted_dot(builder: Untyped, a: _Vector, weights: _Vector, b: _Vector) -> Untyped:
    total = _Sum(builder)
    for at in _loop(builder, _ZERO, a.length):
        total.add_product(builder.fmul(a.load(at), weights.load(at)), b.load(at))
    return _total(builder, total.value)


def _add_scaled(builder: Untyped, target: _Vector, scale: Untyped, vector: _Vector) -> None:
    for at in _loop(builder, _ZERO, target.length):
        target.store(builder.fadd(target.load(at), builder.fmul(_repeated(builder, scale), vector.load(at))), at)


def _standardise(
    builder: Untyped, target: _Vector, values: _Array, origin: _Vector, unit: _Vector, limit: Untyped
) -> None:
    for at in _loop(builder, _ZERO, target.length):
        vector = builder.fdiv(builder.fsub(values.load_padded(at), origin.load(at)), unit.load(at))
        target.store(_clipped(builder, vector, limit), at)


def _lower_times(builder: Untyped, product: _Vector, lower: _Array, vector: _Vector) -> None:
    def rows_from(top: Untyped, last: bool) -> None:
        starts = [_row_start(builder, top, _INDEX(below)) for below in range(WIDTH)]
        exist = [builder.icmp_signed("<", start, lower.length) if last else ir.IntType(1)(1) for start in starts]
        sums = [_Sum(builder) for _ in starts]
        for at in _loop(builder, _ZERO, builder.add(top, _ONE)):
            for total, start, exists in zip(sums, starts, exist, strict=True):
                with builder.if_then(exists):
                    total.add_product(lower.load(builder.add(start, at)), vector.load(at))
        product.store(_totals(builder, [total.value for total in sums]), top)

    last_top = builder.sub(product.length, _STRIDE)
    for top in _loop(builder, _ZERO, last_top):
        rows_from(top, last=False)
    rows_from(last_top, last=True)


def _rows_from(builder: Untyped, lower: _Array, first: Untyped, end: Untyped) -> Iterator[tuple[Untyped, Untyped]]:
    """Emits the caller's code for each row that L has among these, given the row's number and start."""
    for top in _loop(builder, first, end):
        for below in map(_INDEX, range(WIDTH)):
            row, start = builder.add(top, below), _row_start(builder, top, below)
            with builder.if_then(builder.icmp_signed("<", start, lower.length)):
                yield row, start


def _times_lower(builder: Untyped, product: _Vector, vector: _Vector, lower: _Array) -> None:
    for at in _loop(builder, _ZERO, product.length):
        total = _Sum(builder)
        for row, start in _rows_from(builder, lower, at, product.length):
            total.add_product(vector.repeated(row), lower.load(builder.add(start, at)))
        product.store(total.value, at)


def _subtract_lower_outer(builder: Untyped, lower: _Array, left: _Vector, right: _Vector, product: _Vector) -> None:
    for at in _loop(builder, _ZERO, product.length):
        above = _Sum(builder)
        for row, start in _rows_from(builder, lower, at, product.length):
            old = lower.load(index := builder.add(start, at))
            lower.store(builder.fsub(old, builder.fmul(left.repeated(row), above.value)), index)
            above.add_product(right.repeated(row), old)
        product.store(above.value, at)


def _set_column(builder: Untyped, columns: _Columns, column: int, values: _Array) -> None:
    for row in _loop(builder, _ZERO, values.length, _ONE):
        columns.set_number(values.number(row), builder.add(builder.mul(row, _STRIDE), column))


def _scale_columns(
    builder: Untyped, target: _Columns, columns: _Columns, origin: _Vector, scale: _Vector, limit: Untyped
) -> None:
    for row in _loop(builder, _ZERO, columns.rows, _ONE):
        vector = builder.fmul(builder.fsub(columns.row(row), origin.repeated(row)), scale.repeated(row))
        target.store(_clipped(builder, vector, limit), builder.mul(row, _STRIDE))


def _column_dots(builder: Untyped, dots: _Array, vector: _Vector, columns: _Columns) -> None:
    total = _Sum(builder)
    for row in _loop(builder, _ZERO, columns.rows, _ONE):
        total.add_product(vector.repeated(row), columns.row(row))
    dots.store(total.value, _ZERO)


def _quadratic_forms(
    builder: Untyped, forms: _Array, lower: _Array, diagonal: _Vector, columns: _Columns, count: int
) -> None:
    # Some processors take half as long over half a vector.
    with builder.if_else(builder.icmp_signed("<=", count, _INDEX(WIDTH // 2))) as branches:
        for branch, width in zip(branches, (WIDTH // 2, WIDTH), strict=True):
            with branch:
                total = _quadratic_forms_of(builder, lower, diagonal, columns, width)
                forms.store(_picked(builder, total, total, range(WIDTH)), _ZERO)


def _quadratic_forms_of(builder: Untyped, lower: _Array, diagonal: _Vector, columns: _Columns, width: int) -> Untyped:
    """Of the first columns. It takes `WIDTH` rows of L at a time, so that no sum waits for the one before."""

    def cut(vector: Untyped) -> Untyped:
        return _picked(builder, vector, vector, range(width))

    def rows_from(top: Untyped, last: bool) -> None:
        rows = [builder.add(top, _INDEX(below)) for below in range(WIDTH)]
        starts = [_row_start(builder, top, _INDEX(below)) for below in range(WIDTH)]
        exist = [builder.icmp_signed("<", row, columns.rows) if last else ir.IntType(1)(1) for row in rows]
        parts = [_Sum(builder, width) for _ in rows]

        def add(below: int, at: Untyped) -> None:
            parts[below].add_product(cut(lower.repeated(builder.add(starts[below], at))), cut(columns.row(at)))

        for at in _loop(builder, _ZERO, top, _ONE):
            for below in range(WIDTH):
                with builder.if_then(exist[below]):
                    add(below, at)
        for below, row in enumerate(rows):
            with builder.if_then(exist[below]):
                for at in rows[:below]:
                    add(below, at)
                part = builder.fadd(parts[below].value, cut(columns.row(row)))
                total.add_product(builder.fmul(part, cut(diagonal.repeated(row))), part)

    total, last_top = _Sum(builder, width), builder.sub(diagonal.length, _STRIDE)
    for top in _loop(builder, _ZERO, last_top):
        rows_from(top, last=False)
    rows_from(last_top, last=True)
    return total.value


def _intrinsic(emit: Callable[..., Untyped], result: Untyped) -> Untyped:
    """The code that `emit` writes, as a function that compiled code can call. Its annotations give the types."""
    signature = inspect.signature(emit)
    _, *parameters = signature.parameters.values()
    kinds = [_NUMBERS.get(parameter.annotation, types.float64[::1]) for parameter in parameters]

    def generate(context: Untyped, builder: Untyped, _: Untyped, values: Untyped) -> Untyped:
        arguments = [
            value
            if parameter.annotation in _NUMBERS
            else parameter.annotation(builder, context.make_array(kind)(context, builder, value))
            for parameter, kind, value in zip(parameters, kinds, values, strict=True)
        ]
        # A field's shape is compiled in, so this check leaves no code behind.
        lengths = [argument.length for argument in arguments if isinstance(argument, _Vector)]
        for length in lengths:
            with builder.if_then(builder.icmp_signed("!=", length, builder.and_(lengths[0], _INDEX(-WIDTH)))):
                context.call_conv.return_user_exc(builder, ValueError, ("vectors must all have one padded length",))
        return emit(builder, *arguments)

    def typing(context: Untyped, *arguments: Untyped) -> Untyped:
        return result(*kinds), generate

    # Numba counts the arguments in the signature.
    vars(typing)["__signature__"] = signature
    return intrinsic(typing)


COMPILED_AS: dict[object, object] = {
    linear_algebra.dot: _intrinsic(_dot, types.float64),
    linear_algebra.weighted_dot: _intrinsic(_weighted_dot, types.float64),
    linear_algebra.add_scaled: _intrinsic(_add_scaled, types.none),
    linear_algebra.standardise: _intrinsic(_standardise, types.none),
    linear_algebra.lower_times: _intrinsic(_lower_times, types.none),
    linear_algebra.times_lower: _intrinsic(_times_lower, types.none),
    linear_algebra.subtract_lower_outer: _intrinsic(_subtract_lower_outer, types.none),
    linear_algebra.set_column: _intrinsic(_set_column, types.none),
    linear_algebra.scale_columns: _intrinsic(_scale_columns, types.none),
    linear_algebra.column_dots: _intrinsic(_column_dots, types.none),
    linear_algebra.quadratic_forms: _intrinsic(_quadratic_forms, types.none),
}
