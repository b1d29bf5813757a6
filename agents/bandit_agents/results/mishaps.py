"""The rare run that settles on a wrong arm. It can decide a policy's mean regret, though no run so far has met it."""

import math

import numpy as np
from numpy.typing import NDArray

from bandit_agents.results.statistics import TAIL
from bandit_gym import GaussianBandit, KArmedBandit, Problem
from bandit_gym.problems import Floats
from bandit_gym.rewards import regret

# An event that n runs have not met may still have the rate UNMET / n.
UNMET = -math.log(TAIL)
# From a normal distribution's median to its quartile, in deviations.
_QUARTILE = 0.675


def mishap_allowance(
    problem: Problem, pulls: NDArray[np.int64], noise: float, steps: Floats, mean_regret: Floats, bad_regret: float
) -> Floats:
    """How much such runs may add to the mean regret after each of `steps`, of which the last is the horizon.

    Their rate is the lower of two bounds: what so many runs could have missed, and the chance that a wrong arm
    looks best after as many pulls as the policy gives it.

    Args:
        problem: Only arms whose means are the same in every run can be judged.
        pulls: Of each run and arm.
        noise: The variance of the rewards that were paid.
        steps: Increasing.
        mean_regret: At those steps.
        bad_regret: The final regret of a bad run. Milder mishaps have been met, so the next arm counts too.
    """
    allowance = np.zeros(len(steps))
    if not mean_regret[-1] > 0 or problem.redrawn or problem.varies:
        return allowance
    means = problem.expected_rewards
    gaps, variances = regret(means.max(), means), _variances(problem, noise)
    ranked = np.argsort(gaps, kind="stable")
    wrong = ranked[gaps[ranked] > 0]
    for arm in {*wrong[:1], *wrong[gaps[wrong] * steps[-1] > bad_regret][:1]}:
        # Earlier in a run, the arm has had fewer pulls.
        evidence = _evidence(pulls[:, arm]) * np.maximum(mean_regret / mean_regret[-1], 0)
        # To be settled on, it must look better than the best arm, and than the one just above it.
        chance = np.ones(len(steps))
        for better in {ranked[0], ranked[gaps[ranked] < gaps[arm]][-1]}:
            chance *= _chance_to_mislead(means[better] - means[arm], variances[better] + variances[arm], evidence)
        cost = np.maximum(gaps[arm] * steps - mean_regret, 0)
        # One more run may be misled only for a while, and what it lost then stays lost.
        passing = np.maximum.accumulate(np.minimum(chance, 1 / len(pulls)) * cost)
        allowance = np.max([allowance, passing, np.minimum(chance, UNMET / len(pulls)) * cost], axis=0)
    return allowance


def _evidence(pulls: NDArray[np.int64]) -> float:
    """A typical run's pulls of an arm, as the size of a fixed test that is as sure.

    Counts that differ between runs by more than random exploration would explain show a policy that pulls on
    while it is in doubt. Such a sequential test is as sure as a fixed one of up to four times its size.
    """
    # The lower half only: the upper half is also spread by runs that were misled for a while.
    low, typical = np.percentile(pulls, [25, 50])
    return float(typical + 6 * np.clip(typical - low - _QUARTILE * math.sqrt(typical), 0, typical / 2))


def _chance_to_mislead(gap: float, variance: float, pulls: Floats) -> Floats:
    """Chernoff's bound on the chance that the worse of two normal arms has the higher mean after these pulls."""
    return np.exp(-pulls * (gap * gap / variance / 2)) if variance else np.where(pulls < 1, 1.0, 0.0)


def _variances(problem: Problem, noise: float) -> Floats:
    if type(problem) is KArmedBandit:
        chances = np.array(problem.probabilities)
        return np.asarray(np.square(problem.values) * chances * (1 - chances))
    if type(problem) is GaussianBandit:
        return np.square(problem.deviations, dtype=np.float64)
    return np.full(problem.n_arms, noise)
