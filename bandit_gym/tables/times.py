"""Columns of dates and times, as seconds."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from bandit_gym.tables import headings
from bandit_gym.tables.choices import option
from bandit_gym.tables.column import Column, text
from bandit_gym.tables.data import Floats, Integers
from bandit_gym.tables.date_text import (
    ANY_YEAR,
    COMPACT,
    ORDERS,
    UNIX_TIMES,
    is_clock,
    is_date,
    iso_date,
    split_clock,
    unix_unit,
)
from bandit_gym.tables.durations import DAY
from bandit_gym.tables.numbers import EMPTY, MISSING, Numbers, decimal_marks, is_number

WAY_OUT = f"write times as 2026-03-31 14:05, or if the split never moved, leave them out with {option('time', '')}"
_FIRST_CELLS = 20
# A spreadsheet's date without its format is a number of days. These are 1970, and the years 2001 to 2100.
_SPREADSHEET_1970, _SPREADSHEET_DAYS = 25_569, (36_892, 73_051)


def read(
    columns: Sequence[Column], marks: str, date_order: str | None = None, clock: Column | None = None
) -> tuple[list[Floats], bool]:
    """Each column's times, and whether they are seconds rather than numbers of no known unit.

    Only the later columns may have blanks, which are NaN. The columns are read alike, so one can show for
    all whether the day or the month comes first. The `clock` has the first column's times of day.
    """
    first = columns[0]
    if len(columns) == 1 and is_labels(first):
        places, in_days = first.distinct[0].astype(np.float64), first.key == "day"
        return [places * DAY if in_days else places], in_days
    written = [_is_written(column) for column in columns]
    parsed = iter(_dates([c for c, is_text in zip(columns, written, strict=True) if is_text], date_order))
    times, dated = [], []
    for column, is_text in zip(columns, written, strict=True):
        values, in_seconds = (next(parsed), True) if is_text else _numbers(column, marks, first.title)
        times.append(values)
        dated.append(in_seconds)
        if in_seconds != dated[0]:
            column.refuse(np.isfinite(values), f"must be written as {first.title!r} is: both dates, or both numbers")
    first.refuse(np.isnan(times[0]), EMPTY)
    if clock is not None and dated[0] and not np.nansum(times[0] % DAY):
        codes, cells = clock.labels()
        of_day = np.array([split_clock(cell)[1] if is_clock(cell) else np.nan for cell in cells])[codes]
        clock.refuse(np.isnan(of_day), f"is not a time of day; {WAY_OUT}")
        times[0] = times[0] + of_day
    return times, dated[0]


def is_labels(column: Column) -> bool:
    """Whether the cells name periods, as "week 1" does. They are then taken to be in the file's order."""
    is_period = column.key in (*headings.PERIODS, "day")
    return is_period and not mostly(column, is_date) and not mostly(column, is_number)


def mostly(column: Column, test: Callable[[str], bool]) -> bool:
    """Whether most of the column's first cells pass a test. Any that do not are refused when it is read."""
    cells = column.first_filled(_FIRST_CELLS, MISSING)
    return 2 * sum(map(test, cells)) > len(cells)


def _is_written(column: Column) -> bool:
    """Whether the times are dates rather than numbers, which 20260331 is too."""
    cells = column.first_filled(_FIRST_CELLS, MISSING)
    return bool(cells) and (not is_number(cells[0]) or all(map(COMPACT.fullmatch, cells)))


def _numbers(column: Column, marks: str, heading: str) -> tuple[Floats, bool]:
    numbers = Numbers(column)
    values = numbers.amounts(decimal_marks([numbers], marks), optional=True)
    if (unit := unix_unit(float(np.fmax.reduce(values)))) is not None:
        column.refuse(values / unit < UNIX_TIMES[0], f"is not a time like the others; {WAY_OUT}")
        return values / unit, True
    if _SPREADSHEET_DAYS[0] <= np.fmin.reduce(values) and np.fmax.reduce(values) <= _SPREADSHEET_DAYS[1]:
        # A spreadsheet keeps 15 digits, so what is left below a millisecond is rounding.
        return ((values - _SPREADSHEET_1970) * DAY).round(3), True
    in_days = bool({"day", "days", "date"} & set(headings.words(heading)))
    return (values * DAY, True) if in_days else (values, False)


