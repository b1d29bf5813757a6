"""Vector arithmetic for rules. Nothing here allocates once compiled: a result goes into the first argument.

The engine swaps each function for vector instructions, which take `WIDTH` numbers at once. So all vectors must have
one length, which `padded` gives. A lower triangular matrix is packed: its rows lie end to end, each one cut off after
its diagonal and then padded. That halves what must be read from memory.

`columns` holds `WIDTH` vectors side by side, row after row, so that one instruction serves them all. It has as many
rows as L, with no padding.
"""

import numpy as np
from numpy.typing import NDArray

from bandit_agents.rules.fields import Floats

WIDTH = 8


def padded(length: int) -> int:
    """The shortest length from this one up that the functions here take."""
    return -(-length // WIDTH) * WIDTH


def identity(rows: int) -> Floats:
    """The identity as a packed lower triangular matrix, for vectors of the length `padded(rows)`."""
    return np.eye(rows, padded(rows))[_kept(padded(rows))[:rows]]


def dot(a: Floats, b: Floats) -> float:
    """Σ aᵢ bᵢ."""
    return float((a * b).sum())


def weighted_dot(a: Floats, weights: Floats, b: Floats) -> float:
    """Σ aᵢ wᵢ bᵢ."""
    return float((a * weights * b).sum())


def add_scaled(target: Floats, scale: float, vector: Floats) -> None:
    """target += scale · vector."""
    target += scale * vector


def standardise(target: Floats, values: Floats, origin: Floats, unit: Floats, limit: float) -> None:
    """target = (values - origin) / unit, kept within ± limit. `values` may be shorter, and then ends in zeros."""
    target[:] = np.clip((np.pad(values, (0, len(target) - len(values))) - origin) / unit, -limit, limit)


def lower_times(product: Floats, lower: Floats, vector: Floats) -> None:
    """product = L · vector, for a lower triangular matrix L. Rows that L lacks count as zeros."""
    product[:] = (_unpacked(lower, len(vector)) * vector).sum(axis=1)


def times_lower(product: Floats, vector: Floats, lower: Floats) -> None:
    """product = Lᵀ · vector."""
    product[:] = (vector[:, None] * _unpacked(lower, len(vector))).sum(axis=0)


def subtract_lower_outer(lower: Floats, left: Floats, right: Floats, product: Floats) -> None:
    """A rank-one update that keeps L triangular: L -= (the part of left · rightᵀ below the diagonal) · L.

    It also sets product = Lᵀ · right, for L as it was.
    """
    matrix = _unpacked(lower, len(product))
    sums = np.cumsum(right[:, None] * matrix, axis=0)
    matrix[1:] -= left[1:, None] * sums[:-1]
    lower[:], product[:] = matrix[_kept(len(product))][: len(lower)], sums[-1]


def set_column(columns: Floats, column: int, values: Floats) -> None:
    """`values` may be shorter than the column."""
    columns[column::WIDTH][: len(values)] = values


def scale_columns(target: Floats, columns: Floats, origin: Floats, scale: Floats, limit: float) -> None:
    """target = (x - origin) · scale, kept within ± limit, for each column x."""
    rows = len(columns) // WIDTH
    target[:] = np.clip((columns - origin[:rows].repeat(WIDTH)) * scale[:rows].repeat(WIDTH), -limit, limit)


def column_dots(dots: Floats, vector: Floats, columns: Floats) -> None:
    """dots = vector · x, for each column x."""
    table = columns.reshape(-1, WIDTH)
    dots[:] = (vector[: len(table), None] * table).sum(axis=0)


def quadratic_forms(forms: Floats, lower: Floats, diagonal: Floats, columns: Floats, count: int) -> None:
    """forms = x · Lᵀ D L x, for each column x among the first `count`, at least. L must have ones on its diagonal."""
    rows = len(columns) // WIDTH
    parts = (_unpacked(lower, len(diagonal))[:, :rows, None] * columns.reshape(rows, WIDTH)).sum(axis=1)
    forms[:] = (parts * diagonal[:, None] * parts).sum(axis=0)


def _kept(length: int) -> NDArray[np.bool_]:
    """The places of a square matrix that packing keeps."""
    blocks = np.arange(length) // WIDTH
    return blocks <= blocks[:, None]


def _unpacked(lower: Floats, length: int) -> Floats:
    matrix = np.zeros((length, length))
    matrix.flat[np.flatnonzero(_kept(length))[: len(lower)]] = lower
    return matrix
