import math
from dataclasses import dataclass

from bandit_agents.policies.imed import is_behind
from bandit_agents.policies.maths import kl, log
from bandit_agents.rules.moments import MomentsArm
from bandit_agents.rules.payout import (
    FULL_DOUBT,
    PayoutPolicy,
    PayoutRun,
    needs_hidden_payout,
    outcomes,
    share,
)


@dataclass(frozen=True)
class PayoutIMED(PayoutPolicy[PayoutRun]):
    """IMED for arms that pay nothing or one amount. It needs no horizon.

    An arm counts as a coin that pays its amount, or the top of the range until it has paid. The evidence that it is
    not the best is x = n · kl, and the policy pulls the least x + ½ ln(1 + 2x) + ln n. The middle term makes that a
    posterior tail probability, where IMED's e^-x only bounds it. While the model is in full doubt, the term is left
    out. An arm that may hide a larger payout has less evidence against it.
    Source: this library; it builds on Honda and Takemura (2015).

    >>> agent = Agent(PayoutIMED(), n_arms=2, reward_range=(0, 4))
    >>> agent.update([0, 1, 1], [0.0, 4.0, 0.0])
    >>> (-agent.scores).round(4).tolist()  # x = kl(0, 2/4) = ln 2, and x = 0
    [1.128, 0.6931]
    """

    def score(self, arm: MomentsArm, run: PayoutRun) -> float:
        low, high, doubt = outcomes(arm, run)
        best, top, chance = run.best_mean, run.high, share(arm.mean, low, high)
        evidence = arm.pulls * kl(chance, share(best, low, high))
        evidence += log(1 + 2 * evidence if doubt < FULL_DOUBT else 1.0) / 2
        evidence = math.inf if best > high else evidence

        # Honda and Takemura's divergence, where it supposes a payout that the arm has not shown.
        hidden = chance * log((top - high) / (top - best)) + (1 - chance) * log((top - low) / (top - best))
        hidden *= arm.pulls / doubt
        may_hide = (doubt > 0) & needs_hidden_payout(best, chance, low, high, top)
        evidence = hidden if may_hide & (hidden < evidence) else evidence
        return -((evidence if is_behind(arm, run) else 0.0) + log(arm.pulls + arm.pending))
