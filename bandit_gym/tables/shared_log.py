"""The log of a `SharedAgent`. Its other columns are contexts, whose headings may be anything, even "price"."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from bandit_gym.tables.choices import LOG_COLUMNS, WINDOW_COLUMN, Choices
from bandit_gym.tables.headings import Header
from bandit_gym.tables.sheet import Sheet

_OWN = (*LOG_COLUMNS, WINDOW_COLUMN)


def is_one(header: Header) -> bool:
    return set(_OWN) <= set(header.titles)


def without_contexts(sheet: Sheet, choices: Choices) -> Sheet:
    """Such a log with only its own columns and those that the user named. Any other sheet is left as it is."""
    if not is_one(header := sheet.header):
        return sheet
    named = [*_OWN, *choices.features, *filter(None, header.named.values())]
    return _Selection(sheet, sorted(set(map(header.place_of, named))))


class _Selection(Sheet):
    def __init__(self, sheet: Sheet, places: list[int]) -> None:
        self._sheet, self._places, self.hides_percent_signs = sheet, places, sheet.hides_percent_signs
        self.header = replace(sheet.header, titles=[sheet.header.titles[at] for at in places])

    def frame(self, used: Collection[int], names: Collection[int]) -> pd.DataFrame:
        frame = self._sheet.frame([self._places[at] for at in used], [self._places[at] for at in names])
        self.marks = self._sheet.marks
        return frame[self._places].set_axis(range(len(self._places)), axis="columns")
