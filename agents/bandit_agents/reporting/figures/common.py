"""What the figures of results share."""

from collections.abc import Iterable, Mapping

import numpy as np

from bandit_agents.results.experiment import Experiment
from bandit_agents.results.policy_results import PolicyResults
from bandit_gym.envs.episodes import Stretch
from bandit_gym.problems import Floats
from bandit_gym.random import streams

# `Results`, or any labels for some of its policies.
ByLabel = Mapping[str, PolicyResults]

# Regrets that differ by more than this factor go on a log axis, or the good policies would all lie at zero.
_WIDE_SPREAD = 15


def experiment_of(results: ByLabel) -> Experiment:
    if not results:
        raise ValueError("there is nothing to draw: the results hold no policy")
    return next(iter(results.values())).experiment


def first_means(experiment: Experiment, runs: range) -> Floats:
    """The arms' means at the start of these runs, in the shape (runs, arms)."""
    means = Stretch.start(experiment.problem, experiment.keys(streams.EPISODES, runs)).expected_rewards(0)
    return np.broadcast_to(means, (len(runs), experiment.problem.n_arms))


def regret_known(results: ByLabel) -> bool:
    return all(result.regret_known for result in results.values())


def require_regret(results: ByLabel) -> None:
    if not regret_known(results):
        raise ValueError("this environment does not tell its regret or its best arm: draw the reward instead")


def spread_widely(values: Iterable[float]) -> bool:
    """Whether the values call for a log axis. Regret in hindsight can be negative, which such an axis would hide."""
    values = [value for value in values if value != 0]
    return bool(values and min(values) > 0 and max(values) > _WIDE_SPREAD * min(values))
