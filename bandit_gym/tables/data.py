"""What a user's table can hold: counts, means, a log, or arms whose probabilities are known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bandit_gym.problems import CountsBandit, EmpiricalBandit, GaussianBandit, KArmedBandit
from bandit_gym.tables.periods import periods_of, split_moved, tally, varies_within_an_arm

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
        by_period: If the rows have dates, the visitors and the conversions, each of shape (arms, periods).
        times: When each period began.
        dated: Whether the times are in seconds, rather than in a unit that the table does not give.
        outcome: The columns that the rewards come from, as a sentence names them.
        other_outcomes: The titles of the other columns of numbers.
        revenues: Each arm's total in each column of money, by its title.
        repeatable: Whether the conversions' heading is of something that one visitor can do many times.
    """

    names: tuple[str, ...]
    visitors: Floats
    conversions: Floats
    prices: Floats | None = None
    description: str = ""
    by_period: tuple[Floats, Floats] | None = None
    times: Floats | None = None
    dated: bool = False
    outcome: str = "'conversions'"
    other_outcomes: tuple[str, ...] = ()
    revenues: Mapping[str, Floats] = field(default_factory=dict)
    repeatable: bool = False

    def problem(self) -> CountsBandit:
        """A problem whose episodes each draw true rates from those that the counts allow."""
        prices = np.ones(len(self.names)) if self.prices is None else self.prices
        return CountsBandit(self.visitors.tolist(), self.conversions.tolist(), prices.tolist(), self.names)


@dataclass(frozen=True, eq=False)
class Means:
    """Each arm's mean reward and the standard deviation of its rewards. The other fields are as in `Counts`.

    Args:
        visitors: The visitors, in the shape (arms, periods). Without dates there is one period.
        means: Their mean rewards, in the same shape.
        deviations: The standard deviations of their rewards, in the same shape.
    """

    names: tuple[str, ...]
    visitors: Floats
    means: Floats
    deviations: Floats
    description: str = ""
    times: Floats | None = None
    dated: bool = False
    outcome: str = "'mean'"
    other_outcomes: tuple[str, ...] = ()

    def problem(self) -> GaussianBandit:
        """A problem whose arms pay normal rewards with these means and deviations."""
        shares = self.visitors / self.visitors.sum(axis=1, keepdims=True).clip(1)
        means = (shares * self.means).sum(axis=1)
        variances = (shares * (self.deviations**2 + (self.means - means[:, None]) ** 2)).sum(axis=1)
        return GaussianBandit(means.tolist(), np.sqrt(variances).tolist(), names=self.names)


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each visit, in the order of the table.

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
        dated: Whether the times are in seconds, rather than in a unit that the table does not give.
        outcome: The columns that the rewards come from, as a sentence names them.
        other_outcomes: The titles of the other columns of money.
        rows: Each row's number in its file, or its label in its data frame.
        visitors: If some visitors have several rows, a number from 0 for each row's visitor.
        combined: How the rewards of one visitor's rows make one: "sum", "max", or None if the table does not show.
        possible_id: The title of a column that behaves like an id, but was not named as one.
        odd_id: An id that has far more rows than the others, as a placeholder or a robot has.
        window: The seconds that a reward may take, if the table says, as a `SharedAgent`'s log does.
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
    dated: bool = False
    outcome: str = "'reward'"
    other_outcomes: tuple[str, ...] = ()
    rows: NDArray[np.generic] | None = None
    visitors: Integers | None = None
    combined: str | None = "sum"
    possible_id: str = ""
    odd_id: str = ""
    window: float | None = None

    def __post_init__(self) -> None:
        by_row = self.rewards, self.probabilities, self.times, self.reward_times, self.contexts, self.visitors
        if any(values is not None and len(values) != len(self.arms) for values in by_row):
            raise ValueError(f"each array of a log must have an entry for each of its {len(self.arms):,} rows")

    @cached_property
    def periods(self) -> Integers | None:
        """Each row's period, counted from 0, if the times show that the split moved."""
        if self.times is None or not len(self.times):
            return None
        periods = periods_of(self.times, len(self.names), self.dated)
        return periods if split_moved(tally(self.arms, periods, len(self.names))) else None

    @cached_property
    def probabilities_vary(self) -> bool:
        """Whether some arm's probability differs between its rows."""
        return self.probabilities is not None and varies_within_an_arm(self.arms, self.probabilities)

    @cached_property
    def chances(self) -> Floats | None:
        """The probabilities; or where they miss a move of the split, each row's arm's share of its period."""
        if self.probabilities_vary or self.periods is None:
            return self.probabilities
        visitors = tally(self.arms, self.periods, len(self.names))
        shares: Floats = (visitors / visitors.sum(axis=0))[self.arms, self.periods]
        return shares

    def problem(self) -> EmpiricalBandit:
        """A problem whose arms each pay one of their logged rewards, picked at random."""
        by_arm = np.split(np.argsort(self.arms, kind="stable"), np.bincount(self.arms).cumsum()[:-1])
        return EmpiricalBandit([self.rewards[self._reweighted(rows)] for rows in by_arm], self.names)

    def _reweighted(self, rows: Integers) -> Integers:
        """As many rows, each in proportion to 1 / probability, so that they stand for all visitors alike."""
        if self.chances is None:
            return rows
        # In the order of their rewards, so that evenly spaced picks keep each reward's share.
        rows = rows[np.argsort(self.rewards[rows], kind="stable")]
        ends = np.cumsum(self.chances[rows].min() / self.chances[rows])
        picks: Integers = np.searchsorted(ends, (np.arange(len(rows)) + 0.5) * ends[-1] / len(rows))
        return rows[picks]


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

    def problem(self) -> KArmedBandit:
        """The problem with these arms."""
        return KArmedBandit(self.probabilities.tolist(), self.values.tolist(), self.names)


Data = Counts | Means | Log | Arms
