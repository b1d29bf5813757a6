"""Arms that resample observed rewards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.problems.base import UNSET, Problem
from bandit_gym.rewards import only_payout
from bandit_gym.rules.views import Arm, Episode, Step


class EmpiricalArm(Arm):
    mean: float
    first: float  # where its samples start among those of all arms
    count: float


@dataclass(frozen=True)
class EmpiricalBandit(Problem[EmpiricalArm]):
    """Each pull pays one of the arm's observed rewards, picked at random.

    Args:
        samples: A list of rewards for each arm. The lists may differ in length.
        names: A name for each arm.

    >>> EmpiricalBandit([[0, 0, 9, 8], [0, 19]]).expected_rewards.tolist()
    [4.25, 9.5]
    """

    id = "EmpiricalBandit-v0"
    varies = False
    vectorized = True
    by_arm = ("samples",)

    samples: Sequence[ArrayLike] = ((0, 0, 9, 8.1), (0, 19))
    names: Sequence[str] = UNSET
    all_samples: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        given = checks.check_list("samples", self.samples)
        samples = [checks.check_array(f"samples[{arm}]", rewards, ("rewards",)) for arm, rewards in enumerate(given)]
        joined = np.concatenate(samples)
        self._set(
            n_arms=len(samples),
            samples=tuple(samples),
            all_samples=joined,
            reward_range=(joined.min(), joined.max()),
        )

    def arms(self, episode: Episode) -> dict[str, ArrayLike]:
        counts = np.array([np.size(rewards) for rewards in self.samples])
        # An exact sum, so that the same rewards in another order make an equally good arm.
        sums = [math.fsum(np.asarray(rewards).data) for rewards in self.samples]
        return {"mean": sums / counts, "first": counts.cumsum() - counts, "count": counts}

    def mean(self, arm: EmpiricalArm, step: Step) -> float:
        return arm.mean

    def reward(self, arm: EmpiricalArm, step: Step) -> float:
        place = arm.count * step.uniform()
        if isinstance(place, float):
            # For one pull, NumPy's integers would take longer than the rest of the step.
            return float(self.all_samples[int(arm.first) + int(place)])
        return self.all_samples[np.int64(arm.first) + np.int64(place)]

    @property
    def known_values(self) -> tuple[float | None, ...]:
        return tuple(map(only_payout, self.samples))
