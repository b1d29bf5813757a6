"""Finds rows in which a separator without quotes has split a cell, so that $1,299 is never read as 1."""

import re
from collections.abc import Collection, Iterable

import pandas as pd
from pandas.api.types import is_numeric_dtype

from bandit_gym import checks
from bandit_gym.tables.headings import NOTES, Header
from bandit_gym.tables.numbers import is_number
from bandit_gym.tables.sheet import SAMPLE_ROWS

_ADVICE = "put quotes around a cell that contains the separator"
_BEFORE_COMMA = re.compile(r"(\D*)[1-9]\d{0,2}")
_AFTER_COMMA = re.compile(r"\d{3}(?:\.\d+)?(\D*)")


def may_have_any(frame: pd.DataFrame, header: Header, used: Collection[int], comma: bool) -> bool:
    """Whether `check` could find something. Most files are cleared here, without a look at each row."""
    if frame.iloc[:, _titled(header) :].notna().any(axis=None):
        return True
    later = [frame[position].dropna() for position in _wordy(frame, header, used) if comma and position > max(used)]
    return any(pd.Series(cells.unique(), dtype=str).str.fullmatch(r"\d[\d.]*\D*").any() for cells in later)


def check(
    rows: Iterable[tuple[int, list[str]]], header: Header, frame: pd.DataFrame, used: Collection[int], comma: bool
) -> None:
    """Refuses a row with a cell beyond the header, or with a number pushed into a column that may be left out."""
    width, titled, last_used = len(header.titles), _titled(header), max(used)
    wordy = _wordy(frame, header, used) if comma else []
    for row, cells in rows:
        if len(cells) > titled:
            _check_beyond(row, cells, titled, width)
        for position in wordy:
            too_wide = len(cells) > width
            if position < len(cells) and (too_wide or position > last_used) and cells[position][:1].isdigit():
                _check_thousands(row, cells[: position + 1], header, too_wide or header.keys[position] in NOTES)


def _titled(header: Header) -> int:
    return max(position for position, title in enumerate(header.titles) if title) + 1


def _wordy(frame: pd.DataFrame, header: Header, used: Collection[int]) -> list[int]:
    """A split moves the later cells to the right, which shows only where a number lands among words or gaps."""
    filled = frame[max(used)].notna()
    return [
        position
        for position in range(max(used), _titled(header))
        if header.keys[position] in NOTES or frame[position][filled].hasnans or _starts_with_words(frame[position])
    ]


def _starts_with_words(cells: pd.Series) -> bool:
    return not (is_numeric_dtype(cells) or all(map(is_number, cells.head(SAMPLE_ROWS).dropna())))


def _check_beyond(row: int, cells: list[str], titled: int, width: int) -> None:
    for position in range(titled, len(cells)):
        if cell := cells[position].strip():
            # A note typed beside the table is harmless, but a stray number means that a cell was split.
            if position >= width or is_number(cell):
                raise ValueError(f"row {row}, column {position + 1}: {checks.shown(cell)} has no header; {_ADVICE}")
            return


def _check_thousands(row: int, cells: list[str], header: Header, likely: bool) -> None:
    for position in range(len(cells) - 1):
        before, after = _BEFORE_COMMA.fullmatch(cells[position]), _AFTER_COMMA.fullmatch(cells[position + 1])
        if before and after and is_number(whole := f"{before[0]},{after[0]}") and is_number(cells[-1]):
            has_currency = before[1].strip("+- ") or after[1].strip("% ")
            if likely or has_currency:
                raise ValueError(
                    f"row {row}, column {header.titles[position]!r}: {whole!r} could be one number or two; {_ADVICE}"
                )
