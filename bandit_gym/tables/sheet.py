"""A table as a header and columns of cells, wherever it came from."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from bandit_gym.tables.column import Column, Table, text, without_rows
from bandit_gym.tables.headings import Header

MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000
SAMPLE_ROWS = 1000


class Sheet(ABC):
    """A table. Its header says what to `load`."""

    header: Header
    # The decimal marks that the table may mean where no cell shows which.
    marks = ".,"
    # A workbook holds 4% as 0.04, so there a % in a heading does not say that the cells are percentages.
    hides_percent_signs = False

    def load(self, used: Collection[int], names: Collection[int] = ()) -> Table:
        """Every column, without the rows in which the used ones are empty or repeat the header.

        The cells of the columns in `names` stay as they are written, so that 2.10 is not 2.1.
        """
        frame = self.frame(used, names)
        table = [Column(title, frame[position]) for position, title in enumerate(self.header.titles)]
        empty = np.ones(len(frame), bool)
        # Numbers are the quickest to rule a row out.
        for column in sorted((table[at] for at in used), key=lambda each: not each.is_numeric):
            if empty.any():
                empty &= column.holds("", column.title)
        if empty.all():
            raise ValueError("there are no arms: no row has data below the header")
        return without_rows(table, empty)

    @abstractmethod
    def frame(self, used: Collection[int], names: Collection[int]) -> pd.DataFrame:
        """The cells, with the columns numbered from 0."""


def check_size(rows: int, columns: int) -> None:
    for count, limit, what in (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"):
        if count > limit:
            raise ValueError(f"the table has {count:,} {what}; the limit is {limit:,}")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"{rows:,} rows of {columns:,} columns are beyond the limit of {MAX_CELLS:,} cells")


class FrameSheet(Sheet):
    def __init__(self, frame: pd.DataFrame, named: Mapping[str, str]) -> None:
        check_size(*frame.shape)
        labels = frame.index
        # After groupby or set_index, the arms or the times are in the index.
        if any(name is not None and name not in frame.columns for name in labels.names) or (
            labels.name is None and labels.inferred_type in ("string", "datetime64")
        ):
            frame = frame.reset_index(allow_duplicates=True).set_axis(labels)
        self.header = Header([text(title) for title in frame.columns], named)
        self._frame = frame.set_axis(range(frame.shape[1]), axis="columns")

    def frame(self, used: Collection[int], names: Collection[int]) -> pd.DataFrame:
        return self._frame


class StackedSheet(Sheet):
    """Sheets with the same headings, one below another. A last column, "file", has the name of each row's sheet."""

    def __init__(self, sheets: Mapping[str, Sheet], named: Mapping[str, str]) -> None:
        self._sheets = sheets
        (first_name, first), *others = sheets.items()
        for name, sheet in others:
            if sorted(sheet.header.keys) != sorted(first.header.keys):
                raise ValueError(
                    f"{name} has the columns {sheet.header.shown()}, but {first_name} has {first.header.shown()}; "
                    "give them the same headings"
                )
        self.header = Header([*first.header.titles, "file"], named)
        self.hides_percent_signs = any(sheet.hides_percent_signs for sheet in sheets.values())

    def frame(self, used: Collection[int], names: Collection[int]) -> pd.DataFrame:
        last, parts = len(self.header.titles) - 1, []
        ranks = np.argsort(np.argsort(self.header.keys[:last], kind="stable"))
        for name, sheet in self._sheets.items():
            own = np.argsort(sheet.header.keys, kind="stable")[ranks].tolist()
            try:
                table = sheet.load([own[at] for at in used if at < last], [own[at] for at in names if at < last])
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            part = pd.DataFrame({position: table[at].cells.array for position, at in enumerate(own)})
            part[last] = name
            parts.append(part.set_axis(table[0].cells.index.astype(str) + f" of {name}"))
            check_size(sum(map(len, parts)), last)
        if all(sheet.marks == "." for sheet in self._sheets.values()):
            self.marks = "."
        return pd.concat(parts)
