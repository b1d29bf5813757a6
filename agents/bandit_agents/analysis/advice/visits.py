"""Counts, means and logs in one form: rows that each stand for some visitors with the same reward."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandit_gym.arrays import Floats, Mask
from bandit_gym.tables import Counts, Log, Means
from bandit_gym.tables.data import Integers
from bandit_gym.tables.durations import DAY, HOUR, WEEK
from bandit_gym.tables.periods import periods_of, varies_within_an_arm

_BY_ROW = "arms", "rewards", "counts", "probabilities", "times", "reward_times", "given_periods", "rows"
# A day with less than this share of the busiest day's visitors shows too little to count towards a week: a convention.
_QUIET_DAY = 0.05


@dataclass(frozen=True, eq=False)
class Visits:
    """The fields in `_BY_ROW` have an entry for each row."""

    n_arms: int
    arms: Integers
    rewards: Floats
    counts: Floats  # of visitors
    probabilities: Floats | None = None
    times: Floats | None = None
    reward_times: Floats | None = None
    given_periods: Integers | None = None  # those of counts or means; a log has none
    rows: NDArray[np.generic] | None = None
    dated: bool = False
    prices: Floats | None = None

    @classmethod
    def of(cls, table: Counts | Means | Log, signed: bool) -> Self:
        """`signed` says that rewards can be below 0."""
        n_arms, dated = len(table.names), table.dated
        if isinstance(table, Log):
            visits = cls(n_arms, table.arms, table.rewards, np.ones(len(table.arms)), table.probabilities, table.times)
            return replace(visits, reward_times=table.reward_times, rows=table.rows, dated=dated, prices=table.prices)
        prices = None
        if isinstance(table, Counts):
            visitors, sales = table.by_period or (table.visitors[:, None], table.conversions[:, None])
            prices = np.ones(n_arms) if table.prices is None else table.prices
            rewards, counts = np.array([prices[:, None] + 0 * sales, 0 * sales]), np.array([sales, visitors - sales])
        else:
            rewards, counts = _like_means(table, signed or bool((table.means < 0).any()))
        _, arms, periods = np.nonzero(counts > 0)
        times = None if table.times is None else table.times[periods]
        found = arms, rewards[counts > 0], counts[counts > 0]
        return cls(n_arms, *found, times=times, given_periods=periods, dated=dated, prices=prices)

    @cached_property
    def periods(self) -> Integers:
        """Each row's period, counted from 0 in the order of time."""
        if self.given_periods is not None:
            return self.given_periods
        if self.times is None or not len(self.times):
            return np.zeros(len(self.arms), np.intp)
        return periods_of(self.times, self.n_arms, self.dated)

    @cached_property
    def visitors(self) -> Floats:
        return np.bincount(self.arms, self.counts, self.n_arms).astype(np.float64)

    @cached_property
    def probabilities_vary(self) -> bool:
        return self.probabilities is not None and varies_within_an_arm(self.arms, self.probabilities)

    @cached_property
    def span(self) -> tuple[float, float]:
        """When the test began and ended, in dated rows. A few trial visits before the launch do not begin it."""
        if self.times is None or not len(self.times):
            return 0.0, 0.0
        days = pd.factorize(self.times // DAY)[0]
        visitors = np.bincount(days, self.counts)
        busy = self.times[(visitors >= _QUIET_DAY * visitors.max())[days]]
        return float(busy.min()), float(busy.max())

    @property
    def only_dates(self) -> bool:
        return self.times is not None and self.dated and len(self.times) > 0 and not np.ptp(self.times % DAY)

    @property
    def duration(self) -> float:
        return self.span[1] - self.span[0] + DAY * self.only_dates

    def days_to_a_week(self) -> int:
        # A week's first and last visitors do not come at the very stroke of midnight.
        return max(math.ceil((WEEK - HOUR - self.duration) / DAY), 0) if self.dated else 0

    def visitors_a_day(self) -> float:
        """Over the last week. NaN without dates, or with under a day of them."""
        if self.times is None or not self.dated or self.duration < DAY - HOUR:
            return math.nan
        end = self.span[1]
        recent = self.counts[(self.times > end - WEEK) & (self.times <= end)].sum()
        return float(recent * DAY / min(self.duration, WEEK))

    def where(self, kept: Mask) -> Self:
        if kept.all():
            return self
        return replace(self, **{name: rows[kept] for name in _BY_ROW if (rows := getattr(self, name)) is not None})

    def of_arms(self, names: tuple[str, ...], wanted: list[str]) -> Self:
        """With the wanted arms alone, numbered in their order. One that is not among the names has no rows."""
        places = {name: place for place, name in enumerate(wanted)}
        numbers = np.array([places.get(name, -1) for name in names], np.intp)
        prices = None
        if self.prices is not None:
            prices = np.full(len(wanted), np.nan)
            prices[numbers[numbers >= 0]] = self.prices[numbers >= 0]
        kept = self.where(numbers[self.arms] >= 0)
        return replace(kept, n_arms=len(wanted), arms=numbers[kept.arms], prices=prices)

    def capped(self, cap: float) -> Self:
        prices = None if self.prices is None else self.prices.clip(-cap, cap)
        return replace(self, rewards=self.rewards.clip(-cap, cap), prices=prices)


def _like_means(table: Means, signed: bool) -> tuple[Floats, Floats]:
    """Two rewards for each mean and deviation, and how many visitors have each, in the shape (2, arms, periods).

    The table does not give the skew. Rewards that cannot be negative are given that of a gamma distribution.
    """
    variances = table.deviations**2
    slopes = np.divide(2 * variances, table.means, out=np.zeros_like(variances), where=(table.means > 0) & (not signed))
    below, above = two_rewards(np.where(variances > 0, variances, 1.0), slopes)
    share_above, varies = below / (below + above), variances > 0
    rewards = np.array([table.means + above * varies, table.means - below * varies])
    return rewards, np.array([share_above, 1 - share_above]) * table.visitors


def two_rewards(variances: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """How far below and above their mean two rewards lie, given their variance and third moment ÷ variance."""
    far = (np.abs(slopes) + np.sqrt(slopes**2 + 4 * variances)) / 2
    near = variances / far
    return np.where(slopes > 0, near, far), np.where(slopes > 0, far, near)
