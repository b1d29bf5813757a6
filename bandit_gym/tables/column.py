"""One column of a table, which knows the row of each cell so that an error can name it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from bandit_gym import checks
from bandit_gym.tables import headings
from bandit_gym.tables.data import Integers

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Column:
    """The cells under a title. Their index is the row's number in the file, or its label in the DataFrame."""

    title: str
    cells: pd.Series

    @property
    def key(self) -> str:
        return headings.key(self.title)

    @property
    def is_numeric(self) -> bool:
        """Whether pandas already holds the cells as numbers."""
        return self.cells.dtype.kind in "biuf"

    @cached_property
    def distinct(self) -> tuple[Integers, list[object]]:
        """Each row's place in a list of the distinct cells, so that each is parsed once. A missing cell is ""."""
        if isinstance(self.cells.dtype, pd.CategoricalDtype):
            return self._distinct_categories()
        try:
            codes, found = _factorized(self.cells)
        except TypeError:
            raise ValueError(f"column {self.title!r} must hold numbers or text, not lists or the like") from None
        values = found.tolist()
        if len(codes) and codes.min() < 0:
            codes, values = np.where(codes < 0, len(values), codes), [*values, ""]
        if self.is_numeric:
            return codes, values
        return _without_padding(codes, values, str.strip if infer_dtype(found) == "string" else _stripped)

    def _distinct_categories(self) -> tuple[Integers, list[object]]:
        """Keeps pandas's small codes, since `factorize` would fill much more memory."""
        given, categories = self.cells.cat.codes.to_numpy(), [*self.cells.cat.categories.tolist(), ""]
        seen = pd.unique(given)
        places: Integers = np.zeros(len(categories), given.dtype)
        places[seen] = np.arange(len(seen))
        codes: Integers = places[given]
        return _without_padding(codes, [categories[code] for code in seen.tolist()], _stripped)

    def comparable(self) -> Integers:
        """A number for each row, which is the same where the cells are."""
        try:
            return _factorized(self.cells)[0]
        except TypeError:
            return pd.factorize(self.cells.map(text).to_numpy())[0]

    def first_filled(self, count: int, blanks: Collection[str]) -> list[str]:
        """The first few cells that are not blank, as text."""
        cells = self.cells if self.cells.head(count).notna().all() else self.cells.dropna()
        return list(islice((cell for cell in map(text, cells.array) if cell not in blanks), count))

    def holds(self, *texts: str) -> Mask:
        """The rows whose cell is one of these texts. A missing cell is ""."""
        if self.is_numeric or self.cells.dtype.kind == "M":
            return self.cells.isna().to_numpy() & ("" in texts)
        codes, values = self.distinct
        found = pd.Series(values, dtype=object).isin(texts).to_numpy()
        return found[codes] if found.any() else np.zeros(len(codes), bool)

    @cached_property
    def is_unique(self) -> bool:
        """Whether no two cells are the same. Sorting numbers is much quicker than looking each one up."""
        if self.cells.dtype.kind in "iu" and not self.cells.hasnans:
            return bool(np.diff(np.sort(self.cells.to_numpy())).all())
        return len(self.distinct[1]) == len(self.cells)

    def labels(self) -> tuple[Integers, list[str]]:
        """As `distinct`, with each cell as one line of text. Two of them may be the same."""
        codes, values = self.distinct
        return codes, [" ".join(value.split()) if isinstance(value, str) else text(value) for value in values]

    def refuse(self, wrong: Mask, problem: str) -> None:
        """Raises an error for the first wrong row, if there is one."""
        if wrong.any():
            self.fail(int(wrong.argmax()), problem)

    def fail(self, position: int, problem: str) -> NoReturn:
        cell = checks.shown(text(self.cells.iloc[position]))
        raise ValueError(f"row {self.cells.index[position]}, column {self.title!r}: {cell} {problem}")


Table = list[Column]


def without_rows(table: Table, dropped: Mask) -> Table:
    return [Column(column.title, column.cells[~dropped]) for column in table] if dropped.any() else table


def _factorized(cells: pd.Series) -> tuple[Integers, pd.Index | NDArray[np.generic]]:
    # As a Series, pandas 2 would try to convert the distinct objects, and overflow on a huge integer.
    return pd.factorize(cells.to_numpy()) if cells.dtype == object else pd.factorize(cells)


def _without_padding(
    codes: Integers, values: list[Any], strip: Callable[[Any], object]
) -> tuple[Integers, list[object]]:
    """Cells that differ only in the spaces around them become one, so that "u1 " is the visitor "u1"."""
    stripped = list(map(strip, values))
    if stripped == values:
        return codes, stripped
    places, kept = pd.factorize(np.fromiter(stripped, object))
    return places[codes], kept.tolist()


def _stripped(cell: object) -> object:
    return cell.strip() if isinstance(cell, str) else cell


def text(cell: object) -> str:
    """A cell as a file would spell it."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).strip()
