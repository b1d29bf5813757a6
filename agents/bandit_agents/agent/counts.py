"""Counts of equal rewards, for a rule that must see them one at a time."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from bandit_gym.arrays import Floats, Integers

MOST_REPEATED = 10**8
_ROWS_AT_ONCE = 2**18


def evenly_mixed(counts: Floats) -> Iterator[Integers]:
    """Each row's number as often as its count, spread evenly over the whole, in pieces of a bounded size."""
    pieces = math.ceil(counts.sum() / _ROWS_AT_ONCE)
    for number in range(pieces):
        before, after = (np.round(counts * (end / pieces)).astype(np.int64) for end in (number, number + 1))
        rows = np.repeat(np.arange(len(counts)), after - before)
        ranks = np.arange(len(rows)) - np.repeat(np.cumsum(after - before) - after, after - before)
        yield rows[np.argsort((ranks + 0.5) / counts[rows], kind="stable")]


def in_pieces(lists: Iterable[Integers], most: int) -> Iterator[Integers]:
    """The same rows, at most so many at a time."""
    return (rows[first : first + most] for rows in lists for first in range(0, len(rows), most))
