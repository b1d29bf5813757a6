"""A CSV file or a DataFrame, as a header and columns of cells."""

import csv
import io
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_gym import checks
from bandit_gym.tables import Source, split_cells
from bandit_gym.tables.column import Column, text
from bandit_gym.tables.headings import Header
from bandit_gym.tables.numbers import Numbers, decimal_marks
from bandit_gym.tables.shape import plain_shape, surely_unique

MAX_FILE_BYTES = 2_000_000_000
MAX_PIPE_BYTES = 200_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_MOST_TITLE_BYTES = 500_000
_SAMPLE_ROWS = 1000

# How much a row looks like the header: 0 for not at all.
Likeness = Callable[[list[str]], int]


class Sheet(ABC):
    """A table. `sample` has the first rows of a column, and `load` has all of them."""

    header: Header
    # The decimal marks that the table may mean where no cell shows which.
    marks = ".,"
    _sample: pd.DataFrame

    def sample(self, position: int) -> Column:
        return Column(self.header.titles[position], self._sample[position])

    def load(
        self, places: Collection[int], numeric: Collection[int] = (), extra: Collection[int] = ()
    ) -> dict[int, Column]:
        """These columns, without empty rows or repeats of the header. In the `numeric` ones, speed matters most.

        The `extra` ones come too, but have no say in which rows are empty.
        """
        frame = self._frame(sorted({*places, *extra}), numeric)
        columns = {position: Column(self.header.titles[position], frame[position]) for position in (*places, *extra)}
        empty = np.ones(len(frame), bool)
        # Numbers and categories are the quickest to rule a row out.
        for column in sorted(
            (columns[position] for position in places),
            key=lambda column: (not column.is_numeric, column.cells.dtype == object),
        ):
            if empty.any():
                empty &= column.cells.isna().to_numpy() if column.is_numeric else column.holds("", column.title)
        if empty.all():
            raise ValueError("there are no arms: no row has data below the header")
        if empty.any():
            return {position: Column(column.title, column.cells[~empty]) for position, column in columns.items()}
        return columns

    def is_surely_unique(self, position: int) -> bool:
        """Whether a quick look shows that no cell of this column repeats."""
        return False

    @abstractmethod
    def _frame(self, places: list[int], numeric: Collection[int]) -> pd.DataFrame:
        """At least these columns, under their places."""


def open_sheet(source: Source, named: Mapping[str, str], likeness: Likeness) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return _Frame(source, named)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"the data must be the path of a CSV file or a pandas DataFrame, got {checks.shown(source)}")
    with _as_csv():
        return _File(_content(Path(source)), named, likeness)


@contextmanager
def _as_csv() -> Iterator[None]:
    try:
        yield
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"the file is not CSV, or a quote is never closed: {error}") from None


def _check_size(rows: int, columns: int) -> None:
    for count, limit, what in (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"):
        if count > limit:
            raise ValueError(f"the table has {count:,} {what}; the limit is {limit:,}")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"{rows:,} rows of {columns:,} columns are beyond the limit of {MAX_CELLS:,} cells")


class _Frame(Sheet):
    def __init__(self, frame: pd.DataFrame, named: Mapping[str, str]) -> None:
        _check_size(*frame.shape)
        labels = frame.index
        # After groupby or set_index, the arms or the times are in the index.
        if any(name is not None and name not in frame.columns for name in labels.names) or (
            labels.name is None and labels.inferred_type == "string"
        ):
            frame = frame.reset_index(allow_duplicates=True).set_axis(labels)
        self.header = Header([text(title) for title in frame.columns], named)
        self._whole = frame.set_axis(range(frame.shape[1]), axis="columns")
        self._sample = self._whole.head(_SAMPLE_ROWS)

    def _frame(self, places: list[int], numeric: Collection[int]) -> pd.DataFrame:
        return self._whole


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limit = MAX_FILE_BYTES if size else MAX_PIPE_BYTES
        content = b"" if size > limit else file.read(size or limit + 1)
    if max(size, len(content)) > limit:
        raise ValueError(f"the file is larger than the limit of {limit // 10**6:,} MB")
    try:
        content = content if content.isascii() else content.decode("utf-8-sig").encode()
    except UnicodeDecodeError:
        content = b"\0"
    if b"\0" in content:
        raise ValueError('the file is a workbook, or text that is not UTF-8; save it as "CSV UTF-8"')
    return content


class _PossibleHeader(NamedTuple):
    fit: float
    row: int
    end: int  # the byte at which the next row starts
    separator: str
    titles: list[str]


