"""Lai and Robbins's (1985) bound: in the long run, no sound policy's regret grows slower than C · ln t."""

from bandit_agents.results.divergences import divergences_from_best
from bandit_gym import Problem
from bandit_gym.rewards import regret


def lai_robbins_constant(problem: Problem) -> float | None:
    """C = Σ gap / divergence over the worse arms. It is None unless the arms are fixed and have a `divergence`.

    Args:
        problem: The problem whose regret is bounded.
    """
    if (divergences := divergences_from_best(problem)) is None:
        return None
    means = problem.expected_rewards
    worse = [(gap, divergences[arm]) for arm, gap in enumerate(regret(float(means.max()), means).tolist()) if gap]
    if any(divergence <= 0 for _, divergence in worse):
        # Rounding has swallowed a gap: no run is long enough for the bound to hold.
        return None
    # An arm that could never be the best has an infinite divergence, and costs nothing in the long run.
    return float(sum(gap / divergence for gap, divergence in worse))
