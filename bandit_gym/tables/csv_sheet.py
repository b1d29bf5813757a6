"""Separated text as a sheet: which row is the header, what the separator is, and the cells below."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

import pandas as pd
from pandas.api.types import infer_dtype

from bandit_gym.tables import split_cells
from bandit_gym.tables.column import Column
from bandit_gym.tables.headings import Header
from bandit_gym.tables.numbers import Numbers
from bandit_gym.tables.sheet import SAMPLE_ROWS, Sheet, check_size

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_MOST_TITLE_BYTES = 500_000
# What pandas reads as we do: a bare number, true or false.
_PLAIN = re.compile(r"-?\d*\.?\d*(e[+-]?\d+)?|true|false", re.ASCII | re.IGNORECASE)

# How much a row looks like the header: 0 for not at all.
Likeness = Callable[[list[str]], int]


class _PossibleHeader(NamedTuple):
    fit: float
    row: int
    end: int  # the byte at which the next row starts
    separator: str
    titles: list[str]


class CsvSheet(Sheet):
    def __init__(self, content: bytes, named: Mapping[str, str], likeness: Likeness) -> None:
        self._content = content
        found = [header for separator in _SEPARATORS for header in self._headers(separator, likeness)]
        if not found:
            raise ValueError("there is no header row: the file is empty")
        _, self._header_row, self._start, self._separator, titles = min(found, key=lambda each: (-each.fit, each.row))
        self.header = Header(titles, named, f"row {self._header_row}: ")
        self.marks = "." if self._separator == "," else ".,"
        lines = max(content.count(ending, self._start) for ending in (b"\n", b"\r"))
        check_size(lines, len(titles))
        with _as_csv():
            self._first_rows = list(islice(self._rows(), SAMPLE_ROWS))
        # A spare column catches a cell that a separator without quotes has pushed beyond the header.
        self._width = max([len(titles), *(len(cells) for _, cells in self._first_rows)]) + 1
        check_size(lines, self._width - 1)

    def frame(self, used: Collection[int], names: Collection[int]) -> pd.DataFrame:
        samples = [self._sample(position) for position in range(self._width)]
        # pandas is much quicker if it picks a column's type itself. Where that changes a cell, we ask it for text.
        plain = {at for at, sample in enumerate(samples) if all(map(_PLAIN.fullmatch, sample))}
        inferred = set(range(self._width)) - plain.intersection(names)
        with _as_csv():
            frame = self._read(inferred, used)
            faithful = {at for at in inferred if infer_dtype(frame[at]) == "string"}
            faithful |= {at for at in inferred & plain if self._is_as_written(frame[at], samples[at])}
            if faithful != inferred:
                frame = self._read(faithful, used)
            frame = frame.set_axis(pd.RangeIndex(self._header_row + 1, self._header_row + 1 + len(frame)))
            comma = self._separator == ","
            suspect = split_cells.may_have_any(frame, self.header, used, comma)
            split_cells.check(self._rows() if suspect else self._first_rows, self.header, frame, used, comma)
        if any(frame[at].dtype.kind == "f" and _needs_point(samples[at]) for at in used):
            self.marks = "."
        return frame

    def _read(self, inferred: Collection[int], used: Collection[int]) -> pd.DataFrame:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self._body(),
                    sep=self._separator,
                    names=range(self._width),
                    dtype={at: object for at in range(self._width) if at not in inferred},
                    keep_default_na=False,
                    na_values=[""],
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError:
            # If a row is too wide, this names it.
            split_cells.check(self._rows(), self.header, pd.DataFrame(), used, comma=False)
            raise

    def _sample(self, position: int) -> list[str]:
        return [cells[position] for _, cells in self._first_rows if position < len(cells) and cells[position]]

    def _is_as_written(self, cells: pd.Series, sample: list[str]) -> bool:
        """Whether pandas found only numbers in a column, and none like 1.200 that may be over a thousand."""
        if cells.dtype.kind != "f":
            return cells.dtype.kind in "biu"
        no_decimal_commas = self._separator == "," and b'"' not in self._content
        return no_decimal_commas or _needs_point(sample) or bool(cells.isna().all())

    def _headers(self, separator: str, likeness: Likeness) -> Iterator[_PossibleHeader]:
        lines = self._content[:_MOST_TITLE_BYTES].splitlines(keepends=True)[:SAMPLE_ROWS]
        reader = csv.reader(
            (line.decode(errors="ignore") for line in lines), delimiter=separator, skipinitialspace=True
        )
        filled = ((row, cells) for row, cells in enumerate(reader, 1) if "".join(cells).strip())
        # Under the wrong separator, a long line is one cell that is too long for the csv module.
        with suppress(csv.Error):
            for row, cells in islice(filled, _MOST_TITLE_ROWS):
                check_size(0, len(cells))
                titles = [cell.strip() for cell in cells]
                end = sum(map(len, lines[: reader.line_num]))
                # Between rows that are as alike, one with several cells fits better.
                fit = likeness(titles) + (0.5 if sum(map(bool, titles)) > 1 else 0)
                yield _PossibleHeader(fit, row, end, separator, titles)

    def _body(self) -> io.BytesIO:
        stream = io.BytesIO(self._content)
        stream.seek(self._start)
        return stream

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        lines = io.TextIOWrapper(self._body(), encoding="utf-8")
        return enumerate(csv.reader(lines, delimiter=self._separator, skipinitialspace=True), self._header_row + 1)


def _needs_point(sample: list[str]) -> bool:
    return Numbers(Column("", pd.Series(sample, dtype=object))).needed_marks == {"."}


@contextmanager
def _as_csv() -> Iterator[None]:
    try:
        yield
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"the file is not CSV, or a quote is never closed: {error}") from None
