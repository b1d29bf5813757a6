import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bandit_agents.policies.maths import uniform
from bandit_agents.rules.fields import Floats
from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_gym import checks
from bandit_gym.rewards import ROUNDING

_EPSILON = sys.float_info.epsilon


class DuelArm(Arm):
    due: float = 0.0  # it is pulled in this round if it has been chosen fewer times than this
    # Where its running totals lie in `run.memory`. Page p holds those after 2^p to 2^(p + 1) - 1 rewards.
    pages: Floats = np.zeros(checks.MAX_STEPS.bit_length())


class DuelRun(Run):
    rounds: float = 0.0
    used: float = 0.0  # floats of `run.memory`


@dataclass(frozen=True)
class RBSDA(Policy[DuelArm, DuelRun]):
    """Random-block sub-sampling duels. It needs no range and no noise level.

    The leader is the arm with the most rewards. In each round, every arm with fewer, say n, is compared with n
    rewards in a row of the leader's, from a random start. Those that earned at least as much are pulled, or the
    leader if there are none. It keeps every reward, in at most 16 bytes each.
    A live agent reserves up to twice that. The paper's theory forces √ln r pulls where this has √ln(r / K).
    Source: Baudry, Kaufmann and Maillard, "Sub-sampling for efficient non-parametric bandit exploration", 2020.

    Args:
        forced_exploration: In round r of K arms, each arm is brought up to this times √ln(r / K) pulls, rounded down.
            The paper's experiments have 0. An arm whose first reward is below all of the leader's is then lost.

    >>> agent = Agent(RBSDA(), n_arms=3, seed=0)
    >>> agent.update([0, 0, 0, 1, 2], [5.0, 6.0, 7.0, 4.0, 8.0])  # only arm 2 can beat one of the leader's rewards
    >>> agent.act()
    2
    """

    forced_exploration: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        checks.check_number("forced_exploration", self.forced_exploration, low=0)

    def memory(self, n_arms: int, pulls: int) -> int:
        return 2 * pulls

    def set_probabilities(self, arms: Sequence[DuelArm], run: DuelRun) -> None:
        round_is_over = True
        for arm in arms:
            round_is_over &= arm.chosen >= arm.due
        if round_is_over:
            self.hold_duels(arms, run)
        for arm in arms:
            arm.probability = 1.0 if arm.chosen < arm.due else 0.0

    def hold_duels(self, arms: Sequence[DuelArm], run: DuelRun) -> None:
        run.rounds += 1
        leader, challenged = _leader(arms, run), False
        forced = max(self.forced_exploration * math.sqrt(math.log(max(run.rounds / run.n_arms, 1.0))), 1.0)
        for arm in arms:
            # Counting pending pulls here keeps one lucky arm from taking a whole batch.
            behind = arm.pulls + arm.pending < leader.pulls + leader.pending
            if behind and (arm.pulls + arm.pending + 1 <= forced or _wins(arm, leader, run)):
                arm.due, challenged = arm.chosen + 1, True
        if not challenged:
            leader.due = leader.chosen + 1

    def learn(self, arm: DuelArm, run: DuelRun, reward: float) -> None:
        page, offset = _place(arm.pulls)
        if offset == 0:
            arm.pages[page] = run.used
            run.used += arm.pulls
        run.memory[int(arm.pages[page]) + offset] = _total(arm, run, arm.pulls - 1) + reward


def _leader(arms: Sequence[DuelArm], run: DuelRun) -> DuelArm:
    """The arm with the most rewards. Among those the highest mean leads, and among those any."""
    leader, ties = arms[0], 0
    for arm in arms:
        ahead = arm.pulls - leader.pulls
        if ahead == 0 and abs(arm.mean - leader.mean) > ROUNDING * abs(leader.mean):
            ahead = arm.mean - leader.mean
        ties = 1 if ahead > 0 else ties + (ahead == 0)
        if ahead > 0 or (ahead == 0 and ties > 1 and uniform(run) * ties < 1):
            leader = arm
    return leader


def _wins(arm: DuelArm, leader: DuelArm, run: DuelRun) -> bool:
    # As in the authors' code, which gave the published results, no block holds the leader's latest reward.
    skipped = float(int(uniform(run) * (leader.pulls - arm.pulls)))
    own, start, end = (
        _total(arm, run, arm.pulls),
        _total(leader, run, skipped),
        _total(leader, run, skipped + arm.pulls),
    )
    # A draw is a win, and rounding in the totals must not turn it into a loss.
    return own >= end - start - _EPSILON * arm.pulls * (abs(own) + abs(start) + abs(end))


def _total(arm: DuelArm, run: DuelRun, pulls: float) -> float:
    """The sum of the arm's first rewards."""
    if pulls == 0:
        return 0.0
    page, offset = _place(pulls)
    return float(run.memory[int(arm.pages[page]) + offset])


def _place(pulls: float) -> tuple[int, int]:
    page = math.frexp(pulls)[1] - 1
    return page, int(pulls) - (1 << page)
