import math
from dataclasses import dataclass

from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_gym.checks import check_number
from bandit_gym.random.elementary import inverse_sqrt


@dataclass(frozen=True)
class UCB1(Policy):
    """Pulls each arm once, then the highest mean + c · width · √(ln t / n).

    The width is that of the reward range, or 1 if rewards are unbounded.
    Source: Auer, Cesa-Bianchi and Fischer, "Finite-time analysis of the multiarmed bandit problem", 2002.

    Args:
        c: The size of the bonus for exploring.

    >>> agent = Agent(UCB1(), n_arms=2, reward_range=(0, 1))
    >>> agent.update([0] * 10 + [1] * 90, [0.5] * 100)
    >>> agent.scores.round(4).tolist()
    [1.4597, 0.8199]
    """

    reward_range = "optional"
    counts_pending = True

    c: float = math.sqrt(2)

    def __post_init__(self) -> None:
        check_number("c", self.c, 0)

    def score(self, arm: Arm, run: Run) -> float:
        if arm.pulls > 0:
            return arm.mean + self.c * run.width * math.sqrt(math.log(run.pulls)) * inverse_sqrt(arm.pulls)
        return math.inf
