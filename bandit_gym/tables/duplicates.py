"""Rows that are in a table twice, as after a bad join or two exports that overlap."""

import numpy as np
import pandas as pd

from bandit_gym.tables.choices import option
from bandit_gym.tables.column import Column, Table, without_rows
from bandit_gym.tables.description import counted
from bandit_gym.tables.numbers import MISSING


def without_copies(table: Table, key: Column, choice: str | None, notes: list[str]) -> Table:
    """The table after the user's choice about copies. Only a row with a key, such as an id, can be one."""
    codes = key.distinct[0]
    alike = np.flatnonzero((np.bincount(codes)[codes] > 1) & ~key.holds(*MISSING))
    # An untitled column is usually the rows' numbers.
    others = [Column(each.title, each.cells.iloc[alike]) for each in table if each.title and each is not key]
    rows = pd.DataFrame(dict(enumerate([codes[alike], *(column.comparable() for column in others)])))
    copies = alike[rows.duplicated().to_numpy()]
    if not len(copies):
        return table
    if choice is None:
        raise ValueError(
            f"row {key.cells.index[copies[0]]} is a copy of an earlier row, {key.title!r} included "
            f"({counted(len(copies), 'such row')} in all); count each once with {option('duplicates', 'drop')}, "
            f"or if they are separate visits, use {option('duplicates', 'keep')}"
        )
    notes.append(f"{counted(len(copies), 'duplicate row')} {'kept' if choice == 'keep' else 'left out'}")
    return table if choice == "keep" else without_rows(table, np.isin(np.arange(len(codes)), copies))
