"""Functions for policies' rules: the draws, each of which takes the run first, and some arithmetic.

`math.log` and `math.exp` work in a rule too, and suit a number that all arms share. For a number that
differs from arm to arm, `log` and `exp` here are several times faster, as they compile to vector instructions.
"""

import numpy as np

from bandit_agents.rules.divergence import kl
from bandit_agents.rules.fields import Run
from bandit_gym.random.distributions import beta, binomial, exponential, gamma, poisson, student
from bandit_gym.random.elementary import exp, log

__all__ = [
    "beta",
    "binomial",
    "exp",
    "exponential",
    "gamma",
    "generator",
    "kl",
    "log",
    "normal",
    "poisson",
    "student",
    "uniform",
    "unit",
]


def uniform(run: Run) -> float:
    """A draw from U(0, 1)."""
    return run.uniform()


def normal(run: Run) -> float:
    """A draw from N(0, 1)."""
    return run.normal()


def generator(run: Run) -> np.random.Generator:
    """A NumPy generator that follows the run's seed, for any other draw. It needs `compiled=False`."""
    return np.random.Generator(np.random.PCG64(int(run.uniform() * 2**53)))


def unit(reward: float, run: Run) -> float:
    """A reward or a mean, moved from the reward range to [0, 1]."""
    return np.float64(min(max((reward - run.low) / run.width, 0.0), 1.0))
