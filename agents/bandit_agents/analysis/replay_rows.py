"""From a log that any policy wrote, to the rows that a uniformly random policy would have written."""

import numpy as np
from numpy.typing import NDArray

from bandit_agents.analysis import logged
from bandit_gym.random import streams
from bandit_gym.tables import Log
from bandit_gym.tables.data import Floats, Integers


def uniform_rows(log: Log, seed: int) -> Integers:
    """Row numbers in the shape (arms, steps): for each arm, equally many fair draws of the visitors, in time order."""
    if absence := logged.absence(log, range(len(log.names))):
        raise ValueError(f"the log cannot answer: {absence}")
    rows = None
    if log.times is not None and (log.times[1:] < log.times[:-1]).any():
        rows = np.argsort(log.times, kind="stable")
    kept = _kept(log, seed)
    if kept is not None:
        rows = np.flatnonzero(kept) if rows is None else rows[kept[rows]]
    arms = log.arms if rows is None else log.arms[rows]
    counts = np.bincount(arms, minlength=len(log.names))
    steps = int(counts.min())
    if steps < logged.FEWEST_ROWS:
        raise ValueError(
            f"the log cannot answer: its rows of the arm {log.names[counts.argmin()]!r} are worth {steps}, "
            f"and a replay needs {logged.FEWEST_ROWS} for every arm"
        )
    if log.chances is not None:
        weights = None if log.chances.min() == log.chances.max() else 1 / log.chances
        sums = (counts, counts) if weights is None else (np.bincount(log.arms, each) for each in (weights, weights**2))
        _check_even(log, *sums)
    # NumPy sorts small integers by radix, in linear time.
    by_arm = np.argsort(arms.astype(np.min_scalar_type(len(counts))), kind="stable")
    table = np.empty((len(counts), steps), np.intp)
    for arm, own in enumerate(np.split(by_arm if rows is None else rows[by_arm], counts.cumsum()[:-1])):
        # An arm with more rows gives some from every part of the log.
        table[arm] = own[np.arange(steps) * len(own) // steps]
    return table


def _kept(log: Log, seed: int) -> NDArray[np.bool_] | None:
    """Rejection sampling, which undoes the logging policy's preference for some visitors or days. None keeps all.

    A row that had probability p is kept with probability (its arm's least p) / p.
    """
    chances = log.chances
    if chances is None or chances.min() == chances.max():
        return None
    least = np.ones(len(log.names))
    np.minimum.at(least, log.arms, chances)
    # A stream of its own, since the log itself may have been drawn from default_rng(seed).
    return np.random.default_rng(streams.root_key(seed)).random(len(chances)) * chances <= least[log.arms]


def _check_even(log: Log, totals: Floats | Integers, squares: Floats | Integers) -> None:
    """Weighted by 1 / probability, each arm's rows stand for all the visitors, so the arms' totals must agree."""
    surest = int(np.argmin(squares / totals / totals))
    errors = np.sqrt(squares + squares[surest])
    if (np.abs(totals - totals[surest]) > logged.STANDARD_ERRORS * errors + logged.ROUNDING * totals[surest]).any():
        least, most = totals.argmin(), totals.argmax()
        raise ValueError(
            f"the log cannot answer: by its probabilities, only {totals[least] / totals[most]:.0%} as many visitors "
            f"could be shown {log.names[least]!r} as {log.names[most]!r}; correct them, or keep the rows in which "
            "every arm could be shown"
        )