def _dates(columns: Sequence[Column], date_order: str | None) -> list[Floats]:
    """Under the one order of day and month that fits every cell."""
    orders = ORDERS if date_order is None else (date_order,)
    readings = np.array([_parsed(column, orders) for column in columns]).swapaxes(0, 1) if columns else np.zeros((1, 0))
    unread = np.isnan(readings)
    best = int(unread.reshape(len(unread), -1).sum(axis=1).argmin())
    for index, column in enumerate(columns):
        gaps = unread[best, index]
        gaps[gaps] = ~Column(column.title, column.cells[gaps]).holds(*MISSING)
        column.refuse(gaps, f"is not a time like the others; {WAY_OUT}")
    if np.array_equal(np.isnan(readings[0]), np.isnan(readings[-1])):
        for column, one, other in zip(columns, readings[0], readings[-1], strict=True):
            column.refuse(
                np.abs(one - other) > 0,
                f"could have the day or the month first; use {option('date_order', 'day-first')}, "
                "or --date-order month-first",
            )
    return list(readings[best])


def _parsed(column: Column, orders: Sequence[str]) -> Floats:
    """The times under each order, in the shape (orders, rows)."""
    cells = column.cells
    # Most large logs are in ISO 8601, which pandas reads quickly.
    if cells.dtype.kind == "M":
        return np.tile(_as_seconds(cells), (len(orders), 1))
    times = np.full((len(orders), len(cells)), np.nan)
    if mostly(column, lambda cell: re.fullmatch(r"\d{4}-\d\d-\d\d.*?( UTC|[\dZ])|\d{4}-\d\d-\d\d", cell) is not None):
        utc = mostly(column, lambda cell: cell.endswith(" UTC"))
        times[:] = _as_seconds(cells.astype(str).str.removesuffix(" UTC") if utc else cells)
    rest = np.isnan(times[0]) & cells.notna().to_numpy()
    if rest.any():
        codes, dates, of_day = _dates_and_clocks(Column(column.title, cells[rest]))
        for index, order in enumerate(orders):
            written = pd.Series([iso_date(date, order) for date in dates], dtype=object)
            midnights = _as_seconds(written)
            # Without years, December and January could be in either order.
            if written.str.startswith(ANY_YEAR).any() and np.ptp(midnights[~np.isnan(midnights)]) > 183 * DAY:
                midnights[:] = np.nan
            times[index, rest] = midnights[codes] + of_day
    return times


def _dates_and_clocks(column: Column) -> tuple[Integers, list[str], Floats]:
    """Each row's place in a list of the distinct dates, that list, and each row's seconds from its midnight.

    Nearly every time in a log is new, but its date and its clock are not. So each cell is cut in two before its
    clock, and each distinct half is parsed once.
    """
    codes, values = column.distinct
    cells = [value if isinstance(value, str) else text(value) for value in values]
    cuts = [cell.rfind(" ", 0, cell.find(":") + 1) + 1 for cell in cells]
    head_codes, heads = pd.factorize(np.array([cell[:cut] for cell, cut in zip(cells, cuts, strict=True)], object))
    tail_codes, tails = pd.factorize(np.array([cell[cut:] for cell, cut in zip(cells, cuts, strict=True)], object))
    rests, of_day = zip(*(split_clock(" ".join(tail.split())) for tail in tails), strict=True)
    rest_codes, endings = pd.factorize(np.array(rests, object))
    date_codes, pairs = pd.factorize(head_codes * len(endings) + rest_codes[tail_codes])
    dates = [heads[pair // len(endings)] + endings[pair % len(endings)] for pair in pairs.tolist()]
    return date_codes[codes], dates, np.array(of_day)[tail_codes][codes]


def _as_seconds(cells: pd.Series) -> Floats:
    if cells.dtype.kind != "M" and pd.api.types.infer_dtype(cells) not in ("string", "categorical", "datetime", "date"):
        cells = cells.map(text)
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce", cache=False)
    values: Floats = (times.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values
