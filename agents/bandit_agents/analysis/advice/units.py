"""What was split at random: the visitor, or each row afresh. Only those are independent of one another."""

import math

import numpy as np

from bandit_agents.analysis.advice.samples import STANDARD_ERRORS
from bandit_gym import checks
from bandit_gym.tables import Log
from bandit_gym.tables.choices import option
from bandit_gym.tables.data import Integers
from bandit_gym.tables.description import counted
from bandit_gym.tables.periods import tally
from bandit_gym.tables.visitors import by_visitor, first_rows, not_independent
from bandit_gym.text import printable

UNITS = ("visitor", "row")
# By convention, visitors kept their arms if they changed them at most this share as often as a fresh split makes them.
_STRAY_SHARE = 0.1
_IN_WORDS = {"sum": "the sum of their rewards", "mean": "the mean of their rewards", "max": "their best reward"}


def odd_id_warning(log: Log, unit: str | None) -> str:
    """Merged into one visitor, the rows of a placeholder would be lost to their arm."""
    if not log.odd_id or unit is not None:
        return ""
    return printable(
        f"The id {checks.shown(log.odd_id)} has far more rows than the others; if it stands for unknown visitors, use "
        f"{option('unknown_id', log.odd_id)}, or if it is one visitor, --unit visitor."
    )


def independent(log: Log, unit: str | None, combined: str | None, window: float | None, notes: list[str]) -> Log:
    """The log with a row for each unit."""
    if log.visitors is None:
        if log.possible_id and unit != "row":
            raise ValueError(not_independent(log.possible_id))
        return log
    first_arms = log.arms[first_rows(log, log.visitors)][log.visitors]
    if (unit or ("visitor" if combined or log.odd_id else _unit(log, log.visitors, first_arms))) == "row":
        notes.append("Each row counts by itself, as one that was split afresh.")
        return log
    combined = combined or log.combined
    if combined is None:
        raise ValueError(
            f"visitors have several rows, and each must count once; for the sum of their {log.outcome} use "
            f"{option('per_visitor', 'sum')}, or for the mean use --per-visitor mean"
        )
    yes_or_no = combined == log.combined == "max"
    notes.append(
        f"Each visitor counts once, {'as having converted or not' if yes_or_no else 'with ' + _IN_WORDS[combined]}."
    )
    if strays := len(np.unique(log.visitors[log.arms != first_arms])):
        notes.append(f"The first arm counts for the {counted(strays, 'visitor')} who met several.")
    return by_visitor(log, combined, math.inf if window is None else window)


def _unit(log: Log, visitors: Integers, first_arms: Integers) -> str:
    changes = int(np.count_nonzero(log.arms != first_arms))
    if not changes:
        return "visitor"
    periods = np.zeros(len(log.arms), np.intp) if log.periods is None else log.periods
    rows = tally(log.arms, periods, len(log.names))
    chances = 1 - (rows / rows.sum(axis=0).clip(1))[first_arms, periods]
    chances[first_rows(log, visitors)] = 0
    expected = chances.sum()
    if changes <= _STRAY_SHARE * expected:
        return "visitor"
    if changes >= expected - STANDARD_ERRORS * math.sqrt((chances * (1 - chances)).sum()):
        return "row"
    raise ValueError(
        f"visitors who came back met another arm in {counted(changes, 'row')}, where a fresh split would give about "
        f"{expected:,.0f}; if each was meant to keep one arm, use {option('unit', 'visitor')}, or if each row was "
        "split afresh, --unit row"
    )
