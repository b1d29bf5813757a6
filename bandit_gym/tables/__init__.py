"""The one reader of users' tables, from a file or a data frame. It imports pandas only when it is called."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bandit_gym.problems import KArmedBandit
from bandit_gym.tables.choices import Choices, Source, feature_names
from bandit_gym.tables.data import Arms, Counts, Data, Floats, Log, Means

__all__ = ["Arms", "Counts", "Data", "Log", "Means", "Source", "read_arms", "read_data", "read_rewards"]


def read_data(
    source: Source,
    *,
    arm: str | None = None,
    reward: str | None = None,
    visitors: str | None = None,
    conversions: str | None = None,
    rate: str | None = None,
    mean: str | None = None,
    deviation: str | None = None,
    price: str | None = None,
    probability: str | None = None,
    time: str | None = None,
    reward_time: str | None = None,
    id: str | None = None,
    features: Sequence[str] | None = None,
    event: str | None = None,
    totals: str | None = None,
    duplicates: str | None = None,
    blanks: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    unknown_id: str | None = None,
) -> Data:
    """Read counts, means, a log or arms. What is wrong or ambiguous raises a ValueError with its row and column.

    Columns are found by their headings. An option names a column with any other heading, and "" says
    that the table has no such column.

    Args:
        source: A CSV file, compressed or not, a workbook, a Parquet file, or a pandas or polars data frame.
            Or one of these for each arm, in a list or in a dict by the arm's name.
        arm: The arm's name.
        reward: In a log, what the visitor paid: a number, true or false, or yes or no.
        visitors: In counts and means, how many saw the arm.
        conversions: In counts, how many of them converted.
        rate: The share who converted, or the arm's true probability if there are no visitors.
        mean: The mean reward of the row's visitors.
        deviation: The standard deviation of their rewards.
        price: What a conversion pays.
        probability: In a log, the chance that the arm had of being shown.
        time: When the visitor came, or the date of a row of counts.
        reward_time: In a log, when the reward came.
        id: In a log, what tells one visitor from another.
        features: In a log, the columns that describe the visitor. They are never guessed.
        event: In a log of events by id, the event that is a conversion, such as "click".
        totals: In counts with several rows for an arm, "running" if each includes those before it, or "separate"
            if they are to be added up. It is needed only where the counts could be either.
        duplicates: "drop" or "keep" the rows that are copies of earlier ones, with the same id or date.
        blanks: Whether a blank reward or count of conversions is "zero", or is a reason to "drop" its row.
            With either, a row without an arm or a time is dropped.
        date_order: "day-first" or "month-first", for dates such as 3/2/2026.
        sheet: The name of the sheet, if a workbook has several.
        unknown_id: An id that only stands in for a missing one, such as "(not set)". Each of its rows is a visitor.
    """
    from bandit_gym.tables import reading

    columns = {
        "arm": arm,
        "reward": reward,
        "visitors": visitors,
        "conversions": conversions,
        "rate": rate,
        "mean": mean,
        "deviation": deviation,
        "price": price,
        "probability": probability,
        "time": time,
        "reward_time": reward_time,
        "id": id,
    }
    named = {role: str(name) for role, name in columns.items() if name is not None}
    choices = Choices(
        named,
        feature_names(features),
        event=event,
        totals=totals,
        duplicates=duplicates,
        blanks=blanks,
        date_order=date_order,
        sheet=sheet,
        unknown_id=unknown_id,
    )
    with _naming(source):
        return reading.data(source, choices)


def read_arms(path: Source) -> KArmedBandit:
    """The problem in a table of each arm's probability, and optionally its name and value.

    Args:
        path: A file or a data frame, as for `read_data`.
    """
    from bandit_gym.tables import reading

    with _naming(path):
        return reading.known_arms(path).problem()


def read_rewards(
    source: Source, features: Sequence[str] | None = None
) -> tuple[tuple[str, ...], Floats, Floats | None]:
    """The names, the rewards (rows, arms) and the contexts in a table that has a column for each arm.

    Args:
        source: A file or a data frame, as for `read_data`.
        features: The columns that describe each row, and so are not arms.
    """
    from bandit_gym.tables import reading

    with _naming(source):
        return reading.rewards(source, feature_names(features))


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    """Starts the message of an error with the file's name."""
    try:
        yield
    except ValueError as error:
        prefix = f"{source}: " if isinstance(source, str | os.PathLike) else ""
        raise ValueError(prefix + " ".join(str(error).splitlines())) from None
