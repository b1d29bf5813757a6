"""The root keys of many seeds at once. NumPy takes 10 µs to seed one generator, and has no form for arrays.

This follows its `SeedSequence` and `PCG64`, whose streams NumPy keeps the same from release to release.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from bandit_gym.random.streams import Keys, root_key

# NumPy's type hints lose the sign of an array that meets a Python integer.
Words = NDArray[np.integer]

_FEWEST_SEEDS, _SEEDS_IN_A_CHUNK = 32, 2**14
_LOW_HALF = 2**32 - 1
_MULTIPLIER_HIGH, _MULTIPLIER_LOW = 0x2360ED051FC65DA4, 0x4385DF649FCCF645


def root_keys(seeds: Sequence[int]) -> Keys:
    """`root_key` of each seed."""
    if len(seeds) < _FEWEST_SEEDS or max(seeds) >= 2**64:
        return np.array([root_key(seed)[0] for seed in seeds], np.uint64)
    chunks = np.array_split(np.array(seeds, np.uint64), 1 + len(seeds) // _SEEDS_IN_A_CHUNK)
    return np.concatenate([_first_output(*_seed_sequence(chunk)) for chunk in chunks], dtype=np.uint64)


def _hasher(constant: int, multiplier: int) -> Callable[[Words], Words]:
    def hashed(words: Words) -> Words:
        nonlocal constant
        before, constant = constant, constant * multiplier & _LOW_HALF
        words = (words ^ np.uint32(before)) * np.uint32(constant)
        return words ^ (words >> 16)

    return hashed


def _seed_sequence(seeds: Words) -> list[Words]:
    hashed, zeros = _hasher(0x43B0D7E5, 0x931E8875), np.zeros_like(seeds)
    pool = [hashed(words.astype(np.uint32)) for words in (seeds, seeds >> 32, zeros, zeros)]
    for source in range(4):
        for target in range(4):
            if source != target:
                mixed = np.uint32(0xCA01F9DD) * pool[target] - np.uint32(0x4973F715) * hashed(pool[source])
                pool[target] = mixed ^ (mixed >> 16)
    hashed = _hasher(0x8B51F9DD, 0x58F38DED)
    words = [hashed(pool[index % 4]).astype(np.uint64) for index in range(8)]
    return [words[index] | (words[index + 1] << 32) for index in range(0, 8, 2)]


def _first_output(start_high: Words, start_low: Words, stream_high: Words, stream_low: Words) -> Words:
    """A number of 128 bits is a pair: its high and its low half."""
    increment = (stream_high << 1) | (stream_low >> 63), (stream_low << 1) | 1
    state = _add(increment, (start_high, start_low))
    for _ in range(2):
        state = _add(_times_multiplier(*state), increment)
    bits, rotation = state[0] ^ state[1], state[0] >> 58
    return (bits >> rotation) | (bits << (-rotation & 63))


def _add(first: tuple[Words, Words], second: tuple[Words, Words]) -> tuple[Words, Words]:
    low = first[1] + second[1]
    return first[0] + second[0] + (low < first[1]), low


def _times_multiplier(high: Words, low: Words) -> tuple[Words, Words]:
    upper, lower = low >> 32, low & _LOW_HALF
    middle = upper * (_MULTIPLIER_LOW & _LOW_HALF) + (lower * (_MULTIPLIER_LOW & _LOW_HALF) >> 32)
    other = lower * (_MULTIPLIER_LOW >> 32) + (middle & _LOW_HALF)
    carry = upper * (_MULTIPLIER_LOW >> 32) + (middle >> 32) + (other >> 32)
    return high * _MULTIPLIER_LOW + low * _MULTIPLIER_HIGH + carry, low * _MULTIPLIER_LOW
