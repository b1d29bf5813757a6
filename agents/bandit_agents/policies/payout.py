"""What PayoutIMED and PayoutThompson share: the model of an arm that pays nothing or one fixed amount."""

from dataclasses import dataclass

from bandit_agents.policies.base import Arm, Policy, Run

# Payouts that agree this closely are one amount, as a float32 log and a float64 reward may be.
_SAME_AMOUNT = 1e-6


class PayoutArm(Arm):
    payout: float = 0.0
    irregular: float = 0.0


@dataclass(frozen=True)
class PayoutPolicy(Policy[PayoutArm]):
    reward_range = "required"

    def learn(self, arm: PayoutArm, run: Run, reward: float) -> None:
        differs = (arm.payout > 0) & (abs(reward - arm.payout) > _SAME_AMOUNT * arm.payout)
        arm.irregular = 1.0 if (reward < 0) | ((reward > 0) & differs) else arm.irregular
        arm.payout = min(max(arm.payout, reward), max(run.high, 0.0))


def outcomes(arm: PayoutArm, run: Run) -> tuple[float, float]:
    """The two rewards between which the arm counts as a Bernoulli variable."""
    if arm.irregular:
        return run.low, run.high
    return 0.0, arm.payout or run.high


def share(mean: float, low: float, high: float) -> float:
    """The chance of `high` at which such an arm has this mean."""
    return min(max((mean - low) / (high - low), 0.0), 1.0) if high > low else 1.0
