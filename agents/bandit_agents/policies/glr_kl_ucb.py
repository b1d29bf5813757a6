import math
from collections.abc import Sequence
from dataclasses import dataclass

from bandit_agents.policies.kl_ucb import KLUCB
from bandit_agents.policies.maths import kl, unit
from bandit_agents.rules.change_points import NO_ARM, RestartingPolicy, WatchedArm, WatchedRun, whole_horizon
from bandit_agents.rules.policy import Policy
from bandit_gym.checks import check_number


@dataclass(frozen=True)
class GLRKLUCB(RestartingPolicy[WatchedArm, WatchedRun]):
    """KL-UCB, started again on all arms when a likelihood ratio test finds that one has changed.

    An arm's n rewards are split in two, and the test fires if the parts' n · kl add up to more than ln(n^1.5 · √T).
    After e - 1 restarts, a share α · √(e K ln T / T) of the pulls goes to the arms in turn. With no horizon, or past
    it, T is the pulls so far.
    Source: Besson, Kaufmann, Maillard and Seznec, "Efficient change-point detection for tackling piecewise-stationary
    bandits", 2022, with global restarts. They try every fifth split at every tenth pull; this tries `Restarting`'s.

    Args:
        alpha: α, which multiplies the share of the pulls that go to the arms in turn.

    >>> agent = Agent(GLRKLUCB(), n_arms=2, reward_range=(0, 1), horizon=10_000)
    >>> agent.update([0] * 108, [1.0] * 100 + [0.0] * 8)  # three zeros give 13.6, against 11.6; two 9.8, against 11.5
    >>> agent.restarts
    [103]
    """

    reward_range = "required"

    alpha: float = 1.0

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0)

    @property
    def policy(self) -> Policy:
        return KLUCB()

    def has_changed(self, arm: WatchedArm, run: WatchedRun, reward: float, predicted: float) -> bool:
        return self.finds_split(arm, run, reward)

    def evidence(self, arm: WatchedArm, run: WatchedRun, count: float, mean: float) -> float:
        usual = unit(arm.mean, run)
        return count * kl(unit(arm.watched_first + mean, run), usual) if 0 < usual < 1 else 0.0

    def threshold(self, arm: WatchedArm, run: WatchedRun, shorter: float) -> float:
        return math.log(arm.pulls**3 * whole_horizon(run, 1.0)) / 2

    def probed_arm(self, arms: Sequence[WatchedArm], run: WatchedRun) -> float:
        length = whole_horizon(run, 1.0)
        share = self.alpha * math.sqrt((run.restarts + 1) * run.n_arms * math.log(length) / length)
        if share == 0:
            return NO_ARM
        turn = (run.pulls_before_restart + run.pulls + run.pending) % max(len(arms) // share, len(arms) + 1) - 1
        return turn if turn < len(arms) else NO_ARM
