"""Dates and times, as seconds."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.tseries.api import guess_datetime_format

from bandit_gym.tables.column import Column, Mask, text
from bandit_gym.tables.data import Floats
from bandit_gym.tables.numbers import MISSING, Numbers, decimal_marks, is_number

_ADVICE = "write times as 2026-03-31 14:05"
# As seconds, this would be the year 5138.
_LATEST_UNIX_TIME = 1e11


def seconds(column: Column, marks: str, *partners: Column) -> Floats:
    """Each row's time, or NaN where it has none. The partners can show whether the day or the month comes first."""
    if not holds_dates(column):
        numbers = Numbers(column)
        values = numbers.amounts(decimal_marks([numbers], marks), optional=True)
        # Unix times also come in thousandths, millionths and billionths of a second.
        while np.fmax.reduce(values) > _LATEST_UNIX_TIME:
            values = values / 1000
        return values
    readings = [(form, _parsed(column, form)) for form in _formats(column)]
    valid = [(form, values) for form, values in readings if not _unread(column, values).any()]
    if not valid:
        unread = min((_unread(column, values) for _, values in readings), key=np.count_nonzero)
        column.refuse(unread, f"is not a time like the others; {_ADVICE}")
    if len(valid) > 1:
        valid = [each for each in valid if not any(_unread(p, _parsed(p, each[0])).any() for p in partners)] or valid
    first, last = valid[0][1], valid[-1][1]
    if len(valid) > 1:
        column.refuse(np.abs(first - last) > 0, f"could have the day or the month first; {_ADVICE}")
    return first


def holds_dates(column: Column) -> bool:
    """Whether the times are dates rather than numbers, which 20260331 is too."""
    first = _first(column)
    return bool(first) and (not is_number(first) or bool(re.fullmatch(r"20\d\d(0[1-9]|1[0-2])[0-3]\d", first)))


def _first(column: Column) -> str:
    return next((cell for cell in map(text, column.cells) if cell not in MISSING), "")


def _formats(column: Column) -> list[str]:
    first = _first(column)
    if re.match(r"\d{4}-?\d\d-?\d\d", first):
        return ["ISO8601"]
    if re.match(r"\d\d?[-./]\d\d?[-./]\d\d", first):
        return ["day first", "month first"]
    with warnings.catch_warnings(action="ignore"):
        return [guess_datetime_format(first) or "ISO8601"]


def _parsed(column: Column, form: str) -> Floats:
    cells = column.cells
    if infer_dtype(cells) not in ("string", "categorical", "datetime64", "datetime", "date"):
        cells = cells.map(text)
    if form.endswith("first"):
        cells = _year_first(column, form)
        form = "mixed" if cells.str.contains("[AaPp][Mm]").any() else "ISO8601"
    times = pd.to_datetime(cells, format=form, utc=True, errors="coerce", cache=False).dt.tz_localize(None)
    values: Floats = (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values


def _year_first(column: Column, form: str) -> "pd.Series[str]":
    """The cells with their dates as 2026-03-31. Left to itself, pandas would swap day and month row by row."""

    def reordered(date: re.Match[str]) -> str:
        day, month = (date[1], date[2]) if form == "day first" else (date[2], date[1])
        return f"{date[3].rjust(3, '0').rjust(4, '2')}-{month:0>2}-{day:0>2}" if int(month) <= 12 else "?"

    codes, cells = column.labels()
    date = re.compile(r"^(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d),?")
    return pd.Series(np.array([date.sub(reordered, cell) for cell in cells], object)[codes])


def _unread(column: Column, values: Floats) -> Mask:
    unread = np.isnan(values)
    rest = column.cells[unread]
    unread[unread] = ~Column(column.title, rest).holds(*MISSING)
    return unread
