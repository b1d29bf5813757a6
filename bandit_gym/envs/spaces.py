"""The observation space of a problem."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from bandit_gym.problems import Problem


def observation_space(problem: Problem) -> "Box | Discrete[np.int64]":
    if not problem.n_features:
        return Discrete(1)
    # Gymnasium's checker warns about infinite bounds, and about equal ones.
    # With float32, an agent would not see the numbers that `simulate` shows it.
    # Where the problem gives no bound, the space's samples still fit a network's float32.
    largest = float(np.finfo(np.float32).max)
    low, high = np.nan_to_num(problem.context_range, posinf=largest, neginf=-largest).tolist()
    return Box(low, high if low < high else low + abs(low) + 1, problem.context_shape, np.float64)
