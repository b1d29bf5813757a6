"""From a log that any policy wrote, to the rows that a uniformly random policy would have written."""

import numpy as np

from bandit_agents.analysis import logged
from bandit_gym.random import streams
from bandit_gym.tables import Log
from bandit_gym.tables.data import Floats, Integers


def uniform_rows(log: Log, seed: int) -> Integers:
    """Row numbers in the shape (steps, arms): for each arm, equally many fair draws of its visitors, in time order.

    A row that had probability p is kept with probability min(p) / p (rejection sampling). That undoes any
    preference of the logging policy for some arms, visitors or days.
    """
    n_arms, chances = len(log.names), logged.probabilities(log)
    rows = None
    if log.times is not None and (log.times[1:] < log.times[:-1]).any():
        rows = np.argsort(log.times, kind="stable")
    if (least := chances.min()) < (most := chances.max()):
        # Its own stream, since the log itself may have been drawn from default_rng(seed).
        uniforms = np.random.default_rng(streams.root_key(seed)).random(len(chances))
        kept = uniforms * chances <= least
        rows = np.flatnonzero(kept) if rows is None else rows[kept[rows]]
    arms = log.arms if rows is None else log.arms[rows]
    counts = np.bincount(arms, minlength=n_arms)
    steps = int(counts.min())
    if steps < logged.FEWEST_ROWS:
        raise ValueError(
            f"the log cannot answer: its rarest choice has probability {least:.3g}, so a replay could use "
            f"{steps:,} of its {len(chances):,} rows, and {logged.FEWEST_ROWS} are needed"
        )
    if log.probabilities is not None:
        _check_even(log, *((counts, counts) if least == most else _sums_by_arm(log.arms, least / chances)))
    # NumPy sorts small integers by radix, in linear time.
    by_arm = np.argsort(arms.astype(np.min_scalar_type(n_arms)), kind="stable")
    places = by_arm[counts.cumsum() - counts + np.arange(steps)[:, None] * counts // steps]
    return places if rows is None else rows[places]


def _sums_by_arm(arms: Integers, weights: Floats) -> tuple[Floats, Floats]:
    return np.bincount(arms, weights), np.bincount(arms, weights**2)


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
