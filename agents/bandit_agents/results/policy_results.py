"""The runs of one policy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bandit_agents.results import statistics
from bandit_agents.results.described import Description
from bandit_agents.results.experiment import (
    OPTIMAL,
    RECOMMENDED,
    REGRET,
    REWARD,
    SIMPLE_REGRET,
    SQUARED_REGRET,
    STEPS,
    Block,
    Experiment,
)
from bandit_agents.results.stuck_runs import stuck_allowance
from bandit_gym.problems import Floats


@dataclass(frozen=True, eq=False)
class PolicyResults:
    """The runs of one policy. Each array has an entry for each run. What cannot be known is NaN.

    Args:
        experiment: What was played.
        block: The numbers that the runs gave.
        description: The policy's name and parameters, as plain data.
        policy: The policy; None for a user's own that was loaded from a file.
    """

    experiment: Experiment = field(repr=False)
    block: Block = field(repr=False)
    description: Description
    policy: object = field(repr=False)

    @property
    def regret(self) -> Floats:
        """For each run, the sum over steps of the best mean minus the pulled arm's mean. NaN if the arms react."""
        return self.block.totals[REGRET, :]

    @property
    def total_reward(self) -> Floats:
        return self.block.totals[REWARD, :]

    @property
    def optimal_share(self) -> Floats:
        return self.block.totals[OPTIMAL, :] / self.block.ends[STEPS, :]

    @property
    def steps(self) -> NDArray[np.int64]:
        """The pulls that each run made. They are fewer than the experiment's steps if a rule stopped it."""
        return self.block.ends[STEPS, :].astype(np.int64)

    @property
    def recommended(self) -> NDArray[np.int64]:
        """The arm that each run named at its end, or -1 where that is unknown."""
        return np.nan_to_num(self.block.ends[RECOMMENDED, :], nan=-1).astype(np.int64)

    @property
    def simple_regret(self) -> Floats:
        """For each run, the best arm's mean minus that of the arm that it named."""
        return self.block.ends[SIMPLE_REGRET, :]

    @property
    def error_rate(self) -> float:
        """The share of runs that named a wrong arm: one that is further from the best than the rule's tolerance."""
        tolerance = self.experiment.stop.parameters.get("tolerance", 0) if self.experiment.stop else 0
        return math.nan if np.isnan(self.simple_regret).any() else float(np.mean(self.simple_regret > tolerance))

    @property
    def pulls(self) -> NDArray[np.int64]:
        """In the shape (runs, arms)."""
        return self.block.pulls

    @property
    def restarts(self) -> NDArray[np.int64]:
        """How often a `Restarting` policy started again in each run."""
        return self.block.restarts

    @property
    def curve(self) -> dict[str, Floats | NDArray[np.int64]]:
        """Means over the runs: the regret so far, and the reward and optimal share since the last checkpoint."""
        steps, runs = self.experiment.checkpoints, self.experiment.runs
        means = self.block.curves / runs
        per_step = np.diff(means, axis=0, prepend=0) / np.diff(steps, prepend=0)[:, None]
        if self.experiment.stop:
            # Of the pulls that were made: runs that have stopped make none.
            ends = np.sort(self.steps)
            before = np.searchsorted(ends, steps)
            made = np.diff(np.append(0, ends.cumsum())[before] + steps * (runs - before), prepend=0)[:, None]
            per_step = np.diff(self.block.curves, axis=0, prepend=0) / np.where(made, made, np.nan)
        variance = np.maximum(means[:, SQUARED_REGRET] - means[:, REGRET] ** 2, 0) * runs / max(runs - 1, 1)
        # The shape of the runs' spread is kept for the last step only, and stands in for the earlier ones.
        margin = np.sqrt(variance) * statistics.margin_in_deviations(runs, abs(statistics.skewness(self.regret)))
        return {
            "step": steps,
            "regret": means[:, REGRET],
            "regret_margin": np.hypot(margin, self.stuck_allowance),
            "reward": per_step[:, REWARD],
            "optimal_share": per_step[:, OPTIMAL].clip(0, 1),
            # A stuck run can only add to the regret.
            "regret_margin_below": margin,
        }

    @property
    def loss(self) -> Floats:
        """What policies are ranked by: a run's steps under a stopping rule, else its regret, else minus its reward."""
        if self.experiment.stop:
            return self.block.ends[STEPS, :]
        return self.regret if self.regret_known else -self.total_reward

    @property
    def regret_known(self) -> bool:
        return not np.isnan(self.regret).any()

    @property
    def regret_margin(self) -> float:
        """Half the width of the 95% interval for the mean regret, which allows for a stuck run to come."""
        return math.hypot(statistics.margin(self.regret), self.stuck_allowance[-1])

    @property
    def total_reward_margin(self) -> float:
        return math.hypot(statistics.margin(self.total_reward), self.stuck_allowance[-1])

    @cached_property
    def stuck_allowance(self) -> Floats:
        """At each checkpoint, what runs that settle on a wrong arm may add to the mean regret."""
        return stuck_allowance(self.experiment, self.block)


# `Results`, or any labels for some of its policies.
ByLabel = Mapping[str, PolicyResults]
# The settings that a study varies, with their values in one of its experiments.
Settings = dict[str, object]
# A single experiment is a study of one part, with no settings.
Study = Sequence[tuple[Settings, ByLabel]]


def regret_known(results: ByLabel) -> bool:
    return all(result.regret_known for result in results.values())


def why_no_regret(*study: ByLabel) -> str:
    if any(experiment_of(results).problem.reacts for results in study):
        return "these arms react to pulls, so there is no best arm to measure regret against"
    return "this environment does not tell its regret or its best arm"


def experiment_of(results: ByLabel) -> Experiment:
    if not results:
        raise ValueError("there is nothing to show: the results hold no policy")
    return next(iter(results.values())).experiment
