"""Which visitors have had the time to convert."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bandit_agents.analysis.advice.visits import Visits
from bandit_gym.arrays import Floats
from bandit_gym.tables import Counts, Log, Means
from bandit_gym.tables.durations import DAY, in_words
from bandit_gym.text import printable

# Conversions to come are too few to matter at this share of the standard error of those that came. The benchmark
# of late conversions in docs/validation.md has the error rates that follow.
_NEGLIGIBLE = 0.25
# Without a window, a test must have run for this many waits, or longer delays may be unseen: a convention.
_FEWEST_WAITS = 2


@dataclass(frozen=True)
class Waiting:
    """A slow arm's newest visitors have not converted yet. So a visitor counts only once their time is up."""

    counted: Visits
    still_to_come: float = 0.0  # the conversions of the others, if they convert as these did
    note: str = ""
    why_no_verdict: str = ""


def settled(visits: Visits, names: Sequence[str], window: float | None, finished: bool, now: float) -> Waiting:
    """Without a window, the delays in the log say how long to wait."""
    if visits.times is None or not len(visits.times):
        return Waiting(visits)
    ages, paid = now - visits.times, visits.rewards != 0
    delays = np.zeros(len(ages))
    if visits.reward_times is not None:
        delays = np.where(paid, visits.reward_times - visits.times, 0.0)
    if window is not None:
        paid &= delays <= window
        visits = replace(visits, rewards=np.where(paid, visits.rewards, 0.0))
    # A test that is over, and whose log goes on after its last visitor, need not wait for delays that never came.
    if window is None or (finished and visits.dated and ages.min() >= DAY):
        rows = (visits.arms == arm for arm in np.unique(visits.arms[paid & (delays > 0)]))
        wait = max((_usual_wait(ages[own], delays[own & paid]) for own in rows), default=0.0)
    else:
        wait = window
    # Where there are only dates and the last still has visits, that day may not be over.
    old = ages > wait if wait > 0 and ages.min() == 0 and visits.only_dates else ages >= wait
    counted = visits.where(old)

    young = visits.visitors - counted.visitors
    sales, early = (np.bincount(visits.arms, visits.counts * paid * rows, visits.n_arms) for rows in (old, ~old))
    notes, span = [], _span(wait, visits)
    if window is not None and visits.reward_times is not None:
        notes.append(f"A reward counts if it came within {_span(window, visits)}.")
    if young.any() and old.any():
        notes.append(f"The {young.sum():,.0f} visitors of the last {span} may yet convert, so the means omit them.")
    silent = np.flatnonzero((sales + early == 0) & (visits.visitors > 0)).tolist()
    if not old.any():
        why = f"No visitor has had {span} to convert yet, so the means are only those so far, and the shares are even."
    elif window is None and delays.any() and silent and not finished:
        why = f"{printable(names[silent[0]])} has no conversion, but may only be slow; give the --window."
    elif window is None and _FEWEST_WAITS * wait > ages.max():
        why = "Conversions take over half as long as the test has run, so later ones may be unseen; give the --window."
    elif not finished and (days := counted.days_to_a_week()):
        why = f"A verdict waits {in_words(days * DAY)} for a whole week of counted visitors, or for --finished."
    else:
        why = ""
    to_come = float((young * sales / counted.visitors.clip(1) - early).clip(0).sum())
    return Waiting(counted, to_come, " ".join(notes), why)


def _usual_wait(ages: Floats, delays: Floats) -> float:
    """The least age from which an arm's visitors have too few conversions to come to matter.

    A delay was open to the visitors who are at least that old, so each younger one is owed 1 ÷ their number for it.
    While the longest delays are nearly as long as the test, that is a lot, and so is the wait.
    """
    waits = np.sort(delays)
    old_enough = len(ages) - np.searchsorted(np.sort(ages), waits)
    owed = np.cumsum(1 / old_enough[::-1])[::-1]
    to_come = old_enough * owed - np.arange(len(waits), 0, -1)
    rate = len(waits) / len(ages)
    negligible = to_come <= _NEGLIGIBLE * np.sqrt(old_enough * rate * (1 - rate))
    return float(waits[negligible.argmax() if negligible.any() else -1])


def present(table: Counts | Means | Log) -> float:
    """The latest time in the table."""
    columns = table.times, table.reward_times if isinstance(table, Log) else None
    latest = (float(np.fmax.reduce(times, initial=-math.inf)) for times in columns if times is not None)
    return max(latest, default=math.nan)


def _span(length: float, visits: Visits) -> str:
    return in_words(length) if visits.dated else f"{length:g}"
