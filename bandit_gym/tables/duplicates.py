"""Rows that are in a table twice, as after a bad join or two exports that overlap."""

from collections.abc import Mapping

import pandas as pd

from bandit_gym.tables.column import Column
from bandit_gym.tables.description import counted
from bandit_gym.tables.headings import option
from bandit_gym.tables.numbers import MISSING
from bandit_gym.tables.sheet import Sheet


def without_copies(
    sheet: Sheet, loaded: dict[int, Column], key: int, choice: str | None, notes: list[str]
) -> dict[int, Column]:
    """The loaded columns, after the user's choice about copies. Only a row with a key, such as an id, can be one."""
    alike = _frame(loaded)
    alike = alike[alike.duplicated(keep=False) & ~loaded[key].holds(*MISSING)]
    if alike.empty:
        return loaded
    # An untitled column is usually the rows' numbers.
    if others := [position for position, title in enumerate(sheet.header.titles) if title and position not in loaded]:
        again = sheet.load(loaded, extra=others)
        alike = alike.join(_frame({position: again[position] for position in others}))
    copies = alike.index[alike.duplicated()]
    if copies.empty:
        return loaded
    if choice is None:
        raise ValueError(
            f"row {loaded[key].cells.index[copies[0]]} is a copy of an earlier row, {loaded[key].title!r} included "
            f"({counted(len(copies), 'such row')} in all); count each once with {option('duplicates', 'drop')}, "
            f"or if they are separate visits, use {option('duplicates', 'keep')}"
        )
    notes.append(f"{counted(len(copies), 'duplicate row')} {'kept' if choice == 'keep' else 'left out'}")
    if choice == "keep":
        return loaded
    kept = ~pd.RangeIndex(len(loaded[key].cells)).isin(copies)
    return {position: Column(column.title, column.cells[kept]) for position, column in loaded.items()}


def _frame(columns: Mapping[int, Column]) -> pd.DataFrame:
    """Numbers as they are and other cells as codes, by position, since a DataFrame's labels may repeat."""
    return pd.DataFrame({position: column.comparable() for position, column in columns.items()})
