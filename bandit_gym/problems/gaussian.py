"""Gaussian arms, which may drift."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bandit_gym import checks
from bandit_gym.problems.base import UNSET, Problem
from bandit_gym.rules.views import Arm, Episode, Step

# Leaves room for a reward's noise and a long walk below the limit on rewards.
_LARGEST = checks.MAX_MAGNITUDE / 1e10


class GaussianArm(Arm):
    mean: float
    deviation: float


@dataclass(frozen=True)
class GaussianBandit(Problem[GaussianArm]):
    """Arm k pays N(means[k], deviations[k]²). Without means it is Sutton and Barto's ten-armed testbed.

    Args:
        means: Each arm's mean. Without them, each episode draws its means from N(0, 1).
        deviations: The standard deviation of the rewards: one for all arms, or one for each.
        n_arms: The number of arms, if no list gives it. The default is 10.
        offset: Is added to every mean.
        drift: Every mean moves by N(0, drift²) after each step.
        names: A name for each arm.
    """

    id = "GaussianBandit-v0"
    varies = False
    vectorized = change_only_adds = True
    by_arm = ("means", "deviations")

    means: Sequence[float] | None = None
    deviations: float | Sequence[float] = 1.0
    n_arms: int = UNSET
    offset: float = 0.0
    drift: float = 0.0
    names: Sequence[str] = UNSET

    def __post_init__(self) -> None:
        n_arms, means, deviations = self.n_arms, self.means, self.deviations
        if n_arms is not None:
            n_arms = checks.check_integer("n_arms", n_arms, 1, checks.MAX_ARMS)
        if means is not None:
            means = checks.check_numbers("means", means, n_arms, -_LARGEST, _LARGEST)
            n_arms = len(means)
        if checks.is_list(deviations):
            deviations = checks.check_numbers("deviations", deviations, n_arms, 0, _LARGEST)
        else:
            deviations = (checks.check_number("deviations", deviations, 0, _LARGEST),) * (n_arms or 10)
        self._set(
            n_arms=len(deviations),
            means=means,
            deviations=deviations,
            offset=checks.check_number("offset", self.offset, -_LARGEST, _LARGEST),
            drift=checks.check_number("drift", self.drift, 0, _LARGEST),
        )

    def arms(self, episode: Episode) -> dict[str, ArrayLike]:
        means = episode.normal() if self.means is None else np.array(self.means)
        return {"mean": means + self.offset, "deviation": self.deviations}

    def mean(self, arm: GaussianArm, step: Step) -> float:
        return arm.mean

    def reward(self, arm: GaussianArm, step: Step) -> float:
        return arm.mean + arm.deviation * step.normal()

    def change(self, arm: GaussianArm, step: Step) -> None:
        arm.mean += self.drift * step.normal()

    def divergence(self, arm: GaussianArm, mean: float) -> float:
        """For a player who knows the arm's deviation."""
        distance = (mean - arm.mean) / arm.deviation if arm.deviation else math.inf
        return distance * distance / 2

    @property
    def variances(self) -> ArrayLike:
        return np.square(self.deviations)

    @property
    def changes(self) -> bool:
        return self.drift > 0
