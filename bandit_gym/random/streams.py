"""Counter-based random numbers: each is a pure function of a key and its position in the stream.

A run therefore does not depend on threads, machines or what else was drawn. The functions take uint64
NumPy arrays, and the simulator compiles them for scalars.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandit_gym.random.elementary import positive_log, small_sine

Keys = NDArray[np.uint64]

# A seed branches into a stream of episodes and one of agents, so that the two never share numbers.
EPISODES, AGENTS = np.uint64(1), np.uint64(2)
# An episode's key branches again.
OUTCOMES, ARMS, DRIFT, CONTEXTS, DELAYS, ORDER, ARM_CONTEXTS = map(np.uint64, range(1, 8))

LAST_RUN = 2**62
# No uniform draw is below 2^-53, so no normal one is further from 0 than √(2 ln 2^53) = 8.572.
LARGEST_NORMAL = 8.6

# SplitMix64 (Steele, Lea and Flood, 2014).
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER, _SECOND_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_BITS_OF_ONE = np.float64(1).view(np.uint64)


def draw(key: Any, position: Any) -> Any:
    """64 random bits, which can be the key of another stream."""
    bits = key + position * _STRIDE
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


def to_uniform(bits: Any) -> Any:
    """Uniform on (0, 1), never at either end."""
    from_one_to_two = np.uint64((bits >> np.uint64(12)) | _BITS_OF_ONE).view(np.float64)
    return from_one_to_two - (1.0 - 2.0**-53)


def to_normal(bits: Any) -> Any:
    """Standard normal, by Box and Muller's transform."""
    radius = np.sqrt(-2.0 * positive_log(to_uniform(bits)))
    return radius * small_sine(np.pi * (to_uniform(draw(bits, np.uint64(1))) - 0.5))


def nth_bits(bits: Any, n: int) -> Any:
    """The bits of draw n, when one call of a rule makes several. `to_normal` has taken position 1."""
    return bits if n == 0 else draw(bits, np.uint64(n + 1))


def shuffled(key: Any, position: Any, n: int) -> Any:
    """The item at this position in the key's random order of 0, ..., n - 1. No list of the n is made.

    It permutes a square of n numbers or more, again and again until the result is below n (cycle walking).
    """
    keys, items = (np.array(each) for each in np.broadcast_arrays(key, position))
    outside = np.ones(items.shape, np.bool_)
    with np.errstate(over="ignore"):
        while outside.any():
            items[outside] = _permute_square(keys[outside], items[outside], n)
            outside = items >= n
    return items


def shuffled_one(key: np.uint64, position: int, n: int) -> int:
    """As `shuffled`, for one number."""
    item: int = _permute_square(key, position, n)
    while item >= n:
        item = _permute_square(key, item, n)
    return item


def _permute_square(key: Any, item: Any, n: int) -> Any:
    """A Feistel network: each round moves one coordinate by a random function of the other."""
    side = max(int(math.sqrt(n)) + 1, 4)
    row, column = item // side, item % side
    for turn in range(8):
        bits = draw(key, np.uint64(8 * column + turn)) >> np.uint64(32)
        moved = row + ((np.int64(bits) * side) >> 32)
        row, column = column, moved - side * (moved >= side)
    return row * side + column


def root_key(seed: int | np.random.Generator | None) -> Keys:
    """The key, in an array of one, from which everything under a seed branches."""
    return np.random.default_rng(seed).integers(2**64, size=1, dtype=np.uint64)


def branch(keys: Keys, purpose: np.uint64) -> Keys:
    branched: Keys = draw(keys, np.full(1, purpose))
    return branched


def run_keys(root: Keys, purpose: np.uint64, runs: ArrayLike) -> Keys:
    """The keys of the numbered runs, for EPISODES or for AGENTS."""
    keys: Keys = draw(branch(root, purpose), np.array(runs, dtype=np.uint64, ndmin=1))
    return keys
