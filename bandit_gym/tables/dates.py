"""Counts with several rows for an arm, such as one for each day. They may be separate counts, or running totals."""

from collections.abc import Collection

import numpy as np

from bandit_gym.tables import headings, times
from bandit_gym.tables.column import Column
from bandit_gym.tables.data import Floats, Integers
from bandit_gym.tables.headings import Header, option
from bandit_gym.tables.periods import tally

# Refunds, and rates that were rounded, can make a running total of conversions dip by this share.
_DIP = 0.02
_MOST_CELLS = 10_000_000


def positions(header: Header, taken: Collection[int]) -> list[int]:
    """The column of dates, if there is one."""
    others = [
        position for position, word in enumerate(header.keys) if word in headings.PERIODS and position not in taken
    ]
    return (header.candidates("time", taken) + ([] if "time" in header.named else others))[:1]


def combined(
    arms: Integers, visitors: Floats, conversions: Floats, time: Column | None, totals: str | None, notes: list[str]
) -> tuple[Floats, Floats, tuple[Floats, Floats] | None]:
    """Each arm's visitors and conversions, and those of each period if the rows have dates."""
    n_arms, n_rows = int(arms.max()) + 1, len(arms)
    periods, in_order = (np.arange(n_rows), False) if time is None else _periods(time)
    # Rows of one arm and date, such as one for each device, are parts of one count.
    count = int(periods.max()) + 1
    cells, cell_of_row = np.unique(arms * count + periods, return_inverse=True)
    arms, periods = np.divmod(cells, count)
    counts = np.array([np.bincount(cell_of_row, values) for values in (visitors, conversions)], np.float64)
    # Without dates to go by, the newest row may come first.
    if not in_order and _never_fall(arms[::-1], counts[:, ::-1]):
        arms, periods, counts = arms[::-1], count - 1 - periods[::-1], counts[:, ::-1]
    rows = np.bincount(arms)
    several = rows.max() > 2 or (time is not None and np.count_nonzero(rows > 1) > 1)
    if totals is None and several and _never_fall(arms, counts):
        raise ValueError(
            "every arm's counts only rise from one date or row to the next, so they could be running totals; "
            f"if they are, use {option('totals', 'running')}, or to add them up, use {option('totals', 'separate')}"
        )
    if totals == "running":
        counts = np.diff(counts, prepend=0) + np.roll(counts, 1, axis=1) * np.append(False, np.diff(arms) != 0)
        if (counts[0] < 0).any():
            raise ValueError("the counts cannot be running totals: an arm's visitors fall from one row to the next")
        notes.append("the rows are running totals, so each arm's latest counts")
    else:
        notes.append(f"the {n_rows:,} rows are added up by arm")
    visitors, conversions = (np.bincount(arms, values).astype(np.float64) for values in counts)
    if time is None or n_arms * count > _MOST_CELLS:
        return visitors, conversions, None
    seen, converted = (tally(arms, periods, n_arms, values) for values in counts)
    return visitors, conversions, (seen, np.clip(converted, 0, seen))


def _periods(time: Column) -> tuple[Integers, bool]:
    """Each row's period, and whether they are in the order of time. Labels such as "week 1" keep the file's order."""
    try:
        seconds = times.seconds(time, ".")
    except ValueError:
        seconds = np.array([np.nan])
    if np.isnan(seconds).any():
        return time.distinct[0].astype(np.intp), False
    return np.unique(seconds, return_inverse=True)[1], True


def _never_fall(arms: Integers, counts: Floats) -> bool:
    """Whether each arm's counts could be running totals, and some visitors rise."""
    same = arms[1:] == arms[:-1]
    (visitors, conversions), before = np.diff(counts)[:, same], counts[1, :-1][same]
    return bool(visitors.any() and (visitors >= 0).all() and (conversions >= -_DIP * before).all())
