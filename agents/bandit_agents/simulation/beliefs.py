"""What the agent of one run believed as it went."""

import numpy as np
from numpy.typing import NDArray

from bandit_agents.agent import training
from bandit_agents.agent.agent import Agent
from bandit_agents.policies import Policy
from bandit_agents.results.policy_results import PolicyResults
from bandit_gym.problems import Floats

Integers = NDArray[np.int64]


def beliefs(
    result: PolicyResults, run: int, pulled: Integers, rewards: Floats, arms: Integers
) -> tuple[Integers, Floats, Floats]:
    """Some steps of the run, and at each the estimates of these arms and their standard errors.

    The run's rewards are shown to a new agent, each at the step at which it arrived.
    """
    experiment, problem = result.experiment, result.experiment.problem
    if not isinstance(result.policy, Policy) or problem.n_features:
        raise ValueError("beliefs can be drawn only for a Policy, on a problem with no context")
    settings = experiment.steps, experiment.batch_size, experiment.delay, experiment.seed
    arrivals = np.fromiter(training.arrivals(*settings, run), np.int64, len(pulled))
    order = np.argsort(arrivals, kind="stable")
    pulled, rewards = pulled[order], rewards[order]
    steps = np.unique(np.minimum(experiment.checkpoints, len(pulled)))
    seen = np.searchsorted(arrivals[order], steps, side="right")

    agent = Agent(
        result.policy,
        problem.n_arms,
        problem.reward_range,
        horizon=experiment.steps,
        seed=0,
        compiled=experiment.compiled,
    )
    estimates, forgotten = np.empty((len(steps), len(arms))), np.zeros(len(steps), np.int64)
    for row, (start, end) in enumerate(zip([0, *seen], seen, strict=False)):
        if end > start:
            agent.update(pulled[start:end], rewards[start:end])
        estimates[row], forgotten[row] = agent.estimates[arms], max(agent.restarts, default=0)
    errors = [_standard_errors(rewards, np.flatnonzero(pulled == arm), forgotten, seen) for arm in arms]
    return steps, estimates, np.transpose(errors)


def _standard_errors(rewards: Floats, places: Integers, starts: Integers, ends: Integers) -> Floats:
    """Of the mean of the rewards at those of these places that lie between each start and end; infinite if none do."""
    own, first, last = rewards[places] - rewards.mean(), np.searchsorted(places, starts), np.searchsorted(places, ends)
    totals = [np.append(0, np.cumsum(values)) for values in (own, own * own)]
    counts, (sums, squares) = last - first, (total[last] - total[first] for total in totals)
    pulls = np.where(counts, counts, np.nan)
    # A few equal rewards prove little, so each arm starts with one deviation of half the rewards' range.
    spread = np.maximum(squares - sums * sums / pulls, 0) + np.ptp(rewards) ** 2 / 4
    return np.where(counts, np.sqrt(spread) / pulls, np.inf)
