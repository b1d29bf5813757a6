"""Vector arithmetic for rules. Nothing here allocates once compiled: a result goes into the first argument.

The engine swaps each function for vector instructions, which take `WIDTH` numbers at once. So every vector, and
every row of a matrix, must have the same length, which `padded` gives.
"""

import numpy as np

from bandit_agents.policies.fields import Floats

WIDTH = 8


def padded(length: int) -> int:
    """The shortest length from this one up that the functions here take."""
    return -(-length // WIDTH) * WIDTH


def dot(a: Floats, b: Floats) -> float:
    """Σ aᵢ bᵢ."""
    return float((a * b).sum())


def weighted_dot(a: Floats, weights: Floats, b: Floats) -> float:
    """Σ aᵢ wᵢ bᵢ."""
    return float((a * weights * b).sum())


def add_scaled(target: Floats, scale: float, vector: Floats) -> None:
    """target += scale · vector."""
    target += scale * vector


def lower_times(product: Floats, lower: Floats, vector: Floats) -> None:
    """product = L · vector, for a lower triangular matrix L. Rows that L lacks count as zeros."""
    product[: len(lower)], product[len(lower) :] = (lower * vector).sum(axis=1), 0.0


def subtract_lower_outer(lower: Floats, left: Floats, right: Floats, product: Floats) -> None:
    """A rank-one update that keeps L triangular: L -= (the part of left · rightᵀ below the diagonal) · L.

    It also sets product = Lᵀ · right, for L as it was.
    """
    sums = np.cumsum(right[: len(lower), None] * lower, axis=0)
    lower[1:] -= left[1 : len(lower), None] * sums[:-1]
    product[:] = sums[-1]
