import math
from dataclasses import dataclass

from bandit_agents.policies.base import Run
from bandit_agents.policies.maths import kl, log
from bandit_agents.policies.payout import PayoutArm, PayoutPolicy, outcomes, share

# How many times faster than general IMED the policy stops asking whether an arm has a second, larger payout.
_TRUST = 3


@dataclass(frozen=True)
class PayoutIMED(PayoutPolicy):
    """IMED for arms that pay nothing or one fixed amount. The recommended policy for such arms.

    An arm counts as a Bernoulli variable scaled by its payout, or by the top of the range until it has paid.
    One that pays two amounts, or a negative one, is learned on the whole range instead. The evidence that
    an arm is not the best is x = n · kl, and the policy pulls the least x + ½ ln(1 + 2x) + ln n. The middle
    term makes that a posterior tail probability, where IMED's e^-x only bounds it.
    Source: this library; it builds on Honda and Takemura (2015).

    >>> agent = Agent(PayoutIMED(), n_arms=2, reward_range=(0, 4))
    >>> agent.update([0, 1], [0.0, 2.0])
    >>> (-agent.scores).round(4).tolist()  # x = kl(0, 2/4) = ln 2, and x = 0
    [1.128, 0.0]
    """

    def score(self, arm: PayoutArm, run: Run) -> float:
        low, high = outcomes(arm, run)
        best, chance = run.best_mean, share(arm.mean, low, high)
        divergence = kl(chance, share(best, low, high))
        divergence = math.inf if best > high else divergence
        divergence = min(divergence, _TRUST * _divergence_with_hidden_payout(chance, low, high, best, run.high))
        # Pulls whose rewards are still to come count too, which spreads a batch as single pulls would go.
        evidence = arm.chosen * divergence if (arm.mean < best) & (arm.pulls > 0) else 0.0
        return -(evidence + log(arm.chosen * math.sqrt(1 + 2 * evidence)))


def _divergence_with_hidden_payout(chance: float, low: float, high: float, best: float, top: float) -> float:
    """How far the arm is from one that reaches the best mean by paying `top` now and then.

    Without it, an arm that pays 1 or 10 and happens to pay 1 first would be written off for ever. It is
    Honda and Takemura's K_inf where that needs such a payout, and infinite where it does not.
    """
    paid, unpaid = (top - high) / (top - best), (top - low) / (top - best)
    divergence = chance * log(paid) + (1 - chance) * log(unpaid)
    return divergence if (top > best) & (chance * unpaid + (1 - chance) * paid < paid * unpaid) else math.inf
