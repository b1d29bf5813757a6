"""Lai and Robbins's (1985) bound: in the long run, no sound policy's regret grows slower than C · ln t."""

import numpy as np

from bandit_gym import Problem, checks
from bandit_gym.rewards import regret
from bandit_gym.rules.arm_fields import draw_arms


def lai_robbins_constant(problem: Problem) -> float | None:
    """C = Σ gap / divergence over the worse arms. It is None unless the arms are fixed and have a `divergence`.

    Args:
        problem: The problem whose regret is bounded.
    """
    if not problem.fixed or type(problem).divergence is Problem.divergence:
        return None
    arms = draw_arms(problem, np.zeros(1, np.uint64), 0)
    means = problem.expected_rewards
    best, constant = float(means.max()), 0.0
    gaps = regret(best, means)
    for arm in np.flatnonzero(gaps).tolist():
        given = problem.divergence(arms.one_arm(arm), best)
        divergence = checks.check_number(f"{type(problem).__name__}.divergence of arm {arm}", given, -np.inf, np.inf)
        if divergence <= 0:
            # Rounding has swallowed the gap: no run is long enough for the bound to hold.
            return None
        # An arm that could never be the best has an infinite divergence, and costs nothing in the long run.
        constant += float(gaps[arm]) / divergence
    return constant
