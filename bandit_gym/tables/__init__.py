"""The one reader of users' tables, from a CSV file or a DataFrame. It imports pandas only when it is called."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from bandit_gym.checks import check_choice
from bandit_gym.problems import KArmedBandit
from bandit_gym.tables.data import Arms, Counts, Floats, Log

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Arms", "Counts", "Log", "Source", "read_arms", "read_data", "read_rewards"]

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"


def read_data(
    source: Source,
    *,
    arm: str | None = None,
    reward: str | None = None,
    visitors: str | None = None,
    conversions: str | None = None,
    rate: str | None = None,
    price: str | None = None,
    probability: str | None = None,
    time: str | None = None,
    reward_time: str | None = None,
    features: Sequence[str] | None = None,
    totals: str | None = None,
    duplicates: str | None = None,
) -> Counts | Log | Arms:
    """Read counts, a log or arms. What is wrong or ambiguous raises a ValueError with its row and column.

    Columns are found by their headings. Each option names a column that cannot be guessed, and "" says
    that the table has no such column.

    Args:
        source: The path of a UTF-8 CSV file, or a DataFrame.
        arm: The arm's name.
        reward: In a log, what the visitor paid: a number, true or false, or yes or no.
        visitors: In counts, how many saw the arm.
        conversions: In counts, how many of them converted.
        rate: The share who converted, or the arm's true probability if there are no visitors.
        price: What a conversion pays.
        probability: In a log, the chance that the arm had of being shown.
        time: In a log, when the visitor came.
        reward_time: In a log, when the reward came.
        features: In a log, the columns that describe the visitor. They are never guessed.
        totals: In counts with several rows for an arm, "running" if each includes those before it, or "separate"
            if they are to be added up. It is needed only where the counts never fall.
        duplicates: "drop" or "keep" the rows that are copies of earlier ones, with the same id or date.
    """
    from bandit_gym.tables import reading

    options = {
        "arm": arm,
        "reward": reward,
        "visitors": visitors,
        "conversions": conversions,
        "rate": rate,
        "price": price,
        "probability": probability,
        "time": time,
        "reward_time": reward_time,
    }
    named = {role: str(name) for role, name in options.items() if name is not None}
    if totals is not None:
        check_choice("totals", totals, ("running", "separate"))
    if duplicates is not None:
        check_choice("duplicates", duplicates, ("drop", "keep"))
    with _naming(source):
        return reading.data(source, named, features, totals, duplicates)


def read_arms(path: Source) -> KArmedBandit:
    """The problem in a table of each arm's probability, and optionally its name and value.

    Args:
        path: The path of a UTF-8 CSV file, or a DataFrame.
    """
    from bandit_gym.tables import reading

    with _naming(path):
        return reading.arms(path).problem()


def read_rewards(
    source: Source, features: Sequence[str] | None = None
) -> tuple[tuple[str, ...], Floats, Floats | None]:
    """The names, the rewards (rows, arms) and the contexts in a table that has a column for each arm.

    Args:
        source: The path of a UTF-8 CSV file, or a DataFrame.
        features: The columns that describe each row, and so are not arms.
    """
    from bandit_gym.tables import reading

    with _naming(source):
        return reading.rewards(source, features)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    """Starts the message of an error with the file's name."""
    try:
        yield
    except ValueError as error:
        prefix = f"{source}: " if isinstance(source, str | os.PathLike) else ""
        raise ValueError(prefix + " ".join(str(error).splitlines())) from None
