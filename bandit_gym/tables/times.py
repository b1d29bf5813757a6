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

_FIRST_ROWS = 1000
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
    # A wrong format is slow to fail, so the first rows try each one.
    valid = _readings(Column(column.title, column.cells.head(_FIRST_ROWS)), _formats(column))
    valid = _readings(column, [form for form, _ in valid])
    if len(valid) > 1:
        valid = [each for each in valid if not any(_unread(p, _parsed(p, each[0])).any() for p in partners)] or valid
    first, last = valid[0][1], valid[-1][1]
    if len(valid) > 1:
        column.refuse(np.abs(first - last) > 0, f"could have the day or the month first; {_ADVICE}")
    return first


def _readings(column: Column, formats: list[str]) -> list[tuple[str, Floats]]:
    """The formats under which every cell is a time or empty, each with its times."""
    readings = [(form, _parsed(column, form)) for form in formats]
    unread = [_unread(column, values) for _, values in readings]
    column.refuse(min(unread, key=np.count_nonzero), f"is not a time like the others; {_ADVICE}")
    return [reading for reading, wrong in zip(readings, unread, strict=True) if not wrong.any()]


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
    if form.endswith("first"):
        return _parsed_by_parts(column, form)
    cells = column.cells
    if infer_dtype(cells) not in ("string", "categorical", "datetime64", "datetime", "date"):
        cells = cells.map(text)
    return _as_seconds(cells, form)


def _parsed_by_parts(column: Column, form: str) -> Floats:
    """Left to itself, pandas would swap day and month row by row. Dates and clock times repeat, and are parsed once."""
    codes, cells = column.distinct
    parts = [text(cell).partition(" ") for cell in cells]
    date_codes, dates = pd.factorize(pd.Series([date for date, _, _ in parts], dtype=object))
    clock_codes, clocks = pd.factorize(pd.Series([clock for _, _, clock in parts], dtype=object))
    days = _as_seconds(pd.Series([_year_first(date, form) for date in dates], dtype=object), "%Y-%m-%d")
    moments = pd.Series([f"1970-01-01 {clock}".strip() for clock in clocks], dtype=object)
    since_midnight = _as_seconds(moments, "ISO8601")
    unusual = np.isnan(since_midnight)
    with warnings.catch_warnings(action="ignore"):
        since_midnight[unusual] = _as_seconds(moments[unusual], "mixed")
    values: Floats = (days[date_codes] + since_midnight[clock_codes])[codes]
    return values


def _year_first(date: str, form: str) -> str:
    if not (parts := re.fullmatch(r"(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d),?", date)):
        return ""
    day, month = (parts[1], parts[2]) if form == "day first" else (parts[2], parts[1])
    return f"{'20' * (len(parts[3]) == 2)}{parts[3]}-{month}-{day}"


def _as_seconds(cells: pd.Series, form: str) -> Floats:
    times = pd.to_datetime(cells, format=form, utc=True, errors="coerce", cache=False).dt.tz_localize(None)
    values: Floats = (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values


def _unread(column: Column, values: Floats) -> Mask:
    unread = np.isnan(values)
    rest = column.cells[unread]
    unread[unread] = ~Column(column.title, rest).holds(*MISSING)
    return unread
