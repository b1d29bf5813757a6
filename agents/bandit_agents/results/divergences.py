"""How easily each arm of a fixed problem is told from the best one."""

import numpy as np

from bandit_gym import Problem, checks
from bandit_gym.rewards import regret
from bandit_gym.rules.arm_fields import draw_arms


def divergences_from_best(problem: Problem) -> list[float] | None:
    """0 for a best arm. It is None unless the arms are fixed and have a `divergence`."""
    if not problem.fixed or type(problem).divergence is Problem.divergence:
        return None
    arms, means = draw_arms(problem, np.zeros(1, np.uint64), 0), problem.expected_rewards
    best, found = float(means.max()), [0.0] * problem.n_arms
    for arm in np.flatnonzero(regret(best, means)).tolist():
        name = f"{type(problem).__name__}.divergence of arm {arm}"
        found[arm] = checks.check_number(name, problem.divergence(arms.one_arm(arm), best), -np.inf, np.inf)
    return found
