"""Which rows of a log are of one visitor."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bandit_gym.tables import headings
from bandit_gym.tables.column import Column, Table, text
from bandit_gym.tables.data import Integers
from bandit_gym.tables.headings import Header
from bandit_gym.tables.numbers import MISSING

# Beyond this, a float cannot hold every whole number.
_LARGEST_EXACT = 2**53
# These only decide whether the user is asked, and never change a result by themselves.
# A column may be an id if it has this many values for each arm, and chance would have this many repeats change arms.
_VALUES_AN_ARM, _FEWEST_CHANGES = 10, 10
# Visitors keep their arms if they change them this many times less often than that. A few stray, as with a lost cookie.
_RARER_THAN_CHANCE = 10
# An id is odd if it has this many rows, and this many times as many as 99% of the ids have at most.
_ODD_ROWS, _ODD_TIMES = 10, 5


def position(header: Header, taken: Collection[int | None]) -> int | None:
    """The column of ids. A person is a larger unit than a session, so of several, the first of the largest kind."""
    return next(iter(header.candidates("id", taken)), None)


def are_of_arms(header: Header, ids: Column, arm: Column) -> bool:
    """Whether a bare "id" numbers the arms, or an id beside counts of visitors is the advertiser's own."""
    in_doubt = ids.key == "id" or bool(header.candidates("visitors"))
    return in_doubt and not ids.is_unique and len(ids.distinct[1]) <= len(arm.distinct[1])


def visitors(ids: Column) -> Integers | None:
    """A number for each row's visitor, or None if no visitor has two rows. A row without an id is a visitor."""
    if ids.cells.dtype.kind == "f":
        ids.refuse(
            np.abs(ids.cells.to_numpy(np.float64, na_value=np.nan)) > _LARGEST_EXACT,
            "has lost digits, since the ids are held as floats; load them as text, or give the file itself",
        )
    if ids.is_unique:
        return None
    codes, found = ids.distinct
    codes = np.where(ids.holds(*MISSING), len(found) + np.arange(len(codes)), codes)
    numbers: Integers = pd.factorize(codes)[0]
    return numbers if numbers.max() + 1 < len(numbers) else None


def without(ids: Column, placeholder: str) -> Column:
    """With a blank wherever the id is this placeholder."""
    codes, labels = ids.labels()
    unknown = np.array([label == placeholder.strip() for label in labels])[codes]
    return Column(ids.title, ids.cells.astype(object).mask(unknown))


def odd(ids: Column, visitors: Integers) -> str:
    """An id that has far more rows than the others, if there is one."""
    rows = np.bincount(visitors)
    if rows.max() < max(_ODD_ROWS, _ODD_TIMES * np.quantile(rows, 0.99, method="lower")):
        return ""
    return text(ids.cells.iloc[int(np.argmax(visitors == rows.argmax()))])


def possible(unused: Table, arms: Integers) -> str:
    """The title of a column that behaves as an id does: it has many values, which come back and keep their arm."""
    shares = np.bincount(arms) / len(arms)
    for column in unused:
        if not column.title or column.key in headings.NOTES:
            continue
        codes = column.comparable()
        codes, own = codes[codes >= 0], arms[codes >= 0]
        count = int(codes.max(initial=-1)) + 1
        by_chance = (len(codes) - count) * (1 - shares @ shares)
        if count >= _VALUES_AN_ARM * len(shares) and by_chance >= _FEWEST_CHANGES:
            arm_of = np.zeros(count, np.intp)
            arm_of[codes] = own
            if _RARER_THAN_CHANCE * np.count_nonzero(arm_of[codes] != own) < by_chance:
                return column.title
    return ""
