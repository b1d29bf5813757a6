"""What replay and off-policy values both need of a log: its probabilities, and whether it can answer."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from bandit_agents.rules.policy import Policy
from bandit_agents.service import as_table
from bandit_gym.tables import Log, Source, read_data
from bandit_gym.tables.data import Floats, Integers
from bandit_gym.tables.periods import tally
from bandit_gym.tables.visitors import not_independent

# With fewer rows than this, a mean is too far from normal for its standard error to give an interval.
FEWEST_ROWS = 30
ASSUMED = (
    "The log has no probabilities, so each arm's is taken to be its share of the rows. "
    "That is right only if the split was random and never changed."
)
BY_PERIOD = (
    "The times show that the split moved, so each arm's probability is taken to be its share of each period. "
    "That is right only if the split was random within periods."
)
ALL_ALIKE = "all its rewards are the same, so it does not show how they vary"
# How far weights may stray by chance before the probabilities count as wrong: about one sound log in 100,000 does.
STANDARD_ERRORS = 4.5
# Logs round their probabilities, as in 0.33.
ROUNDING_ERROR = 0.02


def read_log(source: "Source | Log", features: Sequence[str] | None, columns: dict[str, str]) -> Log:
    if isinstance(source, Log) and (columns or features):
        raise ValueError("the log has been read already: give the columns to read_data")
    data = source if isinstance(source, Log) else read_data(as_table(source), features=features, **columns)
    if not isinstance(data, Log):
        raise ValueError(f"this needs a log, with a row for each visitor. {data.description}")
    if data.possible_id and data.visitors is None:
        raise ValueError(not_independent(data.possible_id))
    return data


def notes(log: Log) -> list[str]:
    """What was read, and what is assumed about the probabilities."""
    assumed = ASSUMED if log.chances is None else "" if log.chances is log.probabilities else BY_PERIOD
    returning = "" if log.visitors is None else "Means are for one row, and margins allow for visitors who came back."
    return [note for note in (log.description, assumed, returning) if note]


def variance(log: Log, rows: Integers | NDArray[np.bool_] | slice, parts: Floats) -> float:
    """Of the sum of these rows' parts, which have the mean 0. One visitor's rows are not independent."""
    sums = parts if log.visitors is None else np.bincount(log.visitors[rows], parts)
    return float(sums @ sums)


def absence(log: Log, arms: Iterable[int]) -> str:
    """Why the periods' shares cannot stand in for these arms' probabilities, if they are needed and cannot."""
    if log.chances is log.probabilities or log.periods is None:
        return ""
    visitors = tally(log.arms, log.periods, len(log.names))
    missed = (visitors == 0) @ visitors.sum(axis=0) / len(log.arms)
    for arm in arms:
        if missed[arm] > ROUNDING_ERROR:
            return (
                f"the split moved, and {missed[arm]:.0%} of the visitors came in periods without {log.names[arm]!r}; "
                "log the probabilities, or keep the rows in which every arm could be shown"
            )
    return ""


def overlap(log: Log, arms: Sequence[int]) -> NDArray[np.bool_] | None:
    """The rows from the time when these arms all ran, as after one was added. None if the log does not show it."""
    if log.times is None or not log.probabilities_vary:
        return None
    first, last = np.full(len(log.names), np.inf), np.full(len(log.names), -np.inf)
    np.minimum.at(first, log.arms, log.times)
    np.maximum.at(last, log.arms, log.times)
    rows: NDArray[np.bool_] = (log.times >= first[arms].max()) & (log.times <= last[arms].min())
    return rows if rows.any() else None


def overlap_note(rows: NDArray[np.bool_]) -> str:
    return f"Arms came or went, so this is for the {np.count_nonzero(rows):,} rows from the time when they all ran."


def refuse_arm_features(policy: Policy) -> None:
    if policy.uses_arm_features:
        raise ValueError(
            f"a log cannot judge {policy.label}: it has no features for the arms that were not pulled. "
            "To judge it, give off_policy_value its probabilities for each row"
        )