class _File(Sheet):
    def __init__(self, content: bytes, named: Mapping[str, str], likeness: Likeness) -> None:
        self._content = content
        found = [header for separator in _SEPARATORS for header in self._headers(separator, likeness)]
        if not found:
            raise ValueError("there is no header row: the file is empty")
        _, self._header_row, self._start, self._separator, titles = min(found, key=lambda each: (-each.fit, each.row))
        self.header = Header(titles, named, f"row {self._header_row}: ")
        self.marks = "." if self._separator == "," else ".,"
        first_rows = (cells for _, cells in islice(self._rows(), _SAMPLE_ROWS))
        self._first_rows = [cells for cells in first_rows if any(cells) and cells != titles]
        padded = [(cells + [""] * len(titles))[: len(titles)] for cells in self._first_rows]
        self._sample = pd.DataFrame(padded, columns=range(len(titles)), dtype=object)

    def _headers(self, separator: str, likeness: Likeness) -> Iterator[_PossibleHeader]:
        lines = self._content[:_MOST_TITLE_BYTES].splitlines(keepends=True)[:_SAMPLE_ROWS]
        reader = csv.reader(
            (line.decode(errors="ignore") for line in lines), delimiter=separator, skipinitialspace=True
        )
        filled = ((row, cells) for row, cells in enumerate(reader, 1) if "".join(cells).strip())
        # Under the wrong separator, a long line is one cell that is too long for the csv module.
        with suppress(csv.Error):
            for row, cells in islice(filled, _MOST_TITLE_ROWS):
                _check_size(0, len(cells))
                titles = [cell.strip() for cell in cells]
                end = sum(map(len, lines[: reader.line_num]))
                # Between rows that are as alike, one with several cells fits better.
                fit = likeness(titles) + (0.5 if sum(map(bool, titles)) > 1 else 0)
                yield _PossibleHeader(fit, row, end, separator, titles)

    def is_surely_unique(self, position: int) -> bool:
        return surely_unique(self._content, self._start, self._separator, position, len(self.header.titles))

    def _body(self) -> io.BytesIO:
        stream = io.BytesIO(self._content)
        stream.seek(self._start)
        return stream

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        lines = io.TextIOWrapper(self._body(), encoding="utf-8")
        return enumerate(csv.reader(lines, delimiter=self._separator, skipinitialspace=True), self._header_row + 1)

    def _frame(self, places: list[int], numeric: Collection[int]) -> pd.DataFrame:
        with _as_csv():
            rows, width, even = self._checked_shape(places)
            # pandas reads numbers much faster, once the first rows have shown the decimal mark.
            marks = decimal_marks((Numbers(self.sample(position)) for position in numeric), self.marks)
            native = numeric if rows > _SAMPLE_ROWS and len(marks) == 1 else ()
            if native:
                self.marks = marks
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    self._body(),
                    sep=self._separator,
                    names=range(width),
                    usecols=places if even else None,
                    nrows=rows,
                    dtype={position: self._text_type(position, rows) for position in places if position not in native},
                    decimal=marks[0],
                    keep_default_na=False,
                    na_values=[""],
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        return frame.set_axis(pd.RangeIndex(self._header_row + 1, self._header_row + 1 + len(frame)))

    def _text_type(self, position: int, rows: int) -> str:
        # Categories are the quickest way to read text that repeats, and the slowest for text that does not.
        filled = [cells[position] for cells in self._first_rows if position < len(cells) and cells[position]]
        return "category" if rows > _SAMPLE_ROWS and len(set(filled)) < len(filled) / 4 else "object"

    def _checked_shape(self, places: list[int]) -> tuple[int, int, bool]:
        """The rows, the cells in the widest, and whether all have that many. Refuses a row with a split cell."""
        shape = plain_shape(self._content, self._start, self._separator, self.header.titles)
        _check_size(shape[0] if shape else self._content.count(b"\n", self._start), len(self.header.titles))
        # Only in a table that was typed can a cell be split without making its row too wide.
        checked = islice(self._rows(), _SAMPLE_ROWS if shape else MAX_ROWS)
        split_cells.check(checked, self.header, self._first_rows, places, self._separator == ",")
        if shape:
            return shape
        widths = [len(self.header.titles), *(len(cells) for _, cells in islice(self._rows(), MAX_ROWS + 1))]
        _check_size(len(widths) - 1, max(widths))
        return len(widths) - 1, max(widths), False
