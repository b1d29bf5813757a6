"""Each arm's rewards, reduced to the few numbers that advice is made from."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from bandit_agents.analysis.advice.visits import Visits
from bandit_agents.rules.moments import joined
from bandit_gym.arrays import Floats

# An arm with fewer orders than this says too little about their size, so the other arms' orders stand in: a convention.
FEW_ORDERS = 10
# Chance alone takes a count this far above its expected value once in 10,000 looks.
STANDARD_ERRORS = -float(special.ndtri(1e-4))


@dataclass(frozen=True)
class Moments:
    """A number of rewards, their mean, and the sums of their squared and cubed deviations from it."""

    count: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    cubes: float = 0.0

    @classmethod
    def of(cls, rewards: Floats, counts: Floats) -> Self:
        if len(rewards) == 0:
            return cls()
        count = float(counts.sum())
        # Measured from the nearest of them to 0, equal rewards have deviations of exactly 0.
        origin = rewards[np.abs(rewards).argmin()]
        mean = float(origin + (counts * (rewards - origin)).sum() / count)
        deviations = rewards - mean
        squares = counts * deviations * deviations
        return cls(count, mean, float(squares.sum()), float((squares * deviations).sum()))

    @property
    def variance(self) -> float:
        return self.squares / self.count if self.count else 0.0

    def plus(self, reward: float, count: float = 1.0) -> Self:
        if count <= 0:
            return self
        deviation, total = reward - self.mean, self.count + count
        squares, cubes = joined(self.squares, self.cubes, self.count, count, deviation / total)
        mean = self.mean * (self.count / total) + reward * (count / total) if deviation else reward
        return type(self)(total, mean, squares, cubes)


@dataclass(frozen=True)
class Sample:
    """What is known of one arm."""

    moments: Moments = Moments()
    price: float = math.nan  # the arm's one payout, if it is known
    bottom: float = 0.0  # the extremes that it may plausibly pay
    top: float = 0.0
    varied: bool = False  # whether orders differ in value, so that those extremes are guesses
    paid: float = 0.0  # the share of its rewards that are not 0
    order: float = 0.0  # the mean of those

    def scaled(self, factor: float) -> Self:
        """With every reward multiplied by a factor, as far as the stopping rule looks."""
        own = self.moments
        moments = Moments(own.count, factor * own.mean, factor**2 * own.squares, factor**3 * own.cubes)
        return replace(self, moments=moments, price=factor * self.price)


def samples_of(visits: Visits, reward_range: tuple[float, float] | None) -> list[Sample]:
    n_arms, arms, rewards, counts, prices = visits.n_arms, visits.arms, visits.rewards, visits.counts, visits.prices
    # NumPy sorts small integers by radix, in linear time.
    by_arm = np.argsort(arms.astype(np.min_scalar_type(n_arms)), kind="stable")
    rows = np.split(by_arm, np.cumsum(np.bincount(arms, minlength=n_arms))[:-1])
    sold = [own[rewards[own] != 0] for own in rows]
    orders = [rewards[own] for own in sold]
    if prices is None:
        # Rewards of 0 and 1 alone are conversions.
        converted = reward_range in (None, (0, 1)) and all((own == 1).all() for own in orders)
        prices = np.full(n_arms, 1.0 if converted else math.nan)
    varied = any(len(own) and own.min() < own.max() for own in orders)
    bottoms, tops = _extremes([rewards[own] for own in rows], orders, varied)
    if reward_range is not None:
        low, high = reward_range
        bottoms, tops = (np.where(math.isinf(end), ends, end) for end, ends in ((low, bottoms), (high, tops)))
    samples = []
    for own, paid, price, bottom, top in zip(rows, sold, prices.tolist(), bottoms.tolist(), tops.tolist(), strict=True):
        moments, sales = Moments.of(rewards[own], counts[own]), Moments.of(rewards[paid], counts[paid])
        if not math.isnan(price):
            bottom, top = min(price, 0.0), max(price, 0.0)
        guessed = math.isnan(price) and (varied or reward_range is not None)
        samples.append(Sample(moments, price, bottom, top, guessed, sales.count / (moments.count or 1), sales.mean))
    return samples


def _extremes(rewards: list[Floats], orders: list[Floats], varied: bool) -> tuple[Floats, Floats]:
    """Any arm may yet get an order as unusual, for its own typical order, as the most unusual that an arm has had."""
    enough = FEW_ORDERS if varied else 1
    typical = np.array([np.median(np.abs(own)) if len(own) >= enough else math.nan for own in orders])
    lowest, highest = np.array([(own.min(), own.max()) if len(own) else (0.0, 0.0) for own in rewards]).T
    if varied:
        bottoms, tops = typical * np.fmin.reduce(lowest / typical), typical * np.fmax.reduce(highest / typical)
    else:
        bottoms, tops = np.minimum(lowest, 0.0), np.maximum(highest, 0.0)
    unknown = np.isnan(typical)
    return np.where(unknown, min(lowest.min(), 0.0), bottoms), np.where(unknown, max(highest.max(), 0.0), tops)
