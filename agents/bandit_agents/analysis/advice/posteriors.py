"""What the data allow each arm's mean to be, and from that, which arm is best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bandit_agents.analysis.advice.samples import Moments, Sample
from bandit_agents.analysis.advice.visits import two_rewards
from bandit_agents.rules.learned_prior import LearnedPriorRun, beta_parameters, fit
from bandit_agents.rules.moments import MomentsArm
from bandit_gym.arrays import Floats
from bandit_gym.beta import beta_quantile

_TINY = 1e-12
# Ratings and latencies have no rate of orders to learn. By convention, they are where over this share of visitors pay.
_MOST_PAY = 0.5
# No cell of the integration grid holds more than this share of the best mean's distribution.
_LARGEST_CELL = 1e-3
_FIRST_CELLS, _REFINEMENTS = 200, 8


@dataclass(frozen=True)
class Posteriors:
    """Each arm's mean is low + width · Beta(a, b).

    This is the Bayesian bootstrap of the arm's rewards and some imagined ones, which are its prior, matched in three
    moments. For a fixed price it is exactly price · Beta(a + conversions, b + others).
    """

    low: Floats
    width: Floats
    a: Floats
    b: Floats

    @classmethod
    def learned(cls, samples: Sequence[Sample]) -> Self:
        """Under a prior that is learned from all the arms: how often, for its size, does an order come here?"""
        sizes = [_order_size(sample) for sample in samples]
        paying = [(sample, size) for sample, size in zip(samples, sizes, strict=True) if size]
        if not paying or (any(sample.varied for sample in samples) and np.mean([s.paid for s in samples]) > _MOST_PAY):
            return cls.of([_with_extremes(sample) for sample in samples])
        pulls, values = [sample.moments.count for sample, _ in paying], [abs(size) for _, size in paying]
        paid = [s.paid if s.varied else min(max(s.moments.mean / size, 0.0), 1.0) for s, size in paying]
        priors = iter(learned_priors(pulls, paid, values))
        return cls.of(
            [
                _with_prior(sample, size, *next(priors)) if size else _with_extremes(sample)
                for sample, size in zip(samples, sizes, strict=True)
            ]
        )

    @classmethod
    def of(cls, padded: Sequence[Moments]) -> Self:
        count, mean, squares, cubes = np.array([[m.count, m.mean, m.squares, m.cubes] for m in padded]).T
        # A free arm earns exactly 0, and a sliver stands in for that point.
        squares = np.where(squares > 0, squares, _TINY**2 * min(squares[squares > 0], default=1.0))
        below, above = two_rewards(squares / count, cubes / squares)
        width = below + above
        return cls(mean - below, width, count * below / width, count * above / width)

    def mirrored(self) -> Self:
        """Of the means with their signs turned, so that the lowest is the best."""
        return type(self)(-self.low - self.width, self.width, self.b, self.a)

    @property
    def means(self) -> Floats:
        return self.low + self.width * self.a / (self.a + self.b)

    @property
    def variances(self) -> Floats:
        return self.width**2 * self.a * self.b / ((self.a + self.b) ** 2 * (self.a + self.b + 1))

    def quantiles(self, chance: ArrayLike) -> Floats:
        return self.low + self.width * beta_quantile(self.a, self.b, chance)

    def chances_below(self, means: Floats) -> Floats:
        """The distribution functions, with a column for each arm. The means have one column, or as many."""
        rates = np.clip((means - self.low) / self.width, 0, 1)
        return np.asarray(special.betainc(self.a, self.b, rates), np.float64)

    def curves(self, points: int) -> tuple[Floats, Floats]:
        """Means, and their densities as shares of the highest, with a column for each arm."""
        means = np.linspace(self.quantiles(2e-4), self.quantiles(1 - 2e-4), points + 1)
        heights = np.diff(self.chances_below(means), axis=0)
        return (means[1:] + means[:-1]) / 2, heights / heights.max(axis=0)

    def chances_and_losses(self) -> tuple[Floats, Floats]:
        """Each arm's chance to have the best mean, and how far below the best mean it is expected to be."""
        leader = int(self.means.argmax())
        grid, below = self._grid(leader)
        all_below = below.prod(axis=1)
        # The best mean's density is the product of the distribution functions times the sum of their logarithms'
        # slopes, and each arm's term in that sum is the part in which it is best.
        rises = np.maximum(np.diff(np.log(np.maximum(below, 1e-300)), axis=0), 0.0)
        chances = (np.maximum(np.diff(all_below), 0.0) / np.maximum(rises.sum(axis=1), 1e-300)) @ rises
        leaders_loss = np.trapezoid(below[:, leader] - all_below, grid)
        return chances / chances.sum(), self.means[leader] - self.means + leaders_loss

    def _grid(self, leader: int) -> tuple[Floats, Floats]:
        starts, ends = self.quantiles(_TINY), self.quantiles(1 - _TINY)
        grid = np.unique(np.linspace(starts[leader], [ends[leader], ends.max()], _FIRST_CELLS))
        below = self.chances_below(grid[:, None])
        for _ in range(_REFINEMENTS):
            pieces = np.ceil(np.diff(below.prod(axis=1)) / _LARGEST_CELL).clip(1).astype(np.intp)
            if pieces.max() == 1:
                break
            places = np.interp(np.arange(pieces.sum()), np.append(0, pieces.cumsum()), grid)
            added = np.setdiff1d(places, grid)
            grid, order = np.unique(np.append(grid, added), return_index=True)
            below = np.vstack([below, self.chances_below(added[:, None])])[order]
        return grid, below


def learned_priors(
    pulls: Sequence[float], rates: Sequence[float], values: Sequence[float]
) -> list[tuple[float, float]]:
    """The Beta(a, b) of each arm's rate, as a payout policy that knew the values would learn it."""
    run = LearnedPriorRun(low=0, high=max(values), width=max(values))
    arms = [MomentsArm(pulls=n, mean=rate * v, value=v) for n, rate, v in zip(pulls, rates, values, strict=True)]
    fit(arms, run)
    return [beta_parameters(run, 0, value) for value in values]


def intervals(samples: Sequence[Sample]) -> tuple[Floats, Floats]:
    """The ends of each mean's 95% interval, from the arm's own rewards.

    A guess at a large order must not raise the low end, nor the reverse.
    """
    without_top = [replace(sample, top=sample.moments.mean) if sample.varied else sample for sample in samples]
    without_bottom = [replace(sample, bottom=sample.moments.mean) if sample.varied else sample for sample in samples]
    lows, highs = (Posteriors.of(list(map(_with_extremes, each))) for each in (without_top, without_bottom))
    return lows.quantiles(0.025), highs.quantiles(0.975)


def _order_size(sample: Sample) -> float:
    return sample.order if sample.paid else _largest(sample)


def _largest(sample: Sample) -> float:
    return sample.top or sample.bottom


def _with_extremes(sample: Sample) -> Moments:
    """For a fixed price, this is the uniform prior."""
    return sample.moments.plus(sample.bottom).plus(sample.top)


def _with_prior(sample: Sample, size: float, a: float, b: float) -> Moments:
    """With a imagined orders and b visitors without one. However rare orders are, each extreme is imagined once."""
    if a < 1:
        a, b = 1.0, b / a
    other_extreme = sample.bottom if sample.top else 0.0
    return sample.moments.plus(_largest(sample)).plus(size, a - 1).plus(other_extreme, min(b, 1)).plus(0.0, b - 1)
