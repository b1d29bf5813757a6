"""What a user gives the reader: where the table is, and how to read what could be read in two ways."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from bandit_gym import checks

if TYPE_CHECKING:
    from pandas import DataFrame


@runtime_checkable
class OtherFrame(Protocol):
    """A polars data frame, or an Arrow table."""

    def to_pandas(self) -> "DataFrame": ...


OneSource: TypeAlias = "str | os.PathLike[str] | DataFrame | OtherFrame"
Source: TypeAlias = "OneSource | Sequence[OneSource] | Mapping[str, OneSource]"

# The columns of a SharedAgent's log before those of its contexts, and the one after them.
LOG_COLUMNS, WINDOW_COLUMN = ("id", "time", "arm", "probability", "reward", "reward_time"), "window_seconds"

_ANSWERS = {
    "totals": ("running", "separate"),
    "duplicates": ("drop", "keep"),
    "blanks": ("zero", "drop"),
    "date_order": ("day-first", "month-first"),
}


@dataclass(frozen=True)
class Choices:
    """The options of `read_data`. Those that name a column are in `named`, by role."""

    named: Mapping[str, str] = field(default_factory=dict)
    features: Sequence[str] = ()
    event: str | None = None
    totals: str | None = None
    duplicates: str | None = None
    blanks: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    unknown_id: str | None = None

    def __post_init__(self) -> None:
        for name, answers in _ANSWERS.items():
            if (answer := getattr(self, name)) is not None:
                checks.check_choice(name, answer, answers)


def feature_names(features: Sequence[str] | None) -> list[str]:
    if features is None or isinstance(features, str):
        return [features] if features else []
    if not checks.is_list(features):
        raise ValueError(f"features must be a list of column names, got {checks.shown(features)}")
    return list(dict.fromkeys(map(str, features)))


def option(name: str, value: str | None = None) -> str:
    """An option as both the command line and Python spell it."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{flag} ({name}= in Python)"
    bare = value.replace("-", "").replace("_", "").isalnum()
    return f"{flag} {value if bare else repr(value)} ({name}={value!r} in Python)"
