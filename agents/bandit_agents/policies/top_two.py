import math
from collections.abc import Sequence
from dataclasses import dataclass

from bandit_agents.policies.maths import uniform
from bandit_agents.rules.moments import ExtremesRun, MomentsArm, learn_moments, spread, variance_growth
from bandit_agents.rules.policy import Policy
from bandit_gym.checks import check_number

# Means that agree this closely are tied, so that rounding, and with it the rewards' units, breaks no tie.
_TIED = 1e-9
# Below any challenger's score.
_LAST = -1e300


class TopTwoRun(ExtremesRun):
    leader: float = -1.0  # its number, or -1 while no arm is alone in the lead
    leaders_variance: float = 0.0  # of its mean
    leaders_third: float = 0.0  # the third central moment of its mean
    leaders_turn: float = 0.0


@dataclass(frozen=True)
class TopTwo(Policy[MomentsArm, TopTwoRun]):
    """Finds the best arm in few pulls, whatever they earn. It pulls the leader or its closest challenger.

    The leader has the highest mean. The challenger has the least z² / 2 + ln n, where z is its gap to the leader in
    standard errors. By default the leader is pulled while its n² / variance is below the sum of the others', which
    is the best balance for normal rewards (Glynn and Juneja, 2004).
    Source: EB-TCI in Jourdan, Degenne, Baudry, de Heide and Kaufmann, "Top two algorithms revisited", 2022, with
    each arm's own variance and skew in place of a known family of rewards.

    Args:
        leader_share: A fixed chance of pulling the leader, such as the paper's 0.5. By default the variances set it.
        tolerance: Is added to each gap. Give the stopping rule's, so that near ties do not take all the pulls.

    >>> agent = Agent(TopTwo(), n_arms=3, reward_range=(0, 1))
    >>> agent.update([0] * 200 + [1] * 40 + [2] * 40, [1, 0] * 100 + [1, 1, 0, 0, 0] * 8 + [0] * 40)
    >>> agent.act()  # the leader, at 0.5, is well known; 0.4 is a closer challenger than 0
    1
    """

    leader_share: float | None = None
    tolerance: float = 0.0

    reward_range = "optional"
    order_free = True

    def __post_init__(self) -> None:
        if self.leader_share is not None:
            check_number("leader_share", self.leader_share, 0.01, 0.99)
        check_number("tolerance", self.tolerance, low=0)

    def learn(self, arm: MomentsArm, run: TopTwoRun, reward: float) -> None:
        learn_moments(arm, run, reward)

    def survey(self, arms: Sequence[MomentsArm], run: TopTwoRun) -> None:
        leaders, lead, rest = 0, 0.0, 0.0
        for arm in arms:
            n, gap = arm.pulls + arm.pending, run.best_mean - arm.mean
            if arm.pulls > 0 and gap <= _TIED * (run.highest - run.lowest):
                variance, third = spread(arm, run, False)
                leaders, lead = leaders + 1, n * n / variance if variance > 0 else math.inf
                run.leader, run.leaders_variance, run.leaders_third = arm.number, variance / n, third / (n * n)
            elif arm.pulls > 0:
                # The gap keeps a rival that hardly varies from sending every pull to the leader.
                rest += n * n * n / (n * spread(arm, run, True)[0] + gap * gap)
        run.leader = run.leader if leaders == 1 else -1.0
        turn = lead < rest * (1 - _TIED) if self.leader_share is None else uniform(run) < self.leader_share
        run.leaders_turn = 1.0 if turn and leaders == 1 else 0.0

    def score(self, arm: MomentsArm, run: TopTwoRun) -> float:
        n = arm.pulls + arm.pending
        if n == 0:
            return math.inf
        if run.leaders_turn:
            return 1.0 if arm.number == run.leader else 0.0
        if arm.number == run.leader:
            return _LAST
        if arm.pulls == 0:
            return -math.log(n)
        gap, share = run.best_mean - arm.mean + self.tolerance, 1 / n
        variance, third = spread(arm, run, True)
        variance, third = run.leaders_variance + variance * share, run.leaders_third - third * share * share
        z_squared = gap * gap / (variance * variance_growth(gap, variance, third)) if variance > 0 else 0.0
        return -(z_squared / 2 + math.log(n))
