"""What the payout policies share: a model of arms that pay nothing or one amount, safe when it is wrong."""

import math
from dataclasses import dataclass

from typing_extensions import TypeVar

from bandit_agents.rules.moments import RESIDUE, MomentsArm, moments_after
from bandit_agents.rules.policy import Policy, Run
from bandit_gym.random.elementary import round_to_bits

# Amounts that agree this closely are the same, as a float32 log and a float64 reward may be.
_SAME_AMOUNT = 1e-6
# Arms with the same rewards in another order agree to this many bits, so that they tie.
_TRUSTED_BITS = 37
# An arm still pays "nothing or one amount" if its lesser outcome is within this share of its mean from nothing.
# That lets one discount of any size through.
_NEAR_NOTHING = 1 / 8

# How seriously to take it that an arm hides a larger payout than it has shown.
NO_DOUBT, SOME_DOUBT, FULL_DOUBT = 0.0, 1 / 3, 1.0


class PayoutRun(Run):
    top_payouts: float = 0.0  # rewards at the top of the range


PayoutRunType = TypeVar("PayoutRunType", bound=PayoutRun, default=PayoutRun)


@dataclass(frozen=True)
class PayoutPolicy(Policy[MomentsArm, PayoutRunType]):
    """Learns each arm's mean and its moments, in widths of the range, which is all that `outcomes` needs."""

    reward_range = "required"
    order_free = True

    def learn(self, arm: MomentsArm, run: PayoutRunType, reward: float) -> None:
        arm.squares, arm.cubes = moments_after(arm.squares, arm.cubes, arm, run, reward, run.width)
        run.top_payouts += run.count if reward >= run.high - _SAME_AMOUNT * run.width else 0.0

    def rescale(self, arm: MomentsArm, before: Run, run: PayoutRun) -> None:
        arm.squares *= (before.width / run.width) ** 2
        arm.cubes *= (before.width / run.width) ** 3
        if run.high > before.high:
            run.top_payouts = 0.0


def outcomes(arm: MomentsArm, run: PayoutRun) -> tuple[float, float, float]:
    """The low and the high reward between which the arm counts as a coin, and the doubt that it pays no more.

    They are the two rewards that give the arm's mean, variance and skewness: exactly its own, if it has shown two.
    """
    # Until the end, rewards are measured from nothing, in widths of the range.
    nothing, scale = min(max(run.low, 0.0), run.high), 1 / run.width
    mean, variance = (arm.mean - nothing) * scale, arm.squares / max(arm.pulls, 1.0)
    variance = variance if variance > (_SAME_AMOUNT * mean) ** 2 else 0.0
    lean = arm.cubes / (2 * arm.squares if variance > 0 else math.inf)
    reach = math.sqrt(lean * lean + variance)
    low, high = mean + lean - reach, mean + lean + reach

    unpaid = (arm.pulls == 0) | ((variance == 0) & (abs(mean) < RESIDUE))
    fits = min(abs(low), abs(high)) <= _NEAR_NOTHING * abs(mean)
    amount = mean + variance / (1.0 if mean == 0 else mean)
    amount = (1.0 if run.high > nothing else -1.0) if unpaid else amount
    one_amount = unpaid | fits | (variance == 0)
    low, high = min(amount, 0.0) if one_amount else low, max(amount, 0.0) if one_amount else high
    # The model has earned some trust once the arm has shown both its outcomes, and some arm has paid the top.
    doubt = SOME_DOUBT if fits & (run.top_payouts > 0) else FULL_DOUBT

    # A value that the agent was told stands, unless the arm has paid beyond it. An unknown one is NaN.
    value = (arm.value - nothing) * scale
    least, most, slack = min(value, 0.0), max(value, 0.0), _SAME_AMOUNT * abs(value)
    known = (value == value) & (unpaid | ((low >= least - slack) & (high <= most + slack)))
    low = nothing + run.width * round_to_bits(least if known else low, _TRUSTED_BITS)
    high = nothing + run.width * round_to_bits(most if known else high, _TRUSTED_BITS)
    return max(low, run.low), min(high, run.high), NO_DOUBT if known else doubt


def share(mean: float, low: float, high: float) -> float:
    """The chance of `high` at which such a coin has this mean."""
    chance = round_to_bits((mean - low) / (high - low if high > low else 1.0), _TRUSTED_BITS)
    return min(max(chance, 0.0), 1.0) if high > low else 1.0


def needs_hidden_payout(mean: float, chance: float, low: float, high: float, top: float) -> bool:
    """Whether such a coin is likelier to have this higher mean by paying `top` now and then, than by luck alone."""
    return (top - mean) * (chance * (top - low) + (1 - chance) * (top - high)) < (top - low) * (top - high)
