"""Whether an arm's latest rewards differ from its earlier ones: a generalised likelihood ratio (GLR) test.

Source: Besson, Kaufmann, Maillard and Seznec, "Efficient change-point detection for tackling piecewise-stationary
bandits", 2022. They keep every reward. Here the latest 1, 2, 3, 4, 6, 8, 12, 16, ... rewards are set against the rest,
which takes logarithmic memory, and four comparisons a reward on average.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bandit_agents.rules.divergence import kl
from bandit_agents.rules.fields import Floats
from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_agents.rules.rule import ArmType, Fields, Rule, RunType

NO_ARM = -1
KEPT_RESTARTS = 100
# Level j keeps the arm's total after each of the latest four multiples of 2^j rewards.
_LEVELS, _MARKS = 30, 4


class WatchedArm(Arm):
    watched: float = 0.0  # the rewards that the test has seen
    # The others are measured from the first of those, so that a large offset costs no digits.
    watched_first: float = 0.0
    watched_total: float = 0.0
    watched_squares: float = 0.0
    watched_low: float = 0.0
    watched_high: float = 0.0
    watched_totals: Floats = np.zeros((_LEVELS, _MARKS))


class WatchedRun(Run):
    restarts: float = 0.0
    # For the latest restarts, in a ring: the rewards seen until then.
    restart_times: Floats = np.zeros(KEPT_RESTARTS)

    if TYPE_CHECKING:
        pulls_before_restart: float  # the rewards before the latest restart, which the engine counts


@dataclass(frozen=True)
class RestartingPolicy(Policy[ArmType, RunType]):
    """Plays `self.policy`, and has the engine start it again when an arm has changed.

    The two share their arms and their run. A restart puts all fields back but the run's record of restarts.
    """

    if TYPE_CHECKING:

        @property
        def policy(self) -> Policy: ...

    def has_changed(self, arm: ArmType, run: RunType, reward: float, predicted: float) -> bool:
        """After the policy has learned a reward. `predicted` is what it expected in this context, or NaN if none."""
        return False

    def probed_arm(self, arms: Sequence[ArmType], run: RunType) -> float:
        """The number of an arm to pull whatever the policy wants, if it is available; or NO_ARM."""
        return NO_ARM

    def evidence(self, arm: WatchedArm, run: RunType, count: float, mean: float) -> float:
        """The logarithm of how unlikely this mean is, for so many of the arm's rewards, if all of them are alike."""
        raise NotImplementedError

    def threshold(self, arm: WatchedArm, run: RunType, shorter: float) -> float:
        """The evidence that a split needs, if its shorter part has so many rewards."""
        raise NotImplementedError

    def finds_split(self, arm: WatchedArm, run: RunType, reward: float) -> bool:
        """Show the test a reward. Each length of the latest rewards is tried again when it has moved on by a mark."""
        _add_reward(arm, reward)
        count, found = int(arm.watched), False
        for level in range(_LEVELS):
            mark = count >> level
            for back in range(_MARKS - 1 if level else 1, min(_MARKS + 1, mark)):
                found |= self.differs(arm, run, float(back << level), arm.watched_totals[level, (mark - back) % _MARKS])
            arm.watched_totals[level, mark % _MARKS] = arm.watched_total
            if mark % 2:
                break
        return found

    def differs(self, arm: WatchedArm, run: RunType, later: float, total_before: float) -> bool:
        """Whether so many of the latest rewards differ from those before, which have this total."""
        earlier = arm.watched - later
        before, after = total_before / earlier, (arm.watched_total - total_before) / later
        needed = self.threshold(arm, run, min(earlier, later))
        # The χ² statistic bounds the evidence, and needs no logarithms.
        if (after - before) ** 2 * earlier * later <= needed * variance_of(arm) * arm.watched:
            return False
        return self.evidence(arm, run, earlier, before) + self.evidence(arm, run, later, after) > needed

    def arm_fields(self, run: Run) -> Fields:
        return self._joined(self.policy.arm_fields(run), Rule.arm_fields(self, run))

    def run_fields(self, run: Run) -> Fields:
        return self._joined(self.policy.run_fields(run), super().run_fields(run))

    @property
    def built_in(self) -> bool:
        return super().built_in and self.policy.built_in

    def _joined(self, its: Fields, ours: Fields) -> Fields:
        if both := its.keys() & ours.keys():
            raise ValueError(f"{self.policy.label} has a field {min(both)!r}, as {type(self).__name__} has; rename it")
        return {**its, **ours}


def whole_horizon(run: WatchedRun, otherwise: float) -> float:
    """From the first pull, before any restart. If it is unknown or has passed, `otherwise` times the pulls so far."""
    known = run.pulls < run.horizon < math.inf
    return run.pulls_before_restart + run.horizon if known else otherwise * max(run.pulls_before_restart + run.pulls, 1)


def variance_of(arm: WatchedArm) -> float:
    return max(arm.watched_squares / arm.watched - (arm.watched_total / arm.watched) ** 2, 0.0)


def divergence_of_mean(arm: WatchedArm, mean: float) -> float:
    """The least divergence of rewards with this mean from rewards with the arm's mean, variance and extremes.

    It is that of a coin with one side at the extreme (Hoeffding, 1963, theorem 3). So it is exact for an arm that pays
    two amounts, whatever they are, and one wild reward is no more evidence than one rare payout.
    """
    usual, variance = arm.watched_total / arm.watched, variance_of(arm)
    reach = (arm.watched_high if mean > usual else arm.watched_low) - usual
    if variance == 0 or reach == 0:
        return 0.0
    chance = variance / (variance + reach * reach)
    return kl(min(chance + (1 - chance) * (mean - usual) / reach, 1.0), chance) if chance < 1 else 0.0


def _add_reward(arm: WatchedArm, reward: float) -> None:
    arm.watched_first = arm.watched_first if arm.watched else reward
    shifted = reward - arm.watched_first
    arm.watched += 1
    arm.watched_total += shifted
    arm.watched_squares += shifted * shifted
    arm.watched_low, arm.watched_high = min(arm.watched_low, shifted), max(arm.watched_high, shifted)
