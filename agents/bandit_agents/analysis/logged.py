"""What replay and off-policy values both need of a log: its probabilities, and whether it can answer."""

import math
from collections.abc import Sequence

import numpy as np

from bandit_gym.tables import Log, Source, read_data
from bandit_gym.tables.data import Floats

# With fewer rows than this, a mean is too far from normal for its standard error to give an interval.
FEWEST_ROWS = 30
ASSUMED = (
    "The log has no probabilities, so each arm's is taken to be its share of the rows. "
    "That is right only if the split was random and never changed."
)
_STANDARD_ERRORS = 4.5
# Logs round their probabilities, as in 0.33.
_ROUNDING = 0.02


def read_log(source: "Source | Log", features: Sequence[str] | None, columns: dict[str, str]) -> Log:
    if isinstance(source, Log):
        if columns or features:
            raise ValueError("the log has been read already: give the columns to read_data")
        return source
    data = read_data(source, features=features, **columns)
    if not isinstance(data, Log):
        raise ValueError(f"this needs a log, with a row for each visitor. {data.description}")
    return data


def probabilities(log: Log) -> Floats:
    """The chance that each row's arm had of being shown."""
    if log.probabilities is not None:
        return log.probabilities
    return (np.bincount(log.arms) / len(log.arms))[log.arms]


def mean_is_one(total: float, squares: float, rows: int) -> bool:
    """Whether importance weights with this sum and sum of squares average 1, up to chance.

    They do if the probabilities are right, and every visitor could have been shown the arms in question.
    """
    mean = total / rows
    error = math.sqrt(max(squares / rows - mean**2, 0) / rows)
    return abs(mean - 1) <= _STANDARD_ERRORS * error + _ROUNDING
