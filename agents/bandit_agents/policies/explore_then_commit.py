import math
from collections.abc import Sequence
from dataclasses import dataclass

from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_gym.checks import MAX_STEPS, check_integer
from bandit_gym.rewards import regret


class TrialArm(Arm):
    test_size: float = 0.0  # the pulls that were sent to it during the test
    test_mean: float = 0.0


class TrialRun(Run):
    testing: float = 1.0
    best_test_mean: float = 0.0


@dataclass(frozen=True)
class ExploreThenCommit(Policy[TrialArm, TrialRun]):
    """The A/B test: pulls every arm `pulls_per_arm` times, then keeps to the best mean for good.

    Each round of the test goes through the arms in a new random order. With late feedback the test runs on until its
    results are in, and all of them count.
    Source: Lattimore and Szepesvári, "Bandit Algorithms", 2020, chapter 6.

    Args:
        pulls_per_arm: The size of the test.

    >>> agent = Agent(ExploreThenCommit(pulls_per_arm=1), n_arms=2)
    >>> agent.update([0, 1, 1, 1], [1.0, 2.0, -9.0, -9.0])  # later results change nothing
    >>> agent.act()
    1
    """

    pulls_per_arm: int = 100

    def __post_init__(self) -> None:
        check_integer("pulls_per_arm", self.pulls_per_arm, 1, MAX_STEPS)

    def survey(self, arms: Sequence[TrialArm], run: TrialRun) -> None:
        fewest, best = math.inf, -math.inf
        for arm in arms:
            fewest, best = min(fewest, arm.pulls), max(best, arm.test_mean)
        run.testing, run.best_test_mean = self.is_under_test(fewest, run.pulls, run), best

    def score(self, arm: TrialArm, run: TrialRun) -> float:
        if run.testing:
            # Explore: of the arms that need more results, the one that was chosen least.
            return -arm.chosen if self.is_under_test(arm.pulls, run.pulls, run) else -math.inf
        # Commit: the best mean of the test. After a draw, the arm that won the toss stays the winner.
        won = (arm.chosen > arm.test_size) & (regret(run.best_test_mean, arm.test_mean) == 0)
        return math.inf if won else arm.test_mean

    def learn_every_arm(self, arm: TrialArm, run: TrialRun, reward: float, pulled: bool) -> None:
        was_under_test = self.is_under_test(arm.pulls - pulled, run.pulls - 1, run)
        arm.test_size = max(arm.test_size, arm.chosen * was_under_test)
        if arm.pulls <= arm.test_size:
            arm.test_mean = arm.mean

    def is_under_test(self, pulls: float, all_pulls: float, run: Run) -> bool:
        return (pulls < self.pulls_per_arm) | (all_pulls < self.pulls_per_arm * run.n_arms)
