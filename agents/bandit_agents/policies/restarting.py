import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

from bandit_agents.policies.payout_gittins import PayoutGittins
from bandit_agents.rules.change_points import (
    NO_ARM,
    RestartingPolicy,
    WatchedArm,
    WatchedRun,
    divergence_of_mean,
    whole_horizon,
)
from bandit_agents.rules.policy import Policy
from bandit_gym import checks
from bandit_gym.rewards import ROUNDING

# benchmarks/regret_changing.py measures both: what the probes cost, and how many steady runs restart.
_PROBES, _EVIDENCE = 0.35, 7.0
_MOST_PROBES = 0.25
_USUAL_POLICY = PayoutGittins()


class ProbedArm(WatchedArm):
    last_reported: float = 0.0  # the run's pulls at its latest reward


class ProbingRun(WatchedRun):
    probes_due: float = 0.0  # the sum of the rate of probes, over the rewards
    probe_rate: float = 0.0
    # The arm with the most rewards.
    favourite_pulls: float = 0.0
    favourite_mean: float = 0.0
    # The probed arm that has earned more than the favourite since its probe, and by how much.
    followed_arm: float = NO_ARM
    followed_surplus: float = 0.0


@dataclass(frozen=True)
class Restarting(RestartingPolicy[ProbedArm, ProbingRun]):
    """For arms that change. It plays any policy, and starts it again when some arm's rewards have shifted.

    A change in an arm that the policy neglects would never show, so such arms are probed in turn. A probe goes on for
    as long as it has earned more than the favourite arm would have, which ends soon unless the arm is now the better.
    Source: this library; it builds on Besson, Kaufmann, Maillard and Seznec (2022), and on Page's CUSUM test (1954).

    Args:
        policy: The policy to play.
        probing: How often to probe, as a multiple of the usual rate. With 0 it watches only what the policy pulls.

    >>> agent = Agent(Restarting(Greedy()), n_arms=2)
    >>> agent.update([0] * 108, [1.0] * 100 + [0.0] * 8)  # the third 0 is enough
    >>> agent.restarts, agent.estimates.tolist()
    ([103], [0.0, 0.0])
    """

    policy: Policy = _USUAL_POLICY
    _: KW_ONLY
    probing: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.policy, Policy):
            raise ValueError(f"policy must be a Policy such as PayoutGittins(), got {checks.shown(self.policy)}")
        if isinstance(self.policy, RestartingPolicy):
            raise ValueError(f"{self.policy.label} restarts by itself")
        checks.check_number("probing", self.probing, 0)
        for name in "reward_range", "inherited", "logging_floor", "uses_arm_features":
            vars(self)[name] = getattr(self.policy, name)

    @property
    def label(self) -> str:
        return f"Restarting({self.policy.label}{'' if self.probing == 1 else f', probing={self.probing:.12g}'})"

    def with_another_arm(self) -> Self:
        return replace(self, policy=self.policy.with_another_arm())

    def has_changed(self, arm: ProbedArm, run: ProbingRun, reward: float, predicted: float) -> bool:
        if math.isnan(predicted):
            found = self.finds_split(arm, run, reward)
            self.follow(arm, run, reward)
        else:
            # An arm's rewards shift as the policy learns whom to show it to. Its errors do not, once it has a model.
            has_model = (run.pulls if self.uses_arm_features else arm.pulls) > 2 * (run.n_features + 1)
            found = has_model and self.finds_split(arm, run, reward - predicted)
        arm.last_reported = run.pulls
        run.probes_due += run.probe_rate
        run.probe_rate = self.rate_of_probes(run)
        return found

    def evidence(self, arm: WatchedArm, run: ProbingRun, count: float, mean: float) -> float:
        return count * divergence_of_mean(arm, mean)

    def threshold(self, arm: WatchedArm, run: ProbingRun, shorter: float) -> float:
        """Higher for short stretches, since the run has held more of them."""
        return _EVIDENCE + math.log(run.pulls / shorter)

    def probed_arm(self, arms: Sequence[ProbedArm], run: ProbingRun) -> float:
        # Pending pulls count too, so that a batch gets its share of probes.
        due = run.probes_due + run.probe_rate * run.pending
        if int(due + run.probe_rate) > int(due):
            arm = arms[int(due) % len(arms)]
            if is_neglected(arm, run):
                return arm.number
        awaits_reward = run.followed_arm != NO_ARM and arms[int(run.followed_arm)].pending > 0
        return NO_ARM if awaits_reward else run.followed_arm

    def rate_of_probes(self, run: ProbingRun) -> float:
        """√(K · episodes / T) balances their cost against that of a change that goes unseen."""
        # With no horizon, this makes as many probes by any time as if that time had been the horizon.
        length = whole_horizon(run, 4.0)
        # A probe costs about what the favourite pays, and can gain no more than what it falls short of the top.
        one_reward = run.width / max(run.favourite_pulls, 1.0)
        gain, cost = run.high - run.favourite_mean + one_reward, run.favourite_mean - run.low + one_reward
        odds = gain / cost if 0 < gain < cost < math.inf else 1.0
        return min(self.probing * _PROBES * math.sqrt(odds * run.n_arms * (run.restarts + 1) / length), _MOST_PROBES)

    def follow(self, arm: ProbedArm, run: ProbingRun, reward: float) -> None:
        is_favourite = arm.pulls >= run.favourite_pulls
        if is_favourite:
            run.favourite_pulls, run.favourite_mean = arm.pulls, arm.watched_first + arm.watched_total / arm.watched
        surplus, rounding = reward - run.favourite_mean, ROUNDING * (abs(reward) + abs(run.favourite_mean))
        if surplus > rounding and arm.number != run.followed_arm and is_neglected(arm, run):
            run.followed_arm, run.followed_surplus = arm.number, 0.0
        if arm.number == run.followed_arm:
            run.followed_surplus += surplus
            if is_favourite or run.followed_surplus <= rounding:
                run.followed_arm = NO_ARM


def is_neglected(arm: ProbedArm, run: ProbingRun) -> bool:
    """Whether half a round of probes has passed since its latest reward."""
    return (run.pulls - arm.last_reported) * run.probe_rate >= run.n_arms / 2
