"""A sheet of a workbook as CSV. Its title rows and numbers are then read as those of any other file."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from xml.etree.ElementTree import ParseError

from bandit_gym import checks
from bandit_gym.tables.choices import option
from bandit_gym.tables.sheet import check_size

Row = Sequence[object]


def as_csv(content: bytes, name: str | None) -> bytes:
    """The sheet of this name, or else the only one that has cells."""
    try:
        # openpyxl warns of styles and extensions that it does not know, which have no bearing on the cells.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            rows = _chosen_rows(content, name)
    except (OSError, KeyError, ParseError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"the file is not a workbook, or is damaged or has a password: {error}") from None
    width, text = max(map(len, rows), default=0), io.StringIO()
    csv.writer(text).writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue().encode()


def _chosen_rows(content: bytes, name: str | None) -> list[Row]:
    # Imported late, since it is optional.
    import openpyxl

    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            # The size that a sheet states is often wrong, and would hide rows.
            sheet.reset_dimensions()
        filled = {sheet.title: sheet for sheet in book.worksheets if any(map(_trimmed, sheet.values))}
        if name is None and len(filled) > 1:
            raise ValueError(
                f"the workbook has the sheets {checks.shown(list(filled))}; choose one with {option('sheet')}"
            )
        chosen = filled.values() if name is None else [filled[checks.check_choice("sheet", name, filled)]]
        return [row for sheet in chosen for row in _within_limits(map(_trimmed, sheet.values))]


def _trimmed(row: Row) -> Row:
    """Without the empty cells at its end, which a format alone can put there."""
    end = len(row)
    while end and row[end - 1] in (None, ""):
        end -= 1
    return row[:end]


def _within_limits(rows: Iterable[Row]) -> Iterator[Row]:
    """Up to the last row that has cells. One stray cell can make a small file stand for billions of empty ones."""
    width, last = 0, 0
    for number, row in enumerate(rows, 1):
        if row:
            width = max(width, len(row))
            check_size(number, width)
            yield from [()] * (number - last - 1)
            yield row
            last = number
