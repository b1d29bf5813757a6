"""What a user's table can hold: counts, a log, or arms whose probabilities are known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Counts:
    """How many visitors saw each arm, and how many of them converted.

    Args:
        names: The arms, in the order of the table.
        visitors: The visitors of each arm.
        conversions: The conversions of each arm.
        prices: What a conversion pays on each arm, or None if the table does not say.
        description: One line that says what was read, and from which columns.
    """

    names: tuple[str, ...]
    visitors: Floats
    conversions: Floats
    prices: Floats | None = None
    description: str = ""


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each visitor, in the order of the table.

    Args:
        names: The arms, sorted: by value if they are all numbers, and otherwise alphabetically.
        arms: For each row, the place in `names` of the arm that was shown.
        rewards: What each row has paid so far. Any price is already in it.
        probabilities: The chance that each row's arm had of being shown.
        times: When each visitor came, in seconds.
        reward_times: When each reward came, in seconds, or NaN where none has come.
        prices: Each arm's price, if every reward is 0 or its arm's price.
        contexts: The features, of shape (rows, features). Each category is a feature of 0 or 1.
        feature_names: The name of each feature, such as "age" or "country=FR".
        description: One line that says what was read, and from which columns.
    """

    names: tuple[str, ...]
    arms: Integers
    rewards: Floats
    probabilities: Floats | None = None
    times: Floats | None = None
    reward_times: Floats | None = None
    prices: Floats | None = None
    contexts: Floats | None = None
    feature_names: tuple[str, ...] = ()
    description: str = ""


@dataclass(frozen=True, eq=False)
class Arms:
    """Arms whose true probabilities are given.

    Args:
        names: The arms, in the order of the table.
        probabilities: Each arm's chance to pay.
        values: What each arm pays: 1 if the table does not say.
        description: One line that says what was read, and from which columns.
    """

    names: tuple[str, ...]
    probabilities: Floats
    values: Floats
    description: str = ""
